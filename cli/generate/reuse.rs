//! Takes that another slot has already. They come with their verdicts, at no cost.

use std::path::PathBuf;

use serde_json::json;

use super::start::open;
use super::work::{Work, take_file};
use super::{Outcome, choose, finish};
use crate::calls::{Context, Patience};
use crate::error::Result;
use crate::hash::Hash;
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::{Event, Gate, Job, Origin, Project, Row, Take, Verdict, disk, id_by_age};

/// A take that was checked once, for any number of slots to link.
pub struct Loan {
    file: PathBuf,
    row: Row,
    verdict: Verdict,
}

impl Loan {
    /// Links the take to `file`, which is in a scratch folder.
    pub fn of(owner: &Project, slot: &Id, take: &Take, file: PathBuf) -> Result<Self> {
        owner.pin(slot, take, &file)?;
        let Row { provider, model, kind, input, mut output, hash, media, request_key, .. } = owner.row_at(take.row)?;
        output["reused_from"] = json!({ "project": owner.id, "slot": slot, "take": take.take });
        let row = Row { provider, model, kind, input, output, hash, media, request_key, ..Row::default() };
        Ok(Self { file, row, verdict: owner.verdict(take)? })
    }
}

pub struct Reuse<'a> {
    pub loan: &'a Loan,
    pub slot: &'a Id,
    pub key: Hash,
    pub origin: Origin,
    pub stand_in: bool,
    /// If it is to be current whatever its verdict: why, and the request that it then answers.
    pub pick: Option<(String, Option<Hash>)>,
}

impl Reuse<'_> {
    fn row(&self) -> Row {
        let Row { version, timestamp, event, slot, .. } = Row::about(Event::Reuse, self.slot, None);
        let (key, origin, stand_in, cost_usd) = (Some(self.key.clone()), self.origin, self.stand_in, Some(Usd::ZERO));
        Row { version, timestamp, event, slot, key, origin, stand_in, cost_usd, ..self.loan.row.clone() }
    }

    pub fn commit(&self, context: &Context, project: &Project) -> Result<Outcome> {
        let job = Job::create(&project.books()?, self.slot, Some(self.key.clone()))?;
        let job = open(job, |job| {
            disk::link(&self.loan.file, &job.file(&take_file()))?;
            project.announce(&self.key)?;
            Ok(Work::Add { row: self.row().into(), verdict: self.loan.verdict.clone() })
        })?;
        let outcome = finish(context, job, Patience::Wait)?;
        if let Some(((reason, key), number)) = self.pick.clone().zip(outcome.take) {
            choose::pick(project, self.slot, number, key, &reason)?;
        }
        Ok(outcome)
    }

    /// As [`Self::commit`] of each, for a project that is still being built aside.
    pub fn found(project: &Project, takes: &[Self]) -> Result<()> {
        takes.iter().try_for_each(|take| project.announce(&take.key))?;
        let asked_at = crate::clock::micros();
        project.books()?.found(takes.iter().map(|take| {
            let (about, verdict) = (|event| Row::about(event, take.slot, None), &take.loan.verdict);
            let (picked, (note, key)) = (take.pick.is_some(), take.pick.clone().unzip());
            let choice = Row { asked_at, picked, note, key: key.flatten(), ..about(Event::Select) };
            let rows = [take.row(), Row { verdict: Some(verdict.clone()), ..about(Event::Verdict) }];
            let rows = rows.into_iter().chain((picked || verdict.gate != Gate::Fail).then_some(choice));
            let call_id = Some(id_by_age().to_string());
            (take.slot, &*take.loan.file, rows.map(|row| Row { call_id: call_id.clone(), ..row }).collect())
        }))
    }
}
