//! What `init` and `agent install` put where.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{DOCUMENTS, Document, ROLES};
use crate::error::{Error, Result};
use crate::providers::BUILT_IN;
use crate::workspace::managed::{Part, Piece};
use crate::{config, process};

/// Some agents read `CLAUDE.md` only while there is no `AGENTS.md`, which we may be creating.
const KEEP_READING: &str = "If this folder has a CLAUDE.md, it applies too.\n";
const POINTER: &str = "## Video\n\n\
    Make and edit video only with `ralphy`, in the shell or through its MCP tools; never run ffmpeg or yt-dlp, or call a \
    media provider, yourself. Before video work, run `ralphy` for the briefing and `ralphy playbook show agents` for the \
    rules and the playbook that fits.\n";
/// Renders and clips outlast the minute that some agents allow a tool.
const PATIENCE_S: u32 = 1800;

pub fn studio(root: &Path) -> Vec<Piece> {
    let document = |document: &Document| {
        let (path, text) = (root.join(document.path), document.delivered());
        Piece { path, part: if document.path == "AGENTS.md" { Part::block("studio", text) } else { Part::Whole(text) } }
    };
    let ignored = Piece { path: root.join(".gitignore"), part: Part::block("studio", "/workspace/\n") };
    DOCUMENTS.iter().map(document).chain([ignored]).collect()
}

pub fn user_home() -> Result<PathBuf> {
    dirs::home_dir().ok_or_else(|| Error::missing("no_home", "there is no home folder").hint("set HOME"))
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Host {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    Cursor,
    Copilot,
    Gemini,
    Opencode,
    Amp,
}

/// Where an agent looks.
struct Places {
    instructions: Option<PathBuf>,
    /// The folder that holds `skills/`.
    skills: PathBuf,
    servers: PathBuf,
}

impl Host {
    /// What the agent needs in a project's folder.
    pub fn pieces_in(self, root: &Path) -> Result<Vec<Piece>> {
        let servers = root.join(match self {
            Self::Claude | Self::Copilot => ".mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Cursor => ".cursor/mcp.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Opencode => "opencode.json",
            Self::Amp => ".amp/settings.json",
        });
        let skills = root.join(if self == Self::Claude { ".claude" } else { ".agents" });
        let mut pieces = self.pieces(Places { instructions: None, skills, servers })?;
        let pointer = Part::block("pointer", format!("{POINTER}{KEEP_READING}"));
        pieces.push(Piece { path: root.join("AGENTS.md"), part: pointer });
        let own_file = match self {
            Self::Claude => Some("CLAUDE.md"),
            Self::Gemini => Some("GEMINI.md"),
            _ => None,
        };
        pieces
            .extend(own_file.map(|name| Piece { path: root.join(name), part: Part::block("import", "@AGENTS.md\n") }));
        Ok(pieces)
    }

    /// What the agent needs among the user's own settings.
    pub fn pieces_for_user(self, home: &Path) -> Result<Vec<Piece>> {
        let moved = |variable: &str, usual: &str| config::env(variable).map_or_else(|| home.join(usual), PathBuf::from);
        let (dir, instructions, servers) = match self {
            Self::Claude => {
                let dir = moved("CLAUDE_CONFIG_DIR", ".claude");
                let servers = moved("CLAUDE_CONFIG_DIR", "").join(".claude.json");
                return self.pieces(Places { instructions: Some(dir.join("CLAUDE.md")), skills: dir, servers });
            }
            Self::Codex => (moved("CODEX_HOME", ".codex"), Some("AGENTS.md"), "config.toml"),
            Self::Cursor => (home.join(".cursor"), None, "mcp.json"),
            Self::Copilot => (moved("COPILOT_HOME", ".copilot"), Some("copilot-instructions.md"), "mcp-config.json"),
            Self::Gemini => (moved("GEMINI_CLI_HOME", "").join(".gemini"), Some("GEMINI.md"), "settings.json"),
            Self::Opencode => {
                (moved("XDG_CONFIG_HOME", ".config").join("opencode"), Some("AGENTS.md"), "opencode.json")
            }
            Self::Amp => (moved("XDG_CONFIG_HOME", ".config").join("amp"), Some("AGENTS.md"), "settings.json"),
        };
        let instructions = instructions.map(|name| dir.join(name));
        self.pieces(Places { instructions, skills: home.join(".agents"), servers: dir.join(servers) })
    }

    fn pieces(self, places: Places) -> Result<Vec<Piece>> {
        let mut pieces = ROLES.iter().map(|role| skill(&places.skills, role)).collect::<Result<Vec<_>>>()?;
        pieces.extend(places.instructions.map(|path| Piece { path, part: Part::block("pointer", POINTER) }));
        let commented = places.servers.with_extension("jsonc");
        let reads_both = matches!(self, Self::Opencode | Self::Amp);
        let path =
            if reads_both && commented.exists() && !places.servers.exists() { commented } else { places.servers };
        pieces.push(Piece { path, part: self.server_entry()? });
        Ok(pieces)
    }

    fn server_entry(self) -> Result<Part> {
        // The bare name can be committed and shared; without it, only the full path works.
        let program = match process::find("ralphy") {
            Some(_) => "ralphy".into(),
            None => std::env::current_exe()?.to_string_lossy().into_owned(),
        };
        let mut entry = json!({ "command": program, "args": ["mcp"] });
        let table = match self {
            Self::Claude | Self::Cursor | Self::Copilot | Self::Gemini => "mcpServers",
            Self::Amp => "amp.mcpServers",
            Self::Opencode => {
                entry = json!({ "type": "local", "command": [program, "mcp"], "timeout": PATIENCE_S * 1000 });
                "mcp"
            }
            Self::Codex => {
                // Codex starts servers with a bare environment, which would hide the user's workspace and keys.
                let accounts = BUILT_IN.iter().flat_map(|(_, _, key, base_url)| [*key, *base_url]);
                entry["env_vars"] = ["RALPHY_HOME", "RALPHY_WORKSPACE"].into_iter().chain(accounts).collect();
                entry["tool_timeout_sec"] = PATIENCE_S.into();
                "mcp_servers"
            }
        };
        Ok(Part::Entry { table, name: "ralphy", value: entry })
    }
}

/// A skill only points to its playbook, so that it cannot fall behind the binary.
fn skill(dir: &Path, role: &str) -> Result<Piece> {
    let description = json!(format!("Short video with Ralphy. {}", Document::find(role)?.summary()));
    let text = format!(
        "---\nname: ralphy-{role}\ndescription: {description}\n---\n\n\
         Run `ralphy playbook show agents {role}`, and follow the rules and the playbook that it prints. Without a shell, \
         call Ralphy's `playbook` tool with `[\"show\", \"agents\", \"{role}\"]`.\n"
    );
    Ok(Piece { path: dir.join(format!("skills/ralphy-{role}/SKILL.md")), part: Part::Whole(text) })
}
