//! Reads the text and JSON files that people save.

pub mod spreadsheet;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result, excerpt, nearest};

pub const MAX_BYTES: u64 = 16 << 20;
/// Two bytes of text can take hundreds once parsed, so the size alone does not bound memory.
const MAX_PIECES: usize = 1_000_000;

/// With every line ending in a line feed alone.
pub fn read(path: &Path) -> Result<String> {
    Ok(read_verbatim(path)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// UTF-8, or UTF-16 with a byte order mark.
pub fn read_verbatim(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::input("too_large", format!("a text file may have {} MiB at most", MAX_BYTES >> 20)));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(Error::input("bad_encoding", "the text is not in UTF-8").hint("save the file as UTF-8"));
    }
    Ok(text.into_owned())
}

/// Refuses a text with too many `pieces`, which are `what` to the user.
pub fn check_pieces(pieces: impl Iterator, what: &str) -> Result<()> {
    let refusal = |_| Error::input("too_large", format!("it has more than a million {what}")).hint("use a part of it");
    Error::any(pieces.skip(MAX_PIECES).take(1).map(refusal))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read(path).and_then(|text| parse_json(&text)).map_err(|error| error.at(path.display()))
}

/// Parses JSON. An error names the field's path and line, and the nearest name to a mistyped one.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    check_pieces(text.matches([',', '[', '{']), "values")?;
    if text.trim_start().starts_with("```") {
        return Err(Error::input("bad_json", "the JSON is inside a code fence").hint("remove the ``` lines"));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = deserialize(&mut reader)?;
    reader.end().map_err(|error| explain(&error))?;
    Ok(value)
}

/// As [`parse_json`], with no line in an error.
pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T> {
    deserialize(value)
}

fn deserialize<'de, T: DeserializeOwned>(json: impl serde::Deserializer<'de, Error = serde_json::Error>) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        let (path, explained) = (error.path().to_string(), explain(error.inner()));
        if matches!(path.as_str(), "." | "?") { explained } else { explained.at(excerpt(&path, 120)) }
    })
}

fn explain(error: &serde_json::Error) -> Error {
    let mut message = excerpt(&error.to_string(), 1000);
    if message.starts_with("recursion limit") {
        let message = format!("it is nested more than 127 levels deep at line {}", error.line());
        return Error::input("too_large", message).hint("look for brackets that are never closed");
    }
    if !error.is_data() {
        return Error::input("bad_json", format!("not valid JSON: {message}"))
            .hint("JSON takes straight double quotes, and no comments or trailing commas");
    }
    // serde words these as "unknown field `x`, expected one of `a`, `b`".
    let mut names = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown ")
        && let Some(typed) = names.next()
        && let Some(meant) = nearest(typed, names)
    {
        let line = if error.line() > 0 { format!(" at line {}", error.line()) } else { String::new() };
        return Error::input("bad_field", format!("unknown name `{typed}`{line}; did you mean `{meant}`?"))
            .hint(format!("change `{typed}` to `{meant}`"));
    }
    for (rust, plain) in
        [("f64", "a number"), ("u32", WHOLE), ("u64", WHOLE), ("usize", WHOLE), ("a sequence", "a list")]
    {
        message = message.replace(&format!("expected {rust}"), &format!("expected {plain}"));
    }
    Error::input("bad_field", message).hint("correct the field and run the command again")
}

const WHOLE: &str = "a whole number";

/// The line on which `part`, which is a slice of `text`, starts.
pub fn line_of(text: &str, part: &str) -> usize {
    text[..part.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count() + 1
}

/// Adds the line in `json` of the field whose path `error` starts with, or of the nearest one around it.
/// The path counts from the field `under`.
pub fn locate(mut error: Error, json: &str, under: Option<&str>) -> Error {
    let path = error.message.split_once(": ").map(|(path, _)| path).filter(|path| !path.contains(' '));
    let steps = path.into_iter().flat_map(|path| path.split(['.', '[', ']'])).filter(|step| !step.is_empty());
    let found = under.into_iter().chain(steps).scan(json, |json, step| {
        let field = serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok().and_then(|mut all| all.remove(step));
        let item = || serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(step.parse::<usize>().ok()?).copied();
        *json = field.or_else(item)?.get();
        Some(*json)
    });
    if let Some(field) = found.last() {
        error.message += &format!(" (line {})", line_of(json, field));
    }
    error
}
