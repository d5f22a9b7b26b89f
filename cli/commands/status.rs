use serde::Serialize;

use super::Report;
use crate::error::Result;
use crate::generate::Survey;
use crate::id::Id;
use crate::money::Usd;
use crate::plan::{Standing, Supply};
use crate::workspace::{Gate, Origin, Project};

#[derive(Serialize)]
struct Status {
    project: Id,
    spent_usd: Usd,
    budget_usd: Usd,
    next: String,
    slots: Vec<SlotStatus>,
}

#[derive(Serialize)]
struct SlotStatus {
    slot: Id,
    /// `fresh`, `stale`, `missing`, `rejected` or `running`.
    state: &'static str,
    why: Option<String>,
    take: Option<u32>,
    gate: Option<Gate>,
    cost_usd: Usd,
}

pub fn run(project: &Project) -> Result<Report> {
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
            cost_usd: takes.iter().map(|take| take.cost_usd).sum(),
        });
    }
    let id = &project.id;
    let modified = |path: std::path::PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let changed = modified(project.scenario_path()).max(modified(project.log(crate::workspace::Log::Generations).0));
    let next = match slots.iter().find(|slot| slot.state == "rejected") {
        _ if !running.is_empty() => format!("ralphy job wait {id}"),
        Some(rejected) => format!("ralphy look {id} --slot {}", rejected.slot),
        None if slots.iter().any(|slot| slot.state != "fresh") => format!("ralphy make {id} --dry-run"),
        None if modified(project.render_path("final.mp4")) < changed => format!("ralphy compose {id}"),
        None => format!("ralphy eval {id}"),
    };
    Report::new(&Status {
        project: id.clone(),
        spent_usd: manifest.spent_usd,
        budget_usd: manifest.budget(),
        next,
        slots,
    })
}
