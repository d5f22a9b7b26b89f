//! How each slot stands against the scenario: fresh, stale or missing.

use std::collections::BTreeMap;

use super::{Ask, Plan, Supply, Want};
use crate::error::{Error, Result, excerpt};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words;
use crate::providers::{Task, local};
use crate::scenario::{Kind, Options};
use crate::workspace::{Manifest, Origin, Take};

/// A clip may hold its last frame this long, and music may loop for this share of the cut.
const CLIP_SHORTFALL_S: f64 = 0.35;
const MUSIC_SHORTFALL: f64 = 0.25;

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Fresh,
    Missing,
    Stale(String),
}

pub struct Situation<'a> {
    pub plan: &'a Plan,
    pub manifest: &'a Manifest,
    /// The hash of each file that the scenario names.
    files: &'a BTreeMap<String, Hash>,
    /// By position in the plan, and so far only for wants that come earlier.
    standings: Vec<Standing>,
    signatures: std::sync::OnceLock<Vec<Option<Hash>>>,
}

impl<'a> Situation<'a> {
    pub fn new(plan: &'a Plan, manifest: &'a Manifest, files: &'a BTreeMap<String, Hash>) -> Self {
        let mut situation = Self { plan, manifest, files, standings: Vec::new(), signatures: Default::default() };
        for want in &plan.wants {
            situation.standings.push(situation.assess(want));
        }
        situation
    }

    pub fn standing(&self, slot: &Id) -> &Standing {
        self.plan.position(slot).and_then(|position| self.standings.get(position)).unwrap_or(&Standing::Missing)
    }

    pub fn fresh(&self, slot: &Id) -> Option<&'a Take> {
        self.manifest.current(slot).filter(|_| *self.standing(slot) == Standing::Fresh)
    }

    /// What the scenario asks of the slot now. None until each of its inputs has a take.
    pub fn key(&self, want: &Want) -> Option<Hash> {
        match &want.supply {
            Supply::File(path) => self.files.get(path).cloned(),
            Supply::Existing => None,
            Supply::Generate(ask) => {
                let hash_of = |slot: &Id| match self.plan.want(slot).map(|input| &input.supply) {
                    // A file counts before it is copied in.
                    Some(Supply::File(path)) if self.fresh(slot).is_none() => self.files.get(path).cloned(),
                    _ => self.manifest.current(slot).map(|take| take.hash.clone()),
                };
                Some(ask.key(&want.inputs().map(hash_of).collect::<Option<Vec<_>>>()?))
            }
        }
    }

    /// Like a key, but known before any input is made: equal for slots that will ask for the same take.
    pub fn signature(&self, want: &Want) -> Option<Hash> {
        let all = self.signatures.get_or_init(|| {
            let mut known: Vec<Option<Hash>> = Vec::new();
            for want in &self.plan.wants {
                let inputs = want.inputs().map(|slot| known.get(self.plan.position(slot)?)?.clone());
                known.push(match &want.supply {
                    Supply::File(path) => self.files.get(path).cloned(),
                    Supply::Existing => self.manifest.current(&want.slot).map(|take| take.hash.clone()),
                    Supply::Generate(ask) => inputs.collect::<Option<Vec<_>>>().map(|inputs| ask.key(&inputs)),
                });
            }
            known
        });
        all[self.plan.position(&want.slot)?].clone()
    }

    fn assess(&self, want: &Want) -> Standing {
        let Some(take) = self.manifest.current(&want.slot) else { return Standing::Missing };
        if take.origin == Origin::Hand || matches!(want.supply, Supply::Existing) {
            return Standing::Fresh;
        }
        let is_file = |slot: &Id| self.plan.want(slot).is_some_and(|input| matches!(input.supply, Supply::File(_)));
        if let Some(input) = want.inputs().find(|slot| self.fresh(slot).is_none() && !is_file(slot)) {
            return Standing::Stale(format!("`{input}`, which it is made from, is not fresh"));
        }
        if !self.key(want).is_some_and(|key| take.answers(&key)) {
            let what = if want.ask().is_some() { "its request, or a take that it is made from," } else { "its file" };
            return Standing::Stale(format!("{what} has changed"));
        }
        match self.shortfall(want, take) {
            Some(needed) => {
                Standing::Stale(format!("it lasts {:.1} s where {needed:.1} s are needed", take.media.duration_s))
            }
            None => Standing::Fresh,
        }
    }

    /// The length that is needed, if the take is too short for it.
    pub fn shortfall(&self, want: &Want, take: &Take) -> Option<f64> {
        // An estimate must not condemn a take.
        want.timed_by.iter().all(|slot| self.fresh(slot).is_some()).then_some(())?;
        self.expected_shortfall(want, take)
    }

    /// As [`Self::shortfall`], with narration that is not yet recorded at its estimated length.
    pub fn expected_shortfall(&self, want: &Want, take: &Take) -> Option<f64> {
        let needed = self.needed_s(want).filter(|_| !take.is_local() && !take.picked)?;
        let slack = if want.kind == Some(Kind::Music) { needed * MUSIC_SHORTFALL } else { CLIP_SHORTFALL_S };
        (take.media.duration_s < needed - slack).then_some(needed)
    }

    /// The free request that stands in for a paid one in a draft.
    pub fn stand_in(&self, want: &Want) -> Option<Ask> {
        let ask = want.ask().filter(|ask| !ask.is_local())?;
        let has_still = ask.inputs.iter().any(|(role, _)| *role == crate::providers::Role::FirstFrame);
        let (task, model, prompt, options) = match ask.task {
            Task::Image | Task::Video if !has_still => {
                let subject = excerpt(ask.prompt.split("\n\n").next().unwrap_or_default(), 140);
                (Task::Image, local::CARD, format!("{subject}\nDraft of {}", want.slot), Options::default())
            }
            Task::Voiceover => {
                let options =
                    Options { language: ask.options.language.clone(), speed: ask.options.speed, ..Options::default() };
                (Task::Voiceover, local::VOICE, ask.prompt.clone(), options)
            }
            Task::Captions => {
                // A clip that is there speaks for itself.
                let scene =
                    self.plan.scene_of(want).filter(|_| want.inputs().all(|clip| self.fresh(clip).is_none()))?;
                let line = super::pronounce::Spoken::of(scene.line()?, &self.plan.scenario.say).text;
                (
                    Task::Voiceover,
                    local::VOICE,
                    line,
                    Options { language: ask.options.language.clone(), ..Options::default() },
                )
            }
            Task::Music => (Task::Music, local::BED, ask.prompt.clone(), Options::default()),
            _ => return None,
        };
        Some(Ask { model: Some(model.into()), options, frame: ask.frame, ..Ask::new(task, &prompt) })
    }

    pub fn stand_in_take(&self, want: &Want) -> Option<&'a Take> {
        let key = self.stand_in(want)?.key(&[]);
        self.manifest.takes(&want.slot).iter().rfind(|take| take.passed() && take.answers(&key))
    }

    /// What a draft shows for a slot: the fresh take, else its stand-in, else a stale one.
    pub fn best(&self, slot: &Id) -> Option<&'a Take> {
        self.fresh(slot).or_else(|| self.stand_in_take(self.plan.want(slot)?)).or_else(|| self.manifest.current(slot))
    }

    /// The words that a narration is known to have.
    pub fn script(&self, source: &'a crate::scenario::Source) -> Option<&'a str> {
        source.words().or_else(|| {
            let entry = self.plan.scenario.slots.get(source.slot.as_ref()?)?;
            entry.words().filter(|_| entry.kind == Some(Kind::Voiceover))
        })
    }

    pub(super) fn estimated_speech_s(&self, source: &'a crate::scenario::Source) -> f64 {
        words::estimate_seconds(self.script(source).unwrap_or_default()) / source.speed.unwrap_or(1.0)
    }

    /// Fails, listing every slot that a finished cut needs and lacks, or holds in the wrong kind.
    pub fn require_complete(&self, project: &Id, draft: bool, only_scene: Option<&Id>) -> Result<()> {
        let scene_of = |slot: &Id| self.plan.scene_of(self.plan.want(slot)?).map(|scene| &scene.id);
        let used = self.plan.used.iter().map(|(slot, _)| slot);
        let mut needed: Vec<&Id> = used.filter(|slot| only_scene.is_none() || scene_of(slot) == only_scene).collect();
        let mut lacking = BTreeMap::new();
        while let Some(slot) = needed.pop().filter(|_| !draft) {
            let why = match self.standing(slot) {
                Standing::Fresh => continue,
                Standing::Missing => format!("`{slot}` is missing"),
                Standing::Stale(why) => format!("`{slot}` is stale ({why})"),
            };
            if lacking.insert(self.plan.position(slot), why).is_none() {
                needed.extend(self.plan.want(slot).into_iter().flat_map(Want::inputs));
            }
        }
        if !lacking.is_empty() {
            let listed = lacking.into_values().collect::<Vec<_>>().join("; ");
            return Err(Error::input("takes_not_ready", listed).hint(format!("ralphy make {project}")));
        }
        Error::any(self.plan.used.iter().filter_map(|(slot, kind)| {
            let take = self.best(slot).filter(|take| !take.stand_in && !take.media.serves_as(*kind))?;
            Some(
                Error::input("wrong_kind", format!("`{slot}` holds {} where {kind} is needed", take.media.kind()))
                    .hint(format!("ralphy asset list {project}")),
            )
        }))
    }
}
