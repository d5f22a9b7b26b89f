mod briefing;
mod cookbooks;
mod install;

use crate::support::*;

#[test]
fn playbooks_are_served_by_name_or_by_link() {
    let studio = Studio::new();
    let listed = studio.ok("playbook list")["playbooks"].take();
    let not_for_agents = ["docs/architecture.md", "docs/install.md", "docs/performance.md"];
    for folder in ["playbooks", "docs"] {
        for entry in std::fs::read_dir(repository().join(folder)).unwrap().map(Result::unwrap) {
            let file = format!("{folder}/{}", entry.file_name().display());
            let wanted = file.ends_with(".md") && !not_for_agents.contains(&&*file);
            assert_eq!(
                list(&column(&listed, "file")).contains(&json!(file)),
                wanted,
                "{file}: see cli/studio/library.rs"
            );
        }
    }
    for entry in list(&listed) {
        let [by_name, by_path] =
            ["name", "file"].map(|key| studio.run(&format!("playbook show {}", entry[key])).stdout);
        let source = std::fs::read_to_string(repository().join(entry["file"].as_str().unwrap())).unwrap();
        assert!(by_name == by_path && by_name.lines().next() == source.lines().next(), "{entry}");
    }
    says(&studio.run("playbook show ../docs/scenario.md Editor").stdout, &["# scenario.json", "# Editor"]);
    says(&studio.run("playbook show editer").fails(2, "not_found"), &["did you mean `editor`"]);
}

#[test]
fn completions_work_in_bash_and_the_man_page_has_every_verb() {
    let studio = Studio::new();
    let script = studio.run("completions bash").stdout
        + "COMP_WORDS=(ralphy generate vi); COMP_CWORD=2; _ralphy ralphy vi generate; echo \"${COMPREPLY[@]}\"";
    studio.write("complete.bash", script);
    let completed = Run::from(std::process::Command::new("bash").arg(studio.at("complete.bash")).output().unwrap());
    assert_eq!(completed.stdout, "video\n", "{}", completed.stderr);
    says(&studio.run("completions zsh").stdout, &["#compdef ralphy"]);
    says(
        &studio.run("man").stdout,
        &[".TH ralphy 1", ".SS \"generate video\"", "first\\-frame", ".SS \"playbook show\""],
    );
}
