//! Playbooks, the briefing, and what a folder needs for a coding agent.

mod library;

pub use library::{ROLES, playbook};
