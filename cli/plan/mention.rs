//! Finds a name or a phrase in a text, as whole words and in any letter case.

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
    let phrase = spaced(phrase);
    phrase != " " && spaced(text).contains(&phrase)
}
