use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Value, json};

use super::{Report, library, make};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::make::batch::{self, Batch, Batching};
use crate::money::Usd;
use crate::review;
use crate::scenario::Aspect;
use crate::workspace::{Group, Noun};

#[derive(Subcommand)]
pub enum Verb {
    /// Make one project for each row; two files give every combination
    #[command(after_help = "Example: ralphy batch create --id hooks --from cafe --rows hooks.csv")]
    Create {
        /// The batch's id; its projects are ID-01, ID-02 and so on
        #[arg(long)]
        id: Id,
        /// The base project
        #[arg(long, value_name = "P")]
        from: Id,
        /// A CSV whose columns are variables, or fields such as scene-01.vo_text (repeatable)
        #[arg(long, value_name = "FILE", required = true)]
        rows: Vec<PathBuf>,
    },
    /// Carry changes in the base to every variant
    #[command(after_help = "Example: ralphy batch sync hooks")]
    Sync {
        #[arg(value_name = "B")]
        id: Id,
    },
    /// Make every variant under one cap; run it again to carry on
    #[command(after_help = "Example: ralphy batch run hooks --budget 20")]
    Run {
        #[arg(value_name = "B")]
        id: Id,
        /// The most that the batch may spend, over all its runs
        #[arg(long, value_name = "USD")]
        budget: Option<Usd>,
        #[command(flatten)]
        how: make::How,
    },
    /// Set the variants side by side, with cost and verdicts
    #[command(after_help = "Example: ralphy batch status hooks")]
    Status {
        #[arg(value_name = "B")]
        id: Id,
    },
    /// Write one HTML page of all the variants' cuts
    #[command(after_help = "Example: ralphy batch review hooks")]
    Review {
        #[arg(value_name = "B")]
        id: Id,
    },
    /// Deliver the cuts as named files, with an index.csv
    #[command(after_help = "Example: ralphy batch export hooks --dir out --name '{hook}_{aspect}'")]
    Export {
        #[arg(value_name = "B")]
        id: Id,
        /// The folder
        #[arg(long, value_name = "DIR")]
        dir: PathBuf,
        /// Any column, or id, n, batch or aspect, in braces
        #[arg(long, value_name = "PATTERN", default_value = "{id}_{aspect}")]
        name: String,
        /// Deliver each in these shapes
        #[arg(long = "aspect", value_name = "LIST", value_delimiter = ',')]
        aspects: Vec<Aspect>,
    },
    /// List the batches
    #[command(after_help = "Example: ralphy batch list")]
    List,
    /// Delete a batch's rows and page; its projects stay
    #[command(after_help = "Example: ralphy batch delete hooks")]
    Delete {
        #[arg(value_name = "B")]
        id: Id,
    },
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let synced = |id: &Id, variants| {
            Report::new(
                &json!({ "batch": id, "next": format!("ralphy batch run {id} --dry-run"), "variants": variants }),
            )
        };
        match self {
            Self::Create { id, from, rows } => synced(&id, batch::create(context, &id, &from, &rows)?),
            Self::Sync { id } => synced(&id, batch::sync(context, &id)?),
            Self::Run { id, budget, how } => run(&context.with_timeout(how.timeout), &id, budget, &how),
            Self::Status { id } => {
                let report = Report::new(&review::batch::compare(&context.workspace, &id)?)?;
                Ok(report
                    .table("variants", &["project", "values", "state", "cost_usd", "duration_s", "verdict", "score"]))
            }
            Self::Review { id } => page(context, &id),
            Self::Export { id, dir, name, aspects } => {
                let batch::Delivery { index, files, failures } =
                    batch::deliver(context, &id, &std::path::absolute(dir)?, &name, &aspects)?;
                let report = Report::new(
                    &json!({ "batch": id, "index": index.as_deref().map(std::path::Path::to_string_lossy), "files": files }),
                )?;
                Ok(report.table("files", &["file", "project", "aspect", "duration_s", "cost_usd"]).failing(failures))
            }
            Self::List => {
                let (ids, ledger) = (context.workspace.shelf(Noun::Batch).ids()?, context.workspace.peek_ledger()?);
                let listed = ids.into_iter().map(|id| {
                    let (batch, cap) =
                        (Batch::open(&context.workspace, &id)?, ledger.group_cap(&Group::Batch(id.clone())));
                    Ok(json!({
                        "id": id, "base": batch.base, "variants": batch.variants.len(), "created_at": batch.created_at,
                        "spent_usd": cap.spent_usd, "budget_usd": cap.cap_usd,
                    }))
                });
                Report::new(&json!({ "batches": listed.collect::<Result<Value>>()? }))
            }
            Self::Delete { id } => library::delete(context, Noun::Batch, &id),
        }
    }
}

pub fn page(context: &Context, id: &Id) -> Result<Report> {
    let page = review::batch::page(&review::batch::compare(&context.workspace, id)?)?;
    let path = context.workspace.shelf(Noun::Batch).file(id, "review.html")?;
    context.workspace.replace_view(&path, page.as_bytes())?;
    Report::new(&json!({ "batch": id, "path": path.to_string_lossy() }))
}

fn run(context: &Context, id: &Id, budget: Option<Usd>, how: &make::How) -> Result<Report> {
    let batching = Batching::plan(context, id, how.scope(), how.dry_run)?;
    let mut failures: Vec<Error> = batching.refused.iter().map(|(project, error)| error.clone().at(project)).collect();
    if how.dry_run {
        let mut report = json!({ "batch": id });
        make::quote(&mut report, &batching.forecast, batching.fits_caps(budget).is_ok());
        report["calls"] =
            batching.forecast.steps.iter().filter(|step| step.action != "reuse").map(|step| json!(step)).collect();
        report["reused"] = batching.forecast.steps.iter().filter(|step| step.action == "reuse").count().into();
        return Ok(Report::new(&report)?.failing(summarised(failures)));
    }
    if let Some(usd) = budget {
        context.workspace.ledger()?.set_group_cap(&Group::Batch(id.clone()), usd)?;
    }
    let refused = batching.refused.iter().map(|(project, error)| (project.clone(), Err(error.clone())));
    let mut outcomes: Vec<_> = batching.run()?.into_iter().chain(refused).collect();
    outcomes.sort_by(|a, b| a.0.cmp(&b.0));
    failures.clear();
    let rows = outcomes.iter().map(|(project, outcome)| {
        let failure =
            outcome.as_ref().map_or_else(|error| Some(error.clone()), |made| Error::combine(made.failures.clone()));
        let (made, cut) = (outcome.as_ref().ok(), outcome.as_ref().ok().and_then(|made| made.cut.as_ref()));
        let row = json!({
            "project": project, "ok": failure.is_none(), "cost_usd": made.map_or(Usd::ZERO, |made| made.cost_usd),
            "duration_s": cut.map(|cut| cut.duration_s), "frames_rendered": cut.map(|cut| cut.work.frames_rendered),
            "path": cut.map(|cut| cut.path.to_string_lossy()),
            "error": failure.as_ref().map(|error| &error.message), "hint": failure.as_ref().map(|error| &error.hint),
        });
        failures.extend(failure.map(|error| error.at(project)));
        row
    });
    let (variants, cap): (Value, _) =
        (rows.collect(), context.workspace.peek_ledger()?.group_cap(&Group::Batch(id.clone())));
    let report = json!({
        "batch": id, "cost_usd": outcomes.iter().flat_map(|(_, made)| made).map(|made| made.cost_usd).sum::<Usd>(),
        "spent_usd": cap.spent_usd, "budget_usd": cap.cap_usd, "variants": variants,
    });
    let columns = &["project", "ok", "cost_usd", "duration_s", "frames_rendered", "error"];
    Ok(Report::new(&report)?.table("variants", columns).failing(summarised(failures)))
}

/// The gravest failure in full. Hundreds of variants may fail alike, and the report has each.
fn summarised(failures: Vec<Error>) -> Option<Error> {
    let others = failures.len().saturating_sub(1);
    let gravest = failures.into_iter().min_by_key(|error| error.exit)?;
    let more = if others == 0 {
        String::new()
    } else {
        format!(" (and {} failed)", crate::error::counted(others, "more variant"))
    };
    Some(Error { message: format!("{gravest}{more}"), ..gravest })
}
