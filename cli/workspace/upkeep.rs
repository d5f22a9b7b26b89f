//! Sizes, and the only removals: of a project, of earlier cuts, and of the cache.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Project, Workspace, disk};
use crate::error::{Error, Result};
use crate::platform;

/// Adds up files, counting bytes that several names share once.
#[derive(Default)]
pub struct Meter(HashSet<[i64; 5]>);

impl Meter {
    pub fn bytes(&mut self, files: &[PathBuf]) -> u64 {
        let found = files.iter().filter_map(|file| Some((file, file.symlink_metadata().ok()?)));
        let unseen = found.filter(|(file, metadata)| self.0.insert(platform::change_stamp(file, metadata)));
        unseen.map(|(_, metadata)| metadata.len()).sum()
    }
}

impl Project {
    /// A job may hold a take that is paid for and not yet fetched, so a project with one stays.
    pub fn delete(&self) -> Result<()> {
        let lock = self.lock()?;
        if !self.job_cards()?.is_empty() {
            return Err(Error::input("jobs_running", format!("`{}` has calls that are not finished", self.id))
                .hint(format!("ralphy job wait {}", self.id)));
        }
        // Where our own lock would block the move, so does that of anyone who comes between.
        let _lock = platform::MOVES_FOLDERS_IN_USE.then_some(lock);
        self.workspace.discard(&self.dir)
    }

    /// Copies `names` and all else that a person put in `from`, and no other thing that Ralphy made there.
    pub fn copy_documents(&self, from: &Self, mut names: Vec<String>) -> Result<()> {
        const MADE: [&str; 9] = [
            "assets",
            "render",
            "logs",
            "history",
            "postmortem",
            "project.json",
            "asset-manifest.json",
            "review.html",
            "BRIEF.md",
        ];
        let own =
            disk::names(&from.dir)?.into_iter().filter(|name| !name.starts_with('.') && !MADE.contains(&name.as_str()));

        for path in own.map(|name| from.dir.join(name)) {
            let files = if path.is_dir() { disk::files(&path)? } else { vec![path] };
            names.extend(files.iter().filter_map(|file| platform::name_below(&from.dir, file)));
        }
        let files: std::collections::BTreeMap<_, _> = names
            .iter()
            .filter_map(|name| Some((name, from.own_file(name).ok().filter(|file| file.is_file())?)))
            .collect();
        files.iter().try_for_each(|(name, file)| self.workspace.copy_whole(file, &self.new_file(name)?))
    }

    /// Cuts that a later one has replaced, such as `final.v1.mp4`.
    pub fn earlier_cuts(&self) -> Result<Vec<PathBuf>> {
        let is_earlier = |name: &String| {
            let numbered = name.strip_suffix(".mp4").and_then(|name| name.rsplit_once(".v"));
            numbered.is_some_and(|(stem, number)| {
                number.parse::<u64>().is_ok() && self.render_path(&format!("{stem}.mp4")).exists()
            })
        };
        let names = disk::names(&self.render_path(""))?.into_iter().filter(is_earlier);
        names.map(|name| self.place_for(&self.render_path(&name))).collect()
    }
}

impl Workspace {
    pub fn prune(&self, files: &[PathBuf]) -> Result<()> {
        files.iter().try_for_each(|file| disk::remove(file))
    }

    /// Puts a copy of a file at `target`. A different file that is there is kept under a number.
    pub fn publish_copy(&self, from: &Path, target: &Path) -> Result<()> {
        let scratch = self.scratch()?;
        disk::copy(from, &scratch.path("copy"))?;
        self.publish(&scratch.path("copy"), target)
    }
}
