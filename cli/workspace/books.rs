//! A project under its lock: where takes get their numbers and names.

use std::path::{Path, PathBuf};

use super::journal::Derived;
use super::manifest::take_path;
use super::{Event, Job, Journal, Lock, Log, Manifest, Project, Row, Step, Take, disk};
use crate::clock;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::platform::{self, crash_point};

/// Opening the books and appending to them are the same step: read the log's new lines and give
/// the files the names that follow from them. A kill at any point is mended by the next opening.
pub struct Books<'a> {
    pub project: &'a Project,
    pub manifest: Manifest,
    log: Journal,
    unsaved: bool,
    _lock: Lock,
}

impl<'a> Books<'a> {
    pub(super) fn open(project: &'a Project) -> Result<Self> {
        let (lock, log) = (project.lock()?, project.log(Log::Generations));
        let manifest = Manifest::load(&project.manifest_path(), &log);
        let mut books = Self { project, manifest, log, unsaved: false, _lock: lock };
        books.catch_up()?;
        Ok(books)
    }

    pub fn append(&mut self, row: &Row) -> Result<()> {
        self.log.append(row)?;
        crash_point(&format!("{:?}-row", row.event).to_lowercase());
        self.catch_up()
    }

    fn catch_up(&mut self) -> Result<()> {
        // Until the names are right, the saved manifest must stay behind, to prompt another try.
        let unsaved = std::mem::take(&mut self.unsaved) | self.manifest.catch_up(&self.log)?;
        for slot in std::mem::take(&mut self.manifest.unaligned) {
            self.align(&slot)?;
        }
        self.unsaved = unsaved;
        Ok(())
    }

    /// A time for a new choice that is later than the slot's last, whatever the clock has done.
    pub fn choice_time(&self, slot: &Id) -> u64 {
        clock::micros().max(self.manifest.slots.get(slot).map_or(0, |slot| slot.chosen_at.saturating_add(1)))
    }

    /// A row that makes `take` current from now, or with none leaves the slot empty.
    pub fn selection(&self, slot: &Id, take: Option<u32>, reason: &str) -> Row {
        Row { asked_at: self.choice_time(slot), note: Some(reason.into()), ..Row::about(Event::Select, slot, take) }
    }

    fn path(&self, slot: &Id, take: Option<u32>, format: &str) -> PathBuf {
        self.project.dir.join(take_path(slot, take, format))
    }

    /// The first number that neither the log nor a file has used.
    fn free_number(&self, slot: &Id, format: &str) -> Result<u32> {
        let used = |number: &u32| self.path(slot, Some(*number), format).symlink_metadata().is_ok();
        let logged = match self.manifest.slots.get(slot) {
            Some(slot) => slot.last_take,
            // A slot whose rows are all damaged is known by its files alone.
            None if self.manifest.log.damaged_lines > 0 => u32::from(self.path(slot, None, format).exists()),
            None => 0,
        };
        (logged..=u32::MAX).skip(1).find(|number| !used(number)).ok_or_else(|| Error::bug("take numbers ran out"))
    }

    /// Numbers the job's finished file, links it into `assets/`, and appends its row: the commit point.
    pub fn commit(&mut self, job: &mut Job, file: &Path, mut row: Row) -> Result<Row> {
        let (slot, format) =
            (job.card.slot.clone(), row.media.as_ref().map(|media| media.format.clone()).unwrap_or_default());
        // An earlier run of this job may have been killed between the link and the row.
        let staged =
            job.steps.iter().rev().find_map(|step| if let Step::Staged { take } = step { Some(*take) } else { None });
        let unlogged = |number: &u32| self.manifest.takes(&slot).iter().all(|take| take.take != *number);
        let ours = |number: &u32| Hash::of_file(&self.path(&slot, Some(*number), &format)).ok() == row.hash;
        let number = match staged.filter(unlogged).filter(ours) {
            Some(number) => number,
            None => {
                let number = self.free_number(&slot, &format)?;
                job.record(Step::Staged { take: number })?;
                crash_point("numbered");
                let path = self.path(&slot, Some(number), &format);
                fs_err::create_dir_all(disk::parent(&path))?;
                disk::link(file, &path)?;
                disk::sync(&path)?;
                platform::sync_dir(disk::parent(&path))?;
                number
            }
        };
        crash_point("linked");
        row.take = Some(number);
        row.output["path"] = take_path(&slot, Some(number), &format).into();
        self.append(&row)?;
        // The verdict follows, and the manifest is written then.
        self.unsaved = false;
        Ok(row)
    }

    /// Gives a project that is still being built aside its first takes, all in one step. It needs no jobs, as a kill
    /// leaves nothing of such a project. Each file is synced already, and comes with the rows that commit it.
    pub fn found<'b>(&mut self, takes: impl IntoIterator<Item = (&'b Id, &'b Path, Vec<Row>)>) -> Result<()> {
        let mut all = Vec::new();
        for (slot, file, mut rows) in takes {
            let format = rows[0].media.as_ref().map(|media| media.format.clone()).unwrap_or_default();
            let is_current = rows.iter().any(|row| row.event == Event::Select);
            disk::link_synced(file, &self.path(slot, Some(1).filter(|_| !is_current), &format))?;
            rows[0].output["path"] = take_path(slot, Some(1), &format).into();
            all.extend(rows.into_iter().map(|row| Row { take: Some(1), ..row }));
        }
        platform::sync_dir(&self.project.dir.join("assets"))?;
        crash_point("founding");
        self.log.append_all(&all)?;
        self.catch_up()
    }

    /// Gives the current take the plain name and every other its numbered one. Nothing is overwritten.
    fn align(&self, name: &Id) -> Result<()> {
        let Some(slot) = self.manifest.slots.get(name) else { return Ok(()) };
        let names = |take: &Take| [Some(take.take), None].map(|number| self.path(name, number, &take.media.format));
        let holds = |path: &Path, take: &Take| Hash::of_file(path).is_ok_and(|hash| hash == take.hash);
        let misplaced = slot.current().filter(|take| names(take)[0].exists());
        // With no numbered file of its own, the current take is the one under the plain name.
        let settled = slot.current().filter(|_| misplaced.is_none()).map(|take| names(take)[1].clone());
        for take in slot.takes.iter().filter(|take| Some(take.take) != slot.take) {
            let [numbered, plain] = names(take);
            if !numbered.exists() && Some(&plain) != settled.as_ref() && holds(&plain, take) {
                disk::rename(&plain, &numbered)?;
                crash_point("archived");
            }
        }
        if let Some(take) = misplaced {
            let [numbered, plain] = names(take);
            if plain.symlink_metadata().is_ok() {
                // No row describes this file, or someone changed it. It is kept under a number of its own.
                let format = &take.media.format;
                disk::rename(&plain, &self.path(name, Some(self.free_number(name, format)?), format))?;
            }
            disk::rename(&numbered, &plain)?;
            crash_point("promoted");
        }
        Ok(())
    }

    /// Links a take's bytes to `to`, where later swaps of names cannot change them.
    pub fn pin(&self, slot: &Id, number: u32, to: &Path) -> Result<()> {
        let take = self.manifest.take(&self.project.id, slot, Some(number))?;
        let path =
            self.project.own_file(&take.path).map_err(|error| damaged(self.project, slot, take, &error.message))?;
        disk::link(&path, to)
    }
}

impl Drop for Books<'_> {
    fn drop(&mut self) {
        if self.unsaved {
            // If this fails, the next opening catches up from the log.
            let _ = self.manifest.save(&self.project.manifest_path());
        }
    }
}

impl Project {
    /// Links a take's bytes to `to` and checks that they are the ones that were committed.
    pub fn pin(&self, slot: &Id, take: &Take, to: &Path) -> Result<()> {
        self.books()?.pin(slot, take.take, to)?;
        self.verify_pinned(slot, take, to)
    }

    pub fn verify_pinned(&self, slot: &Id, take: &Take, pinned: &Path) -> Result<()> {
        if Hash::of_file(pinned)? == take.hash {
            Ok(())
        } else {
            Err(damaged(self, slot, take, "its file was changed"))
        }
    }
}

fn damaged(project: &Project, slot: &Id, take: &Take, cause: &str) -> Error {
    Error::input("damaged_take", format!("take {} of `{slot}` cannot be used: {cause}", take.take))
        .hint(format!("ralphy asset add {} --slot {slot} FILE", project.id))
}
