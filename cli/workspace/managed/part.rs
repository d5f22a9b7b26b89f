//! Finds, replaces and removes our part of a file's text, leaving the rest as it is.

use std::ops::Range;
use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use crate::error::{Error, Result};

pub enum Part {
    Whole(String),
    /// Lines between two marks.
    Block {
        name: &'static str,
        text: String,
    },
    /// `table.name` in JSON, which may have comments, or in TOML.
    Entry {
        table: &'static str,
        name: &'static str,
        value: Value,
    },
}

impl Part {
    pub fn block(name: &'static str, text: impl Into<String>) -> Self {
        Self::Block { name, text: text.into() }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Whole(_) => "file",
            Self::Block { name, .. } => name,
            Self::Entry { table, .. } => table,
        }
    }

    /// What [`Self::found`] gives once the part is in place.
    pub(super) fn wanted(&self) -> Value {
        match self {
            Self::Whole(text) | Self::Block { text, .. } => text.as_str().into(),
            Self::Entry { value, .. } => value.clone(),
        }
    }

    /// The file says the same in the user's own lines.
    pub(super) fn is_implied(&self, document: &str) -> bool {
        matches!(self, Self::Block { text, .. } if format!("\n{document}\n").contains(&format!("\n{text}")))
    }

    pub(super) fn found(&self, path: &Path, document: &str) -> Result<Option<Value>> {
        Ok(match self {
            Self::Whole(_) => (!document.is_empty()).then(|| document.into()),
            Self::Block { name, .. } => Marks::new(path, name).span(document)?.map(|(_, inner)| document[inner].into()),
            Self::Entry { table, name, .. } if is_toml(path) => {
                parse_toml(document)?.get(table).and_then(|table| table.get(name)).map(from_toml)
            }
            Self::Entry { table, name, .. } => {
                let root = parse_json(document)?;
                root.object_value().and_then(|top| top.object_value(table)?.get(name)?.to_serde_value())
            }
        })
    }

    /// The file has the table that an entry goes in.
    pub(super) fn has_table(&self, path: &Path, document: &str) -> Result<bool> {
        Ok(match self {
            Self::Entry { table, .. } if is_toml(path) => parse_toml(document)?.contains_key(table),
            Self::Entry { table, .. } => {
                parse_json(document)?.object_value().is_some_and(|top| top.get(table).is_some())
            }
            _ => false,
        })
    }

    pub(super) fn put(&self, path: &Path, document: &str) -> Result<String> {
        Ok(match self {
            Self::Whole(text) => text.clone(),
            Self::Block { name, text } => {
                let marks = Marks::new(path, name);
                match marks.span(document)? {
                    Some((_, inner)) => [&document[..inner.start], text, &document[inner.end..]].concat(),
                    None => {
                        let gap = if document.is_empty() { "" } else { "\n" };
                        format!("{document}{gap}{}\n{text}{}\n", marks.begin, marks.end)
                    }
                }
            }
            Self::Entry { table, name, value } if is_toml(path) => {
                let (mut top, mut unwritten) = (parse_toml(document)?, Table::new());
                unwritten.set_implicit(true);
                let inline = top.get(table).is_some_and(Item::is_inline_table);
                let entries = top.entry(table).or_insert(unwritten.into()).as_table_like_mut();
                let entry = Item::Value(to_toml(value));
                let entry = if inline { entry } else { entry.into_table().map_or_else(|entry| entry, Item::Table) };
                entries.ok_or_else(|| not_a_table(table))?.insert(name, entry);
                top.to_string()
            }
            Self::Entry { table, name, value } => {
                let root = parse_json(document)?;
                let entries = json_top(&root)?.object_value_or_create(table).ok_or_else(|| not_a_table(table))?;
                match entries.get(name) {
                    Some(entry) => entry.set_value(to_json(value)),
                    None => drop(entries.append(name, to_json(value))),
                }
                root.to_string()
            }
        })
    }

    /// `with_table` also removes the entry's table if that leaves it empty.
    pub(super) fn take_out(&self, path: &Path, document: &str, with_table: bool) -> Result<String> {
        Ok(match self {
            Self::Whole(_) => String::new(),
            Self::Block { name, .. } => match Marks::new(path, name).span(document)? {
                Some((outer, _)) => {
                    let (before, after) = (&document[..outer.start], &document[outer.end..]);
                    // The line break that `put` added goes too, unless it now parts two of the user's lines.
                    match before
                        .strip_suffix('\n')
                        .filter(|rest| rest.ends_with('\n') || !after.starts_with(|c| c != '\n'))
                    {
                        Some(before) => [before, after].concat(),
                        None if before.is_empty() => after.strip_prefix('\n').unwrap_or(after).into(),
                        None => [before, after].concat(),
                    }
                }
                None => document.into(),
            },
            Self::Entry { table, name, .. } if is_toml(path) => {
                let mut top = parse_toml(document)?;
                let entries = top.get_mut(table).and_then(Item::as_table_like_mut);
                if entries.is_some_and(|entries| entries.remove(name).is_some() && entries.is_empty()) && with_table {
                    top.remove(table);
                }
                top.to_string()
            }
            Self::Entry { table, name, .. } => {
                let root = parse_json(document)?;
                let top = json_top(&root)?;
                if let Some(entries) = top.object_value(table) {
                    entries.get(name).into_iter().for_each(|entry| entry.remove());
                    top.get(table)
                        .filter(|_| with_table && entries.properties().is_empty())
                        .into_iter()
                        .for_each(|table| table.remove());
                }
                root.to_string()
            }
        })
    }
}

struct Marks {
    begin: String,
    end: String,
}

impl Marks {
    fn new(path: &Path, name: &str) -> Self {
        let (open, close) = if path.extension().is_some() { ("<!-- ", " -->") } else { ("# ", "") };
        Self { begin: format!("{open}ralphy:{name}{close}"), end: format!("{open}/ralphy:{name}{close}") }
    }

    /// The block with its marks, and without.
    fn span(&self, document: &str) -> Result<Option<(Range<usize>, Range<usize>)>> {
        let line = |mark: &str| {
            let start = document.find(mark)?;
            Some(start..document[start..].find('\n').map_or(document.len(), |length| start + length + 1))
        };
        match (line(&self.begin), line(&self.end)) {
            (None, None) => Ok(None),
            (Some(begin), Some(end)) if begin.end <= end.start => {
                Ok(Some((begin.start..end.end, begin.end..end.start)))
            }
            _ => Err(Error::input("bad_marks", format!("`{}` and `{}` are not a pair", self.begin, self.end))
                .hint("restore the missing line, or delete the other")),
        }
    }
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "toml")
}

/// Names only the line: these files can hold keys.
fn malformed(format: &str, line: usize) -> Error {
    Error::input("bad_config", format!("not valid {format} at line {line}"))
        .hint("correct it and run the command again")
}

fn not_a_table(name: &str) -> Error {
    Error::input("bad_config", format!("`{name}` does not hold named entries"))
        .hint("correct it and run the command again")
}

fn parse_json(document: &str) -> Result<CstRootNode> {
    CstRootNode::parse(document, &ParseOptions::default()).map_err(|error| malformed("JSON", error.line_display()))
}

fn json_top(root: &CstRootNode) -> Result<CstObject> {
    root.object_value_or_create().ok_or_else(|| not_a_table("the file"))
}

fn parse_toml(document: &str) -> Result<DocumentMut> {
    document.parse().map_err(|error: toml_edit::TomlError| {
        malformed(
            "TOML",
            document.bytes().take(error.span().unwrap_or_default().start).filter(|byte| *byte == b'\n').count() + 1,
        )
    })
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), to_json(value))).collect())
        }
        Value::String(text) => text.into(),
        literal => CstInputValue::Number(literal.to_string()),
    }
}

/// For what our entries hold: text, whole numbers, lists and tables.
fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.as_str(), to_toml(value))).collect(),
        Value::String(text) => text.into(),
        number => number.as_i64().unwrap_or_default().into(),
    }
}

fn from_toml(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(name, item)| (name, from_toml(item))).collect();
    }
    let list = item.as_array().map(|items| items.iter().map(|value| from_toml(&value.clone().into())).collect());
    list.or(item.as_str().map(Into::into))
        .or(item.as_integer().map(Into::into))
        .unwrap_or_else(|| item.to_string().into())
}
