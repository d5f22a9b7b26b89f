//! What a delivered file must be.

use std::path::Path;

use super::boxes::starts_fast;
use super::probe::Probe;
use super::sound::{Levels, RATE};
use crate::error::Result;

pub const LUFS: f64 = -14.0;
pub const TRUE_PEAK_DB: f64 = -1.0;
/// Quieter than this is silence, and stays so.
pub const SILENCE_LUFS: f64 = -60.0;

/// With the IPTC's term for it, which tools that look for such marks know.
pub const GENERATED_MARK: &str =
    "Contains AI-generated material (digitalSourceType: compositeWithTrainedAlgorithmicMedia)";

/// How loud sound is to be, and the most that it may peak at.
#[derive(Clone, Copy)]
pub struct Loudness {
    pub lufs: f64,
    pub true_peak_db: f64,
}

pub const LOUDNESS: Loudness = Loudness { lufs: LUFS, true_peak_db: TRUE_PEAK_DB };

pub struct Fault {
    pub code: &'static str,
    pub measured: f64,
    pub message: String,
}

/// What the timeline says that the picture is.
#[derive(Clone, Copy)]
pub struct Expected {
    pub size: (u32, u32),
    pub fps: u32,
    pub frames: i64,
}

pub fn sound_faults(levels: &Levels) -> Vec<Fault> {
    loudness_faults(levels, LOUDNESS)
}

pub fn loudness_faults(levels: &Levels, wanted: Loudness) -> Vec<Fault> {
    let Levels { lufs, true_peak_db, .. } = *levels;
    // A tenth of each margin is kept back, as meters differ a little.
    let checks = [
        (
            lufs >= SILENCE_LUFS && (lufs - wanted.lufs).abs() > 0.9,
            "loudness",
            lufs,
            format!("loudness is {lufs:.1} LUFS, not {}", wanted.lufs),
        ),
        (
            true_peak_db > wanted.true_peak_db - 0.05,
            "true_peak",
            true_peak_db,
            format!("true peak is {true_peak_db:.1} dBTP, over {}", wanted.true_peak_db),
        ),
    ];
    checks
        .into_iter()
        .filter(|check| check.0)
        .map(|(_, code, measured, message)| Fault { code, measured, message })
        .collect()
}

pub fn format_faults(path: &Path, probe: &Probe, expected: Option<Expected>) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    let mut check = |holds: bool, code, measured: f64, message: String| {
        faults.extend((!holds).then_some(Fault { code, measured, message }))
    };
    let (Some(video), Some(audio), 2) = (probe.video(), probe.audio(), probe.streams.len()) else {
        let count = probe.streams.len();
        return Ok(vec![Fault {
            code: "streams",
            measured: count as f64,
            message: format!("it has {count} streams, not one picture and one sound"),
        }]);
    };
    // Headers alone would pass a file that the joiner got wrong, so the packets' times are read.
    let (times, length_s) = (probe.times(video), probe.length(video));
    let step_s = length_s / times.len() as f64;
    let drift_s =
        times.iter().enumerate().map(|(index, (start, _))| (start - index as f64 * step_s).abs()).fold(0.0, f64::max);
    let properties = [
        ("codec", video.codec_name.as_str(), "h264"),
        ("profile", &video.profile, "High"),
        ("pixel format", &video.pix_fmt, "yuv420p"),
        ("range", &video.color_range, "tv"),
        ("matrix", &video.color_space, "bt709"),
        ("transfer", &video.color_transfer, "bt709"),
        ("primaries", &video.color_primaries, "bt709"),
        ("sound codec", &audio.codec_name, "aac"),
        ("sample rate", &audio.sample_rate, &RATE.to_string()),
        ("channel count", &audio.channels.to_string(), "2"),
    ];
    for (name, found, wanted) in properties {
        check(
            found == wanted,
            "format",
            0.0,
            format!("its {name} is {}, not {wanted}", if found.is_empty() { "not stated" } else { found }),
        );
    }
    check(
        video.rotation() == 0 && video.pixel_ratio() == 1.0,
        "format",
        0.0,
        "it is rotated, or its pixels are not square".into(),
    );
    check(starts_fast(path)?, "fast_start", 0.0, "its index is not at the start of an MP4 file".into());
    check(drift_s < 0.002, "frame_rate", drift_s, format!("its frames are up to {drift_s:.3} s off a constant rate"));
    let gap_s = probe.length(audio) - length_s;
    check(
        gap_s.abs() <= 0.05,
        "sound_length",
        gap_s,
        format!("its sound and picture differ in length by {gap_s:.2} s"),
    );
    if let Some(Expected { size, fps, frames }) = expected {
        check(
            (video.width, video.height) == size,
            "size",
            video.width.into(),
            format!("it is {}x{}, not {}x{}", video.width, video.height, size.0, size.1),
        );
        let matches = times.len() as i64 == frames && (length_s - frames as f64 / f64::from(fps)).abs() < 0.002;
        check(
            matches,
            "length",
            length_s,
            format!("it has {} frames in {length_s:.3} s, not {frames} at {fps} fps", times.len()),
        );
    }
    Ok(faults)
}
