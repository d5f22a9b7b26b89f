//! Drafts a project's lessons from its log: what was turned down, what was wasted, and who overruled what.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::error::{Result, excerpt};
use crate::money::Usd;
use crate::workspace::{Assessor, Event, Gate, Log, Project, Row, Status};

/// Of each list. The log has the rest.
const MOST_LISTED: usize = 40;

#[derive(Default, Serialize)]
pub struct Postmortem {
    pub spent_usd: Usd,
    /// On takes that are not current, their judging, and calls that gave no take.
    pub wasted_usd: Usd,
    pub rejected: Vec<String>,
    pub superseded: Vec<String>,
    pub failed_calls: Vec<String>,
    pub overrides: Vec<String>,
}

fn describe_override(row: &Row) -> Option<String> {
    let (slot, why) = (row.slot.as_deref().unwrap_or_default(), row.note.as_deref().unwrap_or("no reason given"));
    let line = match row.event {
        Event::Select if row.picked => format!("`{slot}` take {} was picked: {why}", row.take?),
        Event::Budget => format!("The cap was set to {}: {why}", row.budget_usd?),
        _ => format!("`{slot}` was drawn with no reference: {}", row.no_ref_consent.as_ref()?),
    };
    Some(excerpt(&line, 300))
}

impl Postmortem {
    pub fn of(project: &Project) -> Result<Self> {
        let manifest = project.manifest()?;
        let (mut found, mut by_job) =
            (Self { spent_usd: manifest.spent_usd, ..Self::default() }, BTreeMap::<String, Usd>::new());
        project.log(Log::Generations).scan(0..u64::MAX, |offset, line| {
            let Ok(row) = serde_json::from_slice::<Row>(line) else { return Ok(()) };
            // The cap that a project starts with overrules nothing.
            found.overrides.extend(describe_override(&row).filter(|_| offset > 0));
            let cost = row.cost_usd.filter(|_| row.event.costs()).unwrap_or_default();
            if row.status.is_some_and(|status| status != Status::Ok) {
                let (slot, error) = (row.slot.unwrap_or_default(), excerpt(&row.error.unwrap_or_default(), 200));
                found.failed_calls.push(format!(
                    "`{slot}` on {}, {}: {error}",
                    row.model.or(row.endpoint).unwrap_or_default(),
                    cost.for_reading()
                ));
                found.wasted_usd += cost;
            } else if let Some(call) = row.call_id.filter(|_| cost != Usd::ZERO) {
                *by_job.entry(call.split('-').next().unwrap_or_default().into()).or_default() += cost;
            }
            Ok(())
        })?;
        for (name, slot) in manifest.slots.iter() {
            for take in slot.takes.iter().filter(|take| slot.take != Some(take.take) && !take.stand_in) {
                let cost = take.call_id.as_ref().and_then(|call| by_job.get(call)).copied().unwrap_or(take.cost_usd);
                let prompt =
                    project.row_at(take.row)?.prompt().map(|prompt| format!(" Asked: “{}”", excerpt(prompt, 140)));
                let (line, prompt) = (
                    format!("`{name}` take {} ({}, {})", take.take, take.maker(), cost.for_reading()),
                    prompt.unwrap_or_default(),
                );
                found.wasted_usd += cost;
                if take.gate == Some(Gate::Fail) {
                    let verdict = project.verdict(take)?;
                    let why = verdict.findings.into_iter().map(|finding| finding.message).next().or(verdict.note);
                    let by = match verdict.by {
                        Assessor::Local => "a check",
                        Assessor::Judge => "the judge",
                        Assessor::Person => "a person",
                    };
                    found.rejected.push(format!(
                        "{line}, by {by}: {}.{prompt}",
                        excerpt(why.as_deref().unwrap_or("no reason given"), 200)
                    ));
                } else if cost > Usd::ZERO {
                    found.superseded.push(format!("{line}.{prompt}"));
                }
            }
        }
        Ok(found)
    }

    pub fn text(&self, project: &Project) -> String {
        let (spent, wasted) = (self.spent_usd.for_reading(), self.wasted_usd.for_reading());
        let brief = project.brief().map(|brief| format!("Brief: {}\n\n", excerpt(&brief, 300))).unwrap_or_default();
        let mut text =
            format!("# Lessons from {}\n\n{brief}Of {spent} spent, {wasted} is not in the video.\n", project.id);
        let sections = [
            ("Rejected takes", &self.rejected),
            ("Bought, then replaced", &self.superseded),
            ("Calls that gave no take", &self.failed_calls),
            ("Overrides", &self.overrides),
        ];
        for (heading, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            let _ = write!(text, "\n## {heading}\n\n");
            lines.iter().take(MOST_LISTED).for_each(|line| _ = writeln!(text, "- {line}"));
            if lines.len() > MOST_LISTED {
                let _ = writeln!(text, "- And {} more.", lines.len() - MOST_LISTED);
            }
        }
        text
    }
}
