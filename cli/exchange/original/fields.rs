//! Takes values out of loosely shaped JSON, so that whatever is left can be listed.

use std::collections::BTreeSet;

use serde_json::Value;

pub struct Fields(pub Value);

impl Fields {
    /// The first of the space-separated paths whose value `read` accepts. All that it accepts are used up.
    pub fn take<T>(&mut self, paths: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let found = paths.split(' ').filter_map(|path| {
            let value = self.0.pointer_mut(&format!("/{}", path.replace('.', "/")))?;
            read(value).inspect(|_| *value = Value::Null)
        });
        found.collect::<Vec<_>>().into_iter().next()
    }

    pub fn text(&mut self, paths: &str) -> Option<String> {
        self.take(paths, |value| Some(value.as_str()?.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// A number, or a string that holds one.
    pub fn number(&mut self, paths: &str) -> Option<f64> {
        self.take(paths, |value| {
            value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
        })
    }

    pub fn any(&mut self, paths: &str) -> Value {
        self.take(paths, |value| Some(value.clone()).filter(|value| !value.is_null())).unwrap_or_default()
    }

    /// The names of the fields that still hold something.
    pub fn unused(&self) -> BTreeSet<String> {
        let fields = self.0.as_object().into_iter().flatten().filter(|(_, value)| holds(value));
        let named = fields.flat_map(|(name, value)| match value {
            Value::Object(inner) => {
                inner.iter().filter(|(_, value)| holds(value)).map(|(field, _)| format!("{name}.{field}")).collect()
            }
            _ => vec![name.clone()],
        });
        named.collect()
    }
}

fn holds(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(holds),
        Value::Object(fields) => fields.values().any(holds),
        _ => true,
    }
}

/// Without the fields that are null or empty, at any depth.
pub fn tidy(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(tidy).collect(),
        Value::Object(fields) => Value::Object(
            fields.into_iter().filter(|(_, value)| holds(value)).map(|(name, value)| (name, tidy(value))).collect(),
        ),
        _ => value,
    }
}

pub fn listed(names: BTreeSet<String>) -> Option<String> {
    Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty())
}
