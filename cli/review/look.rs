//! Pictures of media that an agent can read at a glance.

use std::ops::Range;
use std::path::Path;

use image::DynamicImage;

use super::sheet::{self, Panel};
use crate::compose::CutRecord;
use crate::error::{Error, Result};
use crate::gates::cut::Cut;
use crate::gates::footage::Footage;
use crate::id::Id;
use crate::media::clip::{ClipReader, ClipView};
use crate::media::sound::{HOP_S, Levels};
use crate::media::still::Still;
use crate::media::{self, Area, MediaInfo, Track, words};
use crate::parallel;
use crate::workspace::{Finding, Gate, Project, Take};

const FRAME_SIDE: u32 = 316;
const TAKE_SIDE: u32 = 520;
const ALONE_SIDE: u32 = 1280;
/// A longer video is only sampled, and its picture is left to `eval`.
const SCANNED_S: f64 = 120.0;
const MAX_SCENES: usize = 48;
const MAX_TAKES: usize = 20;

type Look = (DynamicImage, Vec<Finding>);

fn wave(levels: Option<&Levels>, span: &Range<f64>) -> Vec<f32> {
    let hops = levels.into_iter().flat_map(|levels| &levels.envelope).skip((span.start / HOP_S) as usize);
    hops.take(((span.end - span.start) / HOP_S) as usize).copied().collect()
}

fn sound_summary(levels: Option<&Levels>) -> String {
    levels.map_or("no sound".into(), |levels| format!("{:.1} LUFS · peak {:.1} dBTP", levels.lufs, levels.true_peak_db))
}

fn even_spans(length_s: f64, count: usize) -> impl Iterator<Item = Range<f64>> {
    (0..count).map(move |part| length_s * part as f64 / count as f64..length_s * (part + 1) as f64 / count as f64)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Any media file. With its project, a cut is shown by scene and with its words.
pub fn file(path: &Path, project: Option<&Project>) -> Result<Look> {
    if project.is_some() {
        return video(path, project);
    }
    let found = media::inspect(path, None).map_err(|error| error.at(path.display()))?;
    match (&found.still, &found.levels) {
        (Some(still), _) => Ok((still.within(Area::WHOLE, ALONE_SIDE)?, Vec::new())),
        _ if found.info.video.is_some() => video(path, None),
        (_, Some(levels)) => {
            let rows =
                even_spans(levels.duration_s, ((levels.duration_s / 15.0).ceil() as usize).clamp(1, 12)).map(|span| {
                    Panel {
                        subtitle: format!("{:.1} – {:.1} s", span.start, span.end),
                        wave: wave(Some(levels), &span),
                        least_width: f32::MAX,
                        ..Panel::default()
                    }
                });
            let summary = format!("{:.2} s · {}", levels.duration_s, sound_summary(Some(levels)));
            Ok((sheet::draw(&name(path), &summary, &rows.collect::<Vec<_>>(), &[])?, Vec::new()))
        }
        _ => Err(Error::input(
            "wrong_kind",
            format!("{} holds {}, which has nothing to show", path.display(), found.info.kind()),
        )),
    }
}

/// The stretches of a video that each get a panel, with their titles and words.
fn stretches(record: Option<&CutRecord>, length_s: f64) -> Vec<(Range<f64>, String, String)> {
    match record {
        Some(record) if record.scenes.len() <= MAX_SCENES => {
            let scenes = record.scenes.iter();
            scenes
                .map(|scene| {
                    (
                        scene.start_s..scene.start_s + scene.duration_s,
                        scene.id.to_string(),
                        words::text_of(&record.words_in(scene)),
                    )
                })
                .collect()
        }
        _ => even_spans(length_s, ((length_s / 4.0).ceil() as usize).clamp(2, 12))
            .map(|span| (span, String::new(), String::new()))
            .collect(),
    }
}

fn video(path: &Path, project: Option<&Project>) -> Result<Look> {
    let cut =
        Cut::open(path, project.map(|project| &project.id), project.and_then(|project| project.cut_record(path)))?;
    let length_s = cut.info.duration_s;
    let stretches = stretches(cut.record.as_ref(), length_s);
    let (view, frame_s) =
        (ClipView { rough: length_s > 4.0, fps: 4.0, ..cut.view(FRAME_SIDE) }, (length_s / 22.0).max(1.3));
    let most = if cut.info.ratio() > 1.0 { 2 } else { 4 };
    let moments = |span: &Range<f64>| {
        let count = if cut.record.is_some() {
            (((span.end - span.start) / frame_s).round() as usize).clamp(1, most)
        } else {
            2
        };
        // Late in each part, past any transition into it.
        even_spans(span.end - span.start, count)
            .map(|part| span.start + part.start + (part.end - part.start) * 0.55)
            .collect::<Vec<_>>()
    };
    let times: Vec<f64> = stretches.iter().flat_map(|(span, ..)| moments(span)).collect();
    let assessed = cut.assess(view, &times, length_s <= SCANNED_S)?;
    let mut findings = assessed.findings;
    // Someone else's clip is looked at for what it shows, not held to our delivery spec.
    findings.retain(|finding| project.is_some() || (finding.time_s.is_some() && finding.refuses()));
    if let Some((project, record)) = project.zip(cut.record.as_ref()) {
        findings.extend(takes_findings(project, record)?);
    }
    let mut frames = assessed.footage.frames.iter().zip(&times);
    let panels = stretches.into_iter().map(|(span, title, text)| {
        let own = frames
            .by_ref()
            .take(moments(&span).len())
            .map(|(frame, time)| Ok((frame.to_picture()?, format!("{time:.1} s"))));
        let along = |time: f64| {
            (span.start..span.end)
                .contains(&(time + 0.15))
                .then(|| ((time - span.start) / (span.end - span.start)).max(0.0))
        };
        Ok(Panel {
            subtitle: format!("{:.2} – {:.2} s", span.start, span.end),
            frames: own.collect::<Result<_>>()?,
            wave: wave(assessed.levels.as_ref(), &span),
            marks: findings
                .iter()
                .enumerate()
                .filter_map(|(number, finding)| Some((along(finding.time_s?)?, number)))
                .collect(),
            title,
            text,
            ..Panel::default()
        })
    });
    let panels = panels.collect::<Result<Vec<_>>>()?;
    let MediaInfo { width, height, .. } = cut.info;
    let fps = cut.info.video.as_ref().map_or(0.0, |track| track.fps);
    let summary =
        format!("{length_s:.2} s · {width}x{height} · {fps:.0} fps · {}", sound_summary(assessed.levels.as_ref()));
    let title = project.map_or(name(path), |project| format!("{} · {}", project.id, name(path)));
    Ok((sheet::draw(&title, &summary, &panels, &findings)?, findings))
}

/// What the gates held against takes that are in the cut all the same.
fn takes_findings(project: &Project, record: &CutRecord) -> Result<Vec<Finding>> {
    let (manifest, mut findings) = (project.manifest()?, Vec::new());
    for scene in &record.scenes {
        for take in scene
            .takes
            .iter()
            .filter_map(|(slot, number)| manifest.slots.get(slot)?.get(*number))
            .filter(|take| take.gate == Some(Gate::Fail))
        {
            let placed = project.verdict(take)?.findings.into_iter();
            findings.extend(
                placed
                    .map(|finding| Finding { time_s: Some(scene.start_s + finding.time_s.unwrap_or(0.0)), ..finding }),
            );
        }
    }
    Ok(findings)
}

/// The frame at `at_s`. A still is the same at any time, and a sound has only its waveform.
pub fn moment(path: &Path, at_s: f64) -> Result<DynamicImage> {
    let info = media::inspect(path, None).map_err(|error| error.at(path.display()))?.info;
    if info.duration_s > 0.0 && at_s > info.duration_s {
        return Err(Error::input("bad_field", format!("--at {at_s} is past the end, at {:.2} s", info.duration_s))
            .hint("choose an earlier moment"));
    }
    let Some(track) = &info.video else { return file(path, None).map(|(picture, _)| picture) };
    let view = ClipView::whole(path, &info, ALONE_SIDE, track.fps.max(1.0));
    ClipReader::new(view).frame((at_s * track.fps.max(1.0)).round() as u64)?.to_picture()
}

/// A slot's takes side by side.
pub fn takes(project: &Project, name: &Id) -> Result<Look> {
    let manifest = project.manifest()?;
    let slot = manifest.slot(&project.id, name)?;
    let shown = &slot.takes[slot.takes.len().saturating_sub(MAX_TAKES)..];
    let (mut panels, mut findings) = (Vec::new(), Vec::new());
    for made in parallel::map(shown, parallel::cores(), |take| take_panel(project, take, slot.take == Some(take.take)))
    {
        let (panel, own) = made?;
        panels.push(Panel {
            marks: (findings.len()..findings.len() + own.len()).map(|number| (0.0, number)).collect(),
            ..panel
        });
        findings.extend(own);
    }
    let spent: crate::money::Usd = slot.takes.iter().map(|take| take.cost_usd).sum();
    let summary = format!("{} · {} · {spent}", slot.kind, crate::error::counted(slot.takes.len(), "take"));
    Ok((sheet::draw(&format!("{} · {name}", project.id), &summary, &panels, &findings)?, findings))
}

fn take_panel(project: &Project, take: &Take, current: bool) -> Result<(Panel, Vec<Finding>)> {
    let (path, info, verdict) = (project.own_file(&take.path)?, &take.media, project.verdict(take)?);
    let frames = match (&info.video, info.width) {
        (Some(_), _) => {
            let times = [0.05, 0.5, 0.92].map(|share| share * info.duration_s);
            let footage = Footage::scan(ClipView::whole(&path, info, FRAME_SIDE * 4 / 3, 8.0), &times, false)?;
            footage
                .frames
                .iter()
                .zip(times)
                .map(|(frame, time)| Ok((frame.to_picture()?, format!("{time:.1} s"))))
                .collect::<Result<_>>()?
        }
        (None, 0) => Vec::new(),
        (None, _) => vec![(
            Still::open_as(&path, &info.format)?.within(Area::WHOLE, TAKE_SIDE)?,
            format!("{}x{}", info.width, info.height),
        )],
    };
    let levels = info.has_audio.then(|| Levels::at(Track::of(&path, info), 16_000, 1)).transpose()?;
    let (gate, color) = match verdict.gate {
        Gate::Pass => ("pass", if current { sheet::GOOD } else { sheet::INK }),
        Gate::Fail => ("fail", sheet::BAD),
        Gate::Unscored => ("unscored", sheet::ADVICE),
    };
    let score = take.score.map(|score| format!(" {score:.1}")).unwrap_or_default();
    let role = [(current, " · current"), (take.stand_in, " · stand-in")]
        .into_iter()
        .filter_map(|(holds, word)| holds.then_some(word))
        .collect::<String>();
    let scores = verdict.scores.iter().map(|(axis, score)| format!("{axis} {score}")).collect::<Vec<_>>().join(", ");
    let said = levels.as_ref().filter(|_| frames.is_empty()).map(|levels| format!("{:.1} s", levels.duration_s));
    let notes =
        [said, Some(scores), verdict.note, project.row_at(take.row)?.prompt().map(|prompt| format!("“{prompt}”"))];
    let panel = Panel {
        title: format!("take {} · {gate}{score}{role}", take.take),
        color: Some(color),
        subtitle: format!("{} · {}", take.cost_usd, take.maker()),
        least_width: if frames.is_empty() { 745.0 } else { 290.0 },
        frames,
        wave: wave(levels.as_ref(), &(0.0..info.duration_s)),
        marks: Vec::new(),
        text: notes.into_iter().flatten().filter(|note| !note.is_empty()).collect::<Vec<_>>().join(" · "),
    };
    let numbered = verdict
        .findings
        .into_iter()
        .map(|finding| Finding { message: format!("take {}: {}", take.take, finding.message), ..finding });
    Ok((panel, numbered.collect()))
}
