//! Ralphy: a build system for short video. docs/architecture.md maps these modules.

mod agents;
mod calls;
mod clock;
mod commands;
mod compose;
mod config;
mod edit;
mod embedded;
mod error;
mod exchange;
mod gates;
mod generate;
mod hash;
mod id;
mod make;
mod media;
mod money;
mod output;
mod parallel;
mod plan;
mod platform;
mod process;
mod progress;
mod providers;
mod research;
mod review;
mod scenario;
mod studio;
mod text;
mod textfile;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{Cli, Report};
use crate::error::{Error, Result};

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(refusal) => return output::usage(&refusal),
    };
    let pretty = cli.pretty;
    let outcome = std::panic::catch_unwind(|| run(cli));
    output::finish(outcome.unwrap_or_else(|_| Err(Error::bug("Ralphy crashed; the lines above say where"))), pretty)
}

fn run(cli: Cli) -> Result<Report> {
    let progress = progress::Progress::new(output::progress_sink(), platform::cancel_on_interrupt()?);
    cli.command.run(&calls::Context::new(workspace::Workspace::find(cli.workspace)?, progress))
}
