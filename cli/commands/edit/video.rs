use clap::{Args, Subcommand, value_parser};
use serde::Serialize;
use serde_json::json;

use super::options::{Extras, Music, Shape, Span, Target, named, no_size, time, within};
use crate::calls::Context;
use crate::commands::{Report, seconds};
use crate::edit::silence::{self, Pauses};
use crate::edit::{footage, mixing};
use crate::error::Result;
use crate::scenario::{CaptionStyle, Captions, Color, Fit, Position};

#[derive(Args)]
pub struct Encoded<T: Args> {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    options: T,
    /// Timed words [default: those known for INPUT]
    #[arg(long, value_name = "SLOT_OR_FILE")]
    captions: Option<String>,
    /// Encode slowly, for a master
    #[arg(long)]
    high: bool,
}

impl<T: Args + Serialize> Encoded<T> {
    fn edit(
        self,
        context: &Context,
        verb: &'static str,
        work: impl FnOnce(&crate::edit::Bench, &T) -> Result<crate::edit::Made>,
    ) -> Result<Report> {
        let Self { target, options, captions, high } = self;
        let mut logged = json!(options);
        logged["high"] = high.into();
        let extras = Extras { captions, high, joins: verb == CONCAT, music: None };
        target.edit(context, verb, &logged, extras, |bench| work(bench, &options))
    }
}

const CONCAT: &str = "video concat";

#[derive(Args, Serialize)]
pub struct Speed {
    /// 2 is twice as fast; 0.25 to 4
    #[arg(long, value_name = "X", value_parser = within(0.25..=4.0))]
    factor: f64,
}

#[derive(Args, Serialize)]
pub struct Lettering {
    /// As a scenario's captions [default: pop]
    #[arg(long, value_parser = named::<CaptionStyle>)]
    style: Option<CaptionStyle>,
    /// top, center or bottom
    #[arg(long, value_parser = named::<Position>)]
    position: Option<Position>,
    /// In pixels of a 1080 frame
    #[arg(long, value_name = "N", value_parser = within(12.0..=400.0))]
    size: Option<f64>,
    /// A family, slot or file
    #[arg(long)]
    font: Option<String>,
    /// Of the letters
    #[arg(long, value_parser = named::<Color>)]
    color: Option<Color>,
    /// Of the spoken word
    #[arg(long, value_name = "COLOR", value_parser = named::<Color>)]
    highlight: Option<Color>,
}

#[derive(Args, Serialize)]
pub struct Silence {
    /// Shorter pauses stay
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0.5")]
    min_pause: f64,
    /// Kept on each side of speech
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0.12")]
    margin: f64,
    /// Quieter is a pause [default: measured]
    #[arg(long, value_name = "DB", value_parser = within(-100.0..=0.0), allow_negative_numbers = true)]
    threshold_db: Option<f64>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Keep one stretch, to the frame
    #[command(after_help = "Example: ralphy video trim cafe talk.mov --start 1:02 --duration 8 --slot hook")]
    Trim(Encoded<Span>),
    /// Join two or more clips of any format
    #[command(after_help = "Example: ralphy video concat cafe hook pour.mov --slot story")]
    Concat(Encoded<Shape>),
    /// Speed a clip or a voice up or down; the pitch stays
    #[command(after_help = "Example: ralphy video speed cafe pour --factor 1.5")]
    Speed(Encoded<Speed>),
    /// Crop or pad to another shape
    #[command(after_help = "Example: ralphy video reframe cafe talk --aspect 9:16 --focus 0.3,0.5")]
    Reframe(Encoded<Shape>),
    /// Take one frame as a PNG
    #[command(after_help = "Example: ralphy video frame cafe pour --last")]
    Frame {
        #[command(flatten)]
        target: Target,
        /// Seconds or M:SS [default: 0]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<f64>,
        /// In place of --at
        #[arg(long, conflicts_with = "at")]
        last: bool,
    },
    /// Drop the sound
    #[command(after_help = "Example: ralphy video mute cafe pour")]
    Mute(Target),
    /// Lay music under a clip's own sound
    #[command(after_help = "Example: ralphy video add-music cafe talk --music song.mp3")]
    AddMusic {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        music: Music,
    },
    /// Draw captions on a clip
    #[command(after_help = "Example: ralphy video burn-subs cafe talk --captions talk.srt")]
    BurnSubs(Encoded<Lettering>),
    /// Make a small, ordinary MP4
    #[command(after_help = "Example: ralphy video optimize cafe talk --max-mb 25")]
    Optimize {
        #[command(flatten)]
        target: Target,
        /// Higher is smaller
        #[arg(long, value_parser = value_parser!(u8).range(10..=45), default_value = "23")]
        crf: u8,
        /// Shrink to this longer side
        #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u32).range(16..))]
        max_side: Option<u32>,
        /// Stay under this size
        #[arg(long, value_name = "MB", value_parser = within(0.01..=16_000.0))]
        max_mb: Option<f64>,
    },
    /// Make a looping GIF
    #[command(after_help = "Example: ralphy video gif cafe pour --duration 3")]
    Gif {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        span: Span,
        /// At most
        #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u32).range(16..), default_value = "480")]
        width: u32,
        /// Frames a second
        #[arg(long, value_parser = value_parser!(u32).range(1..=50), default_value = "12")]
        fps: u32,
    },
    /// Cut the pauses out of a clip or a voice, between words
    #[command(after_help = "Example: ralphy video cut-silence cafe talk")]
    CutSilence(Encoded<Silence>),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let plain = Extras::default();
        match self {
            Self::Trim(verb) => verb.edit(context, "video trim", |bench, span| footage::trim(bench, span.given()?)),
            Self::Concat(verb) => verb.edit(context, CONCAT, |bench, shape| {
                footage::concat(bench, shape.clip_size()?, shape.framing(Fit::Contain))
            }),
            Self::Speed(verb) => verb.edit(context, "video speed", |bench, speed| footage::speed(bench, speed.factor)),
            Self::Reframe(verb) => verb.edit(context, "video reframe", |bench, shape| {
                footage::reframe(bench, shape.clip_size()?.ok_or_else(no_size)?, shape.framing(Fit::Cover))
            }),
            Self::Frame { target, at, last } => {
                let at = (!last).then(|| at.unwrap_or(0.0));
                target.edit(context, "video frame", &json!({ "at": at, "last": last }), plain, |bench| {
                    footage::frame(bench, at)
                })
            }
            Self::Mute(target) => target.edit(context, "video mute", &json!({}), plain, footage::mute),
            Self::AddMusic { target, music } => {
                target.edit(context, "video add-music", &music, music.extras(), |bench| {
                    mixing::add_music(bench, music.bed())
                })
            }
            Self::BurnSubs(verb) => verb.edit(context, "video burn-subs", |bench, lettering| {
                let Lettering { position, size, color, highlight, .. } = *lettering;
                let (style, font) = (lettering.style.unwrap_or_default(), lettering.font.clone());
                footage::burn_subs(
                    bench,
                    &Captions { style, position, size, font, color, highlight, ..Captions::default() },
                )
            }),
            Self::Optimize { target, crf, max_side, max_mb } => {
                let options = json!({ "crf": crf, "max_side": max_side, "max_mb": max_mb });
                target.edit(context, "video optimize", &options, plain, |bench| {
                    footage::optimize(bench, crf, max_side, max_mb)
                })
            }
            Self::Gif { target, span, width, fps } => {
                let mut options = json!(span);
                (options["width"], options["fps"]) = (width.into(), fps.into());
                target.edit(context, "video gif", &options, plain, |bench| {
                    footage::gif(bench, span.stretch(), width, fps)
                })
            }
            Self::CutSilence(verb) => verb.edit(context, "video cut-silence", |bench, asked| {
                silence::cut(
                    bench,
                    Pauses { shortest_s: asked.min_pause, margin_s: asked.margin, threshold_db: asked.threshold_db },
                )
            }),
        }
    }
}
