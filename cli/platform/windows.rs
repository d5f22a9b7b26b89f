//! Windows 10 and later.

use std::fs::Metadata;
use std::io::{self, ErrorKind, Write};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::SystemTime;
use std::{ptr, thread};

use fs_err::os::windows::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES, FILE_WRITE_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, GetCurrentProcess, OpenProcess, PROCESS_TERMINATE, TerminateProcess,
};

use super::Kept;
use crate::hash::Hash;

pub const PYTHON: &str = "python";
pub const VENV_PROGRAMS: &str = "Scripts";
pub const PATH_SEPARATOR: char = ';';
pub const MOVES_FOLDERS_IN_USE: bool = false;
pub const SYSTEM_VARIABLES: &[&str] = &[
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "USERNAME",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAMDATA",
    "PROGRAMFILES",
];

/// Puts this process in a job that ends with it, which every descendant then joins at birth.
pub fn enter<T: Send>(main: impl FnOnce() -> T + Send) -> io::Result<T> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: `limits` outlives the call that reads it. The job's one handle is never closed or inherited, so it
    // closes when we end, however we end.
    let joined = unsafe {
        let (job, size) = (CreateJobObjectW(ptr::null(), ptr::null()), size_of_val(&limits) as u32);
        !job.is_null()
            && SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size) != 0
            && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
    };
    if !joined {
        return Err(io::Error::last_os_error());
    }
    // The first thread has 1 MiB of stack here, against 8 MiB on Unix.
    thread::scope(|scope| {
        let running = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, main)?;
        Ok(running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

pub fn own_group(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// Our job sees to it.
pub(super) fn end_with_parent(_: &mut Command) {}

/// The warden's job ends what the program leaves behind, and its parent's job ends the warden.
pub fn ward(mut command: Command, _parent: u32) -> io::Result<Kept> {
    Ok(Kept { code: command.status()?.code().unwrap_or(1), orphaned: false })
}

/// There is no signal to ask with, so it ends at once, and its job with it.
pub fn ask_to_end(pid: u32) {
    // SAFETY: the handle is ours alone, and is used only if it is valid.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, pid);
        if !process.is_null() {
            TerminateProcess(OwnedHandle::from_raw_handle(process).as_raw_handle(), 130);
        }
    }
}

pub use ask_to_end as dismiss_warden;

/// The warden's job has left nothing.
pub fn clear_up_after(_warden: u32) {}

pub(super) fn die() {
    ask_to_end(std::process::id());
}

/// A crash or a missing library gives an NTSTATUS. ffmpeg's own codes are negative too, but outside this range.
pub fn broke_down(status: ExitStatus) -> bool {
    status.code().is_none_or(|code| code as u32 >> 16 == 0xC000)
}

/// Names ignore case here, and `PATH` is usually spelt `Path`.
pub fn variable_name(name: String) -> String {
    name.to_uppercase()
}

/// A copy, since making a link takes a privilege.
#[expect(clippy::disallowed_methods)]
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    fs_err::copy(program, link.with_extension("exe")).map(drop)
}

/// A pipe keeps the size that it was made with.
pub fn widen_pipe<T>(_pipe: &T, _bytes: i32) {}

pub fn write_to_pipe(pipe: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    pipe.write_all(bytes)
}

/// Opens a file or a folder for exactly `access`.
#[expect(clippy::disallowed_methods)]
fn open(path: &Path, access: u32, flags: u32) -> io::Result<File> {
    OpenOptions::new().access_mode(access).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)
}

/// Flushing takes the right to write. We make a file read-only only after syncing it.
pub fn sync_file(path: &Path) -> io::Result<()> {
    match open(path, FILE_GENERIC_WRITE, 0) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied && path.metadata()?.permissions().readonly() => {
            Ok(())
        }
        file => file?.sync_all(),
    }
}

/// Only some file systems can flush a folder, so a refusal is no error.
pub fn sync_dir(dir: &Path) -> io::Result<()> {
    let _ = open(dir, FILE_GENERIC_WRITE, 0).and_then(|dir| dir.sync_all());
    Ok(())
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    open(path, FILE_WRITE_ATTRIBUTES, 0)?.file().set_modified(time)
}

/// A folder cannot be locked, so a file among the user's temporary ones stands for it.
#[expect(clippy::disallowed_methods)]
pub fn lockable(dir: &Path) -> io::Result<File> {
    let name = Hash::of(&fs_err::canonicalize(dir)?.to_string_lossy());
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(std::env::temp_dir().join(format!("ralphy-{name}.lock")))
}

pub fn change_stamp(path: &Path, metadata: &Metadata) -> [i64; 5] {
    let stamp = |file: File| {
        let (mut identity, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
        let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
        // SAFETY: the handle is open, and each record is of the kind and size that its call fills.
        let known = unsafe {
            GetFileInformationByHandle(handle, &mut identity) != 0
                && GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size) != 0
        };
        let index = i64::from(identity.nFileIndexHigh) << 32 | i64::from(identity.nFileIndexLow);
        let volume = identity.dwVolumeSerialNumber.into();
        known.then_some([volume, index, metadata.len() as i64, times.ChangeTime, times.LastWriteTime])
    };
    let flags = if metadata.is_symlink() { FILE_FLAG_OPEN_REPARSE_POINT } else { 0 };
    // A file that cannot be examined is like no other.
    open(path, FILE_READ_ATTRIBUTES, flags).ok().and_then(stamp).unwrap_or_else(|| [fastrand::i64(..); 5])
}

/// Refuses devices such as `nul.png`, streams such as `a.png:b`, and endings that Windows would drop.
pub fn is_ordinary_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let is_port = |kind| stem.strip_prefix(kind).is_some_and(|number| matches!(number.as_bytes(), [b'0'..=b'9']));
    let is_device = ["con", "prn", "aux", "nul"].contains(&&*stem) || ["com", "lpt"].into_iter().any(is_port);
    !is_device && !name.contains(['<', '>', ':', '"', '|', '?', '*']) && !name.ends_with(['.', ' '])
}

pub fn install_command(debian: &str, homebrew: &str) -> Vec<String> {
    let line = match debian {
        "ffmpeg" => "winget install --exact --id Gyan.FFmpeg".into(),
        "python3-venv" => "winget install --exact --id Python.Python.3.12".into(),
        "tmux" => "wsl --install".into(),
        _ => format!("winget search {homebrew}"),
    };
    line.split(' ').map(String::from).collect()
}
