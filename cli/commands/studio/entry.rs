//! The one way in: the shell and MCP both read a command line here, and run it here.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};

use crate::calls::Context;
use crate::commands::powers::Power;
use crate::commands::{Cli, Report};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::workspace::Workspace;

/// A command line that has been parsed.
pub struct Invocation {
    tree: Command,
    matches: ArgMatches,
}

impl Cli {
    /// `words` begin with the program's name. With no verb, they ask for the briefing.
    pub fn read(mut words: Vec<OsString>) -> Result<Invocation, clap::Error> {
        let mut tree = Self::command().subcommand_required(false).arg_required_else_help(false);
        let matches = tree.try_get_matches_from_mut(&words)?;
        if matches.subcommand().is_some() {
            return Ok(Invocation { tree, matches });
        }
        words.insert(1, "briefing".into());
        Self::read(words)
    }
}

impl Invocation {
    fn levels(&self) -> impl Iterator<Item = (&str, &ArgMatches)> {
        std::iter::successors(self.matches.subcommand(), |(_, matches)| matches.subcommand())
    }

    /// The verb's own names, whichever alias was typed, such as `["budget", "set"]`.
    pub fn verb(&self) -> Vec<&str> {
        self.levels().map(|(name, _)| name).collect()
    }

    /// The long names of the options that were typed.
    pub fn options(&self) -> Vec<&str> {
        let (mut verb, mut typed) = (&self.tree, Vec::new());
        for (name, matches) in self.levels() {
            verb = verb.find_subcommand(name).expect("the matches came from this tree");
            let was_typed = |argument: &&Arg| {
                let id = argument.get_id();
                matches.ids().any(|seen| seen == id)
                    && matches.value_source(id.as_str()) == Some(ValueSource::CommandLine)
            };
            typed.extend(verb.get_arguments().filter(was_typed).filter_map(Arg::get_long));
        }
        typed
    }

    /// `workspace` serves if the line names none.
    pub fn run(self, workspace: Option<PathBuf>, progress: Progress) -> Result<Report> {
        let work = std::panic::AssertUnwindSafe(|| {
            Power::guard(&self.verb(), &self.options())?;
            let cli = Cli::from_arg_matches(&self.matches).map_err(Error::bug)?;
            let report = cli.command.run(&Context::new(Workspace::find(cli.workspace.or(workspace))?, progress))?;
            Ok(if cli.pretty { report.tabulated() } else { report })
        });
        std::panic::catch_unwind(work).unwrap_or_else(|_| Err(Error::bug("Ralphy crashed; the lines above say where")))
    }
}
