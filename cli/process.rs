//! Starts other programs: without our keys, and never to outlive us.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use crate::error::{Error, Result, excerpt};
use crate::{parallel, platform};

/// A child sees these variables, the system's own and no others, so a key in ours cannot reach it.
const PASSED_ON: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LIBVA_DRIVER_NAME",
    "ESPEAK_DATA_PATH",
];
/// What an installer needs besides, to reach its packages.
const NETWORK_SETTINGS: &[&str] = &["PIP_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "HOMEBREW_"];
const STDERR_KEPT: usize = 16 << 10;

pub fn find(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(program).ok()
}

#[expect(clippy::disallowed_methods)]
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// This program, where it was when first asked: an upgrade during a long run unlinks the file that is running.
pub fn ralphy() -> Result<PathBuf> {
    static PATH: std::sync::OnceLock<Result<PathBuf>> = std::sync::OnceLock::new();
    PATH.get_or_init(|| Ok(std::env::current_exe()?)).clone()
}

/// For the warden, which exits as the program that it kept did, and a worker that must not write another byte.
#[expect(clippy::disallowed_methods)]
pub fn exit(code: i32) -> ! {
    std::process::exit(code)
}

/// Lets an installer see the user's proxy and package index settings.
pub fn allow_network(command: &mut Command) {
    let wanted = |name: &str| NETWORK_SETTINGS.iter().any(|prefix| name.to_uppercase().starts_with(prefix));
    command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(wanted)));
}

fn restrict_environment(command: &mut Command) {
    let own: Vec<(OsString, OsString)> =
        command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
    let inherited =
        PASSED_ON.iter().chain(platform::SYSTEM_VARIABLES).filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(inherited).envs(own);
}

/// Runs an installer on the user's terminal, where it may ask for a password. Its output goes to stderr.
#[expect(clippy::disallowed_methods)]
pub fn run_attended(words: &[String]) -> Result<()> {
    let mut command = command(&words[0]);
    allow_network(command.args(&words[1..]).env("DEBIAN_FRONTEND", "noninteractive").stdout(io::stderr()));
    restrict_environment(&mut command);
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(Error::missing("install_failed", format!("`{}` failed", words.join(" ")))
            .hint("update the package lists, and run it yourself")),
    }
}

/// A running program, killed when dropped. Use it on the thread that started it: on Linux
/// it is killed when that thread ends.
pub struct Child {
    process: std::process::Child,
    stderr: Option<JoinHandle<String>>,
    pub stdin: Option<ChildStdin>,
    pub stdout: ChildStdout,
}

impl Child {
    pub fn spawn(mut command: Command) -> Result<Self> {
        restrict_environment(&mut command);
        platform::bind_to_parent(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut process = command.spawn().map_err(|error| {
            Error::missing("tool_missing", format!("cannot start {}: {error}", command.get_program().display()))
                .hint("ralphy doctor")
        })?;
        let (stdin, stdout, stderr) = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let stderr = stderr.map(|pipe| thread::spawn(move || last_words(pipe)));
        Ok(Self { process, stderr, stdin, stdout: stdout.expect("stdout is piped") })
    }

    /// Waits for the end. Gives what the program wrote to stderr: as `Ok` if it succeeded.
    pub fn finish(&mut self) -> Result<String, String> {
        self.stdin = None;
        let status = self.process.wait().map_err(|error| error.to_string())?;
        let said = self.stderr.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        if status.success() {
            return Ok(said);
        }
        let last_lines: Vec<&str> = said.lines().rev().take(3).collect();
        Err(if last_lines.is_empty() { status.to_string() } else { excerpt(&last_lines.join(" / "), 400) })
    }

    /// After [`Self::finish`]: it was killed or could not load, so its failure says nothing of its input.
    pub fn broke_down(&mut self) -> bool {
        self.process.wait().ok().is_none_or(platform::broke_down)
    }

    /// Sends `input`, and gives all of stdout or the reason for failing.
    pub fn exchange(mut self, input: &[u8]) -> Result<Vec<u8>, String> {
        let (stdin, mut output) = (self.stdin.take(), Vec::new());
        let (_, read) = parallel::both(
            move || stdin.map(|mut pipe| pipe.write_all(input)),
            || self.stdout.read_to_end(&mut output),
        );
        self.finish()?;
        read.map(|_| output).map_err(|error| error.to_string())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn last_words(mut pipe: impl Read) -> String {
    let (mut kept, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        kept.extend_from_slice(&chunk[..count]);
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// Fills as much of `buffer` as the stream still has.
pub fn read_up_to(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
