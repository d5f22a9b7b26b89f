//! Hands one project's current takes to another, at no cost: to a clone, or to a batch's variant.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::error::Result;
use crate::generate::{Loan, Reuse, Survey};
use crate::hash::Hash;
use crate::id::Id;
use crate::parallel;
use crate::plan::Supply;
use crate::workspace::{Gate, Manifest, Origin, Project, Scratch, Take};

/// A project's current takes. Each is checked once, when it is first wanted.
pub struct Lender {
    pub project: Project,
    manifest: Manifest,
    loans: BTreeMap<Id, OnceLock<Result<Loan>>>,
    scratch: Scratch,
}

impl Lender {
    pub fn new(project: Project) -> Result<Self> {
        let (manifest, scratch) = (project.manifest()?, project.workspace.scratch()?);
        let loans = manifest.slots.keys().map(|slot| (slot.clone(), OnceLock::new())).collect();
        Ok(Self { project, manifest, loans, scratch })
    }

    /// `key` is the request that the take answers, if it is fresh.
    fn lend<'a>(&'a self, slot: &'a Id, take: &Take, key: Option<Hash>) -> Result<Reuse<'a>> {
        let loan = self.loans[slot].get_or_init(|| Loan::of(&self.project, slot, take, self.scratch.path(slot)));
        Ok(Reuse {
            loan: loan.as_ref().map_err(Clone::clone)?,
            slot,
            key: key.as_ref().or(take.keys.first()).or(take.request_key.as_ref()).unwrap_or(&take.hash).clone(),
            origin: take.origin,
            stand_in: false,
            pick: take.picked.then(|| (format!("it was chosen in `{}`", self.project.id), key)),
        })
    }

    /// Every current take, as fresh or as stale as it was.
    pub fn all<'a>(&'a self, survey: Option<&Survey>) -> Result<Vec<Reuse<'a>>> {
        let situation = survey.map(|survey| survey.situation(&self.manifest));
        let current = self.manifest.slots.iter().filter_map(|(slot, held)| {
            let (take, situation) = (held.current()?, situation.as_ref());
            let key = situation.and_then(|situation| situation.key(situation.plan.want(slot)?));
            Some((slot, take, key.filter(|key| take.answers(key))))
        });
        let lend = |(slot, take, key): &(&'a Id, &Take, Option<Hash>)| self.lend(slot, take, key.clone());
        parallel::map(&current.collect::<Vec<_>>(), parallel::cores(), lend).into_iter().collect()
    }

    /// The takes of the slots of which `to` asks what the lender does, unless `to` has since made a choice of its own.
    pub fn shared<'a>(&'a self, survey: &Survey, to: (&'a Survey, &Manifest)) -> Result<Vec<Reuse<'a>>> {
        let (base, (survey, own)) = (survey.situation(&self.manifest), to);
        let (as_base, situation, mut shared) = (survey.situation(&self.manifest), survey.situation(own), Vec::new());
        for want in &survey.plan.wants {
            let (slot, brought) = (&want.slot, matches!(want.supply, Supply::Existing));
            let alike = base.plan.want(slot).filter(|theirs| base.signature(theirs) == as_base.signature(want));
            let take = if brought { self.manifest.current(slot) } else { alike.and_then(|_| base.fresh(slot)) };
            let Some(take) = take else { continue };
            let settled =
                situation.fresh(slot).is_some_and(|ours| ours.hash == take.hash || ours.chosen_at > take.chosen_at);
            let rejected = own
                .takes(slot)
                .iter()
                .any(|ours| ours.hash == take.hash && ours.gate == Some(Gate::Fail) && !ours.picked);
            if settled || rejected {
                continue;
            }
            // A take added by hand never goes stale, and would hide a row's later change to its slot.
            let take = match take.origin {
                Origin::Hand if !brought => Take { origin: Origin::File, picked: true, ..take.clone() },
                _ => take.clone(),
            };
            shared.push(self.lend(slot, &take, alike.and_then(|theirs| base.key(theirs)))?);
        }
        Ok(shared)
    }
}
