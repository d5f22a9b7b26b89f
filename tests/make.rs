use std::time::Duration;

use crate::support::media::*;
use crate::support::providers::*;
use crate::support::*;

/// A still that becomes a clip, and a still, both narrated, over music.
pub fn ad() -> Value {
    json!({
        "aspect": "1:1", "fps": 24, "voice": "v1", "style": "warm light",
        "music": { "prompt": "soft keys" },
        "scenes": [
            { "id": "a", "vo_text": "Fresh bread.", "image": { "prompt": "a loaf" }, "video": { "prompt": "steam rises" } },
            { "id": "b", "vo_text": "Come by.", "image": { "prompt": "a shop door" } },
        ],
    })
}

fn bought(report: &Value) -> Vec<&str> {
    list(&report["takes"])
        .iter()
        .filter(|take| take["action"] == "generated")
        .map(|take| take["slot"].as_str().unwrap())
        .collect()
}

#[test]
fn own_photos_and_clips_with_generated_stills_voice_and_music_become_one_cut() {
    let (studio, providers) = Studio::online();
    studio.write("product.png", pattern(300, 300, 1));
    studio.write("shop.png", flat(400, 300, GREEN));
    studio.ffmpeg("-f lavfi -i color=red:s=320x180:d=1 street.mp4");
    studio.scenario(&json!({
        "voice": "v1", "style": "35 mm film", "slots": { "product": { "file": "product.png" } }, "music": { "prompt": "lo-fi", "gain_db": -6 },
        "scenes": [
            { "id": "scene-01", "role": "hook", "vo_text": "Baked at five.", "title": { "text": "At five", "duration_s": 1 }, "image": { "prompt": "a croissant", "refs": ["product"] } },
            { "id": "scene-02", "duration_s": 0.5, "image": { "file": "shop.png" }, "transition": { "type": "fade", "duration_s": 0.3 } },
            { "id": "scene-03", "video": { "file": "street.mp4" } },
        ],
    }));
    let made = studio.ok("make p");
    assert_eq!(
        (&made["path"], &made["cost_usd"]),
        (&json!(studio.at("render/final.mp4")), &studio.ok("cost p")["total_usd"])
    );
    let video = Video::open(&made["path"]);
    video.assert_on_spec();
    let [spoken, shop, street] = video.frames([10, 47, 70]);
    assert!(video.frame_count() == 34 + 15 + 30 && spoken.count(GOLD) > 500);
    shop.shows(0.5, 0.5, GREEN);
    street.shows(0.5, 0.5, RED);
    let image = providers.last("/images");
    assert_eq!(
        (&image["prompt"], list(&image["input_references"]).len()),
        (&json!("a croissant\n\nStyle: 35 mm film"), 1)
    );
    assert_eq!(providers.last("/music")["music_length_ms"], 5000);
    says(&question(&providers.last("/completions")).0, &["Baked at five.", "identity"]);
    assert_eq!(studio.ok("eval p")["gate"], "pass");
    studio.assert_consistent();
}

#[test]
fn a_draft_needs_no_key_and_its_stand_ins_never_become_current() {
    let studio = Studio::new();
    studio.scenario(&ad());
    let draft = studio.ok("make p --draft");
    assert_eq!((&draft["path"], &draft["cost_usd"]), (&json!(studio.at("render/draft.mp4")), &json!(0.0)));
    let video = Video::open(&draft["path"]);
    video.assert_on_spec();
    assert!(video.loudness().0 > -15.0 && video.frame(8).count(WHITE) > 2000);
    assert!(
        list(&studio.ok("asset list p")["takes"])
            .iter()
            .all(|take| take["current"] == false && take["stand_in"] == true)
    );
    assert_eq!(studio.ok("make p --draft")["takes"], json!([]));
    studio.run("compose p").fails(2, "takes_not_ready");
    says(&studio.run("make p").fails(4, "key_missing"), &["OPENROUTER_API_KEY", "ELEVENLABS_API_KEY"]);
}

#[test]
fn an_edit_buys_only_what_it_changes_and_undoing_it_is_free() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&ad());
    assert_eq!(bought(&studio.ok("make p")), ["a-vo", "a-bg", "a-clip", "b-vo", "b-bg", "music-bed"]);
    let seen = providers.state().seen.len();
    studio.ok("config set models.image seedream");
    assert_eq!((&studio.ok("make p")["scenes_rendered"], providers.state().seen.len()), (&json!(0), seen));
    studio.ok("scenario set p a.vo_text 'Warm bread.'");
    assert_eq!(bought(&studio.ok("make p")), ["a-vo"]);
    studio.ok("scenario set p a.image.prompt 'a bun'");
    assert_eq!(
        column(&studio.ok("status p")["slots"], "state"),
        json!(["fresh", "stale", "stale", "fresh", "fresh", "fresh"])
    );
    assert_eq!(bought(&studio.ok("make p")), ["a-bg", "a-clip"]);
    studio.scenario(&ad());
    assert_eq!(studio.ok("make p --dry-run")["estimate_usd"], 0.0);
    let undone = studio.ok("make p");
    assert_eq!(
        (&undone["cost_usd"], &undone["scenes_rendered"], providers.posts("").len()),
        (&json!(0.0), &json!(0), 9)
    );
    studio.ok("scenario set p a.vo_text 'A line that is much too long for a clip of just three seconds.'");
    assert_eq!(column(&studio.ok("make p --dry-run")["calls"], "slot"), json!(["a-vo", "a-clip", "music-bed"]));
    assert_eq!(
        (bought(&studio.ok("make p")), &providers.last("/videos")["duration"]),
        (vec!["a-vo", "a-clip"], &json!(5))
    );
}

#[test]
fn nothing_is_bought_unless_every_key_and_voice_is_there_and_the_total_fits() {
    let (mut studio, providers) = Studio::online();
    studio.scenario(&ad());
    let before = studio.snapshot();
    let quote = studio.ok("make p --dry-run");
    assert!(studio.snapshot() == before && providers.state().seen.is_empty());
    near(
        list(&quote["calls"]).iter().map(|call| number(&call["estimate_usd"])).sum(),
        number(&quote["estimate_usd"]),
        1e-9,
    );
    assert!(list(&quote["calls"]).iter().all(|call| call["why"] == "missing" && call["model"].is_string()));
    studio.ok("budget set p --usd 0.3");
    studio.run("make p").fails(6, "over_cap");
    studio.ok("budget set p --usd 5");
    studio.ok("scenario set p b.voice gone");
    studio.run("make p").fails(3, "voice_not_found");
    studio.set("ELEVENLABS_API_KEY", "");
    studio.run("make p").fails(4, "key_missing");
    assert!(providers.posts("").is_empty());
}

#[test]
fn makes_at_once_and_other_projects_buy_nothing_twice() {
    let (studio, providers) = Studio::unjudged();
    providers.state().call_time = Duration::from_millis(200);
    studio.scenario(&ad());
    studio.ok("project create --id q");
    studio.write("../q/scenario.json", ad().to_string());
    let children = ["p", "p", "q"].map(|project| studio.spawn(&format!("make {project}")));
    let spent: f64 = children.map(|child| number(&Run::of(child).ok()["cost_usd"])).iter().sum();
    assert_eq!(providers.posts("").len(), 6);
    near(spent, number(&studio.ok("cost")["total_usd"]), 1e-9);
    studio.assert_consistent();
    std::fs::remove_dir_all(studio.at("")).unwrap();
    assert_eq!(studio.ok("make q")["cost_usd"], 0.0);
}

#[test]
fn a_failure_stops_only_what_depends_on_it() {
    let (studio, providers) = Studio::unjudged();
    let mut scenario = ad();
    scenario["scenes"][1] = json!({ "id": "b", "vo_text": "Come by.", "color": "red" });
    studio.scenario(&scenario);
    providers.next("/images", Reply::json(403, json!({ "error": { "message": "flagged" } })));
    let run = studio.run("make p");
    run.fails(3, "moderation");
    assert_eq!(
        (bought(&run.json()), column(&run.json()["left"], "slot")),
        (vec!["a-vo", "b-vo", "music-bed"], json!(["a-bg", "a-clip"]))
    );
    assert_eq!(bought(&studio.ok("make p")), ["a-bg", "a-clip"]);
}

#[test]
fn work_can_stop_at_stills_at_one_scene_or_at_a_time_limit() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&ad());
    assert_eq!(bought(&studio.ok("make p --scene b")), ["b-vo", "b-bg"]);
    assert_eq!(bought(&studio.ok("make p --until stills")), ["a-bg"]);
    studio.ok("asset reject p --slot a-bg --note 'the crust is burnt'");
    assert_eq!(studio.ok("status p")["slots"][1]["state"], "rejected");
    providers.state().job_time = Duration::from_secs(9999);
    let child = studio.spawn("make p");
    wait_until(|| providers.state().jobs.first().is_some_and(|job| job.polls > 0));
    interrupt(&child);
    Run::of(child).fails(130, "interrupted");
    says(providers.last("/images")["prompt"].as_str().unwrap(), &["the crust is burnt"]);
    assert_eq!(
        studio.calls().iter().find(|row| row["slot"] == "a-bg" && row["take"] == 2).unwrap()["hash"],
        studio.manifest()["slots"]["a-bg"]["takes"][1]["hash"]
    );
    assert_eq!(studio.ok("status p")["slots"][2]["state"], "running");
    studio.run("make p --timeout 1").fails(7, "still_running");
    providers.state().job_time = Duration::ZERO;
    studio.ok("make p");
    assert_eq!(providers.posts("/videos").len(), 1);
    studio.assert_consistent();
}

#[test]
fn a_take_that_was_added_by_hand_is_replaced_only_with_redo() {
    let (studio, _providers) = Studio::unjudged();
    studio.write("own.png", flat(64, 64, GREEN));
    studio.scenario(
        &json!({ "aspect": "1:1", "scenes": [{ "id": "a", "duration_s": 0.2, "image": { "prompt": "a loaf" } }] }),
    );
    studio.ok("asset add p --slot a-bg workspace/projects/p/own.png");
    studio.ok("scenario set p a.image.prompt 'a bun'");
    Video::open(&studio.ok("make p")["path"]).frame(0).shows(0.5, 0.5, GREEN);
    assert_eq!(bought(&studio.ok("make p --redo a-bg")), ["a-bg"]);
    studio.run("make p --redo a-bgg").fails(2, "not_found");
}

#[test]
fn a_job_for_an_older_request_neither_hides_the_new_ones_price_nor_holds_it_up() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&json!({ "scenes": [{ "id": "s", "video": { "prompt": "drift", "duration_s": 3 } }] }));
    providers.state().job_time = Duration::from_secs(9999);
    studio.ok("generate video p --slot s-clip --prompt reworded --duration 3 --no-wait");
    assert_eq!(studio.ok("make p --dry-run")["calls"][0]["action"], "wait");
    studio.ok("scenario set p s.video.prompt 'Shrek drifts'");
    assert_eq!(studio.run("make p --dry-run").json()["estimate_usd"], 0.252);
    studio.run("make p").fails(5, "gate_refused");
}

#[test]
fn a_moved_project_finds_its_own_takes_under_a_new_scene_name() {
    let (studio, _providers) = Studio::unjudged();
    studio.scenario(
        &json!({ "aspect": "1:1", "scenes": [{ "id": "a", "duration_s": 0.2, "image": { "prompt": "a loaf" } }] }),
    );
    studio.ok("make p --until stills");
    std::fs::rename(studio.at(""), studio.dir.join("workspace/projects/moved")).unwrap();
    studio.ok("scenario set moved a.id b");
    assert_eq!(studio.ok("make moved --until stills")["takes"][0]["action"], "reused");
}

#[test]
fn a_draft_stretches_to_its_stand_in_voice() {
    let studio = Studio::new();
    let scenes = json!([{ "id": "a", "duration_s": 0.5, "color": "red" }]);
    studio.scenario(&json!({ "aspect": "1:1", "voiceover": { "text": "Rather longer than that." }, "scenes": scenes }));
    assert!(number(&studio.ok("make p --draft")["duration_s"]) > 1.0);
}
