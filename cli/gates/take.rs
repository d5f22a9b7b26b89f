//! The free checks on a generated take. They run first, so that no judge is paid to see a blank frame.

use std::path::Path;

use image::DynamicImage;

use super::footage::{Footage, SAMPLES_PER_SECOND, lasting};
use super::picture::Thumb;
use super::{fail, judge};
use crate::error::{Result, quoted};
use crate::id::Id;
use crate::media::clip::ClipView;
use crate::media::sound::Levels;
use crate::media::still::Still;
use crate::media::{Area, Inspection, MediaInfo, words};
use crate::providers::{Call, Task};
use crate::workspace::Finding;

const ASPECT_TOLERANCE: f64 = 0.06;
const SHORTEST_SIDE: u32 = 256;
const CLIP_SHORTFALL_S: f64 = 0.3;
const EMPTY_SPAN_S: f64 = 0.5;
const FROZEN_SPAN_S: f64 = 1.5;
const FIRST_FRAME_LIKENESS: f64 = 0.8;
const SILENT_LUFS: f64 = -55.0;

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// What a judge would be shown.
    pub pictures: Vec<DynamicImage>,
}

/// `first_frame` is the picture that a clip was to start from.
pub fn check(file: &Path, found: &Inspection, call: &Call, first_frame: Option<&Path>) -> Result<Checked> {
    let mut checked = Checked::default();
    if matches!(call.task, Task::Image | Task::Video) {
        checked.findings.extend(shape(&found.info, call));
    }
    match (&found.still, &found.levels) {
        (Some(still), _) => {
            let thumb = Thumb::of_still(still)?;
            checked.findings.extend(
                thumb
                    .is_blank()
                    .then(|| fail("blank", thumb.contrast().into(), "the picture is one flat colour".into())),
            );
        }
        (_, Some(levels)) => checked.findings.extend(sound(levels, call)),
        _ if found.info.video.is_some() => clip(file, &found.info, call, first_frame, &mut checked)?,
        _ => {}
    }
    if let Some(still) = found.still.as_ref().filter(|_| checked.findings.is_empty() && !call.is_local()) {
        checked.pictures.push(still.within(Area::WHOLE, judge::PICTURE_SIDE)?);
    }
    Ok(checked)
}

/// Says where findings are and what to run about them.
pub fn place(findings: Vec<Finding>, project: &Id, slot: &Id, scene: Option<&Id>, call: &Call) -> Vec<Finding> {
    let fix = match scene {
        Some(_) => format!("ralphy make {project} --redo {slot}"),
        None => {
            let flag = if call.task == Task::Voiceover { "--text" } else { "--prompt" };
            let length = call.options.duration_s.map(|seconds| format!(" --duration {seconds}")).unwrap_or_default();
            format!(
                "ralphy generate {} --project {project} --slot {slot} {flag} {}{length}",
                call.task,
                quoted(&call.prompt)
            )
        }
    };
    findings
        .into_iter()
        .map(|finding| Finding { scene: scene.cloned(), ..finding.in_slot(slot).fixed_by(fix.clone()) })
        .collect()
}

fn shape(info: &MediaInfo, call: &Call) -> Vec<Finding> {
    let (width, height, asked) = (info.width, info.height, call.options.aspect.as_deref().unwrap_or_default());
    let wrong = call.options.ratio().is_some_and(|ratio| (info.ratio() / ratio).ln().abs() > ASPECT_TOLERANCE);
    let aspect =
        wrong.then(|| fail("wrong_aspect", info.ratio(), format!("it is {width}x{height}, and {asked} was asked for")));
    let side = width.min(height);
    let size = (side < SHORTEST_SIDE)
        .then(|| fail("too_small", side.into(), format!("{width}x{height} is too small to fill a frame")));
    aspect.into_iter().chain(size).collect()
}

fn clip(file: &Path, info: &MediaInfo, call: &Call, first_frame: Option<&Path>, checked: &mut Checked) -> Result<()> {
    let findings = &mut checked.findings;
    let (length_s, asked_s) = (info.duration_s, call.options.duration_s.unwrap_or(0.0));
    if length_s < asked_s - CLIP_SHORTFALL_S {
        findings.push(fail(
            "too_short",
            length_s,
            format!("it lasts {length_s:.1} s of the {asked_s} s that were asked for"),
        ));
    }
    if call.options.audio == Some(true) && !info.has_audio {
        findings.push(fail("no_sound", 0.0, "sound was asked for, and it has none".into()));
    }
    let times = judge::CLIP_MOMENTS.map(|share| share * length_s);
    let footage = Footage::scan(ClipView::whole(file, info, judge::FRAME_SIDE, SAMPLES_PER_SECOND), &times, true)?;
    for (code, spans, least) in [
        ("black", &footage.black, EMPTY_SPAN_S),
        ("blank", &footage.blank, EMPTY_SPAN_S),
        ("frozen", &footage.frozen, FROZEN_SPAN_S),
    ] {
        findings.extend(lasting(spans, least).map(|(start, length)| {
            fail(code, length, format!("it is {code} for {length:.1} s from {start:.1} s")).at(start)
        }));
    }
    if let (Some(path), Some(opening)) = (first_frame, &footage.first) {
        let given = Thumb::of_still(&Still::open(path)?)?;
        let likeness = opening.likeness(&given);
        // A nearly flat picture has no shapes to correlate.
        if likeness < FIRST_FRAME_LIKENESS && opening.distance(&given) > 5.0 {
            findings
                .push(fail("first_frame_mismatch", likeness, "it does not start from its first frame".into()).at(0.0));
        }
    }
    checked.pictures = footage.frames.iter().map(|frame| frame.to_picture()).collect::<Result<_>>()?;
    Ok(())
}

fn sound(levels: &Levels, call: &Call) -> Vec<Finding> {
    if levels.lufs < SILENT_LUFS {
        return vec![fail("silent", levels.lufs, format!("it is silent, at {:.0} LUFS", levels.lufs))];
    }
    let mut findings = Vec::new();
    // Loud music and bangs touch full scale on purpose; a voice never should.
    if levels.clipped > if call.task == Task::Voiceover { 0.005 } else { 0.05 } {
        findings.push(fail("clipping", levels.clipped, format!("{:.1}% of it is clipped", levels.clipped * 100.0)));
    }
    let spans = levels.spans(0.1);
    let heard_s = spans.last().map_or(0.0, |last| last.end - spans[0].start);
    if call.task == Task::Voiceover {
        let expected_s = words::estimate_seconds(&call.prompt) / call.options.speed.unwrap_or(1.0);
        let message = |problem: &str| {
            format!("it lasts {:.1} s, {problem} for words that take about {expected_s:.1} s", levels.duration_s)
        };
        if heard_s < 0.45 * expected_s - 0.15 {
            findings.push(fail("speech_too_short", heard_s, message("far too short")));
        } else if levels.duration_s > 2.2 * expected_s + 1.5 {
            findings.push(fail("speech_too_long", levels.duration_s, message("far too long")));
        }
    }
    let asked_s = call.options.duration_s.unwrap_or(0.0);
    if call.task == Task::Music && levels.duration_s < 0.8 * asked_s {
        findings.push(fail(
            "too_short",
            levels.duration_s,
            format!("it lasts {:.1} s of the {asked_s} s that were asked for", levels.duration_s),
        ));
    }
    findings
}

pub fn undecodable(error: &crate::error::Error) -> Checked {
    Checked { findings: vec![fail("undecodable", 0.0, error.message.clone())], pictures: Vec::new() }
}
