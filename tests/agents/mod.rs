//! Unattended runs, with shell scripts and recorded streams standing in for agents.

mod adapters;
mod attempts;
mod looping;
mod recipe;
mod team;

use std::path::{Path, PathBuf};

use crate::support::*;

const TOOLS: &str = "sh cat cp mv rm mkdir ls grep sed sleep head yes env touch git tmux ffmpeg ffprobe espeak-ng";

/// What every stand-in can call. `$role` is the loop's, or else the first line of the prompt.
const PRELUDE: &str = r#"
edit() { sed "$1" prd.json >prd.new && mv prd.new prd.json; }
hand() { edit "s/\"activeHandoff\": null/\"activeHandoff\": {\"agent\": \"$1\", \"objective\": \"go\"$2}/"; }
pass() { edit 's/"passes": false/"passes": true/'; }
film() { cp "$HOME/tiny.json" scenario.json && ralphy make "$RALPHY_PROJECT" >/dev/null; }
read -r role <"$RALPHY_ATTEMPT/prompt.md"; role=${role##*: }
"#;

/// A studio whose PATH holds only named tools, so that no agent of this machine's can be found.
fn bare(mut studio: Studio) -> Studio {
    let bin = studio.dir.join("bin");
    std::fs::create_dir(&bin).unwrap();
    for tool in TOOLS.split(' ').chain(cfg!(target_os = "linux").then_some("setsid")) {
        std::os::unix::fs::symlink(which::which(tool).expect(tool), bin.join(tool)).unwrap();
    }
    studio.set("PATH", bin.to_str().unwrap());
    studio.set("TMUX_TMPDIR", bin.parent().unwrap().to_str().unwrap());
    let scene = json!({ "id": "one", "vo_text": "Bread.", "image": { "prompt": "Bread", "model": "local/card" } });
    let tiny = json!({ "fps": 24, "voice": "local/voice", "scenes": [scene] });
    std::fs::write(studio.dir.join("tiny.json"), tiny.to_string()).unwrap();
    studio
}

fn studio() -> Studio {
    bare(Studio::new())
}

impl Studio {
    /// Defines the agent `name`, which runs `script`.
    fn agent(&self, name: &str, script: &str) {
        let path = self.dir.join(format!("{name}.sh"));
        std::fs::write(&path, format!("{PRELUDE}{script}\n")).unwrap();
        self.ok(&format!("config set agents.{name}.command 'sh \"{}\"'", path.display()));
    }

    /// As [`Self::agent`], started and read as `adapter` is.
    fn agent_like(&self, name: &str, adapter: &str, script: &str) {
        self.agent(name, script);
        self.ok(&format!("config set agents.{name}.adapter {adapter}"));
    }

    /// Puts a program on PATH. Another process writes it, for the reason that `shim` gives.
    fn program(&self, name: &str, script: &str) -> PathBuf {
        let (path, mut writer) = (self.dir.join("bin").join(name), std::process::Command::new("sh"));
        writer.args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$0\" >\"$1\"; chmod +x \"$1\"", script]).arg(&path);
        assert!(writer.status().unwrap().success());
        path
    }

    fn file(&self, name: &str) -> String {
        text(self.dir.join(name))
    }

    /// The processes that are at work in this studio's folders.
    fn processes(&self) -> Vec<String> {
        let all = std::fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
        let ours = all.filter(|process| process.join("cwd").read_link().is_ok_and(|dir| dir.starts_with(&self.dir)));
        ours.filter_map(|process| std::fs::read_to_string(process.join("cmdline")).ok()).collect()
    }

    #[track_caller]
    fn assert_nothing_left(&self) {
        assert_eq!(self.processes(), Vec::<String>::new());
    }
}

#[track_caller]
fn text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// A file of an attempt's.
#[track_caller]
fn kept(attempt: &Value, name: &str) -> String {
    text(Path::new(attempt["path"].as_str().unwrap()).join(name))
}

fn statuses(report: &Value) -> Value {
    column(&report["attempts"], "status")
}

/// A recipe of one step for the default agent, which must leave `out.txt` in project `p`.
fn one_step(studio: &Studio, options: &str) -> Run {
    let recipe = json!({ "steps": [{ "label": "work", "prompt": "Do it", "artifacts": ["out.txt"] }] });
    std::fs::write(studio.dir.join("one.json"), recipe.to_string()).unwrap();
    studio.run(&format!("recipe run one.json --project p {options}"))
}

const SUCCEED: &str = "echo made >out.txt; ralphy complete --summary fine >/dev/null";
