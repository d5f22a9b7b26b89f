use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::shown;
use crate::calls::Context;
use crate::commands::Report;
use crate::error::Result;
use crate::id::Id;
use crate::money::Usd;
use crate::research::{self, Study};

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "REF")]
    id: Id,
    /// Call no model, and print what that would cost
    #[arg(long)]
    local: bool,
    /// Its words, as SRT or VTT
    #[arg(long, value_name = "FILE")]
    captions: Option<PathBuf>,
    /// Describes the shots
    #[arg(long)]
    model: Option<String>,
    /// Transcribes
    #[arg(long, value_name = "MODEL")]
    captions_model: Option<String>,
    /// The most that a call with no known price may cost
    #[arg(long, value_name = "USD")]
    max_usd: Option<Usd>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (context, id) = (&context.tally(), &self.id);
        let study =
            Study { context, id, text_model: self.model, captions_model: self.captions_model, ceiling: self.max_usd };
        context.workspace.reference(id)?.playable()?;
        self.captions.iter().try_for_each(|file| study.use_captions(file))?;
        research::measured(context, id)?;
        if self.local {
            return shown::report(context, id, json!({ "estimate_usd": study.estimate()? }));
        }
        let (skipped, failures) = study.run()?;
        Ok(shown::report(context, id, json!({ "cost_usd": context.spent(), "skipped": skipped }))?.failing(failures))
    }
}
