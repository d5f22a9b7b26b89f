//! Documents that Ralphy keeps current and people also write in. What a person wrote is never replaced.

use serde_json::{Map, Value, json};

use super::{Project, disk};
use crate::error::Result;
use crate::hash::Hash;
use crate::textfile;

const OPENING: &str = "<!-- Ralphy rewrites this part unless you edit it: ";
const CLOSING: &str = "<!-- End of Ralphy's part -->";

/// Editors change line ends and trailing spaces without being asked.
fn seal(text: &str) -> Hash {
    Hash::of(&text.split_whitespace().collect::<Vec<_>>())
}

/// `ours` in place of our earlier part. If someone has edited that, it stays as theirs and ours goes below.
fn merge_text(document: &str, ours: &str) -> String {
    let part = format!("{OPENING}{} -->\n{}\n{CLOSING}", seal(ours).short(), ours.trim());
    let earlier = document.split_once(OPENING).and_then(|(before, rest)| {
        let (sealed, rest) = rest.split_once(" -->")?;
        let (inner, after) = rest.split_once(CLOSING)?;
        Some((before, sealed, inner, after))
    });
    let theirs = match earlier {
        Some((_, sealed, inner, _)) if sealed == seal(inner).short() && seal(inner) == seal(ours) => {
            return document.into();
        }
        Some((before, sealed, inner, after)) if sealed == seal(inner).short() => {
            return format!("{before}{part}{after}");
        }
        Some((before, _, inner, after)) => format!("{before}{}{after}", inner.trim()),
        None => document.replace(OPENING, "<!-- "),
    };
    format!("{}\n\n{part}\n", theirs.trim_end()).trim_start().into()
}

/// The same for one key of a JSON object.
fn merge_json(document: &str, key: &str, ours: &Value) -> Option<String> {
    let mut fields: Map<String, Value> =
        if document.trim().is_empty() { Map::new() } else { textfile::parse_json(document).ok()? };
    let seal_key = format!("{key}_checksum");
    if let Some(earlier) = fields.get(key).cloned() {
        if earlier == *ours {
            return Some(document.into());
        }
        if fields.get(&seal_key) != Some(&json!(Hash::of(&earlier))) {
            let free =
                (1..).map(|number| format!("{key}_as_edited_{number}")).find(|name| !fields.contains_key(name))?;
            fields.insert(free, earlier);
        }
    }
    fields.extend([(key.to_owned(), ours.clone()), (seal_key, json!(Hash::of(ours)))]);
    Some(format!("{:#}\n", Value::Object(fields)))
}

impl Project {
    pub fn keep_text(&self, name: &str, ours: &str) -> Result<()> {
        // Users' words must not be able to close our part early.
        self.keep(name, |document| Some(merge_text(document, &ours.replace("<!--", "&lt;!--"))))
    }

    pub fn keep_json(&self, name: &str, key: &str, ours: &Value) -> Result<()> {
        self.keep(name, |document| merge_json(document, key, ours))
    }

    /// A file that cannot be read is all someone else's, and is left alone.
    fn keep(&self, name: &str, merge: impl Fn(&str) -> Option<String>) -> Result<()> {
        let (_lock, path) = (self.lock()?, self.place_for(&self.dir.join(name))?);
        let found = match path.symlink_metadata() {
            Ok(metadata) => textfile::read_verbatim(&path).ok().filter(|_| metadata.is_file()),
            Err(_) => Some(String::new()),
        };
        let changed = found.and_then(|found| merge(&found).filter(|merged| *merged != found));
        changed.map_or(Ok(()), |merged| disk::replace(&path, merged.as_bytes(), true))
    }
}
