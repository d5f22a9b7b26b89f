//! Reads and writes pictures, clips and sound. The only code that runs ffmpeg.

pub mod animation;
pub mod boxes;
pub mod clip;
pub mod delivery;
pub mod download;
pub mod encode;
pub mod ffmpeg;
pub mod frame;
pub mod gif;
mod heif;
mod inspect;
mod jpeg;
pub mod limits;
pub mod movie;
pub mod probe;
pub mod samples;
pub mod shots;
pub mod sound;
pub mod still;
pub mod subtitles;
mod track;
pub mod words;

pub use heif::{lend_folders, libheif};
pub use inspect::{Container, Inspection, describe, inspect, outline, plain_sound, usable_bytes};
use serde::{Deserialize, Serialize};
pub use track::Track;

use crate::scenario::Kind;

/// What a file holds, measured from its content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MediaInfo {
    /// The extension that fits the content.
    pub format: String,
    /// As displayed: turned upright, with square pixels.
    #[serde(skip_serializing_if = "is_default")]
    pub width: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub height: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub duration_s: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub alpha: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_audio: bool,
    /// Which of its sound tracks plays, from zero.
    #[serde(skip_serializing_if = "is_default")]
    pub sound_track: usize,
    /// Its sound is AAC, in stereo at 48 kHz, so an edit can copy it.
    #[serde(skip_serializing_if = "is_default")]
    pub delivery_sound: bool,
    /// How long a clip's sound runs on after its last frame, as a screen recording's does.
    #[serde(skip_serializing_if = "is_default")]
    pub overhang_s: f64,
    /// Where the last audible sound of an audio file ends.
    #[serde(skip_serializing_if = "is_default")]
    pub sound_end_s: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub video: Option<VideoTrack>,
    /// It was edited from generated material, or its tags say that it holds some.
    #[serde(skip_serializing_if = "is_default")]
    pub generated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VideoTrack {
    pub codec: String,
    pub fps: f64,
    /// Upright, in the file's own pixels, which need not be square.
    pub stored_size: (u32, u32),
    pub matrix: Matrix,
    #[serde(skip_serializing_if = "is_default")]
    pub full_range: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub interlaced: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub hdr: Option<Hdr>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matrix {
    #[default]
    Bt709,
    Bt601,
    Bt2020,
    Rgb,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hdr {
    Hlg,
    Pq,
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl MediaInfo {
    pub fn kind(&self) -> Kind {
        match self.format.as_str() {
            _ if self.video.is_some() => Kind::Video,
            _ if self.width > 0 => Kind::Image,
            _ if self.has_audio => Kind::Audio,
            "ttf" | "otf" => Kind::Font,
            _ if self.duration_s > 0.0 => Kind::Captions,
            _ => Kind::Text,
        }
    }

    /// Whether the file can stand where `wanted` is asked for. A clip has a voice to lend, and
    /// a GIF or an animated PNG passes for a picture.
    pub fn serves_as(&self, wanted: Kind) -> bool {
        match wanted {
            _ if wanted.is_sound() => self.has_audio,
            Kind::Image => self.kind() == Kind::Image || self.loops(),
            _ => self.kind() == wanted,
        }
    }

    /// Until both picture and sound have ended.
    pub fn plays_s(&self) -> f64 {
        self.duration_s + self.overhang_s
    }

    pub fn loops(&self) -> bool {
        self.video.is_some() && matches!(self.format.as_str(), "gif" | "apng")
    }

    pub fn ratio(&self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }
}

/// A rectangle, in pixels or in shares of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub const WHOLE: Self = Self::sized(1.0, 1.0);

    pub const fn sized(width: f64, height: f64) -> Self {
        Self { x: 0.0, y: 0.0, width, height }
    }

    /// The largest part, in shares, of a picture of `ratio` that has `wanted_ratio`, as nearly
    /// centred on `focus` as it can be.
    pub fn cover(ratio: f64, wanted_ratio: f64, focus: [f64; 2]) -> Self {
        let (width, height) = ((wanted_ratio / ratio).min(1.0), (ratio / wanted_ratio).min(1.0));
        let place = |centre: f64, size: f64| (centre - size / 2.0).clamp(0.0, 1.0 - size);
        Self { x: place(focus[0], width), y: place(focus[1], height), width, height }
    }

    pub fn scaled(self, across: f64, down: f64) -> Self {
        Self { x: self.x * across, y: self.y * down, width: self.width * across, height: self.height * down }
    }

    /// A rectangle of the given size, placed in this one's slack: 0 at the start, 1 at the end.
    pub fn align(self, width: f64, height: f64, [across, down]: [f64; 2]) -> Self {
        Self { x: self.x + (self.width - width) * across, y: self.y + (self.height - height) * down, width, height }
    }

    /// The largest centred rectangle of `ratio` inside this one.
    pub fn contain(self, ratio: f64) -> Self {
        let width = self.width.min(self.height * ratio);
        self.align(width, width / ratio, [0.5, 0.5])
    }

    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }
}

/// The nearest even number of pixels, and at least two, as 4:2:0 needs.
pub fn even(pixels: f64) -> u32 {
    ((pixels / 2.0).round() as u32).max(1) * 2
}
