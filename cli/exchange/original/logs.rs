//! Rewrites the three logs a line at a time. File order is kept, since timestamps cannot be trusted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fields::Fields;
use super::rebased;
use super::takes::Holdings;
use crate::error::{Result, counted, excerpt};
use crate::exchange::tree::Tree;
use crate::money::Usd;
use crate::workspace::transfer::Transcriber;
use crate::workspace::{CostSource, Event, Journal, Log, Project, Row};

const LONGEST_TEXT: usize = 20_000;

/// Logs hold no base64.
fn shorten(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > LONGEST_TEXT || text.contains(";base64,") => {
            let start = text.split_once(";base64,").map_or(&**text, |(start, _)| start);
            *text = format!("{} ({} bytes in original/logs)", excerpt(start, 200), text.len());
        }
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}

fn read(tree: &mut Tree, name: &str, mut visit: impl FnMut(Value) -> Result<()>) -> Result<()> {
    let (Some(path), mut damaged) = (tree.files.get(name), 0) else { return Ok(()) };
    Journal(path.clone()).scan(0..u64::MAX, |_, line| {
        // Field by field: a prompt that JavaScript cut in the middle of an emoji must not lose its row's cost.
        let Ok(fields) = serde_json::from_str::<BTreeMap<String, Box<RawValue>>>(&String::from_utf8_lossy(line)) else {
            damaged += 1;
            return Ok(());
        };
        let values = fields
            .into_iter()
            .map(|(name, raw)| (name, serde_json::from_str(raw.get()).unwrap_or_else(|_| json!(raw.get()))));
        let mut row = Value::Object(values.collect());
        shorten(&mut row);
        visit(row)
    })?;
    if damaged > 0 {
        tree.leave(
            format!("{} of {name}", counted(damaged, "line")),
            "not JSON in UTF-8, so any cost there is not in the total",
        );
    }
    Ok(())
}

/// No call is tied to a take: a row names the plain file, whose bytes may since have been replaced.
pub fn calls(tree: &mut Tree, holdings: &Holdings, log: &mut Transcriber) -> Result<()> {
    let mut named = BTreeSet::new();
    read(tree, "logs/generations.jsonl", |row| {
        let mut old = Fields(row);
        let local = old.text("output.local").map(|path| rebased(&path));
        let cost_usd = old.take("cost_usd", Usd::from_json);
        let mut row = json!(Row {
            timestamp: old.text("timestamp").unwrap_or_default(),
            provider: old.text("provider"),
            endpoint: old.text("endpoint"),
            model: old.text("model"),
            kind: old.text("kind"),
            slot: old.text("slot").or_else(|| Some(holdings.holding(local.as_ref()?)?.slot.to_string())),
            status: old.take("status", |status| serde_json::from_value(status.clone()).ok()),
            error: old.text("error"),
            latency_ms: old.number("latency_ms"),
            // It took them from a price table, never from a bill.
            cost_source: cost_usd.map(|_| CostSource::Estimated),
            cost_usd,
            input: old.any("input"),
            output: old.any("output"),
            note: old.text("note"),
            ..Row::new(Event::Call)
        });
        if let Some(local) = local {
            row["output"]["local"] = json!(local);
            named.insert(local);
        }
        // Apart, so that a name which we also use cannot be taken for ours.
        for (name, value) in old.0.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            row["original"][name] = value.clone();
        }
        log.add(&row)
    })?;
    for name in named {
        if !tree.files.contains_key(&name) {
            tree.leave(name, "the log names it, and it is not in the project's folder");
        }
    }
    Ok(())
}

/// What the user said and brought.
pub fn notes(draft: &Project, tree: &mut Tree) -> Result<()> {
    for (log, name) in [(Log::UserPrompts, "logs/user-prompts.jsonl"), (Log::UserAssets, "logs/user-assets.jsonl")] {
        let mut log = draft.transcriber(log)?;
        read(tree, name, |mut row| {
            row["version"] = 1.into();
            if let Some(path) = row["dest"].as_str().map(rebased) {
                row["dest"] = path.into();
            }
            log.add(&row)
        })?;
        log.finish()?;
    }
    Ok(())
}
