//! Reads agents' event streams into one shape. Events that we do not know are skipped.

use serde_json::Value;

use super::adapters::{Adapter, Wire};
use super::usage::Usage;
use crate::error::excerpt;
use crate::money::Usd;

pub type Parser = fn(&mut Transcript, &Value);

#[derive(Default)]
pub struct Transcript {
    pub session: Option<String>,
    /// What the agent said since its last tool call.
    pub message: String,
    /// All that it said, with a line for each tool call.
    pub story: String,
    pub tool_calls: u32,
    pub usage: Option<Usage>,
    pub error: Option<String>,
    /// Its last event has come.
    pub finished: bool,
}

impl Transcript {
    /// Reads whole lines of stdout, and calls `then` after each event.
    pub fn read(&mut self, adapter: &Adapter, lines: &[u8], mut then: impl FnMut(&Value, &Self)) {
        let text = String::from_utf8_lossy(lines);
        match adapter.wire {
            Wire::Text => self.add(&text),
            Wire::Terminal => self.add(&super::trouble::plain(lines)),
            Wire::Events | Wire::Acp => {
                let objects = text.lines().filter(|line| line.starts_with('{'));
                for event in objects.filter_map(|line| serde_json::from_str(line).ok()) {
                    (adapter.parse)(self, &event);
                    then(&event, self);
                }
            }
        }
    }

    fn add(&mut self, text: &str) {
        self.message += text;
        self.story += text;
    }

    /// A piece of a message.
    pub fn piece(&mut self, text: &Value) {
        self.add(word(text));
    }

    fn say(&mut self, text: &Value) {
        if !word(text).is_empty() {
            self.add(&format!("{}\n", word(text)));
        }
    }

    pub fn call(&mut self, tool: &Value, input: &Value) {
        let break_line = if self.story.is_empty() || self.story.ends_with('\n') { "" } else { "\n" };
        self.story += &format!("{break_line}> {} {}\n", word(tool), excerpt(&input.to_string(), 200));
        self.message.clear();
        self.tool_calls += 1;
    }

    pub fn name_session(&mut self, id: &Value) {
        // It comes back as an argument.
        self.session = id.as_str().filter(|id| !id.starts_with('-')).map(String::from).or(self.session.take());
    }

    pub fn fail(&mut self, why: &Value) {
        self.error = Some(why.as_str().map_or_else(|| why.to_string(), String::from));
    }

    /// Adds usage. `inputs` are the fields that together make up the input.
    pub fn count(&mut self, usage: &Value, inputs: &[&str], cached: &str, outputs: &[&str], cost: &Value) {
        let sum = |fields: &[&str]| {
            let counts = fields.iter().filter_map(|field| usage.pointer(&format!("/{field}"))?.as_u64());
            counts.fold(0, u64::saturating_add)
        };
        let (input_tokens, cached_tokens, output_tokens) = (sum(inputs), sum(&[cached]), sum(outputs));
        // Agents report 0 for a model whose price they do not know.
        let cost_usd = Usd::from_json(cost).filter(|cost| *cost > Usd::ZERO);
        if usage.is_object() {
            *self.usage.get_or_insert_default() += Usage { input_tokens, cached_tokens, output_tokens, cost_usd };
        }
    }
}

pub fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}

/// Also Amp's.
pub fn claude(seen: &mut Transcript, event: &Value) {
    seen.name_session(&event["session_id"]);
    match word(&event["type"]) {
        "assistant" => {
            seen.finished = false;
            for block in items(&event["message"]["content"]) {
                match word(&block["type"]) {
                    "tool_use" => seen.call(&block["name"], &block["input"]),
                    _ => seen.say(&block["text"]),
                }
            }
        }
        "result" => {
            (seen.finished, seen.usage, seen.error) = (true, None, None);
            for usage in items(&event["modelUsage"]) {
                let inputs = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
                seen.count(usage, &inputs, inputs[1], &["outputTokens"], &usage["costUSD"]);
            }
            if event["modelUsage"].is_null() {
                let inputs = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
                seen.count(&event["usage"], &inputs, inputs[1], &["output_tokens"], &event["total_cost_usd"]);
            }
            let why = ["result", "error", "errors", "subtype"].iter().find_map(|field| event.get(field));
            why.filter(|_| event["is_error"] == true).into_iter().for_each(|why| seen.fail(why));
        }
        _ => {}
    }
}

pub fn codex(seen: &mut Transcript, event: &Value) {
    let item = &event["item"];
    match (word(&event["type"]), word(&item["type"])) {
        ("thread.started", _) => seen.name_session(&event["thread_id"]),
        ("item.completed", "agent_message") => seen.say(&item["text"]),
        ("item.started", "command_execution") => seen.call(&"shell".into(), &item["command"]),
        ("item.started", "mcp_tool_call") => seen.call(&item["tool"], &item["arguments"]),
        ("item.completed", "file_change") => seen.call(&"edit".into(), &item["changes"]),
        ("turn.completed", _) => {
            seen.finished = true;
            seen.count(&event["usage"], &["input_tokens"], "cached_input_tokens", &["output_tokens"], &Value::Null);
        }
        ("turn.failed", _) => seen.fail(&event["error"]["message"]),
        _ => {}
    }
}

pub fn gemini(seen: &mut Transcript, event: &Value) {
    match word(&event["type"]) {
        "init" => seen.name_session(&event["session_id"]),
        "message" if event["role"] == "assistant" => seen.piece(&event["content"]),
        "tool_use" => seen.call(&event["tool_name"], &event["parameters"]),
        "result" => {
            seen.finished = true;
            seen.count(&event["stats"], &["input_tokens"], "cached", &["output_tokens"], &Value::Null);
            event["error"].get("message").into_iter().for_each(|why| seen.fail(why));
        }
        _ => {}
    }
}

pub fn opencode(seen: &mut Transcript, event: &Value) {
    let part = &event["part"];
    seen.name_session(&event["sessionID"]);
    match word(&event["type"]) {
        "text" => seen.say(&part["text"]),
        "tool_use" => seen.call(&part["tool"], &part["state"]["input"]),
        "step_finish" => {
            seen.finished = part["reason"] == "stop";
            let inputs = ["input", "cache/read", "cache/write"];
            seen.count(&part["tokens"], &inputs, inputs[1], &["output", "reasoning"], &part["cost"]);
        }
        "error" => seen.fail(&event["error"]["data"]),
        _ => {}
    }
}

/// Its usage comes in a file, which is read as one more event.
pub fn copilot(seen: &mut Transcript, event: &Value) {
    let data = &event["data"];
    match word(&event["type"]) {
        "assistant.message" => seen.say(&data["content"]),
        "tool.execution_start" => seen.call(&data["toolName"], &data["arguments"]),
        "session.error" => seen.fail(&data["message"]),
        "result" => seen.finished = true,
        _ => items(&event["modelMetrics"]).for_each(|model| {
            seen.count(&model["usage"], &["inputTokens"], "cacheReadTokens", &["outputTokens"], &Value::Null)
        }),
    }
}

pub fn pi(seen: &mut Transcript, event: &Value) {
    let message = &event["message"];
    match word(&event["type"]) {
        "session" => seen.name_session(&event["id"]),
        "tool_execution_start" => seen.call(&event["toolName"], &event["args"]),
        "message_end" if message["role"] == "assistant" => {
            items(&message["content"]).for_each(|block| seen.say(&block["text"]));
            let (usage, inputs) = (&message["usage"], ["input", "cacheRead", "cacheWrite"]);
            seen.count(usage, &inputs, inputs[1], &["output"], &usage["cost"]["total"]);
            seen.error = message["errorMessage"].as_str().map(String::from);
        }
        "agent_settled" => seen.finished = true,
        _ => {}
    }
}
