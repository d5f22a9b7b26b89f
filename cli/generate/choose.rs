//! Which take of a slot is current.

use crate::error::Result;
use crate::hash::Hash;
use crate::id::Id;
use crate::workspace::{Assessor, Books, Event, Gate, Job, Project, Row, Verdict};

/// Logs a job's verdict, and makes its take current if it has earned that.
pub(super) fn conclude(job: &mut Job, number: u32, verdict: &Verdict) -> Result<()> {
    let (project, slot) = (job.project.clone(), job.card.slot.clone());
    let mut books = project.books()?;
    let logged = |job: &Job, event| job.rows.iter().any(|row| row.event == event);
    let append = |books: &mut Books, job: &mut Job, row: Row| {
        let row = Row { call_id: Some(job.card.id.to_string()), ..row };
        books.append(&row).map(|()| job.rows.push(row))
    };
    let before = books.manifest.take(&project.id, &slot, Some(number))?.clone();
    // A judge that could not run says nothing against a verdict there already is, and a person's word stands.
    let overruled = before.gate.is_some() && (verdict.gate == Gate::Unscored || before.gate_by == Assessor::Person);
    if !logged(job, Event::Verdict) && !overruled {
        append(
            &mut books,
            job,
            Row { verdict: Some(verdict.clone()), ..Row::about(Event::Verdict, &slot, Some(number)) },
        )?;
    }
    if logged(job, Event::Select) {
        return Ok(());
    }
    let held = books.manifest.slot(&project.id, &slot)?;
    let take = books.manifest.take(&project.id, &slot, Some(number))?;
    let made_here = take.call_id.as_deref() == Some(&*job.card.id);
    // Variants are asked for at the same moment, and then the higher score wins.
    let rank = |at: u64, score: Option<f64>| (at, score.unwrap_or(0.0));
    let newest =
        rank(job.card.asked_at, take.score) > rank(held.chosen_at, held.current().and_then(|current| current.score));
    let row = match (take.passed() && !take.stand_in, held.take) {
        (true, _) if made_here && newest => {
            Row { asked_at: job.card.asked_at, ..Row::about(Event::Select, &slot, Some(number)) }
        }
        (true, None) if !made_here => books.selection(&slot, Some(number), "it passed when scored again"),
        (false, Some(current)) if current == number && !take.picked => {
            books.selection(&slot, None, "it failed when scored again")
        }
        _ => return Ok(()),
    };
    append(&mut books, job, row)
}

/// Makes an earlier take current again, because the scenario asks for it again.
pub fn reselect(project: &Project, slot: &Id, take: u32) -> Result<()> {
    let mut books = project.books()?;
    if books.manifest.current(slot).is_some_and(|current| current.take == take) {
        return Ok(());
    }
    books.append(&books.selection(slot, Some(take), "the scenario asks for it"))
}

/// Makes a take current whatever its verdict, and has it count as the answer to the slot's present `key`.
pub fn pick(project: &Project, slot: &Id, take: u32, key: Option<Hash>, reason: &str) -> Result<()> {
    let mut books = project.books()?;
    books.manifest.take(&project.id, slot, Some(take))?;
    books.append(&Row { picked: true, key, ..books.selection(slot, Some(take), reason) })
}

/// Records a person's verdict. A rejected take stops being current; an approved one fills an empty slot.
pub fn rule(project: &Project, slot: &Id, number: u32, gate: Gate, note: Option<String>) -> Result<()> {
    let mut books = project.books()?;
    let stand_in = books.manifest.take(&project.id, slot, Some(number))?.stand_in;
    let verdict = Verdict { gate, by: Assessor::Person, note, ..Verdict::default() };
    let current = books.manifest.current(slot).map(|take| take.take);
    // In this order, a kill between the two rows never leaves a rejected take current.
    if gate == Gate::Fail && current == Some(number) {
        books.append(&books.selection(slot, None, "rejected"))?;
    }
    books.append(&Row { verdict: Some(verdict), ..Row::about(Event::Verdict, slot, Some(number)) })?;
    if gate == Gate::Pass && current.is_none() && !stand_in {
        books.append(&books.selection(slot, Some(number), "approved"))?;
    }
    Ok(())
}
