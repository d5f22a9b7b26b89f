//! `asset-manifest.json`: what the log says about each slot, and what the project has spent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::journal::{Derived, Memo, Reflects};
use super::lazy::Lazy;
use super::{Assessor, Event, FORMAT, Gate, Origin, Row, Status};
use crate::config::check_version;
use crate::error::{Error, Result, nearest};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::{MediaInfo, is_default};
use crate::money::Usd;
use crate::scenario::Kind;

const DEFAULT_BUDGET: u32 = 25;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub log: Reflects,
    pub spent_usd: Usd,
    /// The part of `spent_usd` that was spent before the project came here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported_usd: Usd,
    budget_usd: Option<Usd>,
    /// Shared, as manifests are copied often and seldom changed.
    pub slots: Arc<BTreeMap<Id, Lazy<Slot>>>,
    /// Requests that were or may have been billed, and gave no take. `make` does not repeat them unasked.
    pub lost: BTreeSet<Hash>,
    /// For requests that have no take yet, where the rows of the parts that were bought start in the log.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parts: BTreeMap<Hash, Vec<u64>>,
    /// Slots whose files may not yet have the names that the log gives them.
    #[serde(skip)]
    pub(super) unaligned: BTreeSet<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub kind: Kind,
    pub path: Option<String>,
    pub take: Option<u32>,
    pub takes: Vec<Take>,
    /// The highest number that any row has used.
    pub(super) last_take: u32,
    pub chosen_at: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Take {
    pub take: u32,
    /// Relative to the project.
    pub path: String,
    pub hash: Hash,
    pub media: MediaInfo,
    pub origin: Origin,
    pub model: Option<String>,
    pub cost_usd: Usd,
    pub call_id: Option<String>,
    /// The scenario requests that this take answers.
    pub keys: Vec<Hash>,
    pub request_key: Option<Hash>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stand_in: bool,
    /// None until the gate has run.
    pub gate: Option<Gate>,
    pub gate_by: Assessor,
    pub score: Option<f64>,
    /// When it was last made current, or zero.
    pub chosen_at: u64,
    /// Chosen on purpose, whatever the gates say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub picked: bool,
    /// Where its rows start in the log.
    pub row: u64,
    pub verdict_row: Option<u64>,
    /// Only supposed, so its rows may not be in this log.
    #[serde(skip)]
    pub assumed: bool,
}

impl Take {
    pub fn answers(&self, key: &Hash) -> bool {
        self.keys.contains(key) || self.request_key.as_ref() == Some(key)
    }

    pub fn passed(&self) -> bool {
        matches!(self.gate, Some(Gate::Pass | Gate::Unscored))
    }

    /// The model that made it, or how it came.
    pub fn maker(&self) -> &str {
        self.model.as_deref().unwrap_or(if self.origin == Origin::Hand { "added by hand" } else { "your file" })
    }

    pub fn is_local(&self) -> bool {
        self.model.as_ref().is_some_and(|model| model.starts_with("local/"))
    }
}

pub(super) fn take_path(slot: &Id, take: Option<u32>, format: &str) -> String {
    match take {
        Some(take) => format!("assets/{slot}.v{take}.{format}"),
        None => format!("assets/{slot}.{format}"),
    }
}

impl Default for Slot {
    fn default() -> Self {
        Self { kind: Kind::Text, path: None, take: None, takes: Vec::new(), last_take: 0, chosen_at: 0 }
    }
}

impl Slot {
    pub fn get(&self, number: u32) -> Option<&Take> {
        self.takes.iter().rfind(|take| take.take == number)
    }

    pub fn current(&self) -> Option<&Take> {
        self.get(self.take?)
    }

    fn choose(&mut self, name: &Id, row: Row) {
        (self.take, self.path) = (None, None);
        self.chosen_at = row.asked_at.max(self.chosen_at);
        for take in &mut self.takes {
            let chosen = row.take == Some(take.take);
            take.path = take_path(name, Some(take.take).filter(|_| !chosen), &take.media.format);
            if chosen {
                (take.chosen_at, take.picked) = (self.chosen_at, take.picked || row.picked);
                take.keys.extend(row.key.clone().filter(|key| !take.answers(key)));
                (self.take, self.path) = (row.take, Some(take.path.clone()));
            }
        }
    }
}

impl Manifest {
    pub fn budget(&self) -> Usd {
        self.budget_usd.unwrap_or(Usd::dollars(DEFAULT_BUDGET))
    }

    pub fn current(&self, slot: &Id) -> Option<&Take> {
        self.slots.get(slot)?.current()
    }

    pub fn takes(&self, slot: &Id) -> &[Take] {
        self.slots.get(slot).map_or(&[], |slot| &slot.takes)
    }

    pub fn slot(&self, project: &Id, name: &Id) -> Result<&Slot> {
        self.slots.get(name).map(|slot| &**slot).ok_or_else(|| {
            let meant = nearest(name, self.slots.keys().map(|slot| &**slot));
            let guess = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            Error::input("not_found", format!("slot `{name}` has no take{guess}"))
                .hint(format!("ralphy asset list {project}"))
        })
    }

    /// Take `number` of a slot, or else its current one.
    pub fn take(&self, project: &Id, name: &Id, number: Option<u32>) -> Result<&Take> {
        let slot = self.slot(project, name)?;
        number.or(slot.take).and_then(|number| slot.get(number)).ok_or_else(|| {
            let which = number.map_or("current take".into(), |number| format!("take {number}"));
            Error::input("not_found", format!("slot `{name}` has no {which}"))
                .hint(format!("ralphy asset list {project} --slot {name}"))
        })
    }

    fn open_slot(&mut self, name: &Id, kind: Kind) -> &mut Slot {
        Arc::make_mut(&mut self.slots).entry(name.clone()).or_insert_with(|| Slot { kind, ..Slot::default() }.into())
    }

    /// For a forecast: supposes that a slot has no current take.
    pub fn assume_empty(&mut self, name: &Id) {
        self.slot_mut(name).into_iter().for_each(|slot| slot.take = None);
    }

    fn slot_mut(&mut self, name: &Id) -> Option<&mut Slot> {
        Arc::make_mut(&mut self.slots).get_mut(name).map(|slot| &mut **slot)
    }

    /// For a forecast: supposes that a slot holds `take`, which may be another project's.
    pub fn assume_current(&mut self, name: &Id, take: Take) {
        let slot = self.open_slot(name, take.media.kind());
        slot.take = Some(take.take);
        slot.takes.push(Take { assumed: true, ..take });
    }

    fn add_take(&mut self, name: Id, offset: u64, row: Row) -> Option<()> {
        let (number, hash, media) = (row.take?, row.hash?, row.media?);
        // A call may be of a kind that no slot is, such as `judge`.
        let kind = serde_json::from_value(row.kind?.into()).unwrap_or(media.kind());
        media.format.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(())?;
        let slot = self.open_slot(&name, kind);
        slot.last_take = slot.last_take.max(number);
        if !row.stand_in {
            slot.kind = kind;
        }
        slot.takes.push(Take {
            take: number,
            path: take_path(&name, Some(number), &media.format),
            hash,
            media,
            origin: row.origin,
            model: row.model,
            cost_usd: row.cost_usd.unwrap_or_default(),
            call_id: row.call_id,
            keys: row.key.into_iter().collect(),
            request_key: row.request_key,
            stand_in: row.stand_in,
            gate: None,
            gate_by: Assessor::Local,
            score: None,
            chosen_at: 0,
            picked: false,
            row: offset,
            verdict_row: None,
            assumed: false,
        });
        Some(())
    }
}

impl Derived for Manifest {
    type Entry = Row;

    fn memo() -> &'static Memo<Self> {
        static LAST: Memo<Manifest> = Memo::new(Vec::new());
        &LAST
    }

    fn reflects(&mut self) -> &mut Reflects {
        &mut self.log
    }

    fn apply(&mut self, offset: u64, row: Row) -> Result<()> {
        check_version(row.version, FORMAT)?;
        if row.event.costs() {
            self.spent_usd += row.cost_usd.unwrap_or_default();
        }
        if row.event == Event::Import {
            self.imported_usd = self.spent_usd;
        }
        if row.event == Event::Budget {
            self.budget_usd = row.budget_usd;
        }
        if let Some(key) = row.request_key.clone() {
            if row.take.is_some() {
                self.lost.remove(&key);
                self.parts.remove(&key);
            } else if row.output["span_s"].is_array() {
                self.parts.entry(key).or_default().push(offset);
            } else if row.status == Some(Status::Unknown)
                || (row.status == Some(Status::Error) && row.cost_usd > Some(Usd::ZERO))
            {
                self.lost.insert(key);
            }
        }
        let Some(name) = row.slot.as_ref().and_then(|slot| slot.parse::<Id>().ok()) else { return Ok(()) };
        if row.hash.is_some() {
            self.add_take(name, offset, row);
            return Ok(());
        }
        let Some(slot) = self.slot_mut(&name) else { return Ok(()) };
        slot.last_take = slot.last_take.max(row.take.unwrap_or(0));
        let take = slot.takes.iter_mut().rfind(|take| Some(take.take) == row.take);
        match (row.event, take, &row.verdict) {
            (Event::Verdict, Some(take), Some(verdict)) => {
                (take.gate, take.gate_by, take.verdict_row) = (Some(verdict.gate), verdict.by, Some(offset));
                take.picked &= !(verdict.by == Assessor::Person && verdict.gate == Gate::Fail);
                take.score = verdict.score.or(take.score);
            }
            (Event::Adjust, Some(take), _) => take.cost_usd += row.cost_usd.unwrap_or_default(),
            // The row of the take that was chosen is damaged: the choice before it stands.
            (Event::Select, None, _) if row.take.is_some() => _ = self.unaligned.insert(name),
            (Event::Select, ..) => {
                slot.choose(&name, row);
                self.unaligned.insert(name);
            }
            _ => {}
        }
        Ok(())
    }
}
