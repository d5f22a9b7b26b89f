//! Encodes video segments and the mix, and joins them into one file.

use std::io::Write;
use std::path::Path;

use ffmpeg_sidecar::command::FfmpegCommand;
use serde::Serialize;

use super::ffmpeg::{self, words};
use super::frame::Frame;
use super::sound::RATE;
use crate::error::{Error, Result};
use crate::platform;
use crate::process::Child;

/// Every frame rate that we offer divides this, so frames last whole ticks.
const TIMESCALE: u32 = 90_000;
const BT709: &str = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Quality {
    /// Half size, for a quick look.
    Draft,
    #[default]
    Standard,
    /// Larger and slower, for a master.
    High,
}

/// Segments join without re-encoding only if all of this is the same for each.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Encoding {
    pub width: u32,
    pub height: u32,
    pub fps: u32,
    pub codec: String,
    options: String,
}

impl Encoding {
    pub fn software(width: u32, height: u32, fps: u32, quality: Quality) -> Self {
        // docs/performance.md says how these were chosen. The thread count is fixed because it
        // changes the output, and `stitchable` keeps the headers independent of the content.
        let tuning = match quality {
            Quality::Draft => "-preset ultrafast -crf 26 -threads 1 -x264-params 8x8dct=1",
            Quality::Standard => {
                "-preset superfast -crf 20.5 -threads 2 -x264-params \
                 mbtree=1:rc-lookahead=10:subme=0:bframes=5:b-adapt=0:scenecut=0:weightp=0"
            }
            Quality::High => "-preset medium -crf 17 -threads 2 -x264-params rc-lookahead=20",
        };
        let options = std::env::var("X264").unwrap_or(format!("{tuning}:stitchable=1"));
        Self { width, height, fps, codec: "libx264".into(), options }
    }

    /// The first hardware encoder that turns a test frame into a file at `trial`.
    pub fn hardware(width: u32, height: u32, fps: u32, quality: Quality, trial: &Path) -> Result<Self> {
        let bits_per_pixel = match quality {
            Quality::Draft => 0.08,
            Quality::Standard => 0.16,
            Quality::High => 0.3,
        };
        let rate = (f64::from(width * height * fps) * bits_per_pixel) as u64;
        let upload = "-vaapi_device /dev/dri/renderD128 -vf format=nv12,hwupload";
        let built_in = ffmpeg::describe("-encoders")?;
        let candidates = [("videotoolbox", ""), ("nvenc", ""), ("qsv", ""), ("amf", ""), ("vaapi", upload)];
        let encodings = candidates.into_iter().map(|(name, extra)| {
            let options = format!("{extra} -profile:v high -b:v {rate} -bf 0");
            Self { width, height, fps, codec: format!("h264_{name}"), options }
        });
        let works = |encoding: &Self| {
            let mut encoder = Encoder::start(encoding, trial)?;
            encoder.write(&Frame::new(width, height, false))?;
            encoder.finish()
        };
        encodings
            .filter(|encoding| built_in.contains(&encoding.codec))
            .find(|encoding| works(encoding).is_ok())
            .ok_or_else(|| {
                Error::missing("no_hardware_encoder", "none of this ffmpeg's hardware H.264 encoders works here")
                    .hint("run the command without --hardware")
            })
    }
}

pub struct Encoder(Child);

impl Encoder {
    pub fn start(encoding: &Encoding, out: &Path) -> Result<Self> {
        let Encoding { width, height, fps, codec, options } = encoding;
        let mut command = ffmpeg::command()?;
        command.args(["-filter_threads", "1"]).args(words(BT709));
        command.format("rawvideo").pix_fmt("yuv420p").size(*width, *height).args(["-framerate", &fps.to_string()]);
        command.args(words("-probesize 32 -threads 1")).input("pipe:0").codec_video(codec).args(words(options));
        command.args(words(BT709)).args(words(&format!("-sar 1 -video_track_timescale {TIMESCALE} -fflags +bitexact")));
        command.format("mp4").arg(ffmpeg::file(out));
        Self::spawn(command)
    }

    /// Takes raw mixing samples.
    pub fn start_audio(out: &Path) -> Result<Self> {
        let mut command = ffmpeg::command()?;
        command.args(words(&format!("-f f32le -ar {RATE} -ac 2 -i pipe:0")));
        // Noise substitution invents peaks that no limiter has seen.
        command.codec_audio("aac").args(words("-aac_coder fast -aac_pns 0 -b:a 192k -fflags +bitexact"));
        command.format("mp4").arg(ffmpeg::file(out));
        Self::spawn(command)
    }

    fn spawn(command: FfmpegCommand) -> Result<Self> {
        let child = ffmpeg::spawn(command)?;
        child.stdin.iter().for_each(platform::widen_pipe);
        Ok(Self(child))
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        self.write_bytes(frame.bytes())
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let pipe = self.0.stdin.as_mut().ok_or_else(|| Error::bug("the encoder is closed"))?;
        pipe.write_all(bytes)
            .map_err(|error| ffmpeg::failed("encode", self.0.finish().err().unwrap_or(error.to_string())))
    }

    pub fn finish(mut self) -> Result<()> {
        // Some versions exit 0 after failing to write the end of the file.
        match self.0.finish() {
            Ok(said) if !said.contains("Error") => Ok(()),
            Ok(reason) | Err(reason) => Err(ffmpeg::failed("encode", reason)),
        }
    }
}

/// The concat list for segments in the list's own folder, given by name and length in frames.
pub fn join_list<'a>(segments: impl IntoIterator<Item = (&'a str, u64)>, fps: u32) -> String {
    // Lengths are differences of rounded times, so that their rounding never adds up.
    let micros = |frames: u64| (frames * 1_000_000 + u64::from(fps) / 2) / u64::from(fps);
    let mut start = 0;
    let entries = segments.into_iter().map(|(name, frames)| {
        let length = micros(start + frames) - micros(start);
        start += frames;
        format!("file '{name}'\nduration {length}us\n")
    });
    entries.collect()
}

/// Copies the listed segments and the sound into one fast-start MP4.
pub fn join(list: &Path, audio: &Path, comment: Option<&str>, out: &Path) -> Result<()> {
    let mut command = ffmpeg::command()?;
    // The list's entries are read as URLs against its own, so a `?` or `#` in its path would mislead.
    command.as_inner_mut().current_dir(list.parent().unwrap_or(list));
    command.args(words("-f concat -auto_convert 0 -i")).arg(list.file_name().unwrap_or_default());
    command.args(ffmpeg::input(audio)).args(words("-map 0:v -map 1:a -c copy -map_metadata -1 -fflags +bitexact"));
    command.args(words(&format!("-movflags +faststart -video_track_timescale {TIMESCALE}")));
    if let Some(comment) = comment {
        command.args(["-metadata", &format!("comment={comment}")]);
    }
    command.format("mp4").arg(ffmpeg::file(out));
    Encoder::spawn(command)?.finish()
}
