//! References: pulling, shots, study and remix.

mod pull;
mod remix;
mod shots;

use std::path::{Path, PathBuf};

use crate::support::{Studio, media};

/// Where `scripts/test` installs yt-dlp and OpenTimelineIO.
pub fn tools() -> PathBuf {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools/exchange/bin");
    assert!(tools.join("yt-dlp").exists(), "run scripts/test, which installs the Python tools");
    tools
}

pub const SUBTITLES: &str =
    "WEBVTT\n\n00:00.000 --> 00:00.900\nNobody tells you this about tea.\n\n00:02.000 --> 00:03.500\nIt goes stale.\n";

/// Writes `rival.mp4`: four seconds, with a cut at 1 s, a dissolve around 2.5 s, and a tone of 5100 Hz.
pub fn rival(studio: &Studio) -> Vec<u8> {
    for seed in 1..=3 {
        std::fs::write(studio.dir.join(format!("{seed}.png")), media::pattern(90, 160, seed)).unwrap();
    }
    media::ffmpeg(
        &studio.dir,
        "-loop 1 -r 30 -t 1 -i 1.png -loop 1 -r 30 -t 1.8 -i 2.png -loop 1 -r 30 -t 2 -i 3.png -f lavfi -i sine=5100:d=4 \
         -filter_complex [1][2]xfade=duration=0.6:offset=1.2[b];[0][b]concat,fps=30,format=yuv420p -t 4 -preset ultrafast rival.mp4",
    );
    std::fs::read(studio.dir.join("rival.mp4")).unwrap()
}
