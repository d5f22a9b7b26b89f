//! Pages and pictures from any site. No key is ever sent.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, Url};

use super::http::{MAX_REDIRECTS, RUNTIME, causes, drain};
use crate::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Fetched {
    /// After redirects.
    pub url: Url,
    pub content_type: String,
    response: Response,
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let [first, second, ..] = v4.octets();
            let carrier = first == 100 && second & 0xc0 == 64;
            !(first == 0 || carrier || v4.is_loopback() || v4.is_private() || v4.is_link_local())
        }
        IpAddr::V6(v6) => {
            !(v6.is_unspecified() || v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local())
        }
    }
}

fn unreachable(error: reqwest::Error) -> Error {
    Error::provider("unreachable", format!("the connection failed: {}", causes(error)))
        .hint("check the address and the network")
}

/// Asks for `url`. Only the origin that the user `typed` may be on a private network: a page must not be able to
/// have this machine's own services read.
pub fn get(url: &Url, typed: &Url) -> Result<Fetched> {
    let mut url = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let addresses = url.socket_addrs(|| None).unwrap_or_default();
        let private = addresses.iter().any(|address| !is_public(address.ip()));
        if !matches!(url.scheme(), "http" | "https") || (private && url.origin() != typed.origin()) {
            return Err(Error::input("private_address", "it leads off the public web, and was not followed"));
        }
        let request = client(&url, &addresses, private)?.get(url.clone());
        // Without this, some servers answer in AVIF.
        let request = request.header(ACCEPT, "text/html,image/jpeg,image/png,image/webp,image/svg+xml,*/*;q=0.5");
        let response = RUNTIME.block_on(async { request.send().await }).map_err(unreachable)?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        match header(LOCATION).and_then(|link| url.join(link).ok()).filter(|_| response.status().is_redirection()) {
            Some(next) => url = next,
            None if response.status().is_success() => {
                let content_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
                return Ok(Fetched { url, content_type, response });
            }
            None => {
                return Err(Error::provider("page_refused", format!("the site answered {}", response.status()))
                    .hint("save the pictures from a browser, and `ralphy asset add` them"));
            }
        }
    }
    Err(Error::provider("bad_reply", "the site redirects in a circle"))
}

/// Connects to the addresses that were checked, whatever the name resolves to by then.
#[expect(clippy::disallowed_methods)]
fn client(url: &Url, addresses: &[SocketAddr], private: bool) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("Mozilla/5.0 (compatible; ralphy/", env!("CARGO_PKG_VERSION"), ")"))
        .redirect(reqwest::redirect::Policy::none())
        .resolve_to_addrs(url.host_str().unwrap_or_default(), addresses)
        .timeout(TIMEOUT);
    if private {
        builder = builder.no_proxy();
    }
    builder.build().map_err(unreachable)
}

impl Fetched {
    pub fn save(self, sink: &mut impl Write, limit: u64) -> Result<()> {
        let message = format!("it is larger than the limit of {} MB", limit / 1_000_000);
        drain(self.response, sink, limit, unreachable)?.then_some(()).ok_or_else(|| Error::input("too_large", message))
    }
}
