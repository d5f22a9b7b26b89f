//! From row files to the values of each variant, and from those to its scenario.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::VARIABLE;
use crate::error::{Error, Result, nearest};
use crate::plan::Plan;
use crate::scenario::{Scenario, field};
use crate::textfile::spreadsheet::Sheet;
use crate::workspace::{Enclosures, Project};
use crate::{media, textfile};

const MAX_VARIANTS: usize = 10_000;
/// Columns that only describe a row. They can be used in file names.
const LABELS: [&str; 7] = ["name", "label", "note", "notes", "comment", "comments", "remarks"];
/// Where a variant gets the files that its row names.
pub const ROW_FILES: &str = "row-files";

pub type Values = Map<String, Value>;

/// Each name that a column can start with, and the path that it stands for.
fn openings(base: &Value) -> Vec<(String, String)> {
    let keys =
        |object: &Value| object.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect::<Vec<_>>();
    let variables = keys(&base["variables"]).into_iter().map(|name| (name.clone(), format!("{VARIABLE}{name}")));
    let scenes = field::scene_ids(base).into_iter().map(String::from);
    let fields = keys(&Scenario::schema()["properties"]).into_iter().chain(LABELS.map(String::from));
    variables.chain(scenes.chain(fields).map(|name| (name.clone(), name))).collect()
}

/// People capitalise headers, and put spaces for dashes and underscores.
fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

fn path_of(column: &str, openings: &[(String, String)]) -> Option<String> {
    let (first, rest) = column.split_at(column.find(['.', '[']).unwrap_or(column.len()));
    // A variable has no parts, so `hook.vo_text` is of the scene that shares its name.
    let fits = |(name, path): &&(String, String)| plain(name) == plain(first) && (rest.is_empty() || name == path);
    let (_, path) = openings.iter().find(fits)?;
    // Names under these are the user's own.
    let named = ["say", "variables", "slots"].contains(&path.as_str());
    Some(format!(
        "{path}{}",
        if named { rest.into() } else { rest.split('.').map(plain).collect::<Vec<_>>().join(".") }
    ))
}

struct Reader<'a> {
    base: &'a Project,
    scenario: &'a Value,
    openings: Vec<(String, String)>,
    files: &'a mut Enclosures,
}

impl Reader<'_> {
    fn read(&mut self, file: &Path) -> Result<Vec<Values>> {
        let sheet = Sheet::parse(&textfile::read(file)?, |cell| path_of(cell, &self.openings).is_some())?;
        let mut paths = Vec::new();
        for column in &sheet.header {
            let path = if column.is_empty() { String::new() } else { self.column(column)? };
            if !path.is_empty() && paths.contains(&path) {
                return Err(Error::input("bad_rows", format!("two columns are `{column}`")).hint("keep one of them"));
            }
            paths.push(path);
        }
        if sheet.rows.is_empty() {
            return Err(Error::input("bad_rows", "it has a header and no rows").hint("add a row for each variant"));
        }
        limit(sheet.rows.len())?;
        let row = |(line, cells): (u64, Vec<String>)| {
            let filled = paths.iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
            let values = filled.map(|(path, cell)| Ok((path.clone(), self.enclose(file, path, cell)?.into())));
            let checked =
                values.collect::<Result<Values>>().and_then(|values| apply(self.scenario, &values).map(|_| values));
            checked.map_err(|error| error.at(format!("line {line}")))
        };
        sheet.rows.into_iter().map(row).collect()
    }

    fn column(&self, column: &str) -> Result<String> {
        path_of(column, &self.openings).ok_or_else(|| {
            let first = column.split('.').next().unwrap_or_default();
            let hint = match nearest(first, self.openings.iter().map(|(name, _)| name.as_str())) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => {
                    format!("see `ralphy scenario show {}`; call a column that changes nothing `notes`", self.base.id)
                }
            };
            let message = format!("the column `{column}` is neither a variable nor a field such as scene-01.vo_text");
            Error::input("bad_rows", message).hint(hint)
        })
    }

    /// A cell that names a file which the base lacks is looked for beside the row file.
    fn enclose(&mut self, rows: &Path, path: &str, cell: String) -> Result<String> {
        if !path.ends_with(".file") || self.base.own_file(&cell).is_ok() {
            return Ok(cell);
        }
        let file = rows.parent().unwrap_or(Path::new("")).join(cell.replace('\\', "/"));
        let format = media::inspect(&file, None).map_err(|error| error.at(&cell))?.info.format;
        Ok(format!("{ROW_FILES}/{}", self.files.add(&file, &format)?))
    }
}

fn limit(count: usize) -> Result<()> {
    if count <= MAX_VARIANTS {
        return Ok(());
    }
    Err(Error::input("too_large", format!("{count} variants are more than the limit of {MAX_VARIANTS}"))
        .hint("split the rows over several batches"))
}

/// Every combination of one row from each file.
pub fn read(base: &Project, scenario: &Value, sources: &[PathBuf], files: &mut Enclosures) -> Result<Vec<Values>> {
    let (mut reader, mut combined) =
        (Reader { base, scenario, openings: openings(scenario), files }, vec![Values::new()]);
    for source in sources {
        let rows = reader.read(source).map_err(|error| error.at(source.display()))?;
        limit(combined.len() * rows.len())?;
        let earlier: std::collections::BTreeSet<&String> = combined.iter().flat_map(Values::keys).collect();
        if let Some(path) =
            rows.iter().flat_map(Values::keys).find(|path| earlier.contains(path) && !LABELS.contains(&path.as_str()))
        {
            return Err(
                Error::input("bad_rows", format!("`{path}` is a column of two row files")).hint("keep it in one")
            );
        }
        combined = combined.iter().flat_map(|first| rows.iter().map(|second| joined(first, second))).collect();
    }
    Ok(combined)
}

fn joined(first: &Values, second: &Values) -> Values {
    let mut both = first.clone();
    for (path, cell) in second {
        let label =
            both.get(path).and_then(Value::as_str).zip(cell.as_str()).map(|(ours, theirs)| format!("{ours} {theirs}"));
        both.insert(path.clone(), label.map_or(cell.clone(), Value::from));
    }
    both
}

/// The base's scenario with a row's cells in it.
pub fn apply(base: &Value, values: &Values) -> Result<Value> {
    let (mut scenario, check) = (base.clone(), |changed: &Value| Plan::new(Scenario::of(changed)?).map(drop));
    for (path, cell) in values.iter().filter(|(path, _)| !LABELS.contains(&path.as_str())) {
        let typed = cell.as_str().unwrap_or_default();
        // Spreadsheets write TRUE, and in many languages 2,5.
        let respelt = typed.to_lowercase().replace(',', ".");
        let set = field::set_typed(&mut scenario, path, typed, check)
            .or_else(|error| field::set_typed(&mut scenario, path, &respelt, check).map_err(|_| error));
        set.map_err(|error| error.at(format!("column {}", path.trim_start_matches(VARIABLE))))?;
    }
    Ok(scenario)
}
