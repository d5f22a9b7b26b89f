//! A run: one cap over many attempts, and the rule for what to try after one fails.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::attempt::Attempt;
use super::environment::{self, Variables};
use super::launch::Setting;
use super::watch::Ending;
use super::{Agent, Options, adapters, tree, trouble, usage};
use crate::calls::Context;
use crate::clock;
use crate::config::{self, Config, Profile};
use crate::error::{Error, Exit, Result, quoted};
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::{Cap, Group, Project, disk, runs};

const DEFAULT_CAP: u32 = 25;
const ATTEMPTS: u8 = 3;
const RATE_PAUSE: Duration = Duration::from_secs(60);

/// Where agents work.
#[derive(Clone)]
pub struct Place {
    pub dir: PathBuf,
    pub project: Option<Project>,
}

impl Place {
    pub fn of_project(project: Project) -> Result<Self> {
        project.check_links()?;
        Ok(Self { dir: fs_err::canonicalize(&project.dir)?, project: Some(project) })
    }

    /// A project's own folder counts as that project.
    pub fn of_dir(context: &Context, dir: &Path) -> Result<Self> {
        let dir = fs_err::canonicalize(dir)?;
        fs_err::read_dir(&dir)?;
        let is_here = |project: &Project| project.dir.canonicalize().is_ok_and(|its| its == dir);
        let project = context.workspace.projects()?.into_iter().find(is_here);
        project.map_or(Ok(Self { dir, project: None }), Self::of_project)
    }

    /// Text for an agent's prompt. In a project, it cannot come from outside.
    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.project.as_ref().map_or(Ok(self.dir.join(name)), |project| project.own_file(name))?;
        crate::textfile::read(&path).map_err(|error| error.at(self.dir.join(name).display()))
    }

    /// As it is named on a command line.
    pub fn option(&self) -> String {
        let by_dir = || format!("-d {}", quoted(self.dir.to_string_lossy()));
        self.project.as_ref().map_or_else(by_dir, |project| format!("--project {}", project.id))
    }
}

type Check<'a, T> = &'a dyn Fn(&T) -> Result<()>;

pub struct Task<'a> {
    pub label: String,
    pub prompt: String,
    pub place: &'a Place,
    /// The evidence, given the agent's last message or a shell's output.
    pub check: Check<'a, str>,
    pub variables: Variables,
    pub resume: Option<String>,
    /// On our own terminal.
    pub interactive: bool,
    /// Called about once a second while an attempt runs, with its folder.
    pub glance: Option<Check<'a, Path>>,
    /// Its exit code stands for the completion record.
    pub is_shell: bool,
}

impl<'a> Task<'a> {
    pub fn new(label: impl Into<String>, prompt: String, place: &'a Place, check: Check<'a, str>) -> Self {
        let (label, variables) = (label.into(), Variables::new());
        Self { label, prompt, place, check, variables, resume: None, interactive: false, glance: None, is_shell: false }
    }
}

pub struct Run<'a> {
    pub id: Id,
    pub dir: PathBuf,
    pub context: &'a Context,
}

impl<'a> Run<'a> {
    pub fn named(context: &'a Context, id: Id) -> Self {
        Self { dir: context.workspace.runs_dir().join(&*id), id, context }
    }

    pub fn new_id(kind: &str) -> Id {
        Id::slug(&format!("{kind}-{}-{:04x}", stamp(), fastrand::u16(..)))
    }

    /// Sets the cap, if one is given or the run is new.
    pub fn set_cap(&self, budget: Option<Usd>) -> Result<()> {
        if let Some(usd) = budget.or((!self.dir.exists()).then(|| Usd::dollars(DEFAULT_CAP))) {
            self.context.workspace.ledger()?.set_group_cap(&Group::Run(self.id.clone()), usd)?;
        }
        runs::make_dir(&self.dir)
    }

    /// Before the first attempt. Gives what the user was told.
    pub fn prepare(&self, budget: Option<Usd>) -> Result<Vec<String>> {
        self.set_cap(budget)?;
        self.context.workspace.return_abandoned()?;
        let warnings = environment::keys_out_of_reach(self.context.config()?);
        warnings.iter().for_each(|warning| self.context.progress.note(warning));
        Ok(warnings)
    }

    pub fn cap(&self) -> Result<Cap> {
        Ok(self.context.workspace.peek_ledger()?.group_cap(&Group::Run(self.id.clone())))
    }

    /// The project, with its calls held to this run's cap.
    pub(super) fn adopt(&self, project: &Project) -> Project {
        let mut project = project.clone();
        project.workspace.run = Some(self.id.clone());
        project
    }

    /// The metadata of each attempt, oldest first.
    pub fn attempts(&self) -> Result<Vec<Value>> {
        let dir = self.dir.join("attempts");
        let load = |name: String| {
            let mut attempt: Value = runs::load(&dir.join(&name).join("metadata.json")).ok()??;
            attempt["path"] = json!(dir.join(name));
            Some(attempt)
        };
        Ok(disk::names(&dir)?.into_iter().filter_map(load).collect())
    }

    /// `fields`, and what every report of a run has.
    pub fn report(&self, fields: Value) -> Result<Value> {
        let (cap, mut report) = (self.cap()?, json!({ "run": self.id }));
        let tokens = usage::total(&self.context.workspace, |row| row.run == self.id)?;
        let totals = json!({ "spent_usd": cap.spent_usd, "cap_usd": cap.cap_usd, "agents": tokens, "logs": self.dir });
        [fields, totals].into_iter().for_each(|more| super::launch::merge(&mut report, more));
        Ok(report)
    }

    pub(super) fn setting<'s>(
        &'s self,
        agent: &'s Agent,
        task: &'s Task,
        folder: &'s Path,
        resume: Option<&'s str>,
    ) -> Result<Setting<'s>> {
        let (workspace, text) = (&self.context.workspace.root, |path: &Path| path.to_string_lossy().into_owned());
        let mut ties = Variables::from([
            ("RALPHY_HOME".into(), text(&config::home()?)),
            ("RALPHY_WORKSPACE".into(), text(workspace)),
            (tree::RUN.into(), self.id.to_string()),
            ("RALPHY_ATTEMPT".into(), text(folder)),
        ]);
        ties.extend(task.place.project.iter().map(|project| ("RALPHY_PROJECT".into(), project.id.to_string())));
        ties.extend(task.variables.clone().into_iter().filter(|(name, _)| name.starts_with("RALPHY_")));
        // Work that is on no one project may come to make several.
        let projects = workspace.join("projects").canonicalize().ok().filter(|_| task.place.project.is_none());
        Ok(Setting {
            profile: &agent.profile,
            dir: &task.place.dir,
            others: projects.into_iter().collect(),
            folder,
            run_dir: &self.dir,
            workspace,
            config: Config::path()?,
            ralphy: crate::process::ralphy()?,
            ties,
            resume,
            interactive: task.interactive,
        })
    }

    /// Has the task done by the first agent that can: resumes a session that fell short, starts afresh if that fails
    /// too, and moves on when an agent has used its attempts or cannot work at all.
    pub(super) fn perform(&self, chain: &[Agent], task: &Task) -> Result<Attempt> {
        let (mut failures, mut lacking) = (Vec::new(), String::new());
        for (position, agent) in chain.iter().enumerate() {
            let attempts = if task.interactive { 1 } else { agent.options.attempts.unwrap_or(ATTEMPTS) };
            let mut session = task.resume.clone().filter(|_| position == 0);
            for number in 1..=attempts {
                self.context.progress.check()?;
                let prompt = format!("{}\n{}{lacking}", task.prompt, include_str!("prompts/rules.md"));
                let (failure, attempt) = match self.attempt(agent, task, &prompt, session.as_deref()) {
                    Err(error) if error.code == "agent_missing" => (error, Attempt::default()),
                    Err(error) => return Err(error),
                    Ok(mut attempt) => match attempt.failure.take() {
                        Some(failure) => (failure, attempt),
                        None => return Ok(attempt),
                    },
                };
                if matches!(failure.exit, Exit::Interrupted | Exit::Cap) || failure.code == "blocked" {
                    return Err(failure);
                }
                let waits = failure.code == trouble::RATE_LIMITED && position + 1 == chain.len();
                if number == attempts || (failure.exit != Exit::Gate && !waits) {
                    failures.push(failure);
                    break;
                }
                if waits {
                    self.context.progress.sleep(RATE_PAUSE * number.into())?;
                } else {
                    lacking = format!("\n## The last attempt was not accepted\n\n{failure}\n");
                }
                let is_sound = !attempt.resumed && attempt.ending != Some(Ending::Flooded);
                session = attempt.session_id.filter(|_| is_sound && agent.adapter.resume.is_some());
            }
        }
        // An agent that worked and fell short says more than one that could not start.
        let worked = failures.iter().rfind(|failure| failure.exit == Exit::Gate).cloned();
        Err(worked.or(Error::combine(failures)).unwrap_or_else(|| Error::bug("the chain of agents is empty")))
    }

    /// Runs a script of the user's once, under the same limits, cap and guard as an agent.
    pub(super) fn shell(&self, task: Task, options: &Options) -> Result<Attempt> {
        let script = task.prompt.replace("\r\n", "\n");
        // With -e, a check of several lines fails when any of them does.
        let interpreter = script.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("sh -e");
        let profile = Profile { command: Some(format!("{interpreter} {{prompt_file}}")), ..Profile::default() };
        let shell = Agent { name: "shell".into(), adapter: &adapters::COMMAND, profile, options: options.clone() };
        let mut attempt = self.attempt(&shell, &Task { is_shell: true, ..task }, &script, None)?;
        attempt.failure.take().map_or(Ok(attempt), Err)
    }
}

/// The time, for a file name.
pub fn stamp() -> String {
    clock::timestamp()[..19].replace(['-', ':'], "").replace('T', "-")
}
