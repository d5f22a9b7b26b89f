//! A whole `make`: take over old jobs, check, build, compose.

use serde::Serialize;

use super::build::{Left, Step};
use super::cut::{self, Composed, Wish};
use super::{Making, Scope, build, forecast};
use crate::error::{Error, Result};
use crate::generate;
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::Finding;

#[derive(Serialize)]
pub struct Made {
    pub project: Id,
    #[serde(flatten)]
    pub cut: Option<Composed>,
    /// Of this run, failed calls included.
    pub cost_usd: Usd,
    /// Of the project.
    pub spent_usd: Usd,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    takes: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    left: Vec<Left>,
    findings: Vec<Finding>,
    #[serde(skip)]
    pub failures: Vec<Error>,
}

impl Making<'_> {
    pub fn run(&self) -> Result<Made> {
        let mut made = self.gather()?;
        if made.left.is_empty() && self.scope.is_whole() {
            made.cut = self.compose().map_err(|error| made.failures.push(error)).ok();
        }
        Ok(made)
    }

    pub(super) fn compose(&self) -> Result<Composed> {
        let Scope { draft, in_batch, on_worker, .. } = *self.scope;
        let wish = Wish { draft, any_worker: in_batch, on_worker, ..Wish::default() };
        cut::compose(self.context, self.project, self.survey, &wish)
    }

    pub(super) fn gather(&self) -> Result<Made> {
        let Self { context, project, survey, scope } = *self;
        let tally = context.tally();
        let this = Making { context: &tally, ..*self };
        // What these come to shows in the log, which the forecast reads next.
        let collected = if scope.draft {
            Vec::new()
        } else {
            generate::collect_jobs(this.context, project, |card| !scope.redo.contains(&card.slot))?
        };
        // So that the takes of a project that was copied here are found by the others.
        project
            .manifest()?
            .slots
            .values()
            .flat_map(|slot| slot.current()?.request_key.as_ref())
            .try_for_each(|key| project.announce(key))?;
        // Measured, the user's own narration gives a truer forecast. Copying it in costs nothing.
        cut::import_files(context, project, survey)?;
        let forecast = forecast(&this)?;
        survey.write_documents(project)?;
        forecast.admit(&this)?;
        let mut built = build(&this)?;
        built.steps.splice(
            ..0,
            collected
                .iter()
                .flatten()
                .filter(|outcome| !outcome.is_running())
                .map(|outcome| Step::of("collected", outcome)),
        );
        let mut findings = forecast.findings;
        if !built.steps.is_empty() {
            // Scenes now have their measured lengths.
            survey.write_documents(project)?;
            let measured = crate::gates::scenario::pacing(&project.id, &survey.situation(&project.manifest()?));
            findings.retain(|finding| finding.code != "under_target");
            findings.extend(measured.into_iter().filter(|finding| finding.code == "under_target"));
        }
        let id = &project.id;
        let next = (built.failures.is_empty() && !scope.is_whole())
            .then(|| format!("ralphy review {id}, then ralphy make {id}"));
        Ok(Made {
            project: id.clone(),
            cut: None,
            cost_usd: tally.spent(),
            spent_usd: project.manifest()?.spent_usd,
            next,
            takes: built.steps,
            left: built.left,
            findings,
            failures: built.failures,
        })
    }
}
