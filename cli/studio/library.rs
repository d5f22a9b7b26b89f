//! The documents that ship inside the binary, under the paths that they have in a checkout and in a studio.

use crate::error::{Error, Result, nearest};

/// The playbooks that an agent can be cast in, in the order of a production.
pub const ROLES: [&str; 9] =
    ["intake", "researcher", "scenarist", "art-director", "editor", "producer", "evaluator", "core", "meta"];

pub struct Document {
    pub path: &'static str,
    pub text: &'static str,
}

macro_rules! documents {
    ($($path:literal),* $(,)?) => { &[$(Document { path: $path, text: include_str!(concat!("../../", $path)) }),*] };
}

pub static DOCUMENTS: &[Document] = documents![
    "AGENTS.md",
    "MODELS.md",
    "CLI.md",
    "playbooks/intake.md",
    "playbooks/researcher.md",
    "playbooks/scenarist.md",
    "playbooks/art-director.md",
    "playbooks/editor.md",
    "playbooks/producer.md",
    "playbooks/evaluator.md",
    "playbooks/core.md",
    "playbooks/meta.md",
    "playbooks/hooks.md",
    "playbooks/prompts.md",
    "playbooks/footage.md",
    "playbooks/keyless.md",
    "docs/scenario.md",
    "docs/gates.md",
    "docs/spending.md",
    "docs/contract.md",
    "docs/library.md",
    "docs/product-ad.md",
    "docs/batches.md",
    "docs/files.md",
    "docs/workers.md",
    "docs/edits.md",
    "docs/references.md",
    "docs/exchange.md",
    "docs/unattended.md",
    "docs/agents.md",
    "docs/studio.md",
];

impl Document {
    /// By name or by path, as a link would give it.
    pub fn find(typed: &str) -> Result<&'static Self> {
        let name = name_of(typed);
        DOCUMENTS.iter().find(|document| document.name() == name).ok_or_else(|| {
            let names: Vec<String> = DOCUMENTS.iter().map(Self::name).collect();
            let guess =
                nearest(&name, names.iter().map(String::as_str)).map(|meant| format!("; did you mean `{meant}`?"));
            Error::input("not_found", format!("there is no playbook `{typed}`{}", guess.unwrap_or_default()))
                .hint("ralphy playbook list")
        })
    }

    pub fn name(&self) -> String {
        name_of(self.path)
    }

    /// The sentence in which a playbook says when it applies, or else the title.
    pub fn summary(&self) -> String {
        let mut paragraphs = self.text.split("\n\n");
        let title = paragraphs.next().unwrap_or_default().trim_start_matches("# ");
        let opening =
            paragraphs.next().filter(|_| self.path.starts_with("playbooks/")).unwrap_or(title).replace('\n', " ");
        opening.split_inclusive(". ").next().unwrap_or_default().trim().into()
    }

    /// Without the pictures and links that only a checkout could follow.
    pub fn delivered(&self) -> String {
        let (mut text, mut rest) = (String::new(), self.text);
        while let Some((before, after)) = rest.split_once("](")
            && let (Some((lead, label)), Some((target, after))) = (before.rsplit_once('['), after.split_once(')'))
        {
            let file = target.split('#').next().unwrap_or_default();
            let followable =
                file.is_empty() || file.contains("://") || file.ends_with(".md") && Self::find(file).is_ok();
            match lead.strip_suffix('!') {
                Some(lead) => text += lead.trim_end(),
                None if followable => text += &format!("{lead}[{label}]({target})"),
                None => text += &format!("{lead}{label}"),
            }
            rest = after;
        }
        text + rest
    }
}

/// The file's name alone. `docs/agents.md` would clash with `AGENTS.md`, so it keeps its folder.
fn name_of(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let name = name.trim_end_matches(".md");
    if name == "agents" && path.contains("docs/") { "docs/agents".into() } else { name.into() }
}

/// The text of `playbooks/NAME.md`.
pub fn playbook(name: &str) -> Option<&'static str> {
    let path = format!("playbooks/{name}.md");
    DOCUMENTS.iter().find(|document| document.path == path).map(|document| document.text)
}
