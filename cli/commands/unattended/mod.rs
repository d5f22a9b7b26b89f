//! Verbs that launch and supervise agents.

mod agent;

use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Verbs {
    /// Find, check and set up coding agents
    #[command(subcommand)]
    Agent(agent::Verb),
}

impl Verbs {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Agent(verb) => verb.run(context),
        }
    }
}
