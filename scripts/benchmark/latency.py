"""Times the verbs that an agent calls most, as processes and as MCP calls, in a workspace of 20 projects."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

RUNS = 200
SCENES = [{"id": f"s{n}", "vo_text": "We bake at five.", "image": {"prompt": f"loaf {n}"}} for n in range(6)]


def report(label: str, once: Callable[[], object]) -> None:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        once()
        times.append((time.perf_counter() - start) * 1000)
    print(f"{label:24}median {statistics.median(times):5.2f} ms   p95 {statistics.quantiles(times, n=20)[-1]:5.2f} ms")


def main(ralphy: str) -> None:
    def run(*words: str) -> None:
        subprocess.run([ralphy, *words], check=True, stdout=subprocess.DEVNULL)

    for number in range(20):
        run("project", "create", "--id", f"p{number}", "--brief", "An ad for a bakery")
        run("scenario", "set", f"p{number}", "scenes", json.dumps(SCENES))
    for line in ["--version", "status p0", "briefing"]:
        report(f"ralphy {line}", partial(run, *line.split()))

    with subprocess.Popen([ralphy, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method: str, params: dict[str, Any]) -> None:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "id": time.monotonic_ns() % 2**31, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            assert not json.loads(server.stdout.readline())["result"].get("isError")

        client = {"name": "latency", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        report("MCP tools/list", partial(ask, "tools/list", {}))
        for line in ["status p0", "project list", "briefing"]:
            name, *args = line.split()
            report(f"MCP {line}", partial(ask, "tools/call", {"name": name, "arguments": {"args": args}}))


with tempfile.TemporaryDirectory() as folder:
    os.environ |= {"RALPHY_HOME": folder, "RALPHY_WORKSPACE": f"{folder}/workspace"}
    main(sys.argv[1])
