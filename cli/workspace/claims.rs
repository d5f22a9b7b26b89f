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

    pub fn askers(&self, key: &Hash) -> Vec<Project> {
        let listed = std::fs::read_to_string(self.key_file(key)).unwrap_or_default();
        let ids: BTreeSet<Id> = listed.lines().filter_map(|line| line.parse().ok()).collect();
        let projects = ids.iter().map(|id| if *id == self.unfiled().id { self.unfiled() } else { self.project_at(id) });
        projects.filter(|project| project.dir.is_dir()).collect()
    }
}

impl Project {
    pub fn announce(&self, key: &Hash) -> Result<()> {
        if self.workspace.askers(key).iter().all(|project| project.id != self.id) {
            disk::open_shared(&self.workspace.key_file(key))?.write_all(format!("\n{}\n", self.id).as_bytes())?;
        }
        Ok(())
    }
}
