//! The table of agents: how each is started, what it can be told, and how it answers.

use super::launch::{Launch, Setting};
use super::streams::{self, Parser};
use super::{acp, setups};

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    /// The prompt on stdin, and one JSON event a line on stdout.
    Events,
    /// The Agent Client Protocol.
    Acp,
    /// A pseudo-terminal.
    Terminal,
    /// The prompt on stdin, and plain text on stdout.
    Text,
}

/// Arguments with spaces between them, in which `{}` stands for the value. `None` where the agent has no such thing,
/// and [`BY_SETUP`] where it takes more than arguments.
pub type Flag = Option<&'static str>;
const BY_SETUP: Flag = Some("");

pub struct Adapter {
    pub name: &'static str,
    pub binary: &'static str,
    pub install: &'static str,
    pub sign_in: &'static str,
    /// Succeeds only when the agent is signed in. Its value is the vendor of a model such as `anthropic/...`.
    pub probe: Flag,
    /// The variables that can hold its credential, and others that it reads. `*` ends a prefix.
    pub credentials: &'static [&'static str],
    pub variables: &'static [&'static str],
    /// Where it looks for the key of a custom `base_url`, if it can be given one.
    pub endpoint_key: Option<&'static str>,
    pub wire: Wire,
    pub parse: Parser,
    /// Its usage figures cover the whole session, not this attempt alone.
    pub cumulative: bool,
    pub headless: &'static str,
    /// Comes last, to open a session on a terminal with this prompt.
    pub interactive: Flag,
    pub model: Flag,
    pub effort: Flag,
    pub thinking: Flag,
    /// Without it, the system text goes before the prompt.
    pub system: Flag,
    pub new_session: Flag,
    pub resume: Flag,
    pub tool_lists: bool,
    pub least: &'static str,
    pub bypass: Flag,
    /// Settings that it would obey in its folder, and that an imported project could bring: hidden files are never imported.
    pub obeys: &'static [&'static str],
    pub setup: fn(&mut Launch, &Setting),
    /// May be chosen when the user names no agent.
    pub automatic: bool,
    /// The version that has run for real. The others follow their documentation.
    pub tested: Option<&'static str>,
}

/// A command from the user's config, and a recipe's shell.
pub const COMMAND: Adapter = Adapter {
    name: "command",
    binary: "",
    install: "ralphy config set agents.NAME.command COMMAND",
    sign_in: "sign in as the agent's own manual says",
    probe: None,
    credentials: &[],
    variables: &[],
    endpoint_key: None,
    wire: Wire::Text,
    parse: |_, _| {},
    cumulative: false,
    headless: "",
    interactive: None,
    model: None,
    effort: None,
    thinking: None,
    system: None,
    new_session: None,
    resume: None,
    tool_lists: false,
    least: "",
    bypass: None,
    obeys: &[],
    setup: |_, _| {},
    automatic: true,
    tested: None,
};

pub const ACP: Adapter =
    Adapter { name: "acp", wire: Wire::Acp, parse: acp::parse, resume: BY_SETUP, bypass: BY_SETUP, ..COMMAND };

const CLAUDE: Adapter = Adapter {
    name: "claude",
    binary: "claude",
    install: "npm install -g @anthropic-ai/claude-code",
    sign_in: "claude auth login",
    probe: Some("auth status"),
    credentials: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    variables: &["ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_*"],
    endpoint_key: Some("ANTHROPIC_AUTH_TOKEN"),
    wire: Wire::Events,
    parse: streams::claude,
    cumulative: true,
    headless: "-p --output-format stream-json --verbose",
    interactive: Some("-- {}"),
    model: Some("--model {}"),
    effort: Some("--effort {}"),
    thinking: Some("--thinking {}"),
    system: BY_SETUP,
    new_session: Some("--session-id {}"),
    resume: Some("--resume {}"),
    tool_lists: true,
    least: "--permission-mode dontAsk",
    bypass: Some("--dangerously-skip-permissions"),
    obeys: &[],
    setup: setups::claude,
    automatic: true,
    tested: Some("2.1.358"),
};

pub static ADAPTERS: [Adapter; 11] = [
    CLAUDE,
    Adapter { name: "claude-interactive", wire: Wire::Terminal, automatic: false, ..CLAUDE },
    Adapter {
        name: "codex",
        binary: "codex",
        install: "npm install -g @openai/codex",
        sign_in: "codex login",
        probe: Some("login status"),
        credentials: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        variables: &["CODEX_HOME", "OPENAI_BASE_URL"],
        endpoint_key: Some(setups::KEY),
        wire: Wire::Events,
        parse: streams::codex,
        cumulative: true,
        headless: "exec --json --skip-git-repo-check",
        interactive: Some("--no-daemon -- {}"),
        model: Some("--model {}"),
        effort: Some("-c model_reasoning_effort={}"),
        system: BY_SETUP,
        resume: Some("resume {}"),
        least: "--sandbox workspace-write -c approval_policy=never -c sandbox_workspace_write.network_access=true",
        bypass: Some("--dangerously-bypass-approvals-and-sandbox"),
        setup: setups::codex,
        tested: Some("0.177.4"),
        ..COMMAND
    },
    Adapter {
        name: "gemini",
        binary: "gemini",
        install: "npm install -g @google/gemini-cli",
        sign_in: "run `gemini` once and sign in",
        credentials: &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"],
        variables: &["GEMINI_CLI_HOME", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_*", "GOOGLE_GENAI_USE_*"],
        endpoint_key: Some("GEMINI_API_KEY"),
        wire: Wire::Events,
        parse: streams::gemini,
        headless: "--output-format stream-json",
        interactive: Some("--prompt-interactive={}"),
        model: Some("--model {}"),
        new_session: Some("--session-id {}"),
        resume: Some("--resume {}"),
        tool_lists: true,
        least: "--approval-mode auto_edit",
        bypass: Some("--yolo"),
        setup: setups::gemini,
        tested: Some("0.72.0"),
        ..COMMAND
    },
    Adapter {
        name: "opencode",
        binary: "opencode",
        install: "npm install -g opencode-ai",
        sign_in: "opencode auth login",
        credentials: &["OPENCODE_API_KEY"],
        variables: &["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DISABLE_*"],
        endpoint_key: Some(setups::KEY),
        wire: Wire::Events,
        parse: streams::opencode,
        headless: "run --format json",
        model: BY_SETUP,
        effort: Some("--variant {}"),
        resume: Some("--session {}"),
        tool_lists: true,
        bypass: Some("--auto"),
        obeys: &["opencode.json", "opencode.jsonc"],
        setup: setups::opencode,
        tested: Some("1.19.5"),
        ..COMMAND
    },
    Adapter {
        name: "copilot",
        binary: "copilot",
        install: "npm install -g @github/copilot",
        sign_in: "copilot login",
        credentials: &["COPILOT_GITHUB_TOKEN"],
        variables: &["COPILOT_HOME", "COPILOT_OFFLINE"],
        endpoint_key: Some("COPILOT_PROVIDER_API_KEY"),
        wire: Wire::Events,
        parse: streams::copilot,
        cumulative: true,
        headless: "--output-format json --no-ask-user",
        model: Some("--model {}"),
        effort: Some("--reasoning-effort {}"),
        new_session: Some("--session-id {}"),
        resume: Some("--resume={}"),
        tool_lists: true,
        least: "--allow-tool=shell(ralphy:*) --allow-tool=write --allow-tool=ralphy",
        bypass: Some("--allow-all"),
        setup: setups::copilot,
        tested: Some("1.0.102"),
        ..COMMAND
    },
    Adapter {
        name: "amp",
        binary: "amp",
        install: "npm install -g @ampcode/cli",
        sign_in: "amp login",
        probe: Some("usage"),
        credentials: &["AMP_API_KEY"],
        variables: &["AMP_URL"],
        wire: Wire::Events,
        parse: streams::claude,
        headless: "--execute --stream-json --no-archive-after-execute",
        effort: Some("--mode {}"),
        resume: Some("threads continue {}"),
        tool_lists: true,
        bypass: BY_SETUP,
        setup: setups::amp,
        ..COMMAND
    },
    Adapter {
        name: "pi",
        binary: "pi",
        install: "npm install -g @earendil-works/pi-coding-agent",
        sign_in: "pi auth login",
        probe: Some("auth check --provider {}"),
        variables: &["PI_CODING_AGENT_DIR", "PI_OFFLINE"],
        endpoint_key: Some(setups::KEY),
        wire: Wire::Events,
        parse: streams::pi,
        headless: "--print --mode json",
        model: BY_SETUP,
        effort: Some("--thinking {}"),
        system: BY_SETUP,
        resume: Some("--session {}"),
        tool_lists: true,
        bypass: BY_SETUP,
        setup: setups::pi,
        automatic: false,
        tested: Some("1.12.0"),
        ..COMMAND
    },
    Adapter {
        name: "cursor",
        binary: "cursor-agent",
        install: "install the Cursor CLI from cursor.com/cli",
        sign_in: "cursor-agent login",
        credentials: &["CURSOR_API_KEY"],
        model: Some("--model {}"),
        setup: setups::cursor,
        ..ACP
    },
    Adapter {
        name: "nanocoder",
        binary: "nanocoder",
        install: "npm install -g @nanocollective/nanocoder",
        sign_in: "run `nanocoder` once and add a provider",
        variables: &["NANOCODER_CONFIG_DIR", "NANOCODER_MAX_TURNS"],
        endpoint_key: Some(setups::KEY),
        headless: "--acp",
        model: Some("--model {}"),
        obeys: &["agents.config.json"],
        setup: setups::nanocoder,
        tested: Some("1.30.0"),
        ..ACP
    },
    Adapter {
        name: "agy",
        binary: "agy",
        install: "install the Antigravity CLI from antigravity.google",
        sign_in: "run `agy` once and sign in",
        probe: Some("models"),
        model: Some("--model {}"),
        effort: Some("--effort {}"),
        setup: |launch, _| launch.add(["acp"]),
        ..ACP
    },
];

pub fn all() -> impl Iterator<Item = &'static Adapter> {
    ADAPTERS.iter().chain([&ACP, &COMMAND])
}

pub fn named(name: &str) -> Option<&'static Adapter> {
    all().find(|adapter| adapter.name == name)
}
