use serde::Serialize;
use serde_json::json;

use super::Report;
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::media::ffmpeg;
use crate::providers::{BUILT_IN, local};
use crate::text::{Fonts, Typeface};
use crate::{parallel, platform, process};

const LOW_DISK_BYTES: u64 = 1 << 30;

#[derive(Serialize)]
struct Check {
    name: String,
    /// `ok`, `fail`, or `absent` for what only some work needs.
    status: &'static str,
    detail: String,
    fix: Option<String>,
    #[serde(skip)]
    failure: Option<Error>,
}

fn check(name: &str, required: bool, outcome: Result<String>) -> Check {
    match outcome {
        Ok(detail) => Check { name: name.into(), status: "ok", detail, fix: None, failure: None },
        Err(error) => {
            let status = if required { "fail" } else { "absent" };
            Check {
                name: name.into(),
                status,
                detail: error.message.clone(),
                fix: error.hint.clone(),
                failure: required.then_some(error),
            }
        }
    }
}

/// Fails unless ffmpeg's `listing` has each of `needed`.
fn features(listing: &str, needed: &[&str]) -> Result<String> {
    let listed = ffmpeg::describe(listing)?;
    match needed.iter().find(|name| !listed.contains(&format!(" {name} "))) {
        Some(name) => Err(Error::missing("tool_missing", format!("this ffmpeg has no {name}"))
            .hint(platform::install_command("ffmpeg", "ffmpeg-full").join(" "))),
        None => Ok(needed.join(", ")),
    }
}

fn version() -> Result<String> {
    ffmpeg::require()?;
    // `-fps_mode` came with 5.1, the oldest release that we run on.
    if !ffmpeg::describe("-h long")?.contains("-fps_mode") && !ffmpeg::describe("-h full")?.contains("-fps_mode") {
        return Err(Error::missing("tool_missing", "ffmpeg is older than 5.1")
            .hint(platform::install_command("ffmpeg", "ffmpeg").join(" ")));
    }
    Ok(ffmpeg::describe("-version")?.split(' ').nth(2).unwrap_or_default().into())
}

pub fn run(context: &Context) -> Result<Report> {
    let mut checks = vec![
        check("ffmpeg", true, version()),
        check("encoders", true, features("-encoders", &["libx264", "aac"])),
        check("HEIC photos", false, crate::media::libheif().map(|program| program.display().to_string())),
    ];
    let fonts = Fonts::default();
    for (script, sample) in
        [("Latin, Cyrillic", "AЖ"), ("CJK", "猫ね한"), ("Arabic", "ع"), ("Thai", "ก"), ("emoji", "🎉")]
    {
        checks.push(check(
            &format!("font: {script}"),
            false,
            fonts.fingerprint(sample, &Typeface::Bold).map(|_| "found".into()),
        ));
    }
    checks.push(check("local voice", false, context.provider(local::NAME).and_then(|local| local.verify())));
    let downloader = process::find("yt-dlp").map(|path| path.display().to_string());
    checks.push(check(
        "yt-dlp",
        false,
        downloader.ok_or_else(|| Error::missing("tool_missing", "not installed").hint("pipx install yt-dlp")),
    ));
    checks.push(check(
        "config",
        true,
        context.config().and(crate::config::Config::path()).map(|path| path.display().to_string()),
    ));

    let mut providers: Vec<&str> = BUILT_IN.iter().map(|(name, ..)| *name).collect();
    let custom: Vec<&str> = context
        .config()
        .iter()
        .flat_map(|config| config.providers.keys())
        .map(String::as_str)
        .filter(|name| !providers.contains(name))
        .collect();
    providers.extend(custom);
    checks.extend(parallel::map(&providers, providers.len(), |name| {
        let outcome = context.provider(name).and_then(|provider| provider.verify());
        check(name, outcome.as_ref().err().is_none_or(|error| error.code != "key_missing"), outcome)
    }));
    let space = context.workspace.free_bytes().and_then(|free| {
        let detail =
            format!("{:.1} GiB free for {}", free as f64 / f64::from(1 << 30), context.workspace.root.display());
        if free < LOW_DISK_BYTES {
            Err(Error::missing("disk_full", detail).hint("free some disk space"))
        } else {
            Ok(detail)
        }
    });
    checks.push(check("disk", true, space));
    let failures: Vec<Error> = checks.iter().filter_map(|check| check.failure.clone()).collect();
    Ok(Report::new(&json!({ "ok": failures.is_empty(), "checks": checks }))?.failing(failures))
}
