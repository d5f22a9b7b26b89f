//! Gives finished files their names, keeping what had the name before.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Project, Workspace, disk};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::platform::crash_point;

const CONFIRMED: &str = ".cuts/confirmed";

/// Moves `made` to `target`. A different file that is there becomes `<name>.vN.<ext>`.
fn publish(made: &Path, target: &Path) -> Result<()> {
    if target.is_dir() {
        return Err(
            Error::input("bad_path", format!("{} is a folder", target.display())).hint("give --out a file name")
        );
    }
    let dir = disk::parent(target);
    fs_err::create_dir_all(dir)?;
    let stem = target.file_stem().unwrap_or_default().to_string_lossy();
    let extension = target.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let occupied = target.symlink_metadata().is_ok();
    if occupied && Hash::of_file(target).ok() == Some(Hash::of_file(made)?) {
        return Ok(());
    }
    // The target may be on another file system, so the last step starts beside it.
    let beside = dir.join(format!(".{stem}{extension}.new"));
    disk::remove(&beside)?;
    disk::link(made, &beside)?;
    disk::sync(&beside)?;
    crash_point("cut-written");
    if occupied {
        let number =
            |name: &String| name.strip_prefix(&format!("{stem}.v"))?.strip_suffix(&extension)?.parse::<u64>().ok();
        let last = disk::names(dir)?.iter().filter_map(number).max().unwrap_or(0);
        disk::rename(target, &dir.join(format!("{stem}.v{}{extension}", last + 1)))?;
        crash_point("cut-archived");
    }
    disk::rename(&beside, target)
}

impl Workspace {
    /// Where a picture of a file that is in no project goes.
    pub fn look_path(&self, name: &str) -> PathBuf {
        self.state_dir().join("looks").join(name)
    }

    /// The lock over the names in `dir`. A cut may be copied under it, so projects seldom share one.
    pub(super) fn publishing(&self, dir: &Path) -> Result<super::Lock> {
        let dir = dir.ancestors().find_map(|dir| dir.canonicalize().ok()).unwrap_or_default();
        // A new project is built in a scratch folder.
        let homes = [self.projects_dir(), self.scratch_dir()];
        let project = homes.iter().find_map(|home| dir.strip_prefix(home.canonicalize().ok()?).ok()?.iter().next());
        self.stripe("publish", &Hash::of_bytes(project.unwrap_or_default().as_encoded_bytes()))
    }

    /// Puts a file where the user asked for it.
    pub fn publish(&self, made: &Path, target: &Path) -> Result<()> {
        let _lock = self.publishing(disk::parent(target))?;
        publish(made, target)
    }

    /// Replaces a view, which is neither a take nor a cut and can be made again.
    pub fn replace_view(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let _lock = self.publishing(disk::parent(path))?;
        disk::replace(path, bytes, false)
    }
}

impl Project {
    pub fn render_path(&self, name: &str) -> PathBuf {
        self.dir.join("render").join(name)
    }

    fn cut_record_path(&self, cut: &Hash) -> PathBuf {
        self.render_path(".cuts").join(format!("{cut}.json"))
    }

    /// Notes what is in a verified cut, then gives it its name.
    pub fn publish_cut(&self, made: &Path, target: &Path, record: &impl Serialize) -> Result<()> {
        let path = self.cut_record_path(&Hash::of_file(made)?);
        self.lock().and_then(|_lock| disk::replace(&path, &serde_json::to_vec(record)?, false))?;
        self.workspace.publish(made, target)
    }

    /// Notes that `final.mp4` is what the project now gives, whether or not it had to be made again.
    pub fn confirm_cut(&self) {
        let _ = self.lock().and_then(|_lock| disk::replace(&self.render_path(CONFIRMED), &[], false));
    }

    pub fn cut_confirmed_at(&self) -> Option<std::time::SystemTime> {
        let modified = |name| self.render_path(name).metadata().and_then(|metadata| metadata.modified()).ok();
        modified("final.mp4").map(|made| modified(CONFIRMED).map_or(made, |confirmed| confirmed.max(made)))
    }

    /// What [`Self::publish_cut`] noted for these very bytes.
    pub fn cut_record<T: DeserializeOwned>(&self, cut: &Path) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.cut_record_path(&Hash::of_file(cut).ok()?)).ok()?).ok()
    }
}
