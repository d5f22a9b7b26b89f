//! Has a text model write a remix's pictures and narration.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;

use super::{Remix, ask};
use crate::calls::Context;
use crate::error::{Error, Result, excerpt};
use crate::generate::{self, Request};
use crate::id::Id;
use crate::media::words;
use crate::money::Usd;
use crate::plan::Ask;
use crate::providers::Task;
use crate::textfile;
use crate::workspace::Project;
use crate::workspace::refs::Shelved;

const MAX_BEATS: usize = 120;
/// This many words in a row are a quotation, not a coincidence.
const QUOTED_WORDS: usize = 5;
/// Voices differ in pace, and narration that overruns is refused.
const FILLED: f64 = 0.85;
const WORDS_PER_SECOND: f64 = 2.0;

impl Remix {
    /// Gives what was left out of the model's narration, and why.
    pub fn write(
        &mut self,
        context: &Context,
        project: &Project,
        reference: &Shelved,
        topic: &str,
        model: Option<String>,
        ceiling: Option<Usd>,
    ) -> Result<Vec<String>> {
        if self.beats.len() > MAX_BEATS {
            return Err(
                Error::input("too_large", format!("--write takes {MAX_BEATS} shots at most")).hint("leave out --write")
            );
        }
        let room_s = self.duration_s() * FILLED;
        let outline: Vec<_> = self.beats.iter().map(|beat| json!([beat.id, beat.duration_s, beat.prompt])).collect();
        // It is never shown the reference's words, but may know a famous script.
        let prompt = format!(
            "Write a short video about {}.\nIts scenes, each with its id, its seconds and a shot to take the framing from: {}\n\
             Open in the manner of this hook: {}\nUnder each scene's id, write the prompt for a still picture with no \
             writing, logo or real person in it. In narration, write at most {} words in the topic's language to be spoken \
             over all scenes, the first sentence of 10 words at most. State no fact that the topic does not give.",
            json!(topic),
            json!(outline),
            json!(
                reference
                    .record
                    .analysis
                    .as_ref()
                    .and_then(|analysis| analysis.hook.as_deref())
                    .unwrap_or("a surprise")
            ),
            (room_s * WORDS_PER_SECOND).ceil(),
        );
        let fields: Vec<String> =
            self.beats.iter().map(|beat| beat.id.to_string()).chain(["narration".into()]).collect();
        let ask = Ask {
            model,
            options: ask::options("You write original short videos.", &fields),
            ..Ask::new(Task::Text, &prompt)
        };
        let request = Request { ceiling, ..Request::new(&Id::slug("remix-script"), ask, Vec::new()) };
        let mut answer: BTreeMap<String, String> =
            textfile::parse_json(&generate::answer(context, project, &request)?.1)?;
        answer.retain(|_, text| !text.trim().is_empty());
        for beat in &mut self.beats {
            beat.prompt = answer.get(&*beat.id).map_or(beat.prompt.clone(), |prompt| excerpt(prompt, 1500));
        }
        let theirs: Vec<String> =
            reference.words_in(&(0.0..f64::MAX)).iter().map(|word| words::bare(&word.text)).collect();
        let (kept, dropped) = our_own(answer.get("narration").map_or("", String::as_str), &theirs, room_s);
        self.narration = Some(kept.join(" ")).filter(|text| !text.is_empty());
        Ok(dropped)
    }
}

/// The sentences that quote nothing of `theirs` and fit in `room_s`, and a note on each of the others.
fn our_own(text: &str, theirs: &[String], mut room_s: f64) -> (Vec<String>, Vec<String>) {
    let quotations: HashSet<&[String]> = theirs.windows(QUOTED_WORDS).collect();
    let said = words::spread_over(text, 0.0..1.0);
    let bare: Vec<String> = said.iter().map(|word| words::bare(&word.text)).collect();
    // A quotation can run across short sentences.
    let mut quoted = vec![false; said.len()];
    for (at, _) in bare.windows(QUOTED_WORDS).enumerate().filter(|(_, run)| quotations.contains(run)) {
        quoted[at..at + QUOTED_WORDS].fill(true);
    }
    let (mut kept, mut dropped, mut quoted) = (Vec::new(), Vec::new(), quoted.into_iter());
    for sentence in said.split_inclusive(|word| words::ends_sentence(&word.text)) {
        let text = words::text_of(sentence);
        if quoted.by_ref().take(sentence.len()).filter(|quoted| *quoted).count() > 0 {
            dropped.push(format!("“{text}” repeats the reference's words"));
            continue;
        }
        room_s -= words::estimate_seconds(&text);
        if room_s < 0.0 { dropped.push(format!("“{text}” does not fit")) } else { kept.push(text) }
    }
    (kept, dropped)
}
