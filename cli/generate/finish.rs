//! Takes a job from wherever it stands to its end: call, commit, gate, choose, close.
//!
//! Every step first looks whether it is already logged, so running this again after a kill loses
//! and doubles nothing.

use std::path::Path;

use super::work::{Order, Work, take_file};
use super::{Outcome, choose, discard, parts};
use crate::calls::{self, Answered, Context, Leg, Patience, Stage};
use crate::error::{Error, Exit, Result};
use crate::gates::{self, judge};
use crate::hash::Hash;
use crate::media::{Inspection, inspect, still};
use crate::platform::crash_point;
use crate::providers::Role;
use crate::workspace::{Event, Gate, Job, Log, Origin, Row, Status, Verdict, disk};

/// Gives the outcome, which is "running" if `patience` ran out first. On an error the job is
/// closed if nothing more can come of it, and else left to be resumed.
pub fn finish(context: &Context, mut job: Job, patience: Patience) -> Result<Outcome> {
    let work = Work::of(&job.card)?;
    let _task = context.progress.task(job.card.slot.to_string(), None);
    let done = match &work {
        Work::Generate(order) => generate(context, &mut job, order, patience),
        Work::Add { row, verdict } => add(&mut job, row, verdict).map(|()| true),
        Work::Score { take, order } => {
            let file = job.file(&take_file());
            inspect(&file, None).and_then(|found| assess(context, &mut job, order, *take, &file, &found)).map(|()| true)
        }
    };
    let (project, card, rows) = (job.project.clone(), job.card.clone(), job.rows.clone());
    match &done {
        Ok(true) => discard(job)?,
        Err(_) if is_dead_end(&job, &work) => discard(job)?,
        _ => {}
    }
    match done {
        Err(error) if matches!(error.exit, Exit::Running | Exit::Interrupted) && project.has_job(&card.id) => {
            let message = format!("{}: {error}; its job is safe", card.slot);
            Err(Error { message, ..error }.hint(format!("ralphy job wait {}", project.id)))
        }
        Err(error) => Err(error.at(&card.slot)),
        Ok(_) => Outcome::of(&project, &card, &rows),
    }
}

/// Nothing was sent, or a call that the take needs has failed.
pub(super) fn is_dead_end(job: &Job, work: &Work) -> bool {
    let legs = match work {
        Work::Generate(order) => order.part_legs(),
        Work::Score { .. } => work.legs(),
        Work::Add { .. } => return false,
    };
    let failed = |leg: &Leg| leg.logged(job, Event::Call).is_some_and(|row| row.status != Some(Status::Ok));
    legs.iter().any(failed) || legs.iter().all(|leg| calls::stage(&job.steps, &leg.id(job)) == Stage::Unsent)
}

fn generate(context: &Context, job: &mut Job, order: &Order, patience: Patience) -> Result<bool> {
    let (legs, main) = (order.part_legs(), order.main()?);
    let kind = main.call.task.kind();
    let mut last = None;
    for leg in &legs {
        let Some(answered) = calls::obtain(context, job, *leg, patience, |file| inspect(file, Some(kind)))? else {
            return Ok(false);
        };
        if leg.suffix.is_empty() {
            last = Some(answered);
        } else {
            let row = parts::with_words(job, *leg, answered.row)?;
            calls::log_without_take(context, job, *leg, row)?;
        }
    }
    let Answered { checked: mut found, row } =
        last.ok_or_else(|| Error::input("bad_job", "a job has no call for its take"))?;
    let mut file = main.file(job);
    if let Some(joined) = parts::join(job, order)? {
        (found, file) = (inspect(&joined, Some(kind))?, joined);
    }
    crash_point("checked");
    let Order { key, stand_in, note, no_ref_consent, .. } = order.clone();
    let (hash, media) = (Some(Hash::of_file(&file)?), Some(found.info.clone()));
    let row = Row { hash, media, key, stand_in, note, no_ref_consent, ..row };
    calls::log(context, job, main, row, |books, job, row| books.commit(job, &file, row))?;
    crash_point("committed");
    let take = main
        .logged(job, Event::Call)
        .and_then(|row| row.take)
        .ok_or_else(|| Error::bug("a committed take has no number"))?;
    assess(context, job, order, take, &file, &found).map(|()| true)
}

fn assess(context: &Context, job: &mut Job, order: &Order, take: u32, file: &Path, found: &Inspection) -> Result<()> {
    if let Some(verdict) = job.rows.iter().find_map(|row| row.verdict.clone()) {
        return choose::conclude(job, take, &verdict);
    }
    let call = order.main()?.call;
    let first_frame =
        call.inputs.iter().find(|input| input.role == Role::FirstFrame).map(|input| job.file(&input.file));
    let checked = match gates::take::check(file, found, call, first_frame.as_deref()) {
        // It opened, and breaks further in. The take is kept and failed like any other bad one.
        Err(error) if error.exit == Exit::Input => gates::take::undecodable(&error),
        checked => checked?,
    };
    let mut verdict =
        Verdict { gate: gates::outcome(&checked.findings), findings: checked.findings, ..Verdict::default() };
    let unscored =
        |why: String| Verdict { gate: Gate::Unscored, note: Some(format!("not judged: {why}")), ..Verdict::default() };
    match (verdict.gate, order.judge_leg(), &order.unjudged) {
        (Gate::Pass, Some(leg), _) => {
            for (input, picture) in leg.call.inputs.iter().zip(&checked.pictures) {
                disk::fill(&job.file(&input.file), still::for_sending(picture)?)?;
            }
            verdict = match ask_judge(context, job, leg) {
                Err(error) if matches!(error.exit, Exit::Interrupted | Exit::Running) => return Err(error),
                Err(error) if calls::is_open(job, leg) => return Err(error),
                answer => answer.unwrap_or_else(|error| unscored(error.message)),
            };
        }
        (Gate::Pass, None, Some(why)) => verdict = unscored(why.clone()),
        _ => {}
    }
    verdict.findings =
        gates::take::place(verdict.findings, &job.project.id, &job.card.slot, order.scene.as_ref(), call);
    choose::conclude(job, take, &verdict)
}

fn ask_judge(context: &Context, job: &mut Job, leg: Leg) -> Result<Verdict> {
    let answered = calls::obtain(context, job, leg, Patience::Wait, |file| judge::verdict(&fs_err::read(file)?))?;
    let Answered { checked, row } = answered.ok_or_else(|| Error::bug("the judge was not waited for"))?;
    calls::log_without_take(context, job, leg, row).map(|()| checked)
}

fn add(job: &mut Job, row: &Row, verdict: &Verdict) -> Result<()> {
    let (project, id) = (job.project.clone(), job.card.id.to_string());
    if job.rows.is_empty() {
        let file = job.file(&take_file());
        let row = project.books()?.commit(job, &file, Row { call_id: Some(id.clone()), ..row.clone() })?;
        job.rows.push(row);
    }
    let row = job.rows[0].clone();
    let resumed = job.steps.iter().any(|step| matches!(step, crate::workspace::Step::Adopted { .. }));
    let noted = || {
        project
            .log(Log::UserAssets)
            .read::<Row>(0..u64::MAX)
            .is_ok_and(|notes| notes.iter().any(|note| note.call_id == row.call_id))
    };
    if row.event == Event::Add && row.origin != Origin::Generated && !(resumed && noted()) {
        let entry = serde_json::json!({
            "kind": row.kind, "source": row.input["source"], "slot": row.slot, "take": row.take, "hash": row.hash,
            "note": row.note, "call_id": id,
        });
        project.note(Log::UserAssets, entry)?;
    }
    choose::conclude(job, row.take.unwrap_or_default(), verdict)
}
