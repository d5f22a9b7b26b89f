//! Which projects have asked for a key, and who is buying it now.
//!
//! `.ralph/keys/<key>` lists project ids and is only a pointer: each project's log says whether it
//! has the take.

use std::collections::BTreeSet;
use std::io::Write;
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

    fn askers(&self, key: &Hash) -> Vec<Project> {
        let listed = std::fs::read_to_string(self.key_file(key)).unwrap_or_default();
        let ids: BTreeSet<Id> = listed.lines().filter_map(|line| line.parse().ok()).collect();
        let projects = ids.iter().map(|id| if *id == self.unfiled().id { self.unfiled() } else { self.project_at(id) });
        projects.filter(|project| project.dir.is_dir()).collect()
    }
}

impl Project {
    /// The projects that may have a take of `key`. This one is always first, as it may have been moved here.
    pub fn and_askers(&self, key: &Hash) -> Vec<Self> {
        let others = self.workspace.askers(key).into_iter().filter(|other| other.id != self.id);
        [self.clone()].into_iter().chain(others).collect()
    }

    pub fn announce(&self, key: &Hash) -> Result<()> {
        if self.workspace.askers(key).iter().all(|project| project.id != self.id) {
            disk::open_shared(&self.workspace.key_file(key))?.write_all(format!("\n{}\n", self.id).as_bytes())?;
        }
        Ok(())
    }
}
