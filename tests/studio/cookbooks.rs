//! Runs the playbooks as written: each `sh` block's commands, after saving each block whose fence names a file.

use crate::support::*;

fn kitchen(studio: &mut Studio) {
    studio.set("RALPHY_WORKSPACE", "");
    studio.ok("init");
    for (name, seed) in [("croissant.jpg", 1), ("ridge.jpg", 2), ("logo.png", 3)] {
        std::fs::write(studio.dir.join(name), media::pattern(360, 640, seed)).unwrap();
    }
}

fn follow(studio: &Studio, playbook: &str) {
    let text = std::fs::read_to_string(studio.dir.join(format!("playbooks/{playbook}.md"))).unwrap();
    let (text, mut commands) = (text.replace("VOICE_ID", "v1"), 0);
    for (fence, block) in text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        if let Some((_, file)) = fence.split_once(' ') {
            std::fs::write(studio.dir.join(file), block).unwrap();
        }
        for line in block.lines().filter(|_| fence == "sh") {
            let run = studio.run(line.strip_prefix("ralphy ").unwrap());
            assert_eq!(run.code, 0, "{playbook}: {line}\n{}{}", run.stdout, run.stderr);
            commands += 1;
        }
    }
    assert!(commands > 0, "{playbook} has no cookbook");
}

#[test]
fn one_project_goes_through_every_role() {
    let (mut studio, providers) = Studio::online();
    kitchen(&mut studio);
    ["intake", "scenarist"].iter().for_each(|playbook| follow(&studio, playbook));
    assert!(providers.posts("").is_empty(), "planning is free");
    follow(&studio, "art-director");
    let bought = providers.posts("").len();
    ["editor", "evaluator", "core"].iter().for_each(|playbook| follow(&studio, playbook));
    assert_eq!(providers.posts("").len(), bought, "editing and checking are free");
    follow(&studio, "producer");
    assert_eq!(providers.posts("").len(), bought + 2, "each hook costs one line");
    follow(&studio, "meta");
    assert_eq!(studio.ok("make cafe --dry-run")["estimate_usd"], 0.0);
    assert_eq!(studio.ok("")["postmortems"][0]["project"], "cafe");
}

#[test]
fn the_footage_playbook_ends_in_a_tightened_cut() {
    let mut studio = Studio::new();
    kitchen(&mut studio);
    let said = |time: f64| [0.1..0.3, 1.0..1.6, 2.6..3.1].iter().any(|words| words.contains(&time));
    studio.write("talk.wav", media::wav(3.4, |time| if said(time) { (time * 1400.0).sin() * 0.3 } else { 0.0 }));
    studio.ffmpeg("-f lavfi -i testsrc2=320x180:30 -i talk.wav -shortest -pix_fmt yuv420p ../../../talk.mov");
    follow(&studio, "footage");
    assert!(media::Video::open(&json!(studio.at("../tip/render/final.mp4"))).seconds(0) < 2.0);
}

#[test]
fn the_researcher_ends_with_the_references_rhythm() {
    let mut studio = Studio::new();
    kitchen(&mut studio);
    let shots = "-f lavfi -i testsrc2=180x320:30:d=1 -f lavfi -i smptebars=180x320:30:d=1";
    studio.ffmpeg(&format!("{shots} -filter_complex concat -pix_fmt yuv420p ../../../rival.mp4"));
    follow(&studio, "researcher");
    assert_eq!(column(&studio.ok("scenario show remix")["scenes"], "duration_s"), json!([1.0, 1.0]));
}

#[test]
fn the_keyless_playbook_ends_in_a_final_cut() {
    let mut studio = Studio::new();
    kitchen(&mut studio);
    follow(&studio, "keyless");
    media::Video::open(&json!(studio.at("../walk/render/final.mp4"))).assert_on_spec();
}
