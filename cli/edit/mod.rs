//! Cuts and converts footage, sound and pictures. Each edit reads slots or files and makes a new take.

pub mod footage;
mod input;
mod keep;
mod key;
pub mod mixing;
pub mod picture;
mod recode;
pub mod silence;
pub mod sound;
mod speech;

use std::ops::Range;
use std::path::PathBuf;

use input::Input;
pub use keep::Edited;
pub use key::Keying;
pub use recode::Framing;
use serde_json::Value;

use crate::calls::Context;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::id::Id;
use crate::media::MediaInfo;
use crate::media::encode::Quality;
use crate::parallel;
use crate::workspace::{Manifest, Project, Scratch};

/// An edit as it was asked for.
pub struct Order {
    /// As typed, such as `video trim`.
    pub verb: &'static str,
    /// Slots or files. The first is the one that is edited.
    pub inputs: Vec<String>,
    /// The timed words of the first input, in place of those that would be found.
    pub captions: Option<String>,
    pub slot: Option<Id>,
    pub quality: Quality,
    pub parameters: Value,
    pub note: Option<String>,
}

/// What an edit works with.
pub struct Bench<'a> {
    context: &'a Context,
    project: &'a Project,
    manifest: Manifest,
    survey: Option<Survey>,
    scratch: Scratch,
    inputs: Vec<Input>,
    captions: Option<Input>,
    quality: Quality,
}

/// A stretch of an input. The result plays its pieces one after another.
#[derive(Clone)]
struct Piece {
    input: usize,
    span: Range<f64>,
    speed: f64,
}

impl Piece {
    /// The first input, with its timing unchanged.
    const WHOLE: Self = Self::of(0, 0.0..f64::MAX);

    const fn of(input: usize, span: Range<f64>) -> Self {
        Self { input, span, speed: 1.0 }
    }

    fn length_s(&self) -> f64 {
        (self.span.end - self.span.start) / self.speed
    }
}

/// A finished file in the scratch folder.
pub struct Made {
    file: PathBuf,
    info: MediaInfo,
    /// Where its speech comes from. Empty if it can have none.
    pieces: Vec<Piece>,
    /// Ends the default slot's name, if the result is not a new version of its input.
    suffix: Option<&'static str>,
    /// For the report and the log.
    details: Value,
}

impl Made {
    fn new(file: PathBuf, info: MediaInfo, pieces: Vec<Piece>) -> Self {
        Self { file, info, pieces, suffix: None, details: serde_json::json!({}) }
    }

    fn named(self, suffix: &'static str) -> Self {
        Self { suffix: Some(suffix), ..self }
    }
}

/// The part of a source that an edit is asked to keep.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start_s: f64,
    pub end_s: Option<f64>,
}

impl Stretch {
    fn within(self, duration_s: f64) -> Result<Range<f64>> {
        let Self { start_s, end_s } = self;
        if end_s.is_some_and(|end_s| end_s <= start_s) {
            return Err(Error::input("bad_field", "the end is not after the start").hint("raise --end or --duration"));
        }
        if start_s >= duration_s {
            return Err(past_the_end(start_s, duration_s));
        }
        Ok(start_s..end_s.unwrap_or(duration_s).min(duration_s))
    }
}

fn past_the_end(time_s: f64, duration_s: f64) -> Error {
    Error::input("bad_field", format!("{time_s} s is past the end, at {duration_s:.2} s"))
        .hint("choose an earlier moment")
}

pub fn run(
    context: &Context,
    project: &Project,
    order: Order,
    work: impl FnOnce(&Bench) -> Result<Made>,
) -> Result<Edited> {
    let (manifest, scratch) = (project.manifest()?, project.workspace.scratch()?);
    let open = |(index, name): (usize, &String)| {
        Input::open(context, project, &manifest, name, scratch.path(format!("input-{index}")))
    };
    let inputs = order.inputs.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
    let captions = order.captions.as_ref().map(|name| open((inputs.len(), name))).transpose()?;
    // Only a take has a place in the scenario, and a scenario that is being written must not stop an edit.
    let survey = inputs.iter().any(|input| input.take.is_some()).then(|| Survey::if_any(project).ok()?).flatten();
    let bench = Bench { context, project, manifest, survey, scratch, inputs, captions, quality: order.quality };
    bench.captions.iter().try_for_each(|captions| captions.words().map(drop))?;
    // Starting ffprobe takes as long as a small edit does, so what can begin without it does.
    let (vetted, made) =
        parallel::both(|| bench.inputs.iter().try_for_each(|input| input.vet(project)), || work(&bench));
    bench.keep(order, vetted.and(made)?)
}

impl Bench<'_> {
    fn source(&self) -> &Input {
        &self.inputs[0]
    }

    /// Fails on Ctrl-C, or once an input has been refused.
    fn check(&self) -> Result<()> {
        self.inputs.iter().find_map(Input::refusal).map_or_else(|| self.context.progress.check(), Err)
    }

    fn holds_generated_material(&self) -> bool {
        self.inputs.iter().any(|input| input.generated)
    }
}
