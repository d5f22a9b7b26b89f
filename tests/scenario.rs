use crate::support::*;

#[test]
fn a_mistake_is_named_by_file_field_and_fix_and_changes_nothing() {
    let studio = Studio::new();
    std::fs::write(studio.dir.join("outside.png"), media::pattern(8, 8, 1)).unwrap();
    std::os::unix::fs::symlink(studio.dir.join("outside.png"), studio.at("link.png")).unwrap();
    let scene = |fields: &str| format!("{{\"scenes\": [\n{{\"id\": \"a\", {fields}}}]}}");
    let cases = [
        (
            scene(r#""color": "red", "duraton_s": 2"#),
            "bad_field",
            &["scenes[0].duraton_s", "line 2", "`duration_s`"][..],
        ),
        (
            scene(r#""color": "red", "transition": {"type": "fadee"}"#),
            "bad_field",
            &["scenes[0].transition.type", "`fade`"],
        ),
        (scene(r#""color": "red", "duration_s": "2""#), "bad_field", &["scenes[0].duration_s", "line 2"]),
        (scene(r#""color": "red", "duration_s": -1"#), "bad_field", &["scenes[0].duration_s", "-1"]),
        (scene(r#""color": "reddish""#), "bad_field", &["scenes[0].color", "reddish"]),
        (scene(r#""color": "red","#), "bad_json", &["line 2", "trailing comma"]),
        (scene(r#""vo_text": "Hi""#), "bad_field", &["scenes[0]", "no picture"]),
        (scene(r#""image": {"prompt": "x", "file": "y.png"}"#), "bad_field", &["scenes[0].image", "exactly one"]),
        (scene(r#""image": {"prompt": "x", "voice": "v"}"#), "bad_field", &["scenes[0].image.voice", "no effect"]),
        (scene(r#""image": {"prompt": "x", "refs": ["a-bg"]}"#), "bad_field", &["needs itself"]),
        (scene(r#""image": {"file": "no.png"}"#), "not_found", &["scenes[0].image", "no.png"]),
        (scene(r#""image": {"file": "../../../outside.png"}"#), "outside_project", &["asset add"]),
        (scene(r#""image": {"prompt": "x", "refs": ["link.png"]}"#), "outside_project", &["link.png"]),
        (scene(r#""color": "red"}, {"id": "A", "color": "red""#), "bad_field", &["scenes[1].id", "twice"]),
        (r#"{"scenes": [{"id": "../a", "color": "red"}]}"#.into(), "bad_field", &["scenes[0].id"]),
        (r#"{"Scenes": []}"#.into(), "bad_field", &["`scenes`"]),
    ];
    for (text, code, parts) in cases {
        studio.write("scenario.json", text);
        let before = studio.snapshot();
        says(&studio.run("make p").fails(2, code), &[parts, &["scenario.json"]].concat());
        assert!(studio.snapshot() == before);
    }
}

#[test]
fn a_scenario_may_have_a_bom_crlf_or_be_utf_16() {
    let studio = Studio::new();
    let text =
        "\u{FEFF}{\r\n\"fps\": 30.0, \"scenes\": [{\"id\": \"a\", \"color\": \"RED\", \"title\": \"Café\"}]}\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>()] {
        studio.write("scenario.json", bytes);
        assert_eq!(studio.ok("compose p --dry-run")["layers"][0]["shows"], "Café");
    }
    studio.write("scenario.json", b"{\"scenes\": [{\"id\": \"a\", \"color\": \"red\", \"title\": \"Caf\xe9\"}]}");
    says(&studio.run("compose p").fails(2, "bad_encoding"), &["UTF-8"]);
}

#[test]
fn one_field_is_changed_safely_and_earlier_versions_are_kept() {
    let studio = Studio::new();
    let first =
        json!({ "captions": "boxed", "scenes": [{ "id": "scene-01", "image": { "file": "a.png" }, "title": "Hi" }] });
    studio.scenario(&first);
    let edits = [
        "scene-01.vo_text 2025",
        "scene-01.duration_s 2.5",
        "scene-01.image.prompt 'a \"mug\"'",
        "captions.size 60",
        "scene-01.title null",
        "music '{\"prompt\":\"keys\"}'",
        "music.gain_db -6",
    ];
    edits.into_iter().for_each(|edit| drop(studio.ok(&format!("scenario set p {edit}"))));
    let changed = json!({
        "captions": { "style": "boxed", "size": 60 }, "music": { "prompt": "keys", "gain_db": -6 },
        "scenes": [{ "id": "scene-01", "image": { "prompt": "a \"mug\"" }, "vo_text": "2025", "duration_s": 2.5 }],
    });
    assert_eq!(studio.ok("scenario show p"), changed);
    assert_eq!(
        serde_json::from_slice::<Value>(&std::fs::read(studio.at("history/scenario.v1.json")).unwrap()).unwrap(),
        first
    );
    studio.run("scenario set --project p scene-01.duration_s soon").fails(2, "bad_field");
    says(&studio.run("scenario set p scene-02.vo_text Hi").fails(2, "not_found"), &["`scene-01`"]);
    assert_eq!(studio.ok("scenario show p --field scenes[0].image")["value"], changed["scenes"][0]["image"]);
    assert_eq!(studio.names("history").len(), edits.len());
}
