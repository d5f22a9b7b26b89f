use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Report, library, make};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::make::batch::{self, Batch, Batching, Order, Run};
use crate::money::Usd;
use crate::scenario::Aspect;
use crate::workspace::{Group, Noun};
use crate::{farm, review};

#[derive(Subcommand)]
#[command(defer = true)]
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
        /// Have this Temporal server's workers do it, or attach to their run
        #[arg(long, value_name = "ADDRESS")]
        temporal: Option<String>,
        /// The queue that the workers were given, if any
        #[arg(long, value_name = "NAME", requires = "temporal")]
        task_queue: Option<String>,
        #[command(flatten)]
        how: make::How,
    },
    /// Stop a run, here or on workers; calls under way finish
    #[command(after_help = "Example: ralphy batch cancel hooks")]
    Cancel(AnyRun),
    /// Set the variants side by side, with cost and verdicts
    #[command(after_help = "Example: ralphy batch status hooks")]
    Status(AnyRun),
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

#[derive(Args)]
pub struct AnyRun {
    #[arg(value_name = "B")]
    id: Id,
    // Runs are followed and stopped through the workspace, so a script may pass this or not.
    #[arg(long = "temporal", hide = true)]
    _temporal: Option<String>,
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
            Self::Run { id, budget, how, .. } if how.dry_run => quote(context, &id, budget, &how.order(None)),
            Self::Run { id, budget, temporal, task_queue, how } => {
                run(&context.with_timeout(how.timeout), &id, budget, temporal.as_deref(), how.order(task_queue))
            }
            Self::Cancel(AnyRun { id, .. }) => {
                let running = Run::all(&context.workspace, &id)?.into_iter().filter(Run::is_running);
                let cancelled = running.map(|run| run.cancel().and_then(|()| run.summary(&context.workspace)));
                Report::new(&json!({ "batch": id, "cancelled": cancelled.collect::<Result<Vec<_>>>()? }))
            }
            Self::Status(AnyRun { id, .. }) => {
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

fn quote(context: &Context, id: &Id, budget: Option<Usd>, order: &Order) -> Result<Report> {
    let (batching, mut report) = (Batching::plan(context, id, &order.scope(), true)?, json!({ "batch": id }));
    make::quote(&mut report, &batching.forecast, batching.fits_caps(&context.workspace, id, budget).is_ok());
    let (reused, calls): (Vec<_>, Vec<_>) = batching.forecast.steps.iter().partition(|step| step.action == "reuse");
    (report["calls"], report["reused"]) = (json!(calls), reused.len().into());
    let failures = batching.refused.into_iter().map(|(project, error)| error.at(project));
    Ok(Report::new(&report)?.failing(summarised(failures.collect())))
}

fn run(context: &Context, id: &Id, budget: Option<Usd>, temporal: Option<&str>, order: Order) -> Result<Report> {
    let (workspace, group) = (&context.workspace, Group::Batch(id.clone()));
    Batch::open(workspace, id)?;
    let set_cap = || budget.map_or(Ok(()), |usd| workspace.ledger()?.set_group_cap(&group, usd));
    let (run, unfinished) = match temporal {
        Some(address) => farm::run(context, address, id, order, set_cap)?,
        None => {
            let (run, _attended) = set_cap().and_then(|()| Run::begin(workspace, id, order))?;
            let unnoted = run.work(context)?.into_iter().min_by_key(|error| error.exit);
            (run, unnoted.unwrap_or_else(|| Error::bug("a variant has no outcome")))
        }
    };
    let (variants, cap) = (run.report(context, unfinished)?, workspace.peek_ledger()?.group_cap(&group));
    let report = json!({
        "batch": id, "cost_usd": variants.iter().map(|variant| variant.cost_usd).sum::<Usd>(),
        "spent_usd": cap.spent_usd, "budget_usd": cap.cap_usd, "variants": variants,
    });
    let failures = variants.into_iter().filter_map(|variant| Some(variant.failure?.at(variant.project)));
    let columns = &["project", "ok", "cost_usd", "duration_s", "frames_rendered", "error"];
    Ok(Report::new(&report)?.table("variants", columns).failing(summarised(failures.collect())))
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
