//! What to know before starting work. It uses no network and starts no program.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::calls::Context;
use crate::commands::{Report, project};
use crate::error::{Error, Result, excerpt};
use crate::generate::{self, JobSummary};
use crate::media::ffmpeg;
use crate::money::Usd;
use crate::process;
use crate::providers::{Credentials, Task, local};
use crate::studio::lessons::{self, Postmortem};
use crate::workspace::{Log, Project};

const PROJECTS_SHOWN: usize = 6;

#[derive(Serialize)]
struct Briefing {
    workspace: PathBuf,
    spent_today_usd: Usd,
    left_today_usd: Usd,
    project_count: usize,
    /// The latest to change.
    projects: Vec<Value>,
    jobs: Vec<JobSummary>,
    missing: Vec<Missing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    without_keys: Option<&'static str>,
    postmortems: Vec<Postmortem>,
    next: String,
}

#[derive(Serialize)]
struct Missing {
    what: String,
    needed_for: String,
    fix: Option<String>,
}

pub fn run(context: &Context, brief: Option<String>) -> Result<Report> {
    let workspace = &context.workspace;
    let mut projects = workspace.projects_and_unfiled()?;
    let jobs: Vec<JobSummary> = projects.iter().flat_map(generate::summarise).flatten().collect();
    projects.retain(|project| project.id != workspace.unfiled().id);
    projects.sort_by_cached_key(|project| {
        let files = [project.scenario_path(), project.log(Log::Generations).0];
        Reverse(files.iter().filter_map(|file| file.metadata().ok()?.modified().ok()).max())
    });
    let brief = brief.or_else(|| projects.first()?.brief()).unwrap_or_default();
    let today = workspace.peek_ledger()?.daily_cap();
    let missing = missing(context);
    let briefing = Briefing {
        workspace: workspace.root.clone(),
        spent_today_usd: today.spent_usd,
        left_today_usd: today.left_usd,
        project_count: projects.len(),
        projects: projects.iter().take(PROJECTS_SHOWN).map(describe).collect(),
        without_keys: missing
            .iter()
            .any(|gap| gap.needed_for.contains("stills"))
            .then_some("ralphy playbook show keyless"),
        missing,
        postmortems: lessons::closest(&projects, &brief),
        next: match jobs.iter().find(|job| !job.attended) {
            Some(job) => format!("ralphy job wait {}", job.project),
            None => "ralphy playbook show agents".into(),
        },
        jobs,
    };
    Ok(Report::new(&briefing)?
        .table("jobs", &["project", "slot", "model", "stage", "attended", "reserved_usd"])
        .table("postmortems", &["project", "lessons"]))
}

/// A damaged project is a line of the briefing, not the end of it.
fn describe(project: &Project) -> Value {
    match project.peek().and_then(|manifest| project::summary(project, &manifest)) {
        Ok(summary) => {
            let summary = json!(summary);
            let mut line: Value = ["id", "stage", "spent_usd", "budget_usd"]
                .into_iter()
                .map(|name| (name, summary[name].clone()))
                .collect();
            line["brief"] = excerpt(&project.brief().unwrap_or_default(), 80).into();
            line
        }
        Err(error) => json!({ "id": project.id, "stage": "unreadable", "brief": error.message }),
    }
}

fn missing(context: &Context) -> Vec<Missing> {
    let mut gaps: Vec<(Error, Vec<&str>)> = Vec::new();
    let mut need = |outcome: Result<()>, purpose| {
        let Err(error) = outcome else { return };
        match gaps.iter_mut().find(|(known, _)| known.message == error.message) {
            Some((_, purposes)) => purposes.push(purpose),
            None => gaps.push((error, vec![purpose])),
        }
    };
    need(ffmpeg::require(), "all rendering");
    let speaks =
        process::find("espeak-ng").is_some() || local::voice::piper_voices().is_ok_and(|voices| !voices.is_empty());
    let mute = Error::missing("tool_missing", "there is no local voice").hint("ralphy setup --install voice");
    need(speaks.then_some(()).ok_or(mute), "narrated drafts");
    let bought = [(Task::Image, "stills"), (Task::Video, "clips"), (Task::Voiceover, "voices"), (Task::Music, "music")];
    for (task, purpose) in bought {
        let key = context.model(None, task).and_then(|model| match &*model.provider {
            local::NAME => Ok(()),
            provider => Credentials::find(provider, context.config()?).map(drop),
        });
        need(key, purpose);
    }
    let downloader = process::find("yt-dlp").map(drop);
    need(
        downloader.ok_or(Error::missing("tool_missing", "yt-dlp is not installed").hint("pipx install yt-dlp")),
        "references from a URL",
    );
    gaps.into_iter()
        .map(|(error, purposes)| Missing { what: error.message, needed_for: purposes.join(", "), fix: error.hint })
        .collect()
}
