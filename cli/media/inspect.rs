//! Tells what a file is from its bytes, never its name, and checks that it decodes.

use std::io::Read;
use std::path::Path;

use super::probe::Probe;
use super::sound::{self, Levels};
use super::still::Still;
use super::{MediaInfo, animation, boxes, ffmpeg, jpeg, limits, subtitles};
use crate::clock::rounded;
use crate::error::{Error, Result, excerpt};
use crate::scenario::Kind;
use crate::textfile;

/// The containers with an index, whose picture can be copied into a new file of the same kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Container {
    Mp4,
    Mov,
    Matroska,
}

impl Container {
    pub fn of(path: &Path) -> Option<Self> {
        match infer::get_from_path(path).ok()??.extension() {
            "mp4" | "m4v" | "m4a" => Some(Self::Mp4),
            "mov" => Some(Self::Mov),
            "mkv" | "webm" => Some(Self::Matroska),
            _ => None,
        }
    }
}

/// The file's format, if that is one that never holds a moving picture.
pub fn plain_sound(path: &Path) -> Option<&'static str> {
    Some(infer::get_from_path(path).ok()??.extension())
        .filter(|format| matches!(*format, "wav" | "mp3" | "flac" | "aac" | "aiff"))
}

/// The size of a file that may be opened: not a folder, a pipe or a device, and not too large.
pub fn usable_bytes(path: &Path) -> Result<u64> {
    let metadata = fs_err::metadata(path)?;
    if !metadata.is_file() {
        return Err(Error::input("bad_path", "it is not a file").hint("name one file"));
    }
    limits::check_bytes(metadata.len()).map(|()| metadata.len())
}

/// A file's measurements, with what was decoded on the way so that gates need not decode again.
#[derive(Default)]
pub struct Inspection {
    pub info: MediaInfo,
    pub still: Option<Still>,
    pub levels: Option<Levels>,
    pub probe: Option<Probe>,
}

/// Fails unless the file can be used: as `wanted`, when that is given.
pub fn inspect(path: &Path, wanted: Option<Kind>) -> Result<Inspection> {
    let found = identify(path, wanted)?.map_or_else(|| container(path, wanted), Ok)?;
    wanted.into_iter().try_for_each(|wanted| found.info.require(wanted)).map(|()| found)
}

/// As [`inspect`], but a clip or sound is only described, which is quick however long it is.
pub fn outline(path: &Path) -> Result<Inspection> {
    if let Some(found) = identify(path, None)? {
        return Ok(found);
    }
    let probe = Probe::outline(path)?;
    let mut info = MediaInfo { generated: boxes::is_marked(path)?, ..describe(&probe)? };
    if info.video.is_none() {
        info.duration_s = Some(rounded(probe.sound_length())).filter(|length| *length > 0.0).ok_or_else(empty)?;
    }
    Ok(Inspection { info, probe: Some(probe), ..Inspection::default() })
}

impl MediaInfo {
    pub fn require(&self, wanted: Kind) -> Result<()> {
        if self.serves_as(wanted) {
            return Ok(());
        }
        let mute = if wanted.is_sound() && self.video.is_some() { " with no sound" } else { "" };
        Err(Error::input("wrong_kind", format!("it holds {}{mute} where {wanted} is needed", self.kind()))
            .hint("use another file, or another slot"))
    }
}

fn cut_short() -> Error {
    ffmpeg::undecodable("the file is cut short")
}

fn empty() -> Error {
    ffmpeg::undecodable("it has neither picture nor sound")
}

/// Opens whatever is not for ffmpeg to read.
fn identify(path: &Path, wanted: Option<Kind>) -> Result<Option<Inspection>> {
    usable_bytes(path)?;
    let mut head = Vec::new();
    fs_err::File::open(path)?.take(4096).read_to_end(&mut head)?;
    if head.is_empty() {
        return Err(ffmpeg::undecodable("the file is empty"));
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(&head);
    let is_text = !text.chars().any(|c| c.is_control() && !c.is_whitespace());
    let found = match infer::get(&head).map(|kind| kind.extension()) {
        _ if is_text || wanted == Some(Kind::Captions) => textual(path, &text, wanted),
        Some("png") if animation::is_png(path) => return Ok(None),
        Some("jpg") if !jpeg::is_whole(path)? => Err(cut_short()),
        Some(format @ ("png" | "jpg" | "webp" | "bmp" | "tif")) => still(Still::open(path)?, format),
        Some("gif") if !animation::is_gif(path) => still(Still::open(path)?, "gif"),
        Some(format @ ("ttf" | "otf")) => Ok(plain(format, 0.0)),
        Some("heif") => still(Still::open_as(path, "heic")?, "heic"),
        // A sequence has a track like any clip's.
        Some("avif") if head.get(8..12) != Some(b"avis") => still(Still::open_as(path, "avif")?, "avif"),
        _ if boxes::lacks_index(path)? => Err(cut_short()),
        _ => return Ok(None),
    };
    found.map(Some)
}

fn plain(format: &str, duration_s: f64) -> Inspection {
    Inspection {
        info: MediaInfo { format: format.into(), duration_s, ..MediaInfo::default() },
        ..Inspection::default()
    }
}

fn still(still: Still, format: &str) -> Result<Inspection> {
    let (width, height) = still.size();
    let info = MediaInfo { format: format.into(), width, height, alpha: still.has_alpha(), ..MediaInfo::default() };
    Ok(Inspection { info, still: Some(still), ..Inspection::default() })
}

fn textual(path: &Path, head: &str, wanted: Option<Kind>) -> Result<Inspection> {
    let head = head.trim_start();
    match wanted {
        Some(Kind::Text) => {
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&textfile::read(path)?).is_ok();
            Ok(plain(if is_json { "json" } else { "txt" }, 0.0))
        }
        _ if head.starts_with('<') && head.contains("<svg") && !head.to_lowercase().contains("<html") => {
            still(Still::open_svg(path)?, "svg")
        }
        _ if wanted == Some(Kind::Captions) || (wanted.is_none() && subtitles::resembles(head)) => {
            let text = textfile::read(path)?;
            let end_s = subtitles::parse(&text)?.last().map_or(0.0, |word| word.end_s());
            Ok(plain(subtitles::format_of(&text), end_s.max(0.001)))
        }
        _ => Err(Error::input("bad_media", format!("it holds text, not media: {}", excerpt(head, 160)))
            .hint("it is probably an error page; download the file again")),
    }
}

/// What the packets tell, without decoding the sound.
pub fn describe(probe: &Probe) -> Result<MediaInfo> {
    let mut info =
        MediaInfo { format: extension(probe).into(), has_audio: probe.audio().is_some(), ..MediaInfo::default() };
    probe.streams.iter().try_for_each(|stream| limits::check_seconds(probe.length(stream)))?;
    info.sound_track = probe.sound_track();
    info.delivery_sound = probe.audio().is_some_and(|audio| {
        audio.codec_name == "aac" && audio.channels == 2 && audio.sample_rate.parse() == Ok(sound::RATE)
    });
    if let Some(video) = probe.video() {
        if video.width.max(video.height).max(video.display_size().0).max(video.display_size().1) > limits::CLIP_SIDE {
            return Err(limits::clip_too_large());
        }
        if video.pix_fmt.is_empty() || video.width < 2 || video.height < 2 {
            return Err(ffmpeg::undecodable(format!("its {} picture cannot be read", video.codec_name)));
        }
        let length = probe.length(video);
        if length <= 0.0 || probe.is_cut_short() {
            return Err(cut_short());
        }
        (info.width, info.height) = video.display_size();
        (info.duration_s, info.alpha) = (rounded(length), video.has_alpha());
        // Less than this is only the encoder's padding.
        info.overhang_s = Some(rounded(probe.sound_length() - length)).filter(|over| *over > 0.1).unwrap_or(0.0);
        info.video = Some(video.track(rounded(probe.rate(video))));
    } else if probe.declares_length() && probe.is_cut_short() {
        return Err(cut_short());
    }
    Ok(info)
}

fn container(path: &Path, wanted: Option<Kind>) -> Result<Inspection> {
    let probe = Probe::of(path)?;
    let mut info = MediaInfo { generated: boxes::is_marked(path)?, ..describe(&probe)? };
    let listen = info.video.is_none() || wanted.is_some_and(Kind::is_sound);
    let levels = if listen { Levels::of(path, &probe)? } else { None };
    match &levels {
        Some(levels) if levels.duration_s > 0.0 => {
            info.sound_end_s = sound::end_s(&levels.envelope);
            if info.video.is_none() {
                info.duration_s = rounded(levels.duration_s);
            }
        }
        _ if info.video.is_none() => return Err(empty()),
        _ => {}
    }
    Ok(Inspection { info, levels, ..Inspection::default() })
}

fn extension(probe: &Probe) -> &str {
    let codec = probe.video().or(probe.audio()).map_or("", |stream| stream.codec_name.as_str());
    match probe.format.format_name.split(',').next().unwrap_or_default() {
        "mov" if probe.video().is_none() => "m4a",
        "mov" if matches!(codec, "h264" | "hevc" | "av1" | "vp9" | "mpeg4") => "mp4",
        "matroska" if matches!(codec, "vp8" | "vp9" | "av1" | "opus" | "vorbis") => "webm",
        "matroska" => "mkv",
        "mpegts" => "ts",
        "mpeg" => "mpg",
        other => other,
    }
}
