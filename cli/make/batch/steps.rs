//! The steps of a run. Each keeps its result in the workspace and is safe to repeat, so that one process
//! can take them all, or a different machine each.
//!
//! The order is `plan`, `speak` for every variant, `measure`, then `gather` and `render` for each.

use std::collections::BTreeMap;

use super::record::{Cut, Finished, Run};
use super::{Batching, renders_at_once};
use crate::calls::Context;
use crate::error::{Error, Exit, Result};
use crate::generate::Survey;
use crate::hash::Hash;
use crate::id::Id;
use crate::make::{Making, Scope, build, forecast};
use crate::parallel;

/// Variants that wait on providers together.
pub const BUYING_AT_ONCE: usize = 16;
const LONGEST: &str = "longest.json";

impl Run {
    /// Gives the variants that can be made, if all that they need fits the caps. Unless this is the `last_try`, it
    /// fails for a key or tool that this machine lacks, which another may have.
    pub fn plan(&self, context: &Context, last_try: bool) -> Result<Vec<Id>> {
        self.check(context)?;
        let workspace = &context.workspace;
        let planned = Batching::plan(context, &self.batch, &self.order.scope(), false)
            .and_then(|batching| batching.fits_caps(workspace, &self.batch, None).map(|()| batching));
        self.check(context)?;
        let Batching { variants, refused, .. } =
            planned.or_else(|error| self.note_plan(&Err(error.clone().into())).and(Err(error)))?;
        if let Some((_, error)) = refused.iter().find(|(_, error)| !last_try && error.exit == Exit::Missing) {
            return Err(error.clone());
        }
        let variants: Vec<Id> = variants.into_iter().map(|project| project.id).collect();
        let spent = variants.iter().chain(refused.iter().map(|(id, _)| id)).map(|id| {
            let manifest = workspace.project(id).and_then(|project| project.peek());
            (id.clone(), manifest.map(|manifest| manifest.spent_usd).unwrap_or_default())
        });
        self.note_plan(&Ok(spent.collect()))?;
        refused.into_iter().try_for_each(|(id, error)| self.note_outcome(&id, Err(error.into())))?;
        Ok(variants)
    }

    fn making<T>(
        &self,
        context: &Context,
        id: &Id,
        scope: &Scope,
        work: impl FnOnce(&Making) -> Result<T>,
    ) -> Result<T> {
        let project = &context.workspace.project(id)?;
        work(&Making { context, project, survey: &Survey::of(project, false)?, scope })
    }

    /// Buys what waits for no length, so that every line is measured before the first clip or music is bought.
    /// What fails here fails again in `gather`, and is noted there.
    pub fn speak(&self, context: &Context, id: &Id) -> Result<()> {
        self.check(context)?;
        let scope = self.order.scope();
        self.making(context, id, &scope, |making| {
            // Its scenario may have been edited since the plan.
            forecast(making)?.admit(making)?;
            Error::any(build(&Making { scope: &Scope { untimed_only: true, ..scope.clone() }, ..*making })?.failures)
        })
    }

    /// Notes, for each clip or piece of music, the longest that any variant needs.
    pub fn measure(&self, context: &Context, variants: &[Id]) -> Result<()> {
        self.check(context)?;
        let needs = parallel::map(variants, parallel::cores(), |id| {
            self.making(context, id, &Scope::default(), |Making { project, survey, .. }| {
                let manifest = project.manifest()?;
                let (situation, wants) = (survey.situation(&manifest), survey.plan.wants.iter());
                Ok(wants.filter_map(|want| situation.needed_s(want).zip(situation.signature(want))).collect::<Vec<_>>())
            })
        });
        let mut spans = BTreeMap::<Hash, (f64, f64)>::new();
        for (needed_s, signature) in needs.into_iter().flatten().flatten() {
            let (least, most) = spans.entry(signature).or_insert((needed_s, needed_s));
            (*least, *most) = (least.min(needed_s), most.max(needed_s));
        }
        // Every variant reads this, so it holds only what they disagree on.
        let disputed = spans.into_iter().filter(|(_, (least, most))| least < most);
        self.folder.put(LONGEST, &disputed.map(|(signature, (_, most))| (signature, most)).collect::<BTreeMap<_, _>>())
    }

    /// Buys the rest. Tells whether a cut is to follow.
    pub fn gather(&self, context: &Context, id: &Id) -> Result<bool> {
        self.check(context)?;
        let scope = Scope { longest: self.folder.get(LONGEST)?.unwrap_or_default(), ..self.order.scope() };
        let gathered = self.finish(context, id, &scope, |making| Error::any(making.gather()?.failures).map(|()| None));
        if gathered.is_ok() && scope.is_whole() { Ok(true) } else { self.conclude(id, gathered).map(|()| false) }
    }

    pub fn render(&self, context: &Context, id: &Id) -> Result<()> {
        self.check(context)?;
        let rendered = self.finish(context, id, &self.order.scope(), |making| {
            let cut = making.compose()?;
            let file = cut.path.file_name().unwrap_or_default().to_string_lossy().into();
            Ok(Some(Cut { file, duration_s: cut.duration_s, frames_rendered: cut.work.frames_rendered }))
        });
        self.conclude(id, rendered)
    }

    fn finish(
        &self,
        context: &Context,
        id: &Id,
        scope: &Scope,
        work: impl FnOnce(&Making) -> Result<Option<Cut>>,
    ) -> Result<Finished> {
        let scenario = Hash::of_file(&context.workspace.project(id)?.scenario_path())?;
        Ok(Finished { scenario, cut: self.making(context, id, scope, work)? })
    }

    /// A variant that was interrupted has no outcome yet.
    fn conclude(&self, id: &Id, outcome: Result<Finished>) -> Result<()> {
        let failure = outcome.as_ref().err().cloned();
        if failure.as_ref().is_none_or(|error| error.exit != Exit::Interrupted) {
            self.note_outcome(id, outcome.map_err(Into::into))?;
        }
        failure.map_or(Ok(()), Err)
    }

    /// Takes every step in this process. Gives the failures, of which those that could be are noted too.
    pub fn work(&self, context: &Context) -> Result<Vec<Error>> {
        let failures = self.watching(context, |context| {
            let variants = self.plan(context, true)?;
            parallel::map(&variants, BUYING_AT_ONCE, |id| self.speak(context, id));
            if let Err(error) = self.measure(context, &variants) {
                return Ok(vec![error]);
            }
            let gathered = parallel::map(&variants, BUYING_AT_ONCE, |id| self.gather(context, id));
            let whole = variants.iter().zip(&gathered).filter(|(_, gathered)| matches!(gathered, Ok(true)));
            let whole: Vec<&Id> = whole.map(|(id, _)| id).collect();
            // The first fills the cache with what the others share.
            let (first, rest) = whole.split_at(whole.len().min(1));
            let cuts = [first, rest].map(|ids| parallel::map(ids, renders_at_once(), |id| self.render(context, id)));
            let unrendered = cuts.into_iter().flatten().filter_map(Result::err);
            Ok(gathered.into_iter().filter_map(Result::err).chain(unrendered).collect())
        });
        failures.and_then(|failures| self.end().map(|()| failures))
    }
}
