//! The documents that ship inside the binary, under the paths that they have in a checkout and in a studio.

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

pub const DOCUMENTS: &[Document] = documents![
    "playbooks/intake.md",
    "playbooks/researcher.md",
    "playbooks/scenarist.md",
    "playbooks/art-director.md",
    "playbooks/editor.md",
    "playbooks/producer.md",
    "playbooks/evaluator.md",
    "playbooks/core.md",
    "playbooks/meta.md",
];

/// The text of `playbooks/NAME.md`.
pub fn playbook(name: &str) -> Option<&'static str> {
    let path = format!("playbooks/{name}.md");
    DOCUMENTS.iter().find(|document| document.path == path).map(|document| document.text)
}
