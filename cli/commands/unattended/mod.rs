//! Verbs that launch and supervise agents.

mod agent;
mod looping;
mod recipe;
mod team;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::Report;
use crate::agents::{self, Place};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::Project;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verbs {
    /// Find, check and set up coding agents
    #[command(subcommand)]
    Agent(agent::Verb),
    /// Have agents work on a brief until it is done
    #[command(subcommand)]
    Loop(looping::Verb),
    /// Run fixed steps on agents, a model or the shell
    #[command(subcommand)]
    Recipe(recipe::Verb),
    /// Run a lead and workers in tmux, under one cap
    #[command(subcommand)]
    Team(team::Verb),
    /// In an unattended run: record that your task is done
    #[command(after_help = "Example: ralphy complete --summary 'wrote the scenario'")]
    Complete {
        /// What you did
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Option<String>,
        /// Say instead that you cannot go on
        #[arg(long)]
        blocked: bool,
    },
}

impl Verbs {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Agent(verb) => verb.run(context),
            Self::Loop(verb) => verb.run(context),
            Self::Recipe(verb) => verb.run(context),
            Self::Team(verb) => verb.run(context),
            Self::Complete { summary, blocked } => {
                Report::new(&json!({ "recorded": true, "path": agents::complete(summary, blocked)? }))
            }
        }
    }
}

#[derive(Args)]
pub struct Folder {
    /// Work on this project
    #[arg(long, value_name = "P")]
    project: Option<Id>,
    /// Or in this folder [default: .]
    #[arg(short, long, conflicts_with = "project")]
    dir: Option<PathBuf>,
}

impl Folder {
    fn open(&self, context: &Context) -> Result<Place> {
        match &self.project {
            Some(id) => Place::of_project(context.workspace.project(id)?),
            None => Place::of_dir(context, self.dir.as_deref().unwrap_or(".".as_ref())),
        }
    }
}

#[derive(Args)]
pub struct Budget {
    /// The most that the whole run may spend on media [default: 25]
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
}

fn project_for(context: &Context, id: &Id, brief: &str, budget: Option<Usd>) -> Result<Project> {
    match context.workspace.find_project(id) {
        Some(project) => Ok(project),
        None => context.workspace.create_project(id, |project| project.begin(Some(brief), budget)),
    }
}

fn report((value, failure): (Value, Option<Error>)) -> Result<Report> {
    let attempts = &["label", "agent", "status", "duration_s", "input_tokens", "output_tokens", "summary", "problem"];
    let members = &["name", "status", "agent", "summary", "problem", "path", "attach"];
    let steps = &["step", "backend", "status", "changed", "commit", "quarantined", "problems"];
    Ok(Report::new(&value)?
        .table("attempts", attempts)
        .table("members", members)
        .table("steps", steps)
        .failing(failure))
}
