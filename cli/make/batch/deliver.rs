//! Gives a batch's finished cuts names from their rows, in one folder with an index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Batch, Variant};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::id::Id;
use crate::make::cut::{self, Wish};
use crate::parallel;
use crate::scenario::Aspect;
use crate::textfile::spreadsheet;
use crate::workspace::{Project, disk};

const OWN_NAMES: [&str; 4] = ["id", "n", "batch", "aspect"];
/// File systems take 255 bytes, and a number and an ending may follow.
const LONGEST_NAME: usize = 200;
const LONGEST_PART: usize = 60;

pub struct Delivery {
    pub index: Option<PathBuf>,
    pub files: Vec<Value>,
    pub failures: Vec<Error>,
}

/// Letters and digits of any script, with dashes between words.
fn tidy(text: &str) -> String {
    let bare = text.to_lowercase().replace(['\'', '’'], "");
    let apart = |c: char| {
        c.is_whitespace() || c.is_control() || c.is_ascii_punctuation() || ('\u{2000}'..'\u{2070}').contains(&c)
    };
    let words: Vec<&str> = bare.split(apart).filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(LONGEST_PART).collect::<String>().trim_end_matches('-').into()
}

enum Piece<'a> {
    Text(&'a str),
    Field(&'a str),
}

/// A name in braces is a column, or a step of just one, such as `hook` for `hook.vo_text`.
fn pieces<'a>(pattern: &'a str, columns: &[&'a str]) -> Result<Vec<Piece<'a>>> {
    let refuse = |why: String| {
        let names: Vec<String> = OWN_NAMES.iter().chain(columns).map(|name| format!("{{{name}}}")).collect();
        Error::input("bad_field", format!("--name: {why}")).hint(format!("use text and any of {}", names.join(" ")))
    };
    if pattern.contains(['/', '\\', ':']) || pattern.starts_with('.') || pattern.is_empty() {
        return Err(refuse("it names a file, with no folder".into()));
    }
    let mut parts = pattern.trim_end_matches(".mp4").split('{');
    let mut pieces: Vec<Piece> = parts.next().map(Piece::Text).into_iter().collect();
    for part in parts {
        let (name, text) = part.split_once('}').ok_or_else(|| refuse("a brace is not closed".into()))?;
        let exact = columns.iter().chain(&OWN_NAMES).find(|column| column.eq_ignore_ascii_case(name));
        let partly: Vec<_> = columns.iter().filter(|column| column.split('.').any(|step| step == name)).collect();
        let column = exact.or(partly.first().copied().filter(|_| partly.len() == 1));
        pieces.extend([
            Piece::Field(column.ok_or_else(|| refuse(format!("`{name}` is not one column")))?),
            Piece::Text(text),
        ]);
    }
    Ok(pieces)
}

fn name(pieces: &[Piece], batch: &Id, variant: &Variant, aspect: Aspect) -> String {
    let cell = |column: &str| variant.cells().find(|(name, _)| *name == column).map(|(_, cell)| cell);
    let filled = pieces.iter().map(|piece| match *piece {
        Piece::Text(text) => text.into(),
        Piece::Field("aspect") => aspect.to_string().replace(':', "x"),
        Piece::Field("id") => variant.project.to_string(),
        Piece::Field("batch") => batch.to_string(),
        Piece::Field("n") => variant.project.rsplit('-').next().unwrap_or_default().into(),
        Piece::Field(column) => {
            Some(tidy(cell(column).unwrap_or_default())).filter(|part| !part.is_empty()).unwrap_or("base".into())
        }
    });
    let name: String = filled.collect();
    name[..name.floor_char_boundary(LONGEST_NAME)].into()
}

/// Each cut is composed first, which takes no time if it is current, so a stale one is never delivered.
pub fn deliver(context: &Context, id: &Id, dir: &Path, pattern: &str, aspects: &[Aspect]) -> Result<Delivery> {
    let batch = Batch::open(&context.workspace, id)?;
    let (members, mut columns) = (batch.members(&context.workspace, id)?, Vec::new());
    for (column, _) in batch.variants.iter().flat_map(Variant::cells) {
        columns.extend(Some(column).filter(|column| !columns.contains(column)));
    }
    let pieces = pieces(pattern, &columns)?;
    let compose = |project: &Project| {
        let survey = Survey::of(project, false)?;
        cut::import_files(context, project, &survey)?;
        let own = [survey.plan.scenario.aspect];
        let wishes = if aspects.is_empty() { &own } else { aspects }.iter().map(|aspect| Wish {
            aspect: Some(*aspect),
            any_worker: true,
            ..Wish::default()
        });
        wishes.map(|wish| cut::compose(context, project, &survey, &wish)).collect::<Result<Vec<_>>>()
    };
    let composed = parallel::map(&members, 2, |(_, project)| compose(project).map_err(|error| error.at(&project.id)));
    let (mut delivery, mut taken) = (Delivery { index: None, files: Vec::new(), failures: Vec::new() }, HashSet::new());
    for ((variant, project), cuts) in members.iter().zip(composed) {
        for cut in cuts.map_err(|error| delivery.failures.push(error)).unwrap_or_default() {
            let stem = name(&pieces, id, variant, cut.aspect);
            let mut choices =
                [format!("{stem}.mp4")].into_iter().chain((2..).map(|number| format!("{stem}-{number}.mp4")));
            let file = choices.find(|file| taken.insert(file.to_lowercase())).unwrap_or_default();
            context.workspace.publish_copy(&cut.path, &dir.join(&file))?;
            let mut row = json!({ "file": file, "project": project.id });
            variant.cells().for_each(|(column, cell)| row[column] = cell.into());
            (row["aspect"], row["duration_s"]) = (json!(cut.aspect), json!(cut.duration_s));
            (row["cost_usd"], row["path"]) =
                (json!(project.manifest()?.spent_usd), json!(dir.join(file).to_string_lossy()));
            delivery.files.push(row);
        }
    }
    if !delivery.files.is_empty() {
        columns.retain(|column| *column != "aspect");
        let header = [&["file", "project"], &columns[..], &["aspect", "duration_s", "cost_usd"]].concat();
        let (scratch, index) = (context.workspace.scratch()?, dir.join("index.csv"));
        disk::fill(&scratch.path("index"), spreadsheet::write(&header, &delivery.files)?)?;
        context.workspace.publish(&scratch.path("index"), &index)?;
        delivery.index = Some(index);
    }
    Ok(delivery)
}
