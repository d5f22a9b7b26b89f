//! One module for each verb: arguments in, a report out.

mod asset;
mod batch;
mod budget;
mod compose;
mod config;
mod cost;
mod doctor;
mod edit;
mod eval;
mod exchange;
mod generate;
mod history;
mod job;
mod library;
mod look;
mod make;
mod models;
mod new;
mod powers;
mod project;
mod reference;
mod request;
mod research;
mod review;
mod scenario;
mod setup;
mod studio;
mod template;
mod unattended;
mod voice;
mod worker;
mod workspace;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
pub use crate::output::Report;
use crate::workspace::Project;

const FINDING_COLUMNS: &[&str] = &["severity", "code", "scene", "slot", "time_s", "message", "fix"];

/// Turns a scenario into a finished short video.
#[derive(Parser)]
#[command(name = "ralphy", bin_name = "ralphy", version, max_term_width = 110, disable_help_subcommand = true)]
pub struct Cli {
    /// Print tables instead of JSON
    #[arg(short, long, global = true)]
    pub pretty: bool,
    /// Use this workspace folder
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a project from a brief, with a first scenario
    #[command(after_help = "Example: ralphy new 'A 20 s ad for Leaf green tea' --id tea --photo tin.jpg")]
    New(new::Arguments),
    /// Create and inspect projects
    #[command(subcommand)]
    Project(project::Verb),
    /// Read, change and check a project's scenario
    #[command(subcommand)]
    Scenario(scenario::Verb),
    /// Buy what the scenario lacks, then compose
    #[command(after_help = "Example: ralphy make cafe --draft")]
    Make(make::Arguments),
    /// Show how each slot stands, the spend and the next command
    #[command(after_help = "Example: ralphy status cafe")]
    Status(ProjectArg),
    /// Render the current takes; never calls a model
    #[command(visible_alias = "render", after_help = "Example: ralphy compose cafe --aspect 9:16,1:1")]
    Compose(compose::Arguments),
    /// Make many variants of a project from a spreadsheet
    #[command(subcommand)]
    Batch(batch::Verb),
    /// Work on batches that Temporal hands out
    #[command(after_help = "Example: ralphy worker --temporal localhost:7233")]
    Worker(worker::Arguments),
    /// Scenarios with variables, to start from
    #[command(subcommand)]
    Template(template::Verb),
    /// Colours, font, logo, tone and banned words
    #[command(subcommand)]
    Brand(library::Verb<library::BrandFields>),
    /// A recurring voice and face
    #[command(subcommand)]
    Persona(library::Verb<library::PersonaFields>),
    /// Make one new take with a model
    #[command(subcommand)]
    Generate(generate::Verb),
    /// Add your own files, and choose among takes
    #[command(subcommand)]
    Asset(asset::Verb),
    /// Draw one PNG of a cut, a slot's takes or any media file
    #[command(after_help = "Example: ralphy look cafe --slot scene-01-bg")]
    Look(look::Arguments),
    /// Check a finished video; exits 5 if it fails
    #[command(after_help = "Example: ralphy eval cafe")]
    Eval(eval::Arguments),
    /// Write one HTML page of the cut, its takes and its spend; also takes a batch
    #[command(after_help = "Example: ralphy review cafe")]
    Review(ProjectArg),
    #[command(flatten)]
    Edit(edit::Verbs),
    #[command(flatten)]
    Exchange(exchange::Verbs),
    #[command(flatten)]
    Research(research::Verbs),
    #[command(flatten)]
    Studio(studio::Verbs),
    #[command(flatten)]
    Unattended(unattended::Verbs),
    /// Follow calls that are still running
    #[command(subcommand)]
    Job(job::Verb),
    /// Add up what was spent
    #[command(after_help = "Example: ralphy cost cafe --by model")]
    Cost(cost::Arguments),
    /// Measure the workspace, and free disk space
    #[command(subcommand)]
    Workspace(workspace::Verb),
    /// Show and change the spending caps
    #[command(subcommand)]
    Budget(budget::Verb),
    /// List models with their prices and limits
    #[command(subcommand)]
    Models(models::Verb),
    /// List, clone and design voices
    #[command(subcommand)]
    Voice(voice::Verb),
    /// Store keys, and install ffmpeg and a local voice
    #[command(after_help = "Example: ralphy setup --keys-from-env")]
    Setup(setup::Arguments),
    /// Read and change settings; never shows a key
    #[command(subcommand)]
    Config(config::Verb),
    /// Check tools, fonts, keys, credit and disk space
    #[command(after_help = "Example: ralphy doctor")]
    Doctor,
    /// Print a generated document
    #[command(hide = true)]
    Reference(reference::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Project(verb) => verb.run(context),
            Self::Scenario(verb) => verb.run(context),
            Self::Make(arguments) => arguments.run(context),
            Self::Status(project) => Report::new(&crate::make::status(&project.open(context)?)?),
            Self::New(arguments) => arguments.run(context),
            Self::Batch(verb) => verb.run(context),
            Self::Worker(arguments) => arguments.run(context),
            Self::Template(verb) => verb.run(context),
            Self::Brand(verb) => verb.run(context),
            Self::Persona(verb) => verb.run(context),
            Self::Workspace(verb) => verb.run(context),
            Self::Compose(arguments) => arguments.run(context),
            Self::Generate(verb) => verb.run(context),
            Self::Asset(verb) => verb.run(context),
            Self::Look(arguments) => arguments.run(context),
            Self::Eval(arguments) => arguments.run(context),
            Self::Review(project) => review::run(context, &project),
            Self::Edit(verb) => verb.run(context),
            Self::Exchange(verb) => verb.run(context),
            Self::Research(verb) => verb.run(context),
            Self::Studio(verb) => verb.run(context),
            Self::Unattended(verb) => verb.run(context),
            Self::Job(verb) => verb.run(context),
            Self::Cost(arguments) => arguments.run(context),
            Self::Budget(verb) => verb.run(context),
            Self::Models(verb) => verb.run(context),
            Self::Voice(verb) => verb.run(context),
            Self::Setup(arguments) => arguments.run(context),
            Self::Config(verb) => verb.run(context),
            Self::Doctor => doctor::run(context),
            Self::Reference(arguments) => arguments.run(),
        }
    }
}

// A project, given as `P` or as `--project P`.
#[derive(Args, Clone)]
pub struct ProjectArg {
    /// The project's id
    #[arg(value_name = "P")]
    named: Option<Id>,
    /// The same as P
    #[arg(long, value_name = "P", conflicts_with = "named")]
    project: Option<Id>,
}

impl ProjectArg {
    fn if_given(&self, context: &Context) -> Result<Option<Project>> {
        self.named.as_ref().or(self.project.as_ref()).map(|id| context.workspace.project_or_unfiled(id)).transpose()
    }

    fn open(&self, context: &Context) -> Result<Project> {
        self.if_given(context)?.ok_or_else(|| {
            Error::input("usage", "name a project, as P or with --project P").hint("ralphy project list")
        })
    }

    /// The named project, or else all that can hold calls.
    fn or_all(&self, context: &Context) -> Result<Vec<Project>> {
        self.if_given(context)?.map_or_else(|| context.workspace.projects_and_unfiled(), |project| Ok(vec![project]))
    }
}

/// The project and `N` more positional words. clap cannot put an optional word before required ones.
fn project_and<const N: usize>(
    context: &Context,
    flag: Option<Id>,
    mut words: Vec<String>,
    rest: &str,
) -> Result<(Project, [String; N])> {
    let usage =
        || Error::input("usage", format!("give a project, as P or with --project P, and {rest}")).hint("ralphy --help");
    let named =
        (flag.is_none() && words.len() > N).then(|| words.remove(0).parse().map_err(|_| usage())).transpose()?;
    let (id, words) = flag.or(named).zip(words.try_into().ok()).ok_or_else(usage)?;
    Ok((context.workspace.project(&id)?, words))
}

// A project's cut, or any file.
#[derive(Args)]
struct Subject {
    /// A project's id, or a file
    #[arg(value_name = "P_OR_FILE", required_unless_present = "project")]
    named: Option<PathBuf>,
    /// The same as P
    #[arg(long, value_name = "P", conflicts_with = "named")]
    project: Option<Id>,
}

impl Subject {
    /// The project, or else the file.
    fn open(&self, context: &Context) -> Result<Result<Project, PathBuf>> {
        let id = self.project.clone().or_else(|| self.named.as_ref()?.to_str()?.parse().ok());
        match (id.map(|id| context.workspace.project(&id)), &self.named) {
            (Some(Ok(project)), _) => Ok(Ok(project)),
            (Some(Err(error)), file) if !file.as_ref().is_some_and(|file| file.is_file()) => Err(error),
            (_, file) => Ok(Err(std::path::absolute(file.clone().unwrap_or_default())?)),
        }
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    let value = text.trim_end_matches('s').parse::<f64>().ok().filter(|value| (0.0..=1e6).contains(value));
    value.ok_or("expected seconds, such as 2.5".into())
}
