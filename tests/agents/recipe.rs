use super::*;

fn run(studio: &Studio, steps: Value, options: &str) -> Run {
    std::fs::write(studio.dir.join("recipe.json"), json!({ "steps": steps }).to_string()).unwrap();
    studio.run(&format!("recipe {options} recipe.json"))
}

fn git(studio: &Studio, line: &str) -> String {
    let mut command = std::process::Command::new("git");
    command.args(["-c", "user.name=U", "-c", "user.email=u@localhost"]).args(shlex::split(line).unwrap());
    let run =
        Run::from(command.current_dir(studio.dir.join("repo")).env_clear().envs(studio.env.clone()).output().unwrap());
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

#[test]
fn declared_changes_are_committed_and_the_rest_quarantined() {
    let studio = studio();
    std::fs::create_dir(studio.dir.join("repo")).unwrap();
    let write = |name: &str, content: &str| std::fs::write(studio.dir.join("repo").join(name), content).unwrap();
    for (name, content) in
        [("kept.txt", "one\r\n"), ("gone.txt", "here"), (".gitignore", "secret\n"), ("secret", "mine")]
    {
        write(name, content);
    }
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| _ = git(&studio, line));
    write("kept.txt", "the user's own edit\r\n");
    write("staged.txt", "staged");
    git(&studio, "add staged.txt");
    studio.agent(
        "a",
        r"mkdir -p docs/deep; echo new >'docs/deep/a [1].md'; echo more >>kept.txt; rm gone.txt .gitignore
        printf '\000\377' >stray.bin; ralphy complete; echo ALL_DONE",
    );
    let steps = json!([
        { "label": "write", "backend": "a", "prompt": "Write", "completion_keyword": "ALL_DONE",
          "verify": "test -e gone.txt && test $MOOD = calm", "env": { "MOOD": "calm" }, "expected_changes": ["docs/"] },
        { "label": "free", "backend": "shell", "run": "echo ${MOOD:-none} >mood.txt" },
        { "label": "stray", "backend": "shell", "run": "echo x >other.txt", "expected_changes": ["*.md"] },
        { "label": "never", "backend": "shell", "run": "touch never" },
    ]);
    let done = run(&studio, steps.clone(), "run -d repo");
    says(&done.fails(5, "undeclared_changes"), &["other.txt", "--from stray"]);
    let report = done.json();
    assert_eq!(column(&report["steps"], "status"), json!(["done", "done", "undeclared_changes", "skipped"]));
    assert_eq!(report["steps"][0]["quarantined"], json!([".gitignore", "gone.txt", "kept.txt", "stray.bin"]));
    let id = report["run"].as_str().unwrap();
    let log = format!("free ({id})\n\nmood.txt\nwrite ({id})\n\ndocs/deep/a [1].md\n");
    assert_eq!(git(&studio, "log -2 --format=%s --name-only"), log);
    assert_eq!(git(&studio, "status --short"), " M kept.txt\nA  staged.txt\n");
    assert_eq!(
        ["kept.txt", "secret", "mood.txt"].map(|name| studio.file(&format!("repo/{name}"))),
        ["the user's own edit\r\n", "mine", "none\n"]
    );
    git(&studio, &format!("apply {}", report["steps"][0]["patches"][0]));
    assert_eq!(std::fs::read(studio.dir.join("repo/stray.bin")).unwrap(), [0, 255]);
    assert_eq!(run(&studio, steps, "run -d repo --from never").ok()["steps"][3]["changed"], json!(["never"]));
}

#[test]
fn takes_and_logs_are_never_rolled_back() {
    let (studio, providers) = Studio::unjudged();
    let studio = bare(studio);
    studio.ok("setup --keys-from-env");
    providers.next_answer("A hook. FINISHED");
    let buy = "ralphy generate image p --slot a --prompt bread; echo x >stray.txt";
    let steps = json!([
        { "label": "hook", "backend": "llm", "prompt": "A hook", "system": "Be brief", "output": "hook.md",
          "completion_keyword": "FINISHED", "expected_changes": [] },
        { "label": "buy", "backend": "shell", "run": buy, "expected_changes": ["assets"] },
        { "label": "again", "backend": "shell", "run": buy, "expected_changes": ["scenario.json"] },
    ]);
    let done = run(&studio, steps.clone(), "run --project p");
    done.fails(5, "undeclared_changes");
    assert_eq!(column(&done.json()["steps"], "status"), json!(["done", "done", "undeclared_changes"]));
    assert_eq!(text(studio.at("hook.md")).trim(), "A hook. FINISHED");
    assert!(!studio.at("stray.txt").exists() && studio.calls().len() == 3);
    assert_eq!(done.json()["spent_usd"], studio.ok("cost p")["total_usd"]);
    // From above the workspace and the home, which are then inside the folder.
    run(&studio, json!([steps[2]]), "run").fails(5, "undeclared_changes");
    assert_eq!(studio.calls().len(), 4);
    studio.assert_consistent();
    for from in ["hook", "buy"] {
        run(&studio, steps.clone(), &format!("run --project p --budget 0 --from {from}")).fails(6, "over_cap");
    }
}

#[test]
fn a_step_fails_on_its_exit_code_keyword_check_or_time() {
    let studio = studio();
    studio.agent("a", "ralphy complete >/dev/null; echo nearly");
    let failures = [
        (json!({ "backend": "shell", "run": "echo oh dear >&2; exit 4" }), "failed", "exited with 4 / oh dear"),
        (json!({ "backend": "shell", "run": "#!/bin/sh\nfalse\nexit 6" }), "failed", "exited with 6"),
        (json!({ "backend": "shell", "run": "sleep 600", "timeout": 1 }), "timeout", "after 1 s"),
        (json!({ "backend": "a", "prompt": "Say DONE", "completion_keyword": "DONE" }), "keyword_missing", "DONE"),
        (json!({ "backend": "a", "prompt": "Go", "verify": "echo too long; false" }), "verify_failed", "too long"),
    ];
    for (mut step, code, why) in failures {
        step["label"] = json!("one");
        says(&run(&studio, json!([step]), "run --project p --attempts 1").fails(5, code), &[why]);
    }
    studio.assert_nothing_left();
}

#[test]
fn doctor_names_every_fault_and_run_starts_nothing() {
    let studio = studio();
    studio.program("codex", "touch \"$HOME/started\"");
    std::fs::write(studio.dir.join("ask.md"), "Go").unwrap();
    let steps = json!([
        { "label": "fine", "backend": "shell", "run": "touch \"$HOME/started\"" },
        { "label": "vague", "backend": "codex", "prompt_file": "ask.md" },
        { "label": "tools", "backend": "codex", "prompt": "Go", "verify": "true", "allowed_tools": ["Bash"] },
        { "label": "leak", "backend": "shell", "run": "true", "model": "m", "env": { "RALPHY_RUN": "" } },
        { "label": "fine", "backend": "shell", "expected_changes": ["../x", "a["] },
    ]);
    let done = run(&studio, steps.clone(), "doctor");
    let said = done.fails(2, "bad_recipe");
    says(
        &said,
        &["vague: it has no completion signal", "tools: `codex` cannot honour tool lists", "cannot honour model"],
    );
    says(&said, &["RALPHY_RUN cannot be passed on", "an earlier step has this label", "`../x` is outside", "a["]);
    assert_eq!(done.json()["steps"][0]["problems"], json!([]));
    assert_eq!(run(&studio, steps, "run").fails(2, "bad_recipe"), said);
    assert!(!studio.dir.join("started").exists());
    says(&run(&studio, json!([{ "label": "a", "verfy": "true" }]), "doctor").fails(2, "bad_field"), &["`verify`"]);
}
