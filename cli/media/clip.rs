//! Reads a clip as frames at a steady rate, upright and in BT.709.

use std::path::{Path, PathBuf};

use ffmpeg_sidecar::command::FfmpegCommand;

use super::frame::Frame;
use super::{Area, Hdr, Matrix, MediaInfo, VideoTrack, even, ffmpeg};
use crate::error::Result;
use crate::platform;
use crate::process::{Child, read_up_to};

/// Which frames to read. Frame `n` depends on this alone, never on where reading began; the
/// segment cache relies on that.
#[derive(Clone, Debug, PartialEq)]
pub struct ClipView {
    pub path: PathBuf,
    pub info: MediaInfo,
    /// In shares of the upright picture.
    pub crop: Area,
    pub size: (u32, u32),
    pub start_s: f64,
    pub speed: f64,
    pub fps: f64,
    /// For a quick small look: all cores, and the cheapest scaling.
    pub preview: bool,
    /// Skips frames that no other is made from: several times faster, and up to a few frames late.
    pub rough: bool,
}

impl ClipView {
    /// The whole picture, opaque, with its longer side at most `longest`.
    pub fn whole(path: &Path, info: &MediaInfo, longest: u32, fps: f64) -> Self {
        let scale = (f64::from(longest) / f64::from(info.width.max(info.height))).min(1.0);
        let size = (even(f64::from(info.width) * scale), even(f64::from(info.height) * scale));
        let info = MediaInfo { alpha: false, ..info.clone() };
        Self {
            path: path.into(),
            info,
            crop: Area::WHOLE,
            size,
            start_s: 0.0,
            speed: 1.0,
            fps,
            preview: true,
            rough: false,
        }
    }

    pub fn frame_count(&self) -> u64 {
        (((self.info.duration_s - self.start_s) / self.speed * self.fps).round() as u64).max(1)
    }

    fn track(&self) -> VideoTrack {
        self.info.video.clone().unwrap_or_default()
    }

    /// The crop in stored pixels, on the chroma grid.
    fn stored_crop(&self) -> [u32; 4] {
        let (width, height) = self.track().stored_size;
        let part = self.crop.scaled(width.into(), height.into());
        let (crop_width, crop_height) = (even(part.width).min(width & !1), even(part.height).min(height & !1));
        [
            crop_width,
            crop_height,
            (part.x as u32).min(width - crop_width) & !1,
            (part.y as u32).min(height - crop_height) & !1,
        ]
    }

    /// The size at which no scaling is needed.
    pub fn native_size(&self) -> (u32, u32) {
        let [width, height, ..] = self.stored_crop();
        (width, height)
    }

    pub(super) fn filters(&self, first: u64) -> String {
        let (track, (width, height)) = (self.track(), self.size);
        let [crop_width, crop_height, x, y] = self.stored_crop();
        let timing = format!(
            "settb=AVTB,setpts=(PTS-{}/TB)/{},fps={}:start_time={:.6}",
            self.start_s,
            self.speed,
            self.fps,
            first as f64 / self.fps
        );
        let scale = format!("scale={width}:{height}:flags={}", if self.preview { "area" } else { "bicubic" });
        let range = if track.full_range { "pc" } else { "tv" };
        let color = match (track.hdr, track.matrix) {
            (Some(hdr), _) => format!("{scale}:in_color_matrix=bt2020:in_range={range},{}", tone_mapping(hdr)),
            (_, Matrix::Bt709) if !track.full_range => scale,
            (_, Matrix::Rgb) => format!("{scale}:out_color_matrix=bt709:out_range=tv"),
            // Several times quicker than `scale`, which goes through RGB and darkens a little. It has no alpha.
            (_, matrix @ (Matrix::Bt601 | Matrix::Bt2020)) if !self.info.alpha => {
                let space = if matrix == Matrix::Bt601 { "smpte170m" } else { "bt2020nc" };
                format!(
                    "{scale}:in_range={range}:out_range=tv,format=yuv420p,\
                     colorspace=all=bt709:range=tv:iall=bt709:ispace={space}:irange=tv:fast=1"
                )
            }
            (_, matrix) => {
                let matrix = format!("{matrix:?}").to_lowercase();
                format!("{scale}:in_color_matrix={matrix}:in_range={range}:out_color_matrix=bt709:out_range=tv")
            }
        };
        let format = if self.info.alpha { "yuva420p" } else { "yuv420p" };
        // The first scale does nothing unless the clip changes size on the way, as recordings of calls do.
        let (stored_width, stored_height) = track.stored_size;
        let steady = format!("scale={stored_width}:{stored_height}");
        let timed = if track.interlaced {
            format!("{steady},yadif=deint=interlaced,{timing}")
        } else {
            format!("{timing},{steady}")
        };
        format!("{timed},crop={crop_width}:{crop_height}:{x}:{y},{color},format={format}")
    }

    /// Opens the clip so that [`Self::filters`] can give frames from `first` on.
    pub(super) fn add_input(&self, command: &mut FfmpegCommand, first: u64) {
        // Only indexed containers are sure to land on a keyframe before the time asked for.
        let margin = if matches!(self.info.format.as_str(), "mp4" | "mov" | "mkv" | "webm") { 0.0 } else { 20.0 };
        // A frame is deinterlaced with the help of the one before.
        let margin = margin + if self.track().interlaced { 0.2 } else { 0.0 };
        let seek_s = self.start_s + first as f64 / self.fps * self.speed - margin;
        if seek_s > 0.0 && !self.info.loops() {
            command.arg("-noaccurate_seek").seek(format!("{seek_s:.6}"));
        }
        if self.rough {
            command.args(ffmpeg::words("-skip_frame noref -skip_loop_filter all"));
        }
        match self.track().codec.as_str() {
            // ffmpeg's own decoders drop the transparency.
            "vp9" if self.info.alpha => command.codec_video("libvpx-vp9"),
            "vp8" if self.info.alpha => command.codec_video("libvpx"),
            _ => &mut *command,
        };
        command.args(["-copyts", "-start_at_zero", "-reinit_filter:v", "0"]).args(ffmpeg::input(&self.path));
    }

    fn start(&self, first: u64) -> Result<Child> {
        let (track, mut command) = (self.track(), ffmpeg::command()?);
        if !self.preview && track.stored_size.0 * track.stored_size.1 <= 1920 * 1088 {
            // One thread keeps up with the encoder at this size, with less work and memory.
            command.args(["-threads", "1", "-filter_threads", "1"]);
        }
        self.add_input(&mut command, first);
        command.map("0:V:0").args(["-vf", &self.filters(first)]);
        command.args(ffmpeg::words("-fps_mode passthrough -threads 1 -f rawvideo pipe:1"));
        let child = ffmpeg::spawn(command)?;
        platform::widen_pipe(&child.stdout, 1 << 20);
        Ok(child)
    }
}

/// From BT.2020 HDR to BT.709, in filters that every ffmpeg has: many builds leave zscale out.
fn tone_mapping(hdr: Hdr) -> String {
    // The inverse transfer functions of BT.2100, in nits.
    let nits = match hdr {
        Hdr::Hlg => "1000*pow(if(lte(ld(0),0.5),ld(0)*ld(0)/3,(exp((ld(0)-0.55991073)/0.17883277)+0.28466892)/12),1.2)",
        Hdr::Pq => "10000*pow(max(st(1,pow(ld(0),1/78.84375))-0.8359375,0)/(18.8515625-18.6875*ld(1)),1/0.15930176)",
    };
    // Diffuse white is 203 nits. From 0.6 of it, a Möbius curve rolls off to reach white at 1,000.
    let rolled = "if(lte(ld(0),0.6),ld(0),min(1.04103*(ld(0)-0.34581)/(ld(0)-0.15897),1))";
    let each_channel = |curve: &str| format!("lutrgb='{curve}':'{curve}':'{curve}'");
    format!(
        "format=gbrp16le,{},colorchannelmixer=1.6605:-0.5876:-0.0728:0:-0.1246:1.1329:-0.0083:0:-0.0182:-0.1006:1.1187,\
         {},scale=out_color_matrix=bt709:out_range=tv,sidedata=delete",
        each_channel(&format!("st(0,val/maxval);st(0,{nits}/203);maxval*{rolled}")),
        each_channel("maxval*pow(val/maxval,1/2.4)"),
    )
}

pub struct ClipReader {
    pub view: ClipView,
    decoder: Option<Child>,
    frame: Frame,
    /// The frames that this run of the decoder has given.
    first: u64,
    next: u64,
}

impl ClipReader {
    pub fn new(view: ClipView) -> Self {
        let frame = Frame::new(view.size.0, view.size.1, view.info.alpha);
        Self { view, decoder: None, frame, first: 0, next: 0 }
    }

    /// Frame `index`. Past its end a clip holds its last frame and a GIF starts again.
    pub fn frame(&mut self, index: u64) -> Result<&Frame> {
        let count = self.view.frame_count();
        let index = if self.view.info.loops() { index % count } else { index };
        let started = self.next > self.first;
        let far_ahead = self.decoder.is_some() && index.min(count) > self.next + (4.0 * self.view.fps).max(8.0) as u64;
        if !started || index + 1 < self.next || far_ahead {
            self.first = index.min(count.saturating_sub(3));
            self.next = self.first;
            self.decoder = Some(self.view.start(self.first)?);
        }
        while self.next <= index
            && let Some(decoder) = &mut self.decoder
        {
            let raw = self.frame.raw_mut();
            if read_up_to(&mut decoder.stdout, raw)? == raw.len() {
                self.frame.premultiply();
                self.next += 1;
                continue;
            }
            let complaints = ffmpeg::finish_reading(decoder, &self.view.path)?;
            self.decoder = None;
            if self.next == self.first || (!complaints.is_empty() && self.next + 3 < count) {
                return Err(ffmpeg::undecodable(format!("it ends after {:.2} s", self.next as f64 / self.view.fps)));
            }
        }
        Ok(&self.frame)
    }
}
