use std::num::NonZeroU8;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Report;
use crate::calls::Context;
use crate::error::Result;
use crate::farm::{self, Capacity};
use crate::make::batch::{BUYING_AT_ONCE, renders_at_once};
use crate::workspace::Workspace;

#[derive(Args)]
pub struct Arguments {
    /// The Temporal server, as HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    temporal: String,
    /// By default the workspace has a queue of its own
    #[arg(long, value_name = "NAME")]
    task_queue: Option<String>,
    /// Videos to render at once [default: one a core, and 4 at most]
    #[arg(long, value_name = "N")]
    renders: Option<NonZeroU8>,
    /// Variants that may wait on providers at once [default: 16]
    #[arg(long, value_name = "N")]
    buying: Option<NonZeroU8>,
    /// Keep rendered segments in this folder, on a local disk
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let local_cache = self.cache.map(std::path::absolute).transpose()?;
        let context = Context::new(Workspace { local_cache, ..context.workspace.clone() }, context.progress.clone());
        let or = |given: Option<NonZeroU8>, usual| given.map_or(usual, |count| count.get().into());
        let capacity =
            Capacity { renders: or(self.renders, renders_at_once()), buying: or(self.buying, BUYING_AT_ONCE) };
        farm::serve(&context, &self.temporal, self.task_queue, capacity)?;
        Report::new(&json!({ "stopped": true }))
    }
}
