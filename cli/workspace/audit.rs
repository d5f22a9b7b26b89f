//! Holds a project's files against its log.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::journal::Derived;
use super::{Log, Manifest, Noun, Project, Workspace, disk};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::parallel;

#[derive(Serialize)]
pub struct Problem {
    pub code: &'static str,
    /// Something is lost or wrong. Otherwise it is only worth knowing.
    pub fails: bool,
    pub message: String,
    pub fix: String,
}

fn remove_spares(files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let is_spare = |name: &str| name.starts_with('.') && name.ends_with(".new");
    let mut spares =
        files.into_iter().filter(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(is_spare));
    spares.try_for_each(|file| disk::remove(&file))
}

impl Workspace {
    /// Clears away what killed processes left half written outside the projects. The caller holds no lock.
    fn sweep(&self) -> Result<()> {
        let within = |dir: &Path| Ok::<Vec<_>, Error>(disk::names(dir)?.iter().map(|name| dir.join(name)).collect());
        for noun in [Noun::Brand, Noun::Persona, Noun::Template, Noun::Batch, Noun::Ref] {
            let (shelf, state) = (self.shelf(noun), self.state_dir());
            let entries = within(&state.join(noun.many()))?;
            if !entries.is_empty() {
                let _locks = (shelf.lock()?, self.publishing(&state)?);
                entries.iter().filter(|entry| entry.is_dir()).try_for_each(|entry| remove_spares(within(entry)?))?;
            }
        }
        self.ledger().and_then(|_ledger| remove_spares([self.state_dir().join(".spend.json.new")]))?;
        self.scratch().map(drop)
    }
}

impl Project {
    /// The same within the project, whose lock the caller holds.
    fn sweep(&self) -> Result<()> {
        let _publishing = self.workspace.publishing(&self.dir)?;
        remove_spares(disk::files(&self.dir)?)
    }

    /// The manifest that the log gives, and what does not agree with it.
    pub fn audit(&self) -> Result<(Manifest, Vec<Problem>)> {
        // A folder that cannot be written can still be checked.
        let _ = self.workspace.sweep();
        // Under the lock, no take changes its name while it is looked for.
        let (books, id) = (self.books()?, &self.id);
        let _ = self.sweep();
        let (mut rebuilt, mut problems) = (Manifest::default(), Vec::new());
        rebuilt.catch_up(&self.log(Log::Generations))?;
        let mut note = |code, fails, message, fix| problems.push(Problem { code, fails, message, fix });
        if json!(rebuilt) != json!(books.manifest) {
            let fix = format!("delete {} so that it is rebuilt", self.manifest_path().display());
            note("log_edited", true, "the log was changed after the manifest had read it".into(), fix);
        }
        let takes: Vec<_> =
            rebuilt.slots.iter().flat_map(|(name, slot)| slot.takes.iter().map(move |take| (name, take))).collect();
        let hashes =
            parallel::map(&takes, parallel::cores(), |(_, take)| Ok(Hash::of_file(&self.own_file(&take.path)?)?));
        for ((slot, take), hash) in takes.iter().zip(hashes as Vec<Result<Hash>>) {
            let (code, what) = match hash {
                Ok(hash) if hash == take.hash => continue,
                Ok(_) => ("take_changed", "was changed"),
                Err(_) => ("take_missing", "is missing"),
            };
            let fix = format!("restore the file, or: ralphy make {id} --redo {slot}");
            note(code, true, format!("{}, take {} of `{slot}`, {what}", take.path, take.take), fix);
        }
        let (known, jobs): (BTreeSet<&str>, _) =
            (takes.iter().map(|(_, take)| &*take.path).collect(), self.job_cards()?);
        for name in disk::names(&self.dir.join("assets"))?.iter().map(|name| format!("assets/{name}")) {
            if !known.contains(&*name) && jobs.is_empty() && self.dir.join(&name).is_file() {
                note(
                    "stray_file",
                    false,
                    format!("{name} is in no log row"),
                    format!("ralphy asset add {id} --slot NAME FILE"),
                );
            }
        }
        if !jobs.is_empty() {
            note("open_jobs", false, format!("jobs not yet finished: {}", jobs.len()), format!("ralphy job wait {id}"));
        }
        if rebuilt.log.damaged_lines > 0 {
            let message = format!("log lines that cannot be read: {}", rebuilt.log.damaged_lines);
            note("damaged_lines", false, message, format!("ralphy project log {id}"));
        }
        Ok((rebuilt, problems))
    }
}
