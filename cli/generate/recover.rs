//! Finishes the jobs of processes that are gone.

use serde::Serialize;

use super::finish::is_dead_end;
use super::work::Work;
use super::{Outcome, discard, finish};
use crate::calls::{self, Context, Patience, Stage};
use crate::error::Result;
use crate::id::Id;
use crate::money::Usd;
use crate::parallel;
use crate::workspace::{Job, JobCard, Listed, Project};

const AT_ONCE: usize = 32;

#[derive(Serialize)]
pub struct JobSummary {
    pub project: Id,
    pub job_id: Id,
    pub slot: Id,
    pub model: Option<String>,
    pub stage: Stage,
    /// A process is working on it. If not, `job wait` takes it over.
    pub attended: bool,
    pub reserved_usd: Usd,
    pub started_at: String,
}

pub(super) fn model_of(card: &JobCard) -> Option<String> {
    Some(Work::of(card).ok()?.legs().first()?.call.model.clone())
}

pub fn summarise(project: &Project) -> Result<Vec<JobSummary>> {
    let summary = |job: Listed| {
        let work = Work::of(&job.card).ok();
        JobSummary {
            project: project.id.clone(),
            model: model_of(&job.card),
            stage: if let Some(Work::Generate(_)) = work {
                calls::stage(&job.steps, &job.card.id)
            } else {
                Stage::Received
            },
            attended: job.owned,
            reserved_usd: work.iter().flat_map(Work::legs).filter_map(|leg| leg.call.bound_usd).sum(),
            job_id: job.card.id,
            slot: job.card.slot,
            started_at: job.card.started_at,
        }
    };
    Ok(project.jobs()?.into_iter().map(summary).collect())
}

/// A job that never sent anything is dropped: whoever asked for it is gone, and nothing is owed.
fn resume(context: &Context, job: Job, patience: Patience) -> Result<Option<Outcome>> {
    if job.rows.is_empty() && is_dead_end(&job, &Work::of(&job.card)?) {
        return discard(job).map(|()| None);
    }
    finish(context, job, patience).map(Some)
}

/// Sees a job to its end: itself if the job has no owner, else by waiting for the owner. None if it came to nothing.
pub fn await_job(context: &Context, project: &Project, card: &JobCard, patience: Patience) -> Result<Option<Outcome>> {
    let adopted = context.progress.wait_for(|| match project.adopt(&card.id, false)? {
        Some(job) => Ok(Some(Some(job))),
        None => Ok((!project.has_job(&card.id)).then_some(None)),
    })?;
    match adopted {
        Some(job) => resume(context, job, patience),
        None => Some(project.rows_of(card)?)
            .filter(|rows| !rows.is_empty())
            .map(|rows| Outcome::of(project, card, &rows))
            .transpose(),
    }
}

/// Moves every job that has no owner along as far as it goes without waiting.
pub fn collect_jobs(
    context: &Context,
    project: &Project,
    wanted: impl Fn(&JobCard) -> bool,
) -> Result<Vec<Result<Outcome>>> {
    let orphans: Vec<Listed> = project.jobs()?.into_iter().filter(|job| !job.owned && wanted(&job.card)).collect();
    let outcomes = parallel::map(&orphans, AT_ONCE, |listed| match project.adopt(&listed.card.id, true)? {
        Some(job) => resume(context, job, Patience::Glance),
        None => Ok(None),
    });
    Ok(outcomes.into_iter().filter_map(Result::transpose).collect())
}
