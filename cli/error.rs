//! The one error type: a code for programs, a message and a next step for people.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Exit codes. Of several failures, the one declared first decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Interrupted,
    Bug,
    Cap,
    Missing,
    Provider,
    Gate,
    Input,
    Running,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Bug => 1,
            Self::Input => 2,
            Self::Provider => 3,
            Self::Missing => 4,
            Self::Gate => 5,
            Self::Cap => 6,
            Self::Running => 7,
            Self::Interrupted => 130,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Error {
    #[serde(skip)]
    pub exit: Exit,
    pub code: &'static str,
    pub message: String,
    pub hint: Option<String>,
    /// A provider was busy or out of reach, and trying again later cannot pay twice.
    #[serde(skip)]
    pub transient: bool,
}

impl Error {
    pub fn new(exit: Exit, code: &'static str, message: impl Into<String>) -> Self {
        Self { exit, code, message: message.into(), hint: None, transient: false }
    }

    pub fn input(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Exit::Input, code, message)
    }

    pub fn missing(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Exit::Missing, code, message)
    }

    pub fn gate(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Exit::Gate, code, message)
    }

    pub fn provider(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Exit::Provider, code, message)
    }

    pub fn bug(message: impl fmt::Display) -> Self {
        Self::new(Exit::Bug, "internal", message.to_string())
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Names the file, field or slot that the error is about.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Folds several failures into the gravest one, keeping every message.
    pub fn combine(errors: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut errors: Vec<Self> = errors.into_iter().collect();
        errors.sort_by_key(|error| error.exit);
        errors.dedup_by(|a, b| a.message == b.message);
        let message = errors.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("; ");
        let transient = errors.iter().all(|error| error.transient);
        errors.into_iter().next().map(|gravest| Self { message, transient, ..gravest })
    }

    /// Fails with all of `errors` at once, if there are any.
    pub fn any(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        Self::combine(errors).map_or(Ok(()), Err)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound => Self::input("not_found", error.to_string()),
            IsADirectory | NotADirectory | InvalidFilename => Self::input("bad_path", error.to_string()),
            StorageFull | QuotaExceeded => {
                Self::missing("disk_full", error.to_string()).hint("free some disk space and run the command again")
            }
            _ => Self::missing("io", error.to_string()),
        }
    }
}

/// Only for values that we serialise ourselves; users' JSON goes through `textfile`.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::bug(error)
    }
}

/// The candidate that `typed` most resembles, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing takes the product of two lengths, and no name is anywhere near this long.
    let typed = excerpt(typed, 200).to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// `text` on one line, cut to `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().take(limit.saturating_add(1)).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` as one shell word, for commands that we suggest.
pub fn quoted(text: impl AsRef<str>) -> String {
    shlex::try_quote(text.as_ref()).unwrap_or_default().into_owned()
}
