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
    let declared = textfile::parse_json::<Declared>(json).ok().and_then(|declared| declared.variables);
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
    check_names(json, &values)?;
    // From the deepest level up, so that each value is filled once a level however often it is used.
    let mut deeper = values.clone();
    for _ in 1..DEEPEST {
        let mut room = textfile::MAX_BYTES as usize;
        let level = values.iter().map(|(name, value)| Ok((*name, expand(value, &deeper, &mut room)?)));
        deeper = level.collect::<Result<_>>()?;
    }
    expand(json, &deeper, &mut (textfile::MAX_BYTES as usize))
}

/// Braces in a variable's own value may be only text. Anywhere else they must name a variable.
fn check_names(json: &str, values: &BTreeMap<&str, String>) -> Result<()> {
    let mut excess = BTreeMap::<&str, i32>::new();
    let used = placeholders(json).map(|(_, name)| (name, 1));
    let quoted = values.values().flat_map(|value| placeholders(value)).map(|(_, name)| (name, -1));
    for (name, step) in used.chain(quoted).filter(|(name, _)| !values.contains_key(name)) {
        *excess.entry(name).or_default() += step;
    }
    let Some((name, _)) = excess.into_iter().find(|(_, count)| *count > 0) else { return Ok(()) };
    let hint = nearest(name, values.keys().copied())
        .map_or(format!("add `{name}` to `variables`"), |meant| format!("did you mean `{meant}`?"));
    // JSON that we wrote ourselves is all on one line, which tells nothing.
    let line = if json.contains('\n') { format!(" at line {}", textfile::line_of(json, name)) } else { String::new() };
    Err(Error::input("bad_field", format!("there is no variable `{name}`{line}")).hint(hint))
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

/// Takes the result's length out of `room`.
fn expand(text: &str, values: &BTreeMap<&str, String>, room: &mut usize) -> Result<String> {
    let (mut out, mut copied) = (String::new(), 0);
    let mut add = |part: &str| {
        *room = room.checked_sub(part.len()).ok_or_else(|| {
            Error::input("too_large", "variables: filled in, the scenario is over 16 MiB").hint("shorten their values")
        })?;
        out += part;
        Ok::<_, Error>(())
    };
    for (place, value) in placeholders(text).filter_map(|(place, name)| Some((place, values.get(name)?))) {
        add(&text[copied..place.start]).and_then(|()| add(value))?;
        copied = place.end;
    }
    add(&text[copied..]).map(|()| out)
}
