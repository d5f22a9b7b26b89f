use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::calls::Context;
use crate::clock::rounded;
use crate::commands::Report;
use crate::error::Result;
use crate::media::sound::Levels;
use crate::media::{self, Inspection};

#[derive(Args)]
pub struct Arguments {
    /// A picture, clip, sound, subtitle file or font
    file: PathBuf,
    /// Also decode and measure the sound
    #[arg(long)]
    loudness: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (path, named) =
            (std::path::absolute(&self.file)?, |error: crate::error::Error| error.at(self.file.display()));
        let playable = context.playable(&path).map_err(named)?;
        let Inspection { mut info, probe, .. } = media::outline(&playable.path).map_err(named)?;
        if let Some(track) = info.video.as_mut().filter(|_| playable.is_converted()) {
            (info.format, track.codec) = ("webp".into(), "webp".into());
        }
        let mut report = json!({
            "path": path.to_string_lossy(), "kind": info.kind(), "format": info.format, "bytes": fs_err::metadata(&path)?.len(),
            "has_audio": info.has_audio, "generated": info.generated,
        });
        if info.width > 0 {
            (report["width"], report["height"], report["alpha"]) =
                (info.width.into(), info.height.into(), info.alpha.into());
        }
        if info.duration_s > 0.0 {
            report["duration_s"] = rounded(info.plays_s()).into();
        }
        if let Some((track, stream)) = info.video.as_ref().zip(probe.as_ref().and_then(|probe| probe.video())) {
            report["video"] = json!({
                "codec": track.codec, "fps": track.fps, "pixel_format": stream.pix_fmt, "rotation": stream.rotation(),
                "pixel_ratio": rounded(stream.pixel_ratio()), "matrix": track.matrix, "full_range": track.full_range, "hdr": track.hdr,
            });
        }
        if let Some(stream) = probe.as_ref().and_then(|probe| probe.audio()) {
            let rate = stream.sample_rate.parse::<u32>().ok();
            report["audio"] = json!({ "codec": stream.codec_name, "sample_rate": rate, "channels": stream.channels });
        }
        let heard = probe.filter(|_| self.loudness).map(|probe| Levels::of(&path, &probe).map_err(named));
        if let Some(levels) = heard.transpose()?.flatten() {
            (report["lufs"], report["true_peak_db"]) =
                (media::sound::tenths(levels.lufs).into(), media::sound::tenths(levels.true_peak_db).into());
        }
        Report::new(&report)
    }
}
