//! Reads a whole clip as tiny frames, as fast as it decodes.

use std::path::Path;

use super::ffmpeg;
use crate::error::Result;
use crate::process::read_up_to;

/// Gives `visit` each frame at `fps`, squeezed to `side` by `side` in YUV 4:2:0.
pub fn scan(path: &Path, fps: f64, side: usize, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut command = ffmpeg::command()?;
    // Deblocking changes nothing that shows at this size, and nor does averaging only 25 pixels for each.
    command.args(ffmpeg::words("-skip_loop_filter all -filter_threads 1")).args(ffmpeg::input(path));
    let sampled = 5 * side;
    let filters = format!(
        "fps={fps}:start_time=0,scale={sampled}:{sampled}:flags=neighbor,scale={side}:{side}:flags=area,format=yuv420p"
    );
    command.map("0:V:0").args(["-vf", &filters]).args(ffmpeg::words("-fps_mode passthrough -f rawvideo pipe:1"));
    let (mut decoder, mut frame) = (ffmpeg::spawn(command)?, vec![0; side * side * 3 / 2]);
    while read_up_to(&mut decoder.stdout, &mut frame)? == frame.len() {
        visit(&frame)?;
    }
    ffmpeg::finish_reading(&mut decoder, path).map(drop)
}
