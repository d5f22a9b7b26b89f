use std::path::PathBuf;

use clap::Subcommand;
use serde::Serialize;
use serde_json::{Value, json};

use super::{FINDING_COLUMNS, ProjectArg, Report};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::gates;
use crate::generate::{self, JobSummary, Reuse, Survey};
use crate::id::Id;
use crate::make::{self, Making, Scope};
use crate::money::Usd;
use crate::scenario::field;
use crate::workspace::{Manifest, Project, disk};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Create an empty project
    #[command(after_help = "Example: ralphy project create --id cafe --brief 'A 15 s ad for a bakery' --budget 5")]
    Create {
        /// Letters, digits, - and _
        #[arg(long)]
        id: Id,
        /// What the video is for; saved as BRIEF.md
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        brief: Option<String>,
        /// The most it may ever spend [default: 25]
        #[arg(long, value_name = "USD")]
        budget: Option<Usd>,
    },
    /// List the projects
    #[command(after_help = "Example: ralphy project list")]
    List,
    /// Show a project's brief, slots, cuts, jobs and spend
    #[command(after_help = "Example: ralphy project show cafe")]
    Show(ProjectArg),
    /// Change the brief, or the scenario's brand, persona, voice or aspect
    #[command(after_help = "Example: ralphy project update cafe --brand leaf")]
    Update {
        #[command(flatten)]
        project: ProjectArg,
        /// The earlier one is kept
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        brief: Option<String>,
        #[command(flatten)]
        settings: super::new::Settings,
    },
    /// Copy a project's plan, files and current takes, at no cost
    #[command(after_help = "Example: ralphy project clone cafe --id cafe-winter")]
    Clone {
        #[command(flatten)]
        project: ProjectArg,
        /// The copy's id
        #[arg(long)]
        id: Id,
    },
    /// Copy in an exported zip, or a project or workspace of the original ralphy
    #[command(after_help = "Example: ralphy project import ~/old/workspace")]
    Import(super::exchange::import::Arguments),
    /// Delete a project with all its takes and cuts; ask the user first
    #[command(after_help = "Example: ralphy project delete cafe-winter")]
    Delete(ProjectArg),
    #[command(flatten)]
    History(super::history::Verb),
    /// Run the scenario gate; exits 5 if it refuses
    #[command(after_help = "Example: ralphy project score cafe")]
    Score(ProjectArg),
}

#[derive(Serialize)]
pub struct Summary {
    id: Id,
    /// `empty`, `planned`, `drafted` or `composed`.
    stage: &'static str,
    created_at: Option<String>,
    spent_usd: Usd,
    budget_usd: Usd,
    running_jobs: usize,
    path: PathBuf,
}

pub fn summary(project: &Project, manifest: &Manifest) -> Result<Summary> {
    let stages = [
        (project.render_path("final.mp4"), "composed"),
        (project.render_path("draft.mp4"), "drafted"),
        (project.scenario_path(), "planned"),
    ];
    Ok(Summary {
        id: project.id.clone(),
        stage: stages.into_iter().find(|(file, _)| file.exists()).map_or("empty", |(_, stage)| stage),
        created_at: project.created_at(),
        spent_usd: manifest.spent_usd,
        budget_usd: manifest.budget(),
        running_jobs: project.job_cards()?.len(),
        path: project.dir.clone(),
    })
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    summary: Summary,
    brief: Option<String>,
    #[serde(skip_serializing_if = "crate::media::is_default")]
    damaged_log_lines: u64,
    cuts: Vec<String>,
    slots: Vec<Value>,
    jobs: Vec<JobSummary>,
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Create { id, brief, budget } => {
                let project =
                    context.workspace.create_project(&id, |project| project.begin(brief.as_deref(), budget))?;
                Report::new(&summary(&project, &project.manifest()?)?)
            }
            Self::List => {
                let summaries =
                    crate::parallel::map(&context.workspace.projects()?, crate::parallel::cores(), |project| {
                        summary(project, &project.manifest()?)
                    });
                let projects = summaries.into_iter().collect::<Result<Vec<_>>>()?;
                let report = Report::new(
                    &json!({ "workspace": context.workspace.root.to_string_lossy(), "projects": projects }),
                )?;
                Ok(report.table("projects", &["id", "stage", "created_at", "spent_usd", "budget_usd", "running_jobs"]))
            }
            Self::Show(project) => show(&project.open(context)?),
            Self::Update { project, brief, settings } => update(&project.open(context)?, brief, &settings.fields()),
            Self::Clone { project, id } => {
                let from = project.open(context)?;
                let clone = context.workspace.create_project(&id, |clone| {
                    clone.begin_as(&from, None)?;
                    let survey = Survey::if_any(&from).ok().flatten();
                    clone.copy_documents(
                        &from,
                        survey.iter().flat_map(|survey| survey.plan.files()).map(String::from).collect(),
                    )?;
                    Reuse::found(clone, &make::Lender::new(from.clone())?.all(survey.as_ref())?)
                })?;
                Report::new(&summary(&clone, &clone.manifest()?)?)
            }
            Self::Delete(project) => {
                let project = project.open(context)?;
                let spent_usd = project.manifest()?.spent_usd;
                project.delete()?;
                Report::new(&json!({ "id": project.id, "deleted": true, "spent_usd": spent_usd }))
            }
            Self::History(verb) => verb.run(context),
            Self::Import(arguments) => arguments.run(context),
            Self::Score(project) => score(context, &project.open(context)?),
        }
    }
}

fn update(project: &Project, brief: Option<String>, fields: &[(&str, Value)]) -> Result<Report> {
    if brief.as_ref().is_none_or(|brief| brief.trim().is_empty()) && fields.is_empty() {
        return Err(Error::input("usage", "give something to change").hint("ralphy project update --help"));
    }
    if !fields.is_empty() {
        super::new::require_brand(&project.workspace, fields)?;
        super::scenario::revise(project, |scenario| {
            fields.iter().try_for_each(|(name, value)| field::set(scenario, name, value.clone()))
        })?;
    }
    brief.iter().filter(|brief| !brief.trim().is_empty()).try_for_each(|brief| project.set_brief(brief))?;
    show(project)
}

fn show(project: &Project) -> Result<Report> {
    let manifest = project.manifest()?;
    let slots = manifest.slots.iter().map(|(name, slot)| {
        let gate = slot.current().and_then(|take| take.gate);
        json!({ "slot": name, "kind": slot.kind, "take": slot.take, "takes": slot.takes.len(), "gate": gate })
    });
    let brief = project.checked_brief()?;
    let mut cuts = disk::names(&project.render_path(""))?;
    cuts.retain(|name| name.ends_with(".mp4") && !name.starts_with('.'));
    let (summary, jobs) = (summary(project, &manifest)?, generate::summarise(project)?);
    Report::new(&Shown {
        summary,
        brief,
        damaged_log_lines: manifest.log.damaged_lines,
        cuts,
        slots: slots.collect(),
        jobs,
    })
}

pub fn score(context: &Context, project: &Project) -> Result<Report> {
    let (survey, scope) = (Survey::of(project, true)?, Scope::default());
    let findings = make::forecast(&Making { context, project, survey: &survey, scope: &scope })?.findings;
    let manifest = project.peek()?;
    let situation = survey.situation(&manifest);
    let duration_s = crate::clock::rounded(situation.scene_lengths(|slot| situation.fresh(slot)).iter().sum());
    let report = json!({ "project": project.id, "gate": gates::outcome(&findings), "duration_s": duration_s, "tone": survey.plan.scenario.kit.brand.as_ref().and_then(|brand| brand.tone.as_ref()), "findings": findings });
    Ok(Report::new(&report)?.table("findings", FINDING_COLUMNS).failing(gates::enforce(&findings).err()))
}
