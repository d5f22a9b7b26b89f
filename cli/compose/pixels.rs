//! Puts one frame onto another.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch};

use super::resample::{Resampler, Target};
use crate::media::Area;
use crate::media::frame::{COLOR_PLANES, Frame, halvings, share_of};

/// A rectangle on the chroma grid. It may hang over a frame's edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub x: i64,
    pub y: i64,
    pub width: usize,
    pub height: usize,
}

impl From<Area> for Spot {
    fn from(area: Area) -> Self {
        let snap = |pixels: f64| (pixels / 2.0).round() as i64 * 2;
        Self {
            x: snap(area.x),
            y: snap(area.y),
            width: snap(area.width).max(2) as usize,
            height: snap(area.height).max(2) as usize,
        }
    }
}

pub fn whole(frame: &Frame) -> Area {
    Area::sized(frame.width as f64, frame.height as f64)
}

pub fn to_share(fraction: f64) -> u8 {
    (fraction * 255.0).round() as u8
}

#[derive(Default)]
pub struct Brush {
    resampler: Resampler,
    scaled: Frame,
}

impl Brush {
    pub fn resized<'a>(&mut self, source: &'a Frame, (width, height): (u32, u32)) -> Cow<'a, Frame> {
        if (source.width, source.height) == (width as usize, height as usize) {
            return Cow::Borrowed(source);
        }
        let mut sized = Frame::new(width, height, source.alpha);
        let spot = whole(&sized).into();
        scale(&mut self.resampler, source, whole(source), &mut sized, spot);
        Cow::Owned(sized)
    }

    /// Draws `window` of `source`, in its pixels, so that it fills `spot`.
    pub fn draw(&mut self, source: &Frame, window: Area, target: &mut Frame, spot: Spot, opacity: u8) {
        let inside = spot.x >= 0
            && spot.y >= 0
            && spot.x as usize + spot.width <= target.width
            && spot.y as usize + spot.height <= target.height;
        if window == whole(source) && (spot.width, spot.height) == (source.width, source.height) {
            blend(source, target, spot.x, spot.y, opacity);
        } else if inside && opacity == 255 && !source.alpha {
            scale(&mut self.resampler, source, window, target, spot);
        } else {
            self.scaled.reshape(spot.width, spot.height, source.alpha);
            scale(&mut self.resampler, source, window, &mut self.scaled, Spot { x: 0, y: 0, ..spot });
            blend(&self.scaled, target, spot.x, spot.y, opacity);
        }
    }
}

fn scale(resampler: &mut Resampler, source: &Frame, window: Area, target: &mut Frame, spot: Spot) {
    for plane in source.planes() {
        let shift = halvings(plane);
        let (stride, factor) = (target.width >> shift, 1.0 / f64::from(1 << shift));
        let data = &mut target.plane_mut(plane)[(spot.y as usize >> shift) * stride + (spot.x as usize >> shift)..];
        let part = Target { data, stride, width: spot.width >> shift, height: spot.height >> shift };
        resampler.scale(source.plane(plane), window.scaled(factor, factor), part);
    }
}

/// Lays `source` over `target` with its top left corner at `x`, `y`, both even.
pub fn blend(source: &Frame, target: &mut Frame, x: i64, y: i64, opacity: u8) {
    dispatch!(Level::new(), _ => blend_planes(source, target, x, y, opacity));
}

#[inline(always)]
fn blend_planes(source: &Frame, target: &mut Frame, x: i64, y: i64, opacity: u8) {
    // Alpha planes are blended like colours, which is right when both frames have them.
    for plane in if target.alpha && source.alpha { source.planes() } else { COLOR_PLANES } {
        let (shift, from) = (halvings(plane), source.plane(plane));
        let (x, y, width, height) =
            (x >> shift, y >> shift, (target.width >> shift) as i64, (target.height >> shift) as i64);
        let (left, right) = (x.max(0), (x + from.width as i64).min(width));
        if left >= right {
            return;
        }
        let (columns, alpha) = ((left - x) as usize..(right - x) as usize, source.alpha_of(plane));
        let data = target.plane_mut(plane);
        for row in y.max(0)..(y + from.height as i64).min(height) {
            let under = &mut data[(row * width + left) as usize..][..columns.len()];
            let over = &from.row((row - y) as usize)[columns.clone()];
            match alpha.map(|alpha| &alpha.row((row - y) as usize)[columns.clone()]) {
                None if opacity == 255 => under.copy_from_slice(over),
                None => mix(under, over, opacity),
                Some(alpha) => {
                    for ((under, over), alpha) in under.iter_mut().zip(over).zip(alpha) {
                        *under =
                            share_of(*over, opacity).saturating_add(share_of(*under, 255 - share_of(*alpha, opacity)));
                    }
                }
            }
        }
    }
}

/// `share` of the way from `under` to `over`, rounded once so that equal values stay as they are.
#[inline(always)]
pub fn between(under: u8, over: u8, share: u8) -> u8 {
    let sum = u16::from(over)
        .wrapping_mul(share.into())
        .wrapping_add(u16::from(under).wrapping_mul((255 - share).into()))
        .wrapping_add(128);
    (sum.wrapping_add(sum >> 8) >> 8) as u8
}

#[inline(always)]
pub fn mix(under: &mut [u8], over: &[u8], share: u8) {
    under.iter_mut().zip(over).for_each(|(under, over)| *under = between(*under, *over, share));
}

/// Moves an opaque frame `share` of the way to one colour.
pub fn tint(frame: &mut Frame, color: [u8; 3], share: u8) {
    for plane in COLOR_PLANES {
        let values = frame.plane_mut(plane);
        dispatch!(Level::new(), _ => values.iter_mut().for_each(|value| *value = between(*value, color[plane], share)));
    }
}

/// A copy with transparency, showing only where `shape` does.
pub fn cut_out(source: &Frame, shape: &Frame) -> Frame {
    let mut result = shape.clone();
    for plane in shape.planes() {
        let Some(alpha) = shape.alpha_of(plane).filter(|_| source.planes().contains(&plane)) else { continue };
        let shares = source.plane(plane).data.iter().zip(alpha.data);
        result
            .plane_mut(plane)
            .iter_mut()
            .zip(shares)
            .for_each(|(value, (from, share))| *value = share_of(*from, *share));
    }
    result
}

/// A small opaque copy, from a few samples of each cell of `window`.
pub fn thumbnail(source: &Frame, window: Area, width: u32, height: u32) -> Frame {
    const SAMPLES: usize = 3;
    let mut small = Frame::new(width, height, false);
    for plane in COLOR_PLANES {
        let (from, shift) = (source.plane(plane), halvings(plane));
        let (part, width, height) = (
            window.scaled(1.0 / f64::from(1 << shift), 1.0 / f64::from(1 << shift)),
            width as usize >> shift,
            height as usize >> shift,
        );
        let places = |start: f64, length: f64, cells: usize, limit: usize| -> Vec<usize> {
            (0..cells * SAMPLES)
                .map(|at| ((start + (at as f64 + 0.5) * length / (cells * SAMPLES) as f64) as usize).min(limit - 1))
                .collect()
        };
        let (columns, rows) =
            (places(part.x, part.width, width, from.width), places(part.y, part.height, height, from.height));
        for (out, rows) in small.plane_mut(plane).chunks_exact_mut(width).zip(rows.chunks_exact(SAMPLES)) {
            for (value, columns) in out.iter_mut().zip(columns.chunks_exact(SAMPLES)) {
                let sum: usize = rows.iter().flat_map(|y| columns.iter().map(|x| usize::from(from.row(*y)[*x]))).sum();
                *value = ((sum + SAMPLES * SAMPLES / 2) / (SAMPLES * SAMPLES)) as u8;
            }
        }
    }
    small
}
