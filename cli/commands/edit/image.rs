use clap::{Subcommand, value_parser};
use serde_json::json;

use super::options::{Extras, Shape, Target, focus, named, no_size, numbers, within};
use crate::calls::Context;
use crate::commands::Report;
use crate::edit::Keying;
use crate::edit::picture::{self, Crop, Format, JPEG_QUALITY};
use crate::error::Result;
use crate::scenario::{Color, Fit};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Keep a part, without scaling it
    #[command(after_help = "Example: ralphy image crop cafe shop.heic --aspect 9:16 --focus 0.7,0.5")]
    Crop {
        #[command(flatten)]
        target: Target,
        /// In pixels of the upright picture
        #[arg(long = "box", value_name = "X,Y,W,H", value_parser = pixels, required_unless_present = "aspect")]
        part: Option<[u32; 4]>,
        /// In place of --box
        #[arg(long, value_name = "W:H", value_parser = ratio, conflicts_with = "part")]
        aspect: Option<f64>,
        /// What a crop keeps, from 0 to 1
        #[arg(long, value_name = "X,Y", value_parser = focus, conflicts_with = "part")]
        focus: Option<[f64; 2]>,
    },
    /// Scale, and crop or pad, to an exact size
    #[command(after_help = "Example: ralphy image fit cafe shop --aspect 9:16 --fit blur")]
    Fit {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        shape: Shape,
    },
    /// Change the format
    #[command(after_help = "Example: ralphy image convert cafe logo.svg --format png --max-side 1024")]
    Convert {
        #[command(flatten)]
        target: Target,
        /// Of the result
        #[arg(long)]
        format: Format,
        /// Of a JPEG
        #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=100), default_value_t = JPEG_QUALITY)]
        quality: u8,
        /// Shrink to this longer side
        #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u32).range(1..))]
        max_side: Option<u32>,
        /// Behind the picture
        #[arg(long, value_parser = named::<Color>)]
        color: Option<Color>,
    },
    /// Make a plain backdrop transparent
    #[command(after_help = "Example: ralphy image chromakey cafe mascot")]
    Chromakey {
        #[command(flatten)]
        target: Target,
        /// The backdrop [default: the border's]
        #[arg(long, value_parser = named::<Color>)]
        color: Option<Color>,
        /// Higher removes more; 0 to 0.85
        #[arg(long, value_name = "N", value_parser = within(0.0..=0.85), default_value = "0.5")]
        tolerance: f64,
    },
}

fn pixels(text: &str) -> Result<[u32; 4], String> {
    numbers(text, &[',']).ok_or("expected four whole numbers, such as 0,120,800,800".into())
}

fn ratio(text: &str) -> Result<f64, String> {
    let ratio = numbers(text, &[':', '/', 'x']).map(|[width, height]: [f64; 2]| width / height);
    ratio.filter(|ratio| (0.01..=100.0).contains(ratio)).ok_or("expected a shape, such as 9:16".into())
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let plain = Extras::default();
        match self {
            Self::Crop { target, part, aspect, focus } => {
                let crop = part.map_or(Crop::Ratio(aspect.unwrap_or(1.0), focus.unwrap_or([0.5; 2])), Crop::Pixels);
                let options = json!({ "box": part, "aspect": aspect, "focus": focus });
                target.edit(context, "image crop", &options, plain, |bench| picture::crop(bench, crop))
            }
            Self::Fit { target, shape } => {
                let size = shape.size().ok_or_else(no_size)?;
                target.edit(context, "image fit", &shape, plain, |bench| {
                    picture::fit(bench, size, shape.framing(Fit::Cover))
                })
            }
            Self::Convert { target, format, quality, max_side, color } => {
                let options = json!({ "format": format, "quality": quality, "max_side": max_side, "color": color });
                target.edit(context, "image convert", &options, plain, |bench| {
                    picture::convert(bench, format, quality, max_side, color)
                })
            }
            Self::Chromakey { target, color, tolerance } => {
                let (options, keying) =
                    (json!({ "color": color, "tolerance": tolerance }), Keying { color, tolerance: tolerance as f32 });
                target.edit(context, "image chromakey", &options, plain, |bench| picture::chromakey(bench, keying))
            }
        }
    }
}
