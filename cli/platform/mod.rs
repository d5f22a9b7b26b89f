//! Everything that differs between operating systems, and the only unsafe code.
//!
//! `unix` and `windows` offer the same names. Where a name's purpose is the same in both, `unix` gives it.
#![expect(unsafe_code)]

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::*;

/// How a warden's watch ended.
pub struct Kept {
    /// The program's exit code, as a shell would give it.
    pub code: i32,
    /// The Ralphy that started the warden has died.
    pub orphaned: bool,
}

/// Keeps Ctrl-C from the child, so that a call can finish, and has Linux or Windows end it when we die.
/// Elsewhere it ends when its pipes close.
pub fn bind_to_parent(command: &mut Command) {
    end_with_parent(own_group(command));
}

/// The flag that the first Ctrl-C sets. A second one ends the process at once.
pub fn cancel_on_interrupt() -> io::Result<Arc<AtomicBool>> {
    let cancelled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, cancelled.clone())?;
        signal_hook::flag::register(signal, cancelled.clone())?;
    }
    Ok(cancelled)
}

/// The path of `file` below `dir` as we store it, with `/` on every system.
pub fn name_below(dir: &Path, file: &Path) -> Option<String> {
    Some(file.strip_prefix(dir).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Lets the tests kill a debug build at a named step of the commit order.
pub fn crash_point(step: &str) {
    if cfg!(crash_points) && std::env::var_os("RALPHY_CRASH_AT").is_some_and(|wanted| wanted == step) {
        die();
    }
}

/// The type and the options of the file system that a resolved path is on. None where there is no `/proc`.
pub fn mount_of(path: &Path) -> Option<(String, String)> {
    let mounts = std::fs::read_to_string("/proc/self/mounts").ok()?;
    let mounts = mounts.lines().filter_map(|line| line.split(' ').skip(1).take(3).collect::<Vec<_>>().try_into().ok());
    let above = mounts.filter(|[dir, ..]: &[&str; 3]| path.starts_with(dir.replace("\\040", " ")));
    above.max_by_key(|[dir, ..]| dir.len()).map(|[_, kind, options]| (kind.into(), options.into()))
}
