use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::{FINDING_COLUMNS, ProjectArg, Report};
use crate::calls::{Context, Patience};
use crate::error::{Error, Result};
use crate::generate::{self, Brought, Outcome, Survey, choose};
use crate::id::Id;
use crate::money::Usd;
use crate::scenario::Kind;
use crate::workspace::{Gate, Origin, Project};

#[derive(Args)]
pub struct Which {
    #[command(flatten)]
    project: ProjectArg,
    /// The slot
    #[arg(long)]
    slot: Id,
    /// The take's number [default: the current one, else the last]
    #[arg(long, value_name = "N")]
    take: Option<u32>,
}

#[derive(Args)]
pub struct Ruling {
    #[command(flatten)]
    which: Which,
    /// Why; a rejection's note guides the next attempt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Copy a file of your own in as a new, current take
    #[command(after_help = "Example: ralphy asset add --project cafe --slot product croissant.jpg")]
    Add {
        /// The project, and a picture, clip, sound, subtitle file or font
        #[arg(value_name = "[P] FILE", required = true)]
        words: Vec<String>,
        /// The same as P
        #[arg(long, value_name = "P")]
        project: Option<Id>,
        /// The slot that gets the take
        #[arg(long)]
        slot: Id,
        /// Refuse the file unless it can serve as this
        #[arg(long)]
        kind: Option<Kind>,
        /// Kept with the take in the log
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// List every take
    #[command(after_help = "Example: ralphy asset list cafe")]
    List {
        #[command(flatten)]
        project: ProjectArg,
        /// Only this slot's
        #[arg(long)]
        slot: Option<Id>,
    },
    /// Make a take current, even a stale or failed one
    #[command(after_help = "Example: ralphy asset pick cafe --slot hero --take 1 --reason 'warmer light'")]
    Pick {
        #[command(flatten)]
        which: Which,
        /// Kept in the log
        #[arg(
            long,
            value_name = "TEXT",
            visible_alias = "note",
            default_value = "picked by hand",
            hide_default_value = true
        )]
        reason: String,
    },
    /// Record that a person accepts a take
    #[command(after_help = "Example: ralphy asset approve cafe --slot hero")]
    Approve(Ruling),
    /// Record that a person turns a take down; it stops being current
    #[command(after_help = "Example: ralphy asset reject cafe --slot hero --note 'the tray is bent'")]
    Reject(Ruling),
    /// Have the judge score a take again
    #[command(after_help = "Example: ralphy asset score cafe --slot hero")]
    Score(Which),
}

#[derive(Serialize)]
struct Listing {
    project: Id,
    #[serde(skip_serializing_if = "crate::media::is_default")]
    damaged_log_lines: u64,
    takes: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    slot: Id,
    take: u32,
    current: bool,
    kind: Kind,
    /// A model, or how the user brought it.
    from: String,
    stand_in: bool,
    gate: Option<Gate>,
    score: Option<f64>,
    cost_usd: Usd,
    duration_s: Option<f64>,
    path: PathBuf,
}

impl Which {
    fn open(&self, context: &Context) -> Result<(Project, u32)> {
        let project = self.project.open(context)?;
        let manifest = project.manifest()?;
        let slot = manifest.slot(&project.id, &self.slot)?;
        let number = self.take.or(slot.take).or(slot.takes.iter().rfind(|take| !take.stand_in).map(|take| take.take));
        let number = manifest.take(&project.id, &self.slot, number)?.take;
        Ok((project, number))
    }
}

impl Ruling {
    fn record(self, context: &Context, gate: Gate) -> Result<Report> {
        let (project, number) = self.which.open(context)?;
        choose::rule(&project, &self.which.slot, number, gate, self.note)?;
        Report::new(&Outcome::of_take(&project, &self.which.slot, Some(number))?)
    }
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Add { words, project, slot, kind, note } => {
                let (project, [file]) = super::project_and(context, project, words, "a file")?;
                let file = PathBuf::from(file);
                // A scenario that is being written must not keep a file from being saved.
                let survey = Survey::if_any(&project).ok().flatten();
                let kind = kind.or_else(|| survey?.plan.want(&slot)?.kind);
                let name = file.file_name().unwrap_or(file.as_os_str()).to_string_lossy();
                Report::new(&generate::bring(
                    context,
                    &project,
                    &slot,
                    Brought { file: &file, name: &name, kind, origin: Origin::Hand, note },
                )?)
            }
            Self::List { project, slot } => list(&project.open(context)?, slot),
            Self::Pick { which, reason } => {
                let (project, number) = which.open(context)?;
                let key = Survey::if_any(&project)?
                    .map(|survey| project.manifest().map(|manifest| survey.key(&manifest, &which.slot)));
                choose::pick(&project, &which.slot, number, key.transpose()?.flatten(), &reason)?;
                Ok(Report::new(&Outcome::of_take(&project, &which.slot, Some(number))?)?
                    .table("findings", FINDING_COLUMNS))
            }
            Self::Approve(ruling) => ruling.record(context, Gate::Pass),
            Self::Reject(ruling) => ruling.record(context, Gate::Fail),
            Self::Score(which) => score(context, &which),
        }
    }
}

fn list(project: &Project, only: Option<Id>) -> Result<Report> {
    let manifest = project.manifest()?;
    only.iter().try_for_each(|name| manifest.slot(&project.id, name).map(drop))?;
    let slots = manifest.slots.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == *name));
    let takes = slots.flat_map(|(name, slot)| {
        slot.takes.iter().map(|take| Listed {
            slot: name.clone(),
            take: take.take,
            current: slot.take == Some(take.take),
            kind: if take.media.serves_as(slot.kind) { slot.kind } else { take.media.kind() },
            from: take.maker().into(),
            stand_in: take.stand_in,
            gate: take.gate,
            score: take.score,
            cost_usd: take.cost_usd,
            duration_s: Some(take.media.duration_s).filter(|seconds| *seconds > 0.0),
            path: project.dir.join(&take.path),
        })
    });
    let report = Report::new(&Listing {
        project: project.id.clone(),
        damaged_log_lines: manifest.log.damaged_lines,
        takes: takes.collect(),
    })?;
    Ok(report.table("takes", &["slot", "take", "current", "kind", "from", "gate", "score", "duration_s", "cost_usd"]))
}

fn score(context: &Context, which: &Which) -> Result<Report> {
    let (project, number) = which.open(context)?;
    let (manifest, survey) = (project.manifest()?, Survey::if_any(&project)?);
    let scene = survey.as_ref().and_then(|survey| survey.plan.scene_of(survey.plan.want(&which.slot)?));
    let job = generate::score_again(
        context,
        &project,
        &which.slot,
        manifest.take(&project.id, &which.slot, Some(number))?,
        scene,
    )?;
    let card = job.card.clone();
    let outcome = generate::finish(context, job, Patience::Wait)?;
    let unanswered = project
        .rows_of(&card)?
        .into_iter()
        .find_map(|row| row.error)
        .map(|error| Error::provider("unscored", error).hint("try again later"));
    Ok(Report::new(&outcome)?.table("findings", FINDING_COLUMNS).failing(unanswered.or(outcome.enforce().err())))
}
