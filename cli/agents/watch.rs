//! Follows a running attempt: logs and reads its output, and ends it at a limit.

use std::io::Write;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::adapters::Wire;
use super::attempt::{Attempt, RECORD};
use super::environment::Variables;
use super::launch::Launch;
use super::run::Task;
use super::streams::Transcript;
use super::tree::{Output, Streams, TICK, Tree};
use super::{Agent, Run, acp, trouble};
use crate::clock;
use crate::error::{Error, Exit, Result, excerpt};
use crate::workspace::disk;

const TIMEOUT_S: u32 = 3600;
const IDLE_S: u32 = 900;
/// An agent on a terminal redraws it all the while that it works.
const TERMINAL_IDLE_S: u32 = 60;
const MOST_OUTPUT: usize = 64 << 20;
/// How long an agent that has had its say may stay silent.
const LINGER: Duration = Duration::from_secs(3);
const GLANCE: Duration = Duration::from_secs(1);
const LAST_WORDS: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited,
    /// Ended by us, once it had had its say.
    Dismissed,
    Timeout,
    Idle,
    Flooded,
    Interrupted,
}

pub struct Watch<'a> {
    agent: &'a Agent,
    task: &'a Task<'a>,
    prompt: &'a str,
    tree: Tree,
    client: Option<acp::Client>,
    pub seen: Transcript,
    /// The unfinished last line of stdout.
    line: Vec<u8>,
    /// The end of stderr, or of a terminal's output.
    last_words: Vec<u8>,
}

impl<'a> Watch<'a> {
    pub fn start(
        agent: &'a Agent,
        task: &'a Task,
        launch: &'a Launch,
        variables: &Variables,
        client: Option<acp::Client>,
    ) -> Result<Self> {
        let streams = match agent.adapter.wire {
            _ if task.interactive => Streams::Inherited,
            Wire::Terminal => Streams::Terminal,
            _ => Streams::Pipes,
        };
        let mut tree = Tree::start(&launch.words, &task.place.dir, variables, streams)?;
        if client.is_some() {
            tree.send(format!("{}\n", acp::Client::greeting()));
        } else if streams == Streams::Pipes {
            tree.send(if launch.stdin { launch.prompt.clone() } else { String::new() });
            tree.input = None;
        }
        let seen = Transcript { session: launch.session.clone(), ..Transcript::default() };
        Ok(Self { agent, task, prompt: &launch.prompt, tree, client, seen, line: Vec::new(), last_words: Vec::new() })
    }

    /// A person may be at an interactive session.
    fn timeout_s(&self) -> Option<u32> {
        self.agent.options.timeout.or((!self.task.interactive).then_some(TIMEOUT_S))
    }

    fn idle_s(&self) -> Option<u32> {
        let usual = if self.agent.adapter.wire == Wire::Terminal { TERMINAL_IDLE_S } else { IDLE_S };
        self.agent.options.idle.or((!self.task.is_shell).then_some(usual)).filter(|_| !self.task.interactive)
    }

    fn has_had_its_say(&self, attempt: &Attempt, silence: Duration) -> bool {
        let has_completed = || attempt.path.join(RECORD).exists();
        match self.agent.adapter.wire {
            _ if self.task.interactive || self.task.is_shell => false,
            // It is a server, which need not end by itself.
            Wire::Acp => self.seen.finished,
            _ if silence < LINGER => false,
            Wire::Events => self.seen.finished && has_completed(),
            Wire::Text | Wire::Terminal => has_completed() || self.question().is_some(),
        }
    }

    /// Returns once the whole tree has ended.
    pub fn follow(&mut self, run: &Run, attempt: &mut Attempt) -> Result<()> {
        let log = |name: &str| disk::create(&attempt.path.join(name));
        let (mut stdout, mut stderr) = (log("stdout.log")?, log("stderr.log")?);
        let ([started, mut heard, mut glanced], mut bytes) = ([Instant::now(); 3], 0);
        let over = |since: Instant, limit: Option<u32>| limit.is_some_and(|s| since.elapsed().as_secs() >= s.into());
        let _spinner = (!self.task.interactive).then(|| run.context.progress.task(attempt.title(), None));
        loop {
            attempt.exit_code = self.tree.ended()?;
            match self.tree.output.recv_timeout(if attempt.exit_code.is_some() { GLANCE } else { TICK }) {
                Ok(output) => {
                    let (Output::Out(chunk) | Output::Err(chunk)) = &output;
                    (heard, bytes) = (Instant::now(), bytes + chunk.len());
                    match output {
                        _ if bytes > MOST_OUTPUT => {}
                        Output::Out(chunk) => stdout.write_all(&chunk).map(|()| self.hear(&chunk))?,
                        Output::Err(chunk) => stderr.write_all(&chunk).map(|()| self.keep(&chunk))?,
                    }
                }
                Err(_) if attempt.exit_code.is_some() => break,
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(TICK),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(glance) = self.task.glance.filter(|_| glanced.elapsed() > GLANCE && attempt.ending.is_none()) {
                // One that is cut short by a stop is no failure of the attempt's.
                glance(&attempt.path).or_else(|error| run.context.progress.check().map_or(Ok(()), |()| Err(error)))?;
                glanced = Instant::now();
            }
            let ending = match () {
                () if run.context.progress.check().is_err() => Ending::Interrupted,
                () if bytes > MOST_OUTPUT => Ending::Flooded,
                () if attempt.exit_code.is_some() => continue,
                () if over(started, self.timeout_s()) => Ending::Timeout,
                () if over(heard, self.idle_s()) => Ending::Idle,
                () if self.has_had_its_say(attempt, heard.elapsed()) => Ending::Dismissed,
                () => continue,
            };
            attempt.ending.get_or_insert(ending);
            self.tree.ask_to_end();
        }
        self.hear(b"\n");
        attempt.ending.get_or_insert(Ending::Exited);
        attempt.duration_s = clock::rounded(started.elapsed().as_secs_f64());
        Ok(())
    }

    fn keep(&mut self, chunk: &[u8]) {
        self.last_words.extend_from_slice(chunk);
        self.last_words.drain(..self.last_words.len().saturating_sub(LAST_WORDS));
    }

    fn hear(&mut self, chunk: &[u8]) {
        if self.agent.adapter.wire == Wire::Terminal {
            self.keep(chunk);
        }
        self.line.extend_from_slice(chunk);
        let Some(last_break) = chunk.iter().rposition(|byte| *byte == b'\n') else { return };
        let rest = self.line.split_off(self.line.len() - chunk.len() + last_break + 1);
        let lines = std::mem::replace(&mut self.line, rest);
        self.seen.read(self.agent.adapter, &lines, |event, seen| {
            let reply = self.client.as_mut().and_then(|client| client.reply(event, seen, self.prompt));
            reply.into_iter().for_each(|reply| self.tree.send(format!("{reply}\n")));
        });
    }

    fn question(&self) -> Option<Error> {
        let is_on_terminal = self.agent.adapter.wire == Wire::Terminal;
        is_on_terminal.then(|| trouble::question(&self.agent.name, &trouble::plain(&self.last_words))).flatten()
    }

    /// What keeps the agent from working at all, if it said.
    pub fn trouble(&self, attempt: &Attempt) -> Option<Error> {
        let stderr = String::from_utf8_lossy(&self.last_words);
        let has_failed = attempt.ending == Some(Ending::Exited) && attempt.exit_code != Some(0);
        let mut said = self.seen.error.as_deref().into_iter().chain(has_failed.then_some(&*stderr));
        self.question().or_else(|| said.find_map(|words| trouble::diagnose(self.agent, words)))
    }

    /// Why the program did not end well, if it did not.
    pub fn shortfall(&self, attempt: &Attempt) -> Option<Error> {
        let (code, what) = match (attempt.ending?, &self.seen.error, attempt.exit_code?) {
            (Ending::Timeout, ..) => ("timeout", format!("was stopped after {} s", self.timeout_s()?)),
            (Ending::Idle, ..) => ("idle", format!("was silent for {} s", self.idle_s()?)),
            (Ending::Flooded, ..) => ("flooded", format!("wrote more than {} MiB", MOST_OUTPUT >> 20)),
            (_, Some(error), _) => ("failed", format!("failed: {}", excerpt(error, 600))),
            (Ending::Exited, _, code @ 1..) => {
                let stderr = String::from_utf8_lossy(&self.last_words);
                let said = if stderr.trim().is_empty() { &self.seen.message } else { &*stderr };
                let mut lines: Vec<String> = said.trim().lines().rev().take(5).map(|line| excerpt(line, 300)).collect();
                lines.push(format!("exited with {code}"));
                lines.reverse();
                // A shell step that a cap stopped makes its run exit as that call did.
                if code == u32::from(Exit::Cap.code()) && said.contains("\"over_cap\"") {
                    return Some(Error::new(Exit::Cap, "over_cap", lines.join(" / ")));
                }
                ("failed", lines.join(" / "))
            }
            _ => return None,
        };
        Some(Error::gate(code, format!("{} {what}", self.agent.name)))
    }
}
