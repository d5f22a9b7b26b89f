//! Writes that survive a kill, and locks that end with their holder.

use std::io::{ErrorKind, Write};
use std::path::Path;

use fs_err::{File, OpenOptions};
use fs2::FileExt;

use crate::error::Result;
use crate::platform;

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The sorted names in a folder, which need not exist.
pub fn names(dir: &Path) -> Result<Vec<String>> {
    let entries = match fs_err::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names: Vec<String> = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// Every file at or below a folder, which need not exist. Links are listed, and not followed.
pub fn files(dir: &Path) -> Result<Vec<std::path::PathBuf>> {
    let mut found = Vec::new();
    for path in names(dir)?.into_iter().map(|name| dir.join(name)) {
        if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            found.extend(files(&path)?)
        } else {
            found.push(path)
        }
    }
    Ok(found)
}

/// Opens a temporary path that the workspace handed out, as a new file: the old one may be linked to a take.
pub fn create(path: &Path) -> Result<File> {
    remove(path)?;
    Ok(File::create(path)?)
}

/// Fills a temporary path that the workspace handed out.
pub fn fill(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    Ok(create(path)?.write_all(bytes.as_ref())?)
}

/// Copies bytes alone: the copy is ours to read whatever the original's permissions.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    std::io::copy(&mut File::open(from)?.into_file(), &mut File::create(to)?.into_file())?;
    Ok(())
}

/// Shares the bytes where the file system can. `to` must not exist.
pub fn link(from: &Path, to: &Path) -> Result<()> {
    match fs_err::hard_link(from, to) {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => copy(from, to),
        linked => Ok(linked?),
    }
}

/// As [`link`], of a file that is synced: a copy is synced too.
pub(super) fn link_synced(from: &Path, to: &Path) -> Result<()> {
    fs_err::hard_link(from, to).or_else(|_| link(from, to).and_then(|()| sync(to)))
}

pub fn sync(path: &Path) -> Result<()> {
    Ok(platform::sync_file(path)?)
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs_err::rename(from, to)?;
    Ok(platform::sync_dir(parent(to))?)
}

/// Replaces a file in one step. The caller holds a lock that covers it, so one spare name is
/// enough and a kill leaves no litter. Derived files are not synced: they can be rebuilt.
pub(super) fn replace(path: &Path, bytes: &[u8], durable: bool) -> Result<()> {
    let spare = parent(path).join(format!(".{}.new", path.file_name().unwrap_or_default().display()));
    fs_err::create_dir_all(parent(path))?;
    remove(&spare)?;
    let mut file = File::create_new(&spare)?;
    file.write_all(bytes)?;
    if durable {
        file.sync_all()?;
        return rename(&spare, path);
    }
    Ok(fs_err::rename(&spare, path)?)
}

pub(super) fn remove(path: &Path) -> Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => Ok(removed?),
    }
}

/// Opens for reading and appending, creating the file and its folder as needed.
pub(super) fn open_shared(path: &Path) -> Result<File> {
    let open = || OpenOptions::new().read(true).append(true).create(true).open(path);
    match open() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs_err::create_dir_all(parent(path))?;
            Ok(open()?)
        }
        file => Ok(file?),
    }
}

/// Held until dropped, or until the process dies.
pub struct Lock(File);

impl Lock {
    pub(super) fn take(path: &Path) -> Result<Self> {
        let file = open_shared(path)?;
        FileExt::lock_exclusive(file.file())?;
        Ok(Self(file))
    }

    pub(super) fn try_take(path: &Path) -> Result<Option<Self>> {
        Self::try_file(open_shared(path)?)
    }

    /// Like [`Self::try_take`], for a file that its owner may be deleting.
    pub(super) fn try_existing(path: &Path) -> Result<Option<Self>> {
        Self::try_file(OpenOptions::new().read(true).append(true).open(path)?)
    }

    pub(super) fn is_held(path: &Path) -> bool {
        matches!(Self::try_existing(path), Ok(None))
    }

    pub(super) fn file(&self) -> &File {
        &self.0
    }

    fn try_file(file: File) -> Result<Option<Self>> {
        match FileExt::try_lock_exclusive(file.file()) {
            Ok(()) => Ok(Some(Self(file))),
            Err(error) if error.kind() == fs2::lock_contended_error().kind() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread has just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = FileExt::unlock(self.0.file());
    }
}
