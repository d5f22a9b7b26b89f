use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;

use crate::calls::Context;
use crate::commands::Report;
use crate::error::Result;
use crate::studio::install::{self, Host};
use crate::workspace::Workspace;
use crate::workspace::managed::{Action, Changes};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Add Ralphy's skills, pointer and MCP entry to coding agents
    #[command(after_help = "Example: ralphy agent install --agent claude,codex")]
    Install(Arguments),
    /// Remove what `agent install` added and you have not edited
    #[command(after_help = "Example: ralphy agent uninstall --global")]
    Uninstall(Arguments),
}

#[derive(Args)]
pub struct Arguments {
    /// [default: all]
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    agents: Vec<Host>,
    /// In your own settings, instead of this folder
    #[arg(long)]
    global: bool,
}

#[derive(Default, Serialize)]
struct Outcome {
    path: PathBuf,
    added: Vec<String>,
    updated: Vec<String>,
    removed: Vec<String>,
    /// The user's own, or edited by them.
    kept: Vec<String>,
    unchanged: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<&'static str>,
    #[serde(skip)]
    seen: Vec<(PathBuf, Action)>,
}

impl Outcome {
    fn note(&mut self, path: &Path, action: Action) {
        // Agents share files, and a file may hold two pieces.
        let repeats =
            |(seen, done): &(PathBuf, Action)| seen == path && (*done == action || action == Action::Unchanged);
        if self.seen.iter().any(repeats) {
            return;
        }
        self.seen.push((path.into(), action));
        let name = path.strip_prefix(&self.path).unwrap_or(path).to_string_lossy().into_owned();
        match action {
            Action::Added => self.added.push(name),
            Action::Updated => self.updated.push(name),
            Action::Removed => self.removed.push(name),
            Action::Kept => self.kept.push(name),
            Action::Unchanged => self.unchanged += 1,
        }
    }
}

pub fn init(dir: Option<PathBuf>) -> Result<Report> {
    let root = std::path::absolute(dir.unwrap_or(".".into()))?;
    let mut changes = Changes::in_folder(&root)?;
    let mut outcome = Outcome { path: root.clone(), next: Some("ralphy agent install"), ..Outcome::default() };
    for piece in install::studio(&root) {
        outcome.note(&piece.path, changes.install(&piece, "init")?);
    }
    Workspace::find(Some(root.join("workspace")))?.establish()?;
    changes.save()?;
    Report::new(&outcome)
}

impl Verb {
    pub fn run(self, _: &Context) -> Result<Report> {
        let (Self::Install(Arguments { agents, global }) | Self::Uninstall(Arguments { agents, global })) = &self;
        let root = if *global { install::user_home()? } else { std::env::current_dir()? };
        let mut changes = if *global { Changes::for_user(&root)? } else { Changes::in_folder(&root)? };
        let mut outcome = Outcome { path: root.clone(), ..Outcome::default() };
        for host in if agents.is_empty() { Host::value_variants() } else { agents } {
            let name = host.to_possible_value().unwrap_or_default();
            for piece in if *global { host.pieces_for_user(&root)? } else { host.pieces_in(&root)? } {
                let action = match self {
                    Self::Install(_) => Some(changes.install(&piece, name.get_name())?),
                    Self::Uninstall(_) => changes.uninstall(&piece, name.get_name())?,
                };
                action.into_iter().for_each(|action| outcome.note(&piece.path, action));
            }
        }
        changes.save()?;
        let next = "restart the agent, and let it trust this folder's MCP server";
        Report::new(&Outcome { next: (matches!(self, Self::Install(_)) && !global).then_some(next), ..outcome })
    }
}
