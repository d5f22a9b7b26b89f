use clap::Subcommand;
use serde_json::json;

use super::{Report, report};
use crate::agents::{Agent, Options, doctor, tree};
use crate::calls::Context;
use crate::commands::studio::install;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Verb {
    /// List the agents, and where each is installed
    #[command(after_help = "Example: ralphy agent list")]
    List,
    /// Show what an agent can be told, and its exact command
    #[command(after_help = "Example: ralphy agent explain codex --effort high")]
    #[command(mut_arg("agent", |agent| agent.long(None).required(true).help("From `agent list`").help_heading(None)))]
    Explain {
        #[command(flatten)]
        options: Options,
        /// As it would resume this session
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// As it would run in a team's tmux
        #[arg(long)]
        interactive: bool,
    },
    /// Check that agents are installed and signed in
    #[command(after_help = "Example: ralphy agent doctor claude")]
    Doctor {
        /// [default: all]
        name: Option<String>,
    },
    /// Give an agent one tiny real task
    #[command(after_help = "Example: ralphy agent smoke claude")]
    #[command(mut_arg("agent", |agent| agent.long(None).required(true).help("From `agent list`").help_heading(None)))]
    Smoke(Options),
    #[command(flatten)]
    Install(install::Verb),
    /// Keep a program's processes together
    #[command(hide = true)]
    Ward {
        parent: u32,
        run: Option<String>,
        #[arg(last = true, required = true)]
        words: Vec<String>,
    },
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let named = |name: &str| Options::default().agent(name, context.config()?);
        let one = |options: &Options| options.agent(&options.agent.join(","), context.config()?);
        match self {
            Self::List => {
                let row = |name| {
                    named(name)
                        .map_or_else(|error| json!({ "name": name, "problem": error.message }), |agent| agent.summary())
                };
                Report::new(&json!({ "agents": Agent::names(context.config()?).map(row).collect::<Vec<_>>() }))
            }
            Self::Explain { options, session, interactive } => {
                Report::new(&one(&options)?.explain(context, session.as_deref(), interactive)?)
            }
            Self::Doctor { name } => {
                let all = Agent::names(context.config()?).filter(|known| name.is_none() && named(known).is_ok());
                let agents = all.chain(name.as_deref()).map(named).collect::<Result<Vec<_>>>()?;
                report(doctor::examine(context, &agents)?)
            }
            Self::Smoke(options) => report(one(&options)?.smoke(context)?),
            Self::Install(verb) => verb.run(context),
            Self::Ward { parent, run, words } => match tree::ward(&context.workspace, parent, run, &words)? {},
        }
    }
}
