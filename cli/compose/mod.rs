//! Turns a timeline into a verified file, redrawing only what the cache lacks. Never calls a model.

mod feeds;
pub mod master;
pub mod mix;
mod painter;
pub mod pixels;
mod record;
mod reel;
mod resample;
mod segment;
mod sources;
mod sprites;
mod timings;
mod transition;
mod video;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

pub use painter::blurred;
pub use record::{CutRecord, SceneRecord};
pub use reel::{Reel, Run};
use segment::Segment;
use serde::Serialize;
use sources::Sources;
pub use sprites::extent;
pub use timings::{spoken, timings};

use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::media::encode::{self, Encoding, Joiner, Quality};
use crate::media::probe::Prober;
use crate::media::samples::{self, SoundView};
use crate::media::sound::RATE;
use crate::media::still::{self, Still};
use crate::media::{Track, delivery, ffmpeg};
use crate::parallel;
use crate::plan::{Content, Cue, Timeline};
use crate::progress::Progress;
use crate::workspace::{Cache, Project, Scratch, disk};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Work {
    pub scenes_rendered: usize,
    pub scenes_reused: usize,
    pub frames_rendered: i64,
}

pub struct Render<'a> {
    project: &'a Project,
    timeline: &'a Timeline,
    progress: &'a Progress,
    /// Holds the takes, beside which it lies.
    _pins: Scratch,
    scratch: Scratch,
    cache: Cache,
    sources: Sources,
    encoding: Encoding,
    quality: Quality,
    /// This build and this ffmpeg.
    tools: Hash,
    any_worker: bool,
    on_worker: bool,
}

/// Read once: an upgrade may replace the file under a worker or an MCP server.
static OWN_BUILD: LazyLock<Result<Hash>> = LazyLock::new(|| Ok(Hash::of_installed(&crate::process::ralphy()?)?));

fn off_spec(why: &str) -> Error {
    Error::gate("off_spec", format!("the cut is off spec: {why}")).hint("ralphy doctor")
}

impl<'a> Render<'a> {
    pub fn new(
        project: &'a Project,
        timeline: &'a Timeline,
        quality: Quality,
        hardware: bool,
        progress: &'a Progress,
    ) -> Result<Self> {
        ffmpeg::require()?;
        let (pins, scratch, canvas) =
            (project.workspace.scratch()?, project.workspace.cache_scratch()?, timeline.canvas);
        let books = project.books()?;
        let mut files = HashMap::new();
        for (hash, (slot, take)) in &timeline.takes {
            let path = pins.path(format!("take-{hash}"));
            books.pin(slot, take.take, &path)?;
            files.insert(hash.clone(), path);
        }
        drop(books);
        let encoding = match hardware {
            true => Encoding::hardware(canvas.width, canvas.height, canvas.fps, quality, &scratch.path("trial"))?,
            false => Encoding::software(canvas.width, canvas.height, canvas.fps, quality),
        };
        let tools = Hash::of(&(env!("CARGO_PKG_VERSION"), OWN_BUILD.clone()?, ffmpeg::identity()?));
        Ok(Self {
            project,
            timeline,
            progress,
            _pins: pins,
            scratch,
            cache: project.workspace.cache(),
            sources: Sources::new(files),
            encoding,
            quality,
            tools,
            any_worker: false,
            on_worker: false,
        })
    }

    /// With `any_worker`, a cut that a worker made of the same frames will do. One made `on_worker` is marked for that.
    pub fn among_workers(self, any_worker: bool, on_worker: bool) -> Self {
        Self { any_worker, on_worker, ..self }
    }

    fn key(&self, kind: &str, content: &impl Serialize) -> Hash {
        Hash::of(&(kind, &self.tools, content))
    }

    /// Adds what a segment takes from the machine: the fonts of its text and drawings.
    fn segment_key(&self, segment: &Segment, drawings: &BTreeMap<&Hash, Option<Hash>>) -> Result<Hash> {
        let mut fonts: Vec<Hash> =
            segment.assets().filter_map(|asset| drawings.get(&asset.hash).cloned().flatten()).collect();
        for layer in &segment.layers {
            if let Content::Text(lettering) = &layer.content {
                fonts.push(
                    self.sources
                        .fonts
                        .fingerprint(&lettering.text.text, &lettering.text.typeface)
                        .map_err(|error| error.at(&layer.place))?,
                );
            }
        }
        Ok(self.key("segment", &(segment, fonts, &self.encoding)))
    }

    /// A take that was changed on disk would otherwise be cached under its old hash.
    fn verify_takes<'h>(&self, wanted: impl IntoIterator<Item = &'h Hash>) -> Result<()> {
        let fonts =
            self.timeline.takes.iter().filter(|(_, (_, take))| take.media.kind() == crate::scenario::Kind::Font);
        let mut wanted: HashSet<&Hash> = wanted.into_iter().collect();
        wanted.extend(fonts.map(|(hash, _)| hash));
        wanted.into_iter().try_for_each(|hash| {
            let (slot, take) = &self.timeline.takes[hash];
            self.project.verify_pinned(slot, take, self.sources.path(hash)?)
        })
    }

    fn content(&self, range: &Range<i64>) -> Hash {
        let (timeline, is_marked) = (self.timeline, self.timeline.holds_generated_material());
        let (segments, Encoding { width, height, fps, codec, .. }) =
            (segment::split(timeline, range.clone(), false), &self.encoding);
        let coding = (width, height, fps, codec, self.quality as u8);
        Hash::of(&(env!("CARGO_PKG_VERSION"), segments, &timeline.cues, range, coding, is_marked))
    }

    /// Writes frames `range` of the timeline to `target`, unless that already is this very cut.
    pub fn cut(&self, range: Range<i64>, target: &Path, cache_limit: u64) -> Result<Work> {
        let (timeline, known) = (self.timeline, self.project.cut_record::<CutRecord>(target));
        let by_worker = known.as_ref().and_then(|known| known.content.as_ref()).filter(|_| self.any_worker);
        if by_worker.is_some_and(|content| *content == self.content(&range)) {
            return Ok(self.work(&range, &[]));
        }
        let drawings = timeline.takes.iter().filter(|(_, (_, take))| take.media.format == "svg");
        let drawings = drawings
            .map(|(hash, _)| Ok((hash, Still::open_svg(self.sources.path(hash)?)?.outlines())))
            .collect::<Result<_>>()?;
        let segments = segment::split(timeline, range.clone(), self.quality != Quality::Draft);
        let keys = segments.iter().map(|segment| self.segment_key(segment, &drawings)).collect::<Result<Vec<_>>>()?;
        let [first, last] = [range.start, range.end].map(|frame| frame as u64 * u64::from(RATE / timeline.canvas.fps));
        let sound_key = self.key("sound", &(&timeline.cues, first, last));
        let mark = timeline.holds_generated_material().then_some(delivery::GENERATED_MARK);
        let mut record = CutRecord::new(self.key("cut", &(&keys, &sound_key, mark)), timeline, &range);
        if known.is_some_and(|known| known.key == record.key) {
            return Ok(self.work(&range, &[]));
        }
        (record.is_master, record.content) =
            (self.quality == Quality::High, self.on_worker.then(|| self.content(&range)));

        let mut seen = HashSet::new();
        let lacking: Vec<_> = segments
            .iter()
            .zip(&keys)
            .filter(|(_, key)| seen.insert(*key) && !self.cache.fetch(key, &self.scratch))
            .collect();
        self.verify_takes(lacking.iter().flat_map(|(segment, _)| segment.assets()).map(|asset| &asset.hash))?;
        // Once the last frame is encoded, cores would stand idle while these two loaded.
        let made = self.scratch.path(format!("{:016x}.mp4", fastrand::u64(..)));
        let list = made.with_extension("list");
        let (joiner, prober) = (Joiner::start(&list, &self.scratch.path(&sound_key), mark, &made)?, Prober::start()?);
        let (sound, video) = parallel::both(
            || self.cache.fetch_or(&sound_key, &self.scratch, |out| self.sound(first..last, out)),
            || video::encode(self, &lacking),
        );
        video.and(sound)?;
        self.list(&segments, &keys, &list)?;
        joiner.join()?;
        let faults = delivery::format_faults(&made, &prober.probe(&made)?, Some(record.expected()))?;
        Error::any(faults.iter().map(|fault| off_spec(&fault.message)))?;
        self.project.publish_cut(&made, target, &record)?;
        self.cache.trim(cache_limit)?;
        Ok(self.work(&range, &lacking))
    }

    fn list(&self, segments: &[Segment], keys: &[Hash], out: &Path) -> Result<()> {
        let headers = keys.iter().map(|key| encode::parameter_sets(&self.scratch.path(key)));
        if headers.collect::<Result<HashSet<_>>>()?.len() > 1 {
            return Err(off_spec("its segments were not encoded alike"));
        }
        let lengths = keys.iter().zip(segments).map(|(key, segment)| (key.as_str(), segment.frames() as u64));
        disk::fill(out, encode::join_list(lengths, self.timeline.canvas.fps))
    }

    fn sound(&self, samples: Range<u64>, out: &Path) -> Result<()> {
        self.verify_takes(self.timeline.cues.iter().map(|cue| &cue.asset.hash))?;
        let (mixed, encoder) =
            (out.with_extension("mix"), encode::SoundEncoder::start(out, samples.end - samples.start)?);
        let lufs = mix::mix(&|cue| self.decoded(cue), &self.timeline.cues, None, &samples, &mixed)?;
        master::encode(&mix::Pcm::open(&mixed)?, lufs, delivery::LOUDNESS, encoder, out, &|| self.progress.check())
            .map(drop)
    }

    fn decoded(&self, Cue { asset, samples, .. }: &Cue) -> Result<mix::Pcm> {
        let room_s = (samples.end - samples.start) as f64 / f64::from(RATE);
        // In coarse steps, so that a small change of length finds the same decoded sound.
        let length_s = (room_s.min((asset.info.duration_s - asset.start_s) / asset.speed + 1.0) / 20.0).ceil() * 20.0;
        let track = Track::of(self.sources.path(&asset.hash)?, &asset.info);
        let key = self.key("pcm", &(&asset.hash, track.number, asset.start_s, asset.speed, length_s));
        let view = SoundView { track, start_s: asset.start_s, length_s, speed: asset.speed };
        let decode = |out: &Path| samples::decode(&[(view, out)], &|| self.progress.check());
        mix::Pcm::open(&self.cache.fetch_or(&key, &self.scratch, decode)?)
    }

    /// Writes one part of the whole cut's mix, levelled and ducked but not mastered, as raw mixing samples.
    pub fn stem(&self, part: crate::plan::Part, out: &Path) -> Result<()> {
        let Timeline { cues, frames, canvas, .. } = self.timeline;
        self.verify_takes(cues.iter().map(|cue| &cue.asset.hash))?;
        mix::mix(&|cue| self.decoded(cue), cues, Some(part), &(0..*frames as u64 * u64::from(RATE / canvas.fps)), out)
            .map(drop)
    }

    fn work(&self, range: &Range<i64>, drawn: &[(&Segment, &Hash)]) -> Work {
        let shots = self.timeline.shots.iter().filter(|shot| range.contains(&shot.start));
        let touches = |segment: &Segment, shot: &crate::plan::Shot| {
            segment.at.start < shot.start + shot.frames && segment.at.end > shot.start
        };
        let (rendered, reused): (Vec<_>, Vec<_>) =
            shots.partition(|shot| drawn.iter().any(|(segment, _)| touches(segment, shot)));
        Work {
            scenes_rendered: rendered.len(),
            scenes_reused: reused.len(),
            frames_rendered: drawn.iter().map(|(segment, _)| segment.frames()).sum(),
        }
    }

    /// Writes one frame to `target` as a PNG.
    pub fn frame(&self, index: i64, target: &Path) -> Result<()> {
        let (segment, made) = (Segment::of(self.timeline, index..index + 1), self.scratch.path("frame.png"));
        self.verify_takes(segment.assets().map(|asset| &asset.hash))?;
        painter::Painter::new(&self.sources, &self.timeline.canvas)
            .paint(&segment, |frame| disk::fill(&made, still::png(&frame.to_picture()?)?))?;
        self.project.workspace.publish(&made, target)
    }
}
