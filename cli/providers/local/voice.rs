//! `local/voice`: Piper where it is installed, else espeak-ng. Both tell when each word is said.

use std::env::consts::EXE_EXTENSION;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use crate::error::{Error, Result};
use crate::media::Track;
use crate::media::sound::{self, Levels};
use crate::media::words::{self, Word};
use crate::process::{self, Child};
use crate::scenario::Options;
use crate::workspace::{disk, home};
use crate::{config, embedded, platform};

const PIPER_PACKAGE: &str = "piper-tts[alignment]>=1.8,<2";
/// Trained on public-domain recordings.
const PIPER_VOICE: &str = "en_US-ljspeech-medium";
const VOICES: &str = "voices";

pub enum Engine {
    Piper { python: PathBuf, voice: PathBuf },
    Espeak { program: PathBuf, voice: String },
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Piper { voice, .. } => write!(f, "piper {}", voice.file_stem().unwrap_or_default().display()),
            Self::Espeak { voice, .. } => write!(f, "espeak-ng {voice}"),
        }
    }
}

fn venv_program(venv: &Path, name: &str) -> PathBuf {
    venv.join(platform::VENV_PROGRAMS).join(name).with_extension(EXE_EXTENSION)
}

/// The Python that has Piper: ours, or the one beside a `piper` on the path.
fn piper_python() -> Result<Option<PathBuf>> {
    let ours = Some(venv_program(&config::home()?.join("piper"), "piper")).filter(|program| program.exists());
    let program = ours.or_else(|| process::find("piper")?.canonicalize().ok());
    Ok(program
        .map(|program| program.with_file_name(platform::PYTHON).with_extension(EXE_EXTENSION))
        .filter(|python| python.exists()))
}

pub fn piper_voices() -> Result<Vec<String>> {
    let names = disk::names(&config::home()?.join(VOICES))?;
    Ok(names.iter().filter_map(|name| name.strip_suffix(".onnx")).map(String::from).collect())
}

/// Installs Piper and one voice into Ralphy's home, and gives the voice's name.
pub fn install_piper(voice: Option<&str>) -> Result<String> {
    let run = |program: &Path, arguments: &[&std::ffi::OsStr]| {
        let mut command = process::command(program);
        process::allow_network(command.args(arguments));
        Child::spawn(command)?.exchange(&[]).map(drop).map_err(|reason| {
            Error::missing("install_failed", format!("Piper could not be installed: {reason}"))
                .hint(platform::install_command("python3-venv", "python").join(" "))
        })
    };
    let venv = config::home()?.join("piper");
    if piper_python()?.is_none() {
        run(platform::PYTHON.as_ref(), &["-m".as_ref(), "venv".as_ref(), venv.as_ref()])?;
        run(
            &venv_program(&venv, platform::PYTHON),
            &["-m", "pip", "install", "--quiet", PIPER_PACKAGE].map(AsRef::as_ref),
        )?;
    }
    let (python, voice) = (piper_python()?.unwrap_or_default(), voice.unwrap_or(PIPER_VOICE));
    if piper_voices()?.iter().any(|installed| installed == voice) {
        return Ok(voice.into());
    }
    home::install_files(VOICES, |dir| {
        let download = ["-m", "piper.download_voices", "--download-dir"].map(AsRef::as_ref);
        run(&python, &[&download[..], &[dir.as_ref(), "--".as_ref(), voice.as_ref()]].concat())
    })?;
    Ok(voice.into())
}

impl Engine {
    pub fn choose(options: &Options) -> Result<Self> {
        let language = options.language.as_deref().unwrap_or("en").to_lowercase();
        let speaks = |name: &&String| match &options.voice {
            Some(wanted) => *name == wanted,
            None => name.split('_').next() == language.split(['-', '_']).next(),
        };
        if let (Some(python), Some(name)) = (piper_python()?, piper_voices()?.iter().find(speaks)) {
            return Ok(Self::Piper { python, voice: config::home()?.join(VOICES).join(format!("{name}.onnx")) });
        }
        let program = process::find("espeak-ng").ok_or_else(|| {
            Error::missing("tool_missing", "local/voice needs Piper or espeak-ng, and has no voice to use")
                .hint("ralphy setup --install voice")
        })?;
        let voice = options.voice.clone().unwrap_or(if language == "en" { "en-us".into() } else { language });
        // espeak-ng takes a voice's name for a path, and an unknown name for its first two letters.
        let plain =
            voice.len() < 24 && voice.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-+".contains(c));
        if !plain || espeak(&program, &voice, &["-q".as_ref()], "").is_err() {
            return Err(Error::input("voice_not_found", format!("local/voice has no voice `{voice}`"))
                .hint("ralphy voice list --model local/voice"));
        }
        Ok(Self::Espeak { program, voice })
    }

    /// Writes a WAV file to `out`.
    pub fn speak(&self, text: &str, speed: f64, out: &Path) -> Result<Vec<Word>> {
        let words = words::split(text);
        let spoken = match self {
            Self::Piper { python, voice } => {
                let request = json!({ "voice": voice, "text": text, "words": words, "speed": speed, "out": out });
                let mut command = process::command(python);
                // -I keeps modules in the current folder, which may be a stranger's project, out of reach.
                command.args(["-I", "-c", embedded::PIPER_SCRIPT]);
                let answer = Child::spawn(command)?
                    .exchange(request.to_string().as_bytes())
                    .map_err(|reason| failed("Piper", reason))?;
                serde_json::from_slice(&answer).map_err(|error| failed("Piper", error))?
            }
            Self::Espeak { program, voice } => speak_with_espeak(program, voice, text, &words, speed, out)?,
        };
        match spoken.time(&words) {
            Some(timed) => Ok(words::keep_spacing(&words, timed)),
            None => Ok(words::spread(text, &Levels::at(Track::only(out), 16_000, 1)?.spans(0.12))),
        }
    }
}

fn failed(engine: &str, reason: impl fmt::Display) -> Error {
    Error::missing("voice_failed", format!("{engine} failed: {reason}")).hint("ralphy doctor")
}

fn espeak(program: &Path, voice: &str, arguments: &[&std::ffi::OsStr], text: &str) -> Result<String> {
    let mut command = process::command(program);
    command.args(["-b", "1", "--ipa", "-v", voice]).args(arguments);
    // Double brackets would switch it to reading phonemes.
    let phonemes = Child::spawn(command)?
        .exchange(text.replace("[[", "[ [").as_bytes())
        .map_err(|reason| failed("espeak-ng", reason))?;
    Ok(String::from_utf8_lossy(&phonemes).into_owned())
}

/// espeak-ng reports no times. So it is asked for a long silence after each word, and the
/// silences are measured and then cut out again.
fn speak_with_espeak(
    program: &Path,
    voice: &str,
    text: &str,
    words: &[&str],
    speed: f64,
    out: &Path,
) -> Result<Spoken> {
    let pace = (170.0 * speed).round().to_string();
    let arguments = ["--stdin", "-g", "30", "-s", &pace, "-w"].map(AsRef::as_ref);
    let pieces = espeak(program, voice, &[&arguments[..], &[out.as_ref()]].concat(), text)?;
    let lines: String =
        words.iter().map(|word| format!("{}\n", word.replace(|c: char| ".,;:!?—…".contains(c), ""))).collect();
    let alone = espeak(program, voice, &["-q".as_ref()], &lines)?.lines().map(String::from).collect();

    let mut wav = hound::WavReader::open(out).map_err(|error| failed("espeak-ng", error))?;
    let (rate, samples) = (wav.spec().sample_rate, wav.samples::<i16>().flatten().collect::<Vec<_>>());
    let gap_s = 0.33 / speed;
    let spans = sound::runs(samples.iter().map(|sample| sample.unsigned_abs() > 8), 1.0 / f64::from(rate), gap_s * 0.7);
    let (mut kept, mut times, mut last_end) = (Vec::new(), Vec::new(), 0.0);
    let index = |seconds: f64| ((seconds * f64::from(rate)) as usize).min(samples.len());
    for span in spans {
        let pause = (span.start - last_end - gap_s).max(0.0);
        kept.resize(kept.len() + index(pause), 0);
        let start = kept.len() as f64 / f64::from(rate);
        kept.extend(&samples[index(span.start)..index(span.end)]);
        times.push(start..start + span.end - span.start);
        last_end = span.end;
    }
    kept.resize(kept.len() + index(0.05), 0);
    disk::fill(out, sound::wav(kept, 1, rate)?)?;

    let pieces: Vec<&str> = pieces.split_whitespace().collect();
    let phonemes = pieces.iter().zip(&times).filter(|_| pieces.len() == times.len()).flat_map(|(piece, time)| {
        let step = (time.end - time.start) / piece.chars().count() as f64;
        (0..)
            .zip(piece.chars())
            .map(move |(at, c)| (c.into(), time.start + f64::from(at) * step, time.start + f64::from(at + 1) * step))
    });
    Ok(Spoken { phonemes: phonemes.collect(), words: alone })
}

#[derive(Deserialize)]
struct Spoken {
    /// What was said, with start and end.
    phonemes: Vec<(String, f64, f64)>,
    /// Each word's phonemes when it is said alone.
    words: Vec<String>,
}

impl Spoken {
    /// Running speech merges some words and spells numbers as several, so the phonemes of the
    /// words alone are aligned with those that were said.
    fn time(&self, words: &[&str]) -> Option<Vec<Word>> {
        let sounded = |c: &char| c.is_alphabetic() && !"ˈˌ".contains(*c);
        let said =
            self.phonemes.iter().flat_map(|(text, start, end)| text.chars().filter(sounded).map(|c| (c, *start..*end)));
        let (said, times): (Vec<char>, Vec<Range<f64>>) = said.unzip();
        let alone =
            self.words.iter().enumerate().flat_map(|(word, text)| text.chars().filter(sounded).map(move |c| (c, word)));
        let (alone, owners): (Vec<char>, Vec<usize>) = alone.unzip();
        if said.is_empty() || alone.is_empty() || self.words.len() != words.len() {
            return None;
        }
        let mut spans: Vec<Option<Range<f64>>> = vec![None; words.len()];
        for change in similar::capture_diff_slices(similar::Algorithm::Myers, &alone, &said) {
            let (_, from, to) = change.as_tag_tuple();
            for (step, at) in to.clone().enumerate() {
                let owner = if from.is_empty() {
                    from.start.saturating_sub(1)
                } else {
                    from.start + step * from.len() / to.len()
                };
                spans[owners[owner]].get_or_insert(times[at].clone()).end = times[at].end;
            }
        }
        let mut clock = 0.0;
        let timed = words.iter().zip(spans).map(|(word, span)| {
            let span = span.unwrap_or(clock..clock);
            clock = span.end;
            Word::new(word, span)
        });
        Some(timed.collect())
    }
}
