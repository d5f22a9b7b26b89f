//! Photos and drawings: upright, in sRGB, at any size.

use std::borrow::Cow;
use std::io::{BufReader, Cursor};
use std::path::Path;
use std::sync::OnceLock;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8x3, U8x4};
use fast_image_resize::{PixelTrait, ResizeOptions, Resizer};
use image::codecs::png;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage, RgbaImage};
use moxcms::{ColorProfile, DataColorSpace, Layout};
use resvg::{tiny_skia, usvg};

use super::ffmpeg::undecodable;
use super::{Area, MediaInfo, heif, limits};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::scenario::Color;
use crate::{embedded, textfile};

/// What a decoder may spend on a header and its rows; a PNG's packed profile could unpack to any size.
const HEADER_BYTES: u64 = 256 << 20;

pub enum Still {
    /// 8-bit RGB or RGBA as stored. Turning and converting wait until it has been made small.
    Raster {
        pixels: DynamicImage,
        orientation: Orientation,
        profile: Option<Box<ColorProfile>>,
    },
    Vector(Box<usvg::Tree>),
}

impl Still {
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = ImageReader::new(BufReader::new(fs_err::File::open(path)?)).with_guessed_format()?;
        let mut allowed = image::Limits::no_limits();
        allowed.max_alloc = Some(HEADER_BYTES);
        reader.limits(allowed);
        let mut decoder = reader.into_decoder().map_err(undecodable)?;
        limits::check_pixels(decoder.dimensions())?;
        decoder.set_limits(image::Limits::no_limits()).map_err(undecodable)?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let profile = decoder.icc_profile().ok().flatten().and_then(|bytes| ColorProfile::new_from_slice(&bytes).ok());
        let profile = profile.filter(|profile| profile.color_space == DataColorSpace::Rgb);
        Ok(Self::raster(DynamicImage::from_decoder(decoder).map_err(undecodable)?, orientation, profile))
    }

    pub(super) fn raster(decoded: DynamicImage, orientation: Orientation, profile: Option<ColorProfile>) -> Self {
        Self::Raster { pixels: without_idle_alpha(decoded), orientation, profile: profile.map(Box::new) }
    }

    /// From 8-bit sRGB that is already upright.
    pub fn of_picture(pixels: DynamicImage) -> Self {
        Self::Raster { pixels, orientation: Orientation::NoTransforms, profile: None }
    }

    pub fn open_svg(path: &Path) -> Result<Self> {
        let text = textfile::read(path)?;
        let font = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            fonts.load_system_fonts();
            fonts.load_font_data(embedded::FONT_BOLD.into());
            fonts.load_font_data(embedded::FONT_MEDIUM.into());
            // Without these, text in a font that is not installed would vanish.
            fonts.set_serif_family("Montserrat");
            fonts.set_sans_serif_family("Montserrat");
            fonts
        });
        let (embedded, oversized) = (usvg::ImageHrefResolver::default_data_resolver(), OnceLock::new());
        let mut resolvers = usvg::Resolvers { font: &font, ..Default::default() };
        // A drawing may embed pictures, but not name other files.
        resolvers.image_href.resolve_string = Box::new(|_, _, _| None);
        resolvers.image_href.resolve_data = Box::new(|mime, data, options, resolvers| {
            let size = ImageReader::new(Cursor::new(&*data)).with_guessed_format().ok()?.into_dimensions();
            limits::check_pixels(size.unwrap_or_default()).map_err(|error| oversized.set(error)).ok()?;
            // A packed drawing could unpack to any size.
            (!infer::archive::is_gz(&data)).then(|| embedded(mime, data, options, resolvers))?
        });
        let tree = usvg::Tree::from_str(&text, &Default::default(), &resolvers).map_err(undecodable)?;
        oversized.get().cloned().map_or(Ok(Self::Vector(tree.into())), Err)
    }

    pub fn open_as(path: &Path, format: &str) -> Result<Self> {
        match format {
            "svg" => Self::open_svg(path),
            "heic" | "avif" => heif::open(path, format),
            _ => Self::open(path),
        }
    }

    /// For a drawing, covers the installed fonts that its text was set in.
    pub fn outlines(&self) -> Option<Hash> {
        let Self::Vector(tree) = self else { return None };
        Some(Hash::of_bytes(tree.to_string(&usvg::WriteOptions::default()).as_bytes()))
    }

    pub fn size(&self) -> (u32, u32) {
        match self {
            Self::Raster { pixels, orientation, .. } => turned(*orientation, pixels.width(), pixels.height()),
            Self::Vector(tree) => tree.size().to_int_size().dimensions(),
        }
    }

    pub fn has_alpha(&self) -> bool {
        match self {
            Self::Raster { pixels, .. } => pixels.color().has_alpha(),
            Self::Vector(_) => true,
        }
    }

    /// The part `area`, in shares, at the given size: RGB, or RGBA with straight alpha.
    pub fn region(&self, area: Area, width: u32, height: u32) -> Result<DynamicImage> {
        limits::check_pixels((width, height))?;
        match self {
            Self::Raster { pixels, orientation, profile } => {
                let (width, height) = turned(*orientation, width, height);
                let mut part = resize(pixels, stored_area(area, *orientation), width, height)?;
                part.apply_orientation(*orientation);
                Ok(profile.as_ref().and_then(|profile| to_srgb(&part, profile)).unwrap_or(part))
            }
            Self::Vector(tree) => {
                let mut canvas = tiny_skia::Pixmap::new(width, height).ok_or_else(|| Error::bug("empty drawing"))?;
                let part = area.scaled(tree.size().width().into(), tree.size().height().into());
                let scale = (f64::from(width) / part.width, f64::from(height) / part.height);
                let transform = tiny_skia::Transform::from_translate(-part.x as f32, -part.y as f32);
                resvg::render(tree, transform.post_scale(scale.0 as f32, scale.1 as f32), &mut canvas.as_mut());
                Ok(from_pixmap(canvas))
            }
        }
    }

    /// The part `area`, made smaller if its longer side is over `longest`.
    pub fn within(&self, area: Area, longest: u32) -> Result<DynamicImage> {
        let part = area.scaled(self.size().0.into(), self.size().1.into());
        let enlarge = if matches!(self, Self::Vector(_)) { f64::MAX } else { 1.0 };
        let scale = (f64::from(longest) / part.width.max(part.height)).min(enlarge);
        let side = |pixels: f64| ((pixels * scale).round() as u32).max(1);
        self.region(area, side(part.width), side(part.height))
    }
}

/// As 8-bit RGB, or RGBA if any of it is transparent.
pub fn without_idle_alpha(picture: DynamicImage) -> DynamicImage {
    if !picture.color().has_alpha() {
        return picture.into_rgb8().into();
    }
    let rgba = picture.into_rgba8();
    if rgba.pixels().all(|pixel| pixel[3] == 255) { DynamicImage::from(rgba).into_rgb8().into() } else { rgba.into() }
}

/// What [`super::inspect`] would say of the picture, once it is saved in `format`.
pub fn described(picture: &DynamicImage, format: &str) -> MediaInfo {
    let (width, height, alpha) = (picture.width(), picture.height(), picture.color().has_alpha());
    MediaInfo { format: format.into(), width, height, alpha, ..MediaInfo::default() }
}

fn is_transposed(orientation: Orientation) -> bool {
    orientation.to_exif() >= 5
}

fn turned(orientation: Orientation, width: u32, height: u32) -> (u32, u32) {
    if is_transposed(orientation) { (height, width) } else { (width, height) }
}

/// Where a part of the upright picture lies in the stored one.
fn stored_area(upright: Area, orientation: Orientation) -> Area {
    let Area { x, y, width, height } = upright;
    let mut area = if is_transposed(orientation) { Area { x: y, y: x, width: height, height: width } } else { upright };
    if matches!(orientation.to_exif(), 2 | 3 | 7 | 8) {
        area.x = 1.0 - area.right();
    }
    if matches!(orientation.to_exif(), 3 | 4 | 6 | 7) {
        area.y = 1.0 - area.bottom();
    }
    area
}

fn with_bytes(like: &DynamicImage, width: u32, height: u32, bytes: Vec<u8>) -> Option<DynamicImage> {
    if like.color().has_alpha() {
        RgbaImage::from_raw(width, height, bytes).map(Into::into)
    } else {
        RgbImage::from_raw(width, height, bytes).map(Into::into)
    }
}

/// Lanczos, on 8-bit RGB or RGBA.
pub fn resize(source: &DynamicImage, area: Area, width: u32, height: u32) -> Result<DynamicImage> {
    // Naming the two spares compiling the library's kernels for eleven other kinds of pixel.
    let resize = if source.color().has_alpha() { resize_as::<U8x4> } else { resize_as::<U8x3> };
    resize(source, area, width, height)
}

fn resize_as<P: PixelTrait>(source: &DynamicImage, area: Area, width: u32, height: u32) -> Result<DynamicImage> {
    let view =
        TypedImageRef::<P>::from_buffer(source.width(), source.height(), source.as_bytes()).map_err(Error::bug)?;
    let (full_width, full_height) = (f64::from(source.width()), f64::from(source.height()));
    // Whole 256ths add up exactly, so that rounding cannot push the crop past the edge.
    let snap = |pixels: f64, limit: f64| ((pixels * 256.0).round() / 256.0).clamp(0.0, limit);
    let part = area.scaled(full_width, full_height);
    let (x, y) = (snap(part.x, full_width), snap(part.y, full_height));
    let options = ResizeOptions::new().crop(x, y, snap(part.width, full_width - x), snap(part.height, full_height - y));
    let mut bytes = vec![0; width as usize * height as usize * size_of::<P>()];
    let mut resized = TypedImage::from_buffer(width, height, &mut bytes).map_err(Error::bug)?;
    Resizer::new().resize_typed(&view, &mut resized, &options).map_err(Error::bug)?;
    with_bytes(source, width, height, bytes).ok_or_else(|| Error::bug("resized to the wrong length"))
}

fn to_srgb(picture: &DynamicImage, profile: &ColorProfile) -> Option<DynamicImage> {
    let layout = if picture.color().has_alpha() { Layout::Rgba } else { Layout::Rgb };
    let transform =
        profile.create_transform_8bit(layout, &ColorProfile::new_srgb(), layout, Default::default()).ok()?;
    let mut converted = vec![0; picture.as_bytes().len()];
    transform.transform(picture.as_bytes(), &mut converted).ok()?;
    with_bytes(picture, picture.width(), picture.height(), converted)
}

pub fn from_pixmap(pixmap: tiny_skia::Pixmap) -> DynamicImage {
    let (width, height) = (pixmap.width(), pixmap.height());
    RgbaImage::from_raw(width, height, pixmap.take_demultiplied()).expect("a pixmap has four bytes a pixel").into()
}

pub fn to_pixmap(picture: &DynamicImage) -> tiny_skia::Pixmap {
    let mut pixmap = tiny_skia::Pixmap::new(picture.width(), picture.height()).expect("a picture is never empty");
    for (target, pixel) in pixmap.pixels_mut().iter_mut().zip(picture.to_rgba8().pixels()) {
        *target = tiny_skia::ColorU8::from_rgba(pixel[0], pixel[1], pixel[2], pixel[3]).premultiply();
    }
    pixmap
}

pub fn on_white(picture: &DynamicImage) -> DynamicImage {
    on_color(picture, Color::WHITE)
}

pub fn on_color(picture: &DynamicImage, ground: Color) -> DynamicImage {
    if !picture.color().has_alpha() {
        return picture.clone();
    }
    let mut ground = RgbaImage::from_pixel(picture.width(), picture.height(), ground.alpha(255).0.into());
    image::imageops::overlay(&mut ground, picture, 0, 0);
    DynamicImage::from(ground).into_rgb8().into()
}

pub fn png(picture: &DynamicImage) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    let encoder = png::PngEncoder::new_with_quality(&mut bytes, png::CompressionType::Fast, png::FilterType::Adaptive);
    picture.write_with_encoder(encoder).map_err(Error::bug)?;
    Ok(bytes.into_inner())
}

/// With no metadata: PNG if the picture has transparency, else JPEG.
pub fn for_sending(picture: &DynamicImage) -> Result<Vec<u8>> {
    if picture.color().has_alpha() {
        return png(picture);
    }
    jpeg(picture, 93)
}

/// For an opaque picture.
pub fn jpeg(picture: &DynamicImage, quality: u8) -> Result<Vec<u8>> {
    let (mut bytes, side) = (Vec::new(), |pixels: u32| u16::try_from(pixels).map_err(unwritable));
    let (width, height) = (side(picture.width())?, side(picture.height())?);
    let rgb = picture.as_rgb8().map_or_else(|| Cow::Owned(picture.to_rgb8()), Cow::Borrowed);
    let encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
    encoder.encode(&rgb, width, height, jpeg_encoder::ColorType::Rgb).map_err(unwritable)?;
    Ok(bytes)
}

/// Lossless.
pub fn webp(picture: &DynamicImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    picture.write_with_encoder(image::codecs::webp::WebPEncoder::new_lossless(&mut bytes)).map_err(unwritable)?;
    Ok(bytes)
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::input("too_large", format!("the picture does not fit the format: {error}"))
        .hint("use PNG, or a smaller size")
}
