//! Mixes the cues of a whole cut: levels each, loops the music, and ducks it under speech.
//!
//! Sound is streamed a second at a time, so memory does not grow with length.

use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::hash::Hash;
use crate::media::delivery::SILENCE_LUFS;
use crate::media::sound::{self, HOP_S, Meter, RATE, Sample};
use crate::parallel;
use crate::plan::{Cue, Part};
use crate::workspace::disk;

pub const BLOCK: u64 = RATE as u64;
const DUCK_DB: f64 = -9.0;
/// The music is down before the first word, stays down between words, and comes back slowly.
const DUCK_ATTACK_S: f64 = 0.12;
const DUCK_HOLD_S: f64 = 0.5;
const DUCK_RELEASE_S: f64 = 0.45;
/// Quieter than this, a clip's sound is room tone and no reason to duck.
const ROOM_TONE_DB: f32 = -42.0;
const LOOP_OVERLAP: u64 = RATE as u64 / 25;

/// Gives a cue's sound from its start, for at least as long as it is heard.
pub type Decode<'a> = &'a (dyn Fn(&Cue) -> Result<Pcm> + Sync);

/// Raw samples on disk.
#[derive(Clone)]
pub struct Pcm {
    pub path: PathBuf,
    pub length: u64,
}

impl Pcm {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), length: fs_err::metadata(path)?.len() / size_of::<Sample>() as u64 })
    }

    pub fn seconds(&self) -> f64 {
        self.length as f64 / f64::from(RATE)
    }

    pub fn read(&self, start: u64, count: u64) -> Result<Vec<Sample>> {
        let mut samples = vec![[0.0; 2]; count.min(self.length.saturating_sub(start)) as usize];
        let mut file = fs_err::File::open(&self.path)?;
        file.seek(SeekFrom::Start(start * size_of::<Sample>() as u64))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut samples))?;
        samples
            .as_flattened_mut()
            .iter_mut()
            .for_each(|value: &mut f32| *value = if value.is_finite() { *value } else { 0.0 });
        Ok(samples)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Result<Vec<Sample>>> {
        (0..self.length).step_by(BLOCK as usize).map(|start| self.read(start, BLOCK))
    }

    /// The level of each hop. `meter` hears the samples on the way.
    pub fn envelope(&self, mut meter: Option<&mut Meter>) -> Result<Vec<f32>> {
        let mut envelope = Vec::new();
        for block in self.blocks() {
            let block = block?;
            meter.iter_mut().try_for_each(|meter| meter.add(block.as_flattened()))?;
            envelope.extend(sound::envelope(block.as_flattened(), 2 * RATE as usize));
        }
        Ok(envelope)
    }
}

struct Track<'a> {
    cue: &'a Cue,
    pcm: Pcm,
    /// How many samples of the cut it sounds for.
    length: u64,
    gain: f32,
    /// The level of each hop, after `gain`.
    envelope: Vec<f32>,
}

impl<'a> Track<'a> {
    /// All cues of one take. They are levelled as one, or a pause would be raised more than the speech around it.
    fn load_all(decode: Decode, cues: &[&'a Cue]) -> Result<Vec<Self>> {
        let mut meter = Meter::new(2, RATE, false)?;
        let mut tracks = cues.iter().map(|cue| Self::load(decode, cue, &mut meter)).collect::<Result<Vec<_>>>()?;
        let lufs = meter.loudness();
        tracks.iter_mut().for_each(|track| track.level(lufs));
        Ok(tracks)
    }

    /// Takes come at any level. Each is brought to its part's, and `gain_db` counts from there.
    fn level(&mut self, lufs: f64) {
        let (target_lufs, most_boost_db) = match self.cue.part {
            Part::Voice => (-16.0, 45.0),
            Part::Clip | Part::Ambience => (-17.0, 12.0),
            Part::Music => (-20.0, 45.0),
            Part::Effect => (-20.0, 20.0),
        };
        let gain_db =
            if lufs < SILENCE_LUFS { 0.0 } else { (target_lufs - lufs).min(most_boost_db) } + self.cue.gain_db;
        self.envelope.iter_mut().for_each(|level| *level += gain_db as f32);
        self.gain = sound::gain(gain_db);
    }

    fn load(decode: Decode, cue: &'a Cue, meter: &mut Meter) -> Result<Self> {
        let (asset, room) = (&cue.asset, cue.samples.end - cue.samples.start);
        let mut pcm = decode(cue)?;
        let loops = cue.part == Part::Music && pcm.length < room;
        // Silence at the end of a track would be a hole in each turn of the loop.
        let sounding = ((asset.info.sound_end_s - asset.start_s) * f64::from(RATE)) as u64;
        pcm.length = pcm.length.min(if loops && sounding > 4 * LOOP_OVERLAP { sounding } else { room });
        let envelope = pcm.envelope(Some(meter))?;
        let length = if loops && pcm.length > 4 * LOOP_OVERLAP { room } else { pcm.length };
        Ok(Self { cue, pcm, length, gain: 1.0, envelope })
    }

    /// Samples from `start` of the track, going round with a short crossfade where it loops.
    fn read(&self, start: u64, count: u64) -> Result<Vec<Sample>> {
        if self.length <= self.pcm.length {
            return self.pcm.read(start, count);
        }
        let (period, mut samples) = (self.pcm.length - LOOP_OVERLAP, Vec::new());
        while (samples.len() as u64) < count {
            let at = start + samples.len() as u64;
            let (turn, offset) = (at / period, at % period);
            let mut part = self.pcm.read(offset, (count - samples.len() as u64).min(period - offset))?;
            if turn > 0 && offset < LOOP_OVERLAP {
                for ((sample, ending), at) in
                    part.iter_mut().zip(self.pcm.read(period + offset, LOOP_OVERLAP)?).zip(offset..)
                {
                    let (rising, falling) = (at as f32 / LOOP_OVERLAP as f32 * std::f32::consts::FRAC_PI_2).sin_cos();
                    *sample = [0, 1].map(|channel| sample[channel] * rising + ending[channel] * falling);
                }
            }
            samples.extend(part);
        }
        Ok(samples)
    }

    /// Adds its part of the block that starts at sample `start` of the cut.
    fn add_to(&self, block: &mut [Sample], start: u64, ducking: Option<&[f32]>) -> Result<()> {
        let begin = self.cue.samples.start;
        let (from, to) = (start.max(begin), (start + block.len() as u64).min(begin + self.length));
        if from >= to {
            return Ok(());
        }
        let [fade_in, fade_out] =
            [self.cue.fade_in_s, self.cue.fade_out_s].map(|seconds| (1.0 / (seconds * f64::from(RATE))) as f32);
        for ((mixed, sample), at) in
            block[(from - start) as usize..].iter_mut().zip(self.read(from - begin, to - from)?).zip(from..)
        {
            let edge = ((at - begin) as f32 * fade_in).min((begin + self.length - 1 - at) as f32 * fade_out).min(1.0);
            let ducked = ducking.map_or(1.0, |gains| {
                let (hop, within) = ((at / HOP) as usize, (at % HOP) as f32 / HOP as f32);
                gains[hop] + (gains[hop + 1] - gains[hop]) * within
            });
            let gain = self.gain * edge * ducked;
            *mixed = [mixed[0] + sample[0] * gain, mixed[1] + sample[1] * gain];
        }
        Ok(())
    }
}

const HOP: u64 = (RATE as f64 * HOP_S) as u64;

/// The gain at each hop of a sound that gives way to `leading` tracks.
fn ducking<'a>(leading: impl Iterator<Item = &'a Track<'a>>, length: u64) -> Vec<f32> {
    let mut speaking = vec![false; (length / HOP) as usize + 2];
    for track in leading {
        let first = (track.cue.samples.start / HOP) as usize;
        let floor = if track.cue.part == Part::Voice { f32::MIN } else { ROOM_TONE_DB };
        for span in sound::spans(&track.envelope, 0.0) {
            let hops =
                (span.start / HOP_S).round() as usize..((span.end / HOP_S).round() as usize).min(track.envelope.len());
            hops.filter(|hop| track.envelope[*hop] > floor).for_each(|hop| speaking[first + hop] = true);
        }
    }
    let mut depth = vec![0.0_f64; speaking.len()];
    for span in sound::runs(speaking, HOP_S, DUCK_HOLD_S) {
        let reach = ((span.start - DUCK_ATTACK_S) / HOP_S) as usize..((span.end + DUCK_RELEASE_S) / HOP_S) as usize + 1;
        for (hop, depth) in depth.iter_mut().enumerate().take(reach.end).skip(reach.start) {
            let time = hop as f64 * HOP_S;
            *depth =
                depth.max(1.0 - ((span.start - time) / DUCK_ATTACK_S).max((time - span.end) / DUCK_RELEASE_S).max(0.0));
        }
    }
    depth.into_iter().map(|depth| sound::gain(DUCK_DB * depth)).collect()
}

/// Writes samples `range` of the mix, or of `only` one part of it, to `out`, and gives their loudness.
pub fn mix(decode: Decode, cues: &[Cue], only: Option<Part>, range: &std::ops::Range<u64>, out: &Path) -> Result<f64> {
    let mut by_take = std::collections::BTreeMap::<&Hash, Vec<&Cue>>::new();
    cues.iter().for_each(|cue| by_take.entry(&cue.asset.hash).or_default().push(cue));
    let groups: Vec<_> = by_take.into_values().collect();
    let loaded = parallel::map(&groups, parallel::cores(), |cues| Track::load_all(decode, cues));
    let tracks: Vec<_> = loaded.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let length = cues.iter().map(|cue| cue.samples.end).max().unwrap_or(0);
    let under = |parts: &[Part]| ducking(tracks.iter().filter(|track| parts.contains(&track.cue.part)), length);
    let (under_speech, under_narration) = (under(&[Part::Voice, Part::Clip]), under(&[Part::Voice]));
    let (mut file, mut meter) = (BufWriter::new(disk::create(out)?), Meter::new(2, RATE, false)?);
    for start in range.clone().step_by(BLOCK as usize) {
        let mut block = vec![[0.0; 2]; BLOCK.min(range.end - start) as usize];
        for track in tracks.iter().filter(|track| only.is_none_or(|part| part == track.cue.part)) {
            let ducking = match track.cue.part {
                Part::Music => Some(&under_speech[..]),
                Part::Ambience => Some(&under_narration[..]),
                _ => None,
            };
            track.add_to(&mut block, start, ducking)?;
        }
        meter.add(block.as_flattened())?;
        file.write_all(bytemuck::cast_slice(&block))?;
    }
    file.flush()?;
    Ok(meter.loudness())
}
