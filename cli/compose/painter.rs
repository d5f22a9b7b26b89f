//! Draws the frames of a segment.

use super::feeds::Feeds;
use super::pixels::{Brush, Spot, blend, thumbnail, tint, whole};
use super::segment::{Segment, Showing};
use super::sources::{Need, Sources};
use super::sprites::Sprites;
use super::transition;
use crate::error::{Error, Result};
use crate::media::frame::{COLOR_PLANES, Frame, halvings, to_yuv};
use crate::media::{Area, even};
use crate::plan::{Canvas, Picture, Placed};
use crate::scenario::{Color, Fill, Fit};
use crate::text::canvas;

pub struct Painter<'a> {
    feeds: Feeds<'a>,
    brush: Brush,
    gradients: Vec<(Fill, Frame)>,
    /// The finished frame, and the two pictures of a transition.
    frames: [Frame; 3],
}

impl<'a> Painter<'a> {
    pub fn new(sources: &'a Sources, canvas: &Canvas) -> Self {
        let frames = [(); 3].map(|()| Frame::new(canvas.width, canvas.height, false));
        Self { feeds: Feeds::new(sources, canvas.fps), brush: Brush::default(), gradients: Vec::new(), frames }
    }

    pub fn paint(&mut self, segment: &Segment, deliver: impl FnMut(&Frame) -> Result<()>) -> Result<()> {
        self.paint_over(segment, |painter, index, frames| painter.scenery(segment, index, frames), deliver)
    }

    /// Draws the segment's layers on what `under` leaves in the first of the frames.
    pub(super) fn paint_over(
        &mut self,
        segment: &Segment,
        under: impl Fn(&mut Self, i64, &mut [Frame; 3]) -> Result<()>,
        mut deliver: impl FnMut(&Frame) -> Result<()>,
    ) -> Result<()> {
        let mut frames = std::mem::take(&mut self.frames);
        let mut sprites = Sprites::new(segment);
        let painted = (0..segment.frames()).try_for_each(|index| {
            under(self, index, &mut frames)?;
            sprites.draw(index, &mut self.feeds, &mut self.brush, &mut frames[0])?;
            self.feeds.tidy();
            deliver(&frames[0])
        });
        self.frames = frames;
        painted
    }

    fn scenery(&mut self, segment: &Segment, index: i64, [out, leaving, entering]: &mut [Frame; 3]) -> Result<()> {
        let span = segment
            .spans
            .iter()
            .find(|span| span.frames.contains(&index))
            .ok_or_else(|| Error::bug("a frame is in no scene"))?;
        let into_scene = index - span.showing.1;
        let Some((entry, before)) = span.entry.as_ref().filter(|(entry, _)| into_scene < entry.frames) else {
            return self.picture(segment, &span.showing, index, out);
        };
        match before {
            Some(before) => self.picture(segment, before, index, leaving)?,
            None => tint(leaving, to_yuv(entry.color), 255),
        }
        self.picture(segment, &span.showing, index, entering)?;
        transition::draw(*entry, into_scene, leaving, entering, out, &mut self.brush);
        Ok(())
    }

    fn picture(&mut self, segment: &Segment, (picture, start): &Showing, index: i64, out: &mut Frame) -> Result<()> {
        self.show(picture, segment.at.start + start, index - start, out)
    }

    /// Frame `index` of a picture. A clip's decoder stays open for as long as `start` is the same.
    pub(super) fn show(&mut self, picture: &Picture, start: i64, index: i64, out: &mut Frame) -> Result<()> {
        let hides_ground =
            |pane: &Placed| pane.area == whole(out) && pane.fit != Fit::Contain && !pane.asset.info.alpha;
        if !picture.panes.iter().any(hides_ground) {
            self.ground(&picture.ground, out);
        }
        picture.panes.iter().try_for_each(|pane| self.pane(pane, picture.ground.0[0], start, index, out))
    }

    fn ground(&mut self, fill: &Fill, out: &mut Frame) {
        if let [color] = fill.0[..] {
            return tint(out, to_yuv(color), 255);
        }
        if self.gradients.iter().all(|(known, _)| known != fill) {
            self.gradients.truncate(1);
            let picture = canvas::gradient(fill, out.width as u32, out.height as u32);
            self.gradients.insert(0, (fill.clone(), Frame::from_picture(&picture.into())));
        }
        self.gradients
            .iter()
            .filter(|(known, _)| known == fill)
            .for_each(|(_, gradient)| blend(gradient, out, 0, 0, 255));
    }

    fn pane(&mut self, pane: &Placed, ground: Color, start: i64, index: i64, out: &mut Frame) -> Result<()> {
        let (ratio, area_ratio) = (pane.asset.info.ratio(), pane.area.width / pane.area.height);
        let (crop, spot) = match pane.fit {
            Fit::Cover => (Area::cover(ratio, area_ratio, pane.focus), Spot::from(pane.area)),
            Fit::Contain | Fit::Blur => (Area::WHOLE, pane.area.contain(ratio).into()),
        };
        let ((widest, closest), [zoom, x, y]) = (pane.camera.zooms(), pane.camera.pose(index));
        let need =
            Need { crop, size: (spot.width as f64 * widest, spot.height as f64 * widest), zoom: closest / widest };
        let source = self.feeds.frame(&pane.asset, &need, start, index, zoom / widest)?;
        let filled = whole(source);
        if pane.fit == Fit::Blur {
            let mut flat = Frame::default();
            if source.alpha {
                flat.reshape(source.width, source.height, false);
                tint(&mut flat, to_yuv(ground), 255);
                blend(source, &mut flat, 0, 0, 255);
            }
            let source = if source.alpha { &flat } else { source };
            let behind = blurred(
                source,
                Area::cover(ratio, area_ratio, pane.focus).scaled(filled.width, filled.height),
                area_ratio,
            );
            self.brush.draw(&behind, whole(&behind), out, pane.area.into(), 255);
        }
        self.brush.draw(source, filled.align(filled.width / zoom, filled.height / zoom, [x, y]), out, spot, 255);
        Ok(())
    }
}

/// Blurring a tiny copy and enlarging it looks the same as blurring the frame, for a hundredth of the work.
pub fn blurred(source: &Frame, window: Area, ratio: f64) -> Frame {
    const SIDE: f64 = 120.0;
    let mut small = thumbnail(source, window, even(SIDE * ratio.sqrt()), even(SIDE / ratio.sqrt()));
    for plane in COLOR_PLANES {
        let width = small.width >> halvings(plane);
        canvas::blur(small.plane_mut(plane), width, 4 >> halvings(plane));
    }
    tint(&mut small, to_yuv(Color::BLACK), 60);
    small
}
