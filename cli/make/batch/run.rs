//! Makes all of a batch's variants, so that what they share is bought once and encoded once.

use std::collections::BTreeMap;

use super::Batch;
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::hash::Hash;
use crate::id::Id;
use crate::make::forecast::Forecast;
use crate::make::{Made, Making, Scope, build, cut, forecast};
use crate::money::Usd;
use crate::parallel;
use crate::workspace::{Group, Project};

/// Variants that wait on providers together.
const BUYING_AT_ONCE: usize = 16;
/// A variant's own part is a segment or two and its sound, which leaves cores for others.
const MOST_RENDERS: usize = 4;

pub struct Batching<'a> {
    context: &'a Context,
    id: &'a Id,
    scope: Scope,
    /// Those that can be made.
    variants: Vec<(Project, Survey)>,
    /// Of all of them together.
    pub forecast: Forecast,
    pub refused: Vec<(Id, Error)>,
}

impl<'a> Batching<'a> {
    /// Works out what the batch needs. Unless it is a `dry_run`, also checks each variant's keys and voices.
    pub fn plan(context: &'a Context, id: &'a Id, scope: Scope, dry_run: bool) -> Result<Self> {
        let batch = Batch::open(&context.workspace, id)?;
        let members = batch.members(&context.workspace, id)?;
        let scope = Scope { in_batch: true, ..scope };
        let planned = parallel::map(&members, parallel::cores(), |(_, project)| {
            let survey = Survey::of(project, dry_run)?;
            if !dry_run {
                cut::import_files(context, project, &survey)?;
            }
            let making = Making { context, project, survey: &survey, scope: &scope };
            let forecast = forecast(&making)?;
            if dry_run { crate::gates::enforce(&forecast.findings) } else { forecast.admit(&making) }?;
            Ok((survey, forecast))
        });
        let (mut variants, mut forecasts, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for ((_, project), planned) in members.into_iter().zip(planned) {
            match planned {
                Ok((survey, forecast)) => {
                    forecasts.push((project.id.clone(), forecast));
                    variants.push((project, survey));
                }
                Err(error) => refused.push((project.id, error)),
            }
        }
        Ok(Self { context, id, scope, variants, forecast: Forecast::together(forecasts), refused })
    }

    /// Whether all of it fits the caps that the variants share, with the batch's at `budget` if that is given.
    pub fn fits_caps(&self, budget: Option<Usd>) -> Result<()> {
        let (bound, workspace) = (self.forecast.bound()?, &self.context.workspace);
        let ledger = workspace.peek_ledger()?;
        let own = ledger.group_cap(&Group::Batch(self.id.clone()));
        let run = workspace.run.clone().map(|run| ledger.group_cap(&Group::Run(run)));
        let caps = [budget.map_or(own.clone(), |usd| own.set_to(usd)), ledger.daily_cap()];
        caps.iter().chain(&run).try_for_each(|cap| cap.admit(bound))
    }

    fn each<R: Send>(&self, scope: &Scope, at_once: usize, work: impl Fn(&Making) -> R + Sync) -> Vec<R> {
        parallel::map(&self.variants, at_once, |(project, survey)| {
            work(&Making { context: self.context, project, survey, scope })
        })
    }

    /// For each clip or piece of music, the longest that any variant needs.
    fn longest(&self) -> Result<BTreeMap<Hash, f64>> {
        let mut longest = BTreeMap::<Hash, f64>::new();
        for (project, survey) in &self.variants {
            let manifest = project.manifest()?;
            let situation = survey.situation(&manifest);
            let timed =
                survey.plan.wants.iter().filter_map(|want| situation.needed_s(want).zip(situation.signature(want)));
            for (needed_s, signature) in timed {
                longest.entry(signature).and_modify(|known| *known = known.max(needed_s)).or_insert(needed_s);
            }
        }
        Ok(longest)
    }

    pub fn run(&self) -> Result<Vec<(Id, Result<Made>)>> {
        self.fits_caps(None)?;
        // Every line is measured before the first clip or music is bought. What fails here fails again below, and is reported there.
        self.each(&Scope { untimed_only: true, ..self.scope.clone() }, BUYING_AT_ONCE, |making| drop(build(making)));
        let scope = Scope { longest: self.longest()?, ..self.scope.clone() };
        let gathered = self.each(&scope, BUYING_AT_ONCE, |making| making.gather());
        let queue: Vec<_> = self.variants.iter().zip(gathered).collect();
        let compose = |((project, survey), made): &(&(Project, Survey), Result<Made>)| {
            Making { context: self.context, project, survey, scope: &scope }.compose(made.as_ref().ok()?)
        };
        // The first fills the cache with what the others share.
        let (first, rest) = queue.split_at(queue.len().min(1));
        let mut cuts: Vec<_> = first.iter().map(compose).collect();
        cuts.extend(parallel::map(rest, parallel::cores().min(MOST_RENDERS), compose));
        let finished = queue.into_iter().zip(cuts);
        Ok(finished.map(|(((project, _), made), cut)| (project.id.clone(), made.map(|made| made.with(cut)))).collect())
    }
}
