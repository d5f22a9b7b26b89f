//! Words that are spoken on camera.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;

use super::shorthand::Shorthand;

/// What is said in a scene's clip.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dialogue {
    /// The line. Leave it out to transcribe a clip of your own.
    pub text: Option<String>,
    /// The model that times the words.
    pub model: Option<String>,
}

impl Shorthand for Dialogue {
    const EXPECTED: &str = "the line, true, or an object with `text`";

    fn from_word<E: Error>(line: &str) -> Result<Self, E> {
        Ok(Self { text: Some(line.into()), model: None })
    }

    fn from_bool(on: bool) -> Option<Self> {
        on.then(Self::default)
    }
}
