//! The request and reply shapes that OpenRouter shares with OpenAI-compatible servers.

use serde_json::{Value, json};

use super::http::{Answer, Http};
use super::{Call, Failure, Files, Reply, Role, Task, compact, data_url, save_words, timed_words, unbase64};
use crate::error::{Error, Result, excerpt};
use crate::media::sound;
use crate::money::Usd;

pub fn endpoint(task: Task) -> &'static str {
    match task {
        Task::Voiceover => "audio/speech",
        Task::Captions => "audio/transcriptions",
        _ => "chat/completions",
    }
}

pub fn picture_parts(call: &Call, files: &Files, role: Role) -> Result<Vec<Value>> {
    let part = |input| Ok(json!({ "type": "image_url", "image_url": { "url": data_url(&files.path(input))? } }));
    call.inputs(role).map(part).collect()
}

pub fn request(call: &Call, files: &Files, model: &str) -> Result<Value> {
    let pictures = picture_parts(call, files, Role::Reference)?;
    let content = match pictures.is_empty() {
        true => json!(call.prompt),
        false => [vec![json!({ "type": "text", "text": call.prompt })], pictures].concat().into(),
    };
    let system = call.options.system.iter().map(|system| json!({ "role": "system", "content": system }));
    let format = call.options.schema.as_ref().map(
        |schema| json!({ "type": "json_schema", "json_schema": { "name": "answer", "strict": true, "schema": schema } }),
    );
    Ok(compact(json!({
        "model": model,
        "messages": system.chain([json!({ "role": "user", "content": content })]).collect::<Vec<_>>(),
        "max_tokens": call.options.max_tokens,
        "seed": call.options.seed,
        "response_format": format,
    })))
}

/// Reads a 200, which may still hold an error, and the bill in it.
pub fn open(http: &Http, answer: &Answer) -> Result<(Value, Reply), Failure> {
    let body = http.json(answer).map_err(Failure::unknown)?;
    let billed_usd = Usd::from_json(&body["usage"]["cost"]);
    if let Some(failed) = [&body, &body["choices"][0]].into_iter().find(|part| !part["error"].is_null()) {
        return Err(Failure::costing(http.explain(answer.status, failed), billed_usd));
    }
    let id = answer.header("x-generation-id").or(body["id"].as_str());
    let reply = Reply { billed_usd, ..Reply::default() }.with("generation_id", id);
    Ok((body, reply))
}

pub fn save_text(http: &Http, answer: &Answer, call: &Call, files: &Files) -> Result<Reply, Failure> {
    let (body, reply) = open(http, answer)?;
    let choice = &body["choices"][0];
    let content = choice["message"]["content"].as_str().unwrap_or_default().trim();
    let bad =
        |what: &str| Error::provider("bad_reply", format!("the model's answer {what}: {}", excerpt(content, 200)));
    let text = match (choice["finish_reason"].as_str(), &call.options.schema) {
        (Some("length"), _) => Err(bad("was cut off").hint("raise --max-tokens")),
        (Some("content_filter"), _) => {
            Err(Error::provider("moderation", "the answer was withheld by a content filter").hint("reword the prompt"))
        }
        (Some("error"), _) => Err(bad("ended in an error").hint("try again later, or use another model")),
        _ if content.is_empty() => Err(bad("is empty").hint("try again, or use another model")),
        (_, Some(schema)) => {
            structured(content, schema).map_err(|why| bad(&why).hint("use a stronger model, or a simpler schema"))
        }
        (_, None) => Ok(content.to_owned()),
    };
    files.save(text.map_err(|error| Failure::costing(error, reply.billed_usd))? + "\n")?;
    Ok(reply
        .with("input_tokens", body["usage"]["prompt_tokens"].clone())
        .with("output_tokens", body["usage"]["completion_tokens"].clone()))
}

/// The JSON in an answer, which some models wrap in a code fence despite the schema.
fn structured(content: &str, schema: &Value) -> Result<String, String> {
    let fenced =
        content.split_once("```").and_then(|(_, rest)| Some(rest.rsplit_once("```")?.0.trim_start_matches("json")));
    let parsed =
        [Some(content), fenced].into_iter().flatten().find_map(|text| serde_json::from_str::<Value>(text).ok());
    let value = parsed.ok_or("is not JSON")?;
    let validator = jsonschema::validator_for(schema).map_err(|error| error.to_string())?;
    validator.validate(&value).map_err(|error| format!("breaks the schema ({error})"))?;
    Ok(format!("{value:#}"))
}

pub fn save_image(http: &Http, answer: &Answer, files: &Files) -> Result<Reply, Failure> {
    let (body, reply) = open(http, answer)?;
    let picture = unbase64(&body["data"][0]["b64_json"], "picture")
        .map_err(|error| error.hint("reword the prompt, or use another model"));
    files.save(picture.map_err(|error| Failure::costing(error, reply.billed_usd))?)?;
    Ok(reply)
}

pub fn speech_request(call: &Call, model: &str) -> Value {
    // Gemini's voices refuse MP3.
    let format = if model.contains("gemini") { "pcm" } else { "mp3" };
    let (voice, speed) = (&call.options.voice, call.options.speed);
    compact(json!({ "model": model, "input": call.prompt, "voice": voice, "speed": speed, "response_format": format }))
}

/// Bare samples are given the header that their content type describes.
pub fn save_speech(http: &Http, answer: &Answer, files: &Files) -> Result<Reply, Failure> {
    let (bytes, kind) = (http.media(answer)?, answer.header("content-type").unwrap_or_default());
    if kind.starts_with("audio/pcm") {
        let parameter = |name: &str| {
            kind.split(';')
                .find_map(|part| part.trim().strip_prefix(name)?.parse::<u32>().ok())
                .filter(|value| *value > 0)
        };
        let (channels, rate) =
            (parameter("channels=").unwrap_or(1).min(8) as u16, parameter("rate=").unwrap_or(24_000).min(192_000));
        files.save(sound::wav(sound::samples_from_le(bytes), channels, rate).map_err(Failure::unknown)?)?;
    } else {
        files.save(bytes)?;
    }
    Ok(Reply::default().with("generation_id", answer.header("x-generation-id")))
}

pub fn save_transcript(http: &Http, answer: &Answer, files: &Files) -> Result<Reply, Failure> {
    let (body, reply) = open(http, answer)?;
    let nothing_said = body["text"].as_str().is_some_and(|text| text.trim().is_empty());
    let words = timed_words(&body["words"], "word").or(nothing_said.then(Vec::new)).ok_or_else(|| {
        let error = Error::provider("bad_reply", "the transcript has no word timings")
            .hint("ralphy models list --kind captions");
        Failure::costing(error, reply.billed_usd)
    })?;
    save_words(&words, files)?;
    Ok(reply)
}
