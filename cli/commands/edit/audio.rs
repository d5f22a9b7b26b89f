use clap::Subcommand;
use serde_json::json;

use super::options::{Extras, Music, Span, Target, time, within};
use crate::calls::Context;
use crate::commands::{Report, seconds};
use crate::edit::{mixing, sound};
use crate::error::Result;
use crate::media::delivery::{LUFS, Loudness, TRUE_PEAK_DB};
use crate::media::samples::SoundFormat;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Take the sound out of a clip, or convert a sound
    #[command(after_help = "Example: ralphy audio extract cafe talk.mov")]
    Extract {
        #[command(flatten)]
        target: Target,
        /// Of the result
        #[arg(long, default_value = "wav")]
        format: SoundFormat,
    },
    /// Keep one stretch, to the sample
    #[command(after_help = "Example: ralphy audio trim cafe song.mp3 --start 0:42 --duration 15")]
    Trim {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        span: Span,
        /// Timed words [default: those known for INPUT]
        #[arg(long, value_name = "SLOT_OR_FILE")]
        captions: Option<String>,
    },
    /// Join two or more sounds of any format
    #[command(after_help = "Example: ralphy audio concat cafe line-1 line-2 --gap 0.3 --slot narration")]
    Concat {
        #[command(flatten)]
        target: Target,
        /// Silence between them
        #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0")]
        gap: f64,
    },
    /// Set the loudness of a sound or a clip
    #[command(after_help = "Example: ralphy audio loudnorm cafe talk --lufs -16")]
    Loudnorm {
        #[command(flatten)]
        target: Target,
        /// The loudness
        #[arg(long, value_parser = within(-40.0..=-8.0), allow_negative_numbers = true, default_value_t = LUFS)]
        lufs: f64,
        /// At most
        #[arg(long, value_name = "DB", value_parser = within(-9.0..=0.0), allow_negative_numbers = true, default_value_t = TRUE_PEAK_DB)]
        true_peak: f64,
    },
    /// Mix a voice over music that gives way to it
    #[command(after_help = "Example: ralphy audio duck cafe narration --music song.mp3")]
    Duck {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        music: Music,
        /// [default: the longer of the two]
        #[arg(long, value_name = "TIME", value_parser = time)]
        duration: Option<f64>,
    },
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let plain = Extras::default();
        match self {
            Self::Extract { target, format } => {
                target.edit(context, "audio extract", &json!({ "format": format }), plain, |bench| {
                    sound::extract(bench, format)
                })
            }
            Self::Trim { target, span, captions } => {
                target.edit(context, "audio trim", &span, Extras { captions, ..plain }, |bench| {
                    sound::trim(bench, span.given()?)
                })
            }
            Self::Concat { target, gap } => {
                let extras = Extras { joins: true, ..plain };
                target.edit(context, "audio concat", &json!({ "gap": gap }), extras, |bench| sound::concat(bench, gap))
            }
            Self::Loudnorm { target, lufs, true_peak } => {
                let (options, wanted) =
                    (json!({ "lufs": lufs, "true_peak": true_peak }), Loudness { lufs, true_peak_db: true_peak });
                target.edit(context, "audio loudnorm", &options, plain, |bench| mixing::loudnorm(bench, wanted))
            }
            Self::Duck { target, music, duration } => {
                let mut options = json!(music);
                options["duration"] = json!(duration);
                target.edit(context, "audio duck", &options, music.extras(), |bench| {
                    mixing::duck(bench, music.bed(), duration)
                })
            }
        }
    }
}
