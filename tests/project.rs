use crate::support::*;

#[test]
fn a_project_is_created_listed_and_shown() {
    let studio = Studio::new();
    let created = studio.ok("project create --id Cafe --brief 'Sell croissants' --budget 3.50");
    assert_eq!((&created["id"], &created["budget_usd"]), (&json!("cafe"), &json!(3.5)));
    let dir = std::path::Path::new(created["path"].as_str().unwrap());
    assert_eq!(std::fs::read_to_string(dir.join("BRIEF.md")).unwrap(), "Sell croissants\n");
    assert_eq!(lines(&dir.join("logs/user-prompts.jsonl"))[0]["text"], "Sell croissants");
    assert_eq!(column(&studio.ok("project list")["projects"], "id"), json!(["cafe", "p"]));
    assert_eq!(studio.ok("project show --project cafe")["brief"], "Sell croissants");
    says(&studio.run("project list -p").stdout, &["cafe", "$3.50", "$25.00"]);
    studio.run("project create --id cafe").fails(2, "already_exists");
    says(&studio.run("project show caffe").fails(2, "not_found"), &["did you mean `cafe`"]);
}

#[test]
fn bad_arguments_exit_2_and_change_nothing() {
    let studio = Studio::new();
    let before = studio.snapshot();
    for line in [
        "project create --id ../up",
        "project create --id a/b",
        "project create --id x --budget=-1",
        "projct list",
        "compose",
        "cost --since 5/1/27",
    ] {
        studio.run(line).fails(2, "usage");
    }
    assert!(studio.snapshot() == before);
}

#[test]
fn the_workspace_is_found_by_flag_then_variable_then_folder_then_home() {
    let mut studio = Studio::new();
    let found = |studio: &Studio, line: &str, from: &str| {
        let run: Run = studio.command(line).current_dir(studio.dir.join(from)).output().unwrap().into();
        std::path::Path::new(run.ok()["workspace"].as_str().unwrap()).strip_prefix(&studio.dir).unwrap().to_owned()
    };
    assert_eq!(found(&studio, "project list --workspace other", "").to_str(), Some("other"));
    studio.set("RALPHY_WORKSPACE", "");
    assert_eq!(found(&studio, "project list", "workspace/projects/p/logs").to_str(), Some("workspace"));
    std::fs::remove_dir_all(studio.dir.join("workspace")).unwrap();
    assert_eq!(found(&studio, "project list", "").to_str(), Some("home/workspace"));
}

#[test]
fn cost_is_exact_and_never_takes_a_missing_cost_for_zero() {
    let studio = Studio::new();
    let row =
        |day: u8, rest: &str| format!("{{\"timestamp\":\"2026-03-0{day}T10:00:00Z\",\"endpoint\":\"m\",{rest}}}\n");
    let rows = [
        row(1, r#""slot":"a","cost_usd":0.1"#).repeat(1000),
        row(2, r#""slot":"b","event":"call","cost_usd":0.2"#),
        row(2, r#""slot":"b","event":"adjust","cost_usd":-0.05"#),
        row(2, r#""slot":"b","event":"reuse","cost_usd":9"#),
        row(2, r#""slot":"c""#),
        "{\"timestamp\":\"2026-03-02T\n".into(),
    ];
    studio.write("logs/generations.jsonl", rows.concat());
    let cost = studio.run("cost p --by slot");
    says(&cost.stdout, &["\"total_usd\":100.15,"]);
    let cost = cost.ok();
    assert_eq!([&cost["calls"], &cost["unpriced_calls"], &cost["damaged_lines"]], [1002, 1, 1]);
    assert_eq!(column(&cost["groups"], "total_usd"), json!([100.0, 0.15, 0.0]));
    assert_eq!(studio.ok("cost --since 2026-03-02")["total_usd"], 0.15);
    assert_eq!(column(&studio.ok("cost --by day")["groups"], "day"), json!(["2026-03-01", "2026-03-02"]));
    assert_eq!(studio.ok("project show p")["spent_usd"], 100.15);
    let log = studio.ok("project log p --limit 900");
    assert_eq!(
        (list(&log["rows"]).len(), &log["rows"][899]["slot"], &log["damaged_lines"]),
        (900, &json!("c"), &json!(1))
    );
}

#[test]
fn a_later_format_is_refused_rather_than_misread() {
    let studio = Studio::new();
    studio.write("logs/generations.jsonl", "{\"version\":99,\"event\":\"select\"}\n");
    studio.run("asset list p").fails(2, "newer_format");
}

/// The fixture was written by the first release and must never be regenerated.
#[test]
fn a_version_1_project_opens_whole_and_buys_nothing() {
    let (studio, providers) = Studio::online();
    let stored = repository().join("tests/fixtures/format-1/.");
    assert!(std::process::Command::new("cp").arg("-R").arg(stored).arg(studio.at("")).status().unwrap().success());
    for _ in ["from its manifest", "from its log alone"] {
        let status = studio.ok("status p");
        assert_eq!(column(&status["slots"], "state"), json!(["fresh", "fresh", "fresh", "fresh", "fresh"]));
        assert_eq!((&status["spent_usd"], &status["budget_usd"]), (&json!(0.36218), &json!(5.0)));
        assert_eq!(list(&studio.ok("asset list p")["takes"]).len(), 6);
        std::fs::remove_file(studio.at("asset-manifest.json")).unwrap();
    }
    assert_eq!(studio.ok("make p")["cost_usd"], 0.0);
    assert!(providers.state().seen.is_empty());
}
