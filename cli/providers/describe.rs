//! A model's price and limits in a few words.

use super::catalogue::Limits;
use super::{Call, Model, Role, Task};
use crate::id::Id;
use crate::money::Usd;
use crate::scenario::{Aspect, Options};

impl Model {
    /// Worked out by quoting a typical call, so that it cannot disagree with what is charged.
    pub fn price_summary(&self) -> String {
        let quote = |prompt: &str, options: Options| {
            let mut call = Call::new(self, self.kind, prompt.into(), options, Vec::new());
            let fits = [Aspect::Tall, Aspect::Wide].into_iter().any(|frame| self.conform(&mut call, frame).is_ok());
            self.quote(&mut call);
            Some((call.estimate_usd.filter(|_| fits)?, call.options))
        };

        let lasting = |seconds: f64| Options { duration_s: Some(seconds), ..Options::default() };
        let summary = match self.kind {
            _ if self.price.len() == 1 && self.price.get("call").and_then(Usd::from_json) == Some(Usd::ZERO) => {
                Some("free".into())
            }
            Task::Image => quote("", Options::default()).map(|(usd, _)| format!("{usd} a picture")),
            Task::Video => {
                let rate = |audio| {
                    quote("", Options { audio: Some(audio), ..lasting(5.0) }).map(|(usd, sold)| {
                        (usd.times(1, sold.duration_s.unwrap_or(1.0) as u64).for_reading(), sold.resolution)
                    })
                };
                rate(false).map(|(silent, resolution)| {
                    let with_sound =
                        rate(true).filter(|(usd, _)| *usd != silent).map(|(usd, _)| format!(", {usd} with sound"));
                    format!("{silent}/s at {}{}", resolution.unwrap_or_default(), with_sound.unwrap_or_default())
                })
            }
            Task::Voiceover => quote(&"a".repeat(1000), Options { voice: Some(String::new()), ..Options::default() })
                .map(|(usd, _)| format!("{usd} for 1000 characters")),
            Task::Music | Task::Sfx => quote("", lasting(10.0)).map(|(usd, _)| format!("{} a minute", usd.times(6, 1))),
            Task::Captions => quote("", lasting(3600.0)).map(|(usd, _)| format!("{usd} an hour")),
            _ => {
                let million = |unit: &str| Some(Usd::from_json(self.price.get(unit)?)?.times(1_000_000, 1));
                million("input_token")
                    .zip(million("output_token"))
                    .map(|(input, output)| format!("{input} in, {output} out for a million tokens"))
            }
        };
        summary.unwrap_or("unknown".into())
    }
}

impl Call {
    pub fn new(model: &Model, task: Task, prompt: String, options: Options, inputs: Vec<super::Input>) -> Self {
        Self {
            provider: Id::slug(&model.provider),
            model: model.id.clone(),
            task,
            prompt,
            options,
            inputs,
            estimate_usd: None,
            bound_usd: None,
        }
    }
}

impl Limits {
    pub fn summary(&self) -> String {
        let durations = self.durations.as_ref().map(|all| match (all.iter().min(), all.iter().max()) {
            (Some(low), Some(high)) if (high - low) as usize + 1 == all.len() => format!("{low}-{high} s"),
            _ => format!("{} s", all.iter().map(u32::to_string).collect::<Vec<_>>().join("/")),
        });
        let frames = self.frames.as_ref().map(|frames| {
            match (frames.contains(&Role::FirstFrame), frames.contains(&Role::LastFrame)) {
                (true, true) => "first and last frame".into(),
                (true, false) => "first frame".into(),
                _ => "no first frame".into(),
            }
        });
        let parts = [
            durations,
            self.seconds.map(|(_, longest)| format!("{longest} s a call")),
            self.resolutions.as_ref().map(|all| all.join("/")),
            self.aspects.as_ref().filter(|all| all.len() <= 3).map(|all| all.join(" ")),
            frames,
            self.references.map(|most| format!("{most} references")),
            self.characters.map(|most| format!("{most} characters")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
