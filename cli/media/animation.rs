//! Pictures that move: GIF, APNG and WebP.

use std::io::{BufReader, Write};
use std::path::Path;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, ImageDecoder};

use super::ffmpeg::{self, undecodable};
use super::limits;
use crate::error::{Error, Result};

/// A WebP's frames each have their own delay, and are resampled to this rate.
const FPS: f64 = 50.0;
const LONGEST_S: f64 = 300.0;

fn open(path: &Path) -> Option<BufReader<fs_err::File>> {
    fs_err::File::open(path).ok().map(BufReader::new)
}

fn is_small(decoder: &impl ImageDecoder) -> bool {
    limits::check_pixels(decoder.dimensions()).is_ok()
}

pub(super) fn is_gif(path: &Path) -> bool {
    let decoder = open(path).and_then(|file| GifDecoder::new(file).ok()).filter(is_small);
    decoder.is_some_and(|decoder| decoder.into_frames().take(2).flatten().count() == 2)
}

pub(super) fn is_png(path: &Path) -> bool {
    let decoder = open(path).and_then(|file| PngDecoder::with_limits(file, image::Limits::default()).ok());
    decoder.is_some_and(|decoder| decoder.is_apng().unwrap_or(false))
}

/// An animated WebP, which ffmpeg cannot read.
pub struct Webp(WebPDecoder<BufReader<fs_err::File>>);

impl Webp {
    pub fn open(path: &Path) -> Option<Self> {
        super::usable_bytes(path).ok()?;
        WebPDecoder::new(open(path)?).ok().filter(WebPDecoder::has_animation).map(Self)
    }

    pub fn save_as_png(self, out: &Path, check: ffmpeg::Check) -> Result<()> {
        let ((width, height), mut command) = (self.0.dimensions(), ffmpeg::command()?);
        Error::any((width.max(height) > limits::CLIP_SIDE).then(limits::clip_too_large))?;
        let options = format!("-f rawvideo -pix_fmt rgba -s {width}x{height} -r {FPS} -i pipe:0 -plays 0 -f apng");
        command.args(ffmpeg::words(&options)).arg(ffmpeg::file(out));
        let (mut encoder, mut played_s, mut written) = (ffmpeg::spawn(command)?, 0.0, 0.0);
        for frame in self.0.into_frames() {
            let frame = check().and(frame.map_err(undecodable))?;
            // As browsers do, for a delay that is too short to be meant.
            let delay_s = std::time::Duration::from(frame.delay()).as_secs_f64();
            played_s += if delay_s > 0.01 { delay_s } else { 0.1 };
            if played_s > LONGEST_S {
                return Err(Error::input("too_large", "an animated WebP may last 5 minutes at most").hint("use a clip"));
            }
            while written < (played_s * FPS).round() {
                // If it stops reading, it says why itself.
                let _ = encoder.stdin.as_mut().map(|pipe| pipe.write_all(frame.buffer()));
                written += 1.0;
            }
        }
        ffmpeg::finish_writing(&mut encoder, "convert the animation")
    }
}
