//! A lead and workers under one cap. Each runs in tmux, under a Ralphy of its own, and so may outlive the command.

mod member;
mod tmux;

use std::path::PathBuf;
use std::time::Duration;

pub use member::Assignment;
use member::Member;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tmux::Tmux;

use super::{Options, Run, environment};
use crate::calls::Context;
use crate::error::{Error, Exit, Result};
use crate::id::Id;
use crate::money::Usd;
use crate::platform;
use crate::workspace::{disk, runs};

pub const LEAD: &str = "lead";
const PREFIX: &str = "team-";
const GLANCE: Duration = Duration::from_millis(50);
/// An agent takes an Enter that comes hard on a paste for part of it.
const AFTER_PASTE: Duration = Duration::from_millis(400);

#[derive(Serialize, Deserialize)]
struct Settings {
    workers: usize,
    options: Options,
}

pub struct Team<'a> {
    pub name: Id,
    run: Run<'a>,
    settings: Settings,
    tmux: Tmux,
}

fn run_of<'a>(context: &'a Context, name: &Id) -> Run<'a> {
    Run::named(context, Id::slug(&format!("{PREFIX}{name}")))
}

impl<'a> Team<'a> {
    /// Of a team that exists, this changes only what is given.
    pub fn init(
        context: &'a Context,
        name: Id,
        workers: Option<u8>,
        budget: Option<Usd>,
        options: Options,
    ) -> Result<Self> {
        Tmux::require()?;
        let run = run_of(context, &name);
        let before =
            runs::load(&run.dir.join("team.json"))?.unwrap_or(Settings { workers: 4, options: Options::default() });
        let (workers, options) = (workers.map_or(before.workers, usize::from), options.over(&before.options));
        preflight(context, &options, false)?;
        run.prepare(budget)?;
        runs::save(&run.dir.join("team.json"), &Settings { workers, options })?;
        Self::open(context, Some(name))
    }

    /// With no name, the team that this process is in, or else the only one.
    pub fn open(context: &'a Context, name: Option<Id>) -> Result<Self> {
        let team_of = |run: &str| run.strip_prefix(PREFIX)?.parse::<Id>().ok();
        let all: Vec<Id> = disk::names(&context.workspace.runs_dir())?.iter().filter_map(|run| team_of(run)).collect();
        let own = context.workspace.run.as_deref().and_then(team_of);
        if own.is_some() && name.is_some() && own != name {
            return Err(Error::input("refused_in_run", "that is another team").hint("leave out --team"));
        }
        let unknown = || match &all[..] {
            [] => Error::input("not_found", "there is no team").hint("ralphy team init NAME"),
            _ => Error::input("not_found", "name one of the teams with --team")
                .hint(format!("use one of: {}", all.iter().map(|name| &**name).collect::<Vec<_>>().join(", "))),
        };
        let name = name.or(own).or(all.first().filter(|_| all.len() == 1).cloned()).ok_or_else(unknown)?;
        let run = run_of(context, &name);
        let settings = runs::load(&run.dir.join("team.json"))?.ok_or_else(unknown)?;
        Ok(Self { name, tmux: Tmux::of(&run.dir), run, settings })
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.run.dir.join("members").join(name)
    }

    fn is_live(&self, name: &str) -> bool {
        runs::is_held(&self.folder(name).join("lock"))
    }

    fn find(&self, name: &str) -> Result<Option<Member>> {
        runs::load(&self.folder(name).join("member.json"))
    }

    fn member(&self, name: &Id) -> Result<Member> {
        self.find(name)?.ok_or_else(|| {
            Error::input("not_found", format!("`{}` has no member `{name}`", self.name)).hint(self.command("status"))
        })
    }

    fn members(&self) -> Result<Vec<Member>> {
        disk::names(&self.folder(""))?.iter().filter_map(|name| self.find(name).transpose()).collect()
    }

    fn save(&self, member: &Member) -> Result<()> {
        runs::save(&self.folder(&member.task.name).join("member.json"), member)
    }

    fn command(&self, verb: &str) -> String {
        format!("ralphy team {verb} --team {}", self.name)
    }

    /// Whether `task` has to be started. One whose words have changed is not done.
    pub fn wants(&self, task: &Assignment, again: bool) -> bool {
        let member = self.find(&task.name).ok().flatten();
        let is_done = member.is_some_and(|member| member.status == "done" && member.task.task == task.task);
        (again || !is_done) && !self.is_live(&task.name)
    }

    /// Fails if `task` could not start.
    pub fn admit(&self, task: &Assignment, options: &Options) -> Result<()> {
        Tmux::require()?;
        task.check()?;
        let clashes = |member: &Member| member.task.name == task.name || member.task.project() == task.project();
        if let Some(busy) = self.members()?.iter().find(|member| clashes(member) && self.is_live(&member.task.name)) {
            return Err(Error::input("busy", format!("`{}` is at work on that", busy.task.name))
                .hint(self.command(&format!("stop {}", busy.task.name))));
        }
        preflight(self.run.context, &task.options(options).over(&self.settings.options), task.interactive)
    }

    /// `options` are this member's own. Returns once it is at work or queued.
    pub fn spawn(&self, task: Assignment, options: &Options) -> Result<()> {
        let options = task.options(options);
        self.start(Member { task, options, status: String::new(), problem: None, message: None })
    }

    fn start(&self, member: Member) -> Result<()> {
        let (context, name) = (self.run.context, member.task.name.clone());
        // Two commands that start a member at once would each think that it had.
        let _starting = context.progress.wait_for(|| runs::hold(&self.run.dir.join("starting.lock")))?;
        if self.is_live(&name) {
            return Err(Error::input("busy", format!("`{name}` is at work")).hint(self.command("status")));
        }
        context.progress.wait_for(|| Ok(self.tmux.process_id(&name).is_none().then_some(())))?;
        self.save(&Member { status: "starting".into(), problem: None, ..member })?;
        let (ralphy, workspace) = (crate::process::ralphy()?, context.workspace.root.to_string_lossy());
        let words = [&ralphy.to_string_lossy(), "team", "work", &name, "--team", &self.name, "--workspace", &workspace];
        let mut variables = environment::for_any_agent(context.config()?);
        variables.insert("RALPHY_HOME".into(), crate::config::home()?.to_string_lossy().into());
        self.tmux.start(&name, &words, variables)?;
        while self.member(&name)?.status == "starting" && self.tmux.process_id(&name).is_some() {
            context.progress.sleep(GLANCE)?;
        }
        Ok(())
    }

    /// Types into a live interactive member.
    pub fn send(&self, name: &Id, text: &str) -> Result<()> {
        let member = self.member(name)?;
        if !self.is_live(name) || !member.task.interactive || member.status == "queued" {
            return Err(Error::input("not_listening", format!("`{name}` is not a live interactive session"))
                .hint(format!("once it has ended: {}", self.command(&format!("resume {name} TEXT")))));
        }
        Error::any(self.question(&member))?;
        self.tmux.paste(name, text)?;
        self.run.context.progress.sleep(AFTER_PASTE)?;
        self.tmux.press_enter(name)
    }

    /// Sends `text` to a live member, or starts one that has ended again in its session, as it was set up.
    pub fn resume(&self, name: &Id, text: String) -> Result<()> {
        if self.is_live(name) {
            return self.send(name, &text);
        }
        let member = self.member(name)?;
        self.admit(&member.task, &member.options)?;
        self.start(Member { message: Some(text), ..member })
    }

    /// Ends one member or all, each with everything that it started. A lead does not end itself.
    pub fn stop(&self, only: Option<&Id>) -> Result<()> {
        let members = only.map_or_else(|| self.members(), |name| Ok(vec![self.member(name)?]))?;
        let mut names: Vec<Id> = members.into_iter().map(|member| member.task.name).collect();
        names.retain(|name| self.run.context.workspace.run.is_none() || **name != *LEAD);
        let live = names.iter().filter_map(|name| self.tmux.process_id(name)).collect::<Vec<_>>();
        live.iter().copied().for_each(platform::ask_to_end);
        while names.iter().any(|name| self.tmux.process_id(name).is_some()) {
            self.run.context.progress.sleep(GLANCE)?;
        }
        // The lead may have started another before it heard.
        if only.is_none() && !live.is_empty() { self.stop(None) } else { Ok(()) }
    }

    /// With `wait`, waits that long for the work to end, and fails unless it is all done.
    pub fn status(&self, wait: Option<f64>) -> Result<(Value, Option<Error>)> {
        let (context, progress) = (self.run.context, self.run.context.progress.with_timeout(wait));
        loop {
            let attempts = self.run.attempts()?;
            let rows: Vec<Value> = self.members()?.iter().map(|member| self.row(member, &attempts)).collect();
            // A lead that waits does not wait for itself.
            let counted = rows.iter().filter(|row| context.workspace.run.is_none() || row["name"] != LEAD);
            let failure = wait.and_then(|_| unfinished(counted));
            let is_running = failure.as_ref().is_some_and(|failure| failure.exit == Exit::Running);
            if !is_running || progress.sleep(GLANCE * 4).is_err() {
                context.progress.check()?;
                let warnings = environment::keys_out_of_reach(context.config()?);
                let report = self.run.report(json!({ "team": self.name, "warnings": warnings, "members": rows }))?;
                return Ok((
                    report,
                    failure.map(|failure| {
                        failure.hint(self.command(if is_running { "status --wait 90" } else { "logs NAME" }))
                    }),
                ));
            }
        }
    }
}

/// Work that goes on counts before work that failed.
fn unfinished<'r>(rows: impl Iterator<Item = &'r Value> + Clone) -> Option<Error> {
    let named = |wanted: &dyn Fn(&str) -> bool| {
        let rows = rows.clone().filter(|row| wanted(row["status"].as_str().unwrap_or_default()));
        let names: Vec<String> =
            rows.map(|row| format!("{} ({})", row["name"], row["status"]).replace('"', "")).collect();
        Some(names.join(", ")).filter(|names| !names.is_empty())
    };
    let at_work = named(&|status| member::AT_WORK.contains(&status));
    let at_work = at_work.map(|names| Error::new(Exit::Running, "still_running", format!("still at work: {names}")));
    let over_cap = || {
        named(&|status| status == "over_cap")
            .map(|names| Error::new(Exit::Cap, "over_cap", format!("stopped by a cap: {names}")))
    };
    at_work
        .or_else(over_cap)
        .or_else(|| Some(Error::gate("team_unfinished", format!("not done: {}", named(&|status| status != "done")?))))
}

/// Fails early if no agent of the chain could work. A lead sees no credential but its own, so it cannot tell.
fn preflight(context: &Context, options: &Options, interactive: bool) -> Result<()> {
    let chain = options.chain(context.config()?)?;
    let is_deaf = |agent: &&super::Agent| interactive && agent.adapter.interactive.is_none();
    Error::any(chain.iter().filter(is_deaf).map(|agent| super::agent::unsupported(&agent.name, "--interactive")))?;
    let mut problems = Vec::new();
    for agent in chain.iter().filter(|_| context.workspace.run.is_none()) {
        match agent.is_signed_in(context) {
            Ok(Some(false)) => problems.push(agent.signed_out()),
            Ok(_) => return Ok(()),
            Err(error) => problems.push(error),
        }
    }
    Error::any(problems)
}
