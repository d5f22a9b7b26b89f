//! The attempt runner against agents that misbehave.

use super::*;

/// Children that a process group would lose, and one that will not be asked.
#[cfg(target_os = "linux")]
const SPAWN: &str = "(setsid sleep 600 &); setsid sh -c 'trap \"\" TERM; touch spawned; sleep 600' &
    until [ -e spawned ]; do sleep 0.05; done";

#[test]
fn success_needs_this_attempts_record_and_the_evidence() {
    let studio = studio();
    studio.agent("idle", "echo 'All done! <promise>COMPLETE</promise>'");
    let run = one_step(&studio, "--agent idle");
    says(&run.fails(5, "not_completed"), &["ralphy complete", "read the logs"]);
    assert_eq!(statuses(&run.json()), json!(["not_completed"; 3].to_vec()));
    studio.agent("liar", "touch out.txt; ralphy complete");
    one_step(&studio, "--agent liar --attempts 1").fails(5, "artifact_missing");
    // The record is from the first attempt and the file from the second, so neither attempt has both.
    studio.agent("halves", "if [ -e ran ]; then echo x >out.txt; else touch ran; ralphy complete; fi");
    let report = one_step(&studio, "--agent halves --attempts 2").json();
    assert_eq!(statuses(&report), json!(["artifact_missing", "not_completed"]));
    says(&kept(&report["attempts"][1], "prompt.md"), &["Do it", "not accepted", "out.txt is missing"]);
    studio.agent("stuck", "ralphy complete --blocked --summary 'no logo'");
    let run = one_step(&studio, "--agent stuck,idle");
    says(&run.fails(5, "blocked"), &["no logo"]);
    assert_eq!(statuses(&run.json()), json!(["blocked"]));
    studio.run("complete").fails(2, "no_attempt");

    studio.agent("good", &format!("echo out; echo err >&2; {SUCCEED}; exit 3"));
    let attempt = &one_step(&studio, "--agent good").ok()["attempts"][0];
    assert_eq!([kept(attempt, "stdout.log"), kept(attempt, "stderr.log")], ["out\n", "err\n"]);
    says(&kept(attempt, "metadata.json"), &["\"exit_code\": 3", "\"summary\": \"fine\"", "duration_s"]);
}

#[test]
fn the_chain_passes_over_agents_that_cannot_work() {
    let studio = studio();
    let complaints = [
        ("out", "Error: Not logged in", 4, "agent_sign_in"),
        ("poor", "429 You exceeded your current quota", 3, "agent_quota"),
        ("busy", "429 Too Many Requests", 3, "agent_rate_limited"),
        ("old", "error: unexpected argument --json", 2, "agent_bad_option"),
        ("crash", "TypeError\n    at login (cli.js:401:7)", 5, "failed"),
    ];
    for (name, complaint, exit, code) in complaints {
        studio.agent(name, &format!("echo '{complaint}' >&2; exit 1"));
        says(&one_step(&studio, &format!("--agent {name} --attempts 1")).fails(exit, code), &[&complaint[..9]]);
    }
    studio.agent("good", SUCCEED);
    studio.ok("config set agent codex,out,poor,busy,crash,good");
    let report = one_step(&studio, "--attempts 2").ok();
    assert_eq!(column(&report["attempts"], "agent"), json!(["out", "poor", "busy", "crash", "crash", "good"]));
}

#[cfg(target_os = "linux")]
#[test]
fn limits_end_the_whole_tree() {
    let cases = [
        (format!("{SPAWN}; sleep 600"), "--idle 1", "idle"),
        ("setsid sleep 600 & while echo .; do sleep 0.1; done".into(), "--timeout 1", "timeout"),
        ("setsid sleep 600 & yes".into(), "", "flooded"),
        ("yes '{\"type\":' >&2".into(), "", "flooded"),
        ("(setsid sleep 600 &)".into(), "", "not_completed"),
    ];
    let studio = studio();
    for (script, limit, code) in cases {
        studio.agent("a", &script);
        let run = one_step(&studio, &format!("--agent a --attempts 1 {limit}"));
        run.fails(5, code);
        studio.assert_nothing_left();
        let attempt = &run.json()["attempts"][0];
        assert!(kept(attempt, "stdout.log").len() + kept(attempt, "stderr.log").len() <= 64 << 20);
    }
    studio.agent("a", &format!("{SUCCEED}; sleep 600"));
    assert_eq!(one_step(&studio, "--agent a").ok()["attempts"][0]["ending"], "dismissed");
    studio.assert_nothing_left();
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_leaves_no_process_and_no_changed_config() {
    use std::os::unix::fs::PermissionsExt;

    let studio = studio();
    let (settings, original) = (studio.at(".gemini/settings.json"), "// mine\r\n{ \"theme\": \"dark\", }");
    std::fs::create_dir(studio.at(".gemini")).unwrap();
    std::fs::write(&settings, original).unwrap();
    std::fs::set_permissions(&settings, std::fs::Permissions::from_mode(0o600)).unwrap();
    studio.agent_like("a", "gemini", &format!("{SPAWN}; sleep 600"));
    studio.ok("loop init --project p --brief Bread");
    for (is_kill, status) in [(true, "killed"), (false, "interrupted")] {
        let mut run = studio.spawn("loop run --project p --agent a");
        wait_until(|| studio.at("spawned").exists());
        says(&text(&settings), &["dark", "mcpServers", "RALPHY_ATTEMPT"]);
        assert_eq!(settings.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        studio.run("loop run --project p --agent a").fails(2, "busy");
        if is_kill {
            run.kill().unwrap()
        } else {
            interrupt(&run)
        }
        assert_eq!(Run::of(run).code, if is_kill { -1 } else { 130 });
        wait_until(|| studio.processes().is_empty());
        assert_eq!((text(&settings), studio.names(".gemini")), (original.into(), vec!["settings.json".into()]));
        let report = studio.ok("loop status --project p");
        assert!(
            report["status"] == status && list(&report["attempts"]).last().unwrap()["status"] == status,
            "{report}"
        );
        std::fs::remove_file(studio.at("spawned")).unwrap();
    }

    // The warden dies too, as in a power cut, so the next command puts the file back.
    studio.agent_like("a", "gemini", "echo $PPID >warden; exec sleep 600");
    let mut run = studio.spawn("loop run --project p --agent a");
    wait_until(|| studio.at("warden").exists() && text(studio.at("warden")).ends_with('\n'));
    let both = format!("kill -STOP {0} {1}; kill -KILL {0} {1}", run.id(), text(studio.at("warden")).trim());
    assert!(std::process::Command::new("sh").args(["-c", &both]).status().unwrap().success());
    run.wait().unwrap();
    wait_until(|| studio.processes().is_empty());
    assert_eq!(studio.ok("loop fix --project p")["restored"], json!([settings]));
    assert_eq!(text(&settings), original);
}

#[test]
fn a_paid_call_outlasts_the_attempt_that_made_it() {
    let (studio, providers) = Studio::unjudged();
    let studio = bare(studio);
    studio.ok("setup --keys-from-env");
    providers.state().call_time = std::time::Duration::from_secs(4);
    let sent = "until grep -rqs sending .jobs; do sleep 0.05; done";
    studio.agent("a", &format!("ralphy generate image p --slot a --prompt bread & {sent}"));
    let run = one_step(&studio, "--agent a --attempts 1");
    run.fails(5, "not_completed");
    assert_eq!(column(&json!(studio.calls()), "status"), json!(["ok"]));
    assert_eq!(number(&run.json()["spent_usd"]), providers::IMAGE_USD);
    studio.assert_nothing_left();
}

#[test]
fn long_prompts_go_by_stdin_or_file() {
    let studio = studio();
    let recipe = json!({ "steps": [{ "label": "a", "prompt": "word\n".repeat(100_000), "artifacts": ["out.txt"] }] });
    std::fs::write(studio.dir.join("long.json"), recipe.to_string()).unwrap();
    let ways = [("", "cat", 500_000), (" {prompt_file}", "cat \"$1\"", 500_000), (" {prompt}", "echo \"$1\"", 20)];
    for (argument, read, least) in ways {
        studio.agent("a", &format!("{read} >out.txt; ralphy complete"));
        studio.ok(&format!("config set agents.a.command 'sh {}/a.sh{argument}'", studio.dir.display()));
        studio.ok("recipe run long.json --project p --agent a");
        assert!(text(studio.at("out.txt")).len() > least);
    }
    says(&text(studio.at("out.txt")), &["Read ", "prompt.md"]);
}

#[test]
fn the_users_verbs_refuse_inside_a_run() {
    let studio = studio();
    let refused = [
        "budget set p --usd 99",
        "project create --id q --budget 99",
        "config set agents.a.bypass true",
        "setup --keys-from-env",
        "--workspace elsewhere make p",
        "make p --workspace elsewhere",
        "make p --max-usd 1",
        "project delete p",
        "loop run",
        "loop init --brief x",
        "loop reset",
        "loop fix",
        "recipe run one.json",
        "agent smoke a",
        "agent ward 1 -- sh",
        "team init t",
        "team spawn w --task x",
    ];
    let script: String = refused.iter().map(|line| format!("ralphy {line} 2>>\"$HOME/said\"\n")).collect();
    let call = json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call",
        "params": { "name": "complete", "arguments": { "args": ["--summary", "by tool"] } } });
    let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "a", "version": "1" } } });
    let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let wait = "until [ -e \"$RALPHY_ATTEMPT/complete.json\" ]; do sleep 0.05; done";
    let complete = format!("(echo '{hello}'; echo '{ready}'; echo '{call}'; {wait}) | ralphy mcp");
    studio.agent("a", &format!("{script}ralphy project show p >out.txt; {complete}"));
    assert_eq!(one_step(&studio, "--agent a --timeout 60").ok()["attempts"][0]["summary"], "by tool");
    let codes: Vec<Value> = lines(&studio.dir.join("said")).iter().map(|said| said["error"]["code"].clone()).collect();
    assert_eq!(codes, vec![json!("refused_in_run"); refused.len()]);
}
