//! Reaches a Temporal server, with the settings that its own tools read from the environment.

use std::time::Duration;

use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::{LoadClientConfigProfileOptions, load_client_config_profile};
use url::{Host, Url};

use crate::error::{Error, Result, excerpt};
use crate::workspace::Workspace;

/// Steps run on its blocking threads, which get as much stack as a main thread.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    Ok(builder.worker_threads(1).thread_stack_size(8 << 20).enable_all().build()?)
}

/// By default each workspace has a queue of its own, so that a worker is never handed another's batch.
pub fn task_queue(workspace: &Workspace, given: Option<String>) -> Result<String> {
    given.map_or_else(|| Ok(format!("ralphy-{}", workspace.identity()?)), Ok)
}

/// Says what went wrong down to its root. A server may quote the key that it refuses.
pub fn trouble(address: &str, error: &dyn std::error::Error) -> Error {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let mut said = root.to_string();
    if let Some(key) = crate::config::env("TEMPORAL_API_KEY") {
        said = said.replace(&key, "(not shown)");
    }
    Error::provider("temporal", format!("Temporal at {address}: {}", excerpt(&said, 300)))
        .hint("check the address, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and the TLS settings")
}

fn is_loopback(target: &Url) -> bool {
    match target.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub async fn connect(address: &str) -> Result<Client> {
    let bad = |why: &dyn std::fmt::Display| {
        Error::input("bad_field", format!("--temporal: {why}")).hint("give HOST:PORT, such as localhost:7233")
    };
    // A key in a settings file is for the address beside it, so no file is read.
    let from_environment = LoadClientConfigProfileOptions::builder().disable_file(true).build();
    let mut profile = load_client_config_profile(from_environment, None).map_err(|error| bad(&error))?;
    profile.address = Some(address.into());
    let namespace = profile.namespace.clone().unwrap_or("default".into());
    let mut options = ConnectionOptions::try_from(profile).map_err(|error| bad(&error))?;
    if options.target.scheme() == "https" {
        options.tls_options.get_or_insert_default();
    } else if options.api_key.is_some() && !is_loopback(&options.target) {
        return Err(bad(&"TEMPORAL_API_KEY would travel unencrypted; leave out http:// and TEMPORAL_TLS=false"));
    }
    options.connect_timeout = Some(Duration::from_secs(10));
    let connection = Connection::connect(options).await.map_err(|error| trouble(address, &error))?;
    Client::new(connection, ClientOptions::new(namespace).build()).map_err(|error| trouble(address, &error))
}
