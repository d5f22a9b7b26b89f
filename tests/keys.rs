use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use crate::support::server::Server;
use crate::support::*;

fn store(studio: &Studio, options: &str, key: &str) -> Run {
    let mut child = studio.command(&format!("setup {options}")).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(format!("{key}\r\n").as_bytes()).unwrap();
    Run::of(child)
}

#[test]
fn a_canary_key_reaches_no_output_file_child_or_other_origin() {
    let (mut studio, providers) = Studio::online();
    ["ffmpeg", "ffprobe", "espeak-ng"]
        .into_iter()
        .for_each(|program| studio.shim(program, "{ env; echo \"$*\"; } >>\"$HOME/children\""));
    let heard = Arc::<Mutex<Vec<String>>>::default();
    let (log, origin) = (heard.clone(), providers.url().to_owned());
    let other = Server::start(move |request| {
        log.lock().unwrap().push(format!("{:?}", request.headers));
        Reply::json(302, Value::Null).header("location", format!("{origin}/files/0"))
    });
    let foreign = format!("{}/clip?signature=SIGNED", other.url);
    providers.next("/images", Reply::json(400, json!({ "error": { "message": format!("bad header: Bearer {KEY}") } })));
    providers.next("/images", Reply::bytes("text/html", format!("<p>{KEY}</p>")));
    providers.next("/content", Reply::json(302, Value::Null).header("location", &foreign));
    providers
        .next("/job-1", Reply::json(200, json!({ "id": "job-1", "status": "completed", "unsigned_urls": [foreign] })));
    providers.next("/requests/2", Reply::json(200, json!({ "video": { "url": foreign } })));
    providers.next("/music", Reply::json(307, Value::Null).header("location", &foreign));
    providers.next("/with-timestamps", Reply::bytes("application/json", json!({ "detail": KEY }).to_string()));
    providers.next("/sound-generation", Reply::bytes("audio/mpeg", format!("denied for {KEY}")));
    studio.scenario(
        &json!({ "scenes": [{ "id": "s", "vo_text": "Hello there", "voice": "local/voice", "color": "navy" }] }),
    );
    let lines = [
        "generate image p --slot a --prompt mug",
        "generate image p --slot a --prompt mug",
        "generate video p --slot c --prompt one --duration 3",
        "generate video p --slot c --prompt two --duration 3",
        "generate video p --slot c --prompt three --duration 5 --model flux",
        "generate music p --slot m --prompt keys",
        "generate voiceover p --slot v --text hello --voice v1",
        "generate sfx p --slot x --prompt bell",
        "make p",
        "review p",
        "doctor",
        "setup --keys-from-env",
        "config list",
        "config get providers.openrouter.key",
        "project log p",
    ];
    let said: String =
        lines.map(|line| studio.run(line)).iter().flat_map(|run| [run.stdout.as_str(), &run.stderr]).collect();
    assert!(said.contains("[key]") && !said.contains(KEY) && !said.contains("SIGNED"));
    assert_eq!(heard.lock().unwrap().len(), 3);
    assert!(!heard.lock().unwrap().concat().contains(KEY));
    says(&std::fs::read_to_string(studio.dir.join("children")).unwrap(), &["PATH=", "--ipa", "libx264"]);
    let holders: Vec<_> = studio
        .snapshot()
        .into_iter()
        .filter(|(_, bytes)| [KEY, "SIGNED"].iter().any(|secret| String::from_utf8_lossy(bytes).contains(secret)))
        .map(|(path, _)| path)
        .collect();
    assert_eq!(holders, [studio.dir.join("home/config.json")]);
    assert_eq!(holders[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_stored_key_goes_only_to_the_base_url_stored_beside_it() {
    let (mut studio, providers, other) = (Studio::new(), Providers::start(), Providers::start());
    let options = format!("--provider openrouter --base-url {}/api/v1", providers.url());
    store(&studio, &options, "wrong-key-123").fails(4, "key_rejected");
    assert_eq!(studio.ok("config get providers.openrouter.key")["value"], "not stored");
    assert_eq!(store(&studio, &options, KEY).ok()["keys"][0]["account"], "$74.50 left on this key");
    studio.ok("generate text --prompt hi");
    studio.run(&format!("config set providers.openrouter.base_url {}/api/v1", other.url())).fails(2, "key_bound");
    studio.run("config set providers.openrouter.key abc").fails(2, "usage");
    studio.set("OPENROUTER_BASE_URL", &format!("{}/api/v1", other.url()));
    says(&studio.run("generate text --prompt hi").fails(4, "key_missing"), &["OPENROUTER_API_KEY"]);
    assert!(other.state().seen.is_empty());
    let seen = providers.state().seen.len();
    assert_eq!(store(&studio, &format!("{options} --no-verify"), "untried-key").ok()["keys"][0]["verified"], false);
    assert_eq!(providers.state().seen.len(), seen);
}

#[test]
fn a_job_file_cannot_send_the_key_elsewhere() {
    let ((studio, _providers), other) = (Studio::unjudged(), Providers::start());
    studio.ok("generate video p --slot c --prompt drift --duration 3 --no-wait");
    let journal = format!(".jobs/{}/job.jsonl", studio.names(".jobs")[0]);
    studio.write(
        &journal,
        std::fs::read_to_string(studio.at(&journal))
            .unwrap()
            .replace("\"/api/v1/", &format!("\"{}/api/v1/", other.url())),
    );
    assert_eq!(studio.ok("job wait p")["collected"][0]["take"], 1);
    assert!(other.state().seen.is_empty());
}

#[test]
fn a_missing_key_is_an_error_and_a_damaged_config_shows_none() {
    let (mut studio, _providers) = Studio::online();
    studio.set("OPENROUTER_API_KEY", "");
    studio.run("generate image p --slot a --prompt mug").fails(4, "key_missing");
    assert!(studio.rows().is_empty());
    std::fs::write(studio.dir.join("home/config.json"), json!({ "providers": { "openrouter": KEY } }).to_string())
        .unwrap();
    let refusal = studio.run("config list").fails(2, "bad_field");
    assert!(refusal.contains("providers.openrouter") && !refusal.contains(KEY));
}

#[test]
fn doctor_gives_each_failure_its_fix() {
    let (mut studio, _providers) = Studio::online();
    let named = |report: &Value, name: &str| {
        list(&report["checks"]).iter().find(|check| check["name"] == name).unwrap().clone()
    };
    let healthy = studio.ok("doctor");
    assert_eq!(named(&healthy, "elevenlabs")["detail"], "600 credits left on the creator plan");
    assert_eq!([&named(&healthy, "encoders")["status"], &named(&healthy, "fal")["status"]], ["ok", "ok"]);
    studio.set("PATH", "/nowhere");
    studio.set("ELEVENLABS_API_KEY", "stale-key-123");
    let sick = studio.run("doctor");
    sick.fails(4, "tool_missing");
    for name in ["ffmpeg", "local voice", "yt-dlp", "elevenlabs"] {
        let check = named(&sick.json(), name);
        assert!(check["status"] != "ok" && check["fix"].is_string(), "{check}");
    }
    studio.run("generate video p --slot c --prompt x --duration 3").fails(4, "tool_missing");
}

#[cfg(target_os = "linux")]
#[test]
fn no_child_outlives_a_killed_render() {
    let mut studio = Studio::new();
    studio.shim("ffmpeg", "echo $$ >>\"$HOME/pids\"; exec sleep 600");
    studio.scenario(&json!({ "scenes": [{ "id": "s", "color": "red" }] }));
    let (mut child, pids) =
        (studio.spawn("compose p"), || std::fs::read_to_string(studio.dir.join("pids")).unwrap_or_default());
    wait_until(|| pids().lines().count() == 3);
    child.kill().and(child.wait()).unwrap();
    wait_until(|| {
        pids().lines().all(|pid| std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty())
    });
}
