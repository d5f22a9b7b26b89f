//! Any report as text: its fields one a line, then a table for each of its lists.

use comfy_table::{Cell, CellAlignment, ContentArrangement, Table, presets};
use serde_json::{Map, Value};

use crate::money::Usd;

/// For output that does not go to a terminal.
const DEFAULT_WIDTH: u16 = 120;

pub fn render(value: &Value, chosen: &[(&str, &[&str])]) -> String {
    let (mut fields, mut tables) = (Vec::new(), Vec::new());
    gather("", value, &mut fields, &mut tables);
    let width = fields.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let lines = fields
        .iter()
        .map(|(name, text)| format!("{name:width$}  {}\n", text.replace('\n', &format!("\n{:width$}  ", ""))));
    let tables = tables.into_iter().map(|(name, rows)| {
        let columns = chosen.iter().find(|(list, _)| *list == name).map(|(_, columns)| *columns);
        format!("{}\n{}\n", label(name), table(rows, columns))
    });
    let parts: Vec<String> =
        [lines.collect::<String>()].into_iter().chain(tables).filter(|part| !part.is_empty()).collect();
    parts.join("\n")
}

fn gather<'a>(
    prefix: &str,
    value: &'a Value,
    fields: &mut Vec<(String, String)>,
    tables: &mut Vec<(&'a str, &'a [Value])>,
) {
    let entries = value.as_object().into_iter().flatten();
    for (name, entry) in entries.clone() {
        match entry {
            Value::Array(rows) if rows.first().is_some_and(Value::is_object) => tables.push((name, rows)),
            Value::Object(_) => gather(&format!("{prefix}{name} "), entry, fields, tables),
            // An empty list is worth a word only when there is little else to say.
            Value::Array(items) if items.is_empty() && entries.clone().count() <= 3 => {
                fields.push((label(name), "none".into()))
            }
            _ => fields.extend(
                Some((format!("{prefix}{}", label(name)), cell(name, entry))).filter(|(_, text)| !text.is_empty()),
            ),
        }
    }
}

fn table(rows: &[Value], chosen: Option<&[&str]>) -> String {
    let all: Map<String, Value> =
        rows.iter().filter_map(Value::as_object).flatten().map(|(name, _)| (name.clone(), Value::Null)).collect();
    let mut columns: Vec<&str> = chosen.map_or_else(|| all.keys().map(String::as_str).collect(), Vec::from);
    columns.retain(|column| rows.iter().any(|row| !cell(column, &row[column]).is_empty()));
    let mut table = Table::new();
    table.load_style(presets::UTF8_BORDERS_ONLY).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(table.width().unwrap_or(DEFAULT_WIDTH)).set_header(columns.iter().map(|column| label(column)));
    for row in rows {
        table.add_row(columns.iter().map(|column| {
            let alignment = if row[column].is_number() { CellAlignment::Right } else { CellAlignment::Left };
            Cell::new(cell(column, &row[column])).set_alignment(alignment)
        }));
    }
    table.to_string()
}

/// The unit goes with the value instead.
fn label(name: &str) -> String {
    name.trim_end_matches("_usd").trim_end_matches("_s").replace('_', " ")
}

fn cell(name: &str, value: &Value) -> String {
    match value {
        Value::Null if name == "estimate_usd" => "unknown".into(),
        Value::Null => String::new(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::Number(_) if name.ends_with("_usd") => {
            serde_json::from_value::<Usd>(value.clone()).unwrap_or_default().for_reading().to_string()
        }
        Value::Number(seconds) if name.ends_with("_s") => format!("{:.2} s", seconds.as_f64().unwrap_or_default()),
        Value::Number(number) => {
            number.as_f64().filter(|_| number.is_f64()).map_or(number.to_string(), |number| number.to_string())
        }
        Value::String(time) if (name == "timestamp" || name.ends_with("_at")) && time.len() > 19 => {
            time.chars().take(19).collect::<String>().replace('T', " ")
        }
        // Prompts and providers' messages must not be able to drive the terminal.
        Value::String(text) => text.replace(|c: char| c.is_control() && c != '\n', " "),
        Value::Array(items) => items.iter().map(|item| cell("", item)).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("{name} {}", cell(name, value))).collect::<Vec<_>>().join(", ")
        }
    }
}
