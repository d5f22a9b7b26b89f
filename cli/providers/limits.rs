//! Fits a request to what a model sells, before anything is paid.

use super::{Call, Model, Role, Task};
use crate::error::{Error, Result};
use crate::scenario::{Aspect, ratio};

const MAX_PROMPT_CHARACTERS: usize = 400_000;
const MAX_REFERENCES: usize = 16;
/// Cropping from a shape further off than this would lose too much of the picture.
const NEAR_ASPECT: f64 = 1.45;
const IMAGE_ASPECTS: &[&str] = &[
    "1:1", "1:2", "1:4", "1:8", "2:1", "2:3", "3:2", "3:4", "4:1", "4:3", "4:5", "5:4", "8:1", "9:16", "16:9",
    "9:19.5", "19.5:9", "9:20", "20:9", "9:21", "21:9",
];
const VIDEO_ASPECTS: &[&str] = &["16:9", "9:16", "1:1", "4:3", "3:4", "3:2", "2:3", "21:9", "9:21"];

impl Model {
    fn refuse<T>(&self, why: String) -> Result<T> {
        Err(Error::input("over_limit", format!("{} {why}", self.id))
            .hint(format!("ralphy models list --kind {}", self.kind)))
    }

    fn one_of(&self, what: &str, asked: &str, offered: &[String]) -> Result<String> {
        match offered.iter().find(|value| value.eq_ignore_ascii_case(asked)) {
            Some(value) => Ok(value.clone()),
            None => self.refuse(format!("has no {what} {asked}, only {}", offered.join(", "))),
        }
    }

    /// The longest clip or track that it makes.
    pub fn longest_s(&self) -> Option<f64> {
        let listed = self.limits.durations.iter().flatten().max().map(|seconds| f64::from(*seconds));
        listed.or(self.limits.seconds.map(|(_, longest)| longest))
    }

    /// Checks `call` and makes its defaults explicit. `frame` is the aspect of the video it is for.
    pub fn conform(&self, call: &mut Call, frame: Aspect) -> Result<()> {
        let limits = &self.limits;
        let (length, longest) =
            (call.full_prompt().chars().count(), limits.characters.unwrap_or(MAX_PROMPT_CHARACTERS));
        if length > longest {
            return self.refuse(format!("takes {longest} characters at most, and this has {length}"));
        }
        let (references, most) = (call.inputs(Role::Reference).count(), limits.references.unwrap_or(MAX_REFERENCES));
        if references > most {
            return self.refuse(format!("takes {most} references at most, not {references}"));
        }
        if call.options.seed.is_some() && limits.seed == Some(false) {
            return self.refuse("takes no seed".into());
        }
        match call.task {
            Task::Image => self.conform_picture(call, frame, IMAGE_ASPECTS, "2K"),
            Task::Video => {
                self.conform_picture(call, frame, VIDEO_ASPECTS, "720p").and_then(|()| self.conform_clip(call))
            }
            Task::Music | Task::Sfx => {
                let (shortest, longest) = limits.seconds.unwrap_or((0.0, f64::MAX));
                let seconds = call.options.duration_s.unwrap_or(if call.task == Task::Music { 30.0 } else { 2.0 });
                call.options.duration_s = Some(seconds.max(shortest));
                if seconds > longest {
                    self.refuse(format!("makes {longest} s at most, not {seconds}"))
                } else {
                    Ok(())
                }
            }
            Task::Text | Task::Judge => {
                call.options.max_tokens.get_or_insert(4096);
                Ok(())
            }
            Task::Voiceover if call.options.voice.is_none() && !call.is_local() => {
                let list = format!("ralphy voice list --model {}", self.id);
                Err(Error::input("no_voice", "no voice is chosen").hint(format!(
                    "run `{list}`, then pass --voice ID, set `voice` in the scenario, or `ralphy config set voice ID`"
                )))
            }
            _ => Ok(()),
        }
    }

    fn conform_picture(
        &self,
        call: &mut Call,
        frame: Aspect,
        usual_aspects: &[&str],
        usual_resolution: &str,
    ) -> Result<()> {
        let (limits, options) = (&self.limits, &mut call.options);
        let aspects =
            limits.aspects.clone().unwrap_or_else(|| usual_aspects.iter().map(|aspect| (*aspect).into()).collect());
        let asked = options.aspect.clone().unwrap_or_else(|| {
            let distance = |aspect: &&String| Some((ratio(aspect)? / ratio(&frame.to_string())?).ln().abs());
            let near = aspects
                .iter()
                .filter_map(|aspect| Some((distance(&aspect)?, aspect)))
                .filter(|(off, _)| *off < NEAR_ASPECT.ln());
            near.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(frame.to_string(), |(_, aspect)| aspect.clone())
        });
        options.aspect = Some(self.one_of("aspect", &asked, &aspects)?);
        options.resolution = match (&options.resolution, &limits.resolutions) {
            (Some(asked), Some(offered)) => Some(self.one_of("resolution", asked, offered)?),
            (None, Some(offered)) => {
                offered.iter().find(|offer| *offer == usual_resolution).or(offered.first()).cloned()
            }
            (None, None) if call.task == Task::Video => Some(usual_resolution.into()),
            (asked, None) => asked.clone(),
        };
        Ok(())
    }

    fn conform_clip(&self, call: &mut Call) -> Result<()> {
        let limits = &self.limits;
        if let Some(input) =
            call.inputs.iter().find(|input| limits.frames.as_ref().is_some_and(|frames| !frames.contains(&input.role)))
        {
            return self
                .refuse(format!("takes no {} frame", if input.role == Role::LastFrame { "last" } else { "first" }));
        }
        if *call.options.audio.get_or_insert(false) && limits.audio == Some(false) {
            return self.refuse("makes no sound".into());
        }
        let asked = call.options.duration_s.unwrap_or(5.0);
        let whole = (asked - 1e-6).ceil() as u32;
        let sold = match &limits.durations {
            Some(durations) => durations.iter().copied().filter(|seconds| *seconds >= whole).min(),
            None => Some(whole),
        };
        match sold {
            Some(seconds) => call.options.duration_s = Some(seconds.into()),
            None => return self.refuse(format!("makes {} s at most, not {asked}", self.longest_s().unwrap_or(0.0))),
        }
        Ok(())
    }
}
