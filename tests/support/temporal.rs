//! A real Temporal server on loopback, and workers for it.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::{Studio, wait_until};

/// Killed when dropped.
pub struct Service {
    pub process: Child,
    log: PathBuf,
}

impl Service {
    pub fn start(command: &mut Command, dir: &Path) -> Self {
        let log = dir.join(format!("{:08x}.log", fastrand::u32(..)));
        let command = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).unwrap());
        Self { process: command.spawn().unwrap(), log }
    }

    pub fn said(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn wait_for(&mut self, is_ready: impl Fn(&Self) -> bool) {
        wait_until(|| {
            assert!(self.process.try_wait().unwrap().is_none(), "{}", self.said());
            is_ready(self)
        });
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill().and(self.process.wait());
    }
}

#[expect(clippy::print_stderr)]
impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}: {}", self.log.display(), self.said());
        }
    }
}

/// Below the range that the system hands out, so that nothing takes it while its server restarts.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(20_000..32_000))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

pub struct Temporal {
    pub address: String,
    pub service: Service,
    dir: PathBuf,
    port: u16,
}

impl Temporal {
    pub fn start(studio: &Studio) -> Self {
        Self::at(studio.dir.clone(), free_port())
    }

    fn command(dir: &Path, line: &str) -> Command {
        let mut command = Command::new(which::which("temporal").expect("scripts/test installs temporal"));
        command.args(line.split(' ')).current_dir(dir).env_clear().env("HOME", dir);
        command
    }

    fn at(dir: PathBuf, port: u16) -> Self {
        let line = format!(
            "server start-dev --headless --ip 127.0.0.1 --port {port} --db-filename temporal.db --log-level error"
        );
        let (mut service, address) =
            (Service::start(&mut Self::command(&dir, &line), &dir), format!("127.0.0.1:{port}"));
        service.wait_for(|_| TcpStream::connect(&address).is_ok());
        let temporal = Self { address, service, dir, port };
        wait_until(|| temporal.ask("workflow count").is_some());
        temporal
    }

    pub fn restart(&mut self) {
        self.service.kill();
        *self = Self::at(self.dir.clone(), self.port);
    }

    /// What Temporal's own command prints, if it succeeds.
    pub fn ask(&self, line: &str) -> Option<String> {
        let output = Self::command(&self.dir, line).args(["--address", &self.address]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    /// Of all workflows that the server has.
    #[allow(dead_code, reason = "for the benchmark")]
    pub fn history_bytes(&self) -> f64 {
        let workflows: super::Value = serde_json::from_str(&self.ask("workflow list --output json").unwrap()).unwrap();
        super::list(&workflows)
            .iter()
            .filter_map(|workflow| workflow["historySizeBytes"].as_str()?.parse::<f64>().ok())
            .sum()
    }

    pub fn database(&self) -> Vec<u8> {
        ["temporal.db", "temporal.db-wal"]
            .iter()
            .flat_map(|name| std::fs::read(self.dir.join(name)))
            .flatten()
            .collect()
    }

    pub fn worker(&self, studio: &Studio, options: &str) -> Service {
        serving(&mut studio.command(&format!("worker --temporal {} {options}", self.address)), studio)
    }
}

pub fn serving(worker: &mut Command, studio: &Studio) -> Service {
    let mut worker = Service::start(worker, &studio.dir);
    worker.wait_for(|worker| worker.said().contains("serving"));
    worker
}
