//! One run of a batch, in `.ralph/batches/<id>/runs/<run>/`: where all who work on it, on any machine, meet.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Journal, Lock, Noun, Workspace, disk};
use crate::error::{Error, Result};
use crate::id::Id;

#[derive(Clone)]
pub struct RunFolder {
    pub id: Id,
    dir: PathBuf,
    workspace: Workspace,
}

impl Workspace {
    fn runs_of(&self, batch: &Id) -> PathBuf {
        self.shelf(Noun::Batch).folder(batch).join("runs")
    }

    pub fn batch_run(&self, batch: &Id, id: Id) -> RunFolder {
        RunFolder { dir: self.runs_of(batch).join(&*id), id, workspace: self.clone() }
    }

    /// Newest first.
    pub fn batch_runs(&self, batch: &Id) -> Result<impl Iterator<Item = RunFolder>> {
        let ids = disk::names(&self.runs_of(batch))?.into_iter().rev().filter_map(|name| name.parse().ok());
        Ok(ids.map(|id| self.batch_run(batch, id)))
    }

    /// The sole right to start a run of this batch.
    #[cfg(feature = "temporal")]
    pub fn starting_batch_run(&self, batch: &Id) -> Result<Lock> {
        Lock::take(&self.runs_of(batch).with_extension("lock"))
    }
}

impl RunFolder {
    /// Makes the folder. It counts as attended until the lock is dropped.
    pub fn attend(&self) -> Result<Lock> {
        Lock::take(&self.dir.join("attended"))
    }

    pub fn is_attended(&self) -> bool {
        Lock::is_held(&self.dir.join("attended"))
    }

    fn lock(&self) -> Result<Lock> {
        // Taking a lock makes its folder, which would bring a batch that was just deleted half back.
        if !self.dir.is_dir() {
            return Err(Error::input("not_found", "the batch was deleted").hint("ralphy batch list"));
        }
        Lock::take(&self.dir.join(".lock"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir.join(name).exists()
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(Journal(self.dir.join(name)).read(0..1)?.pop())
    }

    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        // By way of a scratch folder, as no later write would clear away what a kill left here.
        let (scratch, _lock) = (self.workspace.scratch()?, self.lock()?);
        disk::replace(&scratch.path(name), &serde_json::to_vec(value)?, true)?;
        disk::rename(&scratch.path(name), &self.dir.join(name))
    }

    pub fn list<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        Journal(self.dir.join(name)).read(0..u64::MAX)
    }

    pub fn append(&self, name: &str, entry: &impl Serialize) -> Result<()> {
        let _lock = self.lock()?;
        Journal(self.dir.join(name)).append(entry)
    }
}
