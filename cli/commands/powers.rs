//! Which verbs are the user's alone. MCP does not offer them, and an unattended run refuses them.

use std::ffi::OsString;

use clap::CommandFactory;
use clap::parser::ValueSource;

use super::Cli;
use crate::config::env;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Power {
    Caps,
    Settings,
    Deletion,
    Launching,
}

impl Power {
    /// What the verb at `path`, such as `["budget", "set"]`, can do beyond a project's everyday work.
    pub fn of_verb(path: &[&str]) -> Option<Self> {
        match path {
            ["budget", "set"] => Some(Self::Caps),
            ["setup" | "init"] | ["config", "set" | "unset"] | ["agent", "install" | "uninstall"] => {
                Some(Self::Settings)
            }
            [.., "delete" | "prune"] | ["loop", "reset"] => Some(Self::Deletion),
            ["team", "status" | "logs"] => None,
            ["agent", "doctor" | "smoke" | "ward"]
            | ["loop", "init" | "run" | "fix"]
            | ["recipe", "run"]
            | ["team", _] => Some(Self::Launching),
            _ => None,
        }
    }

    /// The same for an option of any verb, by its long name.
    pub fn of_option(name: &str) -> Option<Self> {
        match name {
            "budget" => Some(Self::Caps),
            "bypass" | "allow-tool" => Some(Self::Settings),
            _ => None,
        }
    }

    fn refuse(self, what: &str) -> Error {
        let does = match self {
            Self::Caps => "changes a cap",
            Self::Settings => "changes settings, keys or permissions",
            Self::Deletion => "deletes",
            Self::Launching => "launches agents or shells",
        };
        Error::input(
            "refused_in_run",
            format!("`{what}` {does}, which is the user's to do and not an unattended run's"),
        )
        .hint("carry on without it, or run `ralphy complete --blocked --summary WHY`")
    }
}

impl Cli {
    /// Inside an unattended run, refuses a command line that is the user's alone. `words` start with `ralphy`.
    pub fn guard(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<()> {
        let Some(Ok(all)) = env("RALPHY_RUN").map(|_| Self::command().try_get_matches_from(words)) else {
            return Ok(());
        };
        let verbs: Vec<_> = std::iter::successors(all.subcommand(), |(_, matches)| matches.subcommand()).collect();
        let path: Vec<&str> = verbs.iter().map(|(name, _)| *name).collect();
        let leads =
            env("RALPHY_LEAD").is_some() && matches!(path[..], ["team", verb] if !matches!(verb, "init" | "work"));
        let of_verb = Power::of_verb(&path).filter(|_| !leads).map(|power| power.refuse(&path.join(" ")));
        let typed = verbs.iter().flat_map(|(_, matches)| {
            matches.ids().filter(|id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine))
        });
        let mut options = typed.map(|id| id.as_str().replace('_', "-"));
        let of_option = options.find_map(|name| Some(Power::of_option(&name)?.refuse(&format!("--{name}"))));
        of_verb.or(of_option).map_or(Ok(()), Err)
    }
}
