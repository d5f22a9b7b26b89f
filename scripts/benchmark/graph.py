"""A job as the best single ffmpeg filtergraph that we know.

Stills move by zoompan on a 4x enlargement, the fastest way that is not visibly uneven. Only the
overlaps go through xfade, which has no 4:2:0 mode.
"""

from pathlib import Path

from .job import FADE_S, TAGS, TITLE, Job, Word

VERYFAST = "-preset veryfast -crf 20"
XFADE = {
    "fade": "fade",
    "dip": "fadeblack",
    "slide": "slideleft",
    "wipe": "smoothleft",
    "zoom": "zoomin",
    "whip": "hblur",
}
FONTS = Path("assets/fonts").absolute()


def subtitles(job: Job) -> str:
    def event(start_s: float, end_s: float, style: str, text: str) -> str:
        start, end = (f"0:{int(time // 60):02}:{time % 60:05.2f}" for time in (start_s, end_s))
        return f"Dialogue: {start},{end},{style},{text}"

    def page_text(page: list[Word], spoken: Word) -> str:
        return " ".join(rf"{{\1c&H0AD6FF&}}{word.text}{{\r}}" if word is spoken else word.text for word in page)

    lines = [
        "[Script Info]\nScriptType: v4.00+\nPlayResX: 1080\nPlayResY: 1920\nYCbCr Matrix: TV.709\n[V4+ Styles]",
        "Format: Name,Fontname,Fontsize,PrimaryColour,BorderStyle,Outline,Alignment,MarginV,ScaleX,ScaleY",
        "Style: Title,Montserrat ExtraBold,170,&HFFFFFF,1,9,8,220,100,100",
        "Style: Line,Montserrat ExtraBold,120,&HFFFFFF,1,6,2,470,100,100",
        "[Events]\nFormat: Start,End,Style,Text",
        event(0, 2, "Title", TITLE),
        *(event(word.start_s, word.end_s, "Line", page_text(page, word)) for page in job.pages for word in page),
    ]
    return "\n".join(lines) + "\n"


def picture(job: Job, scene: int, frames: int) -> str:
    fps = job.shape.fps
    if scene % 2:
        start_s = job.clip_start_s(scene)
        steps = f"trim={start_s}:{start_s + frames / fps + 0.1},setpts=PTS-STARTPTS,"
        steps += (
            f"scale=1080:1920:force_original_aspect_ratio=increase,crop=1080:1920,fps={fps},trim=end_frame={frames}"
        )
    else:
        zoom, x, y = (f"({a}+{b - a:.4f}*on/{frames - 1})" for a, b in zip(*job.move(scene), strict=True))
        steps = "crop=ih*9/16:ih,scale=4608:8192:out_color_matrix=bt709:out_range=tv,format=yuv420p,"
        steps += f"zoompan=z={zoom}:x=(iw-iw/zoom)*{x}:y=(ih-ih/zoom)*{y}:d={frames}:s=1080x1920:fps={fps}"
    return f"[{scene}]{steps},setsar=1,settb=1/{fps}"


def command(job: Job, out: Path, x264: str = VERYFAST) -> list[str]:
    """To be run in the job's folder."""
    shape, chains, order = job.shape, [], ""
    length, overlap = round(shape.scene_s * shape.fps), round(FADE_S * shape.fps)
    for scene in range(shape.scenes):
        has_head, has_tail = scene > 0, scene < shape.scenes - 1
        parts = {f"body{scene}": (overlap * has_head, length, "")}
        if has_head:
            parts[f"head{scene}"] = (0, overlap, ",scale,format=yuv444p")
        if has_tail:
            parts[f"tail{scene}"] = (length, length + overlap, ",scale,format=yuv444p")
        copies = "".join(f"[all_{name}]" for name in parts)
        chains.append(f"{picture(job, scene, length + overlap * has_tail)},split={len(parts)}{copies}")
        for name, (first, end, then) in parts.items():
            chains.append(f"[all_{name}]trim=start_frame={first}:end_frame={end},setpts=PTS-STARTPTS{then}[{name}]")
        if has_head:
            blend = f"xfade={XFADE[shape.transition]}:duration={FADE_S}:offset=0,scale,format=yuv420p"
            chains.append(f"[tail{scene - 1}][head{scene}]{blend}[into{scene}]")
            order += f"[into{scene}]"
        order += f"[body{scene}]"
    (job.dir / "captions.ass").write_text(subtitles(job))
    chains += [
        f"{order}concat=n={2 * shape.scenes - 1},settb=1/{shape.fps},setpts=N,format=yuv420p,"
        f"ass=captions.ass:fontsdir={FONTS}[picture]",
        f"[{shape.scenes}]aformat=channel_layouts=stereo,asplit[voice][trigger]",
        f"[{shape.scenes + 1}]volume=-6dB[music]",
        "[music][trigger]sidechaincompress=threshold=0.03:ratio=8:attack=20:release=300[under]",
        "[voice][under]amix=normalize=0,loudnorm=I=-14:TP=-1.5,aresample=48000,aformat=channel_layouts=stereo[sound]",
    ]
    files = [job.files[scene % 6] for scene in range(shape.scenes)] + ["voice.wav", "music.wav"]
    encoding = f"-r {shape.fps} -c:v libx264 {x264} -pix_fmt yuv420p {TAGS} -c:a aac -b:a 192k -movflags +faststart"
    inputs = [word for file in files for word in ("-i", file)]
    outputs = ["-map", "[picture]", "-map", "[sound]", *encoding.split(), str(out)]
    return ["ffmpeg", "-nostdin", "-v", "error", "-y", *inputs, "-filter_complex", ";".join(chains), *outputs]
