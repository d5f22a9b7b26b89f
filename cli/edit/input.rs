//! A slot's take or a file, as an edit reads it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::calls::Context;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::probe::Probe;
use crate::media::still::Still;
use crate::media::words::Word;
use crate::media::{self, Inspection, MediaInfo, Track, boxes, subtitles};
use crate::plan::is_generated_material;
use crate::scenario::Kind;
use crate::textfile;
use crate::workspace::{Manifest, Playable, Project, Take};

/// Hashing more than this would take longer than cutting a few seconds out of it.
const HASHED_BYTES: u64 = 64 << 20;
/// A sound file smaller than this is just decoded, which also tells whether it can be.
const PROBED_BYTES: u64 = 2 << 20;
/// No WAV file this small reaches the limit on length.
const PROBED_WAV_BYTES: u64 = 128 << 20;

pub struct Input {
    /// A slot, or a file's name without its folder, which would mean nothing on another machine.
    name: String,
    /// What the result's slot is named after.
    pub stem: Id,
    pub path: PathBuf,
    pub bytes: u64,
    /// Also for a file that has the very bytes of a take.
    pub take: Option<(Id, Take)>,
    pub generated: bool,
    hash: OnceLock<Hash>,
    found: OnceLock<Result<Inspection>>,
    refusal: OnceLock<Error>,
    _playable: Option<Playable>,
}

/// `SLOT` or `SLOT@TAKE`, unless only a file has that name.
fn take_named<'a>(project: &Project, manifest: &'a Manifest, name: &str) -> Result<Option<(Id, &'a Take)>> {
    let (slot, number) = match name.rsplit_once('@').map(|(slot, number)| (slot, number.parse())) {
        Some((slot, Ok(number))) => (slot, Some(number)),
        _ => (name, None),
    };
    let slot = slot.parse::<Id>().ok().filter(|slot| manifest.slots.contains_key(slot) || !Path::new(name).exists());
    slot.map(|slot| manifest.take(&project.id, &slot, number).map(|take| (slot, take))).transpose()
}

/// The take that a file is, or is a copy of.
fn take_like<'a>(project: &Project, manifest: &'a Manifest, file: &Path, bytes: u64) -> Option<(Id, &'a Take)> {
    let hash = std::cell::LazyCell::new(|| project.workspace.cache().file_hash(file, true).ok());
    let all = manifest.slots.iter().flat_map(|(slot, held)| held.takes.iter().map(move |take| (slot, take)));
    let same = all.filter(|(_, take)| {
        project.dir.join(&take.path).metadata().is_ok_and(|own| own.len() == bytes) && hash.as_ref() == Some(&take.hash)
    });
    same.max_by_key(|(_, take)| (is_generated_material(take), take.chosen_at)).map(|(slot, take)| (slot.clone(), take))
}

impl Input {
    /// A take is linked to `pinned`, where the edit's own result cannot rename it.
    pub fn open(
        context: &Context,
        project: &Project,
        manifest: &Manifest,
        name: &str,
        pinned: PathBuf,
    ) -> Result<Self> {
        let named = take_named(project, manifest, name)?;
        let (path, label, stem) = match &named {
            Some((slot, take)) => {
                project.books()?.pin(slot, take.take, &pinned)?;
                (pinned, slot.to_string(), slot.clone())
            }
            None => {
                let file = std::path::absolute(name)?;
                let label = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let stem = Id::slug(&file.file_stem().unwrap_or_default().to_string_lossy());
                (file, label, stem)
            }
        };
        let bytes = media::usable_bytes(&path).map_err(|error| error.at(&label))?;
        let take =
            named.or_else(|| take_like(project, manifest, &path, bytes)).map(|(slot, take)| (slot, take.clone()));
        let generated = take.as_ref().is_some_and(|(_, take)| is_generated_material(take)) || boxes::is_marked(&path)?;
        let playable = take.is_none().then(|| context.playable(&path)).transpose().map_err(|error| error.at(&label))?;
        let (hash, path) = match playable.as_ref().filter(|playable| playable.is_converted()) {
            Some(converted) => (Hash::of_file(&path)?.into(), converted.path.clone()),
            None => (OnceLock::new(), path),
        };
        let (found, refusal) = Default::default();
        Ok(Self { name: label, stem, path, bytes, take, generated, hash, found, refusal, _playable: playable })
    }

    /// Checks what need not be known before work starts.
    pub fn vet(&self, project: &Project) -> Result<()> {
        let vetted = || {
            match &self.take {
                Some((slot, take)) if self.bytes <= HASHED_BYTES => {
                    return project.verify_pinned(slot, take, &self.path);
                }
                Some(_) => return Ok(()),
                None => {}
            }
            match media::plain_sound(&self.path) {
                Some(format) if self.bytes < if format == "wav" { PROBED_WAV_BYTES } else { PROBED_BYTES } => {}
                Some(_) => Probe::check_header(&self.path).map_err(|error| self.blame(error))?,
                None => _ = self.info()?,
            }
            if self.bytes <= HASHED_BYTES {
                let _ = self.hash.set(Hash::of_file(&self.path)?);
            }
            Ok(())
        };
        vetted().map_err(|error| self.refusal.get_or_init(|| error).clone())
    }

    pub fn refusal(&self) -> Option<Error> {
        self.refusal.get().cloned()
    }

    pub fn blame(&self, error: Error) -> Error {
        error.at(&self.name)
    }

    fn found(&self) -> Result<&Inspection> {
        self.found.get_or_init(|| media::outline(&self.path)).as_ref().map_err(|error| self.blame(error.clone()))
    }

    pub fn info(&self) -> Result<&MediaInfo> {
        self.take.as_ref().map_or_else(|| Ok(&self.found()?.info), |(_, take)| Ok(&take.media))
    }

    pub fn info_as(&self, kind: Kind) -> Result<&MediaInfo> {
        let info = self.info()?;
        info.require(kind).map(|()| info).map_err(|error| self.blame(error))
    }

    pub fn track(&self) -> Result<Track<'_>> {
        let evident = if self.take.is_some() { None } else { Track::evident(&self.path)? };
        evident.map_or_else(|| Ok(Track::of(&self.path, self.info()?)), Ok)
    }

    pub fn has_picture(&self) -> Result<bool> {
        Ok(media::plain_sound(&self.path).is_none() && self.info()?.video.is_some())
    }

    pub fn still(&self) -> Result<&Still> {
        if self.info_as(Kind::Image)?.video.is_some() {
            return Err(self
                .blame(Error::input("wrong_kind", "it is an animation, not one picture"))
                .hint("use the `video` verbs on it, or take one picture with `ralphy video frame`"));
        }
        self.found()?.still.as_ref().ok_or_else(|| Error::bug("a picture did not open as one"))
    }

    /// Of a captions file.
    pub fn words(&self) -> Result<Vec<Word>> {
        textfile::read(&self.path).and_then(|text| subtitles::parse(&text)).map_err(|error| self.blame(error))
    }

    pub fn logged(&self) -> Value {
        match (&self.take, self.hash.get()) {
            (Some((slot, take)), _) => json!({ "slot": slot, "take": take.take, "hash": take.hash }),
            (None, Some(hash)) => json!({ "file": self.name, "bytes": self.bytes, "hash": hash }),
            (None, None) => json!({ "file": self.name, "bytes": self.bytes }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}
