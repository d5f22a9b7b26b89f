//! The keyless models. They cost nothing and take the same path as any other.

mod bed;
mod card;
pub mod voice;

use super::{Call, Failure, Files, Provider, Reply, Role, Sent, Task, save_words, unsupported};
use crate::error::{Error, Result};
use crate::media::sound::Levels;
use crate::media::{Track, still, words};
use crate::parallel;

pub const NAME: &str = "local";
pub const CARD: &str = "local/card";
pub const VOICE: &str = "local/voice";
pub const BED: &str = "local/bed";
pub const WORDS: &str = "local/words";

pub struct Local;

impl Provider for Local {
    fn check(&self, call: &Call) -> Result<()> {
        match call.task {
            Task::Image => card::check(call),
            Task::Voiceover => voice::Engine::choose(&call.options).map(drop),
            _ => Ok(()),
        }
    }

    fn endpoint(&self, call: &Call) -> String {
        call.model.clone()
    }

    fn send(&self, call: &Call, files: &Files) -> Result<Sent, Failure> {
        let mut reply = Reply::default();
        match call.task {
            Task::Image => files.save(still::png(&card::draw(call)?)?)?,
            Task::Music => files.save(bed::play(call)?)?,
            Task::Voiceover => {
                let engine = voice::Engine::choose(&call.options)?;
                reply.words = Some(engine.speak(&call.prompt, call.options.speed.unwrap_or(1.0), &files.out)?);
                reply = reply.with("engine", engine.to_string());
            }
            Task::Captions => {
                let known = call.inputs(Role::Audio).find_map(|input| input.words.clone());
                let estimated = || {
                    Ok::<_, Error>(words::spread(
                        &call.prompt,
                        &Levels::at(Track::only(&files.audio(call)?), 16_000, 1)?.spans(0.12),
                    ))
                };
                reply = reply.with("timings", if known.is_some() { "from the voice take" } else { "estimated" });
                save_words(&known.map_or_else(estimated, Ok)?, files)?;
            }
            _ => return Err(unsupported(call).into()),
        }
        Ok(Sent::Done(reply))
    }

    fn verify(&self) -> Result<String> {
        voice::Engine::choose(&Default::default()).map(|engine| engine.to_string())
    }

    fn concurrency(&self, _: Task) -> Option<usize> {
        Some(parallel::cores())
    }
}

/// The same request always gives the same design.
fn chance(call: &Call) -> fastrand::Rng {
    let hash = crate::hash::Hash::of(&(&call.prompt, call.options.seed));
    fastrand::Rng::with_seed(u64::from_str_radix(&hash.as_str()[..16], 16).unwrap_or_default())
}
