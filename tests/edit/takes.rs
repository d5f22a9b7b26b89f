//! What an edit leaves in the project: its row, its standing with the scenario, its words and its mark.

use super::{all_near, flashes};
use crate::support::media::*;
use crate::support::*;

/// When each caption of the cut starts, with its text.
fn pages(studio: &Studio) -> (Value, Vec<f64>) {
    let layers = studio.ok("compose p --dry-run")["layers"].clone();
    (column(&layers, "shows"), list(&column(&layers, "start_s")).iter().map(number).collect())
}

#[test]
fn an_edit_is_a_new_take_logged_with_its_inputs_and_parameters() {
    let studio = Studio::new();
    studio.put("My Song.wav", tone(2.0, 440.0));
    let first = studio.ok("audio trim p 'My Song.wav' --start 0.5 --note intro");
    assert_eq!([&first["slot"], &first["take"], &first["cost_usd"]], [&json!("my-song"), &json!(1), &json!(0.0)]);
    let kept = read(&first["path"]);
    assert_eq!(studio.ok("audio trim p my-song --end 1")["take"], 2);
    assert_eq!(studio.ok("audio concat p my-song@1 my-song")["duration_s"], 2.5);
    assert!(std::fs::read(studio.at("assets/my-song.v1.wav")).unwrap() == kept);

    let rows: Vec<Value> = studio.rows().into_iter().filter(|row| row["event"] == "add").collect();
    let (input, hash) = (&rows[0]["input"], blake3::hash(&tone(2.0, 440.0)).to_hex()[..32].to_owned());
    assert_eq!(
        (&input["edit"], &input["parameters"], &rows[0]["note"]),
        (&json!("audio trim"), &json!({ "start": 0.5 }), &json!("intro"))
    );
    assert_eq!((&input["inputs"][0]["file"], &input["inputs"][0]["hash"]), (&json!("My Song.wav"), &json!(hash)));
    assert_eq!(column(&rows[2]["input"]["inputs"], "hash"), json!([rows[0]["hash"], rows[1]["hash"]]));
    assert!(!json!(rows).to_string().contains(studio.dir.to_str().unwrap()));

    studio.put("dot.png", flat(8, 8, RED));
    says(&studio.run("image convert p dot.png --format jpg --slot my-song").fails(2, "wrong_kind"), &["--slot"]);
    studio.assert_consistent();
    studio.write("assets/my-song.wav", tone(1.0, 100.0));
    studio.run("audio trim p my-song --end 0.5").fails(2, "damaged_take");
}

#[test]
fn an_edited_voice_keeps_its_words_and_is_bought_again_only_when_the_script_changes() {
    let (studio, _providers) = Studio::unjudged();
    let scenario = |line: &str| json!({ "voice": "v", "captions": "one-word", "scenes": [{ "id": "a", "color": "red", "vo_text": line }] });
    studio.scenario(&scenario("Early birds catch worms"));
    studio.ok("generate voiceover p --slot a-vo --text 'Early birds catch worms'");
    let (_, before) = pages(&studio);
    studio.ok(&format!("audio trim p a-vo --start {}", before[1]));
    studio.ok("video speed p a-vo --factor 0.5");
    let (words, after) = pages(&studio);
    assert_eq!(words, json!(["BIRDS", "CATCH", "WORMS"]));
    all_near(&after, &before[1..].iter().map(|start| (start - before[1]) * 2.0).collect::<Vec<_>>(), 0.07);

    assert_eq!(studio.ok("make p --dry-run")["estimate_usd"], 0.0);
    let cut = Video::open(&studio.ok("compose p --quality draft")["path"]);
    says(cut.probe["format"]["tags"]["comment"].as_str().unwrap(), &["AI-generated"]);
    studio.scenario(&scenario("Late owls"));
    says(&studio.run("compose p").fails(2, "takes_not_ready"), &["`a-vo` is stale"]);
}

#[test]
fn a_clips_transcript_follows_it_and_is_not_bought_again() {
    let (studio, _providers) = Studio::unjudged();
    studio.ffmpeg(&format!("{} talk.mp4", flashes(4.1, "90x160", "30", 48_000)));
    let scenes = json!([{ "id": "a", "video": { "file": "talk.mp4" } }]);
    studio.scenario(&json!({ "captions": { "audio": "a-clip", "style": "one-word" }, "scenes": scenes }));
    // This copies the clip in.
    studio.run("compose p").fails(2, "takes_not_ready");
    assert!(number(&studio.ok("make p --dry-run")["estimate_usd"]) > 0.0);
    studio.ok("generate captions p --audio a-clip --slot captions");
    studio.ok("video trim p a-clip --start 1 --end 3");
    studio.ok("video reframe p a-clip --size 64x64");
    assert_eq!(studio.ok("make p --dry-run")["estimate_usd"], 0.0);
    assert_eq!(pages(&studio), (json!(["WORD1", "WORD2"]), vec![0.1, 1.1]));

    // Into another slot, the source's captions stay as they are; an earlier take has its own.
    assert_eq!(studio.ok("video concat p a-clip a-clip@1 --slot both")["captions"], "both-captions");
    let starts: Vec<f64> = studio.captions("both-captions").iter().map(|word| word.1).collect();
    assert_eq!(starts, [100.0, 1100.0, 2100.0, 3100.0, 4100.0, 5100.0]);
    assert_eq!(pages(&studio).1, [0.1, 1.1]);
    studio.assert_consistent();
}

#[test]
fn captions_added_by_hand_follow_their_clip_and_a_correction_wins() {
    let studio = Studio::new();
    studio.record(&format!("{} talk.mp4", flashes(2.0, "64x64", "30", 48_000)));
    let correct = |text: &str| {
        studio.put("talk.srt", format!("1\n00:00:01,000 --> 00:00:01,400\n{text}\n"));
        studio.ok("asset add p --slot talk-captions talk.srt");
    };
    studio.ok("asset add p --slot talk talk.mp4");
    correct("Helo");
    studio.ok("video trim p talk --start 0.2");
    assert_eq!(studio.captions("talk-captions"), [("Helo".into(), 800.0, 1200.0)]);
    correct("Hello");
    studio.ok("video speed p talk --factor 2");
    assert_eq!(studio.captions("talk-captions"), [("Hello".into(), 500.0, 700.0)]);
}

#[test]
fn what_is_made_from_generated_material_counts_as_generated() {
    let (studio, _providers) = Studio::unjudged();
    studio.record("-f lavfi -i color=red:s=90x160:d=0.5 own.mp4");
    let is_marked = |video: &Video| video.probe["format"]["tags"]["comment"].is_string();
    let cut_of = |field: &str, slot: &str| {
        studio.render(&json!({ "scenes": [{ "id": "a", "duration_s": 0.2, field: { "slot": slot } }] }))
    };
    assert!(!is_marked(&studio.edit("video mute p own.mp4")) && !is_marked(&cut_of("video", "own")));

    studio.put("copy.png", read(&studio.ok("generate image p --slot art --prompt waves")["path"]));
    studio.ok("image crop p copy.png --aspect 1:1");
    studio.ok("image convert p copy --format jpg --slot twice");
    let cut = cut_of("image", "twice");
    assert!(is_marked(&cut));
    // The mark in a cut's tags is enough, wherever the file has been.
    studio.put("posted.mp4", std::fs::read(&cut.path).unwrap());
    assert!(
        is_marked(&studio.edit("video concat p own posted.mp4")) && is_marked(&studio.edit("video mute p posted.mp4"))
    );
    studio.ok("asset add p --slot again posted.mp4");
    assert!(is_marked(&cut_of("video", "again")));
}

#[test]
fn an_interrupted_or_failed_edit_leaves_nothing() {
    let mut studio = Studio::new();
    studio.record("-f lavfi -i color=s=64x64:d=1 clip.mp4");
    let started = studio.dir.join("started");
    studio.shim("ffmpeg", &format!("touch '{}'; while echo progress=continue; do sleep 0.05; done", started.display()));
    let edit = studio.spawn("video optimize p clip.mp4");
    wait_until(|| started.exists());
    interrupt(&edit);
    Run::of(edit).fails(130, "interrupted");
    studio.shim("ffmpeg", "echo 'Error writing trailer: No space left on device' >&2; exit 0");
    studio.run("video mute p clip.mp4").fails(4, "disk_full");
    assert!(studio.rows().is_empty() && studio.names("../../.ralph/tmp").is_empty());
}
