//! Finds a name or a phrase in a text, as whole words and in any letter case.

use std::collections::BTreeSet;

use crate::media::words::is_unspaced;

/// Lower-case words with a space on both sides of each. In scripts without spaces each letter is a word.
pub fn spaced(text: &str) -> String {
    let mut spaced = String::from(" ");
    for c in text.to_lowercase().chars().chain([' ']) {
        if (is_unspaced(c) || !c.is_alphanumeric()) && !spaced.ends_with(' ') {
            spaced.push(' ');
        }
        if c.is_alphanumeric() {
            spaced.push(c);
            spaced.extend(is_unspaced(c).then_some(' '));
        }
    }
    spaced
}

pub fn mentions(text: &str, phrase: &str) -> bool {
    holds(&spaced(text), phrase)
}

/// As [`mentions`], for a text that is [`spaced`] already.
pub fn holds(spaced_text: &str, phrase: &str) -> bool {
    let phrase = spaced(phrase);
    phrase != " " && spaced_text.contains(&phrase)
}

pub fn is_filler(word: &str) -> bool {
    ["a", "an", "the", "our", "my", "your", "and", "of", "for", "to", "in", "on", "with", "about", "video", "short"]
        .contains(&word.to_lowercase().as_str())
}

/// Enough of each telling word to match its plural and its verb forms.
pub fn stems(text: &str) -> BTreeSet<String> {
    let stem = |word: &str| {
        // Other languages have other endings, so of their words only the start counts.
        if !word.is_ascii() {
            return word.chars().take(5).collect();
        }
        let cut = ["ing", "ies", "ed", "es", "er", "s", "e", "y"]
            .iter()
            .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2));
        cut.unwrap_or(word).to_owned()
    };
    spaced(text).split_whitespace().filter(|word| !is_filler(word)).map(stem).collect()
}
