//! Pairs a provider with its key and the one place that the key may go.

use reqwest::Url;
use secrecy::SecretString;

use super::{elevenlabs, fal, openrouter};
use crate::config::{Config, env};
use crate::error::{Error, Result};

/// Name, default base URL, and the variables for its key and base URL.
pub const BUILT_IN: [(&str, &str, &str, &str); 3] = [
    (openrouter::NAME, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    (elevenlabs::NAME, "https://api.elevenlabs.io", "ELEVENLABS_API_KEY", "ELEVENLABS_BASE_URL"),
    (fal::NAME, "https://queue.fal.run", "FAL_KEY", "FAL_BASE_URL"),
];

pub struct Credentials {
    pub(super) provider: String,
    pub(super) base: Url,
    /// `base` is the provider's own, not a stand-in or a proxy.
    pub(super) official: bool,
    pub(super) key: Option<SecretString>,
}

impl Credentials {
    pub fn new(provider: &str, base_url: Option<&str>, key: Option<&str>) -> Result<Self> {
        let default = BUILT_IN.iter().find(|(name, ..)| *name == provider).map(|(_, base, ..)| *base);
        let base = base_url.or(default).ok_or_else(|| {
            Error::missing("unknown_provider", format!("no provider is called `{provider}`"))
                .hint(format!("ralphy config set providers.{provider}.base_url http://localhost:8080/v1"))
        })?;
        if key.is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::missing(
                "bad_key",
                format!("the {provider} key has a space or an unusual character in it"),
            )
            .hint(format!("ralphy setup --provider {provider}")));
        }
        let official = Some(base.trim_end_matches('/')) == default;
        Ok(Self { provider: provider.into(), base: check_base_url(base)?, official, key: key.map(Into::into) })
    }

    /// A stored key goes only to the base URL stored beside it, or to the provider itself.
    pub fn find(provider: &str, config: &Config) -> Result<Self> {
        let found = Self::find_even_keyless(provider, config)?;
        let Some((.., key_variable, base_variable)) = BUILT_IN.iter().find(|(name, ..)| *name == provider) else {
            return Ok(found);
        };
        match (&found.key, env(base_variable)) {
            (Some(_), _) => Ok(found),
            (None, Some(_)) => Err(Error::missing(
                "key_missing",
                format!("{base_variable} is set without {key_variable}, and a stored key is never sent there"),
            )
            .hint(format!("set {key_variable}, or unset {base_variable}"))),
            (None, None) => Err(Error::missing("key_missing", format!("there is no {provider} key ({key_variable})"))
                .hint(format!("ralphy setup --provider {provider}"))),
        }
    }

    pub fn find_even_keyless(provider: &str, config: &Config) -> Result<Self> {
        let stored = config.providers.get(provider).cloned().unwrap_or_default();
        let variables = BUILT_IN.iter().find(|(name, ..)| *name == provider);
        let (key, base) = variables.map(|(.., key, base)| (env(key), env(base))).unwrap_or_default();
        let key = if base.is_some() { key } else { key.or(stored.key) };
        Self::new(provider, base.or(stored.base_url).as_deref(), key.as_deref())
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    }
}

pub fn check_base_url(text: &str) -> Result<Url> {
    let plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && plain(url));
    url.ok_or_else(|| {
        Error::input("bad_base_url", "a base URL starts with http:// or https://, and has no password or query")
            .hint("write it like https://openrouter.ai/api/v1")
    })
}
