//! Append-only files of JSON lines, and state that is derived from one.

use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use fs_err::File;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FORMAT, disk};
use crate::error::Result;
use crate::hash::Hash;
use crate::platform;

const LONGEST_LINE: u64 = 16 << 20;

#[derive(Clone)]
pub struct Journal(pub PathBuf);

impl Journal {
    /// Adds a line and syncs it. The caller holds the lock that covers this file.
    pub(super) fn append(&self, entry: &impl Serialize) -> Result<()> {
        self.append_all(&[entry])
    }

    pub(super) fn append_all(&self, entries: &[impl Serialize]) -> Result<()> {
        let mut file = disk::open_shared(&self.0)?;
        let length = file.metadata()?.len();
        // After a torn line, start a fresh one so that the tear costs that line alone.
        let torn = length > 0 && read_range(&mut file, length - 1..length)? != b"\n";
        let mut lines = Vec::from_iter(torn.then_some(b'\n'));
        for entry in entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        file.write_all(&lines)?;
        file.sync_data()?;
        if length == 0 {
            platform::sync_dir(disk::parent(&self.0))?;
        }
        Ok(())
    }

    fn open(&self) -> Result<Option<File>> {
        match File::open(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => Ok(Some(file?)),
        }
    }

    pub fn bytes(&self) -> u64 {
        metadata(&self.0).map_or(0, |metadata| metadata.len())
    }

    /// Visits each line that starts within `range`, with its offset, and gives where reading ended.
    pub fn scan(&self, range: Range<u64>, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<u64> {
        let Some(mut file) = self.open()? else { return Ok(0) };
        let mut offset = file.seek(SeekFrom::Start(range.start))?;
        let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, file), Vec::new());
        while offset < range.end && (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            // What is kept of a longer line does not parse, so it counts as damaged.
            let skipped = if line.ends_with(b"\n") || (line.len() as u64) < LONGEST_LINE {
                0
            } else {
                (&mut reader).take(range.end - offset).skip_until(b'\n')?
            };
            if let Some(content) = content(&line) {
                visit(offset, content)?;
            }
            offset += (line.len() + skipped) as u64;
            line.clear();
        }
        Ok(offset)
    }

    /// Ranges of bytes that cover the file, for [`Self::scan_piece`] on several threads.
    pub fn pieces(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        const PIECE: u64 = 8 << 20;
        (0..self.bytes().div_ceil(PIECE)).map(|index| index * PIECE..(index + 1) * PIECE)
    }

    /// Visits each line that starts within `range`, which may itself start inside a line.
    pub fn scan_piece(&self, range: Range<u64>, mut visit: impl FnMut(&[u8])) -> Result<()> {
        // Whatever line the byte before the range is part of belongs to the piece before.
        let from = range.start.saturating_sub(1);
        let visit = |offset, line: &[u8]| {
            if range.start == 0 || offset > from {
                visit(line);
            }
            Ok(())
        };
        self.scan(from..range.end, visit).map(drop)
    }

    /// The entries that start within `range`, leaving out damaged lines.
    pub fn read<T: DeserializeOwned>(&self, range: Range<u64>) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        self.scan(range, |_, line| {
            entries.extend(serde_json::from_slice(line));
            Ok(())
        })?;
        Ok(entries)
    }

    /// The last `count` entries, read from the end, and how many damaged lines lay among them.
    pub fn tail<T: DeserializeOwned>(&self, count: usize) -> Result<(Vec<T>, u64)> {
        let Some(mut file) = self.open()? else { return Ok((Vec::new(), 0)) };
        let (length, mut window) = (self.bytes(), 64 << 10);
        loop {
            let start = length.saturating_sub(window);
            let bytes = read_range(&mut file, start..length)?;
            // Unless it starts the file, the window's first line may be the end of a longer one.
            let lines = bytes.split(|byte| *byte == b'\n').skip(usize::from(start > 0)).filter_map(content);
            let (mut entries, mut damaged) = (Vec::new(), 0);
            for line in lines.collect::<Vec<_>>().into_iter().rev() {
                match serde_json::from_slice(line) {
                    _ if entries.len() == count => break,
                    Ok(entry) => entries.push(entry),
                    Err(_) => damaged += 1,
                }
            }
            let too_long = bytes.get(..LONGEST_LINE as usize).is_some_and(|first| !first.contains(&b'\n'));
            if entries.len() == count || start == 0 || too_long {
                entries.reverse();
                return Ok((entries, damaged + u64::from(too_long && start > 0)));
            }
            window *= 4;
        }
    }

    /// Identifies the lines before `offset`, to notice a log that was replaced or cut.
    fn mark(&self, offset: u64) -> Result<Hash> {
        let tail = self.open()?.map(|mut file| read_range(&mut file, offset.saturating_sub(512)..offset));
        Ok(Hash::of_bytes(&tail.transpose()?.unwrap_or_default()))
    }
}

fn content(line: &[u8]) -> Option<&[u8]> {
    Some(line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii()).filter(|line| !line.is_empty())
}

fn read_range(file: &mut File, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How much of its journal a derived file reflects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reflects {
    version: u32,
    pub bytes: u64,
    mark: Option<Hash>,
    pub damaged_lines: u64,
}

/// The states that this process last read or saved, with their files' stamps. One verb reads the same many times.
pub(super) type Memo<T> = Mutex<Vec<(PathBuf, [i64; 5], T)>>;
/// More than the projects that a batch works on together.
const REMEMBERED: usize = 24;

/// State that is nothing but a fold over a journal, saved so that the fold can resume.
pub(super) trait Derived: Clone + Default + Serialize + DeserializeOwned + 'static {
    type Entry: DeserializeOwned;

    fn memo() -> &'static Memo<Self>;

    fn reflects(&mut self) -> &mut Reflects;

    fn apply(&mut self, offset: u64, entry: Self::Entry) -> Result<()>;

    /// The saved state, or a blank one if that is missing, damaged, edited or of another journal.
    fn load(path: &Path, journal: &Journal) -> Self {
        let saved = || {
            let stamp = stamp(path)?;
            let known = Self::memo().lock().ok()?.iter().rfind(|known| known.1 == stamp).map(|known| known.2.clone());
            let mut state = known.or_else(|| Self::parse(path).inspect(|state| state.remember(path, stamp)))?;
            let reflects = state.reflects();
            (reflects.version == FORMAT && reflects.mark == journal.mark(reflects.bytes).ok()).then_some(state)
        };
        saved().unwrap_or_default()
    }

    fn parse(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        let (body, checksum) = text.rsplit_once(CHECKSUM)?;
        checksum.starts_with(Hash::of_bytes(body.as_bytes()).as_str()).then_some(())?;
        serde_json::from_str(&text).ok()
    }

    fn remember(&self, path: &Path, stamp: [i64; 5]) {
        let Ok(mut memo) = Self::memo().lock() else { return };
        let displaced = memo.iter().position(|known| known.0 == path).or((memo.len() == REMEMBERED).then_some(0));
        let _freed_after_the_lock = displaced.map(|index| memo.remove(index));
        memo.push((path.into(), stamp, self.clone()));
        drop(memo);
    }

    /// Applies the lines that are new, and tells whether the saved file is now behind.
    fn catch_up(&mut self, journal: &Journal) -> Result<bool> {
        let Reflects { version, bytes: from, mut damaged_lines, .. } = *self.reflects();
        if version == FORMAT && from == journal.bytes() {
            return Ok(false);
        }
        let bytes = journal.scan(from..u64::MAX, |offset, line| match serde_json::from_slice(line) {
            Ok(entry) => self.apply(offset, entry),
            Err(_) => {
                damaged_lines += 1;
                Ok(())
            }
        })?;
        *self.reflects() = Reflects { version: FORMAT, bytes, mark: Some(journal.mark(bytes)?), damaged_lines };
        Ok(true)
    }

    fn save(&self, path: &Path) -> Result<()> {
        let mut json = serde_json::to_vec(self)?;
        json.pop();
        let checksum = Hash::of_bytes(&json);
        writeln!(json, "{CHECKSUM}{checksum}\"}}")?;
        disk::replace(path, &json, false)?;
        stamp(path).into_iter().for_each(|stamp| self.remember(path, stamp));
        Ok(())
    }
}

const CHECKSUM: &str = ",\"checksum\":\"";

fn stamp(path: &Path) -> Option<[i64; 5]> {
    metadata(path).map(|metadata| platform::change_stamp(path, &metadata))
}

/// By opening it: asked by name, a network file system may answer from its cache.
pub(super) fn metadata(path: &Path) -> Option<std::fs::Metadata> {
    std::fs::File::open(path).ok()?.metadata().ok()
}
