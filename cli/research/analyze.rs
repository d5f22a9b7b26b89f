//! What can be measured without a model: shots, a frame of each, and loudness.

use std::path::Path;

use super::cuts::Finder;
use super::likeness::{SIDE, Tiny};
use crate::calls::Context;
use crate::clock::rounded;
use crate::error::Result;
use crate::gates::footage::Footage;
use crate::id::Id;
use crate::media::clip::ClipView;
use crate::media::sound::{Levels, RATE};
use crate::media::{self, MediaInfo, still};
use crate::parallel;
use crate::progress::Progress;
use crate::workspace::refs::{Analysis, Reference, Shelved, Shot};
use crate::workspace::{Enclosures, Noun, Scratch, disk};

const FRAME_SIDE: u32 = 640;
/// How many frames are in memory at once.
const FRAMES_AT_ONCE: usize = 48;
/// The quick way to a frame can be a quarter of a second off, so it is for shots that hold this long.
const ROOMY_S: f64 = 0.8;

/// Every frame up to 30 a second, and every second or third of a faster clip.
fn rate(media: &MediaInfo) -> f64 {
    let fps = media.video.as_ref().map_or(1.0, |track| track.fps.max(1.0));
    fps / (fps / 32.0).ceil()
}

pub fn shots(path: &Path, media: &MediaInfo, progress: &Progress) -> Result<Vec<Shot>> {
    let fps = rate(media);
    let (mut finder, task) = (Finder::new(fps), progress.task("shots", Some((media.duration_s * fps) as u64)));
    media::shots::scan(path, fps, SIDE, |frame| {
        finder.push(Tiny::new(frame));
        task.advance();
        progress.check()
    })?;
    let later = finder.finish().into_iter().map(|found| Shot {
        start_s: rounded((found.frames.start + found.frames.end) as f64 / 2.0 / fps),
        transition: Some(found.kind),
        transition_s: rounded(found.frames.len() as f64 / fps),
        ..Shot::default()
    });
    let mut shots: Vec<Shot> =
        [Shot::default()].into_iter().chain(later.filter(|shot| shot.start_s < media.duration_s)).collect();
    let mut end_s = media.duration_s;
    for shot in shots.iter_mut().rev() {
        shot.duration_s = rounded(std::mem::replace(&mut end_s, shot.start_s) - shot.start_s);
    }
    Ok(shots)
}

/// Saves the frame in the middle of each shot's time alone on screen.
fn frames(
    path: &Path,
    media: &MediaInfo,
    shots: &mut [Shot],
    scratch: &Scratch,
    progress: &Progress,
) -> Result<Enclosures> {
    let alone = shots.iter().enumerate().map(|(index, shot)| {
        let leaving_s = shots.get(index + 1).map_or(0.0, |next| next.transition_s);
        (index, shot.start_s + shot.transition_s / 2.0..shot.span().end - leaving_s / 2.0)
    });
    let (roomy, brief): (Vec<_>, Vec<_>) = alone.partition(|(_, span)| span.end - span.start >= ROOMY_S);
    let exact = ClipView::whole(path, media, FRAME_SIDE, rate(media));
    let (mut files, task) = (Enclosures::default(), progress.task("frames", Some(shots.len() as u64)));
    for (spans, view) in [(roomy, ClipView { rough: true, fps: 4.0, ..exact.clone() }), (brief, exact)] {
        for spans in spans.chunks(FRAMES_AT_ONCE) {
            progress.check()?;
            let times: Vec<f64> = spans.iter().map(|(_, span)| (span.start + span.end) / 2.0).collect();
            for ((index, _), frame) in spans.iter().zip(Footage::scan(view.clone(), &times, false)?.frames) {
                let (file, name) = (scratch.path(index), format!("frames/shot-{:03}.jpg", index + 1));
                disk::fill(&file, still::for_sending(&frame.to_picture()?)?)?;
                shots[*index].frame = Some(name.clone());
                files.0.push((file, name));
                task.advance();
            }
        }
    }
    Ok(files)
}

/// The reference, measured now if it has not been.
pub fn measured(context: &Context, id: &Id) -> Result<Shelved> {
    let (reference, progress) = (context.workspace.reference(id)?, &context.progress);
    if reference.record.analysis.is_some() {
        return Ok(reference);
    }
    let ((path, media), scratch) = (reference.playable()?, context.workspace.scratch()?);
    let watch = || {
        let mut found = media.video.as_ref().map(|_| shots(&path, media, progress)).transpose()?.unwrap_or_default();
        frames(&path, media, &mut found, &scratch, progress).map(|files| (found, files))
    };
    let (levels, watched) = parallel::both(|| media.has_audio.then(|| Levels::at(&path, RATE, 2)).transpose(), watch);
    let (levels, (shots, frames)) = (levels?, watched?);
    let (lufs, true_peak_db) = levels.map(|levels| (rounded(levels.lufs), rounded(levels.true_peak_db))).unzip();
    context.workspace.shelf(Noun::Ref).update(id, |record: &mut Reference, files| {
        record.analysis.get_or_insert(Analysis { shots, lufs, true_peak_db, hook: None });
        *files = frames;
        Ok(())
    })?;
    context.workspace.reference(id)
}
