//! Reads single boxes of MP4, MOV and HEIF files, for what is too slow or not possible to ask ffprobe.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::delivery::GENERATED_MARK;
use crate::error::Result;

/// Far more than any real file has side by side, or than a box that we read holds.
const MAX_BOXES: usize = 4096;
const MAX_READ: u64 = 4 << 20;

pub(super) struct Boxes(fs_err::File);

impl Boxes {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(fs_err::File::open(path)?))
    }

    pub fn read(&mut self, bytes: Range<u64>) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.0.seek(SeekFrom::Start(bytes.start))?;
        (&mut self.0).take(bytes.end.saturating_sub(bytes.start).min(MAX_READ)).read_to_end(&mut content)?;
        Ok(content)
    }

    /// The name and the content's place of each box inside the one at `path`.
    pub fn children(&mut self, path: &[&[u8; 4]]) -> Result<Vec<([u8; 4], Range<u64>)>> {
        let mut rest = if path.is_empty() { 0..self.0.metadata()?.len() } else { self.find(path)? };
        // It starts with a version and flags.
        rest.start += if path.last() == Some(&b"meta") { 4 } else { 0 };
        let mut found = Vec::new();
        while rest.start + 8 <= rest.end && found.len() < MAX_BOXES {
            let header = self.read(rest.start..rest.start + 16)?;
            let (skipped, size) = match number(&header, 0..4) {
                0 => (8, rest.end - rest.start),
                1 => (16, number(&header, 8..16)),
                size => (8, size),
            };
            if size < skipped {
                break;
            }
            let end = rest.start.saturating_add(size).min(rest.end);
            found.push(((number(&header, 4..8) as u32).to_be_bytes(), rest.start + skipped..end));
            rest.start = end;
        }
        Ok(found)
    }

    /// The content of the first box at `path`; empty if there is none.
    pub fn find(&mut self, path: &[&[u8; 4]]) -> Result<Range<u64>> {
        let Some((name, parents)) = path.split_last() else { return Ok(0..0) };
        Ok(self.children(parents)?.into_iter().find(|child| child.0 == **name).map_or(0..0, |child| child.1))
    }
}

/// A big-endian number, or zero if the bytes are not there.
pub(super) fn number(bytes: &[u8], place: Range<usize>) -> u64 {
    bytes.get(place).into_iter().flatten().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Whether the index comes before the media.
pub(super) fn starts_fast(path: &Path) -> Result<bool> {
    let mut names = Boxes::open(path)?.children(&[])?.into_iter().map(|(name, _)| name);
    Ok(names.find(|name| matches!(name, b"moov" | b"mdat")) == Some(*b"moov"))
}

/// Whether an MP4 or MOV file ends before its index does, as a broken download or recording does.
pub(super) fn lacks_index(path: &Path) -> Result<bool> {
    let mut boxes = Boxes::open(path)?;
    if boxes.read(4..8)? != b"ftyp" {
        return Ok(false);
    }
    let index = boxes.find(&[b"moov"])?;
    let header = boxes.read(index.start.saturating_sub(8)..index.start)?;
    Ok(index.is_empty() || (header.ends_with(b"moov") && number(&header, 0..4) > index.end - index.start + 8))
}

/// Of the first track of an MP4 that we wrote.
pub fn frame_count(path: &Path) -> Result<u64> {
    let mut boxes = Boxes::open(path)?;
    let sizes = boxes.find(&[b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsz"])?;
    Ok(number(&boxes.read(sizes.start..sizes.end.min(sizes.start + 12))?, 8..12))
}

/// Whether the file's tags say, in our words, that it holds generated material.
pub fn is_marked(path: &Path) -> Result<bool> {
    let mut boxes = Boxes::open(path)?;
    let tags = boxes.find(&[b"moov", b"udta"])?;
    Ok(boxes.read(tags)?.windows(GENERATED_MARK.len()).any(|text| text == GENERATED_MARK.as_bytes()))
}

/// Whether a track is turned off, which is how an MP4 or MOV file prefers another.
pub(super) fn has_disabled_track(path: &Path) -> Result<bool> {
    let mut boxes = Boxes::open(path)?;
    for (_, track) in boxes.children(&[b"moov"])?.into_iter().filter(|(name, _)| name == b"trak") {
        // Its header comes first: a size, a name, a version, and flags of which the last says "enabled".
        if number(&boxes.read(track.start..track.start + 12)?, 11..12) & 1 == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}
