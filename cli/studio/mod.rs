//! Playbooks, lessons, and what a folder needs for a coding agent.

pub mod install;
pub mod lessons;
mod library;

pub use library::{DOCUMENTS, Document, ROLES, playbook};
