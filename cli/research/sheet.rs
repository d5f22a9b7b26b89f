//! Pictures of a reference: for an agent to look at, and for a model to describe.

use std::ops::Range;

use image::DynamicImage;

use super::Pacing;
use crate::error::{Result, counted};
use crate::media::still::Still;
use crate::media::{Area, words};
use crate::review::look;
use crate::review::sheet::{self, Panel};
use crate::workspace::refs::{Shelved, Shot};

const MAX_SHOTS: usize = 48;

fn panel(reference: &Shelved, name: Option<&String>, title: String, side: u32) -> Result<Panel> {
    let picture = |name: &String| {
        let still = Still::open_as(&reference.path(name)?, name.rsplit('.').next().unwrap_or_default())?;
        Ok((still.within(Area::WHOLE, side)?, String::new()))
    };
    Ok(Panel {
        title,
        frames: name.into_iter().map(picture).collect::<Result<_>>()?,
        least_width: 170.0,
        ..Panel::default()
    })
}

/// Only frames and their numbers, so that the same shots always make the same question.
pub(super) fn numbered(reference: &Shelved, shots: &[Shot], run: &Range<usize>) -> Result<DynamicImage> {
    let panels =
        run.clone().map(|index| panel(reference, shots[index].frame.as_ref(), format!("shot {}", index + 1), 420));
    sheet::draw("", "", &panels.collect::<Result<Vec<_>>>()?, &[])
}

/// A video shot by shot, a page's pictures, or any other file as it is.
pub fn look(reference: &Shelved) -> Result<DynamicImage> {
    let record = &reference.record;
    let title = [Some(&*reference.id), record.title.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let Some(file) = &record.file else {
        let panels =
            record.pictures.iter().chain(&record.logo).map(|name| panel(reference, Some(name), name.clone(), 366));
        let about = record.description.as_deref().unwrap_or(&record.source);
        return sheet::draw(&title, about, &panels.collect::<Result<Vec<_>>>()?, &[]);
    };
    let (Ok(pacing), Some(analysis)) = (Pacing::of(reference), &record.analysis) else {
        return look::file(&reference.path(file)?, None).map(|(picture, _)| picture);
    };
    let (count, shown) = (analysis.shots.len(), analysis.shots.len().min(MAX_SHOTS));
    let panels = (0..shown).map(|place| place * count / shown).map(|index| {
        let shot = &analysis.shots[index];
        let entry = shot.transition.map(|change| format!(" · {change:?}").to_lowercase()).unwrap_or_default();
        let said = Some(words::text_of(reference.words_in(&shot.span()))).filter(|said| !said.is_empty());
        let notes = said.map(|said| format!("“{said}”")).into_iter().chain(shot.description.clone());
        Ok(Panel {
            subtitle: format!("{:.2} – {:.2} s", shot.start_s, shot.span().end),
            text: notes.collect::<Vec<_>>().join(" "),
            ..panel(
                reference,
                shot.frame.as_ref(),
                format!("{}{entry}", index + 1),
                if count <= 12 { 366 } else { 290 },
            )?
        })
    });
    let summary = format!(
        "{:.2} s · {}{} · {:.1} cuts a minute · {}",
        pacing.duration_s,
        counted(count, "shot"),
        if shown < count { format!(", {shown} shown") } else { String::new() },
        pacing.cuts_per_minute,
        analysis.lufs.map_or("no sound".into(), |lufs| format!("{lufs:.1} LUFS"))
    );
    sheet::draw(&title, &summary, &panels.collect::<Result<Vec<_>>>()?, &[])
}
