//! Verbs that pull and study references.

mod analyze;
mod attach;
mod pull;
mod remix;
mod shown;

use clap::Subcommand;
use serde_json::json;

use super::Report;
use crate::calls::Context;
use crate::error::Result;
use crate::id::Id;
use crate::workspace::Noun;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verbs {
    /// Study someone else's video or a product page
    #[command(subcommand)]
    Ref(Verb),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Save a video, a product page or a file as a reference
    #[command(after_help = "Example: ralphy ref pull https://example.com/watch/1 --id rival")]
    Pull(pull::Arguments),
    /// Find its shots, pace and loudness; with keys, its words and hook
    #[command(after_help = "Example: ralphy ref analyze rival")]
    Analyze(analyze::Arguments),
    /// Write a scenario with its rhythm and none of its material
    #[command(after_help = "Example: ralphy ref remix rival --project cafe --topic 'a bakery at dawn'")]
    Remix(remix::Arguments),
    /// Note it in a project; a page's pictures become takes
    #[command(after_help = "Example: ralphy ref attach shop --project cafe")]
    Attach(attach::Arguments),
    /// List the references
    #[command(after_help = "Example: ralphy ref list")]
    List,
    /// Show all that is known of one
    #[command(after_help = "Example: ralphy ref show rival")]
    Show {
        #[arg(value_name = "REF")]
        id: Id,
    },
    /// Delete one; projects keep what was attached
    #[command(after_help = "Example: ralphy ref delete rival")]
    Delete {
        #[arg(value_name = "REF")]
        id: Id,
    },
}

impl Verbs {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (Self::Ref(verb), workspace) = (self, &context.workspace);
        match verb {
            Verb::Pull(arguments) => arguments.run(context),
            Verb::Analyze(arguments) => arguments.run(context),
            Verb::Remix(arguments) => arguments.run(context),
            Verb::Attach(arguments) => arguments.run(context),
            Verb::List => {
                let ids = workspace.shelf(Noun::Ref).ids()?;
                let refs = ids.iter().map(|id| workspace.reference(id).map(|reference| shown::summary(&reference)));
                Report::new(&json!({ "refs": refs.collect::<Result<Vec<_>>>()? }))
            }
            Verb::Show { id } => shown::report(context, &id, json!({})),
            Verb::Delete { id } => workspace.shelf(Noun::Ref).delete(&id).and(Report::new(&json!({ "deleted": id }))),
        }
    }
}
