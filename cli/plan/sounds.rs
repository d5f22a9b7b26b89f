//! What is heard, and when.

use std::ops::Range;

use serde::Serialize;

use super::Asset;
use super::timeline::Builder;
use crate::error::Result;
use crate::media::sound::RATE;
use crate::scenario::Source;

/// Long enough to stop a click at a cut, and too short to hear as a fade.
const CLIP_EDGE_S: f64 = 0.03;
const EDGE_S: f64 = 0.003;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Voice,
    /// A clip's own sound, where it is all there is to hear. It may well be speech.
    Clip,
    /// A clip's own sound, under narration.
    Ambience,
    Music,
    Effect,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cue {
    pub asset: Asset,
    pub part: Part,
    /// In samples of the cut. Music loops to fill them; any other sound may end sooner.
    pub samples: Range<u64>,
    pub gain_db: f64,
    pub fade_in_s: f64,
    pub fade_out_s: f64,
}

impl Builder<'_> {
    fn cue(&mut self, source: &Source, part: Part, frames: &Range<i64>) -> Result<()> {
        let is_clip = matches!(part, Part::Clip | Part::Ambience);
        let audible = self.take(source).is_some_and(|take| take.media.has_audio)
            && source.gain_db.is_none_or(|gain| gain > -100.0);
        let Some(asset) = audible.then(|| self.asset(source, is_clip)).transpose()?.flatten() else { return Ok(()) };
        let sample = |frame: i64| frame as u64 * u64::from(RATE / self.timeline.canvas.fps);
        let (fade_in_s, fade_out_s) = match part {
            Part::Music => (0.05, (self.timeline.duration_s() / 15.0).min(1.5)),
            _ if is_clip => (CLIP_EDGE_S, CLIP_EDGE_S),
            _ => (EDGE_S, EDGE_S),
        };
        self.timeline.cues.push(Cue {
            asset,
            part,
            samples: sample(frames.start)..sample(frames.end),
            gain_db: source.gain_db.unwrap_or(0.0),
            fade_in_s: source.fade_in_s.unwrap_or(fade_in_s).max(EDGE_S),
            fade_out_s: source.fade_out_s.unwrap_or(fade_out_s).max(EDGE_S),
        });
        Ok(())
    }

    pub(super) fn lay_sounds(&mut self) -> Result<()> {
        let (scenario, whole) = (&self.situation.plan.scenario, self.whole());
        for (source, part) in [(&scenario.voiceover, Part::Voice), (&scenario.music, Part::Music)] {
            source.as_ref().map(|source| self.cue(source, part, &whole.frames)).transpose()?;
        }
        let mut overlays = vec![(&scenario.overlays, String::new())];
        for (scene, stretch) in self.scenes() {
            scene.voiceover.as_ref().map(|source| self.cue(source, Part::Voice, &stretch.frames)).transpose()?;
            // In a draft, a local voice reads the dialogue of a clip that is not yet made.
            let reading = scene.transcript.as_ref().filter(|words| self.take(words).is_some_and(|take| take.stand_in));
            reading.map(|source| self.cue(source, Part::Voice, &stretch.frames)).transpose()?;
            let narrated = reading.is_some() || scene.voiceover.is_some() || scenario.voiceover.is_some();
            // Under narration, a clip is heard only if it is given a level.
            let clips: Vec<_> = scene.split.iter().filter_map(|pane| self.shown(pane)).collect();
            for clip in clips.into_iter().filter(|clip| !narrated || clip.gain_db.is_some()) {
                self.cue(clip, if narrated { Part::Ambience } else { Part::Clip }, &stretch.frames)?;
            }
            for (index, effect) in scene.sfx.iter().enumerate() {
                let start = self.moment(&stretch, effect.word.as_deref(), effect.at_s);
                let start = start.map_err(|error| error.at(format!("{}sfx[{index}]", stretch.place)))?;
                // An effect may ring on into the next scene.
                self.cue(effect, Part::Effect, &(start..whole.frames.end))?;
            }
            overlays.push((&scene.overlays, stretch.place));
        }
        for (overlays, place) in overlays {
            for (index, overlay) in overlays.iter().enumerate() {
                let Some(clip) = overlay.video.as_ref().filter(|clip| clip.gain_db.is_some()) else { continue };
                let layer =
                    self.timeline.layers.iter().find(|layer| layer.place == format!("{place}overlays[{index}]"));
                layer
                    .map(|layer| layer.frames.clone())
                    .map(|frames| self.cue(clip, Part::Clip, &frames))
                    .transpose()?;
            }
        }
        Ok(())
    }
}
