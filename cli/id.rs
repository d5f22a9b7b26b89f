//! Names of projects, scenes and slots, checked before they can touch a path.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::platform;

const MAX_LENGTH: usize = 100;

/// ASCII letters, digits, `-` and `_`, held in lower case so that two ids never share a file
/// on a file system that ignores case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct Id(String);

impl Id {
    /// The closest id to any text.
    pub fn slug(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-").trim_start_matches('_').to_lowercase();
        slug.truncate(MAX_LENGTH);
        slug.parse().unwrap_or_else(|_| Self("untitled".into()))
    }
}

impl FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.len() <= MAX_LENGTH
            && text.chars().all(allowed)
        {
            let id = platform::is_ordinary_name(text).then(|| Self(text.to_ascii_lowercase()));
            return id.ok_or_else(|| format!("this system keeps the name `{text}` for a device"));
        }
        Err(format!("an id has 1 to {MAX_LENGTH} ASCII letters, digits, `-` or `_`, and starts with a letter or digit"))
    }
}

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
