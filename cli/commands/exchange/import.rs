use std::path::PathBuf;

use clap::Args;

use crate::calls::Context;
use crate::commands::Report;
use crate::error::Result;
use crate::exchange::Import;
use crate::id::Id;

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "DIR_OR_ZIP")]
    source: PathBuf,
    /// [default: its folder's name]
    #[arg(long)]
    id: Option<Id>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let import = Import::run(context, &self.source, self.id)?;
        let columns = &["id", "slots", "takes", "calls", "unpriced_calls", "total_usd"];
        Ok(Report::new(&import)?.table("projects", columns).failing(import.failures))
    }
}
