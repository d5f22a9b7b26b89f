//! Runs the loop: a planner, then the role that it names, until Ralphy itself finds the work done.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{INVALID, Loop, State};
use crate::agents::prd::{self, PLANNER, PROGRESS, Plan};
use crate::agents::run::Task;
use crate::agents::{Agent, Options, Run, evidence};
use crate::error::{Error, Exit, Result, counted, excerpt};
use crate::hash::Hash;
use crate::money::Usd;
use crate::workspace::{disk, runs};
use crate::{clock, studio, textfile};

/// How many cycles in a row may change nothing, or end with more to buy than the caps allow.
const PATIENCE: u32 = 2;
/// They change whether or not the work does.
const NO_SIGN_OF_PROGRESS: [&str; 9] =
    [prd::FILE, PROGRESS, "archive", "logs", "history", "asset-manifest.json", "review.html", "node_modules", "target"];
const LARGEST_HASHED: u64 = 1 << 20;

pub struct Wishes {
    pub cycles: u32,
    pub budget: Option<Usd>,
    /// The user's script, and its text.
    pub verify: Option<(PathBuf, String)>,
    /// A role, and the agents that take it.
    pub routes: Vec<(String, String)>,
    pub options: Options,
}

struct Cycles<'a> {
    owner: &'a Loop<'a>,
    run: &'a Run<'a>,
    wishes: &'a Wishes,
    /// By role; the rest are under the empty name.
    chains: BTreeMap<&'a str, Vec<Agent>>,
    /// As the plan asked for them at the start, whatever it says later.
    artifacts: Vec<String>,
}

impl Loop<'_> {
    /// Gives the report, and why the loop stopped short if it did.
    pub fn run(&self, wishes: &Wishes) -> Result<(Value, Option<Error>)> {
        let (lock, config) = (self.lock()?, self.context.config()?);
        let (plan, mut state, roles) = (self.checked()?, self.state()?, prd::roles(&self.place)?);
        let mut chains = BTreeMap::from([("", wishes.options.ready_chain(config)?)]);
        for (role, agents) in &wishes.routes {
            if role != PLANNER && !roles.contains(role) {
                return Err(Error::input("not_found", format!("--route: there is no role `{role}`"))
                    .hint(format!("use one of: {PLANNER}, {}", roles.join(", "))));
            }
            let routed = Options { agent: agents.split(',').map(String::from).collect(), ..Options::default() };
            chains.insert(role, routed.over(&wishes.options).ready_chain(config)?);
        }
        let mut budget = wishes.budget;
        if Self::is_renamed(&state, &plan) {
            budget = budget.or(Some(self.last_cap(&state)?));
            self.archive(Some(&state.plan))?;
            runs::write(&self.place.dir.join(PROGRESS), "")?;
            prd::revise(&self.place, |plan| {
                (plan["run"]["id"], plan["finalSuccessCriteria"]["passes"]) =
                    (json!(Run::new_id("loop")), json!(false));
            })?;
            state = self.fresh(&self.plan(None)?)?;
        }
        if state.verify.is_some() && wishes.verify.is_none() {
            return Err(Error::input("usage", "this run was started with --verify, so it needs that again")
                .hint(self.resume_command(&state)));
        }
        state.verify = wishes.verify.as_ref().map(|(file, _)| file.clone());
        let run = Run::named(self.context, state.run.clone());
        let (warnings, artifacts) = (run.prepare(budget)?, plan.criteria.artifacts);
        let was_done = std::mem::replace(&mut state.status, "running".into()) == "done";
        state.problem = None;
        self.save(&state)?;
        let stop = Cycles { owner: self, run: &run, wishes, chains, artifacts }.repeat(&mut state, was_done).err();
        // However it stopped, a plan that an agent has changed must not pass for the user's.
        let broken = self.plan(Some(&state)).err().filter(|_| stop.as_ref().is_none_or(|stop| stop.exit == Exit::Gate));
        let stop = broken.or(stop);
        state.status =
            if self.plan(Some(&state)).is_err() { INVALID } else { stop.as_ref().map_or("done", |stop| stop.code) }
                .into();
        state.problem = stop.as_ref().map(|stop| stop.message.clone());
        self.save(&state)?;
        drop(lock);
        let mut report = self.status()?;
        report["warnings"] = json!(warnings);
        Ok((report, stop))
    }
}

impl Cycles<'_> {
    fn repeat(&self, state: &mut State, was_done: bool) -> Result<()> {
        let (owner, place) = (self.owner, &self.owner.place);
        if was_done && self.accept(&owner.plan(Some(state))?, "final").is_ok() {
            return Ok(());
        }
        let (mut seen, mut stalled, mut short) = (HashSet::from([self.fingerprint(state)?]), 0, 0);
        let (mut setback, mut unaffordable) = (None::<Error>, None);
        for _ in 0..self.wishes.cycles {
            state.cycles += 1;
            owner.save(state)?;
            setback = match self.cycle(state, setback.as_ref()) {
                Ok(true) => return Ok(()),
                Ok(false) => None,
                Err(error) if error.exit == Exit::Gate => Some(error),
                Err(error) => return Err(error),
            };
            stalled = if seen.insert(self.fingerprint(state)?) { 0 } else { stalled + 1 };
            unaffordable = self.run.affordable(place).err();
            short = if unaffordable.is_some() { short + 1 } else { 0 };
            let gave_up =
                setback.as_ref().filter(|error| error.code == "blocked" && error.message.starts_with("planner:"));
            if let Some(error) = gave_up.or(unaffordable.as_ref().filter(|_| short >= PATIENCE)) {
                return Err(unaffordable.clone().unwrap_or(error.clone()));
            }
            if stalled >= PATIENCE {
                break;
            }
        }
        let last = setback.map(|setback| format!("; last, {setback}")).unwrap_or_default();
        let stop = match stalled {
            PATIENCE.. => Error::gate("no_progress", format!("{PATIENCE} cycles in a row changed nothing{last}")),
            _ => Error::gate(
                "cycle_limit",
                format!("not done after {}{last}", counted(self.wishes.cycles as usize, "cycle")),
            ),
        };
        Err(unaffordable.unwrap_or(stop.hint("read progress.txt; the same command carries on")))
    }

    /// Tells whether the work is done.
    fn cycle(&self, state: &mut State, setback: Option<&Error>) -> Result<bool> {
        let place = &self.owner.place;
        // So that whatever the plan says next is this planner's own word.
        self.withdraw()?;
        let own = prd::own_role(place, PLANNER)?.unwrap_or_default();
        let setback = setback.map(|setback| format!("\nThe last cycle fell short: {setback}\n")).unwrap_or_default();
        let roles = prd::roles(place)?.into_iter().map(|role| match studio::Document::find(&role) {
            Ok(playbook) if studio::ROLES.contains(&role.as_str()) => format!("- `{role}`: {}\n", playbook.summary()),
            _ => format!("- `{role}`: see roles/{role}.md\n"),
        });
        let brief = format!(
            "{}\nThe roles:\n{}\n{own}{setback}",
            include_str!("../prompts/planner.md"),
            roles.collect::<String>()
        );
        let plan = self.phase(state, PLANNER, &brief, &|plan| match plan.planning.active_handoff {
            _ if plan.criteria.passes => self.accept(plan, PLANNER),
            Some(_) => Ok(()),
            None => Err(Error::gate("no_handoff", "the plan has neither an activeHandoff nor passing criteria")),
        })?;
        let Some(handoff) = plan.planning.active_handoff.filter(|_| !plan.criteria.passes) else { return Ok(true) };
        let (role, files) = (&handoff.agent, &handoff.artifacts);
        let playbook = prd::own_role(place, role)?.or(studio::playbook(role).map(String::from)).unwrap_or_default();
        let required = files.iter().map(|file| format!("Leave the file `{file}`.\n")).collect::<String>();
        let brief = format!(
            "Do this one thing, then add what you did and learned to `{PROGRESS}`:\n\n{}\n{required}\n\
             `{}` has the whole plan. `ralphy playbook show NAME` prints any page that is linked below.\n\n{playbook}",
            handoff.objective,
            prd::FILE
        );
        let plan = self.phase(state, role, &brief, &|plan| {
            evidence::artifacts(place, files)?;
            if plan.criteria.passes { self.accept(plan, role) } else { Ok(()) }
        })?;
        Ok(plan.criteria.passes)
    }

    /// Has one role do its work, and gives the plan as it left it.
    fn phase(&self, state: &mut State, role: &str, brief: &str, check: &dyn Fn(&Plan) -> Result<()>) -> Result<Plan> {
        let (owner, place, cap) = (self.owner, &self.owner.place, self.run.cap()?);
        let subject = place.project.as_ref().map(|project| {
            format!(
                "This folder is the video project `{}`. It is done when `ralphy make` has written render/final.mp4 and \
                 `ralphy eval` passes. ",
                project.id
            )
        });
        let prompt = format!(
            "# Cycle {}: {role}\n\n{}The run may spend {} more on media.\n\nThe brief: {}\n\n{brief}",
            state.cycles,
            subject.unwrap_or_default(),
            cap.left_usd,
            state.plan["description"].as_str().unwrap_or("see the plan"),
        );
        let check = |_: &str| check(&owner.plan(Some(state))?);
        let chain = self.chains.get(role).unwrap_or(&self.chains[""]);
        let done = self.run.perform(chain, &Task::new(role, prompt, place, &check));
        let outcome = match &done {
            Ok(attempt) => attempt.summary.clone().unwrap_or("done".into()),
            Err(error) => format!("not accepted: {error}"),
        };
        let line = format!("\n[{}] cycle {}, {role}: {}\n", clock::timestamp(), state.cycles, excerpt(&outcome, 1000));
        runs::append(&place.dir.join(PROGRESS), &line)?;
        if let Ok(plan) = owner.plan(Some(state)) {
            if done.is_err() && plan.criteria.passes {
                self.withdraw()?;
            }
            // A required file that an agent struck out would be forgotten when the loop is resumed.
            let struck = self.artifacts.iter().filter(|name| !plan.criteria.artifacts.contains(name));
            if struck.clone().next().is_some() {
                let all = plan.criteria.artifacts.iter().chain(struck).cloned().collect();
                prd::revise(place, |plan| plan["finalSuccessCriteria"]["artifacts"] = all)?;
            }
            state.plan = textfile::read_json(&prd::path(place))?;
            owner.save(state)?;
        }
        done.map_err(|error| error.at(role)).and_then(|_| owner.plan(Some(state)))
    }

    fn withdraw(&self) -> Result<()> {
        prd::revise(&self.owner.place, |plan| {
            (plan["planning"]["activeHandoff"], plan["finalSuccessCriteria"]["passes"]) = (Value::Null, json!(false));
        })
    }

    /// Ralphy's own check of a claim that all is done.
    fn accept(&self, plan: &Plan, label: &str) -> Result<()> {
        let place = &self.owner.place;
        let check = || {
            Error::any((!plan.criteria.passes).then(|| Error::gate("not_completed", "the criteria do not pass")))?;
            evidence::artifacts(place, &[&self.artifacts[..], &plan.criteria.artifacts].concat())?;
            place.project.iter().try_for_each(|project| self.run.finished_video(project))?;
            let task = Task::new(label, String::new(), place, &|_| Ok(()));
            self.run.verify(self.wishes.verify.as_ref().map(|(_, text)| text), &task, &self.wishes.options)
        };
        check().map_err(|error| error.at("finalSuccessCriteria.passes is not borne out"))
    }

    /// Stands for the state of the work. Fails if the plan is invalid.
    fn fingerprint(&self, state: &State) -> Result<Hash> {
        let passed = self.owner.plan(Some(state))?.stories.iter().filter(|story| story.passes).count();
        let place = &self.owner.place;
        let projects = place.project.is_none().then(|| self.run.context.workspace.root.join("projects"));
        Ok(Hash::of(&(passed, contents(&place.dir), projects.map(|dir| contents(&dir)))))
    }
}

/// Links are not followed, and a large file is known by its length.
fn contents(path: &Path) -> Option<Hash> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_dir() {
        let is_small = metadata.is_file() && metadata.len() <= LARGEST_HASHED;
        return if is_small { Hash::of_file(path).ok() } else { Some(Hash::of(&metadata.len())) };
    }
    let mut names = disk::names(path).ok()?;
    names.retain(|name| !name.starts_with('.') && !NO_SIGN_OF_PROGRESS.contains(&name.as_str()));
    Some(Hash::of(&names.iter().map(|name| (name, contents(&path.join(name)))).collect::<Vec<_>>()))
}
