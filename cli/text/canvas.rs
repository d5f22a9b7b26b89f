//! Small drawing steps that captions, cards and contact sheets share.

use resvg::tiny_skia::{self, FillRule, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Rect, Transform};

use super::{Block, Look, Marks};
use crate::media::frame::share_of;
use crate::scenario::{Color, Fill};

pub fn blank(width: u32, height: u32) -> Pixmap {
    Pixmap::new(width.max(1), height.max(1)).expect("the size is neither zero nor huge")
}

pub fn skia(Color([red, green, blue, alpha]): Color) -> tiny_skia::Color {
    tiny_skia::Color::from_rgba8(red, green, blue, alpha)
}

pub fn solid(color: Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(skia(color));
    paint
}

fn rounded(area: Rect, radius: f32) -> Option<Path> {
    let radius = radius.min(area.width() / 2.0).min(area.height() / 2.0);
    // Where the control points of a quarter circle lie, from the corner.
    let near = radius * 0.448;
    let (left, top, right, bottom) = (area.left(), area.top(), area.right(), area.bottom());
    let mut path = PathBuilder::new();
    path.move_to(left + radius, top);
    path.line_to(right - radius, top);
    path.cubic_to(right - near, top, right, top + near, right, top + radius);
    path.line_to(right, bottom - radius);
    path.cubic_to(right, bottom - near, right - near, bottom, right - radius, bottom);
    path.line_to(left + radius, bottom);
    path.cubic_to(left + near, bottom, left, bottom - near, left, bottom - radius);
    path.line_to(left, top + radius);
    path.cubic_to(left, top + near, left + near, top, left + radius, top);
    path.close();
    path.finish()
}

/// An empty `area` draws nothing.
pub fn fill_rounded(pixmap: &mut Pixmap, area: Option<Rect>, radius: f32, color: Color) {
    if let Some(path) = area.and_then(|area| rounded(area, radius)) {
        pixmap.fill_path(&path, &solid(color), FillRule::Winding, Transform::identity(), None);
    }
}

/// Lays `color` over the pixmap, as thickly as each pixel's coverage says.
pub fn fill_coverage(pixmap: &mut Pixmap, coverage: &[u8], Color([red, green, blue, opacity]): Color) {
    for (pixel, coverage) in pixmap.data_mut().as_chunks_mut::<4>().0.iter_mut().zip(coverage) {
        let alpha = share_of(*coverage, opacity);
        for (channel, ink) in pixel.iter_mut().zip([red, green, blue, 255]) {
            *channel = share_of(ink, alpha).saturating_add(share_of(*channel, 255 - alpha));
        }
    }
}

pub fn stamp(pixmap: &mut Pixmap, picture: &Pixmap, x: f32, y: f32) {
    pixmap.draw_pixmap(
        x.round() as i32,
        y.round() as i32,
        picture.as_ref(),
        &PixmapPaint::default(),
        Transform::identity(),
        None,
    );
}

/// Writes text with its top left corner at `x`, `y`.
pub fn write(pixmap: &mut Pixmap, block: &Block, look: &Look, x: f32, y: f32) {
    stamp(pixmap, &block.paint(look, &Marks::default()), x - block.margin(), y - block.margin());
}

/// The colour of a gradient, `along` from 0 to 1, before rounding.
fn gradient_at(Fill(stops): &Fill, along: f32) -> [f32; 3] {
    let at = along.clamp(0.0, 1.0) * (stops.len() - 1) as f32;
    let (from, to) = (stops[at.floor() as usize].0, stops[at.ceil() as usize].0);
    [0, 1, 2].map(|channel| f32::from(from[channel]) + (f32::from(to[channel]) - f32::from(from[channel])) * at.fract())
}

/// A gradient that runs down the picture and a little across.
pub fn gradient(fill: &Fill, width: u32, height: u32) -> image::RgbImage {
    let ramp: Vec<[u8; 3]> =
        (0..1024).map(|step| gradient_at(fill, step as f32 / 1023.0).map(|channel| channel.round() as u8)).collect();
    image::RgbImage::from_fn(width, height, |x, y| ramp[(x * 256 / width + y * 768 / height) as usize].into())
}

/// Averages each value with its neighbours within `radius` rows, repeating the edge rows.
pub fn blur_down(values: &mut [u8], width: usize, radius: usize) {
    let (source, height) = (values.to_vec(), values.len() / width);
    let row = |y: isize| &source[y.clamp(0, height as isize - 1) as usize * width..][..width];
    let (radius, reciprocal) = (radius as isize, 65536 / (2 * radius as u32 + 1) + 1);
    let mut sums = vec![0u32; width];
    for y in -radius - 1..radius {
        sums.iter_mut().zip(row(y)).for_each(|(sum, value)| *sum += u32::from(*value));
    }
    for (y, target) in (0..).zip(values.chunks_exact_mut(width)) {
        for (((value, sum), entering), leaving) in
            target.iter_mut().zip(&mut sums).zip(row(y + radius)).zip(row(y - radius - 1))
        {
            *sum = sum.wrapping_add(u32::from(*entering)).wrapping_sub(u32::from(*leaving));
            *value = (sum.wrapping_mul(reciprocal) >> 16).min(255) as u8;
        }
    }
}

/// As [`blur_down`], along the rows.
pub fn blur_across(values: &mut [u8], width: usize, radius: usize) {
    let (span, mut sums) = (2 * radius + 1, Vec::new());
    let reciprocal = 65536 / span as u32 + 1;
    for row in values.chunks_exact_mut(width) {
        let (before, after) = (std::iter::repeat_n(&row[0], radius + 1), std::iter::repeat_n(&row[width - 1], radius));
        let mut sum = 0u32;
        sums.clear();
        sums.extend(before.chain(&*row).chain(after).map(|value| {
            sum += u32::from(*value);
            sum
        }));
        for ((value, low), high) in row.iter_mut().zip(&sums).zip(&sums[span..]) {
            *value = (high.wrapping_sub(*low).wrapping_mul(reciprocal) >> 16).min(255) as u8;
        }
    }
}

/// Two box blurs each way, which is close to a Gaussian.
pub fn blur(values: &mut [u8], width: usize, radius: usize) {
    for _ in 0..2 {
        blur_across(values, width, radius);
        blur_down(values, width, radius);
    }
}
