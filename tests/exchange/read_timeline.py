"""Prints a timeline's tracks as OpenTimelineIO reads them."""

import json
import sys

import opentimelineio as otio

path, adapter = sys.argv[1:]
timeline = otio.adapters.read_from_file(path, adapter)
if not isinstance(timeline, otio.schema.Timeline):
    (timeline,) = timeline


def describe(clip):
    placed = clip.range_in_parent()
    return {
        "name": clip.name,
        "frames": [placed.start_time.to_frames(), placed.end_time_exclusive().to_frames()],
        "from": clip.source_range.start_time.to_frames(),
        "rate": placed.duration.rate,
        "url": clip.media_reference.target_url,
    }


tracks = [*timeline.video_tracks(), *timeline.audio_tracks()]
print(json.dumps([{"kind": track.kind, "clips": [describe(clip) for clip in track.find_clips()]} for track in tracks]))
