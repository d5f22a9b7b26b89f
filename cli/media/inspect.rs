//! Tells what a file is from its bytes, never its name, and checks that it decodes.

use std::io::Read;
use std::path::Path;

use super::probe::Probe;
use super::sound::Levels;
use super::still::Still;
use super::{MediaInfo, ffmpeg, subtitles};
use crate::clock::rounded;
use crate::error::{Error, Result, excerpt};
use crate::scenario::Kind;
use crate::textfile;

const MAX_FILE_BYTES: u64 = 16 << 30;
const MAX_SOURCE_SECONDS: f64 = 6.0 * 3600.0;
const MAX_CLIP_SIDE: u32 = 8192;

/// A file's measurements, with what was decoded on the way so that gates need not decode again.
#[derive(Default)]
pub struct Inspection {
    pub info: MediaInfo,
    pub still: Option<Still>,
    pub levels: Option<Levels>,
}

/// Fails unless the file can be used: as `wanted`, when that is given.
pub fn inspect(path: &Path, wanted: Option<Kind>) -> Result<Inspection> {
    let found = identify(path, wanted)?;
    match wanted {
        Some(wanted) if !found.info.serves_as(wanted) => {
            let mute = if wanted.is_sound() && found.info.video.is_some() { " with no sound" } else { "" };
            Err(Error::input("wrong_kind", format!("it holds {}{mute} where {wanted} is needed", found.info.kind()))
                .hint("use another file, or another slot"))
        }
        _ => Ok(found),
    }
}

fn identify(path: &Path, wanted: Option<Kind>) -> Result<Inspection> {
    let metadata = fs_err::metadata(path)?;
    if !metadata.is_file() {
        return Err(Error::input("bad_path", "it is not a file").hint("name one file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Error::input("too_large", format!("a file may have {} GiB at most", MAX_FILE_BYTES >> 30)));
    }
    let mut head = Vec::new();
    fs_err::File::open(path)?.take(4096).read_to_end(&mut head)?;
    if head.is_empty() {
        return Err(ffmpeg::undecodable("the file is empty"));
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(&head);
    let is_text = !text.chars().any(|c| c.is_control() && !c.is_whitespace());
    match infer::get(&head).map(|kind| kind.extension()) {
        _ if is_text || wanted == Some(Kind::Captions) => textual(path, &text, wanted),
        Some(format @ ("png" | "jpg" | "webp" | "bmp" | "tif")) => still(Still::open(path)?, format),
        Some("gif") if !Still::is_animated_gif(path) => still(Still::open(path)?, "gif"),
        Some(format @ ("ttf" | "otf")) => Ok(plain(format, 0.0)),
        Some(format @ ("heif" | "avif")) => {
            let name = if format == "heif" { "HEIC" } else { "AVIF" };
            Err(Error::input("unsupported_format", format!("it is a {name} photo, which Ralphy cannot open")).hint(
                "convert it with `heif-convert PHOTO photo.jpg` (macOS: `sips -s format jpeg PHOTO --out photo.jpg`)",
            ))
        }
        _ => container(path, wanted),
    }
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
    Ok(Inspection { info, still: Some(still), levels: None })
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
    if probe.streams.iter().any(|stream| probe.length(stream) > MAX_SOURCE_SECONDS) {
        return Err(Error::input("too_large", "it plays for longer than the limit of 6 hours").hint("use a part of it"));
    }
    if let Some(video) = probe.video() {
        if video.pix_fmt.is_empty() || video.width < 2 || video.height < 2 {
            return Err(ffmpeg::undecodable(format!("its {} picture cannot be read", video.codec_name)));
        }
        if video.width.max(video.height) > MAX_CLIP_SIDE {
            return Err(Error::input("too_large", format!("a clip may be {MAX_CLIP_SIDE} pixels a side at most")));
        }
        let length = probe.length(video);
        if length <= 0.0 || probe.is_cut_short() {
            return Err(ffmpeg::undecodable("the file is cut short"));
        }
        (info.width, info.height) = video.display_size();
        (info.duration_s, info.alpha) = (rounded(length), video.has_alpha());
        info.video = Some(video.track(rounded(probe.times(video).len() as f64 / length)));
    }
    Ok(info)
}

fn container(path: &Path, wanted: Option<Kind>) -> Result<Inspection> {
    let probe = Probe::of(path)?;
    let mut info = describe(&probe)?;
    let listen = info.video.is_none() || wanted.is_some_and(Kind::is_sound);
    let levels = probe.audio().filter(|_| listen).map(|audio| Levels::of(path, audio)).transpose()?;
    match &levels {
        Some(levels) if levels.duration_s > 0.0 => {
            info.sound_end_s = rounded(levels.spans(0.1).last().map_or(0.0, |span| span.end));
            if info.video.is_none() {
                info.duration_s = rounded(levels.duration_s);
            }
        }
        _ if info.video.is_none() => return Err(ffmpeg::undecodable("it has neither picture nor sound")),
        _ => {}
    }
    Ok(Inspection { info, still: None, levels })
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
