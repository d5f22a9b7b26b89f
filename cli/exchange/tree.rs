//! The files of a folder that may be carried elsewhere. Everything that an import reads is looked up here, so that
//! no path in a stored file and no link can name a file outside.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::Result;

const OUR_HIDDEN_FOLDERS: [&str; 2] = [".ralph", ".cuts"];
const LITTER: [&str; 5] = [".lock", ".DS_Store", ".gitkeep", "Thumbs.db", "__MACOSX"];

/// Something that was not carried over.
#[derive(Serialize)]
pub struct Left {
    pub what: String,
    pub why: String,
}

impl Left {
    pub fn new(what: impl ToString, why: impl ToString) -> Self {
        Self { what: what.to_string(), why: why.to_string() }
    }
}

#[derive(Default)]
pub struct Tree {
    /// By their paths from the top.
    pub files: BTreeMap<String, PathBuf>,
    pub folders: Vec<String>,
    pub left: Vec<Left>,
}

impl Tree {
    pub fn of(root: &Path) -> Result<Self> {
        let (root, mut tree) = (fs_err::canonicalize(root)?, Self::default());
        let mut waiting = vec![(root.clone(), String::new())];
        while let Some((dir, prefix)) = waiting.pop() {
            for entry in fs_err::read_dir(dir)? {
                let entry = entry?;
                let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
                let relative = format!("{prefix}{name}");
                let why = match path.canonicalize() {
                    _ if LITTER.contains(&&*name) || name.starts_with("._") => continue,
                    _ if name == ".jobs" && fs_err::read_dir(&path).is_ok_and(|mut jobs| jobs.next().is_none()) => {
                        continue;
                    }
                    _ if name == ".jobs" => "calls that are still running; `ralphy job wait` finishes them",
                    _ if name == "node_modules" => "installed packages",
                    _ if name.starts_with('.') && !OUR_HIDDEN_FOLDERS.contains(&&*name) => {
                        "it is hidden, and may hold keys"
                    }
                    _ if entry.file_type()?.is_dir() => {
                        waiting.push((path, format!("{relative}/")));
                        tree.folders.push(relative);
                        continue;
                    }
                    Ok(real) if !real.starts_with(&root) => "it is a link that leads outside",
                    Ok(real) if real.is_file() => {
                        tree.files.insert(relative, real);
                        continue;
                    }
                    _ => "it is not a plain file",
                };
                tree.left.push(Left::new(relative, why));
            }
        }
        tree.folders.sort();
        tree.left.sort_by(|a, b| a.what.cmp(&b.what));
        Ok(tree)
    }

    /// Takes a folder out, as a tree of its own.
    pub fn detach(&mut self, folder: &str) -> Self {
        let prefix = format!("{folder}/");
        let below = prefix.clone()..format!("{folder}0");
        let files = self.files.extract_if(below, |_, _| true).map(|(name, path)| (name[prefix.len()..].into(), path));
        let left = self.left.extract_if(.., |left| left.what.starts_with(&prefix));
        Self {
            files: files.collect(),
            left: left.map(|left| Left::new(&left.what[prefix.len()..], left.why)).collect(),
            folders: Vec::new(),
        }
    }

    /// The names of the folders in `folder`.
    pub fn children(&self, folder: &str) -> Vec<String> {
        let below = self.folders.iter().filter_map(|path| path.strip_prefix(folder)?.strip_prefix('/'));
        below.filter(|name| !name.contains('/')).map(String::from).collect()
    }

    pub fn leave(&mut self, what: impl ToString, why: impl ToString) {
        self.left.push(Left::new(what, why));
    }
}
