//! Verbs that serve a coding agent: its briefing, its documents, its tools and its set-up.

mod briefing;
mod entry;
pub mod install;
mod manual;
mod mcp;
mod playbook;
pub mod tree;

use std::path::PathBuf;

use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::error::Result;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verbs {
    /// Show projects, jobs, spend, missing set-up and lessons; also with no verb
    #[command(after_help = "Example: ralphy briefing 'an ad for a bakery'")]
    Briefing {
        /// The job at hand, to find the closest postmortems [default: the latest project's brief]
        #[arg(value_name = "BRIEF")]
        brief: Option<String>,
    },
    /// Read the playbooks and manuals
    #[command(subcommand)]
    Playbook(playbook::Verb),
    /// Make a folder a studio: a workspace, AGENTS.md and the playbooks
    #[command(after_help = "Example: ralphy init")]
    Init {
        /// [default: this folder]
        dir: Option<PathBuf>,
    },
    /// Serve these verbs as MCP tools on stdio
    #[command(after_help = "Example: ralphy mcp")]
    Mcp(mcp::Arguments),
    /// Print a shell's completions
    #[command(after_help = "Example: ralphy completions zsh")]
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example: ralphy man")]
    Man,
}

impl Verbs {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Briefing { brief } => briefing::run(context, brief),
            Self::Playbook(verb) => verb.run(),
            Self::Init { dir } => install::init(dir),
            Self::Mcp(arguments) => arguments.run(context),
            Self::Completions { shell } => Ok(manual::completions(shell)),
            Self::Man => manual::man(),
        }
    }
}
