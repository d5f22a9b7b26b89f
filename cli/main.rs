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
mod farm;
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

use crate::commands::Cli;
use crate::progress::Progress;

fn main() -> ExitCode {
    platform::enter(run).unwrap_or_else(|error| output::finish(Err(error.into())))
}

fn run() -> ExitCode {
    let invocation = match Cli::read(std::env::args_os().collect()) {
        Ok(invocation) => invocation,
        Err(refusal) => return output::usage(&refusal),
    };
    let progress = platform::cancel_on_interrupt().map(|cancelled| Progress::new(output::progress_sink(), cancelled));
    output::finish(progress.map_err(Into::into).and_then(|progress| invocation.run(None, progress)))
}
