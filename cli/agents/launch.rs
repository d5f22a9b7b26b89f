//! Turns an agent and a task into one exact command. Writes nothing.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Agent;
use super::adapters::{Flag, Wire};
use super::agent::unsupported;
use super::environment::Variables;
use crate::config::Profile;
use crate::error::Result;

/// A longer prompt is never put in an argument.
const LONGEST_ARGUMENT: usize = 7000;

pub struct Setting<'a> {
    pub profile: &'a Profile,
    /// Where the agent works, and the other folders that it may edit.
    pub dir: &'a Path,
    pub others: Vec<PathBuf>,
    /// The attempt's own folder, and the run's.
    pub folder: &'a Path,
    pub run_dir: &'a Path,
    pub workspace: &'a Path,
    /// The file that holds the provider keys.
    pub config: PathBuf,
    pub ralphy: PathBuf,
    /// What ties a `ralphy` call to this attempt.
    pub ties: Variables,
    pub resume: Option<&'a str>,
    pub interactive: bool,
}

#[derive(Default)]
pub struct Launch {
    pub words: Vec<String>,
    /// Set beside the inherited ones. Never a secret.
    pub variables: Variables,
    pub files: Vec<(PathBuf, String)>,
    /// A config file of the user's, and what to merge into it for the length of the attempt.
    pub borrowed: Option<(PathBuf, Value)>,
    pub prompt: String,
    pub stdin: bool,
    pub session: Option<String>,
}

impl Setting<'_> {
    /// Ralphy's MCP server, with the fields that this agent wants besides.
    pub fn server(&self, more: Value) -> Value {
        let mut server = json!({ "command": self.ralphy, "args": ["mcp"], "env": self.ties });
        merge(&mut server, more);
        server
    }

    pub fn servers(&self, more: Value) -> Value {
        json!({ "mcpServers": { "ralphy": self.server(more) } })
    }

    pub fn editable(&self) -> Vec<PathBuf> {
        [self.dir.to_owned()].into_iter().chain(self.others.iter().cloned()).collect()
    }
}

pub fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(name, value)| merge(into.entry(name).or_insert(Value::Null), value))
        }
        (into, more) => *into = more,
    }
}

impl Launch {
    pub fn add(&mut self, words: impl IntoIterator<Item = impl Into<String>>) {
        self.words.extend(words.into_iter().map(Into::into));
    }

    /// Adds `flag` once for each value.
    pub fn each(&mut self, flag: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        for value in values {
            self.add(flag.split_whitespace().map(|word| word.replace("{}", value.as_ref())));
        }
    }

    fn option(&mut self, flag: Flag, value: Option<impl AsRef<str>>) {
        self.each(flag.unwrap_or_default(), value);
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.into(), value.to_string());
    }

    /// Gives the agent a file of ours, by `flag`.
    pub fn file(&mut self, flag: &str, path: PathBuf, text: impl ToString) {
        self.each(flag, [path.to_string_lossy()]);
        self.files.push((path, text.to_string()));
    }

    pub fn new(agent: &Agent, mut setting: Setting, prompt: &str) -> Result<Self> {
        let (adapter, profile) = (agent.adapter, &agent.profile);
        let on_terminal = setting.interactive || adapter.wire == Wire::Terminal;
        if on_terminal && adapter.interactive.is_none() {
            return Err(unsupported(&agent.name, "--interactive"));
        }
        if setting.resume.is_some() && adapter.resume.is_none() {
            return Err(unsupported(&agent.name, "a session to resume"));
        }
        let prompt = match profile.system.as_ref().filter(|_| adapter.system.is_none()) {
            Some(system) => format!("{system}\n\n{prompt}"),
            None => prompt.into(),
        };
        let file = setting.folder.join("prompt.md").to_string_lossy().into_owned();
        let is_long = prompt.len() > LONGEST_ARGUMENT;
        let argument = if is_long { format!("Read {file} and do what it says.") } else { prompt.clone() };
        setting.others.extend((is_long && on_terminal).then(|| setting.folder.into()));
        setting.interactive = on_terminal;

        let (own, unset) = (agent.words(), |value: &Option<String>| value.clone().unwrap_or_default());
        let values = [
            ("{model}", unset(&profile.model)),
            ("{effort}", unset(&profile.effort)),
            ("{prompt_file}", file),
            ("{prompt}", argument.clone()),
        ];
        let filled = |word: &String| values.iter().fold(word.clone(), |word, (name, value)| word.replace(name, value));
        let stdin = !on_terminal && !own.iter().any(|word| word.contains("{prompt"));
        let words = own.iter().map(filled).collect();
        let mut launch = Self { words, prompt, stdin, variables: setting.ties.clone(), ..Self::default() };

        launch.add(adapter.headless.split_whitespace().filter(|_| !on_terminal));
        launch.add(adapter.bypass.filter(|_| profile.bypass).unwrap_or(adapter.least).split_whitespace());
        launch.option(adapter.model, profile.model.as_ref());
        launch.option(adapter.effort, profile.effort.as_ref());
        launch.option(adapter.thinking, profile.thinking.as_ref());
        (adapter.setup)(&mut launch, &setting);
        launch.session = setting.resume.map(String::from).or(adapter.new_session.map(|_| uuid()));
        launch.option(setting.resume.map_or(adapter.new_session, |_| adapter.resume), launch.session.clone());
        launch.option(adapter.interactive, on_terminal.then_some(argument));
        Ok(launch)
    }
}

fn uuid() -> String {
    let hex = |digits: usize| (0..digits).map(|_| fastrand::digit(16)).collect::<String>();
    format!("{}-{}-4{}-8{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12))
}
