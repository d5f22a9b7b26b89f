//! Fills a new project with what came from elsewhere, and packs and unpacks archives.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use fs_err::File;
use serde::Serialize;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::library::inside;
use super::{Log, Project, Workspace, disk};
use crate::error::{Error, Result};
use crate::platform;
use crate::progress::Progress;

const MAX_ENTRIES: usize = 200_000;
/// Media hardly compresses and logs about twentyfold, so an archive that grows by more is no project.
const MAX_GROWTH: u64 = 200;
const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;

/// Writes many rows to a log of a project that has no name yet, and so no other writer.
pub struct Transcriber(BufWriter<File>);

impl Transcriber {
    pub fn add(&mut self, row: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.0, "{}", serde_json::to_string(row)?)?)
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.flush()?;
        Ok(self.0.get_ref().sync_all()?)
    }
}

/// For the draft that [`Workspace::create_project`] hands out.
impl Project {
    pub fn receive(&self, from: &Path, relative: &str) -> Result<()> {
        let to = inside(&self.dir, relative)?;
        fs_err::create_dir_all(disk::parent(&to))?;
        disk::copy(from, &to).and_then(|()| disk::sync(&to))?;
        // Which cut is the latest goes by this.
        Ok(platform::set_modified(&to, fs_err::metadata(from)?.modified()?)?)
    }

    pub fn transcriber(&self, log: Log) -> Result<Transcriber> {
        Ok(Transcriber(BufWriter::new(disk::open_shared(&self.log(log).0)?)))
    }
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::input("bad_archive", format!("it is not a whole zip file: {reason}")).hint("copy or export it again")
}

/// Writes `files`, given by their names in the archive, to a temporary path.
pub fn pack(files: &BTreeMap<String, PathBuf>, out: &Path, progress: &Progress) -> Result<()> {
    let (mut archive, task) =
        (ZipWriter::new(BufWriter::new(disk::create(out)?)), progress.task("zip", Some(files.len() as u64)));
    for (name, path) in files {
        progress.check()?;
        let is_text = [".json", ".jsonl", ".md", ".txt", ".html"].iter().any(|ending| name.ends_with(ending));
        let options = SimpleFileOptions::default()
            .compression_method(if is_text { CompressionMethod::Deflated } else { CompressionMethod::Stored })
            .large_file(fs_err::metadata(path)?.len() > 1 << 31);
        archive.start_file(name, options).map_err(std::io::Error::from)?;
        std::io::copy(&mut BufReader::with_capacity(1 << 20, File::open(path)?), &mut archive)?;
        task.advance();
    }
    Ok(archive.finish().map_err(std::io::Error::from)?.flush()?)
}

impl Workspace {
    /// Unpacks plain files into the temporary folder `dir`. Gives the names of entries that are links or lead outside.
    pub fn unpack(&self, file: &Path, dir: &Path, progress: &Progress) -> Result<Vec<String>> {
        let mut archive = ZipArchive::new(BufReader::new(File::open(file)?)).map_err(damaged)?;
        let sizes = (0..archive.len()).map(|index| archive.by_index_raw(index).map(|entry| entry.size()));
        let bytes = sizes.collect::<Result<Vec<_>, _>>().map_err(damaged)?.into_iter().fold(0, u64::saturating_add);
        if archive.len() > MAX_ENTRIES || bytes > ALWAYS_ALLOWED_BYTES + MAX_GROWTH * fs_err::metadata(file)?.len() {
            return Err(Error::input(
                "too_large",
                format!("it unpacks to {} MB in {} files", bytes / 1_000_000, archive.len()),
            )
            .hint("if that is right, unzip it and import the folder"));
        }
        if bytes.saturating_mul(2) > self.free_bytes()? {
            return Err(Error::missing("disk_full", format!("importing it needs {} MB of disk", bytes / 500_000))
                .hint("free some disk space"));
        }
        fs_err::create_dir_all(dir)?;
        let mut refused = Vec::new();
        for index in 0..archive.len() {
            progress.check()?;
            let entry = archive.by_index(index).map_err(damaged)?;
            // Some Windows tools write backslashes.
            let (name, size) = (entry.name().map_err(damaged)?.replace('\\', "/"), entry.size());
            match inside(dir, &name).ok().filter(|_| !entry.is_symlink()) {
                Some(_) if name.ends_with('/') => {}
                Some(to) => {
                    fs_err::create_dir_all(disk::parent(&to)).map_err(damaged)?;
                    let mut unpacked = File::create_new(&to).map_err(|_| damaged(format!("it has `{name}` twice")))?;
                    // One byte more than is promised, so that reading reaches the checksum or shows the lie.
                    match std::io::copy(&mut entry.take(size + 1), &mut unpacked).map_err(Error::from) {
                        Ok(copied) if copied == size => {}
                        Err(error) if error.code == "disk_full" => return Err(error),
                        _ => return Err(damaged(format!("`{name}` is damaged"))),
                    }
                }
                None => refused.push(name),
            }
        }
        Ok(refused)
    }
}
