use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use crate::support::media::*;
use crate::support::providers::*;
use crate::support::*;

/// A hook with its own line over a shared clip, and a body of two scenes.
fn ad() -> Value {
    json!({
        "aspect": "1:1", "fps": 24, "voice": "v1", "variables": { "hook": "Hello." }, "music": { "prompt": "soft keys" },
        "scenes": [
            { "id": "hook", "vo_text": "{{hook}}", "image": { "prompt": "a loaf" }, "video": { "prompt": "steam rises" } },
            { "id": "body", "vo_text": "Baked at five, every day.", "image": { "file": "shop.png" } },
            { "id": "end", "vo_text": "Come by.", "image": { "prompt": "a door" } },
        ],
    })
}

fn base(studio: &Studio) {
    studio.write("shop.png", pattern(200, 200, 1));
    studio.scenario(&ad());
}

fn rows(studio: &Studio, name: &str, content: impl AsRef<[u8]>) {
    std::fs::write(studio.dir.join(name), content).unwrap();
}

fn field(studio: &Studio, project: &str, path: &str) -> Value {
    studio.ok(&format!("scenario show {project} --field {path}"))["value"].clone()
}

/// A fraction of a second of one colour, which costs nothing and renders at once.
fn plain(studio: &Studio) {
    let scene = json!({ "id": "scene-01", "duration_s": 0.2, "color": "red", "title": "{{hook}}" });
    studio.scenario(&json!({ "aspect": "1:1", "variables": { "hook": "Hi", "cta": "Go" }, "scenes": [scene] }));
}

#[test]
fn variants_buy_store_and_encode_what_they_share_once() {
    let (studio, providers) = Studio::unjudged();
    base(&studio);
    let long = "This is a far longer hook, which needs a longer clip than any other.";
    rows(&studio, "hooks.csv", format!("hook\nStop.\nWait, what?\n{long}\n"));
    studio.ok("batch create --id b --from p --rows hooks.csv");
    let quote = studio.ok("batch run b --dry-run");
    let quoted = |slot: &str| list(&quote["calls"]).iter().filter(|call| call["slot"] == slot).count();
    assert_eq!(["hook-vo", "hook-bg", "hook-clip", "body-vo", "music-bed"].map(quoted), [3, 1, 1, 1, 1]);
    studio.run("batch run b --budget 0.2").fails(6, "over_cap");
    assert!(providers.posts("").is_empty());

    let run = studio.ok("batch run b --budget 2");
    let posts = ["/with-timestamps", "/images", "/videos", "/music"].map(|ending| providers.posts(ending).len());
    assert_eq!((posts, &providers.last("/videos")["duration"]), ([5, 2, 1, 1], &json!(5)));
    assert!(number(&providers.last("/music")["music_length_ms"]) / 1000.0 > number(&run["variants"][2]["duration_s"]));
    assert_eq!(run["cost_usd"], run["spent_usd"]);
    assert_eq!(run["spent_usd"], studio.ok("cost --by batch")["groups"][0]["total_usd"]);
    for (variant, line) in list(&run["variants"]).iter().zip(["Stop.", "Wait, what?", long]).skip(1) {
        let hook_frames = ((line.len() as f64 * SECONDS_A_LETTER + 0.3) * 24.0).round();
        assert_eq!(number(&variant["frames_rendered"]), hook_frames, "{variant}");
        Video::open(&variant["path"]).assert_on_spec();
    }
    for file in ["shop.png", "assets/body-bg.png", "assets/hook-clip.mp4"] {
        let inode = |project| studio.at(&format!("../{project}/{file}")).metadata().unwrap().ino();
        assert!(inode("b-01") == inode("b-02") && inode("b-02") == inode("b-03"), "{file}");
    }
    let reused = lines(&studio.at("../b-02/logs/generations.jsonl")).into_iter().filter(|row| row["event"] == "reuse");
    assert!(
        reused.map(|row| row["cost_usd"].clone()).reduce(|a, b| if a == b { a } else { Value::Null })
            == Some(json!(0.0))
    );
    let (seen, again) = (providers.state().seen.len(), studio.ok("batch run b"));
    assert_eq!((providers.state().seen.len(), column(&again["variants"], "frames_rendered")), (seen, json!([0, 0, 0])));
    let status = studio.ok("batch status b");
    assert!(
        list(&status["variants"]).iter().all(|variant| variant["state"] == "done" && variant["verdict"] == "unscored"),
        "{status}"
    );
    let page = String::from_utf8(read(&studio.ok("review b")["path"])).unwrap();
    says(&page.replace("&#x2f;", "/"), &["../../../projects/b-03/render/final.mp4", "Wait, what?"]);
}

#[test]
fn a_killed_run_carries_on_and_a_bad_variant_stops_no_other() {
    let (studio, providers) = Studio::unjudged();
    base(&studio);
    rows(&studio, "rows.csv", "hook,end.image.prompt\nStop.,\nGo.,Shrek at a door\nRun.,\n");
    studio.ok("batch create --id b --from p --rows rows.csv");
    providers.state().job_time = Duration::from_secs(9999);
    let mut child = studio.spawn("batch run b");
    wait_until(|| {
        let logs = ["b-01", "b-03"].map(|id| lines(&studio.at(&format!("../{id}/logs/generations.jsonl"))));
        let has_music = |rows: &Vec<Value>| rows.iter().any(|row| row["slot"] == "music-bed");
        logs.iter().any(has_music) && providers.state().jobs.first().is_some_and(|job| job.polls > 0)
    });
    child.kill().and(child.wait()).unwrap();
    providers.state().job_time = Duration::ZERO;
    let run = studio.run("batch run b");
    says(&run.fails(5, "gate_refused"), &["b-02", "Shrek"]);
    assert_eq!(column(&run.json()["variants"], "ok"), json!([true, false, true]));
    assert_eq!((providers.posts("/videos").len(), &studio.ok("cost b-02")["calls"]), (1, &json!(0)));
}

#[test]
fn cancelling_stops_a_run_and_keeps_its_jobs_for_the_next() {
    let (studio, providers) = Studio::unjudged();
    let scene =
        json!({ "id": "a", "duration_s": 0.2, "image": { "prompt": "a loaf" }, "video": { "prompt": "drift" } });
    studio.scenario(&json!({ "aspect": "1:1", "scenes": [scene] }));
    rows(&studio, "rows.csv", "a.title\nOne\nTwo\n");
    studio.ok("batch create --id b --from p --rows rows.csv");
    assert_eq!(studio.ok("batch cancel b")["cancelled"], json!([]));
    let state = || studio.ok("batch status b")["run"]["state"].clone();
    providers.state().job_time = Duration::from_secs(9999);
    let running = studio.spawn("batch run b");
    wait_until(|| providers.state().jobs.first().is_some_and(|job| job.polls > 0));
    assert_eq!(state(), "running");
    assert_eq!(column(&studio.ok("batch cancel b")["cancelled"], "left"), json!([2]));
    let cancelled = Run::of(running);
    cancelled.fails(130, "cancelled");
    assert_eq!((&cancelled.json()["cost_usd"], state()), (&json!(IMAGE_USD), json!("cancelled")));
    studio.run("batch run b --timeout 0.3").fails(7, "still_running");
    assert_eq!(state(), "stopped");
    providers.state().job_time = Duration::ZERO;
    studio.ok("batch run b");
    assert_eq!((providers.posts("/videos").len(), state()), (1, json!("finished")));
}

#[test]
fn a_shared_take_that_fails_twice_is_not_bought_again_by_each_variant() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&json!({ "aspect": "1:1", "scenes": [{ "id": "a", "image": { "prompt": "a loaf" } }] }));
    rows(&studio, "rows.csv", "a.title\nOne\nTwo\nThree\n");
    (0..6).for_each(|_| providers.next_image(&flat(288, 288, GREEN)));
    studio.ok("batch create --id b --from p --rows rows.csv");
    assert_eq!((studio.run("batch run b").code, providers.posts("/images").len()), (5, 2));
}

#[test]
fn the_batchs_cap_also_holds_for_a_variant_made_alone() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&json!({ "aspect": "1:1", "scenes": [{ "id": "a", "image": { "prompt": "a loaf" } }] }));
    rows(&studio, "rows.csv", "a.image.prompt\na bun\na roll\n");
    studio.ok("batch create --id b --from p --rows rows.csv");
    studio.run("batch run b --budget 0.08 --until stills").fails(6, "over_cap");
    studio.ok("make b-01 --until stills");
    says(&studio.run("make b-02 --until stills").fails(6, "over_cap"), &["batch:b", "--budget"]);
    assert_eq!(providers.posts("").len(), 1);
}

#[test]
fn sync_carries_the_bases_edits_and_choices_and_keeps_a_variants_own() {
    let (studio, providers) = Studio::unjudged();
    let scene = |id, prompt| json!({ "id": id, "duration_s": 0.2, "image": { "prompt": prompt } });
    studio.scenario(&json!({ "aspect": "1:1", "scenes": [scene("a", "a loaf"), scene("b", "a door")] }));
    rows(&studio, "own.png", flat(64, 64, GREEN));
    studio.ok("asset add p --slot a-bg own.png");
    rows(&studio, "rows.csv", "name,a.image.prompt\nsame,\nother,a bun\n");
    studio.ok("batch create --id b --from p --rows rows.csv");
    studio.ok("scenario set b-01 b.title Mine");
    studio.ok("scenario set p b.title Theirs");
    studio.ok(r#"scenario set p scenes.2 '{"id": "c", "color": "blue", "duration_s": 0.2}'"#);
    studio.ok("generate image p --slot b-bg --prompt 'a reworded door'");
    let synced = studio.ok("batch sync b");
    assert_eq!(column(&synced["variants"], "kept_own"), json!([["b.title"], []]));
    let titles =
        ["b-01", "b-02"].map(|project| (field(&studio, project, "b.title"), field(&studio, project, "c.color")));
    assert_eq!(json!(titles), json!([["Mine", "blue"], ["Theirs", "blue"]]));
    assert_eq!(column(&studio.ok("batch sync b")["variants"], "action"), json!(["unchanged", "unchanged"]));
    let run = studio.ok("batch run b");
    assert_eq!((providers.posts("").len(), &providers.last("/images")["prompt"]), (2, &json!("a bun")));
    Video::open(&run["variants"][0]["path"]).frame(0).shows(0.5, 0.5, GREEN);
    studio.ok("scenario set b-01 a.image.prompt 'a cake'");
    assert_eq!(studio.ok("status b-01")["slots"][0]["state"], "stale");
    studio.ok("project delete b-02");
    assert_eq!(list(&studio.ok("batch sync b")["variants"]).len(), 1);
}

#[test]
fn rows_read_the_same_from_any_spreadsheet() {
    let studio = Studio::new();
    plain(&studio);
    let utf16 = |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let saved: [Vec<u8>; 8] = [
        "```csv\nhook,scene-01.duration_s,Remarks\n\"Wait, café?\",1.5,good\n2025,,\nTotal,1.5,\n```\n".into(),
        "hook,scene-01.duration_s\n\"Wait, café?\",1.5\n2025,\n".into(),
        "\u{FEFF}Hook;Scene-01.Duration_s\r\nWait, café?;1,5\r\n;\r\n2025;\r\n".into(),
        "sep=;\nhook;scene 01.duration s;;\nWait, café?;1.5;;\n2025;;;".into(),
        "Hooks for spring,\n,\nHOOK,scene-01.duration_s\n\" Wait, café? \",\"1,5\"\n\n2025\n".into(),
        "Hook\nhook,scene-01.duration_s\r\"Wait, café?\",1.5\r2025,\r".into(),
        utf16("hook\tscene-01.duration_s\r\nWait, café?\t1.5\r\n2025\t\r\n"),
        "scene-01.duration_s|variables.hook\n1.5|Wait, café?\n|2025\n".into(),
    ];
    for (index, content) in saved.iter().enumerate() {
        rows(&studio, "rows.txt", content);
        assert_eq!(
            list(&studio.ok(&format!("batch create --id b{index} --from p --rows rows.txt"))["variants"]).len(),
            2
        );
        let read = |number| {
            ["variables.hook", "scene-01.duration_s"].map(|path| field(&studio, &format!("b{index}-0{number}"), path))
        };
        assert_eq!(json!([read(1), read(2)]), json!([["Wait, café?", 1.5], ["2025", 0.2]]), "{index}");
    }
    let bad: [(&[u8], &str, &[&str]); 9] = [
        (b"hook\n#N/A\n", "bad_rows", &["line 2", "formula"]),
        (b"hok,cta\nA,B\n", "bad_rows", &["`hok`", "`hook`"]),
        (b"hook,cta\nA, and more,B\n", "bad_rows", &["line 2", "no column"]),
        (b"hook,cta\n\"A,B\nC,D\n", "bad_rows", &["line 2", "never closed"]),
        (b"hook,Hook\nA,B\n", "bad_rows", &["two columns"]),
        (b"hook\n", "bad_rows", &["no rows"]),
        (b"hook\ncaf\xe9\n", "bad_encoding", &["rows.txt", "UTF-8"]),
        (b"scene-01.duration_s\n1\nlong\n", "bad_field", &["line 3", "scene-01.duration_s"]),
        (b"scene-01.vo_txt\nHi\n", "bad_field", &["line 2", "`vo_text`"]),
    ];
    for (content, code, parts) in bad {
        rows(&studio, "rows.txt", content);
        says(&studio.run("batch create --id bad --from p --rows rows.txt").fails(2, code), parts);
        assert!(!studio.at("../bad-01").exists());
    }
}

#[test]
fn two_row_files_give_every_combination_and_export_names_them_safely() {
    let studio = Studio::new();
    plain(&studio);
    rows(&studio, "hooks.csv", "hook\n=1+1 ../Wait!\nПривет {{nobody}}\n");
    std::fs::create_dir(studio.dir.join("sheets")).unwrap();
    rows(&studio, "sheets/green.png", flat(32, 32, GREEN));
    rows(&studio, "sheets/looks.csv", "name,scene-01.image.file\nred,\ngreen,green.png\n");
    studio.ok("batch create --id b --from p --rows hooks.csv --rows sheets/looks.csv");
    says(&studio.run("batch export b --dir out --name {hok}").fails(2, "bad_field"), &["{hook}"]);
    let exported = studio.ok("batch export b --dir out --name {hook}_{aspect}");
    assert_eq!(
        column(&exported["files"], "file"),
        json!(["1-1-wait_1x1.mp4", "1-1-wait_1x1-2.mp4", "привет-nobody_1x1.mp4", "привет-nobody_1x1-2.mp4"])
    );
    for (file, color) in list(&exported["files"]).iter().zip([RED, GREEN, RED, GREEN]) {
        Video::open(&file["path"]).frame(0).shows(0.5, 0.8, color);
    }
    let index = String::from_utf8(read(&exported["index"])).unwrap();
    says(&index, &["\u{FEFF}file,project,hook,name,", "b-01,'=1+1 ../Wait!,red,"]);
    studio.ok("batch export b --dir out --name {hook}_{aspect}");
    assert_eq!(std::fs::read_dir(studio.dir.join("out")).unwrap().count(), 5);
}

#[test]
fn cost_groups_by_brand_and_opens_safely_in_a_spreadsheet() {
    let studio = Studio::new();
    studio.scenario(&json!({ "brand": "Leaf Tea", "scenes": [{ "id": "a", "color": "red" }] }));
    let row = |model: &str, usd: f64| {
        format!("{}\n", json!({ "timestamp": "2027-01-01T00:00:00Z", "model": model, "cost_usd": usd }))
    };
    // Long enough to be read in several pieces, whose edges fall inside lines.
    let padding = row(&"m".repeat(100_003), 0.01).repeat(200);
    studio.write("logs/generations.jsonl", padding + &row("=HYPERLINK(1);@x", -0.5));
    assert_eq!(
        studio.ok("cost --by brand")["groups"],
        json!([{ "brand": "leaf-tea", "total_usd": 1.5, "calls": 201, "unpriced_calls": 0 }])
    );
    assert!(studio.run("cost --csv --by model").stdout.ends_with("\n'=HYPERLINK(1);'@x,-0.5,1,0\n"));
    assert_eq!(studio.run("cost --csv").stdout, "\u{FEFF}project,total_usd,calls,unpriced_calls\np,1.5,201,0\n");
}
