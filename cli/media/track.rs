//! One of a file's sound tracks.

use std::path::Path;

use super::{Container, MediaInfo, boxes};
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Track<'a> {
    pub path: &'a Path,
    /// Among the file's sound tracks, from zero.
    pub number: usize,
}

impl<'a> Track<'a> {
    /// The one that plays.
    pub fn of(path: &'a Path, info: &MediaInfo) -> Self {
        Self { path, number: info.sound_track }
    }

    /// Of a file that we made.
    pub fn only(path: &'a Path) -> Self {
        Self { path, number: 0 }
    }

    /// The one that plays, where that is plain without waiting for ffprobe.
    pub fn evident(path: &'a Path) -> Result<Option<Self>> {
        let is_first = match Container::of(path) {
            Some(Container::Matroska) => false,
            _ => !boxes::has_disabled_track(path)?,
        };
        Ok(is_first.then(|| Self::only(path)))
    }

    /// As ffmpeg names it, when its file is that input.
    pub(super) fn of_input(self, input: usize) -> String {
        format!("{input}:a:{}", self.number)
    }
}
