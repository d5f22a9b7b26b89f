//! Scales a window of one plane to sub-pixel precision: a separable Catmull-Rom cubic, on
//! portable SIMD.
//!
//! All arithmetic is in wrapping 16-bit integers, so every processor gives the same pixels.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64, u16x32};

use crate::media::Area;
use crate::media::frame::Plane;

/// The most source pixels for each target pixel. Eight targets must find their taps in 16 bytes,
/// and a four-tap filter would alias beyond this anyway.
pub const MAX_STEP: f64 = 1.5;

/// Weights add up to 1 << SHIFT.
const SHIFT: u32 = 7;
/// Lifts a sum clear of the cubic's undershoot, so that it can be shifted as unsigned.
const LIFT: u16 = 32;
const BIAS: u16 = (LIFT << SHIFT) + (1 << (SHIFT - 1));
const LANES: usize = 32;
/// Edge pixels are repeated this far on both sides of a row.
const PAD: usize = 64;

/// The first of four taps, and their weights in two's complement.
fn taps(position: f64) -> (isize, [u16; 4]) {
    let (whole, t) = (position.floor(), position - position.floor());
    let scale = f64::from(1 << SHIFT);
    let [before, after] =
        [-0.5 * t * (1.0 - t) * (1.0 - t), -0.5 * t * t * (1.0 - t)].map(|weight| (weight * scale).round() as i16);
    // The inner two are chosen so that rounding changes neither the sum nor the position.
    let second = (t * scale).round() as i16 + before - 2 * after;
    (whole as isize - 1, [before, (1 << SHIFT) - before - second - after, second, after].map(|weight| weight as u16))
}

/// How to make 32 neighbouring target pixels of any row.
struct Block {
    /// Where each eight of them read their 16 bytes.
    loads: [usize; 4],
    /// Byte positions of taps 0 and 1, and of taps 2 and 3.
    picks: [[u8; 2 * LANES]; 2],
    weights: [[u16; LANES]; 4],
}

#[derive(Default)]
pub struct Resampler {
    blocks: Vec<Block>,
    row: Vec<u8>,
    line: Vec<u8>,
}

/// Rows of `width` pixels that are `stride` apart.
pub struct Target<'a> {
    pub data: &'a mut [u8],
    pub stride: usize,
    pub width: usize,
    pub height: usize,
}

impl Resampler {
    /// `window` is in the source's pixels.
    pub fn scale(&mut self, source: Plane, window: Area, target: Target) {
        let exact = window.width == target.width as f64 && window.height == target.height as f64;
        if exact && window.x.fract() == 0.0 && window.y.fract() == 0.0 {
            for (y, row) in target.data.chunks_mut(target.stride).take(target.height).enumerate() {
                row[..target.width]
                    .copy_from_slice(&source.row(window.y as usize + y)[window.x as usize..][..target.width]);
            }
            return;
        }
        self.plan_columns(source.width, window, target.width);
        self.row.resize(source.width + 2 * PAD, 0);
        self.line.resize(self.blocks.len() * LANES, 0);
        dispatch!(Level::new(), simd => self.rows(simd, source, window, target));
    }

    fn plan_columns(&mut self, source_width: usize, window: Area, width: usize) {
        let step = window.width / width as f64;
        let column =
            |x: usize| taps((window.x + (x.min(width - 1) as f64 + 0.5) * step - 0.5).clamp(-1.0, source_width as f64));
        self.blocks.clear();
        self.blocks.extend((0..width).step_by(LANES).map(|first| {
            let mut block = Block { loads: [0; 4], picks: [[0; 2 * LANES]; 2], weights: [[0; LANES]; 4] };
            for lane in 0..LANES {
                let (start, weights) = column(first + lane);
                let start = (start + PAD as isize) as usize;
                if lane % 8 == 0 {
                    block.loads[lane / 8] = start;
                }
                for (tap, weight) in weights.into_iter().enumerate() {
                    block.picks[tap / 2][2 * lane + tap % 2] = (start - block.loads[lane / 8] + tap).min(15) as u8;
                    block.weights[tap][lane] = weight;
                }
            }
            block
        }));
    }

    #[inline(always)]
    fn rows<S: Simd>(&mut self, simd: S, source: Plane, window: Area, target: Target) {
        let step = window.height / target.height as f64;
        let columns = (window.x - 3.0).max(0.0) as usize..((window.right() + 3.0) as usize).min(source.width);
        for (y, out) in target.data.chunks_mut(target.stride).take(target.height).enumerate() {
            let (first, weights) = taps(window.y + (y as f64 + 0.5) * step - 0.5);
            let row =
                |tap: isize| &source.row((first + tap).clamp(0, source.height as isize - 1) as usize)[columns.clone()];
            down(
                simd,
                [row(0), row(1), row(2), row(3)],
                weights,
                &mut self.row[PAD + columns.start..PAD + columns.end],
            );
            let (left, right) = (self.row[PAD], self.row[PAD + source.width - 1]);
            self.row[..PAD].fill(left);
            self.row[PAD + source.width..].fill(right);
            across(simd, &self.row, &self.blocks, &mut self.line);
            out[..target.width].copy_from_slice(&self.line[..target.width]);
        }
    }
}

#[inline(always)]
fn finish<S: Simd>(sum: u16x32<S>) -> u16x32<S> {
    ((sum + BIAS) >> SHIFT).saturating_sub(LIFT)
}

#[inline(always)]
fn down<S: Simd>(simd: S, rows: [&[u8]; 4], weights: [u16; 4], out: &mut [u8]) {
    const WIDE: usize = 2 * LANES;
    if out.len() < WIDE {
        for (x, value) in out.iter_mut().enumerate() {
            let sum =
                (0..4).fold(BIAS, |sum, tap| sum.wrapping_add(u16::from(rows[tap][x]).wrapping_mul(weights[tap])));
            *value = (sum >> SHIFT).saturating_sub(LIFT).min(255) as u8;
        }
        return;
    }
    // The last step overlaps the one before, which leaves no remainder.
    for x in (0..out.len()).step_by(WIDE) {
        let x = x.min(out.len() - WIDE);
        let (mut low, mut high) = (u16x32::splat(simd, 0), u16x32::splat(simd, 0));
        for tap in 0..4 {
            let (first, second) = u8x64::from_slice(simd, &rows[tap][x..x + WIDE]).widen();
            (low, high) = (low + first * weights[tap], high + second * weights[tap]);
        }
        finish(low).saturating_narrow(finish(high)).store_slice(&mut out[x..x + WIDE]);
    }
}

#[inline(always)]
fn across<S: Simd>(simd: S, row: &[u8], blocks: &[Block], out: &mut [u8]) {
    for (block, out) in blocks.iter().zip(out.chunks_exact_mut(LANES)) {
        let [a, b, c, d] = block.loads;
        let low = u8x16::from_slice(simd, &row[a..a + 16]).combine(u8x16::from_slice(simd, &row[b..b + 16]));
        let high = u8x16::from_slice(simd, &row[c..c + 16]).combine(u8x16::from_slice(simd, &row[d..d + 16]));
        let (bytes, mut sum) = (low.combine(high), u16x32::splat(simd, 0));
        for pair in 0..2 {
            let picked: u16x32<S> =
                bytes.swizzle_dyn_within_blocks(u8x64::from_slice(simd, &block.picks[pair])).bitcast();
            sum += (picked & 0xff) * u16x32::from_slice(simd, &block.weights[2 * pair]);
            sum += (picked >> 8) * u16x32::from_slice(simd, &block.weights[2 * pair + 1]);
        }
        let (first, second) = finish(sum).split();
        first.saturating_narrow(second).store_slice(out);
    }
}
