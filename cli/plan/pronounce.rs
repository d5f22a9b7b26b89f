//! `say`: words that are pronounced one way and captioned another.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::media::words::{self, Word};

/// A line as it is sent to be spoken.
pub struct Spoken {
    pub text: String,
    /// Each stretch of `text` that was respelt, and how it was written.
    swaps: Vec<(Range<usize>, String)>,
}

fn offset(part: &str, whole: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// The end of `phrase` if it starts `text` as whole words, in any letter case.
fn match_at_start(text: &str, phrase: &str) -> Option<usize> {
    let end = text.char_indices().nth(phrase.chars().count()).map_or(text.len(), |(end, _)| end);
    let runs_on = text[end..].starts_with(is_inside_word) && phrase.ends_with(is_inside_word);
    (text[..end].to_lowercase() == phrase.to_lowercase() && !runs_on).then_some(end)
}

fn is_inside_word(c: char) -> bool {
    c.is_alphanumeric() && !words::is_unspaced(c)
}

impl Spoken {
    pub fn of(written: &str, say: &BTreeMap<String, String>) -> Self {
        let (mut spoken, mut rest) = (Self { text: String::new(), swaps: Vec::new() }, written);
        let mut in_word = false;
        while let Some(next) = rest.chars().next() {
            let matches = say.iter().filter(|_| !(in_word && is_inside_word(next)));
            let longest = matches.filter_map(|(phrase, sound)| Some((match_at_start(rest, phrase)?, sound))).max();
            let (taken, left) = rest.split_at(longest.map_or(next.len_utf8(), |(end, _)| end));
            let start = spoken.text.len();
            spoken.text += longest.map_or(taken, |(_, sound)| sound.trim());
            spoken.swaps.extend(longest.map(|_| (start..spoken.text.len(), taken.to_owned())));
            (rest, in_word) = (left, taken.ends_with(is_inside_word));
        }
        spoken
    }

    /// From 0 to 1: how like the line these words are.
    pub fn likeness(&self, heard: &[Word]) -> f64 {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        strsim::normalized_levenshtein(&letters(&self.text), &letters(&words::text_of(heard)))
    }

    /// `heard`, with each respelt phrase as it was written, over the time in which it was said.
    pub fn written(&self, mut heard: Vec<Word>) -> Vec<Word> {
        if self.swaps.is_empty() {
            return heard;
        }
        let pieces = words::split(&self.text);
        let span =
            |index: usize| offset(pieces[index], &self.text)..offset(pieces[index], &self.text) + pieces[index].len();
        let gaps = matching_gaps(&pieces, &heard);
        let is_respelt = |index: &usize| self.swaps.iter().any(|(swap, _)| overlaps(swap, &span(*index)));
        let respelt: Vec<usize> = (0..pieces.len()).filter(is_respelt).collect();
        for run in respelt.chunk_by(|a, b| a + 1 == *b).rev() {
            let (first, last) = (run[0], run[run.len() - 1]);
            let (Some(from), Some(to)) = (gaps[first], gaps[last + 1]) else { continue };
            // Any more, and the speaker has said something else there too.
            if from < to && to - from <= run.len() + 2 {
                let line = self.as_written(span(first).start..span(last).end);
                let timed = words::spread_over(&line, heard[from].start_s()..heard[to - 1].end_s());
                heard.splice(from..to, timed);
            }
        }
        heard
    }

    fn as_written(&self, bytes: Range<usize>) -> String {
        let mut line = self.text[bytes.clone()].to_owned();
        for (swap, written) in self.swaps.iter().rev().filter(|(swap, _)| overlaps(swap, &bytes)) {
            line.replace_range(swap.start - bytes.start..swap.end - bytes.start, written);
        }
        line
    }
}

fn overlaps(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// For each gap between the words of a script, ends included, the same gap among the words heard.
fn matching_gaps(script: &[&str], heard: &[Word]) -> Vec<Option<usize>> {
    let ours: Vec<String> = script.iter().map(|word| words::bare(word)).collect();
    let theirs: Vec<String> = heard.iter().map(|word| words::bare(&word.text)).collect();
    let mut gaps = vec![None; script.len() + 1];
    (gaps[0], gaps[script.len()]) = (Some(0), Some(heard.len()));
    for step in capture_diff_slices(Algorithm::Myers, &ours, &theirs) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            (0..=len).for_each(|word| gaps[old_index + word] = Some(new_index + word));
        }
    }
    gaps
}
