//! Batches on workers, through a real Temporal server.

use std::process::Command;
use std::time::Duration;

use crate::support::media::*;
use crate::support::providers::*;
use crate::support::temporal::*;
use crate::support::*;

const FOREVER: Duration = Duration::from_secs(9999);

fn create(studio: &Studio, scenario: &Value, row_files: &[&str]) {
    studio.scenario(scenario);
    let files = row_files.iter().enumerate().map(|(number, rows)| {
        std::fs::write(studio.dir.join(format!("{number}.csv")), rows).unwrap();
        format!(" --rows {number}.csv")
    });
    studio.ok(&format!("batch create --id b --from p{}", files.collect::<String>()));
}

/// Ten lines times five clips, over one still and one piece of music.
fn fifty(studio: &Studio) {
    let scene = json!({ "id": "a", "vo_text": "Go", "image": { "prompt": "a loaf" }, "video": { "prompt": "drift" } });
    let music = json!({ "prompt": "soft keys" });
    let lines: String = ('a'..='j').map(|letter| format!("Go {letter}\n")).collect();
    create(
        studio,
        &json!({ "aspect": "1:1", "fps": 24, "voice": "v1", "captions": false, "music": music, "scenes": [scene] }),
        &[&format!("a.vo_text\n{lines}"), "a.video.prompt\nrise\nfall\nspin\nglow\nfade\n"],
    );
}

fn one_scene(source: Value) -> Value {
    let mut scene = json!({ "id": "a", "duration_s": 0.2, "image": { "prompt": "a loaf" } });
    scene.as_object_mut().unwrap().extend(source.as_object().unwrap().clone());
    json!({ "aspect": "1:1", "scenes": [scene] })
}

fn bought(providers: &Providers) -> [usize; 4] {
    ["/with-timestamps", "/images", "/videos", "/music"].map(|ending| providers.posts(ending).len())
}

fn all_are_polled(providers: &Providers, jobs: usize) -> bool {
    providers.state().jobs.iter().filter(|job| job.polls > 0).count() == jobs
}

fn run_state(studio: &Studio) -> Value {
    studio.ok("batch status b")["run"].clone()
}

#[test]
fn fifty_variants_survive_two_killed_workers_and_a_restarted_server() {
    let (mut studio, providers) = Studio::unjudged();
    fifty(&studio);
    let mut temporal = Temporal::start(&studio);
    providers.state().job_time = FOREVER;
    let mut polling = temporal.worker(&studio, "");
    let mut starter = studio.command(&format!("batch run b --budget 5 --temporal {}", temporal.address));
    let waiting = starter.env_remove("OPENROUTER_API_KEY").env_remove("ELEVENLABS_API_KEY").spawn().unwrap();
    wait_until(|| {
        all_are_polled(&providers, 5) && bought(&providers)[3] == 1 && {
            let jobs = studio.ok("job list");
            list(&jobs["jobs"]).iter().all(|job| job["slot"] == "a-clip")
        }
    });
    let _lasting = temporal.worker(&studio, "--renders 2 --buying 50 --cache local");
    let stuck = studio.dir.join("stuck");
    studio.shim("ffmpeg", &format!("case \"$*\" in *libx264*) : >{}; exec sleep 600;; esac", stuck.display()));
    let mut rendering = temporal.worker(&studio, "--renders 1");
    polling.kill();
    temporal.restart();
    providers.state().job_time = Duration::ZERO;
    // It may first be handed the steps of the one that was killed.
    while !stuck.exists() {
        assert_eq!(run_state(&studio)["state"], "running");
        std::thread::sleep(Duration::from_millis(500));
    }
    rendering.kill();

    let run = Run::of(waiting).ok();
    assert_eq!(column(&run["variants"], "ok"), json!(vec![true; 50]));
    assert_eq!(bought(&providers), [10, 1, 5, 1]);
    assert_eq!(run["cost_usd"], studio.ok("cost")["total_usd"]);
    list(&run["variants"]).iter().step_by(7).for_each(|variant| Video::open(&variant["path"]).assert_on_spec());
    assert!(!studio.names("../../../local/ralphy/asset-cache").is_empty());
    // This ffmpeg is another than the workers', and would hang if anything were rendered again.
    assert_eq!(list(&studio.ok("batch export b --dir out")["files"]).len(), 50);
    let history = temporal.database();
    let holds = |text: &str| history.windows(text.len()).any(|window| window == text.as_bytes());
    assert_eq!(["b-50", KEY, "a loaf", "ftyp", "IHDR"].map(holds), [true, false, false, false, false]);

    // A local run has bought everything before its first cut.
    let (local, _providers) = Studio::unjudged();
    fifty(&local);
    let running = local.spawn("batch run b --budget 5");
    wait_until(|| local.at("../b-01/render/final.mp4").exists());
    local.ok("batch cancel b");
    assert_eq!(Run::of(running).json()["spent_usd"], run["spent_usd"]);
}

#[test]
fn a_run_is_attached_to_and_cancelled_and_its_jobs_outlive_both_it_and_a_worker() {
    let (studio, providers) = Studio::unjudged();
    create(&studio, &one_scene(json!({ "video": { "prompt": "drift" } })), &["a.video.prompt\nrise\nfall\n"]);
    let temporal = Temporal::start(&studio);
    let line = format!("batch run b --temporal {}", temporal.address);
    let alone = studio.run(&format!("{line} --timeout 0.5"));
    says(&alone.fails(7, "still_running"), &["workers carry on", "batch cancel b"]);
    says(&alone.stderr, &["started ralphy/b/", "no worker is serving"]);
    studio.run(&format!("{line} --draft")).fails(2, "already_running");

    providers.state().job_time = FOREVER;
    let (mut first, attached) = (temporal.worker(&studio, ""), studio.spawn(&line));
    wait_until(|| all_are_polled(&providers, 2));
    let state = run_state(&studio);
    assert_eq!([&state["state"], &state["workers"], &state["left"]], [&json!("running"), &json!(1), &json!(2)]);
    let cancelled = studio.ok(&format!("batch cancel b --temporal {}", temporal.address));
    assert_eq!(column(&cancelled["cancelled"], "id"), json!([state["id"]]));
    let attached = Run::of(attached);
    attached.fails(130, "cancelled");
    says(&attached.stderr, &[&format!("attached to ralphy/b/{}", state["id"].as_str().unwrap())]);
    assert_eq!(run_state(&studio)["state"], "cancelled");
    assert_eq!(column(&studio.ok("job list")["jobs"], "attended"), json!([false, false]));

    let again = studio.spawn(&line);
    wait_until(|| column(&studio.ok("job list")["jobs"], "attended") == json!([true, true]));
    let _second = temporal.worker(&studio, "");
    interrupt(&first.process);
    assert!(first.process.wait().unwrap().success(), "{}", first.said());
    providers.state().job_time = Duration::ZERO;
    Run::of(again).ok();
    assert_eq!((bought(&providers), &run_state(&studio)["state"]), ([0, 1, 2, 0], &json!("finished")));
}

#[test]
fn only_what_cannot_be_paid_twice_is_retried_and_one_cap_holds_for_all_workers() {
    let (studio, providers) = Studio::unjudged();
    create(&studio, &one_scene(json!({})), &["a.image.prompt\na bun\n"]);
    let temporal = Temporal::start(&studio);
    let workers = [temporal.worker(&studio, "--buying 2"), temporal.worker(&studio, "--buying 2")];
    let run = |options: &str| studio.run(&format!("batch run b --temporal {} {options}", temporal.address));
    let attempts = |step: &str| workers.iter().map(|worker| worker.said().matches(step).count()).sum::<usize>();
    let ask_for = |prompt: &str| studio.ok(&format!("scenario set b-01 a.image.prompt '{prompt}'"));

    says(&run("--budget 0.01").fails(6, "over_cap"), &["batch:b"]);
    assert_eq!((attempts("plan:"), providers.posts("").len()), (1, 0));
    providers.next("/images", Reply::hang_up());
    run("--budget 5").fails(3, "outcome_unknown");
    assert_eq!((attempts("speak b-01"), attempts("gather b-01"), bought(&providers)[1]), (1, 1, 1));
    ask_for("a roll");
    (0..2).for_each(|_| providers.next_image(&flat(288, 288, GREEN)));
    run("").fails(5, "failed_twice");
    assert_eq!((attempts("speak b-01"), attempts("gather b-01"), bought(&providers)[1]), (2, 2, 3));
    ask_for("Shrek at a door");
    run("").fails(5, "gate_refused");
    // More refusals than `speak` and `gather` would each sit out alone.
    ask_for("a tart");
    let busy = Reply::json(429, json!({ "error": { "code": 429, "message": "busy" } })).header("retry-after", 0);
    (0..12).for_each(|_| providers.next("/images", busy.clone()));
    assert_eq!(run("").ok()["cost_usd"], IMAGE_USD);

    // The plan fits, and then every first take is rejected and wants a second.
    std::fs::write(studio.dir.join("six.csv"), "a.image.prompt\n1 pie\n2 pies\n3 pies\n4 pies\n5 pies\n6 pies\n")
        .unwrap();
    studio.ok("batch create --id six --from p --rows six.csv");
    let cap = number(&studio.ok("batch run six --dry-run")["reserve_usd"]);
    (0..12).for_each(|_| providers.next_image(&flat(288, 288, GREEN)));
    let before = bought(&providers)[1];
    let capped = studio.run(&format!("batch run six --budget {cap} --temporal {}", temporal.address));
    capped.fails(6, "over_cap");
    let billed = (bought(&providers)[1] - before) as f64 * IMAGE_USD;
    assert!(billed <= cap && billed > cap / 2.0, "{billed} of {cap}");
    near(number(&capped.json()["spent_usd"]), billed, 1e-9);
}

#[test]
fn a_variant_that_is_edited_during_a_run_is_not_reported_as_made() {
    let (studio, providers) = Studio::unjudged();
    let clip = "a.video.prompt,a.title\n,Still\ndrift,Clip\n";
    create(&studio, &one_scene(json!({})), &[clip]);
    let temporal = Temporal::start(&studio);
    providers.state().job_time = FOREVER;
    let _worker = temporal.worker(&studio, "");
    let waiting = studio.spawn(&format!("batch run b --temporal {}", temporal.address));
    wait_until(|| run_state(&studio)["made"] == 1);
    studio.ok("scenario set b-01 a.title Another");
    providers.state().job_time = Duration::ZERO;
    let run = Run::of(waiting);
    says(&run.fails(2, "takes_not_ready"), &["b-01", "changed during the run"]);
    assert_eq!(column(&run.json()["variants"], "ok"), json!([false, true]));
}

/// nginx stands in for a hosted server: it speaks TLS, and wants a key.
#[test]
fn a_hosted_server_is_reached_with_tls_and_a_key_that_never_travels_bare() {
    let mut studio = Studio::new();
    create(
        &studio,
        &json!({ "aspect": "1:1", "scenes": [{ "id": "a", "duration_s": 0.2, "color": "red" }] }),
        &["a.title\nHi\n"],
    );
    let (temporal, port) = (Temporal::start(&studio), free_port());
    let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
                   -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(certify.split_whitespace())
            .current_dir(&studio.dir)
            .output()
            .unwrap()
            .status
            .success()
    );
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path nginx;")).concat();
    let config = format!(
        "daemon off; master_process off; user root root; pid nginx.pid; events {{}} http {{ access_log off; {folders} server {{
           listen 127.0.0.1:{port} ssl; http2 on; ssl_certificate cert.pem; ssl_certificate_key key.pem;
           location / {{ if ($http_authorization != 'Bearer {KEY}') {{ return 401; }} grpc_pass {}; }} }} }}",
        temporal.address
    );
    std::fs::write(studio.dir.join("nginx.conf"), config).unwrap();
    let mut nginx = Command::new("nginx");
    let mut nginx =
        Service::start(nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(&studio.dir), &studio.dir);
    nginx.wait_for(|_| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let line = format!("batch run b --temporal 127.0.0.1:{port}");
    studio.set("TEMPORAL_API_KEY", KEY);
    says(&studio.run(&line).fails(3, "temporal"), &["certificate"]);
    let bare = studio.run(&format!("batch run b --temporal http://0.0.0.0:{port}"));
    says(&bare.fails(2, "bad_field"), &["unencrypted"]);
    studio.set("TEMPORAL_TLS_SERVER_CA_CERT_PATH", "cert.pem");
    let wrong = Run::of(studio.command(&line).env("TEMPORAL_API_KEY", "another").spawn().unwrap());
    says(&wrong.fails(3, "temporal"), &["401"]);
    let worker = serving(&mut studio.command(&format!("worker --temporal 127.0.0.1:{port}")), &studio);
    let run = studio.run(&line);
    Video::open(&run.ok()["variants"][0]["path"]).assert_on_spec();
    assert!(![run.stdout, run.stderr, worker.said()].concat().contains(KEY));
}

#[test]
fn a_worker_refuses_a_workspace_where_it_cannot_see_another_workers_lock() {
    let studio = Studio::new();
    let other = studio.at("../../.ralph/workers/other");
    std::fs::create_dir_all(other.parent().unwrap()).unwrap();
    std::fs::write(&other, "").unwrap();
    let line = format!("worker --temporal 127.0.0.1:{}", free_port());
    // Another machine's worker as it looks where locks are local: alive, and not locked.
    let (mut worker, mut pulses) = (studio.spawn(&line), 1..);
    wait_until(|| {
        std::fs::File::options().write(true).open(&other).unwrap().set_len(pulses.next().unwrap()).unwrap();
        worker.try_wait().unwrap().is_some()
    });
    says(&Run::of(worker).fails(4, "locks_unshared"), &["NFSv4"]);
    // One that was killed is no obstacle; the server that is not there is.
    says(&studio.run(&line).fails(3, "temporal"), &["refused"]);
    assert!(studio.names("../../.ralph/workers").is_empty());
}
