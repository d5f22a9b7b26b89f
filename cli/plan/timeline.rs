//! The whole cut, resolved to frames, pixels and content hashes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::layers::Stretch;
use super::{Camera, Cue, Layer, Situation};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words::Word;
use crate::media::{Area, MediaInfo, even};
use crate::scenario::{self, Aspect, Color, Direction, Effect, Fill, Fit, Motion, Move, Pane, Platform, Scene, Source};
use crate::workspace::{Origin, Take};

/// The timed words of narration and caption takes, by slot.
pub type Timings = BTreeMap<Id, Vec<Word>>;

#[derive(Clone, Copy)]
pub struct Layout {
    pub aspect: Aspect,
    pub fps: u32,
    /// 1 for full size.
    pub scale: f64,
    /// Takes are still to be made, so what depends on them is not held against the scenario.
    pub provisional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Canvas {
    pub width: u32,
    pub height: u32,
    pub fps: u32,
    /// Pixels for each pixel of a frame whose shorter side is 1080.
    pub unit: f64,
    /// Where the platforms' own buttons and labels leave text alone.
    pub safe: Area,
}

impl Canvas {
    fn new(layout: Layout, platform: Platform) -> Self {
        let (width, height) = layout.aspect.size();
        let [left, top, right, bottom] = match (layout.aspect, platform) {
            (Aspect::Tall, Platform::Universal) => [60, 220, 960, 1450],
            (Aspect::Tall, Platform::Tiktok) => [60, 220, 960, 1500],
            (Aspect::Tall, Platform::Reels) => [60, 200, 960, 1450],
            (Aspect::Tall, Platform::Shorts) => [80, 180, 980, 1520],
            _ => [width * 6 / 100, height * 7 / 100, width * 94 / 100, height * 92 / 100],
        }
        .map(f64::from);
        let safe =
            Area { x: left, y: top, width: right - left, height: bottom - top }.scaled(layout.scale, layout.scale);
        let [width, height] = [width, height].map(|side| even(f64::from(side) * layout.scale));
        Self { width, height, fps: layout.fps, unit: layout.scale, safe }
    }

    /// For footage of any size: the safe zone of the nearest aspect, stretched to fit.
    pub fn of_size((width, height): (u32, u32), fps: u32) -> Self {
        let stretch = |aspect: Aspect| [(width, aspect.size().0), (height, aspect.size().1)];
        let stretch = |aspect: Aspect| stretch(aspect).map(|(own, usual)| f64::from(own) / f64::from(usual));
        let misfit = |aspect: &Aspect| (stretch(*aspect)[0] / stretch(*aspect)[1]).ln().abs();
        let aspects = <Aspect as clap::ValueEnum>::value_variants().iter().copied();
        let aspect = aspects.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap_or_default();
        let [across, down] = stretch(aspect);
        let usual = Self::new(Layout { aspect, fps, scale: 1.0, provisional: false }, Platform::Universal);
        Self { width, height, fps, unit: across.min(down), safe: usual.safe.scaled(across, down) }
    }

    /// The widest part of the safe zone that is centred on the frame.
    pub fn column(&self) -> Area {
        let margin = self.safe.x.max(f64::from(self.width) - self.safe.right());
        Area { x: margin, width: f64::from(self.width) - 2.0 * margin, ..self.safe }
    }

    pub fn frames(&self, seconds: f64) -> i64 {
        (seconds * f64::from(self.fps)).round() as i64
    }

    /// The frame of a spoken moment, counted from the last of `cuts` before it. Words are timed in
    /// milliseconds, so counting from the start would round either way as earlier scenes change length.
    pub fn frame_at(&self, seconds: f64, cuts: &[i64]) -> i64 {
        let time = |cut: i64| crate::clock::rounded(self.seconds(cut));
        let cut = cuts[..cuts.partition_point(|cut| time(*cut) <= seconds)].last().copied().unwrap_or(0);
        cut + self.frames(((seconds - time(cut)) * 1e6).round() / 1e6)
    }

    pub fn seconds(&self, frames: i64) -> f64 {
        frames as f64 / f64::from(self.fps)
    }
}

/// A take as the renderer knows it: by its content.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Asset {
    pub hash: Hash,
    pub info: MediaInfo,
    pub start_s: f64,
    pub speed: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Placed {
    pub asset: Asset,
    pub area: Area,
    pub fit: Fit,
    pub focus: [f64; 2],
    pub camera: Camera,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Picture {
    pub ground: Fill,
    pub panes: Vec<Placed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub effect: Effect,
    pub frames: i64,
    pub direction: Direction,
    pub color: Color,
}

#[derive(Clone, Debug)]
pub struct Shot {
    pub id: Id,
    pub start: i64,
    pub frames: i64,
    pub picture: Picture,
    pub entry: Option<Entry>,
}

pub struct Timeline {
    pub canvas: Canvas,
    pub frames: i64,
    pub shots: Vec<Shot>,
    /// From the bottom up.
    pub layers: Vec<Layer>,
    pub cues: Vec<Cue>,
    /// All that is said, in the cut's time.
    pub words: Vec<Word>,
    /// Each caption as one entry.
    pub pages: Vec<Word>,
    pub takes: BTreeMap<Hash, (Id, Take)>,
}

impl Timeline {
    pub fn new(situation: &Situation, timings: &Timings, layout: Layout) -> Result<Self> {
        let canvas = Canvas::new(layout, situation.plan.scenario.platform);
        let (shots, layers, cues, words, pages, takes) = Default::default();
        let timeline = Self { canvas, frames: 0, shots, layers, cues, words, pages, takes };
        let mut builder = Builder { situation, timings, timeline, provisional: layout.provisional };
        builder.lay_shots()?;
        builder.lay_words()?;
        builder.lay_overlays()?;
        builder.lay_captions();
        builder.lay_sounds()?;
        Ok(builder.timeline)
    }

    pub fn duration_s(&self) -> f64 {
        self.canvas.seconds(self.frames)
    }

    pub fn holds_generated_material(&self) -> bool {
        self.takes.values().any(|(_, take)| is_generated_material(take))
    }
}

/// Cards and the bed are drawn by rule; speech is synthetic whoever makes it.
pub fn is_generated_material(take: &Take) -> bool {
    let synthetic = !take.is_local() || take.model.as_deref() == Some(crate::providers::local::VOICE);
    let made = take.origin == Origin::Generated && take.media.kind() != scenario::Kind::Captions && synthetic;
    made || take.media.generated
}

pub(super) struct Builder<'a> {
    pub situation: &'a Situation<'a>,
    pub timings: &'a Timings,
    pub timeline: Timeline,
    pub provisional: bool,
}

impl<'a> Builder<'a> {
    pub fn take(&self, source: &Source) -> Option<&'a Take> {
        self.held(source.slot.as_ref()?)
    }

    fn held(&self, slot: &Id) -> Option<&'a Take> {
        if self.provisional { self.situation.fresh(slot) } else { self.situation.best(slot) }
    }

    /// Notes that the cut uses a slot's take.
    pub fn use_slot(&mut self, slot: &Id) -> Option<&'a Take> {
        let take = self.held(slot)?;
        self.timeline.takes.insert(take.hash.clone(), (slot.clone(), take.clone()));
        Some(take)
    }

    /// None only in a draft, for a slot with nothing in it.
    pub fn asset(&mut self, source: &Source, plays_at_speed: bool) -> Result<Option<Asset>> {
        let Some((slot, take)) = source.slot.as_ref().and_then(|slot| Some((slot, self.use_slot(slot)?))) else {
            return Ok(None);
        };
        let timed = take.media.duration_s > 0.0 && !take.stand_in;
        let start_s = source.start_s.filter(|_| timed).unwrap_or(0.0);
        if timed && start_s >= take.media.duration_s {
            return Err(Error::input(
                "bad_field",
                format!("start_s: {start_s} is past the end of `{slot}`, at {} s", take.media.duration_s),
            )
            .hint("lower start_s"));
        }
        let speed = source.speed.filter(|_| timed && plays_at_speed).unwrap_or(1.0);
        Ok(Some(Asset { hash: take.hash.clone(), info: take.media.clone(), start_s, speed }))
    }

    pub fn scenes(&self) -> Vec<(&'a Scene, Stretch)> {
        let stretches = self.timeline.shots.iter().enumerate().map(|(index, shot)| Stretch {
            place: format!("scenes[{index}]."),
            frames: shot.start..shot.start + shot.frames,
        });
        self.situation.plan.scenario.scenes.iter().zip(stretches).collect()
    }

    fn lay_shots(&mut self) -> Result<()> {
        let (situation, canvas) = (self.situation, self.timeline.canvas);
        let scenes = &situation.plan.scenario.scenes;
        let mut lengths = situation.scene_lengths(|slot| self.held(slot));
        let stand_in = |source| self.take(source).filter(|take| take.stand_in);
        for (scene, length) in scenes.iter().zip(&mut lengths) {
            // A stand-in may speak more slowly than the real voice will, and that must not stop a draft.
            let spoken = scene.voiceover.as_ref().or(scene.transcript.as_ref()).and_then(stand_in);
            *length = length.max(spoken.map_or(0.0, |take| take.media.sound_end_s + 0.05));
        }
        let whole = situation.plan.scenario.voiceover.as_ref().and_then(stand_in);
        // Half a frame a scene may be lost to rounding.
        let overrun = whole.map_or(0.0, |take| {
            take.media.sound_end_s + canvas.seconds(scenes.len() as i64) / 2.0 - lengths.iter().sum::<f64>()
        });
        lengths[scenes.len() - 1] += overrun.max(0.0);
        if lengths.iter().sum::<f64>() > scenario::MAX_SECONDS {
            return Err(Error::input("too_large", "the cut would last longer than the limit of an hour")
                .hint("shorten its scenes"));
        }
        // Shares of one narration round up, or together they could fall short of it.
        let shared = situation.plan.scenario.voiceover.is_some();
        let frames = |(scene, seconds): (&Scene, &f64)| {
            let up = if shared && scene.duration_s.is_none() { 0.499 } else { 0.0 };
            canvas.frames(seconds + up / f64::from(canvas.fps)).max(1)
        };
        let frames: Vec<i64> = scenes.iter().zip(&lengths).map(frames).collect();
        let entries: Vec<_> =
            scenes.iter().zip(&frames).map(|(scene, frames)| entry(scene, *frames, &canvas)).collect();
        for (index, scene) in scenes.iter().enumerate() {
            let tail = entries.get(index + 1).copied().flatten().map_or(0, |entry| entry.frames);
            let picture =
                self.picture(scene, frames[index] + tail).map_err(|error| error.at(format!("scenes[{index}]")))?;
            let start = self.timeline.frames;
            self.timeline.shots.push(Shot {
                id: scene.id.clone(),
                start,
                frames: frames[index],
                picture,
                entry: entries[index],
            });
            self.timeline.frames += frames[index];
        }
        Ok(())
    }

    /// The clip where there is one to show; in a draft, else the still that it would start from.
    pub fn shown(&self, pane: &'a Pane) -> Option<&'a Source> {
        let fresh_clip = pane
            .video
            .as_ref()
            .filter(|clip| clip.slot.as_ref().is_some_and(|slot| self.situation.fresh(slot).is_some()));
        fresh_clip.or([&pane.image, &pane.video].into_iter().flatten().find(|source| self.take(source).is_some()))
    }

    fn picture(&mut self, scene: &'a Scene, on_screen: i64) -> Result<Picture> {
        const EMPTY_SLOT: Color = Color::rgb(0x2b2d42);
        let (canvas, mut panes) = (self.timeline.canvas, Vec::new());
        for (pane, area) in scene.split.iter().zip(pane_areas(&canvas, scene.split.len())) {
            let Some(asset) = self.shown(pane).map(|source| self.asset(source, true)).transpose()?.flatten() else {
                continue;
            };
            let (fit, focus) = (pane.fit.unwrap_or_default(), pane.focus.unwrap_or([0.5; 2]));
            let gentle = asset.info.video.is_none() && fit == Fit::Cover;
            let motion = pane.motion.unwrap_or(Motion {
                named: Some(if gentle { gentle_move(&scene.id) } else { Move::None }),
                ..Motion::default()
            });
            let filled = if fit == Fit::Cover {
                Area::cover(asset.info.ratio(), area.width / area.height, focus)
            } else {
                Area::WHOLE
            };
            let aim = [(focus[0] - filled.x) / filled.width, (focus[1] - filled.y) / filled.height]
                .map(|share| share.clamp(0.0, 1.0));
            panes.push(Placed {
                asset,
                area,
                fit,
                focus,
                camera: Camera::new(motion, aim, on_screen, canvas.fps.into()),
            });
        }
        let usual = if panes.len() < scene.split.len() { EMPTY_SLOT } else { Color::BLACK };
        Ok(Picture { ground: scene.color.clone().unwrap_or(Fill(vec![usual])), panes })
    }

    /// The frame at which each scene ends.
    pub fn cuts(&self) -> Vec<i64> {
        self.timeline.shots.iter().map(|shot| shot.start + shot.frames).collect()
    }

    pub fn whole(&self) -> Stretch {
        Stretch { place: String::new(), frames: 0..self.timeline.frames }
    }
}

/// Zooms in and out by turns along numbered scenes. It goes by the id, so that adding or moving
/// one scene redraws no other.
fn gentle_move(scene: &Id) -> Move {
    if scene.bytes().last().is_some_and(|byte| byte % 2 == 1) { Move::ZoomIn } else { Move::ZoomOut }
}

fn entry(scene: &Scene, frames: i64, canvas: &Canvas) -> Option<Entry> {
    let transition = scene.transition.filter(|transition| transition.effect != Effect::Cut)?;
    let usual_s = match transition.effect {
        Effect::Dip => 0.5,
        Effect::Slide | Effect::Wipe => 0.4,
        _ => 0.3,
    };
    let frames = canvas.frames(transition.duration_s.unwrap_or(usual_s)).min(frames);
    let color = transition.color.unwrap_or(Color::BLACK);
    (frames > 0).then_some(Entry { effect: transition.effect, frames, direction: transition.direction, color })
}

/// Panes stack along the frame's longer side, and four make a grid. A thin line of the ground shows between them.
fn pane_areas(canvas: &Canvas, count: usize) -> Vec<Area> {
    let (columns, rows) = match count {
        4 => (2, 2),
        _ if canvas.width > canvas.height => (count, 1),
        _ => (1, count),
    };
    let gap = f64::from(even(8.0 * canvas.unit));
    let cell = |index: usize, cells: usize, side: u32| {
        let edge = |index: usize| ((f64::from(side) + gap) * index as f64 / cells as f64 / 2.0).round() * 2.0;
        (edge(index), edge(index + 1) - edge(index) - gap)
    };
    let area = |index: usize| {
        let ((x, width), (y, height)) =
            (cell(index % columns, columns, canvas.width), cell(index / columns, rows, canvas.height));
        Area { x, y, width, height }
    };
    (0..count).map(area).collect()
}
