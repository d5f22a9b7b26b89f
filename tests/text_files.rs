//! The text files that people write and save, of every kind.

use crate::support::*;

fn put(studio: &Studio, relative: &str, content: impl AsRef<[u8]>) {
    let path = studio.dir.join(relative);
    std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, content)).unwrap();
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let studio = Studio::new();
    let recipe = "{\"steps\": [\n{\"label\": \"a\", \"backend\": \"shell\", \"prompt_file\": \"step.sh\"}]}\n";
    put(&studio, "recipe.json", recipe);
    let cases = [
        ("workspace/projects/p/BRIEF.md", "Café\nZoë\n", "project show p", r#""Café\nZoë""#),
        ("workspace/projects/p/postmortem/02-lessons.md", "# L\n\n- Café\n- Zoë\n", "briefing", r#"["Café","Zoë"]"#),
        ("workspace/.ralph/personas/z/persona.json", "{\n\"name\": \"Zoë\"\n}\n", "persona show z", r#""Zoë""#),
        ("home/config.json", "{\n\"voice\": \"Zoë\"\n}\n", "config get voice", r#""Zoë""#),
        ("step.sh", "if true\nthen test é = é\nfi\n", "recipe run recipe.json --project p", r#""a""#),
    ];
    for (file, text, line, wanted) in cases {
        let utf16 =
            format!("\u{FEFF}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [utf16, format!("\u{FEFF}{}", text.replace('\n', "\r")).into_bytes()] {
            put(&studio, file, bytes);
            says(&studio.ok(line).to_string(), &[wanted]);
        }
    }
}

#[test]
fn a_mistake_in_json_is_told_by_file_path_and_line() {
    let studio = Studio::new();
    let (scenario, check) = ("workspace/projects/p/scenario.json", "scenario check p");
    let scene = r#""scenes": [{"id": "a", "color": "red","#;
    // The mistake stands on line 4, however the lines before it are laid out.
    let cases = [
        (
            scenario,
            check,
            scene,
            r#""duration_s": "2"}]"#,
            "scenes[0].duration_s: invalid type: string \"2\", expected a number",
        ),
        (scenario, check, scene, r#""duration_s": 0}]"#, "scenes[0].duration_s"),
        (scenario, check, scene, r#""title": "{{b}}"}], "variables": {}"#, "no variable `b`"),
        ("workspace/.ralph/brands/b/brand.json", "brand show b", r#""version": 1,"#, r#""tone": 5"#, "tone"),
        ("workspace/.ralph/personas/z/persona.json", "persona show z", "", r#""sped": 1"#, "did you mean `speed`"),
        (
            "workspace/.ralph/templates/t/template.json",
            "template use t --project q",
            &format!(r#""scenario": {{{scene}"#),
            r#""fit": 1}]}"#,
            "scenes[0].fit",
        ),
        ("recipe.json", "recipe doctor recipe.json", r#""steps": [{"#, r#""timeout": "1m"}]"#, "steps[0].timeout"),
        ("home/config.json", "config list", "", r#""cache_limit_mb": 1.5"#, "expected a whole number"),
    ];
    for (file, line, before, mistake, named) in cases {
        put(&studio, file, format!("{{\r\n\r\n{before}\r\n{mistake}}}"));
        says(&studio.run(line).fails(2, "bad_field"), &[file, named, "line 4"]);
    }
    put(&studio, "home/config.json", "```json\n{}\n```");
    says(&studio.run("config list").fails(2, "bad_json"), &["code fence"]);
}

#[test]
fn a_brief_in_an_old_encoding_is_named_and_never_lost() {
    let studio = Studio::new();
    studio.write("BRIEF.md", b"Caf\xe9");
    for line in ["project show p", "project clone p --id q", "template use pov --project p"] {
        says(&studio.run(line).fails(2, "bad_encoding"), &["BRIEF.md", "UTF-8"]);
    }
    studio.ok("project update p --brief Tea");
    assert_eq!(std::fs::read(studio.at("history/BRIEF.v1.md")).unwrap(), b"Caf\xe9");
}
