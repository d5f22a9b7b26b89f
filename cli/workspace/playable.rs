//! A user's file in a form that ffmpeg reads.

use std::path::{Path, PathBuf};

use super::{Scratch, Workspace};
use crate::error::Result;
use crate::media::animation::Webp;
use crate::media::ffmpeg::Check;

pub struct Playable {
    /// The file itself, or a copy of the same name that lasts as long as this.
    pub path: PathBuf,
    scratch: Option<Scratch>,
}

impl Playable {
    pub fn is_converted(&self) -> bool {
        self.scratch.is_some()
    }
}

impl Workspace {
    pub fn playable(&self, file: &Path, check: Check) -> Result<Playable> {
        let Some(webp) = Webp::open(file) else { return Ok(Playable { path: file.into(), scratch: None }) };
        let scratch = self.scratch()?;
        let path = scratch.path(file.file_name().unwrap_or_default().display());
        webp.save_as_png(&path, check).map(|()| Playable { path, scratch: Some(scratch) })
    }
}
