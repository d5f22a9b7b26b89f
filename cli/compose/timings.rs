//! Gathers the timed words that a timeline needs.

use crate::error::Result;
use crate::id::Id;
use crate::media::sound::Levels;
use crate::media::words::{self, Word};
use crate::media::{Track, ffmpeg, subtitles};
use crate::plan::{Situation, Timings};
use crate::workspace::{Project, Take};
use crate::{parallel, textfile};

/// A narration has its model's timings. A recording whose words are known gets an estimate from its pauses.
pub fn spoken(project: &Project, slot: &Id, take: &Take, script: Option<&str>) -> Result<Option<Vec<Word>>> {
    let row = project.row_at(take.row)?;
    row.words().map(Ok).or_else(|| Some(estimate(project, slot, take, row.prompt().or(script)?))).transpose()
}

pub fn timings(project: &Project, situation: &Situation) -> Result<Timings> {
    let scenario = &situation.plan.scenario;
    let narrations =
        scenario.voiceover.iter().chain(scenario.scenes.iter().filter_map(|scene| scene.voiceover.as_ref()));
    let takes: Vec<_> =
        narrations.filter_map(|source| Some((source.slot.as_ref()?, situation.script(source)))).collect();
    let timed = parallel::map(&takes, parallel::cores(), |(slot, script)| {
        let Some(take) = situation.best(slot) else { return Ok(None) };
        Ok(spoken(project, slot, take, *script)?.map(|words| ((*slot).clone(), words)))
    });
    let mut timings = timed.into_iter().filter_map(Result::transpose).collect::<Result<Timings>>()?;
    for (slot, take) in situation.plan.transcripts().filter_map(|slot| Some((slot, situation.best(slot)?))) {
        if take.stand_in {
            timings.extend(project.row_at(take.row)?.words().map(|words| (slot.clone(), words)));
            continue;
        }
        let scratch = project.workspace.scratch()?;
        project.pin(slot, take, &scratch.path("captions"))?;
        timings.insert(slot.clone(), subtitles::parse(&textfile::read(&scratch.path("captions"))?)?);
    }
    Ok(timings)
}

fn estimate(project: &Project, slot: &Id, take: &Take, text: &str) -> Result<Vec<Word>> {
    let scratch = project.workspace.cache_scratch()?;
    let key = crate::hash::Hash::of(&("speech", &take.hash, take.media.sound_track, ffmpeg::identity()?));
    let spans = project.workspace.cache().fetch_or(&key, &scratch, |out| {
        project.pin(slot, take, &scratch.path("voice"))?;
        crate::workspace::disk::fill(
            out,
            serde_json::to_vec(&Levels::at(Track::of(&scratch.path("voice"), &take.media), 16_000, 1)?.spans(0.12))?,
        )
    })?;
    Ok(words::spread(text, &serde_json::from_slice::<Vec<_>>(&fs_err::read(spans)?)?))
}
