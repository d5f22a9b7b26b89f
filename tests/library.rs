//! Brands and personas, and what they reach.

use crate::support::media::*;
use crate::support::*;

const NAVY: [u8; 3] = [16, 32, 96];
const ORANGE: [u8; 3] = [255, 160, 64];

fn logo(studio: &Studio, color: &str) {
    let svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="100" height="100"><circle cx="50" cy="50" r="45" fill="{color}"/></svg>"#
    );
    std::fs::write(studio.dir.join("logo.svg"), svg).unwrap();
}

fn frame(studio: &Studio, seconds: f64) -> Picture {
    Picture::open(&studio.ok(&format!("compose p --frame {seconds}"))["path"])
}

#[test]
fn a_brand_reaches_captions_titles_and_the_end_card_and_travels_with_the_project() {
    let studio = Studio::new();
    logo(&studio, "#20c040");
    studio.ok("brand create --id leaf --logo logo.svg --primary 102060 --accent '#ffa040' --url leaf.example");
    studio.write("words.srt", "1\n00:00:00,000 --> 00:00:01,000\nWonderful\n");
    studio.scenario(&json!({
        "brand": "leaf", "captions": { "file": "words.srt" },
        "scenes": [{ "id": "a", "duration_s": 1, "color": "gray", "title": "Hello" }, { "id": "end", "duration_s": 1, "end_card": "Try it" }],
    }));
    let (opening, card) = (frame(&studio, 0.5), frame(&studio, 1.9));
    assert!(opening.count(NAVY) > 10_000 && opening.count(ORANGE) > 3000 && opening.count(GOLD) == 0);
    card.shows(0.01, 0.01, NAVY);
    assert!(
        card.bounds_of(GREEN)[3] < card.bounds_of(WHITE)[1] && card.bounds_of(WHITE)[3] < card.bounds_of(ORANGE)[1]
    );

    // A logo in the brand's own colour gets a ground on which it shows.
    logo(&studio, "#102060");
    studio.ok("brand update leaf --logo logo.svg --font 'Noto Serif'");
    let updated = frame(&studio, 1.9);
    assert!(updated.at(0.01, 0.01)[0] > 230 && updated.count(NAVY) > 40_000);
    assert_ne!(frame(&studio, 0.5).count(ORANGE), opening.count(ORANGE));
    studio.ok("brand delete leaf");
    assert!(frame(&studio, 1.9).0 == updated.0);
    assert_eq!(studio.ok("brand list")["brands"], json!([]));
}

#[test]
fn a_brand_with_only_a_logo_takes_its_colour_from_it() {
    let studio = Studio::new();
    logo(&studio, "#d03020");
    let brand = studio.ok("brand create --id hot-sauce --logo logo.svg");
    assert_eq!((&brand["primary"], &brand["name"]), (&json!("#d03020"), &json!("Hot sauce")));
    studio.run("brand create --id hot-sauce").fails(2, "already_exists");
    says(&studio.run("brand show hot-sause").fails(2, "not_found"), &["`hot-sauce`"]);
    assert_ne!(studio.run("brand update hot-sauce --font NoSuchFamily").code, 0);
    assert_eq!(studio.ok("brand show hot-sauce"), brand);
}

#[test]
fn banned_words_and_a_generated_logo_are_refused_before_anything_is_bought() {
    let (studio, providers) = Studio::unjudged();
    logo(&studio, "red");
    studio.ok("brand create --id leaf --logo logo.svg --banned-words 'cheap, miracle cure,便宜' --tone calm");
    let check = |scene: Value| {
        studio.scenario(&json!({ "brand": "leaf", "voice": "v1", "scenes": [scene] }));
        studio.run("make p")
    };
    for (field, text) in [("vo_text", "So CHEAP!"), ("title", "A miracle-cure"), ("end_card", "很便宜的茶")] {
        says(
            &check(json!({ "id": "a", "color": "red", field: text })).fails(5, "gate_refused"),
            &["banned_word", &format!("a.{field}")],
        );
    }
    studio.run("compose p").fails(5, "gate_refused");
    for image in [json!({ "prompt": "our logo on a wall" }), json!({ "prompt": "a wall", "refs": ["brand-logo"] })] {
        says(&check(json!({ "id": "a", "image": image })).fails(5, "gate_refused"), &["logo_generated"]);
    }
    assert!(providers.posts("").is_empty());
    studio.scenario(&json!({ "brand": "leaf", "scenes": [{ "id": "a", "title": "Cheapside", "image": { "prompt": "a wall, no text or logos" } }] }));
    assert_eq!(studio.ok("scenario check p")["tone"], "calm");
}

#[test]
fn a_persona_is_attached_to_each_call_that_needs_them() {
    let (studio, providers) = Studio::unjudged();
    std::fs::write(studio.dir.join("face.png"), pattern(300, 300, 5)).unwrap();
    studio.ok(
        "persona create --id host --name Mara --master face.png --description 'red hair' --voice v2 --stability 0.3",
    );
    studio.run("persona update host --speed 9").fails(2, "bad_field");
    let scene = |id, prompt| json!({ "id": id, "vo_text": format!("Line {id}."), "image": { "prompt": prompt } });
    studio.scenario(
        &json!({ "aspect": "1:1", "persona": "host", "scenes": [scene("a", "Mara waves"), scene("b", "a marathon")] }),
    );
    studio.ok("scenario set p b.voice v1");
    let made = |scene: &str| {
        studio.ok(&format!("make p --scene {scene}"));
        let (image, speech) = (providers.last("/images"), providers.posts("/with-timestamps").pop().unwrap());
        let references = image["input_references"].as_array().map_or(0, Vec::len);
        json!([
            image["prompt"],
            references,
            speech.path.split('/').nth(3),
            speech.json()["voice_settings"]["stability"]
        ])
    };
    assert_eq!(made("a"), json!(["Mara waves\n\nThe person is Mara: red hair", 1, "v2", 0.3]));
    assert_eq!(made("b"), json!(["a marathon", 0, "v1", null]));
    studio.ok("generate image p --slot extra --prompt 'the host sits'");
    studio.ok("generate voiceover p --slot more --text Hello");
    assert_eq!(list(&providers.last("/images")["input_references"]).len(), 1);
    assert_eq!(providers.last("/v2/with-timestamps")["text"], "Hello");
    studio.ok("persona update host --stability 0.6");
    assert_eq!(column(&studio.ok("make p --dry-run")["calls"], "slot"), json!(["a-vo"]));
    says(&studio.run("scenario set p persona hots").fails(2, "not_found"), &["`host`"]);
}

#[test]
fn a_persona_with_no_photo_gets_one_master_for_all_projects() {
    let (studio, providers) = Studio::unjudged();
    studio.ok("persona create --id mara --description 'red hair'");
    studio.ok("project create --id q");
    for (project, aspect) in [("p", "9:16"), ("q", "16:9")] {
        let scenes = json!([{ "id": "a", "video": { "prompt": format!("Mara waves in {project}") } }]);
        studio.write(
            &format!("../{project}/scenario.json"),
            json!({ "aspect": aspect, "style": project, "persona": "mara", "scenes": scenes }).to_string(),
        );
        studio.ok(&format!("make {project} --until stills"));
    }
    let references =
        providers.posts("/images").into_iter().map(|post| post.json()["input_references"].clone()).collect::<Vec<_>>();
    assert!(
        references.len() == 3 && references[0].is_null() && references[1].is_array() && references[1] == references[2]
    );
}

#[test]
fn a_stored_library_opens_and_asks_for_the_same_takes() {
    let studio = Studio::new();
    let stored = repository().join("tests/fixtures/library-1/.");
    assert!(
        std::process::Command::new("cp")
            .arg("-R")
            .arg(stored)
            .arg(studio.at("../../.ralph"))
            .status()
            .unwrap()
            .success()
    );
    studio.ok("template use chat --project p");
    assert_eq!(column(&studio.ok("batch sync hooks")["variants"], "project"), json!(["hooks-01"]));
    let prompts: Value =
        serde_json::from_slice(&std::fs::read(studio.at("../hooks-01/prompts.json")).unwrap()).unwrap();
    let wanted: Value = serde_json::from_slice(&std::fs::read(studio.at("../../.ralph/asked.json")).unwrap()).unwrap();
    assert_eq!(prompts["slots"], wanted);
    for (made, failed) in [(0, 1), (1, 0)] {
        let run = studio.ok("batch status hooks")["run"].take();
        assert_eq!([&run["state"], &run["made"], &run["failed"]], [&json!("finished"), &json!(made), &json!(failed)]);
        std::fs::remove_dir_all(studio.at("../../.ralph/batches/hooks/runs").join(run["id"].as_str().unwrap()))
            .unwrap();
    }
    studio.ok("scenario set hooks-01 variables.hook cheap");
    says(&studio.run("scenario check hooks-01").fails(5, "gate_refused"), &["Leaf Tea"]);
}
