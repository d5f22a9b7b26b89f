//! One pass over a clip: where it is black, blank or frozen, where it cuts, and a few of its frames.

use std::ops::Range;

use super::picture::Thumb;
use crate::error::Result;
use crate::media::clip::{ClipReader, ClipView};
use crate::media::frame::Frame;
use crate::media::sound::runs;
use crate::parallel;

pub const SAMPLES_PER_SECOND: f64 = 8.0;
/// Against the start of a still stretch, not the frame before, so that slow motion adds up.
const FROZEN_PIXELS: usize = 2;
const CUT_DISTANCE: f64 = 28.0;
const MAX_DECODERS: usize = 4;

#[derive(Default)]
pub struct Footage {
    pub black: Vec<Range<f64>>,
    pub blank: Vec<Range<f64>>,
    pub frozen: Vec<Range<f64>>,
    pub cuts: Vec<f64>,
    pub(super) first: Option<Thumb>,
    /// One for each time that was asked for.
    pub frames: Vec<Frame>,
}

impl Footage {
    /// `times` are in order. Unless `thorough`, only their frames are read.
    pub fn scan(view: ClipView, times: &[f64], thorough: bool) -> Result<Self> {
        let (count, step_s) = (view.frame_count(), 1.0 / view.fps);
        let wanted: Vec<u64> = times.iter().map(|time| ((time / step_s).round() as u64).min(count - 1)).collect();
        let mut indices = if thorough { (0..count).collect() } else { wanted.clone() };
        indices.dedup();
        let read = |indices: Vec<u64>| {
            let (mut reader, wanted) = (ClipReader::new(view.clone()), &wanted);
            indices.into_iter().map(move |index| {
                let frame = reader.frame(index)?;
                let kept: Vec<_> = wanted.iter().filter(|wanted| **wanted == index).map(|_| frame.clone()).collect();
                Ok((index as f64 * step_s, thorough.then(|| Thumb::of_frame(frame)), kept))
            })
        };
        let samples: Box<dyn Iterator<Item = Result<_>>> = if view.rough {
            // Without B-frames each frame waits for the last, so only separate decoders fill the cores.
            let share = indices.len().div_ceil(parallel::cores().min(MAX_DECODERS)).max(1);
            let parts = indices.chunks(share).map(<[_]>::to_vec).collect();
            let decoded = parallel::consume(parts, |part| read(part).collect::<Result<Vec<_>>>());
            let decoded = decoded.into_iter().collect::<Result<Vec<_>>>()?;
            Box::new(decoded.into_iter().flatten().map(Ok))
        } else {
            Box::new(read(indices))
        };
        let (mut footage, mut black, mut blank) = (Self::default(), Vec::new(), Vec::new());
        let (mut still_since, mut previous) = (None::<(f64, Thumb)>, None::<(Thumb, f64)>);
        for sample in samples {
            let (time_s, thumb, kept) = sample?;
            footage.frames.extend(kept);
            let Some(thumb) = thumb else { continue };
            black.push(thumb.is_black());
            blank.push(thumb.is_blank() && !thumb.is_black());
            match &still_since {
                Some((since, anchor)) if thumb.changed_pixels(anchor) <= FROZEN_PIXELS && !thumb.is_blank() => {
                    footage.frozen.pop_if(|span| span.start == *since);
                    footage.frozen.push(*since..time_s + step_s);
                }
                _ => still_since = Some((time_s, thumb.clone())),
            }
            let (jump, usual) =
                previous.as_ref().map_or((0.0, 0.0), |(before, usual)| (thumb.distance(before), *usual));
            if jump > CUT_DISTANCE.max(2.5 * usual) {
                footage.cuts.push(time_s);
            }
            footage.first.get_or_insert_with(|| thumb.clone());
            previous = Some((thumb, jump));
        }
        Ok(Self { black: runs(black, step_s, 0.0), blank: runs(blank, step_s, 0.0), ..footage })
    }
}

/// The spans that last at least `seconds`, with their lengths.
pub(super) fn lasting(spans: &[Range<f64>], seconds: f64) -> impl Iterator<Item = (f64, f64)> {
    spans.iter().map(|span| (span.start, span.end - span.start)).filter(move |(_, length)| *length >= seconds - 1e-6)
}
