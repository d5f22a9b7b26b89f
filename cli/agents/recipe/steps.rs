//! Runs a recipe's steps in order, and keeps of each what it declared.

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::{LLM, Recipe, SHELL, Step};
use crate::agents::attempt::Attempt;
use crate::agents::changes::{self, Tracker};
use crate::agents::run::Task;
use crate::agents::{Options, Place, Run, evidence};
use crate::calls::Patience;
use crate::error::{Error, Result};
use crate::generate::{self, Request};
use crate::id::Id;
use crate::money::Usd;
use crate::plan::Ask;
use crate::workspace::{disk, runs};
use crate::{clock, providers, scenario, textfile};

#[derive(Default, Serialize)]
struct Stepped {
    step: String,
    /// `done`, `skipped`, or the code of its failure.
    status: &'static str,
    changed: Vec<String>,
    commit: Option<String>,
    quarantined: Vec<String>,
    patches: Vec<PathBuf>,
}

impl Recipe {
    /// Starts at the step `from`. Gives the report, and the failure that stopped it if one did.
    pub fn run(
        &self,
        run: &Run,
        place: &Place,
        options: &Options,
        from: Option<&Id>,
        budget: Option<Usd>,
    ) -> Result<(Value, Option<Error>)> {
        let first = from.map_or(Some(0), |from| self.steps.iter().position(|step| step.label == *from));
        let first = first.ok_or_else(|| {
            Error::input("not_found", "--from names no step of the recipe").hint("ralphy recipe doctor FILE")
        })?;
        Error::any(self.examine(run.context, options).1)?;
        let (warnings, mut stop, mut steps) = (run.prepare(budget)?, None, Vec::new());
        for (position, step) in self.steps.iter().enumerate() {
            let stepped =
                RefCell::new(Stepped { step: step.label.to_string(), status: "skipped", ..Stepped::default() });
            if position >= first && stop.is_none() {
                stop = step.run(run, place, &step.options(options), &stepped).err().map(|error| {
                    let next = error.hint.iter().map(|hint| format!("{hint}; then ")).collect::<String>();
                    error.at(&step.label).hint(format!("{next}run the recipe again with --from {}", step.label))
                });
                stepped.borrow_mut().status = stop.as_ref().map_or("done", |stop| stop.code);
            }
            steps.push(stepped.into_inner());
        }
        let status = stop.as_ref().map_or("done", |stop| stop.code);
        let report = json!({ "recipe": self.name, "status": status, "warnings": warnings, "steps": steps, "attempts": run.attempts()? });
        Ok((run.report(report)?, stop))
    }
}

impl Step {
    fn run(&self, run: &Run, place: &Place, options: &Options, stepped: &RefCell<Stepped>) -> Result<()> {
        let (declared, commits) = (self.declared()?, changes::is_repository(&place.dir));
        let tracker = (declared.is_some() || commits).then(|| Tracker::start(&run.context.workspace, &place.dir));
        let tracker = tracker.transpose()?;
        let sift = || {
            let Some(tracker) = &tracker else { return Ok(()) };
            let mut stepped = stepped.borrow_mut();
            let patch = run.dir.join(format!("quarantine/{}-{}.patch", self.label, stepped.patches.len() + 1));
            let sorted = tracker.sift(declared.as_ref(), &patch)?;
            stepped.changed = sorted.declared;
            stepped.patches.extend((!sorted.quarantined.is_empty()).then_some(patch));
            stepped.quarantined.extend(sorted.quarantined);
            stepped.quarantined.sort();
            stepped.quarantined.dedup();
            if stepped.changed.is_empty() && !sorted.made_media && !stepped.quarantined.is_empty() {
                let strays = stepped.quarantined.join(", ");
                return Err(Error::gate(
                    "undeclared_changes",
                    format!("it wrote only outside its expected_changes: {strays}"),
                ));
            }
            Ok(())
        };
        let subject =
            Task { variables: self.env.clone(), ..Task::new(&*self.label, self.prompt(), place, &|_| Ok(())) };
        // What is checked must be what is kept, so the strays go first.
        let check = |said: &str| {
            sift()?;
            if let Some(keyword) = self.completion_keyword.as_ref().filter(|keyword| !said.contains(*keyword)) {
                return Err(Error::gate("keyword_missing", format!("its last words lack `{keyword}`")));
            }
            evidence::artifacts(place, &self.artifacts)?;
            run.verify(self.verify.as_ref(), &subject, options)
        };
        let task = Task { variables: self.env.clone(), ..Task::new(&*self.label, self.prompt(), place, &check) };
        let done = match () {
            () if self.is(SHELL) => run.shell(task, options).map(drop),
            () if self.is(LLM) => self.ask(run, &task, options),
            () => options.chain(run.context.config()?).and_then(|chain| run.perform(&chain, &task)).map(drop),
        };
        // Again, for a step that failed before its check, and for what `verify` left.
        let sifted = sift().or_else(|error| if error.code == "undeclared_changes" { Ok(()) } else { Err(error) });
        done.and(sifted)?;
        let mut stepped = stepped.borrow_mut();
        if commits {
            stepped.commit = changes::commit(&place.dir, &stepped.changed, &format!("{} ({})", self.label, run.id))?;
        }
        Ok(())
    }

    /// With what the step will be held to.
    fn prompt(&self) -> String {
        let mut prompt = self.prompt.clone().unwrap_or_default();
        let is_agent = !self.is(SHELL) && !self.is(LLM);
        if let Some(patterns) = self.expected_changes.as_ref().filter(|_| is_agent) {
            prompt += &format!("\n\nChange only these; other changes are undone: {}", patterns.join(", "));
        }
        if is_agent && !self.artifacts.is_empty() {
            prompt += &format!("\n\nLeave these files: {}", self.artifacts.join(", "));
        }
        if let Some(keyword) = self.completion_keyword.as_ref().filter(|_| is_agent) {
            prompt += &format!("\n\nAfter `ralphy complete`, end your last message with {keyword}");
        }
        prompt + "\n"
    }

    /// One logged call, under the run's cap, as `generate text` makes it.
    fn ask(&self, run: &Run, task: &Task, options: &Options) -> Result<()> {
        let (context, started) = (&run.context.with_timeout(options.timeout.map(f64::from)), Instant::now());
        let project = &run.adopt(&task.place.project.clone().unwrap_or_else(|| context.workspace.unfiled()));
        let mut attempt = Attempt::begin(run, &task.label, LLM, &task.prompt)?;
        let answer = || {
            let system = scenario::Options { system: self.system.clone(), ..scenario::Options::default() };
            let ask = Ask {
                model: self.model.clone(),
                options: system,
                ..Ask::new(providers::Task::Text, task.prompt.trim())
            };
            let request = Request::new(&Id::slug(&format!("recipe-{}", self.label)), ask, Vec::new());
            request.quote(context)?.check(context)?;
            let outcome =
                generate::finish(context, generate::start(context, project, &request, None)?, Patience::Wait)?;
            outcome.enforce()?;
            let text = textfile::read(&outcome.path.unwrap_or_default())?;
            disk::fill(&attempt.path.join("stdout.log"), &text)?;
            self.output.iter().try_for_each(|name| runs::write(&task.place.dir.join(name), &text))?;
            (task.check)(&text)
        };
        let verdict = answer();
        (attempt.adapter, attempt.model) = (LLM, self.model.clone());
        attempt.duration_s = clock::rounded(started.elapsed().as_secs_f64());
        attempt.end(run, verdict)?.failure.map_or(Ok(()), Err)
    }
}
