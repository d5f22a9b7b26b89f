//! What is known about a reference. It is `.ralph/refs/<id>/ref.json`, with its files beside it.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::library::inside;
use super::{Noun, Workspace};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::media::MediaInfo;
use crate::media::words::Word;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    /// The address, or the file's name.
    pub source: String,
    pub pulled_at: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub author: Option<String>,
    pub published: Option<String>,
    pub views: Option<u64>,
    pub likes: Option<u64>,
    pub price: Option<String>,
    /// The video, sound or picture. A page has none.
    pub file: Option<String>,
    pub media: Option<MediaInfo>,
    pub pictures: Vec<String>,
    pub logo: Option<String>,
    pub transcript: Option<Transcript>,
    pub analysis: Option<Analysis>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcript {
    /// `site`, `file`, or a model.
    pub from: String,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Analysis {
    pub shots: Vec<Shot>,
    pub lufs: Option<f64>,
    pub true_peak_db: Option<f64>,
    pub hook: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    #[default]
    Cut,
    Dissolve,
    /// Through black or another flat colour.
    Dip,
    /// A wipe, slide, whip or flash.
    Wipe,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shot {
    /// The middle of the transition into it.
    pub start_s: f64,
    pub duration_s: f64,
    /// None for the first shot.
    pub transition: Option<Change>,
    pub transition_s: f64,
    pub frame: Option<String>,
    pub description: Option<String>,
}

impl Shot {
    pub fn span(&self) -> Range<f64> {
        self.start_s..self.start_s + self.duration_s
    }
}

/// A reference on its shelf.
pub struct Shelved {
    pub id: Id,
    pub dir: PathBuf,
    pub record: Reference,
}

impl Workspace {
    pub fn reference(&self, id: &Id) -> Result<Shelved> {
        let shelf = self.shelf(Noun::Ref);
        Ok(Shelved { id: id.clone(), dir: shelf.folder(id), record: shelf.get(id)? })
    }
}

impl Shelved {
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        inside(&self.dir, name)
    }

    pub fn kind(&self) -> String {
        self.record.media.as_ref().map_or("page".into(), |media| media.kind().to_string())
    }

    /// Its file, if that is a video or a sound.
    pub fn playable(&self) -> Result<(PathBuf, &MediaInfo)> {
        let playable = self.record.file.as_ref().zip(self.record.media.as_ref().filter(|media| media.duration_s > 0.0));
        let (file, media) = playable.ok_or_else(|| self.wrong_kind())?;
        Ok((self.path(file)?, media))
    }

    pub fn wrong_kind(&self) -> Error {
        Error::input("wrong_kind", format!("ref `{}` is of the kind {}, and has no shots", self.id, self.kind()))
            .hint(format!("ralphy ref show {}", self.id))
    }

    pub fn words_in(&self, span: &Range<f64>) -> &[Word] {
        let words = self.record.transcript.as_ref().map_or(&[][..], |transcript| &transcript.words);
        let before = |time_s: f64| words.partition_point(|word| (word.start_s() + word.end_s()) / 2.0 < time_s);
        words.get(before(span.start)..before(span.end)).unwrap_or_default()
    }
}
