"""Times `ralphy compose` beside the x264 floor and a hand-written filtergraph, in alternating runs."""

import argparse
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import graph, measure
from .job import SHAPES, TAGS, Job, build
from .measure import Timing, timed

PHOTOS = [
    Path(f"/usr/share/backgrounds/mate/nature/{name}.jpg")
    for name in ["Dune", "Garden", "LadyBird", "RainDrops", "TwoWings", "Wood"]
]


class Studio:
    """A workspace with one project for a job."""

    def __init__(self, ralphy: Path, job: Job, root: Path) -> None:
        self.job, self.workspace = job, root / "workspace"
        self.project = self.workspace / "projects/bench"
        self.ralphy: list[str | Path] = [ralphy, "--workspace", self.workspace]
        self.compose = [*self.ralphy, "compose", "bench"]

    def reset(self) -> None:
        """Nothing is cached, and the files are not yet copied in as takes."""
        shutil.rmtree(self.workspace, ignore_errors=True)
        timed([*self.ralphy, "project", "create", "--id", "bench"])
        shutil.copytree(self.job.dir, self.project, dirs_exist_ok=True)
        self.write(self.job.scenario())
        os.sync()

    def write(self, scenario: dict[str, Any]) -> None:
        (self.project / "scenario.json").write_text(json.dumps(scenario))

    def first(self) -> Timing:
        self.reset()
        return timed(self.compose)

    def cold(self, *options: str) -> Timing:
        """The takes are in place, and nothing is cached or rendered."""
        self.reset()
        timed([*self.compose, "--dry-run"])
        shutil.rmtree(self.workspace / ".ralph/asset-cache", ignore_errors=True)
        return timed([*self.compose, *options])

    def edits(self) -> dict[str, Timing]:
        """Each follows a full render."""
        scenario = self.job.scenario()
        timings = {"nothing changed": timed(self.compose)}
        scenario["scenes"][2]["motion"]["to"] = [1.12, 0.8, 0.5]
        self.write(scenario)
        timings["one still's motion changed"] = timed(self.compose)
        scenario["scenes"][3]["video"]["start_s"] = 0.1
        self.write(scenario)
        timings["one clip changed"] = timed(self.compose)
        scenario["music"]["gain_db"] = -3
        self.write(scenario)
        return timings | {"music level changed": timed(self.compose)}


def run(name: str, studio: Studio, root: Path, runs: int, full: bool) -> None:
    job, frames, fps = studio.job, root / "frames.yuv", studio.job.shape.fps
    rounds: dict[str, Callable[[], Timing]] = {
        "filtergraph": lambda: timed(graph.command(job, root / "graph.mp4"), job.dir),
    }
    if full:
        studio.reset()
        ours = measure.capture_frames(studio.compose, frames)
        floor = ["ffmpeg", "-nostdin", "-y", *measure.raw_input(frames, fps), "-c:v", "libx264"]
        rounds |= {
            "filtergraph with our x264 options": lambda: timed(graph.command(job, root / "tuned.mp4", ours), job.dir),
            "x264 floor": lambda: timed([*floor, *graph.VERYFAST.split(), *TAGS.split(), root / "floor.mp4"]),
            "cold, and copying the files in": studio.first,
            "draft quality, cold": lambda: studio.cold("--quality", "draft"),
        }
    results = defaultdict(list)
    for _ in range(runs):
        for label, once in (rounds | {"cold": studio.cold}).items():
            results[label].append(once())
        for label, timing in (studio.edits() if full else {}).items():
            results[label].append(timing)
    medians = {label: measure.median(timings) for label, timings in results.items()}
    print(f"\n{name}: medians of {runs}, load {os.getloadavg()[0]:.1f}\n{'':36}  wall s   CPU s  filtergraph / this")
    for label, timing in medians.items():
        ratio = medians["filtergraph"].wall_s / timing.wall_s
        print(f"{label:36}{timing.wall_s:8.3f}{timing.cpu_s:8.2f}{ratio:10.2f}x")
    studio.reset()
    print(f"peak memory of all processes: {measure.peak_mib(studio.compose):.0f} MiB", flush=True)
    if full:
        quality(studio.project / "render/final.mp4", root, frames, job)
        frames.unlink()


def quality(cut: Path, root: Path, frames: Path, job: Job) -> None:
    ours, floor = (measure.ssim(video, frames, job.shape.fps) for video in (cut, root / "floor.mp4"))
    size = measure.video_bytes(cut) / measure.video_bytes(root / "floor.mp4") - 1
    print(f"against x264 {graph.VERYFAST} on the same frames: SSIM {ours:.4f} ({ours - floor:+.4f}), size {size:+.1%}")
    pan = 2 * job.shape.scene_s + 0.4, job.shape.scene_s - 0.45
    jitter = [measure.pan_jitter_px(video, *pan) for video in (cut, root / "graph.mp4")]
    print(f"pan jitter: {jitter[0]:.3f} px (filtergraph {jitter[1]:.3f} px)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"all, or any of: {', '.join(SHAPES)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--photos", type=Path, help="a folder with six or more large .jpg files")
    parser.add_argument(
        "--full", action="store_true", help="edits and picture quality for every job, not just the reference"
    )
    parser.add_argument("--ralphy", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--dir", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    names = list(SHAPES) if options.jobs == ["all"] else options.jobs or ["reference"]
    if unknown := set(names) - set(SHAPES):
        parser.error(f"no such job: {', '.join(unknown)}")
    photos = sorted(options.photos.glob("*.jpg")) if options.photos else PHOTOS
    root = options.dir.absolute()
    os.environ["RALPHY_HOME"] = str(root / "home")
    for name in names:
        job = build(SHAPES[name], options.seed, photos, root / options.photos.name if options.photos else root)
        run(name, Studio(options.ralphy, job, root), root, options.runs, options.full or name == "reference")


main()
