use std::time::{Duration, Instant};

use crate::support::media::*;
use crate::support::*;

const CLIP: &str = "generate video p --slot c --prompt drift --duration 3";
const FOREVER: Duration = Duration::from_secs(9999);

#[test]
fn no_wait_leaves_a_job_that_wait_collects() {
    let (studio, providers) = Studio::online();
    providers.state().job_time = FOREVER;
    let started = studio.ok(&format!("{CLIP} --no-wait"));
    assert_eq!((&started["status"], &started["take"]), (&json!("running"), &Value::Null));
    let job = &studio.ok("job list p")["jobs"][0];
    assert_eq!(
        (&job["job_id"], &job["stage"], &job["attended"]),
        (&started["job_id"], &json!("running"), &json!(false))
    );
    assert_eq!(studio.ok("budget show p")["caps"][0]["reserved_usd"], job["reserved_usd"]);
    let waited = studio.run("job wait p --timeout 0.3");
    waited.fails(7, "still_running");
    assert_eq!(list(&waited.json()["running"]).len(), 1);
    providers.state().job_time = Duration::ZERO;
    assert_eq!(studio.ok("job wait p")["collected"][0]["gate"], "pass");
    studio.assert_consistent();
}

#[test]
fn the_same_generate_after_a_kill_or_ctrl_c_picks_up_its_job() {
    let (studio, providers) = Studio::unjudged();
    providers.state().job_time = FOREVER;
    let polls = || providers.state().jobs.first().map_or(0, |job| job.polls);
    let mut first = studio.spawn(CLIP);
    wait_until(|| polls() > 0);
    first.kill().and(first.wait()).unwrap();
    let (before, second) = (polls(), studio.spawn(CLIP));
    wait_until(|| polls() > before + 1);
    interrupt(&second);
    says(&Run::of(second).fails(130, "interrupted"), &["ralphy job wait p"]);
    providers.state().job_time = Duration::ZERO;
    assert_eq!((&studio.ok(CLIP)["take"], providers.posts("").len()), (&json!(1), 1));
    assert_eq!(studio.ok(CLIP)["take"], 2);
}

#[test]
fn ctrl_c_lets_a_synchronous_call_finish_and_starts_no_judge() {
    let (studio, providers) = Studio::online();
    providers.state().holding = true;
    let child = studio.spawn("generate image p --slot a --prompt mug");
    wait_until(|| providers.posts("").len() == 1);
    interrupt(&child);
    providers.state().holding = false;
    Run::of(child).fails(130, "interrupted");
    assert_eq!((studio.names("assets"), providers.posts("").len()), (vec!["a.v1.png".into()], 1));
    assert_eq!(studio.ok("job wait p")["collected"][0]["current"], true);
    studio.assert_consistent();
}

#[test]
fn a_job_that_lands_after_a_newer_choice_does_not_become_current() {
    let (studio, _providers) = Studio::unjudged();
    studio.ok(&format!("{CLIP} --no-wait"));
    studio.ffmpeg("-f lavfi -i testsrc=s=64x64:d=1 -pix_fmt yuv420p own.mp4");
    studio.ok("asset add p --slot c workspace/projects/p/own.mp4");
    assert_eq!(studio.ok("job wait p")["collected"][0]["current"], false);
    assert_eq!(Video::open(&json!(studio.at("assets/c.mp4"))).size(), (64, 64));
}

#[test]
fn two_hundred_kills_at_random_moments_lose_no_clip_and_buy_none_twice() {
    let (studio, providers) = Studio::online();
    studio.ok("budget set p --usd 90");
    providers.state().job_time = Duration::from_millis(60);
    providers.state().call_time = Duration::from_millis(10);
    let line =
        |n: usize| format!("generate video p --slot c{n} --prompt 'clip {n}' --duration 2 --model alibaba/wan-2.7");
    studio.ok(&line(998));
    let start = Instant::now();
    studio.ok(&line(999));
    let (lifetime, mut chance) = (start.elapsed().min(Duration::from_millis(700)), fastrand::Rng::with_seed(seed()));
    let mut in_submit = Vec::new();
    for n in 0..200 {
        let mut child = studio.spawn(&line(n));
        // Squared, so that the short first steps get their share of kills.
        std::thread::sleep(lifetime.mul_f64(chance.f64().powi(2)));
        child.kill().and(child.wait()).unwrap();
        let jobs = studio.ok("job list p");
        let submitting = list(&jobs["jobs"]).iter().any(|job| job["stage"] == "sending");
        in_submit.extend(submitting.then(|| format!("c{n}")));
        assert_eq!(studio.run("job wait p").code, if submitting { 3 } else { 0 }, "kill {n}");
    }
    let calls: Vec<Value> = studio.calls().into_iter().filter(|row| row["kind"] == "video").collect();
    for n in 0..200 {
        let state = providers.state();
        let jobs: Vec<_> = state.jobs.iter().filter(|job| job.request["prompt"] == format!("clip {n}")).collect();
        let statuses: Vec<&Value> =
            calls.iter().filter(|row| row["slot"] == format!("c{n}")).map(|row| &row["status"]).collect();
        match (&jobs[..], in_submit.contains(&format!("c{n}"))) {
            ([] | [providers::VideoJob { polls: 0, .. }], true) => assert_eq!(statuses, ["unknown"]),
            ([_], false) => assert_eq!(statuses, ["ok"]),
            ([], false) => assert!(statuses.is_empty()),
            _ => panic!("clip {n} was submitted twice, or polled and lost"),
        }
    }
    assert!(calls.len() > 50);
    studio.assert_consistent();
}
