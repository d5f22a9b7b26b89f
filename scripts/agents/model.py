"""A scripted model on loopback, which speaks the Messages, Responses, Chat and Gemini formats.

    python3 scripts/agents/model.py SCRIPT.json PORT [REQUESTS.jsonl]

A script is a list of steps, and each request that offers tools gets the next one: {"shell": LINE},
{"read": PATH}, {"write": PATH, "text": TEXT}, {"edit": PATH, "old": LINE, "new": LINE},
{"mcp": TOOL, "arguments": {...}} or {"say": TEXT}. {"status": 401, "say": TEXT} answers that request and all later
ones with an error.
"""

import json
import sys
import threading
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from textwrap import indent
from typing import Any

Json = dict[str, Any]
TOKENS_IN, TOKENS_OUT = 100, 10
# What agents call the tool for each kind of step.
TOOLS = {
    "shell": ("Bash", "bash", "exec_command", "run_shell_command", "execute_bash"),
    "read": ("Read", "read", "read_file", "view"),
    "write": ("Write", "write", "write_file", "create"),
    "edit": ("Edit", "edit", "replace", "string_replace"),
}


def offered(tools: list[Json], namespace: str | None = None) -> Iterator[Json]:
    for tool in tools:
        if group := tool.get("functionDeclarations") or tool.get("tools"):
            yield from offered(group, tool.get("name"))
        elif "name" in (tool := tool.get("function", tool)):
            schema = tool.get("input_schema") or tool.get("parameters") or tool.get("parametersJsonSchema") or {}
            yield {"name": tool["name"], "fields": list(schema.get("properties", {})), "namespace": namespace}


def by_shell(step: Json) -> Json:
    """Codex reads and edits through its shell."""
    if "read" in step:
        return {"shell": f"cat {step['read']}"}
    if "write" in step:
        change = f"Add File: {step['write']}\n" + indent(step["text"], "+")
    elif "edit" in step:
        change = f"Update File: {step['edit']}\n@@\n{indent(step['old'], '-')}\n{indent(step['new'], '+')}"
    else:
        return step
    return {"shell": f"apply_patch <<'END'\n*** Begin Patch\n*** {change}\n*** End Patch\nEND"}


def call_for(step: Json, tools: list[Json]) -> Json | None:
    """The step as a call of whichever tool this agent has for it."""
    if any(tool["name"] == "exec_command" for tool in tools):
        step = by_shell(step)
    kind, subject = next(iter(step.items()))
    old, new = step.get("old"), step.get("new")
    values = {
        ("command", "cmd", "path", "filepath"): subject,
        ("description", "instruction"): "a step",
        ("content", "filetext"): step.get("text"),
        ("oldstring", "oldstr"): old,
        ("newstring", "newstr"): new,
        ("edits",): [{"oldText": old, "newText": new}],
    }
    known = {name: value for names, value in values.items() for name in names}
    for tool in tools:
        if tool["name"] in TOOLS.get(kind, ()):
            given = {field: known.get(field.lower().replace("_", "")) for field in tool["fields"]}
            return tool | {"arguments": {field: value for field, value in given.items() if value is not None}}
        if kind == "mcp" and tool["name"].replace("-", "_").split("ralphy_")[-1].lstrip("_") == subject:
            return tool | {"arguments": step.get("arguments", {})}
    return None


def messages(text: str, call: Json | None, key: str) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(text: str, call: Json | None, key: str) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if call:
        item = {"type": "function_call", "call_id": key, "name": call["name"], "namespace": call["namespace"]}
        item["arguments"] = json.dumps(call["arguments"])
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]


def gemini(text: str, call: Json | None, _key: str) -> list[Json]:
    part: Json = {"functionCall": {"name": call["name"], "args": call["arguments"]}} if call else {"text": text}
    usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": TOKENS_IN + TOKENS_OUT}}]


def chat(text: str, call: Json | None, key: str) -> list[Json]:
    said: Json = {"role": "assistant", "content": None if call else text}
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        said["tool_calls"] = [{"index": 0, "id": key, "type": "function", "function": function}]
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    end = {"index": 0, "delta": {}, "message": said, "finish_reason": "tool_calls" if call else "stop"}
    head = {"id": key, "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    return [head | {"choices": [{"index": 0, "delta": said}]}, head | {"choices": [end], "usage": usage}]


FORMATS = {"/messages": messages, "/responses": responses, "enerateContent": gemini, "/chat/completions": chat}


class Handler(BaseHTTPRequestHandler):
    server: "Model"

    def do_GET(self) -> None:
        self.reply(404, "application/json", "{}")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        path = self.path.split("?")[0]
        speak = next((speak for ending, speak in FORMATS.items() if path.endswith(ending)), None)
        if not speak:
            return self.do_GET()
        tools = list(offered(body.get("tools") or []))
        step = self.server.next_step(body, bool(tools))
        if "status" in step:
            error = {"type": "error", "error": {"code": step["status"], "type": "error", "message": step["say"]}}
            return self.reply(step["status"], "application/json", json.dumps(error))
        frames = speak(step.get("say", f"I have no tool for {step}"), call_for(step, tools), uuid.uuid4().hex)
        if not (body.get("stream") or "stream" in path):
            return self.reply(200, "application/json", json.dumps(frames[-1]))
        names = [f"event: {frame['type']}\n" if "type" in frame else "" for frame in frames]
        text = "".join(f"{name}data: {json.dumps(frame)}\n\n" for name, frame in zip(names, frames, strict=True))
        self.reply(200, "text/event-stream", text + ("data: [DONE]\n\n" if speak is chat else ""))

    def reply(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Model(ThreadingHTTPServer):
    """Serves from a thread. `steps` may be refilled, and `requests` holds what was asked."""

    def __init__(self, steps: list[Json], port: int = 0, log: Path | None = None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.steps, self.log = steps, log
        self.requests: list[Json] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, request: Json, has_tools: bool) -> Json:
        self.requests.append(request)
        if self.log:
            with self.log.open("a") as log:
                log.write(json.dumps(request) + "\n")
        if self.steps and "status" in self.steps[0]:
            return self.steps[0]
        # A request with no tools is the agent's own aside, such as naming the session.
        return self.steps.pop(0) if has_tools and self.steps else {"say": "Done."}


if __name__ == "__main__":
    Model(json.loads(Path(sys.argv[1]).read_text()), int(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None)
    threading.Event().wait()
