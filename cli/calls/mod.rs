//! The only way to a model: price, reserve, record, send, log.

mod attempt;
mod context;

pub use attempt::{Answered, Patience, Stage, obtain, stage};
pub use context::Context;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::money::Usd;
use crate::platform::crash_point;
use crate::providers::{Call, Model, Reply};
use crate::scenario::Aspect;
use crate::workspace::{Books, CostSource, Event, Job, Row, Status};

/// The suffix of the call that scores a job's take.
pub const JUDGE: &str = "-judge";

/// One of a job's calls. A take's own call has the job's id; others add a suffix to it.
#[derive(Clone, Copy)]
pub struct Leg<'a> {
    pub suffix: &'a str,
    pub call: &'a Call,
}

impl Leg<'_> {
    pub fn id(&self, job: &Job) -> String {
        format!("{}{}", job.card.id, self.suffix)
    }

    /// Where its reply is kept until the job closes.
    pub fn file(&self, job: &Job) -> std::path::PathBuf {
        job.file(&crate::id::Id::slug(&format!("reply{}", self.suffix)))
    }

    pub fn logged<'a>(&self, job: &'a Job, event: Event) -> Option<&'a Row> {
        let id = Some(self.id(job));
        job.rows.iter().find(|row| row.event == event && row.call_id == id)
    }
}

/// Checks a call against its model's limits and prices it. `ceiling` bounds a call with no known price.
pub fn price(mut call: Call, model: &Model, frame: Aspect, ceiling: Option<Usd>) -> Result<Call> {
    model.conform(&mut call, frame)?;
    model.quote(&mut call);
    call.bound_usd = call.bound_usd.or(ceiling);
    Ok(call)
}

pub fn bound(call: &Call) -> Result<Usd> {
    call.bound_usd.ok_or_else(|| {
        Error::input(
            "price_unknown",
            format!("the price of {} is not known, so it cannot be held to a cap", call.model),
        )
        .hint("run `ralphy models refresh`, or add --max-usd with the most that one such call may cost")
    })
}

/// Sets aside the most that the legs can cost, against every cap, or fails having set aside nothing.
pub fn reserve(job: &Job, legs: &[Leg]) -> Result<()> {
    let owed = legs.iter().filter(|leg| !leg.call.is_local() && leg.logged(job, Event::Call).is_none());
    let owed = owed.map(|leg| Ok((leg.id(job), bound(leg.call)?))).collect::<Result<Vec<_>>>()?;
    if !owed.is_empty() {
        let books = job.project.books()?;
        job.project.workspace.ledger()?.reserve(&job.project, &books.manifest, &job.card.id, &owed)?;
        crash_point("reserved");
    }
    Ok(())
}

/// Turns what the legs have logged into spend, and frees the rest. Safe to repeat.
pub fn settle(job: &Job, legs: &[Leg]) -> Result<()> {
    let paid: Vec<_> = legs.iter().filter(|leg| !leg.call.is_local()).collect();
    if paid.is_empty() {
        return Ok(());
    }
    let mut ledger = job.project.workspace.ledger()?;
    paid.into_iter().try_for_each(|leg| {
        let rows = [Event::Call, Event::Adjust].into_iter().filter_map(|event| leg.logged(job, event));
        ledger.settle(&leg.id(job), rows.filter_map(|row| row.cost_usd).sum())
    })
}

/// Appends a leg's row with `append`, and settles it while the project is still locked, so that
/// no other call sees its cost twice.
pub fn log(
    context: &Context,
    job: &mut Job,
    leg: Leg,
    row: Row,
    append: impl FnOnce(&mut Books, &mut Job, Row) -> Result<Row>,
) -> Result<()> {
    let late_bill = awaits_bill(&row);
    if leg.logged(job, Event::Call).is_none() {
        let project = job.project.clone();
        let mut books = project.books()?;
        let row = append(&mut books, job, row)?;
        context.count(&row);
        job.rows.push(row);
        if !late_bill {
            return settle(job, &[leg]);
        }
    }
    if late_bill && leg.logged(job, Event::Adjust).is_none() {
        adjust(context, job, leg)?;
    }
    settle(job, &[leg])
}

pub fn log_without_take(context: &Context, job: &mut Job, leg: Leg, row: Row) -> Result<()> {
    log(context, job, leg, row, |books, _, row| books.append(&row).map(|()| row))
}

fn awaits_bill(row: &Row) -> bool {
    row.cost_source == Some(CostSource::Estimated) && row.output["generation_id"].is_string()
}

/// Replaces an estimate with the provider's bill, as a signed difference.
fn adjust(context: &Context, job: &mut Job, leg: Leg) -> Result<()> {
    let Some(call) = leg.logged(job, Event::Call).cloned() else { return Ok(()) };
    let reply = Reply { details: call.output.as_object().cloned().unwrap_or_default(), ..Reply::default() };
    let Some(billed) = context.provider(&leg.call.provider).ok().and_then(|provider| provider.late_bill(&reply)) else {
        return Ok(());
    };
    let Row { call_id, provider, model, kind, slot, take, cost_usd, .. } = call;
    let (cost_usd, cost_source) = (Some(billed - cost_usd.unwrap_or_default()), Some(CostSource::Billed));
    let row = Row { call_id, provider, model, kind, slot, take, cost_usd, cost_source, ..Row::new(Event::Adjust) };
    job.project.books()?.append(&row)?;
    context.count(&row);
    job.rows.push(row);
    Ok(())
}

/// The row of a call that was answered, or else of one that ended as `status`.
fn call_row(context: &Context, job: &Job, leg: Leg, status: Status, reply: &Reply, latency_ms: f64) -> Row {
    let call = leg.call;
    let mut input = json!(call.options);
    input["prompt"] = call.prompt.as_str().into();
    if !call.inputs.is_empty() {
        let described =
            call.inputs.iter().map(|input| json!({ "role": input.role, "slot": input.slot, "hash": input.hash }));
        input["inputs"] = described.collect();
    }
    let mut output = Value::Object(reply.details.clone());
    if let Some(words) = &reply.words {
        output["words"] = json!(words);
    }
    let billed = if call.is_local() { Some(Usd::ZERO) } else { reply.billed_usd };
    Row {
        call_id: Some(leg.id(job)),
        provider: Some(call.provider.to_string()),
        endpoint: Some(context.provider(&call.provider).map_or(call.model.clone(), |provider| provider.endpoint(call))),
        model: Some(call.model.clone()),
        kind: Some(call.task.to_string()),
        status: Some(status),
        latency_ms: Some(latency_ms.round()),
        cost_usd: billed.or(call.estimate_usd).or(call.bound_usd),
        cost_source: Some(if billed.is_some() { CostSource::Billed } else { CostSource::Estimated }),
        input,
        output,
        request_key: job.card.request_key.clone().filter(|_| leg.suffix != JUDGE),
        ..Row::about(Event::Call, &job.card.slot, None)
    }
}

/// Whether the leg was sent and its end is not yet logged.
pub fn is_open(job: &Job, leg: Leg) -> bool {
    stage(&job.steps, &leg.id(job)) != Stage::Unsent && leg.logged(job, Event::Call).is_none()
}
