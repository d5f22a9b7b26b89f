//! Where an asset comes from, and the options for generating it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::id::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Image,
    Video,
    Voiceover,
    Music,
    Sfx,
    Captions,
    Text,
    /// Sound that a user brought without saying what it is for.
    Audio,
    /// A typeface that a user brought.
    Font,
}

impl Kind {
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Voiceover | Self::Music | Self::Sfx | Self::Audio)
    }

    /// The fields of [`Options`] that mean something for this kind.
    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::Image => &["aspect", "resolution", "negative", "seed"],
            Self::Video => &["aspect", "resolution", "negative", "seed", "duration_s", "audio"],
            Self::Voiceover => {
                &["voice", "language", "stability", "similarity_boost", "style", "speed", "speaker_boost", "seed"]
            }
            Self::Music => &["duration_s", "vocals"],
            Self::Sfx => &["duration_s", "prompt_influence", "loop"],
            Self::Captions => &["language"],
            Self::Text => &["system", "schema", "max_tokens", "seed"],
            Self::Audio | Self::Font => &[],
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Declares [`Options`], and [`Source`] with the same fields beside its own. serde's `flatten`
/// would share them too, but cannot refuse an unknown key.
macro_rules! options_and_source {
    ({ $($(#[$option_meta:meta])* $option:ident: $option_type:ty,)* }
     { $($(#[$own_meta:meta])* $own:ident: $own_type:ty,)* }) => {
        /// What a `generate` verb can ask for besides its prompt, model and inputs.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct Options {
            $($(#[$option_meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $option: Option<$option_type>,)*
        }

        /// A `prompt` to generate from, the user's own `file`, or a `slot` that is already filled.
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "an object with a `prompt`, a `file` or a `slot`")]
        pub struct Source {
            $($(#[$own_meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $own: Option<$own_type>,)*
            $($(#[$option_meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $option: Option<$option_type>,)*
        }

        impl Source {
            /// The options that shape a take of `kind`, leaving out those that only shape its use.
            pub fn options(&self, kind: Kind) -> Options {
                let applies = |name: &str| kind.options().contains(&name.trim_start_matches("r#"));
                Options { $($option: self.$option.clone().filter(|_| applies(stringify!($option))),)* }
            }
        }
    };
}

options_and_source!(
    {
        aspect: String,
        resolution: String,
        negative: String,
        seed: u32,
        #[serde(alias = "duration")]
        duration_s: f64,
        audio: bool,
        voice: String,
        language: String,
        stability: f64,
        similarity_boost: f64,
        style: f64,
        /// Of speech when it is generated; of playback for a clip.
        speed: f64,
        speaker_boost: bool,
        vocals: bool,
        prompt_influence: f64,
        r#loop: bool,
        system: String,
        schema: Value,
        max_tokens: u32,
        /// Of a voice that is being added to the account.
        name: String,
    }
    {
        prompt: String,
        /// A narration's words: what to say, or what a recording says.
        text: String,
        file: String,
        slot: Id,
        model: String,
        /// Only in `slots`, where the place does not tell it.
        kind: Kind,
        #[serde(alias = "ref")]
        refs: Vec<String>,
        first_frame: String,
        last_frame: String,
        /// Where in the take playback starts.
        start_s: f64,
        /// When in its scene an effect plays.
        at_s: f64,
        /// The spoken word on which an effect plays.
        word: String,
        gain_db: f64,
        fade_in_s: f64,
        fade_out_s: f64,
    }
);

impl Source {
    /// The prompt, or for narration the words.
    pub fn words(&self) -> Option<&str> {
        self.prompt.as_deref().or(self.text.as_deref())
    }

    pub fn is_generated(&self) -> bool {
        self.file.is_none() && self.slot.is_none()
    }
}

impl Options {
    pub fn check(&self) -> Result<()> {
        within("duration_s", self.duration_s, 0.01, super::MAX_SECONDS)?;
        within("stability", self.stability, 0.0, 1.0)?;
        within("similarity_boost", self.similarity_boost, 0.0, 1.0)?;
        within("style", self.style, 0.0, 1.0)?;
        within("speed", self.speed, 0.7, 1.2)?;
        within("prompt_influence", self.prompt_influence, 0.0, 1.0)?;
        within("max_tokens", self.max_tokens.map(f64::from), 1.0, 1e6)?;
        match &self.aspect {
            Some(aspect) if ratio(aspect).is_none() => {
                Err(Error::input("bad_field", format!("aspect: `{aspect}` is not a ratio")).hint("write it like 9:16"))
            }
            _ => Ok(()),
        }
    }

    /// Width over height.
    pub fn ratio(&self) -> Option<f64> {
        ratio(self.aspect.as_ref()?)
    }
}

pub fn ratio(aspect: &str) -> Option<f64> {
    let (width, height) = aspect.split_once(':')?;
    Some(width.parse::<f64>().ok()? / height.parse::<f64>().ok()?).filter(|ratio| (0.1..=10.0).contains(ratio))
}

pub fn within(field: &str, value: Option<f64>, low: f64, high: f64) -> Result<()> {
    match value {
        Some(value) if !(low..=high).contains(&value) => {
            Err(Error::input("bad_field", format!("{field}: {value} is not between {low} and {high}"))
                .hint(format!("set {field} to a value from {low} to {high}")))
        }
        _ => Ok(()),
    }
}
