//! Hands one project's current takes to another, at no cost: to a clone, or to a batch's variant.

use crate::calls::Context;
use crate::error::Result;
use crate::generate::{self, Survey, choose};
use crate::hash::Hash;
use crate::id::Id;
use crate::plan::Supply;
use crate::workspace::{Gate, Manifest, Origin, Project, Take};

fn carry(context: &Context, from: &Project, to: &Project, slot: &Id, take: &Take, key: Option<Hash>) -> Result<()> {
    let filed_under = key.as_ref().or(take.keys.first()).or(take.request_key.as_ref()).unwrap_or(&take.hash);
    let outcome = generate::reuse(context, to, slot, (from, slot, take), filed_under, false)?;
    match outcome.take.filter(|_| take.picked) {
        Some(number) => choose::pick(to, slot, number, key, &format!("it was chosen in `{}`", from.id)),
        None => Ok(()),
    }
}

/// Every current take, as fresh or as stale as it was.
pub fn carry_all(context: &Context, from: &Project, to: &Project) -> Result<()> {
    let (manifest, survey) = (from.manifest()?, Survey::if_any(from).ok().flatten());
    let situation = survey.as_ref().map(|survey| survey.situation(&manifest));
    manifest.slots.iter().filter_map(|(slot, held)| Some((slot, held.current()?))).try_for_each(|(slot, take)| {
        let key = situation.as_ref().and_then(|situation| situation.key(situation.plan.want(slot)?));
        carry(context, from, to, slot, take, key.filter(|key| take.answers(key)))
    })
}

/// The takes of the slots of which `to` asks what `from` does, unless `to` has since made a choice of its own.
pub fn carry_shared(context: &Context, from: (&Project, &Survey, &Manifest), to: &Project) -> Result<usize> {
    let (base, survey, own) = (from.1.situation(from.2), Survey::of(to, false)?, to.manifest()?);
    let (as_base, situation, mut carried) = (survey.situation(from.2), survey.situation(&own), 0);
    for want in &survey.plan.wants {
        let (slot, brought) = (&want.slot, matches!(want.supply, Supply::Existing));
        let alike = base.plan.want(slot).filter(|theirs| base.signature(theirs) == as_base.signature(want));
        let take = if brought { from.2.current(slot) } else { alike.and_then(|_| base.fresh(slot)) };
        let Some(take) = take else { continue };
        let settled =
            situation.fresh(slot).is_some_and(|ours| ours.hash == take.hash || ours.chosen_at > take.chosen_at);
        let rejected =
            own.takes(slot).iter().any(|ours| ours.hash == take.hash && ours.gate == Some(Gate::Fail) && !ours.picked);
        if settled || rejected {
            continue;
        }
        // A take added by hand never goes stale, and would hide a row's later change to its slot.
        let take = match take.origin {
            Origin::Hand if !brought => Take { origin: Origin::File, picked: true, ..take.clone() },
            _ => take.clone(),
        };
        carry(context, from.0, to, slot, &take, alike.and_then(|theirs| base.key(theirs)))?;
        carried += 1;
    }
    Ok(carried)
}
