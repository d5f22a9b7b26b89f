"""The jobs, and the photos, clips and sound that they are made of."""

import json
import random
import subprocess
import wave
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Pose = tuple[float, float, float]

RATE = 48_000
FADE_S = 0.3
MOVES: list[tuple[Pose, Pose]] = [
    ((1.0, 0.5, 0.5), (1.12, 0.5, 0.5)),
    ((1.12, 0.1, 0.5), (1.12, 0.9, 0.5)),
    ((1.12, 0.3, 0.3), (1.0, 0.5, 0.5)),
]
LINES = [
    "Nobody looks down on this path",
    "Kneel here and wait a while",
    "One petal holds a whole town",
    "Wind turns all the greens over",
    "You need one minute at most",
    "Step out now and find yours",
]
TITLE = "LOOK CLOSER"
TAGS = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv"


@dataclass(frozen=True)
class Shape:
    """How a job differs from the reference one."""

    scenes: int = 6
    scene_s: float = 2.5
    fps: int = 30
    photo: tuple[int, int] = (1152, 2048)
    clip: tuple[int, int] = (720, 1280)
    clip_fps: int = 24
    grain: int = 5
    transition: str = "fade"
    captions: str = "pop"


SHAPES = {
    "reference": Shape(),
    "4k-clips": Shape(clip=(2160, 3840), clip_fps=30, grain=3),
    "48mp-photos": Shape(photo=(6000, 8000)),
    "60fps": Shape(fps=60),
    "grain": Shape(grain=12),
    "30-scenes": Shape(scenes=30, scene_s=0.5),
    "3-minutes": Shape(scenes=72),
    **{name: Shape(transition=name) for name in ["dip", "slide", "wipe", "zoom", "whip"]},
    **{name: Shape(captions=name) for name in ["karaoke", "one-word", "boxed", "pill", "typewriter", "minimal"]},
}


@dataclass
class Word:
    text: str
    start_s: float
    end_s: float


@dataclass
class Job:
    shape: Shape
    dir: Path
    files: list[str] = field(default_factory=list)
    pages: list[list[Word]] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return self.shape.scenes * self.shape.scene_s

    def move(self, scene: int) -> tuple[Pose, Pose]:
        """A little further each time a photo comes round, so that no two scenes are the same."""
        start, (zoom, x, y) = MOVES[scene // 2 % 3]
        return start, (zoom + scene // 6 * 0.002, x, y)

    def clip_start_s(self, scene: int) -> float:
        return round(scene // 6 * 0.05, 2)

    def scenario(self) -> dict[str, Any]:
        scenes: list[dict[str, Any]] = []
        for index in range(self.shape.scenes):
            scene: dict[str, Any] = {"id": f"scene-{index + 1}", "duration_s": self.shape.scene_s}
            file = self.files[index % 6]
            if index % 2:
                scene["video"] = {"file": file, "start_s": self.clip_start_s(index)}
            else:
                scene |= {"image": {"file": file}, "motion": dict(zip(["from", "to"], self.move(index), strict=True))}
            if index:
                scene["transition"] = {"type": self.shape.transition, "duration_s": FADE_S}
            scenes.append(scene)
        return {
            "fps": self.shape.fps,
            "voiceover": {"file": "voice.wav"},
            "music": {"file": "music.wav", "gain_db": -6},
            "captions": {"file": "words.json", "style": self.shape.captions},
            "overlays": [{"text": TITLE, "duration_s": 2, "size": 110, "position": "top"}],
            "scenes": scenes,
        }


def ffmpeg(*arguments: str | Path) -> bytes:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def cover(width: float, height: float) -> str:
    width, height = round(width / 2) * 2, round(height / 2) * 2
    return f"scale={width}:{height}:force_original_aspect_ratio=increase:flags=lanczos,crop={width}:{height}"


def film(photo: Path, out: Path, shape: Shape, chance: random.Random) -> None:
    """Stands in for footage: the photo sways as if hand-held, under grain."""
    corners = []
    for corner, (x, y) in enumerate([(0.09, 0.08), (0.91, 0.08), (0.09, 0.92), (0.91, 0.92)]):
        for axis, side, place, reach in [("x", "W", x, 0.07), ("y", "H", y, 0.04)]:
            sway = f"{reach * chance.uniform(0.85, 1.15):.4f}*sin(in/{chance.uniform(0.7, 0.9) * shape.clip_fps:.1f}"
            corners.append(f"{axis}{corner}={side}*({place}+{sway}+{ord(axis) + chance.uniform(0, 0.5):.2f}))")
    frames = round((shape.scene_s + FADE_S + 0.2 + shape.scenes // 6 * 0.05) * shape.clip_fps)
    graph = (
        f"{cover(864, 1536)},scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,loop={frames}:1,"
        f"setpts=N/{shape.clip_fps}/TB,perspective={':'.join(corners)}:interpolation=cubic:eval=frame,"
        f"scale={shape.clip[0]}:{shape.clip[1]},setsar=1,noise=c0s={shape.grain}:c0f=t:c0_seed={chance.randrange(999)}"
    )
    encoding = f"-frames:v {frames} -c:v libx264 -preset veryfast -crf 21 {TAGS}"
    ffmpeg("-framerate", str(shape.clip_fps), "-i", photo, "-vf", graph, *encoding.split(), out)


def narrate(job: Job) -> None:
    """One line every 2.5 s, as two pages of captions."""
    samples = bytearray(2 * round(job.seconds * RATE))
    for index in range(round(job.seconds / 2.5)):
        line, start_s = LINES[index % 6], index * 2.5 + 0.2
        subprocess.run(["espeak-ng", "-s", "165", "-z", "-w", job.dir / "line.wav", line], check=True)
        said = ffmpeg("-i", job.dir / "line.wav", "-t", "2.25", "-ar", str(RATE), "-f", "s16le", "-")
        first = 2 * round(start_s * RATE)
        samples[first : first + len(said)] = said
        letter_s, words = len(said) / 2 / RATE / (len(line) + 1), []
        for text in line.split():
            words.append(Word(text, start_s, start_s := start_s + (len(text) + 1) * letter_s))
        job.pages += [words[:3], words[3:]]
    with wave.open(str(job.dir / "voice.wav"), "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        out.writeframes(samples)
    timings = [
        {"text": word.text, "startMs": word.start_s * 1000, "endMs": word.end_s * 1000, "endsLine": word is page[-1]}
        for page in job.pages
        for word in page
    ]
    (job.dir / "words.json").write_text(json.dumps(timings))


def build(shape: Shape, seed: int, photos: list[Path], root: Path) -> Job:
    """Media is shared by all jobs with the same sizes and length."""
    name = "-".join(map(str, [seed, shape.scenes, *shape.photo, *shape.clip, shape.grain]))
    job, chance = Job(shape, root / f"media-{name}"), random.Random(seed)
    job.dir.mkdir(parents=True, exist_ok=True)
    built = job.dir / "music.wav"
    for index, photo in enumerate(chance.sample(photos, 6)):
        job.files.append(f"{index}.mp4" if index % 2 else f"{index}.jpg")
        if built.exists():
            continue
        if index % 2:
            film(photo, job.dir / job.files[-1], shape, chance)
        else:
            ffmpeg("-i", photo, "-vf", f"{cover(*shape.photo)},format=yuvj420p", "-q:v", "2", job.dir / job.files[-1])
    narrate(job)
    if not built.exists():
        note = chance.choice([175, 208, 233])
        chord = "+".join(f"sin(2*PI*{note * step:.1f}*t)" for step in [1, 1.25, 1.5])
        beat = "0.4*sin(2*PI*60*t)*exp(-8*mod(t,0.5))+0.15*(random(0)-0.5)*exp(-35*mod(t,0.25))"
        left, right = (f"({chord})*(0.09+0.03*{turn}(2*PI*t))+{beat}" for turn in ["sin", "cos"])
        ffmpeg("-f", "lavfi", "-i", f"aevalsrc='{left}|{right}':s={RATE}:d={job.seconds}", built)
    return job
