use crate::support::*;

fn documents() -> Vec<String> {
    let folders = [".", "docs", "playbooks"].map(|folder| std::fs::read_dir(repository().join(folder)).unwrap());
    let paths = folders
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn the_generated_documents_are_current() {
    let studio = Studio::new();
    for (file, document) in [("CLI.md", "cli"), ("MODELS.md", "models")] {
        let saved = std::fs::read_to_string(repository().join(file)).unwrap();
        assert!(saved == studio.run(&format!("reference {document}")).stdout, "{file} is stale: run scripts/docs");
    }
}

#[test]
fn every_command_in_the_documents_parses() {
    let (studio, mut count) = (Studio::new(), 0);
    for text in documents() {
        let inline = text.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
        for command in text.lines().chain(inline).filter(|command| command.starts_with("ralphy ")) {
            let run = studio.run(&format!("reference parse {}", command.split(" < ").next().unwrap()));
            assert_eq!(run.code, 0, "{command}: {}", run.stderr);
            count += 1;
        }
    }
    assert!(count > 60);
}

#[test]
fn every_scenario_in_the_documents_is_valid() {
    let (studio, documents) = (Studio::new(), documents());
    let blocks: Vec<&str> = documents
        .iter()
        .flat_map(|text| text.split("```json\n").skip(1))
        .filter_map(|rest| rest.split("```").next())
        .collect();
    let scenarios: Vec<&&str> = blocks.iter().filter(|block| block.contains("\"scenes\"")).collect();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        studio.write("scenario.json", scenario);
        studio.ok("scenario set p version 1");
    }
}
