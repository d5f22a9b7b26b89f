//! Which verbs are the user's alone. MCP does not offer them, and an unattended run refuses them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Power {
    Caps,
    Settings,
    Deletion,
    Launching,
}

impl Power {
    /// What the verb at `path`, such as `["budget", "set"]`, can do beyond a project's everyday work.
    pub fn of_verb(path: &[&str]) -> Option<Self> {
        match path {
            ["budget", "set"] => Some(Self::Caps),
            ["setup" | "init"] | ["config", "set" | "unset"] | ["agent", "install" | "uninstall"] => {
                Some(Self::Settings)
            }
            [.., "delete" | "prune"] => Some(Self::Deletion),
            _ => None,
        }
    }

    /// The same for an option of any verb, by its long name.
    pub fn of_option(name: &str) -> Option<Self> {
        (name == "budget").then_some(Self::Caps)
    }
}
