//! The verbs that look after a project and the workspace.

use std::time::Duration;

use crate::support::media::*;
use crate::support::*;

fn still(prompt: &str) -> Value {
    json!({ "aspect": "1:1", "scenes": [{ "id": "a", "duration_s": 0.2, "image": { "prompt": prompt } }] })
}

fn text(studio: &Studio, name: &str) -> String {
    std::fs::read_to_string(studio.at(name)).unwrap()
}

#[test]
fn the_storyboard_and_prompts_follow_the_scenario_and_keep_what_a_person_wrote() {
    let studio = Studio::new();
    studio.write("STORYBOARD.md", "My notes\n");
    studio.write("prompts.json", r#"{"mine": 1, "slots": "also mine"}"#);
    studio.ok(&format!("scenario set p . '{}'", still("a loaf <!-- End of Ralphy part -->")));
    studio.write("STORYBOARD.md", text(&studio, "STORYBOARD.md").replace('\n', "\r\n") + "Below");
    studio.ok("scenario set p a.image.prompt 'a bun'");
    let board = text(&studio, "STORYBOARD.md");
    assert!(
        board.starts_with("My notes")
            && board.ends_with("Below")
            && board.contains("a bun")
            && !board.contains("a loaf")
    );
    studio.write("STORYBOARD.md", board.replace("a bun", "a bun (ask the client)"));
    studio.write("prompts.json", text(&studio, "prompts.json").replace("a bun", "my bun"));
    for prompt in ["a roll", "a cake"] {
        studio.ok(&format!("scenario set p a.image.prompt '{prompt}'"));
    }
    let (board, prompts) = (text(&studio, "STORYBOARD.md"), text(&studio, "prompts.json"));
    says(&board, &["My notes", "ask the client", "Below", "a cake"]);
    says(&prompts, &["\"mine\": 1", "also mine", "my bun", "a cake"]);
    assert!(!board.contains("a roll") && !prompts.contains("a roll"));
    studio.write("prompts.json", "not JSON");
    studio.ok("scenario set p a.image.prompt 'a pie'");
    assert_eq!(text(&studio, "prompts.json"), "not JSON");
}

#[test]
fn a_clone_has_the_same_takes_for_nothing_and_outlives_its_source() {
    let (studio, providers) = Studio::unjudged();
    studio.ok("budget set p --usd 3");
    studio.scenario(&still("a loaf"));
    studio.write("notes.txt", "mine");
    providers.next_image(&flat(288, 288, GREEN));
    studio.run("generate image p --slot a-bg --prompt reworded").fails(5, "gate_refused");
    studio.ok("asset pick p --slot a-bg --take 1 --reason 'flat is the look'");
    let clone = studio.ok("project clone p --id q");
    assert_eq!((&clone["spent_usd"], &clone["budget_usd"]), (&json!(0.0), &json!(3.0)));
    let spent = studio.ok("budget show")["caps"][0]["spent_usd"].clone();
    studio.ok("project delete p");
    assert!(!studio.at("").exists() && studio.ok("budget show")["caps"][0]["spent_usd"] == spent);
    Video::open(&studio.ok("make q")["path"]).frame(0).shows(0.5, 0.5, GREEN);
    assert_eq!(
        (providers.posts("").len(), std::fs::read(studio.dir.join("workspace/projects/q/notes.txt")).unwrap()),
        (1, b"mine".into())
    );
    assert_eq!(studio.ok("project verify q")["problems"], json!([]));
}

#[test]
fn a_project_with_a_clip_on_its_way_is_not_deleted() {
    let (studio, providers) = Studio::unjudged();
    providers.state().job_time = Duration::from_secs(9999);
    studio.ok("generate video p --slot clip --prompt drift --duration 3 --no-wait");
    says(&studio.run("project delete p").fails(2, "jobs_running"), &["job wait"]);
}

#[test]
fn verify_finds_a_missing_or_changed_take() {
    let studio = Studio::new();
    for slot in ["a", "b", "c"] {
        studio.ok(&format!("generate image p --slot {slot} --model local/card --prompt {slot} --aspect 1:1"));
    }
    assert_eq!(studio.ok("project verify p")["takes"], 3);
    std::fs::remove_file(studio.at("assets/a.png")).unwrap();
    studio.write("assets/b.png", "x");
    studio.write("assets/stray.png", "x");
    let run = studio.run("project verify p");
    run.fails(5, "take_missing");
    assert_eq!(column(&run.json()["problems"], "code"), json!(["take_missing", "take_changed", "stray_file"]));
}

#[test]
fn the_timeline_and_the_postmortem_tell_what_happened() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&still("a loaf"));
    studio.ok("project update p --brief First");
    studio.ok("project update p --brief Second --voice v1");
    assert_eq!(
        (text(&studio, "history/BRIEF.v1.md"), &studio.ok("scenario show p")["voice"]),
        ("First\n".into(), &json!("v1"))
    );
    studio.ok("make p --until stills");
    studio.ok("project log-prompt p --text 'too dark'");
    studio.ok("asset reject p --slot a-bg --note 'burnt crust'");
    std::fs::write(studio.dir.join("Screen\u{202F}shot.PDF"), "menu").unwrap();
    assert_eq!(read(&studio.ok("project log-asset p --source Screen\u{202F}shot.PDF")["path"]), b"menu");
    let events = column(&studio.ok("project timeline p")["events"], "event");
    assert_eq!(events, json!(["prompt", "prompt", "call", "verdict", "select", "prompt", "select", "verdict", "file"]));
    providers.next("/images", Reply::json(403, json!({ "error": { "message": "flagged" } })));
    studio.run("make p --until stills").fails(3, "moderation");
    studio.ok("make p --until stills");
    studio.ok("budget set p --usd 30 --note 'more tries'");
    assert_eq!(studio.ok("project postmortem p")["wasted_usd"], providers::IMAGE_USD);
    says(&text(&studio, "postmortem/02-lessons.md"), &["by a person: burnt crust", "flagged", "$30.00: more tries"]);
}

#[test]
fn prune_removes_only_what_it_names() {
    let studio = Studio::new();
    for color in ["red", "blue"] {
        studio.render(&json!({ "scenes": [{ "id": "a", "duration_s": 0.2, "color": color }] }));
    }
    let cuts = || studio.names("render").into_iter().filter(|name| name.ends_with(".mp4")).collect::<Vec<_>>();
    assert_eq!(studio.ok("workspace prune earlier-cuts --dry-run")["files"], 1);
    assert!(number(&studio.ok("workspace prune cache")["files"]) >= 4.0);
    assert_eq!(cuts(), ["preview.mp4", "preview.v1.mp4"]);
    studio.ok("workspace prune earlier-cuts --project p");
    assert_eq!((cuts(), &studio.ok("workspace stats")["projects"]), (vec!["preview.mp4".to_owned()], &json!(1)));
}
