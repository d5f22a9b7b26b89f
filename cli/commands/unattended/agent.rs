use clap::Subcommand;

use super::Report;
use crate::calls::Context;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Verb {}

impl Verb {
    pub fn run(self, _: &Context) -> Result<Report> {
        match self {}
    }
}
