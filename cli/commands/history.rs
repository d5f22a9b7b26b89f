//! The `project` verbs that read and add to its logs.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Map, Value, json};

use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::error::{Error, Result, excerpt};
use crate::id::Id;
use crate::review::Postmortem;
use crate::workspace::{Log, Project};

type Fields = Map<String, Value>;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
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
    /// Show what happened, from all three logs in order of time
    #[command(after_help = "Example: ralphy project timeline cafe")]
    Timeline {
        #[command(flatten)]
        project: ProjectArg,
        /// How many rows
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
    },
    /// Note what the user said
    #[command(after_help = "Example: ralphy project log-prompt cafe --text 'warmer light' --stage feedback")]
    LogPrompt {
        #[command(flatten)]
        project: ProjectArg,
        /// Their words
        #[arg(long, allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
        /// Such as feedback or approval
        #[arg(long)]
        stage: Option<String>,
    },
    /// Note a link, or keep a copy of any file, that the user gave
    #[command(after_help = "Example: ralphy project log-asset cafe --source menu.pdf --purpose prices")]
    LogAsset {
        #[command(flatten)]
        project: ProjectArg,
        /// A URL, or a file to copy into refs/
        #[arg(long, value_name = "FILE_OR_URL")]
        source: PathBuf,
        /// What it is for
        #[arg(long, value_name = "TEXT")]
        purpose: Option<String>,
    },
    /// Draft postmortem/02-lessons.md from the log; your own text in it stays
    #[command(after_help = "Example: ralphy project postmortem cafe")]
    Postmortem(ProjectArg),
    /// Check every take against the log; exits 5 if one is missing or changed
    #[command(after_help = "Example: ralphy project verify cafe")]
    Verify(ProjectArg),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Log { project, limit, log } => tail(&project.open(context)?, log, limit),
            Self::Timeline { project, limit } => timeline(&project.open(context)?, limit),
            Self::LogPrompt { project, text, stage } => {
                let (project, entry) = (project.open(context)?, json!({ "text": text, "stage": stage }));
                project.note(Log::UserPrompts, entry)?;
                Report::new(&json!({ "project": project.id, "text": text, "stage": stage }))
            }
            Self::LogAsset { project, source, purpose } => log_asset(&project.open(context)?, &source, purpose),
            Self::Postmortem(project) => {
                const LESSONS: &str = "postmortem/02-lessons.md";
                let project = project.open(context)?;
                let found = Postmortem::of(&project)?;
                project.keep_text(LESSONS, &found.text(&project))?;
                Report::new(&json!({
                    "project": project.id, "path": project.dir.join(LESSONS).to_string_lossy(), "spent_usd": found.spent_usd,
                    "wasted_usd": found.wasted_usd, "rejected_takes": found.rejected.len(), "replaced_takes": found.superseded.len(),
                    "failed_calls": found.failed_calls.len(), "overrides": found.overrides.len(),
                }))
            }
            Self::Verify(project) => {
                let project = project.open(context)?;
                let (manifest, problems) = project.audit()?;
                let failing = problems.iter().filter(|problem| problem.fails);
                let failure = Error::combine(
                    failing.map(|problem| Error::gate(problem.code, &problem.message).hint(&problem.fix)),
                );
                let takes: usize = manifest.slots.values().map(|slot| slot.takes.len()).sum();
                let report = json!({ "project": project.id, "ok": failure.is_none(), "takes": takes, "spent_usd": manifest.spent_usd, "problems": problems });
                Ok(Report::new(&report)?.failing(failure))
            }
        }
    }
}

fn tail(project: &Project, log: Log, limit: usize) -> Result<Report> {
    let (mut rows, damaged) = project.log(log).tail::<Fields>(limit)?;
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
    Ok(Report::new(&json!({ "project": project.id, "damaged_lines": damaged, "rows": rows }))?.table("rows", columns))
}

fn timeline(project: &Project, limit: usize) -> Result<Report> {
    let mut events = Vec::new();
    for (log, usual) in [(Log::UserPrompts, "prompt"), (Log::UserAssets, "file"), (Log::Generations, "call")] {
        let rows = project.log(log).tail::<Fields>(limit)?.0.into_iter().map(Value::from);
        // A file that became a take has an `add` row too.
        events.extend(rows.filter(|row| log != Log::UserAssets || row["take"].is_null()).map(|row| {
            let telling = [&row["error"], &row["text"], &row["source"], &row["input"]["prompt"], &row["input"]["source"], &row["verdict"]["gate"], &row["note"]];
            json!({
                "timestamp": row["timestamp"], "event": row["event"].as_str().unwrap_or(usual), "slot": row["slot"], "take": row["take"],
                "cost_usd": row["cost_usd"], "what": telling.into_iter().find_map(Value::as_str).map(|text| excerpt(text, 160)),
            })
        }));
    }
    events.sort_by(|a, b| a["timestamp"].as_str().cmp(&b["timestamp"].as_str()));
    Report::new(&json!({ "project": project.id, "events": events[events.len().saturating_sub(limit)..] }))
}

fn log_asset(project: &Project, source: &std::path::Path, purpose: Option<String>) -> Result<Report> {
    let link = source.to_str().filter(|text| text.starts_with("http://") || text.starts_with("https://"));
    let path = match link {
        Some(link) => project
            .note(Log::UserAssets, json!({ "kind": "link", "source": link, "purpose": purpose }))
            .map(|()| None)?,
        None => {
            let extension = Id::slug(&source.extension().unwrap_or("bin".as_ref()).to_string_lossy());
            Some(project.dir.join(project.enclose(
                source,
                "refs",
                &extension,
                json!({ "kind": "file", "purpose": purpose }),
            )?))
        }
    };
    Report::new(
        &json!({ "project": project.id, "source": source.to_string_lossy(), "path": path.as_deref().map(std::path::Path::to_string_lossy) }),
    )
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
