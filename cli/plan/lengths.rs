//! How long each scene lasts, and so how long clips and music must be.

use super::{Situation, Want};
use crate::id::Id;
use crate::scenario::{Kind, Scene, Source};
use crate::workspace::Take;

/// After a scene's last word.
const PAUSE_S: f64 = 0.3;
/// The most that a model sells. A longer cut loops it.
pub const LONGEST_MUSIC_S: f64 = 600.0;
const DEFAULT_SCENE_S: f64 = 3.0;
const DEFAULT_CLIP_S: f64 = 5.0;
/// A share of the narration that is shorter than this would only flash by.
const SHORTEST_SHARE_S: f64 = 0.3;

fn at_least(scene: &Scene, seconds: f64) -> f64 {
    /// Time to read an address.
    const END_CARD_S: f64 = 2.2;
    seconds.max(scene.min_duration_s.or(scene.end_card.as_ref().map(|_| END_CARD_S)).unwrap_or(0.0))
}

/// A model takes a breath before a line, and rushes one that has too little room.
fn dialogue_s(scene: &Scene) -> Option<f64> {
    Some(crate::media::words::estimate_seconds(scene.line()?) + 2.0 * PAUSE_S)
}

impl<'a> Situation<'a> {
    /// A narration's measured length or, before it is recorded, an estimate.
    pub fn speech_s(&self, source: &'a Source, take: impl Fn(&Id) -> Option<&'a Take>) -> f64 {
        source
            .slot
            .as_ref()
            .and_then(take)
            .map_or_else(|| self.estimated_speech_s(source), |take| take.media.duration_s)
    }

    /// The length that speech or the scenario itself gives a scene, before its clip has a say.
    fn fixed_s(&self, scene: &'a Scene, take: &impl Fn(&Id) -> Option<&'a Take>) -> Option<f64> {
        let scenario = &self.plan.scenario;
        let narrated = || scene.voiceover.as_ref().map(|source| self.speech_s(source, take) + PAUSE_S);
        let share = || {
            let whole = self.speech_s(scenario.voiceover.as_ref()?, take) + PAUSE_S;
            let taken: f64 = scenario.scenes.iter().filter_map(|scene| scene.duration_s).sum();
            let sharing = scenario.scenes.iter().filter(|scene| scene.duration_s.is_none()).count();
            Some((whole - taken) / sharing as f64).filter(|share| *share >= SHORTEST_SHARE_S)
        };
        scene.duration_s.or_else(|| narrated().or_else(share).map(|seconds| at_least(scene, seconds)))
    }

    /// In seconds, with `take` choosing what each slot holds.
    pub fn scene_lengths(&self, take: impl Fn(&Id) -> Option<&'a Take>) -> Vec<f64> {
        let played = |clip: &Source| {
            let made = clip.slot.as_ref().and_then(&take).filter(|take| take.media.video.is_some());
            let whole = made.map_or(clip.duration_s.unwrap_or(DEFAULT_CLIP_S), |take| take.media.duration_s);
            (whole - clip.start_s.unwrap_or(0.0)) / clip.speed.unwrap_or(1.0)
        };
        let length = |scene: &'a Scene| {
            let clips = || scene.split.iter().filter_map(|pane| pane.video.as_ref()).map(played).reduce(f64::max);
            let unmade = scene
                .speaking_clip()
                .is_some_and(|clip| clip.slot.as_ref().is_none_or(|slot| self.fresh(slot).is_none()));
            let talking = || dialogue_s(scene).filter(|_| unmade);
            self.fixed_s(scene, &take)
                .unwrap_or_else(|| at_least(scene, talking().or_else(clips).unwrap_or(DEFAULT_SCENE_S)))
        };
        self.plan.scenario.scenes.iter().map(length).collect()
    }

    /// The source through which a scene plays this clip.
    pub fn clip_source(&self, want: &Want) -> Option<(&'a Scene, &'a Source)> {
        let scene = self.plan.scenario.scenes.get(want.scene?)?;
        let mut clips = scene.split.iter().filter_map(|pane| pane.video.as_ref());
        Some((scene, clips.find(|clip| clip.slot.as_ref() == Some(&want.slot))?))
    }

    /// How long a clip or the music must be, where the scenario leaves that to us.
    pub fn needed_s(&self, want: &Want) -> Option<f64> {
        want.ask().filter(|ask| ask.options.duration_s.is_none())?;
        let fresh = |slot: &Id| self.fresh(slot);
        if want.kind == Some(Kind::Music) {
            let start_s = self.plan.scenario.music.as_ref().and_then(|music| music.start_s).unwrap_or(0.0);
            return Some((start_s + self.scene_lengths(fresh).iter().sum::<f64>()).min(LONGEST_MUSIC_S));
        }
        let (scene, clip) = self.clip_source(want)?;
        Some(
            clip.start_s.unwrap_or(0.0)
                + self.fixed_s(scene, &fresh).or(dialogue_s(scene))? * clip.speed.unwrap_or(1.0),
        )
    }
}
