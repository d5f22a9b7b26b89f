use super::*;

/// Stops the team even when a test fails, as it would outlive the test.
struct Team(Studio);

impl Drop for Team {
    fn drop(&mut self) {
        self.0.run("team stop");
    }
}

fn member(studio: &Studio, name: &str) -> Value {
    list(&studio.ok("team status")["members"]).iter().find(|member| member["name"] == name).unwrap().clone()
}

#[test]
fn a_lead_directs_workers_under_one_cap() {
    let (studio, _providers) = Studio::unjudged();
    let Team(studio) = &Team(bare(studio));
    studio.ok("setup --keys-from-env");
    let script = r#"if [ "$RALPHY_LEAD" ]; then
        for line in 'init other' 'spawn x --task x --bypass' 'spawn x --task x --team other'; do ralphy team $line; done 2>"$HOME/lead"
        ralphy team spawn rye --task Rye && ralphy team spawn oat --task Oat --artifact note.txt && ralphy team status --wait
    else
        env >note.txt; ralphy team stop 2>>note.txt; ralphy generate image $RALPHY_PROJECT --slot a --prompt $RALPHY_PROJECT
        [ $RALPHY_PROJECT = oat ] || film
    fi; ralphy complete"#;
    studio.agent("a", script);
    studio.ok("team init t --agent a --brief 'Two ads' --budget 0.08 --workers 1");
    let report = studio.ok("team status --wait 120");
    assert_eq!(column(&report["members"], "name"), json!(["lead", "oat", "rye"]));
    assert_eq!(report["members"][2]["path"], studio.ok("eval rye")["path"]);
    assert_eq!(
        (number(&report["spent_usd"]), number(&studio.ok("cost")["total_usd"])),
        (providers::IMAGE_USD, providers::IMAGE_USD)
    );
    assert_eq!(studio.file("lead").matches("refused_in_run").count(), 3);
    let note = studio.file("workspace/projects/oat/note.txt");
    assert!(note.contains("refused_in_run") && !note.contains(KEY), "{note}");
    wait_until(|| studio.processes().is_empty());
}

#[test]
fn a_task_list_is_run_rerun_and_resumed() {
    let Team(studio) = &Team(studio());
    studio.run("team status").fails(2, "not_found");
    let said = r#"{"type":"item.completed","item":{"type":"agent_message","text":"Hello there"}}"#;
    let script = format!(
        r#"echo '{{"type":"thread.started","thread_id":"s-'$RALPHY_PROJECT'"}}'; echo '{said}'; echo "$*" >>arguments; cat >prompt
        [ $RALPHY_PROJECT = p ] || [ -e "$HOME/mended" ] && echo made >out.txt; ralphy complete"#
    );
    studio.agent_like("a", "codex", &format!("[ \"$1\" = login ] && exit\n{script}"));
    studio.ok("team init t --agent a --attempts 1 --effort high");
    assert_eq!(studio.ok("team init t --budget 3")["cap_usd"], 3.0);
    let tasks = json!([
        { "name": "one", "project": "p", "task": "First;", "artifacts": ["out.txt"], "model": "m1" },
        { "name": "two", "task": "Second", "artifacts": ["out.txt"], "session": "given" },
    ]);
    std::fs::write(studio.dir.join("tasks.json"), tasks.to_string()).unwrap();
    says(&studio.run("team run tasks.json --wait").fails(5, "team_unfinished"), &["two (artifact_missing)"]);
    says(&studio.file("workspace/projects/two/arguments"), &["resume given"]);
    std::fs::write(studio.dir.join("mended"), "").unwrap();
    assert_eq!(studio.ok("team run tasks.json --wait")["agents"]["attempts"], 3);
    assert_eq!(studio.ok("team logs one")["text"], "Hello there");
    studio.run("team send one hello").fails(2, "not_listening");
    studio.ok("team resume one 'Make it shorter'");
    studio.ok("team status --wait");
    says(
        text(studio.at("arguments")).lines().last().unwrap(),
        &["resume s-p", "--model m1", "effort=high", "workspace-write"],
    );
    says(&text(studio.at("prompt")), &["First;", "Make it shorter"]);
    assert_eq!(studio.ok("team run tasks.json --rerun --wait")["agents"]["attempts"], 6);
}

#[test]
fn an_interactive_worker_listens_until_it_is_stopped() {
    let Team(studio) = &Team(studio());
    let listen =
        r#"(setsid sleep 600 &); echo Ready; while read -r line; do echo "$line" >out.txt; ralphy complete; done"#;
    studio.agent_like("a", "gemini", listen);
    studio.agent("mute", "sleep 600");
    studio.ok("team init t --agent a --workers 2");
    studio.run("team spawn w --task Go --interactive --agent mute").fails(2, "unsupported_option");
    studio.ok("team spawn w --project p --task Go --artifact out.txt --interactive");
    studio.run("team spawn other --project p --task Go").fails(2, "busy");
    studio.run("team spawn lead --task Go").fails(2, "bad_field");
    studio.ok("team spawn slow --task Go --agent mute");
    wait_until(|| member(studio, "slow")["status"] == "running" && studio.ok("team logs w")["text"] == "Ready");
    studio.ok("team spawn later --task Go --agent mute");
    says(&studio.run("team status --wait 0.2").fails(7, "still_running"), &["later (queued)", "w (running)"]);
    says(member(studio, "w")["attach"].as_str().unwrap(), &["tmux -L ralphy-", "attach -t w"]);
    studio.ok("team send w 'C-c $HOME #{pid};'");
    wait_until(|| member(studio, "w")["status"] == "done");
    assert_eq!(text(studio.at("out.txt")), "C-c $HOME #{pid};\n");
    assert_eq!(column(&studio.ok("team stop")["members"], "status"), json!(["stopped", "stopped", "done"]));
    says(studio.ok("team logs w")["text"].as_str().unwrap(), &["Ready"]);
    assert!(!studio.at(".gemini").exists());
    wait_until(|| studio.processes().is_empty());
}
