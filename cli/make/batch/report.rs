//! What a run came to, read from the workspace whoever did the work.

use serde::Serialize;

use super::record::{Finished, Run};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::Project;
use crate::{make, parallel};

#[derive(Serialize)]
pub struct Reported {
    pub project: Id,
    ok: bool,
    /// Since the run began, failed calls included.
    pub cost_usd: Usd,
    duration_s: Option<f64>,
    frames_rendered: Option<i64>,
    path: Option<String>,
    error: Option<String>,
    hint: Option<String>,
    #[serde(skip)]
    pub failure: Option<Error>,
}

impl Run {
    fn is_outdated(&self, finished: &Finished, project: &Project) -> bool {
        // A run on workers may be attached to long after a take was picked or a brand changed.
        let has_final = self.order.task_queue.is_some() && !self.order.draft && finished.cut.is_some();
        Hash::of_file(&project.scenario_path()).ok().as_ref() != Some(&finished.scenario)
            || (has_final && !make::status(project).is_ok_and(|status| status.state == "done"))
    }

    /// A variant with no outcome fails with `unfinished`, unless the run was told to stop.
    pub fn report(&self, context: &Context, unfinished: Error) -> Result<Vec<Reported>> {
        let unfinished = self.check(context).err().unwrap_or(unfinished);
        let (planned, mut outcomes) = (self.planned()?.ok_or_else(|| unfinished.clone())??, self.outcomes()?);
        let variants = planned.into_iter().map(|(id, spent_before)| {
            let outcome = outcomes.remove(&id).map_or(Err(unfinished.clone()), |outcome| Ok(outcome?));
            (id, spent_before, outcome)
        });
        Ok(parallel::map(&variants.collect::<Vec<_>>(), parallel::cores(), |(id, spent_before, outcome)| {
            let project = context.workspace.project(id);
            let made = outcome.as_ref().ok().zip(project.as_ref().ok());
            let cut = made.and_then(|(finished, project)| Some((finished.cut.as_ref()?, project)));
            let outdated = made.filter(|(finished, project)| self.is_outdated(finished, project)).map(|_| {
                Error::input("takes_not_ready", "it was changed during the run").hint("run the same command again")
            });
            let failure = outcome.as_ref().err().or(project.as_ref().err()).cloned().or(outdated);
            let spent = project.as_ref().ok().and_then(|project| project.peek().ok());
            Reported {
                project: id.clone(),
                ok: failure.is_none(),
                cost_usd: spent.map_or(Usd::ZERO, |manifest| manifest.spent_usd - *spent_before),
                duration_s: cut.map(|(cut, _)| cut.duration_s),
                frames_rendered: cut.map(|(cut, _)| cut.frames_rendered),
                path: cut.map(|(cut, project)| project.render_path(&cut.file).to_string_lossy().into()),
                error: failure.as_ref().map(|error| error.message.clone()),
                hint: failure.as_ref().and_then(|error| error.hint.clone()),
                failure,
            }
        }))
    }
}
