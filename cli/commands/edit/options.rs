//! The arguments that several edits share.

use std::ops::RangeInclusive;

use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::calls::Context;
use crate::commands::{Report, project_and, seconds};
use crate::edit::mixing::Bed;
use crate::edit::{self, Bench, Framing, Made, Order, Stretch};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::media::encode::Quality;
use crate::media::limits;
use crate::scenario::{Aspect, Color, Fit};

const MAX_INPUTS: usize = 500;

#[derive(Args)]
pub struct Target {
    /// The project, and a slot or file
    #[arg(value_name = "[P] INPUT", required = true)]
    words: Vec<String>,
    /// The same as P
    #[arg(long, value_name = "P")]
    project: Option<Id>,
    /// The slot that gets the take [default: named after INPUT]
    #[arg(long)]
    slot: Option<Id>,
    /// Kept with the take in the log
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

/// What an edit takes besides its target and its own options.
#[derive(Default)]
pub struct Extras {
    pub music: Option<String>,
    pub captions: Option<String>,
    pub high: bool,
    /// It takes two or more inputs.
    pub joins: bool,
}

impl Target {
    /// `options` are logged, less those that were not given.
    pub fn edit(
        mut self,
        context: &Context,
        verb: &'static str,
        options: &impl Serialize,
        extras: Extras,
        work: impl FnOnce(&Bench) -> Result<Made>,
    ) -> Result<Report> {
        let (counts, rest) = match extras.joins {
            true => (2..=MAX_INPUTS, format!("2 to {MAX_INPUTS} slots or files")),
            false => (1..=1, "one slot or file".into()),
        };
        let mut inputs = self.words.split_off(usize::from(self.project.is_none()));
        if !counts.contains(&inputs.len()) {
            let usage = Error::input("usage", format!("give a project, as P or with --project P, and {rest}"));
            return Err(usage.hint(format!("ralphy {verb} --help")));
        }
        let (project, []) = project_and(context, self.project, self.words, &rest)?;
        inputs.extend(extras.music);
        let mut parameters = serde_json::to_value(options)?;
        parameters
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !matches!(value, Value::Null | Value::Bool(false))));
        let quality = if extras.high { Quality::High } else { Quality::Standard };
        let order =
            Order { verb, inputs, captions: extras.captions, slot: self.slot, quality, parameters, note: self.note };
        Report::new(&edit::run(context, &project, order, work)?)
    }
}

#[derive(Args, Serialize)]
pub struct Span {
    /// Seconds or M:SS [default: 0]
    #[arg(long, value_name = "TIME", value_parser = time)]
    start: Option<f64>,
    /// Seconds or M:SS [default: the end]
    #[arg(long, value_name = "TIME", value_parser = time)]
    end: Option<f64>,
    /// In place of --end
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "end")]
    duration: Option<f64>,
}

impl Span {
    pub fn stretch(&self) -> Stretch {
        let start_s = self.start.unwrap_or(0.0);
        Stretch { start_s, end_s: self.end.or(self.duration.map(|duration| start_s + duration)) }
    }

    /// For a trim, which would do nothing without one.
    pub fn given(&self) -> Result<Stretch> {
        let any = self.start.or(self.end).or(self.duration).map(|_| self.stretch());
        any.ok_or_else(|| Error::input("usage", "say what to keep").hint("give --start, --end or --duration"))
    }
}

#[derive(Args, Serialize)]
pub struct Shape {
    /// At the size that a cut has
    #[arg(long)]
    aspect: Option<Aspect>,
    /// In place of --aspect
    #[arg(long, value_name = "WxH", value_parser = size, conflicts_with = "aspect")]
    size: Option<(u32, u32)>,
    /// cover, contain or blur
    #[arg(long, value_parser = named::<Fit>)]
    fit: Option<Fit>,
    /// What a crop keeps, from 0 to 1
    #[arg(long, value_name = "X,Y", value_parser = focus)]
    focus: Option<[f64; 2]>,
    /// Behind the picture
    #[arg(long, value_parser = named::<Color>)]
    color: Option<Color>,
}

impl Shape {
    pub fn size(&self) -> Option<(u32, u32)> {
        self.size.or(self.aspect.map(Aspect::size))
    }

    pub fn clip_size(&self) -> Result<Option<(u32, u32)>> {
        match self.size() {
            Some((width, height)) if width.max(height) > limits::CLIP_SIDE => {
                Err(limits::clip_too_large().at("--size"))
            }
            Some((width, height)) if (width | height) % 2 == 1 => Err(Error::input(
                "bad_field",
                "--size: a clip's sides are even",
            )
            .hint(format!("use {}x{}", width + width % 2, height + height % 2))),
            size => Ok(size),
        }
    }

    pub fn framing(&self, usual: Fit) -> Framing {
        Framing { fit: self.fit.unwrap_or(usual), focus: self.focus.unwrap_or([0.5; 2]), ground: self.color }
    }
}

pub fn no_size() -> Error {
    Error::input("usage", "say what shape the result has").hint("give --aspect or --size")
}

#[derive(Args, Serialize)]
pub struct Music {
    /// It loops if it is short
    #[arg(long, value_name = "SLOT_OR_FILE")]
    #[serde(skip)]
    music: String,
    /// Louder or quieter than usual
    #[arg(long, value_name = "DB", value_parser = within(-60.0..=20.0), allow_negative_numbers = true)]
    gain_db: Option<f64>,
    /// Where in the music to start
    #[arg(long, value_name = "TIME", value_parser = time)]
    music_start: Option<f64>,
    /// Of the music
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    fade_in: Option<f64>,
    /// Of the music [default: up to 1.5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    fade_out: Option<f64>,
}

impl Music {
    pub fn extras(&self) -> Extras {
        Extras { music: Some(self.music.clone()), ..Extras::default() }
    }

    pub fn bed(&self) -> Bed {
        Bed {
            start_s: self.music_start.unwrap_or(0.0),
            gain_db: self.gain_db.unwrap_or(0.0),
            fade_in_s: self.fade_in.unwrap_or(0.05),
            fade_out_s: self.fade_out,
        }
    }
}

/// Seconds, `M:SS` or `H:MM:SS`.
pub fn time(text: &str) -> Result<f64, String> {
    let total = text.splitn(3, ':').try_fold(0.0, |total, part| Some(total * 60.0 + seconds(part).ok()?));
    total.ok_or("expected a time, such as 2.5 or 1:02.5".into())
}

pub fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let value = text.trim_end_matches('x').parse().ok().filter(|value| range.contains(value));
        value.ok_or(format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

/// `N` numbers with one of `separators` between each two.
pub fn numbers<T: std::str::FromStr, const N: usize>(text: &str, separators: &[char]) -> Option<[T; N]> {
    text.split(separators).map(|part| part.trim().parse().ok()).collect::<Option<Vec<T>>>()?.try_into().ok()
}

fn size(text: &str) -> Result<(u32, u32), String> {
    let sides = numbers(text, &['x', 'X', '×']).filter(|sides| !sides.contains(&0));
    sides.map(<(u32, u32)>::from).ok_or("expected pixels, such as 720x1280".into())
}

pub fn focus(text: &str) -> Result<[f64; 2], String> {
    let point = numbers(text, &[',']).filter(|point| point.iter().all(|share| (0.0..=1.0).contains(share)));
    point.ok_or("expected two numbers from 0 to 1, such as 0.5,0.3".into())
}

/// A value as the scenario writes it.
pub fn named<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|error| error.to_string())
}
