//! Brands and personas: what many scenarios have in common.

use serde::{Deserialize, Serialize};

use super::{Color, Options};
use crate::error::{Error, Result};

/// The brand and the persona that a scenario names, with their files' paths relative to the project.
#[derive(Clone, Debug, Default)]
pub struct Kit {
    pub brand: Option<Brand>,
    pub persona: Option<Persona>,
}

pub trait Record: Default + Serialize + serde::de::DeserializeOwned {
    /// The names of the files that are kept beside it.
    fn files(&mut self) -> Vec<&mut String>;

    fn check(&self) -> Result<()>;
}

/// A colour that is stored as it is written in CSS.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Swatch(pub Color);

impl Serialize for Swatch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [red, green, blue, _] = self.0.0;
        serializer.collect_str(&format_args!("#{red:02x}{green:02x}{blue:02x}"))
    }
}

impl std::str::FromStr for Swatch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Color::try_from(text.to_owned()).map(|color| Self(color.alpha(255)))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Brand {
    pub name: String,
    pub url: Option<String>,
    pub primary: Option<Swatch>,
    pub secondary: Option<Swatch>,
    pub accent: Option<Swatch>,
    /// An installed family, or a file.
    pub font: Option<String>,
    pub logo: Option<String>,
    /// Measured: the colours that the logo is mostly drawn in, and the ground of one that has its own.
    pub logo_colors: Vec<Swatch>,
    pub logo_ground: Option<Swatch>,
    pub tone: Option<String>,
    pub banned_words: Vec<String>,
}

pub fn is_font_file(name: &str) -> bool {
    [".ttf", ".otf"].iter().any(|ending| name.to_lowercase().ends_with(ending))
}

fn require_name(name: &str) -> Result<()> {
    Error::any(name.trim().is_empty().then(|| Error::input("bad_field", "name: it is empty").hint("give it a `name`")))
}

impl Record for Brand {
    fn check(&self) -> Result<()> {
        require_name(&self.name)
    }

    fn files(&mut self) -> Vec<&mut String> {
        self.logo.iter_mut().chain(self.font.iter_mut().filter(|font| is_font_file(font))).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Persona {
    pub name: String,
    /// How they look, restated in each prompt that shows them.
    pub description: Option<String>,
    /// How they speak.
    pub tone: Option<String>,
    pub masters: Vec<String>,
    pub voice: Option<String>,
    pub voice_model: Option<String>,
    pub language: Option<String>,
    pub stability: Option<f64>,
    pub similarity_boost: Option<f64>,
    pub style: Option<f64>,
    pub speed: Option<f64>,
    pub speaker_boost: Option<bool>,
}

impl Persona {
    /// `given`, with the persona's voice and its settings wherever it has none.
    pub fn voicing(&self, given: Options) -> Options {
        Options {
            voice: given.voice.or(self.voice.clone()),
            stability: given.stability.or(self.stability),
            similarity_boost: given.similarity_boost.or(self.similarity_boost),
            style: given.style.or(self.style),
            speed: given.speed.or(self.speed),
            speaker_boost: given.speaker_boost.or(self.speaker_boost),
            ..given
        }
    }
}

impl Record for Persona {
    fn files(&mut self) -> Vec<&mut String> {
        self.masters.iter_mut().collect()
    }

    fn check(&self) -> Result<()> {
        const MAX_MASTERS: usize = 4;
        if self.masters.len() > MAX_MASTERS {
            return Err(Error::input("bad_field", format!("a persona has {MAX_MASTERS} master pictures at most"))
                .hint("keep the clearest ones"));
        }
        require_name(&self.name).and(self.voicing(Options::default()).check())
    }
}
