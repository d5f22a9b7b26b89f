use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use super::{Budget, Folder, Report, report};
use crate::agents::recipe::Recipe;
use crate::agents::{Options, Run};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Run a recipe's steps in order
    #[command(after_help = "Example: ralphy recipe run weekly.json --project cafe --budget 3")]
    Run {
        /// The recipe, in JSON
        file: PathBuf,
        #[command(flatten)]
        folder: Folder,
        #[command(flatten)]
        budget: Budget,
        /// Skip the steps before this one
        #[arg(long, value_name = "LABEL")]
        from: Option<Id>,
        #[command(flatten)]
        options: Options,
    },
    /// Check a recipe without running it
    #[command(after_help = "Example: ralphy recipe doctor weekly.json")]
    Doctor {
        /// The recipe, in JSON
        file: PathBuf,
        #[command(flatten)]
        options: Options,
    },
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        report(match self {
            Self::Run { file, folder, budget, from, options } => {
                let run = Run::named(context, Run::new_id("recipe"));
                Recipe::load(&file)?.run(&run, &folder.open(context)?, &options, from.as_ref(), budget.budget)?
            }
            Self::Doctor { file, options } => {
                let (steps, faults) = Recipe::load(&file)?.examine(context, &options);
                (json!({ "ready": faults.is_empty(), "steps": steps }), Error::combine(faults))
            }
        })
    }
}
