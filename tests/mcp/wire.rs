//! A bare JSON-RPC client, for what the official one would hide.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use crate::support::*;

pub struct Wire {
    pub server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Wire {
    pub fn open(studio: &Studio, line: &str) -> Self {
        let mut server = studio.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let mut wire = Self { replies: BufReader::new(server.stdout.take().unwrap()), server, last_id: 0 };
        let client = json!({ "name": "test", "version": "1" });
        wire.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
        wire.send(json!({ "method": "notifications/initialized" }));
        wire
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn start(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub fn await_message(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut messages = (&mut self.replies).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        messages.find(wanted).expect("the server hung up")
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        self.await_message(|message| message["id"] == id)
    }

    pub fn call(&mut self, line: &str) -> Value {
        self.ask("tools/call", tool_call(line))["result"].take()
    }

    /// Closes stdin, as a client does when it quits, and gives the exit status.
    pub fn hang_up(mut self) -> Option<i32> {
        self.server.stdin = None;
        self.server.wait().unwrap().code()
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        let _ = self.server.kill().and(self.server.wait());
    }
}

pub fn tool_call(line: &str) -> Value {
    let words = shlex::split(line).unwrap();
    json!({ "name": words[0], "arguments": { "args": words[1..] }, "_meta": { "progressToken": "token" } })
}

/// The last text of a result, which is its report or its error.
pub fn said(result: &Value) -> Value {
    let text = list(&result["content"]).iter().rev().find_map(|block| block["text"].as_str()).unwrap();
    serde_json::from_str(text).unwrap_or(text.into())
}
