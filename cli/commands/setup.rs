use std::io::Read;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::Report;
use crate::calls::Context;
use crate::config::{Config, env};
use crate::error::{Error, Result};
use crate::id::Id;
use crate::media::ffmpeg;
use crate::providers::local::voice::{self, Engine};
use crate::providers::{self, BUILT_IN, Credentials};
use crate::workspace::home;
use crate::{output, platform, process};

#[derive(Args)]
pub struct Arguments {
    /// Store this provider's key, from a hidden prompt or stdin
    #[arg(long, value_name = "NAME")]
    provider: Option<Id>,
    /// The only place that this key may be sent
    #[arg(long, value_name = "URL", requires = "provider")]
    base_url: Option<String>,
    /// Store the keys and base URLs that are in the environment
    #[arg(long, conflicts_with = "provider")]
    keys_from_env: bool,
    /// Store a key without trying it
    #[arg(long)]
    no_verify: bool,
    /// Install these without asking
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    install: Vec<Tool>,
    /// The Piper voice to install, such as en_GB-cori-high
    #[arg(long, value_name = "NAME")]
    piper_voice: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Tool {
    Ffmpeg,
    Voice,
}

struct Entered {
    provider: String,
    key: String,
    base_url: Option<String>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let guided =
            self.provider.is_none() && !self.keys_from_env && self.install.is_empty() && self.piper_voice.is_none();
        if guided && !output::is_interactive() {
            return Err(Error::input("usage", "without a terminal, say what to set up")
                .hint("ralphy setup --keys-from-env, ralphy setup --provider NAME < KEY_FILE, or ralphy setup --install ffmpeg,voice"));
        }
        let (mut keys, mut failures) = (Vec::new(), Vec::new());
        for entered in self.entered(context.config()?, guided)? {
            match self.store(&entered) {
                Ok(stored) => keys.push(stored),
                Err(error) => failures.push(error),
            }
        }
        let mut installed = Vec::new();
        let wanted = |tool: Tool, question: &str| {
            Ok::<_, Error>(self.install.contains(&tool) || (guided && output::confirm(question)?))
        };
        if ffmpeg::require().is_err() && wanted(Tool::Ffmpeg, "Install ffmpeg with the system's package manager?")? {
            process::run_attended(&platform::install_command("ffmpeg", "ffmpeg"))?;
            installed.push("ffmpeg".to_owned());
        }
        let has_piper = matches!(Engine::choose(&Default::default()), Ok(Engine::Piper { .. }));
        if self.piper_voice.is_some()
            || (!has_piper && wanted(Tool::Voice, "Install Piper, a free local voice (about 300 MB)?")?)
        {
            let _task = context.progress.task("installing Piper", None);
            installed.push(voice::install_piper(self.piper_voice.as_deref())?);
        }
        Ok(Report::new(&json!({ "config": Config::path()?.to_string_lossy(), "keys": keys, "installed": installed }))?
            .failing(failures))
    }

    fn entered(&self, config: &Config, guided: bool) -> Result<Vec<Entered>> {
        let mut entered = Vec::new();
        for (name, _, key_variable, base_variable) in BUILT_IN {
            let key = match guided {
                true => {
                    Some(output::ask_secret(&format!("{name} key (Enter to skip): "))?).filter(|key| !key.is_empty())
                }
                false => env(key_variable).filter(|_| self.keys_from_env),
            };
            entered.extend(key.map(|key| Entered {
                provider: name.into(),
                key,
                base_url: env(base_variable).filter(|_| self.keys_from_env),
            }));
        }
        if self.keys_from_env && entered.is_empty() {
            let names: Vec<_> = BUILT_IN.iter().map(|(_, _, key, _)| *key).collect();
            return Err(
                Error::missing("key_missing", format!("none of {} is set", names.join(", "))).hint("ralphy setup")
            );
        }
        if let Some(provider) = &self.provider {
            let key = if output::is_interactive() {
                output::ask_secret(&format!("{provider} key: "))?
            } else {
                key_from_stdin()?
            };
            if key.is_empty() {
                return Err(Error::input("key_missing", "no key was given")
                    .hint(format!("ralphy setup --provider {provider} < KEY_FILE")));
            }
            let base_url = self.base_url.clone().or_else(|| config.providers.get(&**provider)?.base_url.clone());
            entered.push(Entered { provider: provider.to_string(), key, base_url });
        }
        Ok(entered)
    }

    /// A key that fails its check is not stored, so the one before it stays.
    fn store(&self, Entered { provider, key, base_url }: &Entered) -> Result<Value> {
        let credentials = Credentials::new(provider, base_url.as_deref(), Some(key))?;
        let account = (!self.no_verify).then(|| providers::connect_with(credentials)?.verify()).transpose()?;
        home::update_config(|config| {
            let stored = config.providers.entry(provider.clone()).or_default();
            (stored.key, stored.base_url) = (Some(key.clone()), base_url.clone());
            Ok(())
        })?;
        Ok(json!({ "provider": provider, "verified": account.is_some(), "account": account }))
    }
}

fn key_from_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(4096).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.trim().into())
}
