//! Everything that differs between operating systems, and the only unsafe code.
#![expect(unsafe_code)]

use std::fs::Metadata;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

/// Keeps Ctrl-C from the child, so that a call can finish, and has Linux end it when we die.
/// Elsewhere it ends when its pipes close.
pub fn bind_to_parent(command: &mut Command) {
    end_with_parent(own_group(command));
}

pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Leaves the child in our process group, where it can use the terminal.
pub fn end_with_parent(_command: &mut Command) {
    #[cfg(target_os = "linux")]
    {
        let parent = std::process::id() as libc::pid_t;
        // SAFETY: the closure makes only async-signal-safe system calls and allocates nothing.
        unsafe {
            _command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                if libc::getppid() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
            });
        }
    }
}

/// Makes this process the keeper of all that it starts: on Linux orphans become its children, and no signal that asks
/// it to stop ends it. Those set the flag instead.
pub fn become_warden() -> &'static AtomicBool {
    static ASKED_TO_STOP: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: libc::c_int) {
        ASKED_TO_STOP.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic, and prctl touches no memory of ours.
    unsafe {
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            libc::signal(signal, note as *const () as libc::sighandler_t);
        }
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
    }
    &ASKED_TO_STOP
}

/// Collects a child that has ended, if one has: its id, and its exit code as a shell would give it.
pub fn reap() -> Option<(i32, i32)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
    let code = if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) };
    (pid > 0).then_some((pid, code))
}

/// Our descendants, each with whether it is a Ralphy. A Ralphy looks after its own, so those are left out.
/// Empty where there is no `/proc`.
pub fn descendants() -> Vec<(i32, bool)> {
    let parent_of = |pid: i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse::<i32>().ok()
    };
    let pids = std::fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| {
        let pid = entry.ok()?.file_name().to_str()?.parse().ok()?;
        Some((pid, parent_of(pid)?))
    });
    let (pids, program) = (pids.collect::<Vec<_>>(), |pid: i32| std::fs::read_link(format!("/proc/{pid}/exe")).ok());
    let own = std::process::id() as i32;
    let (mut found, mut parents, ralphy) = (Vec::new(), vec![own], program(own));
    while let Some(parent) = parents.pop() {
        for (pid, _) in pids.iter().filter(|(_, its)| *its == parent) {
            let is_ralphy = program(*pid) == ralphy;
            found.push((*pid, is_ralphy));
            parents.extend((!is_ralphy).then_some(pid));
        }
    }
    found
}

/// A negative id names a process group.
pub fn signal(pid: i32, signal: i32) {
    // SAFETY: kill touches no memory.
    unsafe { libc::kill(pid, signal) };
}

pub fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

/// Lets a pipe hold more of a frame, which saves context switches.
pub fn widen_pipe(_pipe: &impl AsRawFd, _bytes: i32) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open while it is borrowed, and a refusal changes nothing.
    unsafe {
        libc::fcntl(_pipe.as_raw_fd(), libc::F_SETPIPE_SZ, _bytes);
    }
}

/// Like `write_all`. On Linux most of the bytes are lent to the pipe instead of copied into it.
pub fn write_to_pipe(pipe: &mut (impl AsRawFd + Write), bytes: &[u8]) -> io::Result<()> {
    let lent = lend_to_pipe(pipe, bytes);
    pipe.write_all(&bytes[lent..])
}

/// Leaves a pipeful to be copied. Once that is in, the lent pages have been read, and may be reused.
#[cfg(target_os = "linux")]
fn lend_to_pipe(pipe: &impl AsRawFd, bytes: &[u8]) -> usize {
    // SAFETY: the descriptor is open while it is borrowed.
    let capacity = unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_GETPIPE_SZ) };
    let lendable = usize::try_from(capacity).map_or(0, |capacity| bytes.len().saturating_sub(capacity));
    let mut lent = 0;
    while lent < lendable {
        let part = libc::iovec { iov_base: bytes[lent..].as_ptr().cast_mut().cast(), iov_len: lendable - lent };
        // SAFETY: the part lies within `bytes`, and the kernel only reads it.
        match unsafe { libc::vmsplice(pipe.as_raw_fd(), &part, 1, 0) } {
            ..=0 => break,
            count => lent += count as usize,
        }
    }
    lent
}

#[cfg(not(target_os = "linux"))]
fn lend_to_pipe(_: &impl AsRawFd, _: &[u8]) -> usize {
    0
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

/// Makes the names in a folder survive a power cut.
pub fn sync_dir(dir: &Path) -> io::Result<()> {
    fs_err::File::open(dir)?.sync_all()
}

/// Changes whenever the file is written or replaced, even if its modification time is put back.
pub fn change_stamp(metadata: &Metadata) -> [i64; 5] {
    [metadata.dev() as i64, metadata.ino() as i64, metadata.size() as i64, metadata.ctime(), metadata.ctime_nsec()]
}

/// The command that installs a system package, as words.
pub fn install_command(debian: &str, homebrew: &str) -> Vec<String> {
    // SAFETY: geteuid cannot fail and touches no memory.
    let root = unsafe { libc::geteuid() } == 0;
    let line = match (cfg!(target_os = "macos"), root) {
        (true, _) => format!("brew install {homebrew}"),
        (false, true) => format!("apt-get install -y {debian}"),
        (false, false) => format!("sudo apt-get install -y {debian}"),
    };
    line.split(' ').map(String::from).collect()
}

/// Lets the tests kill a debug build at a named step of the commit order.
pub fn crash_point(step: &str) {
    if cfg!(debug_assertions) && std::env::var_os("RALPHY_CRASH_AT").is_some_and(|wanted| wanted == step) {
        let _ = signal_hook::low_level::raise(SIGKILL);
    }
}
