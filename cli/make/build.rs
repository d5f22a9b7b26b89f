//! Fills each slot as soon as what it needs is there. A failure stops only what depends on it.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Serialize;

use super::Making;
use super::needs::Need;
use crate::calls::Patience;
use crate::error::{Error, Result};
use crate::gates;
use crate::generate::{self, Brought, Loan, Outcome, Reuse, choose};
use crate::hash::Hash;
use crate::id::Id;
use crate::parallel;
use crate::plan::{Standing, Want};
use crate::workspace::{Claim, Gate, Origin};

/// Enough to keep every clip of a long video in flight at once.
const AT_ONCE: usize = 128;
/// A rejected take is tried once more, with the judge's notes.
const ATTEMPTS: usize = 2;

#[derive(Serialize)]
pub struct Step {
    pub slot: Id,
    pub action: &'static str,
    pub take: Option<u32>,
    pub model: Option<String>,
    pub gate: Option<Gate>,
    pub score: Option<f64>,
    pub cost_usd: crate::money::Usd,
}

impl Step {
    pub fn of(action: &'static str, outcome: &Outcome) -> Self {
        let Outcome { slot, take, model, gate, score, cost_usd, judge_cost_usd, .. } = outcome.clone();
        Self { slot, action, take, model, gate, score, cost_usd: cost_usd + judge_cost_usd }
    }
}

#[derive(Serialize)]
pub struct Left {
    pub slot: Id,
    pub why: String,
    pub next: Option<String>,
}

#[derive(Default)]
pub struct Built {
    pub steps: Vec<Step>,
    pub left: Vec<Left>,
    pub failures: Vec<Error>,
}

struct Builder<'a> {
    making: &'a Making<'a>,
    made: Mutex<Vec<Step>>,
}

pub fn build(making: &Making) -> Result<Built> {
    let manifest = making.project.manifest()?;
    let situation = making.survey.situation(&manifest);
    let mut done: BTreeMap<&Id, OnceLock<bool>> = BTreeMap::new();
    let mut wants = making.scope.select(&making.survey.plan)?;
    wants.retain(|want| {
        let unsettled = *situation.standing(&want.slot) != Standing::Fresh
            || making.is_redone(want)
            || want.prerequisites().any(|slot| done.contains_key(slot));
        unsettled && done.insert(&want.slot, OnceLock::new()).is_none()
    });
    let builder = Builder { making, made: Mutex::default() };
    // Wants start in dependency order, so whatever one waits for is already under way.
    let outcomes = parallel::map(&wants, if making.scope.files_only { parallel::cores() } else { AT_ONCE }, |want| {
        let finished = Finished(&done[&want.slot]);
        let blocker = want.prerequisites().find(|slot| done.get(slot).is_some_and(|built| !built.wait()));
        let outcome = blocker.map_or_else(|| builder.fill(want).map_err(Ok), |slot| Err(Err(slot.clone())));
        let _ = finished.0.set(outcome.is_ok());
        outcome
    });
    let mut built = Built { steps: builder.made.into_inner().map_err(Error::bug)?, ..Built::default() };
    built.steps.sort_by_key(|made| making.survey.plan.position(&made.slot));
    for (want, outcome) in wants.iter().zip(outcomes) {
        match outcome {
            Ok(()) => {}
            Err(Err(blocker)) => {
                built.left.push(Left { slot: want.slot.clone(), why: format!("it waits for `{blocker}`"), next: None })
            }
            Err(Ok(error)) => {
                built.left.push(Left { slot: want.slot.clone(), why: error.message.clone(), next: error.hint.clone() });
                built.failures.push(error);
            }
        }
    }
    Ok(built)
}

/// Releases those who wait for a slot even if its thread panics.
struct Finished<'a>(&'a OnceLock<bool>);

impl Drop for Finished<'_> {
    fn drop(&mut self) {
        let _ = self.0.set(false);
    }
}

impl Builder<'_> {
    fn note(&self, action: &'static str, outcome: &Outcome) {
        self.made.lock().unwrap_or_else(PoisonError::into_inner).push(Step::of(action, outcome));
    }

    /// Sees out any job that is already buying the key. Tells whether the slot got a take that passed.
    /// Other projects' jobs matter only to one that is `buying`.
    fn await_jobs(&self, slot: &Id, key: &Hash, buying: bool) -> Result<bool> {
        let (Making { context, project, .. }, mut collected) = (self.making, false);
        for owner in project.and_askers(key).take(if buying { usize::MAX } else { 1 }) {
            let own = owner.id == project.id;
            for card in owner.job_cards()?.iter().filter(|card| card.answers(own.then_some(slot), key)) {
                match generate::await_job(context, &owner, card, Patience::Wait) {
                    Ok(Some(outcome)) if own => {
                        self.note("collected", &outcome);
                        collected |= outcome.slot == *slot && outcome.gate != Some(Gate::Fail);
                    }
                    // While that job lives, buying here would pay twice.
                    Err(error) if own || owner.has_job(&card.id) => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(collected)
    }

    fn fill(&self, want: &Want) -> Result<()> {
        let Making { context, project, survey, scope } = self.making;
        let (slot, mut again) = (&want.slot, self.making.is_redone(want));
        let (mut claim, mut attempts) = (None::<(Hash, bool, Claim)>, 0);
        loop {
            context.progress.check()?;
            let manifest = project.manifest()?;
            let situation = survey.situation(&manifest);
            let need = self.making.need(&situation, want, again)?;
            let key = match &need {
                Need::Generate(request) => request.request_key(),
                Need::Reuse { key, .. } => Some(key.clone()),
                // Two slots may name one file, and each needs its own take.
                Need::Import(_) => Some(Hash::of(&(&project.id, slot))),
                _ => None,
            };
            let buying = matches!(need, Need::Generate(_));
            let is_held = |key: &Hash| claim.as_ref().is_some_and(|(held, to_buy, _)| held == key && *to_buy >= buying);
            if let Some(key) = key.filter(|key| !is_held(key)) {
                drop(claim.take());
                claim = Some((key.clone(), buying, context.progress.wait_for(|| project.workspace.try_claim(&key))?));
                // A draft stays off the network, and `compose` calls no model.
                if !scope.draft && !scope.files_only && self.await_jobs(slot, &key, buying)? {
                    again = false;
                }
                // Whoever held the claim may have made the take, so look again.
                continue;
            }
            let (action, outcome) = match need {
                Need::Nothing => return Ok(()),
                Need::Reselect(take) => {
                    choose::reselect(project, slot, take.take)?;
                    ("reselected", Outcome::of_take(project, slot, Some(take.take))?)
                }
                Need::Import(name) => {
                    let brought = Brought {
                        file: &project.own_file(&name)?,
                        name: &name,
                        kind: want.kind,
                        origin: Origin::File,
                        note: None,
                    };
                    (
                        "imported",
                        generate::bring(context, project, slot, brought).map_err(|error| error.at(&want.place))?,
                    )
                }
                Need::Reuse { owner, slot: from, take, key, stand_in } => {
                    let scratch = project.workspace.scratch()?;
                    let loan = &Loan::of(&owner, &from, &take, scratch.path(&from))?;
                    let reuse = Reuse { loan, slot, key, origin: take.origin, stand_in, pick: None };
                    (if stand_in { "stand-in" } else { "reused" }, reuse.commit(context, project)?)
                }
                Need::Generate(request) => {
                    if !again {
                        self.making.refuse_repeat(&situation, &request)?;
                    }
                    if let Err(finding) = self.making.quote(&situation, want, &request)? {
                        return gates::enforce(&[finding]);
                    }
                    let job = generate::start(context, project, &request, None).map_err(|error| error.at(slot))?;
                    (
                        if request.stand_in { "stand-in" } else { "generated" },
                        generate::finish(context, job, Patience::Wait)?,
                    )
                }
            };
            self.note(action, &outcome);
            attempts += 1;
            if outcome.gate != Some(Gate::Fail) || attempts == ATTEMPTS {
                return outcome.enforce();
            }
        }
    }
}
