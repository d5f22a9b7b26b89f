use crate::support::media::*;
use crate::support::providers::*;
use crate::support::*;

const IMAGE: &str = "generate image p --slot a --prompt mug";

#[test]
fn a_blank_take_is_kept_with_its_cost_and_no_judge_is_paid_to_see_it() {
    let (studio, providers) = Studio::online();
    studio.ok(IMAGE);
    providers.next_image(&flat(288, 512, BLACK));
    let run = studio.run(IMAGE);
    run.fails(5, "gate_refused");
    let (report, finding) = (run.json(), run.json()["findings"][0].clone());
    assert_eq!(
        (&report["gate"], &report["current"], &report["cost_usd"]),
        (&json!("fail"), &json!(false), &json!(IMAGE_USD))
    );
    assert_eq!((&finding["code"], &finding["slot"], &finding["measured"]), (&json!("blank"), &json!("a"), &json!(0.0)));
    assert_eq!(
        (studio.names("assets"), providers.posts("/completions").len()),
        (vec!["a.png".into(), "a.v2.png".into()], 1)
    );
    assert_eq!(studio.ok(finding["fix"].as_str().unwrap().trim_start_matches("ralphy "))["take"], 3);
    studio.assert_consistent();
}

#[test]
fn the_judge_passes_a_mean_of_seven_with_no_axis_under_five() {
    let (studio, providers) = Studio::online();
    for (index, (scores, code)) in
        [([7, 7, 7], None), ([5, 8, 8], None), ([10, 10, 4], Some("low_composition")), ([7, 7, 6], Some("low_score"))]
            .into_iter()
            .enumerate()
    {
        providers.next_scores(scores, "closer");
        let run = studio.run(&format!("generate image p --slot s{index} --prompt mug"));
        assert_eq!((run.code, run.json()["findings"][0]["code"].as_str()), (if code.is_some() { 5 } else { 0 }, code));
    }
    let asked = providers.last("/completions");
    assert_eq!(
        (&asked["provider"]["require_parameters"], &asked["response_format"]["json_schema"]["strict"]),
        (&json!(true), &json!(true))
    );
    assert_eq!(
        studio.ok("cost p --by kind")["groups"][1],
        json!({ "kind": "judge", "total_usd": 0.0028, "calls": 4, "unpriced_calls": 0 })
    );
}

#[test]
fn a_judge_that_is_down_or_talks_nonsense_leaves_the_take_unscored() {
    let (studio, providers) = Studio::online();
    let replies = [
        Reply::json(500, json!({})),
        chat_reply("Looks great!", "stop"),
        chat_reply(r#"{"fidelity":11,"clarity":9,"composition":9,"notes":""}"#, "stop"),
    ];
    for reply in replies {
        providers.next("/completions", reply);
        let take = studio.ok(IMAGE);
        assert_eq!((&take["gate"], &take["current"]), (&json!("unscored"), &json!(true)));
    }
    providers.next("/completions", Reply::hang_up());
    studio.run("asset score p --slot a").fails(3, "unscored");
    assert_eq!(studio.ok("asset score p --slot a")["score"], 8.0);
    providers.next_scores([3, 3, 3], "wrong thing");
    studio.run("asset score p --slot a").fails(5, "gate_refused");
    assert_eq!((&studio.manifest()["slots"]["a"]["take"], providers.posts("/images").len()), (&Value::Null, 3));
    studio.assert_consistent();
}

#[test]
fn after_two_failures_the_same_request_is_refused_before_paying() {
    let (studio, providers) = Studio::online();
    studio.scenario(
        &json!({ "aspect": "1:1", "scenes": [{ "id": "s", "duration_s": 0.2, "image": { "prompt": "mug" } }] }),
    );
    (0..2).for_each(|_| providers.next_scores([2, 8, 8], "show the handle"));
    studio.run("make p").fails(5, "gate_refused");
    says(providers.last("/images")["prompt"].as_str().unwrap(), &["mug", "show the handle"]);
    for line in ["make p", "generate image p --slot s-bg --prompt mug"] {
        says(
            &studio.run(line).fails(5, "failed_twice"),
            &["another model", "better reference", "another shot", "asset pick p --slot s-bg --take 2"],
        );
    }
    assert_eq!(providers.posts("/images").len(), 2);
    studio.ok("asset pick p --slot s-bg --take 1 --reason 'good enough'");
    assert_eq!(studio.ok("make p")["cost_usd"], 0.0);
    assert_eq!(studio.ok("look p")["findings"][0]["code"], "no_sound");
    studio.ok("generate image p --slot s-bg --prompt mug --model seedream");
}

#[test]
fn a_person_can_approve_and_reject() {
    let (studio, providers) = Studio::online();
    providers.next_scores([2, 2, 2], "");
    studio.run(IMAGE).fails(5, "gate_refused");
    let approved = studio.ok("asset approve p --slot a --note 'meant to be odd'");
    assert_eq!(
        (&approved["gate"], &approved["current"], &approved["note"]),
        (&json!("pass"), &json!(true), &json!("meant to be odd"))
    );
    assert_eq!(studio.ok("asset reject p --slot a --note no")["current"], false);
    assert_eq!(studio.rows().last().unwrap()["verdict"], json!({ "gate": "fail", "by": "person", "note": "no" }));
    assert_eq!(studio.names("assets"), ["a.v1.png"]);
}

#[test]
fn a_real_name_needs_a_reference_or_a_logged_reason() {
    let (studio, providers) = Studio::unjudged();
    std::fs::write(studio.dir.join("ref.png"), pattern(64, 64, 1)).unwrap();
    let ask = |rest: &str| studio.run(&format!("generate image p --slot a --prompt {rest}"));
    for prompt in ["'elon musk at a desk'", "\"a can of Coca-Cola\"", "\"Pikachu's picnic\""] {
        says(&ask(prompt).fails(5, "gate_refused"), &["reference_required", "--no-ref-consent"]);
    }
    assert!(providers.posts("").is_empty());
    for rest in [
        "'an apple in the auditorium, shot on iPhone'",
        "Shrek --ref ref.png",
        "Shrek --model local/card",
        "Shrek --no-ref-consent parody",
    ] {
        ask(rest).ok();
    }
    assert_eq!(studio.calls().last().unwrap()["no_ref_consent"], "parody");
    let scenes = json!([{ "id": "s", "vo_text": "Try Leaf Tea.", "image": { "prompt": "a tin" } }]);
    studio.scenario(&json!({ "aspect": "1:1", "brand": "Leaf Tea", "voice": "v1", "scenes": scenes }));
    says(&studio.run("make p").fails(5, "gate_refused"), &["brand Leaf Tea"]);
    studio.ok("make p --draft");
    studio.ok("make p --no-ref-consent 'no tin exists yet'");
    assert!(studio.calls().iter().any(|row| row["slot"] == "s-bg" && row["no_ref_consent"] == "no tin exists yet"));
}

#[test]
fn the_scenario_gate_refuses_structure_and_advises_on_taste() {
    let (studio, providers) = Studio::online();
    let words = |count: usize| "word ".repeat(count);
    let (still, clip) = (json!({ "prompt": "a mug" }), json!({ "prompt": "drift", "duration_s": 3 }));
    let cases = [
        (json!({ "role": "hook", "vo_text": words(18), "image": still }), "hook_too_long", true),
        (json!({ "role": "hook", "vo_text": words(11), "image": still }), "hook_too_long", false),
        (json!({ "duration_s": 1, "vo_text": words(6), "image": still }), "speech_too_fast", true),
        (
            json!({ "duration_s": 4, "color": "red", "overlays": [{ "text": "Low", "position": [0.5, 0.95] }] }),
            "outside_safe_zone",
            true,
        ),
        (json!({ "vo_text": format!("Hi. {}", words(12)), "video": clip }), "clip_too_short", true),
        (json!({ "duration_s": 12, "color": "red" }), "over_target", true),
        (json!({ "duration_s": 6, "color": "red" }), "slow_scene", false),
    ];
    for (mut scene, code, refuses) in cases {
        scene["id"] = json!("s");
        studio.scenario(&json!({ "voice": "v1", "target_duration_s": 5, "scenes": [scene] }));
        let score = studio.run("project score p");
        let report = score.json();
        let finding = list(&report["findings"])
            .iter()
            .find(|finding| finding["code"] == code)
            .unwrap_or_else(|| panic!("{code}: {report}"));
        assert_eq!((score.code == 5, finding["severity"] == "fail"), (refuses, refuses), "{report}");
        if refuses {
            says(&studio.run("make p").fails(5, "gate_refused"), &[code]);
            studio.ok(finding["fix"].as_str().unwrap().trim_start_matches("ralphy "));
            assert_eq!(studio.ok("scenario check p")["gate"], "pass", "{code}");
        }
    }
    assert!(providers.posts("").is_empty());
}
