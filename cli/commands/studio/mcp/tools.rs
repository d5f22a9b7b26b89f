//! Which verbs are tools, and how each is described. A tool takes the verb's own words, so the list stays
//! small and a playbook's commands serve the shell and MCP alike.

use std::sync::Arc;

use clap::Command;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::json;

use crate::commands::powers::Power;
use crate::commands::studio::entry::Invocation;
use crate::commands::studio::tree::{self, Verb};
use crate::error::{Error, Result};

/// These serve a shell or a checkout.
const OF_NO_USE: [&str; 4] = ["mcp", "completions", "man", "reference"];
/// Clients may run these without asking.
const READ_ONLY: [&str; 5] = ["briefing", "playbook", "status", "cost", "probe"];

fn offers_verb(path: &[&str]) -> bool {
    Power::of_verb(path).is_none() && !path.first().is_some_and(|name| OF_NO_USE.contains(name))
}

/// Another workspace would have a day's cap of its own.
fn offers_option(name: &str) -> bool {
    Power::of_option(name).is_none() && name != "workspace"
}

/// Judges what was parsed, so that no alias or spelling gets round it.
pub fn admit(invocation: &Invocation) -> Result<()> {
    let (verb, options) = (invocation.verb(), invocation.options());
    let (what, hint) = match options.into_iter().find(|name| !offers_option(name)) {
        _ if !offers_verb(&verb) => (verb.join(" "), "ask the user to run it in a terminal"),
        Some(name) => (format!("--{name}"), "leave it out, or ask the user to run the command in a terminal"),
        None => return Ok(()),
    };
    Err(Error::input("not_offered", format!("`{what}` is not offered over MCP")).hint(hint))
}

pub fn list() -> Vec<Tool> {
    let schema =
        json!({ "type": "object", "properties": { "args": { "type": "array", "items": { "type": "string" } } } });
    let schema = Arc::new(schema.as_object().cloned().unwrap_or_default());
    let root = tree::root();
    let tool = |command: &Command| {
        let (name, mut verbs) = (command.get_name(), tree::verbs(command));
        verbs.retain(|verb| offers_verb(&verb.path));
        let tool = Tool::new(name.to_owned(), describe(command, &verbs)?, schema.clone());
        Some(if READ_ONLY.contains(&name) {
            tool.with_annotations(ToolAnnotations::new().read_only(true))
        } else {
            tool
        })
    };
    root.get_subcommands().filter_map(tool).collect()
}

/// None if nothing under the command is offered.
fn describe(command: &Command, verbs: &[Verb]) -> Option<String> {
    let about = command.get_about().unwrap_or_default();
    let usage = match verbs.first()? {
        _ if command.has_subcommands() => {
            verbs.iter().map(|verb| verb.path[1..].join(" ")).collect::<Vec<_>>().join("|")
        }
        only => {
            let options = only.options().filter_map(|option| option.get_long()).filter(|name| offers_option(name));
            only.positionals().into_iter().chain(options.map(|name| format!("--{name}"))).collect::<Vec<_>>().join(" ")
        }
    };
    Some(if usage.is_empty() { about.to_string() } else { format!("{about}. args: {usage}") })
}
