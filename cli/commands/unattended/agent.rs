use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::commands::studio::install;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Install(install::Verb),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Install(verb) => verb.run(context),
        }
    }
}
