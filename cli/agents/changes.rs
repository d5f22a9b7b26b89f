//! Sorts what a step changed into what it declared and what it did not.
//!
//! The folder is compared through a git repository of our own, so the user's need not exist, and their index and their
//! uncommitted work are left alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::GlobSet;

use crate::error::{Error, Result};
use crate::workspace::{Scratch, Workspace, runs};
use crate::{config, process};

/// A project's takes, logs and cuts, and what is derived from them.
const NEVER_ROLLED_BACK: [&str; 7] =
    ["assets", "logs", "render", "history", "asset-manifest.json", "project.json", "review.html"];

pub struct Tracker<'a> {
    dir: &'a Path,
    shadow: Scratch,
    workspace: PathBuf,
    home: PathBuf,
    /// What git ignored at the start stays ignored, even if the step edits `.gitignore`.
    ignored: BTreeSet<String>,
    before: String,
    started: SystemTime,
}

#[derive(Default)]
pub struct Sorted {
    pub declared: Vec<String>,
    pub quarantined: Vec<String>,
    /// A take or a cut that the step declared is new.
    pub made_media: bool,
}

pub fn is_repository(dir: &Path) -> bool {
    dir.ancestors().any(|dir| dir.join(".git").exists())
}

/// An agent can edit a repository's hooks and settings, so none that runs a program on a commit is used.
fn git(dir: &Path, shadow: Option<&Path>, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut command = process::command("git");
    let settings = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false", "gc.auto=0"];
    command.current_dir(dir).arg("--literal-pathspecs").args(settings.iter().flat_map(|setting| ["-c", setting]));
    if let Some(shadow) = shadow {
        command.env("GIT_DIR", shadow).env("GIT_WORK_TREE", dir).args(["-c", "core.compression=0"]);
    }
    command.args(words);
    process::Child::spawn(command)?.exchange(input).map_err(|said| {
        Error::input("git_failed", format!("git {}: {said}", words.join(" "))).hint("put the repository in order")
    })
}

fn names(listing: Vec<u8>) -> Result<Vec<String>> {
    let listing = String::from_utf8(listing).map_err(|_| {
        Error::input("bad_path", "a file's name is not in UTF-8").hint("rename it, or have git ignore it")
    })?;
    Ok(listing.split_terminator('\0').map(String::from).collect())
}

fn listed(names: &[String]) -> Vec<u8> {
    names.iter().flat_map(|name| name.bytes().chain([0])).collect()
}

impl<'a> Tracker<'a> {
    pub fn start(workspace: &Workspace, dir: &'a Path) -> Result<Self> {
        let (shadow, real) = (workspace.scratch()?, |path: PathBuf| path.canonicalize().unwrap_or(path));
        let (workspace, home) = (real(workspace.root.clone()), real(config::home()?));
        let (ignored, before, started) = (BTreeSet::new(), String::new(), SystemTime::now());
        let mut tracker = Self { dir, shadow, workspace, home, ignored, before, started };
        tracker.git(&["init", "--quiet", "--template="], &[])?;
        // Files are to come back byte for byte.
        runs::write(&tracker.shadow.path("git/info/attributes"), "* -text -filter -ident -working-tree-encoding\n")?;
        let ignored = tracker.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"], &[])?;
        tracker.ignored = names(ignored)?.into_iter().collect();
        tracker.before = tracker.snapshot()?.0;
        Ok(tracker)
    }

    fn git(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        git(self.dir, Some(&self.shadow.path("git")), words, input)
    }

    fn is_ralphys(&self, name: &str) -> bool {
        let path = self.dir.join(name);
        let Ok(inner) = path.strip_prefix(&self.workspace) else {
            return path.starts_with(&self.home) && !self.dir.starts_with(&self.home);
        };
        match inner.iter().filter_map(|part| part.to_str()).collect::<Vec<_>>()[..] {
            ["projects", _, part, ..] => part.starts_with('.') || NEVER_ROLLED_BACK.contains(&part),
            [first, ..] => first == ".ralph",
            [] => false,
        }
    }

    fn tree(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(&["write-tree"], &[])?).trim().into())
    }

    /// The folder as a tree, and Ralphy's own files, which are left out of it.
    fn snapshot(&self) -> Result<(String, Vec<String>)> {
        let mut files = names(self.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], &[])?)?;
        // A name that ends in a slash is a repository of its own.
        files.retain(|name| !name.ends_with('/') && !self.ignored.contains(name));
        let (ours, theirs): (Vec<_>, Vec<_>) = files.into_iter().partition(|name| self.is_ralphys(name));
        self.git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &listed(&theirs))?;
        Ok((self.tree()?, ours))
    }

    /// Undoes the changes that `declared` does not match, once they are safe in `patch`.
    pub fn sift(&self, declared: Option<&GlobSet>, patch: &Path) -> Result<Sorted> {
        let ((after, ours), is_declared) =
            (self.snapshot()?, |name: &String| declared.is_none_or(|globs| globs.is_match(name)));
        let changed = names(self.git(&["diff-tree", "-r", "-z", "--name-only", &self.before, &after], &[])?)?;
        let (declared, quarantined): (Vec<_>, Vec<_>) = changed.into_iter().partition(is_declared);
        if !quarantined.is_empty() {
            let from_list = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git(
                &[&["restore", "--staged", "--source", &self.before], &from_list[..]].concat(),
                &listed(&quarantined),
            )?;
            let strays = self.git(&["diff-tree", "--patch", "--binary", &self.tree()?, &after], &[])?;
            runs::write(patch, &strays)?;
            self.git(&["apply", "--reverse", "--whitespace=nowarn"], &strays)?;
        }
        let is_new = |name: &&String| {
            self.dir.join(name).metadata().and_then(|file| file.modified()).is_ok_and(|time| time >= self.started)
        };
        Ok(Sorted { made_media: ours.iter().filter(is_new).any(is_declared), declared, quarantined })
    }
}

/// Commits those of `files` that the user's repository does not ignore, and nothing else. Gives the commit's id.
pub fn commit(dir: &Path, files: &[String], message: &str) -> Result<Option<String>> {
    let user = |words: &[&str], input: &[u8]| git(dir, None, words, input);
    let mut differing =
        BTreeSet::from_iter(names(user(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"], &[])?)?);
    differing.extend(names(user(&["diff", "--cached", "--relative", "--no-renames", "--name-only", "-z"], &[])?)?);
    let files = listed(&files.iter().filter(|name| differing.contains(*name)).cloned().collect::<Vec<_>>());
    if files.is_empty() {
        return Ok(None);
    }
    user(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &files)?;
    let author = ["-c", "user.name=Ralphy", "-c", "user.email=ralphy@localhost"];
    let only =
        ["commit", "--quiet", "--allow-empty", "--message", message, "--pathspec-from-file=-", "--pathspec-file-nul"];
    user(&[&author[..], &only].concat(), &files)?;
    Ok(Some(String::from_utf8_lossy(&user(&["rev-parse", "--short", "HEAD"], &[])?).trim().into()))
}
