use super::{all_near, flashes, in_step, packets};
use crate::support::media::*;
use crate::support::*;

fn with_flashes(seconds: f64) -> Studio {
    let studio = Studio::new();
    studio.record(&format!("{} -metadata location=+48.85+002.35/ clip.mp4", flashes(seconds, "180x320", "30", 44_100)));
    studio
}

#[test]
fn trim_cuts_between_keyframes_and_leaves_the_location_behind() {
    let studio = with_flashes(4.0);
    let video = studio.edit("video trim p clip.mp4 --start 0:00.6 --end 3.6");
    video.assert_format();
    assert_eq!((video.frame_count(), &video.probe["format"]["tags"]["location"]), (90, &Value::Null));
    assert_eq!(super::flash_times(&video, 30.0), [0.4, 2.4]);
    all_near(&video.sound().onsets(), &[0.4, 2.4], 0.003);
    assert_eq!(studio.edit("video trim --project p clip --start 2 --duration 9 --high").frame_count(), 30);

    says(&studio.run("video trim p clip.mp4 --start 4.5").fails(2, "bad_field"), &["past the end", "4.00"]);
    studio.run("video trim p clip.mp4 --start 2 --end 1").fails(2, "bad_field");
    studio.run("video trim p clip.mp4").fails(2, "usage");
    studio.run("video trim p clip.mp4 clip.mp4 --end 1").fails(2, "usage");
    says(&studio.run("video trim p clipp --end 1").fails(2, "not_found"), &["did you mean `clip`"]);
    studio.assert_consistent();
}

#[test]
fn sound_that_outlasts_the_last_frame_is_kept() {
    let studio = Studio::new();
    studio.record("-f lavfi -i color=red:s=180x320:d=1:r=30 -f lavfi -i sine=440:d=3 screen.mp4");
    for (options, frames) in [("--start 0.5", 75), ("--start 2", 30)] {
        let video = studio.edit(&format!("video trim p screen.mp4 {options}"));
        video.assert_format();
        video.frame(frames - 1).shows(0.5, 0.5, RED);
        assert!(video.frame_count() == frames && video.sound().level(440.0, 0, 0.5..0.95) > -25.0);
    }
}

#[test]
fn concat_joins_unlike_clips_without_drift() {
    let studio = Studio::new();
    studio.record(&format!("{} a.mp4", flashes(1.5, "180x320", "30", 48_000)));
    studio.record(&format!("{} -c:v libvpx -deadline realtime b.webm", flashes(1.52, "320x180", "25", 24_000)));
    studio.record(&format!("{} -ac 6 -c:a ac3 c.ts", flashes(1.5, "90x160", "30000/1001", 44_100)));
    studio.record("-f lavfi -i color=blue:s=101x101:d=0.5:r=12,format=yuv444p mute.mkv");
    let video = studio.edit(&format!("video concat p {}--color red", "a.mp4 b.webm mute.mkv c.ts ".repeat(3)));
    video.assert_format();
    assert!(video.path.ends_with("a-joined.mp4") && video.size() == (180, 320));
    let (flashes, beeps) = (super::flash_times(&video, 30.0), video.sound().onsets());
    assert_eq!(flashes.len(), 9);
    all_near(&beeps, &flashes, 0.04);
    // The last round is as well in step as the first.
    near(beeps[8] - flashes[8], beeps[2] - flashes[2], 0.001);
    video.frame(60).shows(0.5, 0.1, RED);
    studio.run("video concat p a.mp4").fails(2, "usage");
}

#[test]
fn a_join_in_the_middle_of_a_loud_wave_does_not_click() {
    let studio = Studio::new();
    studio.record(
        "-f lavfi -i color=s=64x64:d=0.5:r=30 -f lavfi -i aevalsrc=0.8*cos(2*PI*101*t):d=0.5 -c:a pcm_s16le hum.mov",
    );
    let step = studio.edit("video concat p hum.mov hum.mov").sound().sharpest_step(0.0..1.0);
    assert!(step < 0.03, "{step}");
}

#[test]
fn speed_keeps_the_pitch_and_the_sync() {
    let studio = with_flashes(4.0);
    let fast = studio.edit("video speed p clip.mp4 --factor 2");
    fast.assert_format();
    in_step(&fast, &[0.5, 1.5]);
    assert!(fast.sound().level(880.0, 0, 0.5..0.6) > fast.sound().level(1760.0, 0, 0.5..0.6) + 30.0);
    let slow = studio.edit("video speed p clip --factor 0.4");
    assert_eq!(slow.frame_count(), 150);
    all_near(&super::flash_times(&slow, 30.0), &[1.25, 3.75], 0.05);
    studio.run("video speed p clip --factor 0").fails(2, "usage");
}

#[test]
fn reframe_crops_pads_and_blurs() {
    let studio = Studio::new();
    studio.record("-f lavfi -i color=blue:s=320x180:d=0.3,drawbox=w=160:c=red:t=fill -f lavfi -i sine=d=0.3 wide.mp4");
    let reframed = |options: &str| {
        let video = studio.edit(&format!("video reframe p wide.mp4 --size 180x320 {options}"));
        video.assert_format();
        video.frame(3)
    };
    reframed("--focus 0.9,0.5").shows(0.05, 0.5, BLUE);
    let padded = reframed("--fit contain --color white");
    [(0.1, 0.5, RED), (0.9, 0.5, BLUE), (0.5, 0.1, WHITE)]
        .into_iter()
        .for_each(|(x, y, color)| padded.shows(x, y, color));
    let [red, _, blue] = reframed("--fit blur").at(0.02, 0.1);
    assert!((150..230).contains(&red) && blue < 40, "{red} {blue}");
    says(&studio.run("video reframe p wide.mp4 --size 181x320").fails(2, "bad_field"), &["182x320"]);
    studio.run("video reframe p wide.mp4 --size 20000x20000").fails(2, "too_large");
}

#[test]
fn frame_takes_the_very_frame() {
    let studio = Studio::new();
    studio.record(
        "-f lavfi -i \"color=s=64x64:r=30:d=2,geq=lum=16+N*3:cb=128:cr=128,setparams=colorspace=bt709\" -crf 0 count.mp4",
    );
    for (options, frame) in [("", 0.0), ("--at 1.1", 33.0), ("--at 2", 59.0), ("--last", 59.0)] {
        let report = studio.ok(&format!("video frame p count.mp4 {options}"));
        assert_eq!(report["slot"], "count-frame");
        near(Picture::open(&report["path"]).at(0.5, 0.5)[0].into(), frame * 3.0 * 255.0 / 219.0, 1.5);
    }
    studio.run("video frame p count.mp4 --at 2.5").fails(2, "bad_field");
}

#[test]
fn mute_and_add_music_leave_the_picture_untouched() {
    let studio = Studio::new();
    studio.record(
        "-f lavfi -i testsrc2=s=180x320:d=4 -f lavfi -i \"aevalsrc='0.3*sin(2*PI*1000*t)*lt(t,1.2)':d=4\" talk.mp4",
    );
    studio.put("song.wav", tone(1.5, 220.0));
    let silent = studio.edit("video mute p talk.mp4 --slot silent");
    assert_eq!(
        (list(&silent.probe["streams"]).len(), packets(&silent.path)),
        (1, packets(&studio.dir.join("talk.mp4")))
    );

    let scored = studio.edit("video add-music p talk.mp4 --music song.wav --fade-out 0");
    assert_eq!(packets(&scored.path), packets(&silent.path));
    let (sound, (lufs, peak)) = (scored.sound(), scored.loudness());
    let open = sound.level(220.0, 0, 3.3..3.9);
    assert!(open > -25.0 && sound.level(220.0, 0, 0.3..1.0) < open - 6.0 && sound.level(1000.0, 0, 0.3..1.0) > open);
    assert!((lufs + 14.0).abs() <= 1.0 && peak <= -1.0, "{lufs} {peak}");
    near(scored.seconds(1), 4.0, 0.03);
    assert!(studio.edit("video add-music p silent --music song.wav").sound().level(220.0, 0, 0.3..1.0) > -25.0);
    says(
        &studio.run("video add-music p talk.mp4 --music song.wav --music-start 9").fails(2, "bad_field"),
        &["song.wav"],
    );
}

#[test]
fn burn_subs_draws_the_composers_captions_at_their_times() {
    let studio = Studio::new();
    studio.record("-f lavfi -i color=blue:s=360x640:d=2:r=30 -f lavfi -i sine=d=2:r=48000 -ac 2 clip.mp4");
    studio.put("lines.srt", "\u{FEFF}1\r\n00:00:00,500 --> 00:00:01,200\r\n<i>100% {x}</i> 'it': [a]; 猫\r\n");
    let video = studio.edit("video burn-subs p clip.mp4 --captions lines.srt --highlight red");
    video.assert_format();
    let [before, during, after] = video.frames([14, 22, 50]);
    let [left, top, right, bottom] = during.bounds_of(WHITE);
    assert!(left > 0.1 && right < 0.9 && top > 0.6 && bottom < 1450.0 / 1920.0 && during.count(RED) > 20);
    assert_eq!((before.count(WHITE), after.count(WHITE)), (0, 0));
    let source = Video::open(&json!(studio.dir.join("clip.mp4")));
    assert!(video.sound().0[..90_000] == source.sound().0[..90_000]);
    let top = studio.edit("video burn-subs p clip.mp4 --captions lines.srt --position top --style boxed");
    assert!(top.frame(22).bounds_of(WHITE)[3] < 0.3);

    says(&studio.run("video burn-subs p clip.mp4").fails(2, "no_captions"), &["generate captions"]);
    studio.put("odd.srt", "1\n00:00:00,000 --> 00:00:01,000\nAh \u{10FFF0}\n");
    studio.run("video burn-subs p clip.mp4 --captions odd.srt").fails(4, "font_missing");
}

#[test]
fn optimize_shrinks_and_keeps_to_a_size() {
    let studio = Studio::new();
    studio.record("-f lavfi -i testsrc2=s=180x320:d=2:r=30,noise=alls=25:allf=t -f lavfi -i sine=d=2 -crf 8 -preset ultrafast big.mp4");
    let report = studio.ok("video optimize p big.mp4");
    assert!(number(&report["bytes"]) > 100_000.0 && number(&report["bytes"]) < number(&report["source_bytes"]) / 3.0);
    let small = studio.edit("video optimize p big.mp4 --max-mb 0.08 --max-side 240");
    small.assert_format();
    assert!(small.path.metadata().unwrap().len() <= 80_000 && small.size() == (136, 240) && small.frame_count() == 60);
    studio.run("video optimize p big.mp4 --max-mb 0.02").fails(5, "too_big");
}

#[test]
fn gif_is_a_small_loop_of_the_stretch_with_its_brief_colours() {
    let studio = Studio::new();
    let blink = "drawbox=c=red:t=fill:enable='between(t,1.5,1.6)'";
    studio.record(&format!("-f lavfi -i \"color=0x20c040:s=320x180:d=4:r=30,{blink}\" clip.mp4"));
    let gif = studio.edit("video gif p clip.mp4 --start 1 --width 160 --fps 10");
    let frames = gif.thumbnails();
    assert_eq!((gif.size(), frames.len()), ((160, 90), 30));
    frames[0].shows(0.5, 0.5, GREEN);
    frames[5].shows(0.5, 0.5, RED);
    assert!(std::fs::read(&gif.path).unwrap().windows(11).any(|name| name == b"NETSCAPE2.0"));
}

#[test]
fn cut_silence_cuts_between_words_and_moves_the_captions() {
    let studio = Studio::new();
    let noisy = "-af \"aeval=val(0)+0.02*(random(0)-0.5):c=same\"";
    studio.record(&format!("{} {noisy} clip.mp4", flashes(6.0, "180x320", "30", 44_100)));
    // `quiet` is too soft to tell from the noise, and must stay.
    let words = [("one", 1000, 1200), ("two", 3000, 3200), ("quiet", 4000, 4300), ("three", 5000, 5200)];
    studio.put(
        "words.json",
        json!(words.map(|(text, start, end)| json!({ "text": text, "startMs": start, "endMs": end }))).to_string(),
    );
    let report = studio.ok("video cut-silence p clip.mp4 --captions words.json --margin 0.1");
    let (video, captions) = (Video::open(&report["path"]), studio.captions("clip-captions"));
    video.assert_format();
    assert_eq!((&report["pauses_cut"], &report["captions"]), (&json!(5), &json!("clip-captions")));
    near(number(&report["removed_s"]), 4.2, 0.2);
    in_step(&video, &[0, 1, 3].map(|word| captions[word].1 / 1000.0));
    all_near(
        &captions.iter().map(|(_, start, end)| end - start).collect::<Vec<_>>(),
        &[200.0, 200.0, 300.0, 200.0],
        1.0,
    );

    assert_eq!(studio.ok("video cut-silence p clip.mp4 --min-pause 2")["pauses_cut"], 0);
    studio.put("hush.wav", wav(1.0, |_| 0.0));
    studio.run("video cut-silence p hush.wav").fails(2, "silent");
}
