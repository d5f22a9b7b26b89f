"""Run by scripts/install-check. An agent is told only where its model is and what it may do unasked."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .model import Json, Model

POINTER = "Make and edit video only with `ralphy`"
RULES = "# Working with Ralphy"
STEPS: list[Json] = [
    {"mcp": "project", "arguments": {"args": ["create", "--id", "hello"]}},
    {"mcp": "generate", "arguments": {"args": ["image", "hello", "--slot", "a", "--prompt", "Hi", "--model", "card"]}},
    {"mcp": "look", "arguments": {"args": ["hello", "--slot", "a"]}},
    {"say": "Done."},
]


def settle(path: Path, settings: str) -> None:
    """Written before the install, which must keep them."""
    path.parent.mkdir()
    path.write_text(settings)


def launch(agent: str, url: str, home: Path, folder: Path) -> tuple[str, dict[str, str]]:
    match agent:
        case "claude":
            variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
            line = "claude -p --permission-mode dontAsk --allowedTools mcp__ralphy"
            # The scripted model cannot search for its tools.
            return line, variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "false"}
        case "codex":
            settle(home / ".codex/config.toml", f'[projects."{folder}"]\ntrust_level = "trusted"\n')
            provider = f'name="mock",base_url="{url}/v1",wire_api="responses",env_key="MOCK_KEY"'
            settings = f"-c model_provider=mock -c model_providers.mock={{{provider}}}"
            approval = "-c mcp_servers.ralphy.default_tools_approval_mode=approve"
            return f"codex exec -m mock {settings} {approval} -", {"MOCK_KEY": "dummy"}
        case "opencode":
            options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
            model = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
            mock = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": model}}
            offline = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
            config = {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"mock": mock}})}
            return "opencode run --pure -m mock/m", offline | config
        case "gemini":
            settle(home / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
            variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
            return "gemini -m gemini-2.5-pro --approval-mode yolo", variables
        case "copilot":
            variables = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
            line = "copilot --model mock --no-ask-user --trust-folder --allow-tool=ralphy"
            return line, variables | {"COPILOT_OFFLINE": "true"}
    sys.exit(f"there is no way to point {agent} at a scripted model")


def check(agent: str, scope: str) -> bool:
    home, folder, model = Path(tempfile.mkdtemp()), Path(tempfile.mkdtemp()), Model(list(STEPS))
    line, variables = launch(agent, model.url, home, folder)

    def run(line: str, prompt: str = "") -> subprocess.CompletedProcess[str]:
        env = os.environ | variables | {"HOME": str(home), "PWD": str(folder)}
        return subprocess.run(
            line.split(), input=prompt, cwd=folder, env=env, capture_output=True, text=True, timeout=300
        )

    install = f"ralphy agent install --agent {agent}"
    for step in ["git init", *(["ralphy init", install] if scope == "folder" else [f"{install} --global"])]:
        run(step).check_returncode()
    ran = run(line, "Make a video.")
    model.shutdown()
    sent = json.dumps(model.requests)
    workspace = folder / "workspace" if scope == "folder" else home / ".ralphy/workspace"
    seen = {
        "instructions": POINTER in sent and (scope == "global" or RULES in sent),
        "skills": "ralphy-art-director" in sent,
        "tools": (workspace / "projects/hello/assets/a.png").exists(),
    }
    picture = any(opening in sent for opening in ("iVBORw0KGgo", "/9j/"))
    results = (f"{name} {'yes' if held else 'NO'}" for name, held in (seen | {"picture": picture}).items())
    print(f"{agent:9}{scope:7}", *results, sep="  ", flush=True)
    if not all(seen.values()):
        print(ran.stdout[-2000:], ran.stderr[-2000:], file=sys.stderr)
    return all(seen.values())


if __name__ == "__main__":
    agents = sys.argv[1:] or ["claude", "codex", "opencode", "gemini", "copilot"]
    sys.exit(not all([check(agent, scope) for agent in agents for scope in ("folder", "global")]))
