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
    let (studio, mut count, mut refused) = (Studio::new(), 0, Vec::new());
    for text in documents() {
        let inline = text.lines().flat_map(|line| line.split('`').skip(1).step_by(2));
        for command in text.lines().chain(inline).filter(|command| command.starts_with("ralphy ")) {
            let run = studio
                .run(&format!("reference parse {}", command.split(" < ").next().unwrap().split(" > ").next().unwrap()));
            refused.extend((run.code != 0).then(|| format!("{command}: {}", run.stderr)));
            count += 1;
        }
    }
    assert!(count > 300 && refused.is_empty(), "{}", refused.concat());
}

#[test]
fn every_scenario_in_the_documents_is_valid() {
    let (studio, documents) = (Studio::new(), documents());
    let blocks: Vec<&str> = documents
        .iter()
        .flat_map(|text| text.split("```json").skip(1))
        .filter_map(|rest| rest.split_once('\n')?.1.split("```").next())
        .collect();
    let scenarios: Vec<&&str> = blocks.iter().filter(|block| block.contains("\"scenes\"")).collect();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        studio.write("scenario.json", scenario);
        studio.ok("scenario set p version 1");
    }
}

fn playbooks() -> Vec<(String, String)> {
    let entries = std::fs::read_dir(repository().join("playbooks")).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap()))
        .collect()
}

#[test]
fn every_verb_has_an_example_of_itself() {
    let reference = Studio::new().run("reference cli").stdout;
    let examples: Vec<&str> =
        reference.lines().filter_map(|line| line.strip_prefix("- `")?.split('`').next()).collect();
    assert!(examples.iter().all(|example| example.starts_with("ralphy ")), "{examples:#?}");
    assert_eq!(examples.iter().collect::<std::collections::BTreeSet<_>>().len(), examples.len());
}

#[test]
fn the_five_reads_fit_their_budget() {
    // 12,000 tokens at the density in docs/studio.md, less 500 for a postmortem of 300 words.
    const BYTES: usize = 36_000;
    let size = |file: &str| std::fs::read(repository().join(file)).unwrap().len();
    let longest = playbooks().into_iter().map(|(_, text)| text.len()).max().unwrap();
    let total = size("AGENTS.md") + size("MODELS.md") + size("CLI.md") + longest;
    assert!(total < BYTES, "{total} bytes");
}

#[test]
fn the_playbooks_name_only_errors_that_exist() {
    let (mut source, mut dirs) = (String::new(), vec![repository().join("cli")]);
    while let Some(dir) = dirs.pop() {
        for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { dirs.push(path) } else { source += &std::fs::read_to_string(path).unwrap() }
        }
    }
    for (name, text) in playbooks() {
        let rows = text
            .split("## Errors")
            .skip(1)
            .flat_map(str::lines)
            .filter_map(|row| row.strip_prefix("| ")?.split('|').next());
        for code in rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)) {
            assert!(source.contains(&format!("\"{code}\"")), "{name}: {code}");
        }
    }
}
