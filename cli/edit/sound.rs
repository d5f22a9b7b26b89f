//! Cuts and joins sound to the sample, with a short fade at each cut.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::{Bench, Made, Piece, Stretch, past_the_end};
use crate::compose::mix::Pcm;
use crate::error::{Error, Exit, Result};
use crate::media::samples::{self, SoundFile, SoundFormat, SoundView};
use crate::media::sound::{EDGE, RATE, Sample};
use crate::media::{self, limits};
use crate::process::read_up_to;
use crate::scenario::Kind;
use crate::workspace::disk;

/// Inputs' samples on disk, by the input's position.
pub(super) type Decoded = BTreeMap<usize, Pcm>;

pub(super) fn samples_in(seconds: f64) -> u64 {
    (seconds * f64::from(RATE)).round() as u64
}

fn fade<'a>(from_silence: impl Iterator<Item = &'a mut Sample>) {
    for (sample, at) in from_silence.zip(0..EDGE) {
        *sample = sample.map(|value| value * at as f32 / EDGE as f32);
    }
}

impl Bench<'_> {
    pub(super) fn sound_file(&self, format: SoundFormat) -> Result<(PathBuf, SoundFile)> {
        let path = self.scratch.path("sound");
        Ok((path.clone(), SoundFile::new(disk::create(&path)?, format)?))
    }

    /// Sound is decoded before it is known to be there. This names the input that is at fault, and why.
    fn explain(&self, error: Error, inputs: &[usize]) -> Error {
        let mut suspects = inputs.iter().map(|index| &self.inputs[*index]).filter(|_| error.exit != Exit::Interrupted);
        let fault = suspects.find_map(|input| Some(input.blame(media::inspect(&input.path, Some(Kind::Audio)).err()?)));
        fault.unwrap_or(error)
    }

    pub(super) fn decode(&self, inputs: &[usize]) -> Result<Decoded> {
        let view = |index: &usize| Ok((*index, SoundView::whole(self.inputs[*index].track()?)));
        self.decode_views(inputs.iter().map(view).collect::<Result<_>>()?)
    }

    pub(super) fn decode_views(&self, views: BTreeMap<usize, SoundView>) -> Result<Decoded> {
        let paths: Vec<PathBuf> = views.keys().map(|index| self.scratch.path(format!("samples-{index}"))).collect();
        let jobs: Vec<_> = views.values().copied().zip(paths.iter().map(PathBuf::as_path)).collect();
        let inputs: Vec<usize> = views.into_keys().collect();
        samples::decode(&jobs, &|| self.check()).map_err(|error| self.explain(error, &inputs))?;
        let open = |(index, path): (usize, &PathBuf)| {
            let pcm = Pcm::open(path)?;
            limits::check_seconds(pcm.seconds()).map_err(|error| self.inputs[index].blame(error))?;
            Ok((index, pcm))
        };
        inputs.into_iter().zip(&paths).map(open).collect()
    }

    /// Adds all of `source` to `out`, faded at both ends, and gives the count of samples.
    fn append(&self, mut source: impl Read, out: &mut SoundFile) -> Result<u64> {
        let (mut block, mut held, mut count) = (vec![[0.0; 2]; RATE as usize / 4], 0, 0);
        loop {
            self.check()?;
            let read = read_up_to(&mut source, bytemuck::cast_slice_mut(&mut block[held..]))? / size_of::<Sample>();
            let (filled, is_first) = (held + read, count == 0);
            count += read as u64;
            if is_first {
                fade(block[..filled].iter_mut());
            }
            if filled < block.len() {
                fade(block[..filled].iter_mut().rev());
                return out.write(&block[..filled]).map(|()| count);
            }
            // The end may come with the next read, and then these have to fade.
            held = EDGE as usize;
            out.write(&block[..filled - held])?;
            block.copy_within(filled - held.., 0);
        }
    }

    /// The pieces in a row. What is missing of a piece's sound is silence.
    pub(super) fn splice(&self, decoded: &Decoded, pieces: &[Piece]) -> Result<Made> {
        let (file, mut out) = self.sound_file(SoundFormat::Wav)?;
        let (silence, bytes) = (vec![[0.0; 2]; RATE as usize], |samples: u64| samples * size_of::<Sample>() as u64);
        for piece in pieces {
            let mut left = samples_in(piece.length_s());
            if let Some(pcm) = decoded.get(&piece.input) {
                let mut source = fs_err::File::open(&pcm.path)?;
                source.seek(SeekFrom::Start(bytes(samples_in(piece.span.start))))?;
                left -= self.append(source.take(bytes(left)), &mut out)?;
            }
            (0..left)
                .step_by(silence.len())
                .try_for_each(|at| out.write(&silence[..silence.len().min((left - at) as usize)]))?;
        }
        Ok(Made::new(file, out.finish()?, pieces.into()))
    }

    /// One piece of the source, straight from the decoder.
    fn excerpt(&self, piece: Piece, format: SoundFormat) -> Result<Made> {
        let (source, (file, mut out)) = (self.source(), self.sound_file(format)?);
        let whole = SoundView::whole(source.track()?);
        let view = SoundView {
            start_s: piece.span.start,
            length_s: piece.length_s().min(whole.length_s),
            speed: piece.speed,
            ..whole
        };
        let count = view.stream(|samples| self.append(samples, &mut out)).map_err(|error| self.explain(error, &[0]))?;
        if count == 0 {
            let info = media::inspect(&source.path, Some(Kind::Audio)).map_err(|error| source.blame(error))?.info;
            return Err(past_the_end(piece.span.start, info.duration_s));
        }
        let made = Made::new(file, out.finish()?, vec![piece]);
        Ok(if source.has_picture()? { made.named("audio") } else { made })
    }
}

pub fn extract(bench: &Bench, format: SoundFormat) -> Result<Made> {
    bench.excerpt(Piece::WHOLE, format)
}

pub fn trim(bench: &Bench, stretch: Stretch) -> Result<Made> {
    bench.excerpt(Piece::of(0, stretch.within(f64::MAX)?), SoundFormat::Wav)
}

pub(super) fn speed(bench: &Bench, speed: f64) -> Result<Made> {
    bench.excerpt(Piece { speed, ..Piece::WHOLE }, SoundFormat::Wav)
}

/// With `gap_s` of silence between each two.
pub fn concat(bench: &Bench, gap_s: f64) -> Result<Made> {
    let (decoded, last) = (bench.decode(&Vec::from_iter(0..bench.inputs.len()))?, bench.inputs.len() - 1);
    let piece =
        |(input, pcm): (&usize, &Pcm)| Piece::of(*input, 0.0..pcm.seconds() + if *input < last { gap_s } else { 0.0 });
    let pieces: Vec<Piece> = decoded.iter().map(piece).collect();
    limits::check_seconds(pieces.iter().map(Piece::length_s).sum()).map_err(|error| error.at("the result"))?;
    Ok(bench.splice(&decoded, &pieces)?.named("joined"))
}
