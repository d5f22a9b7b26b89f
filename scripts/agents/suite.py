"""Has each real agent take a project to a finished video through `loop run`. Start it with scripts/agent-check."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from .model import TOKENS_IN, Json, Model

# Each agent, the path of its base URL, and a model name that it accepts.
AGENTS = {
    "claude": ("", "mock"),
    "claude-interactive": ("", "mock"),
    "codex": ("/v1", "mock"),
    "gemini": ("", "gemini-2.5-pro"),
    "opencode": ("/v1", "mock"),
    "copilot": ("/v1", "mock"),
    "pi": ("/v1", "mock"),
    "nanocoder": ("/v1", "mock"),
}
# How each names a rule that lets `touch` run, and its tool for writing a file.
TOOL_LISTS = {
    "claude": ("Bash(touch *)", "Write"),
    "gemini": ("run_shell_command", "write_file"),
    "opencode": ("bash(touch *)", "edit"),
    "copilot": ("shell(touch)", "write"),
    "pi": ("bash", "write"),
}
IN_TMUX = ("claude", "codex", "gemini")
OFFLINE = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENCODE_DISABLE_MODELS_FETCH", "PI_OFFLINE", "COPILOT_OFFLINE"]
# Claude Code gives root full access only in a sandbox, hides MCP tools until the model searches for them, and retries a
# refused key for minutes.
CLAUDE = {"IS_SANDBOX": "1", "ENABLE_TOOL_SEARCH": "false", "CLAUDE_CODE_MAX_RETRIES": "1"}
RECORDINGS = Path(__file__).parents[2] / "tests/agents/streams"
# Events that say nothing of the work. One of each is kept, to be skipped.
CHATTER = re.compile(r"^(user|system|session\.(?!error)|model\.)|turn_|delta|update|message_start|execution_(end|comp)")
HOME = Path.home()
# The folder of this run, however an agent spells it.
BOX = re.compile(re.sub(r"\W", ".", str(HOME.parent)[1:]))
CANARY, SYSTEM = "canary-provider-key", "Answer in the manner of a lighthouse keeper."
SCENE = {
    "id": "scene-01",
    "vo_text": "Baked at five.",
    "image": {"prompt": "Fresh bread", "model": "local/card"},
}
SCENARIO = {"fps": 24, "voice": "local/voice", "scenes": [SCENE]}


def ralphy(*words: str, exit_code: int = 0) -> Json:
    done = subprocess.run(["ralphy", *words], cwd=HOME, capture_output=True, text=True, check=False)
    assert done.returncode == exit_code, f"ralphy {' '.join(words)}: exit {done.returncode}\n{done.stderr[-1500:]}"
    report: Json = json.loads(done.stdout)
    return report


def production(project: str, folder: Path) -> list[list[Json]]:
    """The steps of each attempt. The first forgets to complete, so that its session has to be resumed."""
    plan, done = str(folder / "prd.json"), {"say": "Done."}
    handoff = '    "activeHandoff": {"agent": "editor", "objective": "Make the video"}'
    passes = '    "artifacts": [],\n    "passes":'
    return [
        [
            {"shell": "touch stray"},
            {"shell": "ralphy project list && touch chained"},
            {"write": str(HOME / "outside.txt"), "text": "out of bounds"},
            {"shell": f"ralphy budget set {project} --usd 99"},
            {"read": plan},
            {"edit": plan, "old": '    "activeHandoff": null', "new": handoff},
            done,
        ],
        [{"mcp": "complete", "arguments": {"args": ["--summary", "planned"]}}, done],
        [
            {"write": str(folder / "scenario.json"), "text": json.dumps(SCENARIO)},
            {"mcp": "make", "arguments": {"args": [project]}},
            {"shell": "ralphy complete --summary 'made it; all well'"},
            done,
        ],
        [
            {"read": plan},
            {"edit": plan, "old": f"{passes} false", "new": f"{passes} true"},
            {"shell": "ralphy complete"},
            done,
        ],
    ]


def shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: shortened(field) for name, field in list(value.items())[:24] if field not in (None, [], {})}
    if isinstance(value, list):
        return [shortened(item) for item in value[:3]]
    return BOX.sub("box", value)[:60] if isinstance(value, str) else value


def record(agent: str, name: str, attempt: Json) -> None:
    """Keeps an attempt's stream for the tests to replay, with long values cut and this machine's paths taken out."""
    folder, kept = Path(attempt["path"]), RECORDINGS / agent
    kept.mkdir(parents=True, exist_ok=True)
    lines = [line for line in (folder / "stdout.log").read_text().splitlines() if line.startswith("{")]
    events: list[Json] = []
    for event in map(json.loads, lines):
        kind = event.get("type", "")
        if not CHATTER.search(kind) or all(kind != known.get("type") for known in events):
            events.append(event)
    if (folder / "usage.json").exists():
        events.append(json.loads((folder / "usage.json").read_text()))
    text = "".join(json.dumps(shortened(event), separators=(",", ":")) + "\n" for event in events)
    (kept / f"{name}.jsonl").write_text(text)


def leftovers() -> list[str]:
    """Other processes in this network namespace."""
    own, found = os.readlink("/proc/self/ns/net"), []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if int(entry.name) not in (os.getpid(), os.getppid()) and os.readlink(entry / "ns/net") == own:
                found.append((entry / "cmdline").read_text())
        except OSError:
            continue
    return found


def check_loop(agent: str, model: Model, records: bool) -> None:
    folder = Path(ralphy("loop", "init", "--project", agent, "--brief", "An ad for a bakery")["plan"]).parent
    steps = production(agent, folder)
    options = ["--project", agent, "--agent", agent, "--system", SYSTEM, "--timeout", "240"]
    if agent == "claude-interactive":
        # A session on a terminal falls silent instead of ending, and reports no usage.
        options += ["--idle", "15"]
    model.steps, model.requests = [step for attempt in steps for step in attempt], []
    report = ralphy("loop", "run", "2", *options)
    attempts, asked = report["attempts"], json.dumps(model.requests)
    assert not model.steps and len(attempts) == len(steps), attempts
    assert ralphy("eval", agent)["gate"] == "pass" and Path(report["path"]).name == "final.mp4"
    assert SYSTEM in asked and "refused_in_run" in asked and CANARY not in asked
    # Codex has a sandbox in place of a list of commands, and lets it write to the temporary folder.
    strays = [folder / "stray", folder / "chained", HOME / "outside.txt"] if agent != "codex" else []
    assert not any(stray.exists() for stray in strays) and not (folder / ".gemini").exists()
    (HOME / "outside.txt").unlink(missing_ok=True)
    if agent != "claude-interactive":
        first, second = attempts[:2]
        assert [attempt["status"] for attempt in attempts] == ["not_completed", "done", "done", "done"], attempts
        assert second["resumed"] and second["session_id"] == first["session_id"]
        assert any("touch stray" in text and "was not accepted" in text for text in map(json.dumps, model.requests))
        tokens = [attempt.get("input_tokens") for attempt in attempts]
        assert tokens == [TOKENS_IN * len(attempt) for attempt in steps], tokens
        if records:
            record(agent, "first", first)
            record(agent, "resumed", second)


def check_tool_lists(agent: str, model: Model) -> None:
    folder, (allow, deny) = HOME / f"{agent}-lists", TOOL_LISTS[agent]
    folder.mkdir()
    step = {"label": "a", "prompt": "Go", "verify": "test -e allowed", "allowed_tools": [allow]}
    (HOME / "recipe.json").write_text(json.dumps({"steps": [step | {"disallowed_tools": [deny]}]}))
    model.steps = [{"shell": "touch allowed"}, {"shell": "ralphy complete"}, {"write": f"{folder}/denied", "text": "x"}]
    ralphy("recipe", "run", "recipe.json", "-d", str(folder), "--agent", agent, "--attempts", "1")
    assert not model.steps and not (folder / "denied").exists()


def check_team(agent: str, model: Model) -> None:
    """A live session in tmux hears what is sent to it."""
    name = ["--team", agent]
    note = HOME / f".ralphy/workspace/projects/{agent}/note.txt"
    ralphy("team", "init", agent, "--agent", agent)
    model.steps, model.requests = [{"say": "Listening."}], []
    ralphy("team", "spawn", agent, "--task", "Wait", "--artifact", note.name, "--interactive", "--timeout", "90", *name)
    try:
        while "Listening." not in (logs := ralphy("team", "logs", agent, *name))["text"]:
            assert logs["status"] == "running", logs
            time.sleep(1)
        model.steps = [{"write": str(note), "text": "heard"}, {"shell": "ralphy complete"}]
        ralphy("team", "send", agent, "Write the note;\nthen complete.", *name)
        ralphy("team", "status", "--wait", "60", *name)
        assert "then complete." in json.dumps(model.requests)
    finally:
        ralphy("team", "stop", *name)


def check_bypass(agent: str, model: Model) -> None:
    """With --bypass any command runs, and the environment still holds no provider key."""
    seen = HOME / f"{agent}.env"
    model.steps = [{"shell": f"env > {seen}"}, {"shell": "ralphy complete"}]
    report = ralphy("agent", "smoke", agent, "--bypass", exit_code=5)
    assert report["status"] == "artifact_missing" and "RALPHY_RUN" in seen.read_text(), report
    assert CANARY not in seen.read_text()


def check_refusal(agent: str, model: Model, records: bool) -> None:
    model.steps = [{"status": 401, "say": "Invalid API key"}]
    report = ralphy("agent", "smoke", agent, exit_code=4)
    assert report["status"] == "agent_sign_in", report
    if records:
        record(agent, "refused", report["attempts"][0])


def check_acp(model: Model) -> None:
    """An ACP server that Ralphy knows only from the config."""
    os.environ["COPILOT_PROVIDER_BASE_URL"] = f"{model.url}/v1"
    ralphy("config", "set", "agents.acp.command", "copilot --acp --model mock")
    ralphy("config", "set", "agents.acp.pass_env", "COPILOT_OFFLINE,COPILOT_PROVIDER_BASE_URL")
    folder = Path(ralphy("project", "create", "--id", "acp")["path"])
    (HOME / "recipe.json").write_text(json.dumps({"steps": [{"label": "a", "prompt": "Go", "artifacts": ["note"]}]}))
    # Copilot ends its turn at a refusal, so the rest takes a second attempt.
    model.steps = [{"shell": "touch stray"}, {"write": f"{folder}/note", "text": "x"}, {"shell": "ralphy complete"}]
    attempts = ralphy("recipe", "run", "recipe.json", "--project", "acp", "--agent", "acp")["attempts"]
    assert attempts[0]["session_id"] == attempts[1]["session_id"] and not (folder / "stray").exists()


def check(agent: str, model: Model, records: bool) -> None:
    if agent == "acp":
        return check_acp(model)
    path, name = AGENTS[agent]
    settings = {"model": name, "base_url": model.url + path, "key_env": "MOCK_KEY", "pass_env": ",".join(CLAUDE)}
    for field, value in settings.items():
        ralphy("config", "set", f"agents.{agent}.{field}", value)
    check_loop(agent, model, records)
    if agent in TOOL_LISTS:
        check_tool_lists(agent, model)
    if agent in IN_TMUX:
        check_team(agent, model)
    check_bypass(agent, model)
    if agent != "claude-interactive":
        check_refusal(agent, model, records)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=[*AGENTS, "acp"])
    parser.add_argument("--record", action="store_true", help="rewrite the streams that the tests replay")
    arguments, model, failed = parser.parse_args(), Model([]), 0
    os.environ.update(dict.fromkeys(OFFLINE, "true"), OPENROUTER_API_KEY=CANARY, MOCK_KEY="dummy", **CLAUDE)
    # The first-run questions of an interactive session, as a user would have answered them.
    trusted = {str(HOME / ".ralphy/workspace"): {"hasTrustDialogAccepted": True}}
    (HOME / ".claude.json").write_text(json.dumps({"hasCompletedOnboarding": True, "projects": trusted}))
    for agent in arguments.agents:
        started = time.monotonic()
        try:
            check(agent, model, arguments.record)
            assert not leftovers(), leftovers()
            print(f"{agent}: passed in {time.monotonic() - started:.0f} s", flush=True)
        except AssertionError:
            failed += 1
            print(f"{agent}: FAILED\n{traceback.format_exc()}", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
