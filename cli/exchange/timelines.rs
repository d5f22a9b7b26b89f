//! Writes a sequence as OpenTimelineIO, as FCPXML, and as the older XML that Premiere reads.
//!
//! Names are ids, so only a folder's name needs escaping.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::Url;

use super::Sequence;
use super::sequence::{Clip, Track};
use crate::media::sound::RATE;

const XML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

impl Clip {
    fn length(&self) -> i64 {
        self.frames.end - self.frames.start
    }
}

impl Sequence {
    fn tracks(&self) -> impl Iterator<Item = (&Track, bool)> {
        [(&self.picture, true)].into_iter().chain(self.sounds.iter().map(|track| (track, false)))
    }

    /// The file's address for an XML attribute or element: whole, or its last two parts.
    fn address(&self, clip: &Clip, whole: bool) -> String {
        let url = Url::from_file_path(self.media.join(&clip.file)).map(String::from).unwrap_or_default();
        let near = url.rmatch_indices('/').nth(1).map_or(&*url, |(at, _)| &url[at..]);
        html_escape::encode_double_quoted_attribute(&if whole { url.clone() } else { format!(".{near}") }).into()
    }

    pub fn otio(&self) -> String {
        let time = |frames: i64| json!({ "OTIO_SCHEMA": "RationalTime.1", "rate": f64::from(self.canvas.fps), "value": frames as f64 });
        let range =
            |from, length| json!({ "OTIO_SCHEMA": "TimeRange.1", "start_time": time(from), "duration": time(length) });
        let item = |schema: &str, name: &str, source_range: Value| json!({ "OTIO_SCHEMA": schema, "name": name, "source_range": source_range, "metadata": {}, "effects": [], "markers": [] });
        let folder = self.media.file_name().unwrap_or_default().display();
        let tracks = self.tracks().map(|(track, is_picture)| {
            let (mut children, mut end) = (Vec::new(), 0);
            for clip in &track.clips {
                let gap = clip.frames.start - std::mem::replace(&mut end, clip.frames.end);
                children.extend((gap > 0).then(|| item("Gap.1", "", range(0, gap))));
                let mut entry = item("Clip.1", &clip.name, range(clip.from, clip.length()));
                entry["media_reference"] = json!({
                    "OTIO_SCHEMA": "ExternalReference.1", "name": clip.file, "metadata": {},
                    "target_url": format!("{folder}/{}", clip.file), "available_range": range(0, clip.file_frames),
                });
                children.push(entry);
            }
            let mut entry = item("Track.1", track.name, Value::Null);
            (entry["kind"], entry["children"]) = (json!(if is_picture { "Video" } else { "Audio" }), json!(children));
            entry
        });
        let mut stack = item("Stack.1", "tracks", Value::Null);
        stack["children"] = tracks.collect();
        let metadata = json!({ "ralphy": { "width": self.canvas.width, "height": self.canvas.height } });
        let timeline = json!({ "OTIO_SCHEMA": "Timeline.1", "name": self.name, "metadata": metadata, "global_start_time": time(0), "tracks": stack });
        format!("{timeline:#}\n")
    }

    /// Version 1.8, which Final Cut and Resolve both still read. Sounds hang from the scene that they start in.
    pub fn fcpxml(&self) -> String {
        let (canvas, name) = (self.canvas, &self.name);
        let time = |frames: i64| format!("{frames}/{}s", canvas.fps);
        let (mut ids, mut assets) = (BTreeMap::new(), String::new());
        for (clip, is_picture) in
            self.tracks().flat_map(|(track, is_picture)| track.clips.iter().map(move |clip| (clip, is_picture)))
        {
            let id = ids.len() + 2;
            ids.entry(&clip.file).or_insert_with(|| {
                let holds = match is_picture {
                    true => r#"hasVideo="1" format="r1""#.into(),
                    false => format!(r#"hasAudio="1" audioSources="1" audioChannels="2" audioRate="{RATE}""#),
                };
                let (file, src, duration) = (&clip.file, self.address(clip, false), time(clip.file_frames));
                assets += &format!("    <asset id=\"r{id}\" name=\"{file}\" src=\"{src}\" start=\"0s\" duration=\"{duration}\" {holds}/>\n");
                id
            });
        }
        let placed = |clip: &Clip, offset: i64| {
            format!(
                r#"name="{}" offset="{}" start="{}" duration="{}""#,
                clip.name,
                time(offset),
                time(clip.from),
                time(clip.length())
            )
        };
        let mut spine = String::new();
        for scene in &self.picture.clips {
            spine += &format!(
                "          <asset-clip ref=\"r{}\" {} srcEnable=\"video\">\n",
                ids[&scene.file],
                placed(scene, scene.frames.start)
            );
            for (track, lane) in self.sounds.iter().zip(1..) {
                let role = match track.name {
                    "voice" => "dialogue",
                    "music" => "music",
                    _ => "effects",
                };
                for clip in track.clips.iter().filter(|clip| scene.frames.contains(&clip.frames.start)) {
                    spine += &format!(
                        "            <clip lane=\"-{lane}\" {}><audio ref=\"r{}\" offset=\"0s\" duration=\"{}\" role=\"{role}\"/></clip>\n",
                        placed(clip, scene.from + clip.frames.start - scene.frames.start),
                        ids[&clip.file],
                        time(clip.file_frames)
                    );
                }
            }
            spine += "          </asset-clip>\n";
        }
        let (frame, duration, width, height) = (time(1), time(self.frames), canvas.width, canvas.height);
        format!(
            r#"{XML}
<!DOCTYPE fcpxml>
<fcpxml version="1.8">
  <resources>
    <format id="r1" frameDuration="{frame}" width="{width}" height="{height}" colorSpace="1-1-1 (Rec. 709)"/>
{assets}  </resources>
  <event name="{name}">
    <project name="{name}">
      <sequence format="r1" duration="{duration}" tcStart="0s" tcFormat="NDF" audioLayout="stereo" audioRate="48k">
        <spine>
{spine}        </spine>
      </sequence>
    </project>
  </event>
</fcpxml>
"#
        )
    }

    /// Final Cut Pro 7's format, which takes only whole addresses.
    pub fn xmeml(&self) -> String {
        let (canvas, name, frames) = (self.canvas, &self.name, self.frames);
        let rate = format!("<rate><timebase>{}</timebase><ntsc>FALSE</ntsc></rate>", canvas.fps);
        let timecode = format!(
            "<timecode>{rate}<string>00:00:00:00</string><frame>0</frame><displayformat>NDF</displayformat></timecode>"
        );
        let picture = format!(
            "<samplecharacteristics>{rate}<width>{}</width><height>{}</height><pixelaspectratio>square</pixelaspectratio></samplecharacteristics>",
            canvas.width, canvas.height
        );
        let sound = format!(
            "<samplecharacteristics><samplerate>{RATE}</samplerate></samplecharacteristics><channelcount>2</channelcount>"
        );
        let (mut tracks, mut files, mut number) = ([String::new(), String::new()], BTreeMap::new(), 0);
        for (track, is_picture) in self.tracks() {
            let (kind, holds, stereo) = if is_picture {
                ("video", &picture, "")
            } else {
                ("audio", &sound, r#" premiereChannelType="stereo""#)
            };
            let mut items = String::new();
            for clip in &track.clips {
                number += 1;
                let Clip { name, file, file_frames, from, frames } = clip;
                // A file is described once, and named by its id from then on.
                let file = match *files.entry(file).or_insert(number) {
                    first if first < number => format!(r#"<file id="file-{first}"/>"#),
                    _ => format!(
                        "<file id=\"file-{number}\"><name>{file}</name><pathurl>{}</pathurl>{rate}<duration>{file_frames}</duration>\
                         {timecode}<media><{kind}>{holds}</{kind}></media></file>",
                        self.address(clip, true)
                    ),
                };
                items += &format!(
                    "        <clipitem id=\"clip-{number}\"{stereo}><name>{name}</name><duration>{file_frames}</duration>{rate}\
                     <start>{}</start><end>{}</end><in>{from}</in><out>{}</out>{file}\
                     <sourcetrack><mediatype>{kind}</mediatype><trackindex>1</trackindex></sourcetrack></clipitem>\n",
                    frames.start,
                    frames.end,
                    from + clip.length()
                );
            }
            let attributes = if is_picture { "" } else { r#" premiereTrackType="Stereo""# };
            tracks[usize::from(!is_picture)] +=
                &format!("      <track MZ.TrackName=\"{}\"{attributes}>\n{items}      </track>\n", track.name);
        }
        let [video, audio] = tracks;
        format!(
            r#"{XML}
<!DOCTYPE xmeml>
<xmeml version="4">
  <sequence id="sequence-1"><name>{name}</name><duration>{frames}</duration>{rate}{timecode}
    <media><video><format>{picture}</format>
{video}    </video><audio>
{audio}    </audio></media>
  </sequence>
</xmeml>
"#
        )
    }
}
