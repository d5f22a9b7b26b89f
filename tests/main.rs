//! Every test runs the binary, with real ffmpeg and loopback providers.
#![expect(clippy::disallowed_methods)]

mod asset;
mod budget;
mod cache;
mod compose;
mod crash;
mod docs;
mod editor;
mod eval;
mod faults;
mod field_cases;
mod gates;
mod generate;
mod job;
mod keys;
mod look;
mod make;
mod models;
mod planted;
mod project;
mod scenario;
mod support;
