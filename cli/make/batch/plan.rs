//! What a whole batch needs, with each request that its variants share counted once.

use super::Batch;
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::id::Id;
use crate::make::forecast::Forecast;
use crate::make::{Making, Scope, cut, forecast};
use crate::money::Usd;
use crate::parallel;
use crate::workspace::{Group, Project, Workspace};

pub struct Batching {
    /// Those that can be made.
    pub variants: Vec<Project>,
    /// Of all of them together.
    pub forecast: Forecast,
    pub refused: Vec<(Id, Error)>,
}

impl Batching {
    /// Unless it is a `dry_run`, also checks each variant's keys and voices.
    pub fn plan(context: &Context, id: &Id, scope: &Scope, dry_run: bool) -> Result<Self> {
        let batch = Batch::open(&context.workspace, id)?;
        let members = batch.members(&context.workspace, id)?;
        let planned = parallel::map(&members, parallel::cores(), |(_, project)| {
            let survey = &Survey::of(project, dry_run)?;
            if !dry_run {
                cut::import_files(context, project, survey)?;
            }
            let making = Making { context, project, survey, scope };
            let forecast = forecast(&making)?;
            if dry_run { crate::gates::enforce(&forecast.findings) } else { forecast.admit(&making) }?;
            Ok(forecast)
        });
        let (mut variants, mut forecasts, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for ((_, project), planned) in members.into_iter().zip(planned) {
            match planned {
                Ok(forecast) => {
                    forecasts.push((project.id.clone(), forecast));
                    variants.push(project);
                }
                Err(error) => refused.push((project.id, error)),
            }
        }
        Ok(Self { variants, forecast: Forecast::together(forecasts), refused })
    }

    /// Whether all of it fits the caps that the variants share, with the batch's at `budget` if that is given.
    pub fn fits_caps(&self, workspace: &Workspace, id: &Id, budget: Option<Usd>) -> Result<()> {
        let (bound, ledger) = (self.forecast.bound()?, workspace.peek_ledger()?);
        let own = ledger.group_cap(&Group::Batch(id.clone()));
        let run = workspace.run.clone().map(|run| ledger.group_cap(&Group::Run(run)));
        let caps = [budget.map_or(own.clone(), |usd| own.set_to(usd)), ledger.daily_cap()];
        caps.iter().chain(&run).try_for_each(|cap| cap.admit(bound))
    }
}
