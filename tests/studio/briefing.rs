use std::time::Duration;

use crate::support::*;

#[test]
fn with_no_verb_it_briefs_on_jobs_spend_and_set_up() {
    let (studio, providers) = Studio::unjudged();
    studio.ok("project create --id idle");
    studio.ok("generate image p --slot a --prompt mug");
    providers.state().job_time = Duration::from_secs(9999);
    studio.ok("generate video p --slot c --prompt drift --duration 3 --no-wait");
    let (requests, before) = (providers.state().seen.len(), studio.snapshot());
    let briefing = studio.ok("");
    assert_eq!(column(&briefing["projects"], "id"), json!(["p", "idle"]));
    assert_eq!(briefing["spent_today_usd"], providers::IMAGE_USD);
    assert_eq!((column(&briefing["jobs"], "slot"), &briefing["next"]), (json!(["c"]), &json!("ralphy job wait p")));
    assert!(!briefing["missing"].to_string().contains("key"));
    says(&studio.run("-p").stdout, &["spent today", "$0.05"]);
    assert!(providers.state().seen.len() == requests && studio.snapshot() == before);
}

#[test]
fn on_a_bare_machine_it_says_what_to_install_and_writes_nothing() {
    let mut studio = Studio::new();
    studio.set("PATH", "");
    let briefing = studio.ok("--workspace none");
    assert_eq!(
        column(&briefing["missing"], "needed_for"),
        json!(["all rendering", "narrated drafts", "stills, clips", "voices, music", "references from a URL"])
    );
    assert_eq!(briefing["missing"][2]["fix"], "ralphy setup --provider openrouter");
    assert!(!studio.dir.join("none").exists());
}

#[test]
fn lessons_come_from_the_closest_postmortems() {
    let studio = Studio::new();
    let earlier = [
        (
            "bread",
            "An ad for two bakeries",
            "# Lessons\r\n\r\nIntro.\r\n\r\n- Steam reads only\r\n  against a dark wall.\r\n1. Name the crust.\r\n",
        ),
        ("gym", "An ad for a gym", "Mirrors double the people.\n"),
        ("app", "An ad for a budgeting app", "- Composite the screen.\n"),
    ];
    for (id, brief, lessons) in earlier {
        studio.ok(&format!("project create --id {id} --brief '{brief}'"));
        std::fs::create_dir(studio.at(&format!("../{id}/postmortem"))).unwrap();
        studio.write(&format!("../{id}/postmortem/02-lessons.md"), format!("\u{feff}{lessons}"));
    }
    let closest = |line: &str| studio.ok(line)["postmortems"][0].take();
    let bakery = closest("briefing 'a bakery ad'");
    assert_eq!(bakery["lessons"], json!(["Steam reads only against a dark wall.", "Name the crust."]));
    assert_eq!(closest("briefing 'a gym'")["lessons"], json!(["Mirrors double the people."]));
    studio.ok("project create --id next --brief 'Our bakery at dawn'");
    assert_eq!(closest("")["project"], "bread");
}
