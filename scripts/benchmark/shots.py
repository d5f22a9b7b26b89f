"""Times `ref analyze` on 720p footage that cuts every three seconds, and measures its memory on an hour of it."""

import argparse
import shutil
from pathlib import Path

from .job import ffmpeg
from .measure import median, peak_mib, timed

SHOT_S = 3


def footage(folder: Path, minutes: int) -> Path:
    """Pans over the example's photos, with grain so that decoding costs what a phone's video does."""
    turn, whole = folder / "turn.mp4", folder / f"{minutes}.mp4"
    photos = sorted(Path("examples/hike/photos").glob("*.jpg"))
    if not turn.exists():
        pan = f"scale=1600:900,setsar=1,format=yuv420p,loop={SHOT_S * 30 - 1}:1,setpts=N/30/TB,crop=1280:720:3*n:n"
        graph = "".join(f"[{index}]{pan}[{index}p];" for index in range(len(photos)))
        graph += "".join(f"[{index}p]" for index in range(len(photos))) + f"concat={len(photos)},noise=alls=6:allf=t"
        inputs = [word for photo in photos for word in ("-framerate", "30", "-i", str(photo))]
        sound = f"-f lavfi -i anoisesrc=d={SHOT_S * len(photos)}:a=0.1 -ac 2"
        ffmpeg(*inputs, *sound.split(), "-filter_complex", graph, "-preset", "veryfast", "-b:v", "3M", turn)
    if not whole.exists():
        ffmpeg("-stream_loop", "-1", "-i", turn, "-t", str(minutes * 60), "-c", "copy", whole)
    return whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ralphy", type=Path, required=True)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    arguments.dir.mkdir(parents=True, exist_ok=True)
    workspace = arguments.dir / "workspace"

    def verb(*words: str | Path) -> list[str | Path]:
        return [arguments.ralphy, "--workspace", workspace, "ref", *words]

    def pulled(minutes: int) -> float:
        shutil.rmtree(workspace, ignore_errors=True)
        return peak_mib(verb("pull", footage(arguments.dir, minutes), "--id", "bench"))

    analyze = verb("analyze", "bench", "--local")
    if arguments.only != "memory":
        runs = []
        for _ in range(3):
            pulled(1)
            runs.append(timed(analyze))
        ours, decoding = median(runs), timed(["ffmpeg", "-i", footage(arguments.dir, 1), "-f", "null", "-"])
        print(f"one minute: {ours.wall_s:.2f} s, {60 / ours.wall_s:.0f}x real time, {ours.cpu_s:.2f} s of CPU")
        print(f"ffmpeg only decoding it: {decoding.wall_s:.2f} s")
    if arguments.only != "speed":
        print(f"one hour: pull {pulled(60):.0f} MiB, analyze {peak_mib(analyze):.0f} MiB")
        timed(verb("show", "bench"))


if __name__ == "__main__":
    main()
