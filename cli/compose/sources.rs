//! The takes that a render reads, and stills made ready for the resampler.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::resample::MAX_STEP;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::media::frame::Frame;
use crate::media::still::{self, Still};
use crate::media::{Area, even};
use crate::plan::Asset;
use crate::text::Fonts;

/// Beyond this many source pixels to a target pixel, the next smaller copy is used.
pub const COMFORTABLE_STEP: f64 = 1.25;
const _: () = assert!(COMFORTABLE_STEP * 1.1 < MAX_STEP);

/// The part of a take that is needed, and the widths at which all of that part would be shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub crop: Area,
    /// When zoomed out furthest.
    pub size: (f64, f64),
    /// How much closer it gets.
    pub zoom: f64,
}

/// Copies of a still from large to small, so that every zoom finds one near its own scale.
pub type Pyramid = Vec<Frame>;
type Pending = Arc<OnceLock<Result<Arc<Pyramid>>>>;

pub struct Sources {
    files: HashMap<Hash, PathBuf>,
    pub fonts: Fonts,
    /// The last few, shared so that two workers at a scene's two ends decode it once.
    stills: Mutex<VecDeque<(Hash, Need, Pending)>>,
}

impl Sources {
    pub fn new(files: HashMap<Hash, PathBuf>) -> Self {
        Self { fonts: Fonts::with_files(files.clone()), files, stills: Mutex::default() }
    }

    pub fn path(&self, hash: &Hash) -> Result<&Path> {
        self.files.get(hash).map(PathBuf::as_path).ok_or_else(|| Error::bug("a take was not handed to the renderer"))
    }

    pub fn still(&self, asset: &Asset, need: &Need) -> Result<Arc<Pyramid>> {
        const KEPT: usize = 4;
        let mut stills = self.stills.lock().map_err(Error::bug)?;
        let known = stills
            .iter()
            .find(|(hash, known, _)| *hash == asset.hash && known == need)
            .map(|(.., pending)| pending.clone());
        let pending = known.unwrap_or_else(|| {
            stills.truncate(KEPT - 1);
            stills.push_front((asset.hash.clone(), need.clone(), Pending::default()));
            stills[0].2.clone()
        });
        drop(stills);
        pending.get_or_init(|| self.prepare(asset, need).map(Arc::new)).clone()
    }

    fn prepare(&self, asset: &Asset, need: &Need) -> Result<Pyramid> {
        let still = Still::open_as(self.path(&asset.hash)?, &asset.info.format)?;
        let own = need.crop.scaled(asset.info.width.into(), asset.info.height.into());
        let closest = (need.size.0 * need.zoom, need.size.1 * need.zoom);
        // Pixels that are near enough the right size are used as they are, so that they are scaled only once.
        let as_it_is = own.width <= closest.0 * 1.1 && own.height <= closest.1 * 1.1 && asset.info.format != "svg";
        let (width, height) = if as_it_is { (own.width, own.height) } else { closest };
        let mut picture = still.region(need.crop, even(width), even(height))?;
        drop(still);
        let mut pyramid = vec![Frame::from_picture(&picture)];
        while picture.width() > 2 && f64::from(picture.width()) > need.size.0 * COMFORTABLE_STEP {
            let [width, height] = [picture.width(), picture.height()]
                .map(|side| ((f64::from(side) / COMFORTABLE_STEP) as u32 & !1).max(2));
            picture = still::resize(&picture, Area::WHOLE, width, height)?;
            pyramid.push(Frame::from_picture(&picture));
        }
        Ok(pyramid)
    }
}
