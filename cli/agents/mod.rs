//! Launches and supervises the user's agent CLIs, and believes only what is on disk.
//!
//! `adapters` says how each agent is started and `attempt` runs one. `looping`, `recipe` and `team` decide what to ask
//! for, and what counts as evidence.

mod acp;
pub mod adapters;
mod agent;
mod attempt;
mod changes;
pub mod doctor;
mod environment;
mod evidence;
mod launch;
pub mod looping;
pub mod prd;
pub mod recipe;
mod run;
mod setups;
mod streams;
pub mod team;
pub mod tree;
mod trouble;
pub mod usage;
mod watch;

pub use agent::{Agent, Options, check_profile};
pub use attempt::complete;
pub use run::{Place, Run};
