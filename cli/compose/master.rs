//! Brings the mix to the delivery loudness under the peak ceiling, and encodes it.

use std::path::Path;

use super::mix::{BLOCK, Pcm};
use crate::error::{Error, Result};
use crate::media::delivery::{self, Loudness, SILENCE_LUFS};
use crate::media::encode::SoundEncoder;
use crate::media::ffmpeg::Check;
use crate::media::sound::{self, Levels, Meter, RATE, Sample};

/// AAC raises peaks by about a decibel, so the limiter starts out below the delivery ceiling.
const HEADROOM_DB: f64 = 1.5;
/// The limiter sets its gain once in this many samples.
const STEP: usize = 48;
/// How fast its gain may fall before a peak, and rise after one, as a factor for each step.
const ATTACK: f32 = 1.12;
const RELEASE: f32 = 1.012;
const TRIES: usize = 6;

pub struct Master<'a> {
    mix: &'a Pcm,
    check: Check<'a>,
    /// The highest sample of each step.
    peaks: Vec<f32>,
    gain_db: f64,
    ceiling_db: f64,
}

impl Master<'_> {
    /// The gain at each edge between steps: low enough for the steps on both sides.
    fn gains(&self) -> Vec<f32> {
        let (gain, ceiling) = (sound::gain(self.gain_db), sound::gain(self.ceiling_db));
        let allowed = |step: usize| self.peaks.get(step).map_or(gain, |peak| gain.min(ceiling / peak));
        let mut gains: Vec<f32> =
            (0..=self.peaks.len()).map(|edge| allowed(edge).min(allowed(edge.saturating_sub(1)))).collect();
        (1..gains.len()).for_each(|edge| gains[edge] = gains[edge].min(gains[edge - 1] * RELEASE));
        (1..gains.len()).rev().for_each(|edge| gains[edge - 1] = gains[edge - 1].min(gains[edge] * ATTACK));
        gains
    }

    pub fn play(&self, mut sink: impl FnMut(&[Sample]) -> Result<()>) -> Result<()> {
        let gains = self.gains();
        for (block, edges) in self.mix.blocks().zip((0..).step_by(BLOCK as usize / STEP)) {
            let mut block = (self.check)().and(block)?;
            for (step, edges) in block.chunks_mut(STEP).zip(gains[edges..].windows(2)) {
                for (at, sample) in step.iter_mut().enumerate() {
                    *sample = sample.map(|value| value * (edges[0] + (edges[1] - edges[0]) * at as f32 / STEP as f32));
                }
            }
            sink(&block)?;
        }
        Ok(())
    }

    /// Limiting costs loudness, so the gain is raised until the limited sound is at `target`.
    fn aim(&mut self, target: f64) -> Result<()> {
        let loudest = self.peaks.iter().copied().fold(0.0, f32::max);
        for tries in 0..12 {
            if sound::decibels(loudest.into()) + self.gain_db <= self.ceiling_db {
                break;
            }
            let mut meter = Meter::new(2, RATE, false)?;
            self.play(|block| meter.add(block.as_flattened()))?;
            let short = target - meter.loudness();
            if short.abs() < 0.25 {
                break;
            }
            self.gain_db += short * if tries > 1 && short > 0.0 { 2.0 } else { 1.1 };
        }
        Ok(())
    }
}

/// Encodes `mix`, whose loudness is `lufs`, and proves the result on the decoded sound. The first
/// try uses `started`, an encoder for `out` that has been loading meanwhile.
pub fn encode(
    mix: &Pcm,
    lufs: f64,
    wanted: Loudness,
    started: SoundEncoder,
    out: &Path,
    check: Check,
) -> Result<Levels> {
    let mut started = Some(started);
    deliver(mix, lufs, wanted, check, |master| {
        started.take().map_or_else(|| SoundEncoder::start(out, mix.length), Ok)?.encode(|sink| master.play(sink))
    })
}

/// Has `record` play the mastered mix and say what came of it, until that is as `wanted`.
pub fn deliver(
    mix: &Pcm,
    lufs: f64,
    wanted: Loudness,
    check: Check,
    mut record: impl FnMut(&Master) -> Result<Levels>,
) -> Result<Levels> {
    let mut peaks = Vec::new();
    for block in mix.blocks() {
        peaks.extend(
            block?
                .chunks(STEP)
                .map(|step| step.as_flattened().iter().fold(0.0_f32, |peak, value| peak.max(value.abs()))),
        );
    }
    let silent = lufs < SILENCE_LUFS;
    let gain_db = if silent { -6.0 } else { wanted.lufs - lufs };
    let mut master = Master { mix, check, peaks, gain_db, ceiling_db: wanted.true_peak_db - HEADROOM_DB };
    let (mut target, mut faults) = (wanted.lufs, Vec::new());
    for _ in 0..TRIES {
        if !silent {
            master.aim(target)?;
        }
        let heard = record(&master)?;
        faults = delivery::loudness_faults(&heard, wanted);
        if faults.is_empty() {
            return Ok(heard);
        }
        if faults.iter().any(|fault| fault.code == "true_peak") {
            master.ceiling_db -= heard.true_peak_db - wanted.true_peak_db + 0.3;
        }
        let off = (wanted.lufs - heard.lufs).clamp(-3.0, 3.0);
        (target, master.gain_db) = (target + off, master.gain_db + off);
    }
    Err(Error::gate("off_spec", format!("the sound cannot be brought to the delivery spec: {}", faults[0].message))
        .hint("it is a few clicks in silence; add music or narration, or mute it with \"gain_db\": -100"))
}
