//! A batch's variants side by side.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::latest_cut;
use crate::compose::CutRecord;
use crate::error::Result;
use crate::id::Id;
use crate::make::batch::{Batch, Run, Summary, Variant};
use crate::money::Usd;
use crate::workspace::{Gate, Group, Project, Workspace};
use crate::{make, parallel};

#[derive(Serialize)]
pub struct Comparison {
    batch: Id,
    base: Id,
    spent_usd: Usd,
    budget_usd: Usd,
    next: String,
    /// The one that is running, else the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<Summary>,
    variants: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    project: Id,
    values: BTreeMap<String, String>,
    /// As in `status`, or `broken`.
    state: &'static str,
    cost_usd: Usd,
    duration_s: Option<f64>,
    /// The worst of its slots', once all are filled or one has failed.
    verdict: Option<Gate>,
    /// The judge's lowest.
    score: Option<f64>,
    problem: Option<String>,
    path: Option<PathBuf>,
}

fn entry(variant: &Variant, project: &Project) -> Result<Entry> {
    let (status, path) = (make::status(project), latest_cut(project).ok());
    let record = path.as_ref().and_then(|path| project.cut_record::<CutRecord>(path));
    let slots = status.as_ref().map_or(&[][..], |status| &status.slots);
    let rejected = slots.iter().find(|slot| slot.state == "rejected");
    let verdict = match status.as_ref().map(|status| status.state) {
        _ if rejected.is_some() => Some(Gate::Fail),
        Ok("done" | "uncut") if slots.iter().any(|slot| slot.gate == Some(Gate::Unscored)) => Some(Gate::Unscored),
        Ok("done" | "uncut") => Some(Gate::Pass),
        _ => None,
    };
    let rejection = rejected.map(|slot| format!("{}: {}", slot.slot, slot.why.as_deref().unwrap_or("rejected")));
    Ok(Entry {
        project: project.id.clone(),
        values: variant.cells().map(|(column, cell)| (column.into(), cell.into())).collect(),
        state: status.as_ref().map_or("broken", |status| status.state),
        cost_usd: project.manifest()?.spent_usd,
        duration_s: record.map(|record| crate::clock::rounded(record.frames as f64 / f64::from(record.fps))),
        verdict,
        score: slots.iter().filter_map(|slot| slot.score).reduce(f64::min),
        problem: status.as_ref().err().map(|error| error.message.clone()).or(rejection),
        path,
    })
}

pub fn compare(workspace: &Workspace, id: &Id) -> Result<Comparison> {
    let batch = Batch::open(workspace, id)?;
    let variants =
        parallel::map(&batch.members(workspace, id)?, parallel::cores(), |(variant, project)| entry(variant, project));
    let (variants, cap) = (
        variants.into_iter().collect::<Result<Vec<_>>>()?,
        workspace.peek_ledger()?.group_cap(&Group::Batch(id.clone())),
    );
    let runs = Run::all(workspace, id)?;
    let run =
        runs.iter().find(|run| run.is_running()).or(runs.first()).map(|run| run.summary(workspace)).transpose()?;
    let next = match variants.iter().all(|variant| variant.state == "done") {
        _ if run.as_ref().is_some_and(|run| run.state == "running") => format!("ralphy batch status {id}"),
        true => format!("ralphy batch export {id} --dir out"),
        false => format!("ralphy batch run {id} --dry-run"),
    };
    Ok(Comparison {
        batch: id.clone(),
        base: batch.base.clone(),
        spent_usd: cap.spent_usd,
        budget_usd: cap.cap_usd,
        next,
        run,
        variants,
    })
}

/// Cuts are linked relative to the batch's folder, where the page goes.
pub fn page(comparison: &Comparison) -> Result<String> {
    let mut page = serde_json::to_value(comparison)?;
    (page["spent"], page["budget"]) =
        (comparison.spent_usd.for_reading().to_string().into(), comparison.budget_usd.to_string().into());
    for (index, entry) in comparison.variants.iter().enumerate() {
        let name = entry.path.as_ref().and_then(|path| path.file_name());
        page["variants"][index]["cut"] =
            name.map(|name| format!("../../../projects/{}/render/{}", entry.project, name.display())).into();
        page["variants"][index]["cost"] = entry.cost_usd.for_reading().to_string().into();
    }
    super::page::render(include_str!("../../assets/batch.html"), &page)
}
