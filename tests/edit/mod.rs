//! The `video`, `audio` and `image` verbs, `probe`, and what a media file may and may not do.

mod audio;
mod files;
mod guards;
mod image;
mod takes;
mod video;

use crate::support::media::{self, Video};
use crate::support::*;

impl Studio {
    /// Runs ffmpeg in the folder that commands are run from.
    fn record(&self, line: &str) {
        media::ffmpeg(&self.dir, line);
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.dir.join(name), bytes).unwrap();
    }

    /// Runs an edit, and checks that the log describes its result as a probe of the file does.
    #[track_caller]
    fn edit(&self, line: &str) -> Video {
        let report = self.ok(line);
        let result = Video::open(&report["path"]);
        if let Some(width) = report["width"].as_u64().filter(|_| result.probe["streams"][0]["side_data_list"].is_null())
        {
            assert!(result.size().0 == width as u32 || result.probe["streams"][0]["sample_aspect_ratio"] != "1:1");
        }
        if let Some(length_s) = report["duration_s"].as_f64() {
            let whole: f64 = result.probe["format"]["duration"].as_str().unwrap().parse().unwrap();
            assert!(whole > length_s - 0.05, "{line}: it lasts {whole}, not {length_s}");
        }
        result
    }

    /// The text, start and end in ms of each word in a captions slot.
    fn captions(&self, slot: &str) -> Vec<(String, f64, f64)> {
        let words: Value =
            serde_json::from_slice(&std::fs::read(self.at(&format!("assets/{slot}.json"))).unwrap()).unwrap();
        let word =
            |word: &Value| (word["text"].as_str().unwrap().into(), number(&word["startMs"]), number(&word["endMs"]));
        list(&words).iter().map(word).collect()
    }
}

/// ffmpeg's inputs for a black clip that flashes and beeps for 0.2 s at the start of each odd second.
fn flashes(seconds: f64, size: &str, fps: &str, rate: u32) -> String {
    let on = "between(mod(t,2),1,1.199)";
    format!(
        "-f lavfi -i \"color=black:s={size}:r={fps}:d={seconds},drawbox=c=white:t=fill:enable='{on}'\" \
         -f lavfi -i \"aevalsrc='0.5*sin(2*PI*880*t)*{on}':d={seconds}:s={rate}\""
    )
}

/// When each flash starts.
fn flash_times(video: &Video, fps: f64) -> Vec<f64> {
    let lit: Vec<bool> = video.thumbnails().iter().map(|frame| frame.at(0.5, 0.5)[0] > 128).collect();
    (0..lit.len()).filter(|at| lit[*at] && (*at == 0 || !lit[at - 1])).map(|at| at as f64 / fps).collect()
}

#[track_caller]
fn all_near(found: &[f64], wanted: &[f64], tolerance: f64) {
    let agree = found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(agree, "{found:?} is not within {tolerance} of {wanted:?}");
}

/// Both the flashes and the beeps come at `times`.
#[track_caller]
fn in_step(video: &Video, times: &[f64]) {
    all_near(&flash_times(video, 30.0), times, 0.04);
    all_near(&video.sound().onsets(), times, 0.035);
}

/// A checksum of the picture's packets.
fn packets(path: &std::path::Path) -> Vec<u8> {
    media::ffmpeg(
        path.parent().unwrap(),
        &format!("-i {} -map 0:v -c copy -f md5 -", path.file_name().unwrap().display()),
    )
}
