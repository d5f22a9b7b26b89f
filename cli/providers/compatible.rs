//! Any server that follows OpenAI's conventions, such as llama.cpp or Ollama.

use reqwest::multipart::Form;
use serde_json::json;

use super::http::{Body, Http, file_part};
use super::{Call, Credentials, Failure, Files, Provider, Sent, Task, chat, unsupported};
use crate::error::Result;

pub struct Compatible(Http);

impl Compatible {
    pub fn new(credentials: Credentials) -> Result<Self> {
        Http::new(credentials, ("authorization", "Bearer ")).map(Self)
    }
}

impl Provider for Compatible {
    fn check(&self, call: &Call) -> Result<()> {
        match call.task {
            Task::Text | Task::Judge | Task::Voiceover | Task::Captions => Ok(()),
            Task::Image if call.inputs.is_empty() => Ok(()),
            _ => Err(unsupported(call)),
        }
    }

    fn endpoint(&self, call: &Call) -> String {
        match call.task {
            Task::Image => "images/generations",
            task => chat::endpoint(task),
        }
        .into()
    }

    fn send(&self, call: &Call, files: &Files) -> Result<Sent, Failure> {
        let http = &self.0;
        let model = call.model.split_once(':').map_or(call.model.as_str(), |(_, model)| model);
        let post = |body| http.post(http.at(&self.endpoint(call)), body, &[]);
        let reply = match call.task {
            Task::Image => {
                let ratio = call.options.ratio().unwrap_or(1.0).sqrt();
                let [width, height] = [ratio, 1.0 / ratio].map(|side| (side * 64.0).round() as u32 * 16);
                let size = format!("{width}x{height}");
                let body = json!({ "model": model, "prompt": call.full_prompt(), "n": 1, "size": size, "response_format": "b64_json" });
                chat::save_image(http, &post(Body::Json(body))?, files)
            }
            Task::Voiceover => chat::save_speech(http, &post(Body::Json(chat::speech_request(call, model)))?, files),
            Task::Captions => {
                let fields =
                    [("model", model), ("response_format", "verbose_json"), ("timestamp_granularities[]", "word")];
                let fields = fields.into_iter().chain(call.options.language.as_deref().map(|code| ("language", code)));
                let form = Form::new().part("file", file_part(&files.audio(call)?)?);
                let form = fields.fold(form, |form, (name, value)| form.text(name, value.to_owned()));
                chat::save_transcript(http, &post(Body::Form(form))?, files)
            }
            _ => chat::save_text(http, &post(Body::Json(chat::request(call, files, model)?))?, call, files),
        };
        reply.map(Sent::Done)
    }

    fn verify(&self) -> Result<String> {
        let listed = self.0.get_json(&self.0.at("models"))?;
        let ids: Vec<_> =
            listed["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str()).collect();
        Ok(format!("serves {}", crate::error::excerpt(&ids.join(", "), 200)))
    }
}
