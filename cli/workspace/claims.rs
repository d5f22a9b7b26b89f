//! Which projects have asked for a key, and who is buying it now.
//!
//! `.ralph/keys/<key>` lists project ids and is only a pointer: each project's log says whether it
//! has the take.

use std::io::{BufRead, Cursor, Write};
use std::path::PathBuf;

use super::{Lock, Project, Workspace, disk};
use crate::error::Result;
use crate::hash::Hash;
use crate::id::Id;

/// The sole right to buy a key.
pub struct Claim {
    _lock: Lock,
}

impl Workspace {
    fn key_file(&self, key: &Hash) -> PathBuf {
        self.state_dir().join("keys").join(key.as_str())
    }

    pub fn try_claim(&self, key: &Hash) -> Result<Option<Claim>> {
        Ok(Lock::try_take(&self.key_file(key).with_extension("lock"))?.map(|lock| Claim { _lock: lock }))
    }

    fn askers(&self, key: &Hash) -> String {
        std::fs::read_to_string(self.key_file(key)).unwrap_or_default()
    }
}

impl Project {
    /// The projects that may have a take of `key`. This one is always first, as it may have been moved here.
    /// Thousands may share a key, so each is looked for only when it is reached.
    pub fn and_askers(&self, key: &Hash) -> impl Iterator<Item = Self> + use<'_> {
        let workspace = &self.workspace;
        let ids = Cursor::new(workspace.askers(key)).lines().filter_map(|line| line.ok()?.parse::<Id>().ok());
        let others = ids.filter(|id| *id != self.id).map(|id| match workspace.unfiled() {
            unfiled if unfiled.id == id => unfiled,
            _ => workspace.project_at(&id),
        });
        [self.clone()].into_iter().chain(others.filter(|project| project.dir.is_dir()))
    }

    pub fn announce(&self, key: &Hash) -> Result<()> {
        let line = format!("\n{}\n", self.id);
        if !self.workspace.askers(key).contains(&line) {
            // On a network file system, two machines' appends can land on each other.
            let _lock = self.workspace.stripe("keys", key)?;
            disk::open_shared(&self.workspace.key_file(key))?.write_all(line.as_bytes())?;
        }
        Ok(())
    }
}
