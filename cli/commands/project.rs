use std::path::PathBuf;

use clap::Subcommand;
use serde::Serialize;
use serde_json::{Value, json};

use super::{FINDING_COLUMNS, ProjectArg, Report};
use crate::calls::Context;
use crate::error::{Result, excerpt};
use crate::generate::{self, JobSummary, Survey};
use crate::id::Id;
use crate::make::{self, Making, Scope};
use crate::money::Usd;
use crate::workspace::{Event, Log, Manifest, Project, Row, disk};
use crate::{gates, textfile};

#[derive(Subcommand)]
pub enum Verb {
    /// Create an empty project
    #[command(after_help = "Example: ralphy project create --id cafe --brief 'A 15 s ad for a bakery' --budget 5")]
    Create {
        /// Letters, digits, - and _
        #[arg(long)]
        id: Id,
        /// What the video is for; saved as BRIEF.md
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        brief: Option<String>,
        /// The most it may ever spend [default: 25]
        #[arg(long, value_name = "USD")]
        budget: Option<Usd>,
    },
    /// List the projects
    #[command(after_help = "Example: ralphy project list")]
    List,
    /// Show a project's brief, slots, cuts, jobs and spend
    #[command(after_help = "Example: ralphy project show cafe")]
    Show(ProjectArg),
    /// Show the end of a log
    #[command(after_help = "Example: ralphy project log cafe --limit 10")]
    Log {
        #[command(flatten)]
        project: ProjectArg,
        /// How many rows
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Which log
        #[arg(long = "type", value_name = "LOG", default_value = "generations")]
        log: Log,
    },
    /// Run the scenario gate; exits 5 if it refuses
    #[command(after_help = "Example: ralphy project score cafe")]
    Score(ProjectArg),
}

#[derive(Serialize)]
pub struct Summary {
    id: Id,
    /// `empty`, `planned`, `drafted` or `composed`.
    stage: &'static str,
    created_at: Option<String>,
    spent_usd: Usd,
    budget_usd: Usd,
    running_jobs: usize,
    path: PathBuf,
}

pub fn summary(project: &Project, manifest: &Manifest) -> Result<Summary> {
    let stages = [
        (project.render_path("final.mp4"), "composed"),
        (project.render_path("draft.mp4"), "drafted"),
        (project.scenario_path(), "planned"),
    ];
    Ok(Summary {
        id: project.id.clone(),
        stage: stages.into_iter().find(|(file, _)| file.exists()).map_or("empty", |(_, stage)| stage),
        created_at: project.created_at(),
        spent_usd: manifest.spent_usd,
        budget_usd: manifest.budget(),
        running_jobs: project.job_cards()?.len(),
        path: project.dir.clone(),
    })
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    summary: Summary,
    brief: Option<String>,
    #[serde(skip_serializing_if = "crate::media::is_default")]
    damaged_log_lines: u64,
    cuts: Vec<String>,
    slots: Vec<Value>,
    jobs: Vec<JobSummary>,
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Create { id, brief, budget } => {
                let project =
                    context.workspace.create_project(&id, |project| begin(project, brief.as_deref(), budget))?;
                Report::new(&summary(&project, &project.manifest()?)?)
            }
            Self::List => {
                let projects = context
                    .workspace
                    .projects()?
                    .iter()
                    .map(|project| summary(project, &project.manifest()?))
                    .collect::<Result<Vec<_>>>()?;
                let report = Report::new(
                    &json!({ "workspace": context.workspace.root.to_string_lossy(), "projects": projects }),
                )?;
                Ok(report.table("projects", &["id", "stage", "created_at", "spent_usd", "budget_usd", "running_jobs"]))
            }
            Self::Show(project) => show(&project.open(context)?),
            Self::Log { project, limit, log } => {
                let project = project.open(context)?;
                let (mut rows, damaged) = project.log(log).tail::<serde_json::Map<String, Value>>(limit)?;
                rows.iter_mut().flat_map(|row| row.values_mut()).for_each(shorten);
                let columns = &[
                    "timestamp",
                    "event",
                    "slot",
                    "take",
                    "kind",
                    "model",
                    "status",
                    "cost_usd",
                    "text",
                    "source",
                    "note",
                    "error",
                ];
                Ok(Report::new(&json!({ "project": project.id, "damaged_lines": damaged, "rows": rows }))?
                    .table("rows", columns))
            }
            Self::Score(project) => score(context, &project.open(context)?),
        }
    }
}

/// Gives a new project its brief and its cap.
pub fn begin(project: &Project, brief: Option<&str>, budget: Option<Usd>) -> Result<()> {
    project.write("BRIEF.md", &brief.map(|brief| format!("{}\n", brief.trim())).unwrap_or_default())?;
    if let Some(brief) = brief {
        project.note(Log::UserPrompts, json!({ "text": brief, "stage": "brief" }))?;
    }
    budget.map_or(Ok(()), |usd| project.books()?.append(&Row { budget_usd: Some(usd), ..Row::new(Event::Budget) }))
}

fn show(project: &Project) -> Result<Report> {
    let manifest = project.manifest()?;
    let slots = manifest.slots.iter().map(|(name, slot)| {
        let gate = slot.current().and_then(|take| take.gate);
        json!({ "slot": name, "kind": slot.kind, "take": slot.take, "takes": slot.takes.len(), "gate": gate })
    });
    let brief = textfile::read(&project.dir.join("BRIEF.md"))
        .ok()
        .map(|brief| brief.trim().to_owned())
        .filter(|brief| !brief.is_empty());
    let mut cuts = disk::names(&project.render_path(""))?;
    cuts.retain(|name| name.ends_with(".mp4") && !name.starts_with('.'));
    let (summary, jobs) = (summary(project, &manifest)?, generate::summarise(project)?);
    Report::new(&Shown {
        summary,
        brief,
        damaged_log_lines: manifest.log.damaged_lines,
        cuts,
        slots: slots.collect(),
        jobs,
    })
}

pub fn score(context: &Context, project: &Project) -> Result<Report> {
    let (survey, scope) = (Survey::of(project, true)?, Scope { lenient: true, ..Scope::default() });
    let findings = make::forecast(&Making { context, project, survey: &survey, scope: &scope })?.findings;
    let manifest = project.peek()?;
    let situation = survey.situation(&manifest);
    let duration_s = crate::clock::rounded(situation.scene_lengths(|slot| situation.fresh(slot)).iter().sum());
    let report = json!({ "project": project.id, "gate": gates::outcome(&findings), "duration_s": duration_s, "findings": findings });
    Ok(Report::new(&report)?.table("findings", FINDING_COLUMNS).failing(gates::enforce(&findings).err()))
}

/// Keeps a row with a huge value from flooding the reader.
fn shorten(value: &mut Value) {
    const LONGEST: usize = 8000;
    match value {
        Value::String(text) if text.len() > LONGEST => *text = excerpt(text, LONGEST),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
