//! Finding agents, building their commands, and reading what real ones wrote.

use super::*;

const RECORDED: [&str; 7] = ["claude", "codex", "gemini", "opencode", "copilot", "pi", "nanocoder"];

/// Streams of the real program, kept by `scripts/agent-check --record`.
fn replay(agent: &str, name: &str) -> String {
    format!("cat '{}/tests/agents/streams/{agent}/{name}.jsonl'", repository().display())
}

#[test]
fn recorded_streams_give_sessions_tools_and_tokens() {
    for agent in RECORDED {
        let studio = studio();
        let (first, resumed) = (replay(agent, "first"), replay(agent, "resumed"));
        studio.agent_like(
            "a",
            agent,
            &format!("if [ -e ran ]; then {SUCCEED}; {resumed}; else touch ran; {first}; fi"),
        );
        let report = one_step(&studio, "--agent a").ok();
        let attempts = &report["attempts"];
        assert_eq!(statuses(&report), json!(["not_completed", "done"]), "{agent}");
        // The scripted model counts 100 in and 10 out for each request; some agents report running totals.
        assert_eq!(column(attempts, "input_tokens"), json!([700, 200]), "{agent}");
        assert_eq!(column(attempts, "output_tokens"), json!([70, 20]), "{agent}");
        assert_eq!(column(attempts, "tool_calls"), json!([6, 1]), "{agent}");
        assert_eq!(column(attempts, "resumed"), json!([false, true]), "{agent}");
        let session = attempts[0]["session_id"].as_str().unwrap();
        assert!(agent == "nanocoder" || attempts[1]["command"].to_string().contains(session), "{attempts}");
        let cost = studio.ok("cost p");
        assert_eq!((&cost["agents"]["input_tokens"], &cost["total_usd"]), (&json!(900), &json!(0.0)));
        assert_eq!(cost["agents"], report["agents"]);
        // Only Claude Code put a price on the scripted model's tokens.
        assert_eq!(cost["agents"]["cost_usd"], json!((agent == "claude").then_some(0.0054)));
        assert!(!studio.at(".gemini").exists());
    }
}

#[test]
fn recorded_refusals_are_told_as_sign_in_errors() {
    let studio = studio();
    for agent in RECORDED {
        studio.agent_like("a", agent, &replay(agent, "refused"));
        let run = one_step(&studio, "--agent a");
        says(&run.fails(4, "agent_sign_in"), &["a said"]);
        assert_eq!(statuses(&run.json()), json!(["agent_sign_in"]), "{agent}");
    }
}

#[test]
fn agents_are_found_at_the_moment_of_use_and_doctored() {
    let mut studio = studio();
    let listed = studio.ok("agent list");
    assert!(
        list(&listed["agents"]).len() == 11 && list(&listed["agents"]).iter().all(|agent| agent["installed"] == false)
    );
    studio.run("agent doctor").fails(4, "agent_missing");
    says(&studio.run("agent smoke codex").fails(4, "agent_missing"), &["npm install -g @openai/codex"]);
    says(&studio.run("agent explain clade").fails(2, "unknown_agent"), &["`claude`"]);
    one_step(&studio, "").fails(4, "agent_missing");
    studio.program("pi", "exit 1");
    one_step(&studio, "").fails(4, "agent_missing");

    let path = studio.program("other", "[ \"$1\" = --version ] && echo 9.9 || [ -e \"$HOME/signed\" ]");
    studio.set("RALPHY_CODEX_BINARY", path.to_str().unwrap());
    assert_eq!(studio.ok("agent list")["agents"][2]["path"], json!(path));
    says(&studio.run("agent doctor codex").fails(4, "agent_sign_in"), &["codex login"]);
    says(&studio.run("team init t --agent codex").fails(4, "agent_sign_in"), &["codex login"]);
    std::fs::write(studio.dir.join("signed"), "").unwrap();
    let codex = &studio.ok("agent doctor codex")["agents"][0];
    assert_eq!((&codex["version"], &codex["signed_in"]), (&json!("9.9"), &json!(true)));

    studio.agent("own", r#"grep -o 'word [0-9a-f]*' >smoke.txt; ralphy complete"#);
    assert_eq!(studio.ok("agent smoke own")["cap_usd"], 0.0);
}

#[test]
fn options_reach_the_command_or_are_refused() {
    let studio = studio();
    let explain = |line: &str| studio.ok(&format!("agent explain {line}")).to_string();
    for agent in list(&studio.ok("agent list")["agents"]) {
        let name = agent["name"].as_str().unwrap();
        let plain = explain(name);
        let full = ["dangerously", "--yolo", "--allow-all", "--auto", r#"\"bypass\":true"#];
        assert!(!full.iter().any(|flag| plain.contains(flag)), "{plain}");
        assert!(explain(&format!("{name} --bypass")).contains(r#""access":"full""#));
        let can = studio.ok(&format!("agent explain {name}"))["capabilities"].to_string();
        let options =
            [("model", "model"), ("effort", "effort"), ("allow-tool", "tool lists"), ("deny-tool", "tool lists")];
        for (option, capability) in options {
            let run = studio.run(&format!("agent explain {name} --{option} marker"));
            match can.contains(capability) {
                true => says(
                    &format!(
                        "{}{}",
                        run.ok()["command"],
                        [&run.json()["files"], &run.json()["sets"]].map(Value::to_string).concat()
                    ),
                    &["marker"],
                ),
                false => says(&run.fails(2, "unsupported_option"), &[name, capability]),
            }
        }
    }
    says(
        &explain("codex --session s1 --model m --system 'be \"brief\"'"),
        &["workspace-write", "--model m", "resume s1", "brief"],
    );
    studio.run("agent explain pi --interactive").fails(2, "unsupported_option");

    studio.ok("config set agents.night.adapter codex");
    studio.ok("config set agents.night.effort high");
    studio.ok("config set agents.night.bypass true");
    says(&explain("night"), &["model_reasoning_effort=high", "--dangerously-bypass"]);
    says(&explain("night --bypass=false"), &["workspace-write"]);
    studio.run("config set agents.night.deny_tools Bash").fails(2, "unsupported_option");
    studio.run("config set agents.night.key_env OPENROUTER_API_KEY").fails(2, "bad_field");
    studio.run("config set agents.night.adapter nobody").fails(2, "bad_field");
    studio.run("config set agent night,nobody").fails(2, "unknown_agent");
}

#[test]
fn an_agent_sees_its_own_credential_and_no_other() {
    let (studio, providers) = Studio::unjudged();
    let mut studio = bare(studio);
    for name in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "GATEWAY_KEY"] {
        studio.set(name, &format!("secret-{name}"));
    }
    let script = format!("env >\"$HOME/seen\"; ralphy generate text p --prompt hi 2>\"$HOME/said\"; {SUCCEED}");
    let secrets = |studio: &Studio| {
        let seen = studio.file("seen");
        assert!(!seen.contains(KEY) && !seen.contains("OPENROUTER"), "{seen}");
        seen.lines().filter(|line| line.contains("secret-")).collect::<Vec<_>>().join(" ")
    };
    studio.agent_like("a", "claude", &script);
    let run = one_step(&studio, "--agent a");
    says(&run.stderr, &["OPENROUTER_API_KEY is only in the environment", "setup --keys-from-env"]);
    assert_eq!(list(&run.ok()["warnings"]).len(), 3);
    assert_eq!(secrets(&studio), "ANTHROPIC_API_KEY=secret-ANTHROPIC_API_KEY");
    says(&studio.file("said"), &["key_missing"]);

    studio.ok("setup --keys-from-env");
    for setting in ["model m", "base_url http://127.0.0.1:9", "key_env GATEWAY_KEY"] {
        studio.ok(&format!("config set agents.a.{setting}"));
    }
    let report = one_step(&studio, "--agent a").ok();
    assert_eq!(secrets(&studio), "ANTHROPIC_AUTH_TOKEN=secret-GATEWAY_KEY");
    assert_eq!((&report["warnings"], number(&report["spent_usd"])), (&json!([]), providers::CHAT_USD));
    assert_eq!(providers.posts("/completions").len(), 1);

    studio.agent_like("b", "opencode", &script);
    one_step(&studio, "--agent b --model openai/gpt").ok();
    assert_eq!(secrets(&studio), "OPENAI_API_KEY=secret-OPENAI_API_KEY");
    one_step(&studio, "--agent b --model openrouter/gpt").ok();
    assert_eq!(secrets(&studio), "");
    studio.write("opencode.json", "{}");
    one_step(&studio, "--agent b").fails(2, "agent_config_in_project");
    let stored = studio.snapshot().into_iter().filter(|(path, _)| path.starts_with(studio.dir.join("workspace")));
    assert!(stored.into_iter().all(|(_, bytes)| !String::from_utf8_lossy(&bytes).contains("secret-")));
}

#[test]
fn an_acp_agent_is_allowed_only_edits_here_and_plain_ralphy_calls() {
    let studio = studio();
    let run = |line: &str| json!({ "kind": "execute", "rawInput": { "command": line } });
    let edit = |path: &Path| json!({ "kind": "edit", "locations": [{ "path": path }] });
    let calls = [
        (run("ralphy complete --summary 'a; $(b) | c'"), "yes"),
        (run("ralphy make p && touch x"), "no"),
        (run("ralphy make \"$(touch x)\""), "no"),
        (run("ralphy make p > x"), "no"),
        (run("ralphyx"), "no"),
        (edit(&studio.at("scenario.json")), "yes"),
        (edit(&studio.at("../q/scenario.json")), "no"),
        (edit(&studio.dir.join("home/config.json")), "no"),
        (json!({ "kind": "other", "title": "mcp__ralphy__make" }), "yes"),
        (json!({ "kind": "fetch" }), "no"),
    ];
    let options = json!([{ "optionId": "no", "kind": "reject_once" }, { "optionId": "yes", "kind": "allow_once" }]);
    let requests = calls.iter().enumerate().map(|(id, (call, _))| {
        let mut call = call.clone();
        call["toolCallId"] = json!(id.to_string());
        let params = json!({ "toolCall": call, "options": options });
        format!("{}\n", json!({ "id": id, "method": "session/request_permission", "params": params }))
    });
    std::fs::write(studio.dir.join("requests"), requests.collect::<String>()).unwrap();
    let script = format!(
        r#"hear() {{ read -r line; printf '%s\n' "$line" >>"$HOME/heard"; }}; rm -f "$HOME/heard"
        hear; echo '{{"id":1,"result":{{}}}}'; hear; echo '{{"id":3,"result":{{"sessionId":"s"}}}}'; hear
        cat "$HOME/requests"; for _ in 0 1 2 3 4 5 6 7 8 9; do hear; done
        {SUCCEED}; echo '{{"id":4,"result":{{"stopReason":"end_turn"}}}}'; sleep 600"#
    );
    studio.agent_like("a", "acp", &script);
    let answers = || {
        let heard = lines(&studio.dir.join("heard"));
        heard[3..].iter().map(|reply| reply["result"]["outcome"]["optionId"].clone()).collect::<Value>()
    };
    assert_eq!(one_step(&studio, "--agent a --system 'Be brief.'").ok()["attempts"][0]["session_id"], "s");
    assert_eq!(answers(), calls.iter().map(|(_, answer)| *answer).collect::<Value>());
    says(&studio.file("heard"), &["mcpServers", "RALPHY_ATTEMPT", "Be brief.\\n\\nDo it"]);
    one_step(&studio, "--agent a --bypass").ok();
    assert_eq!(answers(), json!(["yes"; 10].to_vec()));
    studio.assert_nothing_left();
}

#[test]
fn a_terminal_session_is_ended_once_it_completes_or_asks_the_user() {
    let studio = studio();
    let ask = r"printf '\033[1mTrust\033[1Cthis\033[1Cfolder?'";
    let script =
        format!("[ -t 0 ] && [ -t 1 ] || exit 1; if [ -e ran ]; then {SUCCEED}; else touch ran; {ask}; fi; sleep 600");
    studio.agent_like("a", "claude-interactive", &script);
    one_step(&studio, "--agent a").fails(4, "agent_untrusted");
    assert_eq!(one_step(&studio, "--agent a").ok()["attempts"][0]["ending"], "dismissed");
    studio.assert_nothing_left();
}
