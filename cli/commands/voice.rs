use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Value, json};

use super::request::{Explicit, Purchase};
use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::error::Result;
use crate::generate::{self, Brought};
use crate::id::Id;
use crate::providers::elevenlabs::{self, ElevenLabs};
use crate::providers::{Credentials, Role, Task, local, unbase64};
use crate::scenario::{Kind, Options};
use crate::textfile;
use crate::workspace::{Origin, Project, disk};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the voices that a model can use
    #[command(after_help = "Example: ralphy voice list")]
    List {
        /// [default: the default voiceover model]
        #[arg(long)]
        model: Option<String>,
    },
    /// Clone a voice that you have the right to use, from recordings
    #[command(after_help = "Example: ralphy voice clone --name Baker --sample baker.wav")]
    Clone {
        #[command(flatten)]
        project: ProjectArg,
        /// Its name in the account
        #[arg(long)]
        name: String,
        /// A recording of the voice (repeatable)
        #[arg(long = "sample", value_name = "SLOT_OR_FILE", required = true)]
        samples: Vec<String>,
        /// Kept with it in the account
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        #[command(flatten)]
        purchase: Purchase,
    },
    /// Make previews of a voice from a description, then keep one
    #[command(
        after_help = "Example: ralphy voice design --description 'A warm, unhurried baker in her fifties' --max-usd 0.25"
    )]
    Design {
        #[command(flatten)]
        project: ProjectArg,
        /// Age, accent, pace and mood, in 20 characters or more
        #[arg(long, value_name = "TEXT", value_parser = description)]
        description: String,
        /// Add this preview to the account
        #[arg(long, value_name = "PREVIEW_ID", requires = "name")]
        keep: Option<String>,
        /// Its name in the account
        #[arg(long, requires = "keep")]
        name: Option<String>,
        #[command(flatten)]
        purchase: Purchase,
    },
}

fn description(text: &str) -> Result<String, &'static str> {
    if text.trim().chars().count() >= 20 { Ok(text.into()) } else { Err("a description has 20 characters or more") }
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let none = Options::default();
        let (project, purchase, model, mut explicit) = match self {
            Self::List { model } => return list(context, model),
            Self::Clone { project, name, samples, description, purchase } => {
                let explicit =
                    Explicit::new(Task::Voice, &description.unwrap_or_default(), Options { name: Some(name), ..none });
                (project, purchase, Some(elevenlabs::CLONE), explicit.with(Role::Audio, samples))
            }
            Self::Design { project, description, keep, name, purchase } => {
                let model = keep.is_some().then_some(elevenlabs::KEEP);
                (
                    project,
                    purchase,
                    model,
                    Explicit::new(Task::Voice, &description, Options { voice: keep, name, ..none }),
                )
            }
        };
        let project = project.if_given(context)?.unwrap_or_else(|| context.workspace.unfiled());
        explicit.ask.model = model.map(String::from);
        explicit.buy(context, &project, &Id::slug("voices"), purchase, |take| {
            let mut answer: Value = textfile::read_json(&project.dir.join(&take.path))?;
            for preview in answer.get_mut("previews").and_then(Value::as_array_mut).into_iter().flatten() {
                *preview = json!({ "preview_id": preview["generated_voice_id"], "path": save_preview(context, &project, preview)? });
            }
            Ok(answer)
        })
    }
}

/// Each preview gets a slot of its own, so that its path stays as printed.
fn save_preview(context: &Context, project: &Project, preview: &Value) -> Result<Option<PathBuf>> {
    let (scratch, id) = (project.workspace.scratch()?, preview["generated_voice_id"].as_str().unwrap_or_default());
    let file = scratch.path("preview");
    disk::fill(&file, unbase64(&preview["audio_base_64"], "preview")?)?;
    let brought = Brought { file: &file, name: id, kind: Some(Kind::Audio), origin: Origin::Generated, note: None };
    Ok(generate::bring(context, project, &Id::slug(&format!("preview-{id}")), brought)?.path)
}

fn list(context: &Context, model: Option<String>) -> Result<Report> {
    let model = context.model(model.as_deref(), Task::Voiceover)?;
    let named = |ids: Vec<String>| ids.into_iter().map(|id| json!({ "voice_id": id })).collect::<Value>();
    let (voices, if_none) = match model.provider.as_str() {
        elevenlabs::NAME => {
            let voices = ElevenLabs::new(Credentials::find(elevenlabs::NAME, context.config()?)?)?.voices()?;
            (json!(voices), "the account has no voice: make one with `ralphy voice design` or `ralphy voice clone`")
        }
        local::NAME => (
            named(local::voice::piper_voices()?),
            "espeak-ng takes a language code such as en-gb; `ralphy setup --install voice` adds Piper",
        ),
        _ => (named(model.voices), "run `ralphy models refresh`, or take a voice's name from the model's page"),
    };
    let hint = Some(if_none).filter(|_| voices == json!([]));
    Report::new(&json!({ "model": model.id, "hint": hint, "voices": voices }))
}
