//! The argument definitions, as the reference, the man page and MCP read them.

use clap::{Arg, Command, CommandFactory};

use crate::commands::Cli;

/// A command that runs, as opposed to a group of them.
pub struct Verb<'a> {
    pub path: Vec<&'a str>,
    pub command: &'a Command,
}

pub fn root() -> Command {
    let mut root = Cli::command();
    root.build();
    root
}

/// The visible verbs at or under `command`, with paths that begin at its name.
pub fn verbs(command: &Command) -> Vec<Verb<'_>> {
    if command.is_hide_set() {
        return Vec::new();
    }
    if !command.has_subcommands() {
        return vec![Verb { path: vec![command.get_name()], command }];
    }
    let mut verbs: Vec<Verb> = command.get_subcommands().flat_map(verbs).collect();
    verbs.iter_mut().for_each(|verb| verb.path.insert(0, command.get_name()));
    verbs
}

impl<'a> Verb<'a> {
    pub fn positionals(&self) -> Vec<String> {
        self.command.get_positionals().map(placeholder).collect()
    }

    /// Without those that every verb has, and `--project` where it only repeats `P`.
    pub fn options(&self) -> impl Iterator<Item = &'a Arg> + use<'a> {
        let takes_p = self.positionals().iter().any(|name| name.split([' ', '_', '[', ']']).any(|word| word == "P"));
        self.command.get_arguments().filter(move |argument| {
            let common = argument.is_global_set() || argument.get_id() == "help";
            !(argument.is_positional() || argument.is_hide_set() || common || takes_p && argument.get_id() == "project")
        })
    }

    pub fn example(&self) -> String {
        self.command.get_after_help().map(|help| help.to_string().replace("Example: ", "")).unwrap_or_default()
    }
}

pub fn choices(argument: &Arg) -> Option<String> {
    let choices: Vec<String> = argument.get_possible_values().iter().map(|value| value.get_name().into()).collect();
    (!choices.is_empty()).then(|| choices.join("|"))
}

pub fn placeholder(argument: &Arg) -> String {
    choices(argument).unwrap_or_else(|| argument.get_value_names().unwrap_or_default().join(" "))
}
