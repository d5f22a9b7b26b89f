//! Looks an agent over: is it there, what would be run, is it signed in, and can it work?

use serde_json::{Value, json};

use super::launch::Launch;
use super::run::Task;
use super::{Agent, Options, Place, Run, environment};
use crate::calls::Context;
use crate::error::{Error, Result, excerpt, quoted};
use crate::money::Usd;
use crate::textfile;
use crate::workspace::runs;

const PROBE_S: u64 = 20;

impl Agent {
    pub fn summary(&self) -> Value {
        let evidence = self.adapter.tested.map_or("documentation".into(), |version| format!("ran {version}"));
        json!({
            "name": self.name, "adapter": self.adapter.name, "installed": self.program().is_ok(),
            "path": self.program().ok(), "model": self.profile.model,
            "evidence": Some(evidence).filter(|_| !self.adapter.binary.is_empty()),
        })
    }

    /// The command that an attempt in this folder would run. Of the environment that it inherits, only names are shown.
    pub fn explain(&self, context: &Context, resume: Option<&str>, interactive: bool) -> Result<Value> {
        let (run, place) = (Run::named(context, crate::id::Id::slug("RUN")), Place::of_dir(context, ".".as_ref())?);
        let task = Task { interactive, ..Task::new("", String::new(), &place, &|_| Ok(())) };
        let folder = run.dir.join("attempts/ATTEMPT");
        let launch = Launch::new(self, run.setting(self, &task, &folder, resume)?, "PROMPT")?;
        let files = launch.files.iter().map(|(path, text)| json!({ "path": path, "text": text }));
        let borrowed = launch
            .borrowed
            .iter()
            .map(|(path, more)| json!({ "path": path, "text": more.to_string(), "restored": true }));
        let mut report = self.summary();
        report["capabilities"] = json!(self.capabilities());
        report["access"] = json!(match (self.profile.bypass, self.adapter.bypass) {
            (true, _) => "full",
            (false, Some(_)) => "least",
            (false, None) => "as the command has it",
        });
        report["command"] = json!(launch.words.iter().map(quoted).collect::<Vec<_>>().join(" "));
        report["inherits"] = self.inherited().into_keys().collect();
        report["sets"] =
            launch.variables.iter().map(|(name, value)| json!({ "variable": name, "value": value })).collect();
        report["files"] = files.chain(borrowed).collect();
        Ok(report)
    }

    /// The agent's exit code and output for `arguments`, unless it takes too long.
    fn ask(&self, context: &Context, arguments: &str) -> Result<Option<(u32, String)>> {
        let mut words = self.words();
        words[0] = self.program()?.to_string_lossy().into();
        words.extend(arguments.split(' ').map(String::from));
        let progress = context.progress.with_timeout(Some(PROBE_S as f64));
        let answer = super::tree::answer(&words, &self.inherited(), &progress)?;
        context.progress.check().map(|()| answer)
    }

    /// `None` when only a real attempt could tell. The credential itself is never looked at.
    pub fn is_signed_in(&self, context: &Context) -> Result<Option<bool>> {
        self.program()?;
        match self.adapter.probe {
            _ if !self.credentials().is_empty() => Ok(Some(true)),
            _ if self.profile.base_url.is_some() => Ok(Some(false)),
            Some(probe) if self.vendor().is_some() || !probe.contains("{}") => {
                let answer = self.ask(context, &probe.replace("{}", self.vendor().unwrap_or_default()))?;
                Ok(answer.map(|(code, _)| code == 0))
            }
            _ => Ok(None),
        }
    }

    pub fn signed_out(&self) -> Error {
        let key = self.profile.key_env.as_ref().map(|variable| format!("set {variable}"));
        Error::missing("agent_sign_in", format!("{} is not signed in", self.name))
            .hint(key.unwrap_or(self.adapter.sign_in.into()))
    }

    fn examine(&self, context: &Context) -> Result<(Value, Option<Error>)> {
        let signed_in = self.is_signed_in(context);
        let problem = signed_in.clone().err().or(matches!(signed_in, Ok(Some(false))).then(|| self.signed_out()));
        let has_version = signed_in.is_ok() && !self.adapter.binary.is_empty();
        let version = if has_version { self.ask(context, "--version")? } else { None };
        let unknown = matches!(signed_in, Ok(None)).then(|| format!("ralphy agent smoke {}", self.name));
        let row = json!({
            "name": self.name, "installed": signed_in.is_ok(),
            "version": version.and_then(|(_, said)| Some(excerpt(said.lines().next()?, 40))),
            "signed_in": signed_in.ok().flatten(),
            "hint": problem.as_ref().and_then(|problem| problem.hint.clone()).or(unknown),
        });
        Ok((row, problem))
    }

    /// One small real attempt, in a folder of its own and with nothing to spend.
    pub fn smoke(&self, context: &Context) -> Result<(Value, Option<Error>)> {
        let (run, word) = (Run::named(context, Run::new_id("smoke")), format!("{:08x}", fastrand::u32(..)));
        self.program()?;
        run.prepare(Some(Usd::ZERO))?;
        runs::make_dir(&run.dir.join("work"))?;
        let place = Place::of_dir(context, &run.dir.join("work"))?;
        let check = |_: &str| match textfile::read(&place.dir.join("smoke.txt")) {
            Ok(text) if text.contains(&word) => Ok(()),
            _ => Err(Error::gate("artifact_missing", format!("smoke.txt does not hold {word}"))),
        };
        let prompt = format!("This is a test of your set-up. Write the word {word} to the file smoke.txt.\n");
        let once = Self {
            options: self.options.over(&Options { attempts: Some(1), timeout: Some(300), ..Options::default() }),
            ..self.clone()
        };
        let failure = run.perform(&[once], &Task::new("smoke", prompt, &place, &check)).err();
        let status = failure.as_ref().map_or("done", |failure| failure.code);
        Ok((run.report(json!({ "agent": self.name, "status": status, "attempts": run.attempts()? }))?, failure))
    }
}

/// Fails unless one of `agents` could work.
pub fn examine(context: &Context, agents: &[Agent]) -> Result<(Value, Option<Error>)> {
    let examined = agents.iter().map(|agent| agent.examine(context)).collect::<Result<Vec<_>>>()?;
    let (rows, problems): (Vec<_>, Vec<_>) = examined.into_iter().unzip();
    let failure = match problems.into_iter().collect::<Option<Vec<Error>>>() {
        Some(problems) if problems.len() > 1 => {
            Some(Error::missing("agent_missing", "no agent is installed and signed in").hint("follow one of the hints"))
        }
        problems => Error::combine(problems.into_iter().flatten()),
    };
    let (warnings, tmux) = (environment::keys_out_of_reach(context.config()?), crate::process::find("tmux"));
    Ok((json!({ "ready": failure.is_none(), "tmux": tmux.is_some(), "warnings": warnings, "agents": rows }), failure))
}
