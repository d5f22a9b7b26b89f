//! What only a model can tell of a reference: its words, what each shot shows, and its hook.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde_json::json;

use super::{ask, sheet};
use crate::calls::Context;
use crate::error::{Error, Result, excerpt};
use crate::generate::{self, Material, Request};
use crate::id::Id;
use crate::media::{Track, sound, still, subtitles, words};
use crate::money::Usd;
use crate::plan::Ask;
use crate::providers::{Role, Task};
use crate::workspace::refs::{Reference, Shelved, Shot, Transcript};
use crate::workspace::{Noun, disk};
use crate::{parallel, textfile};

const SHOTS_A_CALL: usize = 12;
const CALLS_AT_ONCE: usize = 4;
const HOOK_S: f64 = 4.0;

/// The calls are made outside any project, so that no project ever holds the reference's picture or sound.
pub struct Study<'a> {
    pub context: &'a Context,
    pub id: &'a Id,
    pub text_model: Option<String>,
    pub captions_model: Option<String>,
    pub ceiling: Option<Usd>,
}

fn field(shot: usize) -> String {
    format!("shot_{}", shot + 1)
}

fn shots(reference: &Shelved) -> &[Shot] {
    reference.record.analysis.as_ref().map_or(&[], |analysis| &analysis.shots)
}

/// The runs of shots, one for each call, that lack their descriptions.
fn undescribed(reference: &Shelved) -> Vec<Range<usize>> {
    let shots = shots(reference);
    let runs = (0..shots.len()).step_by(SHOTS_A_CALL).map(|first| first..(first + SHOTS_A_CALL).min(shots.len()));
    runs.filter(|run| shots[run.start].description.is_none()).collect()
}

/// The length of its sound, if that is still to be transcribed.
fn unheard_s(reference: &Shelved) -> Option<f64> {
    let Reference { media, transcript, analysis, .. } = &reference.record;
    let audible = analysis.as_ref()?.lufs? > crate::media::delivery::SILENCE_LUFS;
    Some(media.as_ref()?.duration_s).filter(|_| audible && transcript.is_none())
}

impl Study<'_> {
    fn reference(&self) -> Result<Shelved> {
        self.context.workspace.reference(self.id)
    }

    fn change(&self, change: impl FnOnce(&mut Reference)) -> Result<()> {
        let shelf = self.context.workspace.shelf(Noun::Ref);
        shelf
            .update(self.id, |record, _| {
                change(record);
                Ok(())
            })
            .map(drop)
    }

    fn request(&self, slot: &str, ask: Ask, material: Material) -> Request {
        let ask = Ask { inputs: vec![(material.role, material.slot.clone())], ..ask };
        let note = Some(format!("ref analyze {}", self.id));
        Request { ceiling: self.ceiling, note, ..Request::new(&Id::slug(slot), ask, vec![material]) }
    }

    fn transcription(&self, sound: Material) -> Request {
        self.request("ref-words", Ask { model: self.captions_model.clone(), ..Ask::new(Task::Captions, "") }, sound)
    }

    fn description(&self, reference: &Shelved, run: &Range<usize>, picture: Material) -> Request {
        let mut fields: Vec<String> = run.clone().map(field).collect();
        let mut prompt = format!(
            "The picture has one frame from each of shots {} to {} of a video. Describe each in a sentence, as a \
             brief for a photographer: framing, subject, action, setting and light. Name no real person or brand, and \
             leave out captions and other writing.",
            run.start + 1,
            run.end
        );
        if run.start == 0 {
            let opening = json!(excerpt(&words::text_of(reference.words_in(&(0.0..HOOK_S))), 400));
            prompt +=
                &format!(" Its first words are {opening}. In hook, say in a sentence how the opening holds a viewer.");
            fields.push("hook".into());
        }
        let options = ask::options("You study short videos for someone who will make their own.", &fields);
        self.request(
            "ref-shots",
            Ask { model: self.text_model.clone(), options, ..Ask::new(Task::Text, &prompt) },
            picture,
        )
    }

    /// What [`Self::run`] would cost with every key. None if a price is not known.
    pub fn estimate(&self) -> Result<Option<Usd>> {
        let reference = self.reference()?;
        let expected = |role, duration_s| Material::expected(role, self.id, duration_s);
        let words = unheard_s(&reference).map(|duration_s| self.transcription(expected(Role::Audio, duration_s)));
        let runs = undescribed(&reference);
        let shots = runs.iter().map(|run| self.description(&reference, run, expected(Role::Reference, 0.0)));
        words.into_iter().chain(shots).map(|request| Ok(request.quote(self.context)?.estimate())).sum()
    }

    pub fn use_captions(&self, file: &Path) -> Result<()> {
        let words =
            textfile::read(file).and_then(|text| subtitles::parse(&text)).map_err(|error| error.at(file.display()))?;
        self.change(|record| record.transcript = Some(Transcript { from: "file".into(), words }))
    }

    /// Buys what is lacking. Gives what was left out for want of a key, and what failed.
    pub fn run(&self) -> Result<(Vec<String>, Vec<Error>)> {
        let (mut skipped, mut failures) = (Vec::new(), Vec::new());
        let mut has_key = |what: &str, model: &Option<String>, task| {
            match self.context.provider(&self.context.model(model.as_deref(), task)?.provider) {
                Err(error) if error.code == "key_missing" && model.is_none() => {
                    skipped.push(format!("{what}: {error}"))
                }
                connected => return connected.map(|_| true),
            }
            Ok(false)
        };
        let reference = self.reference()?;
        let (unheard_s, runs) = (unheard_s(&reference), undescribed(&reference));
        let hears = unheard_s.is_some() && has_key("the transcript", &self.captions_model, Task::Captions)?;
        let sees = !runs.is_empty() && has_key("the descriptions and the hook", &self.text_model, Task::Text)?;
        if let Some(duration_s) = unheard_s.filter(|_| hears) {
            failures.extend(self.transcribe(&reference, duration_s).err());
        }
        if sees {
            let reference = self.reference()?;
            let described = parallel::map(&runs, CALLS_AT_ONCE, |run| self.describe(&reference, run));
            failures.extend(described.into_iter().filter_map(Result::err));
        }
        Ok((skipped, failures))
    }

    fn transcribe(&self, reference: &Shelved, duration_s: f64) -> Result<()> {
        let (scratch, unfiled) = (self.context.workspace.scratch()?, self.context.workspace.unfiled());
        let (path, media) = reference.playable()?;
        sound::speech_excerpt(Track::of(&path, media), &(0.0..duration_s), &scratch.path("sound"))?;
        let sound = ask::material(self.context, &unfiled, Role::Audio, &scratch.path("sound"))?;
        let (take, text) = generate::answer(self.context, &unfiled, &self.transcription(sound))?;
        let transcript = Transcript { from: take.maker().into(), words: subtitles::parse(&text)? };
        self.change(|record| record.transcript = Some(transcript))
    }

    fn describe(&self, reference: &Shelved, run: &Range<usize>) -> Result<()> {
        self.context.progress.check()?;
        let (scratch, unfiled) = (self.context.workspace.scratch()?, self.context.workspace.unfiled());
        disk::fill(&scratch.path("sheet"), still::for_sending(&sheet::numbered(reference, shots(reference), run)?)?)?;
        let picture = ask::material(self.context, &unfiled, Role::Reference, &scratch.path("sheet"))?;
        let (_, text) = generate::answer(self.context, &unfiled, &self.description(reference, run, picture))?;
        let answer: BTreeMap<String, String> = textfile::parse_json(&text)?;
        let said = |name: &str| answer.get(name).map(|text| excerpt(text, 500));
        self.change(|record| {
            let analysis = record.analysis.get_or_insert_default();
            analysis.hook = said("hook").or(analysis.hook.take());
            for (index, shot) in analysis.shots.iter_mut().enumerate().filter(|(index, _)| run.contains(index)) {
                shot.description = said(&field(index));
            }
        })
    }
}
