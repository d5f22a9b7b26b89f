//! Finds what is said in an input, and when it is said in the result.

use super::input::Input;
use super::{Bench, Piece};
use crate::compose;
use crate::error::Result;
use crate::id::Id;
use crate::media::words::Word;
use crate::scenario::{Kind, Source};
use crate::workspace::Take;

pub struct Speech {
    pub words: Vec<Word>,
    /// The captions take that they were read from.
    pub captions: Option<(Id, Take)>,
}

pub fn captions_slot(slot: &Id) -> Id {
    Id::slug(&format!("{slot}-captions"))
}

impl Bench<'_> {
    /// With `estimate`, a recording's words are timed from its script if nothing better is known.
    pub(super) fn speech(&self, index: usize, estimate: bool) -> Result<Option<Speech>> {
        if let Some(given) = self.captions.as_ref().filter(|_| index == 0) {
            return Ok(Some(Speech { words: given.words()?, captions: given.take.clone() }));
        }
        let Some((slot, take)) = &self.inputs[index].take else { return Ok(None) };
        if let Some((name, captions)) = self.captions_of(slot, take)? {
            let pinned = self.scratch.path(format!("captions-{:x}", fastrand::u64(..)));
            let words =
                Input::open(self.context, self.project, &self.manifest, &format!("{name}@{}", captions.take), pinned)?
                    .words()?;
            return Ok(Some(Speech { words, captions: Some((name.clone(), captions.clone())) }));
        }
        let situation = self.survey.as_ref().map(|survey| survey.situation(&self.manifest));
        let script = situation.as_ref().filter(|_| estimate).and_then(|situation| {
            let scenario = &situation.plan.scenario;
            let narrations = scenario.scenes.iter().map(|scene| &scene.voiceover).chain([&scenario.voiceover]);
            situation.script(narrations.flatten().find(|source| source.slot.as_ref() == Some(slot))?)
        });
        // The prompt of anything but a voice is not what is heard in it.
        let row = self.project.row_at(take.row)?;
        let words = match row.kind == Some(Kind::Voiceover.to_string()) || row.prompt().is_none() {
            true => compose::spoken(self.project, slot, take, script)?,
            false => row.words(),
        };
        Ok(words.map(|words| Speech { words, captions: None }))
    }

    /// The captions that go with a take: made from it, or added by hand to a slot that is its own.
    fn captions_of(&self, slot: &Id, take: &Take) -> Result<Option<(&Id, &Take)>> {
        for (name, held) in self.manifest.slots.iter().filter(|(_, held)| held.kind == Kind::Captions) {
            let (mut made_for_it, mut by_hand) = (None, None);
            for captions in held.takes.iter().filter(|captions| captions.passed() || captions.picked) {
                let row = self.project.row_at(captions.row)?;
                let about = row.input["captions_of"].as_str().or(row.input["inputs"][0]["hash"].as_str());
                let kept = match about {
                    Some(hash) if hash == take.hash.as_str() => &mut made_for_it,
                    Some(_) => continue,
                    None => &mut by_hand,
                };
                *kept = kept.filter(|kept: &&Take| kept.chosen_at > captions.chosen_at).or(Some(captions));
            }
            let own = made_for_it.is_some() || *name == captions_slot(slot) || self.scenario_pairs(slot, name);
            // What was added by hand since is a correction.
            let newest = made_for_it.into_iter().chain(by_hand).max_by_key(|captions| captions.chosen_at);
            if let Some(captions) = newest.filter(|_| own) {
                return Ok(Some((name, captions)));
            }
        }
        Ok(None)
    }

    /// Whether the cut's captions keep the time of `slot`, as it is heard from the cut's start to its end.
    fn scenario_pairs(&self, slot: &Id, captions: &Id) -> bool {
        let Some(plan) = self.survey.as_ref().map(|survey| &survey.plan) else { return false };
        let heard: Option<&Source> = plan.scenario.voiceover.as_ref().or(match &plan.scenario.scenes[..] {
            [only] => only.voiceover.as_ref().or(only.split.first().and_then(|pane| pane.video.as_ref())),
            _ => None,
        });
        let as_it_is = |source: &&Source| source.start_s.is_none() && source.speed.is_none();
        plan.captions.as_ref() == Some(captions)
            && heard.filter(as_it_is).and_then(|source| source.slot.as_ref()) == Some(slot)
    }
}

/// The words of the result. A word stays if most of it does. `spoken` has each input's, in order of time.
pub fn retime(spoken: &[Option<Speech>], pieces: &[Piece]) -> Vec<Word> {
    let middle = |word: &Word| (word.start_s() + word.end_s()) / 2.0;
    let (mut retimed, mut at_s) = (Vec::new(), 0.0);
    for (index, piece) in pieces.iter().enumerate() {
        let all = spoken[piece.input].as_ref().map_or(&[][..], |speech| &speech.words);
        let [first, end] =
            [piece.span.start, piece.span.end].map(|edge| all.partition_point(|word| middle(word) < edge));
        let moved =
            |time_s: f64| at_s + (time_s.clamp(piece.span.start, piece.span.end) - piece.span.start) / piece.speed;
        retimed.extend(all[first..end.max(first)].iter().map(|word| {
            let Word { start_ms, end_ms, .. } = Word::new("", moved(word.start_s())..moved(word.end_s()));
            Word { start_ms, end_ms, ..word.clone() }
        }));
        if pieces.get(index + 1).is_some_and(|next| next.input != piece.input) {
            retimed.last_mut().into_iter().for_each(|last| last.ends_line = true);
        }
        at_s += piece.length_s();
    }
    retimed
}
