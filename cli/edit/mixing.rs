//! Levels sound and lays music under it, with the composer's mixer and limiter.

use serde_json::json;

use super::sound::{Decoded, samples_in};
use super::{Bench, Made, Piece, past_the_end};
use crate::clock::rounded;
use crate::compose::master;
use crate::compose::mix::{self, Pcm};
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::media::delivery::{LOUDNESS, Loudness, SILENCE_LUFS};
use crate::media::encode::SoundEncoder;
use crate::media::samples::{SoundFormat, SoundView};
use crate::media::sound::{self, EDGE, Levels, Meter, RATE, tenths};
use crate::media::{MediaInfo, limits};
use crate::plan::{Asset, Cue, Part};
use crate::scenario::Kind;

/// The position of the music among the inputs.
const MUSIC: usize = 1;

#[derive(Clone, Copy)]
pub struct Bed {
    pub start_s: f64,
    /// From the level that the composer gives music.
    pub gain_db: f64,
    pub fade_in_s: f64,
    pub fade_out_s: Option<f64>,
}

impl Bench<'_> {
    /// The music, and the source's sound if `with_source`.
    fn decode_bed(&self, bed: Bed, with_source: bool, length_s: Option<f64>) -> Result<Decoded> {
        let view = |(index, start_s): (usize, f64)| {
            let whole = SoundView::whole(self.inputs[index].track()?);
            Ok((index, SoundView { start_s, length_s: length_s.unwrap_or(whole.length_s), ..whole }))
        };
        let starts = [(MUSIC, bed.start_s)].into_iter().chain(with_source.then_some((0, 0.0)));
        let decoded = self.decode_views(starts.map(view).collect::<Result<_>>()?)?;
        match (decoded[&MUSIC].length, &self.inputs[MUSIC]) {
            (0, music) => Err(music.blame(past_the_end(bed.start_s, music.info()?.duration_s))),
            _ => Ok(decoded),
        }
    }

    /// Gives the mix and its loudness. `lead` is the part that the source plays.
    fn mix(&self, decoded: &Decoded, lead: Part, bed: Bed, length_s: f64) -> Result<(Pcm, f64)> {
        let (length, edge_s, music) = (samples_in(length_s), EDGE as f64 / f64::from(RATE), &decoded[&MUSIC]);
        let loops = music.length < length;
        let info = MediaInfo {
            sound_end_s: if loops { sound::end_s(&music.envelope(None)?) } else { 0.0 },
            ..MediaInfo::default()
        };
        let cue = |input: usize, part| Cue {
            asset: Asset { hash: Hash::of(&input), info: info.clone(), start_s: 0.0, speed: 1.0 },
            part,
            samples: 0..length,
            gain_db: 0.0,
            fade_in_s: edge_s,
            fade_out_s: edge_s,
        };
        let fade_out_s = bed.fade_out_s.unwrap_or((length_s / 15.0).min(1.5)).max(edge_s);
        let under =
            Cue { gain_db: bed.gain_db, fade_in_s: bed.fade_in_s.max(edge_s), fade_out_s, ..cue(MUSIC, Part::Music) };
        let cues: Vec<Cue> = decoded.contains_key(&0).then(|| cue(0, lead)).into_iter().chain([under]).collect();
        let (samples, path) =
            (|cue: &Cue| Ok(decoded[&usize::from(cue.part == Part::Music)].clone()), self.scratch.path("mix"));
        let lufs = mix::mix(&samples, &cues, None, &(0..length), &path)?;
        Ok((Pcm::open(&path)?, lufs))
    }

    fn mastered(&self, mixed: &Pcm, lufs: f64, wanted: Loudness) -> Result<Made> {
        // Meters differ by this much on sound that reaches the top of the band, which AAC would have cut off.
        let (wanted, mut made) = (Loudness { true_peak_db: wanted.true_peak_db - 0.4, ..wanted }, None);
        let heard = master::deliver(mixed, lufs, wanted, &|| self.check(), |master| {
            let ((file, mut out), mut meter) = (self.sound_file(SoundFormat::Wav)?, Meter::new(2, RATE, true)?);
            master.play(|block| meter.add(block.as_flattened()).and(out.write(block)))?;
            made = Some(Made::new(file, out.finish()?, vec![Piece::WHOLE]));
            Ok(Levels { lufs: meter.loudness(), true_peak_db: meter.true_peak_db(), ..Levels::default() })
        })?;
        made.map(|made| measured(made, &heard)).ok_or_else(|| Error::bug("nothing was mastered"))
    }

    /// Under the source's picture. `prepare` gives the sound and its loudness while the encoder loads.
    fn mastered_clip(
        &self,
        length: u64,
        wanted: Loudness,
        prepare: impl FnOnce() -> Result<(Pcm, f64)>,
    ) -> Result<Made> {
        let path = self.scratch.path("sound.m4a");
        let encoder = SoundEncoder::start(&path, length)?;
        let (mixed, lufs) = prepare()?;
        let heard = master::encode(&mixed, lufs, wanted, encoder, &path, &|| self.check())?;
        Ok(measured(self.with_sound(Some(&path))?, &heard))
    }
}

fn measured(made: Made, heard: &Levels) -> Made {
    Made { details: json!({ "lufs": tenths(heard.lufs), "true_peak_db": tenths(heard.true_peak_db) }), ..made }
}

/// A clip keeps its picture.
pub fn loudnorm(bench: &Bench, wanted: Loudness) -> Result<Made> {
    let (source, mut meter) = (bench.source(), Meter::new(2, RATE, false)?);
    let pcm = bench.decode(&[0])?.remove(&0).ok_or_else(|| Error::bug("nothing was decoded"))?;
    pcm.blocks().try_for_each(|block| meter.add(block?.as_flattened()))?;
    let lufs = meter.loudness();
    if lufs < SILENCE_LUFS {
        return Err(source
            .blame(Error::input("silent", "it is silent, so it has no level to set"))
            .hint("use another take"));
    }
    let mut made = match source.has_picture()? {
        true => bench.mastered_clip(pcm.length, wanted, || Ok((pcm, lufs)))?,
        false => bench.mastered(&pcm, lufs, wanted)?,
    };
    made.details["source_lufs"] = json!(tenths(lufs));
    Ok(made)
}

/// For `length_s`, or else as long as the longer of the two.
pub fn duck(bench: &Bench, bed: Bed, length_s: Option<f64>) -> Result<Made> {
    length_s
        .into_iter()
        .try_for_each(|length_s| limits::check_seconds(length_s).map_err(|error| error.at("the result")))?;
    let decoded = bench.decode_bed(bed, true, None)?;
    let spoken_s = decoded[&0].seconds();
    if let Some(length_s) = length_s.filter(|length_s| *length_s < spoken_s - 0.02) {
        let message = format!("the voice lasts {} s and has {length_s} s; speech is never cut", rounded(spoken_s));
        return Err(
            Error::input("narration_too_long", message).hint("raise --duration, or use `ralphy audio trim` first")
        );
    }
    let length_s = length_s.unwrap_or(spoken_s.max(decoded[&MUSIC].seconds()));
    let (mixed, lufs) = bench.mix(&decoded, Part::Voice, bed, length_s)?;
    Ok(bench.mastered(&mixed, lufs, LOUDNESS)?.named("mix"))
}

pub fn add_music(bench: &Bench, bed: Bed) -> Result<Made> {
    let info = bench.source().info_as(Kind::Video)?;
    let length_s = info.plays_s();
    bench.mastered_clip(samples_in(length_s), LOUDNESS, || {
        bench.mix(&bench.decode_bed(bed, info.has_audio, Some(length_s))?, Part::Clip, bed, length_s)
    })
}
