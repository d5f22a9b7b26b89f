//! How large a media file may be. Each is checked on a header, before the work that it bounds.

use crate::error::{Error, Result};

const FILE_BYTES: u64 = 16 << 30;
pub const STILL_PIXELS: u64 = 128_000_000;
pub const CLIP_SIDE: u32 = 8192;
pub const SECONDS: f64 = 6.0 * 3600.0;
/// Six hours of sound and of 120 frames a second.
pub(super) const PACKETS: usize = 4_000_000;

pub(super) fn check_bytes(bytes: u64) -> Result<()> {
    if bytes <= FILE_BYTES {
        return Ok(());
    }
    Err(Error::input("too_large", format!("a file may have {} GiB at most", FILE_BYTES >> 30)).hint("use a part of it"))
}

pub fn check_pixels((width, height): (u32, u32)) -> Result<()> {
    if u64::from(width) * u64::from(height) <= STILL_PIXELS {
        return Ok(());
    }
    let message = format!("{width}x{height} is over the limit of {} megapixels", STILL_PIXELS / 1_000_000);
    Err(Error::input("too_large", message).hint("save the picture at a smaller size"))
}

pub fn check_seconds(seconds: f64) -> Result<()> {
    if seconds <= SECONDS {
        return Ok(());
    }
    Err(Error::input("too_large", "it plays for longer than the limit of 6 hours").hint("use a part of it"))
}

pub fn clip_too_large() -> Error {
    Error::input("too_large", format!("a clip may be {CLIP_SIDE} pixels a side at most")).hint("use a smaller size")
}
