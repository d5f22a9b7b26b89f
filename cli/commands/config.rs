use clap::{Subcommand, ValueEnum};
use serde_json::{Map, Value, json};

use super::Report;
use crate::agents;
use crate::calls::Context;
use crate::config::{Config, Profile};
use crate::error::{Error, Result, nearest};
use crate::generate::NO_JUDGE;
use crate::id::Id;
use crate::providers::{self, BUILT_IN, Task, local};
use crate::workspace::home;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List every setting
    #[command(after_help = "Example: ralphy config list")]
    List,
    /// Show one setting
    #[command(after_help = "Example: ralphy config get models.video")]
    Get {
        /// A name from `config list`
        name: String,
    },
    /// Change a setting; an empty value restores its default
    #[command(after_help = "Example: ralphy config set models.video veo-lite")]
    Set {
        /// models.KIND, voice, cache_limit_mb, agent, agents.NAME.FIELD, or providers.NAME.base_url, .concurrency or .usd_per_call
        name: String,
        value: String,
    },
}

/// By dotted name. A key shows only as stored or not.
fn settings(context: &Context, config: &Config) -> Map<String, Value> {
    let defaults = Task::value_variants()
        .iter()
        .map(|task| (format!("models.{task}"), json!(context.catalogue().default_for(*task, config))));
    let mut all: Map<_, _> = defaults
        .chain([("voice".into(), json!(config.voice)), ("cache_limit_mb".into(), json!(config.cache_limit_mb))])
        .collect();
    for name in BUILT_IN.iter().map(|(name, ..)| *name).chain(config.providers.keys().map(String::as_str)) {
        let account = config.providers.get(name).cloned().unwrap_or_default();
        let fields = [
            ("key", json!(if account.key.is_some() { "stored" } else { "not stored" })),
            ("base_url", json!(account.base_url)),
            ("concurrency", json!(account.concurrency)),
            ("usd_per_call", json!(account.usd_per_call)),
        ];
        all.extend(fields.map(|(field, value)| (format!("providers.{name}.{field}"), value)));
    }
    all.insert("agent".into(), json!(config.agent));
    for (name, profile) in &config.agents {
        all.extend(fields(profile).into_iter().map(|(field, value)| (format!("agents.{name}.{field}"), value)));
    }
    all
}

fn fields(profile: &Profile) -> Map<String, Value> {
    json!(profile).as_object().cloned().unwrap_or_default()
}

fn set_agent(config: &mut Config, name: &str, field: &str, value: Option<&str>) -> Result<()> {
    let mut all = fields(config.agents.entry(name.into()).or_default());
    let new = match all.get(field).ok_or_else(|| unknown(&all, field))? {
        Value::Bool(_) => json!(parsed(value, "true or false")?.unwrap_or(false)),
        Value::Array(_) => value.into_iter().flat_map(|list| list.split(',')).map(str::trim).collect(),
        _ => json!(value),
    };
    all.insert(field.into(), new);
    let profile: Profile = serde_json::from_value(all.into())?;
    config.agents.insert(name.into(), profile.clone());
    // An agent is put together a field at a time, so only what is already wrong is refused.
    if value.is_some() { agents::check_profile(name, &profile) } else { Ok(()) }
}

fn show(settings: &Map<String, Value>, name: &str) -> Result<Report> {
    Report::new(&json!({ "name": name, "value": settings.get(name).ok_or_else(|| unknown(settings, name))? }))
}

fn unknown(settings: &Map<String, Value>, name: &str) -> Error {
    let guess = nearest(name, settings.keys().map(String::as_str)).map(|meant| format!("; did you mean `{meant}`?"));
    Error::input("not_found", format!("there is no such setting{}", guess.unwrap_or_default()))
        .hint("ralphy config list")
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::List => Report::new(&settings(context, context.config()?)),
            Self::Get { name } => show(&settings(context, context.config()?), &name),
            Self::Set { name, value } => {
                let value = Some(value.trim()).filter(|value| !value.is_empty());
                show(
                    &home::update_config(|config| {
                        set(context, config, &name, value).map(|()| settings(context, config))
                    })?,
                    &name,
                )
            }
        }
    }
}

fn parsed<T: std::str::FromStr>(value: Option<&str>, expected: &str) -> Result<Option<T>> {
    value
        .map(|value| {
            value
                .parse()
                .map_err(|_| Error::input("bad_field", format!("expected {expected}")).hint("ralphy config list"))
        })
        .transpose()
}

fn set(context: &Context, config: &mut Config, name: &str, value: Option<&str>) -> Result<()> {
    let error = unknown(&settings(context, config), name);
    match name.split('.').collect::<Vec<_>>()[..] {
        ["voice"] => config.voice = value.map(String::from),
        ["agent"] => {
            config.agent = value.map(String::from);
            value.map(|_| agents::Options::default().chain(config)).transpose()?;
        }
        ["agents", agent, field] if agent.parse::<Id>().is_ok_and(|id| *id == *agent) => {
            set_agent(config, agent, field, value)?
        }
        ["cache_limit_mb"] => {
            config.cache_limit_mb = parsed(value, "a whole number")?.unwrap_or(Config::default().cache_limit_mb)
        }
        ["models", kind] => {
            let task = Task::from_str(kind, false).map_err(|_| error)?;
            if value.is_some() && (task, value) != (Task::Judge, Some(NO_JUDGE)) {
                context.catalogue().resolve(value, task, config)?;
            }
            config.models.remove(kind);
            config.models.extend(value.map(|model| (kind.into(), model.into())));
        }
        ["providers", provider, field]
            if provider != local::NAME && provider.parse::<Id>().is_ok_and(|id| *id == *provider) =>
        {
            let account = config.providers.entry(provider.into()).or_default();
            match field {
                "key" if value.is_none() => account.key = None,
                "key" => {
                    return Err(Error::input("usage", "a key is never given as an argument")
                        .hint(format!("ralphy setup --provider {provider}")));
                }
                "base_url" if account.key.is_some() && account.base_url.as_deref() != value => {
                    return Err(Error::input(
                        "key_bound",
                        format!("the stored {provider} key may go only where it was set up to"),
                    )
                    .hint(format!("ralphy setup --provider {provider} --base-url URL")));
                }
                "base_url" => {
                    account.base_url =
                        value.map(|url| providers::check_base_url(url).map(|_| url.into())).transpose()?
                }
                "concurrency" => {
                    account.concurrency =
                        parsed::<std::num::NonZeroUsize>(value, "a whole number from 1")?.map(Into::into)
                }
                "usd_per_call" => account.usd_per_call = parsed(value, "dollars, such as 0.01")?,
                _ => return Err(error),
            }
        }
        _ => return Err(error),
    }
    Ok(())
}
