//! The frame, and how pictures fill it, move and change.

use std::fmt;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::shorthand::{Either, Shorthand, named};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
pub enum Aspect {
    #[default]
    #[serde(rename = "9:16")]
    #[value(name = "9:16")]
    Tall,
    #[serde(rename = "4:5")]
    #[value(name = "4:5")]
    Portrait,
    #[serde(rename = "1:1")]
    #[value(name = "1:1")]
    Square,
    #[serde(rename = "16:9")]
    #[value(name = "16:9")]
    Wide,
}

impl Aspect {
    pub fn size(self) -> (u32, u32) {
        match self {
            Self::Tall => (1080, 1920),
            Self::Portrait => (1080, 1350),
            Self::Square => (1080, 1080),
            Self::Wide => (1920, 1080),
        }
    }
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", extend("enum" = [24, 25, 30, 60]))]
pub struct Fps(pub u32);

impl Default for Fps {
    fn default() -> Self {
        Self(30)
    }
}

impl TryFrom<f64> for Fps {
    type Error = &'static str;

    fn try_from(rate: f64) -> Result<Self, Self::Error> {
        if [24.0, 25.0, 30.0, 60.0].contains(&rate) { Ok(Self(rate as u32)) } else { Err("fps is 24, 25, 30 or 60") }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    /// Safe on all three.
    #[default]
    Universal,
    Tiktok,
    Reels,
    Shorts,
}

/// Red, green, blue and opacity, written as in CSS.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Color(pub [u8; 4]);

impl Color {
    pub const WHITE: Self = Self::rgb(0xffffff);
    pub const BLACK: Self = Self::rgb(0);

    pub const fn rgb(hex: u32) -> Self {
        Self([(hex >> 16) as u8, (hex >> 8) as u8, hex as u8, 255])
    }

    pub const fn alpha(self, alpha: u8) -> Self {
        Self([self.0[0], self.0[1], self.0[2], alpha])
    }

    /// `share` of the way to `other`.
    pub fn toward(self, other: Self, share: f64) -> Self {
        let mixed = |at: usize| (f64::from(self.0[at]) * (1.0 - share) + f64::from(other.0[at]) * share).round() as u8;
        Self(std::array::from_fn(mixed))
    }

    /// The same hue in ever lighter steps.
    pub fn brighter(self) -> impl Iterator<Item = Self> {
        let [red, green, blue, _] = self.0;
        let [hue, saturation, lightness, _] = csscolorparser::Color::from_rgba8(red, green, blue, 255).to_hsla();
        let steps = (1..=20_u8).map(move |step| lightness + f32::from(step) / 25.0);
        steps.map(move |lightness| Self(csscolorparser::Color::from_hsla(hue, saturation, lightness, 1.0).to_rgba8()))
    }

    /// WCAG's ratio, from 1 for the same lightness to 21 for black on white.
    pub fn contrast(self, other: Self) -> f64 {
        let [ours, theirs] = [self, other].map(|Self([red, green, blue, _])| {
            let [red, green, blue, _] = csscolorparser::Color::from_rgba8(red, green, blue, 255).to_linear_rgba();
            f64::from(0.2126 * red + 0.7152 * green + 0.0722 * blue) + 0.05
        });
        ours.max(theirs) / ours.min(theirs)
    }

    /// Black or white, whichever reads better on this colour.
    pub fn contrasting(self) -> Self {
        let [red, green, blue, _] = self.0.map(f32::from);
        if 0.299 * red + 0.587 * green + 0.114 * blue > 150.0 { Self::rgb(0x111114) } else { Self::WHITE }
    }
}

impl TryFrom<String> for Color {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let color = csscolorparser::parse(&text).map_err(|_| format!("`{text}` is not a colour such as #ffd60a"))?;
        Ok(Self(color.to_rgba8()))
    }
}

/// One colour, or the stops of a gradient from the top left to the bottom right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "serde_json::Value")]
#[schemars(with = "Either<Color, Vec<Color>>")]
pub struct Fill(pub Vec<Color>);

impl TryFrom<serde_json::Value> for Fill {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let stops = if value.is_array() { value } else { vec![value].into() };
        let stops: Vec<Color> = serde_json::from_value(stops).map_err(|error| error.to_string())?;
        if (1..=8).contains(&stops.len()) { Ok(Self(stops)) } else { Err("a gradient has 2 to 8 colours".into()) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    #[default]
    Cover,
    Contain,
    /// Contained, over a blurred copy of itself.
    Blur,
}

/// `[zoom, x, y]`: the window is 1/zoom of the filled frame, and x and y place it in the slack.
pub type Pose = [f64; 3];

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Motion {
    #[serde(rename = "type")]
    pub named: Option<Move>,
    pub from: Option<Pose>,
    pub to: Option<Pose>,
    pub easing: Option<Easing>,
    /// Scales a named move; 1 is its usual strength.
    pub amount: Option<f64>,
    /// When a punch-in happens.
    pub at_s: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Move {
    None,
    ZoomIn,
    ZoomOut,
    PanLeft,
    PanRight,
    PanUp,
    PanDown,
    PunchIn,
    Shake,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Easing {
    #[default]
    Linear,
    EaseIn,
    EaseOut,
    EaseInOut,
}

impl Easing {
    pub fn apply(self, progress: f64) -> f64 {
        let t = progress.clamp(0.0, 1.0);
        match self {
            Self::Linear => t,
            Self::EaseIn => t * t * t,
            Self::EaseOut => 1.0 - (1.0 - t).powi(3),
            Self::EaseInOut => t * t * (3.0 - 2.0 * t),
        }
    }
}

impl Shorthand for Motion {
    const EXPECTED: &str = "a move's name, or an object with `from` and `to`";

    fn from_word<E: Error>(word: &str) -> Result<Self, E> {
        Ok(Self { named: Some(named(word)?), ..Self::default() })
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    #[serde(rename = "type")]
    pub effect: Effect,
    pub duration_s: Option<f64>,
    /// Where the picture travels, for a slide, wipe or whip.
    #[serde(default)]
    pub direction: Direction,
    /// What a dip passes through.
    pub color: Option<Color>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Cut,
    Fade,
    Dip,
    Slide,
    Wipe,
    Zoom,
    Whip,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    #[default]
    Left,
    Right,
    Up,
    Down,
}

impl Shorthand for Transition {
    const EXPECTED: &str = "a transition's name, or an object with a `type`";

    fn from_word<E: Error>(word: &str) -> Result<Self, E> {
        Ok(Self { effect: named(word)?, duration_s: None, direction: Direction::default(), color: None })
    }
}
