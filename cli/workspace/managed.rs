//! Our pieces of files that belong to the user. A record of what we wrote tells it from what they edited.

mod part;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

pub use part::Part;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FORMAT, Workspace, disk, home};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::{config, platform, textfile};

const RECORD: &str = ".ralphy-installed.json";
const BOM: &str = "\u{feff}";

pub struct Piece {
    pub path: PathBuf,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Added,
    Updated,
    Unchanged,
    Removed,
    /// It is the user's: they wrote or edited it, or it is a link to somewhere else.
    Kept,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    version: u32,
    /// By `PATH#PART`.
    pieces: BTreeMap<String, Written>,
    /// The files, folders and `PATH#TABLE`s that we made, which go once they are empty.
    made: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    hash: Hash,
    /// It stays until the last of these is uninstalled.
    users: BTreeSet<String>,
}

/// Changes to one folder, held in memory until all of them are known to be possible.
pub struct Changes {
    root: PathBuf,
    /// The user's own settings may link anywhere. A project's files may have come from a stranger.
    confined: bool,
    record_path: PathBuf,
    record: Record,
    texts: BTreeMap<PathBuf, Text>,
    _lock: std::fs::File,
}

impl Changes {
    pub fn in_folder(root: &Path) -> Result<Self> {
        Self::open(root, true, root)
    }

    pub fn for_user(home: &Path) -> Result<Self> {
        Self::open(home, false, &config::home()?)
    }

    fn open(root: &Path, confined: bool, record_dir: &Path) -> Result<Self> {
        fs_err::create_dir_all(record_dir)?;
        let (lock, record_path) = (platform::lockable(record_dir)?.into_file(), record_dir.join(RECORD));
        lock.lock()?;
        let record: Record = if record_path.exists() { textfile::read_json(&record_path)? } else { Record::default() };
        config::check_version(record.version, FORMAT).map_err(|error| error.at(record_path.display()))?;
        Ok(Self { root: root.into(), confined, record_path, record, texts: BTreeMap::new(), _lock: lock })
    }

    fn label(&self, path: &Path) -> String {
        label_in(&self.root, path)
    }

    fn key(&self, piece: &Piece) -> String {
        format!("{}#{}", self.label(&piece.path), piece.part.name())
    }

    /// Reads the file behind a piece's path, unless that leads out of the folder.
    fn load(&mut self, path: &Path) -> Result<Option<(PathBuf, String)>> {
        let real = resolve(path, 16)?;
        if self.confined && !real.starts_with(self.root.canonicalize()?) {
            return Ok(None);
        }
        let text = match self.texts.entry(real.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Text::read(&real)?),
        };
        Ok(Some((real, text.now.clone().unwrap_or_default())))
    }

    fn set(&mut self, real: &Path, now: Option<String>) {
        self.texts.get_mut(real).expect("the file was loaded").now = now;
    }

    fn wrote(&self, key: &str, found: &Value) -> bool {
        self.record.pieces.get(key).is_some_and(|written| written.hash == Hash::of(found))
    }

    pub fn install(&mut self, piece: &Piece, user: &str) -> Result<Action> {
        self.try_install(piece, user).map_err(|error| error.at(piece.path.display()))
    }

    fn try_install(&mut self, piece: &Piece, user: &str) -> Result<Action> {
        let (Piece { path, part }, key, wanted) = (piece, self.key(piece), piece.part.wanted());
        let Some((real, document)) = self.load(path)? else { return Ok(Action::Kept) };
        let action = match part.found(path, &document)? {
            None if part.is_implied(&document) => return Ok(Action::Unchanged),
            None => Action::Added,
            Some(found) if found == wanted => Action::Unchanged,
            Some(found) if self.wrote(&key, &found) => Action::Updated,
            Some(_) => return Ok(Action::Kept),
        };
        if action != Action::Unchanged {
            let mut made: Vec<String> =
                path.ancestors().take_while(|new| !new.exists()).map(|new| self.label(new)).collect();
            made.extend((!part.has_table(path, &document)? && matches!(part, Part::Entry { .. })).then(|| key.clone()));
            self.record.made.extend(made);
            self.set(&real, Some(part.put(path, &document)?));
        }
        let mut users = self.record.pieces.remove(&key).map(|written| written.users).unwrap_or_default();
        users.insert(user.into());
        self.record.pieces.insert(key, Written { hash: Hash::of(&wanted), users });
        Ok(action)
    }

    /// None if there was nothing of this user's to remove.
    pub fn uninstall(&mut self, piece: &Piece, user: &str) -> Result<Option<Action>> {
        self.try_uninstall(piece, user).map_err(|error| error.at(piece.path.display()))
    }

    fn try_uninstall(&mut self, piece: &Piece, user: &str) -> Result<Option<Action>> {
        let (Piece { path, part }, key) = (piece, self.key(piece));
        let last_user = |written: &mut Written| written.users.remove(user) && written.users.is_empty();
        if !self.record.pieces.get_mut(&key).is_some_and(last_user) {
            return Ok(None);
        }
        let Some((real, document)) = self.load(path)? else { return Ok(Some(Action::Kept)) };
        let ours = part.found(path, &document)?.map(|found| self.wrote(&key, &found));
        let made_table = self.record.made.remove(&key);
        self.record.pieces.remove(&key);
        if ours == Some(true) {
            let rest = part.take_out(path, &document, made_table)?;
            let made_file = matches!(part, Part::Whole(_)) || self.record.made.contains(&self.label(path));
            let empty = rest.chars().all(|c| c.is_whitespace() || "{}".contains(c));
            self.set(&real, Some(rest).filter(|_| !(made_file && empty)));
        }
        Ok(ours.map(|ours| if ours { Action::Removed } else { Action::Kept }))
    }

    pub fn save(mut self) -> Result<()> {
        for (path, text) in &self.texts {
            text.save(path)?;
        }
        // Only a folder that these changes emptied, so that an edited record cannot name others.
        let emptied = self.texts.iter().filter(|(_, text)| text.now.is_none()).flat_map(|(path, _)| path.ancestors());
        for path in emptied {
            let label = label_in(&self.root.canonicalize()?, path);
            if self.record.made.contains(&label) && (!path.exists() || fs_err::remove_dir(path).is_ok()) {
                self.record.made.remove(&label);
            }
        }
        self.record.version = FORMAT;
        let mut record = Text::read(&self.record_path)?;
        record.now =
            Some(serde_json::to_string_pretty(&self.record)? + "\n").filter(|_| !self.record.pieces.is_empty());
        record.save(&self.record_path)
    }
}

fn label_in(root: &Path, path: &Path) -> String {
    platform::name_below(root, path).unwrap_or_else(|| path.to_string_lossy().into_owned())
}

/// Where writing to `path` lands, following links even to what does not exist yet.
fn resolve(path: &Path, links_left: u32) -> Result<PathBuf> {
    match (path.canonicalize(), path.read_link(), path.file_name()) {
        (Ok(real), ..) => Ok(real),
        (_, Ok(target), _) if links_left > 0 => resolve(&disk::parent(path).join(target), links_left - 1),
        (_, Err(_), Some(name)) => Ok(resolve(disk::parent(path), links_left)?.join(name)),
        (Err(error), ..) => Err(error.into()),
    }
}

/// A file's text with plain line ends, and what it takes to write it back as it was saved.
struct Text {
    was: Option<String>,
    now: Option<String>,
    bom: bool,
    crlf: bool,
}

impl Text {
    fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { was: None, now: None, bom: false, crlf: false });
        }
        let (text, bytes) = (textfile::read_verbatim(path)?, fs_err::read(path)?);
        if !bytes.ends_with(text.as_bytes()) {
            return Err(Error::input("bad_encoding", "the text is in UTF-16, which agents do not read")
                .hint("save the file as UTF-8"));
        }
        let crlf = text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count();
        let was = Some(if crlf { text.replace("\r\n", "\n") } else { text });
        Ok(Self { now: was.clone(), was, bom: bytes.starts_with(BOM.as_bytes()), crlf })
    }

    fn save(&self, path: &Path) -> Result<()> {
        let text = match &self.now {
            _ if self.now == self.was => return Ok(()),
            None => return disk::remove(path),
            Some(text) if self.crlf => text.replace('\n', "\r\n"),
            Some(text) => text.clone(),
        };
        let bytes = [if self.bom { BOM } else { "" }, &text].concat().into_bytes();
        let Ok(metadata) = path.metadata() else { return disk::replace(path, &bytes, false) };
        // The file may hold keys, so its replacement is never more readable than it is.
        let mut spare = tempfile::NamedTempFile::new_in(disk::parent(path))?;
        spare.write_all(&bytes)?;
        spare.as_file().set_permissions(metadata.permissions())?;
        spare.as_file().sync_all()?;
        Ok(spare.persist(path).map(drop).map_err(|failure| failure.error)?)
    }
}

impl Workspace {
    /// Makes the folder that marks a workspace, so that commands run at or below its parent find it.
    pub fn establish(&self) -> Result<()> {
        fs_err::create_dir_all(self.projects_dir())?;
        // The registry is a convenience; a home that cannot be written must not stop the work.
        let _ = home::register(&self.root);
        Ok(())
    }
}
