//! Edits of one picture. Each result is upright, in sRGB, and without the source's metadata.

use image::{DynamicImage, RgbaImage, imageops};
use serde::Serialize;

use super::{Bench, Framing, Keying, Made, key};
use crate::compose::{blurred, pixels};
use crate::error::{Error, Result};
use crate::media::frame::Frame;
use crate::media::still::{self, Still};
use crate::media::{Area, even, limits};
use crate::scenario::{Color, Fit};
use crate::workspace::disk;

pub const JPEG_QUALITY: u8 = 92;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Png,
    #[value(alias = "jpeg")]
    Jpg,
    Webp,
}

impl Bench<'_> {
    fn save(&self, picture: &DynamicImage, format: Format, quality: u8) -> Result<Made> {
        let (file, (bytes, name)) = (
            self.scratch.path("picture"),
            match format {
                Format::Png => (still::png(picture)?, "png"),
                Format::Jpg => (still::jpeg(picture, quality)?, "jpg"),
                Format::Webp => (still::webp(picture)?, "webp"),
            },
        );
        disk::fill(&file, bytes)?;
        Ok(Made::new(file, still::described(picture, name), Vec::new()))
    }

    /// A JPEG stays one, as PNG would make a photo ten times the size.
    fn save_like_source(&self, picture: &DynamicImage) -> Result<Made> {
        let is_photo = self.source().info()?.format == "jpg" && !picture.color().has_alpha();
        self.save(picture, if is_photo { Format::Jpg } else { Format::Png }, JPEG_QUALITY)
    }
}

fn ratio((width, height): (u32, u32)) -> f64 {
    f64::from(width) / f64::from(height)
}

pub enum Crop {
    /// Left, top, width and height, in pixels of the upright picture.
    Pixels([u32; 4]),
    /// The largest part of this ratio, around a focus.
    Ratio(f64, [f64; 2]),
}

pub fn crop(bench: &Bench, crop: Crop) -> Result<Made> {
    let still = bench.source().still()?;
    let (full_width, full_height) = still.size();
    let [x, y, width, height] = match crop {
        Crop::Pixels(part) => part,
        Crop::Ratio(wanted, focus) => {
            let part = Area::cover(ratio(still.size()), wanted, focus).scaled(full_width.into(), full_height.into());
            [part.x as u32, part.y as u32, ((part.width + 1e-6) as u32).max(1), ((part.height + 1e-6) as u32).max(1)]
        }
    };
    if width == 0 || height == 0 || x.saturating_add(width) > full_width || y.saturating_add(height) > full_height {
        let message = format!("{width}x{height} at {x},{y} is not inside its {full_width}x{full_height}");
        return Err(bench.source().blame(Error::input("bad_field", message)).hint("give --box as X,Y,WIDTH,HEIGHT"));
    }
    let part = Area { x: x.into(), y: y.into(), width: width.into(), height: height.into() };
    let shares = part.scaled(1.0 / f64::from(full_width), 1.0 / f64::from(full_height));
    bench.save_like_source(&still.region(shares, width, height)?)
}

pub fn fit(bench: &Bench, size: (u32, u32), framing: Framing) -> Result<Made> {
    limits::check_pixels(size)?;
    let (still, (width, height)) = (bench.source().still()?, size);
    let filling = Area::cover(ratio(still.size()), ratio(size), framing.focus);
    let mut picture = match framing.fit {
        Fit::Cover => still.region(filling, width, height)?,
        Fit::Contain | Fit::Blur => {
            let inner = Area::sized(width.into(), height.into()).contain(ratio(still.size()));
            let [inner_width, inner_height] = [inner.width, inner.height].map(|side| (side.round() as u32).max(1));
            let whole = still.region(Area::WHOLE, inner_width, inner_height)?;
            let mut ground = match framing.ground {
                _ if framing.fit == Fit::Blur => backdrop(still, filling, size, framing)?,
                Some(color) => RgbaImage::from_pixel(width, height, color.0.into()),
                None => RgbaImage::from_pixel(width, height, [0, 0, 0, if still.has_alpha() { 0 } else { 255 }].into()),
            };
            imageops::overlay(&mut ground, &whole.into_rgba8(), inner.x as i64, inner.y as i64);
            still::without_idle_alpha(ground.into())
        }
    };
    if let Some(ground) = framing.ground.filter(|ground| ground.0[3] == 255) {
        picture = still::on_color(&picture, ground);
    }
    bench.save_like_source(&picture)
}

fn backdrop(still: &Still, filling: Area, (width, height): (u32, u32), framing: Framing) -> Result<RgbaImage> {
    let shape = ratio((width, height));
    let small = still.region(filling, even(360.0 * shape.sqrt()), even(360.0 / shape.sqrt()))?;
    let small = Frame::from_picture(&still::on_color(&small, framing.ground.unwrap_or(Color::BLACK)));
    let soft = blurred(&small, pixels::whole(&small), shape).to_picture()?;
    Ok(still::resize(&soft, Area::WHOLE, width, height)?.into_rgba8())
}

/// At its own size, but for a longer side of at most `longest`; a drawing gets exactly that.
fn sized(still: &Still, longest: Option<u32>) -> Result<DynamicImage> {
    still.within(Area::WHOLE, longest.unwrap_or(still.size().0.max(still.size().1)))
}

pub fn convert(
    bench: &Bench,
    format: Format,
    quality: u8,
    longest: Option<u32>,
    ground: Option<Color>,
) -> Result<Made> {
    let mut picture = sized(bench.source().still()?, longest)?;
    if let Some(ground) =
        ground.or((format == Format::Jpg).then_some(Color::WHITE)).filter(|_| picture.color().has_alpha())
    {
        picture = still::on_color(&picture, ground);
    }
    bench.save(&picture, format, quality)
}

pub fn chromakey(bench: &Bench, keying: Keying) -> Result<Made> {
    let mut picture = sized(bench.source().still()?, None)?.into_rgba8();
    let details = key::remove(&mut picture, keying).map_err(|error| bench.source().blame(error))?;
    Ok(Made { details, ..bench.save(&picture.into(), Format::Png, JPEG_QUALITY)? })
}
