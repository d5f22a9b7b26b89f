//! How the window moves over a picture.

use serde::Serialize;

use crate::scenario::{Easing, Motion, Move, Pose};

/// A slow move changes the zoom by this much a second, within bounds that keep it visible and calm.
const DRIFT_PER_SECOND: f64 = 0.03;
const PUNCH_S: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Camera {
    /// From frame `first` to frame `last` of the picture's time on screen.
    Glide {
        from: Pose,
        to: Pose,
        easing: Easing,
        first: f64,
        last: f64,
    },
    Shake {
        reach: f64,
        fps: f64,
    },
}

impl Camera {
    pub const FIXED: Self = Self::Glide { from: CENTER, to: CENTER, easing: Easing::Linear, first: 0.0, last: 1.0 };

    /// `aim` is where in the filled frame a zoom heads, and `frames` how long the picture shows.
    pub fn new(motion: Motion, aim: [f64; 2], frames: i64, fps: f64) -> Self {
        let (last, amount) = ((frames - 1).max(1) as f64, motion.amount.unwrap_or(1.0));
        let glide = |from, to| Self::Glide { from, to, easing: motion.easing.unwrap_or_default(), first: 0.0, last };
        let near = 1.0 + amount * (DRIFT_PER_SECOND * frames as f64 / fps).clamp(0.05, 0.16);
        let ([x, y], pan) = (aim, 1.0 + 0.12 * amount);
        match motion.named {
            None => glide(motion.from.unwrap_or(CENTER), motion.to.unwrap_or(CENTER)),
            Some(Move::None) => Self::FIXED,
            Some(Move::ZoomIn) => glide([1.0, x, y], [near, x, y]),
            Some(Move::ZoomOut) => glide([near, x, y], [1.0, x, y]),
            Some(Move::PanLeft) => glide([pan, 0.95, y], [pan, 0.05, y]),
            Some(Move::PanRight) => glide([pan, 0.05, y], [pan, 0.95, y]),
            Some(Move::PanUp) => glide([pan, x, 0.95], [pan, x, 0.05]),
            Some(Move::PanDown) => glide([pan, x, 0.05], [pan, x, 0.95]),
            Some(Move::PunchIn) => {
                let first = motion.at_s.unwrap_or(0.0) * fps;
                let easing = motion.easing.unwrap_or(Easing::EaseOut);
                Self::Glide {
                    from: [1.0, x, y],
                    to: [1.0 + 0.2 * amount, x, y],
                    easing,
                    first,
                    last: first + PUNCH_S * fps,
                }
            }
            Some(Move::Shake) => Self::Shake { reach: 0.04 * amount, fps },
        }
    }

    pub fn pose(self, frame: i64) -> Pose {
        match self {
            Self::Glide { from, to, easing, first, last } => {
                let along = easing.apply((frame as f64 - first) / (last - first));
                [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * along)
            }
            Self::Shake { reach, fps } => {
                // Unrelated frequencies, so that it never looks like a loop.
                let wave =
                    |rates: [f64; 2]| rates.map(|rate| (rate * frame as f64 / fps).sin() / 4.0).iter().sum::<f64>();
                [1.0 + reach, 0.5 + wave([17.0, 39.7]), 0.5 + wave([23.3, 31.1])]
            }
        }
    }

    /// The least and the most that it zooms.
    pub fn zooms(self) -> (f64, f64) {
        match self {
            Self::Glide { from, to, .. } => (from[0].min(to[0]), from[0].max(to[0])),
            Self::Shake { reach, .. } => (1.0 + reach, 1.0 + reach),
        }
    }
}

const CENTER: Pose = [1.0, 0.5, 0.5];
