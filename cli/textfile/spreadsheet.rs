//! CSV as spreadsheets save it, and as they can safely open it.

use serde_json::Value;

use crate::error::{Error, Result};

/// A title and notes may stand above the header, but no more than this.
const HEADER_WITHIN: usize = 20;
/// Stands in for a separator where a file has one column, so that commas in its lines are text.
const NO_SEPARATOR: u8 = 0x1f;

const FORMULA_ERRORS: [&str; 8] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#SPILL!", "#ERROR!"];

pub struct Sheet {
    pub header: Vec<String>,
    /// Each with its line in the file.
    pub rows: Vec<(u64, Vec<String>)>,
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, Vec<String>)> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let cells = |record: &csv::StringRecord| record.iter().map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let rows = reader.into_records().flatten().map(move |row| (row.position().map_or(0, |at| at.line()), cells(&row)));
    // A table that was pasted from a chat has a fence around it.
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with("```"))
}

/// "Total", and nothing else but figures.
fn is_total(cells: &[String]) -> bool {
    let (figures, words): (Vec<_>, Vec<_>) =
        cells.iter().filter(|cell| !cell.is_empty()).partition(|cell| cell.replace(',', ".").parse::<f64>().is_ok());
    let is_label =
        |word: &str| ["total", "totals", "grand total", "sum"].contains(&word.to_lowercase().trim_end_matches(':'));
    !figures.is_empty() && matches!(words[..], [word] if is_label(word))
}

impl Sheet {
    /// The separator and the header are those that give the most cells for which `is_column` holds.
    pub fn parse(text: &str, is_column: impl Fn(&str) -> bool) -> Result<Self> {
        super::check_pieces(text.matches([',', ';', '\t', '|', '\n']), "cells")?;
        let candidates = [b',', b';', b'\t', b'|'].into_iter().flat_map(|separator| {
            records(text, separator).take(HEADER_WITHIN).map(move |(line, cells)| (separator, line, cells))
        });
        let rank = |(_, line, cells): &(u8, u64, Vec<String>)| {
            let known = cells.iter().filter(|cell| is_column(cell)).count();
            std::cmp::Reverse((known, if known > 0 { cells.len() } else { 0 }, std::cmp::Reverse(*line)))
        };
        let (separator, line, header) = candidates.min_by_key(rank).ok_or_else(|| {
            Error::input("bad_rows", "it is empty").hint("give it a header and one row for each variant")
        })?;
        let separator = if header.len() == 1 { NO_SEPARATOR } else { separator };
        let mut rows: Vec<_> = records(text, separator).filter(|(at, _)| *at > line).collect();
        let unnamed = |cells: &[String]| {
            cells
                .iter()
                .enumerate()
                .any(|(index, cell)| !cell.is_empty() && header.get(index).is_none_or(String::is_empty))
        };
        if let Some((line, _)) = rows.iter().find(|(_, cells)| unnamed(cells)) {
            return Err(Error::input("bad_rows", format!("line {line} has a cell under no column name"))
                .hint("put text that holds the separator in double quotes, and name every column"));
        }
        // A quote that is never closed swallows the rows after it.
        if let Some((line, _)) = rows.last().filter(|(line, cells)| {
            let source: String = text.split_inclusive('\n').skip(*line as usize - 1).collect();
            cells.iter().any(|cell| cell.contains('\n')) && source.matches('"').count() % 2 == 1
        }) {
            return Err(Error::input("bad_rows", format!("line {line} opens a quote that is never closed"))
                .hint("close it, or save the file from a spreadsheet"));
        }
        rows.pop_if(|(_, cells)| is_total(cells));
        if let Some((line, cell)) = rows
            .iter()
            .find_map(|(line, cells)| Some((line, cells.iter().find(|cell| FORMULA_ERRORS.contains(&cell.as_str()))?)))
        {
            return Err(Error::input("bad_rows", format!("line {line} has the formula error {cell}"))
                .hint("mend the formula, and save the file again"));
        }
        Ok(Self { header, rows })
    }
}

/// Objects that have the same keys, as rows. The byte order mark tells Excel that it is UTF-8.
pub fn write(columns: &[&str], rows: &[Value]) -> Result<String> {
    let mut writer = csv::Writer::from_writer("\u{FEFF}".as_bytes().to_vec());
    writer.write_record(columns.iter().map(|column| inert(column))).map_err(Error::bug)?;
    for row in rows {
        let cells = columns.iter().map(|column| match &row[column] {
            Value::Null => String::new(),
            Value::String(text) => inert(text),
            other => other.to_string(),
        });
        writer.write_record(cells).map_err(Error::bug)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::bug)?).map_err(Error::bug)
}

/// Keeps text from being run as a formula, also by a spreadsheet that splits at semicolons or tabs.
fn inert(text: &str) -> String {
    let guard = |part: &str| {
        let formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if formula { "'" } else { "" })
    };
    text.split_inclusive([';', '\t', '\r', '\n']).map(guard).collect()
}
