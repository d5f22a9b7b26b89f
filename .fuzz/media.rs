//! The parts of `cli/media` that need no ffmpeg, with stand-ins for the two names that they take from the rest.

#[path = "../cli/media/boxes.rs"]
mod boxes;
#[path = "../cli/media/jpeg.rs"]
mod jpeg;
#[path = "../cli/media/subtitles.rs"]
pub mod subtitles;
#[path = "../cli/media/words.rs"]
pub mod words;

use std::io::Write;

mod delivery {
    pub const GENERATED_MARK: &str = "generated";
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The boxes of MP4 and HEIF files, and the segments of a JPEG. Damage is never an error of reading.
pub fn headers(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let path = file.path();
    for check in [boxes::starts_fast, boxes::is_marked, boxes::lacks_index, jpeg::is_whole] {
        check(path).unwrap();
    }
    boxes::frame_count(path).unwrap();
    let mut boxes = boxes::Boxes::open(path).unwrap();
    for (_, place) in boxes.children(&[b"meta", b"iprp", b"ipco"]).unwrap() {
        assert!(boxes.read(place).unwrap().len() <= bytes.len());
    }
}
