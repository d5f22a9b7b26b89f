//! One turn of the Agent Client Protocol, in which Ralphy answers each request for permission.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::launch::Setting;
use super::streams::{Transcript, items, word};

const INITIALIZE: u64 = 1;
const LOAD: u64 = 2;
const NEW: u64 = 3;
const PROMPT: u64 = 4;

/// The id of our request that `event` answers. The agent's own requests reuse the same ids.
fn answers(event: &Value) -> Option<u64> {
    event["id"].as_u64().filter(|_| event["method"].is_null())
}

pub fn parse(seen: &mut Transcript, event: &Value) {
    let (update, result) = (&event["params"]["update"], &event["result"]);
    match (answers(event), word(&update["sessionUpdate"])) {
        (_, "agent_message_chunk") => seen.piece(&update["content"]["text"]),
        (_, "tool_call") => seen.call(&update["title"], &update["rawInput"]),
        // Loading replays the session, which is not this attempt's work.
        (Some(LOAD), _) => *seen = Transcript { session: seen.session.take(), ..Transcript::default() },
        (Some(_), _) if event["error"].is_object() => {
            seen.fail(&event["error"]);
            seen.finished = true;
        }
        (Some(NEW), _) => seen.name_session(&result["sessionId"]),
        (Some(PROMPT), _) => {
            seen.finished = true;
            seen.count(&result["usage"], &["inputTokens"], "cachedReadTokens", &["outputTokens"], &Value::Null);
        }
        _ => {}
    }
}

pub struct Client {
    session: Value,
    editable: Vec<PathBuf>,
    bypass: bool,
    /// What the agent has announced about its calls, which a request need not repeat.
    calls: Value,
}

fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

impl Client {
    pub fn new(setting: &Setting) -> Self {
        let variables: Value =
            setting.ties.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect();
        let server = setting.server(json!({ "name": "ralphy", "env": variables }));
        let session = json!({ "cwd": setting.dir, "mcpServers": [server] });
        Self { session, editable: setting.editable(), bypass: setting.profile.bypass, calls: json!({}) }
    }

    pub fn greeting() -> Value {
        request(INITIALIZE, "initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }))
    }

    /// What to send after `event`, which `seen` already holds.
    pub fn reply(&mut self, event: &Value, seen: &Transcript, prompt: &str) -> Option<Value> {
        let params = &event["params"];
        let call = params.get("toolCall").unwrap_or(&params["update"]);
        if let Some(id) = call["toolCallId"].as_str() {
            for field in ["kind", "title", "rawInput", "locations"].into_iter().filter(|field| !call[field].is_null()) {
                self.calls[id][field] = call[field].clone();
            }
        }
        let can_load = event["result"]["agentCapabilities"]["loadSession"] == true && seen.session.is_some();
        Some(match (answers(event), event["method"].as_str(), event.get("id")) {
            (Some(LOAD), ..) if event["error"].is_object() => request(NEW, "session/new", self.session.clone()),
            (Some(_), ..) if seen.finished => return None,
            (Some(INITIALIZE), ..) if can_load => {
                let mut session = self.session.clone();
                session["sessionId"] = json!(seen.session);
                request(LOAD, "session/load", session)
            }
            (Some(INITIALIZE), ..) => request(NEW, "session/new", self.session.clone()),
            (Some(LOAD | NEW), ..) => {
                let turn = json!({ "sessionId": seen.session, "prompt": [{ "type": "text", "text": prompt }] });
                request(PROMPT, "session/prompt", turn)
            }
            (_, Some("session/request_permission"), Some(id)) => {
                let allowed = self.bypass || self.permits(&self.calls[word(&call["toolCallId"])]);
                let kind = if allowed { "allow_once" } else { "reject_once" };
                let outcome = match items(&params["options"]).find(|option| option["kind"] == kind) {
                    Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
                    None => json!({ "outcome": "cancelled" }),
                };
                json!({ "jsonrpc": "2.0", "id": id, "result": { "outcome": outcome } })
            }
            (_, Some(_), Some(id)) => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "Method not found" } })
            }
            _ => return None,
        })
    }

    fn permits(&self, call: &Value) -> bool {
        let paths: Vec<&str> = items(&call["locations"]).map(|location| word(&location["path"])).collect();
        let inside = |path: &&str| {
            let climbs = Path::new(path).components().any(|part| part == Component::ParentDir);
            !climbs && self.editable.iter().any(|dir| self.editable[0].join(path).starts_with(dir))
        };
        match word(&call["kind"]) {
            "think" => true,
            "read" | "search" => paths.iter().all(inside),
            "edit" => !paths.is_empty() && paths.iter().all(inside),
            "execute" => is_plain_call(word(&call["rawInput"]["command"])),
            // Agents put the server's name in front of its tools, each in its own way.
            "other" | "" => {
                word(&call["title"]).trim_start_matches("mcp").trim_start_matches('_').starts_with("ralphy")
            }
            _ => false,
        }
    }
}

/// One call of `ralphy`, with nothing that a shell would expand, redirect or run besides.
fn is_plain_call(line: &str) -> bool {
    let (mut characters, mut quote) = (line.trim().chars(), None);
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = characters.next(),
            (None, '\'' | '"') => quote = Some(character),
            (_, '$' | '`') | (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '\n') => return false,
            _ => {}
        }
    }
    line.split_whitespace().next() == Some("ralphy") && quote.is_none()
}
