use std::time::Duration;

use crate::support::media::*;
use crate::support::providers::*;
use crate::support::*;

#[test]
fn an_image_is_sent_with_its_options_and_logged_at_its_bill() {
    let (studio, providers) = Studio::online();
    std::fs::write(studio.dir.join("my mug.png"), pattern(300, 200, 1)).unwrap();
    let line = "generate image --project p --slot hero --prompt 'a mug' --ref 'my mug.png' --aspect 1:1 --negative text --note why";
    let made = studio.ok(line);
    assert_eq!(
        ["slot", "take", "gate", "cost_usd", "judge_cost_usd"].map(|name| made[name].clone()),
        [json!("hero"), json!(1), json!("pass"), json!(IMAGE_USD), json!(CHAT_USD)]
    );
    assert_eq!(Picture::open(&made["path"]).0.dimensions(), (288, 288));
    let sent = providers.last("/images");
    assert_eq!((&sent["model"], &sent["aspect_ratio"]), (&made["model"], &json!("1:1")));
    says(sent["prompt"].as_str().unwrap(), &["a mug", "Do not show: text"]);
    assert_eq!(
        image::load_from_memory(&data_url_bytes(&sent["input_references"][0]["image_url"]["url"])).unwrap().width(),
        300
    );
    let row = &studio.calls()[0];
    for name in [
        "timestamp",
        "provider",
        "endpoint",
        "kind",
        "slot",
        "input",
        "output",
        "latency_ms",
        "call_id",
        "take",
        "hash",
    ] {
        assert!(!row[name].is_null(), "{name}");
    }
    assert_eq!([&row["status"], &row["cost_source"], &row["note"]], ["ok", "billed", "why"]);
    assert!(row.to_string().len() < 1500);
    assert_eq!(studio.ok(line)["take"], 2);
    assert_eq!(lines(&studio.at("logs/user-assets.jsonl")).len(), 1);
}

#[test]
fn a_dry_run_of_any_kind_sends_and_writes_nothing() {
    let (studio, providers) = Studio::online();
    std::fs::write(studio.dir.join("talk.wav"), tone(36.0, 300.0)).unwrap();
    let before = studio.snapshot();
    let quotes = [
        ("image --prompt mug --model seedream --variants 3", 0.06),
        ("video --prompt mug --duration 4.2 --audio", 0.63),
        ("voiceover --text 0123456789 --voice v1", 0.0008),
        ("music --prompt keys --duration 20", 0.05),
        ("sfx --prompt bell --duration 5", 0.01),
        ("captions --audio talk.wav", 0.0022),
        ("text --prompt hiya --max-tokens 100", 0.0007515),
    ];
    for (line, usd) in quotes {
        assert_eq!(
            studio.ok(&format!("generate {line} --project p --slot s --dry-run"))["estimate_usd"],
            usd,
            "{line}"
        );
    }
    assert!(studio.snapshot() == before && providers.state().seen.is_empty());
}

#[test]
fn of_several_variants_the_best_that_passes_becomes_current() {
    let (studio, providers) = Studio::online();
    providers.state().holding = true;
    [[7, 7, 8], [9, 9, 9], [10, 10, 4]].into_iter().for_each(|scores| providers.next_scores(scores, ""));
    let child = studio.spawn("generate image p --slot a --prompt mug --variants 3 --seed 5");
    wait_until(|| providers.posts("/images").len() == 3);
    providers.state().holding = false;
    let made = Run::of(child).ok();
    assert_eq!((&made["score"], &made["current"], list(&made["variants"]).len()), (&json!(9.0), &json!(true), 3));
    let seeds: std::collections::HashSet<String> =
        providers.posts("/images").iter().map(|request| request.json()["seed"].to_string()).collect();
    assert_eq!(seeds.len(), 3);
    list(&made["variants"]).iter().for_each(|variant| drop(read(&variant["path"])));
    studio.assert_consistent();
}

#[test]
fn a_clip_gets_a_fitted_clean_first_frame_a_sold_length_and_no_sound() {
    let (studio, providers) = Studio::online();
    let mut photo = made(&pattern(900, 600, 3), "-i in", "out.jpg");
    photo.splice(2..2, *b"\xff\xfe\x00\x0cGPS-SECRET");
    std::fs::write(studio.dir.join("photo.jpg"), photo).unwrap();
    let clip = studio.ok("generate video p --slot c --prompt drift --duration 4.5 --model veo-lite --first-frame photo.jpg --last-frame photo.jpg");
    assert_eq!((&clip["gate"], &clip["duration_s"], &clip["cost_usd"]), (&json!("pass"), &json!(6.0), &json!(0.504)));
    let sent = providers.last("/videos");
    assert_eq!(
        ["duration", "generate_audio", "resolution", "aspect_ratio"].map(|name| sent[name].clone()),
        [json!(6), json!(false), json!("720p"), json!("9:16")]
    );
    assert_eq!(column(&sent["frame_images"], "frame_type"), json!(["first_frame", "last_frame"]));
    let frame = data_url_bytes(&sent["frame_images"][0]["image_url"]["url"]);
    assert!(!String::from_utf8_lossy(&frame).contains("GPS-SECRET"));
    assert_eq!(image::load_from_memory(&frame).unwrap().into_rgb8().dimensions(), (338, 600));
    let (asked, pictures) = question(&providers.last("/completions"));
    assert!(asked.contains("motion") && pictures == 6);
}

#[test]
fn a_request_past_a_models_limits_is_refused_before_paying() {
    let (studio, providers) = Studio::online();
    std::fs::write(studio.dir.join("a.png"), pattern(90, 160, 1)).unwrap();
    let before = studio.snapshot();
    let cases = [
        ("--duration 16", "15 s at most"),
        ("--duration 5 --resolution 4K", "only 720p"),
        ("--duration 5 --aspect 21:9", "no aspect 21:9"),
        ("--duration 5 --seed 1", "no seed"),
        ("--duration 5 --model wan --last-frame a.png", "no last frame"),
        ("--duration 5 --model runway/gen-4.5 --audio", "no sound"),
        ("--duration 6 --model minimax/hailuo-2.3", "only 16:9"),
    ];
    for (options, cause) in cases {
        says(&studio.run(&format!("generate video p --slot c --prompt x {options}")).fails(2, "over_limit"), &[cause]);
    }
    says(
        &studio.run("generate video p --slot c --prompt x --duration 5 --model klingg").fails(2, "unknown_model"),
        &["`kling`"],
    );
    studio.run("generate video p --slot c --prompt x --duration 5 --model seedream").fails(2, "wrong_model");
    assert!(studio.snapshot() == before && providers.posts("").is_empty());
}

#[test]
fn a_voiceover_has_word_timings_and_needs_a_chosen_voice() {
    let (studio, providers) = Studio::online();
    let line = "generate voiceover p --slot vo --text 'Hello there, baker.'";
    says(&studio.run(line).fails(2, "no_voice"), &["ralphy voice list"]);
    says(&studio.run(&format!("{line} --voice gone")).fails(3, "voice_not_found"), &["ralphy voice list"]);
    let spoken = studio.ok(&format!("{line} --voice v1 --stability 0.3 --speed 1.1"));
    assert_eq!(spoken["words"][1], json!({ "text": "there,", "start_s": 0.36, "end_s": 0.72 }));
    assert_eq!((&spoken["cost_usd"], &spoken["cost_source"]), (&json!(0.00152), &json!("estimated")));
    assert_eq!(providers.last("/v1/with-timestamps")["voice_settings"], json!({ "stability": 0.3, "speed": 1.1 }));
    studio.ok("config set voice v2");
    studio.ok(line);
    assert_eq!(providers.posts("/v2/with-timestamps").len(), 1);
}

#[test]
fn music_and_effects_are_bought_at_the_length_asked() {
    let (studio, providers) = Studio::online();
    near(number(&studio.ok("generate music p --slot m --prompt keys --duration 4")["duration_s"]), 4.0, 0.06);
    assert_eq!(
        providers.last("/music"),
        json!({ "prompt": "keys", "model_id": "music_v2_5", "force_instrumental": true, "music_length_ms": 4000 })
    );
    studio.ok("generate sfx p --slot bell --prompt bell --loop --prompt-influence 0.7");
    assert_eq!(providers.last("/sound-generation")["loop"], true);
    assert_eq!(studio.names("assets"), ["bell.mp3", "m.mp3"]);
}

#[test]
fn captions_come_from_the_voice_take_else_alignment_else_transcription() {
    let (studio, providers) = Studio::online();
    studio.ok("generate voiceover p --slot vo --voice v1 --text 'Fish & chips. Now <hot>.'");
    let free = studio.ok("generate captions p --audio vo");
    assert_eq!((&free["model"], &free["cost_usd"], providers.posts("").len()), (&json!("local/words"), &json!(0.0), 1));
    assert_eq!(
        read(&free["srt_path"]),
        b"1\n00:00:00,000 --> 00:00:00,780\nFish & chips.\n\n2\n00:00:00,840 --> 00:00:01,440\nNow <hot>.\n\n"
    );
    says(
        &String::from_utf8(read(&free["vtt_path"])).unwrap(),
        &["WEBVTT\n\n00:00:00.000 --> 00:00:00.780\nFish &amp; chips.", "&lt;hot&gt;"],
    );
    std::fs::write(studio.dir.join("talk.wav"), tone(3.0, 300.0)).unwrap();
    assert_eq!(studio.ok("generate captions p --audio talk.wav --text 'known words'")["model"], "forced-alignment");
    let heard = studio.ok("generate captions p --audio talk.wav --language en");
    assert_eq!((&heard["model"], &heard["word_count"]), (&json!("scribe_v2"), &json!(3)));
}

#[test]
fn long_audio_is_split_at_pauses_and_none_of_it_is_lost() {
    let (studio, providers) = Studio::online();
    let pause = |time: f64| (40.5..41.5).contains(&time) || (82.5..83.5).contains(&time);
    std::fs::write(
        studio.dir.join("talk.wav"),
        wav(120.0, |time| if pause(time) { 0.0 } else { 0.3 * (time * 2000.0).sin() }),
    )
    .unwrap();
    let heard = studio.ok("generate captions p --audio talk.wav --model whisper");
    assert_eq!((providers.posts("/transcriptions").len(), &heard["cost_usd"]), (3, &json!(0.012)));
    let words: Value = serde_json::from_slice(&read(&heard["path"])).unwrap();
    let restarts: Vec<f64> = list(&words)
        .iter()
        .filter(|word| word["text"] == "word0")
        .map(|word| number(&word["startMs"]) / 1000.0 - 0.1)
        .collect();
    assert!(pause(restarts[1]) && pause(restarts[2]), "{restarts:?}");
    assert!(number(&list(&words).last().unwrap()["endMs"]) > 118_500.0);
    studio.assert_consistent();
}

#[test]
fn parts_of_long_audio_that_were_paid_for_outlive_a_later_parts_failure() {
    let (studio, providers) = Studio::online();
    std::fs::write(studio.dir.join("talk.wav"), tone(120.0, 300.0)).unwrap();
    studio.ok("asset add p --slot talk talk.wav");
    let (line, sent) =
        ("generate captions p --audio talk --model whisper", || providers.posts("/transcriptions").len());
    for word in ["first", "second"] {
        let words = json!([{ "word": word, "start": 1.0, "end": 1.5 }]);
        providers.next(
            "/transcriptions",
            Reply::json(200, json!({ "words": words, "text": word, "usage": { "cost": 0.004 } })),
        );
        providers.next("/transcriptions", Reply::json(400, json!({ "error": { "code": 400, "message": "no" } })));
        assert_eq!(studio.run(line).code, 3);
    }
    std::fs::remove_file(studio.at("asset-manifest.json")).unwrap();
    let words: Value = serde_json::from_slice(&read(&studio.ok(line)["path"])).unwrap();
    assert_eq!((sent(), &studio.ok("cost p")["total_usd"]), (5, &json!(0.012)));
    assert_eq!(list(&column(&words, "text"))[..3], ["first", "second", "word0"]);
    for (word, part_s) in list(&words).iter().zip([0.0, 40.0, 80.0]) {
        near(number(&word["startMs"]) / 1000.0, part_s, 6.0);
    }
    // Once there is a take, asking again is asking for a new one.
    studio.ok(line);
    assert_eq!(sent(), 8);
    studio.assert_consistent();
}

#[test]
fn openrouter_alone_can_speak_and_its_late_bill_replaces_the_estimate() {
    let (mut studio, providers) = Studio::online();
    studio.set("ELEVENLABS_API_KEY", "");
    providers.next("/generation", Reply::json(200, json!({ "data": { "total_cost": 0.00001 } })));
    assert_eq!(
        studio.ok("generate voiceover p --slot vo --text 'Twenty letters, here' --model kokoro --voice af_bella")["cost_usd"],
        0.00001
    );
    assert_eq!(column(&studio.rows()[..2].into(), "cost_usd"), json!([0.0000124, -0.0000024]));
    // These voices send bare samples.
    let bare = studio.ok("generate voiceover p --slot vo --text 'Twenty letters, here' --model google/gemini-tts --voice Kore --max-usd 0.01");
    assert_eq!((&bare["duration_s"], &bare["cost_usd"]), (&json!(1.2), &json!(0.01)));
    studio.assert_consistent();
}

#[test]
fn text_is_held_to_its_schema() {
    let (studio, providers) = Studio::online();
    let line = r#"generate text p --prompt plan --schema '{"type":"object","required":["scenes"]}'"#;
    providers.next_answer("Here is the plan:\n```json\n{\"scenes\":[{\"text\":\"Hello\"}]}\n```\n");
    assert_eq!(studio.ok(line)["json"], json!({ "scenes": [{ "text": "Hello" }] }));
    providers.next("/completions", chat_reply("{\"scenes\":[{\"te", "length"));
    says(&studio.run(line).fails(3, "bad_reply"), &["cut off", "--max-tokens"]);
    providers.next_answer("{\"shots\":[]}");
    says(&studio.run(line).fails(3, "bad_reply"), &["breaks the schema"]);
    assert_eq!(column(&studio.calls().into(), "cost_usd"), json!([CHAT_USD, CHAT_USD, CHAT_USD]));
    assert_eq!((providers.posts("").len(), studio.names("assets").len()), (3, 1));
}

#[test]
fn voices_are_listed_cloned_and_designed() {
    let (studio, providers) = Studio::online();
    assert_eq!(column(&studio.ok("voice list")["voices"], "voice_id"), json!(["v1", "v2"]));
    std::fs::write(studio.dir.join("me.wav"), tone(2.0, 200.0)).unwrap();
    assert_eq!(studio.ok("voice clone --name Me --sample me.wav")["voice_id"], "cloned");
    assert!(providers.posts("/add")[0].part("files").starts_with(b"fLaC"));
    let design = "voice design --description 'A warm, unhurried baker'";
    let previews = studio.ok(&format!("{design} --max-usd 0.2"))["previews"].clone();
    assert_eq!((column(&previews, "preview_id"), read(&previews[1]["path"])), (json!(["A1", "B2"]), tone(1.0, 300.0)));
    assert_eq!(studio.ok(&format!("{design} --keep B2 --name Baker"))["voice_id"], "designed");
    assert_eq!(studio.ok("cost")["calls"], 3);
}

#[test]
fn fal_runs_a_clip_through_its_queue() {
    let (studio, providers) = Studio::unjudged();
    providers.state().job_time = Duration::from_millis(300);
    let clip = studio.ok("generate video p --slot c --prompt drift --duration 5 --model flux");
    assert_eq!(
        (&clip["duration_s"], &clip["cost_usd"], &clip["gate"]),
        (&json!(5.0), &json!(0.85), &json!("unscored"))
    );
    assert_eq!(providers.last("/fal/blackforestlabs/flux-3-max/text-to-video")["duration"], 5);
    providers.next("/status", Reply::json(200, json!({ "status": "COMPLETED", "error": "runner lost" })));
    (0..4).for_each(|_| {
        providers.next("/requests/1", Reply::json(500, json!({ "detail": "runner lost" })).header("retry-after", 0))
    });
    studio.ok("generate video p --slot c --prompt again --duration 5 --model flux");
    assert_eq!((providers.posts("").len(), studio.calls().len()), (3, 2));
}

#[test]
fn a_server_named_in_the_config_takes_text_pictures_and_speech() {
    let (studio, providers) = Studio::unjudged();
    studio.run("generate text --prompt hi --model box:small").fails(4, "unknown_provider");
    studio.ok(&format!("config set providers.box.base_url {}/compatible", providers.url()));
    assert_eq!(studio.ok("generate text p --prompt hi --model box:small:q4")["text"], "Hello");
    let request = providers.posts("/compatible/chat/completions").remove(0);
    assert!(request.json()["model"] == "small:q4" && !request.headers.contains_key("authorization"));
    studio.ok("generate image p --slot a --prompt mug --model box:painter");
    studio.ok("generate voiceover p --slot vo --text 'Twenty letters, here' --voice alto --model box:speaker");
    assert_eq!(studio.ok("generate captions p --audio vo --model box:ears")["word_count"], 1);
    studio.run("generate music p --slot m --prompt keys --model box:band").fails(2, "unsupported");
}

#[test]
fn the_keyless_models_make_real_takes() {
    let studio = Studio::new();
    let card = Picture::open(
        &studio.ok("generate image p --slot card --model local/card --prompt 'Baked at five' --aspect 16:9")["path"],
    );
    let [left, top, right, bottom] = card.bounds(|pixel| pixel == WHITE).unwrap();
    assert!(card.0.dimensions() == (2048, 1152) && left > 0.1 && right < 0.9 && top > 0.3 && bottom < 0.7);

    let bed = Video::open(
        &studio.ok("generate music p --slot bed --model local/bed --prompt '100 bpm' --duration 5")["path"],
    )
    .sound();
    assert_eq!(bed.0.len(), 5 * 48_000);
    assert!((bed.0[0][0] - bed.0[5 * 48_000 - 1][0]).abs() < 0.01);

    let spoken = studio.ok("generate voiceover p --slot vo --model local/voice --text 'One of the 2025 loaves. Go!'");
    assert_eq!(column(&spoken["words"], "text"), json!(["One", "of", "the", "2025", "loaves.", "Go!"]));
    let (sound, time) =
        (Video::open(&spoken["path"]).sound(), |word: usize, edge: &str| number(&spoken["words"][word][edge]));
    let peak = |span| sound.part(span).iter().map(|sample| sample[0].abs()).fold(0.0, f64::max);
    assert!(time(3, "end_s") - time(3, "start_s") > 0.9, "{}", spoken["words"]);
    assert!(
        peak(time(4, "end_s") + 0.02..time(5, "start_s") - 0.02) < 0.01
            && peak(time(5, "start_s")..time(5, "end_s")) > 0.1
    );
    assert_eq!(studio.ok("cost p")["total_usd"], 0.0);
    studio.assert_consistent();
}
