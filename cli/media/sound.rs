//! Decodes sound and measures it.

use std::io::Cursor;
use std::ops::Range;
use std::path::Path;

use ebur128::{EbuR128, Mode};

use super::probe::{Probe, Stream};
use super::{Track, ffmpeg};
use crate::error::{Error, Result};
use crate::process::read_up_to;

/// Everything is mixed as 32-bit float stereo at this rate.
pub const RATE: u32 = 48_000;
pub type Sample = [f32; 2];
/// The samples over which sound fades at a cut: enough to stop a click, and too few to hear.
pub const EDGE: u64 = RATE as u64 / 200;
/// The step of a loudness envelope.
pub const HOP_S: f64 = 0.01;
/// Stands for the level of silence, which JSON cannot hold.
pub const SILENT_DB: f64 = -120.0;

pub fn gain(decibels: f64) -> f32 {
    10f64.powf(decibels / 20.0) as f32
}

pub fn decibels(gain: f64) -> f64 {
    (20.0 * gain.log10()).max(SILENT_DB)
}

/// A level as a report gives it.
pub fn tenths(decibels: f64) -> f64 {
    (decibels * 10.0).round() / 10.0
}

/// Integrated loudness and peak of a stream of interleaved samples.
pub struct Meter {
    meter: EbuR128,
    frames: usize,
}

impl Meter {
    pub fn new(channels: u32, rate: u32, true_peak: bool) -> Result<Self> {
        let mode = Mode::I | if true_peak { Mode::TRUE_PEAK } else { Mode::I };
        Ok(Self { meter: EbuR128::new(channels, rate, mode).map_err(ffmpeg::undecodable)?, frames: 0 })
    }

    pub fn add(&mut self, samples: &[f32]) -> Result<()> {
        self.frames += samples.len() / self.meter.channels() as usize;
        self.meter.add_frames_f32(samples).map_err(Error::bug)
    }

    /// In LUFS. Sound shorter than the standard's 400 ms block is measured as it stands.
    pub fn loudness(&self) -> f64 {
        let filled = self.frames as f64 / (0.4 * f64::from(self.meter.rate()));
        let lufs = if filled < 1.0 {
            self.meter.loudness_momentary().map(|lufs| lufs - 10.0 * filled.log10())
        } else {
            self.meter.loudness_global()
        };
        lufs.unwrap_or(SILENT_DB).max(SILENT_DB)
    }

    pub fn true_peak_db(&self) -> f64 {
        let peaks = (0..self.meter.channels()).filter_map(|channel| self.meter.true_peak(channel).ok());
        decibels(peaks.fold(0.0, f64::max))
    }
}

/// What a file sounds like.
#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub duration_s: f64,
    pub lufs: f64,
    pub true_peak_db: f64,
    /// The share of samples that lie in flat runs at full scale.
    pub clipped: f64,
    /// The level in dB of each [`HOP_S`].
    pub envelope: Vec<f32>,
}

impl Levels {
    /// Measures a file's sound, if it has any, at its own rate, where clipping still shows.
    pub fn of(path: &Path, probe: &Probe) -> Result<Option<Self>> {
        let track = Track { path, number: probe.sound_track() };
        let measure =
            |sound: &Stream| Self::at(track, sound.sample_rate.parse().unwrap_or(RATE), sound.channels.clamp(1, 2));
        probe.audio().map(measure).transpose()
    }

    pub fn at(track: Track, rate: u32, channels: u32) -> Result<Self> {
        let mut command = ffmpeg::command()?;
        command.args(ffmpeg::input(track.path)).map(track.of_input(0));
        command.args(ffmpeg::words(&format!("-ar {rate} -ac {channels} -f f32le pipe:1")));
        let mut decoder = ffmpeg::spawn(command)?;
        let levels = Self::read(&mut decoder.stdout, rate, channels)?;
        ffmpeg::finish_reading(&mut decoder, track.path).map(|_| levels)
    }

    /// From a stream of 32-bit floats.
    pub(super) fn read(stream: &mut impl std::io::Read, rate: u32, channels: u32) -> Result<Self> {
        let mut meter = Meter::new(channels, rate, true)?;
        let (mut levels, mut flat_runs, mut clipped) = (Self::default(), [0; 2], 0);
        // A second at a time, so that hops keep in step at rates that 100 does not divide.
        let mut second = vec![0f32; (rate * channels) as usize];
        loop {
            let count = read_up_to(stream, bytemuck::cast_slice_mut(&mut second))? / 4;
            let samples = &mut second[..count - count % channels as usize];
            if samples.is_empty() {
                break;
            }
            for (index, sample) in samples.iter_mut().enumerate() {
                *sample = if sample.is_finite() { *sample } else { 0.0 };
                let run = &mut flat_runs[index & (channels as usize - 1)];
                *run = if sample.abs() >= 0.97 { *run + 1 } else { 0 };
                clipped += usize::from(*run >= 3);
            }
            meter.add(samples)?;
            levels.envelope.extend(envelope(samples, (rate * channels) as usize));
        }
        levels.duration_s = meter.frames as f64 / f64::from(rate);
        levels.clipped = clipped as f64 / (meter.frames * channels as usize).max(1) as f64;
        Ok(Self { lufs: meter.loudness(), true_peak_db: meter.true_peak_db(), ..levels })
    }

    /// The stretches with sound in them, in seconds, joined across gaps under `min_gap_s`.
    pub fn spans(&self, min_gap_s: f64) -> Vec<Range<f64>> {
        spans(&self.envelope, min_gap_s)
    }
}

/// The level of each hop in at most one second of samples.
pub fn envelope(samples: &[f32], samples_per_second: usize) -> impl Iterator<Item = f32> {
    let edge = move |hop: usize| (hop * samples_per_second / 100).min(samples.len());
    (0..100).map(move |hop| &samples[edge(hop)..edge(hop + 1)]).filter(|hop| !hop.is_empty()).map(|hop| {
        let power = hop.iter().map(|sample| sample * sample).sum::<f32>() / hop.len() as f32;
        decibels(f64::from(power.sqrt())) as f32
    })
}

/// Sound is whatever comes within 35 dB of the loudest moment, so a whisper has its pauses too.
pub fn spans(envelope: &[f32], min_gap_s: f64) -> Vec<Range<f64>> {
    let loudest = envelope.iter().copied().fold(f32::MIN, f32::max);
    runs(envelope.iter().map(|level| *level > (loudest - 35.0).max(-70.0)), HOP_S, min_gap_s)
}

/// Where the last audible sound ends.
pub fn end_s(envelope: &[f32]) -> f64 {
    crate::clock::rounded(spans(envelope, 0.1).last().map_or(0.0, |span| span.end))
}

/// The stretches, in seconds, over which `flags` hold, joined across gaps under `min_gap_s`.
pub fn runs(flags: impl IntoIterator<Item = bool>, step_s: f64, min_gap_s: f64) -> Vec<Range<f64>> {
    let mut runs: Vec<Range<f64>> = Vec::new();
    for (index, _) in flags.into_iter().enumerate().filter(|(_, flag)| *flag) {
        let (start, end) = (index as f64 * step_s, (index + 1) as f64 * step_s);
        match runs.last_mut() {
            Some(last) if start - last.end < min_gap_s.max(step_s / 2.0) => last.end = end,
            _ => runs.push(start..end),
        }
    }
    runs
}

/// A stretch of a file's sound as mono FLAC, for a service that listens to speech.
pub fn speech_excerpt(track: Track, span: &Range<f64>, out: &Path) -> Result<()> {
    let mut command = ffmpeg::command()?;
    command.args(ffmpeg::sound_from(track.path, span.start)).duration((span.end - span.start).to_string());
    command.map(track.of_input(0));
    command.args(ffmpeg::words("-map_metadata -1 -af atrim=start=0 -ac 1 -ar 16000 -sample_fmt s16 -f flac"));
    command.arg(ffmpeg::file(out));
    ffmpeg::spawn(command)?.finish().map(drop).map_err(|reason| ffmpeg::failed("cut sound", reason))
}

pub(super) fn wav_spec(channels: u16, sample_rate: u32) -> hound::WavSpec {
    hound::WavSpec { channels, sample_rate, bits_per_sample: 16, sample_format: hound::SampleFormat::Int }
}

/// Interleaved 16-bit samples as a WAV file.
pub fn wav(samples: impl IntoIterator<Item = i16>, channels: u16, sample_rate: u32) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut bytes, wav_spec(channels, sample_rate)).map_err(ffmpeg::undecodable)?;
    samples.into_iter().try_for_each(|sample| writer.write_sample(sample)).map_err(ffmpeg::undecodable)?;
    writer.finalize().map_err(ffmpeg::undecodable)?;
    Ok(bytes.into_inner())
}

pub fn samples_from_le(bytes: &[u8]) -> impl Iterator<Item = i16> {
    bytes.as_chunks().0.iter().copied().map(i16::from_le_bytes)
}
