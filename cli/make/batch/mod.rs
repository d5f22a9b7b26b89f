//! Variants of one project: a project for each row, made under one cap, sharing all that they can.

mod deliver;
mod merge;
mod plan;
mod record;
mod report;
mod rows;
mod steps;
mod variants;

pub use deliver::{Delivery, deliver};
pub use plan::Batching;
pub use record::{Order, Run, Summary};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use steps::BUYING_AT_ONCE;
pub use variants::{create, sync};

use crate::error::{Error, Result};
use crate::id::Id;
use crate::workspace::{Noun, Project, Workspace};

const VARIABLE: &str = "variables.";

/// A variant's own part, like one scene, is a segment or two and its sound, which leaves cores for others.
pub fn renders_at_once() -> usize {
    crate::parallel::cores().min(4)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub base: Id,
    pub created_at: String,
    /// Every variant has been set up, so one that is gone was deleted.
    complete: bool,
    pub variants: Vec<Variant>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub project: Id,
    /// Each cell as it was typed, by the path of its field.
    values: Map<String, Value>,
}

impl Variant {
    /// Its cells, by their columns' names.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(path, cell)| (path.trim_start_matches(VARIABLE), cell.as_str().unwrap_or_default()))
    }
}

impl Batch {
    pub fn open(workspace: &Workspace, id: &Id) -> Result<Self> {
        workspace.shelf(Noun::Batch).get(id)
    }

    /// The variants that have not been deleted.
    pub fn members(&self, workspace: &Workspace, id: &Id) -> Result<Vec<(&Variant, Project)>> {
        if !self.complete {
            return Err(Error::input("batch_incomplete", format!("setting up `{id}` was cut short"))
                .hint(format!("ralphy batch sync {id}")));
        }
        let found =
            self.variants.iter().filter_map(|variant| Some((variant, workspace.find_project(&variant.project)?)));
        Ok(found.filter(|(_, project)| project.batch().as_ref() == Some(id)).collect())
    }
}
