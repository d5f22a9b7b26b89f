//! Verbs that bring projects in and take them out.

mod export;
pub mod import;

use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::error::Result;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verbs {
    /// Write a timeline for an editor, captions, a cover, or the whole project
    #[command(after_help = "Example: ralphy export cafe --to otio")]
    Export(export::Arguments),
}

impl Verbs {
    pub fn run(self, context: &Context) -> Result<Report> {
        let Self::Export(arguments) = self;
        arguments.run(context)
    }
}
