//! One member of a team: its task, its life inside tmux, and what is known of it.

use std::path::Path;

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{LEAD, Team, unfinished};
use crate::agents::attempt::Completion;
use crate::agents::run::Task;
use crate::agents::streams::Transcript;
use crate::agents::{Options, Place, adapters, evidence, prd, trouble};
use crate::error::{Error, Exit, Result};
use crate::id::Id;
use crate::studio;
use crate::workspace::runs;

const HISTORY_LINES: u32 = 2000;
pub const AT_WORK: [&str; 3] = ["starting", "queued", "running"];

#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assignment {
    /// The worker's name
    pub name: Id,
    /// What to make
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub task: String,
    /// Created if need be [default: NAME]
    #[arg(long, value_name = "P")]
    pub project: Option<Id>,
    /// A file that proves the task, in place of a finished video (repeatable)
    #[arg(long = "artifact", value_name = "FILE")]
    #[serde(default)]
    pub artifacts: Vec<String>,
    /// Keep a session open that you can attach to and send to
    #[arg(long)]
    #[serde(default)]
    pub interactive: bool,
    /// Start from this session of the agent's
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// In a task list, as on the command line.
    #[arg(skip)]
    #[serde(rename = "agent")]
    pub chain: Option<String>,
    #[arg(skip)]
    #[serde(rename = "model")]
    pub own_model: Option<String>,
}

impl Assignment {
    pub fn of_lead(brief: String, interactive: bool) -> Self {
        let (name, artifacts) = (Id::slug(LEAD), Vec::new());
        Self { name, task: brief, project: None, artifacts, interactive, session: None, chain: None, own_model: None }
    }

    /// None for the lead.
    pub fn project(&self) -> Option<&Id> {
        self.project.as_ref().or(Some(&self.name)).filter(|_| *self.name != *LEAD)
    }

    pub(super) fn options(&self, given: &Options) -> Options {
        let agent = self.chain.iter().flat_map(|chain| chain.split(',')).map(String::from).collect();
        Options { agent, model: self.own_model.clone(), ..Options::default() }.over(given)
    }

    pub(super) fn check(&self) -> Result<()> {
        let fault = match self.artifacts.iter().find(|name| !prd::stays_inside(name)) {
            Some(name) => format!("the artifact `{name}` is outside the project"),
            None if self.task.trim().is_empty() => "the task is empty".into(),
            None if self.session.as_ref().is_some_and(|id| id.starts_with('-')) => "that is no session's id".into(),
            None => return Ok(()),
        };
        Err(Error::input("bad_field", fault).at(&self.name).hint("ralphy team spawn --help"))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub task: Assignment,
    /// Over the team's.
    pub options: Options,
    /// One of [`AT_WORK`], `done`, `stopped`, or the code of its failure.
    pub status: String,
    pub problem: Option<String>,
    /// What it was last asked on being resumed.
    pub message: Option<String>,
}

impl Team<'_> {
    fn last_attempt<'v>(&self, name: &str, attempts: &'v [Value]) -> Option<&'v Value> {
        attempts.iter().rfind(|attempt| attempt["label"] == name)
    }

    /// What an interactive member is waiting to hear from the user, before it can start.
    pub(super) fn question(&self, member: &Member) -> Option<Error> {
        let name = Some(&member.task.name).filter(|name| member.task.interactive && self.is_live(name))?;
        let asked = trouble::question(name, &self.tmux.screen(name, 0).ok()?)?;
        Some(asked.hint(self.tmux.attach_command(name)))
    }

    pub(super) fn row(&self, member: &Member, attempts: &[Value]) -> Value {
        let name = &member.task.name;
        let (is_live, attempt) = (self.is_live(name), self.last_attempt(name, attempts).unwrap_or(&Value::Null));
        // Read again: it may have ended since, and that is no kill.
        let ended = self.find(name).ok().flatten().filter(|_| !is_live);
        let member = ended.as_ref().unwrap_or(member);
        let was_killed = !is_live && AT_WORK.contains(&member.status.as_str()) && self.tmux.process_id(name).is_none();
        let project = member.task.project().and_then(|id| self.run.context.workspace.project(id).ok());
        let cut = project
            .map(|project| project.render_path("final.mp4"))
            .filter(|cut| member.status == "done" && cut.exists());
        json!({
            "name": name, "status": if was_killed { "killed" } else { &member.status }, "project": member.task.project(),
            "agent": attempt["agent"], "session_id": attempt["session_id"], "summary": attempt["summary"],
            "problem": self.question(member).map(|asked| asked.message).or(member.problem.clone()), "path": cut,
            "attach": (is_live && member.task.interactive).then(|| self.tmux.attach_command(name)),
        })
    }

    /// The last `lines` of what a member said and did, or of its screen.
    pub fn logs(&self, name: &Id, lines: usize) -> Result<Value> {
        let (member, attempts) = (self.member(name)?, self.run.attempts()?);
        let attempt = self.last_attempt(name, &attempts).unwrap_or(&Value::Null);
        let read =
            |file: &str| attempt["path"].as_str().and_then(|folder| std::fs::read(Path::new(folder).join(file)).ok());
        let adapter = attempt["adapter"].as_str().and_then(adapters::named).filter(|_| !member.task.interactive);
        let mut seen = Transcript::default();
        seen.read(adapter.unwrap_or(&adapters::COMMAND), &read("stdout.log").unwrap_or_default(), |_, _| {});
        let text = match self.tmux.screen(name, HISTORY_LINES) {
            Ok(screen) if member.task.interactive => screen,
            _ if seen.story.trim().is_empty() => {
                String::from_utf8_lossy(&read("stderr.log").unwrap_or_default()).into()
            }
            _ => seen.story,
        };
        let all: Vec<&str> = text.lines().collect();
        let text = all[all.len().saturating_sub(lines)..].join("\n");
        Ok(
            json!({ "name": name, "status": self.row(&member, &attempts)["status"], "logs": attempt["path"], "text": text }),
        )
    }

    /// Runs inside the member's tmux session, until its work ends.
    pub fn work(&self, name: &Id) -> Result<()> {
        let _lock =
            runs::hold(&self.folder(name).join("lock"))?.ok_or_else(|| Error::input("busy", "it is at work"))?;
        let mut member = self.member(name)?;
        let failure = self.serve(&mut member).err();
        let was_accepted = self.member(name)?.status == "done";
        member.status = match &failure {
            Some(failure) if failure.exit != Exit::Interrupted => failure.code,
            Some(_) if !was_accepted => "stopped",
            _ => "done",
        }
        .into();
        member.problem = failure.filter(|failure| failure.exit != Exit::Interrupted).map(|failure| failure.message);
        self.save(&member)
    }

    fn serve(&self, member: &mut Member) -> Result<()> {
        let (context, run) = (self.run.context, &self.run);
        member.status = "queued".into();
        self.save(member)?;
        let project = member.task.project().map(|id| context.workspace.project(id)).transpose()?;
        let lane = || context.workspace.try_lane(&run.id, self.settings.workers);
        let _lane = project.as_ref().map(|_| context.progress.wait_for(lane)).transpose()?;
        member.status = "running".into();
        self.save(member)?;

        let (member, desk) = (&*member, self.folder(LEAD).join("desk"));
        let Assignment { name, artifacts, interactive, .. } = &member.task;
        let place = project
            .map_or_else(|| runs::make_dir(&desk).and_then(|()| Place::of_dir(context, &desk)), Place::of_project)?;
        let mut chain = member.options.over(&self.settings.options).ready_chain(context.config()?)?;
        // A session belongs to the agent that had it, which therefore goes first.
        let attempts = run.attempts()?;
        let last = self.last_attempt(name, &attempts).filter(|_| member.message.is_some());
        let holder = last.and_then(|last| {
            chain.iter().position(|agent| last["agent"] == agent.name && agent.adapter.resume.is_some())
        });
        chain.rotate_left(holder.unwrap_or(0));
        let stored = holder.and(last).and_then(|last| last["session_id"].as_str()).map(String::from);
        let check = |_: &str| match &place.project {
            Some(project) if artifacts.is_empty() => run.finished_video(project),
            Some(_) => evidence::artifacts(&place, artifacts),
            None => self.workers_done(),
        };
        let task = Task {
            resume: stored.or(member.task.session.clone()),
            interactive: *interactive,
            variables: place.project.is_none().then(|| ("RALPHY_LEAD".into(), "1".into())).into_iter().collect(),
            ..Task::new(&**name, self.prompt(member)?, &place, &check)
        };
        // An interactive session stays open, so each claim is checked as it is made, and its screen kept.
        let judged = std::cell::RefCell::new(String::new());
        let glance = |folder: &Path| {
            if let Ok(screen) = self.tmux.screen(name, HISTORY_LINES) {
                runs::write(&folder.join("stdout.log"), screen)?;
            }
            let Some(record) = Completion::of(folder) else { return Ok(()) };
            if judged.replace(record.timestamp.clone()) == record.timestamp {
                return Ok(());
            }
            let failure = record.enforce(name).and_then(|()| check("")).err();
            let status = failure.as_ref().map_or("done", |failure| failure.code).into();
            self.save(&Member { status, problem: failure.map(|failure| failure.message), ..self.member(name)? })
        };
        let done = run.perform(&chain, &Task { glance: interactive.then_some(&glance), ..task });
        done.map(drop).map_err(|error| {
            if error.exit == Exit::Gate { run.affordable(&place).err().unwrap_or(error) } else { error }
        })
    }

    fn workers_done(&self) -> Result<()> {
        let workers = self.members()?.into_iter().filter(|member| member.task.project().is_some());
        let rows: Vec<Value> = workers.map(|worker| self.row(&worker, &[])).collect();
        match unfinished(rows.iter().filter(|row| row["status"] != "stopped")) {
            Some(error) => Err(Error::gate("team_unfinished", error.message)),
            None if rows.iter().any(|row| row["status"] == "done") => Ok(()),
            None => Err(Error::gate("team_unfinished", "no worker has finished anything")),
        }
    }

    fn prompt(&self, member: &Member) -> Result<String> {
        let (Assignment { task, artifacts, .. }, left) = (&member.task, self.run.cap()?.left_usd);
        let guide = match member.task.project() {
            None => include_str!("../prompts/lead.md").into(),
            Some(id) if artifacts.is_empty() => format!(
                "This folder is the video project `{id}`. You are done when `ralphy make` has written render/final.mp4 and \
                 `ralphy eval` passes. `ralphy playbook show NAME` prints any page that is linked below.\n\n{}",
                studio::playbook("producer").unwrap_or_default()
            ),
            Some(id) => format!("This folder is the video project `{id}`. Leave these files: {}", artifacts.join(", ")),
        };
        let now =
            member.message.iter().map(|message| format!("## What to do now\n\n{message}\n\n")).collect::<String>();
        Ok(format!("# Task\n\n{task}\n\n{now}The whole team may spend {left} more on media.\n\n{guide}\n"))
    }
}
