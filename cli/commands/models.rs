use clap::Subcommand;
use serde::Serialize;
use serde_json::json;

use super::Report;
use crate::calls::Context;
use crate::config::Config;
use crate::error::Result;
use crate::providers::catalogue::CACHE_FILE;
use crate::providers::{self, BUILT_IN, Catalogue, Credentials, Model, Task};
use crate::workspace::home;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the models
    #[command(after_help = "Example: ralphy models list --kind video")]
    List {
        /// Only models of this kind
        #[arg(long)]
        kind: Option<Task>,
    },
    /// Show one model's prices and limits
    #[command(after_help = "Example: ralphy models show kling")]
    Show {
        /// An id or alias
        model: String,
    },
    /// Fetch today's models and prices from the providers
    #[command(after_help = "Example: ralphy models refresh")]
    Refresh,
}

#[derive(Serialize)]
pub struct Listed<'a> {
    pub kind: Task,
    pub id: &'a str,
    pub provider: &'a str,
    pub aliases: &'a [String],
    pub default: bool,
    pub price: String,
    pub limits: String,
    pub note: Option<&'a str>,
}

pub fn listed<'a>(catalogue: &'a Catalogue, config: &Config) -> Vec<Listed<'a>> {
    let mut models: Vec<&Model> = catalogue.models.iter().collect();
    models.sort_by_key(|model| model.kind);
    let entry = |model: &'a Model| Listed {
        kind: model.kind,
        id: &model.id,
        provider: &model.provider,
        aliases: &model.aliases,
        default: model.is_called(catalogue.default_for(model.kind, config)),
        price: model.price_summary(),
        limits: model.limits.summary(),
        note: model.note.as_deref(),
    };
    models.into_iter().map(entry).collect()
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (catalogue, config) = (context.catalogue(), context.config()?);
        match self {
            Self::List { kind } => {
                let mut models = listed(catalogue, config);
                models.retain(|model| {
                    kind.is_none_or(|kind| model.kind == if kind == Task::Judge { Task::Text } else { kind })
                });
                let report = Report::new(&json!({ "as_of": catalogue.as_of, "models": models }))?;
                Ok(report.table("models", &["kind", "id", "aliases", "default", "price", "limits"]))
            }
            Self::Show { model } => Report::new(catalogue.known(&model)?),
            Self::Refresh => refresh(context),
        }
    }
}

/// A provider that cannot be reached keeps the entries that it had.
fn refresh(context: &Context) -> Result<Report> {
    let mut models = Catalogue::cached().map(|cached| cached.models).unwrap_or_default();
    let (mut counts, mut failures) = (Vec::new(), Vec::new());
    for (name, ..) in BUILT_IN {
        // OpenRouter's catalogue is public.
        let find = if name == BUILT_IN[0].0 { Credentials::find_even_keyless } else { Credentials::find };
        let Ok(credentials) = find(name, context.config()?) else { continue };
        match providers::connect_with(credentials).and_then(|provider| provider.models()) {
            Ok(live) if live.is_empty() => {}
            Ok(live) => {
                counts.push(json!({ "provider": name, "models": live.len() }));
                models.retain(|model| model.provider != name);
                models.extend(live);
            }
            Err(error) => failures.push(error),
        }
    }
    if !counts.is_empty() {
        home::save(CACHE_FILE, &serde_json::to_vec(&Catalogue::fetched(models))?)?;
    }
    Ok(Report::new(&json!({ "refreshed": counts }))?.failing(failures))
}
