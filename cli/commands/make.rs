use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;

use super::{FINDING_COLUMNS, ProjectArg, Report, seconds};
use crate::calls::Context;
use crate::error::Result;
use crate::gates;
use crate::generate::Survey;
use crate::id::Id;
use crate::make::{self, Made, Making, Scope};
use crate::money::Usd;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArg,
    /// Use free stand-ins for whatever would cost money, and write render/draft.mp4
    #[arg(long)]
    draft: bool,
    /// List each call, why it is needed and its price; spend and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Stop for approval before anything is animated
    #[arg(long, value_name = "STAGE")]
    until: Option<Stage>,
    /// Work on this scene alone (repeatable)
    #[arg(long = "scene", value_name = "ID")]
    scenes: Vec<Id>,
    /// Make this slot again even if it is fresh (repeatable)
    #[arg(long, value_name = "SLOT")]
    redo: Vec<Id>,
    /// Exit 7 after this long, leaving clip jobs safe
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f64>,
    #[command(flatten)]
    permissions: super::request::Permissions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stage {
    Stills,
}

#[derive(Serialize)]
struct Quoted {
    project: Id,
    dry_run: bool,
    estimate_usd: Option<Usd>,
    reserve_usd: Option<Usd>,
    fits_caps: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (project, context) = (&self.project.open(context)?, &context.with_timeout(self.timeout));
        let survey = &Survey::of(project, self.dry_run)?;
        let scope = &Scope {
            draft: self.draft,
            redo: self.redo,
            scenes: self.scenes,
            stills_only: self.until.is_some(),
            ceiling: self.permissions.max_usd,
            no_ref_consent: self.permissions.no_ref_consent,
            ..Scope::default()
        };
        let making = Making { context, project, survey, scope };
        if self.dry_run {
            let forecast = make::forecast(&making)?;
            let (estimate_usd, reserve_usd, fits_caps) =
                (forecast.estimate(), forecast.bound().ok(), forecast.fits_caps(&making).is_ok());
            let mut report =
                json!(Quoted { project: project.id.clone(), dry_run: true, estimate_usd, reserve_usd, fits_caps });
            (report["calls"], report["findings"]) = (json!(forecast.steps), json!(forecast.findings));
            return Ok(Report::new(&report)?
                .table("findings", FINDING_COLUMNS)
                .failing(gates::enforce(&forecast.findings).err()));
        }
        let made: Made = making.run()?;
        Ok(Report::new(&made)?.table("findings", FINDING_COLUMNS).failing(made.failures))
    }
}
