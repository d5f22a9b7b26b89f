//! Sound as raw mixing samples: out of any file, and into a new one.

use std::io::{BufWriter, Read};
use std::path::Path;

use ffmpeg_sidecar::command::FfmpegCommand;
use serde::Serialize;

use super::encode::{AAC, Encoder};
use super::ffmpeg::{self, Check, words};
use super::sound::{self, RATE, Sample};
use super::{MediaInfo, Track, limits};
use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::platform;

/// Which sound to read.
#[derive(Clone, Copy)]
pub struct SoundView<'a> {
    pub track: Track<'a>,
    pub start_s: f64,
    /// At most, after the change of speed.
    pub length_s: f64,
    pub speed: f64,
}

impl<'a> SoundView<'a> {
    /// A little past the limit, so that passing it shows.
    pub fn whole(track: Track<'a>) -> Self {
        Self { track, start_s: 0.0, length_s: limits::SECONDS + 1.0, speed: 1.0 }
    }

    pub(super) fn filters(&self) -> String {
        // Gaps and a late start become silence, which keeps sound in step with the picture.
        let steady = format!("aresample={RATE}:async=1:min_hard_comp=0.04:first_pts=0");
        match self.speed {
            1.0 => steady,
            0.5..=2.0 => format!("{steady},atempo={}", self.speed),
            // In two steps, as one reaches only from half to double.
            speed => format!("{steady},atempo={0},atempo={0}", speed.sqrt()),
        }
    }

    fn add_input(&self, command: &mut FfmpegCommand) {
        command.args(ffmpeg::sound_from(self.track.path, self.start_s));
    }

    fn add_output(&self, command: &mut FfmpegCommand, input: usize) {
        command
            .map(self.track.of_input(input))
            .args(["-af", &self.filters()])
            .duration(format!("{:.6}", self.length_s));
        command.args(words("-ac 2 -f f32le"));
    }

    /// Hands the samples to `listen` as they are decoded. It must read them to their end.
    pub fn stream<T>(&self, listen: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let mut command = ffmpeg::command()?;
        self.add_input(&mut command);
        self.add_output(&mut command, 0);
        command.args(words("-flush_packets 0 pipe:1"));
        let mut decoder = ffmpeg::spawn(command)?;
        platform::widen_pipe(&decoder.stdout, 1 << 20);
        let heard = listen(&mut decoder.stdout)?;
        ffmpeg::finish_reading(&mut decoder, self.track.path).map(|_| heard)
    }
}

/// Writes each view's samples to its path. Starting ffmpeg takes longer than most sounds do to
/// decode, so one run serves many.
pub fn decode(views: &[(SoundView, &Path)], check: Check) -> Result<()> {
    views.chunks(32).try_for_each(|views| {
        let mut command = ffmpeg::command()?;
        views.iter().for_each(|(view, _)| view.add_input(&mut command));
        for (input, (view, out)) in views.iter().enumerate() {
            view.add_output(&mut command, input);
            command.arg(ffmpeg::file(out));
        }
        ffmpeg::run(command, "decode sound", check)
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum SoundFormat {
    #[default]
    Wav,
    Flac,
    Mp3,
    M4a,
}

enum Sink {
    Wav(hound::WavWriter<BufWriter<fs_err::File>>),
    Encoder(Encoder),
}

/// A sound file in the making. It is measured on the way, so it need not be decoded again.
pub struct SoundFile {
    sink: Sink,
    format: SoundFormat,
    /// Less than a second, which is what an envelope is taken over.
    pending: Vec<Sample>,
    envelope: Vec<f32>,
    length: u64,
}

fn unwritten(error: hound::Error) -> Error {
    match error {
        hound::Error::IoError(error) => error.into(),
        other => Error::bug(other),
    }
}

impl SoundFile {
    pub fn new(file: fs_err::File, format: SoundFormat) -> Result<Self> {
        let encoded = |options: &str| {
            let mut command = ffmpeg::command()?;
            command.args(words(&format!("-probesize 32 -f f32le -ar {RATE} -ac 2 -i pipe:0 {options}")));
            command.arg(ffmpeg::file(file.path()));
            Encoder::spawn(command).map(Sink::Encoder)
        };
        let sink = match format {
            SoundFormat::Flac => encoded("-sample_fmt s16 -f flac")?,
            SoundFormat::Mp3 => encoded("-c:a libmp3lame -b:a 192k -f mp3")?,
            SoundFormat::M4a => encoded(&format!("{AAC} -b:a 192k -movflags +faststart -f ipod"))?,
            SoundFormat::Wav => {
                Sink::Wav(hound::WavWriter::new(BufWriter::new(file), sound::wav_spec(2, RATE)).map_err(unwritten)?)
            }
        };
        Ok(Self { sink, format, pending: Vec::new(), envelope: Vec::new(), length: 0 })
    }

    pub fn write(&mut self, mut samples: &[Sample]) -> Result<()> {
        while !samples.is_empty() {
            let (now, later) = samples.split_at(samples.len().min(RATE as usize - self.pending.len()));
            self.pending.extend_from_slice(now);
            samples = later;
            if self.pending.len() == RATE as usize {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let values = self.pending.as_flattened();
        self.length += self.pending.len() as u64;
        limits::check_seconds(self.length as f64 / f64::from(RATE))?;
        self.envelope.extend(sound::envelope(values, 2 * RATE as usize));
        match &mut self.sink {
            Sink::Encoder(encoder) => encoder.write_bytes(bytemuck::cast_slice(values))?,
            Sink::Wav(writer) => {
                let mut block = writer.get_i16_writer(values.len() as u32);
                values
                    .iter()
                    .for_each(|value| block.write_sample((value * 32_768.0 + 0.5_f32.copysign(*value)) as i16));
                block.flush().map_err(unwritten)?;
            }
        }
        self.pending.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<MediaInfo> {
        self.flush()?;
        match self.sink {
            Sink::Encoder(encoder) => encoder.finish()?,
            Sink::Wav(writer) => writer.finalize().map_err(unwritten)?,
        }
        let duration_s = rounded(self.length as f64 / f64::from(RATE));
        Ok(MediaInfo {
            format: format!("{:?}", self.format).to_lowercase(),
            duration_s,
            has_audio: true,
            sound_end_s: sound::end_s(&self.envelope).min(duration_s),
            ..MediaInfo::default()
        })
    }
}
