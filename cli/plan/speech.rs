//! Places what is said in the cut's time, and refuses speech that does not fit.

use super::layers::Stretch;
use super::pronounce::Spoken;
use super::timeline::Builder;
use crate::error::{Error, Result};
use crate::media::words::{self, Word};
use crate::scenario::{Scene, Source};
use crate::workspace::Origin;

/// Transcripts differ from a line in numbers and names; another line altogether comes to about 0.25.
const LEAST_LIKENESS: f64 = 0.5;

fn too_long(place: &str, field: &str, spoken_s: f64, room_s: f64) -> Result<()> {
    if spoken_s <= room_s + 0.02 {
        return Ok(());
    }
    let message = format!("{place}{field}: it lasts {spoken_s:.2} s and has {room_s:.2} s; speech is never cut");
    Err(Error::input("narration_too_long", message)
        .hint(format!("remove {place}duration_s or raise it, or shorten the line")))
}

impl<'a> Builder<'a> {
    pub(super) fn lay_words(&mut self) -> Result<()> {
        let plan = self.situation.plan;
        if let Some(source) = &plan.scenario.voiceover {
            let said = self.narration(source, &self.whole())?;
            self.place(said, &self.whole());
        }
        for (scene, stretch) in self.scenes() {
            let said = match &scene.voiceover {
                Some(source) => self.narration(source, &stretch)?,
                None => self.dialogue(scene, &stretch)?,
            };
            self.place(said, &stretch);
        }
        if let Some((slot, given)) = plan.captions.as_ref().and_then(|slot| Some((slot, self.timings.get(slot)?))) {
            self.use_slot(slot);
            let script = plan.scenario.voiceover.as_ref().filter(|source| source.is_spoken_by_model(plan));
            let given = self.spoken(script.and_then(Source::words).unwrap_or_default()).written(given.clone());
            self.timeline.words =
                given.into_iter().filter(|word| word.start_s() < self.timeline.duration_s()).collect();
        }
        Ok(())
    }

    fn spoken(&self, line: &str) -> Spoken {
        Spoken::of(line, &self.situation.plan.scenario.say)
    }

    fn room_s(&self, stretch: &Stretch) -> f64 {
        self.timeline.canvas.seconds(stretch.frames.end - stretch.frames.start)
    }

    fn place(&mut self, mut said: Vec<Word>, stretch: &Stretch) {
        let start_s = self.timeline.canvas.seconds(stretch.frames.start);
        said.last_mut().into_iter().for_each(|last| last.ends_line = true);
        self.timeline.words.extend(said.iter().map(|word| word.delayed(start_s)));
    }

    fn narration(&self, source: &'a Source, stretch: &Stretch) -> Result<Vec<Word>> {
        let (situation, room_s) = (self.situation, self.room_s(stretch));
        if let Some(media) = self.take(source).map(|take| &take.media) {
            let spoken_s = if media.sound_end_s > 0.0 { media.sound_end_s } else { media.duration_s };
            too_long(&stretch.place, "voiceover", spoken_s, room_s)?;
        }
        let script = situation.script(source).unwrap_or_default();
        Ok(match source.slot.as_ref().and_then(|slot| self.timings.get(slot)) {
            Some(timed) => self.spoken(script).written(timed.clone()),
            None => words::spread_over(script, 0.0..situation.estimated_speech_s(source).min(room_s)),
        })
    }

    fn dialogue(&mut self, scene: &'a Scene, stretch: &Stretch) -> Result<Vec<Word>> {
        let (Some(transcript), Some(clip)) = (&scene.transcript, scene.speaking_clip()) else { return Ok(Vec::new()) };
        let (line, room_s) = (scene.line().unwrap_or_default(), self.room_s(stretch));
        let timed = transcript.slot.as_ref().and_then(|slot| Some((self.timings.get(slot)?, self.use_slot(slot)?)));
        let Some((heard, take)) = timed else {
            return Ok(words::spread_over(line, 0.0..words::estimate_seconds(line).min(room_s)));
        };
        let spoken = self.spoken(line);
        if take.stand_in {
            return Ok(spoken.written(heard.clone()));
        }
        let (start_s, speed) = (clip.start_s.unwrap_or(0.0), clip.speed.unwrap_or(1.0));
        let played = |seconds: f64| (seconds - start_s) / speed;
        let made = self.take(clip).filter(|made| made.origin == Origin::Generated && !line.is_empty());
        if let Some(made) = made {
            too_long(&stretch.place, "dialogue", heard.last().map_or(0.0, |last| played(last.end_s())), room_s)?;
            if !made.picked && take.origin == Origin::Generated && spoken.likeness(heard) < LEAST_LIKENESS {
                let slot = clip.slot.as_deref().unwrap_or_default();
                let said = crate::error::excerpt(&words::text_of(heard), 120);
                return Err(Error::gate(
                    "dialogue_not_said",
                    format!("{}dialogue: its clip says \"{said}\"", stretch.place),
                )
                .hint(format!("run `make` with --redo {slot}, or keep the clip with `asset pick --slot {slot}`")));
            }
        }
        let shown = spoken.written(heard.clone()).into_iter().filter_map(|word| {
            let seconds = played(word.start_s())..played(word.end_s());
            let timed = Word::new(&word.text, seconds.start.max(0.0)..seconds.end.min(room_s));
            (seconds.end > 0.0 && seconds.start < room_s).then_some(Word {
                start_ms: timed.start_ms,
                end_ms: timed.end_ms,
                ..word
            })
        });
        Ok(shown.collect())
    }
}

impl Source {
    fn is_spoken_by_model(&self, plan: &super::Plan) -> bool {
        self.slot.as_ref().and_then(|slot| plan.want(slot)?.ask()).is_some()
    }
}
