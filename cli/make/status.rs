//! How each slot stands, and what to run next.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::Result;
use crate::generate::Survey;
use crate::id::Id;
use crate::money::Usd;
use crate::plan::{Standing, Supply};
use crate::workspace::{Gate, Log, Noun, Origin, Project};

#[derive(Serialize)]
pub struct Status {
    pub project: Id,
    pub spent_usd: Usd,
    budget_usd: Usd,
    /// `running`, `rejected`, `unmade`, `uncut` or `done`.
    pub state: &'static str,
    pub next: String,
    pub slots: Vec<SlotStatus>,
}

#[derive(Serialize)]
pub struct SlotStatus {
    pub slot: Id,
    /// `fresh`, `stale`, `missing`, `rejected` or `running`.
    pub state: &'static str,
    pub why: Option<String>,
    take: Option<u32>,
    pub gate: Option<Gate>,
    pub score: Option<f64>,
    cost_usd: Usd,
}

/// Whether anything that a cut is made from is newer than the last one.
fn is_uncut(project: &Project, survey: &Survey) -> bool {
    let modified = |path: PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let brand = survey.plan.scenario.brand.as_deref().map(Id::slug);
    let brand = brand.map(|id| project.workspace.shelf(Noun::Brand).record_path(&id));
    let sources = [project.scenario_path(), project.log(Log::Generations).0].into_iter().chain(brand);
    project.cut_confirmed_at() < sources.filter_map(modified).max()
}

pub fn status(project: &Project) -> Result<Status> {
    let (survey, manifest, running) = (Survey::of(project, true)?, project.manifest()?, project.job_cards()?);
    let (situation, mut slots) = (survey.situation(&manifest), Vec::new());
    for want in &survey.plan.wants {
        let (slot, key) = (&want.slot, situation.key(want));
        let (takes, current) = (manifest.takes(slot), manifest.current(slot));
        let rejected = takes
            .iter()
            .rfind(|take| !take.stand_in)
            .filter(|take| take.gate == Some(Gate::Fail) && key.as_ref().is_some_and(|key| take.answers(key)));
        let (state, why) = match (situation.standing(slot), rejected) {
            _ if running.iter().any(|job| job.slot == *slot) => ("running", None),
            (Standing::Fresh, _) => (
                "fresh",
                current
                    .filter(|take| take.origin == Origin::Hand && !matches!(want.supply, Supply::Existing))
                    .map(|_| "added by hand".into()),
            ),
            (_, Some(take)) => {
                let verdict = project.verdict(take)?;
                ("rejected", verdict.findings.first().map(|finding| finding.message.clone()).or(verdict.note))
            }
            _ if key.is_some_and(|key| manifest.lost.contains(&key)) => {
                ("missing", Some("a call may have been billed and gave no take; it needs --redo".into()))
            }
            (Standing::Stale(why), _) => ("stale", Some(why.clone())),
            (Standing::Missing, _) => ("missing", None),
        };
        let (take, gate) = (current.map(|take| take.take), current.and_then(|take| take.gate));
        slots.push(SlotStatus {
            slot: slot.clone(),
            state,
            why,
            take,
            gate,
            score: current.and_then(|take| take.score),
            cost_usd: takes.iter().map(|take| take.cost_usd).sum(),
        });
    }
    let id = &project.id;
    let (state, next) = match slots.iter().find(|slot| slot.state == "rejected") {
        _ if !running.is_empty() => ("running", format!("ralphy job wait {id}")),
        Some(rejected) => ("rejected", format!("ralphy look {id} --slot {}", rejected.slot)),
        None if slots.iter().any(|slot| slot.state != "fresh") => ("unmade", format!("ralphy make {id} --dry-run")),
        None if is_uncut(project, &survey) => ("uncut", format!("ralphy compose {id}")),
        None => ("done", format!("ralphy eval {id}")),
    };
    Ok(Status { project: id.clone(), spent_usd: manifest.spent_usd, budget_usd: manifest.budget(), state, next, slots })
}
