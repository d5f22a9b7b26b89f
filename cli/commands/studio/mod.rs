//! Verbs that set a folder up for a coding agent.

mod entry;

use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Verbs {}

impl Verbs {
    pub fn run(self, _: &Context) -> Result<Report> {
        match self {}
    }
}
