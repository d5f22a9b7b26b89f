//! Carries a change in a batch's base into a variant that may have been edited too.

use serde_json::{Map, Value};

/// Scenes by id, so that one can be added or moved in the base while another is edited in a variant.
fn by_id(list: &Value) -> Option<Map<String, Value>> {
    list.as_array()?.iter().map(|item| Some((item["id"].as_str()?.to_owned(), item.clone()))).collect()
}

/// What `ours` becomes when `before` changes to `after`. Where both changed a field, ours stands, and its path goes in `kept`.
pub fn merge(path: &str, [before, after, ours]: [&Value; 3], kept: &mut Vec<String>) -> Value {
    if ours == before || ours == after {
        return after.clone();
    }
    if after == before {
        return ours.clone();
    }
    if let [Some(before), Some(after), Some(ours)] = [before, after, ours].map(Value::as_object) {
        return merge_fields(path, [before, after, ours], kept).into();
    }
    if let [Some(before), Some(after), Some(ours)] = [before, after, ours].map(by_id) {
        return merge_fields("", [&before, &after, &ours], kept).into_values().collect();
    }
    kept.push(path.into());
    ours.clone()
}

fn merge_fields(path: &str, sides: [&Map<String, Value>; 3], kept: &mut Vec<String>) -> Map<String, Value> {
    let [before, after, ours] = sides;
    // The side that changed the order gives it, and what only the other has goes after its neighbour there.
    let (leading, other) = if ours.keys().eq(before.keys()) { (after, ours) } else { (ours, after) };
    let (mut names, mut place): (Vec<&String>, _) = (leading.keys().collect(), 0);
    for name in other.keys() {
        place = 1 + names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.insert(place, name);
            place
        });
    }
    let merged = names.into_iter().map(|name| {
        let path = format!("{path}.{name}");
        (
            name.clone(),
            merge(path.trim_start_matches('.'), sides.map(|side| side.get(name).unwrap_or(&Value::Null)), kept),
        )
    });
    merged.filter(|(_, value)| !value.is_null()).collect()
}
