//! Measures of a picture, taken on a thumbnail, where grain has averaged out.

use image::DynamicImage;

use crate::compose::pixels::{thumbnail, whole};
use crate::error::Result;
use crate::media::Area;
use crate::media::frame::{COLOR_PLANES, Frame, LUMA};
use crate::media::still::Still;

const SIDE: u32 = 96;
/// In levels of 219. A night scene's lights and a pale product's edges are well above it.
const BLANK_CONTRAST: u8 = 7;
const BLACK_LEVEL: f64 = 28.0;

#[derive(Clone)]
pub struct Thumb(Frame);

impl Thumb {
    pub fn of_frame(frame: &Frame) -> Self {
        Self(thumbnail(frame, whole(frame), SIDE, SIDE))
    }

    pub fn of_still(still: &Still) -> Result<Self> {
        Ok(Self::of_picture(&still.region(Area::WHOLE, SIDE, SIDE)?))
    }

    fn of_picture(picture: &DynamicImage) -> Self {
        Self(Frame::from_picture(picture))
    }

    fn luma(&self) -> &[u8] {
        self.0.plane(LUMA).data
    }

    /// The widest spread of any plane, leaving out a few specks at each end.
    pub fn contrast(&self) -> u8 {
        let spread = |plane: usize| {
            let mut values = self.0.plane(plane).data.to_vec();
            let (specks, last) = (values.len() / 1500, values.len() - 1);
            let low = *values.select_nth_unstable(specks).1;
            *values.select_nth_unstable(last - specks).1 - low
        };
        self.0.planes().map(spread).max().unwrap_or(0)
    }

    pub fn is_blank(&self) -> bool {
        self.contrast() < BLANK_CONTRAST
    }

    pub fn is_black(&self) -> bool {
        mean(self.luma()) < BLACK_LEVEL && self.is_blank()
    }

    /// How many of its pixels differ visibly from `other`'s.
    pub fn changed_pixels(&self, other: &Self) -> usize {
        self.luma().iter().zip(other.luma()).filter(|(a, b)| a.abs_diff(**b) > 3).count()
    }

    /// The mean difference, in levels, over all three planes.
    pub fn distance(&self, other: &Self) -> f64 {
        let apart = |plane| {
            self.0
                .plane(plane)
                .data
                .iter()
                .zip(other.0.plane(plane).data)
                .map(|(a, b)| a.abs_diff(*b))
                .collect::<Vec<_>>()
        };
        COLOR_PLANES.map(|plane| mean(&apart(plane))).sum()
    }

    /// Correlation of the coarse shapes, which a regrade or a slight reframing leaves near 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let centred = |thumb: &Self| {
            let coarse = thumbnail(&thumb.0, whole(&thumb.0), SIDE / 3, SIDE / 3);
            let mut values = coarse.plane(LUMA).data.to_vec();
            crate::text::canvas::blur(&mut values, coarse.width, 1);
            let mean = mean(&values);
            values.into_iter().map(|value| f64::from(value) - mean).collect::<Vec<_>>()
        };
        let (a, b) = (centred(self), centred(other));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt().max(1e-9)
    }
}

fn mean(values: &[u8]) -> f64 {
    values.iter().map(|value| u64::from(*value)).sum::<u64>() as f64 / values.len() as f64
}
