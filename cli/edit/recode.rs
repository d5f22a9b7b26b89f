//! Encodes pieces of clips as one new clip, with the composer's decoder and painter.

use std::path::PathBuf;

use super::input::Input;
use super::{Bench, Made, Piece};
use crate::clock::rounded;
use crate::compose::{Reel, Run};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::media::clip::ClipView;
use crate::media::encode::Encoding;
use crate::media::movie::{Movie, Soundtrack};
use crate::media::samples::SoundView;
use crate::media::{self, Area, Container, MediaInfo, Track, VideoTrack, boxes, limits};
use crate::plan::{Asset, Camera, Canvas, Layer, Picture, Placed};
use crate::scenario::{Color, Fill, Fit, Kind};

pub const SOUND_KBITS: u32 = 192;

/// How a picture fills a frame of another shape.
#[derive(Clone, Copy)]
pub struct Framing {
    pub fit: Fit,
    pub focus: [f64; 2],
    /// Beside the picture, and behind it where it is transparent.
    pub ground: Option<Color>,
}

/// The rate that a clip is steadied to. An uneven or unusual one gets a rate that shows every frame it can.
pub fn steady_rate(info: &MediaInfo) -> u32 {
    let fps = info.video.as_ref().map_or(0.0, |track| track.fps);
    let usual = [24, 25, 30, 50, 60].into_iter().find(|rate| (fps / f64::from(*rate) - 1.0).abs() < 0.01);
    usual.unwrap_or(if fps > 33.0 { 60 } else { 30 })
}

/// As displayed, less an odd row or column.
pub fn own_size(info: &MediaInfo) -> (u32, u32) {
    // Pixels that are all but square are not worth blurring every frame for.
    let near = |(width, height): &(u32, u32)| width.abs_diff(info.width) + height.abs_diff(info.height) <= width / 300;
    let (width, height) =
        info.video.as_ref().map(|track| track.stored_size).filter(near).unwrap_or((info.width, info.height));
    ((width & !1).max(2), (height & !1).max(2))
}

pub fn view(input: &Input, piece: &Piece, size: (u32, u32), fps: u32) -> Result<ClipView> {
    let info = input.info_as(Kind::Video)?;
    let whole = ClipView::whole(&input.path, info, u32::MAX, fps.into());
    Ok(ClipView { info: info.clone(), size, start_s: piece.span.start, speed: piece.speed, preview: false, ..whole })
}

/// Then a seek finds nothing to decode.
fn starts_on_last_frame(piece: &Piece, info: &MediaInfo) -> bool {
    piece.span.start > 0.0 && piece.span.start + 0.1 > info.duration_s
}

pub struct Recode<'a> {
    bench: &'a Bench<'a>,
    /// Each lasts whole frames.
    pub pieces: Vec<Piece>,
    pub size: (u32, u32),
    pub fps: u32,
    /// None keeps the whole picture, and its transparency.
    pub framing: Option<Framing>,
    pub layers: Vec<Layer>,
    pub fonts: Vec<(Hash, PathBuf)>,
    pub encoding: Option<Encoding>,
}

impl<'a> Recode<'a> {
    /// At the first clip's size and the highest of the clips' rates.
    pub fn new(bench: &'a Bench, mut pieces: Vec<Piece>) -> Result<Self> {
        let infos =
            pieces.iter().map(|piece| bench.inputs[piece.input].info_as(Kind::Video)).collect::<Result<Vec<_>>>()?;
        let fps = infos.iter().map(|info| steady_rate(info)).max().unwrap_or(30);
        for (piece, info) in pieces.iter_mut().zip(&infos) {
            piece.span.end = piece.span.end.min(info.plays_s());
            let frames = (piece.length_s() * f64::from(fps)).round().max(1.0);
            piece.span.end = piece.span.start + frames / f64::from(fps) * piece.speed;
        }
        limits::check_seconds(pieces.iter().map(Piece::length_s).sum()).map_err(|error| error.at("the result"))?;
        let (framing, layers, fonts, encoding) = Default::default();
        Ok(Self { bench, pieces, size: own_size(infos[0]), fps, framing, layers, fonts, encoding })
    }

    pub fn whole(bench: &'a Bench) -> Result<Self> {
        Self::new(bench, vec![Piece::WHOLE])
    }

    pub fn canvas(&self) -> Canvas {
        Canvas::of_size(self.size, self.fps)
    }

    pub fn length_s(&self) -> f64 {
        self.pieces.iter().map(Piece::length_s).sum()
    }

    /// The sound of the one piece.
    pub fn own_sound(&self, kbits: u32) -> Result<Soundtrack<'a>> {
        let (source, piece) = (self.bench.source(), &self.pieces[0]);
        let view = SoundView {
            track: source.track()?,
            start_s: piece.span.start,
            length_s: piece.length_s(),
            speed: piece.speed,
        };
        Ok(if source.info()?.has_audio { Soundtrack::Read(view, kbits) } else { Soundtrack::None })
    }

    /// For an edit of the picture alone: the sound is copied where it can be.
    pub fn with_untouched_sound(self) -> Result<Made> {
        let (source, info) = (self.bench.source(), self.bench.source().info()?);
        let copied = info.delivery_sound && info.format == "mp4";
        let sound = if copied { Soundtrack::Copied(source.track()?) } else { self.own_sound(SOUND_KBITS)? };
        Ok(Made { pieces: vec![Piece::WHOLE], ..self.write(sound)? })
    }

    pub fn write(self, sound: Soundtrack) -> Result<Made> {
        let (bench, file) = (self.bench, self.bench.scratch.path("clip"));
        let movie = Movie { sound, generated: bench.holds_generated_material(), out: &file };
        let opaque = self.encoding.clone().unwrap_or_else(|| Encoding::whole(self.size, self.fps, bench.quality));
        let frames = self.canvas().frames(self.length_s()) as u64;
        let mut written = false;
        // A picture that needs no painting is quickest left inside ffmpeg.
        if let ([piece], None, []) = (&self.pieces[..], self.framing, &self.layers[..]) {
            let (view, _task) =
                (view(bench.source(), piece, self.size, self.fps)?, bench.context.progress.task("encode", None));
            if !view.info.alpha && !starts_on_last_frame(piece, &view.info) {
                movie.recode(&view, frames, &opaque, &|| bench.check())?;
                written = boxes::frame_count(&file)? == frames;
            } else if view.info.alpha && self.encoding.is_none() && !view.info.loops() {
                movie.recode(&view, frames, &Encoding::transparent(self.size, self.fps), &|| bench.check())?;
                let info = media::outline(&file)?.info;
                if self.canvas().frames(info.duration_s).abs_diff(frames as i64) > 1 {
                    return Err(bench.source().blame(Error::input("bad_media", "it ends sooner than its header says")));
                }
                return Ok(Made::new(file, info, self.pieces));
            }
        }
        // The painter also knows whether a clip that ended early is damaged or only holds its last frame.
        if !written {
            self.paint(&movie, &opaque, frames)?;
        }
        let has_audio = !matches!(sound, Soundtrack::None);
        let track =
            VideoTrack { codec: "h264".into(), fps: self.fps.into(), stored_size: self.size, ..VideoTrack::default() };
        let info = MediaInfo {
            format: "mp4".into(),
            width: self.size.0,
            height: self.size.1,
            duration_s: rounded(self.length_s()),
            has_audio,
            delivery_sound: has_audio,
            video: Some(track),
            ..MediaInfo::default()
        };
        Ok(Made::new(file, info, self.pieces))
    }

    fn paint(&self, movie: &Movie, encoding: &Encoding, frames: u64) -> Result<()> {
        let (bench, mut encoder) = (self.bench, movie.painted(encoding)?);
        let clips = bench.inputs.iter().enumerate().map(|(index, input)| (Hash::of(&index), input.path.clone()));
        let reel = Reel {
            canvas: self.canvas(),
            runs: self.pieces.iter().map(|piece| self.run(piece)).collect::<Result<_>>()?,
            layers: self.layers.clone(),
            files: clips.chain(self.fonts.clone()).collect(),
        };
        let (task, mut painted) = (bench.context.progress.task("encode", Some(frames)), 0.0);
        let outcome = reel.paint(|frame| {
            task.advance();
            painted += 1.0 / f64::from(self.fps);
            bench.check().and_then(|()| encoder.write(frame))
        });
        outcome.map_err(|error| if error.code == "bad_media" { self.input_at(painted).blame(error) } else { error })?;
        encoder.finish()?;
        match boxes::frame_count(movie.out)? {
            count if count == frames => Ok(()),
            count => {
                Err(Error::gate("off_spec", format!("the result has {count} frames, not {frames}"))
                    .hint("ralphy doctor"))
            }
        }
    }

    fn input_at(&self, mut time_s: f64) -> &Input {
        let playing = self.pieces.iter().find(|piece| {
            time_s -= piece.length_s();
            time_s < -0.001
        });
        &self.bench.inputs[playing.map_or(0, |piece| piece.input)]
    }

    fn run(&self, piece: &Piece) -> Result<Run> {
        let (canvas, info) = (self.canvas(), self.bench.inputs[piece.input].info()?.clone());
        // Several pieces are all on the clip's own grid of frames, so one decoder reads through them.
        let start_s =
            if self.pieces.len() == 1 && !starts_on_last_frame(piece, &info) { piece.span.start } else { 0.0 };
        let first = canvas.frames((piece.span.start - start_s) / piece.speed);
        let area = Area::sized(self.size.0.into(), self.size.1.into());
        let same_shape = (info.ratio() * area.height / area.width - 1.0).abs() < 0.01;
        let pane = Placed {
            fit: self.framing.filter(|_| !same_shape).map_or(Fit::Cover, |framing| framing.fit),
            focus: self.framing.map_or([0.5; 2], |framing| framing.focus),
            asset: Asset { hash: Hash::of(&piece.input), info, start_s, speed: piece.speed },
            area,
            camera: Camera::FIXED,
        };
        let ground = Fill(vec![self.framing.and_then(|framing| framing.ground).unwrap_or(Color::BLACK)]);
        Ok(Run {
            picture: Picture { ground, panes: vec![pane] },
            frames: first..first + canvas.frames(piece.length_s()),
        })
    }
}

impl Bench<'_> {
    /// The source's picture under `sound`, an M4A file, or under none. It is copied if its container can hold both.
    pub(super) fn with_sound(&self, sound: Option<&std::path::Path>) -> Result<Made> {
        let (source, file) = (self.source(), self.scratch.path("clip"));
        let container = match sound {
            None => Container::of(&source.path),
            Some(_) if source.info()?.format == "mp4" => Some(Container::Mp4),
            Some(_) => Container::of(&source.path).filter(|container| *container == Container::Mov),
        };
        let sound = sound.map(Track::only);
        let track = sound.map_or(Soundtrack::None, Soundtrack::Copied);
        let Some(container) = container else {
            let recode = Recode::whole(self)?;
            // WebM, which keeps transparency, cannot hold AAC.
            let read = sound.filter(|_| source.info().is_ok_and(|info| info.alpha));
            let read = read.map(|track| SoundView { length_s: recode.length_s(), ..SoundView::whole(track) });
            let made = recode.write(read.map_or(track, |view| Soundtrack::Read(view, SOUND_KBITS)))?;
            return Ok(Made { pieces: vec![Piece::WHOLE], ..made });
        };
        let movie = Movie { sound: track, generated: self.holds_generated_material(), out: &file };
        let copied = movie.copy(&source.path, container, &|| self.check());
        let (has_audio, info) = (sound.is_some(), source.info_as(Kind::Video)?.clone());
        let info = MediaInfo {
            has_audio,
            delivery_sound: has_audio,
            sound_track: 0,
            sound_end_s: 0.0,
            overhang_s: if has_audio { info.overhang_s } else { 0.0 },
            ..info
        };
        copied.map(|()| Made::new(file, info, vec![Piece::WHOLE]))
    }
}
