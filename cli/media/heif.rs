//! HEIC and AVIF photos, through libheif or else ffmpeg.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use image::DynamicImage;
use image::metadata::Orientation;
use moxcms::{ColorProfile, DataColorSpace};

use super::boxes::{Boxes, number};
use super::still::Still;
use super::{ffmpeg, limits};
use crate::error::{Error, Result};
use crate::platform;
use crate::process::{self, Child};

/// Makes a folder that goes when it is dropped, and that is swept up after a kill.
type Lender = Arc<dyn Fn() -> Result<Box<dyn AsRef<Path>>> + Send + Sync>;
static LENDER: Mutex<Option<Lender>> = Mutex::new(None);

/// Says where libheif may write. A photo is opened from too many places to hand each a folder.
pub fn lend_folders(lender: Lender) {
    LENDER.lock().into_iter().for_each(|mut known| *known = Some(lender.clone()));
}

/// What the header says of the photo's pictures: itself, and its tiles, thumbnails and masks.
#[derive(Default)]
struct Properties {
    largest: (u32, u32),
    profile: Option<ColorProfile>,
    /// It is turned, mirrored or transparent, which versions of ffmpeg silently leave out.
    needs_libheif: bool,
}

impl Properties {
    fn of(path: &Path) -> Result<Self> {
        let (mut boxes, mut found) = (Boxes::open(path)?, Self::default());
        let area = |(width, height): &(u32, u32)| u64::from(*width) * u64::from(*height);
        for (name, place) in boxes.children(&[b"meta", b"iprp", b"ipco"])? {
            let content = boxes.read(place)?;
            let text = String::from_utf8_lossy(&content);
            match &name {
                b"ispe" => {
                    let size = (number(&content, 4..8) as u32, number(&content, 8..12) as u32);
                    found.largest = std::cmp::max_by_key(found.largest, size, area);
                }
                b"colr" if found.profile.is_none() => found.profile = profile(&content),
                b"irot" => found.needs_libheif |= number(&content, 0..1) & 3 != 0,
                b"imir" => found.needs_libheif = true,
                b"auxC" => found.needs_libheif |= text.contains("alpha") || text.contains("auxid:1"),
                _ => {}
            }
        }
        Ok(found)
    }
}

fn profile(colr: &[u8]) -> Option<ColorProfile> {
    let (kind, content) = colr.split_at_checked(4)?;
    // Primaries and transfer, as numbered in H.273.
    let profile = match (kind, number(content, 0..2), number(content, 2..4)) {
        (b"nclx", 12, _) => ColorProfile::new_display_p3(),
        (b"nclx", 9, _) => ColorProfile::new_bt2020(),
        (b"nclx", ..) => return None,
        _ => ColorProfile::new_from_slice(content).ok()?,
    };
    Some(profile).filter(|profile| profile.color_space == DataColorSpace::Rgb)
}

pub(super) fn open(path: &Path, format: &str) -> Result<Still> {
    let Properties { largest, profile, needs_libheif } = Properties::of(path)?;
    if largest.0 == 0 {
        return Err(ffmpeg::undecodable(format!("its {} header names no picture", format.to_uppercase())));
    }
    limits::check_pixels(largest)?;
    // A photo in tiles comes out of older ffmpegs as its first tile.
    let whole = |picture: &DynamicImage| (picture.width(), picture.height()) == largest;
    let by_ffmpeg = || (!needs_libheif).then(|| with_ffmpeg(path).filter(whole)).flatten();
    let decoded = libheif().and_then(|program| with_libheif(&program, path));
    let pixels = decoded.or_else(|error| by_ffmpeg().ok_or(error))?;
    // libheif has turned it; the EXIF tag that it copies over says the same again.
    Ok(Still::raster(pixels, Orientation::NoTransforms, profile))
}

/// Its decoder, under its new name or its old one.
pub fn libheif() -> Result<PathBuf> {
    process::find("heif-dec").or_else(|| process::find("heif-convert")).ok_or_else(|| {
        Error::missing("tool_missing", "HEIC photos, and some AVIF, need libheif, which is not installed")
            .hint(platform::install_command("libheif-examples", "libheif").join(" "))
    })
}

fn with_libheif(program: &Path, path: &Path) -> Result<DynamicImage> {
    // It writes only to named files, and numbers them if there are several pictures.
    let lender = LENDER.lock().map_err(Error::bug)?.clone();
    let folder = lender.ok_or_else(|| Error::bug("libheif has nowhere to write"))?()?;
    let (dir, mut command) = ((*folder).as_ref(), process::command(program));
    command.arg("--quiet").arg(std::path::absolute(path)?).arg("photo.png").current_dir(dir);
    Child::spawn(command)?.exchange(&[]).map_err(ffmpeg::undecodable)?;
    let written = ["photo.png", "photo-1.png"].map(|name| dir.join(name)).into_iter().find(|png| png.exists());
    match Still::open(&written.ok_or_else(|| ffmpeg::undecodable("libheif found no picture in it"))?)? {
        Still::Raster { pixels, .. } => Ok(pixels),
        Still::Vector(_) => Err(Error::bug("a PNG opened as a drawing")),
    }
}

fn with_ffmpeg(path: &Path) -> Option<DynamicImage> {
    let mut command = ffmpeg::command().ok()?;
    command.args(ffmpeg::input_within(path, limits::STILL_PIXELS));
    command.args(ffmpeg::words("-frames:v 1 -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24"));
    command.args(ffmpeg::words("-c:v png -compression_level 0 -f image2pipe pipe:1"));
    image::load_from_memory(&ffmpeg::spawn(command).ok()?.exchange(&[]).ok()?).ok()
}
