//! `local/bed`: soft keys, a bass and a light beat, in whole bars that loop without a seam.

use std::f32::consts::TAU;

use super::{Call, chance};
use crate::error::Result;
use crate::media::sound::{self, RATE, Sample};

/// Seventh chords as semitones above the key note, bass first.
const PROGRESSIONS: [[[i32; 5]; 4]; 3] = [
    [[0, 4, 7, 11, 14], [-3, 4, 7, 12, 16], [5, 4, 9, 12, 16], [-5, 2, 7, 11, 14]],
    [[5, 4, 9, 12, 16], [4, 2, 7, 11, 14], [2, 5, 9, 12, 16], [0, 4, 7, 11, 14]],
    [[-3, 4, 7, 12, 16], [5, 4, 9, 12, 16], [0, 4, 7, 11, 14], [-5, 2, 7, 9, 14]],
];

struct Tape(Vec<Sample>);

impl Tape {
    /// What rings past the end is heard at the start, which is what makes the loop seamless.
    fn add(&mut self, at_s: f32, length_s: f32, pan: f32, mut wave: impl FnMut(f32) -> f32) {
        let (first, count, total) = ((at_s * RATE as f32) as usize, (length_s * RATE as f32) as usize, self.0.len());
        for index in 0..count {
            let time = index as f32 / RATE as f32;
            let value = wave(time) * (time / 0.004).min(1.0) * ((length_s - time) / 0.06).min(1.0);
            let [left, right] = &mut self.0[(first + index) % total];
            (*left, *right) = (*left + value * (1.0 - pan), *right + value * (1.0 + pan));
        }
    }

    /// An electric piano: a sine whose overtone dies away first.
    fn key(&mut self, at_s: f32, length_s: f32, pitch: f32, level: f32, pan: f32) {
        self.add(at_s, length_s, pan, |time| {
            let phase = TAU * pitch * time;
            level * (phase + 0.9 * (-4.0 * time).exp() * phase.sin()).sin() * (-2.6 * time / length_s).exp()
        });
    }
}

fn tempo(prompt: &str) -> Option<f32> {
    let lower = prompt.to_lowercase();
    let digits =
        lower.split_once("bpm")?.0.trim_end().rsplit(|c: char| !c.is_ascii_digit()).next()?.parse::<f32>().ok()?;
    Some(digits.clamp(50.0, 160.0))
}

pub fn play(call: &Call) -> Result<Vec<u8>> {
    let mut chance = chance(call);
    let length_s = call.options.duration_s.unwrap_or(30.0) as f32;
    let bars = (length_s * tempo(&call.prompt).unwrap_or(88.0) / 240.0).round().max(1.0);
    let beat = length_s / bars / 4.0;
    let (key, chords) = (chance.i32(-4..=2), PROGRESSIONS[chance.usize(..PROGRESSIONS.len())]);
    let pitch = |semitones: i32| 261.63 * 2f32.powf((key + semitones) as f32 / 12.0);
    let mut tape = Tape(vec![[0.0; 2]; (length_s * RATE as f32) as usize]);
    for (bar, chord) in (0..bars as usize).zip(chords.iter().cycle()) {
        let at = |beats: f32| (bar as f32 * 4.0 + beats) * beat;
        for (voice, note) in chord[1..].iter().enumerate() {
            let (strum, pan) = (voice as f32 * 0.018, voice as f32 * 0.2 - 0.3);
            tape.key(at(0.0) + strum, beat * 3.0, pitch(*note - 12), 0.075, pan);
            tape.key(at(2.5) + strum, beat * 1.8, pitch(*note - 12), 0.045, pan);
        }
        for step in [0.5, 1.0, 1.5, 2.5, 3.0, 3.5] {
            if chance.f32() < 0.6 {
                let (note, pan) = (pitch(chord[chance.usize(1..5)]), chance.f32() - 0.5);
                tape.key(at(step), beat * 1.5, note, 0.05, pan);
                tape.key(at(step + 0.75), beat * 1.5, note, 0.016, -pan);
            }
        }
        for (step, length) in [(0.0, 2.2), (2.5, 1.3)] {
            let bass = pitch(chord[0] - 24);
            tape.add(at(step), beat * length, 0.0, |time| 0.15 * (TAU * bass * time).sin() * (-1.2 * time).exp());
            tape.add(at(step), 0.25, 0.0, |time| {
                0.2 * (TAU * (50.0 * time + 1.5 * (1.0 - (-40.0 * time).exp()))).sin() * (-16.0 * time).exp()
            });
        }
        for eighth in 0..8 {
            let (level, mut last) = (if eighth % 4 == 2 { 0.03 } else { 0.011 }, 0.0);
            tape.add(at(eighth as f32 / 2.0), 0.1, 0.25, |time| {
                let noise = chance.f32() - 0.5;
                level * (noise - std::mem::replace(&mut last, noise)) * (-45.0 * time).exp()
            });
        }
    }
    let peak = tape.0.as_flattened().iter().fold(0.0_f32, |peak, value| peak.max(value.abs()));
    sound::wav(tape.0.as_flattened().iter().map(|value| (value / peak * 23_000.0) as i16), 2, RATE)
}
