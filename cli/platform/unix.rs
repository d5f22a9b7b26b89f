//! Linux and macOS.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use fs_err::File;
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::Kept;

pub const PYTHON: &str = "python3";
/// The folder of programs in a Python virtual environment.
pub const VENV_PROGRAMS: &str = "bin";
/// Between the folders in `PATH`.
pub const PATH_SEPARATOR: char = ':';
/// Whether a folder can be renamed while a file in it is open.
pub const MOVES_FOLDERS_IN_USE: bool = true;
/// The variables that programs need in order to start here.
pub const SYSTEM_VARIABLES: &[&str] = &["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

/// Runs the program's `main`, once the process is ready for it.
pub fn enter<T: Send>(main: impl FnOnce() -> T + Send) -> io::Result<T> {
    Ok(main())
}

pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Leaves the child in our process group, where it can use the terminal.
pub(super) fn end_with_parent(_command: &mut Command) {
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

/// Runs a program, and returns once all that it started has ended. They are ended when the program does, when we are
/// asked to stop, or when `parent` dies.
pub fn ward(mut command: Command, parent: u32) -> io::Result<Kept> {
    const TICK: Duration = Duration::from_millis(20);
    const GRACE: Duration = Duration::from_secs(2);
    /// A Ralphy that is asked to stop first finishes the call that it has paid for.
    const RALPHY_GRACE: Duration = Duration::from_secs(120);
    let asked_to_stop = become_warden();
    end_with_parent(&mut command);
    let program = command.spawn()?.id() as i32;
    let (mut code, mut ending_since, mut asked) = (None, None, HashSet::new());
    loop {
        for (pid, its_code) in std::iter::from_fn(reap) {
            code = code.or((pid == program).then_some(its_code));
        }
        if code.is_some() || asked_to_stop.load(Ordering::Relaxed) || parent_id() != parent {
            let waited = ending_since.get_or_insert_with(Instant::now).elapsed();
            let mut living = descendants();
            living.extend((living.is_empty() && code.is_none()).then_some((program, false)));
            if living.is_empty() {
                return Ok(Kept { code: code.unwrap_or_default(), orphaned: parent_id() != parent });
            }
            for (pid, is_ralphy) in living {
                if waited > if is_ralphy { RALPHY_GRACE } else { GRACE } {
                    signal(pid, SIGKILL);
                } else if asked.insert(pid) {
                    signal(pid, SIGTERM);
                }
            }
        }
        std::thread::sleep(TICK);
    }
}

/// Makes this process the keeper of all that it starts: on Linux orphans become its children, and no signal that asks
/// it to stop ends it. Those set the flag instead.
fn become_warden() -> &'static AtomicBool {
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
fn reap() -> Option<(i32, i32)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
    let code = if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) };
    (pid > 0).then_some((pid, code))
}

/// Our descendants, each with whether it is a Ralphy. A Ralphy looks after its own, so those are left out.
/// Empty where there is no `/proc`.
fn descendants() -> Vec<(i32, bool)> {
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
fn signal(pid: i32, signal: i32) {
    // SAFETY: kill touches no memory.
    unsafe { libc::kill(pid, signal) };
}

/// Asks a Ralphy to stop.
pub fn ask_to_end(pid: u32) {
    signal(pid as i32, SIGTERM);
}

/// Has a warden end its program. SIGTERM could be lost on one that has only just started.
pub fn dismiss_warden(pid: u32) {
    signal(pid as i32, SIGHUP);
}

/// Where a warden cannot list its descendants, its process group is what we know of them.
pub fn clear_up_after(warden: u32) {
    if cfg!(not(target_os = "linux")) {
        signal(-(warden as i32), SIGKILL);
    }
}

/// Ends this process with no chance to clear up.
pub(super) fn die() {
    let _ = signal_hook::low_level::raise(SIGKILL);
}

/// Whether a program was killed or could not load.
pub fn broke_down(status: ExitStatus) -> bool {
    matches!(status.code(), None | Some(126 | 127))
}

/// The one spelling of an environment variable's name.
pub fn variable_name(name: String) -> String {
    name
}

/// Makes `program` run under the name `link` too.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(program, link)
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

pub fn sync_file(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Makes the names in a folder survive a power cut.
pub fn sync_dir(dir: &Path) -> io::Result<()> {
    sync_file(dir)
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    File::open(path)?.file().set_modified(time)
}

/// What to lock for a folder in which we may leave no lock file.
pub fn lockable(dir: &Path) -> io::Result<File> {
    File::open(dir)
}

/// Changes whenever the file is written or replaced, even if its modification time is put back.
pub fn change_stamp(_path: &Path, metadata: &Metadata) -> [i64; 5] {
    [metadata.dev() as i64, metadata.ino() as i64, metadata.size() as i64, metadata.ctime(), metadata.ctime_nsec()]
}

/// Whether one part of a path names a file of that very name.
pub fn is_ordinary_name(_name: &str) -> bool {
    true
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
