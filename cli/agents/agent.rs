//! An agent as the user asked for it: an adapter, its remembered settings and this run's options.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::adapters::{self, ADAPTERS, Adapter};
use super::environment;
use crate::config::{Config, Profile, env};
use crate::error::{Error, Result, nearest};
use crate::{process, providers};

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// From `agent list`; with commas, each is tried when the one before fails
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = HEADING)]
    pub agent: Vec<String>,
    /// The agent's own model
    #[arg(long, help_heading = HEADING)]
    pub model: Option<String>,
    /// Such as low or high
    #[arg(long, value_name = "LEVEL", help_heading = HEADING)]
    pub effort: Option<String>,
    /// Added to its system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = HEADING)]
    pub system: Option<String>,
    /// Also allow this, as the agent names it (repeatable)
    #[arg(long, value_name = "TOOL", help_heading = HEADING)]
    pub allow_tool: Vec<String>,
    /// Forbid this (repeatable)
    #[arg(long, value_name = "TOOL", help_heading = HEADING)]
    pub deny_tool: Vec<String>,
    /// Give it full access; =false overrides a remembered setting
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true, help_heading = HEADING)]
    pub bypass: Option<bool>,
    /// For one attempt [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..), help_heading = HEADING)]
    pub timeout: Option<u32>,
    /// End an attempt that is silent this long [default: 900]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..), help_heading = HEADING)]
    pub idle: Option<u32>,
    /// For each agent and task [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..), help_heading = HEADING)]
    pub attempts: Option<u8>,
    #[arg(skip)]
    pub thinking: Option<String>,
}

const HEADING: &str = "Agent options";

impl Options {
    /// These options, with `defaults` where they are silent. Tool lists add up.
    pub fn over(&self, defaults: &Self) -> Self {
        let (own, defaults) = (self.clone(), defaults.clone());
        // A model and an effort mean something only to the agent that they were chosen for.
        let same_agent = own.agent.is_empty() || defaults.agent.is_empty() || own.agent == defaults.agent;
        Self {
            model: own.model.or(defaults.model.filter(|_| same_agent)),
            effort: own.effort.or(defaults.effort.filter(|_| same_agent)),
            agent: if own.agent.is_empty() { defaults.agent } else { own.agent },
            system: own.system.or(defaults.system),
            allow_tool: [own.allow_tool, defaults.allow_tool].concat(),
            deny_tool: [own.deny_tool, defaults.deny_tool].concat(),
            bypass: own.bypass.or(defaults.bypass),
            timeout: own.timeout.or(defaults.timeout),
            idle: own.idle.or(defaults.idle),
            attempts: own.attempts.or(defaults.attempts),
            thinking: own.thinking.or(defaults.thinking),
        }
    }

    /// The agents to try, in order. Fails if one of them could not honour an option.
    pub fn chain(&self, config: &Config) -> Result<Vec<Agent>> {
        let remembered = config.agent.iter().flat_map(|chain| chain.split(',')).map(String::from).collect();
        let names = if self.agent.is_empty() { remembered } else { self.agent.clone() };
        if !names.is_empty() {
            return names.iter().map(|name| self.agent(name.trim(), config)).collect();
        }
        let installed = |name: &&str| Self::default().agent(name, config).is_ok_and(|agent| agent.program().is_ok());
        let first = ADAPTERS.iter().filter(|adapter| adapter.automatic).map(|adapter| adapter.name).find(installed);
        let first = first.ok_or_else(|| {
            Error::missing("agent_missing", "no agent was named, and none was found on PATH").hint("ralphy agent list")
        })?;
        Ok(vec![self.agent(first, config)?])
    }

    /// As [`Self::chain`], and at least one of them is installed.
    pub fn ready_chain(&self, config: &Config) -> Result<Vec<Agent>> {
        let chain = self.chain(config)?;
        if chain.iter().all(|agent| agent.program().is_err()) {
            Error::any(chain.iter().filter_map(|agent| agent.program().err()))?;
        }
        Ok(chain)
    }

    pub fn agent(&self, name: &str, config: &Config) -> Result<Agent> {
        let name = name.to_lowercase();
        let mut profile = config.agents.get(&name).cloned().unwrap_or_default();
        for (field, given) in [
            (&mut profile.model, &self.model),
            (&mut profile.effort, &self.effort),
            (&mut profile.thinking, &self.thinking),
            (&mut profile.system, &self.system),
        ] {
            *field = given.clone().or(field.take());
        }
        profile.allow_tools.extend_from_slice(&self.allow_tool);
        profile.deny_tools.extend_from_slice(&self.deny_tool);
        profile.bypass = self.bypass.unwrap_or(profile.bypass);
        let adapter =
            adapter_of(&name, &profile).filter(|adapter| !adapter.binary.is_empty() || profile.command.is_some());
        let adapter = adapter.ok_or_else(|| {
            let guess = nearest(&name, Agent::names(config)).filter(|meant| *meant != name);
            let guess = guess.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            Error::input("unknown_agent", format!("`{name}` is not an agent with an adapter or a command{guess}"))
                .hint("ralphy agent list")
        })?;
        check_profile(&name, &profile)?;
        if profile.base_url.is_some() && profile.model.is_none() {
            return Err(Error::input("bad_field", format!("`{name}` has a base_url, so it needs a model"))
                .hint(format!("ralphy config set agents.{name}.model MODEL")));
        }
        Ok(Agent { name, adapter, profile, options: self.clone() })
    }
}

fn adapter_of(name: &str, profile: &Profile) -> Option<&'static Adapter> {
    match &profile.adapter {
        Some(adapter) => adapters::named(adapter),
        None => adapters::named(name).or(profile.command.as_ref().map(|_| &adapters::COMMAND)),
    }
}

/// Each option, whether it is asked for, and whether the agent has it.
fn abilities(adapter: &Adapter, profile: &Profile) -> [(&'static str, bool, bool); 6] {
    let takes = |name: &str| profile.command.as_ref().is_some_and(|command| command.contains(&format!("{{{name}}}")));
    let lists_tools = !profile.allow_tools.is_empty() || !profile.deny_tools.is_empty();
    [
        ("model", profile.model.is_some(), adapter.model.is_some() || takes("model")),
        ("effort", profile.effort.is_some(), adapter.effort.is_some() || takes("effort")),
        ("thinking", profile.thinking.is_some(), adapter.thinking.is_some()),
        ("tool lists", lists_tools, adapter.tool_lists),
        ("bypass", profile.bypass, adapter.bypass.is_some()),
        ("base_url", profile.base_url.is_some(), adapter.endpoint_key.is_some()),
    ]
}

/// Refuses settings that are malformed, or that the agent could not honour.
pub fn check_profile(name: &str, profile: &Profile) -> Result<()> {
    let bad = |message: String| Error::input("bad_field", message).hint("ralphy agent list");
    profile.base_url.as_deref().map(providers::check_base_url).transpose()?;
    profile.pass_env.iter().chain(&profile.key_env).try_for_each(|variable| environment::check_name(variable))?;
    if profile.command.as_ref().is_some_and(|command| shlex::split(command).is_none_or(|words| words.is_empty())) {
        return Err(bad(format!("the command of `{name}` is empty or has an unclosed quote")));
    }
    let Some(adapter) = adapter_of(name, profile) else {
        return profile.adapter.as_ref().map_or(Ok(()), |typed| Err(bad(format!("there is no adapter `{typed}`"))));
    };
    let lacking = abilities(adapter, profile).into_iter().filter(|(_, asked, has)| *asked && !has);
    Error::any(lacking.map(|(option, ..)| unsupported(name, option)))
}

pub(super) fn unsupported(agent: &str, option: &str) -> Error {
    Error::input("unsupported_option", format!("`{agent}` cannot honour {option}"))
        .hint(format!("leave it out, or see `ralphy agent explain {agent}`"))
}

#[derive(Clone)]
pub struct Agent {
    pub name: String,
    pub adapter: &'static Adapter,
    pub profile: Profile,
    pub options: Options,
}

impl Agent {
    /// The built-in agents, then the user's.
    pub fn names(config: &Config) -> impl Iterator<Item = &str> {
        let own = config.agents.keys().map(String::as_str).filter(|name| adapters::named(name).is_none());
        ADAPTERS.iter().map(|adapter| adapter.name).chain(own)
    }

    /// The program, and the arguments that come before the adapter's own.
    pub(super) fn words(&self) -> Vec<String> {
        let own = self.profile.command.as_deref().and_then(shlex::split);
        let mut words = own.clone().unwrap_or(vec![self.adapter.binary.into()]);
        let names = [self.name.as_str(), self.adapter.name, self.adapter.binary];
        let variable = |name: &&str| env(&format!("RALPHY_{}_BINARY", name.to_uppercase().replace('-', "_")));
        if let Some(binary) = names[..if own.is_some() { 1 } else { 3 }].iter().find_map(variable) {
            words[0] = binary;
        }
        words
    }

    /// Looked up anew each time, as an agent may be installed or updated during a run.
    pub fn program(&self) -> Result<PathBuf> {
        let wanted = self.words().swap_remove(0);
        let found = process::find(&wanted).ok_or_else(|| {
            Error::missing("agent_missing", format!("{}: `{wanted}` is not installed", self.name))
                .hint(self.adapter.install.replace("NAME", &self.name))
        })?;
        Ok(std::path::absolute(found)?)
    }

    pub fn capabilities(&self) -> Vec<&'static str> {
        let options = abilities(self.adapter, &self.profile).map(|(name, _, has)| (name, has));
        let others = [
            ("system prompt", self.adapter.system.is_some()),
            ("resume", self.adapter.resume.is_some()),
            ("interactive", self.adapter.interactive.is_some()),
            ("mcp", self.adapter.wire != adapters::Wire::Text),
        ];
        options.into_iter().chain(others).filter(|(_, has)| *has).map(|(name, _)| name).collect()
    }
}
