//! References: pulls them, finds their shots and words, and borrows their rhythm.

mod analyze;
mod ask;
mod cuts;
mod likeness;
mod pacing;
mod page;
mod pull;
mod remix;
mod script;
mod sheet;
mod study;

pub use analyze::measured;
pub use pacing::{Comparison, Pacing, compare};
pub use pull::{Limits, Pulling, Wanted};
pub use remix::Remix;
pub use sheet::look;
pub use study::Study;
