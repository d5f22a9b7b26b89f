//! The schema of `scenario.json`, and the checks that need nothing but the file.

mod check;
pub mod field;
mod library;
mod look;
mod shorthand;
mod source;
mod speech;
mod style;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

pub use library::*;
pub use look::*;
use shorthand::Either;
pub use source::*;
pub use speech::*;
pub use style::*;

use crate::error::{Error, Result};
use crate::id::Id;
use crate::textfile;

pub const MAX_SCENES: usize = 1000;
pub const MAX_SECONDS: f64 = 3600.0;
/// Each takes kilobytes once parsed, so they are counted before that.
const MAX_OBJECTS: usize = 50_000;
/// A style or a voice is copied into every scene.
const LONGEST_TEXT: usize = 100_000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `scenes`")]
pub struct Scenario {
    pub version: Option<u32>,
    #[serde(default)]
    pub aspect: Aspect,
    #[serde(default)]
    pub fps: Fps,
    #[serde(default)]
    pub platform: Platform,
    pub language: Option<String>,
    pub target_duration_s: Option<f64>,
    /// The name of what is being advertised. Prompts that name it need a reference picture.
    pub brand: Option<String>,
    /// Who speaks and is seen, from the library.
    pub persona: Option<Id>,
    /// Added to the prompt of every generated picture.
    pub style: Option<String>,
    pub voice: Option<String>,
    #[serde(default)]
    pub slots: BTreeMap<Id, Source>,
    /// One narration over all scenes.
    pub voiceover: Option<Source>,
    pub music: Option<Source>,
    #[serde(default, deserialize_with = "shorthand::read")]
    #[schemars(with = "Either<Either<bool, CaptionStyle>, Captions>")]
    pub captions: Captions,
    /// Timed against the whole cut.
    #[serde(default)]
    pub overlays: Vec<Overlay>,
    /// How to pronounce what is written, such as a name. Captions keep the spelling.
    #[serde(default)]
    pub say: BTreeMap<String, String>,
    /// Each stands in for `{{name}}` in any other string.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Either<String, f64>>")]
    pub variables: BTreeMap<String, serde_json::Value>,
    pub scenes: Vec<Scene>,
    #[serde(skip)]
    pub kit: Kit,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a scene, as an object with an `id` and a picture")]
pub struct Scene {
    pub id: Id,
    pub role: Option<String>,
    pub duration_s: Option<f64>,
    /// The least that it lasts, however short its line or clip.
    pub min_duration_s: Option<f64>,
    pub vo_text: Option<String>,
    pub voiceover: Option<Source>,
    pub voice: Option<String>,
    #[serde(default, deserialize_with = "shorthand::read_optional")]
    #[schemars(with = "Option<Either<String, Overlay>>")]
    pub title: Option<Overlay>,
    pub image: Option<Source>,
    pub video: Option<Source>,
    /// The picture when there is no other, and else what shows around or through it.
    pub color: Option<Fill>,
    /// Pictures side by side.
    #[serde(default)]
    pub split: Vec<Pane>,
    pub fit: Option<Fit>,
    pub focus: Option<[f64; 2]>,
    #[serde(default, deserialize_with = "shorthand::read_optional")]
    #[schemars(with = "Option<Either<Move, Motion>>")]
    pub motion: Option<Motion>,
    #[serde(default, deserialize_with = "shorthand::read_optional")]
    #[schemars(with = "Option<Either<Effect, Transition>>")]
    pub transition: Option<Transition>,
    #[serde(default)]
    pub overlays: Vec<Overlay>,
    #[serde(default)]
    pub sfx: Vec<Source>,
    /// Said on camera, and captioned from the clip's own sound.
    #[serde(default, deserialize_with = "shorthand::read_optional")]
    #[schemars(with = "Option<Either<Either<bool, String>, Dialogue>>")]
    pub dialogue: Option<Dialogue>,
    #[serde(default, deserialize_with = "shorthand::read_optional")]
    #[schemars(with = "Option<Either<Either<bool, String>, EndCard>>")]
    pub end_card: Option<EndCard>,
    /// The timed words of its dialogue, once the scenario is planned.
    #[serde(skip)]
    pub transcript: Option<Source>,
}

/// One picture and how it fills its part of the frame.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with an `image` or a `video`")]
pub struct Pane {
    pub image: Option<Source>,
    pub video: Option<Source>,
    pub fit: Option<Fit>,
    pub focus: Option<[f64; 2]>,
    #[serde(default, deserialize_with = "shorthand::read_optional")]
    #[schemars(with = "Option<Either<Move, Motion>>")]
    pub motion: Option<Motion>,
}

impl Scenario {
    pub fn load(path: &Path) -> Result<Self> {
        textfile::read(path).and_then(|text| Self::parse(&text)).map_err(|error| error.at(path.display()))
    }

    pub fn of(json: &serde_json::Value) -> Result<Self> {
        let scenario = textfile::from_value(textfile::parse_json(&filled(&json.to_string())?)?)?;
        check::scenario(&scenario).map(|()| scenario)
    }

    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    pub fn parse(text: &str) -> Result<Self> {
        let locate = |error| textfile::locate(error, text, None);
        let scenario = textfile::parse_json(&filled(text).map_err(locate)?)?;
        check::scenario(&scenario).map(|()| scenario).map_err(locate)
    }
}

fn filled(json: &str) -> Result<String> {
    let json = variables::fill(json)?;
    if json.matches('{').count() > MAX_OBJECTS {
        let message = "a scenario may have 1,000 scenes, and 50,000 objects in all";
        return Err(Error::input("too_large", message).hint("make it as several videos"));
    }
    if json.len() > LONGEST_TEXT {
        // What does not parse is reported by the caller.
        textfile::parse_json(&json).iter().try_for_each(|value| check::lengths(value, ""))?;
    }
    Ok(json)
}

impl Scene {
    /// The panes of a split screen, or the scene's one picture. None for a plain colour.
    pub fn panes(&self) -> Vec<Pane> {
        if self.image.is_none() && self.video.is_none() {
            return self.split.clone();
        }
        let (image, video) = (self.image.clone(), self.video.clone());
        vec![Pane { image, video, fit: self.fit, focus: self.focus, motion: self.motion }]
    }

    /// The words of its dialogue, if they are known.
    pub fn line(&self) -> Option<&str> {
        self.dialogue.as_ref()?.text.as_deref()
    }

    /// Once planned: the clip in which its dialogue is said.
    pub fn speaking_clip(&self) -> Option<&Source> {
        self.split.first().filter(|_| self.dialogue.is_some())?.video.as_ref()
    }

    /// All that is said in it.
    pub fn speech(&self) -> Option<&str> {
        self.voiceover.as_ref().and_then(Source::words).or(self.vo_text.as_deref()).or(self.line())
    }

    /// The field to change for other words.
    pub fn speech_field(&self) -> &'static str {
        if self.dialogue.is_some() { "dialogue" } else { "vo_text" }
    }

    /// Whether what is said is already on screen, as its end card's text.
    pub fn reads_its_card(&self) -> bool {
        let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        self.end_card
            .as_ref()
            .and_then(|card| card.text.as_deref())
            .zip(self.speech())
            .is_some_and(|(shown, said)| bare(shown) == bare(said))
    }

    /// The narration's source, with `vo_text` as its words.
    pub fn narration(&self) -> Option<Source> {
        let text = self.vo_text.clone().filter(|text| !text.trim().is_empty());
        let mut source = self.voiceover.clone().or_else(|| text.is_some().then(Source::default))?;
        source.text = source.text.or(text);
        source.voice = source.voice.or(self.voice.clone());
        Some(source)
    }
}
