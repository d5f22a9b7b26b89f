//! Temporary folders that go when they are dropped or, after a kill, when the next one is made.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::{Lock, disk};
use crate::error::Result;

pub struct Scratch {
    dir: PathBuf,
    lock: Option<Lock>,
}

impl Scratch {
    pub(super) fn create(parent: &Path) -> Result<Self> {
        // Keeps a folder that is not yet locked from being swept.
        let _sweeping = Lock::take(&parent.with_extension("lock"))?;
        for dir in disk::names(parent)?.into_iter().map(|name| parent.join(name)) {
            if !Lock::is_held(&dir.join(".lock")) {
                let _ = fs_err::remove_dir_all(dir);
            }
        }
        let dir = parent.join(format!("{:016x}", fastrand::u64(..)));
        Ok(Self { lock: Some(Lock::take(&dir.join(".lock"))?), dir })
    }

    pub fn path(&self, name: impl Display) -> PathBuf {
        self.dir.join(name.to_string())
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        &self.dir
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Some file systems keep a folder while a file in it is open.
        drop(self.lock.take());
        let _ = fs_err::remove_dir_all(&self.dir);
    }
}
