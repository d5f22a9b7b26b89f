//! Clips as phones, browsers and recorders make them, through every verb that takes a clip.

use super::{flashes, in_step, packets};
use crate::support::media::*;
use crate::support::*;

const NAME: &str = "./-it's: a,b;[c] %d 猫.MOV";

/// Puts a clip of 180x320 as displayed, about a second long, through each edit, and gives what each shows.
fn through_every_edit(clip: &[u8], copies: bool) -> Vec<Picture> {
    let studio = Studio::new();
    studio.put(NAME, clip);
    studio.put("song.wav", tone(0.5, 220.0));
    studio.put("lines.srt", "1\n00:00:00,000 --> 00:00:00,100\nHi\n");
    let line = |edit: &str| format!("video {edit} --project p --slot {} \"{NAME}\"", edit.split(' ').next().unwrap());
    let concat = format!("concat \"{NAME}\"");
    let encoded = [
        "trim --start 0.1",
        "speed --factor 1.5",
        &concat,
        "reframe --size 90x160",
        "burn-subs --captions lines.srt",
        "optimize",
    ];
    let mut shown: Vec<Picture> = encoded
        .map(|edit| {
            let video = studio.edit(&line(edit));
            video.assert_format();
            assert_eq!(video.size(), if edit.starts_with("reframe") { (90, 160) } else { (180, 320) });
            video.frame(14)
        })
        .into();
    shown.push(Picture::open(&studio.ok(&line("frame --at 0.5"))["path"]));
    shown.push(Picture::open(&studio.ok(&line("gif"))["path"]));
    studio.put("source", clip);
    for edit in ["mute", "add-music --music song.wav"] {
        let video = studio.edit(&line(edit));
        match copies {
            true => assert_eq!(packets(&video.path), packets(&studio.dir.join("source"))),
            false => video.assert_format(),
        }
    }
    // What was copied must still carry its turn and its colours' tags.
    shown.push(Picture::open(&studio.ok("video frame p mute")["path"]));
    let cut = studio.edit("video cut-silence p add-music");
    cut.assert_format();
    shown.into_iter().chain([cut.frame(5)]).collect()
}

#[test]
fn a_turned_clip_is_turned_once() {
    let sideways = made(&[], "-f lavfi -i color=blue:s=320x180:d=1,drawbox=w=160:c=red:t=fill", "out.mp4");
    for picture in through_every_edit(&turned(sideways), true) {
        picture.shows(0.1, 0.1, BLUE);
        picture.shows(0.9, 0.9, RED);
    }
}

#[test]
fn hdr_is_tone_mapped() {
    let studio = Studio::new();
    studio.put("pq.mov", hdr_green(true));
    let pq = studio.edit("video optimize p pq.mov").frame(0);
    through_every_edit(&hdr_green(false), true).iter().chain([&pq]).for_each(|picture| {
        let [red, green, blue] = picture.at(0.5, 0.2);
        // Near black, the red of a colour at the gamut's edge moves far for one step of the source.
        assert!(red < 55 && green.abs_diff(GREEN[1]) < 7 && blue.abs_diff(GREEN[2]) < 12, "{red} {green} {blue}");
    });
}

#[test]
fn squeezed_odd_untagged_pixels_come_out_square_and_true() {
    let source =
        "color=0x20c040:s=180x320:d=1,drawbox=50:40:80:80:white:fill,scale=91:321,format=yuv444p,setsar=180/91";
    for picture in through_every_edit(&made(&[], &format!("-f lavfi -i {source} -c:v libx264"), "out.ts"), false) {
        let [left, top, right, bottom] = picture.bounds_of(WHITE);
        near((right - left) * 9.0 / ((bottom - top) * 16.0), 1.0, 0.06);
        picture.shows(0.5, 0.9, GREEN);
    }
}

#[test]
fn transparency_survives_a_cut_and_is_never_shown_as_its_hidden_colour() {
    let studio = Studio::new();
    studio.record("-f lavfi -i color=magenta@0:s=90x160:d=1,format=yuva420p,drawbox=24:60:40:40:white:fill:replace=1 -c:v libvpx-vp9 alpha.webm");
    studio.put("song.wav", tone(0.5, 220.0));
    for edit in ["trim --start 0.2", "speed --factor 2", "mute", "add-music --music song.wav", "gif"] {
        studio.ok(&format!("video {edit} p alpha.webm --slot a-{}", &edit[..3]));
        let frame = image::load_from_memory(&read(&studio.ok(&format!("video frame p a-{}", &edit[..3]))["path"]))
            .unwrap()
            .into_rgba8();
        assert!(frame[(5, 5)][3] < 4 && frame[(45, 80)].0.iter().all(|value| *value > 245), "{edit}");
    }
    for (edit, ground) in
        [("optimize", BLACK), ("concat alpha.webm --color blue", BLUE), ("reframe --size 64x64 --color red", RED)]
    {
        let frame = studio.edit(&format!("video {edit} --project p alpha.webm")).frame(3);
        frame.shows(0.05, 0.05, ground);
        frame.shows(0.5, 0.5, WHITE);
    }
}

#[test]
fn an_uneven_frame_rate_stays_in_step_even_with_no_index() {
    let studio = Studio::new();
    // As a browser records: no length in the header, and no index.
    let uneven = "-vf \"select='lt(t,0.5)+not(mod(n,6))'\" -fps_mode vfr -c:v libvpx -deadline realtime -live 1";
    studio.record(&format!("{} {uneven} screen.webm", flashes(2.0, "90x160", "30", 48_000)));
    studio.put("lines.srt", "1\n00:00:00,000 --> 00:00:00,100\nHi\n");
    let edits: [(&str, &[f64]); 7] = [
        ("trim --start 0.7", &[0.3]),
        ("speed --factor 2", &[0.5]),
        ("concat screen.webm", &[1.0, 3.02]),
        ("reframe --size 64x64", &[1.0]),
        ("burn-subs --captions lines.srt", &[1.0]),
        ("optimize", &[1.0]),
        ("cut-silence --margin 0.2", &[0.2]),
    ];
    for (edit, times) in edits {
        let video = studio.edit(&format!("video {edit} --project p screen.webm"));
        video.assert_format();
        in_step(&video, times);
    }
    in_step(&studio.edit("audio loudnorm p screen.webm"), &[1.0]);
    Picture::open(&studio.ok("video frame p screen.webm --at 1.15")["path"]).shows(0.5, 0.5, WHITE);
}

#[test]
fn probe_tells_what_a_file_holds_from_its_content() {
    let studio = Studio::new();
    studio.put(
        "phone.png",
        turned(made(&[], &format!("{} -g 30", flashes(4.0, "320x180", "30000/1001", 44_100)), "out.mp4")),
    );
    let before = studio.snapshot();
    let clip = studio.ok("probe phone.png --loudness");
    let found = [
        "/kind",
        "/format",
        "/width",
        "/height",
        "/video/fps",
        "/video/rotation",
        "/audio/sample_rate",
        "/audio/channels",
    ];
    assert_eq!(json!(found.map(|field| clip.pointer(field))), json!(["video", "mp4", 180, 320, 29.97, 90, 44_100, 1]));
    near(number(&clip["duration_s"]), 4.0, 0.01);
    near(number(&clip["true_peak_db"]), -6.0, 1.0);
    assert!(studio.snapshot() == before);
    studio.put("lines.txt", "1\n00:00:00,000 --> 00:00:02,500\nHi\n");
    assert_eq!(studio.ok("probe lines.txt")["kind"], "captions");
    studio.run("probe .").fails(2, "bad_path");
}

#[test]
fn recorders_and_cameras_files_keep_their_length_colour_and_step() {
    let studio = Studio::new();
    let h264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -c:a aac";
    // Each with the time at which its flash and its beep come.
    let kinds = [
        ("fragments.mp4", format!("{h264} -movflags frag_keyframe+empty_moov"), 1.067),
        ("tracks.mkv", format!("-map 0 -map 1 -map 2 {h264} -output_ts_offset 30000"), 1.02),
        ("late.ts", format!("{h264} -output_ts_offset 3000"), 1.02),
        ("surround.mov", "-c:v prores_ks -pix_fmt yuva444p10le -af pan=5.1|FC=c0 -c:a pcm_s24le".into(), 1.0),
        ("camera.mxf", "-c:v mpeg2video -q:v 2".into(), 1.0),
        ("disc.mpg", "-c:v mpeg2video -q:v 2".into(), 1.01),
    ];
    let outputs = kinds.each_ref().map(|(name, options, _)| format!("{options} {name}")).join(" ");
    studio.record(&format!("{} -f lavfi -i sine=d=2 {outputs}", flashes(2.0, "64x64", "30", 48_000)));
    for (name, _, time) in kinds {
        near(number(&studio.ok(&format!("probe {name}"))["duration_s"]), time + 1.0, 0.05);
        let video = studio.edit(&format!("video optimize p {name}"));
        near(video.seconds(0), time + 1.0, 0.07);
        in_step(&video, &[time]);
    }
}

#[test]
fn an_interlaced_clip_shows_no_combs() {
    let studio = Studio::new();
    let moving =
        "color=black:s=64x64:r=60:d=0.3,geq=lum='if(lt(X,8+N*3),235,16)':cb=128:cr=128,tinterlace=interleave_top";
    studio.record(&format!("-f lavfi -i \"{moving}\" -flags +ildct+ilme -qp 1 camcorder.mp4"));
    let frame = Picture::open(&studio.ok("video frame p camcorder.mp4 --at 0.1")["path"]).0;
    let edge = |y: u32| (0..64).position(|x| frame[(x, y)][0] < 128);
    // Every line is of one field, whichever the encoder calls the first.
    let edges = [30, 31, 32, 33].map(edge);
    assert!(edges == [Some(26); 4] || edges == [Some(29); 4], "{edges:?}");
}

#[test]
fn of_several_sound_tracks_the_one_that_players_choose_is_heard() {
    let studio = Studio::new();
    let is_second = |video: Video| {
        let sound = video.sound();
        assert!(sound.level(880.0, 0, 0.1..0.4) > sound.level(220.0, 0, 0.1..0.4) + 40.0, "{:?}", video.path);
    };
    for name in ["dubbed.mp4", "dubbed.mkv"] {
        studio.record(&format!(
            "-f lavfi -i color=s=64x64:d=1 -f lavfi -i sine=220:d=1 -f lavfi -i sine=880:d=1 -map 0 -map 1 -map 2 \
             -ac 2 -ar 48000 -c:a aac -disposition:a:0 0 -disposition:a:1 default {name}"
        ));
        studio.ok(&format!("asset add p --slot clip {name}"));
        for source in [name, "clip"] {
            for edit in ["audio extract p #", "video trim p # --duration 0.5", "video reframe p # --aspect 1:1"] {
                is_second(studio.edit(&format!("{} --slot {}", edit.replace('#', source), &edit[..5])));
            }
        }
        is_second(studio.render(&json!({ "aspect": "1:1", "scenes": [{ "id": "a", "video": { "slot": "clip" } }] })));
    }
}

#[test]
fn an_animated_webp_file_moves_for_every_verb() {
    let studio = Studio::new();
    let source = "color=red:s=64x64:r=10:d=0.8,format=rgb24,drawbox=c=blue:t=fill:enable='gte(n,4)'";
    studio.record(&format!("-f lavfi -i \"{source}\" -c:v libwebp_anim -lossless 1 sticker.webp"));
    let probe = studio.ok("probe sticker.webp");
    assert_eq!((&probe["format"], &probe["duration_s"]), (&json!("webp"), &json!(0.8)));
    for (at_s, color) in [(0.2, RED), (0.6, BLUE)] {
        for verb in ["look", "video frame p"] {
            Picture::open(&studio.ok(&format!("{verb} sticker.webp --at {at_s}"))["path"]).shows(0.5, 0.5, color);
        }
    }
    let frames = studio.edit("video concat p sticker.webp sticker.webp").thumbnails();
    for (eighth, color) in [(1, RED), (3, BLUE), (5, RED), (7, BLUE)] {
        frames[frames.len() * eighth / 8].shows(0.5, 0.5, color);
    }
    says(&studio.run("image convert p sticker.webp --format png").fails(2, "wrong_kind"), &["video frame"]);
    assert!(studio.names("../../.ralph/tmp").is_empty());
}
