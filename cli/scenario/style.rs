//! What is drawn over the pictures: titles, overlays and captions.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shorthand::{Either, Shorthand, named};
use super::{Color, Source};
use crate::id::Id;

/// One of `text`, `image`, `video` or `progress`, with its time, place and look.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `text`, `image`, `video` or `progress`")]
pub struct Overlay {
    pub text: Option<String>,
    pub image: Option<Source>,
    pub video: Option<Source>,
    #[serde(default)]
    pub progress: bool,

    pub start_s: Option<f64>,
    /// Starts on this spoken word or phrase; `start_s` then counts from it.
    pub word: Option<String>,
    pub duration_s: Option<f64>,
    pub enter: Option<Animation>,
    pub exit: Option<Animation>,

    pub position: Option<Position>,
    /// A share of the frame's shorter side.
    pub width: Option<f64>,
    /// The most that a picture may take, in the same measure.
    pub height: Option<f64>,
    pub opacity: Option<f64>,
    /// Lengths from here on are pixels of a frame whose shorter side is 1080.
    pub radius: Option<f64>,
    pub size: Option<f64>,
    pub font: Option<String>,
    pub case: Option<Case>,
    pub color: Option<Color>,
    pub r#box: Option<Paint>,
    pub outline: Option<Paint>,
    pub shadow: Option<Paint>,

    /// Part of an end card, whose pieces are set one under another.
    #[serde(skip)]
    pub stacked: bool,
}

impl Shorthand for Overlay {
    const EXPECTED: &str = "the title's words, or an object with `text`";

    fn from_word<E: Error>(word: &str) -> Result<Self, E> {
        Ok(Self { text: Some(word.into()), ..Self::default() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Animation {
    None,
    Fade,
    Pop,
    Slide,
}

/// A colour, `true` for the usual one, or `false` for none.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Either<bool, Color>")]
pub enum Paint {
    Switch(bool),
    Color(Color),
}

impl Paint {
    pub fn or(self, usual: Color) -> Option<Color> {
        match self {
            Self::Switch(on) => on.then_some(usual),
            Self::Color(color) => Some(color),
        }
    }
}

impl TryFrom<Value> for Paint {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Bool(on) => Ok(Self::Switch(on)),
            Value::String(text) => text.try_into().map(Self::Color),
            _ => Err("expected a colour, true or false".into()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Either<String, [f64; 2]>", extend("examples" = POSITIONS))]
pub enum Position {
    /// Inside the safe zone: 0 touches its left or top edge, 1 its right or bottom.
    Aligned([f64; 2]),
    /// The centre, as shares of the whole frame.
    Centered([f64; 2]),
}

const POSITIONS: [&str; 9] =
    ["top-left", "top", "top-right", "left", "center", "right", "bottom-left", "bottom", "bottom-right"];

impl TryFrom<Value> for Position {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if let Some(index) = POSITIONS.iter().position(|name| value == *name) {
            return Ok(Self::Aligned([(index % 3) as f64 / 2.0, (index / 3) as f64 / 2.0]));
        }
        let point = serde_json::from_value::<[f64; 2]>(value).ok();
        let point = point.filter(|point| point.iter().all(|share| (0.0..=1.0).contains(share)));
        point.map(Self::Centered).ok_or(format!("expected {}, or [x, y] from 0 to 1", POSITIONS.join(", ")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Case {
    Upper,
    Lower,
    Original,
}

impl Case {
    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Upper => text.to_uppercase(),
            Self::Lower => text.to_lowercase(),
            Self::Original => text.into(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Captions {
    #[serde(skip)]
    pub off: bool,

    pub file: Option<String>,
    pub slot: Option<Id>,
    /// Known words to align with `audio`.
    #[serde(alias = "text")]
    pub prompt: Option<String>,
    pub model: Option<String>,
    /// The slot or file to listen to; the top-level narration unless given.
    pub audio: Option<String>,
    pub language: Option<String>,

    #[serde(default)]
    pub style: CaptionStyle,
    pub position: Option<Position>,
    pub size: Option<f64>,
    pub font: Option<String>,
    pub case: Option<Case>,
    pub color: Option<Color>,
    /// Of the word being spoken.
    pub highlight: Option<Color>,
    pub r#box: Option<Paint>,
    pub outline: Option<Paint>,
    pub shadow: Option<Paint>,
    /// Words that always stand out.
    #[serde(default)]
    pub emphasis: Vec<String>,
    pub emphasis_color: Option<Color>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CaptionStyle {
    #[default]
    Pop,
    Karaoke,
    OneWord,
    Boxed,
    Pill,
    Typewriter,
    Minimal,
}

impl Captions {
    /// Where the words come from, unless it is the narration's own timings.
    pub fn source(&self) -> Option<Source> {
        let Self { file, slot, prompt, model, language, .. } = self.clone();
        let given = file.is_some() || slot.is_some() || prompt.is_some() || model.is_some() || self.audio.is_some();
        (given && !self.off).then(|| Source { file, slot, prompt, model, language, ..Source::default() })
    }
}

impl Shorthand for Captions {
    const EXPECTED: &str = "false, a style's name, or an object";

    fn from_word<E: Error>(word: &str) -> Result<Self, E> {
        Ok(Self { style: named(word)?, ..Self::default() })
    }

    fn from_bool(on: bool) -> Option<Self> {
        Some(Self { off: !on, ..Self::default() })
    }
}

/// The closing picture: the brand's logo, a call to action and an address.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndCard {
    pub text: Option<String>,
    /// A smaller line on a button. By default the brand's address.
    pub detail: Option<String>,
}

impl Shorthand for EndCard {
    const EXPECTED: &str = "the call to action, true, or an object with `text` and `detail`";

    fn from_word<E: Error>(text: &str) -> Result<Self, E> {
        Ok(Self { text: Some(text.into()), detail: None })
    }

    fn from_bool(on: bool) -> Option<Self> {
        on.then(Self::default)
    }
}
