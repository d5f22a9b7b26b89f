//! The files of unattended runs: attempts, the log of agents' tokens, and config files that a run borrows.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{FORMAT, Journal, Lock, Workspace, disk};
use crate::config::check_version;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::{platform, textfile};

impl Workspace {
    pub fn runs_dir(&self) -> PathBuf {
        self.state_dir().join("runs")
    }

    /// Where a loop's own state is kept, out of the folder that its agents edit.
    pub fn loop_dir(&self, key: &str) -> PathBuf {
        self.state_dir().join("loops").join(key)
    }

    pub fn agent_log(&self) -> Journal {
        Journal(self.state_dir().join("agent-usage.jsonl"))
    }

    pub fn log_agent(&self, row: &impl Serialize) -> Result<()> {
        let _lock = Lock::take(&self.state_dir().join("agent-usage.lock"))?;
        self.agent_log().append(&versioned(row))
    }

    fn loans_dir(&self) -> PathBuf {
        self.state_dir().join("borrowed")
    }

    /// Puts `text` at `path` until the loan is dropped. What was there waits beside it, and is never copied.
    pub fn borrow(&self, path: &Path, text: impl FnOnce() -> Result<String>) -> Result<Loan> {
        self.return_abandoned()?;
        let card = self.loans_dir().join(format!("{}.json", Hash::of(&path.to_string_lossy())));
        let lock = hold(&card.with_extension("lock"))?.ok_or_else(|| {
            Error::input("busy", format!("another run is using {}", path.display())).hint("wait for it to end")
        })?;
        let (text, existed) = (text()?, path.symlink_metadata().is_ok());
        let terms = Terms { path: path.into(), existed, had_folder: disk::parent(path).exists() };
        save(&card, &terms)?;
        let loan = Loan { card, _lock: lock };
        if existed {
            disk::rename(path, &terms.aside())?;
        }
        fs_err::create_dir_all(disk::parent(path))?;
        let mut file = fs_err::File::create_new(path)?;
        if let Ok(original) = terms.aside().metadata() {
            file.set_permissions(original.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        Ok(loan)
    }

    /// Puts back the files that killed runs had borrowed, and names them.
    pub fn return_abandoned(&self) -> Result<Vec<PathBuf>> {
        let (dir, mut returned) = (self.loans_dir(), Vec::new());
        for card in disk::names(&dir)?.iter().filter(|name| name.ends_with(".json")).map(|name| dir.join(name)) {
            if let Some(_lock) = hold(&card.with_extension("lock"))? {
                returned.extend(give_back(&card)?);
            }
        }
        Ok(returned)
    }
}

#[derive(Serialize, Deserialize)]
struct Terms {
    path: PathBuf,
    existed: bool,
    had_folder: bool,
}

impl Terms {
    fn aside(&self) -> PathBuf {
        self.path.with_added_extension("ralphy-original")
    }
}

pub struct Loan {
    card: PathBuf,
    _lock: Lock,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = give_back(&self.card);
    }
}

fn give_back(card: &Path) -> Result<Option<PathBuf>> {
    let Some(terms) = load::<Terms>(card)? else { return Ok(None) };
    if !terms.existed {
        disk::remove(&terms.path)?;
    } else if terms.aside().symlink_metadata().is_ok() {
        disk::rename(&terms.aside(), &terms.path)?;
    }
    if !terms.had_folder {
        let _ = fs_err::remove_dir(disk::parent(&terms.path));
    }
    disk::remove(card).map(|()| Some(terms.path))
}

/// Makes the next numbered folder in `dir`, under a lock that is kept in `owner`.
pub fn numbered(dir: &Path, label: &str, owner: &Path) -> Result<PathBuf> {
    let _lock = Lock::take(&owner.join(".numbering"))?;
    let last = disk::names(dir)?.iter().filter_map(|name| name.split('-').next()?.parse::<u32>().ok()).max();
    let folder = dir.join(format!("{:04}-{label}", last.unwrap_or(0) + 1));
    fs_err::create_dir_all(&folder)?;
    Ok(folder)
}

/// The lock, unless it stays taken for longer than someone takes to look at it.
pub fn hold(path: &Path) -> Result<Option<Lock>> {
    for _ in 0..5 {
        if let Some(lock) = Lock::try_take(path)? {
            return Ok(Some(lock));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(None)
}

pub fn is_held(path: &Path) -> bool {
    Lock::is_held(path)
}

pub fn make_dir(path: &Path) -> Result<()> {
    Ok(fs_err::create_dir_all(path)?)
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    disk::replace(path, bytes.as_ref(), true)
}

pub fn remove(path: &Path) -> Result<()> {
    disk::remove(path)
}

pub fn append(path: &Path, text: &str) -> Result<()> {
    Ok(disk::open_shared(path)?.write_all(text.as_bytes())?)
}

pub fn link_program(program: &Path, link: &Path) -> Result<()> {
    make_dir(disk::parent(link))?;
    Ok(platform::link_program(program, link)?)
}

fn versioned(record: &impl Serialize) -> Value {
    let mut value = json!({ "version": FORMAT });
    json!(record).as_object().into_iter().flatten().for_each(|(name, field)| value[name] = field.clone());
    value
}

pub fn save(path: &Path, record: &impl Serialize) -> Result<()> {
    write(path, format!("{:#}\n", versioned(record)))
}

/// What [`save`] wrote, if it has.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    let value: Value = textfile::read_json(path)?;
    check_version(value["version"].as_u64().unwrap_or(0) as u32, FORMAT).map_err(|error| error.at(path.display()))?;
    textfile::from_value(value).map(Some).map_err(|error| error.at(path.display()))
}
