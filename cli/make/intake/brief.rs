//! What can be read from an English brief with no model.

use serde_json::Value;

use crate::plan::{mentions, spaced};

const MOST_WORDS: usize = 7;
const PLATFORMS: [(&str, &str); 5] =
    [("tiktok", "tiktok"), ("reels", "reels"), ("reel", "reels"), ("instagram", "reels"), ("shorts", "shorts")];
const SHAPES: [(&str, &str); 6] = [
    ("9:16", "9:16"),
    ("4:5", "4:5"),
    ("1:1", "1:1"),
    ("16:9", "16:9"),
    ("square video", "1:1"),
    ("widescreen", "16:9"),
];
/// Words after which a brief names its subject, and words that end the name.
const LEADS: [&str; 8] = ["about", "for", "of", "on", "from", "promoting", "explaining", "explain"];
const STOPS: [&str; 14] = [
    "about", "for", "from", "with", "that", "which", "using", "aimed", "on", "showing", "where", "to", "works", "work",
];

pub struct Brief {
    pub subject: Option<String>,
    /// What follows "how to".
    pub task: Option<String>,
    pub settings: Vec<(&'static str, Value)>,
}

/// The words up to the end of the phrase, as the video would say them.
fn phrase(words: &[&str], stops: &[&str]) -> Option<String> {
    let ends = |word: &&str| word.ends_with([',', '.', ';', ':', '!', '?', ')']);
    let clause = words.split_inclusive(ends).next()?;
    let kept = clause.iter().take_while(|word| !stops.contains(word) && !word.starts_with(['(', '-', '–', '—']));
    let kept: Vec<&str> = kept.map(|word| if *word == "my" { "our" } else { word }).collect();
    let text = kept.join(" ").trim_matches(|c: char| ",.;:!?)\"“”".contains(c)).to_owned();
    let is_platform = PLATFORMS.iter().any(|(word, _)| mentions(&text, word)) && kept.len() <= 2;
    ((1..=MOST_WORDS).contains(&kept.len()) && !is_platform && !text.is_empty()).then_some(text)
}

impl Brief {
    pub fn read(text: &str) -> Self {
        let words: Vec<&str> =
            text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().split_whitespace().collect();
        let after = |index: usize| &words[index + 1..];
        let how_to =
            (1..words.len()).find(|index| words[*index] == "to" && words[index - 1].eq_ignore_ascii_case("how"));
        let task = how_to.and_then(|index| phrase(after(index), &["using", "aimed", "for"]));
        let object = how_to.and_then(|index| phrase(words.get(index + 2..)?, &STOPS));
        let leads = (0..words.len()).filter(|index| LEADS.contains(&words[*index].to_lowercase().as_str()));
        let led = leads.filter_map(|index| phrase(after(index), &STOPS)).next();
        let subject = object.or(led).map(|subject| subject.trim_start_matches("how ").to_owned());
        let first = |pairs: &[(&str, &'static str)]| {
            pairs.iter().find(|(word, _)| mentions(text, word)).map(|(_, value)| *value)
        };
        let platforms = PLATFORMS.iter().filter(|(word, _)| mentions(text, word)).map(|(_, name)| *name);
        // Of several platforms, only the universal safe zone suits all.
        let platform = first(&PLATFORMS).filter(|first| platforms.clone().all(|name| name == *first));
        let settings = [("platform", platform), ("aspect", first(&SHAPES))];
        Self {
            subject,
            task,
            settings: settings.into_iter().filter_map(|(name, value)| Some((name, value?.into()))).collect(),
        }
    }
}

/// The length in "a 20 s ad", "20s" or "a 20-second ad".
pub fn target_seconds(brief: &str) -> Option<f64> {
    let text = spaced(brief);
    let words: Vec<&str> = text.split_whitespace().chain([""]).collect();
    let stated = words.windows(2).filter_map(|pair| {
        let unit = pair[0].trim_start_matches(|c: char| c.is_ascii_digit());
        let count: f64 = pair[0][..pair[0].len() - unit.len()].parse().ok()?;
        ["s", "sec", "secs", "second", "seconds"]
            .contains(&if unit.is_empty() { pair[1] } else { unit })
            .then_some(count)
    });
    stated.into_iter().find(|seconds| (3.0..=600.0).contains(seconds))
}
