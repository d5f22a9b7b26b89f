//! The planner loop's state, and the verbs that look after it.

mod cycles;

use std::path::PathBuf;

pub use cycles::Wishes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::prd::{self, PROGRESS, Plan};
use super::run::{Task, stamp};
use super::{Options, Place, Run};
use crate::calls::Context;
use crate::error::{Error, Result, quoted};
use crate::hash::Hash;
use crate::id::Id;
use crate::money::Usd;
use crate::textfile;
use crate::workspace::{Lock, runs};

const INVALID: &str = "invalid_plan";

/// Kept out of the agents' folder: the run's id is what holds them to its cap.
#[derive(Serialize, Deserialize)]
struct State {
    run: Id,
    branch: String,
    cycles: u32,
    /// `ready`, `running`, `done`, or the code of the error that stopped it.
    status: String,
    problem: Option<String>,
    /// The script that the run was held to. It is run only when the user names it again.
    verify: Option<PathBuf>,
    /// The last valid one.
    plan: Value,
}

pub struct Loop<'a> {
    context: &'a Context,
    place: Place,
    dir: PathBuf,
}

impl<'a> Loop<'a> {
    pub fn at(context: &'a Context, place: Place) -> Self {
        let by_dir = || format!("dir.{}", Hash::of(&place.dir.to_string_lossy()));
        let key = place.project.as_ref().map_or_else(by_dir, |project| project.id.to_string());
        Self { context, dir: context.workspace.loop_dir(&key), place }
    }

    fn command(&self, verb: &str) -> String {
        format!("ralphy loop {verb} {}", self.place.option())
    }

    fn resume_command(&self, state: &State) -> String {
        let verify = state.verify.iter().map(|file| format!(" --verify {}", quoted(file.to_string_lossy())));
        self.command("run") + &verify.collect::<String>()
    }

    fn lock(&self) -> Result<Lock> {
        let busy = || Error::input("busy", "this loop is running").hint(self.command("status"));
        runs::hold(&self.dir.join("lock"))?.ok_or_else(busy)
    }

    fn stored(&self) -> Result<Option<State>> {
        runs::load(&self.dir.join("state.json"))
    }

    fn save(&self, state: &State) -> Result<()> {
        runs::save(&self.dir.join("state.json"), state)
    }

    /// A plan that the user wrote or brought along has no state yet.
    fn state(&self) -> Result<State> {
        match self.stored()? {
            Some(state) => Ok(state),
            None => self.fresh(&self.plan(None)?),
        }
    }

    fn fresh(&self, plan: &Plan) -> Result<State> {
        let (run, branch, status) = (plan.run.id.clone(), plan.branch_name.clone(), "ready".into());
        Ok(State {
            run,
            branch,
            cycles: 0,
            status,
            problem: None,
            verify: None,
            plan: textfile::read_json(&prd::path(&self.place))?,
        })
    }

    /// The plan, if it is valid and still that of `state`.
    fn plan(&self, state: Option<&State>) -> Result<Plan> {
        if !prd::path(&self.place).exists() && !self.dir.join("state.json").exists() {
            return Err(Error::input("no_plan", format!("there is no {} in {}", prd::FILE, self.place.dir.display()))
                .hint(self.command("init")));
        }
        let invalid = |fault: String| Error::gate(INVALID, fault).hint(self.command("fix"));
        let plan = Plan::load(&self.place).map_err(|error| invalid(error.message))?;
        match state {
            Some(State { run, branch, .. }) if (run, branch) != (&plan.run.id, &plan.branch_name) => {
                Err(invalid(format!("run.id must stay `{run}`, and branchName `{branch}`")))
            }
            _ => Ok(plan),
        }
    }

    /// Unless an agent was at work or broke the plan, a changed `branchName` is the user's wish for a new run.
    fn is_renamed(state: &State, plan: &Plan) -> bool {
        plan.branch_name != state.branch && !["running", INVALID].contains(&state.status.as_str())
    }

    fn checked(&self) -> Result<Plan> {
        let plan = self.plan(None)?;
        self.plan(self.stored()?.as_ref().filter(|state| !Self::is_renamed(state, &plan)))
    }

    pub fn validate(&self) -> Result<Value> {
        let plan = self.checked()?;
        Ok(json!({ "valid": true, "path": prd::path(&self.place), "passes": plan.criteria.passes }))
    }

    pub fn init(&self, brief: Option<String>, budget: Option<Usd>) -> Result<Value> {
        let _lock = self.lock()?;
        if let Some(file) = [prd::FILE, PROGRESS].iter().find(|file| self.place.dir.join(file).exists()) {
            return Err(Error::input("already_exists", format!("{} has a {file}", self.place.dir.display()))
                .hint(format!("{}, or {}", self.command("run"), self.command("reset"))));
        }
        self.begin(&self.brief(brief, None)?, budget)?;
        self.status()
    }

    fn brief(&self, given: Option<String>, earlier: Option<&State>) -> Result<String> {
        let written = self.place.dir.join("BRIEF.md").exists().then(|| self.place.read("BRIEF.md"));
        let earlier = earlier.and_then(|state| state.plan["description"].as_str()).map(String::from);
        let brief = [given, written.transpose()?, earlier].into_iter().flatten().find(|brief| !brief.trim().is_empty());
        brief.map(|brief| brief.trim().replace("\r\n", "\n")).ok_or_else(|| {
            Error::input("no_brief", "a loop needs a brief").hint("give --brief TEXT, or write BRIEF.md in its folder")
        })
    }

    fn begin(&self, brief: &str, budget: Option<Usd>) -> Result<()> {
        let run = Run::named(self.context, Run::new_id("loop"));
        run.set_cap(budget)?;
        // The playbooks read the brief from there.
        let mut outdated = self.place.project.iter().filter(|project| project.brief().is_none_or(|its| its != brief));
        outdated.try_for_each(|project| project.set_brief(brief))?;
        runs::write(&self.place.dir.join(PROGRESS), "")?;
        runs::write(&prd::path(&self.place), format!("{:#}\n", prd::first(&self.place, &run.id, brief)))?;
        self.save(&self.fresh(&self.plan(None)?)?)
    }

    /// Keeps the progress and `plan`, or else the plan on disk, under a new name.
    fn archive(&self, plan: Option<&Value>) -> Result<PathBuf> {
        let folder = runs::numbered(&self.place.dir.join("archive"), &stamp(), &self.dir)?;
        for name in [prd::FILE, PROGRESS].into_iter().filter(|name| self.place.dir.join(name).exists()) {
            let own = plan.filter(|_| name == prd::FILE).map(|plan| Ok(format!("{plan:#}\n").into_bytes()));
            runs::write(&folder.join(name), own.unwrap_or_else(|| fs_err::read(self.place.dir.join(name)))?)?;
        }
        Ok(folder)
    }

    /// What a new run here may spend unless the user says otherwise: as much as the last.
    fn last_cap(&self, state: &State) -> Result<Usd> {
        Ok(Run::named(self.context, state.run.clone()).cap()?.cap_usd)
    }

    pub fn reset(&self, brief: Option<String>, budget: Option<Usd>) -> Result<Value> {
        let (_lock, state) = (self.lock()?, self.stored()?);
        let (brief, last_cap) = (self.brief(brief, state.as_ref())?, state.map(|state| self.last_cap(&state)));
        let archive = self.archive(None)?;
        self.begin(&brief, budget.or(last_cap.transpose()?))?;
        let mut report = self.status()?;
        report["archive"] = json!(archive);
        Ok(report)
    }

    pub fn status(&self) -> Result<Value> {
        let (state, plan) = (self.state()?, self.checked());
        let run = Run::named(self.context, state.run.clone());
        let was_killed = state.status == "running" && !runs::is_held(&self.dir.join("lock"));
        let (status, mut attempts) = (if was_killed { "killed" } else { &state.status }, run.attempts()?);
        // Only the newest attempts of a live run can still be at work.
        let over = attempts.len().saturating_sub(if status == "running" { 2 } else { 0 });
        for attempt in attempts[..over].iter_mut().filter(|attempt| attempt["status"] == "running") {
            attempt["status"] = json!("killed");
        }
        let next = match (&plan, status) {
            (_, "done" | "running") => None,
            (Err(_), _) => Some(self.command("fix")),
            (Ok(_), _) => Some(self.resume_command(&state)),
        };
        let stories = plan.as_ref().ok().map(|plan| {
            format!("{} of {}", plan.stories.iter().filter(|story| story.passes).count(), plan.stories.len())
        });
        let cut = self.place.project.as_ref().map(|project| project.render_path("final.mp4"));
        run.report(json!({
            "status": status, "problem": plan.err().map(|error| error.message).or(state.problem),
            "cycles": state.cycles, "stories_passed": stories, "path": cut.filter(|_| status == "done"),
            "plan": prd::path(&self.place), "next": next, "attempts": attempts,
        }))
    }

    /// Clears what a killed run left, then has an agent repair the plan if it is invalid.
    pub fn fix(&self, options: &Options) -> Result<Value> {
        let (_lock, state) = (self.lock()?, self.stored()?);
        let restored = self.context.workspace.return_abandoned()?;
        let spares = [prd::FILE, PROGRESS].map(|name| self.place.dir.join(format!(".{name}.new")));
        let removed: Vec<PathBuf> = spares.into_iter().filter(|spare| spare.exists()).collect();
        removed.iter().try_for_each(|spare| runs::remove(spare))?;
        let fault = self.checked().err().map(|error| if error.code == INVALID { Ok(error) } else { Err(error) });
        let fault = fault.transpose()?;
        if let Some(fault) = &fault {
            let chain = options.over(&Options { attempts: Some(1), ..Options::default() });
            let chain = chain.ready_chain(self.context.config()?)?;
            let run = Run::named(self.context, state.as_ref().map_or(Run::new_id("loop"), |state| state.run.clone()));
            run.prepare(None)?;
            let example = state.as_ref().map_or(prd::first(&self.place, &run.id, "..."), |state| state.plan.clone());
            let prompt = format!(
                "# Repair\n\n{} is invalid: {fault}\n\nCorrect it, keep all that it says, and do nothing else. \
                 `ralphy loop validate` checks it. This version is valid:\n\n{example:#}\n",
                prd::FILE
            );
            let check = |_: &str| self.plan(state.as_ref()).map(drop);
            run.perform(&chain, &Task::new("repair", prompt, &self.place, &check))?;
        }
        if let Some(state) = state.filter(|state| state.status == INVALID) {
            self.save(&State { status: "ready".into(), problem: None, ..state })?;
        }
        Ok(json!({ "valid": true, "repaired": fault.is_some(), "restored": restored, "removed": removed }))
    }
}
