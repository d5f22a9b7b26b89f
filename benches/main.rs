//! Times the release binary against loopback providers: `cargo bench -- [NAME]...`. docs/performance.md has the figures.
#![expect(clippy::disallowed_methods, clippy::print_stdout)]

#[cfg(feature = "temporal")]
mod farm;
mod making;
mod scale;
#[expect(dead_code, unused_imports)]
#[path = "../tests/support/mod.rs"]
mod support;
mod verbs;
#[expect(dead_code)]
#[path = "../tests/mcp/wire.rs"]
mod wire;

use std::time::Instant;

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(runs: usize, mut measure: impl FnMut() -> f64) -> f64 {
    let mut times: Vec<f64> = (0..runs).map(|_| measure()).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn main() {
    let all: &[(&str, fn())] = &[
        ("chain", making::chain),
        ("variants", making::variants),
        ("verbs", verbs::every_verb),
        ("log", scale::long_log),
        ("projects", scale::many_projects),
        ("long", scale::long_cut),
        #[cfg(feature = "temporal")]
        ("renders", farm::renders),
        #[cfg(feature = "temporal")]
        ("purchases", farm::purchases),
    ];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in all.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name)) {
        println!("## {name}");
        run();
    }
}
