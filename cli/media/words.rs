//! Spoken words and when they are said.

use std::ops::Range;

use icu_segmenter::LineSegmenter;
use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Word {
    pub text: String,
    #[serde(deserialize_with = "milliseconds")]
    pub start_ms: u64,
    #[serde(deserialize_with = "milliseconds")]
    pub end_ms: u64,
    /// The last word of a subtitle cue.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ends_line: bool,
    /// Whether a space follows, where the text that it came from differs from its script's habit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub space_after: Option<bool>,
}

/// Other tools write fractions of a millisecond.
fn milliseconds<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    f64::deserialize(deserializer).map(|value| value.round().min(1e12) as u64)
}

impl Word {
    pub fn new(text: &str, seconds: Range<f64>) -> Self {
        let milliseconds = |seconds: f64| (seconds * 1000.0).round() as u64;
        let (start_ms, end_ms) = (milliseconds(seconds.start), milliseconds(seconds.end.max(seconds.start)));
        Self { text: text.trim().into(), start_ms, end_ms, ends_line: false, space_after: None }
    }

    pub fn start_s(&self) -> f64 {
        self.start_ms as f64 / 1000.0
    }

    pub fn end_s(&self) -> f64 {
        self.end_ms as f64 / 1000.0
    }

    pub fn delayed(&self, seconds: f64) -> Self {
        Self {
            ends_line: self.ends_line,
            space_after: self.space_after,
            ..Self::new(&self.text, self.start_s() + seconds..self.end_s() + seconds)
        }
    }
}

/// Chinese, Japanese, Thai and their neighbours put no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c as u32, 0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x2E80..=0x9FFF | 0xF900..=0xFAFF
        | 0xFF00..=0xFF9F | 0x20000..=0x3FFFF)
}

/// Splits at spaces, and in scripts that have none wherever a line may break.
pub fn split(text: &str) -> Vec<&str> {
    let pieces = text.split_whitespace().flat_map(|chunk| {
        if !chunk.chars().any(is_unspaced) {
            return vec![chunk];
        }
        let breaks: Vec<usize> = LineSegmenter::new_lstm(Default::default()).segment_str(chunk).collect();
        breaks.windows(2).map(|pair| &chunk[pair[0]..pair[1]]).collect()
    });
    pieces.collect()
}

fn usually_spaced(word: &str, next: &str) -> bool {
    !(word.ends_with(is_unspaced) && next.starts_with(is_unspaced))
}

/// Notes on `timed` where `pieces`, which [`split`] cut from one text, were spaced unusually.
pub fn keep_spacing(pieces: &[&str], mut timed: Vec<Word>) -> Vec<Word> {
    for (pair, word) in pieces.windows(2).zip(&mut timed) {
        let spaced = pair[0].as_ptr().addr() + pair[0].len() != pair[1].as_ptr().addr();
        word.space_after = Some(spaced).filter(|spaced| *spaced != usually_spaced(pair[0], pair[1]));
    }
    timed
}

/// Puts words back together as `shown` writes them, with `joint` where no space goes. Also gives each one's bytes.
pub fn join(words: &[Word], shown: impl Fn(&str) -> String, joint: &str) -> (String, Vec<Range<usize>>) {
    let (mut text, mut places) = (String::new(), Vec::new());
    for (index, word) in words.iter().enumerate() {
        let start = text.len();
        text += &shown(&word.text);
        places.push(start..text.len());
        if let Some(next) = words.get(index + 1) {
            text += if word.space_after.unwrap_or(usually_spaced(&word.text, &next.text)) { " " } else { joint };
        }
    }
    (text, places)
}

pub fn text_of(words: &[Word]) -> String {
    join(words, str::to_owned, "").0
}

/// A word without its case and punctuation, for comparing.
pub fn bare(word: &str) -> String {
    word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase().replace('’', "'")
}

fn without_closers(word: &str) -> &str {
    word.trim_end_matches(['"', '\'', '”', '’', '»', ')', '」'])
}

pub fn ends_sentence(word: &str) -> bool {
    let title = matches!(bare(word).as_str(), "mr" | "mrs" | "ms" | "dr" | "st" | "vs");
    !title && without_closers(word).ends_with(['.', '!', '?', '…', '。', '！', '？', '؟', '।'])
}

pub fn ends_phrase(word: &str) -> bool {
    ends_sentence(word) || without_closers(word).ends_with([',', ';', ':', '—', '–', '，', '、', '；', '،'])
}

/// Roughly how long a word takes to say, in letters.
fn weight(word: &str) -> f64 {
    let letters = word.chars().map(|c| match c {
        _ if c.is_numeric() || "$€£%&@".contains(c) => 5.0,
        '\u{2E80}'.. if c.is_alphabetic() => 3.0,
        _ if c.is_alphabetic() => 1.0,
        _ => 0.0,
    });
    letters.sum::<f64>() + 1.0
}

/// How long `text` takes at an ordinary pace, before anyone has said it.
pub fn estimate_seconds(text: &str) -> f64 {
    const LETTERS_PER_SECOND: f64 = 14.5;
    split(text).iter().map(|word| weight(word) / LETTERS_PER_SECOND + f64::from(ends_phrase(word)) * 0.15).sum()
}

/// Estimates when each word of `text` is said, given the stretches in which there is speech.
pub fn spread(text: &str, speech: &[Range<f64>]) -> Vec<Word> {
    let words = split(text);
    let mut timed = Vec::with_capacity(words.len());
    if !speech.is_empty() {
        place(&words, speech, &mut timed);
    }
    keep_spacing(&words, timed)
}

pub fn spread_over(text: &str, span: Range<f64>) -> Vec<Word> {
    spread(text, std::slice::from_ref(&span))
}

/// Pins the longest pause to the likeliest gap between words, then does the same on each side.
fn place(words: &[&str], speech: &[Range<f64>], timed: &mut Vec<Word>) {
    let total: f64 = words.iter().map(|word| weight(word)).sum();
    let shares = words.iter().scan(0.0, |sum, word| {
        *sum += weight(word);
        Some(*sum / total)
    });
    let pause = |index: &usize| (speech[*index].start - speech[index - 1].end, (*index).min(speech.len() - index));
    let longest = (1..speech.len()).max_by(|a, b| pause(a).partial_cmp(&pause(b)).unwrap_or(std::cmp::Ordering::Equal));
    let Some(longest) = longest.filter(|_| words.len() > 1) else {
        let (start, end) = (speech[0].start, speech[speech.len() - 1].end);
        let mut from = start;
        for (word, share) in words.iter().zip(shares) {
            let to = start + (end - start) * share;
            timed.push(Word::new(word, std::mem::replace(&mut from, to)..to));
        }
        return;
    };
    let spoken = |spans: &[Range<f64>]| spans.iter().map(|span| span.end - span.start).sum::<f64>();
    let (before, all) = (spoken(&speech[..longest]), spoken(speech));
    let pull = (0.25 + all / 20.0).min(2.0) * f64::from(pause(&longest).0 > 0.12);
    let misses = words
        .iter()
        .zip(shares)
        .map(|(word, share)| (share * all - before).abs() - pull * f64::from(ends_phrase(word)));
    let split =
        misses.take(words.len() - 1).enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1, |best| best.0 + 1);
    place(&words[..split], &speech[..longest], timed);
    place(&words[split..], &speech[longest..], timed);
}

/// Builds words from the times of their characters.
pub fn from_characters(characters: &[(String, Range<f64>)]) -> Vec<Word> {
    let text: String = characters.iter().map(|(character, _)| character.as_str()).collect();
    let by_byte: Vec<_> =
        characters.iter().flat_map(|(character, time)| std::iter::repeat_n(time, character.len())).collect();
    let pieces = split(&text);
    let timed = pieces.iter().map(|word| {
        let first = word.as_ptr().addr() - text.as_ptr().addr();
        Word::new(word, by_byte[first].start..by_byte[first + word.len() - 1].end)
    });
    keep_spacing(&pieces, timed.collect())
}

/// Groups words into lines of about `width` letters at most, breaking at phrases and pauses.
pub fn lines(words: &[Word], width: usize) -> Vec<&[Word]> {
    const PAUSE_MS: u64 = 500;
    let joined = |a: &Word, b: &Word| !a.ends_line && !ends_sentence(&a.text) && b.start_ms < a.end_ms + PAUSE_MS;
    words.chunk_by(joined).flat_map(|sentence| break_sentence(sentence, width)).collect()
}

/// Chooses the breaks that give the most even lines, preferring commas and avoiding a break
/// after a word that leans on the next.
fn break_sentence(words: &[Word], width: usize) -> Vec<&[Word]> {
    const LEANING: &[&str] =
        &["a", "an", "the", "of", "to", "in", "on", "at", "for", "with", "and", "or", "but", "my", "your", "our", "by"];
    let letters = |word: &Word| word.text.chars().map(|c| if c >= '\u{2E80}' { 2 } else { 1 }).sum::<usize>();
    // For each count of words: the least cost of setting them, and where their last line starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..=words.len() {
        let last = &words[end - 1].text;
        let break_cost = match () {
            () if end == words.len() || ends_phrase(last) => 0.0,
            () if LEANING.contains(&bare(last).as_str()) => 0.9,
            () => 0.3,
        };
        let (mut used, mut commas, mut choice) = (0, 0.0, (f64::MAX, 0));
        for start in (0..end).rev() {
            used += letters(&words[start]) + usize::from(start + 1 < end && !words[start].text.ends_with(is_unspaced));
            if used > width && start + 1 < end {
                break;
            }
            commas += f64::from(start + 1 < end && ends_phrase(&words[start].text));
            let slack = 1.0 - (used as f64 / width as f64).min(1.0);
            let cost = best[start].0 + slack * slack + break_cost + 0.5 * commas;
            if cost < choice.0 {
                choice = (cost, start);
            }
        }
        best.push(choice);
    }
    let ends: Vec<usize> = std::iter::successors(Some(words.len()), |end| (*end > 0).then(|| best[*end].1)).collect();
    ends.windows(2).rev().map(|pair| &words[pair[1]..pair[0]]).collect()
}
