//! Takes that no model made: the user's own files, and edits.

use std::path::Path;

use serde_json::json;

use super::start::open;
use super::work::{Work, take_file};
use super::{Outcome, finish};
use crate::calls::{Context, Patience};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::{Area, Inspection, inspect, still};
use crate::scenario::Kind;
use crate::workspace::{Event, Gate, Job, Origin, Project, Row, Verdict, disk};

pub struct Brought<'a> {
    pub file: &'a Path,
    /// What the logs call it. Never a path outside the project, which would mean nothing elsewhere.
    pub name: &'a str,
    pub kind: Option<Kind>,
    pub origin: Origin,
    pub note: Option<String>,
}

/// Copies a file in as a new take. It need only be usable: a flat colour or a silent clip may be wanted.
pub fn bring(context: &Context, project: &Project, slot: &Id, brought: Brought) -> Result<Outcome> {
    let Brought { file, name, kind, origin, note } = brought;
    // Judged where it is, so that a bad or huge file is refused before anything is copied.
    let before = fs_err::metadata(file)?;
    let playable = context.playable(file).map_err(|error| error.at(name))?;
    let Inspection { mut info, still, .. } = inspect(&playable.path, kind).map_err(|error| error.at(name))?;
    let job = Job::create(&project.books()?, slot, None)?;
    let job = open(job, |job| {
        let copy = job.file(&take_file());
        disk::copy(file, &copy)?;
        let after = fs_err::metadata(file)?;
        if (before.len(), before.modified()?) != (after.len(), after.modified()?) {
            return Err(Error::input("file_changed", format!("{name} changed while it was read"))
                .hint("wait until it is saved, and run the command again"));
        }
        let original = Hash::of_file(&copy)?;
        let mut hash = original.clone();
        // Kept as PNG, so that the project opens in a browser and on a machine without libheif.
        if let Some(photo) = still.filter(|_| matches!(info.format.as_str(), "heic" | "avif")) {
            let png = still::png(&photo.within(Area::WHOLE, u32::MAX)?)?;
            (hash, info.format) = (Hash::of_bytes(&png), "png".into());
            disk::fill(&copy, png)?;
        }
        if playable.is_converted() {
            hash = disk::copy(&playable.path, &copy).and_then(|()| Ok(Hash::of_file(&copy)?))?;
        }
        disk::sync(&copy)?;
        let row = Row {
            kind: Some(kind.unwrap_or(info.kind()).to_string()),
            input: json!({ "source": name }),
            key: (origin == Origin::File).then_some(original),
            hash: Some(hash),
            media: Some(info),
            origin,
            note,
            ..Row::about(Event::Add, slot, None)
        };
        Ok(added(row))
    })?;
    finish(context, job, Patience::Wait)
}

/// Commits a file that was made in a scratch folder, and that `row` describes but for its hash.
pub fn adopt(context: &Context, project: &Project, slot: &Id, file: &Path, row: Row) -> Result<Outcome> {
    let job = Job::create(&project.books()?, slot, None)?;
    let job = open(job, |job| {
        let own = job.file(&take_file());
        disk::link(file, &own)?;
        let (synced, hash) = crate::parallel::both(|| disk::sync(&own), || Hash::of_file(&own));
        synced.and(Ok(added(Row { hash: Some(hash?), ..row })))
    })?;
    finish(context, job, Patience::Wait)
}

fn added(row: Row) -> Work {
    Work::Add { row: row.into(), verdict: Verdict { gate: Gate::Pass, ..Verdict::default() } }
}
