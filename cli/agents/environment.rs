//! What an agent may see of our environment: what any program needs, and its own credential.

use std::collections::BTreeMap;

use super::Agent;
use super::adapters::ADAPTERS;
use crate::config::{Config, env};
use crate::error::{Error, Result};
use crate::platform;
use crate::providers::BUILT_IN;

pub type Variables = BTreeMap<String, String>;

const COMMON: &str = "PATH HOME SHELL USER LOGNAME TMPDIR TEMP TMP TERM COLORTERM LANG LANGUAGE LC_* TZ XDG_* \
    DBUS_SESSION_BUS_ADDRESS SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    http_proxy https_proxy all_proxy no_proxy LIBVA_DRIVER_NAME ESPEAK_DATA_PATH TMUX_TMPDIR RALPHY_PIPER*";

fn common<'a>() -> impl Iterator<Item = &'a str> {
    COMMON.split_whitespace().chain(platform::SYSTEM_VARIABLES.iter().copied())
}

fn is_providers(name: &str) -> bool {
    BUILT_IN.iter().any(|(.., key, base)| name == *key || name == *base)
}

/// Refuses a variable that the user wants passed on, if it is a provider's or one that a run sets.
pub fn check_name(name: &str) -> Result<()> {
    let why = match name {
        _ if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
            return Err(Error::input("bad_field", "expected the name of an environment variable")
                .hint("give the name, such as MY_AGENT_KEY, and never its value"));
        }
        _ if is_providers(name) => "provider keys never reach an agent",
        _ if name.starts_with("RALPHY_") => "the run sets Ralphy's own variables",
        _ => return Ok(()),
    };
    Err(Error::input("bad_field", format!("{name} cannot be passed on: {why}")).hint("use a variable of its own"))
}

fn matching(patterns: &[&str]) -> Variables {
    let matches =
        |name: &str, pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |p| name.starts_with(p));
    let all = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().map(platform::variable_name).zip(value.into_string().ok()));
    all.filter(|(name, _)| !is_providers(name) && patterns.iter().any(|pattern| matches(name, pattern))).collect()
}

impl Agent {
    /// For agents that speak to many vendors: the one that a model such as `anthropic/...` names.
    pub(super) fn vendor(&self) -> Option<&str> {
        let model = self.profile.model.as_ref().filter(|_| matches!(self.adapter.name, "opencode" | "pi"))?;
        Some(model.split_once('/')?.0)
    }

    /// A key for the agent's usual host never goes to a `base_url`, which gets the one in `key_env` alone.
    pub(super) fn credentials(&self) -> Variables {
        if let Some(variable) = self.adapter.endpoint_key.filter(|_| self.profile.base_url.is_some()) {
            let key = self.profile.key_env.as_deref().map_or(Some("none".into()), env);
            return key.map(|key| (variable.into(), key)).into_iter().collect();
        }
        let key_of =
            |vendor: &str| format!("{}_API_KEY", vendor.replace("google", "gemini").to_uppercase().replace('-', "_"));
        let vendors = self.vendor().map(key_of);
        let own = vendors.iter().chain(&self.profile.key_env).map(String::as_str);
        matching(&own.chain(self.adapter.credentials.iter().copied()).collect::<Vec<_>>())
    }

    pub(super) fn inherited(&self) -> Variables {
        let passed = self.profile.pass_env.iter().map(String::as_str);
        let patterns = common().chain(self.adapter.variables.iter().copied()).chain(passed);
        matching(&patterns.collect::<Vec<_>>()).into_iter().chain(self.credentials()).collect()
    }
}

/// For a team's tmux server, which may come to start any agent.
pub fn for_any_agent(config: &Config) -> Variables {
    let built_in = ADAPTERS.iter().flat_map(|adapter| adapter.credentials.iter().chain(adapter.variables)).copied();
    let own = config.agents.values().flat_map(|profile| profile.pass_env.iter().chain(&profile.key_env));
    let mut variables = matching(&["*"]);
    variables.retain(|name, _| name.ends_with("_API_KEY") || name.starts_with("RALPHY_") && name.ends_with("_BINARY"));
    let patterns = common().chain(built_in).chain(own.map(String::as_str)).chain(["RALPHY_HOME"]);
    variables.into_iter().chain(matching(&patterns.collect::<Vec<_>>())).collect()
}

/// A sentence for each provider whose key an agent's `ralphy` calls would lack.
pub fn keys_out_of_reach(config: &Config) -> Vec<String> {
    let stored = |name: &str| config.providers.get(name).is_some_and(|account| account.key.is_some());
    let unreached = BUILT_IN.iter().filter(|(name, _, key, _)| env(key).is_some() && !stored(name));
    let sentence = |key| {
        format!("{key} is only in the environment, which agents do not get; store it: ralphy setup --keys-from-env")
    };
    unreached.map(|(_, _, key, _)| sentence(key)).collect()
}
