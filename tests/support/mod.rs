//! A fresh home and workspace for each test, and ways to run Ralphy in them.

pub mod media;
pub mod providers;
pub mod server;
mod spec;
#[cfg(feature = "temporal")]
pub mod temporal;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use providers::Providers;
pub use serde_json::{Value, json};
pub use server::Reply;

pub const KEY: &str = "canary-7f3a9c1e5b-key";

/// Property tests take this seed; set `RALPHY_SEED` to try others.
pub fn seed() -> u64 {
    std::env::var("RALPHY_SEED").map_or(1, |seed| seed.parse().unwrap())
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Studio {
    _temporary: tempfile::TempDir,
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    pub fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no report: {}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.json()
    }

    /// Checks the exit status and the error's code, and gives its message and hint.
    #[track_caller]
    pub fn fails(&self, exit: i32, code: &str) -> String {
        assert_eq!(self.code, exit, "{}{}", self.stdout, self.stderr);
        let error = &serde_json::from_str::<Value>(self.stderr.lines().last().unwrap()).unwrap()["error"];
        assert_eq!(error["code"], code, "{error}");
        format!("{} | {}", error["message"].as_str().unwrap(), error["hint"].as_str().unwrap_or_default())
    }
}

impl Studio {
    /// With a project `p`, and no keys.
    pub fn new() -> Self {
        Self::named("studio")
    }

    pub fn named(folder: &str) -> Self {
        let disk = std::env::var_os("RALPHY_SMALL_DISK").map_or_else(std::env::temp_dir, Into::into);
        let temporary = tempfile::tempdir_in(disk).unwrap();
        let dir = temporary.path().canonicalize().unwrap().join(folder);
        std::fs::create_dir(&dir).unwrap();
        let path = |name: &str| dir.join(name).to_str().unwrap().to_owned();
        let env = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", path("")),
            ("RALPHY_HOME", path("home")),
            ("RALPHY_WORKSPACE", path("workspace")),
        ];
        let studio = Self { env: env.map(|(name, value)| (name.to_owned(), value)).into(), _temporary: temporary, dir };
        studio.ok("project create --id p");
        studio
    }

    /// With keys for providers that run on loopback.
    pub fn online() -> (Self, Providers) {
        let (mut studio, providers) = (Self::new(), Providers::start());
        for (name, path) in [("OPENROUTER", "/api/v1"), ("ELEVENLABS", ""), ("FAL", "/fal")] {
            studio.set(&format!("{name}_BASE_URL"), &format!("{}{path}", providers.url()));
            studio.set(&if name == "FAL" { "FAL_KEY".into() } else { format!("{name}_API_KEY") }, KEY);
        }
        (studio, providers)
    }

    /// As [`Self::online`], with no judge, so that only the calls under test are made.
    pub fn unjudged() -> (Self, Providers) {
        let (studio, providers) = Self::online();
        studio.ok("config set models.judge none");
        (studio, providers)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.retain(|(known, _)| known != name);
        self.env.push((name.into(), value.into()));
    }

    /// Puts a shell script in front of a real program.
    pub fn shim(&mut self, program: &str, script: &str) {
        let (dir, real) = (self.dir.join("shims"), which::which(program).unwrap());
        std::fs::create_dir_all(&dir).unwrap();
        // Written by another process: a descriptor open for writing here could leak into a fork and block the exec.
        let text = format!("#!/bin/sh\n{script}\nexec {} \"$@\"\n", real.display());
        let mut writer = Command::new("sh");
        writer.args(["-c", "printf %s \"$0\" >\"$1\"; chmod +x \"$1\"", &text]).arg(dir.join(program));
        assert!(writer.status().unwrap().success());
        self.set("PATH", &format!("{}:{}", dir.display(), std::env::var("PATH").unwrap()));
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ralphy"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.dir).env_clear().envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(self.spawn(line))
    }

    /// With 1 GiB of address space for each process.
    pub fn capped(&self, line: &str) -> Run {
        let mut command = Command::new("sh");
        command
            .args(["-c", "ulimit -v 1048576; exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_ralphy")])
            .args(shlex::split(line).unwrap());
        command.current_dir(&self.dir).env_clear().envs(self.env.iter().cloned()).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Value {
        self.run(line).ok()
    }

    /// A path inside project `p`.
    pub fn at(&self, relative: &str) -> PathBuf {
        self.dir.join("workspace/projects/p").join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.at(relative), content).unwrap();
    }

    pub fn scenario(&self, scenario: &Value) {
        self.write("scenario.json", format!("{scenario:#}"));
    }

    /// Runs ffmpeg inside project `p`.
    pub fn ffmpeg(&self, line: &str) {
        media::ffmpeg(&self.at(""), line);
    }

    /// Composes `scenario` at draft quality, or with other `options`.
    #[track_caller]
    pub fn render(&self, scenario: &Value) -> media::Video {
        self.render_with(scenario, "--quality draft")
    }

    #[track_caller]
    pub fn render_with(&self, scenario: &Value, options: &str) -> media::Video {
        self.scenario(scenario);
        media::Video::open(&self.ok(&format!("compose p {options}"))["path"])
    }

    pub fn rows(&self) -> Vec<Value> {
        lines(&self.at("logs/generations.jsonl"))
    }

    pub fn calls(&self) -> Vec<Value> {
        self.rows().into_iter().filter(|row| row["event"] == "call").collect()
    }

    pub fn manifest(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.at("asset-manifest.json")).unwrap()).unwrap()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.at(folder)).into_iter().flatten();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Every file of the home and the workspace, with its content.
    pub fn snapshot(&self) -> Vec<(PathBuf, Vec<u8>)> {
        self.snapshot_of(&self.dir)
    }

    pub fn snapshot_of(&self, dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        let (mut files, mut dirs) = (Vec::new(), vec![dir.to_owned()]);
        while let Some(dir) = dirs.pop() {
            for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() { dirs.push(path) } else { files.push((path.clone(), std::fs::read(path).unwrap())) }
            }
        }
        files.sort();
        files
    }

    /// Each take in the log is on disk with its hash, no other file is, and no job is left.
    #[track_caller]
    pub fn assert_consistent(&self) {
        let listed = self.ok("asset list p");
        let logged: Vec<Value> = self.rows().into_iter().filter(|row| row["hash"].is_string()).collect();
        assert_eq!(logged.len(), list(&listed["takes"]).len());
        for take in list(&listed["takes"]) {
            let row = logged.iter().find(|row| row["slot"] == take["slot"] && row["take"] == take["take"]).unwrap();
            assert!(blake3::hash(&read(&take["path"])).to_hex().starts_with(row["hash"].as_str().unwrap()), "{take}");
            assert!(take["gate"].is_string(), "{take}");
        }
        assert_eq!(self.names("assets").len(), logged.len(), "{:?}", self.names("assets"));
        assert_eq!(self.ok("job list p")["jobs"], json!([]));
        let caps = self.ok("budget show p");
        assert!(list(&caps["caps"]).iter().all(|cap| cap["reserved_usd"] == 0.0), "{caps}");
        assert_eq!(caps["caps"][0]["spent_usd"], self.ok("cost p")["total_usd"]);
        assert_eq!(caps["caps"][1]["spent_usd"], self.ok("cost")["total_usd"]);
    }
}

pub fn lines(path: &Path) -> Vec<Value> {
    std::fs::read_to_string(path).unwrap().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[track_caller]
pub fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// One field of each entry of a list.
#[track_caller]
pub fn column(entries: &Value, name: &str) -> Value {
    list(entries).iter().map(|entry| entry[name].clone()).collect()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("not a number: {value}"))
}

#[track_caller]
pub fn read(path: &Value) -> Vec<u8> {
    std::fs::read(path.as_str().unwrap()).unwrap_or_else(|error| panic!("{path}: {error}"))
}

#[track_caller]
pub fn near(found: f64, wanted: f64, tolerance: f64) {
    assert!((found - wanted).abs() <= tolerance, "{found} is not within {tolerance} of {wanted}");
}

#[track_caller]
pub fn says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "`{text}` lacks one of {parts:?}");
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn interrupt(child: &Child) {
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
}
