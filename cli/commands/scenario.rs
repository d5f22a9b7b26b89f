use clap::Subcommand;
use serde_json::{Value, json};

use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::error::Result;
use crate::generate::Survey;
use crate::id::Id;
use crate::plan::Plan;
use crate::scenario::{Scenario, field};
use crate::textfile;
use crate::workspace::Project;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Print the scenario, or one field of it
    #[command(after_help = "Example: ralphy scenario show cafe --field scene-01")]
    Show {
        #[command(flatten)]
        project: ProjectArg,
        /// A path such as scene-01.image.prompt
        #[arg(long)]
        field: Option<String>,
    },
    /// Change one field, keeping the earlier version; null removes it
    #[command(after_help = "Example: ralphy scenario set cafe scene-01.vo_text 'Out of the oven at five.'")]
    Set {
        /// The project, a path such as music.gain_db, and JSON or plain text
        #[arg(value_name = "[P] FIELD VALUE", required = true, allow_negative_numbers = true)]
        words: Vec<String>,
        /// The same as P
        #[arg(long, value_name = "P")]
        project: Option<Id>,
    },
    /// Check the scenario and its files, and run its gate
    #[command(after_help = "Example: ralphy scenario check cafe")]
    Check(ProjectArg),
    /// Print the JSON Schema of scenario.json
    #[command(after_help = "Example: ralphy scenario schema")]
    Schema,
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Show { project, field: path } => {
                let mut scenario: Value = textfile::read_json(&project.open(context)?.scenario_path())?;
                match path {
                    Some(path) => Report::new(&json!({ "field": path, "value": field::locate(&mut scenario, &path)? })),
                    None => Report::new(&scenario),
                }
            }
            Self::Set { words, project } => {
                let (project, [path, value]) = &super::project_and(context, project, words, "a field and a value")?;
                let (mut was, mut now) = Default::default();
                let kept = revise(project, |scenario| {
                    was = field::locate(&mut scenario.clone(), path)?.take();
                    now =
                        field::set_typed(scenario, path, value, |changed| Plan::new(Scenario::of(changed)?).map(drop))?;
                    Ok(())
                })?;
                Report::new(
                    &json!({ "project": project.id, "field": path, "value": now, "was": was, "earlier_version": kept }),
                )
            }
            Self::Schema => Ok(Report::document(format!("{:#}\n", Scenario::schema()))),
            Self::Check(project) => super::project::score(context, &project.open(context)?),
        }
    }
}

/// Changes the scenario, unless that would break it. Gives where the version before was kept.
pub fn revise(project: &Project, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<Option<std::path::PathBuf>> {
    let kept = project.revise_scenario(|json| {
        change(json)?;
        project.kit(&Scenario::of(json)?, false).map(drop)
    })?;
    Survey::if_any(project)?.iter().try_for_each(|survey| survey.write_documents(project))?;
    Ok(kept)
}
