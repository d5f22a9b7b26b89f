//! Reads a whole clip as tiny frames, as fast as it decodes, and keeps snapshots on the way so that it is decoded once.

use std::path::{Path, PathBuf};

use super::clip::ClipView;
use super::ffmpeg;
use crate::error::Result;
use crate::process::read_up_to;

/// JPEGs of a view's frames, in an empty folder.
pub struct Snapshots<'a> {
    pub view: ClipView,
    pub dir: &'a Path,
}

impl Snapshots<'_> {
    /// The one that was taken within half a step of `time_s`.
    pub fn near(&self, time_s: f64) -> Option<PathBuf> {
        Some(self.dir.join(format!("{}.jpg", (time_s * self.view.fps) as u64 + 1))).filter(|path| path.exists())
    }
}

/// Gives `visit` each frame at `fps`, squeezed to `side` by `side` in YUV 4:2:0. `path` is absolute.
pub fn scan(
    path: &Path,
    fps: f64,
    side: usize,
    snapshots: Option<&Snapshots>,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut command = ffmpeg::command()?;
    // Deblocking changes little that shows at these sizes, and nor does averaging only 16 pixels for each.
    command.args(ffmpeg::words("-skip_loop_filter all -filter_threads 1 -reinit_filter:v 0")).args(ffmpeg::input(path));
    let sampled = 4 * side;
    let filters = format!(
        "fps={fps}:start_time=0,scale={sampled}:{sampled}:flags=neighbor,scale={side}:{side}:flags=area,format=yuv420p"
    );
    command.map("0:V:0").args(["-vf", &filters]).args(ffmpeg::words("-fps_mode passthrough -f rawvideo pipe:1"));
    if let Some(Snapshots { view, dir }) = snapshots {
        let filters = format!("{},colormatrix=bt709:bt601,scale=out_range=pc", view.filters(0));
        // A `%` in the folder's name must not meet the pattern.
        command.as_inner_mut().current_dir(dir);
        command.map("0:V:0").args(["-vf", &filters]);
        command
            .args(ffmpeg::words("-pix_fmt yuvj420p -threads 1 -q:v 4 -huffman default -fps_mode passthrough %d.jpg"));
    }
    let (mut decoder, mut frame) = (ffmpeg::spawn(command)?, vec![0; side * side * 3 / 2]);
    while read_up_to(&mut decoder.stdout, &mut frame)? == frame.len() {
        visit(&frame)?;
    }
    ffmpeg::finish_reading(&mut decoder, path).map(drop)
}
