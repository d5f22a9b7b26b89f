//! Tells a JPEG that was cut short. The decoder fills what is missing with grey, and says nothing.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::error::Result;

const SCAN: u8 = 0xda;
const END: u8 = 0xd9;

pub(super) fn is_whole(path: &Path) -> Result<bool> {
    let (mut file, mut scanned) = (BufReader::new(fs_err::File::open(path)?), false);
    let (mut marker, mut length) = ([0], [0; 2]);
    loop {
        file.skip_until(0xff)?;
        match file.read_exact(&mut marker).map(|()| marker[0]) {
            Err(_) => return Ok(false),
            Ok(END) if scanned => return Ok(true),
            Ok(0xff) => file.seek_relative(-1)?,
            Ok(0..=1 | 0xd0..=END) => {}
            // Segments are stepped over, as one may hold a thumbnail with an end of its own.
            Ok(kind) => {
                scanned |= kind == SCAN;
                let _ = file.read_exact(&mut length);
                file.seek_relative(u16::from_be_bytes(length).saturating_sub(2).into())?;
            }
        }
    }
}
