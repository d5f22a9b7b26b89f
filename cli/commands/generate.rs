use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::Value;

use super::request::{Explicit, Purchase};
use super::{ProjectArg, Report, seconds};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::media::subtitles;
use crate::providers::{Role, Task};
use crate::scenario::Options;
use crate::textfile;
use crate::workspace::Project;

#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    project: ProjectArg,
    /// The slot that gets the take
    #[arg(long)]
    slot: Option<Id>,
    #[command(flatten)]
    purchase: Purchase,
}

#[derive(Args)]
pub struct Picture {
    /// What to show
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    /// Such as 9:16 [default: the scenario's]
    #[arg(long)]
    aspect: Option<String>,
    /// Such as 2K for a still or 720p for a clip
    #[arg(long)]
    resolution: Option<String>,
    /// What to leave out
    #[arg(long, value_name = "TEXT")]
    negative: Option<String>,
    /// For models that take one
    #[arg(long)]
    seed: Option<u32>,
}

#[derive(Args)]
pub struct Delivery {
    /// Such as en or de
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// 0 to 1; lower is livelier
    #[arg(long)]
    stability: Option<f64>,
    /// 0 to 1
    #[arg(long)]
    similarity_boost: Option<f64>,
    /// 0 to 1
    #[arg(long)]
    style: Option<f64>,
    /// 0.7 to 1.2
    #[arg(long)]
    speed: Option<f64>,
    /// true or false
    #[arg(long, value_name = "BOOL")]
    speaker_boost: Option<bool>,
}

impl Delivery {
    pub fn options(self, voice: Option<String>) -> Options {
        let Self { language, stability, similarity_boost, style, speed, speaker_boost } = self;
        Options { voice, language, stability, similarity_boost, style, speed, speaker_boost, ..Options::default() }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Make a still
    #[command(
        after_help = "Example: ralphy generate image --project cafe --slot hero --prompt 'a croissant on a steel tray' --variants 3"
    )]
    Image {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        picture: Picture,
        /// A picture to stay true to (repeatable)
        #[arg(long = "ref", value_name = "SLOT_OR_FILE")]
        references: Vec<String>,
        /// Make this many at once; the best that passes becomes current
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=16))]
        variants: u8,
    },
    /// Make a clip
    #[command(
        after_help = "Example: ralphy generate video --project cafe --slot pour --prompt 'slow push in' --duration 5 --first-frame hero"
    )]
    Video {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        picture: Picture,
        /// Rounded up to a length that the model sells
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        duration: f64,
        /// The picture to start from
        #[arg(long, value_name = "SLOT_OR_FILE")]
        first_frame: Option<String>,
        /// The picture to end on
        #[arg(long, value_name = "SLOT_OR_FILE")]
        last_frame: Option<String>,
        /// With sound, which costs more
        #[arg(long)]
        audio: bool,
        /// Return once the provider has the job
        #[arg(long)]
        no_wait: bool,
    },
    /// Speak a line, with word timings
    #[command(
        after_help = "Example: ralphy generate voiceover --project cafe --slot line --text 'Baked at five.' --model local/voice"
    )]
    Voiceover {
        #[command(flatten)]
        target: Target,
        /// What to say
        #[arg(long, allow_hyphen_values = true)]
        text: String,
        /// From `voice list`
        #[arg(long, value_name = "ID")]
        voice: Option<String>,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Make a music bed
    #[command(
        after_help = "Example: ralphy generate music --project cafe --slot music-bed --prompt 'soft lo-fi, 80 bpm' --duration 20"
    )]
    Music {
        #[command(flatten)]
        target: Target,
        /// Genre, tempo and instruments; no artists
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: String,
        /// [default: 30]
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        duration: Option<f64>,
        /// Allow singing
        #[arg(long)]
        vocals: bool,
    },
    /// Make a sound effect
    #[command(after_help = "Example: ralphy generate sfx --project cafe --slot bell --prompt 'a shop door bell'")]
    Sfx {
        #[command(flatten)]
        target: Target,
        /// The sound
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: String,
        /// [default: 2]
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        duration: Option<f64>,
        /// 0 to 1; higher is more literal
        #[arg(long)]
        prompt_influence: Option<f64>,
        /// Make it loop
        #[arg(long = "loop")]
        loops: bool,
    },
    /// Time the words of a recording, and write SRT and VTT
    #[command(after_help = "Example: ralphy generate captions --project cafe --audio line")]
    Captions {
        #[command(flatten)]
        target: Target,
        /// What to listen to
        #[arg(long, value_name = "SLOT_OR_FILE")]
        audio: String,
        /// The words, if known: they are aligned rather than transcribed
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// Such as en or de
        #[arg(long, value_name = "CODE")]
        language: Option<String>,
    },
    /// Ask a language model, with or without a project
    #[command(after_help = "Example: ralphy generate text --prompt 'Five hooks for a bakery ad'")]
    Text {
        #[command(flatten)]
        target: Target,
        /// The question
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: String,
        /// Standing instructions
        #[arg(long, value_name = "TEXT")]
        system: Option<String>,
        /// A picture to look at (repeatable)
        #[arg(long = "ref", visible_alias = "image", value_name = "SLOT_OR_FILE")]
        references: Vec<String>,
        /// A JSON Schema that the answer must fit
        #[arg(long, value_name = "FILE_OR_JSON")]
        schema: Option<String>,
        /// [default: 4096]
        #[arg(long, value_name = "N")]
        max_tokens: Option<u32>,
    },
}

impl Picture {
    fn explicit(self, task: Task, more: Options) -> Explicit {
        let Self { prompt, aspect, resolution, negative, seed } = self;
        Explicit::new(task, &prompt, Options { aspect, resolution, negative, seed, ..more })
    }
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let none = Options::default();
        let (target, explicit) = match self {
            Self::Image { target, picture, references, variants } => {
                (target, Explicit { variants, ..picture.explicit(Task::Image, none).with(Role::Reference, references) })
            }
            Self::Video { target, picture, duration, first_frame, last_frame, audio, no_wait } => {
                let explicit =
                    picture.explicit(Task::Video, Options { duration_s: Some(duration), audio: Some(audio), ..none });
                (
                    target,
                    Explicit {
                        no_wait,
                        ..explicit.with(Role::FirstFrame, first_frame).with(Role::LastFrame, last_frame)
                    },
                )
            }
            Self::Voiceover { target, text, voice, delivery } => {
                (target, Explicit::new(Task::Voiceover, &text, delivery.options(voice)))
            }
            Self::Music { target, prompt, duration, vocals } => (
                target,
                Explicit::new(Task::Music, &prompt, Options { duration_s: duration, vocals: Some(vocals), ..none }),
            ),
            Self::Sfx { target, prompt, duration, prompt_influence, loops } => (
                target,
                Explicit::new(
                    Task::Sfx,
                    &prompt,
                    Options { duration_s: duration, prompt_influence, r#loop: loops.then_some(true), ..none },
                ),
            ),
            Self::Captions { target, audio, text, language } => (
                target,
                Explicit::new(Task::Captions, &text.unwrap_or_default(), Options { language, ..none })
                    .with(Role::Audio, [audio]),
            ),
            Self::Text { target, prompt, system, references, schema, max_tokens } => {
                let options =
                    Options { system, schema: schema.as_deref().map(read_schema).transpose()?, max_tokens, ..none };
                (target, Explicit::new(Task::Text, &prompt, options).with(Role::Reference, references))
            }
        };
        let task = explicit.ask.task;
        let project = match task {
            Task::Text => target.project.if_given(context)?.unwrap_or_else(|| context.workspace.unfiled()),
            _ => target.project.open(context)?,
        };
        let slot = target.slot.or(matches!(task, Task::Text | Task::Captions).then(|| Id::slug(&task.to_string())));
        let slot = slot.ok_or_else(|| {
            Error::input("usage", "name the slot that gets the take, with --slot")
                .hint(format!("ralphy generate {task} --help"))
        })?;
        explicit.buy(context, &project, &slot, target.purchase, |take| extras(&project, &slot, task, take))
    }
}

fn read_schema(given: &str) -> Result<Value> {
    let schema = if given.trim_start().starts_with('{') {
        textfile::parse_json(given)?
    } else {
        textfile::read_json(&PathBuf::from(given))?
    };
    jsonschema::validator_for(&schema)
        .map_err(|error| Error::input("bad_schema", format!("--schema: {error}")).hint("correct the JSON Schema"))?;
    Ok(schema)
}

/// What a reader wants beside the take's path.
fn extras(project: &Project, slot: &Id, task: Task, take: &crate::workspace::Take) -> Result<Value> {
    let content = || textfile::read(&project.dir.join(&take.path));
    Ok(match task {
        Task::Text => {
            let text = content()?;
            serde_json::json!({ "text": text.trim_end(), "json": serde_json::from_str::<Value>(&text).ok() })
        }
        Task::Voiceover => {
            let row = project.row_at(take.row)?;
            serde_json::json!({ "engine": row.output["engine"], "words": row.words().map(|words| timed(&words)) })
        }
        Task::Captions => {
            let words = subtitles::parse(&content()?)?;
            let write =
                |format: &str, text: String| project.write(&format!("render/{slot}.v{}.{format}", take.take), &text);
            let (srt, vtt) = (write("srt", subtitles::to_srt(&words))?, write("vtt", subtitles::to_vtt(&words))?);
            serde_json::json!({ "word_count": words.len(), "srt_path": srt.to_string_lossy(), "vtt_path": vtt.to_string_lossy() })
        }
        _ => Value::Null,
    })
}

fn timed(words: &[crate::media::words::Word]) -> Vec<Value> {
    words
        .iter()
        .map(|word| serde_json::json!({ "text": word.text, "start_s": word.start_s(), "end_s": word.end_s() }))
        .collect()
}
