use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use url::Url;

use super::shown;
use crate::calls::Context;
use crate::commands::{Report, seconds};
use crate::error::{Error, Exit, Result};
use crate::id::Id;
use crate::research::{Limits, Pulling, Wanted};
use crate::workspace::Noun;

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "URL_OR_FILE")]
    source: String,
    /// [default: from its title]
    #[arg(long)]
    id: Option<Id>,
    /// What to take from an address that has both
    #[arg(long = "as", value_name = "KIND")]
    wanted: Option<Wanted>,
    /// Which video of several
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    item: Option<u32>,
    /// A browser's cookies.txt, for a site that wants a login
    #[arg(long, value_name = "FILE")]
    cookies: Option<PathBuf>,
    /// Refuse a larger file
    #[arg(long, value_name = "MB", default_value_t = 4000)]
    max_mb: u32,
    /// Refuse a longer video
    #[arg(long, value_name = "N", default_value_t = 120)]
    max_minutes: u32,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "1800")]
    timeout: f64,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (context, file) = (&context.with_timeout(Some(self.timeout)), Path::new(&self.source));
        if let Some(id) = self.id.as_ref().filter(|id| context.workspace.shelf(Noun::Ref).has(id)) {
            return Err(
                Error::input("already_exists", format!("ref `{id}` exists")).hint(format!("ralphy ref show {id}"))
            );
        }
        let url = Url::parse(self.source.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let name = match url.clone() {
            Some(mut url) => url.set_password(None).and(url.set_username("")).map_or(String::new(), |()| url.into()),
            None if file.exists() => file.file_name().unwrap_or_default().to_string_lossy().into(),
            None => {
                return Err(Error::input(
                    "not_found",
                    format!("`{}` is neither a file nor a web address", self.source),
                )
                .hint("an address starts with https://"));
            }
        };
        let limits = Limits { bytes: u64::from(self.max_mb) * 1_000_000, seconds: f64::from(self.max_minutes) * 60.0 };
        let (mut pulling, _task) = (Pulling::new(context, limits, name.clone())?, context.progress.task("pull", None));
        let pulled = match &url {
            Some(url) => pulling.address(url, self.wanted, self.item, self.cookies.as_deref()),
            None => pulling.file(file),
        };
        pulled.map_err(|error| match error.exit {
            // Nothing goes on running, as a provider's job would.
            Exit::Running => {
                Error::provider("timed_out", format!("it took over {} s", self.timeout)).hint("raise --timeout")
            }
            _ => error.at(name),
        })?;
        shown::report(context, &pulling.keep(self.id)?, json!({ "skipped": pulling.skipped }))
    }
}
