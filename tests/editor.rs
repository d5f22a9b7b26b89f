use crate::support::media::*;
use crate::support::*;

/// Landscape: red on the left, green in the middle, blue on the right.
fn tricolour(studio: &Studio) {
    studio.write(
        "wide.png",
        png(&image::RgbImage::from_fn(960, 480, |x, _| [RED, GREEN, BLUE][x as usize / 320].into())),
    );
}

fn frame(studio: &Studio, scenario: &Value, seconds: f64) -> Picture {
    studio.scenario(scenario);
    Picture::open(&studio.ok(&format!("compose p --quality draft --frame {seconds}"))["path"])
}

fn scene(fields: Value) -> Value {
    let mut scene = json!({ "id": "a", "duration_s": 2 });
    scene.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({ "scenes": [scene] })
}

#[test]
fn pictures_cover_are_contained_or_sit_on_their_own_blur() {
    let studio = Studio::new();
    tricolour(&studio);
    let image = json!({ "file": "wide.png" });
    frame(&studio, &scene(json!({ "image": image })), 0.0).shows(0.02, 0.02, GREEN);
    frame(&studio, &scene(json!({ "image": image, "focus": [0.9, 0.5] })), 0.0).shows(0.02, 0.5, BLUE);
    let contained = frame(&studio, &scene(json!({ "image": image, "fit": "contain", "color": "white" })), 0.0);
    [(0.1, 0.5, RED), (0.9, 0.5, BLUE), (0.5, 0.3, WHITE)]
        .into_iter()
        .for_each(|(x, y, color)| contained.shows(x, y, color));
    let blurred = frame(&studio, &scene(json!({ "image": image, "fit": "blur" })), 0.0);
    blurred.shows(0.1, 0.5, RED);
    blurred.shows(0.5, 0.1, [24, 147, 49]);
    let gradient = frame(&studio, &scene(json!({ "color": ["red", "blue"] })), 0.0);
    [(0.0, 0.0, RED), (0.5, 0.5, [128, 0, 128]), (0.999, 0.999, BLUE)]
        .into_iter()
        .for_each(|(x, y, color)| gradient.shows(x, y, color));
}

#[test]
fn a_split_screen_stacks_along_the_longer_side() {
    let studio = Studio::new();
    tricolour(&studio);
    studio.ffmpeg("-f lavfi -i color=white:s=64x64:d=1 clip.mp4");
    let mut scenario =
        scene(json!({ "split": [{ "image": { "file": "wide.png" } }, { "video": { "file": "clip.mp4" } }] }));
    let tall = frame(&studio, &scenario, 0.0);
    [(0.5, 0.25, GREEN), (0.5, 0.499, BLACK), (0.5, 0.75, WHITE)]
        .into_iter()
        .for_each(|(x, y, color)| tall.shows(x, y, color));
    scenario["aspect"] = json!("16:9");
    let wide = frame(&studio, &scenario, 0.0);
    [(0.25, 0.5, GREEN), (0.75, 0.5, WHITE)].into_iter().for_each(|(x, y, color)| wide.shows(x, y, color));
}

#[test]
fn moves_go_the_way_that_they_are_named() {
    let studio = Studio::new();
    let dot = |x: u32, y: u32| if x.abs_diff(1080) < 216 && y.abs_diff(1920) < 216 { WHITE } else { BLACK };
    studio.write("dot.png", png(&image::RgbImage::from_fn(2160, 3840, |x, y| dot(x, y).into())));
    let place = |motion: &Value, seconds: f64| {
        let [left, top, right, bottom] =
            frame(&studio, &scene(json!({ "image": { "file": "dot.png" }, "motion": motion })), seconds)
                .bounds_of(WHITE);
        [(left + right) / 2.0, (top + bottom) / 2.0, (right - left) / 0.2]
    };
    for (name, axis, sign) in [("pan-left", 0, 1.0), ("pan-down", 1, -1.0), ("zoom-in", 2, 1.0), ("zoom-out", 2, -1.0)]
    {
        assert!((place(&json!(name), 2.0)[axis] - place(&json!(name), 0.0)[axis]) * sign > 0.04, "{name}");
    }
    let punch = json!({ "type": "punch-in", "at_s": 1 });
    near(place(&punch, 0.9)[2], 1.0, 0.03);
    near(place(&punch, 1.4)[2], 1.2, 0.03);
    near(place(&json!({ "from": [1, 0.5, 0.5], "to": [4, 0.5, 0.5], "easing": "ease-in" }), 1.0)[2], 1.39, 0.04);
    assert!((place(&json!("shake"), 0.07)[0] - place(&json!("shake"), 0.27)[0]).abs() > 0.005);
}

#[test]
fn a_clip_starts_where_asked_and_plays_at_its_speed() {
    let studio = Studio::new();
    studio.ffmpeg("-f lavfi -i \"color=black:s=64x64:r=30:d=4,drawbox=c=white:t=fill:enable='gte(t,2)'\" -f lavfi -i \"aevalsrc='0.4*sin(4000*t)*gte(t,2)':d=4\" clip.mp4");
    let video =
        studio.render(&json!({ "scenes": [{ "id": "a", "video": { "file": "clip.mp4", "start_s": 1, "speed": 2 } }] }));
    let first_white = video.thumbnails().iter().position(|frame| frame.at(0.5, 0.5)[0] > 128);
    assert_eq!((video.frame_count(), first_white), (45, Some(15)));
    near(video.sound().onsets()[0], 0.5, 0.04);
    assert!(video.sound().level(4000.0 / std::f64::consts::TAU, 0, 0.8..1.2) > -20.0);
}

#[test]
fn each_transition_is_halfway_in_its_middle() {
    let studio = Studio::new();
    let purple = [128, 0, 128];
    let cases = [
        (json!({ "type": "dip", "color": "white" }), [WHITE, WHITE]),
        (json!({ "type": "slide" }), [RED, BLUE]),
        (json!({ "type": "slide", "direction": "down" }), [BLUE, RED]),
        (json!({ "type": "wipe", "direction": "right" }), [BLUE, RED]),
        (json!({ "type": "zoom" }), [purple, purple]),
        (json!({ "type": "whip" }), [RED, BLUE]),
    ];
    for (mut transition, [start, end]) in cases {
        transition["duration_s"] = json!(0.3);
        let scenes = json!([{ "id": "a", "duration_s": 1, "color": "red" }, { "id": "b", "color": "blue", "transition": transition }]);
        let middle = frame(&studio, &json!({ "scenes": scenes }), 34.0 / 30.0);
        middle.shows(0.2, 0.2, start);
        middle.shows(0.8, 0.8, end);
        assert!(transition["type"] != "whip" || close(middle.at(0.53, 0.5), [80, 0, 175], 15));
    }
}

#[test]
fn overlays_appear_on_time_in_place_and_with_their_look() {
    let studio = Studio::new();
    studio.write("logo.svg", r##"<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle cx="10" cy="10" r="10" fill="#20c040"/></svg>"##);
    studio.ffmpeg("-f lavfi -i color=red:s=160x90:d=1 inset.mp4");
    let overlays = json!([
        { "text": "$4", "box": "#ffd60a", "start_s": 0.5, "duration_s": 1, "enter": "slide", "position": "bottom" },
        { "image": { "file": "logo.svg" }, "position": "top-left", "width": 0.3 },
        { "video": { "file": "inset.mp4" }, "position": [0.5, 0.5], "width": 0.5, "enter": "fade" },
    ]);
    let video = studio.render(&scene(json!({ "color": "blue", "overlays": overlays })));
    let [opening, fading, sliding, shown, gone] = video.frames([0, 3, 17, 30, 46]);
    assert!(opening.count(GOLD) == 0 && gone.count(GOLD) == 0);
    near(shown.bounds_of(GOLD)[3], 1450.0 / 1920.0, 0.003);
    assert!(
        sliding.bounds(|[red, green, _]| red > 150 && green > 130 && green < 230).unwrap()[3]
            > shown.bounds_of(GOLD)[3] + 0.005
    );
    let [left, top, right, _] = shown.bounds_of(GREEN);
    assert!(
        (left - 60.0 / 1080.0).abs() < 0.006
            && (top - 220.0 / 1920.0).abs() < 0.004
            && (right - left - 0.3).abs() < 0.01
    );
    shown.shows(left + 0.01, top + 0.005, BLUE);
    fading.shows(0.5, 0.5, [113, 0, 142]);
    gone.shows(0.5, 0.5, RED);

    let bar = scene(json!({ "color": "blue", "overlays": [{ "progress": true }] }));
    near(frame(&studio, &bar, 1.0).bounds_of(GOLD)[2], 0.515, 0.015);
}

#[test]
fn what_is_anchored_to_a_word_follows_a_new_take() {
    let (studio, _providers) = Studio::unjudged();
    studio.write("tick.wav", tone(0.2, 3000.0));
    let scenario = |line: &str, word: &str| {
        let (overlays, sfx) = (json!([{ "text": "$4", "word": word }]), json!([{ "file": "tick.wav", "word": word }]));
        json!({ "voice": "v1", "aspect": "1:1", "captions": false, "scenes": [{ "id": "a", "color": "blue", "vo_text": line, "overlays": overlays, "sfx": sfx }] })
    };
    for (line, letters_before) in [("Only four dollars.", 5.0), ("Just today: Four dollars!", 12.0)] {
        studio.scenario(&scenario(line, "four dollars"));
        let (video, at) = (Video::open(&studio.ok("make p")["path"]), letters_before * providers::SECONDS_A_LETTER);
        near(number(&studio.ok("compose p --dry-run")["layers"][0]["start_s"]), at, 0.02);
        assert!(
            video.sound().level(3000.0, 0, at + 0.04..at + 0.16)
                > video.sound().level(3000.0, 0, at - 0.16..at - 0.04) + 30.0
        );
    }
    studio.scenario(&scenario("Only five dollars.", "fove"));
    says(&studio.run("make p").fails(2, "bad_field"), &["overlays[0]", "`five`"]);
    assert_eq!(studio.calls().len(), 2);
}

#[test]
fn each_caption_style_marks_the_spoken_word_its_own_way() {
    let studio = Studio::new();
    let words = ["hhh", "hhh", "hhh"]
        .iter()
        .zip(0..)
        .map(|(text, at)| json!({ "text": text, "startMs": at * 600, "endMs": at * 600 + 600 }));
    studio.write("words.json", Value::from_iter(words).to_string());
    let shot = |mut captions: Value| {
        captions["file"] = json!("words.json");
        let mut scenario = scene(json!({ "color": "#208080" }));
        scenario["captions"] = captions;
        frame(&studio, &scenario, 1.15)
    };
    let gold_share =
        |picture: &Picture| picture.count(GOLD) as f64 / (picture.count(GOLD) + picture.count(WHITE)) as f64;
    let width = |picture: &Picture| picture.bounds_of(WHITE)[2] - picture.bounds_of(WHITE)[0];
    let [pop, karaoke, one, boxed, pill, typed, minimal] =
        ["pop", "karaoke", "one-word", "boxed", "pill", "typewriter", "minimal"]
            .map(|style| shot(json!({ "style": style })));
    near(gold_share(&pop), 0.33, 0.1);
    near(gold_share(&karaoke), 0.66, 0.1);
    assert!(one.count(GOLD) == 0 && width(&one) < 0.3);
    assert!(boxed.count([19, 34, 37]) > 5000 && boxed.count(GOLD) > 100);
    assert!(pill.count([109, 61, 245]) > 800);
    assert!(minimal.count(GOLD) == 0 && width(&typed) < 0.75 * width(&minimal));

    let own = shot(json!({ "color": "red", "highlight": "blue", "position": "top", "case": "upper", "size": 50 }));
    assert!(own.bounds_of(BLUE)[3] < 0.2 && own.count(RED) > 100);
    assert_eq!(gold_share(&shot(json!({ "emphasis": ["HHH"], "emphasis_color": "white" }))), 0.0);
}

#[test]
fn pages_break_at_phrases_and_safe_zones_follow_the_platform() {
    let studio = Studio::new();
    let text = "We start at five, before the sun. Then the doors open and the line goes round the block.";
    studio.write("line.json", json!([{ "text": text, "startMs": 0, "endMs": 6000 }]).to_string());
    let mut scenario = json!({ "captions": { "file": "line.json", "box": "white" }, "scenes": [{ "id": "a", "color": "blue", "duration_s": 6 }] });
    studio.scenario(&scenario);
    let pages = column(&studio.ok("compose p --dry-run")["layers"], "shows");
    assert_eq!(list(&pages)[..2], ["We start at five,", "before the sun."]);
    assert!(list(&pages).iter().all(|page| !page.as_str().unwrap().ends_with(" the")), "{pages}");
    for (platform, bottom) in [("reels", 1450.0), ("tiktok", 1500.0), ("shorts", 1520.0)] {
        scenario["platform"] = json!(platform);
        near(frame(&studio, &scenario, 0.5).bounds_of(WHITE)[3] * 1920.0, bottom, 5.0);
    }
}

#[test]
fn short_music_loops_without_a_click_or_a_hole_and_fades_out() {
    let studio = Studio::new();
    studio.write("music.wav", wav(1.3, |time| if time < 1.0 { 0.4 * (time * 701.0).cos() } else { 0.0 }));
    studio.ffmpeg(
        "-f lavfi -i testsrc=s=64x64:d=1 -f lavfi -i \"aevalsrc='0.4*cos(701*t)':d=1\" -pix_fmt yuv420p clip.mp4",
    );
    let looped = json!({ "music": { "file": "music.wav", "fade_out_s": 1 }, "scenes": [{ "id": "a", "color": "red", "duration_s": 4 }] });
    let sound = studio.render(&looped).sound();
    let peak = |start: f64| sound.part(start..start + 0.1).iter().map(|sample| sample[0].abs()).fold(0.0, f64::max);
    assert!(sound.sharpest_step(0.0..4.0) < 0.02 && (1..29).all(|tenth| peak(f64::from(tenth) / 10.0) > 0.2));
    assert!(peak(3.85) < peak(2.5) / 5.0);
    let clips = ["a", "b", "c"].map(|id| json!({ "id": id, "duration_s": 0.43, "video": { "file": "clip.mp4" } }));
    assert!(studio.render(&json!({ "scenes": clips })).sound().sharpest_step(0.0..1.29) < 0.02);
}

#[test]
fn the_same_takes_come_in_every_shape_rate_and_quality() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&json!({ "scenes": [{ "id": "a", "duration_s": 0.2, "image": { "prompt": "a mug" } }, { "id": "b", "duration_s": 0.4, "color": "red" }] }));
    let made = Video::open(&studio.ok("make p")["path"]);
    says(made.probe["format"]["tags"]["comment"].as_str().unwrap(), &["AI-generated"]);
    let cuts = studio.ok("compose p --aspect 9:16,4:5,1:1,16:9")["cuts"].clone();
    let videos: Vec<Video> = list(&cuts).iter().map(|cut| Video::open(&cut["path"])).collect();
    assert_eq!(
        videos.iter().map(Video::size).collect::<Vec<_>>(),
        [(1080, 1920), (1080, 1350), (1080, 1080), (1920, 1080)]
    );
    assert!(videos[1].path.ends_with("final-4x5.mp4") && providers.posts("").len() == 1);
    videos.iter().for_each(Video::assert_on_spec);
    for (fps, frames) in [(24, 15), (25, 15), (60, 36)] {
        let video = Video::open(
            &studio.ok(&format!("compose p --fps {fps} --quality draft --aspect 4:5 --out 'out/my {fps}.mp4'"))["path"],
        );
        video.assert_on_spec();
        assert_eq!(
            (video.frame_count(), &video.probe["streams"][0]["r_frame_rate"]),
            (frames, &json!(format!("{fps}/1")))
        );
    }
    Video::open(&studio.ok("compose p --quality high --aspect 1:1")["path"]).assert_on_spec();
    let alone = Video::open(&studio.ok("compose p --scene b")["path"]);
    assert_eq!(alone.frame_count(), 12);
    alone.frame(0).shows(0.5, 0.5, RED);
    assert!(studio.render(&scene(json!({ "color": "red" }))).probe["format"]["tags"]["comment"].is_null());
}

#[test]
fn a_hardware_encoder_is_used_only_if_one_works() {
    let mut studio = Studio::new();
    studio.scenario(&json!({ "scenes": [{ "id": "a", "duration_s": 0.2, "color": "red" }] }));
    let listing = "case \"$*\" in *-encoders*) echo ' h264_qsv h264_nvenc '; exit;; *h264_qsv*) exit 1;; esac";
    studio.shim("ffmpeg", &format!("{listing}\ncase \"$*\" in *h264_nvenc*) exit 1;; esac"));
    studio.run("compose p --hardware").fails(4, "no_hardware_encoder");
    // x264 plays the part of the hardware.
    studio.shim(
        "ffmpeg",
        &format!(
            "{listing}\nfor word; do shift; [ \"$word\" = h264_nvenc ] && word=libx264; set -- \"$@\" \"$word\"; done"
        ),
    );
    let video = Video::open(&studio.ok("compose p --hardware")["path"]);
    video.assert_on_spec();
    assert_eq!(video.probe["streams"][0]["has_b_frames"], 0);
}

#[test]
fn text_keeps_its_own_spacing_and_its_words_their_order() {
    let studio = Studio::new();
    let entries = [("100円です ありがとう", 0, 400), ("Wait ... what? Go.", 1000, 4000), ("Stop.", 1800, 2000)];
    let entries = entries.map(|(text, start, end)| json!({ "text": text, "startMs": start, "endMs": end }));
    studio.write("words.json", json!(entries).to_string());
    let mut scenario = scene(json!({ "color": "blue", "title": "3つのコツ 入門" }));
    scenario["captions"] = json!({ "file": "words.json" });
    studio.scenario(&scenario);
    let shown = column(&studio.ok("compose p --dry-run")["layers"], "shows");
    assert_eq!(shown, json!(["3つのコツ 入門", "100円です ありがとう", "Wait ...", "what?", "Go.", "Stop."]));
    scenario["captions"]["style"] = json!("one-word");
    studio.render(&scenario).assert_on_spec();
}

#[test]
fn transparency_is_respected_by_outlines_and_by_the_blurred_fill() {
    let studio = Studio::new();
    studio.write("logo.svg", r#"<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle cx="10" cy="10" r="10" fill="red"/></svg>"#);
    let logo = json!({ "image": { "file": "logo.svg" }, "position": [0.5, 0.5], "width": 0.5, "outline": true });
    let outlined = frame(&studio, &scene(json!({ "color": "blue", "overlays": [logo] })), 1.0);
    [(0.5, 0.5, RED), (0.27, 0.37, BLUE)].into_iter().for_each(|(x, y, color)| outlined.shows(x, y, color));
    assert!(outlined.bounds_of(WHITE)[0] < 0.25);
    frame(&studio, &scene(json!({ "image": { "file": "logo.svg" }, "fit": "blur" })), 0.0).shows(
        0.5,
        0.15,
        [195, 0, 0],
    );
}

#[test]
fn a_take_is_levelled_as_a_whole_and_a_noise_floor_stays_silent() {
    let studio = Studio::new();
    let clip = |name: &str, level: &str| {
        studio.ffmpeg(&format!(
            "-f lavfi -i testsrc=s=64x64:d=2 -f lavfi -i \"aevalsrc='{level}*sin(2*PI*500*t)':d=2\" {name}"
        ))
    };
    clip("talk.mp4", "if(lt(t,1),0.2,0.02)");
    clip("hiss.mp4", "0.0007");
    let scenes = [0, 1].map(|start| json!({ "id": format!("s{start}"), "duration_s": 1, "video": { "file": "talk.mp4", "start_s": start } }));
    let sound = studio.render(&json!({ "scenes": scenes })).sound();
    near(sound.level(500.0, 0, 0.2..0.8) - sound.level(500.0, 0, 1.2..1.8), 20.0, 1.0);
    assert!(studio.render(&scene(json!({ "video": { "file": "hiss.mp4" } }))).loudness().0 < -60.0);
}
