use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use crate::making::{forget_renders, photos};
use crate::seconds;
use crate::support::temporal::{Service, Temporal, serving};
use crate::support::*;

/// Of a process and the children that it has waited for.
fn cpu_seconds(service: &Service) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", service.process.id())).unwrap();
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    ticks.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// The size on disk of each file and folder, with links counted once.
fn sizes(path: &Path, found: &mut HashMap<u64, u64>) {
    let metadata = path.metadata().unwrap();
    found.insert(metadata.ino(), metadata.blocks() * 512);
    path.read_dir().into_iter().flatten().for_each(|entry| sizes(&entry.unwrap().path(), found));
}

fn pinned(studio: &Studio, core: usize, line: &str) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", &core.to_string(), env!("CARGO_BIN_EXE_ralphy")]).args(line.split(' '));
    command.current_dir(&studio.dir).env_clear().envs(studio.env.iter().cloned());
    command
}

/// Runs the batch on one worker for each of `cores`, and gives its variants a minute.
fn on_workers(studio: &Studio, temporal: &Temporal, cores: usize, options: &str) -> f64 {
    let line = format!("worker --temporal {}", temporal.address);
    let workers: Vec<_> = (0..cores).map(|core| serving(&mut pinned(studio, core, &line), studio)).collect();
    let used = || [workers.iter().map(cpu_seconds).sum(), cpu_seconds(&temporal.service)];
    let (history, before, mut count) = (temporal.history_bytes(), used(), 0.0);
    let run = format!("batch run b --temporal {} {options}", temporal.address);
    let wall = seconds(|| count = list(&studio.ok(&run)["variants"]).len() as f64);
    let [workers_s, server] = used();
    // The last step ends the wait, a moment before its workflow closes.
    wait_until(|| !temporal.ask("workflow list").unwrap().contains("Running"));
    let [workers, server, history] =
        [workers_s - before[0], server - before[1], temporal.history_bytes() - history].map(|total| total / count);
    println!(
        "  {cores} pinned: {wall:.1} s, {:.1} a minute; each: workers {workers:.3} CPU s, server {server:.3} CPU s, history {:.1} kB",
        count * 60.0 / wall,
        history / 1e3
    );
    count * 60.0 / wall
}

fn create(studio: &Studio, count: usize) {
    let rows: String = (1..=count).map(|number| format!("Number {number}\n")).collect();
    std::fs::write(studio.dir.join("rows.csv"), format!("own\n{rows}")).unwrap();
    studio.ok("budget set --day --usd 1000");
    let wall = seconds(|| studio.ok("batch create --id b --from p --rows rows.csv"));
    println!("  create: {wall:.1} s");
}

fn print_storage(studio: &Studio, count: usize) {
    let mut found = HashMap::new();
    sizes(&studio.at(".."), &mut found);
    let (bytes, count) = (found.values().sum::<u64>() as f64, count as f64);
    println!("  projects, each: {:.2} MB in {:.0} files and folders", bytes / count / 1e6, found.len() as f64 / count);
}

/// A 15 s video of six narrated photos over music, from takes that are already bought.
pub fn renders() {
    for (what, count, own_scenes) in [("every frame its own", 16, 6), ("a hook of its own", 60, 1)] {
        println!("{count} variants, {what}");
        let (studio, _providers) = Studio::unjudged();
        let photos = photos(&studio);
        let scene = |number: usize| {
            let line = if number == 0 { "{{own}} is here." } else { "And on the trail goes." };
            let mut scene = json!({
                "id": format!("s{number}"), "duration_s": 2.5, "vo_text": line, "image": { "file": photos[number % 5] },
                "transition": "fade",
            });
            if number < own_scenes {
                scene["title"] = json!({ "text": "{{own}}", "duration_s": 2.5 });
            }
            scene
        };
        let scenes: Value = (0..6).map(scene).collect();
        studio.scenario(
            &json!({ "voice": "v1", "variables": { "own": "One" }, "music": { "prompt": "keys" }, "scenes": scenes }),
        );
        create(&studio, count);
        let local = seconds(|| studio.ok("batch run b"));
        println!("  local, buying too: {local:.1} s, {:.1} a minute", count as f64 * 60.0 / local);
        print_storage(&studio, count);
        let temporal = Temporal::start(&studio);
        let [one, two] = [1, 2].map(|cores| {
            forget_renders(&studio);
            on_workers(&studio, &temporal, cores, "")
        });
        println!("  two / one: {:.2}", two / one);
    }
}

/// As little work for each variant as there can be, so that locks, the ledger and the server are what is timed.
pub fn purchases() {
    let ((studio, _providers), count) = (Studio::unjudged(), 1000);
    println!("{count} variants, each with a still to buy and one to share");
    let scenes =
        json!([{ "id": "a", "image": { "prompt": "{{own}}" } }, { "id": "b", "image": { "prompt": "a door" } }]);
    studio.scenario(&json!({ "aspect": "1:1", "variables": { "own": "One" }, "scenes": scenes }));
    create(&studio, count);
    on_workers(&studio, &Temporal::start(&studio), 2, "--until stills");
    print_storage(&studio, count);
}
