//! Reads and changes one field of a scenario's JSON, by a path such as `scene-01.image.prompt`.

use serde_json::{Value, json};

use crate::error::{Error, Result, nearest};

const MOST_STEPS: usize = 32;

fn steps(path: &str) -> Vec<&str> {
    path.split(['.', '[', ']']).map(str::trim).filter(|step| !step.is_empty()).collect()
}

pub fn scene_ids(scenario: &Value) -> Vec<&str> {
    scenario["scenes"].as_array().into_iter().flatten().map(|scene| scene["id"].as_str().unwrap_or_default()).collect()
}

/// The steps of a path, with a leading scene id turned into its place in `scenes`.
fn resolve(scenario: &Value, path: &str) -> Result<Vec<String>> {
    let (steps, ids) = (steps(path), scene_ids(scenario));
    if steps.len() > MOST_STEPS {
        return Err(Error::input("too_large", format!("a field's path may have {MOST_STEPS} parts at most"))
            .hint("ralphy scenario schema"));
    }
    let skipped = usize::from(steps.first() == Some(&"scenes"));
    let named = steps.get(skipped).and_then(|step| ids.iter().position(|id| id.eq_ignore_ascii_case(step)));
    let owned = |steps: &[&str]| steps.iter().map(|step| (*step).to_owned()).collect::<Vec<_>>();
    match (named, steps.first()) {
        (Some(index), _) => Ok([vec!["scenes".into(), index.to_string()], owned(&steps[skipped + 1..])].concat()),
        (None, Some(first)) if first.contains('-') && scenario.get(first).is_none() => {
            let hint = nearest(first, ids.iter().copied())
                .map_or(format!("use one of: {}", ids.join(", ")), |meant| format!("did you mean `{meant}`?"));
            Err(Error::input("not_found", format!("the scenario has no scene `{first}`")).hint(hint))
        }
        _ => Ok(owned(&steps)),
    }
}

fn descend<'a>(mut value: &'a mut Value, steps: &[String]) -> Result<&'a mut Value> {
    let mut parent = "";
    for step in steps {
        // A field given as a word opens out into the object that it stands for.
        match (parent, &*value) {
            ("title" | "dialogue" | "end_card", Value::String(_)) => *value = json!({ "text": value }),
            ("captions", Value::String(_)) => *value = json!({ "style": value }),
            ("motion" | "transition", Value::String(_)) => *value = json!({ "type": value }),
            (_, Value::Null | Value::Bool(true)) => *value = if step == "0" { json!([]) } else { json!({}) },
            _ => {}
        }
        value = match (value, step.parse::<usize>()) {
            (Value::Array(items), Ok(index)) if index <= items.len() => {
                items.resize(items.len().max(index + 1), Value::Null);
                &mut items[index]
            }
            (Value::Object(fields), _) => fields.entry(step).or_insert(Value::Null),
            _ => {
                return Err(
                    Error::input("bad_field", format!("`{parent}` has no `{step}`")).hint("ralphy scenario show P")
                );
            }
        };
        parent = step;
    }
    Ok(value)
}

/// The field, made null if it was absent.
pub fn locate<'a>(scenario: &'a mut Value, path: &str) -> Result<&'a mut Value> {
    let steps = resolve(scenario, path)?;
    descend(scenario, &steps)
}

/// Null removes the field.
pub fn set(scenario: &mut Value, path: &str, value: Value) -> Result<()> {
    let steps = resolve(scenario, path)?;
    let removed = value.is_null();
    *descend(scenario, &steps)? = value;
    let Some((last, above)) = steps.split_last() else { return Ok(()) };
    match descend(scenario, above)? {
        Value::Array(items) if removed => items.retain(|item| !item.is_null()),
        Value::Object(fields) if removed => _ = fields.shift_remove(last),
        // A source has one origin, so a new one replaces the old.
        Value::Object(fields) if ORIGINS.contains(&last.as_str()) => {
            fields.retain(|name, _| name == last || !ORIGINS.contains(&name.as_str()))
        }
        _ => {}
    }
    Ok(())
}

const ORIGINS: [&str; 3] = ["prompt", "file", "slot"];

/// Sets a field from what a person typed: as JSON if the scenario then passes `check`, else as
/// text, so that a line of narration may be `2025`. Gives the value.
pub fn set_typed(scenario: &mut Value, path: &str, typed: &str, check: impl Fn(&Value) -> Result<()>) -> Result<Value> {
    let attempt = |value: Value| {
        let mut changed = scenario.clone();
        set(&mut changed, path, value.clone()).and_then(|()| check(&changed)).map(|()| (changed, value))
    };
    // A variable is text, so that 1.50 keeps its zero.
    let is_variable = matches!(steps(path)[..], ["variables", _]);
    let (changed, value) = match as_json(typed).filter(|value| !is_variable || value.is_null()) {
        Some(value) if value.is_number() || value.is_boolean() => {
            attempt(value).or_else(|error| attempt(typed.into()).map_err(|_| error))
        }
        Some(value) => attempt(value),
        None => attempt(typed.into()),
    }?;
    *scenario = changed;
    Ok(value)
}

/// Quotation marks around a line are part of the line.
fn as_json(typed: &str) -> Option<Value> {
    serde_json::from_str(typed).ok().filter(|value: &Value| !value.is_string())
}
