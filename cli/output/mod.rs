//! JSON, tables, progress and prompts. The only code that prints.
#![expect(clippy::disallowed_methods)]

mod bars;
mod table;

use std::io::{IsTerminal, Write};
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
}

pub fn finish(outcome: Result<Report>, pretty: bool) -> ExitCode {
    let failure = outcome.map_or_else(Some, |report| {
        let text = match report.document {
            Some(document) => document,
            None if pretty => table::render(&report.value, &report.columns),
            None if std::io::stdout().is_terminal() => format!("{:#}\n", report.value),
            None => format!("{}\n", report.value),
        };
        // A reader that has had enough, such as `head`, is no failure of ours.
        let unwritten = std::io::stdout()
            .write_all(text.as_bytes())
            .err()
            .filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe);
        report.failure.or(unwritten.map(Error::from))
    });
    let Some(error) = failure else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "{}", json!({ "error": error }));
    ExitCode::from(error.exit.code())
}

pub fn usage(refusal: &clap::Error) -> ExitCode {
    if !refusal.use_stderr() {
        let _ = refusal.print();
        return ExitCode::SUCCESS;
    }
    let text = refusal.render().to_string();
    let usage = text.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap_or("ralphy");
    let verb: Vec<&str> =
        usage.split(' ').take_while(|word| word.starts_with(|c: char| c.is_ascii_lowercase())).collect();
    let message = if refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let _ = refusal.print();
        "a verb is needed".into()
    } else {
        let said = text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        crate::error::excerpt(said.collect::<Vec<_>>().join(" ").trim_start_matches("error: "), 600)
    };
    finish(Err(Error::input("usage", message).hint(format!("{} --help", verb.join(" ")))), false)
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
