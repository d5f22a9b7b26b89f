use crate::support::media::*;
use crate::support::*;

fn stills(studio: &Studio) {
    studio.write("red.png", flat(90, 160, RED));
    studio.write("blue.png", flat(90, 160, BLUE));
}

#[test]
fn a_transition_belongs_to_the_next_scene_and_the_cut_is_the_sum_of_its_scenes() {
    let studio = Studio::new();
    stills(&studio);
    let scenes = json!([
        { "id": "a", "duration_s": 0.51, "image": { "file": "red.png" } },
        { "id": "b", "duration_s": 0.6, "image": { "file": "blue.png" }, "transition": { "type": "fade", "duration_s": 0.3 } },
        { "id": "c", "duration_s": 0.1, "image": { "file": "red.png" } },
        { "id": "d", "duration_s": 0.1, "image": { "file": "blue.png" }, "transition": { "type": "fade", "duration_s": 0.03 } },
    ]);
    let video = studio.render_with(&json!({ "scenes": scenes }), "");
    video.assert_on_spec();
    assert_eq!(
        (video.size(), video.frame_count(), video.path.clone()),
        ((1080, 1920), 39, studio.at("render/final.mp4"))
    );
    let frames = video.thumbnails();
    for (frame, color) in [(14, RED), (19, [128, 0, 128]), (24, BLUE), (32, BLUE), (33, RED), (38, BLUE)] {
        frames[frame].shows(0.5, 0.5, color);
    }
    assert!(video.sound().0.iter().all(|sample| sample[0].abs() < 1e-4));
}

#[test]
fn a_still_moves_evenly_by_fractions_of_a_pixel() {
    let studio = Studio::new();
    let stripe = image::RgbImage::from_fn(1152, 2048, |x, _| {
        [(255.0 * (-((f64::from(x) + 0.5 - 576.0) / 9.0).powi(2)).exp()) as u8; 3].into()
    });
    studio.write("stripe.png", png(&stripe));
    let motion = json!({ "from": [1.12, 0.5, 0.5], "to": [1.12, 0.53, 0.5] });
    let video = studio.render_with(
        &json!({ "scenes": [{ "id": "a", "duration_s": 0.4, "image": { "file": "stripe.png" }, "motion": motion }] }),
        "--quality high",
    );
    for (index, frame) in video.frames([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]).iter().enumerate() {
        let weights = (500..580).map(|x| (f64::from(x) + 0.5, f64::from(frame.0[(x, 900)][1])));
        let (moment, mass) =
            weights.fold((0.0, 0.0), |(moment, mass), (x, weight)| (moment + x * weight, mass + weight));
        near(moment / mass, 540.0 - 0.03 * 0.12 * 1080.0 * index as f64 / 11.0, 0.1);
    }
}

#[test]
fn a_scene_lasts_as_long_as_its_narration_its_share_its_clip_or_three_seconds() {
    let studio = Studio::new();
    studio.write("voice.wav", tone(1.0, 440.0));
    studio.ffmpeg("-f lavfi -i testsrc=s=64x64:d=2:r=25 -pix_fmt yuv420p clip.mp4");
    let frames = |scenario: Value| {
        studio.scenario(&scenario);
        column(&studio.ok("compose p --dry-run")["scenes"], "frames")
    };
    let scenes = json!([
        { "id": "a", "color": "red", "voiceover": { "file": "voice.wav" } },
        { "id": "b", "video": { "file": "clip.mp4" } },
        { "id": "c", "video": { "file": "clip.mp4", "start_s": 1, "speed": 2 } },
        { "id": "d", "color": "red" },
    ]);
    assert_eq!(frames(json!({ "scenes": scenes })), json!([39, 60, 15, 90]));
    let scenes = json!([{ "id": "a", "color": "red", "duration_s": 0.3 }, { "id": "b", "color": "red" }, { "id": "c", "color": "red" }]);
    assert_eq!(frames(json!({ "voiceover": { "file": "voice.wav" }, "scenes": scenes })), json!([9, 15, 15]));
    studio.scenario(
        &json!({ "scenes": [{ "id": "a", "color": "red", "duration_s": 0.8, "voiceover": { "file": "voice.wav" } }] }),
    );
    says(&studio.run("compose p").fails(2, "narration_too_long"), &["scenes[0].voiceover", "1.00 s", "0.80 s"]);
    assert!(studio.names("render").is_empty());
}

#[test]
fn missing_and_stale_takes_are_refused_all_at_once_and_no_model_is_called() {
    let (studio, providers) = Studio::unjudged();
    let scenario = |prompt: &str| json!({ "voice": "v1", "scenes": [{ "id": "a", "vo_text": "Hi there", "image": { "prompt": prompt } }] });
    studio.scenario(&scenario("a mug"));
    studio.ok("generate image p --slot a-bg --prompt 'my own wording'");
    assert_eq!(column(&studio.ok("status p")["slots"], "state"), json!(["missing", "fresh"]));
    studio.scenario(&scenario("a cup"));
    says(
        &studio.run("compose p").fails(2, "takes_not_ready"),
        &["`a-vo` is missing", "`a-bg` is stale", "ralphy make p"],
    );
    let draft = studio.ok("render p --draft --quality draft");
    assert_eq!((&draft["path"], &draft["stood_in"]), (&json!(studio.at("render/draft.mp4")), &json!(["a-vo", "a-bg"])));
    studio.ok("asset pick p --slot a-bg --take 1");
    assert_eq!((&studio.ok("status p")["slots"][1]["state"], providers.posts("").len()), (&json!("fresh"), 1));
}

#[test]
fn captions_follow_the_spoken_word_inside_the_safe_zone() {
    let studio = Studio::new();
    studio.write(
        "words.json",
        r#"[{"text":"Fresh","startMs":200,"endMs":600},{"text":"bread","startMs":600,"endMs":1000}]"#,
    );
    let title = json!({ "text": "A title that is long enough to need wrapping", "duration_s": 0.6 });
    let scenario = json!({ "captions": { "file": "words.json" }, "scenes": [{ "id": "a", "duration_s": 1.5, "color": "blue", "title": title }] });
    let [opening, first, second, after] = studio.render(&scenario).frames([0, 14, 26, 44]);
    let ([left, _, right, bottom], [next, ..]) = (first.bounds_of(GOLD), second.bounds_of(GOLD));
    assert!(left > 0.2 && right <= next && bottom < 1450.0 / 1920.0);
    let [left, top, right, bottom] = opening.bounds_of(WHITE);
    assert!(left > 0.11 && right < 0.89 && top > 220.0 / 1920.0 && bottom < 0.4 && opening.count(GOLD) == 0);
    assert_eq!(after.count(WHITE) + after.count(GOLD), 0);
}

#[test]
fn a_recording_with_known_words_is_captioned_from_its_pauses() {
    let studio = Studio::new();
    studio.write(
        "voice.wav",
        wav(3.0, |time| if (0.5..1.0).contains(&time) || time > 2.0 { 0.3 * (time * 2500.0).sin() } else { 0.0 }),
    );
    studio.scenario(&json!({ "scenes": [{ "id": "a", "color": "blue", "vo_text": "Wait. Here it comes.", "voiceover": { "file": "voice.wav" } }] }));
    let layers = studio.ok("compose p --dry-run")["layers"].clone();
    assert_eq!(
        (column(&layers, "shows"), column(&layers, "start_s")),
        (json!(["Wait.", "Here it comes."]), json!([0.5, 2.0]))
    );
}

#[test]
fn earlier_cuts_are_kept_and_an_unchanged_one_is_not_made_again() {
    let studio = Studio::new();
    for color in ["red", "blue", "blue", "red"] {
        studio.render(&json!({ "scenes": [{ "id": "a", "duration_s": 0.2, "color": color }] }));
    }
    assert_eq!(studio.names("render"), [".cuts", "preview.mp4", "preview.v1.mp4", "preview.v2.mp4"]);
    Video::open(&json!(studio.at("render/preview.v2.mp4"))).frame(0).shows(0.5, 0.5, BLUE);
}

#[test]
fn a_clips_sound_plays_unless_the_scene_is_narrated() {
    let studio = Studio::new();
    studio.write("voice.wav", tone(0.9, 1000.0));
    studio.ffmpeg("-f lavfi -i testsrc=s=64x64:d=1 -f lavfi -i sine=300:d=1 -pix_fmt yuv420p clip.mp4");
    let narrated = |id: &str, video: Value| json!({ "id": id, "duration_s": 1, "video": video, "voiceover": { "file": "voice.wav" } });
    let scenes = json!([
        { "id": "a", "video": { "file": "clip.mp4" } },
        narrated("b", json!({ "file": "clip.mp4" })),
        narrated("c", json!({ "file": "clip.mp4", "gain_db": 0 })),
    ]);
    let sound = studio.render(&json!({ "scenes": scenes })).sound();
    let [alone, muted, under] = [0.2, 1.2, 2.2].map(|start| sound.level(300.0, 0, start..start + 0.5));
    assert!(alone > -20.0 && muted < -60.0 && (alone - 14.0..alone - 6.0).contains(&under), "{alone} {muted} {under}");
}
