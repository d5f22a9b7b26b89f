//! A recipe: fixed steps on agents, a language model or the shell. It is read whole before anything runs, so that no
//! step can change a later one's commands.

mod steps;

use std::collections::HashSet;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::environment::{self, Variables};
use super::{Options, prd};
use crate::calls::Context;
use crate::config::check_version;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::providers::Task;
use crate::textfile;

const VERSION: u32 = 1;
const SHELL: &str = "shell";
const LLM: &str = "llm";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    #[serde(default)]
    version: u32,
    #[serde(default)]
    pub name: Option<String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    label: Id,
    /// `shell`, `llm`, or a chain of agents.
    backend: Option<String>,
    #[serde(alias = "run")]
    prompt: Option<String>,
    prompt_file: Option<String>,
    system: Option<String>,
    model: Option<String>,
    #[serde(alias = "effort")]
    reasoning: Option<String>,
    thinking: Option<String>,
    #[serde(default)]
    env: Variables,
    timeout: Option<std::num::NonZeroU32>,
    #[serde(default)]
    allowed_tools: Vec<String>,
    #[serde(default)]
    disallowed_tools: Vec<String>,
    completion_keyword: Option<String>,
    verify: Option<String>,
    #[serde(default)]
    artifacts: Vec<String>,
    /// Where a language model's answer goes.
    output: Option<String>,
    expected_changes: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct Checkup {
    step: Id,
    backend: String,
    problems: Vec<String>,
}

impl Recipe {
    pub fn load(file: &Path) -> Result<Self> {
        let mut recipe: Self = textfile::read_json(file)?;
        check_version(recipe.version, VERSION)?;
        if recipe.steps.is_empty() {
            return Err(Error::input("bad_field", "the recipe has no steps").hint("ralphy playbook show unattended"));
        }
        for step in recipe.steps.iter_mut().filter(|step| step.prompt.is_none()) {
            if let Some(name) = step.prompt_file.take() {
                let path = file.with_file_name(name);
                step.prompt = Some(textfile::read(&path).map_err(|error| error.at(&step.label))?);
            }
        }
        Ok(recipe)
    }

    /// Each step, and all that would keep it from running as written.
    pub fn examine(&self, context: &Context, options: &Options) -> (Vec<Checkup>, Vec<Error>) {
        let (mut labels, mut all) = (HashSet::new(), Vec::new());
        let checkups = self.steps.iter().map(|step| {
            let mut faults = step.faults(context, options);
            faults.extend((!labels.insert(&step.label)).then(|| bad("an earlier step has this label")));
            let problems = faults.iter().map(|fault| fault.message.clone()).collect();
            all.extend(faults.into_iter().map(|fault| fault.at(&step.label)));
            Checkup { step: step.label.clone(), backend: step.backend.clone().unwrap_or("agent".into()), problems }
        });
        (checkups.collect(), all)
    }
}

fn bad(message: impl Into<String>) -> Error {
    Error::input("bad_recipe", message).hint("correct the step; `ralphy recipe doctor FILE` checks it")
}

impl Step {
    fn is(&self, backend: &str) -> bool {
        self.backend.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(backend))
    }

    fn options(&self, run: &Options) -> Options {
        let own = Options {
            agent: self.backend.iter().flat_map(|chain| chain.split(',')).map(String::from).collect(),
            model: self.model.clone(),
            effort: self.reasoning.clone(),
            thinking: self.thinking.clone(),
            system: self.system.clone(),
            allow_tool: self.allowed_tools.clone(),
            deny_tool: self.disallowed_tools.clone(),
            timeout: self.timeout.map(Into::into),
            ..Options::default()
        };
        own.over(run)
    }

    /// A pattern also covers all that is under it, and `output` is always declared.
    fn declared(&self) -> Result<Option<GlobSet>> {
        let Some(patterns) = &self.expected_changes else { return Ok(None) };
        let (mut set, wrong) = (GlobSetBuilder::new(), |error: globset::Error| bad(error.to_string()));
        for pattern in patterns.iter().cloned().chain(self.output.as_deref().map(globset::escape)) {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            for pattern in [pattern, &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(pattern).literal_separator(true).build().map_err(wrong)?);
            }
        }
        set.build().map(Some).map_err(wrong)
    }

    fn faults(&self, context: &Context, run: &Options) -> Vec<Error> {
        let (is_shell, is_llm) = (self.is(SHELL), self.is(LLM));
        let is_agent = !is_shell && !is_llm;
        let lacking = [
            ("model", self.model.is_some() && is_shell),
            ("system", self.system.is_some() && is_shell),
            ("reasoning", self.reasoning.is_some() && !is_agent),
            ("thinking", self.thinking.is_some() && !is_agent),
            ("tool lists", self.allowed_tools.len() + self.disallowed_tools.len() > 0 && !is_agent),
            ("env", !self.env.is_empty() && is_llm),
            ("output", self.output.is_some() && !is_llm),
        ];
        let lacking = lacking.into_iter().filter(|(_, lacks)| *lacks);
        let mut faults: Vec<Error> =
            lacking.map(|(option, _)| bad(format!("its backend cannot honour {option}"))).collect();
        let is_given = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
        if !is_given(&self.prompt) || self.prompt_file.is_some() {
            faults.push(bad("it needs exactly one of prompt, run and prompt_file, with something in it"));
        }
        if is_agent && !is_given(&self.completion_keyword) && !is_given(&self.verify) && self.artifacts.is_empty() {
            faults.push(bad("it has no completion signal: give it verify, artifacts or completion_keyword"));
        }
        let files = self.artifacts.iter().chain(&self.output).chain(self.expected_changes.iter().flatten());
        faults.extend(
            files.filter(|name| !prd::stays_inside(name)).map(|name| bad(format!("`{name}` is outside the folder"))),
        );
        faults.extend(
            self.env.keys().filter_map(|name| environment::check_name(name).err()).chain(self.declared().err()),
        );
        let is_ready = || match () {
            () if is_llm => context.provider(&context.model(self.model.as_deref(), Task::Text)?.provider).map(drop),
            () if is_agent => self.options(run).ready_chain(context.config()?).map(drop),
            () => Ok(()),
        };
        faults.into_iter().chain(is_ready().err()).collect()
    }
}
