//! The documents that are generated from the argument definitions and the catalogue.

use std::collections::BTreeMap;
use std::fmt::Write;

use clap::{Arg, Args, ValueEnum};

use super::studio::tree::{self, Verb};
use super::{Cli, Report, models};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::providers::{Catalogue, Task};

#[derive(Args)]
pub struct Arguments {
    document: Document,
    /// For `parse`: a command line to check without running it
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Document {
    Cli,
    Models,
    Parse,
}

impl Arguments {
    pub fn run(self) -> Result<Report> {
        Ok(Report::document(match self.document {
            Document::Cli => cli(),
            Document::Models => catalogue(),
            Document::Parse => Cli::read(self.words.into_iter().map(Into::into).collect())
                .map(|_| String::new())
                .map_err(|refusal| Error::input("usage", refusal.to_string()))?,
        }))
    }
}

/// Verbs that buy one call have all of these.
const BUYING: [&str; 6] = ["model", "note", "dry_run", "timeout", "max_usd", "no_ref_consent"];

/// The mark of the set of options that this one belongs to, if many verbs take that set.
fn mark(verb: &Verb, option: &Arg) -> Option<char> {
    let buying = |option: &Arg| BUYING.contains(&option.get_id().as_str());
    match option.get_help_heading() {
        Some("Agent options") => Some('‡'),
        _ => (buying(option) && verb.options().filter(|option| buying(option)).count() == BUYING.len()).then_some('†'),
    }
}

/// One line a verb, since this page is read at the start of all work.
fn cli() -> String {
    let (root, mut sets, mut lines) = (tree::root(), BTreeMap::new(), String::new());
    for verb in tree::verbs(&root) {
        let (example, about) = (verb.example(), verb.command.get_about().unwrap_or_default());
        let _ = write!(lines, "- `{example}` {about}.");
        let mut shared = BTreeMap::<char, String>::new();
        for option in verb.options() {
            let shown = example.split(' ').any(|word| word.strip_prefix("--") == option.get_long());
            match mark(&verb, option) {
                Some(mark) => *shared.entry(mark).or_default() += &usage(option),
                None if shown && tree::choices(option).is_none() => {}
                None => lines += &usage(option),
            }
        }
        lines.extend(shared.keys().map(|mark| format!(" {mark}")).chain(["\n".into()]));
        sets.append(&mut shared);
    }
    let sets: String = sets.iter().map(|(mark, options)| format!("{mark} stands for{options}\n\n")).collect();
    format!(
        "# Commands\n\n\
         Generated from the code. Each line is an example, what it does, and the verb's other options; `_` is a value. \
         `--help` on any verb explains them. A project is given by its id or as `--project ID`. Output is one JSON \
         document; `-p` gives tables.\n\n{sets}{lines}"
    )
}

fn usage(option: &Arg) -> String {
    let name = option.get_long().unwrap_or_default();
    match tree::placeholder(option) {
        _ if !option.get_action().takes_values() => format!(" --{name}"),
        echo if echo == name.to_uppercase().replace('-', "_") => format!(" --{name} _"),
        value => format!(" --{name} {value}"),
    }
}

fn catalogue() -> String {
    let (catalogue, config) = (Catalogue::built_in(), Config::default());
    let mut text = format!(
        "# Models\n\nGenerated from the built-in catalogue of {}. Prices drift: `ralphy models refresh` \
         fetches today's, and `--dry-run` quotes any call. None of these has been run against the live services. Defaults \
         are in bold, and the judge is `{}`. A model of unknown price needs `--max-usd`.\n",
        catalogue.as_of,
        catalogue.default_for(Task::Judge, &config)
    );
    for models in models::listed(&catalogue, &config).chunk_by(|a, b| a.kind == b.kind) {
        let _ = write!(text, "\n## {}\n", models[0].kind);
        // The rest are one `models list` away, and this page is read at the start of all work.
        let (shown, rest): (Vec<_>, Vec<_>) =
            models.iter().partition(|model| model.kind != Task::Video || !model.aliases.is_empty());
        for model in shown {
            let (bold, aliases) = (
                if model.default { "**" } else { "" },
                model.aliases.first().map(|alias| format!(" (`{alias}`)")).unwrap_or_default(),
            );
            let remarks: Vec<&str> = [Some(model.limits.as_str()), model.note]
                .into_iter()
                .flatten()
                .filter(|text| !text.is_empty())
                .collect();
            let _ = writeln!(
                text,
                "- {bold}{}{bold}{aliases}, {}: {}. {}",
                model.id,
                model.provider,
                model.price,
                remarks.join(". ")
            );
        }
        if !rest.is_empty() {
            let _ = writeln!(text, "- `ralphy models list --kind video` has {} more.", rest.len());
        }
    }
    text
}
