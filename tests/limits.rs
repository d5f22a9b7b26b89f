//! Text past a limit is refused by that limit, in little memory. Media has its own in `edit/guards.rs`.

use crate::support::*;

#[test]
fn a_scenario_past_a_limit_is_refused() {
    let studio = Studio::new();
    let with =
        |field: &str, value: Value| json!({ "scenes": [{ "id": "a", "color": "red" }], field: value }).to_string();
    let slots: serde_json::Map<_, _> = (0..1001).map(|n| (format!("s{n}"), json!({ "prompt": "x" }))).collect();
    let cases = [
        (" ".repeat(17 << 20), "too_large", "16 MiB"),
        (format!(r#"{{"variables": {{"a": [{}0]}}}}"#, "0,".repeat(7_000_000)), "too_large", "a million values"),
        (format!(r#"{{"variables": {{"a": {}"#, "[".repeat(100_000)), "too_large", "127 levels"),
        (format!(r#"{{"scenes": [{}]}}"#, vec![r#"{"id":"a"}"#; 400_000].join(",")), "too_large", "50,000 objects"),
        (with("scenes", vec![json!({ "id": "a" }); 1001].into()), "bad_field", "limit of 1000"),
        (with("slots", slots.into()), "bad_field", "limit of 1000"),
        (with("style", "x".repeat(100_001).into()), "too_large", "style: a text may have 100,000"),
        (with("say", json!({ "a": "b".repeat(501) })), "bad_field", "500 characters"),
        (
            with(
                "variables",
                json!({ "a": "{{b}}".repeat(3000), "b": "{{c}}".repeat(3000), "c": "{{d}}".repeat(3000), "d": "" }),
            ),
            "too_large",
            "16 MiB",
        ),
    ];
    for (text, code, limit) in cases {
        studio.write("scenario.json", text);
        says(&studio.capped("scenario check p").fails(2, code), &["scenario.json", limit]);
    }
    studio.write("scenario.json", with("fps", 30.into()));
    says(&studio.capped(&format!("scenario set p {}b 1", "a.".repeat(50_000))).fails(2, "too_large"), &["32 parts"]);
}

#[test]
fn captions_and_rows_past_a_limit_are_refused() {
    let studio = Studio::new();
    studio.scenario(&json!({ "scenes": [{ "id": "a", "color": "red" }] }));
    let cue = "1\n00:00:00,000 --> 00:00:01,000\n";
    let cases = [
        ("probe", format!("{cue}{}", "<a".repeat(500_000)), "20,000 characters"),
        ("probe", format!("{cue}{}", "a ".repeat(1_100_000)), "a million words"),
        ("probe", json!([{ "text": "a ".repeat(10_001), "startMs": 0, "endMs": 1 }]).to_string(), "20,000 characters"),
        ("batch create --id b --from p --rows", format!("a.title\n{}", "a\n".repeat(1_100_000)), "a million cells"),
    ];
    for (verb, text, limit) in cases {
        std::fs::write(studio.dir.join("given"), text).unwrap();
        says(&studio.capped(&format!("{verb} given")).fails(2, "too_large"), &["given", limit]);
    }
}

#[test]
fn a_log_line_past_the_limit_costs_that_line_alone() {
    let studio = Studio::new();
    let row = json!({ "version": 1, "timestamp": "2025-01-01T00:00:00Z", "event": "call", "cost_usd": 0.25 });
    let padded = format!("{{\"note\": \"{}\", \"cost_usd\": 1}}", "x".repeat(17 << 20));
    studio.write("logs/generations.jsonl", format!("{row}\n{padded}\n{row}\n"));
    let shown = studio.capped("project show p").ok();
    assert_eq!(json!([shown["spent_usd"], shown["damaged_log_lines"]]), json!([0.5, 1]));
    assert_eq!(studio.capped("cost p").ok()["total_usd"], 0.5);
}
