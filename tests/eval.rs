use crate::support::media::*;
use crate::support::*;

fn found(report: &Value, code: &str) -> Value {
    list(&report["findings"])
        .iter()
        .find(|finding| finding["code"] == code)
        .unwrap_or_else(|| panic!("no {code}: {report}"))
        .clone()
}

#[test]
fn dead_air_a_black_span_and_racing_captions_fail_a_cut() {
    let studio = Studio::new();
    studio.write("voice.wav", tone(0.8, 440.0));
    let scenes = json!([
        { "id": "a", "color": "red", "duration_s": 1, "vo_text": "one two six ten red hot tea now yes ok", "voiceover": { "file": "voice.wav" } },
        { "id": "b", "color": "black", "duration_s": 3 },
    ]);
    studio.render(&json!({ "scenes": scenes }));
    let run = studio.run("eval p");
    run.fails(5, "gate_refused");
    let report = run.json();
    let (black, quiet) = (found(&report, "black"), found(&report, "dead_air"));
    assert_eq!((&black["scene"], &black["time_s"], &black["measured"]), (&json!("b"), &json!(1.0), &json!(3.0)));
    near(number(&quiet["measured"]), 3.2, 0.06);
    assert_eq!((&found(&report, "captions_too_fast")["scene"], &report["first_cut_s"]), (&json!("a"), &json!(1.0)));
    studio.ok(quiet["fix"].as_str().unwrap().trim_start_matches("ralphy "));
    assert!(studio.ok("scenario show p")["music"].is_object());
}

#[test]
fn any_file_is_held_to_the_delivery_spec() {
    let studio = Studio::new();
    studio.ffmpeg("-f lavfi -i testsrc2=s=180x320:d=5 -f lavfi -i \"aevalsrc='0.02*sin(3000*t)*gte(t,2)':d=4.5\" -pix_fmt yuv444p raw.mp4");
    let run = studio.run("eval workspace/projects/p/raw.mp4");
    says(&run.fails(5, "gate_refused"), &["yuv444p", "44100", "LUFS", "fast_start", "sound_length"]);
    let report = run.json();
    assert_eq!(
        [&found(&report, "late_first_word")["severity"], &found(&report, "late_first_cut")["severity"]],
        ["advice", "advice"]
    );
    studio.run("eval p").fails(2, "no_cut");
    let ours = studio.render(&json!({ "scenes": [{ "id": "a", "video": { "file": "raw.mp4", "start_s": 2.5 } }] }));
    assert_eq!(studio.ok(&format!("eval {}", ours.path.display()))["gate"], "pass");
}

#[test]
fn the_judge_compares_generated_pictures_with_their_narration_once() {
    let (studio, providers) = Studio::online();
    studio.write("own.png", pattern(64, 64, 1));
    let scenes = json!([{ "id": "a", "vo_text": "Fresh bread.", "image": { "prompt": "a loaf" } }, { "id": "b", "vo_text": "Private.", "image": { "file": "own.png" } }]);
    studio.scenario(&json!({ "aspect": "1:1", "voice": "v1", "scenes": scenes }));
    studio.ok("make p");
    providers.next_answer(json!({ "relevance": 2, "notes": "Show bread." }));
    for cost in [providers::CHAT_USD, 0.0] {
        let run = studio.run("eval p --judge");
        says(&run.fails(5, "gate_refused"), &["a-bg", "Show bread."]);
        assert_eq!(run.json()["cost_usd"], cost);
    }
    assert_eq!(providers.posts("/completions").len(), 2);
    says(&providers::question(&providers.last("/completions")).0, &["Fresh bread."]);
}
