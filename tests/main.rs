//! Every test runs the binary, with real ffmpeg and loopback providers.
#![expect(clippy::disallowed_methods)]

mod agents;
mod asset;
mod batch;
mod budget;
mod cache;
mod compose;
mod crash;
mod docs;
mod edit;
mod editor;
mod eval;
mod exchange;
#[cfg(feature = "temporal")]
mod farm;
mod faults;
mod field_cases;
mod foreign;
mod gates;
mod generate;
mod job;
mod keys;
mod library;
mod limits;
mod look;
mod make;
mod mcp;
mod models;
mod new;
mod planted;
mod project;
mod properties;
mod research;
mod scenario;
mod speech;
mod stress;
mod studio;
mod support;
mod text_files;
mod upkeep;
