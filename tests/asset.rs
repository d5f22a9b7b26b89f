use crate::support::media::*;
use crate::support::*;

fn add(studio: &Studio, slot: &str, seed: u64) -> std::process::Child {
    std::fs::write(studio.dir.join(format!("{seed}.png")), pattern(64, 64, seed)).unwrap();
    studio.spawn(&format!("asset add --project p --slot {slot} {seed}.png"))
}

#[test]
fn takes_are_numbered_archived_and_picked() {
    let studio = Studio::new();
    let takes = [1, 2, 3].map(|seed| Run::of(add(&studio, "hero", seed)).ok());
    assert_eq!(takes.map(|take| take["take"].clone()), [1, 2, 3]);
    assert_eq!(studio.names("assets"), ["hero.png", "hero.v1.png", "hero.v2.png"]);
    let picked = studio.ok("asset pick p --slot hero --take 1 --reason warmer");
    assert_eq!(read(&picked["path"]), pattern(64, 64, 1));
    assert_eq!(studio.names("assets"), ["hero.png", "hero.v2.png", "hero.v3.png"]);
    assert_eq!(studio.rows().last().unwrap()["note"], "warmer");
    assert_eq!(Run::of(add(&studio, "hero", 4)).ok()["take"], 4);
    let slot = &studio.manifest()["slots"]["hero"];
    assert_eq!((&slot["kind"], &slot["path"], &slot["take"]), (&json!("image"), &json!("assets/hero.png"), &json!(4)));
    assert_eq!(
        column(&lines(&studio.at("logs/user-assets.jsonl")).into(), "source"),
        json!(["1.png", "2.png", "3.png", "4.png"])
    );
    studio.run("asset pick p --slot hero --take 9").fails(2, "not_found");
    studio.assert_consistent();
    let root = studio.dir.to_str().unwrap();
    assert!(
        studio
            .snapshot()
            .iter()
            .all(|(path, bytes)| !path.starts_with(studio.at("")) || !String::from_utf8_lossy(bytes).contains(root))
    );
}

#[test]
fn thirty_two_processes_on_one_slot_keep_thirty_two_takes() {
    let (studio, _providers) = Studio::online();
    let children: Vec<_> =
        (0..32).map(|n| studio.spawn(&format!("generate image p --slot hero --prompt 'take {n}'"))).collect();
    let mut numbers: Vec<u64> =
        children.into_iter().map(|child| Run::of(child).ok()["take"].as_u64().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, (1..=32).collect::<Vec<_>>());
    studio.assert_consistent();
}

#[test]
fn thirty_two_processes_on_their_own_slots_leave_thirty_two_entries() {
    let studio = Studio::new();
    let children: Vec<_> = (0..32).map(|n| add(&studio, &format!("slot-{n}"), n)).collect();
    children.into_iter().for_each(|child| drop(Run::of(child).ok()));
    assert_eq!(studio.manifest()["slots"].as_object().unwrap().len(), 32);
    studio.assert_consistent();
}

#[test]
fn a_missing_torn_edited_or_old_manifest_is_rebuilt() {
    let studio = Studio::new();
    Run::of(add(&studio, "a", 1)).ok();
    let old = studio.manifest().to_string();
    [("a", 2), ("b", 3)].into_iter().for_each(|(slot, seed)| drop(Run::of(add(&studio, slot, seed)).ok()));
    let (whole, listed) =
        (std::fs::read_to_string(studio.at("asset-manifest.json")).unwrap(), studio.ok("asset list p"));
    for damaged in [
        None,
        Some(whole[..whole.len() / 2].into()),
        Some("{\"slots\":{}}".into()),
        Some(whole.replace("\"b\"", "\"c\"")),
        Some(old),
    ] {
        std::fs::remove_file(studio.at("asset-manifest.json")).unwrap();
        damaged.into_iter().for_each(|text: String| studio.write("asset-manifest.json", text));
        assert_eq!(studio.ok("asset list p"), listed);
        assert_eq!(std::fs::read_to_string(studio.at("asset-manifest.json")).unwrap(), whole);
    }
}

#[test]
fn a_torn_line_costs_that_line_alone_and_no_file() {
    let studio = Studio::new();
    [1, 2].into_iter().for_each(|seed| drop(Run::of(add(&studio, "a", seed)).ok()));
    let log = std::fs::read_to_string(studio.at("logs/generations.jsonl")).unwrap();
    let torn: Vec<&str> = log.lines().map(|line| if line.contains("2.png") { &line[..40] } else { line }).collect();
    studio.write("logs/generations.jsonl", torn.join("\n") + "\n{\"version\":1,\"time");
    assert_eq!(studio.ok("asset list p")["damaged_log_lines"], 2);
    assert!(number(&Run::of(add(&studio, "a", 3)).ok()["take"]) > 2.0);
    let kept: Vec<Vec<u8>> =
        studio.names("assets").iter().map(|name| std::fs::read(studio.at("assets").join(name)).unwrap()).collect();
    assert!([1, 2, 3].iter().all(|seed| kept.contains(&pattern(64, 64, *seed))) && kept.len() == 3);
    assert_eq!(read(&studio.ok("asset pick p --slot a --take 1")["path"]), pattern(64, 64, 1));
}

#[test]
fn a_take_that_was_changed_on_disk_is_refused_and_kept() {
    let studio = Studio::new();
    Run::of(add(&studio, "a", 1)).ok();
    studio.write("assets/a.png", pattern(64, 64, 9));
    studio.scenario(&json!({ "scenes": [{ "id": "s", "image": { "slot": "a" } }] }));
    studio.run("compose p --quality draft").fails(2, "damaged_take");
    Run::of(add(&studio, "a", 2)).ok();
    assert_eq!(studio.names("assets").len(), 2);
}

#[test]
fn the_users_own_files_need_only_be_usable() {
    let studio = Studio::new();
    studio.write("flat.png", flat(8, 8, BLACK));
    studio.write("hush.wav", wav(1.0, |_| 0.0));
    for file in ["flat.png", "hush.wav"] {
        assert_eq!(
            studio.ok(&format!("asset add p --slot {} workspace/projects/p/{file}", &file[..4]))["gate"],
            "pass"
        );
    }
    studio.run("asset add p --slot x --kind video workspace/projects/p/flat.png").fails(2, "wrong_kind");
    studio.run("asset add p --slot x workspace").fails(2, "bad_path");
    studio.run("asset add p --slot x nothing.png").fails(2, "not_found");
    studio.run("asset score p --slot flat").fails(2, "not_judged");
}
