//! Shot detection, against cuts and dissolves planted among moving photos.

use std::ops::Range;

use fastrand::Rng;
use image::RgbImage;
use image::imageops::{FilterType, interpolate_bilinear};

use crate::support::media::{self, Picture};
use crate::support::*;

const SIDE: u32 = 64;
const SHOTS: usize = 61;

fn photos() -> Vec<RgbImage> {
    let open = |name| image::open(repository().join(format!("examples/hike/photos/{name}.jpg"))).unwrap();
    ["meadow", "ridge", "stream", "summit", "trail"]
        .map(|name| open(name).resize_exact(128, 128, FilterType::Triangle).into())
        .into()
}

/// A window that drifts, zooms and trembles over a photo, in changing light and under a caption that keeps changing.
fn shot(photo: &RgbImage, frames: usize, chance: &mut Rng) -> Vec<Vec<f32>> {
    let (pace, tremble, dimming) =
        ([0.0, 0.2, 1.0][chance.usize(..3)], [0.0, 0.0, 0.5][chance.usize(..3)], chance.f32() * 0.3);
    let [from, to] =
        [(); 2].map(|()| [55.0 + 30.0 * chance.f32(), 1.0 + 39.0 * chance.f32(), 1.0 + 39.0 * chance.f32()]);
    let frame = |index: usize| {
        let along = index as f32 / frames as f32;
        let [size, left, top] =
            [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * along * pace + tremble * chance.f32());
        let pixels = (0..SIDE * SIDE).map(|at| (at % SIDE, at / SIDE)).flat_map(|(x, y)| {
            let captioned =
                (46..52).contains(&y) && (8..56).contains(&x) && (x as usize / 3 + index / 12).is_multiple_of(3);
            let [x, y] = [x, y].map(|at| at as f32 * size / SIDE as f32);
            let seen = interpolate_bilinear(photo, left + x, top + y).unwrap().0;
            seen.map(|value| if captioned { 255.0 } else { f32::from(value) * (1.0 - dimming * along) })
        });
        pixels.collect()
    };
    (0..frames).map(frame).collect()
}

/// Raw frames, and the frames that each transition takes.
fn footage(chance: &mut Rng) -> (Vec<u8>, Vec<Range<usize>>) {
    let (photos, mut bytes, mut planted) = (photos(), Vec::new(), Vec::new());
    let (mut photo, mut start, mut leaving) = (0, 0, Vec::<Vec<f32>>::new());
    for number in 0..SHOTS {
        photo = (photo + chance.usize(1..photos.len())) % photos.len();
        let (mixed, next) = (leaving.len(), if number % 2 == 0 { chance.usize(6..=36) } else { 0 });
        let length = mixed + chance.usize(15..45);
        let mut frames = shot(&photos[photo], length + next, chance);
        for (index, (entering, leaving)) in frames.iter_mut().zip(&leaving).enumerate() {
            let share = (index + 1) as f32 / (mixed + 1) as f32;
            entering.iter_mut().zip(leaving).for_each(|(new, old)| *new = *new * share + old * (1.0 - share));
        }
        leaving = frames.split_off(length);
        bytes.extend(frames.iter().flatten().map(|value| *value as u8));
        planted.extend((number > 0).then_some(start..start + mixed));
        start += length;
    }
    (bytes, planted)
}

#[test]
fn planted_cuts_and_dissolves_are_found() {
    let (studio, (frames, planted)) = (Studio::new(), footage(&mut Rng::with_seed(seed())));
    let line =
        format!("-f rawvideo -pix_fmt rgb24 -s {SIDE}x{SIDE} -r 30 -i in -pix_fmt yuv420p -preset ultrafast -crf 24");
    std::fs::write(studio.dir.join("planted.mp4"), media::made(&frames, &line, "out.mp4")).unwrap();
    studio.ok("ref pull planted.mp4");
    let shots = studio.ok("ref analyze planted")["shots"].take();
    let (mut missed, mut false_ones) = (planted.clone(), Vec::new());
    for shot in &list(&shots)[1..] {
        let frame = (number(&shot["start_s"]) * 30.0).round() as usize;
        // A cut must be found at its very frame, and a dissolve within itself.
        match missed.iter().position(|span| (span.start..=span.end).contains(&frame)) {
            Some(found) => _ = missed.remove(found),
            None => false_ones.push(frame),
        }
    }
    assert!(missed.len().max(false_ones.len()) * 20 <= planted.len(), "missed {missed:?}, false {false_ones:?}");
}

#[test]
fn a_flash_and_fades_at_the_ends_start_no_shot_and_a_dip_starts_one() {
    let studio = Studio::new();
    photos()
        .iter()
        .take(2)
        .zip(1..)
        .for_each(|(photo, number)| photo.save(studio.dir.join(format!("{number}.png"))).unwrap());
    media::ffmpeg(
        &studio.dir,
        "-loop 1 -r 60 -t 3 -i 1.png -loop 1 -r 60 -t 2 -i 2.png -filter_complex \"[0]format=yuv420p,fade=in:d=0.5,\
         drawbox=c=white:t=fill:enable='between(t,1.5,1.55)',fade=out:st=2.7:d=0.3[a];[1]format=yuv420p,fade=in:d=0.3,\
         fade=out:st=1.5:d=0.5[b];[a][b]concat\" -r 60 -preset ultrafast dip.mp4",
    );
    studio.ok("ref pull dip.mp4");
    let shots = studio.ok("ref analyze dip")["shots"].take();
    assert_eq!(column(&shots, "transition"), json!([null, "dip"]));
    near(number(&shots[1]["start_s"]), 3.0, 0.1);
    for (shot, photo) in list(&shots).iter().zip(photos()) {
        let mean =
            |picture: &RgbImage| picture.iter().map(|value| f64::from(*value)).sum::<f64>() / picture.len() as f64;
        near(mean(&Picture::open(&shot["frame"]).0), mean(&photo), 3.0);
    }
}
