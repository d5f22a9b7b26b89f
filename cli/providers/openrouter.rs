//! OpenRouter: images, video jobs, text, speech and transcription.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::catalogue::Limits;
use super::http::{Body, Http};
use super::{Call, Credentials, Failure, Files, Model, Provider, Reply, Role, Sent, Task};
use super::{backoff, base64, chat, compact, unsupported};
use crate::error::{Error, Result};
use crate::money::Usd;
use crate::{clock, parallel};

pub const NAME: &str = "openrouter";

pub struct OpenRouter(Http);

impl OpenRouter {
    pub fn new(credentials: Credentials) -> Result<Self> {
        Http::new(credentials, ("authorization", "Bearer ")).map(Self)
    }

    fn body(call: &Call, files: &Files) -> Result<Value> {
        let (options, model) = (&call.options, &call.model);
        let unless_empty = |parts: Vec<Value>| Some(parts).filter(|parts| !parts.is_empty());
        Ok(compact(match call.task {
            Task::Image => json!({
                "model": model, "prompt": call.full_prompt(), "n": 1, "seed": options.seed,
                "aspect_ratio": options.aspect, "resolution": options.resolution,
                "input_references": unless_empty(chat::picture_parts(call, files, Role::Reference)?),
            }),
            Task::Video => {
                let mut frames = Vec::new();
                for role in [Role::FirstFrame, Role::LastFrame] {
                    frames.extend(chat::picture_parts(call, files, role)?.into_iter().map(|mut part| {
                        part["frame_type"] = json!(role);
                        part
                    }));
                }
                json!({
                    "model": model, "prompt": call.full_prompt(), "duration": call.whole_seconds(), "seed": options.seed,
                    "aspect_ratio": options.aspect, "resolution": options.resolution,
                    "generate_audio": options.audio.unwrap_or(false), "frame_images": unless_empty(frames),
                })
            }
            Task::Text | Task::Judge => {
                let mut body = chat::request(call, files, model)?;
                body["provider"] = json!(options.schema.as_ref().map(|_| json!({ "require_parameters": true })));
                body
            }
            Task::Voiceover => chat::speech_request(call, model),
            Task::Captions => json!({
                "model": model, "language": options.language,
                "input_audio": { "data": base64(&fs_err::read(files.audio(call)?)?), "format": "flac" },
                "response_format": "verbose_json", "timestamp_granularities": ["word"],
            }),
            Task::Music | Task::Sfx | Task::Voice => return Err(unsupported(call)),
        }))
    }

    fn listed(&self, path: &str, query: Option<&str>) -> Result<Vec<Value>> {
        let mut url = self.0.at(path);
        url.set_query(query);
        let entries = self.0.get_json(&url)?["data"].as_array().cloned();
        let entries = entries.ok_or_else(|| Error::provider("bad_reply", format!("{NAME}'s {path} is not a list")))?;
        Ok(entries.into_iter().filter(|entry| entry["id"].is_string()).collect())
    }

    fn image_model(&self, entry: &Value) -> Result<Model> {
        let id = entry["id"].as_str().unwrap_or_default();
        let endpoints = self.0.try_get(&self.0.at(&format!("images/models/{id}/endpoints")))?;
        let endpoints = endpoints.ok().and_then(|answer| self.0.json(&answer).ok()).unwrap_or_default();
        let charges = list(&endpoints["endpoints"]).flat_map(|endpoint| list(&endpoint["pricing"]));
        let mut dearest = BTreeMap::<String, Usd>::new();
        for charge in charges {
            let word = |name: &str| charge[name].as_str().unwrap_or_default();
            let unit = match (word("billable"), word("unit"), word("variant")) {
                ("output_image", "image", "") => "image".into(),
                ("output_image", "image", variant) => format!("image_{}", variant.to_lowercase()),
                ("output_image", "megapixel", _) => "megapixel".into(),
                ("input_image" | "input_reference", "image", _) => "reference".into(),
                ("input_image" | "input_reference" | "input_text", "token", _) => "input_token".into(),
                ("input_font", ..) => continue,
                (billable, unit, _) => format!("{billable}_{unit}"),
            };
            let price = dearest.entry(unit).or_default();
            *price = Usd::from_json(&charge["cost_usd"]).unwrap_or_default().max(*price);
        }
        let takes = &entry["supported_parameters"];
        let limits = Limits {
            resolutions: field(&takes["resolution"]["values"]),
            aspects: field(&takes["aspect_ratio"]["values"]),
            references: field(&takes["input_references"]["max"]),
            ..Limits::default()
        };
        let price = dearest.into_iter().filter(|(_, usd)| *usd > Usd::ZERO).map(|(unit, usd)| (unit, json!(usd)));
        Ok(Model { price: price.collect(), limits, ..Model::unpriced(NAME, id, Task::Image) })
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn field<T: serde::de::DeserializeOwned>(value: &Value) -> Option<T> {
    serde_json::from_value(value.clone()).ok()
}

fn video_model(entry: &Value) -> Model {
    let durations = entry["supported_durations"].as_array().map(|all| all.iter().filter_map(field).collect());
    let limits = Limits {
        durations,
        resolutions: field(&entry["supported_resolutions"]),
        aspects: field(&entry["supported_aspect_ratios"]),
        sizes: field(&entry["supported_sizes"]),
        frames: Some(field(&entry["supported_frame_images"]).unwrap_or_default()),
        audio: field(&entry["generate_audio"]),
        seed: field(&entry["seed"]),
        ..Limits::default()
    };
    let price = field(&entry["pricing_skus"]).unwrap_or_default();
    Model { price, limits, ..Model::unpriced(NAME, entry["id"].as_str().unwrap_or_default(), Task::Video) }
}

fn other_model(entry: &Value) -> Option<Model> {
    let (id, pricing) = (entry["id"].as_str()?, &entry["pricing"]);
    let outputs: Vec<&str> = list(&entry["architecture"]["output_modalities"]).filter_map(Value::as_str).collect();
    let task = match outputs[..] {
        ["text"] => Task::Text,
        ["speech"] => Task::Voiceover,
        ["transcription"] => Task::Captions,
        _ => return None,
    };
    let mut model = Model::unpriced(NAME, id, task);
    // A listed 0 does not prove a model free, and audio models' units are not stated.
    let charges = Usd::from_json(&pricing["completion"]).is_some_and(|usd| usd > Usd::ZERO);
    if task == Task::Text && (charges || id.ends_with(":free")) {
        let units = [("input_token", "prompt"), ("output_token", "completion"), ("call", "request")];
        let listed = units.into_iter().filter(|(_, theirs)| !pricing[theirs].is_null());
        model.price = listed.map(|(ours, theirs)| (ours.into(), pricing[theirs].clone())).collect();
    }
    if task == Task::Captions {
        model.limits.seconds = Some((0.1, 55.0));
    }
    model.voices = field(&entry["supported_voices"]).unwrap_or_default();
    Some(model)
}

impl Provider for OpenRouter {
    fn check(&self, call: &Call) -> Result<()> {
        if matches!(call.task, Task::Music | Task::Sfx | Task::Voice) { Err(unsupported(call)) } else { Ok(()) }
    }

    fn endpoint(&self, call: &Call) -> String {
        match call.task {
            Task::Image => "images",
            Task::Video => "videos",
            task => chat::endpoint(task),
        }
        .into()
    }

    fn send(&self, call: &Call, files: &Files) -> Result<Sent, Failure> {
        let http = &self.0;
        let unbilled: &[u16] = if call.task == Task::Image { &[502] } else { &[] };
        let answer = http.post(http.at(&self.endpoint(call)), Body::Json(Self::body(call, files)?), unbilled)?;
        let reply = match call.task {
            Task::Image => chat::save_image(http, &answer, files)?,
            Task::Voiceover => chat::save_speech(http, &answer, files)?,
            Task::Captions => chat::save_transcript(http, &answer, files)?,
            Task::Video => {
                let (body, _) = chat::open(http, &answer)?;
                let id = body["id"]
                    .as_str()
                    .ok_or_else(|| Failure::unknown(Error::provider("bad_reply", "the reply holds no job id")))?;
                return Ok(Sent::Accepted(
                    json!({ "id": id, "polling_url": body["polling_url"], "accepted_at": clock::micros() }),
                ));
            }
            _ => chat::save_text(http, &answer, call, files)?,
        };
        Ok(Sent::Done(reply))
    }

    fn poll(&self, ticket: &Value, files: &Files) -> Result<Option<Reply>, Failure> {
        let (http, id) = (&self.0, ticket["id"].as_str().unwrap_or_default());
        let url =
            http.resolve(&ticket["polling_url"]).filter(|url| http.trusts(url)).unwrap_or(http.url(["videos", id]));
        let answer = http.while_polling(http.try_get(&url), ticket, None)?;
        let job = http.while_polling(http.json(&answer).map(Ok), ticket, None)?;
        let billed_usd = Usd::from_json(&job["usage"]["cost"]);
        match job["status"].as_str() {
            Some("completed") => {
                let content = http.resolve(&job["unsigned_urls"][0]).unwrap_or(http.url(["videos", id, "content"]));
                http.while_polling(http.download(&content, &files.out), ticket, billed_usd)?;
                Ok(Some(Reply { billed_usd, ..Reply::default() }.with("job_id", id)))
            }
            Some(status @ ("failed" | "cancelled" | "expired")) => {
                let mut error = http.explain(200, &json!({ "error": job["error"].as_str().unwrap_or(status) }));
                error.message = error.message.replacen("answered 200", &format!("reports the job {status}"), 1);
                Err(Failure::costing(error, billed_usd))
            }
            Some(_) => Ok(None),
            None => http.while_polling(Ok(Err(answer)), ticket, None),
        }
    }

    fn late_bill(&self, reply: &Reply) -> Option<Usd> {
        let mut url = self.0.at("generation");
        url.query_pairs_mut().append_pair("id", reply.details.get("generation_id")?.as_str()?);
        // The record can take a moment to appear.
        (0..3).find_map(|tries| {
            std::thread::sleep(backoff(tries, (tries == 0).then(Default::default)));
            Usd::from_json(&self.0.get_json(&url).ok()?["data"]["total_cost"])
        })
    }

    fn verify(&self) -> Result<String> {
        match Usd::from_json(&self.0.get_json(&self.0.at("key"))?["data"]["limit_remaining"]) {
            Some(left) if left == Usd::ZERO => {
                Err(Error::provider("no_credit", "the key's limit is used up").hint("raise it at openrouter.ai"))
            }
            Some(left) => Ok(format!("{left} left on this key")),
            None => Ok("the key has no limit; its account's balance is not visible".into()),
        }
    }

    fn models(&self) -> Result<Vec<Model>> {
        let mut models: Vec<Model> = self.listed("videos/models", None)?.iter().map(video_model).collect();
        for model in parallel::map(&self.listed("images/models", None)?, 8, |entry| self.image_model(entry)) {
            models.push(model?);
        }
        models.extend(self.listed("models", Some("output_modalities=all"))?.iter().filter_map(other_model));
        Ok(models)
    }
}
