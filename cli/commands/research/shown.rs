//! A reference as the verbs report it.

use serde_json::{Value, json};

use crate::calls::Context;
use crate::commands::Report;
use crate::error::Result;
use crate::id::Id;
use crate::media::words;
use crate::research::Pacing;
use crate::workspace::Project;
use crate::workspace::refs::{Shelved, Shot};

/// Where a project notes that a reference is attached to it.
pub fn note_path(reference: &Id) -> String {
    format!("refs/{reference}.json")
}

pub fn summary(reference: &Shelved) -> Value {
    let record = &reference.record;
    json!({
        "id": reference.id, "kind": reference.kind(), "title": record.title,
        "duration_s": reference.playable().ok().map(|(_, media)| media.duration_s),
        "shot_count": Pacing::of(reference).ok().map(|pacing| pacing.shot_count), "source": record.source,
    })
}

/// All but its files. `frame` gives a shot's picture.
pub fn facts(reference: &Shelved, frame: impl Fn(&Shot) -> Value) -> Value {
    let (record, analysis) = (&reference.record, reference.record.analysis.as_ref());
    let shots = analysis.iter().flat_map(|analysis| &analysis.shots).zip(1..).map(|(shot, number)| {
        let said = record.transcript.as_ref().map(|_| words::text_of(reference.words_in(&shot.span())));
        json!({
            "shot": number, "start_s": shot.start_s, "duration_s": shot.duration_s, "transition": shot.transition,
            "transition_s": shot.transition_s, "said": said, "description": shot.description, "frame": frame(shot),
        })
    });
    let size = record.media.as_ref().filter(|media| media.width > 0).map(|media| (media.width, media.height)).unzip();
    let more = json!({
        "description": record.description, "author": record.author, "published": record.published, "views": record.views,
        "likes": record.likes, "price": record.price, "pulled_at": record.pulled_at, "width": size.0, "height": size.1,
        "lufs": analysis.and_then(|found| found.lufs), "true_peak_db": analysis.and_then(|found| found.true_peak_db),
        "hook": analysis.and_then(|found| found.hook.as_ref()),
        "transcript": record.transcript.as_ref().map(|transcript| words::text_of(&transcript.words)),
        "transcript_from": record.transcript.as_ref().map(|transcript| &transcript.from),
        "shots": analysis.map(|_| shots.collect::<Value>()),
    });
    joined([summary(reference), json!(Pacing::of(reference).ok()), more])
}

/// The fields of several objects, without those that are null.
pub fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = objects.into_iter().flat_map(|object| object.as_object().cloned().unwrap_or_default());
    Value::Object(fields.filter(|(_, value)| !value.is_null()).collect())
}

pub fn report(context: &Context, id: &Id, more: Value) -> Result<Report> {
    let reference = context.workspace.reference(id)?;
    let path = |name: Option<&String>| {
        json!(name.and_then(|name| reference.path(name).ok()).map(|path| path.display().to_string()))
    };
    let (record, mut projects) = (&reference.record, context.workspace.projects()?);
    projects.retain(|project| project.dir.join(note_path(id)).exists());
    let files = json!({
        "path": path(record.file.as_ref()), "logo": path(record.logo.as_ref()),
        "pictures": record.file.is_none().then(|| record.pictures.iter().map(|name| path(Some(name))).collect::<Value>()),
        "projects": projects.iter().map(|project: &Project| &project.id).collect::<Vec<_>>(),
    });
    let all = joined([facts(&reference, |shot| path(shot.frame.as_ref())), files, more]);
    Ok(Report::new(&all)?.table("shots", &["shot", "start_s", "duration_s", "transition", "said", "description"]))
}
