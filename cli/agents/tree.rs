//! A program and all that it starts, which end together however we end.
//!
//! Agents start shells in sessions of their own, so a process group cannot hold them. A second Ralphy, the warden,
//! stands between us and the program. It inherits every orphan, and outlives a `kill -9` of ours long enough to clear up.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{CommandBuilder, MasterPty, PtySize};

use super::environment::Variables;
use crate::error::{Error, Result};
use crate::platform::{self, SIGHUP, SIGKILL, SIGTERM};
use crate::process;
use crate::progress::Progress;
use crate::workspace::Workspace;

pub const RUN: &str = "RALPHY_RUN";
pub const TICK: Duration = Duration::from_millis(20);
const GRACE: Duration = Duration::from_secs(2);
/// A Ralphy that is asked to stop first finishes the call that it has paid for.
const RALPHY_GRACE: Duration = Duration::from_secs(120);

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

    fn signal(&self, to: fn(i32) -> i32, signal: i32) {
        self.warden.process_id().into_iter().for_each(|pid| platform::signal(to(pid as i32), signal));
    }

    pub fn ask_to_end(&mut self) {
        if let Ok(None) = self.warden.try_wait() {
            self.signal(|pid| pid, SIGHUP);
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
        // Where the warden cannot list its descendants, its process group is what we know of them.
        if cfg!(not(target_os = "linux")) {
            self.signal(|pid| -pid, SIGKILL);
        }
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
    let asked_to_stop = platform::become_warden();
    let mut command = process::command(&words[0]);
    platform::end_with_parent(command.args(&words[1..]).envs(run.map(|run| (RUN, run))));
    let cannot_start = |error| Error::missing("agent_missing", format!("cannot start {}: {error}", words[0]));
    let program = command.spawn().map_err(cannot_start)?.id() as i32;
    let (mut code, mut ending_since, mut asked) = (None, None, HashSet::new());
    loop {
        for (pid, its_code) in std::iter::from_fn(platform::reap) {
            code = code.or((pid == program).then_some(its_code));
        }
        if code.is_some() || asked_to_stop.load(Ordering::Relaxed) || platform::parent_id() != parent {
            let waited = ending_since.get_or_insert_with(Instant::now).elapsed();
            let mut living = platform::descendants();
            living.extend((living.is_empty() && code.is_none()).then_some((program, false)));
            if living.is_empty() {
                break;
            }
            for (pid, is_ralphy) in living {
                if waited > if is_ralphy { RALPHY_GRACE } else { GRACE } {
                    platform::signal(pid, SIGKILL);
                } else if asked.insert(pid) {
                    platform::signal(pid, SIGTERM);
                }
            }
        }
        thread::sleep(TICK);
    }
    if platform::parent_id() != parent {
        workspace.return_abandoned()?;
    }
    process::exit(code.unwrap_or_default())
}
