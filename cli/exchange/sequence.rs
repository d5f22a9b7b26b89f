//! A cut as an editor has it: tracks of clips, each with its file in a folder beside the timeline.
//!
//! Editors disagree on crops, moves, stills and frame rates, so each scene is a clip of the timeline's own size and
//! rate. It is the take itself where that is shown unchanged, and else rendered.

use std::io::{BufReader, BufWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::calls::Context;
use crate::compose::Render;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::make::batch::renders_at_once;
use crate::media::encode::Quality;
use crate::media::sound::{RATE, Sample};
use crate::parallel;
use crate::plan::{Camera, Canvas, Part, Shot, Timeline};
use crate::process::read_up_to;
use crate::workspace::{Project, Scratch, disk};

const SOUND_TRACKS: [(Part, &str); 5] = [
    (Part::Voice, "voice"),
    (Part::Music, "music"),
    (Part::Effect, "effects"),
    (Part::Clip, "clip-sound"),
    (Part::Ambience, "ambience"),
];

pub struct Clip {
    pub name: String,
    /// Its file's name in the media folder.
    pub file: String,
    pub file_frames: i64,
    /// Where in its file it starts.
    pub from: i64,
    /// Where it lies on the timeline.
    pub frames: Range<i64>,
}

pub struct Track {
    pub name: &'static str,
    pub clips: Vec<Clip>,
}

pub struct Sequence {
    pub name: Id,
    pub canvas: Canvas,
    pub frames: i64,
    pub picture: Track,
    pub sounds: Vec<Track>,
    pub media: PathBuf,
}

struct Packer<'a> {
    context: &'a Context,
    project: &'a Project,
    timeline: &'a Timeline,
    render: Render<'a>,
    scratch: Scratch,
    media: &'a Path,
}

impl Sequence {
    /// Writes the media of `timeline` into the folder `media`.
    pub fn build(
        context: &Context,
        project: &Project,
        mut timeline: Timeline,
        quality: Quality,
        media: PathBuf,
    ) -> Result<Self> {
        let scratch = project.workspace.scratch()?;
        let render = Render::new(project, &timeline, quality, false, &context.progress)?;
        let packer = Packer { context, project, timeline: &timeline, render, scratch, media: &media };
        let heard = SOUND_TRACKS.into_iter().filter(|(part, _)| timeline.cues.iter().any(|cue| cue.part == *part));
        let sounds = heard.map(|(part, name)| packer.sound(part, name)).collect::<Result<_>>()?;
        let scratch = packer.scratch;

        timeline.cues.clear();
        let render = Render::new(project, &timeline, quality, false, &context.progress)?;
        let packer = Packer { context, project, timeline: &timeline, render, scratch, media: &media };
        let clips = parallel::map(&timeline.shots, renders_at_once(), |shot| {
            context.progress.check().and_then(|()| packer.scene(shot))
        });
        let clips = clips.into_iter().collect::<Result<_>>()?;
        let (name, picture) = (project.id.clone(), Track { name: "picture", clips });
        Ok(Self { name, canvas: timeline.canvas, frames: timeline.frames, picture, sounds, media: media.clone() })
    }
}

impl Packer<'_> {
    /// Under a name that holds its hash, so that a later export never changes what an earlier timeline shows.
    fn deliver(&self, made: &Path, stem: &str, format: &str) -> Result<String> {
        let name = format!("{stem}-{}.{format}", Hash::of_file(made)?.short());
        self.project.workspace.publish(made, &self.media.join(&name)).map(|()| name)
    }

    /// The take that a scene shows with nothing done to it, with the frame that it starts at and its length.
    fn untouched(&self, shot: &Shot) -> Option<(Hash, i64, i64)> {
        let (canvas, frames) = (self.timeline.canvas, shot.start..shot.start + shot.frames);
        let [pane] = &shot.picture.panes[..] else { return None };
        let (asset, track) = (&pane.asset, pane.asset.info.video.as_ref()?);
        let (from, length) = (canvas.frames(asset.start_s), canvas.frames(asset.info.duration_s));
        let plain = asset.info.format == "mp4" && track.codec == "h264" && track.hdr.is_none();
        let fills = (asset.info.ratio() * f64::from(canvas.height) / f64::from(canvas.width) - 1.0).abs() < 0.002;
        let in_step =
            (track.fps - f64::from(canvas.fps)).abs() < 0.01 && asset.speed == 1.0 && from + shot.frames <= length;
        let bare = shot.entry.is_none() && self.timeline.layers.iter().all(|layer| layer.within(&frames).is_none());
        let large = track.stored_size == (canvas.width, canvas.height)
            && pane.area.width * pane.area.height >= f64::from(canvas.width * canvas.height);
        (plain && fills && large && in_step && bare && pane.camera == Camera::FIXED).then_some((
            asset.hash.clone(),
            from,
            length,
        ))
    }

    fn scene(&self, shot: &Shot) -> Result<Clip> {
        let (frames, own) = (shot.start..shot.start + shot.frames, self.scratch.path(format!("{}.own", shot.id)));
        let (from, file_frames) = match self.untouched(shot) {
            Some((hash, from, length)) => {
                let (slot, take) = &self.timeline.takes[&hash];
                self.project.pin(slot, take, &own).map(|()| (from, length))?
            }
            None => {
                let limit = self.context.config()?.cache_limit_mb.saturating_mul(1 << 20);
                self.render.cut(frames.clone(), &own, limit).map(|_| (0, shot.frames))?
            }
        };
        // `own` may share its bytes with a take, and some editors write into the files that they open.
        let made = own.with_extension("mp4");
        disk::copy(&own, &made)?;
        Ok(Clip { name: shot.id.to_string(), file: self.deliver(&made, &shot.id, "mp4")?, file_frames, from, frames })
    }

    /// One file as long as the cut, with a clip for each stretch in which something sounds.
    fn sound(&self, part: Part, name: &'static str) -> Result<Track> {
        let (timeline, raw, made) = (self.timeline, self.scratch.path("stem.raw"), self.scratch.path("stem.wav"));
        self.render.stem(part, &raw).and_then(|()| wav(&raw, &made))?;
        let (file, a_frame) = (self.deliver(&made, name, "wav")?, u64::from(RATE / timeline.canvas.fps));
        let cues = timeline.cues.iter().filter(|cue| cue.part == part);
        let clips = cues.map(|cue| {
            let (start, end) = ((cue.samples.start / a_frame) as i64, (cue.samples.end / a_frame) as i64);
            let own = timeline.canvas.frames((cue.asset.info.duration_s - cue.asset.start_s) / cue.asset.speed) + 1;
            let frames = start..if part == Part::Music { end } else { end.min(start + own) };
            Clip {
                name: timeline.takes[&cue.asset.hash].0.to_string(),
                file: file.clone(),
                file_frames: timeline.frames,
                from: start,
                frames,
            }
        });
        let mut clips: Vec<Clip> = clips.collect();
        clips.sort_by_key(|clip| clip.frames.start);
        clips.dedup_by(|next, last| {
            let overlaps = next.frames.start < last.frames.end;
            last.frames.end = last.frames.end.max(if overlaps { next.frames.end } else { 0 });
            overlaps
        });
        Ok(Track { name, clips })
    }
}

/// In floats, as they are mixed: the limiter has not been over them, so whole numbers could clip.
fn wav(raw: &Path, out: &Path) -> Result<()> {
    let broken = |error| if let hound::Error::IoError(error) = error { error.into() } else { Error::bug(error) };
    let spec = hound::WavSpec {
        channels: 2,
        sample_rate: RATE,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let mut writer = hound::WavWriter::new(BufWriter::new(disk::create(out)?), spec).map_err(broken)?;
    let (mut samples, mut block) = (BufReader::new(fs_err::File::open(raw)?), vec![Sample::default(); RATE as usize]);
    while let bytes @ 1.. = read_up_to(&mut samples, bytemuck::cast_slice_mut(&mut block))? {
        block[..bytes / size_of::<Sample>()]
            .as_flattened()
            .iter()
            .try_for_each(|sample| writer.write_sample(*sample))
            .map_err(broken)?;
    }
    writer.finalize().map_err(broken)
}
