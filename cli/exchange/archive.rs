//! A whole project as one zip.

use std::collections::BTreeMap;
use std::path::Path;

use super::tree::{Left, Tree};
use crate::error::{Error, Exit, Result};
use crate::progress::Progress;
use crate::workspace::{Project, disk, transfer};

/// Writes the project as it stands at one moment. Gives how many files went in, and which did not.
pub fn archive(project: &Project, target: &Path, progress: &Progress) -> Result<(usize, Vec<Left>)> {
    // Brings its own copy of its brand and persona up to date. A broken scenario is packed as it is.
    project.scenario().iter().try_for_each(|scenario| project.kit(scenario, true).map(drop))?;
    let (scratch, books) = (project.workspace.scratch()?, project.books()?);
    if !project.job_cards()?.is_empty() {
        return Err(Error::new(
            Exit::Running,
            "still_running",
            "some calls are still running, and their takes would be missing",
        )
        .hint(format!("ralphy job wait {}", project.id)));
    }
    let (mut tree, mut pinned) = (Tree::of(&project.dir)?, BTreeMap::new());
    tree.detach("export");
    for (index, (name, path)) in tree.files.iter().enumerate() {
        // A log grows in place. Any other file is only ever replaced, which leaves a link as it was.
        let keep = if name.starts_with("logs/") { disk::copy } else { disk::link };
        keep(path, &scratch.path(index))?;
        pinned.insert(format!("{}/{name}", project.id), scratch.path(index));
    }
    let manifest = books.manifest.clone();
    drop(books);
    for (slot, take) in manifest.slots.iter().flat_map(|(name, slot)| slot.takes.iter().map(move |take| (name, take))) {
        match pinned.get(&format!("{}/{}", project.id, take.path)).map(|file| project.verify_pinned(slot, take, file)) {
            Some(Ok(())) => {}
            Some(Err(error)) => tree.leave(&take.path, error),
            None => tree.leave(&take.path, "its file is gone"),
        }
    }
    transfer::pack(&pinned, &scratch.path("zip"), progress)?;
    project.workspace.publish(&scratch.path("zip"), target).map(|()| (pinned.len(), tree.left))
}
