//! Work on a slot that has started and is not yet fully logged.
//!
//! A job is a folder in `.jobs/`: a journal whose first line is the card and whose others are the
//! steps taken, beside the inputs and replies. Its owner holds a lock on the folder's `lock`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Books, FORMAT, Journal, Lock, Log, Project, Row, disk};
use crate::clock;
use crate::config::check_version;
use crate::error::Result;
use crate::hash::Hash;
use crate::id::Id;
use crate::platform::{self, crash_point};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobCard {
    pub version: u32,
    pub id: Id,
    pub slot: Id,
    pub started_at: String,
    pub asked_at: u64,
    /// Its rows all come after this offset in the log.
    pub log_offset: u64,
    pub request_key: Option<Hash>,
    /// All that is needed to finish the take.
    pub work: Value,
}

impl JobCard {
    /// Whether it is making this very request, or was started for `slot` while the scenario asked that of it.
    pub fn answers(&self, slot: Option<&Id>, key: &Hash) -> bool {
        self.request_key.as_ref() == Some(key) || (slot == Some(&self.slot) && self.work["key"] == key.as_str())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// From here on the call may have been billed.
    Sending {
        call: String,
        at: u64,
    },
    /// The provider turned it away unbilled, so it may be sent again.
    Refused {
        call: String,
    },
    Accepted {
        call: String,
        ticket: Value,
    },
    Received {
        call: String,
        reply: Value,
        at: u64,
    },
    Staged {
        take: u32,
    },
    /// Another process took the job over: in passing, or as the answer to its own request.
    Adopted {
        in_passing: bool,
    },
}

pub struct Job {
    pub project: Project,
    pub card: JobCard,
    pub steps: Vec<Step>,
    /// The rows that this job has logged.
    pub rows: Vec<Row>,
    _lock: Lock,
}

/// A job as another process sees it.
pub struct Listed {
    pub card: JobCard,
    pub steps: Vec<Step>,
    pub owned: bool,
}

impl Listed {
    /// Nobody is waiting for it: its owner is gone, or is only checking on it.
    pub fn is_unclaimed(&self) -> bool {
        let adoption = self.steps.iter().rev().find(|step| matches!(step, Step::Adopted { .. }));
        !self.owned || matches!(adoption, Some(Step::Adopted { in_passing: true }))
    }
}

impl Project {
    fn job_dir(&self, id: &str) -> PathBuf {
        self.dir.join(".jobs").join(id)
    }

    fn job_journal(&self, id: &str) -> Journal {
        Journal(self.job_dir(id).join("job.jsonl"))
    }

    pub fn has_job(&self, id: &str) -> bool {
        self.job_journal(id).0.exists()
    }

    fn read_job(&self, id: &str) -> Result<Option<(JobCard, Vec<Step>)>> {
        let journal = self.job_journal(id);
        let Some(card) = journal.read::<JobCard>(0..1)?.pop().filter(|card| *card.id == *id) else { return Ok(None) };
        check_version(card.version, FORMAT)?;
        Ok(Some((card, journal.read(0..u64::MAX)?)))
    }

    /// Oldest first, and without writing or locking anything.
    pub fn job_cards(&self) -> Result<Vec<JobCard>> {
        let jobs = disk::names(&self.dir.join(".jobs"))?.into_iter().filter_map(|id| self.read_job(&id).transpose());
        jobs.map(|job| job.map(|(card, _)| card)).collect()
    }

    /// Oldest first.
    pub fn jobs(&self) -> Result<Vec<Listed>> {
        let ids = disk::names(&self.dir.join(".jobs"))?;
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        // Under the project's lock, our glance at a job's lock cannot be mistaken for an owner.
        let lock = self.lock().ok();
        let mut jobs = Vec::new();
        for id in ids {
            let owned = Lock::is_held(&self.job_dir(&id).join("lock"));
            match self.read_job(&id)? {
                Some((card, steps)) => jobs.push(Listed { card, steps, owned }),
                // Killed before its card was written or after it was removed: nothing is owed.
                None if !owned && lock.is_some() && self.job_journal(&id).read::<Step>(0..u64::MAX)?.is_empty() => {
                    let _ = fs_err::remove_dir_all(self.job_dir(&id));
                }
                None => {}
            }
        }
        Ok(jobs)
    }

    /// Takes a job over, unless it has an owner or is finished.
    pub fn adopt(&self, id: &Id, in_passing: bool) -> Result<Option<Job>> {
        let _project_lock = self.lock()?;
        let Ok(Some(lock)) = Lock::try_existing(&self.job_dir(id).join("lock")) else { return Ok(None) };
        let Some((card, steps)) = self.read_job(id)? else { return Ok(None) };
        // The job may have come with a project from elsewhere, and its files are sent to providers.
        disk::files(&self.job_dir(id))?.iter().try_for_each(|file| self.check_link(file))?;
        let mut job = Job { project: self.clone(), rows: self.rows_of(&card)?, card, steps, _lock: lock };
        job.record(Step::Adopted { in_passing })?;
        Ok(Some(job))
    }

    pub fn rows_of(&self, card: &JobCard) -> Result<Vec<Row>> {
        let mut rows: Vec<Row> = self.log(Log::Generations).read(card.log_offset..u64::MAX)?;
        rows.retain(|row| row.call_id.as_ref().is_some_and(|call| call.starts_with(&*card.id)));
        Ok(rows)
    }
}

impl Job {
    /// Makes an empty job. Put its inputs in, then [`Self::open`] it.
    pub fn create(books: &Books, slot: &Id, request_key: Option<Hash>) -> Result<Self> {
        let id = super::id_by_age();
        let lock = Lock::take(&books.project.job_dir(&id).join("lock"))?;
        let card = JobCard {
            version: FORMAT,
            id,
            slot: slot.clone(),
            started_at: clock::timestamp(),
            asked_at: books.choice_time(slot),
            log_offset: books.manifest.log.bytes,
            request_key,
            work: Value::Null,
        };
        Ok(Self { project: books.project.clone(), card, steps: Vec::new(), rows: Vec::new(), _lock: lock })
    }

    /// Writes the card. From here on another process can finish the job.
    pub fn open(&mut self, work: &impl Serialize) -> Result<()> {
        self.card.work = serde_json::to_value(work)?;
        self.project.job_journal(&self.card.id).append(&self.card)?;
        platform::sync_dir(disk::parent(&self.project.job_dir(&self.card.id)))?;
        crash_point("opened");
        Ok(())
    }

    pub fn file(&self, name: &Id) -> PathBuf {
        self.project.job_dir(&self.card.id).join(&**name)
    }

    pub fn record(&mut self, step: Step) -> Result<()> {
        self.project.job_journal(&self.card.id).append(&step)?;
        self.steps.push(step);
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        crash_point("closing");
        let _project_lock = self.project.lock()?;
        // The card goes first, so that a half-deleted job is never resumed.
        disk::remove(&self.project.job_journal(&self.card.id).0)?;
        // Some file systems keep a folder while a file in it is open.
        drop(self._lock);
        let _ = fs_err::remove_dir_all(self.project.job_dir(&self.card.id));
        Ok(())
    }
}
