//! Shell completions and the man page.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::tree;
use crate::commands::{Cli, Report};
use crate::error::Result;

pub fn completions(shell: Shell) -> Report {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ralphy", &mut script);
    Report::document(String::from_utf8_lossy(&script).into())
}

/// One page, with a subsection for each verb.
pub fn man() -> Result<Report> {
    let root = tree::root();
    let (top, mut page) = (Man::new(root.clone()), Vec::new());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    for verb in tree::verbs(&root) {
        let own = verb.command.get_positionals().chain(verb.options()).cloned();
        let bare = clap::Command::new("ralphy").disable_help_flag(true).args(own.map(without_relations));
        let about = verb.command.get_about().unwrap_or_default();
        let man = Man::new(bare.about(format!("{about}. Example: {}", verb.example())));
        let mut section = Vec::new();
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page += &format!(".SS \"{}\"\n", verb.path[1..].join(" "));
        let section = String::from_utf8_lossy(&section);
        page.extend(section.split_inclusive('\n').filter(|line| !line.starts_with(".SH") && !line.contains(".ds Aq")));
    }
    Ok(Report::document(page))
}

/// An argument's conflicts may name those that the page leaves out.
fn without_relations(argument: clap::Arg) -> clap::Arg {
    let reset = || clap::builder::Resettable::<clap::Id>::Reset;
    argument.conflicts_with(reset()).required_unless_present(reset()).requires(reset()).group(reset())
}
