//! The workers that share a workspace, and proof that locks hold between them.
//!
//! Each has a file in `.ralph/workers/` that it keeps locked, and whose length it keeps changing. A file that
//! changes while its lock is free shows that this machine does not see another's locks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Lock, Workspace, disk};
use crate::error::{Error, Result};
use crate::platform;

pub const PULSE: Duration = Duration::from_millis(500);

pub struct Membership {
    path: PathBuf,
    lock: Lock,
}

fn unshared(why: &str) -> Error {
    Error::missing("locks_unshared", format!("this workspace cannot be shared safely: {why}"))
        .hint("mount it with NFSv4 and the options hard,lookupcache=none")
}

fn length(path: &Path) -> Option<u64> {
    super::journal::metadata(path).map(|metadata| metadata.len())
}

fn check_mount(dir: &Path) -> Result<()> {
    let Some((_, options)) = platform::mount_of(dir).filter(|(kind, _)| kind.starts_with("nfs")) else { return Ok(()) };
    let has = |option: &str| options.split(',').any(|given| given == option);
    if let Some(option) = ["nolock", "local_lock=all", "local_lock=flock", "nocto"].into_iter().find(|bad| has(bad)) {
        return Err(unshared(&format!("it is mounted with {option}")));
    }
    // Else a worker could miss, for up to a minute, the job with which another is buying the same take.
    if has("lookupcache=none") { Ok(()) } else { Err(unshared("it is mounted without lookupcache=none")) }
}

impl Workspace {
    fn worker_files(&self) -> Result<Vec<PathBuf>> {
        disk::files(&self.state_dir().join("workers"))
    }

    pub fn workers(&self) -> Result<usize> {
        Ok(self.worker_files()?.iter().filter(|path| Lock::is_held(path)).count())
    }

    /// Tells this workspace from others, wherever it is mounted.
    pub fn identity(&self) -> Result<String> {
        let path = self.state_dir().join("identity");
        let _lock = Lock::take(&path.with_extension("lock"))?;
        if !path.exists() {
            disk::replace(&path, format!("{:012x}", fastrand::u64(..1 << 48)).as_bytes(), true)?;
        }
        Ok(fs_err::read_to_string(path)?)
    }

    /// The caller pulses from now on, and then calls [`Self::check_locks`].
    pub fn join(&self) -> Result<Membership> {
        let path = self.state_dir().join("workers").join(format!("{:016x}", fastrand::u64(..)));
        let lock = Lock::take(&path).map_err(|error| unshared(&error.message))?;
        let membership = Membership { path, lock };
        check_mount(&membership.path.canonicalize()?)?;
        match Lock::try_existing(&membership.path)? {
            Some(_) => Err(unshared("a lock that is held can be taken again")),
            None => Ok(membership),
        }
    }

    /// Also clears away the files of workers that were killed.
    pub fn check_locks(&self) -> Result<()> {
        let is_free = |path: &Path| matches!(Lock::try_existing(path), Ok(Some(_)));
        let mut free: Vec<_> = self.worker_files()?.into_iter().map(|path| (length(&path), path)).collect();
        free.retain(|(_, path)| is_free(path));
        if !free.is_empty() {
            std::thread::sleep(4 * PULSE);
        }
        // One that was only starting has its lock by now.
        for (before, path) in free.iter().filter(|(_, path)| is_free(path)) {
            if length(path).is_some_and(|now| Some(now) != *before) {
                return Err(unshared("another worker is running, and its lock is not seen from here"));
            }
            disk::remove(path)?;
        }
        Ok(())
    }
}

impl Membership {
    /// Fails once the file server has given our locks to others.
    pub fn pulse(&self) -> Result<()> {
        let file = self.lock.file();
        Ok(file.set_len((file.metadata()?.len() + 1) % 4096)?)
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let _ = disk::remove(&self.path);
    }
}
