//! A run of a batch as the workspace has it: what was asked, how each variant came out, and how it ended.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Batch;
use crate::calls::Context;
use crate::clock;
use crate::config::check_version;
use crate::error::{Error, Exit, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::make::Scope;
use crate::money::Usd;
use crate::parallel;
use crate::workspace::{FORMAT, Lock, RunFolder, Workspace, id_by_age};

const ORDER: &str = "order.json";
const PLAN: &str = "plan.json";
const OUTCOMES: &str = "outcomes.jsonl";
const CANCELLED: &str = "cancelled.json";
const ENDED: &str = "ended.json";
const GLANCE: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub draft: bool,
    pub stills_only: bool,
    pub ceiling: Option<Usd>,
    pub no_ref_consent: Option<String>,
    /// Where workers take it from. With none, the process that started it does the work.
    pub task_queue: Option<String>,
}

impl Order {
    pub fn scope(&self) -> Scope {
        let Self { draft, stills_only, ceiling, no_ref_consent, task_queue } = self.clone();
        Scope {
            draft,
            stills_only,
            ceiling,
            no_ref_consent,
            in_batch: true,
            on_worker: task_queue.is_some(),
            ..Scope::default()
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Card {
    version: u32,
    started_at: String,
    order: Order,
}

/// An error as it is stored.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    exit: Exit,
    code: String,
    message: String,
    hint: Option<String>,
}

impl From<Error> for Failure {
    fn from(Error { exit, code, message, hint, .. }: Error) -> Self {
        Self { exit, code: code.into(), message, hint }
    }
}

impl From<Failure> for Error {
    fn from(Failure { exit, code, message, hint }: Failure) -> Self {
        // Read once for each variant, for a last report.
        Self { hint, ..Self::new(exit, code.leak(), message) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Cut {
    /// Its name in `render/`: each machine may mount the workspace elsewhere.
    pub file: String,
    pub duration_s: f64,
    pub frames_rendered: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    /// Of the file that it was made from.
    pub scenario: Hash,
    pub cut: Option<Cut>,
}

pub type Outcome = Result<Finished, Failure>;

/// Each variant with what it had spent before the run, or why the batch as a whole was refused.
pub type Planned = Result<BTreeMap<Id, Usd>, Failure>;

#[derive(Serialize)]
pub struct Summary {
    id: Id,
    /// `running`, `finished`, `cancelled` or `stopped`.
    pub state: &'static str,
    started_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workers: Option<usize>,
    pub made: usize,
    pub failed: usize,
    pub left: Option<usize>,
}

#[derive(Clone)]
pub struct Run {
    pub batch: Id,
    pub order: Order,
    pub(super) folder: RunFolder,
    started_at: String,
}

impl Run {
    /// A run with no task queue lasts while the lock is held.
    pub fn begin(workspace: &Workspace, batch: &Id, order: Order) -> Result<(Self, Lock)> {
        Batch::open(workspace, batch)?;
        let folder = workspace.batch_run(batch, id_by_age());
        let (lock, card) = (folder.attend()?, Card { version: FORMAT, started_at: clock::timestamp(), order });
        folder.put(ORDER, &card)?;
        Ok((Self { batch: batch.clone(), order: card.order, folder, started_at: card.started_at }, lock))
    }

    pub fn open(batch: &Id, folder: RunFolder) -> Result<Option<Self>> {
        let Some(Card { version, started_at, order }) = folder.get(ORDER)? else { return Ok(None) };
        check_version(version, FORMAT).map(|()| Some(Self { batch: batch.clone(), order, folder, started_at }))
    }

    /// Newest first.
    pub fn all(workspace: &Workspace, batch: &Id) -> Result<Vec<Self>> {
        Batch::open(workspace, batch)?;
        workspace.batch_runs(batch)?.filter_map(|folder| Self::open(batch, folder).transpose()).collect()
    }

    pub fn id(&self) -> &Id {
        &self.folder.id
    }

    /// Deleting the batch cancels it too.
    pub fn is_cancelled(&self) -> bool {
        self.folder.has(CANCELLED) || !self.folder.has(ORDER)
    }

    pub fn has_ended(&self) -> bool {
        self.folder.has(ENDED)
    }

    pub fn is_running(&self) -> bool {
        !self.has_ended() && !self.is_cancelled() && (self.order.task_queue.is_some() || self.folder.is_attended())
    }

    pub fn cancel(&self) -> Result<()> {
        self.folder.put(CANCELLED, &clock::timestamp())
    }

    pub fn end(&self) -> Result<()> {
        self.folder.put(ENDED, &clock::timestamp())
    }

    /// Fails once nothing new may be started.
    pub fn check(&self, context: &Context) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::new(Exit::Interrupted, "cancelled", "the run was cancelled")
                .hint(format!("ralphy batch run {}", self.batch)));
        }
        context.progress.check()
    }

    /// Does `work` in a context that stops when the run is cancelled.
    pub fn watching<T>(&self, context: &Context, work: impl FnOnce(&Context) -> T) -> T {
        let cancelled = Arc::new(AtomicBool::new(self.is_cancelled()));
        let context = context.with_progress(context.progress.or_stopped_by(cancelled.clone()));
        let glance = || _ = cancelled.fetch_or(self.is_cancelled(), Ordering::Relaxed);
        parallel::ticking(GLANCE, glance, || work(&context))
    }

    pub fn planned(&self) -> Result<Option<Planned>> {
        self.folder.get(PLAN)
    }

    /// A plan that held stands, as its amounts are those from before the run.
    pub(super) fn note_plan(&self, planned: &Planned) -> Result<()> {
        if matches!(self.planned()?, Some(Ok(_))) { Ok(()) } else { self.folder.put(PLAN, planned) }
    }

    /// A step that is repeated has the last word.
    pub fn outcomes(&self) -> Result<BTreeMap<Id, Outcome>> {
        Ok(self.folder.list(OUTCOMES)?.into_iter().collect())
    }

    pub(super) fn note_outcome(&self, project: &Id, outcome: Outcome) -> Result<()> {
        self.folder.append(OUTCOMES, &(project, outcome))
    }

    pub fn summary(&self, workspace: &Workspace) -> Result<Summary> {
        let (mut outcomes, task_queue) = (self.outcomes()?, self.order.task_queue.clone());
        outcomes.retain(|_, outcome| !matches!(outcome, Err(Failure { exit: Exit::Running, .. })));
        let made = outcomes.values().filter(|outcome| outcome.is_ok()).count();
        let planned = self.planned()?.and_then(Result::ok);
        let left = planned.map(|planned| planned.keys().filter(|id| !outcomes.contains_key(id)).count());
        let state = match () {
            () if self.is_running() => "running",
            () if self.is_cancelled() => "cancelled",
            () if left == Some(0) => "finished",
            () => "stopped",
        };
        Ok(Summary {
            id: self.id().clone(),
            state,
            started_at: self.started_at.clone(),
            workers: task_queue.as_ref().map(|_| workspace.workers()).transpose()?,
            task_queue,
            made,
            failed: outcomes.len() - made,
            left,
        })
    }
}
