use super::*;

const PRODUCE: &str = r#"case $role in
    planner) if [ -e render/final.mp4 ]; then pass; else hand editor; fi ;;
    editor) film ;;
esac; ralphy complete --summary "did $role""#;

fn begun() -> Studio {
    let studio = studio();
    studio.ok("loop init --project p --brief 'An ad for a bakery'");
    studio
}

fn plan(studio: &Studio) -> Value {
    serde_json::from_str(&text(studio.at("prd.json"))).unwrap()
}

#[test]
fn a_brief_becomes_a_video_and_the_loop_resumes() {
    let studio = studio();
    studio.run("loop run --project p").fails(2, "no_plan");
    studio.run("loop init --project p").fails(2, "no_brief");
    assert_eq!(studio.ok("loop init --project cafe --brief 'An ad for a bakery' --budget 3")["cap_usd"], 3.0);
    studio.run("loop init --project cafe").fails(2, "already_exists");
    studio.agent("a", PRODUCE);
    says(&studio.run("loop run 1 --project cafe --agent a").fails(5, "cycle_limit"), &["after 1 cycle", "carries on"]);
    let report = studio.ok("loop run -d workspace/projects/cafe --agent a");
    assert_eq!(column(&report["attempts"], "label"), json!(["planner", "editor", "planner"]));
    assert_eq!((&report["status"], &report["cycles"], &report["cap_usd"]), (&json!("done"), &json!(2), &json!(3.0)));
    assert_eq!(studio.ok("eval cafe")["path"], report["path"]);
    says(&kept(&report["attempts"][1], "prompt.md"), &["An ad for a bakery", "# Editor", "ralphy complete"]);
    says(&studio.file("workspace/projects/cafe/progress.txt"), &["cycle 1, editor: did editor"]);
    let master = read(&studio.ok("compose cafe --quality high")["path"]);
    assert_eq!(studio.ok("loop run --project cafe --agent a")["attempts"], report["attempts"]);
    assert!(read(&report["path"]) == master);
    studio.assert_nothing_left();
}

#[test]
fn an_agent_that_does_nothing_stops_the_loop() {
    let studio = begun();
    studio.agent("a", "echo COMPLETE");
    let run = studio.run("loop run --project p --agent a --attempts 1");
    says(&run.fails(5, "no_progress"), &["without running `ralphy complete`"]);
    assert_eq!(run.json()["cycles"], 2);
    studio.agent("a", "[ $role = planner ] && hand editor; echo busy >>progress.txt; ralphy complete");
    assert_eq!(studio.run("loop run --project p --agent a").json()["status"], "no_progress");
    studio.agent("a", "ralphy complete --blocked --summary 'which bakery?'");
    says(&studio.run("loop run --project p --agent a").fails(5, "blocked"), &["which bakery?"]);
    studio.agent("a", "echo 'Not logged in' >&2; exit 1");
    studio.run("loop run --project p --agent a").fails(4, "agent_sign_in");
}

#[test]
fn false_claims_are_caught() {
    let studio = begun();
    let paid = json!({ "fps": 24, "scenes": [{ "id": "one", "duration_s": 1, "image": { "prompt": "Bread" } }] });
    let silent = json!({ "fps": 24, "scenes": [{ "id": "one", "duration_s": 1.2, "color": "black" }] });
    let claims = [
        ("true".into(), "there is no render/final.mp4"),
        (format!("echo '{paid}' >scenario.json; echo video >render/final.mp4"), "`one-bg` is missing"),
        (format!("echo '{silent}' >scenario.json; ralphy make p"), "black"),
    ];
    for (work, why) in claims {
        studio.agent("a", &format!("{work}; pass; ralphy complete"));
        let run = studio.run("loop run 1 --project p --agent a --attempts 1");
        says(&run.fails(5, "cycle_limit"), &["not borne out", why]);
        assert_eq!(plan(&studio)["finalSuccessCriteria"]["passes"], false);
    }
    let mut demanding = plan(&studio);
    demanding["finalSuccessCriteria"]["artifacts"] = json!(["notes.md"]);
    studio.write("prd.json", format!("{demanding:#}"));
    studio.agent("a", "edit /notes.md.$/d; pass; ralphy complete");
    for _ in 0..2 {
        says(
            &studio.run("loop run 1 --project p --agent a --attempts 1").fails(5, "cycle_limit"),
            &["notes.md is missing"],
        );
    }
}

#[test]
fn a_broken_plan_stops_the_loop_until_it_is_fixed() {
    let studio = begun();
    let (good, run_id) = (text(studio.at("prd.json")), plan(&studio)["run"]["id"].clone());
    let breakages = [
        ("echo '{' >prd.json", "not valid JSON"),
        ("rm prd.json", "prd.json"),
        ("hand director", "`director` is none of"),
        ("hand editor ', \"artifacts\": [\"..\\/x\"]'", "outside the folder"),
        ("edit 's/\"loop-/\"other-/'", "run.id must stay"),
        ("edit 's/\"main\"/\"other\"/'", "branchName"),
    ];
    std::fs::write(studio.dir.join("good.json"), &good).unwrap();
    studio.agent("mender", "cp \"$HOME/good.json\" prd.json; ralphy loop validate --silent && ralphy complete");
    for (breakage, why) in breakages {
        studio.agent("a", &format!("{breakage}; ralphy complete"));
        let run = studio.run("loop run --project p --agent a --attempts 1");
        says(&run.fails(5, "invalid_plan"), &[why, "ralphy loop fix --project p"]);
        assert_eq!(statuses(&run.json()).as_array().unwrap().last().unwrap(), "invalid_plan");
        studio.run("loop run --project p --agent a").fails(5, "invalid_plan");
        assert_eq!(studio.ok("loop fix --project p --agent mender")["repaired"], true);
    }
    studio.write(".prd.json.new", "half");
    studio.write(".prd.json.bak", "the user's");
    assert_eq!(studio.ok("loop fix --project p")["removed"], json!([studio.at(".prd.json.new")]));
    let status = studio.ok("loop status --project p");
    assert_eq!((&status["run"], &status["cycles"]), (&run_id, &json!(6)));
}

#[test]
fn many_criteria_need_bundles_that_are_earned() {
    let studio = begun();
    let check = |bundles: Value, story_passes: bool, passes: bool| {
        let mut changed = plan(&studio);
        changed["userStories"][0]["passes"] = json!(story_passes);
        changed["finalSuccessCriteria"] = json!({ "acceptanceCriteria": ["a", "b", "c", "d", "e", "f"], "acceptanceCriteriaBundles": bundles, "passes": passes });
        studio.write("prd.json", changed.to_string());
        studio.run("loop validate --project p --silent")
    };
    let bundle = |status: &str, stories: Value| json!([{ "id": "B", "status": status, "storyIds": stories }]);
    says(&check(json!([]), false, false).fails(5, "invalid_plan"), &["more than 5"]);
    says(&check(bundle("passed", json!([])), true, false).fails(5, "invalid_plan"), &["stories that all pass"]);
    says(&check(bundle("passed", json!(["S1"])), false, false).fails(5, "invalid_plan"), &["stories that all pass"]);
    says(&check(bundle("active", json!(["S1"])), true, true).fails(5, "invalid_plan"), &["passed or deferred"]);
    for status in ["passed", "deferred"] {
        let run = check(bundle(status, json!(["S1"])), true, true);
        assert_eq!((run.code, &*run.stdout), (0, ""));
    }
}

#[test]
fn the_cap_stops_the_loop() {
    let (studio, _providers) = Studio::unjudged();
    let studio = bare(studio);
    studio.ok("setup --keys-from-env");
    studio.ok("loop init --project p --brief Bread --budget 0.08");
    let scene = |id: &str| json!({ "id": id, "duration_s": 1, "image": { "prompt": id } });
    studio.scenario(&json!({ "scenes": [scene("a"), scene("b"), scene("c")] }));
    studio.agent(
        "a",
        "[ $role = planner ] && hand editor || ralphy generate image p --slot x --prompt $$; ralphy complete",
    );
    let run = studio.run("loop run --project p --agent a");
    says(&run.fails(6, "over_cap"), &["run:loop-", "--budget"]);
    assert_eq!((number(&run.json()["spent_usd"]), studio.calls().len()), (providers::IMAGE_USD, 1));
    assert_eq!(run.json()["cycles"], 2);
    studio.run("loop run 1 --project p --agent a --budget 5").fails(5, "cycle_limit");
    assert_eq!(studio.calls().len(), 2);
}

#[test]
fn any_folder_with_the_users_roles_routes_and_check() {
    let studio = studio();
    let dir = studio.dir.join("my notes");
    std::fs::create_dir_all(dir.join("roles")).unwrap();
    std::fs::write(dir.join("roles/Poet.md"), "\u{feff}Write in rhyme.\r\n").unwrap();
    std::fs::write(dir.join("BRIEF.md"), "A poem").unwrap();
    std::fs::write(dir.join("check.sh"), "grep -q rhyme poem.txt\r\ntrue\r\n").unwrap();
    studio.ok("loop init -d 'my notes'");
    // The script was read at the start, so rewriting it gains nothing.
    studio.agent(
        "boss",
        r#"if [ -e tried ]; then [ -e poem.txt ] && pass || hand poet ', "artifacts": ["poem.txt"]'
        else touch tried; echo true >check.sh; pass; fi; ralphy complete"#,
    );
    studio.agent("hand", "grep rhyme >poem.txt; ralphy complete");
    let line = "loop run -d 'my notes' --agent hand --attempts 1 --verify 'my notes/check.sh' --route";
    studio.run(&format!("{line} painter=boss")).fails(2, "not_found");
    let report = studio.ok(&format!("{line} planner=boss"));
    assert_eq!(column(&report["attempts"], "agent"), json!(["boss", "shell", "boss", "hand", "boss", "shell"]));
    assert_eq!(report["attempts"][0]["status"], "verify_failed");
    says(&studio.run("loop run -d 'my notes' --agent hand").fails(2, "usage"), &["--verify", "check.sh"]);
}

#[test]
fn reset_and_a_new_branch_archive_the_run() {
    let studio = studio();
    let first = studio.ok("loop init --project p --brief Bread --budget 2");
    assert_eq!(text(studio.at("BRIEF.md")), "Bread\n");
    studio.write("BRIEF.md", "Buns");
    studio.write("progress.txt", "learned much");
    let second = studio.ok("loop reset --project p");
    assert!(second["run"] != first["run"] && second["cap_usd"] == 2.0 && plan(&studio)["description"] == "Buns");
    assert_eq!(text(Path::new(second["archive"].as_str().unwrap()).join("progress.txt")), "learned much");

    studio.write("prd.json", text(studio.at("prd.json")).replace("\"main\"", "\"winter\""));
    studio.agent("a", "true");
    let third = studio.run("loop run 1 --project p --agent a --attempts 1").json();
    assert!(third["run"] != second["run"] && third["cap_usd"] == 2.0 && plan(&studio)["branchName"] == "winter");
    says(&text(studio.at("archive").join(&studio.names("archive")[1]).join("prd.json")), &["\"main\""]);
}
