//! One static page of a project: its cut, and every take with its prompt, verdict and cost.

use serde_json::{Value, json};

use super::latest_cut;
use crate::embedded;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::id::Id;
use crate::plan::Standing;
use crate::workspace::{Manifest, Project};

/// Media is linked relative to the project's folder, where the page goes.
pub fn page(project: &Project) -> Result<String> {
    let (manifest, survey) = (project.manifest()?, Survey::if_any(project)?);
    let situation = survey.as_ref().map(|survey| survey.situation(&manifest));
    let scene_of = |slot: &Id| survey.as_ref()?.plan.want(slot)?.scene;
    let slots = |scene: Option<usize>| {
        let wanted = survey.iter().flat_map(|survey| &survey.plan.wants).map(|want| &want.slot);
        let others =
            manifest.slots.keys().filter(|slot| survey.as_ref().is_none_or(|survey| survey.plan.want(slot).is_none()));
        let described = wanted.chain(others).filter(|slot| scene_of(slot) == scene).map(|slot| {
            let standing =
                situation.as_ref().filter(|situation| situation.plan.want(slot).is_some()).map(|situation| {
                    match situation.standing(slot) {
                        Standing::Fresh => "fresh".into(),
                        Standing::Missing => "missing".into(),
                        Standing::Stale(why) => format!("stale: {why}"),
                    }
                });
            Ok(json!({ "name": slot, "standing": standing, "takes": takes(project, &manifest, slot)? }))
        });
        described.collect::<Result<Vec<_>>>()
    };
    let mut sections = Vec::new();
    for (index, scene) in survey.iter().flat_map(|survey| &survey.plan.scenario.scenes).enumerate() {
        let line = scene.speech();
        sections.push(json!({ "title": scene.id, "role": scene.role, "line": line, "slots": slots(Some(index))? }));
    }
    sections.push(json!({ "title": "Whole video", "slots": slots(None)? }));
    let cut = latest_cut(project).ok().map(|path| format!("render/{}", path.file_name().unwrap_or_default().display()));
    let page = json!({
        "project": project.id, "brief": project.brief(), "cut": cut,
        "spent": manifest.spent_usd.to_string(), "budget": manifest.budget().to_string(), "sections": sections,
    });
    render(embedded::REVIEW_PAGE, &page)
}

pub(super) fn render(template: &str, values: &Value) -> Result<String> {
    let mut pages = minijinja::Environment::new();
    pages.add_template("page.html", include_str!("../../assets/page.html")).map_err(Error::bug)?;
    // The name's ending turns escaping on.
    pages.render_named_str("review.html", template, minijinja::value::Serde(values)).map_err(Error::bug)
}

fn takes(project: &Project, manifest: &Manifest, slot: &Id) -> Result<Vec<Value>> {
    let current = manifest.current(slot).map(|take| take.take);
    let described = manifest.takes(slot).iter().rev().map(|take| {
        let row = project.row_at(take.row)?;
        Ok(json!({
            "number": take.take, "path": take.path, "kind": take.media.kind(), "loops": take.media.loops(), "current": current == Some(take.take),
            "stand_in": take.stand_in, "maker": take.maker(), "cost": take.cost_usd.to_string(),
            "prompt": row.prompt().or(row.input["source"].as_str()), "verdict": project.verdict(take)?,
        }))
    });
    described.collect()
}
