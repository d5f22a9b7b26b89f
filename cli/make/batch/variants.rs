//! Sets a batch's projects up, and brings them in step with their base.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::rows::{self, ROW_FILES};
use super::{Batch, Variant, merge};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::generate::{Reuse, Survey};
use crate::id::Id;
use crate::make::{Lender, cut};
use crate::plan::Plan;
use crate::scenario::Scenario;
use crate::workspace::{Enclosures, Noun, Project};
use crate::{clock, parallel, textfile};

/// In a variant: its scenario as the base and its row last gave it, which tells its own edits from theirs.
const AS_GIVEN: &str = "history/from-batch.json";

#[derive(Serialize)]
pub struct Synced {
    project: Id,
    /// `created`, `updated` or `unchanged`.
    action: &'static str,
    takes_shared: usize,
    /// Fields that the base changed too, where the variant's own edit stands.
    kept_own: Vec<String>,
}

struct Base {
    lender: Lender,
    scenario: Value,
    survey: Survey,
}

impl Base {
    fn open(context: &Context, id: &Id) -> Result<Self> {
        let project = context.workspace.project(id)?;
        let survey = Survey::of(&project, false)?;
        cut::import_files(context, &project, &survey)?;
        Ok(Self { scenario: textfile::read_json(&project.scenario_path())?, survey, lender: Lender::new(project)? })
    }
}

/// Run again with the same rows, it carries on.
pub fn create(context: &Context, id: &Id, from: &Id, sources: &[PathBuf]) -> Result<Vec<Synced>> {
    let (base, mut files, shelf) =
        (Base::open(context, from)?, Enclosures::default(), context.workspace.shelf(Noun::Batch));
    let values = rows::read(&base.lender.project, &base.scenario, sources, &mut files)?;
    let digits = values.len().to_string().len().max(2);
    let variant = |(number, values)| {
        let project = format!("{id}-{number:0digits$}")
            .parse()
            .map_err(|why| Error::input("bad_id", why).hint("shorten --id"))?;
        Ok(Variant { project, values })
    };
    let variants: Vec<Variant> = (1..).zip(values).map(variant).collect::<Result<_>>()?;
    if !shelf.get::<Batch>(id).is_ok_and(|known| known.base == *from && known.variants == variants) {
        if !shelf.has(id) {
            variants.iter().try_for_each(|variant| own_project(context, id, variant).map(drop))?;
        }
        shelf.create(
            id,
            &Batch { base: from.clone(), created_at: clock::timestamp(), complete: false, variants },
            &files,
        )?;
    }
    follow(context, id, &base)
}

pub fn sync(context: &Context, id: &Id) -> Result<Vec<Synced>> {
    follow(context, id, &Base::open(context, &Batch::open(&context.workspace, id)?.base)?)
}

fn own_project(context: &Context, batch: &Id, variant: &Variant) -> Result<Option<Project>> {
    match context.workspace.find_project(&variant.project) {
        Some(project) if project.batch().as_ref() != Some(batch) => {
            Err(Error::input("already_exists", format!("project `{}` exists, and is not of this batch", project.id))
                .hint("choose another --id"))
        }
        found => Ok(found),
    }
}

fn follow(context: &Context, id: &Id, base: &Base) -> Result<Vec<Synced>> {
    let batch = Batch::open(&context.workspace, id)?;
    let variants: Vec<&Variant> = match batch.complete {
        true => batch.members(&context.workspace, id)?.into_iter().map(|(variant, _)| variant).collect(),
        false => batch.variants.iter().collect(),
    };
    // All are checked before any is changed.
    let given = parallel::map(&variants, parallel::cores(), |variant| {
        Ok((*variant, rows::apply(&base.scenario, &variant.values).map_err(|error| error.at(&variant.project))?))
    });
    let given = given.into_iter().collect::<Result<Vec<_>>>()?;
    let task = context.progress.task("variants", Some(given.len() as u64));
    // Most of the time goes in waiting for the disk.
    let synced = parallel::map(&given, 4 * parallel::cores(), |(variant, scenario)| {
        context.progress.check()?;
        follow_one(context, id, base, variant, scenario)
            .map_err(|error| error.at(&variant.project))
            .inspect(|_| task.advance())
    });
    let synced = synced.into_iter().collect::<Result<_>>()?;
    context.workspace.shelf(Noun::Batch).update(id, |batch: &mut Batch, _| {
        batch.complete = true;
        Ok(())
    })?;
    Ok(synced)
}

fn follow_one(context: &Context, id: &Id, base: &Base, variant: &Variant, given: &Value) -> Result<Synced> {
    if let Some(project) = own_project(context, id, variant)? {
        let commit = |takes: &[Reuse]| takes.iter().try_for_each(|take| take.commit(context, &project).map(drop));
        return bring_in_step(id, base, &project, given, commit);
    }
    let mut takes_shared = 0;
    context.workspace.create_project(&variant.project, |project| {
        project.begin_as(&base.lender.project, Some(id))?;
        takes_shared = bring_in_step(id, base, project, given, |takes| Reuse::found(project, takes))?.takes_shared;
        Ok(())
    })?;
    Ok(Synced { project: variant.project.clone(), action: "created", takes_shared, kept_own: Vec::new() })
}

fn bring_in_step(
    id: &Id,
    base: &Base,
    project: &Project,
    given: &Value,
    commit: impl FnOnce(&[Reuse]) -> Result<()>,
) -> Result<Synced> {
    let before: Value = textfile::read_json(&project.dir.join(AS_GIVEN)).unwrap_or_default();
    let (is_empty, mut kept_own) = (!project.scenario_path().exists(), Vec::new());
    let replaced = project.revise_scenario(|ours| {
        *ours = if is_empty { given.clone() } else { merge::merge("", [&before, given, ours], &mut kept_own) };
        Scenario::of(ours).map(drop)
    })?;
    if before != *given {
        project.write(AS_GIVEN, &format!("{given:#}\n"))?;
    }
    share_files(id, &base.lender.project, project, given)?;
    let survey = Survey::of(project, false)?;
    let takes = base.lender.shared(&base.survey, (&survey, &project.manifest()?))?;
    commit(&takes)?;
    survey.write_documents(project)?;
    let action = if replaced.is_some() || !takes.is_empty() { "updated" } else { "unchanged" };
    Ok(Synced { project: project.id.clone(), action, takes_shared: takes.len(), kept_own })
}

fn share_files(id: &Id, base: &Project, project: &Project, given: &Value) -> Result<()> {
    let (shelf, plan) = (project.workspace.shelf(Noun::Batch), Plan::new(Scenario::of(given)?)?);
    for name in plan.files().map(String::from).chain(base.kit_files()?) {
        let from = match name.strip_prefix(&format!("{ROW_FILES}/")).map(|name| shelf.file(id, name)).transpose()? {
            Some(enclosed) if enclosed.exists() => enclosed,
            _ => base.own_file(&name)?,
        };
        shelf.lend(id, &from, project, &name)?;
    }
    Ok(())
}
