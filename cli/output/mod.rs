//! JSON, tables, progress and prompts. The only code that prints.
#![expect(clippy::disallowed_methods)]

mod bars;
mod table;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

pub use bars::progress_sink;
use clap::error::ErrorKind;
use serde_json::{Value, json};

use crate::error::{Error, Result};

/// What a verb has to say. Work that partly succeeded has both a value and a failure.
pub struct Report {
    value: Value,
    /// For `-p`: which columns each list shows.
    columns: Vec<(&'static str, &'static [&'static str])>,
    /// Printed as it is, in place of the value.
    document: Option<String>,
    failure: Option<Error>,
}

impl Report {
    pub fn new(value: &impl serde::Serialize) -> Result<Self> {
        let value = serde_json::to_value(value)
            .map_err(|error| Error::input("bad_path", error.to_string()).hint("use folder and file names in UTF-8"))?;
        Ok(Self { value, columns: Vec::new(), document: None, failure: None })
    }

    pub fn document(text: String) -> Self {
        Self { value: Value::Null, columns: Vec::new(), document: Some(text), failure: None }
    }

    pub fn table(mut self, list: &'static str, columns: &'static [&'static str]) -> Self {
        self.columns.push((list, columns));
        self
    }

    pub fn failing(self, failures: impl IntoIterator<Item = Error>) -> Self {
        Self { failure: Error::combine(self.failure.clone().into_iter().chain(failures)), ..self }
    }

    /// Turns the value into `-p`'s tables.
    pub fn tabulated(self) -> Self {
        Self { document: self.document.or_else(|| Some(table::render(&self.value, &self.columns))), ..self }
    }

    /// The file that the verb made.
    pub fn path(&self) -> Option<PathBuf> {
        self.value["path"].as_str().map(Into::into)
    }

    pub fn text(&self, indented: bool) -> String {
        match &self.document {
            Some(document) => document.clone(),
            None if indented => format!("{:#}\n", self.value),
            None => format!("{}\n", self.value),
        }
    }

    pub fn into_failure(self) -> Option<Error> {
        self.failure
    }
}

pub fn finish(outcome: Result<Report>) -> ExitCode {
    let failure = outcome.map_or_else(Some, |report| {
        // A reader that has had enough, such as `head`, is no failure of ours.
        let unwritten = std::io::stdout()
            .write_all(report.text(std::io::stdout().is_terminal()).as_bytes())
            .err()
            .filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe);
        report.failure.or(unwritten.map(Error::from))
    });
    let Some(error) = failure else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "{}", json!({ "error": error }));
    ExitCode::from(error.exit.code())
}

pub fn usage(refusal: &clap::Error) -> ExitCode {
    if !refusal.use_stderr() || refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let _ = refusal.print();
    }
    help_or_error(refusal).map_or_else(|error| finish(Err(error)), |_| ExitCode::SUCCESS)
}

/// clap stops for `--help` as it does for a mistake.
pub fn help_or_error(refusal: &clap::Error) -> Result<Report> {
    let text = refusal.render().to_string();
    if !refusal.use_stderr() {
        return Ok(Report::document(text));
    }
    let usage = text.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap_or("ralphy");
    let verb: Vec<&str> =
        usage.split(' ').take_while(|word| word.starts_with(|c: char| c.is_ascii_lowercase())).collect();
    let message = if refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        "a verb is needed".into()
    } else {
        let said = text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        crate::error::excerpt(said.collect::<Vec<_>>().join(" ").trim_start_matches("error: "), 600)
    };
    Err(Error::input("usage", message).hint(format!("{} --help", verb.join(" "))))
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub fn ask_secret(question: &str) -> Result<String> {
    Ok(rpassword::prompt_password(question)?.trim().into())
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(std::io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_lowercase().starts_with('y'))
}
