use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Budget, Folder, Report, project_for, report};
use crate::agents::Options;
use crate::agents::looping::{Loop, Wishes};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::textfile;

#[derive(Args)]
pub struct Start {
    #[command(flatten)]
    folder: Folder,
    /// What to make [default: BRIEF.md]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    brief: Option<String>,
    #[command(flatten)]
    budget: Budget,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Write prd.json and progress.txt, and the project if it is new
    #[command(after_help = "Example: ralphy loop init --project cafe --brief 'A 15 s ad for a bakery' --budget 5")]
    Init(Start),
    /// Run or resume the loop; exits 5 if it stops short
    #[command(after_help = "Example: ralphy loop run 10 --project cafe --agent claude,codex")]
    Run {
        /// At most this many
        #[arg(default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
        cycles: u32,
        #[command(flatten)]
        folder: Folder,
        #[command(flatten)]
        budget: Budget,
        /// A shell script that must also pass
        #[arg(long, value_name = "FILE")]
        verify: Option<PathBuf>,
        /// Give a role to other agents (repeatable)
        #[arg(long = "route", value_name = "ROLE=AGENTS", value_parser = route)]
        routes: Vec<(String, String)>,
        #[command(flatten)]
        options: Options,
    },
    /// Show how the loop stands, and its attempts
    #[command(after_help = "Example: ralphy loop status --project cafe")]
    Status(Folder),
    /// Check prd.json; exits 5 if it is invalid
    #[command(after_help = "Example: ralphy loop validate --project cafe")]
    Validate {
        #[command(flatten)]
        folder: Folder,
        /// Print nothing if it is valid
        #[arg(long)]
        silent: bool,
    },
    /// Archive the plan and the progress, and start afresh
    #[command(after_help = "Example: ralphy loop reset --project cafe")]
    Reset(Start),
    /// Clear up after a kill, and have an agent repair an invalid plan
    #[command(after_help = "Example: ralphy loop fix --project cafe")]
    Fix {
        #[command(flatten)]
        folder: Folder,
        #[command(flatten)]
        options: Options,
    },
}

fn route(text: &str) -> Result<(String, String), String> {
    let (role, agents) = text.split_once('=').ok_or("expected ROLE=AGENTS, such as planner=claude")?;
    Ok((role.to_lowercase(), agents.into()))
}

fn script(file: PathBuf) -> Result<(PathBuf, String)> {
    let text = textfile::read(&file).map_err(|error| error.at(file.display()))?;
    let empty = || Error::input("bad_field", "--verify names an empty file").hint("write the commands that must pass");
    Ok((std::path::absolute(file)?, Some(text).filter(|text| !text.trim().is_empty()).ok_or_else(empty)?))
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let open = |folder: &Folder| folder.open(context).map(|place| Loop::at(context, place));
        let value = match self {
            Self::Init(Start { folder, brief, budget: Budget { budget } }) => {
                if let Some((id, brief)) =
                    folder.project.as_ref().zip(brief.as_ref().filter(|brief| !brief.trim().is_empty()))
                {
                    project_for(context, id, brief, budget)?;
                }
                open(&folder)?.init(brief, budget)?
            }
            Self::Run { cycles, folder, budget: Budget { budget }, verify, routes, options } => {
                let wishes = Wishes { cycles, budget, verify: verify.map(script).transpose()?, routes, options };
                return report(open(&folder)?.run(&wishes)?);
            }
            Self::Status(folder) => open(&folder)?.status()?,
            Self::Validate { folder, silent: true } => {
                return open(&folder)?.validate().map(|_| Report::document(String::new()));
            }
            Self::Validate { folder, .. } => open(&folder)?.validate()?,
            Self::Reset(Start { folder, brief, budget }) => open(&folder)?.reset(brief, budget.budget)?,
            Self::Fix { folder, options } => open(&folder)?.fix(&options)?,
        };
        report((value, None))
    }
}
