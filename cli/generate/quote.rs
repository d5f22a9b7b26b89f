//! Turns a request into priced calls. Nothing is written or sent.

use std::ops::Range;

use super::work::Order;
use crate::calls::{self, Context};
use crate::error::{Error, Result};
use crate::gates::judge;
use crate::hash::Hash;
use crate::id::Id;
use crate::media::sound::{HOP_S, Levels};
use crate::media::words::{self, Word};
use crate::money::Usd;
use crate::plan::Ask;
use crate::providers::{Call, Input, Model, Role, Task, elevenlabs, local};
use crate::scenario::{Kind, Scene};
use crate::workspace::{Project, Take};

/// Turns the judge off when it is named as the model.
pub const NO_JUDGE: &str = "none";

/// An input of a request. In a dry run it may have no take yet.
#[derive(Clone)]
pub struct Material {
    pub role: Role,
    pub slot: Id,
    pub take: Option<Take>,
    pub hash: Option<Hash>,
    pub duration_s: f64,
    /// What a voice take says, and when.
    pub script: Option<String>,
    pub words: Option<Vec<Word>>,
    /// For choosing where to split long audio.
    pub levels: Option<Levels>,
}

impl Material {
    pub fn expected(role: Role, slot: &Id, duration_s: f64) -> Self {
        Self { role, slot: slot.clone(), take: None, hash: None, duration_s, script: None, words: None, levels: None }
    }

    pub fn kind(role: Role) -> Kind {
        if role == Role::Audio { Kind::Audio } else { Kind::Image }
    }

    pub fn of_take(project: &Project, role: Role, slot: &Id, take: &Take) -> Result<Self> {
        if !take.media.serves_as(Self::kind(role)) {
            return Err(Error::input(
                "wrong_kind",
                format!("`{slot}` holds {} where {} is needed", take.media.kind(), Self::kind(role)),
            )
            .hint(format!("ralphy asset list {}", project.id)));
        }
        let row = Some(project.row_at(take.row)?).filter(|row| row.kind == Some(Kind::Voiceover.to_string()));
        Ok(Self {
            hash: Some(take.hash.clone()),
            script: row.as_ref().and_then(|row| row.prompt().map(String::from)),
            words: row.and_then(|row| row.words()),
            take: Some(take.clone()),
            ..Self::expected(role, slot, take.media.duration_s)
        })
    }
}

#[derive(Clone)]
pub struct Request {
    pub slot: Id,
    pub ask: Ask,
    /// One for each of the ask's inputs.
    pub materials: Vec<Material>,
    /// The slot's present key.
    pub key: Option<Hash>,
    pub scene: Option<Id>,
    pub narration: Option<String>,
    /// A measured length, for an ask that gives none.
    pub length_s: Option<f64>,
    /// What the judge said of the last attempt.
    pub advice: Option<String>,
    pub stand_in: bool,
    /// Added to the seed, for one of several variants.
    pub seed_offset: u32,
    pub note: Option<String>,
    pub no_ref_consent: Option<String>,
    pub ceiling: Option<Usd>,
}

#[derive(Clone)]
pub struct Quote {
    pub(super) order: Order,
    pub model: Model,
}

impl Quote {
    fn parts(&self) -> impl Iterator<Item = &Call> {
        self.order.parts.iter().map(|(_, call)| call)
    }

    pub fn call(&self) -> &Call {
        &self.order.parts[0].1
    }

    /// Of the take itself. None when the price is not known.
    pub fn estimate(&self) -> Option<Usd> {
        self.parts().map(|call| call.estimate_usd).sum()
    }

    pub fn judge_estimate(&self) -> Usd {
        self.order.judge.as_ref().and_then(|judge| judge.estimate_usd.or(judge.bound_usd)).unwrap_or_default()
    }

    /// What is set aside against the caps, judge included.
    pub fn bound(&self) -> Result<Usd> {
        self.parts().chain(&self.order.judge).map(calls::bound).sum()
    }

    /// Fails if a key, a voice or a tool is missing. Costs nothing.
    pub fn check(&self, context: &Context) -> Result<()> {
        if self.call().task.kind().is_sound() || matches!(self.call().task, Task::Video | Task::Captions) {
            crate::media::ffmpeg::require()?;
        }
        context.provider(&self.call().provider)?.check(self.call())?;
        self.bound().map(drop)
    }
}

impl Request {
    pub fn new(slot: &Id, ask: Ask, materials: Vec<Material>) -> Self {
        let (key, scene, narration, length_s, advice, note, no_ref_consent, ceiling) = Default::default();
        Self {
            slot: slot.clone(),
            ask,
            materials,
            key,
            scene,
            narration,
            length_s,
            advice,
            stand_in: false,
            seed_offset: 0,
            note,
            no_ref_consent,
            ceiling,
        }
    }

    pub fn in_scene(self, scene: Option<&Scene>) -> Self {
        let narration = scene.and_then(|scene| scene.speech()).map(String::from);
        Self { scene: scene.map(|scene| scene.id.clone()), narration, ..self }
    }

    /// None until every input has a take.
    pub fn request_key(&self) -> Option<Hash> {
        Some(self.ask.key(&self.materials.iter().map(|material| material.hash.clone()).collect::<Option<Vec<_>>>()?))
    }

    pub fn quote(&self, context: &Context) -> Result<Quote> {
        let ask = &self.ask;
        ask.options.check()?;
        let mut prompt = ask.prompt.clone();
        let model = match ask.task {
            Task::Captions => self.captions_model(context, &mut prompt)?,
            _ if prompt.is_empty() && ask.task != Task::Voice => {
                return Err(Error::input("bad_field", "the prompt is empty").hint("say what to generate"));
            }
            task => context.model(ask.model.as_deref(), task)?,
        };
        let mut options = ask.options.clone();
        options.duration_s = options.duration_s.or(self.length_s);
        let varied = (model.provider == local::NAME && self.seed_offset > 0).then_some(0);
        options.seed = options.seed.or(varied).map(|seed| seed.wrapping_add(self.seed_offset));
        if ask.task == Task::Voiceover && model.provider != local::NAME {
            options.voice = options.voice.or(context.config()?.voice.clone());
        }
        let advised =
            self.advice.as_ref().map(|advice| format!("{prompt}\n\nAn earlier attempt was turned down: {advice}"));
        let fits = |advised: &String| {
            model.limits.characters.is_none_or(|limit| {
                advised.chars().count() + options.negative.as_ref().map_or(0, |text| text.len() + 20) <= limit
            })
        };
        let prompt = advised.filter(fits).unwrap_or(prompt);
        let whole = Call::new(&model, ask.task, prompt, options, self.inputs());
        let pieces = self.pieces(whole, &model);
        let last = pieces.len() - 1;
        let priced = pieces.into_iter().enumerate().map(|(index, call)| {
            let suffix = if index == last { String::new() } else { format!("-part-{}", index + 1) };
            Ok((suffix, calls::price(call, &model, ask.frame, self.ceiling)?))
        });
        let parts: Vec<_> = priced.collect::<Result<_>>()?;
        let (judge, unjudged) = match self.judge(context, &parts[0].1) {
            Ok(judge) => (judge, None),
            Err(error) => (None, Some(error.message)),
        };
        let Self { key, scene, stand_in, note, no_ref_consent, .. } = self.clone();
        let order = Order { parts, heard: Vec::new(), judge, unjudged, key, scene, stand_in, note, no_ref_consent };
        Ok(Quote { order, model })
    }

    /// The call that made a take of this request, whatever the catalogue says of its model now.
    pub(super) fn as_made(&self, provider: &str, model: &str) -> Call {
        let Ask { task, prompt, options, .. } = self.ask.clone();
        Call::new(&Model::unpriced(provider, model, task), task, prompt, options, self.inputs())
    }

    fn inputs(&self) -> Vec<Input> {
        let inputs = self.materials.iter().enumerate().map(|(index, material)| Input {
            role: material.role,
            file: Id::slug(&format!("input-{index}")),
            slot: material.slot.clone(),
            hash: material.hash.clone(),
            span: (material.role == Role::Audio).then_some(0.0..material.duration_s),
            words: material.words.clone().filter(|words| {
                self.ask.prompt.is_empty() || words::split(&self.ask.prompt) == words::split(&words::text_of(words))
            }),
        });
        inputs.collect()
    }

    /// The voice take's own timings if it has them, else alignment of known words, else transcription.
    fn captions_model(&self, context: &Context, prompt: &mut String) -> Result<Model> {
        let has_timings = self.inputs().iter().any(|input| input.words.is_some());
        if prompt.is_empty() {
            *prompt = self.materials.iter().find_map(|material| material.script.clone()).unwrap_or_default();
        }
        let usual = context.model(None, Task::Captions)?;
        let model = match &self.ask.model {
            Some(name) => context.model(Some(name), Task::Captions)?,
            None if has_timings => context.model(Some(local::WORDS), Task::Captions)?,
            None if !prompt.is_empty() && usual.provider == elevenlabs::NAME => {
                context.model(Some(elevenlabs::ALIGN), Task::Captions)?
            }
            None => usual,
        };
        if prompt.is_empty() && !has_timings && [local::WORDS, elevenlabs::ALIGN].contains(&model.id.as_str()) {
            return Err(Error::input("bad_field", format!("{} needs the words that are said", model.id))
                .hint("add --text, or choose a model that transcribes"));
        }
        Ok(model)
    }

    /// Audio that is longer than the model takes is sent in pieces, never cut short.
    fn pieces(&self, whole: Call, model: &Model) -> Vec<Call> {
        let (Task::Captions, Some(longest_s), Some(audio)) = (whole.task, model.longest_s(), self.materials.first())
        else {
            return vec![whole];
        };
        let spans = split(audio.duration_s, longest_s, audio.levels.as_ref());
        let piece = |(index, span)| {
            let input = Input {
                file: Id::slug(&format!("input-0-{index}")),
                span: Some(span),
                words: None,
                ..whole.inputs[0].clone()
            };
            Call { inputs: vec![input], ..whole.clone() }
        };
        spans.into_iter().enumerate().map(piece).collect()
    }

    /// None for a take that needs no judge; an error says why one that does cannot have it.
    pub(super) fn judge(&self, context: &Context, call: &Call) -> Result<Option<Call>> {
        if call.is_local() || !matches!(call.task, Task::Image | Task::Video) {
            return Ok(None);
        }
        if context.catalogue().default_for(Task::Judge, context.config()?) == NO_JUDGE {
            return Err(Error::input("judge_off", "the judge is turned off"));
        }
        let model = context.model(None, Task::Judge)?;
        let own = (0..judge::picture_count(call.task)).map(|index| Input {
            role: Role::Reference,
            file: Id::slug(&format!("judged-{index}")),
            slot: self.slot.clone(),
            hash: None,
            span: None,
            words: None,
        });
        let references = call.inputs.iter().take(8).map(|input| Input { role: Role::Reference, ..input.clone() });
        let (prompt, options) =
            judge::question(call.task, &self.ask.prompt, self.narration.as_deref(), references.len());
        let judge = calls::price(
            Call::new(&model, Task::Judge, prompt, options, own.chain(references).collect()),
            &model,
            self.ask.frame,
            self.ceiling,
        )?;
        calls::bound(&judge).map(|_| Some(judge))
    }
}

/// Even pieces of at most `longest_s`, each ending at the quietest moment near its end.
fn split(duration_s: f64, longest_s: f64, levels: Option<&Levels>) -> Vec<Range<f64>> {
    let leeway_s = (longest_s * 0.08).min(10.0);
    let count = if duration_s <= longest_s { 1 } else { (duration_s / (longest_s - 2.0 * leeway_s)).ceil() as usize };
    let edge = |index: usize| {
        let nominal = duration_s * index as f64 / count as f64;
        let Some(levels) = levels.filter(|_| index > 0 && index < count) else { return nominal };
        let hops = ((nominal - leeway_s) / HOP_S) as usize..((nominal + leeway_s) / HOP_S) as usize;
        let loudness = |hop: &usize| levels.envelope.iter().skip(hop.saturating_sub(10)).take(20).sum::<f32>();
        hops.min_by(|a, b| loudness(a).total_cmp(&loudness(b))).map_or(nominal, |hop| hop as f64 * HOP_S)
    };
    (0..count).map(|index| edge(index)..edge(index + 1)).collect()
}
