//! A project that was copied in from elsewhere, links and all, reaches nothing outside itself.

use std::os::unix::fs::symlink;

use crate::support::media::*;
use crate::support::*;

#[test]
fn no_link_leads_a_write_outside() {
    let cases = [
        (".lock", "absent", "asset add p --slot a own.png"),
        (".jobs", "", "job list p"),
        ("assets", "", "asset add p --slot a own.png"),
        ("logs", "", "project log-prompt p --text hi"),
        ("logs/generations.jsonl", "folder/kept", "budget set p --usd 1"),
        ("logs/user-prompts.jsonl", "absent", "project log-prompt p --text hi"),
        ("render", "", "compose p --frame 0"),
        ("export", "", "export p --to zip"),
        ("history", "", "scenario set p fps 24"),
        ("refs", "", "project log-asset p --source own.png"),
        ("postmortem", "", "project postmortem p"),
        ("archive", "", "loop reset --project p --brief Tea"),
        ("progress.txt", "absent", "loop init --project p --brief Tea"),
    ];
    for (link, target, line) in cases {
        let studio = Studio::new();
        let (outside, path) = (studio.dir.join("outside"), studio.at(link));
        std::fs::create_dir_all(outside.join("folder")).unwrap();
        std::fs::write(outside.join("folder/kept"), "").unwrap();
        std::fs::write(studio.dir.join("own.png"), flat(8, 8, RED)).unwrap();
        studio.scenario(&json!({ "scenes": [{ "id": "a", "color": "red" }] }));
        let _ = std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path));
        symlink(outside.join(target), &path).unwrap();
        says(&studio.run(line).fails(2, "outside_project"), &[link]);
        // This one goes through every project without being told of any.
        studio.run("job wait");
        let found = studio.snapshot_of(&outside);
        assert_eq!(found, [(outside.join("folder/kept"), Vec::new())], "{link}");
    }
}

#[test]
fn no_link_has_a_file_outside_sent_or_shown() {
    let (mut studio, providers) = Studio::online();
    let secret = studio.dir.join("secret");
    std::fs::write(&secret, "- The safe opens with 4711.").unwrap();
    std::fs::create_dir(studio.at("postmortem")).unwrap();
    std::fs::remove_file(studio.at("BRIEF.md")).unwrap();
    ["BRIEF.md", "postmortem/02-lessons.md"].iter().for_each(|name| symlink(&secret, studio.at(name)).unwrap());
    let briefing = studio.ok("briefing safe").to_string();
    assert!(briefing.contains(r#""p""#) && !briefing.contains("4711"), "{briefing}");
    studio.run("loop init --project p").fails(2, "outside_project");

    // A job that stopped halfway, whose files the next process would pick up.
    studio.set("RALPHY_CRASH_AT", "committed");
    assert_eq!(studio.run("generate image p --slot a --prompt mug").code, -1);
    studio.set("RALPHY_CRASH_AT", "");
    std::fs::write(&secret, pattern(64, 64, 9)).unwrap();
    let job = format!(".jobs/{}", studio.names(".jobs")[0]);
    for name in studio.names(&job).iter().filter(|name| !["lock", "job.jsonl"].contains(&name.as_str())) {
        let file = studio.at(&format!("{job}/{name}"));
        std::fs::remove_file(&file).and_then(|()| symlink(&secret, &file)).unwrap();
    }
    studio.run("job wait p").fails(2, "outside_project");
    assert!(providers.posts("/completions").is_empty());
}
