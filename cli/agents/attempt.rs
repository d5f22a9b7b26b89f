//! Runs one agent once, and keeps what happened in a folder of its own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::adapters::Wire;
use super::launch::{Launch, merge};
use super::run::Task;
use super::usage::{self, Usage};
use super::watch::{Ending, Watch};
use super::{Agent, Run, acp, setups};
use crate::config::env;
use crate::error::{Error, Result, excerpt};
use crate::workspace::runs;
use crate::{clock, platform, textfile};

pub const RECORD: &str = "complete.json";

#[derive(Serialize, Deserialize)]
pub struct Completion {
    pub timestamp: String,
    blocked: bool,
    summary: Option<String>,
}

impl Completion {
    pub fn of(folder: &Path) -> Option<Self> {
        runs::load(&folder.join(RECORD)).ok().flatten()
    }

    pub fn enforce(&self, agent: &str) -> Result<()> {
        let why = excerpt(self.summary.as_deref().unwrap_or("it gave no reason"), 1000);
        Error::any(self.blocked.then(|| Error::gate("blocked", format!("{agent} cannot go on: {why}"))))
    }
}

/// Writes the record of the attempt that this process is part of.
pub fn complete(summary: Option<String>, blocked: bool) -> Result<PathBuf> {
    let folder = env("RALPHY_ATTEMPT").map(PathBuf::from).filter(|folder| folder.join("prompt.md").exists());
    let folder = folder.ok_or_else(|| {
        Error::input("no_attempt", "`complete` is for agents that a loop, a recipe or a team has started")
            .hint("there is nothing to record: tell the user what you did")
    })?;
    let path = folder.join(RECORD);
    runs::save(&path, &Completion { timestamp: clock::timestamp(), blocked, summary }).map(|()| path)
}

/// `metadata.json`.
#[derive(Default, Serialize)]
pub struct Attempt {
    pub label: String,
    pub agent: String,
    pub adapter: &'static str,
    pub model: Option<String>,
    /// `running`, `done`, or the code of its failure.
    pub status: &'static str,
    pub problem: Option<String>,
    pub summary: Option<String>,
    pub started_at: String,
    pub duration_s: f64,
    pub ending: Option<Ending>,
    pub exit_code: Option<u32>,
    pub session_id: Option<String>,
    pub resumed: bool,
    pub tool_calls: u32,
    #[serde(flatten)]
    pub usage: Option<Usage>,
    pub command: Vec<String>,
    pub path: PathBuf,
    #[serde(skip)]
    pub failure: Option<Error>,
}

impl Attempt {
    pub fn begin(run: &Run, label: &str, agent: &str, prompt: &str) -> Result<Self> {
        let (path, started_at) = (runs::numbered(&run.dir.join("attempts"), label, &run.dir)?, clock::timestamp());
        runs::write(&path.join("prompt.md"), prompt)?;
        Ok(Self { label: label.into(), agent: agent.into(), status: "running", started_at, path, ..Self::default() })
    }

    pub fn title(&self) -> String {
        format!("{} ({})", self.label, self.agent)
    }

    fn save(&self) -> Result<()> {
        runs::save(&self.path.join("metadata.json"), self)
    }

    pub fn end(mut self, run: &Run, verdict: Result<()>) -> Result<Self> {
        self.failure = verdict.err();
        self.status = self.failure.as_ref().map_or("done", |failure| failure.code);
        self.problem = self.failure.as_ref().map(|failure| failure.message.clone());
        let outcome = excerpt(self.problem.as_deref().unwrap_or("done"), 300);
        run.context.progress.note(&format!("{}: {outcome}", self.title()));
        self.save().map(|()| self)
    }
}

impl Run<'_> {
    /// An attempt that fails is no error here: its failure is part of it.
    pub(super) fn attempt(&self, agent: &Agent, task: &Task, prompt: &str, resume: Option<&str>) -> Result<Attempt> {
        let (program, workspace) = (agent.program()?, &self.context.workspace);
        let mut settings = agent.adapter.obeys.iter().map(|name| task.place.dir.join(name));
        if let Some(file) = settings.find(|file| task.place.project.is_some() && file.exists()) {
            let message = format!("{} would obey {}, and a project may not set what runs", agent.name, file.display());
            return Err(Error::input("agent_config_in_project", message).hint("move the file out of the project"));
        }
        let mut attempt = Attempt::begin(self, &task.label, &agent.name, prompt)?;
        let (folder, scratch) = (attempt.path.clone(), workspace.scratch()?);
        let setting = self.setting(agent, task, &folder, resume)?;
        let client = (agent.adapter.wire == Wire::Acp).then(|| acp::Client::new(&setting));
        // First on PATH, so that the agent's `ralphy` is this one, installed or not.
        runs::link_program(&setting.ralphy, &scratch.path("bin/ralphy"))?;
        let mut launch = Launch::new(agent, setting, prompt)?;
        launch.words[0] = program.to_string_lossy().into();
        let mut variables = agent.inherited();
        variables.extend(task.variables.clone().into_iter().chain(launch.variables.clone()));
        let path = variables.entry("PATH".into()).or_default();
        *path = format!("{}{}{path}", scratch.path("bin").display(), platform::PATH_SEPARATOR);
        // Some agents trust it over their real folder.
        variables.insert("PWD".into(), task.place.dir.to_string_lossy().into());

        runs::write(&folder.join("prompt.md"), &launch.prompt)?;
        launch.files.iter().try_for_each(|(path, text)| runs::write(path, text))?;
        (attempt.adapter, attempt.model) = (agent.adapter.name, agent.profile.model.clone());
        (attempt.command, attempt.session_id) = (launch.words.clone(), launch.session.clone());
        attempt.resumed = resume.is_some();
        attempt.save()?;
        let loan = launch.borrowed.take().map(|(path, more)| workspace.borrow(&path, || merged(&path, more)));
        let loan = match loan.transpose() {
            Err(error) => return attempt.end(self, Err(error)),
            Ok(loan) => loan,
        };
        let mut watch = Watch::start(agent, task, &launch, &variables, client)?;
        watch.follow(self, &mut attempt)?;
        drop(loan);

        if let Ok(usage) = textfile::read_json(&folder.join(setups::USAGE_FILE)) {
            (agent.adapter.parse)(&mut watch.seen, &usage);
        }
        let (seen, record) = (&watch.seen, Completion::of(&folder));
        (attempt.session_id, attempt.tool_calls) = (seen.session.clone(), seen.tool_calls);
        attempt.summary = record.as_ref().and_then(|record| Some(excerpt(record.summary.as_ref()?, 1000)));
        if !task.is_shell {
            self.log_usage(agent, task, &mut attempt, seen.usage)?;
        }
        let verdict = self.context.progress.check().and_then(|()| match record {
            _ if task.is_shell => watch.shortfall(&attempt).map_or_else(|| (task.check)(&seen.story), Err),
            Some(record) => record.enforce(&agent.name).and_then(|()| (task.check)(&seen.message)),
            None => Err(watch.trouble(&attempt).or_else(|| watch.shortfall(&attempt)).unwrap_or_else(|| {
                Error::gate("not_completed", format!("{} ended without running `ralphy complete`", agent.name))
            })),
        });
        let see = Some(format!("read the logs in {}", folder.display()));
        attempt.end(self, verdict.map_err(|error| Error { hint: error.hint.or(see), ..error }))
    }

    fn log_usage(&self, agent: &Agent, task: &Task, attempt: &mut Attempt, usage: Option<Usage>) -> Result<()> {
        let (workspace, session_id) = (&self.context.workspace, attempt.session_id.clone());
        attempt.usage = usage;
        if attempt.resumed && agent.adapter.cumulative {
            let before = usage::total(workspace, |row| row.session_id == session_id)?.usage;
            attempt.usage = usage.map(|usage| usage.since(before));
        }
        workspace.log_agent(&usage::Row {
            timestamp: clock::timestamp(),
            run: self.id.clone(),
            project: task.place.project.as_ref().map(|project| project.id.clone()),
            agent: agent.name.clone(),
            model: attempt.model.clone(),
            session_id,
            usage: attempt.usage,
        })
    }
}

fn merged(path: &Path, more: Value) -> Result<String> {
    let text = if path.exists() { textfile::read(path)? } else { String::new() };
    let settings = jsonc_parser::cst::CstRootNode::parse(&text, &Default::default())
        .map_err(|error| Error::input("bad_json", error.to_string()).at(path.display()).hint("correct the file"))?;
    let mut settings = settings.to_serde_value().unwrap_or(json!({}));
    merge(&mut settings, more);
    Ok(format!("{settings:#}\n"))
}
