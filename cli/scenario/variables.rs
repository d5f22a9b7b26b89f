//! `{{name}}` in any string of a scenario stands for an entry of its `variables`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result, nearest};
use crate::textfile;

/// How deep one variable's value may draw on others. Below that, braces are only text.
const DEEPEST: usize = 3;

#[derive(Deserialize)]
struct Declared {
    variables: Option<BTreeMap<String, Value>>,
}

/// The scenario's JSON with its variables filled in, and every line where it was.
pub fn fill(json: &str) -> Result<String> {
    let declared = serde_json::from_str::<Declared>(json).ok().and_then(|declared| declared.variables);
    let Some(declared) = declared else { return Ok(json.into()) };
    let mut values = BTreeMap::new();
    for (name, value) in &declared {
        let text = match value {
            Value::String(_) => value.to_string(),
            Value::Number(number) => format!("\"{number}\""),
            _ => {
                return Err(Error::input("bad_field", format!("variables.{name}: expected text"))
                    .hint("put the value in double quotes"));
            }
        };
        // Still escaped as JSON, so that a value can only ever be part of a string.
        values.insert(name.as_str(), text[1..text.len() - 1].to_owned());
    }
    let mut filled = String::new();
    expand(json, &values, 0, &mut filled)?;
    for name in placeholders(json).map(|(_, name)| name).filter(|name| !values.contains_key(name)) {
        let only_in_values = |text: &str| placeholders(text).filter(|(_, found)| *found == name).count();
        if only_in_values(json) > values.values().map(|value| only_in_values(value)).sum() {
            let hint = nearest(name, values.keys().copied())
                .map_or(format!("add `{name}` to `variables`"), |meant| format!("did you mean `{meant}`?"));
            return Err(Error::input("bad_field", format!("there is no variable `{name}`")).hint(hint));
        }
    }
    Ok(filled)
}

fn placeholders(text: &str) -> impl Iterator<Item = (std::ops::Range<usize>, &str)> {
    let in_name = |c: char| c.is_alphanumeric() || "_- ".contains(c);
    text.match_indices("{{").filter_map(move |(start, _)| {
        let rest = &text[start + 2..];
        let name = &rest[..rest.find(|c| !in_name(c))?];
        (rest[name.len()..].starts_with("}}") && !name.trim().is_empty())
            .then(|| (start..start + name.len() + 4, name.trim()))
    })
}

fn expand(text: &str, values: &BTreeMap<&str, String>, depth: usize, out: &mut String) -> Result<()> {
    let mut copied = 0;
    for (place, name) in placeholders(text).filter(|_| depth < DEEPEST) {
        let Some(value) = values.get(name) else { continue };
        *out += &text[copied..place.start];
        copied = place.end;
        expand(value, values, depth + 1, out)?;
    }
    *out += &text[copied..];
    if out.len() as u64 > textfile::MAX_BYTES {
        return Err(
            Error::input("too_large", "variables: filled in, the scenario is over 16 MiB").hint("shorten their values")
        );
    }
    Ok(())
}
