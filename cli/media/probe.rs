//! One run of ffprobe: a file's streams, and the times of their packets.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;

use super::{Container, Hdr, Matrix, VideoTrack, ffmpeg, limits};
use crate::error::{Error, Result};
use crate::process::{self, Child};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Probe {
    pub format: Format,
    pub streams: Vec<Stream>,
    packets: Vec<Packet>,
    /// Only the packets from the last keyframe on were read.
    #[serde(skip)]
    tail: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Format {
    pub format_name: String,
    start_time: String,
    duration: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Stream {
    index: u32,
    codec_type: String,
    pub codec_name: String,
    pub profile: String,
    pub width: u32,
    pub height: u32,
    pub pix_fmt: String,
    pub color_range: String,
    pub color_space: String,
    pub color_transfer: String,
    pub color_primaries: String,
    pub sample_rate: String,
    pub channels: u32,
    start_time: String,
    duration: String,
    nb_frames: String,
    field_order: String,
    sample_aspect_ratio: String,
    time_base: String,
    disposition: BTreeMap<String, u8>,
    tags: BTreeMap<String, String>,
    side_data_list: Vec<SideData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SideData {
    rotation: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Packet {
    stream_index: u32,
    pts: Option<i64>,
    dts: Option<i64>,
    duration: i64,
}

fn fraction(text: &str) -> Option<f64> {
    let (above, below) = text.split_once(['/', ':'])?;
    Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?).filter(|value| value.is_normal())
}

/// About ten minutes of a clip, and a fifth of a second to list.
const FEW_PACKETS: usize = 50_000;

fn command() -> Result<std::process::Command> {
    let mut command = process::command(ffmpeg::locate("ffprobe")?);
    command.args(ffmpeg::words("-v error -of json=compact=1 -show_format -show_streams -show_entries"));
    command.arg("packet=stream_index,pts,dts,duration");
    Ok(command)
}

fn unknown_format(path: &Path) -> Error {
    let name = infer::get_from_path(path).ok().flatten().map(|kind| format!(" ({})", kind.extension().to_uppercase()));
    Error::input(
        "bad_media",
        format!("it does not decode: Ralphy does not open its format{}", name.unwrap_or_default()),
    )
    .hint("save or export it as PNG, JPEG, MP4 or WAV")
}

/// An ffprobe that has loaded, and waits for a fast-start MP4 that we are still making.
pub struct Prober(Child);

impl Prober {
    pub fn start() -> Result<Self> {
        let mut command = command()?;
        command.args(ffmpeg::words("-f mov -i pipe:0"));
        Child::spawn(command).map(Self)
    }

    pub fn probe(mut self, path: &Path) -> Result<Probe> {
        let (mut file, pipe) = (fs_err::File::open(path)?.into_file(), self.0.stdin.take());
        // If it stops reading, it says why itself.
        let send = move || pipe.map(|mut pipe| std::io::copy(&mut file, &mut pipe));
        crate::parallel::both(send, || Probe::read(self.0, path)).1
    }
}

impl Probe {
    /// With every packet.
    pub fn of(path: &Path) -> Result<Self> {
        let start = Self::listing(path, "", FEW_PACKETS)?;
        if start.packets.len() < FEW_PACKETS {
            return Ok(start);
        }
        start.check_declared_length()?;
        let too_many = || {
            Error::input(
                "too_large",
                format!("it has over {} million frames and blocks of sound", limits::PACKETS / 1_000_000),
            )
            .hint("use a part of it")
        };
        Some(Self::listing(path, "", limits::PACKETS)?)
            .filter(|all| all.packets.len() < limits::PACKETS)
            .ok_or_else(too_many)
    }

    /// Enough to describe the file. Where there is an index, that takes the same time at any length.
    pub fn outline(path: &Path) -> Result<Self> {
        if Container::of(path).is_some() {
            let tail = Self { tail: true, ..Self::listing(path, "999999", FEW_PACKETS).unwrap_or_default() };
            tail.check_declared_length()?;
            let reached = tail.video().or(tail.audio()).is_some_and(|stream| !tail.times(stream).is_empty());
            if reached && tail.packets.len() < FEW_PACKETS && !tail.is_cut_short() {
                return Ok(tail);
            }
        }
        Self::of(path)
    }

    /// Refuses a file whose header says that it is too long.
    pub fn check_header(path: &Path) -> Result<()> {
        Self::listing(path, "", 1)?.check_declared_length()
    }

    fn check_declared_length(&self) -> Result<()> {
        // For these the figure may be a guess from the first frames' bit rate.
        let guessed = matches!(self.format.format_name.as_str(), "mp3" | "aac");
        // Matroska's is the time of its end, and a piece of a stream starts late.
        let start_s = if self.format.format_name.starts_with("matroska") { self.origin_s() } else { 0.0 };
        limits::check_seconds(self.format.duration.parse().ok().filter(|_| !guessed).unwrap_or(0.0) - start_s)
    }

    fn listing(path: &Path, from_s: &str, packets: usize) -> Result<Self> {
        let mut command = command()?;
        command.args(["-read_intervals", &format!("{from_s}%+#{packets}")]).args(ffmpeg::input(path));
        Self::read(Child::spawn(command)?, path)
    }

    fn read(mut child: Child, path: &Path) -> Result<Self> {
        let parsed = serde_json::from_reader(BufReader::new(&mut child.stdout));
        let _ = std::io::copy(&mut child.stdout, &mut std::io::sink());
        let complaints = ffmpeg::finish_reading(&mut child, path)
            .map_err(|error| if error.message.contains("not on whitelist") { unknown_format(path) } else { error })?;
        let probe: Self = parsed.map_err(ffmpeg::undecodable)?;
        // A decoder that refuses a picture for its size may also forget that size.
        let refused = ffmpeg::refused_size(&complaints) && probe.video().is_some_and(|video| video.width == 0);
        if refused { Err(limits::clip_too_large()) } else { Ok(probe) }
    }

    /// The moving picture. Cover art is not one.
    pub fn video(&self) -> Option<&Stream> {
        let cover = |stream: &Stream| stream.disposition.get("attached_pic") == Some(&1);
        self.streams.iter().find(|stream| stream.codec_type == "video" && !cover(stream))
    }

    fn sounds(&self) -> impl Iterator<Item = &Stream> {
        self.streams.iter().filter(|stream| stream.codec_type == "audio")
    }

    /// The one that players choose: the first that is marked as the default, or else the first.
    pub fn sound_track(&self) -> usize {
        self.sounds().position(|stream| stream.disposition.get("default") == Some(&1)).unwrap_or(0)
    }

    pub fn audio(&self) -> Option<&Stream> {
        self.sounds().nth(self.sound_track())
    }

    fn origin_s(&self) -> f64 {
        self.format.start_time.parse().unwrap_or(0.0)
    }

    /// When each packet of a stream starts and ends, in seconds from the file's start, in order.
    pub fn times(&self, stream: &Stream) -> Vec<(f64, f64)> {
        let tick = fraction(&stream.time_base).unwrap_or_default();
        let origin = self.origin_s();
        let packets = self.packets.iter().filter(|packet| packet.stream_index == stream.index);
        let ticks = packets.filter_map(|packet| Some((packet.pts.or(packet.dts)? as f64, packet.duration as f64)));
        let mut times: Vec<_> = ticks.map(|(at, length)| (at * tick - origin, (at + length) * tick - origin)).collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        times
    }

    /// How long a stream plays. Headers can lack this, and packets can run past an edit list's end.
    pub fn length(&self, stream: &Stream) -> f64 {
        let times = self.times(stream);
        let end = times.last().map_or(0.0, |last| last.1);
        let declared_start = stream.start_time.parse().map_or(0.0, |start: f64| start - self.origin_s());
        let start = if self.tail { declared_start } else { times.first().map_or(0.0, |first| first.0) };
        // These have no header to declare it, and ffprobe's guess can fall short.
        let declared = stream.duration.parse().ok().filter(|_| !self.format.format_name.starts_with("mpeg"));
        declared.map_or(end, |declared: f64| end.min(start.max(0.0) + declared))
    }

    /// How long the sound plays. A bare stream's header may only guess at it.
    pub fn sound_length(&self) -> f64 {
        let packets_end = |audio: &Stream| self.times(audio).last().map_or(0.0, |last| last.1);
        self.audio().map_or(0.0, |audio| if self.tail { self.length(audio) } else { packets_end(audio) })
    }

    /// Frames a second, on average.
    pub fn rate(&self, stream: &Stream) -> f64 {
        let (times, length) = (self.times(stream), self.length(stream));
        match (self.tail, stream.nb_frames.parse::<f64>(), &times[..]) {
            (true, Ok(frames @ 1.0..), _) => frames / length,
            (true, _, [first, .., last]) if last.0 > first.0 => (times.len() - 1) as f64 / (last.0 - first.0),
            (true, _, [only, ..]) if only.1 > only.0 => 1.0 / (only.1 - only.0),
            _ => times.len() as f64 / length,
        }
    }

    /// Whether a file of sound alone says how long it is. Other kinds are streamed, and only guess.
    pub fn declares_length(&self) -> bool {
        ["mov", "matroska", "flac"].iter().any(|name| self.format.format_name.starts_with(name))
    }

    /// Whether the packets stop well before the length that the header promises.
    pub fn is_cut_short(&self) -> bool {
        let present = self.streams.iter().filter_map(|stream| self.times(stream).last().map(|last| last.1));
        let present = present.fold(0.0, f64::max) + self.origin_s().max(0.0);
        self.format.duration.parse().is_ok_and(|promised: f64| promised - present > 0.25 + promised / 100.0)
    }
}

impl Stream {
    pub fn rotation(&self) -> i64 {
        self.side_data_list.iter().map(|data| data.rotation.round() as i64).sum::<i64>().rem_euclid(360)
    }

    pub fn pixel_ratio(&self) -> f64 {
        fraction(&self.sample_aspect_ratio).unwrap_or(1.0)
    }

    fn upright(&self, width: u32, height: u32) -> (u32, u32) {
        if self.rotation() % 180 == 90 { (height, width) } else { (width, height) }
    }

    pub fn display_size(&self) -> (u32, u32) {
        self.upright((f64::from(self.width) * self.pixel_ratio()).round() as u32, self.height)
    }

    pub fn has_alpha(&self) -> bool {
        // WebM keeps transparency beside the picture, and only this tag tells.
        self.tags.iter().any(|(name, value)| name.eq_ignore_ascii_case("alpha_mode") && value == "1")
            || ["yuva", "gbrap", "rgba", "bgra", "argb", "abgr", "ya"].iter().any(|name| self.pix_fmt.starts_with(name))
    }

    pub fn track(&self, fps: f64) -> VideoTrack {
        let matrix = match self.color_space.as_str() {
            _ if ["rgb", "bgr", "gbr", "pal"].iter().any(|name| self.pix_fmt.contains(name)) => Matrix::Rgb,
            "bt709" => Matrix::Bt709,
            "bt2020nc" | "bt2020c" => Matrix::Bt2020,
            "bt470bg" | "smpte170m" => Matrix::Bt601,
            // Untagged: players go by the size.
            _ if self.width.min(self.height) > 576 || self.width.max(self.height) >= 1280 => Matrix::Bt709,
            _ => Matrix::Bt601,
        };
        VideoTrack {
            codec: self.codec_name.clone(),
            fps,
            stored_size: self.upright(self.width, self.height),
            matrix,
            full_range: self.color_range == "pc" || self.pix_fmt.starts_with("yuvj"),
            interlaced: matches!(self.field_order.as_str(), "tt" | "bb" | "tb" | "bt"),
            hdr: match self.color_transfer.as_str() {
                "arib-std-b67" => Some(Hdr::Hlg),
                "smpte2084" => Some(Hdr::Pq),
                _ => None,
            },
        }
    }
}
