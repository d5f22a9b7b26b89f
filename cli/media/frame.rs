//! A picture in planar YUV 4:2:0, BT.709, limited range: the one form in which we compose.

use std::ops::Range;

use image::{DynamicImage, RgbImage};
use yuv::{BufferStoreMut, YuvConversionMode, YuvPlanarImage, YuvPlanarImageMut, YuvRange, YuvStandardMatrix};

use crate::error::{Error, Result};
use crate::scenario::Color;

pub const LUMA: usize = 0;
pub const COLOR_PLANES: Range<usize> = 0..3;
const ALPHA: usize = 3;
const HALF_ALPHA: usize = 4;
const BLACK: [u8; 3] = [16, 128, 128];

/// Planes Y, U and V, in ffmpeg's raw order. A frame with transparency also has alpha at full
/// and at half size, and its colours are multiplied by it. Both sides are even.
#[derive(Clone, Default)]
pub struct Frame {
    pub width: usize,
    pub height: usize,
    pub alpha: bool,
    data: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub data: &'a [u8],
    pub width: usize,
    pub height: usize,
}

impl<'a> Plane<'a> {
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.data[y * self.width..][..self.width]
    }
}

/// How many times a plane's sides are halved.
pub fn halvings(plane: usize) -> usize {
    usize::from(plane != LUMA && plane != ALPHA)
}

/// `value * share / 255`, rounded.
#[inline(always)]
pub fn share_of(value: u8, share: u8) -> u8 {
    let product = u16::from(value).wrapping_mul(share.into()).wrapping_add(128);
    (product.wrapping_add(product >> 8) >> 8) as u8
}

pub fn to_yuv(color: Color) -> [u8; 3] {
    let [red, green, blue, _] = color.0;
    let patch = Frame::from_picture(&RgbImage::from_pixel(2, 2, [red, green, blue].into()).into());
    [0, 1, 2].map(|plane| patch.plane(plane).data[0])
}

impl Frame {
    pub fn new(width: u32, height: u32, alpha: bool) -> Self {
        let mut frame = Self::default();
        frame.reshape(width as usize, height as usize, alpha);
        frame
    }

    /// Reuses the memory for another shape. The content is left undefined.
    pub fn reshape(&mut self, width: usize, height: usize, alpha: bool) {
        (self.width, self.height, self.alpha) = (width, height, alpha);
        self.data.resize(self.span(self.planes().end - 1).end, 0);
    }

    pub fn planes(&self) -> Range<usize> {
        0..if self.alpha { 5 } else { 3 }
    }

    fn span(&self, plane: usize) -> Range<usize> {
        const QUARTERS: [usize; 6] = [0, 4, 5, 6, 10, 11];
        let quarter = self.width * self.height / 4;
        QUARTERS[plane] * quarter..QUARTERS[plane + 1] * quarter
    }

    pub fn plane(&self, plane: usize) -> Plane<'_> {
        let shift = halvings(plane);
        Plane { data: &self.data[self.span(plane)], width: self.width >> shift, height: self.height >> shift }
    }

    /// The alpha that goes with a plane.
    pub fn alpha_of(&self, plane: usize) -> Option<Plane<'_>> {
        self.alpha.then(|| self.plane(if halvings(plane) == 0 { ALPHA } else { HALF_ALPHA }))
    }

    pub fn plane_mut(&mut self, plane: usize) -> &mut [u8] {
        let span = self.span(plane);
        &mut self.data[span]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.data
    }

    /// The bytes that ffmpeg's `yuv420p` or `yuva420p` fills. Call [`Self::premultiply`] after.
    pub(super) fn raw_mut(&mut self) -> &mut [u8] {
        let end = self.span(if self.alpha { ALPHA } else { 2 }).end;
        &mut self.data[..end]
    }

    pub(super) fn premultiply(&mut self) {
        if !self.alpha {
            return;
        }
        let (width, quarter) = (self.width, self.width * self.height / 4);
        let (colors, alphas) = self.data.split_at_mut(6 * quarter);
        let (alpha, half) = alphas.split_at_mut(4 * quarter);
        for (target, rows) in half.chunks_exact_mut(width / 2).zip(alpha.chunks_exact(2 * width)) {
            let (upper, lower) = (rows[..width].as_chunks::<2>().0, rows[width..].as_chunks::<2>().0);
            for ((mean, above), below) in target.iter_mut().zip(upper).zip(lower) {
                *mean = ([above[0], above[1], below[0], below[1]].map(u16::from).iter().sum::<u16>() / 4) as u8;
            }
        }
        let (luma, chroma) = colors.split_at_mut(4 * quarter);
        let (blue, red) = chroma.split_at_mut(quarter);
        for (plane, shares) in [(luma, &*alpha), (blue, &*half), (red, &*half)] {
            plane.iter_mut().zip(shares).for_each(|(value, share)| *value = share_of(*value, *share));
        }
    }

    /// From 8-bit RGB, or RGBA with straight alpha.
    pub fn from_picture(picture: &DynamicImage) -> Self {
        if picture.color().has_alpha() {
            return Self::from_pixmap(&super::still::to_pixmap(picture));
        }
        let mut frame = Self::new(picture.width(), picture.height(), false);
        frame.convert(yuv::rgb_to_yuv420, picture.as_bytes(), 3);
        frame
    }

    pub fn from_pixmap(pixmap: &resvg::tiny_skia::Pixmap) -> Self {
        let mut frame = Self::new(pixmap.width(), pixmap.height(), true);
        // Converting colours that are already multiplied weighs chroma by alpha, so edges get no
        // fringe. It leaves black where the picture is clear, which is then taken away.
        let mut colors = Self::new(pixmap.width(), pixmap.height(), false);
        colors.convert(yuv::rgba_to_yuv420, pixmap.data(), 4);
        COLOR_PLANES.for_each(|plane| frame.plane_mut(plane).fill(BLACK[plane]));
        frame.plane_mut(ALPHA).iter_mut().zip(pixmap.pixels()).for_each(|(alpha, pixel)| *alpha = pixel.alpha());
        frame.premultiply();
        for plane in COLOR_PLANES {
            for (value, color) in frame.plane_mut(plane).iter_mut().zip(colors.plane(plane).data) {
                *value = (i16::from(*value) + i16::from(*color) - i16::from(BLACK[plane])).clamp(0, 255) as u8;
            }
        }
        frame
    }

    fn convert(&mut self, convert: FromRgb, pixels: &[u8], channels: u32) {
        let (width, height, quarter) = (self.width as u32, self.height as u32, self.width * self.height / 4);
        let (luma, chroma) = self.data.split_at_mut(4 * quarter);
        let (blue, red) = chroma.split_at_mut(quarter);
        let mut planes = YuvPlanarImageMut {
            y_plane: BufferStoreMut::Borrowed(luma),
            y_stride: width,
            u_plane: BufferStoreMut::Borrowed(blue),
            u_stride: width / 2,
            v_plane: BufferStoreMut::Borrowed(red),
            v_stride: width / 2,
            width,
            height,
        };
        let (range, matrix) = (YuvRange::Limited, YuvStandardMatrix::Bt709);
        convert(&mut planes, pixels, width * channels, range, matrix, YuvConversionMode::Balanced)
            .expect("the planes were sized for this picture");
    }

    /// As RGB, or as RGBA with straight alpha if any of it is transparent.
    pub fn to_picture(&self) -> Result<DynamicImage> {
        if !self.alpha {
            return self.to_rgb();
        }
        // Over black, the colours are multiplied in RGB too.
        let mut flat = self.clone();
        for (plane, alpha) in COLOR_PLANES.filter_map(|plane| Some((plane, self.alpha_of(plane)?))) {
            let values = flat.plane_mut(plane).iter_mut().zip(alpha.data);
            values.for_each(|(value, alpha)| *value = value.saturating_add(share_of(BLACK[plane], 255 - alpha)));
        }
        let mut picture = flat.to_rgb()?.into_rgba8();
        for (pixel, alpha) in picture.pixels_mut().zip(self.plane(ALPHA).data).filter(|(_, alpha)| **alpha < 255) {
            pixel.0 =
                pixel.0.map(|value| (u32::from(value) * 255).checked_div((*alpha).into()).unwrap_or(0).min(255) as u8);
            pixel[3] = *alpha;
        }
        Ok(super::still::without_idle_alpha(picture.into()))
    }

    fn to_rgb(&self) -> Result<DynamicImage> {
        let (width, height) = (self.width as u32, self.height as u32);
        let planes = YuvPlanarImage {
            y_plane: self.plane(0).data,
            y_stride: width,
            u_plane: self.plane(1).data,
            u_stride: width / 2,
            v_plane: self.plane(2).data,
            v_stride: width / 2,
            width,
            height,
        };
        let mut picture = RgbImage::new(width, height);
        yuv::yuv420_to_rgb_bilinear(&planes, &mut picture, width * 3, YuvRange::Limited, YuvStandardMatrix::Bt709)
            .map_err(Error::bug)?;
        Ok(picture.into())
    }
}

type FromRgb = fn(
    &mut YuvPlanarImageMut<u8>,
    &[u8],
    u32,
    YuvRange,
    YuvStandardMatrix,
    YuvConversionMode,
) -> Result<(), yuv::YuvError>;
