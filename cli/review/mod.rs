//! Eyes for an agent and a page for a person.

pub mod batch;
pub mod look;
mod page;
mod postmortem;
mod relevance;
pub mod sheet;

use std::path::PathBuf;

pub use page::page;
pub use postmortem::Postmortem;
pub use relevance::relevance;

use crate::error::{Error, Result};
use crate::workspace::Project;

/// The finished cut or the draft, whichever was made last.
pub fn latest_cut(project: &Project) -> Result<PathBuf> {
    let cuts = ["preview.mp4", "draft.mp4", "final.mp4"].map(|name| project.render_path(name));
    let made = cuts.into_iter().filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    // A half-size preview counts only when there is nothing else.
    made.max_by_key(|(time, path)| (!path.ends_with("preview.mp4"), *time)).map(|(_, path)| path).ok_or_else(|| {
        Error::input("no_cut", format!("`{}` has no cut yet", project.id))
            .hint(format!("ralphy make {} --draft", project.id))
    })
}
