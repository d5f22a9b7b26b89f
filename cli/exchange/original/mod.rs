//! Reads what the original ralphy wrote. No other code knows those shapes.

mod fields;
mod library;
mod logs;
mod scenario;
mod scene;
mod takes;

use serde_json::{Value, json};

pub use library::{Registry, carry_references};

use super::tree::Tree;
use crate::calls::Context;
use crate::error::Result;
use crate::textfile;
use crate::workspace::{Log, Project};

/// Names that mean something else to us. Those files are kept, untouched, under `original/`.
fn is_ours(name: &str) -> bool {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    match folder {
        "" => ["scenario.json", "asset-manifest.json", "project.json"].contains(&&*file.to_lowercase()),
        "logs" => file.ends_with(".jsonl"),
        _ => folder == "assets" || name.starts_with("original/"),
    }
}

/// Where a file that is not a take is kept.
fn place(name: &str) -> String {
    if is_ours(name) { format!("original/{name}") } else { name.into() }
}

/// A JSON file's content, or null if it is absent or cannot be read.
fn document(tree: &mut Tree, name: &str) -> Value {
    let read = tree.files.get(name).map(|path| textfile::read(path).and_then(|text| textfile::parse_json(&text)));
    read.unwrap_or(Ok(Value::Null)).unwrap_or_else(|error| {
        tree.leave(name, error);
        Value::Null
    })
}

/// A stored path from the project's folder, though it may start at the workspace or on another machine.
fn rebased(path: &str) -> String {
    let path = format!("/{}", path.replace('\\', "/"));
    let within = path.rsplit_once("/projects/").and_then(|(_, rest)| rest.split_once('/'));
    within.map_or(&path[1..], |(_, rest)| rest).trim_start_matches("./").into()
}

pub fn project(context: &Context, draft: &Project, tree: &mut Tree, registered: &Value) -> Result<()> {
    let (scratch, prompts) = (context.workspace.scratch()?, document(tree, "prompts.json"));
    let holdings = takes::gather(tree, &prompts, &scratch, &context.progress)?;
    let mut log = draft.transcriber(Log::Generations)?;
    logs::calls(tree, &holdings, &mut log)?;
    holdings.commit(draft, &mut log, &context.progress)?;
    log.finish()?;
    logs::notes(draft, tree)?;
    for (name, path) in tree.files.iter().filter(|(name, _)| !holdings.moved(name)) {
        context.progress.check().and_then(|()| draft.receive(path, &place(name)))?;
    }
    if let Some(scenario) = scenario::convert(draft, tree, &holdings, &prompts, registered) {
        draft.write("scenario.json", &format!("{scenario:#}\n"))?;
    }
    if let Some(brief) = registered["brief"].as_str().filter(|_| !tree.files.contains_key("BRIEF.md")) {
        draft.write("BRIEF.md", &format!("{brief}\n"))?;
    }
    if let Some(created_at) = registered["createdAt"].as_str() {
        draft.write("project.json", &format!("{:#}\n", json!({ "version": 1, "created_at": created_at })))?;
    }
    Ok(())
}
