//! One project's folder.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::journal::Derived;
use super::{Books, Event, FORMAT, Journal, Lock, Manifest, Row, Take, Verdict, Workspace, disk};
use crate::clock;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::money::Usd;
use crate::scenario::Scenario;

const BRIEF: &str = "BRIEF.md";
/// What verbs open by a fixed name. All else is resolved by [`Project::own_file`] or [`Project::place_for`].
const FIXED_NAMES: [&str; 15] = [
    ".lock",
    ".jobs",
    "assets",
    "render",
    "render/.cuts",
    "export",
    "logs",
    "logs/generations.jsonl",
    "logs/user-prompts.jsonl",
    "logs/user-assets.jsonl",
    "scenario.json",
    "project.json",
    "prd.json",
    "progress.txt",
    "archive",
];

#[derive(Clone, Debug)]
pub struct Project {
    pub id: Id,
    pub dir: PathBuf,
    pub workspace: Workspace,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Log {
    Generations,
    UserPrompts,
    UserAssets,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    version: u32,
    created_at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    batch: Option<Id>,
}

impl Project {
    pub(super) fn initialise(&self) -> Result<()> {
        for folder in ["assets", "render", "logs"] {
            fs_err::create_dir_all(self.dir.join(folder))?;
        }
        for log in [Log::Generations, Log::UserPrompts, Log::UserAssets] {
            disk::fill(&self.log(log).0, "")?;
        }
        self.write_identity(None)?;
        self.books().map(drop)
    }

    fn write_identity(&self, batch: Option<Id>) -> Result<()> {
        let identity = Identity { version: FORMAT, created_at: clock::timestamp(), batch };
        self.write("project.json", &(serde_json::to_string_pretty(&identity)? + "\n")).map(drop)
    }

    /// Gives a new project its brief and its cap.
    pub fn begin(&self, brief: Option<&str>, budget: Option<Usd>) -> Result<()> {
        self.set_brief(brief.unwrap_or_default())?;
        budget.map_or(Ok(()), |usd| self.set_budget(usd, None))
    }

    /// Gives a new project the brief and the cap of the one that it is made from.
    pub fn begin_as(&self, from: &Self, batch: Option<&Id>) -> Result<()> {
        self.write_identity(batch.cloned())?;
        self.begin(from.checked_brief()?.as_deref(), Some(from.manifest()?.budget()))
    }

    /// The id of the brand that its scenario names.
    pub fn brand(&self) -> Option<String> {
        let scenario: Value = crate::textfile::read_json(&self.scenario_path()).ok()?;
        let name = scenario["brand"].as_str()?;
        Some(if name.is_ascii() { Id::slug(name).to_string() } else { name.into() })
    }

    /// For where the brief is only a label, and one that cannot be read should stop nothing.
    pub fn brief(&self) -> Option<String> {
        self.checked_brief().ok()?
    }

    pub fn checked_brief(&self) -> Result<Option<String>> {
        let path = self.dir.join(BRIEF);
        if !path.exists() {
            return Ok(None);
        }
        let brief = crate::textfile::read(&self.own_file(BRIEF)?).map_err(|error| error.at(path.display()))?;
        Ok(Some(brief.trim().to_owned()).filter(|brief| !brief.is_empty()))
    }

    /// An earlier brief is kept in `history/`, even one that cannot be read.
    pub fn set_brief(&self, brief: &str) -> Result<()> {
        let brief = brief.trim();
        let differs = self.checked_brief().map_or(true, |earlier| earlier.is_some_and(|earlier| earlier != brief));
        if differs && self.own_file(BRIEF).is_ok() {
            self.lock().and_then(|_lock| self.keep_version("BRIEF", "md"))?;
        }
        if brief.is_empty() {
            return self.write(BRIEF, "").map(drop);
        }
        self.write(BRIEF, &format!("{brief}\n"))?;
        self.note(Log::UserPrompts, json!({ "text": brief, "stage": "brief" }))
    }

    pub fn set_budget(&self, usd: Usd, note: Option<String>) -> Result<()> {
        self.books()?.append(&Row { budget_usd: Some(usd), note, ..Row::new(Event::Budget) })
    }

    /// Copies a document into `history/`. The caller holds the lock.
    fn keep_version(&self, stem: &str, extension: &str) -> Result<PathBuf> {
        let mut versions = (1..).map(|number| self.dir.join(format!("history/{stem}.v{number}.{extension}")));
        let kept = self.place_for(&versions.find(|version| version.symlink_metadata().is_err()).unwrap_or_default())?;
        disk::replace(&kept, &fs_err::read(self.dir.join(format!("{stem}.{extension}")))?, true).map(|()| kept)
    }

    fn identity(&self) -> Option<Identity> {
        serde_json::from_slice(&std::fs::read(self.dir.join("project.json")).ok()?).ok()
    }

    pub fn created_at(&self) -> Option<String> {
        Some(self.identity()?.created_at)
    }

    /// The batch that this project is a variant in.
    pub fn batch(&self) -> Option<Id> {
        self.identity()?.batch
    }

    pub fn log(&self, log: Log) -> Journal {
        Journal(self.dir.join(match log {
            Log::Generations => "logs/generations.jsonl",
            Log::UserPrompts => "logs/user-prompts.jsonl",
            Log::UserAssets => "logs/user-assets.jsonl",
        }))
    }

    pub fn scenario_path(&self) -> PathBuf {
        self.dir.join("scenario.json")
    }

    pub fn scenario(&self) -> Result<Scenario> {
        let path = self.scenario_path();
        if !path.exists() {
            return Err(Error::input("no_scenario", format!("{} does not exist", path.display())).hint(
                r#"start with `ralphy new`, or write it, from {"scenes": [{"id": "scene-01", "vo_text": "…", "image": {"prompt": "…"}}]}"#,
            ));
        }
        Scenario::load(&path)
    }

    pub(super) fn manifest_path(&self) -> PathBuf {
        self.dir.join("asset-manifest.json")
    }

    /// The project's lock. It is never held across the network or a render.
    pub(super) fn lock(&self) -> Result<Lock> {
        // Taking a lock makes its folder, which would bring a project that was just deleted half back.
        if self.id != self.workspace.unfiled().id && !self.dir.is_dir() {
            return Err(
                Error::input("not_found", format!("project `{}` was deleted", self.id)).hint("ralphy project list")
            );
        }
        self.check_links()?;
        Lock::take(&self.dir.join(".lock"))
    }

    pub fn books(&self) -> Result<Books<'_>> {
        Books::open(self)
    }

    /// The state as of now, repaired on disk if it had fallen behind and the folder can be written.
    pub fn manifest(&self) -> Result<Manifest> {
        let log = self.log(Log::Generations);
        let saved = Manifest::load(&self.manifest_path(), &log);
        if saved.log.bytes > 0 && saved.log.bytes == log.bytes() {
            return Ok(saved);
        }
        self.books().map(|books| books.manifest.clone()).or_else(|_| self.peek())
    }

    /// The state as of now, without writing anything.
    pub fn peek(&self) -> Result<Manifest> {
        let log = self.log(Log::Generations);
        let mut manifest = Manifest::load(&self.manifest_path(), &log);
        manifest.catch_up(&log)?;
        Ok(manifest)
    }

    pub fn row_at(&self, offset: u64) -> Result<Row> {
        let row = self.log(Log::Generations).read(offset..offset + 1)?.pop();
        row.ok_or_else(|| {
            Error::input("damaged_log", format!("the log of `{}` was edited at byte {offset}", self.id))
                .hint(format!("delete {} so that it is rebuilt", self.manifest_path().display()))
        })
    }

    pub fn verdict(&self, take: &Take) -> Result<Verdict> {
        Ok(take
            .verdict_row
            .map(|offset| self.row_at(offset))
            .transpose()?
            .and_then(|row| row.verdict)
            .unwrap_or_default())
    }

    /// Resolves a path that a scenario names. It must stay inside the project, links included, so
    /// that the project is portable and cannot have some other file sent to a provider.
    pub fn own_file(&self, relative: &str) -> Result<PathBuf> {
        let outside = || {
            Error::input("outside_project", format!("`{relative}` is outside the project")).hint(format!(
                "copy it into {}, or run `ralphy asset add {} --slot NAME FILE` and use {{\"slot\": \"NAME\"}}",
                self.dir.display(),
                self.id
            ))
        };
        let resolved = self.dir.join(relative).canonicalize().map_err(|_| {
            if Path::new(relative).components().any(|part| matches!(part, Component::ParentDir | Component::RootDir)) {
                return outside();
            }
            Error::input("not_found", format!("there is no file `{relative}` in {}", self.dir.display()))
                .hint("copy the file there, or correct the path")
        })?;
        if resolved.starts_with(self.dir.canonicalize()?) { Ok(resolved) } else { Err(outside()) }
    }

    /// Gives `path` back, unless a link in a project from elsewhere would lead a write to it outside.
    pub(super) fn place_for(&self, path: &Path) -> Result<PathBuf> {
        let existing = path.ancestors().skip(1).find(|dir| dir.symlink_metadata().is_ok()).unwrap_or(path);
        self.check_link(existing).map(|()| path.into())
    }

    /// Refuses a project in which a link would lead our own reads and writes outside it.
    pub fn check_links(&self) -> Result<()> {
        let mut links = FIXED_NAMES.iter().map(|name| self.dir.join(name)).filter(|path| path.is_symlink());
        links.try_for_each(|link| self.check_link(&link))
    }

    /// A link to nothing fails too: opening it could create its target.
    pub(super) fn check_link(&self, path: &Path) -> Result<()> {
        let dir = self.dir.canonicalize()?;
        if path.canonicalize().is_ok_and(|real| real.starts_with(dir)) {
            return Ok(());
        }
        Err(Error::input("outside_project", format!("{} leads outside the project", path.display()))
            .hint("remove the link, or put a copy of what it names in its place"))
    }

    /// Writes a document in one step.
    pub fn write(&self, relative: &str, text: &str) -> Result<PathBuf> {
        let (_lock, path) = (self.lock()?, self.place_for(&self.dir.join(relative))?);
        disk::replace(&path, text.as_bytes(), true)?;
        Ok(path)
    }

    /// Changes the scenario under the lock. Gives where the version before it was kept, if it differs.
    pub fn revise_scenario(&self, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<Option<PathBuf>> {
        let (_lock, path) = (self.lock()?, self.scenario_path());
        let before: Value = if path.exists() { crate::textfile::read_json(&path)? } else { json!({}) };
        let mut after = before.clone();
        change(&mut after)?;
        if after == before {
            return Ok(None);
        }
        let kept = path.exists().then(|| self.keep_version("scenario", "json")).transpose()?;
        disk::replace(&path, format!("{after:#}\n").as_bytes(), true).map(|()| kept)
    }

    /// Adds the fields of `entry` to one of the logs of what the user said or brought.
    pub fn note(&self, log: Log, entry: Value) -> Result<()> {
        let mut row = json!({ "version": FORMAT, "timestamp": clock::timestamp() });
        for (name, value) in entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            row[name] = value.clone();
        }
        let _lock = self.lock()?;
        self.log(log).append(&row)
    }
}
