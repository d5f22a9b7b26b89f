//! Kills a debug build at each named step of the commit order.
#![cfg(crash_points)]

use crate::support::media::*;
use crate::support::providers::{CHAT_USD, IMAGE_USD};
use crate::support::*;

const COMMIT: [&str; 7] = ["numbered", "linked", "verdict-row", "select-row", "archived", "promoted", "closing"];

#[track_caller]
fn kill_at(studio: &Studio, step: &str, line: &str) {
    let status = studio.command(line).env("RALPHY_CRASH_AT", step).output().unwrap().status;
    assert_eq!(status.code(), None, "{step} was never reached");
}

#[test]
fn a_kill_at_any_step_of_a_call_loses_and_doubles_nothing() {
    for step in ["opened", "reserved", "received", "checked", "call-row", "committed"].into_iter().chain(COMMIT) {
        let (studio, providers) = Studio::online();
        studio.ok("generate image p --slot a --prompt first");
        kill_at(&studio, step, "generate image p --slot a --prompt second");
        let again = studio.ok("generate image p --slot a --prompt second");
        assert_eq!(
            (&again["take"], &again["current"], &again["gate"]),
            (&json!(2), &json!(true), &json!("pass")),
            "{step}"
        );
        assert_eq!(
            [providers.posts("/images").len(), providers.posts("/completions").len(), studio.calls().len()],
            [2, 2, 4],
            "{step}"
        );
        near(number(&studio.ok("cost p")["total_usd"]), 2.0 * (IMAGE_USD + CHAT_USD), 1e-9);
        assert_eq!(studio.names("assets"), ["a.png", "a.v1.png"], "{step}");
        studio.assert_consistent();
    }
}

#[test]
fn a_kill_at_any_step_of_an_add_is_finished_by_job_wait() {
    for step in ["opened", "add-row"].into_iter().chain(COMMIT) {
        let studio = Studio::new();
        [1, 2]
            .into_iter()
            .for_each(|seed| std::fs::write(studio.dir.join(format!("{seed}.png")), pattern(32, 32, seed)).unwrap());
        studio.ok("asset add p --slot a 1.png");
        kill_at(&studio, step, "asset add p --slot a 2.png");
        assert_eq!(list(&studio.ok("project show p")["jobs"]).len(), 1, "{step}");
        studio.ok("job wait p");
        assert_eq!(std::fs::read(studio.at("assets/a.png")).unwrap(), pattern(32, 32, 2), "{step}");
        assert_eq!(lines(&studio.at("logs/user-assets.jsonl")).len(), 2, "{step}");
        studio.assert_consistent();
    }
}

#[test]
fn a_clone_or_a_variant_appears_with_all_its_takes_or_not_at_all() {
    let studio = Studio::new();
    let scene = |id| json!({ "id": id, "image": { "prompt": id, "model": "local/card" } });
    studio.scenario(&json!({ "scenes": [scene("a"), scene("b")] }));
    studio.ok("make p --until stills");
    std::fs::write(studio.dir.join("rows.csv"), "a.title\nOne\n").unwrap();
    for (line, id) in [("project clone p --id q", "q"), ("batch create --id b --from p --rows rows.csv", "b-01")] {
        kill_at(&studio, "founding", line);
        studio.run(&format!("status {id}")).fails(2, "not_found");
        studio.ok(line);
        assert_eq!(column(&studio.ok(&format!("status {id}"))["slots"], "state"), json!(["fresh", "fresh"]));
        assert_eq!(studio.ok(&format!("project verify {id}"))["problems"], json!([]));
    }
    assert!(studio.names("../../.ralph/tmp").is_empty());
}

#[test]
fn a_take_that_was_linked_and_not_logged_keeps_its_number_while_others_commit() {
    let (studio, _providers) = Studio::unjudged();
    kill_at(&studio, "linked", "generate image p --slot a --prompt first");
    std::fs::write(studio.dir.join("own.png"), pattern(32, 32, 1)).unwrap();
    assert_eq!(studio.ok("asset add p --slot a own.png")["take"], 2);
    let collected = &studio.ok("job wait p")["collected"][0];
    assert_eq!((&collected["take"], &collected["current"]), (&json!(1), &json!(false)));
    studio.assert_consistent();
}

#[test]
fn a_request_that_may_have_left_is_logged_unknown_and_sent_again_only_when_asked() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&json!({ "scenes": [{ "id": "s", "duration_s": 0.2, "image": { "prompt": "a mug" } }] }));
    let estimate = studio.ok("make p --dry-run")["estimate_usd"].clone();
    kill_at(&studio, "sending", "make p");
    for _ in 0..2 {
        says(&studio.run("make p").fails(3, "outcome_unknown"), &["--redo s-bg"]);
    }
    let [row] = &studio.calls()[..] else { panic!() };
    assert_eq!(
        (&row["status"], &row["cost_usd"], &row["cost_source"]),
        (&json!("unknown"), &estimate, &json!("estimated"))
    );
    assert!(providers.posts("").is_empty());
    studio.ok("make p --redo s-bg");
    studio.assert_consistent();
}

#[test]
fn a_kill_while_a_cut_is_named_loses_no_cut() {
    for step in ["cut-written", "cut-archived"] {
        let studio = Studio::new();
        let scenario = |color: &str| json!({ "scenes": [{ "id": "s", "duration_s": 0.2, "color": color }] });
        let first = std::fs::read(studio.render(&scenario("red")).path).unwrap();
        studio.scenario(&scenario("blue"));
        kill_at(&studio, step, "compose p --quality draft");
        studio.render(&scenario("blue")).frame(0).shows(0.5, 0.5, BLUE);
        assert_eq!(studio.names("render"), [".cuts", "preview.mp4", "preview.v1.mp4"]);
        assert_eq!(std::fs::read(studio.at("render/preview.v1.mp4")).unwrap(), first);
        assert!(studio.names("../../.ralph/tmp").is_empty());
    }
}
