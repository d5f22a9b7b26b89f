use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::{FINDING_COLUMNS, ProjectArg, Report, seconds};
use crate::calls::Context;
use crate::error::Result;
use crate::gates;
use crate::generate::Survey;
use crate::id::Id;
use crate::make::batch::Order;
use crate::make::{self, Forecast, Made, Making, Scope};

// What `make` and `batch run` share.
#[derive(Args)]
pub struct How {
    /// Use free stand-ins for whatever would cost money, and write render/draft.mp4
    #[arg(long)]
    draft: bool,
    /// List each call, why it is needed and its price; spend and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Stop for approval before anything is animated
    #[arg(long, value_name = "STAGE")]
    until: Option<Stage>,
    /// Exit 7 after this long, leaving clip jobs safe
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    #[command(flatten)]
    permissions: super::request::Permissions,
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArg,
    /// Work on this scene alone (repeatable)
    #[arg(long = "scene", value_name = "ID")]
    scenes: Vec<Id>,
    /// Make this slot again even if it is fresh (repeatable)
    #[arg(long, value_name = "SLOT")]
    redo: Vec<Id>,
    #[command(flatten)]
    how: How,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stage {
    Stills,
}

impl How {
    pub fn order(&self, task_queue: Option<String>) -> Order {
        Order {
            draft: self.draft,
            stills_only: self.until.is_some(),
            ceiling: self.permissions.max_usd,
            no_ref_consent: self.permissions.no_ref_consent.clone(),
            task_queue,
        }
    }
}

pub fn quote(report: &mut Value, forecast: &Forecast, fits_caps: bool) {
    (report["dry_run"], report["estimate_usd"]) = (true.into(), json!(forecast.estimate()));
    (report["reserve_usd"], report["fits_caps"]) = (json!(forecast.bound().ok()), fits_caps.into());
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (project, context) = (&self.project.open(context)?, &context.with_timeout(self.how.timeout));
        let survey = &Survey::of(project, self.how.dry_run)?;
        let scope = &Scope { redo: self.redo, scenes: self.scenes, in_batch: false, ..self.how.order(None).scope() };
        let making = Making { context, project, survey, scope };
        if self.how.dry_run {
            let (forecast, mut report) = (make::forecast(&making)?, json!({ "project": project.id }));
            quote(&mut report, &forecast, forecast.fits_caps(&making).is_ok());
            (report["calls"], report["findings"]) = (json!(forecast.steps), json!(forecast.findings));
            return Ok(Report::new(&report)?
                .table("findings", FINDING_COLUMNS)
                .failing(gates::enforce(&forecast.findings).err()));
        }
        let made: Made = making.run()?;
        Ok(Report::new(&made)?.table("findings", FINDING_COLUMNS).failing(made.failures))
    }
}
