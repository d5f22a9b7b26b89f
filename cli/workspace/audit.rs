//! Holds a project's files against its log.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::journal::Derived;
use super::{Log, Manifest, Project, disk};
use crate::error::Result;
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

impl Project {
    /// Clears away what killed processes left half written. The caller holds the project's lock.
    fn sweep(&self) -> Result<()> {
        let _publishing = self.workspace.publishing(&self.dir)?;
        let is_spare = |name: &str| name.starts_with('.') && name.ends_with(".new");
        let mut files = disk::files(&self.dir)?
            .into_iter()
            .filter(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(is_spare));
        files.try_for_each(|file| disk::remove(&file)).and(self.workspace.scratch().map(drop))
    }

    /// The manifest that the log gives, and what does not agree with it.
    pub fn audit(&self) -> Result<(Manifest, Vec<Problem>)> {
        // Under the lock, no take changes its name while it is looked for.
        let (books, id) = (self.books()?, &self.id);
        // A folder that cannot be written can still be checked.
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
