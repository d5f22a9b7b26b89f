//! Takes one call from wherever its job's journal left it to a reply, or to a logged failure.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::{Context, Leg, call_row, log_without_take};
use crate::clock;
use crate::error::{Error, Exit, Result};
use crate::money::Usd;
use crate::platform::crash_point;
use crate::providers::{Charge, Failure, Files, Provider, Reply, Sent, backoff};
use crate::workspace::{CostSource, Event, Job, Row, Status, Step, disk};

const SEND_TRIES: usize = 6;
const POLL_FAILURES: u32 = 3;
const DOWNLOADS: usize = 3;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    Wait,
    /// Return as soon as the provider has the job.
    UntilAccepted,
    /// Look once whether it is done.
    Glance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Unsent,
    Sending,
    Running,
    Received,
}

/// A usable reply, what `check` made of it, and the row that would log it.
pub struct Answered<T> {
    pub checked: T,
    pub row: Row,
}

fn steps_of<'a>(steps: &'a [Step], id: &'a str) -> impl DoubleEndedIterator<Item = &'a Step> {
    steps.iter().filter(move |step| match step {
        Step::Sending { call, .. }
        | Step::Refused { call }
        | Step::Accepted { call, .. }
        | Step::Received { call, .. } => call == id,
        Step::Staged { .. } | Step::Adopted { .. } => false,
    })
}

pub fn stage(steps: &[Step], call_id: &str) -> Stage {
    match steps_of(steps, call_id).next_back() {
        Some(Step::Sending { .. }) => Stage::Sending,
        Some(Step::Accepted { .. }) => Stage::Running,
        Some(Step::Received { .. }) => Stage::Received,
        _ => Stage::Unsent,
    }
}

/// Gives None while the provider is still at work. If the call is over and failed, its row is
/// logged; after any other error the job can be resumed.
pub fn obtain<T>(
    context: &Context,
    job: &mut Job,
    leg: Leg,
    patience: Patience,
    check: impl Fn(&Path) -> Result<T>,
) -> Result<Option<Answered<T>>> {
    if let Some(row) = leg.logged(job, Event::Call).filter(|row| row.status != Some(Status::Ok)) {
        return Err(Error::provider("call_failed", row.error.clone().unwrap_or_default()));
    }
    let (id, files) = (leg.id(job), Files { out: leg.file(job) });
    let mut attempt = Attempt { context, job, leg, id, files, started: clock::micros() };
    loop {
        let last = steps_of(&attempt.job.steps, &attempt.id).next_back().cloned();
        match last {
            Some(Step::Received { reply, at, .. }) => {
                if let Some(answered) = attempt.accept(serde_json::from_value(reply)?, at, &check)? {
                    return Ok(Some(answered));
                }
            }
            Some(Step::Accepted { ticket, .. }) => {
                if patience == Patience::UntilAccepted || !attempt.poll(&ticket, patience)? {
                    return Ok(None);
                }
            }
            Some(Step::Sending { .. }) => {
                let error = Error::provider("outcome_unknown", "the process ended while the request was on its way");
                return attempt.fail(Failure { error, charge: Charge::Unknown });
            }
            _ => attempt.send()?,
        }
    }
}

struct Attempt<'a> {
    context: &'a Context,
    job: &'a mut Job,
    leg: Leg<'a>,
    id: String,
    files: Files,
    started: u64,
}

impl Attempt<'_> {
    fn count(&self, wanted: impl Fn(&Step) -> bool) -> usize {
        steps_of(&self.job.steps, &self.id).filter(|step| wanted(step)).count()
    }

    fn ticket(&self) -> Option<Value> {
        steps_of(&self.job.steps, &self.id)
            .rev()
            .find_map(|step| if let Step::Accepted { ticket, .. } = step { Some(ticket.clone()) } else { None })
    }

    fn sent_at(&self) -> u64 {
        let sending = steps_of(&self.job.steps, &self.id)
            .rev()
            .find_map(|step| if let Step::Sending { at, .. } = step { Some(*at) } else { None });
        sending.unwrap_or(self.started)
    }

    fn row(&self, status: Status, reply: &Reply, ended: u64) -> Row {
        call_row(self.context, self.job, self.leg, status, reply, ended.saturating_sub(self.sent_at()) as f64 / 1000.0)
    }

    fn send(&mut self) -> Result<()> {
        let (context, call) = (self.context, self.leg.call);
        let provider = context.provider(&call.provider)?;
        let configured = context.config()?.providers.get(&*call.provider).and_then(|account| account.concurrency);
        // Speech has a limit of its own at ElevenLabs, so each kind gets its own lanes.
        let lanes =
            if call.is_local() { call.provider.to_string() } else { format!("{}-{}", call.provider, call.task) };
        let limit = configured.or(provider.concurrency(call.task));
        let lane =
            limit.map(|count| context.progress.wait_for(|| context.workspace.try_lane(&lanes, count))).transpose()?;
        context.progress.check()?;
        self.started = clock::micros();
        // A local model that is killed has cost nothing, and leaves nothing to wonder about.
        if !call.is_local() {
            self.job.record(Step::Sending { call: self.id.clone(), at: self.started })?;
            crash_point("sending");
        }
        match send_once(&*provider, self) {
            Ok(Sent::Done(reply)) => self.receive(&reply),
            Ok(Sent::Accepted(ticket)) => self.job.record(Step::Accepted { call: self.id.clone(), ticket }),
            Err(failure) => {
                drop(lane);
                self.retry_or_fail(failure)
            }
        }
    }

    fn retry_or_fail(&mut self, failure: Failure) -> Result<()> {
        let Charge::TryAgain(asked) = failure.charge else { return self.fail(failure) };
        self.job.record(Step::Refused { call: self.id.clone() })?;
        let tries = self.count(|step| matches!(step, Step::Refused { .. }));
        if tries >= SEND_TRIES || asked > Some(LONGEST_RETRY_AFTER) {
            return self.fail(Failure { error: Error { transient: true, ..failure.error }, ..failure });
        }
        self.context.progress.sleep(backoff(tries as u32, asked))
    }

    fn receive(&mut self, reply: &Reply) -> Result<()> {
        disk::sync(&self.files.out)?;
        self.job.record(Step::Received {
            call: self.id.clone(),
            reply: serde_json::to_value(reply)?,
            at: clock::micros(),
        })?;
        crash_point("received");
        Ok(())
    }

    /// Tells whether the job has moved on.
    fn poll(&mut self, ticket: &Value, patience: Patience) -> Result<bool> {
        let (provider, mut failures) = (self.context.provider(&self.leg.call.provider)?, 0);
        loop {
            match provider.poll(ticket, &self.files) {
                Ok(Some(reply)) => return self.receive(&reply).map(|()| true),
                Ok(None) if patience == Patience::Glance => return Ok(false),
                Ok(None) => failures = 0,
                Err(Failure { error, charge: Charge::Pending }) => {
                    failures += 1;
                    if failures == POLL_FAILURES || patience == Patience::Glance || error.exit != Exit::Provider {
                        let message = format!("{error} (the job is safe at the provider)");
                        let hint = format!("ralphy job wait {}", self.job.project.id);
                        return Err(Error { message, transient: true, ..error }.hint(hint));
                    }
                }
                Err(failure) => return self.retry_or_fail(failure).map(|()| true),
            }
            // Polling then adds at most a twentieth to the wait, however long the job takes.
            let age = Duration::from_micros(clock::micros().saturating_sub(self.sent_at()));
            self.context.progress.sleep((age / 20).clamp(Duration::from_millis(100), Duration::from_secs(15)))?;
        }
    }

    /// Gives None if the result is to be downloaded again.
    fn accept<T>(&mut self, reply: Reply, at: u64, check: &impl Fn(&Path) -> Result<T>) -> Result<Option<Answered<T>>> {
        let error = match check(&self.files.out) {
            Ok(checked) => return Ok(Some(Answered { checked, row: self.row(Status::Ok, &reply, at) })),
            // The trouble is on our side, such as a missing ffmpeg, and the reply is worth keeping.
            Err(error) if error.exit != Exit::Input || self.leg.logged(self.job, Event::Call).is_some() => {
                return Err(error);
            }
            Err(error) => error,
        };
        let downloads = self.count(|step| matches!(step, Step::Received { .. }));
        if let Some(ticket) = self.ticket().filter(|_| downloads < DOWNLOADS) {
            self.job.record(Step::Accepted { call: self.id.clone(), ticket })?;
            return self.context.progress.sleep(backoff(downloads as u32, None)).map(|()| None);
        }
        let error =
            Error::provider("bad_reply", format!("what {} sent cannot be used: {error}", self.leg.call.provider))
                .hint("try again, or use another model");
        self.fail(Failure { error, charge: reply.billed_usd.map_or(Charge::Unknown, Charge::Billed) })
    }

    fn fail<T>(&mut self, Failure { mut error, charge }: Failure) -> Result<T> {
        let billed_usd = if let Charge::Billed(usd) = charge { Some(usd) } else { None };
        let unknown = charge == Charge::Unknown && !self.leg.call.is_local();
        let status = if unknown { Status::Unknown } else { Status::Error };
        let mut row = self.row(status, &Reply { billed_usd, ..Reply::default() }, clock::micros());
        // Providers cannot list jobs, so this id is the only way left to ask after the result.
        if let Some(id) = self.ticket().as_ref().and_then(|ticket| ticket["id"].as_str()) {
            row.output["job_id"] = id.into();
            error.message += &format!(" (job {id})");
        }
        if unknown {
            error.message +=
                &format!("; it may have been billed, so it is logged at {}", row.cost_usd.unwrap_or_default());
            error.hint.get_or_insert("ask again if you still want it; it is not resent unasked".into());
        } else if billed_usd.is_none() {
            (row.cost_usd, row.cost_source) = (Some(Usd::ZERO), Some(CostSource::Estimated));
        }
        row.error = Some(error.message.clone());
        log_without_take(self.context, self.job, self.leg, row)?;
        Err(error)
    }
}

#[expect(clippy::disallowed_methods)]
fn send_once(provider: &dyn Provider, attempt: &Attempt) -> Result<Sent, Failure> {
    provider.send(attempt.leg.call, &attempt.files)
}
