use std::collections::HashSet;
use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Budget, Report, project_for, report};
use crate::agents::Options;
use crate::agents::team::{Assignment, LEAD, Team};
use crate::calls::Context;
use crate::commands::seconds;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::textfile;

#[derive(Args)]
pub struct Which {
    /// [default: the only one]
    #[arg(long, value_name = "NAME")]
    team: Option<Id>,
}

#[derive(Args)]
pub struct Member {
    /// A worker, or `lead`
    name: Id,
    #[command(flatten)]
    which: Which,
}

#[derive(Args)]
pub struct Waiting {
    /// Wait for the work to end; exits 7 if it has not, and 5 if any failed
    #[arg(long, value_name = "SECONDS", value_parser = seconds, num_args = 0..=1, default_missing_value = "1e6")]
    wait: Option<f64>,
    #[command(flatten)]
    which: Which,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Create a team, or change its cap and agent options
    #[command(after_help = "Example: ralphy team init spring --brief 'Three ads for a bakery' --budget 15")]
    Init {
        /// The team's name
        name: Id,
        /// Start a lead on this; without it, you lead
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        brief: Option<String>,
        /// Keep the lead's session open
        #[arg(long, requires = "brief")]
        interactive: bool,
        /// How many work at once [default: 4]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
        workers: Option<u8>,
        #[command(flatten)]
        budget: Budget,
        #[command(flatten)]
        options: Options,
    },
    /// Start a worker on a project of its own
    #[command(after_help = "Example: ralphy team spawn rye --task 'A 15 s ad for rye bread'")]
    Spawn {
        #[command(flatten)]
        task: Assignment,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        options: Options,
    },
    /// Start the tasks of a list that are not yet done
    #[command(after_help = "Example: ralphy team run tasks.json --wait")]
    Run {
        /// A JSON list of {"name", "task"}
        file: PathBuf,
        /// Also those that are done
        #[arg(long)]
        rerun: bool,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Show each member and the spend
    #[command(after_help = "Example: ralphy team status --wait 90")]
    Status(Waiting),
    /// Show what a member said and did
    #[command(after_help = "Example: ralphy team logs rye")]
    Logs {
        #[command(flatten)]
        member: Member,
        /// How many lines
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Type into a live interactive member
    #[command(after_help = "Example: ralphy team send rye 'Make the hook shorter'")]
    Send {
        #[command(flatten)]
        member: Member,
        /// What to say
        #[arg(allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
    },
    /// Send to a live member, or restart one in its session
    #[command(after_help = "Example: ralphy team resume rye 'Make the hook shorter'")]
    Resume {
        #[command(flatten)]
        member: Member,
        /// What to say
        #[arg(allow_hyphen_values = true, default_value = "Carry on.")]
        text: String,
    },
    /// End a member, or all, with all that they started
    #[command(after_help = "Example: ralphy team stop")]
    Stop {
        /// [default: all]
        name: Option<Id>,
        #[command(flatten)]
        which: Which,
    },
    /// Be a member, inside its tmux session
    #[command(hide = true)]
    Work(Member),
}

/// Starts all of the workers, or none.
fn spawn(context: &Context, team: &Team, tasks: Vec<Assignment>, options: &Options) -> Result<()> {
    let (mut names, mut projects) = (HashSet::new(), HashSet::new());
    for task in &tasks {
        if task.project().is_none() || !names.insert(&task.name) || !projects.insert(task.project()) {
            let message =
                format!("{}: each worker needs a name and a project of its own, and none is `{LEAD}`", task.name);
            return Err(Error::input("bad_field", message).hint("choose another name"));
        }
        team.admit(task, options)?;
    }
    tasks.into_iter().try_for_each(|task| {
        task.project().map(|id| project_for(context, id, &task.task, None)).transpose()?;
        team.spawn(task, options)
    })
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (open, none) = (|which: Which| Team::open(context, which.team), &Options::default());
        let act = |which: Which, wait, action: &dyn Fn(&Team) -> Result<()>| {
            let team = open(which)?;
            action(&team).and_then(|()| report(team.status(wait)?))
        };
        match self {
            Self::Init { name, brief, interactive, workers, budget, options } => {
                let team = Team::init(context, name, workers, budget.budget, options)?;
                if let Some(lead) = brief.map(|brief| Assignment::of_lead(brief, interactive)) {
                    team.admit(&lead, none).and_then(|()| team.spawn(lead, none))?;
                }
                report(team.status(None)?)
            }
            Self::Spawn { task, which, options } => {
                act(which, None, &|team| spawn(context, team, vec![task.clone()], &options))
            }
            Self::Run { file, rerun, waiting } => act(waiting.which, waiting.wait, &|team| {
                let mut tasks: Vec<Assignment> = textfile::read_json(&file)?;
                tasks.retain(|task| team.wants(task, rerun));
                spawn(context, team, tasks, none)
            }),
            Self::Status(waiting) => act(waiting.which, waiting.wait, &|_| Ok(())),
            Self::Logs { member, limit } => Report::new(&open(member.which)?.logs(&member.name, limit)?),
            Self::Send { member, text } => act(member.which, None, &|team| team.send(&member.name, &text)),
            Self::Resume { member, text } => act(member.which, None, &|team| team.resume(&member.name, text.clone())),
            Self::Stop { name, which } => act(which, None, &|team| team.stop(name.as_ref())),
            Self::Work(member) => act(member.which, None, &|team| team.work(&member.name)),
        }
    }
}
