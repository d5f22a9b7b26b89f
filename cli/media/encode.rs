//! Encodes video segments and the mix, and joins them into one file.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use ffmpeg_sidecar::command::FfmpegCommand;
use serde::Serialize;

use super::Container;
use super::ffmpeg::{self, words};
use super::frame::Frame;
use super::sound::{Levels, RATE, Sample};
use crate::error::{Error, Result};
use crate::parallel;
use crate::platform;
use crate::process::Child;

/// Every frame rate that we offer divides this, so frames last whole ticks.
const TIMESCALE: u32 = 90_000;
const BT709: &str = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv";
/// Noise substitution invents peaks that no limiter has seen.
pub(super) const AAC: &str = "-c:a aac -aac_coder fast -aac_pns 0";
/// Raw frames do not say, and newer ffmpegs ignore `-sar`.
pub(super) const SQUARE_PIXELS: &str = "-vf setsar=1";
const TRANSPARENT_CODEC: &str = "libvpx-vp9";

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
    /// For a segment that shows only stills. The stream's headers are the same with either.
    still_options: String,
}

impl Encoding {
    pub fn software(width: u32, height: u32, fps: u32, quality: Quality) -> Self {
        // Segments already run side by side, so more threads only help where cores outnumber them.
        Self::x264(width, height, fps, quality, (parallel::cores() / 4).clamp(1, 4))
    }

    /// For a clip that is encoded in one piece, on all cores.
    pub fn whole((width, height): (u32, u32), fps: u32, quality: Quality) -> Self {
        Self::x264(width, height, fps, quality, all_threads())
    }

    /// Slow and small, and never over `most_kbits` a second if that is given.
    pub fn compact(size: (u32, u32), fps: u32, crf: u8, most_kbits: Option<u32>) -> Self {
        let cap = most_kbits.map(|kbits| format!("-maxrate {kbits}k -bufsize {kbits}k")).unwrap_or_default();
        let options = format!("-preset medium -crf {crf} {cap} -threads {} -rc-lookahead 20", all_threads());
        Self { options, ..Self::whole(size, fps, Quality::High) }
    }

    /// H.264 has no transparency.
    pub fn transparent(size: (u32, u32), fps: u32) -> Self {
        let options = "-deadline realtime -cpu-used 6 -row-mt 1 -crf 18 -b:v 0 -auto-alt-ref 0".into();
        Self { codec: TRANSPARENT_CODEC.into(), options, ..Self::whole(size, fps, Quality::High) }
    }

    pub fn container(&self) -> Container {
        if self.codec == TRANSPARENT_CODEC { Container::Matroska } else { Container::Mp4 }
    }

    /// A command whose first input is raw frames on its pipe.
    pub(super) fn reading_frames(&self) -> Result<FfmpegCommand> {
        let mut command = ffmpeg::command()?;
        command.args(["-filter_threads", "1"]).args(words(BT709)).format("rawvideo").pix_fmt("yuv420p");
        command.size(self.width, self.height).args(["-framerate", &self.fps.to_string()]);
        command.args(words("-probesize 32 -threads 1")).input("pipe:0");
        Ok(command)
    }

    pub(super) fn add_output(&self, command: &mut FfmpegCommand, only_stills: bool) {
        command.codec_video(&self.codec).args(words(if only_stills { &self.still_options } else { &self.options }));
        command.args(words(BT709)).args(words(&format!("-video_track_timescale {TIMESCALE} -fflags +bitexact")));
    }

    fn x264(width: u32, height: u32, fps: u32, quality: Quality, threads: usize) -> Self {
        // x264's threads give the same bytes each time only with `cpu-independent`.
        let x264 = |preset: &str, crf: f32, tuning: &str| {
            format!(
                "-preset {preset} -crf {crf} -threads {threads} -x264-params {tuning}:stitchable=1:cpu-independent={}",
                u8::from(threads > 1)
            )
        };
        // docs/performance.md says how these were chosen.
        let fixed = "b-adapt=0:scenecut=0:weightp=0";
        let options = match quality {
            Quality::Draft => x264("ultrafast", 26.0, "8x8dct=1"),
            Quality::Standard => {
                x264("superfast", 20.4, &format!("{fixed}:bframes=3:mbtree=1:rc-lookahead=10:subme=0"))
            }
            Quality::High => x264("medium", 17.0, "rc-lookahead=20"),
        };
        // A moving still is all prediction. It needs sub-pixel vectors, and no lookahead to tell that
        // its first frame is worth the bits.
        let still_options = match quality {
            Quality::Standard => {
                x264("superfast", 20.5, &format!("{fixed}:bframes=5:qcomp=1:ipratio=2:pbratio=2:subme=1"))
            }
            _ => options.clone(),
        };
        Self { width, height, fps, codec: "libx264".into(), options, still_options }
    }

    /// The first hardware encoder that turns a test frame into a file at `trial`.
    pub fn hardware(width: u32, height: u32, fps: u32, quality: Quality, trial: &Path) -> Result<Self> {
        let bits_per_pixel = match quality {
            Quality::Draft => 0.08,
            Quality::Standard => 0.16,
            Quality::High => 0.3,
        };
        let rate = (f64::from(width * height * fps) * bits_per_pixel) as u64;
        let upload = "-vaapi_device /dev/dri/renderD128 -vf setsar=1,format=nv12,hwupload";
        let built_in = ffmpeg::describe("-encoders")?;
        let candidates = [("videotoolbox", ""), ("nvenc", ""), ("qsv", ""), ("amf", ""), ("vaapi", upload)];
        let encodings = candidates.into_iter().map(|(name, extra)| {
            let options = format!("{extra} -profile:v high -b:v {rate} -bf 0");
            Self { width, height, fps, codec: format!("h264_{name}"), still_options: options.clone(), options }
        });
        let works = |encoding: &Self| {
            let mut encoder = Encoder::start(encoding, false, trial)?;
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

/// x264's own choice, up to where more threads add memory faster than speed.
fn all_threads() -> usize {
    (parallel::cores() * 3 / 2).min(12)
}

pub struct Encoder(Child);

impl Encoder {
    pub fn start(encoding: &Encoding, only_stills: bool, out: &Path) -> Result<Self> {
        let mut command = encoding.reading_frames()?;
        encoding.add_output(command.args(words(SQUARE_PIXELS)), only_stills);
        command.format("mp4").arg(ffmpeg::file(out));
        Self::spawn(command)
    }

    pub(super) fn spawn(command: FfmpegCommand) -> Result<Self> {
        let child = ffmpeg::spawn(command)?;
        child.stdin.iter().for_each(|pipe| platform::widen_pipe(pipe, 256 << 10));
        Ok(Self(child))
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        self.write_bytes(frame.bytes())
    }

    pub(super) fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let pipe = self.0.stdin.as_mut().ok_or_else(|| Error::bug("the encoder is closed"))?;
        platform::write_to_pipe(pipe, bytes)
            .map_err(|error| ffmpeg::failed("encode", self.0.finish().err().unwrap_or(error.to_string())))
    }

    pub fn finish(mut self) -> Result<()> {
        ffmpeg::finish_writing(&mut self.0, "encode")
    }
}

/// Encodes the mix, and measures what a player will hear of it as it goes.
pub struct SoundEncoder {
    encoder: Encoder,
    decoder: Child,
}

impl SoundEncoder {
    /// For `length` raw mixing samples. `out` is a temporary path with a plain name.
    pub fn start(out: &Path, length: u64) -> Result<Self> {
        const PRIMING: u64 = 1024;
        let mut command = ffmpeg::command()?;
        command.args(words(&format!("-probesize 32 -f f32le -ar {RATE} -ac 2 -i pipe:0 -map 0")));
        command.args(words(AAC)).args(words("-b:a 192k -flags +global_header"));
        // The tee muxer has a syntax of its own, which a folder's name must not meet.
        command.as_inner_mut().current_dir(out.parent().unwrap_or(out));
        command.format("tee").arg(format!("[f=mp4]{}|[f=adts]pipe:1", out.file_name().unwrap_or_default().display()));
        let mut listener = ffmpeg::command()?;
        let trim = format!("atrim=start_sample={PRIMING}:end_sample={}", PRIMING + length);
        listener.args(words(&format!("-probesize 32 -f aac -i pipe:0 -af {trim} -f f32le pipe:1")));
        Ok(Self { encoder: Encoder::spawn(command)?, decoder: ffmpeg::spawn(listener)? })
    }

    /// `play` is given a sink for the samples.
    pub fn encode(
        mut self,
        play: impl FnOnce(&mut dyn FnMut(&[Sample]) -> Result<()>) -> Result<()>,
    ) -> Result<Levels> {
        let (encoder, decoder) = (&mut self.encoder.0, &mut self.decoder);
        let (mut samples, mut relay) =
            encoder.stdin.take().zip(decoder.stdin.take()).ok_or_else(|| Error::bug("the encoder is closed"))?;
        let (coded, heard) = (&mut encoder.stdout, &mut decoder.stdout);
        let relayed = move || {
            // The decoder stops at the last sample, and the encoder must still be drained.
            let _ = std::io::copy(coded, &mut relay);
            std::io::copy(coded, &mut std::io::sink())
        };
        let ((_, levels), played) = parallel::both(
            || parallel::both(relayed, || Levels::read(heard, RATE, 2)),
            move || play(&mut |block| Ok(samples.write_all(bytemuck::cast_slice(block))?)),
        );
        self.encoder.finish().and(played)?;
        self.decoder.finish().map_err(|reason| ffmpeg::failed("decode the mix", reason))?;
        levels
    }
}

/// A segment's H.264 parameter sets. The joined file keeps only the first segment's, and ffmpeg
/// does not notice if another's differ.
pub fn parameter_sets(segment: &Path) -> Result<Vec<u8>> {
    const INDEX_BYTES: u64 = 64 << 10;
    let (mut file, mut index) = (fs_err::File::open(segment)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(INDEX_BYTES)))?;
    file.read_to_end(&mut index)?;
    let start = index.windows(4).rposition(|name| name == b"avcC");
    let sets = start
        .and_then(|start| index.get(start..start + usize::from(*index.get(start.checked_sub(1)?)?).saturating_sub(4)));
    sets.map(Vec::from).ok_or_else(|| ffmpeg::failed("encode", "a segment has no H.264 header".into()))
}

/// Copies segments and a sound into one fast-start MP4. ffmpeg takes longer to load than to do
/// that, so it is started early, and held back by a first input that is empty and on a pipe.
pub struct Joiner(Encoder);

impl Joiner {
    /// `list` and `audio` need not exist yet.
    pub fn start(list: &Path, audio: &Path, comment: Option<&str>, out: &Path) -> Result<Self> {
        let mut command = ffmpeg::command()?;
        // The list's entries are read as URLs against its own, so a `?` or `#` in its path would mislead.
        command.as_inner_mut().current_dir(list.parent().unwrap_or(list));
        // With no decoder allowed, ffmpeg cannot decode the start of each segment just to describe it.
        command.args(words("-f ffmetadata -i pipe:0 -f concat -auto_convert 0 -codec_whitelist none -i"));
        command.arg(list.file_name().unwrap_or_default()).args(ffmpeg::input(audio));
        command.args(words("-map 1:v -map 2:a -c copy -map_metadata -1 -fflags +bitexact"));
        command.args(words(&format!("-movflags +faststart -video_track_timescale {TIMESCALE}")));
        if let Some(comment) = comment {
            command.args(["-metadata", &format!("comment={comment}")]);
        }
        command.format("mp4").arg(ffmpeg::file(out));
        Encoder::spawn(command).map(Self)
    }

    /// Lets it go on, once the list and all that it names are there.
    pub fn join(mut self) -> Result<()> {
        self.0.write_bytes(b";FFMETADATA1\n").and_then(|()| self.0.finish())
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
