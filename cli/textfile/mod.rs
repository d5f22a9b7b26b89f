//! Reads the text and JSON files that people save.

pub mod spreadsheet;

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result, nearest};

pub const MAX_BYTES: u64 = 16 << 20;

/// UTF-8, or UTF-16 with a byte order mark.
pub fn read(path: &Path) -> Result<String> {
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

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read(path).and_then(|text| parse_json(&text)).map_err(|error| error.at(path.display()))
}

/// Parses JSON. An error names the field's path and line, and the nearest name to a mistyped one.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let path = error.path().to_string();
        let explained = explain(error.inner());
        if matches!(path.as_str(), "." | "?") { explained } else { explained.at(path) }
    })?;
    reader.end().map_err(|error| explain(&error))?;
    Ok(value)
}

fn explain(error: &serde_json::Error) -> Error {
    let message = error.to_string();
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
        let message = format!("unknown name `{typed}` at line {}; did you mean `{meant}`?", error.line());
        return Error::input("bad_field", message).hint(format!("change `{typed}` to `{meant}`"));
    }
    Error::input("bad_field", message).hint("correct the field and run the command again")
}
