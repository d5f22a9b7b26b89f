use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::making::{forget_renders, photos};
use crate::support::*;
use crate::{median, seconds};

/// Peak memory of the largest process, from GNU time.
pub fn mebibytes(studio: &Studio, line: &str) -> f64 {
    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "%M", env!("CARGO_BIN_EXE_ralphy")]).args(shlex::split(line).unwrap());
    let output = command.current_dir(&studio.dir).env_clear().envs(studio.env.iter().cloned()).output().unwrap();
    String::from_utf8(output.stderr).unwrap().lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Of a process and all below it. The proportional set size counts ffmpeg's libraries once, however many copies run.
fn tree_mebibytes(pid: &str) -> f64 {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let dir = Path::new("/proc").join(pid);
    let own =
        read(dir.join("smaps_rollup")).split_whitespace().skip_while(|word| *word != "Pss:").nth(1).map(str::parse);
    let threads = dir.join("task").read_dir().into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(thread.path().join("children"))).collect();
    own.unwrap_or(Ok(0.0)).unwrap() / 1024.0 + children.split_whitespace().map(tree_mebibytes).sum::<f64>()
}

pub fn time(studio: &Studio, line: &str) -> f64 {
    seconds(|| {
        let run = studio.run(line);
        assert_eq!(run.code, 0, "{line}: {}", run.stderr);
    })
}

fn report(studio: &Studio, runs: usize, line: &str) {
    println!("{line}: {:.1} ms, {:.1} MiB", median(runs, || time(studio, line)) * 1e3, mebibytes(studio, line));
}

/// A million rows of 400 bytes, a thousand of which are takes of as many slots.
pub fn long_log() {
    let ((studio, _providers), (empty, _other)) = (Studio::unjudged(), Studio::unjudged());
    let buy = "generate image p --slot extra --prompt loaf --aspect 1:1";
    studio.ok("budget set p --usd 1000000");
    studio.ok(buy);
    let made: Vec<Value> = studio.rows().into_iter().filter(|row| row["slot"] == "extra").collect();
    let mut log = std::io::BufWriter::new(
        std::fs::File::options().append(true).open(studio.at("logs/generations.jsonl")).unwrap(),
    );
    for slot in (0..1000).map(|number| format!("slot-{number}")) {
        std::fs::hard_link(studio.at("assets/extra.png"), studio.at(&format!("assets/{slot}.png"))).unwrap();
        made.iter().for_each(|row| writeln!(log, "{}", row.to_string().replace("extra", &slot)).unwrap());
    }
    for number in 0..997_000 {
        let row = json!({
            "timestamp": "2027-01-01T10:00:00.000Z", "provider": "openrouter", "endpoint": "/chat/completions", "model": format!("maker/model-{}", number % 7),
            "kind": "text", "slot": format!("slot-{}", number % 1000), "input": { "prompt": format!("{number} {}", "words of a prompt ".repeat(7)) },
            "output": { "generation_id": format!("gen-{number}") }, "status": "ok", "latency_ms": 1200, "cost_usd": f64::from(number % 997) / 1e4,
        });
        writeln!(log, "{row}").unwrap();
    }
    log.into_inner().unwrap().sync_all().unwrap();
    println!("log: {} MB", studio.at("logs/generations.jsonl").metadata().unwrap().len() / 1_000_000);
    let ours = time(&studio, "cost p --by model");
    let sum = "reduce inputs as $row ({}; .[$row.model // \"none\"] += $row.cost_usd)";
    let jq = seconds(|| {
        assert!(
            Command::new("jq")
                .args(["-n", sum])
                .arg(studio.at("logs/generations.jsonl"))
                .output()
                .unwrap()
                .status
                .success()
        )
    });
    println!(
        "cost --by model {ours:.2} s, {:.1} MiB; jq {jq:.1} s; {:.1}x",
        mebibytes(&studio, "cost p --by model"),
        jq / ours
    );
    report(&studio, 21, "project log p --limit 50");
    println!("catching the manifest up: {:.2} s", time(&studio, "project show p"));
    let pairs: Vec<[f64; 2]> = (0..21).map(|_| [&empty, &studio].map(|studio| time(studio, buy))).collect();
    let [small, large] = [0, 1].map(|side| {
        median(pairs.len(), {
            let mut times = pairs.iter();
            move || times.next().unwrap()[side]
        })
    });
    println!("generate image {:.1} ms; in an empty project {:.1} ms; {:.2}x", large * 1e3, small * 1e3, large / small);
}

/// A thousand projects of twelve takes each.
pub fn many_projects() {
    let (studio, _providers) = Studio::unjudged();
    for slot in 0..12 {
        studio.ok(&format!("generate image p --slot s{slot} --prompt loaf --aspect 1:1"));
    }
    let copy = "for n in $(seq 999); do cp -al p p$n; done";
    assert!(Command::new("sh").args(["-c", copy]).current_dir(studio.at("..")).status().unwrap().success());
    ["project list", "cost", "cost --by project", ""].into_iter().for_each(|line| report(&studio, 11, line));
}

/// Scenes of 3 s, as a cut of 15 s and of 10 minutes.
pub fn long_cut() {
    for count in [5, 200] {
        let studio = Studio::new();
        let photos = photos(&studio);
        studio.write("music.wav", media::tone(20.0, 220.0));
        let scene = |number: usize| {
            let (id, title) = (format!("s{number}"), format!("Scene {number}"));
            json!({ "id": id, "title": title, "image": { "file": photos[number % 5] }, "transition": "fade" })
        };
        studio
            .scenario(&json!({ "music": { "file": "music.wav" }, "scenes": (0..count).map(scene).collect::<Value>() }));
        studio.ok("compose p --dry-run");
        forget_renders(&studio);
        let wall = time(&studio, "compose p");
        // A run of its own, as sampling slows what it watches.
        forget_renders(&studio);
        let (mut child, mut memory) = (studio.spawn("compose p"), 0_f64);
        while child.try_wait().unwrap().is_none() {
            memory = memory.max(tree_mebibytes(&child.id().to_string()));
            std::thread::sleep(Duration::from_millis(20));
        }
        assert!(studio.at("render/final.mp4").exists());
        println!("{count} scenes: {wall:.1} s, {:.2} ms a frame, {memory:.0} MiB", wall * 1e3 / (count * 90) as f64);
    }
}
