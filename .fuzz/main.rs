//! Feeds arbitrary bytes to the parsers that are Ralphy's own. One binary holds them all; `FUZZ_PARSER` picks one.
#![no_main]
// Each module comes whole, with much that only the program uses.
#![allow(dead_code, unused_imports)]
// libFuzzer's macro writes a file of its own.
#![allow(clippy::disallowed_methods)]

#[path = "../cli/make/intake/brief.rs"]
mod brief;
#[path = "../cli/config.rs"]
mod config;
#[path = "../cli/error.rs"]
mod error;
#[path = "../cli/id.rs"]
mod id;
mod media;
#[path = "../cli/money.rs"]
mod money;
#[path = "../cli/plan/mention.rs"]
mod plan;
#[path = "../cli/scenario/mod.rs"]
mod scenario;
#[path = "../cli/textfile/mod.rs"]
mod textfile;

use std::sync::LazyLock;

use id::Id;
use media::{subtitles, words};
use money::Usd;
use scenario::{Scenario, field};
use serde_json::Value;
use textfile::spreadsheet::{self, Sheet};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_PARSER").expect("run scripts/fuzz"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &String::from_utf8_lossy(bytes).replace('\r', "\n");
    match PARSER.as_str() {
        "field" => fields(text),
        "media" => media::headers(bytes),
        "scenario" => scenarios(text),
        "sheet" => sheets(text),
        "subtitles" => captions(text),
        "typed" => typed(text),
        "words" => speech(text),
        other => panic!("there is no parser `{other}`"),
    }
});

/// Words come in order, and what is exported can be read again.
fn captions(text: &str) {
    let Ok(words) = subtitles::parse(text) else { return };
    assert!(words.iter().all(|word| word.start_ms <= word.end_ms));
    assert!(words.windows(2).all(|pair| pair[0].end_ms <= pair[1].start_ms));
    if !words.is_empty() {
        subtitles::parse(&subtitles::to_srt(&words)).unwrap();
        subtitles::parse(&subtitles::to_vtt(&words)).unwrap();
    }
}

/// Timing a text and breaking it into lines loses none of it.
fn speech(text: &str) {
    let letters = |text: &str| text.replace(char::is_whitespace, "");
    let characters: Vec<_> = text.chars().zip(0..).map(|(c, at)| (c.into(), at as f64..at as f64 + 1.0)).collect();
    for timed in [words::spread(text, &[0.0..1.0, 1.5..2.0, 4.0..9.0]), words::from_characters(&characters)] {
        let lines: String = words::lines(&timed, 16).into_iter().map(words::text_of).collect();
        assert_eq!(letters(&lines), letters(text));
    }
}

/// What is read as a file is also read after a verb has saved it.
fn scenarios(text: &str) {
    if Scenario::parse(text).is_ok() {
        Scenario::of(&textfile::parse_json(text).unwrap()).unwrap();
    }
}

/// Each line is `PATH=VALUE`. A change that is accepted leaves a scenario that can be read.
fn fields(text: &str) {
    let mut scenario: Value = serde_json::from_str(include_str!("seeds/scenario/full.json")).unwrap();
    for (path, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let _ = field::locate(&mut scenario.clone(), path);
        let _ = field::set_typed(&mut scenario, path, value, |changed| Scenario::of(changed).map(drop));
    }
    Scenario::parse(&format!("{scenario:#}")).unwrap();
}

fn sheets(text: &str) {
    let Ok(sheet) = Sheet::parse(text, |cell| ["id", "hook"].contains(&cell)) else { return };
    assert!(sheet.rows.iter().all(|(_, cells)| cells.iter().skip(sheet.header.len()).all(String::is_empty)));
    spreadsheet::write(&sheet.header.iter().map(String::as_str).collect::<Vec<_>>(), &[]).unwrap();
}

/// Amounts, ids and briefs, as they come from a command line.
fn typed(text: &str) {
    if let Ok(amount) = text.parse::<Usd>() {
        assert_eq!(amount.to_string().parse(), Ok(amount));
        assert!(amount >= Usd::ZERO && amount.times(u64::MAX, 1) >= amount);
    }
    for id in text.parse::<Id>().into_iter().chain([Id::slug(text)]) {
        assert!(!id.contains(['/', '\\', '.']) && id.parse() == Ok(id.clone()));
    }
    brief::Brief::read(text);
    brief::target_seconds(text);
    plan::stems(text);
}

/// Stands in for the one check that `id` takes from there, which only Windows makes.
mod platform {
    pub fn is_ordinary_name(_: &str) -> bool {
        true
    }
}
