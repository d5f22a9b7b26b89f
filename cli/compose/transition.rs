//! Goes from one picture to the next.

use fearless_simd::{Level, dispatch};

use super::pixels::{Brush, between, blend, mix, tint, to_share, whole};
use crate::media::frame::{COLOR_PLANES, Frame, halvings, to_yuv};
use crate::plan::Entry;
use crate::scenario::{Direction, Easing, Effect};
use crate::text::canvas::{blur_across, blur_down};

/// Draws frame `index` of the transition into `out`. Every frame of it shows some of both pictures.
pub fn draw(entry: Entry, index: i64, leaving: &Frame, entering: &Frame, out: &mut Frame, brush: &mut Brush) {
    let progress = (index + 1) as f64 / (entry.frames + 1) as f64;
    let eased = Easing::EaseInOut.apply(progress);
    match entry.effect {
        Effect::Cut | Effect::Fade => {
            blend(leaving, out, 0, 0, 255);
            blend(entering, out, 0, 0, to_share(progress));
        }
        Effect::Dip => {
            blend(if progress < 0.5 { leaving } else { entering }, out, 0, 0, 255);
            // It rests on the colour for a moment, so that some frame reaches it.
            tint(out, to_yuv(entry.color), to_share(((1.0 - (2.0 * progress - 1.0).abs()) * 1.15).min(1.0)));
        }
        Effect::Slide => push(entry.direction, eased, leaving, entering, out),
        Effect::Wipe => {
            blend(leaving, out, 0, 0, 255);
            dispatch!(Level::new(), _ => wipe(entry.direction, eased, entering, out));
        }
        Effect::Zoom => {
            let (frame, spot) = (whole(out), whole(out).into());
            let closer = |zoom: f64| frame.align(frame.width / zoom, frame.height / zoom, [0.5, 0.5]);
            brush.draw(leaving, closer(1.0 + 0.9 * Easing::EaseIn.apply(progress) + 0.2 * progress), out, spot, 255);
            let share = to_share(Easing::EaseInOut.apply((progress - 0.25) * 2.0));
            brush.draw(
                entering,
                closer(1.0 + 0.9 * Easing::EaseIn.apply(1.0 - progress) + 0.2 * (1.0 - progress)),
                out,
                spot,
                share,
            );
        }
        Effect::Whip => {
            push(entry.direction, Easing::EaseInOut.apply(eased), leaving, entering, out);
            let speed = (4.0 * progress * (1.0 - progress)).powi(3);
            for plane in COLOR_PLANES {
                let width = out.width >> halvings(plane);
                let (blur, side): (fn(&mut [u8], usize, usize), _) = match entry.direction {
                    Direction::Left | Direction::Right => (blur_across, width),
                    Direction::Up | Direction::Down => (blur_down, out.height >> halvings(plane)),
                };
                blur(out.plane_mut(plane), width, ((side as f64 * 0.08 * speed) as usize).min(120));
            }
        }
    }
}

fn push(direction: Direction, progress: f64, leaving: &Frame, entering: &Frame, out: &mut Frame) {
    let (width, height) = (out.width as i64, out.height as i64);
    let (x, y) = match direction {
        Direction::Left => (-width, 0),
        Direction::Right => (width, 0),
        Direction::Up => (0, -height),
        Direction::Down => (0, height),
    };
    let [moved_x, moved_y] = [x, y].map(|whole| (whole as f64 * progress / 2.0).round() as i64 * 2);
    blend(leaving, out, moved_x, moved_y, 255);
    blend(entering, out, moved_x - x, moved_y - y, 255);
}

#[inline(always)]
fn wipe(direction: Direction, progress: f64, entering: &Frame, out: &mut Frame) {
    const SOFTNESS: f64 = 0.08;
    let share = |at: usize, side: usize| {
        let along = (at as f64 + 0.5) / side as f64;
        let behind_edge = progress * (1.0 + SOFTNESS)
            - if matches!(direction, Direction::Left | Direction::Up) { 1.0 - along } else { along };
        to_share(Easing::EaseInOut.apply(behind_edge / SOFTNESS))
    };
    for plane in COLOR_PLANES {
        let from = entering.plane(plane);
        let shares: Vec<u8> = (0..from.width).map(|x| share(x, from.width)).collect();
        for (y, row) in out.plane_mut(plane).chunks_exact_mut(from.width).enumerate() {
            if matches!(direction, Direction::Up | Direction::Down) {
                mix(row, from.row(y), share(y, from.height));
                continue;
            }
            for ((under, over), share) in row.iter_mut().zip(from.row(y)).zip(&shares) {
                *under = between(*under, *over, *share);
            }
        }
    }
}
