//! A seeded set of 108 takes: half with a planted defect, half good but awkward.

use std::f64::consts::TAU;

use fastrand::Rng;
use image::{RgbImage, imageops};

use crate::support::media::*;
use crate::support::*;

fn photo(chance: &mut Rng, width: u32, height: u32) -> RgbImage {
    let name = chance.choice(["trail", "stream", "ridge", "meadow", "summit"]).unwrap();
    let whole = image::open(repository().join(format!("examples/hike/photos/{name}.jpg"))).unwrap().into_rgb8();
    let part = imageops::crop_imm(&whole, chance.u32(..250), chance.u32(..440), 900, 1600).to_image();
    imageops::thumbnail(&part, width, height)
}

fn grainy(mut picture: RgbImage, chance: &mut Rng) -> RgbImage {
    picture.iter_mut().for_each(|value| *value = value.saturating_add_signed(chance.i8(-4..=4)));
    picture
}

fn night(chance: &mut Rng) -> RgbImage {
    let (mut picture, light) = (photo(chance, 360, 640), 0.1 + 0.08 * chance.f64());
    picture.iter_mut().for_each(|value| *value = (f64::from(*value) * light) as u8);
    grainy(picture, chance)
}

/// Something small and pale on white.
fn product(chance: &mut Rng) -> RgbImage {
    let (radius, tone, (x, y)) =
        (chance.u32(16..40), chance.u8(190..236), (chance.u32(120..240), chance.u32(240..400)));
    RgbImage::from_fn(360, 640, |a, b| {
        [if a.abs_diff(x).pow(2) + b.abs_diff(y).pow(2) / 3 < radius * radius { tone } else { 253 }; 3].into()
    })
}

/// Generates into a slot of its own, and checks the first finding.
#[track_caller]
fn expect(studio: &Studio, request: &str, defect: Option<&str>, what: &str) {
    let run = studio.run(&format!("generate {request} --project p --slot s{}", studio.calls().len()));
    let report = run.json();
    assert_eq!(
        (report["findings"][0]["code"].as_str(), run.code),
        (defect, if defect.is_some() { 5 } else { 0 }),
        "{what}: {report}"
    );
}

#[test]
fn stills() {
    let ((studio, providers), chance) = (Studio::unjudged(), &mut Rng::with_seed(seed()));
    for _ in 0..4 {
        let color = [(); 3].map(|()| chance.u8(..));
        let (small, stretched) = (chance.u32(20..130), chance.u32(420..1100));
        let mut clear = std::io::Cursor::new(Vec::new());
        image::RgbaImage::from_fn(360, 640, |x, y| [x as u8, y as u8, color[0], 0].into())
            .write_to(&mut clear, image::ImageFormat::Png)
            .unwrap();
        let cases = [
            ("flat", flat(360, 640, color), Some("blank")),
            (
                "black with grain",
                png(&grainy(RgbImage::from_pixel(360, 640, [chance.u8(..14); 3].into()), chance)),
                Some("blank"),
            ),
            ("transparent", clear.into_inner(), Some("blank")),
            ("another shape", png(&photo(chance, stretched, 640)), Some("wrong_aspect")),
            ("tiny", png(&photo(chance, small * 9 / 5, small * 16 / 5)), Some("too_small")),
            ("night", png(&night(chance)), None),
            ("product on white", png(&product(chance)), None),
            ("fog", png(&imageops::contrast(&photo(chance, 360, 640), -55.0)), None),
            ("out of focus", png(&imageops::fast_blur(&photo(chance, 360, 640), 20.0)), None),
            ("the size that models give", png(&photo(chance, 384, 688)), None),
        ];
        for (what, bytes, defect) in cases {
            providers.next_image(&bytes);
            expect(&studio, "image --prompt x", defect, what);
        }
    }
}

#[test]
fn clips() {
    let ((studio, providers), chance) = (Studio::unjudged(), &mut Rng::with_seed(seed()));
    for _ in 0..2 {
        let (day, at) = (photo(chance, 360, 640), 0.3 + chance.f64());
        let (dark, pale, drift) = (night(chance), product(chance), "scroll=h=0.003");
        let covered = |color: &str| format!("{drift},drawbox=c={color}:t=fill:enable='between(t,{at},{at}+0.8)'");
        let first = (at * 24.0) as u32;
        let cases = [
            ("black span", &day, covered("black"), 4, Some("black")),
            ("grey span", &day, covered("gray"), 4, Some("blank")),
            ("frozen span", &day, format!("{drift},loop=45:1:{first},setpts=N/24/TB"), 4, Some("frozen")),
            ("a still under grain", &day, "noise=c0s=4:c0f=t".into(), 4, Some("frozen")),
            ("short", &day, drift.into(), 3, Some("too_short")),
            ("landscape", &day, format!("{drift},scale=640:360,setsar=1"), 4, Some("wrong_aspect")),
            ("tiny", &day, format!("{drift},scale=90:160"), 4, Some("too_small")),
            (
                "another first frame",
                &day,
                format!("{drift},transpose,vflip,negate,scale=360:640,setsar=1"),
                4,
                Some("first_frame_mismatch"),
            ),
            ("slow motion", &day, "scale=1440:2560,scroll=v=0.0002,scale=360:640".into(), 4, None),
            ("night", &dark, drift.into(), 4, None),
            ("product on white", &pale, "scroll=h=0.0006".into(), 4, None),
            ("regraded", &day, format!("{drift},eq=brightness=0.08:contrast=1.15"), 4, None),
            ("reframed a little", &day, format!("{drift},crop=iw*0.96:ih*0.96,scale=360:640"), 4, None),
            ("fades out at the end", &day, format!("{drift},fade=out:st=3.5:d=0.4"), 4, None),
            ("holds for a second", &day, format!("{drift},loop=22:1:{first},setpts=N/24/TB"), 4, None),
            (
                "only a small thing moves",
                &day,
                "split[a][b];[b]crop=24:24,drawbox=c=red:t=12[c];[a][c]overlay=100+t*25:500".into(),
                4,
                None,
            ),
        ];
        for (what, start, filters, seconds, defect) in cases {
            std::fs::write(studio.dir.join("first.png"), png(start)).unwrap();
            let line = format!(
                "-framerate 24 -i in -vf \"format=yuv420p,loop=-1:1,{filters},format=yuv420p\" -t {seconds} -preset ultrafast"
            );
            providers.next("/content", Reply::bytes("video/mp4", made(&png(start), &line, "out.mp4")));
            expect(&studio, "video --prompt x --duration 4 --first-frame first.png", defect, what);
        }
    }
}

#[test]
fn sounds() {
    let ((studio, providers), chance) = (Studio::unjudged(), &mut Rng::with_seed(seed()));
    let lines = [
        "We bake these at five in the morning, every single day.",
        "Only $19.99 until Friday, so hurry.",
        "Nobody tells you this about sourdough starters.",
    ];
    for line in lines {
        let speak = |voice: &str, pace: u32, filters: &str| {
            let said = std::process::Command::new("espeak-ng")
                .args(["--stdout", "-v", voice, "-s", &pace.to_string(), line])
                .output()
                .unwrap();
            made(&said.stdout, &format!("-i in -af {filters},aformat=s16"), "out.mp3")
        };
        let (hiss, usual) = (std::cell::RefCell::new(chance.fork()), chance.u32(150..190));
        let cases = [
            ("silence", wav(3.0, |_| 0.0), Some("silent")),
            ("faint hiss", wav(3.0, |_| (hiss.borrow_mut().f64() - 0.5) * 0.001), Some("silent")),
            ("overdriven", speak("en", usual, &format!("volume={}dB", chance.u32(14..26))), Some("clipping")),
            (
                "stops after a word",
                speak("en", usual, &format!("atrim=0:0.{}", chance.u32(4..8))),
                Some("speech_too_short"),
            ),
            ("says it four times", speak("en", usual, "aloop=3:999999"), Some("speech_too_long")),
            ("whisper", speak("en+whisper", usual, &format!("volume=-{}dB", chance.u32(12..20))), None),
            ("fast", speak("en", chance.u32(230..270), "anull"), None),
            ("slow", speak("en", chance.u32(105..125), "anull"), None),
            ("loud", speak("en", usual, "volume=8dB,alimiter=limit=0.95:level=0"), None),
            ("a pause at both ends", speak("en", usual, "adelay=600,apad=pad_dur=0.7"), None),
        ];
        for (what, bytes, defect) in cases {
            providers.next_speech(&bytes);
            expect(&studio, &format!("voiceover --voice v1 --text '{line}'"), defect, what);
        }
        let pitch = 100.0 + 200.0 * chance.f64();
        for (what, bytes, defect) in [
            ("a stub", tone(2.0, pitch), Some("too_short")),
            (
                "sparse and quiet",
                wav(8.0, |time| 0.05 * (TAU * pitch * time).sin() * (-3.0 * (time % 2.0)).exp()),
                None,
            ),
        ] {
            providers.next("/music", Reply::bytes("audio/mpeg", bytes));
            expect(&studio, "music --prompt x --duration 8", defect, what);
        }
    }
}
