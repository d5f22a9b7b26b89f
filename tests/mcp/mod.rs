mod wire;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use wire::{Wire, said, tool_call};

use crate::support::*;

const CLIP: &str = "generate video p --slot c --prompt drift --duration 3";
/// Under 4,000 tokens, at the measured density (docs/studio.md).
const TOOL_LIST_BYTES: usize = 14_000;

#[test]
fn the_official_client_takes_a_project_from_creation_to_a_video() {
    let python = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools/mcp/bin/python");
    assert!(python.exists(), "scripts/test installs the MCP client");
    let (studio, _providers) = Studio::unjudged();
    // The handshake of most clients today, and the stateless protocol that follows it.
    for mode in ["legacy", "auto"] {
        let mut client = Command::new(&python);
        client.arg(repository().join("tests/mcp/client.py")).args([env!("CARGO_BIN_EXE_ralphy"), mode]);
        let seen =
            Run::from(client.current_dir(&studio.dir).env_clear().envs(studio.env.clone()).output().unwrap()).ok();
        assert!(list(&seen["tools"]).contains(&json!("make")));
        assert_eq!(seen["playbook"], studio.run("playbook show editor").stdout);
        let video = media::Video::open(&seen["cut"]["path"]);
        near(video.frame_count() as f64 / 30.0, number(&seen["cut"]["duration_s"]), 0.01);
        let picture = image::load_from_memory(&STANDARD.decode(seen["picture"].as_str().unwrap()).unwrap()).unwrap();
        assert_eq!(json!([picture.width(), picture.height()]), json!([seen["look"]["width"], seen["look"]["height"]]));
    }
}

#[test]
fn the_tool_list_is_small_and_leaves_out_what_is_the_users() {
    let studio = Studio::new();
    let tools = Wire::open(&studio, "mcp").ask("tools/list", json!({}))["result"]["tools"].take();
    let text = tools.to_string();
    assert!(text.len() < TOOL_LIST_BYTES, "{} bytes", text.len());
    for absent in ["\"setup\"", "\"init\"", "\"mcp\"", "\"reference\"", "|delete", "|prune", "show|set\"", "--budget"] {
        assert!(!text.contains(absent), "{absent}");
    }
    says(&text, &["\"briefing\"", "image|video|voiceover", "args: P --", " --dry-run"]);
}

#[test]
fn no_spelling_reaches_keys_caps_or_deletion() {
    let studio = Studio::new();
    let (mut wire, before) = (Wire::open(&studio, "mcp"), studio.snapshot());
    let refused = [
        "budget set p --usd 99",
        "budget -p set --day --usd 999",
        "project create --id q --budget 99",
        "project create --id q --budget=99",
        "config set providers.openrouter.base_url http://127.0.0.1:1",
        "setup --keys-from-env",
        "init",
        "agent install",
        "new ad --budget 99",
        "batch run b --budget 99",
        "project delete p",
        "workspace prune cache",
        "loop run --project p",
        "mcp",
        "reference cli",
        "project --workspace other create --id q",
        "project create --id q --workspace=other",
    ];
    for line in refused {
        let result = wire.call(line);
        assert_eq!(
            (&result["isError"], &said(&result)["error"]["code"]),
            (&json!(true), &json!("not_offered")),
            "{line}"
        );
    }
    for line in [
        "-p budget set p --usd 99",
        "'budget set' p --usd 99",
        "budget se p --usd 99",
        "project create --id q --budg 9",
    ] {
        assert_eq!(said(&wire.call(line))["error"]["code"], "usage", "{line}");
    }
    assert!(studio.snapshot() == before);
}

#[test]
fn a_tool_gives_the_shells_report_help_and_error() {
    let studio = Studio::new();
    let mut wire = Wire::open(&studio, "mcp");
    assert_eq!(said(&wire.call("project show p")), studio.ok("project show p"));
    assert_eq!(said(&wire.call("project list -p")), studio.run("project list -p").stdout.trim_end());
    says(said(&wire.call("generate image --help")).as_str().unwrap(), &["--prompt", "Example: ralphy generate image"]);
    let missing = said(&wire.call("status q"));
    assert_eq!((&missing["error"]["code"], &missing["exit"]), (&json!("not_found"), &json!(2)));

    // Work that partly succeeded has its report too.
    let line = ["word"; 20].join(" ");
    studio.scenario(&json!({ "scenes": [{ "id": "a", "role": "hook", "color": "red", "vo_text": line }] }));
    let refused = wire.call("scenario check p");
    says(refused["content"][0]["text"].as_str().unwrap(), &["hook_too_long"]);
    assert_eq!(said(&refused)["exit"], 5);
}

#[test]
fn arguments_are_taken_as_models_send_them() {
    let studio = Studio::new();
    let mut wire = Wire::open(&studio, "mcp");
    let mut call = |name: &str, arguments: Value| {
        said(&wire.ask("tools/call", json!({ "name": name, "arguments": arguments }))["result"])
    };
    let scenes = json!([{ "id": "a", "color": "red" }]);
    assert_eq!(call("scenario", json!({ "args": ["set", "p", "scenes", scenes] }))["value"], scenes);
    assert_eq!(call("scenario", json!({ "args": ["set", "p", "fps", 24] }))["value"], 24);
    assert_eq!(call("scenario", json!({ "args": "set p style 'warm light'" }))["value"], "warm light");
    assert_eq!(call("project", json!({ "args": r#"["show", "p"]"# }))["id"], "p");
    assert_eq!(call("briefing", json!({}))["project_count"], 1);
    assert_eq!(
        call("batch", json!({ "args": "create --id b --from p --rows /dev/stdin" }))["error"]["code"],
        "bad_path"
    );
    // Ignoring it would buy what was meant to be quoted.
    assert_eq!(call("make", json!({ "args": ["p"], "dry_run": true }))["error"]["code"], "usage");
}

#[test]
fn the_server_keeps_to_the_workspace_that_it_was_given() {
    let studio = Studio::new();
    let created = said(&Wire::open(&studio, "mcp --workspace other").call("project create --id q"));
    assert_eq!(created["path"], json!(studio.dir.join("other/projects/q")));
}

#[test]
fn a_long_call_reports_progress_and_a_cancelled_one_keeps_its_job() {
    let (studio, providers) = Studio::unjudged();
    providers.state().job_time = Duration::from_secs(9999);
    let mut wire = Wire::open(&studio, "mcp");
    let id = wire.start("tools/call", tool_call(CLIP));
    wait_until(|| providers.state().jobs.first().is_some_and(|job| job.polls > 0));
    let mut progress = || wire.await_message(|message| message["method"] == "notifications/progress")["params"].take();
    let (first, second) = (progress(), progress());
    assert!(first["progressToken"] == "token" && number(&second["progress"]) > number(&first["progress"]));
    assert_eq!(said(&wire.call("job list p"))["jobs"][0]["attended"], true);

    wire.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    wait_until(|| said(&wire.call("job list p"))["jobs"][0]["attended"] == false);
    providers.state().job_time = Duration::ZERO;
    assert_eq!((&said(&wire.call(CLIP))["take"], providers.posts("").len()), (&json!(1), 1));
    studio.assert_consistent();
}

#[test]
fn a_client_that_quits_loses_no_call_that_was_sent() {
    for by_signal in [false, true] {
        let (studio, providers) = Studio::unjudged();
        providers.state().holding = true;
        let mut wire = Wire::open(&studio, "mcp");
        wire.start("tools/call", tool_call("generate image p --slot a --prompt mug"));
        wait_until(|| !providers.posts("/images").is_empty());
        if by_signal {
            interrupt(&wire.server)
        } else {
            wire.server.stdin = None
        }
        std::thread::sleep(Duration::from_millis(400));
        providers.state().holding = false;
        assert_eq!(wire.server.wait().unwrap().code(), Some(if by_signal { 130 } else { 0 }));
        assert_eq!(column(&json!(studio.calls()), "status"), json!(["ok"]));
    }
}

#[test]
fn a_client_that_quits_leaves_its_clip_to_be_collected() {
    let (studio, providers) = Studio::unjudged();
    providers.state().job_time = Duration::from_secs(9999);
    let mut wire = Wire::open(&studio, "mcp");
    wire.start("tools/call", tool_call(CLIP));
    wait_until(|| providers.state().jobs.first().is_some_and(|job| job.polls > 0));
    assert_eq!(wire.hang_up(), Some(0));
    assert_eq!(studio.ok("job list p")["jobs"][0]["stage"], "running");
}
