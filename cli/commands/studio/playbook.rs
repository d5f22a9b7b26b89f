use clap::Subcommand;
use serde_json::json;

use crate::commands::Report;
use crate::error::Result;
use crate::studio::{DOCUMENTS, Document};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the playbooks and manuals
    #[command(after_help = "Example: ralphy playbook list")]
    List,
    /// Print them as Markdown
    #[command(after_help = "Example: ralphy playbook show agents intake")]
    Show {
        /// From `playbook list`
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

impl Verb {
    pub fn run(self) -> Result<Report> {
        match self {
            Self::List => {
                let entry = |document: &Document| json!({ "name": document.name(), "file": document.path, "about": document.summary() });
                Report::new(&json!({ "playbooks": DOCUMENTS.iter().map(entry).collect::<Vec<_>>() }))
            }
            Self::Show { names } => {
                let texts = names.iter().map(|name| Document::find(name).map(Document::delivered));
                Ok(Report::document(texts.collect::<Result<Vec<_>>>()?.join("\n")))
            }
        }
    }
}
