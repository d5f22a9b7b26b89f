//! One worker's open stills and clips. They stay open from one segment to the next, so that a
//! scene's tail under the next transition is not decoded twice.

use std::sync::Arc;

use super::resample::MAX_STEP;
use super::sources::{COMFORTABLE_STEP, Need, Pyramid, Sources};
use crate::error::Result;
use crate::media::clip::{ClipReader, ClipView};
use crate::media::even;
use crate::media::frame::Frame;
use crate::plan::Asset;

enum Feed {
    Still(Arc<Pyramid>),
    Clip(Box<ClipReader>),
}

struct Open {
    asset: Asset,
    need: Need,
    /// The frame of the cut at which it starts: two showings of one clip need two decoders.
    start: i64,
    feed: Feed,
    used: bool,
}

pub struct Feeds<'a> {
    pub sources: &'a Sources,
    fps: u32,
    open: Vec<Open>,
}

impl<'a> Feeds<'a> {
    pub fn new(sources: &'a Sources, fps: u32) -> Self {
        Self { sources, fps, open: Vec::new() }
    }

    /// Closes what the last frame did not show.
    pub fn tidy(&mut self) {
        self.open.retain_mut(|open| std::mem::take(&mut open.used));
    }

    /// The needed part of the asset, `index` frames after `start`, at a size that suits `zoom`.
    pub fn frame(&mut self, asset: &Asset, need: &Need, start: i64, index: i64, zoom: f64) -> Result<&Frame> {
        let position =
            self.open.iter().position(|open| open.start == start && open.asset == *asset && open.need == *need);
        if position.is_none() {
            let feed = match asset.info.video {
                Some(_) => Feed::Clip(ClipReader::new(self.view(asset, need)?).into()),
                None => Feed::Still(self.sources.still(asset, need)?),
            };
            self.open.push(Open { asset: asset.clone(), need: need.clone(), start, feed, used: true });
        }
        let last = self.open.len() - 1;
        let open = &mut self.open[position.unwrap_or(last)];
        open.used = true;
        match &mut open.feed {
            Feed::Clip(reader) => reader.frame(index as u64),
            Feed::Still(pyramid) => {
                let suits = |copy: &&Frame| copy.width as f64 <= need.size.0 * zoom * COMFORTABLE_STEP;
                Ok(pyramid.iter().find(suits).unwrap_or(&pyramid[pyramid.len() - 1]))
            }
        }
    }

    /// We enlarge, which keeps the pipe narrow; ffmpeg reduces, which does too.
    fn view(&self, asset: &Asset, need: &Need) -> Result<ClipView> {
        let mut view = ClipView {
            path: self.sources.path(&asset.hash)?.into(),
            info: asset.info.clone(),
            crop: need.crop,
            size: (2, 2),
            start_s: asset.start_s,
            speed: asset.speed,
            fps: self.fps.into(),
            preview: false,
            rough: false,
        };
        let (native, zoom) = (view.native_size(), need.zoom.min(MAX_STEP - 0.1));
        let small_enough = |own: u32, shown: f64| f64::from(own) <= shown * (MAX_STEP - 0.1);
        let as_it_is = small_enough(native.0, need.size.0) && small_enough(native.1, need.size.1);
        view.size = if as_it_is { native } else { (even(need.size.0 * zoom), even(need.size.1 * zoom)) };
        Ok(view)
    }
}
