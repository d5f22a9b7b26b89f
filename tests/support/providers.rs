//! OpenRouter, ElevenLabs, fal and an OpenAI-compatible server, on one loopback port.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::server::{Reply, Request, Server};
pub use super::spec::folder as specs_folder;
use super::{KEY, list, media, spec};

pub const IMAGE_USD: f64 = 0.0504;
pub const CHAT_USD: f64 = 0.0007;
pub const CLIP_USD_PER_SECOND: f64 = 0.084;
pub const SECONDS_A_LETTER: f64 = 0.06;

pub struct VideoJob {
    pub request: Value,
    pub submitted: Instant,
    pub polls: usize,
}

#[derive(Default)]
pub struct State {
    pub seen: Vec<Request>,
    pub jobs: Vec<VideoJob>,
    /// Paid requests are received and not answered.
    pub holding: bool,
    pub call_time: Duration,
    /// In place of `call_time`, for paths that end so.
    pub route_times: Vec<(&'static str, Duration)>,
    pub job_time: Duration,
    pub most_in_flight: usize,
    in_flight: usize,
    scripted: Vec<(String, Reply)>,
    violations: Vec<String>,
}

pub struct Providers {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl Providers {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { server: Server::start(move |request| handle(&shared, request)), state }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Answers the next request whose path ends in `ending` with `reply`, whatever the spec says.
    pub fn next(&self, ending: &str, reply: Reply) {
        self.state().scripted.push((ending.into(), reply));
    }

    pub fn next_image(&self, bytes: &[u8]) {
        self.next("/images", image_reply(bytes));
    }

    pub fn next_speech(&self, bytes: &[u8]) {
        self.next(
            "/with-timestamps",
            Reply::json(200, json!({ "audio_base64": STANDARD.encode(bytes), "alignment": null })),
        );
    }

    pub fn next_answer(&self, content: impl ToString) {
        self.next("/chat/completions", chat_reply(&content.to_string(), "stop"));
    }

    /// The judge's next scores for a still.
    pub fn next_scores(&self, [fidelity, clarity, composition]: [u8; 3], notes: &str) {
        self.next_answer(
            json!({ "fidelity": fidelity, "clarity": clarity, "composition": composition, "notes": notes }),
        );
    }

    /// The requests that could be billed, whose path ends in `ending`.
    pub fn posts(&self, ending: &str) -> Vec<Request> {
        self.state()
            .seen
            .iter()
            .filter(|request| request.method == "POST" && request.path.ends_with(ending))
            .cloned()
            .collect()
    }

    pub fn last(&self, ending: &str) -> Value {
        self.posts(ending).last().unwrap().json()
    }
}

impl Drop for Providers {
    fn drop(&mut self) {
        let violations =
            std::mem::take(&mut self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).violations);
        assert!(violations.is_empty() || std::thread::panicking(), "{violations:#?}");
    }
}

fn handle(state: &Mutex<State>, request: &Request) -> Reply {
    let violation = |what: String| {
        state.lock().unwrap().violations.push(format!("{} {}: {what}", request.method, request.path));
        Reply::json(400, json!({ "error": { "code": 400, "message": what } }))
    };
    state.lock().unwrap().seen.push(request.clone());
    let (header, wanted) = match request.path.split('/').nth(1).unwrap() {
        "api" => ("authorization", format!("Bearer {KEY}")),
        "fal" => ("authorization", format!("Key {KEY}")),
        "v1" | "v2" => ("xi-api-key", KEY.into()),
        _ => ("", String::new()),
    };
    if !header.is_empty() && request.headers.get(header) != Some(&wanted) {
        return Reply::json(401, json!({ "error": { "code": 401, "message": "invalid_api_key" } }));
    }
    if let Err(what) = spec::check_request(request) {
        return violation(what);
    }
    if request.method == "POST" {
        let mut locked = state.lock().unwrap();
        locked.in_flight += 1;
        locked.most_in_flight = locked.most_in_flight.max(locked.in_flight);
        let own = locked.route_times.iter().find(|(ending, _)| request.path.ends_with(ending));
        let time = own.map_or(locked.call_time, |(_, time)| *time);
        drop(locked);
        std::thread::sleep(time);
        super::wait_until(|| !state.lock().unwrap().holding);
        state.lock().unwrap().in_flight -= 1;
    }
    let mut locked = state.lock().unwrap();
    if let Some(position) = locked.scripted.iter().position(|(ending, _)| request.path.ends_with(ending)) {
        return locked.scripted.remove(position).1;
    }
    drop(locked);
    let reply = answer(state, request).unwrap_or_else(|| violation("no such route".into()));
    spec::check_reply(request, &reply).map_or_else(violation, |()| reply)
}

pub fn image_reply(bytes: &[u8]) -> Reply {
    let usage = json!({ "prompt_tokens": 4, "completion_tokens": 1680, "total_tokens": 1684, "cost": IMAGE_USD });
    Reply::json(200, json!({ "created": 0, "data": [{ "b64_json": STANDARD.encode(bytes) }], "usage": usage }))
}

pub fn chat_reply(content: &str, finish_reason: &str) -> Reply {
    let choice =
        json!({ "index": 0, "finish_reason": finish_reason, "message": { "role": "assistant", "content": content } });
    let usage = json!({ "prompt_tokens": 1100, "completion_tokens": 30, "total_tokens": 1130, "cost": CHAT_USD });
    let body = json!({ "id": "gen-1", "object": "chat.completion", "created": 1, "model": "m", "system_fingerprint": null, "choices": [choice], "usage": usage });
    Reply::bytes("application/json", format!("\n   \n{body}"))
}

pub fn data_url_bytes(url: &Value) -> Vec<u8> {
    STANDARD.decode(url.as_str().unwrap().rsplit(',').next().unwrap()).unwrap()
}

fn size(body: &Value) -> (u32, u32) {
    let (width, height) = body["aspect_ratio"].as_str().unwrap_or("9:16").split_once(':').unwrap();
    let ratio = width.parse::<f64>().unwrap() / height.parse::<f64>().unwrap();
    ((144.0 * ratio.max(1.0)) as u32 * 2, (144.0 / ratio.min(1.0)) as u32 * 2)
}

/// Drifts away from the first frame.
fn clip(body: &Value) -> Vec<u8> {
    static MADE: LazyLock<Mutex<HashMap<String, Vec<u8>>>> = LazyLock::new(Mutex::default);
    let ((width, height), seconds) = (size(body), &body["duration"]);
    let given =
        [&body["frame_images"][0]["image_url"]["url"], &body["image_url"]].into_iter().find(|url| url.is_string());
    let sound = if body["generate_audio"] == true { "-f lavfi -i sine=500" } else { "" };
    let line = format!(
        "-framerate 12 -i in {sound} -vf scale={width}:{height},loop=-1:1,scroll=h=0.004,format=yuv420p -t {seconds} -preset ultrafast"
    );
    let make =
        || media::made(&given.map_or_else(|| media::pattern(width, height, 7), data_url_bytes), &line, "out.mp4");
    MADE.lock().unwrap().entry(format!("{line}{given:?}")).or_insert_with(make).clone()
}

fn speech(text: &str) -> Reply {
    let letters: Vec<String> = text.chars().map(String::from).collect();
    let times = |from: usize| (from..from + letters.len()).map(|at| at as f64 * SECONDS_A_LETTER).collect::<Vec<_>>();
    let pitch = 400.0 + f64::from(text.bytes().map(u32::from).sum::<u32>() % 200);
    let alignment = json!({ "characters": letters, "character_start_times_seconds": times(0), "character_end_times_seconds": times(1) });
    Reply::json(
        200,
        json!({ "audio_base64": STANDARD.encode(media::tone(letters.len() as f64 * SECONDS_A_LETTER, pitch)), "alignment": alignment }),
    )
}

/// One word for each whole second of the audio.
fn heard(audio: &[u8]) -> impl Iterator<Item = (String, f64, f64)> + use<> {
    let seconds = media::made(audio, "-i in -ar 1000 -f u8", "out").len() / 1000;
    (0..seconds).map(|second| (format!("word{second}"), second as f64 + 0.1, second as f64 + 0.9))
}

fn submit(state: &Mutex<State>, request: Value) -> usize {
    let jobs = &mut state.lock().unwrap().jobs;
    jobs.push(VideoJob { request, submitted: Instant::now(), polls: 0 });
    jobs.len() - 1
}

/// The job's request, and whether it is done.
fn poll(state: &Mutex<State>, id: &str) -> Option<(Value, bool)> {
    let mut state = state.lock().unwrap();
    let time = state.job_time;
    let job = state.jobs.get_mut(id.trim_start_matches("job-").parse::<usize>().ok()?)?;
    job.polls += 1;
    Some((job.request.clone(), job.submitted.elapsed() >= time))
}

fn answer(state: &Mutex<State>, request: &Request) -> Option<Reply> {
    let (body, origin) = (request.json(), format!("http://{}", request.headers["host"]));
    let segments: Vec<&str> = request.path.split('/').skip(1).collect();
    let ok = |body: Value| Some(Reply::json(200, body));
    match segments[..] {
        ["api", "v1", ref rest @ ..] | ["compatible", ref rest @ ..] => openrouter(state, request, rest, &origin),
        ["v1" | "v2", ref rest @ ..] => elevenlabs(request, rest),
        ["fal", _, _, "requests", id, "status"] => Some(match poll(state, id) {
            Some((_, true)) => Reply::json(200, json!({ "status": "COMPLETED" })),
            Some(_) => Reply::json(202, json!({ "status": "IN_PROGRESS" })),
            None => Reply::json(404, json!({ "status": "NOT_FOUND" })),
        }),
        ["fal", _, _, "requests", id] => ok(json!({ "video": { "url": format!("{origin}/files/{id}") } })),
        ["fal", owner, app, ..] => {
            let id = submit(state, body);
            let link = format!("{origin}/fal/{owner}/{app}/requests/{id}");
            ok(
                json!({ "status": "IN_QUEUE", "request_id": id.to_string(), "status_url": format!("{link}/status"), "response_url": link }),
            )
        }
        ["files", id] => Some(Reply::bytes("video/mp4", clip(&poll(state, id)?.0))),
        _ => None,
    }
}

fn openrouter(state: &Mutex<State>, request: &Request, path: &[&str], origin: &str) -> Option<Reply> {
    let (body, ok) = (request.json(), |body: Value| Some(Reply::json(200, body)));
    match path {
        ["images"] | ["images", "generations"] => {
            let ((width, height), count) = (size(&body), state.lock().unwrap().seen.len());
            Some(image_reply(&media::pattern(width, height, count as u64 * 1000 + fastrand::u64(..1000))))
        }
        ["chat", "completions"] => {
            let fields = body["response_format"]["json_schema"]["schema"]["properties"].as_object();
            let filled = fields.map(|fields| {
                fields.iter().map(|(name, field)| {
                    (name.clone(), if field["type"] == "string" { json!("fine") } else { json!(8) })
                })
            });
            Some(chat_reply(
                &filled.map_or("Hello".into(), |fields| Value::Object(fields.collect()).to_string()),
                "stop",
            ))
        }
        ["videos"] => {
            let id = format!("job-{}", submit(state, body));
            Some(Reply::json(
                202,
                json!({ "id": id, "polling_url": format!("/api/v1/videos/{id}"), "status": "pending" }),
            ))
        }
        ["videos", id] => {
            let ((asked, done), link) = (poll(state, id)?, format!("{origin}/api/v1/videos/{id}"));
            let cost = (asked["duration"].as_f64()? * CLIP_USD_PER_SECOND * 1000.0).round() / 1000.0;
            let finished = json!({ "id": id, "polling_url": link, "status": "completed", "unsigned_urls": [format!("{link}/content?index=0")], "usage": { "cost": cost } });
            ok(if done { finished } else { json!({ "id": id, "polling_url": link, "status": "in_progress" }) })
        }
        ["videos", id, "content"] => Some(Reply::bytes("video/mp4", clip(&poll(state, id)?.0))),
        ["audio", "speech"] => {
            let sound = media::tone(body["input"].as_str()?.len() as f64 * SECONDS_A_LETTER, 440.0);
            let reply = match body["response_format"].as_str()? {
                "pcm" => Reply::bytes("audio/pcm;rate=24000;channels=1", &sound[44..]),
                _ => Reply::bytes("audio/mpeg", media::made(&sound, "-i in", "out.mp3")),
            };
            Some(reply.header("x-generation-id", "gen-tts-1"))
        }
        ["audio", "transcriptions"] => {
            let audio =
                if body.is_null() { request.part("file") } else { data_url_bytes(&body["input_audio"]["data"]) };
            let words: Vec<Value> =
                heard(&audio).map(|(word, start, end)| json!({ "word": word, "start": start, "end": end })).collect();
            ok(json!({ "text": "words", "words": words, "usage": { "cost": 0.004 } }))
        }
        ["generation"] => Some(Reply::json(404, json!({ "error": { "code": 404, "message": "not yet" } }))),
        ["key"] => {
            let mut key = json!({
                "label": "k", "limit": 100, "limit_remaining": 74.5, "limit_reset": null, "is_free_tier": false, "is_management_key": false,
                "is_provisioning_key": false, "include_byok_in_limit": false, "creator_user_id": null,
                "rate_limit": { "interval": "1h", "note": "", "requests": 1 },
            });
            for name in ["usage", "byok_usage"]
                .into_iter()
                .flat_map(|name| ["", "_daily", "_weekly", "_monthly"].map(|span| format!("{name}{span}")))
            {
                key[name] = 0.into();
            }
            ok(json!({ "data": key }))
        }
        _ => None,
    }
}

fn elevenlabs(request: &Request, path: &[&str]) -> Option<Reply> {
    let (body, ok) = (request.json(), |body: Value| Some(Reply::json(200, body)));
    let voice = |id: &str| json!({ "voice_id": id, "name": format!("Voice {id}"), "category": "generated", "labels": { "accent": "irish" } });
    let mp3 =
        |seconds: f64| Some(Reply::bytes("audio/mpeg", media::made(&media::tone(seconds, 220.0), "-i in", "out.mp3")));
    match path {
        ["text-to-speech", _, "with-timestamps"] => Some(speech(body["text"].as_str()?).header("character-cost", 12)),
        ["music"] => mp3(body["music_length_ms"].as_f64()? / 1000.0),
        ["sound-generation"] => mp3(body["duration_seconds"].as_f64()?),
        ["speech-to-text"] => {
            let words = heard(&request.part("file")).flat_map(|(text, start, end)| {
                [
                    json!({ "text": text, "start": start, "end": end, "type": "word", "logprob": 0 }),
                    json!({ "text": " ", "type": "spacing", "logprob": 0 }),
                ]
            });
            ok(
                json!({ "language_code": "en", "language_probability": 1, "text": "words", "words": words.collect::<Vec<_>>() }),
            )
        }
        ["forced-alignment"] => {
            let text = String::from_utf8(request.part("text")).ok()?;
            let words = (0..).zip(text.split(' ')).map(|(at, text)| json!({ "text": text, "start": f64::from(at) * 0.5, "end": f64::from(at) * 0.5 + 0.4, "loss": 0 }));
            ok(json!({ "characters": [], "words": words.collect::<Vec<_>>(), "loss": 0 }))
        }
        ["voices"] if request.query.contains("next_page_token") => {
            ok(json!({ "voices": [voice("v2")], "has_more": false, "total_count": 2 }))
        }
        ["voices"] => {
            ok(json!({ "voices": [voice("v1")], "has_more": true, "next_page_token": "more", "total_count": 2 }))
        }
        ["voices", "add"] => ok(json!({ "voice_id": "cloned", "requires_verification": false })),
        ["voices", "gone"] => {
            Some(Reply::json(404, json!({ "detail": { "code": "voice_not_found", "message": "No such voice" } })))
        }
        ["voices", id] => ok(voice(id)),
        ["text-to-voice"] => ok(voice("designed")),
        ["text-to-voice", "design"] => {
            let sound = STANDARD.encode(media::tone(1.0, 300.0));
            let previews = ["A1", "B2"].map(|id| json!({ "generated_voice_id": id, "audio_base_64": sound, "media_type": "audio/mpeg", "duration_secs": 1, "language": "en" }));
            ok(json!({ "previews": previews, "text": "A sample." }))
        }
        ["user", "subscription"] => ok(json!({
            "tier": "creator", "status": "active", "character_count": 400, "character_limit": 1000, "max_character_limit_extension": 0,
            "max_credit_limit_extension": 0, "can_extend_character_limit": false, "allowed_to_extend_character_limit": false,
            "voice_slots_used": 2, "professional_voice_slots_used": 0, "professional_voice_slots_used_in_workspace": 0, "voice_limit": 30,
            "voice_add_edit_counter": 0, "professional_voice_limit": 1, "can_extend_voice_limit": false, "can_use_instant_voice_cloning": true,
            "can_use_professional_voice_cloning": false, "current_overage": { "amount": "0", "currency": "usd" }, "open_invoices": [],
            "has_open_invoices": false,
        })),
        _ => None,
    }
}

/// The text of a chat request's last message, and how many pictures it has.
pub fn question(body: &Value) -> (String, usize) {
    let parts = list(&list(&body["messages"]).last().unwrap()["content"]);
    (parts[0]["text"].as_str().unwrap().into(), parts.len() - 1)
}
