//! A tmux server of a team's own, with one session for each member. It ends with its last session.

use std::path::Path;

use crate::agents::environment::Variables;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::{config, process};

pub struct Tmux {
    socket: String,
}

impl Tmux {
    pub fn of(team: &Path) -> Self {
        let team = team.canonicalize().unwrap_or(team.into());
        Self { socket: format!("ralphy-{}", &Hash::of(&team.to_string_lossy()).as_str()[..12]) }
    }

    pub fn require() -> Result<()> {
        let missing = || {
            Error::missing("tool_missing", "teams need tmux")
                .hint(crate::platform::install_command("tmux", "tmux").join(" "))
        };
        process::find("tmux").map(drop).ok_or_else(missing)
    }

    fn call(&self, words: &[&str], variables: Variables, input: &str) -> Result<String> {
        let mut command = process::command("tmux");
        command.args(["-u", "-f", "/dev/null", "-L", &self.socket]).args(words).envs(variables);
        command.envs(config::env("TMUX_TMPDIR").map(|dir| ("TMUX_TMPDIR", dir)));
        let output = process::Child::spawn(command)?.exchange(input.as_bytes());
        let output = output.map_err(|said| Error::missing("tmux_failed", format!("tmux {}: {said}", words[0])))?;
        Ok(String::from_utf8_lossy(&output).trim_end().into())
    }

    fn on(&self, session: &str, verb: &str, more: &[&str]) -> Result<String> {
        self.call(&[&[verb, "-t", &format!("={session}:")], more].concat(), Variables::new(), "")
    }

    /// `variables` are the server's, if this starts it.
    pub fn start(&self, session: &str, words: &[&str], variables: Variables) -> Result<()> {
        let new = ["new-session", "-d", "-x", "160", "-y", "50", "-s", session, "--"];
        let start = || self.call(&[&new, words].concat(), variables.clone(), "").map(drop);
        // A server whose last session has just ended may take the call and then exit. The next starts a new one.
        start().or_else(|error| if error.message.contains("server exited") { start() } else { Err(error) })
    }

    pub fn process_id(&self, session: &str) -> Option<u32> {
        self.on(session, "list-panes", &["-F", "#{pane_pid}"]).ok()?.lines().next()?.parse().ok()
    }

    /// With `history` lines from above it.
    pub fn screen(&self, session: &str, history: u32) -> Result<String> {
        self.on(session, "capture-pane", &["-p", "-S", &format!("-{history}")])
    }

    /// Pastes `text`, so that none of it is taken for a key or for a command of tmux's.
    pub fn paste(&self, session: &str, text: &str) -> Result<()> {
        let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
        self.call(&["load-buffer", "-b", session, "-"], Variables::new(), &text)?;
        self.on(session, "paste-buffer", &["-d", "-p", "-b", session]).map(drop)
    }

    pub fn press_enter(&self, session: &str) -> Result<()> {
        self.on(session, "send-keys", &["Enter"]).map(drop)
    }

    pub fn attach_command(&self, session: &str) -> String {
        format!("tmux -L {} attach -t {session}", self.socket)
    }
}
