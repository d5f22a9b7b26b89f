//! What can be measured without a model: shots, a frame of each, and loudness.

use std::path::Path;

use super::cuts::Finder;
use super::likeness::{SIDE, Tiny};
use crate::calls::Context;
use crate::clock::rounded;
use crate::error::Result;
use crate::id::Id;
use crate::media::clip::{ClipReader, ClipView};
use crate::media::shots::Snapshots;
use crate::media::sound::{Levels, RATE};
use crate::media::{self, MediaInfo, Track, still};
use crate::parallel;
use crate::progress::Progress;
use crate::workspace::refs::{Analysis, Reference, Shelved, Shot};
use crate::workspace::{Enclosures, Noun, disk};

const FRAME_SIDE: u32 = 640;
const SNAPSHOTS_A_SECOND: f64 = 3.0;

/// Every frame up to 30 a second, and every second or third of a faster clip.
fn rate(media: &MediaInfo) -> f64 {
    let fps = media.video.as_ref().map_or(1.0, |track| track.fps.max(1.0));
    fps / (fps / 32.0).ceil()
}

pub fn shots(path: &Path, media: &MediaInfo, snapshots: Option<&Snapshots>, progress: &Progress) -> Result<Vec<Shot>> {
    let fps = rate(media);
    let (mut finder, task) = (Finder::new(fps), progress.task("shots", Some((media.duration_s * fps) as u64)));
    media::shots::scan(path, fps, SIDE, snapshots, |frame| {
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

/// Keeps a frame from the middle of each shot's time alone on screen.
fn frames(snapshots: &Snapshots, shots: &mut [Shot], progress: &Progress) -> Result<Enclosures> {
    let fps = rate(&snapshots.view.info);
    let (mut reader, mut files) = (ClipReader::new(ClipView { fps, ..snapshots.view.clone() }), Enclosures::default());
    for index in 0..shots.len() {
        progress.check()?;
        let (shot, leaving_s) = (&shots[index], shots.get(index + 1).map_or(0.0, |next| next.transition_s));
        let (from_s, to_s) = (shot.start_s + shot.transition_s / 2.0, shot.span().end - leaving_s / 2.0);
        let (middle_s, holds_one) = ((from_s + to_s) / 2.0, to_s - from_s > 1.0 / SNAPSHOTS_A_SECOND + 3.0 / fps);
        let file = match snapshots.near(middle_s).filter(|_| holds_one) {
            Some(snapshot) => snapshot,
            None => {
                let (file, frame) =
                    (snapshots.dir.join(format!("shot-{index}")), reader.frame((middle_s * fps) as u64)?);
                disk::fill(&file, still::for_sending(&frame.to_picture()?)?).map(|()| file)?
            }
        };
        let name = format!("frames/shot-{:03}.jpg", index + 1);
        shots[index].frame = Some(name.clone());
        files.0.push((file, name));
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
        let (view, dir) = (ClipView::whole(&path, media, FRAME_SIDE, SNAPSHOTS_A_SECOND), &scratch.path(""));
        let snapshots = Snapshots { view, dir };
        let mut found = shots(&path, media, Some(&snapshots), progress)?;
        frames(&snapshots, &mut found, progress).map(|files| (found, files))
    };
    let (levels, watched) = parallel::both(
        || media.has_audio.then(|| Levels::at(Track::of(&path, media), RATE, 2)).transpose(),
        || media.video.is_some().then(watch).transpose(),
    );
    let (levels, (shots, frames)) = (levels?, watched?.unwrap_or_default());
    let (lufs, true_peak_db) = levels.map(|levels| (rounded(levels.lufs), rounded(levels.true_peak_db))).unzip();
    context.workspace.shelf(Noun::Ref).update(id, |record: &mut Reference, files| {
        record.analysis.get_or_insert(Analysis { shots, lufs, true_peak_db, hook: None });
        *files = frames;
        Ok(())
    })?;
    context.workspace.reference(id)
}
