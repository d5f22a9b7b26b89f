//! Edits of a clip's picture and timing.

use serde_json::json;

use super::recode::{Recode, SOUND_KBITS, own_size, steady_rate, view};
use super::{Bench, Framing, Made, Piece, Stretch, past_the_end, sound};
use crate::error::{Error, Result, quoted};
use crate::media::clip::{ClipReader, ClipView};
use crate::media::encode::Encoding;
use crate::media::movie::Soundtrack;
use crate::media::samples::SoundView;
use crate::media::{self, Track, even, still};
use crate::parallel;
use crate::plan::Pager;
use crate::scenario::{Captions, Kind};
use crate::text::Typeface;
use crate::workspace::disk;

/// Its frames wait on disk, uncompressed.
const LONGEST_GIF_S: f64 = 300.0;

fn one_piece(bench: &Bench, piece: Piece) -> Result<Made> {
    let recode = Recode::new(bench, vec![piece])?;
    let sound = recode.own_sound(SOUND_KBITS)?;
    recode.write(sound)
}

pub fn trim(bench: &Bench, stretch: Stretch) -> Result<Made> {
    one_piece(bench, Piece::of(0, stretch.within(bench.source().info_as(Kind::Video)?.plays_s())?))
}

/// The pitch stays.
pub fn speed(bench: &Bench, speed: f64) -> Result<Made> {
    match bench.source().has_picture()? {
        true => one_piece(bench, Piece { speed, ..Piece::WHOLE }),
        false => sound::speed(bench, speed),
    }
}

pub fn concat(bench: &Bench, size: Option<(u32, u32)>, framing: Framing) -> Result<Made> {
    parallel::map(&bench.inputs, parallel::cores(), |input| input.info().is_ok());
    let mut recode =
        Recode::new(bench, (0..bench.inputs.len()).map(|input| Piece { input, ..Piece::WHOLE }).collect())?;
    (recode.size, recode.framing) = (size.unwrap_or(recode.size), Some(framing));
    let audible = |index: &usize| bench.inputs[*index].info().is_ok_and(|info| info.has_audio);
    let audible: Vec<usize> = (0..bench.inputs.len()).filter(audible).collect();
    let made = if audible.is_empty() {
        recode.write(Soundtrack::None)
    } else {
        spliced(bench, recode, &bench.decode(&audible)?)
    };
    Ok(made?.named("joined"))
}

/// With each piece's sound cut to the sample, so that no join can click or drift.
pub(super) fn spliced(bench: &Bench, recode: Recode, decoded: &sound::Decoded) -> Result<Made> {
    let joined = bench.splice(decoded, &recode.pieces)?;
    let view = SoundView { length_s: recode.length_s(), ..SoundView::whole(Track::only(&joined.file)) };
    recode.write(Soundtrack::Read(view, SOUND_KBITS))
}

pub fn reframe(bench: &Bench, size: (u32, u32), framing: Framing) -> Result<Made> {
    let mut recode = Recode::whole(bench)?;
    (recode.size, recode.framing) = (size, Some(framing));
    recode.with_untouched_sound()
}

pub fn mute(bench: &Bench) -> Result<Made> {
    bench.with_sound(None)
}

pub fn burn_subs(bench: &Bench, captions: &Captions) -> Result<Made> {
    let mut recode = Recode::whole(bench)?;
    let words = bench.speech(0, true)?.map(|speech| speech.words).unwrap_or_default();
    let font = captions.font.as_ref().map(|name| typeface(bench, name, &mut recode)).transpose()?;
    let canvas = recode.canvas();
    let pages = Pager { captions, canvas, font, cuts: &[canvas.frames(recode.length_s())] }.pages(&words);
    if pages.is_empty() {
        let (source, project) = (bench.source(), &bench.project.id);
        let why =
            if words.is_empty() { "no timed words are known for it" } else { "its captions all start after its end" };
        return Err(source.blame(Error::input("no_captions", why)).hint(format!(
            "give --captions FILE, or run `ralphy generate captions {project} --slot {}-captions --audio {}`",
            source.stem,
            quoted(source.name())
        )));
    }
    recode.layers = pages.into_iter().map(|(_, layer)| layer).collect();
    recode.with_untouched_sound()
}

/// A font file, or else an installed family.
fn typeface(bench: &Bench, name: &str, recode: &mut Recode) -> Result<Typeface> {
    let slot = name.parse().ok().and_then(|slot| Some((bench.manifest.current(&slot)?, slot)));
    let path = match slot {
        Some((take, slot)) => {
            bench.project.pin(&slot, take, &bench.scratch.path("font")).map(|()| bench.scratch.path("font"))?
        }
        None if std::path::Path::new(name).is_file() => name.into(),
        None => return Ok(Typeface::Family(name.into())),
    };
    media::inspect(&path, Some(Kind::Font)).map_err(|error| error.at(name))?;
    let hash = crate::hash::Hash::of_file(&path)?;
    recode.fonts.push((hash.clone(), path));
    Ok(Typeface::File(hash))
}

fn within((width, height): (u32, u32), scale: f64) -> (u32, u32) {
    (even(f64::from(width) * scale.min(1.0)), even(f64::from(height) * scale.min(1.0)))
}

pub fn optimize(bench: &Bench, crf: u8, longest: Option<u32>, most_mb: Option<f64>) -> Result<Made> {
    const KBITS: u32 = 128;
    /// Below this nothing can be recognised.
    const LEAST_PICTURE_KBITS: f64 = 30.0;
    let mut recode = Recode::whole(bench)?;
    let (sound, length_s) = (recode.own_sound(KBITS)?, recode.length_s());
    let too_small = |most_mb: f64| {
        Error::gate("too_big", format!("{length_s:.1} s do not fit in {most_mb} MB"))
            .hint("raise --max-mb, or trim the clip")
    };
    let sound_kbits = if matches!(sound, Soundtrack::None) { 0.0 } else { f64::from(KBITS) * 1.05 };
    // The index takes a little, and the encoder may run one second ahead of its rate.
    let most_kbits = most_mb.map(|most_mb| {
        let kbits = (most_mb * 8000.0 * 0.99 - 24.0 - (sound_kbits + 10.0) * length_s) / (length_s + 1.0);
        if kbits < LEAST_PICTURE_KBITS { Err(too_small(most_mb)) } else { Ok(kbits.min(500_000.0) as u32) }
    });
    let (width, height) = recode.size;
    recode.size = within(recode.size, longest.map_or(1.0, |longest| f64::from(longest) / f64::from(width.max(height))));
    recode.encoding = Some(Encoding::compact(recode.size, recode.fps, crf, most_kbits.transpose()?));
    let made = recode.write(sound)?;
    let bytes = fs_err::metadata(&made.file)?.len();
    Error::any(most_mb.filter(|most_mb| bytes as f64 > most_mb * 1e6).map(too_small))?;
    Ok(Made { pieces: vec![Piece::WHOLE], details: json!({ "source_bytes": bench.source().bytes }), ..made })
}

/// The frame at `at_s`, or else the last.
pub fn frame(bench: &Bench, at_s: Option<f64>) -> Result<Made> {
    let (source, file) = (bench.source(), bench.scratch.path("frame"));
    let info = source.info_as(Kind::Video)?;
    Error::any(at_s.filter(|at_s| *at_s > info.duration_s).map(|at_s| past_the_end(at_s, info.duration_s)))?;
    let view = ClipView { preview: true, ..view(source, &Piece::WHOLE, own_size(info), steady_rate(info))? };
    let index = at_s.map_or(u64::MAX, |at_s| (at_s * view.fps + 0.02) as u64).min(view.frame_count() - 1);
    let picture = ClipReader::new(view).frame(index).map_err(|error| source.blame(error))?.to_picture()?;
    disk::fill(&file, still::png(&picture)?)?;
    Ok(Made::new(file, still::described(&picture, "png"), Vec::new()).named("frame"))
}

pub fn gif(bench: &Bench, stretch: Stretch, width: u32, fps: u32) -> Result<Made> {
    let (source, file) = (bench.source(), bench.scratch.path("gif"));
    let info = source.info_as(Kind::Video)?;
    let piece = Piece::of(0, stretch.within(info.duration_s)?);
    if piece.length_s() > LONGEST_GIF_S {
        let message = format!("a GIF lasts {LONGEST_GIF_S} s at most, not {:.0}", piece.length_s());
        return Err(Error::input("too_large", message).hint("give --start and --duration"));
    }
    let view = view(source, &piece, within(own_size(info), f64::from(width) / f64::from(info.width)), fps)?;
    let frames = (piece.length_s() * view.fps).round().max(1.0) as u64;
    let _task = bench.context.progress.task("encode", None);
    let [spool, palette] = ["spool", "palette"].map(|name| bench.scratch.path(name));
    let info = media::gif::write(&view, frames, [&spool, &palette], &file, &|| bench.check())?;
    Ok(Made::new(file, info, Vec::new()).named("gif"))
}
