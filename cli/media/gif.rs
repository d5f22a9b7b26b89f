//! Writes a looping GIF with a palette of its own.

use std::path::Path;

use super::clip::ClipView;
use super::ffmpeg::{self, Check, words};
use super::{Matrix, MediaInfo, VideoTrack};
use crate::clock::rounded;
use crate::error::Result;

const TO_RGB: &str = "flags=neighbor+accurate_rnd+full_chroma_int:in_color_matrix=bt709:in_range=tv,format=bgra";

/// Of at most `frames` of `view`. No frame can be written until all have been seen, so they wait in
/// `spool` and not in memory. It and `palette` are temporary paths.
pub fn write(
    view: &ClipView,
    frames: u64,
    [spool, palette]: [&Path; 2],
    out: &Path,
    check: Check,
) -> Result<MediaInfo> {
    let ((width, height), alpha) = (view.size, view.info.alpha);
    let mut command = ffmpeg::command()?;
    view.add_input(&mut command, 0);
    // A sixteenth of the pixels has the same colours.
    let sample = format!("scale={}:{}:{TO_RGB}", (width / 4).max(2), (height / 4).max(2));
    let graph =
        format!("[0:V:0]{},trim=end_frame={frames},split[all][few];[few]{sample},palettegen[colors]", view.filters(0));
    command.args(["-filter_complex", &graph]);
    command.args(words("-map [all] -fps_mode passthrough -f rawvideo")).arg(ffmpeg::file(spool));
    command.args(words("-map [colors] -fps_mode passthrough -f rawvideo -pix_fmt bgra")).arg(ffmpeg::file(palette));
    ffmpeg::run(command, "choose colours", check)?;
    let frames = fs_err::metadata(spool)?.len() / (u64::from(width * height) * if alpha { 5 } else { 3 } / 2);

    let (mut command, format) = (ffmpeg::command()?, if alpha { "yuva420p" } else { "yuv420p" });
    command.format("rawvideo").pix_fmt(format).size(width, height).args(["-framerate", &view.fps.to_string(), "-i"]);
    command.arg(ffmpeg::file(spool)).args(words("-f rawvideo -pix_fmt bgra -s 16x16 -i")).arg(ffmpeg::file(palette));
    let graph = format!("[0]scale={TO_RGB}[shown];[shown][1]paletteuse=dither=bayer:bayer_scale=4:diff_mode=rectangle");
    command.args(["-filter_complex", &graph]).args(words("-loop 0 -f gif")).arg(ffmpeg::file(out));
    ffmpeg::run(command, "encode", check)?;

    let picture = MediaInfo { format: "gif".into(), width, height, alpha, ..MediaInfo::default() };
    let track = VideoTrack {
        codec: "gif".into(),
        fps: view.fps,
        stored_size: view.size,
        matrix: Matrix::Rgb,
        ..VideoTrack::default()
    };
    match frames {
        0 => Err(ffmpeg::undecodable("it has no frame in that stretch")),
        1 => Ok(picture),
        _ => Ok(MediaInfo { duration_s: rounded(frames as f64 / view.fps), video: Some(track), ..picture }),
    }
}
