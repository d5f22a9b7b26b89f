//! Which verbs are the user's alone. MCP does not offer them, and an unattended run refuses them.

use crate::config::env;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Power {
    Caps,
    Settings,
    Deletion,
    Launching,
    Farming,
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
            ["worker"] => Some(Self::Farming),
            _ => None,
        }
    }

    /// The same for an option of any verb, by its long name.
    pub fn of_option(name: &str) -> Option<Self> {
        match name {
            "budget" => Some(Self::Caps),
            "bypass" | "allow-tool" => Some(Self::Settings),
            "temporal" | "task-queue" => Some(Self::Farming),
            _ => None,
        }
    }

    fn refuse(self, what: &str) -> Error {
        let does = match self {
            Self::Caps => "changes a cap",
            Self::Settings => "changes settings, keys or permissions",
            Self::Deletion => "deletes",
            Self::Launching => "launches agents or shells",
            Self::Farming => "shares work with other machines",
        };
        Error::input(
            "refused_in_run",
            format!("`{what}` {does}, which is the user's to do and not an unattended run's"),
        )
        .hint("carry on without it, or run `ralphy complete --blocked --summary WHY`")
    }

    /// Inside an unattended run, refuses what is the user's alone. A team's lead may direct its own team.
    pub fn guard(verb: &[&str], options: &[&str]) -> Result<()> {
        let leads = env("RALPHY_LEAD").is_some() && matches!(verb, ["team", verb] if !matches!(*verb, "init" | "work"));
        let of_verb = Self::of_verb(verb).filter(|_| !leads).map(|power| power.refuse(&verb.join(" ")));
        // Another workspace has none of the run's caps, and a ceiling that an agent guessed would not hold a bill.
        let power =
            |name: &str| Self::of_option(name).or(matches!(name, "workspace" | "max-usd").then_some(Self::Caps));
        let of_option = options.iter().find_map(|name| Some(power(name)?.refuse(&format!("--{name}"))));
        of_verb.or(of_option).filter(|_| env("RALPHY_RUN").is_some()).map_or(Ok(()), Err)
    }
}
