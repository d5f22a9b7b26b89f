"""Time, memory, picture quality and smoothness."""

import contextlib
import os
import re
import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from .job import ffmpeg


@dataclass
class Timing:
    wall_s: float
    cpu_s: float


def timed(command: Sequence[str | Path], cwd: Path | None = None) -> Timing:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def median(runs: list[Timing]) -> Timing:
    return Timing(statistics.median(run.wall_s for run in runs), statistics.median(run.cpu_s for run in runs))


def tree_kib(pid: int) -> int:
    """Proportional set size, which counts ffmpeg's libraries once however many copies run."""
    with contextlib.suppress(OSError):
        own = re.search(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        lists = [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children")]
        return (int(own[1]) if own else 0) + sum(tree_kib(int(child)) for child in " ".join(lists).split())
    return 0


def peak_mib(command: Sequence[str | Path]) -> float:
    """A run of its own, since sampling slows what it watches."""
    process, peak = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, tree_kib(process.pid))
        time.sleep(0.02)
    return peak / 1024


def raw_input(frames: Path, fps: int) -> list[str]:
    return [*f"-f rawvideo -pix_fmt yuv420p -s 1080x1920 -r {fps} -i".split(), str(frames)]


def capture_frames(compose: Sequence[str | Path], frames: Path) -> str:
    """Saves the frames that Ralphy sends to its encoder, and gives its x264 options.

    A stand-in for ffmpeg copies them on the way. On one core, segments come in order.
    """
    shims, real = frames.parent / "shims", subprocess.check_output(["which", "ffmpeg"], text=True).strip()
    shims.mkdir(exist_ok=True)
    (shims / "ffmpeg").write_text(
        f'#!/bin/sh\ncase "$*" in *libx264*) echo "$*" >"{shims}/arguments"; tee -a "{frames}" | "{real}" "$@";;\n'
        f'*) exec "{real}" "$@";; esac\n'
    )
    (shims / "ffmpeg").chmod(0o755)
    frames.unlink(missing_ok=True)
    core, path = str(min(os.sched_getaffinity(0))), f"PATH={shims}:{os.environ['PATH']}"
    timed(["taskset", "-c", core, "env", path, *compose])
    options = (shims / "arguments").read_text().split("libx264 ")[1].split(" -colorspace")[0]
    # One long encode wants all the cores.
    return re.sub(r"-threads \d+", "", options)


def ssim(video: Path, frames: Path, fps: int) -> float:
    in_step = "[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]ssim"
    command = [
        "ffmpeg",
        "-nostdin",
        "-i",
        str(video),
        *raw_input(frames, fps),
        "-lavfi",
        in_step,
        "-an",
        "-f",
        "null",
        "-",
    ]
    return float(re.findall(r"All:([\d.]+)", subprocess.run(command, capture_output=True, text=True).stderr)[-1])


def video_bytes(video: Path) -> int:
    return len(ffmpeg("-i", video, "-map", "0:v", "-c", "copy", "-f", "h264", "-"))


def pan_jitter_px(video: Path, start_s: float, length_s: float) -> float:
    """The spread of the sideways steps from frame to frame, in a band that is clear of text."""
    band = "crop=1080:256:0:700,format=gray16le,scale=1080:4:flags=area,crop=1080:1:0:1"
    data = ffmpeg("-ss", str(start_s), "-t", str(length_s), "-i", video, "-vf", band, "-f", "rawvideo", "-")
    values = memoryview(data).cast("H")
    rows = [values[first : first + 1080] for first in range(0, len(values), 1080)]

    def step(before: Sequence[int], after: Sequence[int]) -> float:
        shift = 0.0
        for _ in range(8):
            whole, part, moved, weight = int(shift // 1), shift % 1, 0.0, 0.0
            for x in range(40, 1040):
                slope = (after[x + 1] - after[x - 1]) / 2
                moved += slope * (after[x] - before[x + whole] * (1 - part) - before[x + whole + 1] * part)
                weight += slope * slope
            shift += moved / weight
        return shift

    return statistics.pstdev(step(before, after) for before, after in pairwise(rows))
