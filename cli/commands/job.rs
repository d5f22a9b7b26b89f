use clap::Subcommand;
use serde_json::json;

use super::{ProjectArg, Report, seconds};
use crate::calls::{Context, Patience};
use crate::error::{Error, Exit, Result};
use crate::generate::{self, JobSummary};
use crate::parallel;
use crate::workspace::Project;

const AT_ONCE: usize = 128;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the jobs of a project, or of all
    #[command(after_help = "Example: ralphy job list cafe")]
    List(ProjectArg),
    /// Collect the jobs of a project, or of all; exits 7 while any still runs
    #[command(after_help = "Example: ralphy job wait cafe --timeout 60")]
    Wait {
        #[command(flatten)]
        project: ProjectArg,
        /// Stop waiting after this long
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<f64>,
    },
}

fn jobs(projects: &[Project]) -> Result<Vec<JobSummary>> {
    Ok(projects.iter().map(generate::summarise).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::List(project) => Report::new(&json!({ "jobs": jobs(&project.or_all(context)?)? })),
            Self::Wait { project, timeout } => wait(&context.with_timeout(timeout), &project.or_all(context)?),
        }
    }
}

fn wait(context: &Context, projects: &[Project]) -> Result<Report> {
    let mut cards = Vec::new();
    for project in projects {
        cards.extend(project.jobs()?.into_iter().map(|job| (project, job.card)));
    }
    let outcomes =
        parallel::map(&cards, AT_ONCE, |(project, card)| generate::await_job(context, project, card, Patience::Wait));
    let (mut collected, mut failures) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(outcome) => collected.extend(outcome),
            Err(error) if error.exit == Exit::Running => {}
            Err(error) => failures.push(error),
        }
    }
    for project in projects
        .iter()
        .filter(|project| collected.iter().any(|outcome| outcome.project == project.id))
        .collect::<Vec<_>>()
    {
        let manifest = project.manifest()?;
        collected
            .iter_mut()
            .filter(|outcome| outcome.project == project.id)
            .for_each(|outcome| outcome.refresh(project, &manifest));
    }
    failures.extend(collected.iter().filter_map(|outcome| outcome.enforce().err()));
    let running = jobs(projects)?;
    failures.extend(running.first().map(|first| {
        Error::new(
            Exit::Running,
            "still_running",
            format!("{} still running", crate::error::counted(running.len(), "job")),
        )
        .hint(format!("ralphy job wait {}", first.project))
    }));
    let report = Report::new(&json!({ "collected": collected, "running": running }))?;
    Ok(report.table("collected", &["project", "slot", "take", "current", "gate", "cost_usd", "path"]).failing(failures))
}
