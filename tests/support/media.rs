//! Makes media, and reads pixels and samples back with ffmpeg alone.

use std::f64::consts::TAU;
use std::io::Cursor;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use image::RgbImage;
use serde_json::Value;

use super::near;

fn run(dir: &Path, program: &str, arguments: impl IntoIterator<Item = String>) -> Output {
    let output = Command::new(program).args(arguments).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

pub fn ffmpeg(dir: &Path, line: &str) -> Vec<u8> {
    run(dir, "ffmpeg", shlex::split(&format!("-nostdin -v error -y {line}")).unwrap()).stdout
}

/// The file that ffmpeg writes as `name`, given `input` as `in`.
pub fn made(input: &[u8], line: &str, name: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("in"), input).unwrap();
    ffmpeg(dir.path(), &format!("{line} {name}"));
    std::fs::read(dir.path().join(name)).unwrap()
}

/// An MP4 with a quarter turn written into its first track's matrix: the option for it differs between ffmpeg versions.
pub fn turned(mut clip: Vec<u8>) -> Vec<u8> {
    let matrix = clip.windows(4).rposition(|name| name == b"mvhd").unwrap();
    let matrix = matrix + clip[matrix..].windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    clip[matrix..matrix + 20].copy_from_slice(&[0, -0x10000, 0, 0x10000, 0].map(i32::to_be_bytes).concat());
    clip
}

/// A second of [`GREEN`] as a phone records HDR, with white at 203 nits. The values are zimg's.
pub fn hdr_green(pq: bool) -> Vec<u8> {
    let (values, transfer) = if pq { ("474:449:475", "smpte2084") } else { ("547:396:438", "arib-std-b67") };
    let tags = format!("setparams=range=tv:colorspace=bt2020nc:color_primaries=bt2020:color_trc={transfer}");
    let source = format!("color=s=180x320:d=1,format=yuv420p10le,lutyuv={values},{tags}");
    // Old ffmpegs go by the options, and new ones by the frames.
    let options = format!("-colorspace bt2020nc -color_primaries bt2020 -color_trc {transfer}");
    made(&[], &format!("-f lavfi -i {source} {options} -c:v libx265 -preset ultrafast"), "out.mov")
}

pub fn png(picture: &RgbImage) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

pub fn flat(width: u32, height: u32, color: [u8; 3]) -> Vec<u8> {
    png(&RgbImage::from_pixel(width, height, color.into()))
}

/// Soft coloured waves, different for each seed.
pub fn pattern(width: u32, height: u32, seed: u64) -> Vec<u8> {
    let mut chance = fastrand::Rng::with_seed(seed);
    let waves = [(); 3].map(|()| [(); 3].map(|()| 5.0 + 9.0 * chance.f64()));
    let at = |x: u32, y: u32| {
        waves.map(|[across, down, phase]| {
            128.0
                + 90.0
                    * (across * f64::from(x) / f64::from(width) + phase).sin()
                    * (down * f64::from(y) / f64::from(height)).cos()
        })
    };
    png(&RgbImage::from_fn(width, height, |x, y| at(x, y).map(|value| value as u8).into()))
}

pub fn wav(seconds: f64, wave: impl Fn(f64) -> f64) -> Vec<u8> {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 24_000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut bytes, spec).unwrap();
    (0..(seconds * 24_000.0) as u32)
        .for_each(|at| writer.write_sample((wave(f64::from(at) / 24_000.0) * 32_767.0) as i16).unwrap());
    writer.finalize().unwrap();
    bytes.into_inner()
}

pub fn tone(seconds: f64, hertz: f64) -> Vec<u8> {
    wav(seconds, |time| 0.3 * (TAU * hertz * time).sin())
}

pub struct Picture(pub RgbImage);

impl Picture {
    pub fn open(path: &Value) -> Self {
        Self(image::load_from_memory(&super::read(path)).unwrap().into_rgb8())
    }

    /// At shares of the width and height.
    pub fn at(&self, x: f64, y: f64) -> [u8; 3] {
        self.0[((x * f64::from(self.0.width())) as u32, (y * f64::from(self.0.height())) as u32)].0
    }

    #[track_caller]
    pub fn shows(&self, x: f64, y: f64, color: [u8; 3]) {
        assert!(close(self.at(x, y), color, 8), "{:?} at {x}, {y} is not {color:?}", self.at(x, y));
    }

    pub fn count(&self, color: [u8; 3]) -> usize {
        self.0.pixels().filter(|pixel| close(pixel.0, color, 40)).count()
    }

    /// Left, top, right and bottom of the pixels that pass, as shares of the picture.
    pub fn bounds(&self, passes: impl Fn([u8; 3]) -> bool) -> Option<[f64; 4]> {
        let (width, height) = (f64::from(self.0.width()), f64::from(self.0.height()));
        let found = self.0.enumerate_pixels().filter(|(.., pixel)| passes(pixel.0));
        let cells = found.map(|(x, y, _)| {
            [f64::from(x) / width, f64::from(y) / height, f64::from(x + 1) / width, f64::from(y + 1) / height]
        });
        cells.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
    }

    #[track_caller]
    pub fn bounds_of(&self, color: [u8; 3]) -> [f64; 4] {
        self.bounds(|pixel| close(pixel, color, 40)).unwrap_or_else(|| panic!("there is no {color:?}"))
    }
}

pub fn close(a: [u8; 3], b: [u8; 3], tolerance: u8) -> bool {
    a.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= tolerance)
}

pub const WHITE: [u8; 3] = [255; 3];
pub const BLACK: [u8; 3] = [0; 3];
pub const RED: [u8; 3] = [255, 0, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
pub const GREEN: [u8; 3] = [32, 192, 64];
pub const GOLD: [u8; 3] = [255, 214, 10];

pub struct Video {
    pub path: PathBuf,
    pub probe: Value,
}

impl Video {
    pub fn open(path: &Value) -> Self {
        let path = PathBuf::from(path.as_str().unwrap());
        let arguments = ["-v", "error", "-of", "json", "-show_streams", "-show_format", path.to_str().unwrap()];
        Self {
            probe: serde_json::from_slice(&run(Path::new("/"), "ffprobe", arguments.map(String::from)).stdout).unwrap(),
            path,
        }
    }

    fn input(&self) -> String {
        format!("-i {}", shlex::try_quote(self.path.to_str().unwrap()).unwrap())
    }

    pub fn size(&self) -> (u32, u32) {
        let side = |name: &str| self.probe["streams"][0][name].as_u64().unwrap() as u32;
        (side("width"), side("height"))
    }

    pub fn frame_count(&self) -> usize {
        self.probe["streams"][0]["nb_frames"].as_str().unwrap().parse().unwrap()
    }

    pub fn seconds(&self, stream: usize) -> f64 {
        self.probe["streams"][stream]["duration"].as_str().unwrap().parse().unwrap()
    }

    fn decode(&self, select: &str, (width, height): (u32, u32)) -> Vec<Picture> {
        let filters = format!(
            "{select}scale={width}:{height}:in_color_matrix=bt709:flags=accurate_rnd+full_chroma_int+area,format=rgb24"
        );
        let bytes =
            ffmpeg(Path::new("/"), &format!("{} -vf \"{filters}\" -fps_mode passthrough -f rawvideo -", self.input()));
        bytes
            .chunks((width * height * 3) as usize)
            .map(|frame| Picture(RgbImage::from_raw(width, height, frame.into()).unwrap()))
            .collect()
    }

    pub fn frames<const N: usize>(&self, numbers: [usize; N]) -> [Picture; N] {
        let select = format!("select='{}',", numbers.map(|number| format!("eq(n,{number})")).join("+"));
        self.decode(&select, self.size()).try_into().unwrap_or_else(|_| panic!("no frames {numbers:?}"))
    }

    pub fn frame(&self, number: usize) -> Picture {
        let [frame] = self.frames([number]);
        frame
    }

    /// Every frame, small.
    pub fn thumbnails(&self) -> Vec<Picture> {
        self.decode("", (self.size().0 / 10, self.size().1 / 10))
    }

    /// A checksum of each decoded frame and block of samples.
    pub fn decoded(&self) -> String {
        String::from_utf8(ffmpeg(Path::new("/"), &format!("{} -f framemd5 -", self.input()))).unwrap()
    }

    pub fn sound(&self) -> Sound {
        let bytes = ffmpeg(Path::new("/"), &format!("{} -vn -ac 2 -ar 48000 -f f32le -", self.input()));
        let values: Vec<f64> = bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes).into()).collect();
        Sound(values.as_chunks().0.into())
    }

    /// LUFS and true peak, by ffmpeg's meter rather than ours.
    pub fn loudness(&self) -> (f64, f64) {
        let line = format!("-nostdin {} -vn -af ebur128=peak=true -f null -", self.input());
        let log = String::from_utf8(run(Path::new("/"), "ffmpeg", shlex::split(&line).unwrap()).stderr).unwrap();
        let figure =
            |label: &str| log.rsplit_once(label).unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
        (figure(" I:"), figure("Peak:"))
    }

    #[track_caller]
    pub fn assert_on_spec(&self) {
        assert_eq!(super::list(&self.probe["streams"]).len(), 2);
        self.assert_format();
        let (lufs, peak) = self.loudness();
        assert!(lufs <= -70.0 || (lufs + 14.0).abs() <= 1.0, "{lufs} LUFS");
        assert!(peak <= -1.0, "{peak} dBTP");
    }

    /// As a delivered file, at any loudness or with no sound.
    #[track_caller]
    pub fn assert_format(&self) {
        let [video, audio @ ..] = &super::list(&self.probe["streams"])[..] else { panic!("{}", self.probe) };
        let tags =
            ["codec_name", "profile", "pix_fmt", "color_range", "color_space", "color_transfer", "color_primaries"];
        assert_eq!(
            tags.map(|tag| video[tag].as_str().unwrap()),
            ["h264", "High", "yuv420p", "tv", "bt709", "bt709", "bt709"]
        );
        assert_eq!(video["r_frame_rate"], video["avg_frame_rate"]);
        assert_eq!((&video["sample_aspect_ratio"], &video["side_data_list"]), (&"1:1".into(), &Value::Null));
        for audio in audio {
            assert_eq!(
                (&audio["codec_name"], &audio["sample_rate"], &audio["channels"]),
                (&"aac".into(), &"48000".into(), &2.into())
            );
            near(self.seconds(1), self.seconds(0), 0.03);
        }
        let bytes = std::fs::read(&self.path).unwrap();
        let position = |name: &[u8]| bytes.windows(4).position(|window| window == name);
        assert!(position(b"moov") < position(b"mdat"));
    }
}

pub struct Sound(pub Vec<[f64; 2]>);

impl Sound {
    pub fn part(&self, seconds: Range<f64>) -> &[[f64; 2]] {
        &self.0[(seconds.start * 48_000.0) as usize..(seconds.end * 48_000.0) as usize]
    }

    /// The level of one pitch in one channel, in dB.
    pub fn level(&self, hertz: f64, channel: usize, seconds: Range<f64>) -> f64 {
        let part = self.part(seconds);
        let (mut along, mut across) = (0.0, 0.0);
        for (at, sample) in part.iter().enumerate() {
            let weighted = sample[channel] * (1.0 - (TAU * at as f64 / part.len() as f64).cos());
            let (sin, cos) = (TAU * hertz * at as f64 / 48_000.0).sin_cos();
            (along, across) = (along + weighted * cos, across + weighted * sin);
        }
        20.0 * (2.0 * along.hypot(across) / part.len() as f64).max(1e-9).log10()
    }

    /// When sound starts after each silence of a tenth of a second.
    pub fn onsets(&self) -> Vec<f64> {
        let loud: Vec<usize> = (0..self.0.len()).filter(|at| self.0[*at][0].abs() > 0.05).collect();
        loud.chunk_by(|a, b| b - a < 4800).map(|run| run[0] as f64 / 48_000.0).collect()
    }

    /// The largest step between neighbouring samples, which is what a click is.
    pub fn sharpest_step(&self, seconds: Range<f64>) -> f64 {
        self.part(seconds).windows(2).map(|pair| (pair[1][0] - pair[0][0]).abs()).fold(0.0, f64::max)
    }
}
