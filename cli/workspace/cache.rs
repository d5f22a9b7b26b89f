//! Rendered pieces by key, shared by all projects. Any of it can be lost at no cost but time.
//!
//! An entry is `<key>` and `<key>.sum`, the hash of its bytes. Entries are used through links, so
//! eviction never pulls one from under a render.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Lock, Scratch, disk};
use crate::error::Result;
use crate::hash::Hash;
use crate::platform;

/// Below this, hashing a file again is as quick as remembering its hash.
const REMEMBER_FROM_BYTES: u64 = 4 << 20;

pub struct Cache {
    pub dir: PathBuf,
}

impl Cache {
    pub(super) fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    fn paths(&self, key: &Hash) -> (PathBuf, PathBuf) {
        (self.dir.join(key.as_str()), self.dir.join(format!("{key}.sum")))
    }

    /// Links the entry into `scratch` under its key, if it is there and whole.
    pub fn fetch(&self, key: &Hash, scratch: &Scratch) -> bool {
        let ((entry, sum), to) = (self.paths(key), scratch.path(key));
        // Only whole entries are ever under this name.
        if to.exists() {
            return true;
        }
        let (Ok(expected), spare) = (std::fs::read_to_string(&sum), spare(scratch)) else { return false };
        let whole =
            disk::link(&entry, &spare).is_ok() && Hash::of_file(&spare).is_ok_and(|hash| hash.as_str() == expected);
        if whole {
            let _ = platform::set_modified(&entry, SystemTime::now());
        }
        whole && fs_err::rename(&spare, &to).is_ok()
    }

    /// Has `write` fill a path, and keeps the result in the cache and in `scratch` under its key.
    pub fn store(&self, key: &Hash, scratch: &Scratch, write: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let ((entry, sum), made, link) = (self.paths(key), spare(scratch), spare(scratch));
        // Renders that run together, such as a batch's, leave a piece that both need to the first.
        let making = entry.with_extension("lock");
        let _making = Lock::take(&making)?;
        if self.fetch(key, scratch) {
            return disk::remove(&making).map(|()| scratch.path(key));
        }
        write(&made).inspect_err(|_| _ = disk::remove(&making))?;
        disk::link(&made, &link)?;
        fs_err::rename(&link, entry)?;
        disk::fill(&sum, Hash::of_file(&made)?.as_str())?;
        fs_err::rename(&made, scratch.path(key))?;
        disk::remove(&making)?;
        Ok(scratch.path(key))
    }

    pub fn fetch_or(&self, key: &Hash, scratch: &Scratch, write: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        if self.fetch(key, scratch) { Ok(scratch.path(key)) } else { self.store(key, scratch, write) }
    }

    /// A file's hash. For a large file it is remembered until the file is touched, if `remember`.
    pub fn file_hash(&self, path: &Path, remember: bool) -> Result<Hash> {
        let before = fs_err::metadata(path)?;
        if before.len() < REMEMBER_FROM_BYTES {
            return Ok(Hash::of_file(path)?);
        }
        let stamp = platform::change_stamp(path, &before);
        let (_, memo) = self.paths(&Hash::of(&stamp));
        if let Some(hash) = std::fs::read_to_string(&memo).ok().and_then(|text| Hash::try_from(text).ok()) {
            return Ok(hash);
        }
        let hash = Hash::of_file(path)?;
        // A write in the same tick of a coarse file clock would leave the stamp as it is.
        let settled = before.modified()?.elapsed().is_ok_and(|age| age.as_secs() >= 2);
        if remember && settled && stamp == platform::change_stamp(path, &fs_err::metadata(path)?) {
            let _ = fs_err::create_dir_all(&self.dir).and_then(|()| fs_err::write(memo, hash.as_str()));
        }
        Ok(hash)
    }

    /// Drops the entries that were used longest ago, until the rest fit in `limit` bytes.
    pub fn trim(&self, limit: u64) -> Result<()> {
        let stats = disk::names(&self.dir)?.into_iter().filter_map(|name| {
            let metadata = self.dir.join(&name).metadata().ok().filter(|_| !name.ends_with(".sum"))?;
            Some((metadata.modified().ok()?, metadata.len(), Hash::try_from(name).ok()?))
        });
        let mut entries: Vec<_> = stats.collect();
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, key) in entries {
            if total <= limit {
                break;
            }
            let (entry, sum) = self.paths(&key);
            disk::remove(&sum).and(disk::remove(&entry))?;
            total -= bytes;
        }
        Ok(())
    }
}

fn spare(scratch: &Scratch) -> PathBuf {
    scratch.path(format!("spare-{:016x}", fastrand::u64(..)))
}
