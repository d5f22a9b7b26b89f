//! Files as phones, browsers and editors really make them.

use image::codecs::jpeg::JpegEncoder;
use image::{ImageEncoder, RgbImage};

use crate::support::media::*;
use crate::support::*;

fn showing(files: &[(&str, &str)], seconds: f64) -> Value {
    let scenes = files.iter().enumerate().map(
        |(index, (field, file))| json!({ "id": format!("s{index}"), "duration_s": seconds, *field: { "file": file } }),
    );
    json!({ "scenes": scenes.collect::<Value>() })
}

fn jpeg(picture: &RgbImage, prepare: impl FnOnce(&mut JpegEncoder<&mut Vec<u8>>)) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut bytes, 95);
    prepare(&mut encoder);
    picture.write_with_encoder(encoder).unwrap();
    bytes
}

#[test]
fn stills_of_any_depth_size_profile_or_name_keep_their_colour() {
    let studio = Studio::new();
    studio.write("green.png", flat(180, 320, GREEN));
    studio.write("odd.png", flat(181, 319, GREEN));
    studio.write("dot.png", flat(1, 1, GREEN));
    studio.write("really-jpeg.png", jpeg(&RgbImage::from_pixel(180, 320, GREEN.into()), |_| {}));
    studio.write("cmyk.jpg", include_bytes!("fixtures/cmyk-red.jpg"));
    let wide_gamut = moxcms::ColorProfile::new_display_p3().encode().unwrap();
    studio.write(
        "p3.jpg",
        jpeg(&RgbImage::from_pixel(180, 320, [93, 189, 83].into()), |encoder| {
            encoder.set_icc_profile(wide_gamut).unwrap()
        }),
    );
    image::ImageBuffer::from_pixel(180, 320, image::Luma([32_896_u16])).save(studio.at("grey16.png")).unwrap();
    let cases = [
        ("green.png", GREEN),
        ("odd.png", GREEN),
        ("dot.png", GREEN),
        ("really-jpeg.png", GREEN),
        ("p3.jpg", GREEN),
        ("cmyk.jpg", RED),
        ("grey16.png", [128; 3]),
    ];
    let video = studio.render(&showing(&cases.map(|(file, _)| ("image", file)), 0.2));
    video.assert_on_spec();
    video.thumbnails().iter().step_by(6).zip(cases).for_each(|(frame, (_, color))| frame.shows(0.5, 0.5, color));
    assert!(studio.at("assets/s3-bg.jpg").exists());
}

#[test]
fn a_photo_is_turned_upright_before_it_is_cropped() {
    let studio = Studio::new();
    // Wider than the frame, so that the focus has to pick the right end of the stored picture.
    let upright = RgbImage::from_fn(360, 320, |x, y| {
        if x >= 180 {
            GREEN
        } else if y < 160 {
            RED
        } else {
            BLUE
        }
        .into()
    });
    for exif in 1..=8_u8 {
        let undo = image::metadata::Orientation::from_exif([1, 2, 3, 4, 5, 8, 7, 6][usize::from(exif) - 1]).unwrap();
        let mut stored = image::DynamicImage::from(upright.clone());
        stored.apply_orientation(undo);
        let tag = [&b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"[..], &[exif], &[0; 6]].concat();
        studio.write(
            &format!("{exif}.jpg"),
            jpeg(&stored.into_rgb8(), |encoder| encoder.set_exif_metadata(tag).unwrap()),
        );
    }
    let scenes = (1..=8).map(|exif| json!({ "id": format!("s{exif}"), "duration_s": 0.2, "image": { "file": format!("{exif}.jpg") }, "focus": [0, 0.5] }));
    for frame in studio.render(&json!({ "scenes": scenes.collect::<Value>() })).thumbnails() {
        frame.shows(0.8, 0.1, RED);
        frame.shows(0.1, 0.9, BLUE);
    }
}

#[test]
fn what_is_not_usable_media_is_refused_by_name_and_leaves_nothing() {
    let studio = Studio::new();
    let clip = made(&[], "-f lavfi -i testsrc2=s=180x320:d=4 -movflags +faststart", "out.mp4");
    let memo = made(&[], "-f lavfi -i sine=d=2 -movflags +faststart", "out.m4a");
    let index_last = made(&memo, "-i in -c copy", "out.m4a");
    // With the end of a thumbnail among its tags.
    let photo = jpeg(&RgbImage::from_fn(64, 64, |x, y| [(x * y) as u8; 3].into()), |encoder| {
        encoder.set_exif_metadata(b"\xff\xda\0\x02\xff\xd9".into()).unwrap()
    });
    let cases: [(&str, &[u8], &str, &str); 11] = [
        ("half.jpg", &photo[..photo.len() / 2], "bad_media", "cut short"),
        ("half.m4a", &memo[..memo.len() / 2], "bad_media", "cut short"),
        ("most.m4a", &index_last[..index_last.len() - 200], "bad_media", "cut short"),
        ("favicon.png", &made(&flat(16, 16, RED), "-i in", "out.ico"), "bad_media", "(ICO)"),
        ("photo.heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic\0\0\0\x08meta", "bad_media", "HEIC"),
        ("page.png", b"<!DOCTYPE html><title>Link expired</title>", "bad_media", "Link expired"),
        ("error.mp3", br#"{"detail":"quota exceeded"}"#, "bad_media", "quota exceeded"),
        ("bare.wav", &tone(1.0, 1000.0)[44..], "bad_media", "does not decode"),
        ("half.mp4", &clip[..clip.len() / 2], "bad_media", "cut short"),
        ("empty.jpg", b"", "bad_media", "empty"),
        ("list.mp4", b"#EXTM3U\n#EXTINF:1,\nother.mp4\n", "bad_media", "text"),
    ];
    for (name, bytes, code, cause) in cases {
        std::fs::write(studio.dir.join(name), bytes).unwrap();
        let before = studio.snapshot();
        says(&studio.run(&format!("asset add p --slot a {name}")).fails(2, code), &[name, cause]);
        assert!(studio.snapshot() == before, "{name}");
    }
}

#[test]
fn an_animation_given_as_a_picture_keeps_moving() {
    let studio = Studio::new();
    let source = "color=red:s=18x32:r=10:d=0.4,format=rgb24,drawbox=c=blue:t=fill:enable='gte(n,2)'";
    let outputs = "a.gif -f apng my%20dog.png -c:v libwebp_anim -lossless 1 a.webp";
    studio.ffmpeg(&format!("-f lavfi -i \"{source}\" {outputs}"));
    let frames =
        studio.render(&showing(&["a.gif", "my%20dog.png", "a.webp"].map(|file| ("image", file)), 0.8)).thumbnails();
    for (index, frame) in frames.iter().skip(3).step_by(6).enumerate() {
        frame.shows(0.5, 0.5, if index % 2 == 0 { RED } else { BLUE });
    }
}

#[test]
fn clips_are_turned_squared_converted_and_flattened() {
    let studio = Studio::new();
    studio.write("green.png", flat(180, 320, GREEN));
    let sideways = made(&[], "-f lavfi -i color=blue:s=320x180:d=1,drawbox=w=160:h=180:c=red:t=fill", "out.mp4");
    studio.write("rotated.mp4", turned(sideways));
    studio
        .ffmpeg("-f lavfi -i color=black:s=180x320:d=1,drawbox=50:120:80:80:white:fill,scale=90:320,setsar=2 sar.mp4");
    studio.ffmpeg("-f lavfi -i color=magenta@0:s=180x320:d=1,format=yuva420p,drawbox=50:120:80:80:white:fill:replace=1 -c:v libvpx-vp9 alpha.webm");
    studio.ffmpeg("-loop 1 -i green.png -t 1 -pix_fmt yuv420p untagged.mp4");
    studio.ffmpeg("-loop 1 -i green.png -t 1 -pix_fmt yuvj420p full.mov");
    studio.ffmpeg("-loop 1 -i green.png -t 1 -c:v png rgb.mov");
    studio.write("hlg.mov", hdr_green(false));
    let mut scenario = showing(
        &["rotated.mp4", "sar.mp4", "alpha.webm", "untagged.mp4", "full.mov", "rgb.mov", "hlg.mov"]
            .map(|file| ("video", file)),
        0.2,
    );
    scenario["scenes"][2]["color"] = json!("blue");
    let video = studio.render(&scenario);
    video.assert_on_spec();
    let [rotated, squeezed, clear, untagged, full, rgb, hdr] = video.frames([3, 9, 15, 21, 27, 33, 39]);
    rotated.shows(0.1, 0.1, BLUE);
    rotated.shows(0.9, 0.9, RED);
    let [left, top, right, bottom] = squeezed.bounds_of(WHITE);
    near((right - left) * 9.0 / ((bottom - top) * 16.0), 1.0, 0.03);
    clear.shows(0.5, 0.5, WHITE);
    clear.shows(0.1, 0.1, BLUE);
    assert_eq!(clear.count([255, 0, 255]), 0);
    [untagged, full, rgb].iter().for_each(|frame| frame.shows(0.5, 0.5, GREEN));
    let [red, green, _] = hdr.at(0.5, 0.5).map(f64::from);
    assert!(green > 150.0 && red < 0.35 * green, "{red} {green}");
}

#[test]
fn a_variable_frame_rate_stays_in_step_with_its_sound() {
    let studio = Studio::new();
    let picture = "color=black:s=180x320:r=30:d=3,drawbox=c=white:t=fill:enable='between(t,2,2.19)',select='lt(t,1)+not(mod(n,6))'";
    studio.ffmpeg(&format!("-f lavfi -i \"{picture}\" -f lavfi -i \"aevalsrc='0.5*sin(5500*t)*between(t,2,2.2)':d=3\" -fps_mode vfr -bf 0 vfr.mp4"));
    let video = studio.render(&showing(&[("video", "vfr.mp4")], 3.0));
    assert_eq!(video.thumbnails().iter().position(|frame| frame.at(0.5, 0.5)[0] > 128), Some(60));
    near(video.sound().onsets()[0], 2.0, 0.033);
}

#[test]
fn a_short_mute_clip_holds_under_its_narration_and_awkward_names_are_only_names() {
    let studio = Studio::named("it's a, [folder]: #1? 猫 %d");
    studio.write("voice.wav", tone(3.0, 440.0));
    let names = ["it's a clip.mp4", "take:2.mp4", "-intro.mp4", "a,b;[c].mp4", "клип 猫.mp4"];
    names.iter().for_each(|name| studio.write(name, made(&[], "-f lavfi -i color=red:s=180x320:d=1", "out.mp4")));
    let mut scenario = showing(&names.map(|name| ("video", name)), 0.2);
    scenario["scenes"][0] = json!({ "id": "s0", "video": { "file": names[0] }, "vo_text": "100% {\\b1} 'quoted', [in]; a:b", "voiceover": { "file": "voice.wav" } });
    let video = studio.render(&scenario);
    video.assert_on_spec();
    video.thumbnails().iter().for_each(|frame| frame.shows(0.5, 0.2, RED));
    assert!(video.sound().level(440.0, 0, 2.8..2.98) > -20.0 && video.frame(20).count(WHITE) > 200);
}

#[test]
fn music_outlasts_the_voice_sits_under_it_and_keeps_its_sides() {
    let studio = Studio::new();
    studio.write("voice.wav", tone(1.0, 1000.0));
    studio.write("cover.png", flat(64, 64, GREEN));
    let sides = "aevalsrc='0.3*sin(2*PI*220*t)|0.3*sin(2*PI*330*t)':d=3:s=44100";
    studio.ffmpeg(&format!(
        "-f lavfi -i \"{sides}\" -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic music.mp3"
    ));
    near(number(&studio.ok("asset add p --slot song workspace/projects/p/music.mp3")["duration_s"]), 3.0, 0.03);
    let scenes = json!([{ "id": "a", "duration_s": 3, "color": "red", "voiceover": { "file": "voice.wav" } }]);
    let video = studio.render(&json!({ "music": { "slot": "song", "fade_out_s": 0 }, "scenes": scenes }));
    video.assert_on_spec();
    let sound = video.sound();
    let open = sound.level(220.0, 0, 2.3..2.7);
    assert!(sound.level(220.0, 0, 0.2..0.8) < open - 6.0 && sound.level(220.0, 0, 2.85..2.99) > open - 1.0);
    assert!(sound.level(330.0, 0, 2.3..2.7) < open - 30.0 && sound.level(330.0, 1, 2.3..2.7) > open - 1.0);
}

#[test]
fn sharp_transients_stay_under_the_ceiling_in_the_delivered_file() {
    let studio = Studio::new();
    studio.ffmpeg("-f lavfi -i \"aevalsrc='0.15*sin(2*PI*200*t)+0.8*sgn(random(0)-0.5)*lt(mod(t,0.25),0.01)':d=3:s=48000\" peaky.wav");
    studio
        .render(&json!({ "music": { "file": "peaky.wav" }, "scenes": [{ "id": "a", "color": "red" }] }))
        .assert_on_spec();
}

#[test]
fn an_mp3_with_no_length_header_is_measured_by_decoding() {
    let studio = Studio::new();
    studio.ffmpeg("-f lavfi -i \"aevalsrc='0.3*(random(0)-0.5)*gte(t,1)':d=2.9:s=44100\" -q:a 0 -write_xing 0 vbr.mp3");
    studio.scenario(&json!({ "scenes": [{ "id": "a", "color": "red", "voiceover": { "file": "vbr.mp3" } }] }));
    near(number(&studio.ok("compose p --dry-run")["duration_s"]), 2.95 + 0.3, 0.06);
}

#[test]
fn twenty_short_scenes_do_not_drift() {
    let studio = Studio::new();
    studio.write("tick.wav", wav(0.52, |time| if time < 0.05 { 0.5 * (time * 6283.0).sin() } else { 0.0 }));
    let scenes = (0..20).map(|n| json!({ "id": format!("s{n}"), "color": if n % 2 == 0 { "red" } else { "blue" }, "voiceover": { "file": "tick.wav" } }));
    let video = studio.render(&json!({ "scenes": scenes.collect::<Value>() }));
    video.assert_on_spec();
    let (frames, ticks) = (video.thumbnails(), video.sound().onsets());
    let cuts: Vec<usize> =
        (1..frames.len()).filter(|at| !close(frames[*at].at(0.5, 0.5), frames[at - 1].at(0.5, 0.5), 50)).collect();
    assert_eq!((cuts.len(), ticks.len()), (19, 20));
    cuts.iter().zip(&ticks[1..]).for_each(|(cut, tick)| near(*tick, *cut as f64 / 30.0, 0.003));
}

fn captioned(studio: &Studio, subtitles: impl AsRef<[u8]>) {
    studio.write("captions.srt", subtitles);
    studio.scenario(&json!({ "captions": { "file": "captions.srt", "style": "minimal" }, "scenes": [{ "id": "a", "color": "blue" }] }));
}

#[test]
fn every_script_is_drawn_inside_the_frame_or_its_font_is_asked_for() {
    let studio = Studio::new();
    let shot = |line: &str| {
        captioned(&studio, format!("1\n00:00:00,000 --> 00:00:03,000\n{line}\n"));
        Picture::open(&studio.ok("compose p --frame 0.1")["path"])
    };
    let lines = [
        "今天我们一起来看看怎样用一部手机拍出好看又清楚的竖屏短视频",
        "วันนี้อากาศดีมากเราไปเที่ยวทะเลกันเถอะ",
        "Доброе утро",
        "Rindfleischetikettierungsüberwachungsaufgabenübertragungsgesetz",
    ];
    for line in lines {
        let [left, _, right, _] = shot(line).bounds_of(WHITE);
        assert!(left > 0.1 && right < 0.9 && right - left > 0.25, "{line}");
    }
    assert!(shot("Yes 🎉").bounds(|[red, _, blue]| red > 200 && blue < 80).is_some());
    // Right to left, the tall alif comes first and so stands at the right; joined, the rest is one stroke.
    let arabic = shot("اببببب");
    let [left, top, right, _] = arabic.bounds_of(WHITE);
    let inked = |x: u32, rows: std::ops::Range<u32>| rows.into_iter().any(|y| close(arabic.0[(x, y)].0, WHITE, 40));
    let (left, right, top) = ((left * 1080.0) as u32, (right * 1080.0) as u32, (top * 1920.0) as u32);
    assert!(
        (right - 12..right).any(|x| inked(x, top..top + 4)) && (left + 2..right - 30).all(|x| inked(x, 1200..1500))
    );

    captioned(&studio, "1\n00:00:00,000 --> 00:00:03,000\nAh \u{10FFF0}\n");
    says(&studio.run("compose p").fails(4, "font_missing"), &["U+10FFF0", "install"]);
}

#[test]
fn untidy_subtitles_give_the_same_cues() {
    let studio = Studio::new();
    let untidy = "\u{FEFF}1\r\n00:00:00,000 --> 00:00:01,500\r\n<i>First</i>\r\n\r\n\r\n2\r\n00:00:01.000 --> 00:00:02,000\r\n<font color=\"red\">Second</font>\r\n\r\n3\r\n00:00:02,000 --> 00:00:03,000\r\n{\\an8}1 &lt; 3";
    let vtt = "WEBVTT - title\n\nNOTE a remark\n\nintro\n00:00.000 --> 00:01.000 line:90%\n<v Ann>First\n\n00:01.000 --> 00:02.000\nSecond\n\n00:02.000 --> 00:03.000\n1 < 3\n";
    let utf16: Vec<u8> = untidy.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        untidy.into(),
        vtt.into(),
        utf16,
        untidy.replace("\r\n", "\r").into_bytes(),
        untidy.replace("\r\n\r\n", "\r\n").into_bytes(),
    ] {
        captioned(&studio, bytes);
        let layers = studio.ok("compose p --dry-run")["layers"].clone();
        assert_eq!(
            ["shows", "start_s", "end_s"].map(|name| column(&layers, name)),
            [json!(["First", "Second", "1 < 3"]), json!([0.0, 1.0, 2.0]), json!([1.0, 2.0, 3.0])]
        );
    }
    captioned(&studio, "1\n00:00:00,000 --> soon\nHello\n");
    says(&studio.run("compose p").fails(2, "bad_captions"), &["captions.srt", "line 2"]);
}

#[test]
fn a_clip_that_changes_size_on_the_way_stays_in_step() {
    let studio = Studio::new();
    studio.ffmpeg("-f lavfi -i color=red:s=180x320:d=1:r=30 -c:v libvpx a.webm");
    studio.ffmpeg(
        "-f lavfi -i \"color=blue:s=90x160:d=1:r=30,drawbox=c=white:t=fill:enable='gte(t,0.5)'\" -c:v libvpx b.webm",
    );
    studio.write("list.txt", "file a.webm\nfile b.webm\n");
    studio.ffmpeg("-f concat -i list.txt -c copy call.webm");
    let frames = studio.render(&showing(&[("video", "call.webm")], 2.0)).thumbnails();
    [(28, RED), (31, BLUE), (43, BLUE), (46, WHITE)]
        .into_iter()
        .for_each(|(at, color)| frames[at].shows(0.9, 0.9, color));
}
