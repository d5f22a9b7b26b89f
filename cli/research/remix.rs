//! Writes a scenario that cuts where a reference does. None of the reference's picture, sound or words goes into it.

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Value, json};

use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::media::MediaInfo;
use crate::media::delivery::SILENCE_LUFS;
use crate::scenario::{Aspect, MAX_SCENES, MAX_SECONDS};
use crate::workspace::refs::{Change, Shelved, Shot};

/// For shots that no model has described.
const FRAMINGS: [&str; 4] = ["a close-up", "a wide shot", "a detail", "a medium shot"];
const MOVES: [&str; 4] = ["zoom-in", "pan-right", "zoom-out", "pan-left"];

pub struct Remix {
    pub aspect: Aspect,
    fps: u32,
    has_sound: bool,
    pub beats: Vec<Beat>,
    pub narration: Option<String>,
}

#[derive(Serialize)]
pub struct Beat {
    pub id: Id,
    pub role: &'static str,
    pub duration_s: f64,
    #[serde(skip)]
    transition: Option<Value>,
    /// How many words the reference says in this shot, if that is known.
    pub words: Option<usize>,
    pub prompt: String,
}

fn nearest<T: Copy>(choices: &[T], wanted: f64, size: impl Fn(T) -> f64) -> T {
    let miss = |choice: &T| (size(*choice) / wanted).ln().abs();
    choices.iter().copied().min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(choices[0])
}

fn shape(media: &MediaInfo) -> (Aspect, u32) {
    let ratio = |aspect: Aspect| f64::from(aspect.size().0) / f64::from(aspect.size().1);
    let fps = media.video.as_ref().map_or(30.0, |track| if track.fps < 23.0 { 30.0 } else { track.fps });
    (nearest(Aspect::value_variants(), media.ratio(), ratio), nearest(&[24, 25, 30], fps, f64::from))
}

fn transition(shot: &Shot) -> Option<Value> {
    let effect = match shot.transition? {
        Change::Cut => return None,
        Change::Dissolve => "fade",
        Change::Dip => "dip",
        Change::Wipe => "wipe",
    };
    Some(json!({ "type": effect, "duration_s": shot.transition_s.min(5.0) }))
}

impl Remix {
    /// `reference` has been measured, and `topic` is what the new video is about.
    pub fn new(reference: &Shelved, topic: Option<&str>) -> Result<Self> {
        let (media, analysis) = (reference.playable()?.1, reference.record.analysis.clone().unwrap_or_default());
        if analysis.shots.is_empty() {
            return Err(reference.wrong_kind());
        }
        if analysis.shots.len() > MAX_SCENES || media.duration_s.floor() > MAX_SECONDS {
            return Err(Error::input("too_large", format!("a cut has at most {MAX_SCENES} scenes and lasts an hour"))
                .hint("`ralphy video trim` the part that you want, and pull that"));
        }
        let (aspect, fps) = shape(media);
        // Edges are rounded rather than lengths, so that nothing drifts. Our transitions start with their scene.
        let frame = |time_s: f64| (time_s.min(MAX_SECONDS - 0.5) * f64::from(fps)).round() as i64;
        let mut shots: Vec<_> =
            analysis.shots.iter().map(|shot| (frame(shot.start_s - shot.transition_s / 2.0), shot)).collect();
        let (end, shortest) = (frame(media.duration_s).max(3), 3);
        shots.dedup_by(|next, last| next.0 - last.0 < shortest || end - next.0 < shortest);
        let beats = shots.iter().enumerate().map(|(index, (start, shot))| {
            let frames = shots.get(index + 1).map_or(end, |next| next.0) - start;
            let framing = FRAMINGS[index % FRAMINGS.len()];
            Beat {
                id: Id::slug(&format!("scene-{:02}", index + 1)),
                role: if index == 0 {
                    "hook"
                } else if index + 1 == shots.len() {
                    "cta"
                } else {
                    "body"
                },
                duration_s: rounded(frames as f64 / f64::from(fps)),
                transition: transition(shot),
                words: reference.record.transcript.as_ref().map(|_| reference.words_in(&shot.span()).len()),
                prompt: match (topic, &shot.description) {
                    (Some(topic), Some(described)) => {
                        format!("{topic}. Take only the framing and light from this: {described}")
                    }
                    (None, Some(described)) => described.clone(),
                    (topic, None) => format!("Shot {}, {framing}: {}", index + 1, topic.unwrap_or("the subject")),
                },
            }
        });
        let has_sound = analysis.lufs.is_some_and(|lufs| lufs > SILENCE_LUFS);
        Ok(Self { aspect, fps, has_sound, beats: beats.collect(), narration: None })
    }

    pub fn duration_s(&self) -> f64 {
        rounded(self.beats.iter().map(|beat| beat.duration_s).sum())
    }

    pub fn scenario(&self) -> Value {
        let scenes = self.beats.iter().zip(MOVES.iter().cycle()).map(|(beat, motion)| {
            let Beat { id, role, duration_s, prompt, .. } = beat;
            let mut scene = json!({ "id": id, "role": role, "duration_s": duration_s, "image": { "prompt": prompt }, "motion": motion });
            beat.transition.iter().for_each(|transition| scene["transition"] = transition.clone());
            scene
        });
        let mut scenario = json!({ "aspect": self.aspect, "fps": self.fps });
        // One narration over all scenes, since speech runs across quick cuts.
        self.narration.iter().for_each(|text| scenario["voiceover"] = json!({ "text": text }));
        if self.has_sound {
            let quick = self.duration_s() < 2.5 * self.beats.len() as f64;
            scenario["music"] =
                json!({ "prompt": if quick { "driving instrumental, 120 bpm" } else { "calm instrumental, 90 bpm" } });
        }
        scenario["scenes"] = scenes.collect();
        scenario
    }
}
