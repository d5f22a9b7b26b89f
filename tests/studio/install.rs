use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::support::*;

/// A folder that is not the home, on a machine with no agent and no `ralphy` on its PATH.
struct Folder {
    studio: Studio,
    dir: PathBuf,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let mut studio = Studio::new();
        let dir = studio.dir.join("folder");
        studio.set("PATH", "");
        studio.set("RALPHY_WORKSPACE", "");
        std::fs::create_dir(&dir).unwrap();
        let folder = Self { studio, dir };
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn run(&self, line: &str) -> Run {
        self.studio.command(line).current_dir(&self.dir).output().unwrap().into()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.dir.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.dir.join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.dir.join(name).exists()
    }
}

#[test]
fn init_makes_a_studio_whose_links_all_lead_somewhere() {
    let folder = Folder::with(&[]);
    let added = folder.run("init").ok()["added"].take();
    for name in list(&added).iter().map(|name| name.as_str().unwrap()) {
        for target in folder.read(name).split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let linked = folder.dir.join(name).parent().unwrap().join(target);
            assert!(linked.exists() || target.contains("://"), "{name} links to {target}");
        }
    }
    assert!(
        ["AGENTS.md", "MODELS.md", "CLI.md", "playbooks/intake.md", "docs/scenario.md"]
            .iter()
            .all(|name| folder.has(name))
    );
    says(&folder.read(".gitignore"), &["\n/workspace/\n"]);
    assert_eq!(folder.run("project create --id q").ok()["path"], json!(folder.dir.join("workspace/projects/q")));
    let (before, again) = (folder.studio.snapshot(), folder.run("init").ok());
    assert!(again["unchanged"] == list(&added).len() && folder.studio.snapshot() == before);
}

#[test]
fn init_updates_only_what_it_wrote_and_nobody_edited() {
    let folder =
        Folder::with(&[("AGENTS.md", "# Ours\n\nUse tabs.\n"), ("CLI.md", "Our CLI\n"), (".gitignore", "*.log")]);
    assert_eq!(folder.run("init").ok()["kept"], json!(["CLI.md"]));
    assert!(
        folder.read("AGENTS.md").starts_with("# Ours\n\nUse tabs.\n\n<!--")
            && folder.read(".gitignore").starts_with("*.log\n#")
    );

    // As an earlier release would have left it.
    let (mut record, current) = (folder.json(".ralphy-installed.json"), folder.read("playbooks/core.md"));
    record["pieces"]["playbooks/core.md#file"]["hash"] = blake3::hash(br#""Old""#).to_hex()[..32].into();
    folder.write(".ralphy-installed.json", record.to_string());
    folder.write("playbooks/core.md", "Old");
    folder.write("playbooks/editor.md", "Our way\n");
    let again = folder.run("init").ok();
    assert_eq!(
        (&again["updated"], &again["kept"]),
        (&json!(["playbooks/core.md"]), &json!(["CLI.md", "playbooks/editor.md"]))
    );
    assert_eq!([folder.read("playbooks/core.md"), folder.read("playbooks/editor.md")], [current, "Our way\n".into()]);
}

#[test]
fn install_gives_each_agent_its_entry_and_uninstall_leaves_nothing() {
    let folder = Folder::with(&[]);
    folder.run("agent install").ok();
    let ralphy = std::fs::canonicalize(env!("CARGO_BIN_EXE_ralphy")).unwrap();
    let tables = [
        (".mcp.json", "mcpServers"),
        (".cursor/mcp.json", "mcpServers"),
        (".gemini/settings.json", "mcpServers"),
        (".amp/settings.json", "amp.mcpServers"),
    ];
    for (file, table) in tables {
        assert_eq!(folder.json(file)[table]["ralphy"], json!({ "command": ralphy, "args": ["mcp"] }), "{file}");
    }
    assert_eq!(folder.json("opencode.json")["mcp"]["ralphy"]["command"], json!([ralphy, "mcp"]));
    assert!(folder.read(".codex/config.toml").starts_with("[mcp_servers.ralphy]\ncommand = "));
    says(&folder.read("CLAUDE.md"), &["\n@AGENTS.md\n"]);
    says(&folder.read(".agents/skills/ralphy-editor/SKILL.md"), &["---\nname: ralphy-editor\ndescription: \""]);
    assert_eq!(folder.run("agent install").ok()["added"], json!([]));

    // Copilot shares Claude's server file, and every agent the pointer.
    folder.run("agent uninstall --agent claude,codex").ok();
    assert!(folder.has(".mcp.json") && folder.has("AGENTS.md") && folder.has(".agents/skills"));
    assert!(!folder.has(".claude") && !folder.has("CLAUDE.md") && !folder.has(".codex"));
    folder.run("agent uninstall").ok();
    assert_eq!(std::fs::read_dir(&folder.dir).unwrap().count(), 0);
}

#[test]
fn the_users_files_come_back_byte_for_byte() {
    let files = [
        ("AGENTS.md", "\u{feff}# Ours\r\n\r\nUse tabs.\r\n"),
        ("CLAUDE.md", "No last line break"),
        ("GEMINI.md", "@AGENTS.md\n"),
        (".mcp.json", "{\n\t\"mcpServers\": {\n\t\t\"db\": { \"command\": \"db\" }\n\t}\n}\n"),
        (".cursor/mcp.json", "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"db\": {}\r\n  }\r\n}"),
        ("opencode.jsonc", "{\n  // Ours\n  \"theme\": \"dark\",\n}\n"),
        (".codex/config.toml", "# Ours\nmodel = \"m\"\n\n[mcp_servers.db]\ncommand = \"db\" # local\n"),
        (".claude/skills/ours/SKILL.md", "Ours\n"),
    ];
    let folder = Folder::with(&files);
    std::fs::set_permissions(folder.dir.join(".mcp.json"), PermissionsExt::from_mode(0o600)).unwrap();
    let before = folder.studio.snapshot();
    folder.run("agent install").ok();
    says(&folder.read("opencode.jsonc"), &["// Ours", "\"theme\"", "\"ralphy\""]);
    says(&folder.read("AGENTS.md"), &["\u{feff}# Ours", "## Video\r\n"]);
    assert!(folder.read("GEMINI.md") == "@AGENTS.md\n" && !folder.has("opencode.json"));
    assert_eq!(folder.dir.join(".mcp.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    folder.run("agent uninstall").ok();
    files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text));
    assert!(folder.studio.snapshot() == before);
}

#[test]
fn what_the_user_wrote_or_edited_is_kept() {
    let theirs = r#"{"mcpServers": {"ralphy": {"command": "mine"}}}"#;
    let folder = Folder::with(&[(".mcp.json", theirs)]);
    assert_eq!(folder.run("agent install --agent claude").ok()["kept"], json!([".mcp.json"]));
    let edited = folder.read("AGENTS.md").replace("## Video", "## Films");
    folder.write("AGENTS.md", &edited);
    folder.write("CLAUDE.md", folder.read("CLAUDE.md") + "\nUse tabs.\n");
    assert_eq!(folder.run("agent uninstall").ok()["kept"], json!(["AGENTS.md"]));
    assert_eq!([".mcp.json", "AGENTS.md", "CLAUDE.md"].map(|name| folder.read(name)), [theirs, &edited, "Use tabs.\n"]);
}

#[test]
fn links_are_written_through_but_never_out_of_the_folder() {
    let folder = Folder::with(&[("AGENTS.md", "Ours\n"), ("../outside.md", "Theirs\n")]);
    symlink("AGENTS.md", folder.dir.join("CLAUDE.md")).unwrap();
    symlink("../outside.md", folder.dir.join("GEMINI.md")).unwrap();
    assert_eq!(folder.run("agent install").ok()["kept"], json!(["GEMINI.md"]));
    assert!(folder.dir.join("CLAUDE.md").is_symlink() && folder.read("CLAUDE.md").contains("## Video"));
    folder.run("agent uninstall").ok();
    assert_eq!([folder.read("CLAUDE.md"), folder.read("GEMINI.md")], ["Ours\n", "Theirs\n"]);
}

#[test]
fn a_file_that_cannot_be_read_stops_everything_and_is_not_quoted() {
    let broken: [(&str, &[u8], &str); 5] = [
        (".codex/config.toml", b"a = 1\nkey = sk-secret\n", "bad_config"),
        ("opencode.json", b"{\n\"key\": \"sk-secret", "bad_config"),
        (".amp/settings.json", br#"{"amp.mcpServers": ["sk-secret"]}"#, "bad_config"),
        ("GEMINI.md", b"\xff\xfeH\0i\0", "bad_encoding"),
        ("AGENTS.md", b"<!-- ralphy:pointer -->\nOurs\n", "bad_marks"),
    ];
    for (name, bytes, code) in broken {
        let folder = Folder::with(&[]);
        folder.write(name, bytes);
        let (before, message) = (folder.studio.snapshot(), folder.run("agent install").fails(2, code));
        assert!(
            message.contains(name) && !message.contains("sk-secret") && folder.studio.snapshot() == before,
            "{message}"
        );
    }
}

#[test]
fn a_global_install_goes_where_each_agent_keeps_its_settings() {
    let mut folder = Folder::with(&[("../.claude.json", "{\n  \"numStartups\": 3\n}")]);
    folder.studio.set("CODEX_HOME", folder.studio.dir.join("moved").to_str().unwrap());
    let before = folder.studio.snapshot();
    let added = folder.run("agent install --global").ok()["added"].take();
    let expected = [
        ".claude.json",
        ".claude/CLAUDE.md",
        ".claude/skills/ralphy-core/SKILL.md",
        ".agents/skills/ralphy-core/SKILL.md",
        "moved/config.toml",
        ".config/opencode/opencode.json",
        ".copilot/mcp-config.json",
    ];
    assert!(expected.iter().all(|name| list(&added).contains(&json!(name))), "{added}");
    assert_eq!(folder.json("../.claude.json")["numStartups"], 3);
    folder.run("agent uninstall --global").ok();
    assert!(folder.studio.snapshot() == before);
}
