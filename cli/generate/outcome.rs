//! What came of a job, for a report.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::gates;
use crate::id::Id;
use crate::media::is_default;
use crate::money::Usd;
use crate::providers::Task;
use crate::workspace::{CostSource, Finding, Gate, JobCard, Project, Row, Take};

#[derive(Clone, Serialize)]
pub struct Outcome {
    pub project: Id,
    pub slot: Id,
    /// `done`, or `running` while the provider is still at work.
    pub status: &'static str,
    pub take: Option<u32>,
    pub path: Option<PathBuf>,
    pub current: bool,
    pub model: Option<String>,
    /// Of the take's own calls.
    pub cost_usd: Usd,
    #[serde(skip_serializing_if = "is_default")]
    pub cost_source: Option<CostSource>,
    #[serde(skip_serializing_if = "is_default")]
    pub judge_cost_usd: Usd,
    pub gate: Option<Gate>,
    #[serde(skip_serializing_if = "is_default")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub scores: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub width: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub height: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub duration_s: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub job_id: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// A take as it stands now, at no cost.
    pub fn of_take(project: &Project, slot: &Id, number: Option<u32>) -> Result<Self> {
        let manifest = project.manifest()?;
        let take = number.map(|number| manifest.take(&project.id, slot, Some(number))).transpose()?;
        let (verdict, media) = (
            take.map(|take| project.verdict(take)).transpose()?.unwrap_or_default(),
            take.map(|take| take.media.clone()).unwrap_or_default(),
        );
        Ok(Self {
            project: project.id.clone(),
            slot: slot.clone(),
            status: "done",
            take: number,
            path: take.map(|take| project.dir.join(&take.path)),
            current: number.is_some() && manifest.current(slot).map(|current: &Take| current.take) == number,
            model: take.and_then(|take| take.model.clone()),
            cost_usd: Usd::ZERO,
            cost_source: None,
            judge_cost_usd: Usd::ZERO,
            gate: take.and_then(|take| take.gate),
            score: verdict.score,
            scores: verdict.scores,
            note: verdict.note,
            width: media.width,
            height: media.height,
            duration_s: media.duration_s,
            job_id: None,
            findings: verdict.findings,
        })
    }

    /// From the rows that a job has logged. Fails if they say that its call did.
    pub(super) fn of(project: &Project, card: &JobCard, rows: &[Row]) -> Result<Self> {
        let number = rows.iter().find_map(|row| row.take).or(card.work["take"].as_u64().map(|take| take as u32));
        if let Some(error) = rows.iter().find_map(|row| row.error.clone()).filter(|_| number.is_none()) {
            return Err(Error::provider("call_failed", error).at(&card.slot));
        }
        let (judged, own): (Vec<&Row>, Vec<&Row>) =
            rows.iter().filter(|row| row.event.costs()).partition(|row| row.kind == Some(Task::Judge.to_string()));
        let total = |rows: &[&Row]| rows.iter().filter_map(|row| row.cost_usd).sum();
        let mut outcome = Self::of_take(project, &card.slot, number)?;
        (outcome.cost_usd, outcome.judge_cost_usd) = (total(&own), total(&judged));
        outcome.cost_source = own.last().and_then(|row| row.cost_source);
        if number.is_none() {
            (outcome.status, outcome.job_id) = ("running", Some(card.id.clone()));
            outcome.model = super::recover::model_of(card);
        }
        Ok(outcome)
    }

    /// Catches up with choices that were made since.
    pub fn refresh(&mut self, project: &Project, manifest: &crate::workspace::Manifest) {
        let Some(slot) = manifest.slots.get(&self.slot) else { return };
        self.path = self.take.and_then(|number| slot.get(number)).map(|take| project.dir.join(&take.path));
        self.current = self.take.is_some() && slot.take == self.take;
    }

    pub fn is_running(&self) -> bool {
        self.job_id.is_some()
    }

    /// Fails if the gate refused the take.
    pub fn enforce(&self) -> Result<()> {
        gates::enforce(&self.findings).map_err(|error| {
            let message = format!("{error}; take {} is kept but not current", self.take.unwrap_or_default());
            Error { message, ..error }
        })
    }
}
