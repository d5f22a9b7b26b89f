//! Writes a clip in one run of ffmpeg, from a picture and a sound that are each copied or encoded.

use std::path::Path;

use ffmpeg_sidecar::command::FfmpegCommand;

use super::clip::ClipView;
use super::delivery::GENERATED_MARK;
use super::encode::{AAC, Encoder, Encoding, SQUARE_PIXELS};
use super::ffmpeg::{self, Check, words};
use super::samples::SoundView;
use super::sound::{EDGE, RATE};
use super::{Container, Track};
use crate::error::Result;

/// Newer ffmpegs tag a stream from its frames, whatever the options say.
const TAGS: &str = "setsar=1,setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709";

#[derive(Clone, Copy)]
pub enum Soundtrack<'a> {
    None,
    /// AAC, as it is.
    Copied(Track<'a>),
    /// Encoded at so many kbit/s, and padded or cut to exactly the view's length.
    Read(SoundView<'a>, u32),
}

pub struct Movie<'a> {
    pub sound: Soundtrack<'a>,
    pub generated: bool,
    pub out: &'a Path,
}

impl Movie<'_> {
    /// With the picture of `source` untouched.
    pub fn copy(&self, source: &Path, container: Container, check: Check) -> Result<()> {
        let mut command = ffmpeg::command()?;
        command.args(ffmpeg::input(source));
        self.add_sound(&mut command, Some(source), container);
        command.map("0:V:0").codec_video("copy");
        ffmpeg::run(self.closed(command, container), "copy the picture", check)
    }

    /// With `frames` of `view`, which never leave ffmpeg. A clip that ends early gives fewer.
    pub fn recode(&self, view: &ClipView, frames: u64, encoding: &Encoding, check: Check) -> Result<()> {
        let mut command = ffmpeg::command()?;
        view.add_input(&mut command, 0);
        self.add_sound(&mut command, Some(&view.path), encoding.container());
        let held = frames.saturating_sub(view.frame_count()) + 3;
        let filters = format!("{},{TAGS},tpad=stop={held}:stop_mode=clone,trim=end_frame={frames}", view.filters(0));
        command.map("0:V:0").args(["-vf", &filters, "-fps_mode", "cfr", "-r", &encoding.fps.to_string()]);
        encoding.add_output(&mut command, false);
        ffmpeg::run(self.closed(command, encoding.container()), "encode", check)
    }

    /// With the frames that are written to the encoder.
    pub fn painted(&self, encoding: &Encoding) -> Result<Encoder> {
        let mut command = encoding.reading_frames()?;
        self.add_sound(&mut command, None, encoding.container());
        encoding.add_output(command.map("0:v").args(words(SQUARE_PIXELS)), false);
        Encoder::spawn(self.closed(command, encoding.container()))
    }

    /// Opens the sound's file, unless it is `open` already as the first input.
    fn add_sound(&self, command: &mut FfmpegCommand, open: Option<&Path>, container: Container) {
        let Some(Track { path, .. }) = self.track() else { return };
        if open != Some(path) {
            command.args(ffmpeg::input(path));
        }
        let Soundtrack::Read(view, kbits) = self.sound else {
            command.codec_audio("copy");
            return;
        };
        let (start_s, samples) = (view.start_s, (view.length_s * f64::from(RATE)).round());
        let filters = format!(
            "atrim=start={start_s:.6},asetpts=PTS-{start_s:.6}/TB,{},apad,atrim=end_sample={samples},\
             afade=in:ns={EDGE},afade=out:ss={}:ns={EDGE}",
            view.filters(),
            (samples - EDGE as f64).max(0.0),
        );
        let codec = if container == Container::Matroska { "-c:a libopus" } else { AAC };
        command.args(["-af", &filters]).args(words(&format!("{codec} -ac 2 -b:a {kbits}k")));
    }

    fn track(&self) -> Option<Track<'_>> {
        match self.sound {
            Soundtrack::None => None,
            Soundtrack::Copied(track) | Soundtrack::Read(SoundView { track, .. }, _) => Some(track),
        }
    }

    /// The source's own tags stay behind: a phone's say where it was.
    fn closed(&self, mut command: FfmpegCommand, container: Container) -> FfmpegCommand {
        if let Some(track) = self.track() {
            let inputs = command.get_args().filter(|word| *word == "-i").count();
            command.map(track.of_input(inputs - 1));
        }
        command.args(words("-map_metadata -1 -map_chapters -1 -fflags +bitexact"));
        if self.generated {
            command.args(["-metadata", &format!("comment={GENERATED_MARK}")]);
        }
        command.args(words(match container {
            Container::Mp4 => "-movflags +faststart -f mp4",
            Container::Mov => "-movflags +faststart -f mov",
            Container::Matroska => "-f matroska",
        }));
        command.arg(ffmpeg::file(self.out));
        command
    }
}
