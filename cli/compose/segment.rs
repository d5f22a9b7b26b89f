//! Cuts the timeline into pieces that are encoded and cached apart.

use std::ops::Range;

use serde::Serialize;

use crate::plan::{Asset, Canvas, Content, Entry, Layer, Picture, Timeline};

/// Shorter pieces confuse the joiner's decoding times.
const SHORTEST: i64 = 4;
/// Bounds what an edit to one caption redraws, and lets all cores share a long scene.
const LONGEST_S: f64 = 5.0;

/// A picture, and the frame at which its time on screen starts.
pub type Showing = (Picture, i64);

/// Part of one scene.
#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub frames: Range<i64>,
    pub showing: Showing,
    /// The transition in, with the picture that runs on under it, if it touches these frames.
    pub entry: Option<(Entry, Option<Showing>)>,
}

/// All that decides a piece's pixels, with frames counted from its own start. The renderer sees
/// nothing else, so its hash is a sound cache key wherever in a cut the piece falls.
#[derive(Clone, Debug, Serialize)]
pub struct Segment {
    #[serde(skip)]
    pub at: Range<i64>,
    pub canvas: Canvas,
    pub spans: Vec<Span>,
    pub layers: Vec<Layer>,
}

impl Segment {
    pub fn of(timeline: &Timeline, at: Range<i64>) -> Self {
        let shots = &timeline.shots;
        let showing = |index: usize| (shots[index].picture.clone(), shots[index].start - at.start);
        let touched =
            shots.iter().enumerate().filter(|(_, shot)| shot.start < at.end && shot.start + shot.frames > at.start);
        let spans = touched.map(|(index, shot)| Span {
            frames: shot.start.max(at.start) - at.start..(shot.start + shot.frames).min(at.end) - at.start,
            showing: showing(index),
            entry: shot
                .entry
                .filter(|entry| shot.start + entry.frames > at.start)
                .map(|entry| (entry, index.checked_sub(1).map(showing))),
        });
        let layers = timeline.layers.iter().filter_map(|layer| layer.within(&at)).collect();
        Self { canvas: timeline.canvas, spans: spans.collect(), layers, at }
    }

    pub fn frames(&self) -> i64 {
        self.at.end - self.at.start
    }

    pub fn shows_only_stills(&self) -> bool {
        self.spans.iter().all(|span| span.entry.is_none()) && self.assets().all(|asset| asset.info.video.is_none())
    }

    pub fn assets(&self) -> impl Iterator<Item = &Asset> {
        let leaving = self.spans.iter().filter_map(|span| span.entry.as_ref()?.1.as_ref());
        let panes = self.spans.iter().map(|span| &span.showing).chain(leaving).flat_map(|(picture, _)| &picture.panes);
        let overlaid = self
            .layers
            .iter()
            .filter_map(|layer| if let Content::Media { asset, .. } = &layer.content { Some(asset) } else { None });
        panes.map(|pane| &pane.asset).chain(overlaid)
    }
}

/// With `apart`, a transition is a piece of its own, so that changing a scene redraws only the
/// start of the next. At draft quality that is not worth starting another encoder for.
pub fn split(timeline: &Timeline, range: Range<i64>, apart: bool) -> Vec<Segment> {
    let longest = timeline.canvas.frames(LONGEST_S);
    let mut edges = vec![range.start];
    for shot in &timeline.shots {
        let (body, end) =
            (shot.start + shot.entry.filter(|_| apart).map_or(0, |entry| entry.frames), shot.start + shot.frames);
        let pieces = ((end - body + longest - 1) / longest).max(1);
        for edge in (0..=pieces).map(|piece| body + (end - body) * piece / pieces) {
            let room_in_scene = edge == end || end - edge >= SHORTEST;
            if edge - edges[edges.len() - 1] >= SHORTEST && range.end - edge >= SHORTEST && room_in_scene {
                edges.push(edge);
            }
        }
    }
    edges.push(range.end);
    edges.windows(2).map(|pair| Segment::of(timeline, pair[0]..pair[1])).collect()
}
