//! A line of `generations.jsonl`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::FORMAT;
use crate::clock;
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words::Word;
use crate::media::{MediaInfo, is_default};
use crate::money::Usd;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    #[default]
    Call,
    Add,
    Reuse,
    Verdict,
    Select,
    Adjust,
    Budget,
    /// The rows before it came from elsewhere, so their cost counts against no cap here.
    Import,
    #[serde(other)]
    Other,
}

impl Event {
    pub fn costs(self) -> bool {
        matches!(self, Self::Call | Self::Adjust)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Error,
    /// The request may have been billed.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    Billed,
    Estimated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Generated,
    /// With `asset add`. It never goes stale.
    Hand,
    /// Named by a scenario or an option.
    File,
}

/// Fields that a row does not have are left out of it. Names that other tools write are kept as
/// open strings, so that no row's cost is lost to a name that we do not know.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub version: u32,
    pub timestamp: String,
    pub event: Event,
    #[serde(skip_serializing_if = "is_default")]
    pub call_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub endpoint: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub slot: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub take: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub cost_usd: Option<Usd>,
    #[serde(skip_serializing_if = "is_default")]
    pub cost_source: Option<CostSource>,
    #[serde(skip_serializing_if = "is_default")]
    pub input: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub output: Value,

    #[serde(skip_serializing_if = "is_default")]
    pub hash: Option<Hash>,
    #[serde(skip_serializing_if = "is_default")]
    pub media: Option<MediaInfo>,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// What the scenario asked of the slot at the time.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<Hash>,
    /// What this call asked for, which an explicit `generate` may make differ from `key`.
    #[serde(skip_serializing_if = "is_default")]
    pub request_key: Option<Hash>,
    #[serde(skip_serializing_if = "is_default")]
    pub stand_in: bool,

    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    /// Orders choices by when they were asked for rather than when they landed, in microseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub asked_at: u64,
    /// A person or agent chose this take, whatever the gates say.
    #[serde(skip_serializing_if = "is_default")]
    pub picked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub budget_usd: Option<Usd>,
    #[serde(skip_serializing_if = "is_default")]
    pub no_ref_consent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
}

impl Row {
    pub fn prompt(&self) -> Option<&str> {
        self.input["prompt"].as_str()
    }

    /// The timed words of a voice take, where its model gave them.
    pub fn words(&self) -> Option<Vec<Word>> {
        Vec::deserialize(&self.output["words"]).ok()
    }

    pub fn new(event: Event) -> Self {
        Self { version: FORMAT, timestamp: clock::timestamp(), event, ..Self::default() }
    }

    pub fn about(event: Event, slot: &Id, take: Option<u32>) -> Self {
        Self { slot: Some(slot.to_string()), take, ..Self::new(event) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Pass,
    Fail,
    /// The judge could not run.
    #[default]
    Unscored,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assessor {
    #[default]
    Local,
    Judge,
    Person,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub gate: Gate,
    pub by: Assessor,
    /// The mean of `scores`.
    #[serde(skip_serializing_if = "is_default")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub scores: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    #[default]
    Fail,
    Advice,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    pub scene: Option<Id>,
    pub slot: Option<Id>,
    pub time_s: Option<f64>,
    pub measured: f64,
    pub message: String,
    /// A command.
    pub fix: String,
}
