//! Paints stretches of clips one after another, under captions: the picture of an edit.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use super::painter::Painter;
use super::segment::Segment;
use super::sources::Sources;
use crate::error::Result;
use crate::hash::Hash;
use crate::media::frame::Frame;
use crate::plan::{Canvas, Content, Layer, Picture};

/// Layers are sorted out for this many frames at a time, so that a frame's cost does not grow with the reel.
const STRETCH: i64 = 1800;

pub struct Run {
    pub picture: Picture,
    /// Counted from the clip's start. Runs of one clip share a decoder.
    pub frames: Range<i64>,
}

pub struct Reel {
    pub canvas: Canvas,
    pub runs: Vec<Run>,
    pub layers: Vec<Layer>,
    /// The clips and fonts, by the hashes that the runs and layers use.
    pub files: HashMap<Hash, PathBuf>,
}

impl Reel {
    pub fn paint(&self, mut deliver: impl FnMut(&Frame) -> Result<()>) -> Result<()> {
        let sources = Sources::new(self.files.clone());
        // A missing font is found now, not an hour in.
        for layer in &self.layers {
            if let Content::Text(lettering) = &layer.content {
                sources.fonts.fingerprint(&lettering.text.text, &lettering.text.typeface)?;
            }
        }
        let (mut painter, mut done) = (Painter::new(&sources, &self.canvas), 0);
        for Run { picture, frames } in &self.runs {
            for first in frames.clone().step_by(STRETCH as usize) {
                let at = done..done + STRETCH.min(frames.end - first);
                let layers = self.layers.iter().filter_map(|layer| layer.within(&at)).collect();
                done = at.end;
                let segment = Segment { at, canvas: self.canvas, spans: Vec::new(), layers };
                painter.paint_over(
                    &segment,
                    |painter, index, [out, ..]| painter.show(picture, 0, first + index, out),
                    &mut deliver,
                )?;
            }
        }
        Ok(())
    }
}
