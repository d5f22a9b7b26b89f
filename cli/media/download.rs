//! Fetches a video with yt-dlp, within limits, and names the cause when that fails.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, Exit, Result};
use crate::process::{self, Child};
use crate::progress::Progress;

/// The stem of each file that is fetched.
const STEM: &str = "download";

pub struct Download<'a> {
    /// An empty folder to work in.
    pub dir: &'a Path,
    /// A copy, since yt-dlp writes to it.
    pub cookies: Option<PathBuf>,
    pub max_bytes: u64,
    pub progress: &'a Progress,
}

pub fn too_large(max_bytes: u64) -> Error {
    Error::input("too_large", format!("it is larger than the limit of {} MB", max_bytes / 1_000_000))
        .hint("raise --max-mb")
}

impl Download<'_> {
    fn command(&self) -> Result<Command> {
        let program = process::find("yt-dlp")
            .ok_or_else(|| Error::missing("tool_missing", "yt-dlp is not installed").hint("pipx install yt-dlp"))?;
        let mut command = process::command(program);
        process::allow_network(command.current_dir(self.dir));
        // A user's own settings could rename, convert or run anything.
        let fixed = "--ignore-config --no-cache-dir --no-warnings --no-playlist --socket-timeout 30 --retries 3";
        command.args(fixed.split(' ')).args(["--format-sort", "res:1080,vcodec:h264"]);
        self.cookies.iter().for_each(|cookies| _ = command.arg("--cookies").arg(cookies));
        Ok(command)
    }

    /// What the site says of video number `item` at `url`, or else of the first two there.
    pub fn describe(&self, url: &str, item: Option<u32>) -> Result<Vec<Value>> {
        let mut command = self.command()?;
        let items = item.map_or("1:2".into(), |item| item.to_string());
        command.args(["--dump-json", "--playlist-items", &items, "--", url]);
        Ok(self.run(command)?.iter().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    /// Fetches the video that the file `described` describes. Gives it, and its subtitles if the site has some.
    pub fn fetch(&self, described: &Path, subtitles: Option<&str>) -> Result<(PathBuf, Option<PathBuf>)> {
        let mut command = self.command()?;
        command.arg("--load-info-json").arg(described).args(["--output", &format!("{STEM}.%(ext)s")]);
        command.args(["--max-filesize", &self.max_bytes.to_string(), "--newline", "--abort-on-unavailable-fragments"]);
        if let Some(language) = subtitles {
            // Without the last, subtitles that cannot be had would cost the video.
            command.args(["--write-subs", "--sub-format", "vtt/srt", "--sub-langs", language, "--ignore-errors"]);
        }
        if self.run(command)?.iter().any(|line| line.contains("larger than max-filesize")) {
            return Err(too_large(self.max_bytes));
        }
        let is_text = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "vtt" || ending == "srt");
        let (texts, mut media): (Vec<_>, Vec<_>) = self.files().partition(is_text);
        // Picture and sound that were not merged have a format's name in theirs.
        media.retain(|path| path.file_stem().is_some_and(|stem| stem == STEM));
        let file = media.pop().ok_or_else(|| explain("it finished, and left no whole video".into()))?;
        Ok((file, texts.into_iter().next()))
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let entries = std::fs::read_dir(self.dir).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(STEM)).map(|entry| entry.path())
    }

    /// Gives the lines that were printed, but for progress. A site need not say how large a file is, so that is watched.
    fn run(&self, command: Command) -> Result<Vec<String>> {
        let (sender, events) = mpsc::channel();
        // Once nobody listens, the thread ends at the next line, and the program with it.
        std::thread::spawn(move || {
            let ended = Child::spawn(command).and_then(|mut child| {
                for line in BufReader::new(&mut child.stdout).split(b'\n') {
                    sender.send(Ok(Some(String::from_utf8_lossy(&line?).into_owned()))).map_err(Error::bug)?;
                }
                child.finish().map(|_| None).map_err(explain)
            });
            sender.send(ended)
        });
        let mut lines = Vec::new();
        loop {
            self.progress.check()?;
            // The merged file is written while its parts are still there.
            let parts = self.files().filter(|path| !path.to_string_lossy().contains(".temp."));
            if parts.filter_map(|path| Some(path.metadata().ok()?.len())).max() > Some(self.max_bytes) {
                return Err(too_large(self.max_bytes));
            }
            match events.recv_timeout(Duration::from_millis(50)) {
                Ok(Ok(Some(line))) => lines.extend(Some(line).filter(|line| !line.contains(" ETA "))),
                Ok(ended) => return ended.map(|_| lines),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::bug("the downloader's thread ended")),
            }
        }
    }
}

/// Causes by the words that yt-dlp and the sites use for them, the most telling first.
const CAUSES: [(&[&str], Exit, &str, &str, &str); 8] = [
    (&["unsupported url"], Exit::Input, "no_video", "there is no video at that address", "give the video's own page"),
    (
        &["geo restrict", "geo-restrict", "your country", "your location", "your region", "http error 451"],
        Exit::Provider,
        "region_blocked",
        "the video is not offered in this region",
        "ask for the file, and pull that",
    ),
    (
        &["cookies file"],
        Exit::Input,
        "bad_cookies",
        "the cookies file cannot be read",
        "export it from the browser in the Netscape cookies.txt format",
    ),
    (
        &["sign in", "log in", "login", "logged-in", "registered users", "--cookies", "private", "http error 401"],
        Exit::Provider,
        "login_required",
        "the site wants a login",
        "add --cookies FILE, exported from a browser that is signed in",
    ),
    (
        &["http error 404", "http error 410", "video unavailable", "has been removed"],
        Exit::Input,
        "not_found",
        "the video is gone, or the address is wrong",
        "check the address in a browser",
    ),
    (&["http error 429"], Exit::Provider, "rate_limit", "the site has had too many requests", "try again later"),
    (
        &["http error 403"],
        Exit::Provider,
        "not_allowed",
        "the site refused",
        "update yt-dlp (`pipx upgrade yt-dlp`), or add --cookies FILE",
    ),
    (
        &["unable to extract", "no such option", "extraction failed", "format is not available", "latest version"],
        Exit::Missing,
        "tool_outdated",
        "this yt-dlp cannot read the site, and is probably outdated",
        "pipx upgrade yt-dlp",
    ),
];

fn explain(said: String) -> Error {
    // An address says nothing of the cause, and a signed one is a secret.
    let said = said.split(' ').filter(|word| !word.contains("://")).collect::<Vec<_>>().join(" ");
    let lower = said.to_lowercase();
    let broken = ["connection", "timed out", "resolve", "name or service", "transporterror", "http error 5"];
    let cause = CAUSES.into_iter().find(|(signs, ..)| signs.iter().any(|sign| lower.contains(sign)));
    let (_, exit, code, message, hint) = cause.filter(|_| !broken.iter().any(|sign| lower.contains(sign))).unwrap_or((
        &[],
        Exit::Provider,
        "download_failed",
        "the download failed",
        "check the network, and try again",
    ));
    Error::new(exit, code, format!("{message} (yt-dlp: {said})")).hint(hint)
}
