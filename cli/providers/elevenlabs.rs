//! ElevenLabs: speech, music, effects, transcription, alignment and voices.

use std::collections::HashSet;
use std::sync::Mutex;

use reqwest::multipart::Form;
use serde::Serialize;
use serde_json::{Value, json};

use super::catalogue::Limits;
use super::http::{Answer, Body, Http, file_part};
use super::{Call, Credentials, Failure, Files, Model, Provider, Reply, Role, Sent, Task};
use super::{compact, save_words, timed_words, unbase64, unsupported};
use crate::error::{Error, Result};
use crate::media::words::{self, Word};

pub const NAME: &str = "elevenlabs";
pub const ALIGN: &str = "forced-alignment";
pub const CLONE: &str = "voice-clone";
pub const KEEP: &str = "voice-keep";
/// The best that every plan may use.
const FORMAT: &str = "output_format=mp3_44100_128";

pub struct ElevenLabs {
    http: Http,
    known_voices: Mutex<HashSet<String>>,
}

#[derive(Serialize)]
pub struct Voice {
    pub voice_id: String,
    pub name: String,
    pub category: String,
    pub labels: String,
}

impl ElevenLabs {
    pub fn new(credentials: Credentials) -> Result<Self> {
        Ok(Self { http: Http::new(credentials, ("xi-api-key", ""))?, known_voices: Mutex::default() })
    }

    pub fn voices(&self) -> Result<Vec<Voice>> {
        let (mut voices, mut seen, mut token) = (Vec::new(), HashSet::new(), None::<String>);
        loop {
            let mut url = self.http.at("v2/voices");
            url.query_pairs_mut()
                .append_pair("page_size", "100")
                .extend_pairs(token.map(|token| ("next_page_token", token)));
            let page = self.http.get_json(&url)?;
            voices.extend(page["voices"].as_array().into_iter().flatten().map(|voice| {
                let text = |name: &str| voice[name].as_str().unwrap_or_default().to_owned();
                let labels: Vec<_> =
                    voice["labels"].as_object().into_iter().flatten().filter_map(|(_, label)| label.as_str()).collect();
                Voice {
                    voice_id: text("voice_id"),
                    name: text("name"),
                    category: text("category"),
                    labels: labels.join(", "),
                }
            }));
            token = page["next_page_token"].as_str().map(String::from);
            if page["has_more"] != true || token.is_none() || !seen.insert(token.clone()) {
                return Ok(voices);
            }
        }
    }

    fn body(call: &Call, files: &Files) -> Result<Body> {
        let (options, model, prompt) = (&call.options, call.model.as_str(), &call.prompt);
        let recording = || Ok::<_, Error>(Form::new().part("file", file_part(&files.audio(call)?)?));
        let json = match (call.task, model) {
            (Task::Voiceover, _) => {
                let settings = compact(json!({
                    "stability": options.stability, "similarity_boost": options.similarity_boost, "style": options.style,
                    "speed": options.speed, "use_speaker_boost": options.speaker_boost,
                }));
                json!({
                    "text": prompt, "model_id": model, "seed": options.seed,
                    // This model finds the language itself, and takes no code for it.
                    "language_code": options.language.as_ref().filter(|_| model != "eleven_multilingual_v2"),
                    "voice_settings": Some(settings).filter(|settings| *settings != json!({})),
                })
            }
            (Task::Music, _) => json!({
                "prompt": prompt, "model_id": model, "force_instrumental": options.vocals != Some(true),
                "music_length_ms": options.duration_s.map(|seconds| (seconds * 1000.0).round() as u64),
            }),
            (Task::Sfx, _) => json!({
                "text": prompt, "model_id": model, "duration_seconds": options.duration_s,
                "prompt_influence": options.prompt_influence, "loop": options.r#loop,
            }),
            (Task::Captions, ALIGN) => return Ok(Body::Form(recording()?.text("text", prompt.clone()))),
            (Task::Captions, _) => {
                let fields = [("model_id", model), ("timestamps_granularity", "word"), ("tag_audio_events", "false")];
                let fields = fields.into_iter().chain(options.language.as_deref().map(|code| ("language_code", code)));
                return Ok(Body::Form(
                    fields.fold(recording()?, |form, (name, value)| form.text(name, value.to_owned())),
                ));
            }
            (Task::Voice, CLONE) => {
                let form = Form::new()
                    .text("name", options.name.clone().unwrap_or_default())
                    .text("description", prompt.clone());
                let add = |form: Form, input| Ok(form.part("files", file_part(&files.path(input))?));
                return call.inputs(Role::Audio).try_fold(form, add).map(Body::Form);
            }
            (Task::Voice, KEEP) => {
                json!({ "voice_name": options.name, "voice_description": prompt, "generated_voice_id": options.voice })
            }
            (Task::Voice, _) => json!({ "voice_description": prompt, "model_id": model, "auto_generate_text": true }),
            _ => return Err(unsupported(call)),
        };
        Ok(Body::Json(compact(json)))
    }

    fn save(&self, call: &Call, answer: &Answer, files: &Files) -> Result<Option<Vec<Word>>, Failure> {
        if matches!(call.task, Task::Music | Task::Sfx) {
            return files.save(self.http.media(answer)?).map(|()| None);
        }
        let body = self.http.json(answer).map_err(Failure::unknown)?;
        if !body["detail"].is_null() {
            return Err(Failure::unknown(self.http.refusal(answer)));
        }
        let lacks = |what: &str| Failure::unknown(Error::provider("bad_reply", format!("the reply holds no {what}")));
        match call.task {
            Task::Voiceover => {
                files.save(unbase64(&body["audio_base64"], "sound").map_err(Failure::unknown)?)?;
                // The normalised alignment spells numbers out, so it is only the second choice.
                return Ok(spoken_words(&body["alignment"]).or_else(|| spoken_words(&body["normalized_alignment"])));
            }
            Task::Captions => save_words(&timed_words(&body["words"], "text").ok_or_else(|| lacks("words"))?, files)?,
            _ if body["voice_id"].is_null() && body["previews"].is_null() => return Err(lacks("voice")),
            _ => {
                let kept = ["voice_id", "requires_verification", "previews", "text"]
                    .map(|name| (name.into(), body[name].clone()));
                files.save(compact(Value::Object(kept.into_iter().collect())).to_string())?;
            }
        }
        Ok(None)
    }
}

fn spoken_words(alignment: &Value) -> Option<Vec<Word>> {
    let (starts, ends) = (&alignment["character_start_times_seconds"], &alignment["character_end_times_seconds"]);
    let characters = alignment["characters"].as_array()?.iter().enumerate();
    let timed =
        characters.map(|(at, character)| Some((character.as_str()?.into(), starts[at].as_f64()?..ends[at].as_f64()?)));
    Some(words::from_characters(&timed.collect::<Option<Vec<_>>>()?)).filter(|words| !words.is_empty())
}

impl Provider for ElevenLabs {
    /// A voice that the account lacks would otherwise show only after the pictures are bought.
    fn check(&self, call: &Call) -> Result<()> {
        let voice = match call.task {
            Task::Image | Task::Video | Task::Text | Task::Judge => return Err(unsupported(call)),
            Task::Voiceover => call.options.voice.clone().unwrap_or_default(),
            _ => return Ok(()),
        };
        if !self.known_voices.lock().map_err(Error::bug)?.insert(voice.clone()) {
            return Ok(());
        }
        let Ok(Err(answer)) = self.http.try_get(&self.http.url(["v1", "voices", &voice])) else { return Ok(()) };
        // A key may be allowed to speak and not to list, so only these two answers count.
        let error = self.http.refusal(&answer);
        let invalid_key = String::from_utf8_lossy(&answer.body).contains("invalid_api_key");
        if error.code == "voice_not_found" || invalid_key { Err(error) } else { Ok(()) }
    }

    fn endpoint(&self, call: &Call) -> String {
        match (call.task, call.model.as_str()) {
            (Task::Voiceover, _) => "v1/text-to-speech/{voice}/with-timestamps",
            (Task::Music, _) => "v1/music",
            (Task::Sfx, _) => "v1/sound-generation",
            (Task::Captions, ALIGN) => "v1/forced-alignment",
            (Task::Captions, _) => "v1/speech-to-text",
            (_, CLONE) => "v1/voices/add",
            (_, KEEP) => "v1/text-to-voice",
            _ => "v1/text-to-voice/design",
        }
        .into()
    }

    fn send(&self, call: &Call, files: &Files) -> Result<Sent, Failure> {
        let (endpoint, voice) = (self.endpoint(call), call.options.voice.as_deref().unwrap_or_default());
        let mut url =
            self.http.url(endpoint.split('/').map(|segment| if segment == "{voice}" { voice } else { segment }));
        if call.task.kind().is_sound() || endpoint.ends_with("design") {
            url.set_query(Some(FORMAT));
        }
        let answer = self.http.post(url, Self::body(call, files)?, &[])?;
        let reply = Reply { words: self.save(call, &answer, files)?, ..Reply::default() };
        let credits = answer.header("character-cost").or(answer.header("x-character-count"));
        Ok(Sent::Done(reply.with("request_id", answer.header("request-id")).with("credits", credits)))
    }

    fn verify(&self) -> Result<String> {
        let plan = self.http.get_json(&self.http.at("v1/user/subscription"))?;
        let count = |name: &str| plan[name].as_u64().unwrap_or(0);
        let left = count("character_limit").saturating_sub(count("character_count"));
        Ok(format!("{left} credits left on the {} plan", plan["tier"].as_str().unwrap_or("current")))
    }

    /// The list has limits but no dollar prices.
    fn models(&self) -> Result<Vec<Model>> {
        let listed = self.http.get_json(&self.http.at("v1/models"))?;
        let speakers = listed.as_array().into_iter().flatten().filter(|entry| entry["can_do_text_to_speech"] == true);
        let models = speakers.filter_map(|entry| {
            let characters = entry["maximum_text_length_per_request"].as_u64().map(|limit| limit as usize);
            let limits = Limits { characters, ..Limits::default() };
            Some(Model { limits, ..Model::unpriced(NAME, entry["model_id"].as_str()?, Task::Voiceover) })
        });
        Ok(models.collect())
    }

    /// The lowest plan's.
    fn concurrency(&self, _: Task) -> Option<usize> {
        Some(2)
    }
}
