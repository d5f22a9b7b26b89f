//! From a request to a take: quote it, start its job, and see the job through call, commit and gate.

mod answer;
mod bring;
pub mod choose;
mod finish;
mod outcome;
mod parts;
mod quote;
mod recover;
mod reuse;
mod start;
mod survey;
mod work;

pub use answer::answer;
pub use bring::{Brought, adopt, bring};
pub use finish::finish;
pub use outcome::Outcome;
pub use quote::{Material, NO_JUDGE, Quote, Request};
pub use recover::{JobSummary, await_job, collect_jobs, summarise};
pub use reuse::{Loan, Reuse};
pub use start::{discard, refuse_repeat, score_again, start};
pub use survey::Survey;
