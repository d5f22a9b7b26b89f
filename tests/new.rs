//! From a brief or a template to a first scenario.

use crate::support::media::*;
use crate::support::providers::*;
use crate::support::*;

fn scenario(studio: &Studio, project: &str) -> Value {
    studio.ok(&format!("scenario show {project}"))
}

#[test]
fn every_template_fits_the_schema_and_builds_a_draft_that_passes() {
    let studio = Studio::new();
    let (schema, templates) = (studio.ok("scenario schema"), studio.ok("template list")["templates"].clone());
    let schema = jsonschema::validator_for(&schema).unwrap();
    assert!(!schema.is_valid(&json!({ "scenes": [{ "id": "a", "colour": "red" }] })));
    assert_eq!(list(&templates).len(), std::fs::read_dir(repository().join("templates")).unwrap().count());
    for id in list(&templates).iter().map(|template| template["id"].as_str().unwrap()) {
        studio.ok(&format!("template use {id} --project {id} --aspect 1:1 --voice v1"));
        studio.ok(&format!("scenario set {id} fps 24"));
        schema.validate(&scenario(&studio, id)).unwrap();
        assert_eq!(studio.ok(&format!("make {id} --dry-run"))["findings"], json!([]), "{id}");
        let draft = studio.ok(&format!("make {id} --draft"));
        assert!((6.0..25.0).contains(&number(&draft["duration_s"])), "{draft}");
        assert_eq!(studio.ok(&format!("eval {id}"))["gate"], "pass");
    }
}

#[test]
fn a_brief_picks_its_template_and_subject_offline() {
    let studio = Studio::new();
    let cases = [
        ("A 20 s TikTok ad for my bakery, warm and calm", "product-ad", "our bakery", "bakery-001"),
        ("Another ad for my bakery", "product-ad", "our bakery", "bakery-002"),
        ("How to brew cold coffee at home", "tutorial", "cold coffee at home", "cold-coffee-at-home-001"),
        ("5 tips for TikTok about sleep", "listicle", "sleep", "sleep-001"),
        ("Explain how tides work", "explainer", "tides", "tides-001"),
        ("Before and after of a kitchen renovation", "before-after", "a kitchen renovation", "kitchen-renovation-001"),
        ("Реклама \"пекарни\" {{x}}", "product-ad", "our new product", "x-001"),
    ];
    for (brief, template, subject, id) in cases {
        let made = studio.ok(&format!("new {}", shlex::try_quote(brief).unwrap()));
        assert_eq!(
            json!([made["template"], scenario(&studio, id)["variables"]["subject"]]),
            json!([template, subject]),
            "{brief}"
        );
        assert_eq!(std::fs::read_to_string(studio.at(&format!("../{id}/BRIEF.md"))).unwrap().trim(), brief);
        assert_eq!(lines(&studio.at(&format!("../{id}/logs/user-prompts.jsonl")))[0]["text"], brief);
    }
    std::fs::write(studio.dir.join("own.png"), pattern(32, 32, 1)).unwrap();
    let made = studio.ok("new 'An ad' --id photos --photo own.png --photo own.png --photo own.png");
    assert!(made["template"] == "product-ad" && !list(&made["paid_slots"]).contains(&json!("detail-bg")), "{made}");
    for (seconds, scenes) in [(8, 4), (15, 6), (20, 6)] {
        let made = studio.ok(&format!("new 'A {seconds} s ad for tea' --id s{seconds}"));
        near(number(&made["duration_s"]), seconds.into(), 1.5);
        let quote = studio.ok(&format!("make s{seconds} --dry-run"));
        assert_eq!((list(&made["scenes"]).len(), column(&quote["findings"], "code")), (scenes, json!(["no_voice"])));
    }
    studio.run("make s8").fails(2, "no_voice");
    assert_eq!(scenario(&studio, "bakery-001")["platform"], "tiktok");
    assert_eq!(studio.ok("template suggest 'a recap of our trip'")["templates"][0]["id"], "photo-dump");
    for (options, part) in [
        ("--set subjct=x", "`subject`"),
        ("--template tutoral", "`tutorial`"),
        ("--brand none", "brand list"),
        ("--photo no.png", "no.png"),
    ] {
        says(&studio.run(&format!("new 'An ad' --id bad {options}")).fails(2, "not_found"), &[part]);
        assert!(!studio.at("../bad").exists());
    }
}

#[test]
fn a_photo_and_a_logo_become_an_ad_whose_stills_are_drawn_from_the_photo() {
    let (studio, providers) = Studio::unjudged();
    std::fs::write(studio.dir.join("my tin.jpg"), pattern(300, 300, 2)).unwrap();
    std::fs::write(studio.dir.join("logo.png"), pattern(80, 40, 3)).unwrap();
    studio.ok("brand create --id leaf --logo logo.png");
    studio.ok("new 'A 20 s ad for Leaf green tea' --id tea --brand leaf --photo 'my tin.jpg' --voice v1 --aspect 1:1");
    std::fs::remove_file(studio.dir.join("my tin.jpg")).unwrap();
    let quoted =
        list(&studio.ok("make tea --dry-run")["calls"]).iter().filter(|call| call["action"] == "generate").count();
    near(number(&studio.ok("make tea")["duration_s"]), 20.0, 0.5);
    assert_eq!((quoted, providers.posts("").len(), &studio.ok("eval tea")["gate"]), (15, 15, &json!("pass")));
    let stills = providers.posts("/images");
    assert!(stills.len() == 5 && stills.iter().all(|still| list(&still.json()["input_references"]).len() == 1));
    assert!(stills.iter().all(|still| still.json()["prompt"].as_str().unwrap().contains("Leaf green tea")));
    assert_eq!(lines(&studio.at("../tea/logs/user-assets.jsonl"))[0]["source"], "my tin.jpg");
}

#[test]
fn a_language_model_writes_the_scenes_and_is_asked_again_if_the_gate_refuses() {
    Studio::new().run("new 'An ad' --id p2 --write").fails(4, "key_missing");
    let (studio, providers) = Studio::unjudged();
    studio.ok("brand create --id leaf --tone 'dry wit' --banned-words cheap");
    for line in ["So cheap.", "So calm."] {
        let scene =
            json!({ "speech": line, "title": "", "picture": "a cup", "motion": "steam", "shows_subject": true });
        providers.next_answer(json!({ "style": "soft", "music": "harp", "scenes": [scene], "call_to_action": "Sip." }));
    }
    let made = studio.ok("new 'A 10-second ad for tea' --id tea --brand leaf --write");
    assert_eq!(
        (column(&made["scenes"], "says"), number(&made["cost_usd"])),
        (json!(["So calm.", "Sip."]), 2.0 * CHAT_USD)
    );
    says(&providers.last("/completions").to_string(), &["dry wit", "Never use: cheap", "10 s", "banned_word"]);
    assert_eq!(studio.ok("cost tea")["calls"], 2);
    studio.ok("make tea --draft --dry-run");
}

#[test]
fn a_winner_is_saved_with_its_files_and_shadows_a_shipped_template() {
    let studio = Studio::new();
    studio.write("own.png", flat(32, 32, GREEN));
    std::fs::write(studio.dir.join("added.png"), flat(32, 32, BLUE)).unwrap();
    studio.ok("asset add p --slot added added.png");
    let split = json!([{ "image": { "file": "own.png" } }, { "image": { "slot": "added" } }]);
    studio.scenario(
        &json!({ "variables": { "hook": "Hi" }, "scenes": [{ "id": "a", "title": "{{hook}}", "split": split }] }),
    );
    studio.run("template delete pov").fails(2, "shipped");
    studio.ok("template create --id pov --from-project p");
    studio.ok("template update pov --tags zeppelin");
    studio.ok("project delete p");
    assert_eq!(studio.ok(r#"new 'Zeppelins' --id q --set 'hook=Say "hi"'"#)["template"], "pov");
    let frame = Picture::open(&studio.ok("compose q --frame 0")["path"]);
    frame.shows(0.5, 0.4, GREEN);
    frame.shows(0.5, 0.9, BLUE);
    assert_eq!(studio.ok("compose q --dry-run")["layers"][0]["shows"], "Say \"hi\"");
    says(&studio.run("scenario set q a.title {{hok}}").fails(2, "bad_field"), &["`hook`"]);
    studio.ok("template delete pov");
    assert_eq!(studio.ok("template show pov")["source"], "shipped");
}

#[test]
fn a_written_script_keeps_every_file_that_was_given() {
    let (studio, providers) = Studio::unjudged();
    for (name, color) in [("red.png", RED), ("green.png", GREEN), ("blue.png", BLUE)] {
        std::fs::write(studio.dir.join(name), flat(16, 16, color)).unwrap();
    }
    ffmpeg(&studio.dir, "-f lavfi -i color=s=32x32:d=1 -f lavfi -i sine=d=1 talk.mp4");
    let photos = "--photo red.png --photo green.png --photo blue.png";
    let cases = [
        ("product-ad", photos, json!(["red", ["", "", "green", "blue", ""]])),
        ("photo-dump", photos, json!(["", ["red", "green", "blue", ""]])),
        ("tutorial", "--photo step-1=green.png", json!(["", ["", "green", ""]])),
        ("podcast-clip", "--file talk.mp4", json!(["", ["talk", "", "", ""]])),
    ];
    let stem = |source: &Value| Some(source["file"].as_str()?.split(['/', '-']).nth(1)?.to_owned());
    for (template, files, wanted) in cases {
        let beat =
            json!({ "speech": "So calm.", "title": "", "picture": "a cup", "motion": "", "shows_subject": true });
        providers.next_answer(json!({ "style": "", "music": "", "scenes": [beat, beat], "call_to_action": "Sip." }));
        studio.ok(&format!("new 'Tea' --id {template} --template {template} {files} --write"));
        let written = scenario(&studio, template);
        let shown = list(&written["scenes"]).iter().map(|scene| stem(&scene["image"]).or(stem(&scene["video"])));
        let shown: Vec<String> = shown.map(Option::unwrap_or_default).collect();
        assert_eq!(json!([stem(&written["slots"]["product"]).unwrap_or_default(), shown]), wanted, "{template}");
    }
}
