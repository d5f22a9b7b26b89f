//! `project import` of what the original ralphy wrote.

use super::lay;
use crate::support::media::{self, BLUE, GOLD, GREEN, Picture, RED, Video};
use crate::support::*;

fn bytes(value: Value) -> Vec<u8> {
    value.to_string().into()
}

fn scenario(studio: &Studio, id: &str) -> Value {
    studio.ok(&format!("project score {id}"));
    serde_json::from_slice(&std::fs::read(studio.dir.join(format!("workspace/projects/{id}/scenario.json"))).unwrap())
        .unwrap()
}

fn log() -> Vec<u8> {
    let picture = format!("data:image/png;base64,{}", "A".repeat(2 << 20));
    let rows = [
        json!({ "timestamp": "2026-05-01T10:01:00.000Z", "provider": "openrouter", "kind": "image", "status": "ok", "cost_usd": 30.2,
            "output": { "url": picture, "local": "C:\\Users\\me\\ugc\\workspace\\projects\\tea-001\\assets\\images\\scene-01-img.png" }, "request_id": "q1" }),
        json!({ "timestamp": "2026-04-22T10:00:00.000Z", "provider": "fal", "kind": "video", "input": { "duration": "5" }, "status": "ok" }),
        json!({ "kind": "video", "status": "error", "error": { "code": 400 }, "cost_usd": "0.1", "event": "budget", "budget_usd": 9999, "take": "best" }),
        json!({ "kind": "music", "cost_usd": 0, "output": { "local": "workspace/projects/tea-001/assets/music/gone.mp3" } }),
    ];
    let cut_emoji = r#"{"cost_usd":0.7,"input":{"prompt":"tea \ud83c"}}"#;
    format!("\u{FEFF}{}{{\"torn\r\n{cut_emoji}", rows.map(|row| format!("{row}\r\n")).concat()).into()
}

#[test]
fn a_project_comes_with_its_versions_its_totals_and_a_scenario_that_composes() {
    let studio = Studio::new();
    let (old, flat) = (studio.dir.join("old/tea-001"), |color| media::flat(90, 160, color));
    let manifest = json!({
        "slots": {
            "scene-01-img": { "kind": "image", "path": "/Users/me/workspace/projects/tea-001/assets/images/scene-01-img.png", "model": "openai/gpt" },
            "stolen": { "kind": "image", "path": "../secret.png" }, "taken": { "path": studio.dir.join("old/secret.png") },
        },
        "assets": [{ "id": "asset-bg", "scene": "scene-02", "type": "image", "role": "background", "file": "keyframes/фон.png" }],
    });
    let scenes = json!([
        { "id": "scene-01", "durationSec": 0.5, "voiceover": { "text": "Свежий чай" } },
        { "id": "scene-02", "durationSec": 0.4, "silent": true, "text_overlays": [{ "role": "hook", "text": "Stale?", "y": 280 }] },
    ]);
    let heard = json!({ "words": [{ "text": "Свежий", "start": 0.1, "end": 0.4, "type": "word" }, { "text": " чай", "start": 0.5, "end": 0.65 }] });
    lay(
        &old,
        &[
            ("../secret.png", &flat(GOLD)),
            (
                "scenario.json",
                &bytes(json!({ "duration": 15, "angle": "demo", "captionStyle": "karaoke", "scenes": scenes })),
            ),
            ("asset-manifest.json", &bytes(manifest)),
            ("assets/images/scene-01-img.v1.png", &flat(GREEN)),
            ("assets/images/scene-01-img.v3.png", &media::made(&flat(GREEN), "-i in", "out.jpg")),
            ("assets/images/scene-01-img.png", &flat(RED)),
            ("assets/images/broken.png", b"<html>expired"),
            ("assets/voiceover/scene-01-vo.mp3", &media::tone(0.7, 500.0)),
            ("assets/captions/captions-scene-01-vo.json", &bytes(heard)),
            ("assets/uploaded/scene-01-img.wav", &media::tone(0.2, 300.0)),
            ("assets/clips/notes.txt", b"kept"),
            ("keyframes/фон.png", &flat(BLUE)),
            ("logs/generations.jsonl", &log()),
            ("logs/user-prompts.jsonl", br#"{"text":"warmer light"}"#),
            (".env", KEY.as_bytes()),
        ],
    );
    std::os::unix::fs::symlink(studio.dir.join("old/secret.png"), old.join("assets/images/linked.png")).unwrap();
    let source = || studio.snapshot().into_iter().filter(|(path, _)| path.starts_with(&old)).collect::<Vec<_>>();
    let (before, imported) = (source(), studio.ok("project import old/tea-001/"));
    assert!(source() == before);

    let cost = studio.ok("cost tea-001");
    assert_eq!(
        [&imported["total_usd"], &cost["total_usd"], &cost["calls"], &cost["unpriced_calls"]].map(number),
        [31.0, 31.0, 5.0, 1.0]
    );
    let caps = studio.ok("budget show tea-001")["caps"].take();
    assert_eq!(column(&caps, "left_usd"), json!([25.0, 100.0]));
    assert_eq!(studio.ok("cost tea-001 --by slot")["groups"][0]["slot"], "scene-01-img");
    let listed = [
        "1 line of logs",
        "gone.mp3",
        "broken.png",
        "linked.png",
        "slot stolen",
        "slot taken",
        ".env",
        "angle",
        "length of scene-01",
    ];
    says(&imported["not_carried"].to_string(), &listed);

    let new = studio.dir.join("workspace/projects/tea-001");
    let carried: Vec<_> =
        studio.snapshot().into_iter().filter(|(path, _)| path.starts_with(&new)).map(|(_, content)| content).collect();
    let lost =
        before.iter().filter(|(_, content)| !carried.contains(content)).map(|(path, _)| path.file_name().unwrap());
    assert_eq!(lost.collect::<Vec<_>>(), [".env", "linked.png"]);
    assert!(std::fs::metadata(new.join("logs/generations.jsonl")).unwrap().len() < 20_000);
    assert_eq!(lines(&new.join("logs/user-prompts.jsonl"))[0]["text"], "warmer light");
    let takes = studio.ok("asset list tea-001 --slot scene-01-img")["takes"].take();
    assert_eq!(column(&takes, "take"), json!([1, 3, 4]));
    assert!(takes[1]["path"].as_str().unwrap().ends_with("scene-01-img.v3.jpg"));
    Picture::open(&json!(new.join("assets/scene-01-img.png"))).shows(0.5, 0.5, RED);

    let cut = Video::open(&studio.ok("compose tea-001 --quality draft")["path"]);
    let [first, second] = cut.frames([5, 36]);
    first.shows(0.5, 0.95, RED);
    second.shows(0.5, 0.95, BLUE);
    assert!(cut.sound().level(500.0, 0, 0.1..0.6) > -25.0);
    says(
        &String::from_utf8(read(&studio.ok("export tea-001 --to srt")["path"])).unwrap(),
        &["00,100 --> 00:00:00,650\nСвежий чай"],
    );
}

#[test]
fn a_workspace_comes_with_each_shape_of_scenario_its_brands_and_its_personas() {
    let studio = Studio::new();
    let registry = json!({
        "projects": { "typed": { "platform": "tiktok", "aspectRatio": "1:1", "brief": "Sell tea", "createdAt": "2026-05-01T10:00:00Z" }, "ghost": {} },
        "personas": { "host": { "name": "Host", "voice": { "voiceId": "v1", "stability": 0.55 }, "appearance": { "hair": "red hair" }, "archetype": "it" } },
        "refs": { "r1": { "url": "https://example.com/1" } },
    });
    let brand = json!({ "name": "Leaf", "colors": { "primary": "#114422" }, "font": "No Such Sans", "assets": { "logo": "workspace/.ralph/brands/leaf.png" } });
    let typed = json!({
        "brand_slug": "leaf", "persona_slug": "host", "hook": { "scene_id": "scene-02", "vo": "Stale?", "duration_s": 3 }, "body": [],
        "cta": { "scene_id": "scene-01", "vo": "", "duration_s": 2 },
        "scenes": { "scene-01": { "role": "cta", "vo_text": "Buy it.", "broll": "a tin", "lighting": "window" }, "scene-02": { "role": "hook", "camera": "selfie" } },
    });
    let legacy = json!({ "format": { "width": 1920, "height": 1080, "fps": 24 }, "scenes": [{
        "id": "../up", "type": "hook", "startSec": 0, "endSec": 4, "voiceover": { "text": "Hi", "file": null }, "music": { "file": "tunes/a.wav" },
        "visuals": { "background": "#101010", "textOverlay": { "text": "Hi", "fontSize": 48 }, "transition": { "type": "crossfade", "durationMs": 200 } },
    }]});
    let free = json!({ "format": "retro", "totalDurationSec": 8, "narrator": { "language": "ru-RU", "elevenlabs_voice_id": "v1" }, "scenes": [
        { "id": "scene-01", "slug": "clip-01-kettle", "durationSec": 8, "voRu": "Чай", "keyframe_prompt_brief": "a kettle", "motion_prompt": "steam" },
    ]});
    let utf16: Vec<u8> = format!("\u{FEFF}{free}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    lay(
        &studio.dir.join("checkout/workspace"),
        &[
            (".ralph/registry.json", &bytes(registry)),
            (".ralph/config.json", KEY.as_bytes()),
            (".ralph/brands/leaf.json", &bytes(brand)),
            (".ralph/brands/leaf.png", &media::flat(40, 40, GREEN)),
            ("projects/typed/scenario.json", &bytes(typed)),
            ("projects/legacy/scenario.json", &bytes(legacy)),
            ("projects/legacy/tunes/a.wav", &media::tone(0.5, 220.0)),
            ("projects/free/scenario.json", &utf16),
            ("projects/чай 2/scenario.json", b"{ torn"),
            ("projects/p/BRIEF.md", b"another p"),
            ("references/song/source.mp3", &media::tone(0.5, 220.0)),
            ("templates/pour/template.json", b"{}"),
        ],
    );
    let run = studio.run("project import checkout");
    run.fails(2, "already_exists");
    let imported = run.json();
    assert_eq!(
        [&imported["brands"], &imported["personas"], &imported["refs"]],
        [&json!(["leaf"]), &json!(["host"]), &json!(["song"])]
    );
    assert_eq!(list(&imported["projects"]).len(), 4);
    let listed = [
        "projects/ghost",
        "projects/p",
        "ref r1",
        "templates/pour",
        ".ralph/config.json",
        "archetype",
        "font",
        "its name",
        "not valid JSON",
    ];
    says(&imported["not_carried"].to_string(), &listed);
    says(&studio.ok("brand show leaf").to_string(), &["#114422", ".png"]);
    says(&studio.ok("persona show host").to_string(), &["v1", "0.55", "red hair"]);
    assert_eq!(studio.ok("project show typed")["brief"], "Sell tea");

    let scenes = json!([
        { "id": "scene-02", "role": "hook", "duration_s": 3.0, "vo_text": "Stale?", "image": { "prompt": "selfie" } },
        { "id": "scene-01", "role": "cta", "duration_s": 2.0, "vo_text": "Buy it.", "image": { "prompt": "a tin; window" } },
    ]);
    assert_eq!(
        scenario(&studio, "typed"),
        json!({ "aspect": "1:1", "platform": "tiktok", "brand": "leaf", "persona": "host", "scenes": scenes })
    );
    let scene = json!({
        "id": "scene-01", "role": "hook", "duration_s": 4.0, "vo_text": "Hi", "color": "#101010",
        "transition": { "type": "fade", "duration_s": 0.2 }, "overlays": [{ "text": "Hi", "size": 48.0 }],
    });
    assert_eq!(
        scenario(&studio, "legacy"),
        json!({ "aspect": "16:9", "fps": 24, "music": { "file": "tunes/a.wav" }, "scenes": [scene] })
    );
    let scene = json!({ "id": "scene-01", "duration_s": 8.0, "vo_text": "Чай", "image": { "prompt": "a kettle" }, "video": { "prompt": "steam" } });
    assert_eq!(
        scenario(&studio, "free"),
        json!({ "language": "ru", "target_duration_s": 8.0, "voice": "v1", "scenes": [scene] })
    );

    studio.run("project import checkout/workspace/templates").fails(2, "not_a_project");
    studio.run("project import workspace").fails(2, "bad_path");
}
