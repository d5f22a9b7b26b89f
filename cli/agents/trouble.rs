//! Tells from an agent's last words whether trying it again could help.

use super::Agent;
use crate::error::{Error, Exit, excerpt};

pub const RATE_LIMITED: &str = "agent_rate_limited";

/// The first that matches decides: a spent quota often comes with the status of a rate limit.
const SIGNS: [(&str, Exit, &str); 4] = [
    ("agent_quota", Exit::Provider, "402|quota|credit balance|usage limit|hit your limit|insufficient credits|billing"),
    (RATE_LIMITED, Exit::Provider, "429|529|rate limit|rate limited|too many requests|overloaded"),
    (
        "agent_sign_in",
        Exit::Missing,
        "401|unauthorized|authentication|authenticate|auth method|not logged in|login|sign in|api key|no providers",
    ),
    ("agent_bad_option", Exit::Input, "unknown option|unknown argument|unexpected argument|unrecognized option"),
];

/// `said` is an error event, or the end of a failed agent's stderr.
pub fn diagnose(agent: &Agent, said: &str) -> Option<Error> {
    let shows = |line: &str, signs: &str| {
        let words = format!(" {} ", line.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
        signs.split('|').any(|sign| words.contains(&format!(" {sign} ")))
    };
    // A stack trace's line numbers and function names are no signs.
    let lines = said.lines().filter(|line| !line.trim_start().starts_with("at "));
    SIGNS.iter().find_map(|(code, exit, signs)| {
        let line = lines.clone().find(|line| shows(line, signs))?;
        let hint = match exit {
            Exit::Missing => agent.adapter.sign_in.into(),
            Exit::Input => format!("ralphy agent explain {}", agent.name),
            _ => "run the same command later, or name a second agent: --agent A,B".into(),
        };
        Some(Error::new(*exit, code, format!("{} said: {}", agent.name, excerpt(line, 300))).hint(hint))
    })
}

/// What a terminal was sent, without its escape sequences. Some of those stand for spaces.
pub fn plain(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let mut parts = text.split("\x1b[");
    let first = parts.next().into_iter();
    first.chain(parts.filter_map(|part| Some(part.split_once(char::is_alphabetic)?.1))).collect::<Vec<_>>().join(" ")
}

/// The question on an agent's screen that only the user may answer, if it shows one.
pub fn question(agent: &str, screen: &str) -> Option<Error> {
    let shown = excerpt(screen, usize::MAX).to_lowercase();
    let asks = |signs: &[&str]| signs.iter().any(|sign| shown.contains(sign));
    let (code, what) = match () {
        () if asks(&["trust this folder"]) => ("agent_untrusted", "whether to trust the folder"),
        () if asks(&["select login method", "choose the text style", "run /login"]) => {
            ("agent_sign_in", "for its set-up")
        }
        () => return None,
    };
    let hint = "start it yourself once in the workspace's folder, and answer";
    Some(Error::missing(code, format!("{agent} is asking {what}")).hint(hint))
}
