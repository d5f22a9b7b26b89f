"""Times each edit beside the plain ffmpeg command for it, or measures its memory on an hour of footage."""

import argparse
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from .measure import median, peak_mib, timed

PHOTOS = Path(__file__).resolve().parents[2] / "examples/hike/photos"
CLIP_S = 12
LINES = ["We left before sunrise.", "The stream was ice cold.", "And then, the summit."]
X264 = "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -movflags +faststart"
AAC = "-c:a aac -b:a 192k"
FIT = "scale=1280:720:force_original_aspect_ratio=decrease,pad=1280:720:-1:-1,setsar=1,fps=30"
DUCK = "[0:a]asplit[v][k];[1:a][k]sidechaincompress=threshold=0.05:ratio=8[m];[v][m]amix=duration=first"
SPEECH = "between(t,0,1.5)+between(t,3.9,5.5)+between(t,7.9,9.35)"

# The edit's arguments, and the ffmpeg runs that it stands beside.
EDITS: dict[str, tuple[str, list[str]]] = {
    "video trim": ("clip.mp4 --start 3 --end 9", [f"-ss 3 -to 9 -i clip.mp4 {X264} {AAC} out.mp4"]),
    "video trim, from BT.601": ("bt601.mp4 --start 3 --end 9", [f"-ss 3 -to 9 -i bt601.mp4 {X264} {AAC} out.mp4"]),
    "video concat": (
        "short.mp4 square.mp4",
        [
            f"-i short.mp4 -i square.mp4 -filter_complex [0:v]{FIT}[a];[1:v]{FIT}[b];[a][0:a][b][1:a]concat=n=2:v=1:a=1"
            f" {X264} {AAC} out.mp4"
        ],
    ),
    "video speed": ("clip.mp4 --factor 2", [f"-i clip.mp4 -vf setpts=PTS/2,fps=30 -af atempo=2 {X264} {AAC} out.mp4"]),
    "video reframe": (
        "short.mp4 --size 720x1280",
        [f"-i short.mp4 -vf crop=ih*9/16:ih,scale=720:1280,setsar=1 {X264} -c:a copy out.mp4"],
    ),
    "video frame": ("clip.mp4 --at 5", ["-ss 5 -i clip.mp4 -frames:v 1 out.png"]),
    "video mute": ("clip.mp4", ["-i clip.mp4 -an -c:v copy -movflags +faststart out.mp4"]),
    "video add-music": (
        "clip.mp4 --music music.mp3",
        [f"-i clip.mp4 -i music.mp3 -filter_complex {DUCK},loudnorm=I=-14,aresample=48000 -c:v copy {AAC} out.mp4"],
    ),
    "video burn-subs": (
        "short.mp4 --captions lines.srt",
        [f"-i short.mp4 -vf subtitles=lines.srt {X264} -c:a copy out.mp4"],
    ),
    "video optimize": (
        "short.mp4",
        ["-i short.mp4 -c:v libx264 -preset medium -crf 23 -c:a aac -b:a 128k -movflags +faststart out.mp4"],
    ),
    "video gif": (
        "short.mp4",
        [
            "-i short.mp4 -filter_complex fps=12,scale=480:-2,split[a][b];[a]palettegen[p];"
            "[b][p]paletteuse=dither=bayer out.gif"
        ],
    ),
    "video cut-silence": (
        "clip.mp4",
        [
            "-i clip.mp4 -vn -af silencedetect=n=-40dB:d=0.5 -f null -",
            f"-i clip.mp4 -vf \"select='{SPEECH}',setpts=N/30/TB\""
            f" -af \"aselect='{SPEECH}',asetpts=N/SR/TB\" {X264} {AAC} out.mp4",
        ],
    ),
    "audio extract": ("clip.mp4", ["-i clip.mp4 -vn out.wav"]),
    "audio trim": ("music.mp3 --start 10 --end 40", ["-ss 10 -to 40 -i music.mp3 out.wav"]),
    "audio concat": (
        "voice.wav music.mp3",
        ["-i voice.wav -i music.mp3 -filter_complex concat=n=2:v=0:a=1 -ar 48000 -ac 2 out.wav"],
    ),
    "audio loudnorm": ("voice.wav", ["-i voice.wav -af loudnorm=I=-14:TP=-1 -ar 48000 -ac 2 out.wav"]),
    "audio duck": (
        "voice.wav --music music.mp3 --duration 12",
        [f"-i voice.wav -i music.mp3 -filter_complex {DUCK},loudnorm=I=-14 -ar 48000 -ac 2 out.wav"],
    ),
    "image crop": ("photo.jpg --aspect 1:1", ["-i photo.jpg -vf crop=ih:ih -q:v 2 out.jpg"]),
    "image fit": ("photo.jpg --aspect 9:16", ["-i photo.jpg -vf crop=ih*9/16:ih,scale=1080:1920 -q:v 2 out.jpg"]),
    "image convert": ("green.png --format jpg", ["-i green.png -q:v 2 out.jpg"]),
    "image chromakey": ("green.png", ["-i green.png -vf colorkey=0x00b140:0.3:0.1 out.png"]),
}
# What an hour of footage is put through, where that is not the same as above.
HOUR = {
    "video trim": "hour.mp4 --start 50:00 --duration 10",
    "video concat": "hour.mp4 short.mp4",
    "video speed": "hour.mp4 --factor 4",
    "video reframe": "hour.mp4 --size 180x320",
    "video frame": "hour.mp4 --at 50:00",
    "video burn-subs": "hour.mp4 --captions hour.srt",
    "video optimize": "hour.mp4",
    "video gif": "hour.mp4 --start 50:00 --duration 60",
    "audio trim": "hour.mp4 --start 1",
    "audio concat": "hour.mp4 music.mp3",
    "audio loudnorm": "hour.mp4",
    "audio duck": "hour.mp4 --music music.mp3",
}


def ffmpeg(line: str) -> list[str]:
    return ["ffmpeg", "-nostdin", "-v", "error", "-y", *shlex.split(line)]


def subtitles(seconds: int) -> str:
    def stamp(at: int) -> str:
        return time.strftime("%H:%M:%S,000", time.gmtime(at))

    return "".join(
        f"{at // 4 + 1}\n{stamp(at)} --> {stamp(at + 2)}\n{LINES[at // 4 % 3]}\n\n" for at in range(0, seconds, 4)
    )


def make_inputs() -> None:
    """A hand-held pan over a photo with grain, three spoken lines with pauses, music, and two pictures."""
    if Path("green.png").exists():
        return
    for index, line in enumerate(LINES):
        subprocess.run(["espeak-ng", "-w", f"line{index}.wav", line], check=True)
    Path("lines.srt").write_text(subtitles(CLIP_S))
    shutil.copy(PHOTOS / "trail.jpg", "trail.jpg")
    pan = "scale=1600:-2:out_color_matrix=bt709:out_range=tv,format=yuv420p,setsar=1,"
    pan += "loop=-1:1,crop=1280:720:20*t+6*sin(7*t):200+5*sin(5*t),noise=alls=4:allf=t"
    padded = "".join(f"[{index}]apad=whole_dur=4[p{index}];" for index in range(3))
    chord = "0.2*sin(2*PI*220*t)*(1-mod(2*t,1))+0.1*sin(2*PI*330*t)+0.03*random(0)"
    for line in [
        f"-i line0.wav -i line1.wav -i line2.wav -filter_complex {padded}[p0][p1][p2]concat=n=3:v=0:a=1 voice.wav",
        f"-framerate 30 -i trail.jpg -i voice.wav -vf {pan} -t {CLIP_S}"
        f" -g 60 {X264} -colorspace bt709 {AAC} -ar 48000 -ac 2 clip.mp4",
        "-i clip.mp4 -t 4 -c copy short.mp4",
        "-i clip.mp4 -c copy -bsf:v h264_metadata=matrix_coefficients=6 -colorspace smpte170m bt601.mp4",
        f"-i clip.mp4 -t 3 -vf crop=720:720,fps=25 {X264} -ar 44100 square.mp4",
        f"-f lavfi -i \"aevalsrc='{chord}|{chord}':d=60:s=44100\" -b:a 192k music.mp3",
        "-i trail.jpg -vf scale=4032:-2,crop=4032:3024,noise=alls=4 -q:v 2 photo.jpg",
        "-i trail.jpg -vf scale=900:1200,pad=1536:2048:-1:-1:0x00b140,noise=alls=3,format=rgb24 green.png",
    ]:
        subprocess.run(ffmpeg(line), check=True)


def make_hour(size: str) -> None:
    """The clip at `size`, over and over."""
    if not Path(f"hour-{size}.mp4").exists():
        subprocess.run(ffmpeg(f"-i clip.mp4 -s {size} -g 60 {X264} -crf 28 -c:a copy turn.mp4"), check=True)
        subprocess.run(ffmpeg(f"-stream_loop -1 -i turn.mp4 -t 3600 -c copy hour-{size}.mp4"), check=True)
    Path("hour.mp4").unlink(missing_ok=True)
    Path("hour.mp4").symlink_to(f"hour-{size}.mp4")
    Path("hour.srt").write_text(subtitles(3600))


def edit(ralphy: Path, verb: str, arguments: str) -> list[str | Path]:
    """The command, for a project that is new and empty."""
    shutil.rmtree("workspace", ignore_errors=True)
    subprocess.run([ralphy, "project", "create", "--id", "p"], check=True, stdout=subprocess.DEVNULL)
    return [ralphy, *verb.split(",")[0].split(), "p", *shlex.split(arguments), "--slot", "out"]


def compare(ralphy: Path, verb: str, runs: int) -> str:
    arguments, lines = EDITS[verb]
    ours, plain = [], []
    for _ in range(runs):
        ours.append(timed(edit(ralphy, verb, arguments)))
        plain.append(sum(timed(ffmpeg(line)).wall_s for line in lines))
    ours_s, plain_s = median(ours).wall_s, sorted(plain)[runs // 2]
    verdict = "yes" if ours_s <= max(plain_s * 1.1, plain_s + 0.05) else "NO"
    return f"| `{verb}` | {plain_s:.3f} | {ours_s:.3f} | {ours_s / plain_s:.2f} | {verdict} |"


def weigh(ralphy: Path, verb: str) -> str:
    command, start = (
        edit(ralphy, verb, HOUR.get(verb, EDITS[verb][0].replace("clip.mp4", "hour.mp4"))),
        time.monotonic(),
    )
    peak = peak_mib(command)
    if not list(Path("workspace/projects/p/assets").glob("out.*")):
        raise SystemExit(f"{verb} failed")
    return f"| `{verb}` | {peak:.0f} | {time.monotonic() - start:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-edits", description=__doc__)
    parser.add_argument("--ralphy", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--dir", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=5, help="an odd number of runs, of which the median counts")
    parser.add_argument("--hour", metavar="WxH", help="measure memory on an hour of footage of this size")
    parser.add_argument("only", nargs="*", help="verbs that contain one of these words")
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    os.chdir(options.dir)
    os.environ.update(RALPHY_HOME=str(Path("home").resolve()), RALPHY_WORKSPACE=str(Path("workspace").resolve()))
    make_inputs()
    verbs = [verb for verb in EDITS if not options.only or any(word in verb for word in options.only)]
    if options.hour:
        make_hour(options.hour)
        print("| Edit | Peak MiB | Wall s |\n|---|---|---|")
        rows = (weigh(options.ralphy, verb) for verb in verbs if not verb.startswith("image") and "," not in verb)
    else:
        print("| Edit | ffmpeg s | Ralphy s | Ratio | Within 10% or 50 ms |\n|---|---|---|---|---|")
        rows = (compare(options.ralphy, verb, options.runs) for verb in verbs)
    for row in rows:
        print(row, flush=True)
    shutil.rmtree("workspace", ignore_errors=True)


if __name__ == "__main__":
    main()
