use clap::Subcommand;
use serde_json::json;

use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::money::Usd;
use crate::workspace::Project;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Show the day's cap, and a project's
    #[command(after_help = "Example: ralphy budget show cafe")]
    Show(ProjectArg),
    /// Change a project's cap or the day's; ask the user first
    #[command(after_help = "Example: ralphy budget set cafe --usd 10")]
    Set {
        #[command(flatten)]
        project: ProjectArg,
        /// The cap on all projects together for each UTC day
        #[arg(long, conflicts_with_all = ["named", "project"])]
        day: bool,
        /// The new cap
        #[arg(long, value_name = "USD")]
        usd: Usd,
        /// Why; kept in the log
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Show(project) => show(context, project.if_given(context)?),
            Self::Set { project, day, usd, note } => {
                let project = project.if_given(context)?;
                match &project {
                    Some(project) => project.set_budget(usd, note)?,
                    None if day => context.workspace.ledger()?.set_daily_cap(usd, note)?,
                    None => {
                        return Err(
                            Error::input("usage", "name a project, or give --day").hint("ralphy budget set --help")
                        );
                    }
                }
                show(context, project)
            }
        }
    }
}

fn show(context: &Context, project: Option<Project>) -> Result<Report> {
    let ledger = context.workspace.peek_ledger()?;
    let caps = match project {
        Some(project) => ledger.caps(&project, &project.manifest()?),
        None => vec![ledger.daily_cap()],
    };
    Report::new(&json!({ "caps": caps }))
}
