//! Finds ffmpeg and starts it on files that may not be trusted.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use ffmpeg_sidecar::command::FfmpegCommand;

use super::limits;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::platform;
use crate::process::{self, Child};

/// Containers that hold their own media. Playlists and the like could name other files or URLs.
const CONTAINERS: &str =
    "mov,matroska,avi,mpegts,mpeg,flv,asf,gif,ogg,mp3,wav,w64,flac,aac,aiff,caf,ac3,eac3,amr,mxf,apng";

pub fn locate(program: &str) -> Result<PathBuf> {
    process::find(program).ok_or_else(|| {
        Error::missing("tool_missing", format!("{program} is not installed"))
            .hint(platform::install_command("ffmpeg", "ffmpeg").join(" "))
    })
}

pub fn require() -> Result<()> {
    locate("ffmpeg").and(locate("ffprobe")).map(drop)
}

/// Stands for ffmpeg's version in cache keys, without the cost of starting it.
pub fn identity() -> Result<Hash> {
    Ok(Hash::of_installed(&locate("ffmpeg")?)?)
}

#[expect(clippy::disallowed_methods)]
pub(super) fn command() -> Result<FfmpegCommand> {
    let mut command = FfmpegCommand::new_with_path(locate("ffmpeg")?);
    command.hide_banner().args(["-loglevel", "error", "-nostdin", "-nostats"]).overwrite();
    Ok(command)
}

/// A name that ffmpeg cannot take for an option or a protocol.
pub(super) fn file(path: &Path) -> OsString {
    let mut name = OsString::from("file:");
    name.push(path);
    name
}

pub(super) fn input(path: &Path) -> Vec<OsString> {
    // Decoders round a picture's width up for their own use.
    input_within(path, u64::from(limits::CLIP_SIDE + 128).pow(2))
}

/// An input whose time 0 is `start_s`. Filters must drop what comes before that.
pub(super) fn sound_from(path: &Path, start_s: f64) -> Vec<OsString> {
    // ffmpeg seeks in a compressed WAV by the bit rate in its header, which can be far off.
    let is_packed = || super::plain_sound(path) == Some("wav") && hound::WavReader::open(path).is_err();
    let start = match start_s {
        // After a seek to 0, ffmpeg 9 drops the first frame of AAC.
        ..=0.0 => String::new(),
        _ if is_packed() => format!("-itsoffset -{start_s:.6}"),
        _ => format!("-ss {start_s:.6}"),
    };
    words(&start).map(OsString::from).chain(input(path)).collect()
}

/// A decoder refuses a picture of more than `pixels` before it makes room for it.
pub(super) fn input_within(path: &Path, pixels: u64) -> Vec<OsString> {
    // With a `%d` in its path, as in `my%20dog.png`, it would be taken for a series of stills.
    let is_png = infer::get_from_path(path).ok().flatten().is_some_and(|kind| kind.extension() == "png");
    let format = if is_png { "-f apng" } else { "" };
    let options = format!("-protocol_whitelist file -format_whitelist {CONTAINERS} -max_pixels {pixels} {format} -i");
    words(&options).map(OsString::from).chain([file(path)]).collect()
}

pub(super) fn words(options: &str) -> impl Iterator<Item = &str> {
    options.split_whitespace()
}

pub(super) fn spawn(command: FfmpegCommand) -> Result<Child> {
    Child::spawn(command.into())
}

/// Fails when long work should stop.
pub type Check<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// Runs a command that writes files, and asks `check` at each of its reports of progress.
pub(super) fn run(mut command: FfmpegCommand, doing: &str, check: Check) -> Result<()> {
    command.args(words("-progress pipe:1"));
    let mut child = spawn(command)?;
    BufReader::new(&mut child.stdout).lines().map_while(Result::ok).try_for_each(|_| check())?;
    finish_writing(&mut child, doing)
}

pub(super) fn finish_writing(child: &mut Child, doing: &str) -> Result<()> {
    // Some versions exit 0 after failing to write the end of the file.
    let signs = ["Error writing", "Error closing", "Error muxing", "write_frame", "No space left"];
    let unwritten = |said: &str| signs.iter().any(|sign| said.contains(sign));
    match child.finish() {
        Ok(said) if !unwritten(&said) => Ok(()),
        Ok(reason) | Err(reason) => Err(failed(doing, reason)),
    }
}

pub(super) fn failed(doing: &str, reason: String) -> Error {
    let code = if reason.contains("No space left") { "disk_full" } else { "ffmpeg_failed" };
    Error::missing(code, format!("ffmpeg could not {doing}: {reason}")).hint("ralphy doctor")
}

pub(super) fn undecodable(reason: impl std::fmt::Display) -> Error {
    Error::input("bad_media", format!("it does not decode: {reason}")).hint("export or download the file again")
}

pub(super) fn refused_size(complaints: &str) -> bool {
    complaints.contains("Picture size")
}

/// Waits for a program that read `path`, and gives its complaints. Only a refusal is blamed on the file.
pub(super) fn finish_reading(child: &mut Child, path: &Path) -> Result<String> {
    child.finish().map_err(|reason| match child.broke_down() {
        true => failed("run", reason),
        false if refused_size(&reason) => limits::clip_too_large(),
        false => undecodable(reason.replace(&format!("{}: ", file(path).display()), "")),
    })
}

/// What ffmpeg prints for an option such as `-version` or `-encoders`.
pub fn describe(option: &str) -> Result<String> {
    let mut command = command()?;
    command.args(words(option));
    let output = spawn(command)?.exchange(&[]).map_err(|reason| failed("start", reason))?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}
