//! A program and all that it starts, which end together however we end.
//!
//! Agents start shells in sessions of their own, so a process group cannot hold them. A second Ralphy, the warden,
//! stands between us and the program. It inherits every orphan, and outlives a `kill -9` of ours long enough to clear up.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use portable_pty::{CommandBuilder, MasterPty, PtySize};

use super::environment::Variables;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::workspace::Workspace;
use crate::{platform, process};

pub const RUN: &str = "RALPHY_RUN";
pub const TICK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Pipes,
    Terminal,
    /// Our own terminal.
    Inherited,
}

pub enum Output {
    Out(Vec<u8>),
    Err(Vec<u8>),
}

pub struct Tree {
    warden: Box<dyn portable_pty::Child>,
    /// Dropping it closes stdin.
    pub input: Option<Sender<String>>,
    pub output: Receiver<Output>,
    _terminal: Option<Box<dyn MasterPty + Send>>,
}

fn relay(mut from: impl Read + Send + 'static, to: SyncSender<Output>, wrap: fn(Vec<u8>) -> Output) {
    thread::spawn(move || {
        let mut chunk = vec![0; 64 << 10];
        // Reading goes on when nobody listens, so that no writer is blocked as it ends.
        while let Ok(count @ 1..) = from.read(&mut chunk) {
            let _ = to.send(wrap(chunk[..count].into()));
        }
    });
}

fn feed(mut to: impl Write + Send + 'static) -> Sender<String> {
    let (sender, texts) = mpsc::channel::<String>();
    thread::spawn(move || texts.iter().try_for_each(|text| to.write_all(text.as_bytes())));
    sender
}

impl Tree {
    pub fn start(words: &[String], dir: &Path, variables: &Variables, streams: Streams) -> Result<Self> {
        let (ralphy, parent) = (process::ralphy()?, std::process::id().to_string());
        // The warden launches a program, which nothing inside a run may. So it stays outside, and passes the run on.
        let mut variables = variables.clone();
        let run = variables.remove(RUN);
        let own = ["agent", "ward", &parent].into_iter().chain(run.as_deref()).chain(["--"]);
        let arguments = own.chain(words.iter().map(String::as_str));
        let (sender, output) = mpsc::sync_channel(16);
        if streams == Streams::Terminal {
            let mut command = CommandBuilder::new(ralphy);
            command.args(arguments);
            command.cwd(dir);
            command.env_clear();
            command.env("TERM", "xterm-256color");
            variables.iter().for_each(|(name, value)| command.env(name, value));
            let size = PtySize { rows: 50, cols: 160, ..PtySize::default() };
            let pair = portable_pty::native_pty_system().openpty(size).map_err(Error::bug)?;
            let warden = pair.slave.spawn_command(command).map_err(Error::bug)?;
            relay(pair.master.try_clone_reader().map_err(Error::bug)?, sender, Output::Out);
            let input = Some(feed(pair.master.take_writer().map_err(Error::bug)?));
            return Ok(Self { warden, input, output, _terminal: Some(pair.master) });
        }
        let mut command = process::command(ralphy);
        command.args(arguments).current_dir(dir).env_clear().envs(variables);
        if streams == Streams::Pipes {
            platform::own_group(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        }
        let mut warden = command.spawn()?;
        warden.stdout.take().into_iter().for_each(|pipe| relay(pipe, sender.clone(), Output::Out));
        warden.stderr.take().into_iter().for_each(|pipe| relay(pipe, sender.clone(), Output::Err));
        Ok(Self { input: warden.stdin.take().map(feed), warden: Box::new(warden), output, _terminal: None })
    }

    pub fn send(&self, text: String) {
        self.input.iter().for_each(|input| _ = input.send(text.clone()));
    }

    pub fn ask_to_end(&mut self) {
        if let Ok(None) = self.warden.try_wait() {
            self.warden.process_id().into_iter().for_each(platform::dismiss_warden);
        }
    }

    /// The program's exit code, once the whole tree has ended.
    pub fn ended(&mut self) -> Result<Option<u32>> {
        Ok(self.warden.try_wait()?.map(|status| status.exit_code()))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.output = mpsc::channel().1;
        self.ask_to_end();
        let _ = self.warden.wait();
        self.warden.process_id().into_iter().for_each(platform::clear_up_after);
    }
}

/// A short program's exit code and the start of its stdout, unless `progress` runs out first.
pub fn answer(words: &[String], variables: &Variables, progress: &Progress) -> Result<Option<(u32, String)>> {
    let (mut tree, mut said) = (Tree::start(words, &std::env::temp_dir(), variables, Streams::Pipes)?, Vec::new());
    tree.input = None;
    while progress.check().is_ok() {
        match tree.output.recv_timeout(TICK) {
            Ok(Output::Out(chunk)) if said.is_empty() => said = chunk,
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Some((tree.warden.wait()?.exit_code(), String::from_utf8_lossy(&said).into())));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// The warden's whole life. It exits as the program did.
pub fn ward(
    workspace: &Workspace,
    parent: u32,
    run: Option<String>,
    words: &[String],
) -> Result<std::convert::Infallible> {
    let mut command = process::command(&words[0]);
    command.args(&words[1..]).envs(run.map(|run| (RUN, run)));
    let cannot_start = |error| Error::missing("agent_missing", format!("cannot start {}: {error}", words[0]));
    let kept = platform::ward(command, parent).map_err(cannot_start)?;
    if kept.orphaned {
        workspace.return_abandoned()?;
    }
    process::exit(kept.code)
}
