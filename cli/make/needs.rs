//! Decides the cheapest way to fill one slot. The forecast and the build both ask here.

use super::Making;
use crate::error::{Error, Result};
use crate::gates;
use crate::generate::{Material, Quote, Request};
use crate::hash::Hash;
use crate::id::Id;
use crate::plan::{Ask, Situation, Standing, Supply, Want};
use crate::providers::{Role, Task};
use crate::workspace::{Assessor, Gate, Project, Take};

/// Bought music runs this far past the cut, so that small edits do not make it loop.
const MUSIC_MARGIN_S: f64 = 2.0;

/// A clip is rounded up to a length that its model sells, by this much at most.
const LONGEST_ROUNDING_S: f64 = 5.0;

pub enum Need {
    Nothing,
    Import(String),
    Reselect(Take),
    Reuse { owner: Project, slot: Id, take: Take, key: Hash, stand_in: bool },
    Generate(Box<Request>),
}

impl Making<'_> {
    pub(super) fn is_redone(&self, want: &Want) -> bool {
        self.scope.redo.contains(&want.slot)
    }

    /// `again` asks for a new take, whatever there is.
    pub(super) fn need(&self, situation: &Situation, want: &Want, again: bool) -> Result<Need> {
        let takes = situation.manifest.takes(&want.slot);
        if !again && *situation.standing(&want.slot) == Standing::Fresh {
            return Ok(Need::Nothing);
        }
        let is_settled = |slot: &Id| {
            situation.fresh(slot).is_some()
                || situation.plan.want(slot).is_some_and(|input| matches!(input.supply, Supply::File(_)))
        };
        let key = situation.key(want).filter(|_| want.inputs().all(is_settled));
        let long_enough = |take: &&Take| situation.expected_shortfall(want, take).is_none();
        if let Some(key) = key.as_ref().filter(|_| !again || want.ask().is_none()) {
            let earlier = takes
                .iter()
                .filter(|take| (take.passed() || take.picked) && take.answers(key) && (take.picked || !take.stand_in));
            if let Some(take) = earlier.filter(long_enough).max_by_key(|take| take.chosen_at) {
                return Ok(Need::Reselect(take.clone()));
            }
        }
        let ask = match &want.supply {
            Supply::File(name) => return Ok(Need::Import(name.clone())),
            Supply::Existing if self.scope.draft || self.scope.files_only => return Ok(Need::Nothing),
            Supply::Existing => {
                return Err(Error::input("takes_not_ready", format!("{}: slot `{}` is empty", want.place, want.slot))
                    .hint(format!("ralphy asset add {} --slot {} FILE", self.project.id, want.slot)));
            }
            Supply::Generate(ask) => ask,
        };
        if let Some(found) = key
            .as_ref()
            .filter(|_| !again)
            .map(|key| self.elsewhere(key, takes, &long_enough, false))
            .transpose()?
            .flatten()
        {
            return Ok(found);
        }
        if !self.scope.draft || (ask.is_local() && key.is_some()) {
            return self.request(situation, want, ask, key).map(|request| Need::Generate(request.into()));
        }
        let shown = situation.plan.used.iter().any(|(slot, _)| *slot == want.slot) || want.scene.is_some();
        let Some(ask) =
            situation.stand_in(want).filter(|_| shown && (again || situation.stand_in_take(want).is_none()))
        else {
            return Ok(Need::Nothing);
        };
        if let Some(found) = self.elsewhere(&ask.key(&[]), takes, &|_| !again, true)? {
            return Ok(found);
        }
        let length_s = (ask.task == Task::Music)
            .then(|| situation.scene_lengths(|slot| situation.best(slot)).iter().sum::<f64>().clamp(4.0, 120.0));
        Ok(Need::Generate(Request { stand_in: true, length_s, ..Request::new(&want.slot, ask, Vec::new()) }.into()))
    }

    /// A take of this very request in any project, unless its bytes were turned down here.
    fn elsewhere(
        &self,
        key: &Hash,
        own: &[Take],
        suits: &dyn Fn(&&Take) -> bool,
        stand_in: bool,
    ) -> Result<Option<Need>> {
        for owner in self.project.and_askers(key) {
            // Another project's trouble is no reason to stop this one.
            let Ok(manifest) = owner.peek() else { continue };
            let all = manifest.slots.iter().flat_map(|(slot, held)| held.takes.iter().map(move |take| (slot, take)));
            let rejected = |take: &Take| own.iter().any(|own| own.hash == take.hash && own.gate == Some(Gate::Fail));
            let usable = all.filter(|(_, take)| {
                take.passed() && take.request_key.as_ref() == Some(key) && suits(take) && !rejected(take)
            });
            let whole = |take: &Take| {
                owner.own_file(&take.path).is_ok_and(|path| Hash::of_file(&path).is_ok_and(|hash| hash == take.hash))
            };
            if let Some((slot, take)) = usable.filter(|(_, take)| whole(take)).max_by_key(|(_, take)| take.chosen_at) {
                return Ok(Some(Need::Reuse {
                    slot: slot.clone(),
                    take: take.clone(),
                    owner,
                    key: key.clone(),
                    stand_in,
                }));
            }
        }
        Ok(None)
    }

    fn request(&self, situation: &Situation, want: &Want, ask: &Ask, key: Option<Hash>) -> Result<Request> {
        let material = |(role, slot): &(Role, Id)| match situation.fresh(slot) {
            Some(take) if !take.assumed => Material::of_take(self.project, *role, slot, take),
            _ => Ok(self.expected_material(situation, *role, slot)),
        };
        let materials = ask.inputs.iter().map(material).collect::<Result<_>>()?;
        let margin_s = if ask.task == Task::Music && !ask.is_local() { MUSIC_MARGIN_S } else { 0.0 };
        let bought_s = |needed: f64| match ask.task {
            Task::Music => (needed + margin_s).ceil().min(crate::plan::LONGEST_MUSIC_S),
            _ => needed,
        };
        // A variant that needs more than the model sells must not take the others down with it.
        let sold = |needed: &f64| {
            ask.task == Task::Music
                || self
                    .context
                    .model(ask.model.as_deref(), ask.task)
                    .is_ok_and(|model| model.longest_s().is_none_or(|most| *needed <= most))
        };
        let for_batch = self
            .scope
            .in_batch
            .then(|| situation.signature(want))
            .flatten()
            .and_then(|signature| self.scope.longest.get(&signature).copied());
        let length_s = situation
            .needed_s(want)
            .map(|needed| bought_s(for_batch.filter(sold).map_or(needed, |longest| longest.max(needed))));
        let last = situation
            .manifest
            .takes(&want.slot)
            .last()
            .filter(|take| take.gate == Some(Gate::Fail) && take.gate_by != Assessor::Local);
        let advice = last.filter(|take| {
            key.as_ref().is_some_and(|key| take.answers(key))
                && matches!(ask.task, Task::Image | Task::Video)
                && !ask.is_local()
        });
        Ok(Request {
            advice: advice.map(|take| self.project.verdict(take)).transpose()?.and_then(|verdict| verdict.note),
            key,
            length_s,
            ceiling: self.scope.ceiling,
            no_ref_consent: self.scope.no_ref_consent.clone().filter(|_| self.lacks_reference(want).is_some()),
            ..Request::new(&want.slot, ask.clone(), materials).in_scene(situation.plan.scene_of(want))
        })
    }

    /// An input that is still to be made, as far as a price depends on it.
    fn expected_material(&self, situation: &Situation, role: Role, slot: &Id) -> Material {
        let Some(narration) =
            situation.plan.scenario.voiceover.as_ref().filter(|source| source.slot.as_ref() == Some(slot))
        else {
            let clip_s = situation.plan.want(slot).and_then(|clip| situation.needed_s(clip));
            return Material::expected(role, slot, clip_s.map_or(60.0, |needed| needed + LONGEST_ROUNDING_S));
        };
        let script = narration.words().filter(|_| narration.file.is_none());
        let words = script.map(|script| crate::media::words::spread_over(script, 0.0..1.0));
        let length_s = Some(situation.speech_s(narration, |slot| situation.fresh(slot)))
            .filter(|seconds| *seconds > 0.0)
            .unwrap_or(60.0);
        Material { script: script.map(String::from), words, ..Material::expected(role, slot, length_s) }
    }

    pub(super) fn lacks_reference(&self, want: &Want) -> Option<crate::workspace::Finding> {
        let plan = &self.survey.plan;
        gates::reference::check(
            want.ask()?,
            &want.slot,
            Some(&plan.scenario),
            plan.scene_of(want),
            &format!("ralphy make {}", self.project.id),
        )
    }

    /// Prices a request. A clip that would end before its narration is a finding instead.
    pub(super) fn quote(
        &self,
        situation: &Situation,
        want: &Want,
        request: &Request,
    ) -> Result<Result<Quote, crate::workspace::Finding>> {
        let quote = request.quote(self.context);
        if request.ask.task == Task::Video {
            let bought_s = quote.as_ref().ok().and_then(|quote| quote.call().options.duration_s);
            let longest_s = bought_s.or(self.context.model(request.ask.model.as_deref(), Task::Video)?.longest_s());
            if let Some(finding) = longest_s
                .and_then(|longest_s| gates::scenario::clip_length(&self.project.id, situation, want, longest_s))
            {
                return Ok(Err(finding));
            }
        }
        quote.map(Ok).map_err(|error| error.at(&want.place))
    }

    /// Fails for a request that is not to be sent again unasked.
    pub(super) fn refuse_repeat(&self, situation: &Situation, request: &Request) -> Result<()> {
        let (project, slot) = (&self.project.id, &request.slot);
        let lost = |key: Hash| {
            self.project.and_askers(&key).any(|asker| asker.peek().is_ok_and(|manifest| manifest.lost.contains(&key)))
        };
        if request.request_key().is_some_and(lost) {
            return Err(Error::provider(
                "outcome_unknown",
                format!("`{slot}` was asked for before, may have been billed, and gave no take"),
            )
            .hint(format!("ralphy make {project} --redo {slot}")));
        }
        crate::generate::refuse_repeat(self.project, situation.manifest, request)?;
        // Else each variant of a batch would buy the same two failures for itself.
        let (Some(batch), Some(key)) = (self.project.batch(), request.request_key()) else { return Ok(()) };
        let siblings = self.project.and_askers(&key).skip(1).filter(|asker| asker.batch().as_ref() == Some(&batch));
        siblings
            .filter_map(|sibling| Some((sibling.peek().ok()?, sibling)))
            .try_for_each(|(manifest, sibling)| crate::generate::refuse_repeat(&sibling, &manifest, request))
    }
}
