//! The state on disk: projects, takes, logs, jobs, spend and caches. The only code that writes.
#![expect(clippy::disallowed_methods)]

mod audit;
mod batch_runs;
mod books;
mod cache;
mod claims;
#[cfg_attr(not(feature = "temporal"), expect(dead_code))]
pub mod crew;
mod cuts;
pub mod disk;
mod documents;
pub mod home;
mod job;
mod journal;
mod lazy;
mod ledger;
pub mod library;
pub mod managed;
mod manifest;
mod playable;
mod project;
pub mod refs;
mod row;
pub mod runs;
mod scratch;
pub mod transfer;
mod upkeep;

use std::path::{Path, PathBuf};

pub use batch_runs::RunFolder;
pub use books::Books;
pub use cache::Cache;
pub use claims::Claim;
pub use disk::Lock;
pub use job::{Job, JobCard, Listed, Step};
pub use journal::Journal;
pub use ledger::{Cap, Group};
pub use library::{Enclosures, Noun};
pub use manifest::{Manifest, Take};
pub use playable::Playable;
pub use project::{Log, Project};
pub use row::*;
pub use scratch::Scratch;
pub use upkeep::Meter;

use crate::config;
use crate::error::{Error, Result, nearest};
use crate::hash::Hash;
use crate::id::Id;

/// The version of every stored format.
pub const FORMAT: u32 = 1;
const UNFILED: &str = "unfiled";

/// A new id that sorts after those made earlier.
pub fn id_by_age() -> Id {
    Id::slug(&format!("{:013x}{:08x}", crate::clock::micros(), fastrand::u32(..)))
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    /// The unattended run that this process is part of. Its cap covers every call.
    pub run: Option<Id>,
    /// Where this process keeps rendered pieces, if not in the workspace.
    pub local_cache: Option<PathBuf>,
}

impl Workspace {
    /// Finds the workspace without creating it.
    pub fn find(given: Option<PathBuf>) -> Result<Self> {
        let named = given.or_else(|| config::env("RALPHY_WORKSPACE").map(Into::into));
        let nearest = || {
            let here = std::env::current_dir().ok()?;
            here.ancestors().map(|dir| dir.join("workspace")).find(|dir| dir.join("projects").is_dir())
        };
        let root = match named.or_else(nearest) {
            Some(root) => std::path::absolute(root)?,
            None => config::home()?.join("workspace"),
        };
        let run = config::env("RALPHY_RUN").map(|id| Id::slug(&id));
        Ok(Self { root, run, local_cache: None })
    }

    pub fn state_dir(&self) -> PathBuf {
        self.root.join(".ralph")
    }

    fn projects_dir(&self) -> PathBuf {
        self.root.join("projects")
    }

    fn project_at(&self, id: &Id) -> Project {
        Project { id: id.clone(), dir: self.projects_dir().join(&**id), workspace: self.clone() }
    }

    pub fn find_project(&self, id: &Id) -> Option<Project> {
        Some(self.project_at(id)).filter(|project| project.dir.is_dir())
    }

    pub fn project(&self, id: &Id) -> Result<Project> {
        if let Some(project) = self.find_project(id) {
            return project.check_links().map(|()| project);
        }
        let known = self.projects()?;
        let meant = nearest(id, known.iter().map(|project| &*project.id));
        let guess = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        Err(Error::input("not_found", format!("there is no project `{id}` in {}{guess}", self.root.display())).hint(
            if known.is_empty() { format!("ralphy project create --id {id}") } else { "ralphy project list".into() },
        ))
    }

    /// For verbs that read or finish calls, which may have been made outside any project.
    pub fn project_or_unfiled(&self, id: &Id) -> Result<Project> {
        if **id == *UNFILED { Ok(self.unfiled()) } else { self.project(id) }
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        let ids = disk::names(&self.projects_dir())?.into_iter().filter_map(|name| name.parse::<Id>().ok());
        Ok(ids.filter_map(|id| self.find_project(&id)).collect())
    }

    /// Holds the calls that are made outside any project, so that they are logged and capped too.
    pub fn unfiled(&self) -> Project {
        Project { id: Id::slug(UNFILED), dir: self.state_dir().join(UNFILED), workspace: self.clone() }
    }

    /// Every folder that can hold calls.
    pub fn projects_and_unfiled(&self) -> Result<Vec<Project>> {
        let unfiled = Some(self.unfiled()).filter(|project| project.dir.is_dir());
        Ok(self.projects()?.into_iter().chain(unfiled).collect())
    }

    /// Builds the project aside with `fill` and renames it into place, so that it appears whole or not at all.
    pub fn create_project(&self, id: &Id, fill: impl FnOnce(&Project) -> Result<()>) -> Result<Project> {
        let project = self.project_at(id);
        let taken = || {
            Error::input("already_exists", format!("project `{id}` exists")).hint(format!("ralphy project show {id}"))
        };
        if *id == self.unfiled().id {
            return Err(Error::input("bad_id", format!("`{id}` is the name for calls outside any project"))
                .hint("choose another --id"));
        }
        if project.dir.exists() {
            return Err(taken());
        }
        let scratch = self.scratch()?;
        let draft = Project { dir: scratch.path("project"), ..project.clone() };
        draft.initialise()?;
        fill(&draft)?;
        fs_err::create_dir_all(self.projects_dir())?;
        disk::rename(&draft.dir, &project.dir).map_err(|error| if project.dir.exists() { taken() } else { error })?;
        // The registry is a convenience; a home that cannot be written must not stop the work.
        let _ = home::register(&self.root);
        Ok(project)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::create(&self.scratch_dir())
    }

    fn scratch_dir(&self) -> PathBuf {
        self.state_dir().join("tmp")
    }

    /// Removes a folder. It loses its name first, so that a kill leaves no half of it.
    fn discard(&self, dir: &Path) -> Result<()> {
        disk::rename(dir, &self.scratch()?.path("discarded"))
    }

    /// Copies a file so that it appears whole or not at all, in place of any that is there.
    fn copy_whole(&self, from: &Path, to: &Path) -> Result<()> {
        let scratch = self.scratch()?;
        let copy = scratch.path("copy");
        disk::copy(from, &copy).and_then(|()| disk::sync(&copy))?;
        fs_err::create_dir_all(disk::parent(to))?;
        disk::rename(&copy, to)
    }

    pub fn cache(&self) -> Cache {
        Cache::at(self.cache_home().join("asset-cache"))
    }

    /// On the cache's file system, as its entries come and go by links.
    pub fn cache_scratch(&self) -> Result<Scratch> {
        Scratch::create(&self.cache_home().join("tmp"))
    }

    fn cache_home(&self) -> PathBuf {
        // In a folder of our own, since all that is in its `tmp` gets swept.
        self.local_cache.as_ref().map_or_else(|| self.state_dir(), |dir| dir.join("ralphy"))
    }

    /// Takes one of `count` places that all processes share, if one is free.
    pub fn try_lane(&self, name: &str, count: usize) -> Result<Option<Lock>> {
        let dir = self.state_dir().join("lanes");
        (0..count.max(1)).find_map(|lane| Lock::try_take(&dir.join(format!("{name}-{lane}"))).transpose()).transpose()
    }

    /// One of 256 locks, so that work on different things seldom waits and leaves no lock file for each.
    fn stripe(&self, name: &str, thing: &Hash) -> Result<Lock> {
        Lock::take(&self.state_dir().join("lanes").join(format!("{name}-{:.2}", thing.as_str())))
    }

    pub fn free_bytes(&self) -> Result<u64> {
        Ok(fs2::available_space(self.root.ancestors().find(|dir| dir.exists()).unwrap_or(Path::new("/")))?)
    }
}
