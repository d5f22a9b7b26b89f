//! The user's `config.json`: keys, settings and known workspaces.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::money::Usd;
use crate::textfile;

const VERSION: u32 = 1;

/// Deliberately not `Debug`: it holds keys.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub version: u32,
    /// By provider name. A name that is not built in is an OpenAI-compatible server.
    pub providers: BTreeMap<String, Account>,
    /// The default model for each kind of call.
    pub models: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voice: Option<String>,
    pub cache_limit_mb: u64,
    pub workspaces: Vec<PathBuf>,
    /// The default chain of agents, with commas between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, Profile>,
}

/// How an agent is run: the remembered settings of a built-in one, an alias of one, or the user's own command.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub adapter: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub thinking: Option<String>,
    pub system: Option<String>,
    pub allow_tools: Vec<String>,
    pub deny_tools: Vec<String>,
    pub bypass: bool,
    pub base_url: Option<String>,
    /// The variable that holds the key for `base_url`.
    pub key_env: Option<String>,
    /// Further variables that the agent may see.
    pub pass_env: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// How many calls the account may have in flight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<usize>,
    /// The flat price of a call to an OpenAI-compatible server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd_per_call: Option<Usd>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: VERSION,
            providers: BTreeMap::new(),
            models: BTreeMap::new(),
            voice: None,
            cache_limit_mb: 2048,
            workspaces: Vec::new(),
            agent: None,
            agents: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn path() -> Result<PathBuf> {
        Ok(home()?.join("config.json"))
    }

    pub fn load() -> Result<Self> {
        let path = Self::path()?;
        if !path.exists() {
            return Ok(Self::default());
        }
        let config: Self = textfile::read_json(&path).map_err(without_values)?;
        check_version(config.version, VERSION).map_err(|error| error.at(path.display()))?;
        Ok(config)
    }
}

/// A parse error quotes the string that it did not expect, which here may be a key.
fn without_values(mut error: Error) -> Error {
    if let (Some(open), Some(close)) = (error.message.find('"'), error.message.rfind('"')) {
        error.message.replace_range(open..=close, "(not shown)");
    }
    error
}

pub fn home() -> Result<PathBuf> {
    let home = env("RALPHY_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".ralphy")));
    let home = home.ok_or_else(|| Error::missing("no_home", "there is no home folder").hint("set RALPHY_HOME"))?;
    Ok(std::path::absolute(home)?)
}

/// An environment variable, unless it is blank.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Refuses stored data that a later release wrote, rather than misread it.
pub fn check_version(found: u32, known: u32) -> Result<()> {
    if found <= known {
        return Ok(());
    }
    Err(Error::input("newer_format", format!("format version {found} is newer than this Ralphy's {known}"))
        .hint("upgrade Ralphy"))
}
