//! A batch on many machines. Temporal hands its steps to workers that share the workspace.

#[cfg(feature = "temporal")]
mod activities;
#[cfg(feature = "temporal")]
mod client;
#[cfg(feature = "temporal")]
mod connection;
#[cfg(feature = "temporal")]
mod worker;
#[cfg(feature = "temporal")]
mod workflow;

#[cfg(feature = "temporal")]
pub use {client::run, worker::serve};

/// How much one worker takes on at once.
#[cfg_attr(not(feature = "temporal"), expect(dead_code))]
pub struct Capacity {
    pub renders: usize,
    pub buying: usize,
}

#[cfg(not(feature = "temporal"))]
pub use left_out::{run, serve};

#[cfg(not(feature = "temporal"))]
mod left_out {
    use crate::calls::Context;
    use crate::error::{Error, Result};
    use crate::id::Id;
    use crate::make::batch::{Order, Run};

    fn refusal() -> Error {
        Error::missing("no_temporal", "this Ralphy was built without Temporal")
            .hint("cargo install --locked --path . --features temporal")
    }

    pub fn run(_: &Context, _: &str, _: &Id, _: Order, _: impl FnOnce() -> Result<()>) -> Result<(Run, Error)> {
        Err(refusal())
    }

    pub fn serve(_: &Context, _: &str, _: Option<String>, _: super::Capacity) -> Result<()> {
        Err(refusal())
    }
}
