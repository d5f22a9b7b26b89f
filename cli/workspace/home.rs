//! Writes to Ralphy's home folder.

use std::io::Write;
use std::path::Path;

use super::{Lock, disk};
use crate::config::{self, Config};
use crate::error::Result;

const SPARE_CONFIG: &str = ".config.json.new";

fn lock() -> Result<Lock> {
    Lock::take(&config::home()?.join(".lock"))
}

/// Changes `config.json` under a lock. The file is only ever readable by its owner.
pub fn update_config<T>(change: impl FnOnce(&mut Config) -> Result<T>) -> Result<T> {
    let _lock = lock()?;
    let mut config = Config::load()?;
    let result = change(&mut config)?;
    // Under one name, so that kills cannot leave copies of the keys about.
    disk::remove(&config::home()?.join(SPARE_CONFIG))?;
    let mut file = tempfile::Builder::new().prefix(SPARE_CONFIG).rand_bytes(0).tempfile_in(config::home()?)?;
    file.write_all((serde_json::to_string_pretty(&config)? + "\n").as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(Config::path()?).map_err(|failure| failure.error)?;
    Ok(result)
}

pub(super) fn register(workspace: &Path) -> Result<()> {
    if Config::load()?.workspaces.iter().any(|known| known == workspace) {
        return Ok(());
    }
    update_config(|config| {
        config.workspaces.retain(|known| known != workspace && known.exists());
        config.workspaces.push(workspace.into());
        Ok(())
    })
}

pub fn save(name: &str, bytes: &[u8]) -> Result<()> {
    let _lock = lock()?;
    disk::replace(&config::home()?.join(name), bytes, true)
}

/// Has `fill` download into a spare folder, which becomes part of `folder` only when complete.
pub fn install_files(folder: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let dir = config::home()?.join(folder);
    fs_err::create_dir_all(&dir)?;
    let spare = tempfile::tempdir_in(&dir)?;
    fill(spare.path())?;
    disk::names(spare.path())?.iter().rev().try_for_each(|name| disk::rename(&spare.path().join(name), &dir.join(name)))
}
