use std::time::{Duration, Instant};

use crate::support::media::*;
use crate::support::providers::*;
use crate::support::*;

const IMAGE: &str = "generate image p --slot a --prompt mug";
const CLIP: &str = "generate video p --slot c --prompt drift --duration 3";

fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({ "error": { "code": status, "message": message } }))
}

#[test]
fn what_was_not_billed_is_retried_after_the_time_asked() {
    let (studio, providers) = Studio::unjudged();
    providers.next("/images", error(429, "slow down").header("retry-after", 1));
    providers.next("/images", error(502, "upstream failed"));
    let in_flight =
        json!({ "error": { "code": 402, "message": "wait", "metadata": { "reason": "in_flight_budget_exhausted" } } });
    providers.next("/images", Reply::json(402, in_flight).header("retry-after", 0));
    let start = Instant::now();
    studio.ok(IMAGE);
    assert!(start.elapsed() >= Duration::from_secs(1));
    assert_eq!((providers.posts("").len(), studio.calls().len()), (4, 1));
}

#[test]
fn a_refusal_names_its_cause_costs_nothing_and_is_not_repeated() {
    let (studio, providers) = Studio::unjudged();
    let cases = [
        (error(401, "No auth"), 4, "key_rejected", "ralphy setup"),
        (error(402, "Insufficient credits"), 3, "no_credit", "add credit"),
        (error(403, "Your input was flagged"), 3, "moderation", "reword"),
        (error(400, "Bad size"), 3, "rejected", "Bad size"),
        (error(429, "Daily limit").header("retry-after", 86_400), 3, "rate_limit", "concurrency"),
    ];
    for (reply, exit, code, advice) in cases.clone() {
        providers.next("/images", reply);
        says(&studio.run(IMAGE).fails(exit, code), &[advice]);
    }
    let named = json!({ "detail": { "status": "bad_prompt", "message": "No artists", "data": { "prompt_suggestion": "soft piano" } } });
    providers.next("/music", Reply::json(400, named));
    says(&studio.run("generate music p --slot m --prompt x").fails(3, "moderation"), &["soft piano"]);
    providers.next("/music", Reply::json(401, json!({ "detail": { "status": "quota_exceeded", "message": "Out" } })));
    studio.run("generate music p --slot m --prompt x").fails(3, "no_credit");
    assert!(studio.calls().iter().all(|row| row["status"] == "error" && row["cost_usd"] == 0.0));
    assert_eq!(providers.posts("").len(), cases.len() + 2);
    studio.assert_consistent();
}

#[test]
fn a_bad_reply_never_becomes_a_take_and_is_never_resent() {
    let (studio, providers) = Studio::unjudged();
    let page = "<!DOCTYPE html><title>Link expired</title>";
    let cases = [
        (
            IMAGE,
            "/images",
            Reply::json(200, json!({ "error": { "code": 502, "message": "model crashed" } })),
            "outage",
            "model crashed",
        ),
        (IMAGE, "/images", Reply::bytes("text/html", page), "bad_reply", "Link expired"),
        (
            IMAGE,
            "/images",
            Reply { withheld: 500, ..image_reply(&pattern(288, 512, 1)) },
            "unreachable",
            "may have been billed",
        ),
        (IMAGE, "/images", Reply::hang_up(), "unreachable", "may have been billed"),
        (CLIP, "/videos", error(500, "oops"), "outage", "may have been billed"),
        (
            "generate music p --slot m --prompt x",
            "/music",
            Reply::bytes("audio/mpeg", r#"{"detail":"quota exceeded"}"#),
            "bad_reply",
            "quota exceeded",
        ),
    ];
    for (line, path, reply, code, cause) in cases.clone() {
        providers.next(path, reply);
        says(&studio.run(line).fails(3, code), &[cause]);
    }
    assert!(studio.calls().iter().all(|row| row["status"] == "unknown" && number(&row["cost_usd"]) > 0.0));
    for bytes in [page.as_bytes(), &pattern(288, 512, 1)[..900], &tone(1.0, 200.0)] {
        providers.next_image(bytes);
        studio.run(IMAGE).fails(3, "bad_reply");
        assert_eq!(
            ["status", "cost_usd"].map(|name| studio.calls().last().unwrap()[name].clone()),
            [json!("error"), json!(IMAGE_USD)]
        );
    }
    assert!(studio.names("assets").is_empty() && providers.posts("").len() == cases.len() + 3);
    studio.assert_consistent();
}

#[test]
fn trouble_while_polling_or_downloading_never_costs_the_clip() {
    let (studio, providers) = Studio::unjudged();
    providers.next("/job-0", error(503, "busy").header("retry-after", 0));
    providers.next("/job-0", Reply::hang_up());
    providers.next("/content", Reply::bytes("text/html", "<html>Wait</html>"));
    providers.next("/content", Reply { withheld: 9, ..Reply::bytes("video/mp4", "cut") });
    providers.next("/content", Reply::bytes("video/mp4", "<html>Not a clip</html>"));
    studio.ok(CLIP);
    (0..3).for_each(|_| providers.next("/job-1", error(404, "who?")));
    says(&studio.run(CLIP).fails(3, "not_found"), &["ralphy job wait p"]);
    assert_eq!(studio.ok("job wait p")["collected"][0]["take"], 2);
    assert_eq!(providers.posts("").len(), 2);
    studio.assert_consistent();
}

#[test]
fn a_failed_job_and_an_endless_download_are_logged() {
    let (studio, providers) = Studio::unjudged();
    providers.next(
        "/job-0",
        Reply::json(200, json!({ "id": "job-0", "status": "failed", "error": "Content policy violation" })),
    );
    studio.run(CLIP).fails(3, "moderation");
    providers.next("/content", Reply { withheld: 3 << 30, ..Reply::bytes("video/mp4", "") });
    studio.run(CLIP).fails(3, "too_large");
    assert_eq!(column(&studio.calls().into(), "status"), json!(["unknown", "error"]));
    studio.assert_consistent();
}

#[test]
fn a_providers_concurrency_limit_holds_across_processes() {
    let (studio, providers) = Studio::online();
    providers.state().call_time = Duration::from_millis(400);
    let children: Vec<_> = (0..6)
        .map(|n| studio.spawn(&format!("generate voiceover p --slot v{n} --voice v1 --text 'A few words'")))
        .collect();
    children.into_iter().for_each(|child| drop(Run::of(child).ok()));
    assert_eq!(providers.state().most_in_flight, 2);
}

#[test]
fn a_broken_ffprobe_does_not_cost_a_paid_reply() {
    let (mut studio, providers) = Studio::unjudged();
    studio.shim("ffprobe", "kill -9 $$");
    studio.run("generate music p --slot m --prompt keys --duration 3").fails(4, "ffmpeg_failed");
    studio.set("PATH", &std::env::var("PATH").unwrap());
    assert_eq!((&studio.ok("job wait p")["collected"][0]["take"], providers.posts("").len()), (&json!(1), 1));
}

#[test]
fn what_was_billed_and_gave_no_take_is_not_bought_again_unasked_by_any_project() {
    let (studio, providers) = Studio::unjudged();
    studio.ok("project create --id q");
    let scenario = json!({ "scenes": [{ "id": "s", "video": { "prompt": "drift", "duration_s": 3 } }] }).to_string();
    ["scenario.json", "../q/scenario.json"].into_iter().for_each(|file| studio.write(file, &scenario));
    providers.next("/content", error(410, "gone"));
    says(&studio.run("make p").fails(3, "rejected"), &["job-0"]);
    assert_eq!(
        (&studio.calls()[0]["output"]["job_id"], &studio.calls()[0]["cost_usd"]),
        (&json!("job-0"), &json!(0.252))
    );
    for project in ["p", "q"] {
        studio.run(&format!("make {project}")).fails(3, "outcome_unknown");
    }
    assert_eq!(providers.posts("").len(), 1);
}
