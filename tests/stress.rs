//! Many writers at once, killed at random, on a disk that fills and in folders that cannot be written.
//! `RALPHY_KILLS` sets how many are killed. `scripts/stress` is the long run, where the disk really fills.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::support::media::*;
use crate::support::providers::IMAGE_USD;
use crate::support::*;

const WRITERS: u64 = 32;
const PROJECTS: [&str; 4] = ["p", "q", "b-01", "b-02"];

fn verb(chance: &mut fastrand::Rng, project: &str) -> String {
    let (slot, number) = (chance.choice(["a-bg", "x", "y"]).unwrap(), chance.u32(..100_000));
    let verbs = [
        format!("generate image {project} --slot {slot} --prompt n{number} --aspect 1:1"),
        format!("generate image {project} --slot {slot} --prompt n{number} --aspect 1:1 --variants 2"),
        format!("generate voiceover {project} --slot line --text 'Line {number}.' --voice v1"),
        format!("generate video {project} --slot clip --prompt n{number} --duration 3 --aspect 1:1"),
        format!("generate image {project} --slot {slot} --prompt n{number} --model local/card"),
        format!("asset approve {project} --slot {slot}"),
        format!("video trim {project} own.mp4 --duration 0.2 --slot cut"),
        format!("audio extract {project} own.mp4 --slot sound"),
        format!("project update {project} --brief n{number}"),
        format!("project log-asset {project} --source own.png"),
        format!("project import own.zip --id clone-{}", number % 3),
        format!("look {project} --slot {slot}"),
        format!("review {project}"),
        format!("export {project} --to cover --draft"),
        format!("template create --id t{} --from-project {project}", number % 3),
        format!("template delete t{}", number % 3),
        format!("persona create --id n{number} --master own.png"),
        format!("ref pull own.mp4 --id r{}", number % 3),
        format!("ref analyze r{} --local", number % 3),
        format!("ref attach r{} --project {project}", number % 3),
        format!("ref delete r{}", number % 3),
        format!("batch create --id c{number} --from {project} --rows rows.csv"),
        "batch cancel b".into(),
        "batch review b".into(),
        format!("asset add {project} --slot {slot} own.png"),
        format!("asset pick {project} --slot {slot} --take 1"),
        format!("asset reject {project} --slot {slot}"),
        format!("image crop {project} own.png --aspect 9:16 --slot {slot}"),
        format!("scenario set {project} a.image.prompt n{}", number % 20),
        format!("make {project} --until stills"),
        format!("compose {project} --draft --quality draft"),
        format!("job wait {project}"),
        format!("budget set {project} --usd {}", 1000 + number),
        format!("project log-prompt {project} --text n{number}"),
        format!("project postmortem {project}"),
        format!("project clone {project} --id clone-{}", number % 3),
        format!("project delete clone-{}", number % 3),
        format!("brand update leaf --logo own.png --tone n{number}"),
        format!("new 'An ad for tea' --id clone-{}", number % 3),
        format!("export {project} --to zip"),
        "batch sync b".into(),
        "batch run b --until stills".into(),
        "workspace prune cache".into(),
    ];
    chance.choice(verbs).unwrap()
}

/// Containers, chroots and macOS give a process no mounts of its own.
static CAN_MOUNT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    let can = Command::new("unshare").args(["-rm", "true"]).output().is_ok_and(|output| output.status.success());
    if !can {
        // Unlike `eprintln!`, this shows when the test passes.
        let note = b"`unshare -rm` does not work here, so the stress test has no read-only folders\n";
        std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    }
    can
});

/// The command as it is, or where no file can grow past a few blocks, or with one folder read-only.
fn hindered(studio: &Studio, chance: &mut fastrand::Rng, project: &str, line: &str) -> Command {
    let folders = ["assets", "logs", "", "../../.ralph"].map(|folder| studio.at(&format!("../{project}/{folder}")));
    let (wrapper, before): (&[&str], _) = match chance.u8(..8) {
        0 => (&["sh"], format!("trap '' XFSZ; ulimit -f {}", chance.choice([0, 1, 8, 40, 200]).unwrap())),
        1 if *CAN_MOUNT => (
            &["unshare", "-rm", "sh"],
            format!("mount --bind -o ro {0} {0}", chance.choice(folders).unwrap().display()),
        ),
        _ => return studio.command(line),
    };
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).args(["-ec", &format!("{before}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_ralphy")]);
    command.current_dir(&studio.dir).env_clear().envs(studio.env.iter().cloned());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Leaves no byte free for a moment, again and again.
fn keep_filling(dir: &Path, goes_on: impl Fn() -> bool) {
    assert!(fs2::total_space(dir).unwrap() < 1 << 30, "this would fill a disk that others use");
    while goes_on() {
        let mut ballast = tempfile::tempfile_in(dir).unwrap();
        let _ = std::io::copy(&mut std::io::repeat(0), &mut ballast);
        std::thread::sleep(Duration::from_secs(1));
        drop(ballast);
        std::thread::sleep(Duration::from_secs(4));
    }
}

fn children_in(dir: &Path) -> usize {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes.filter(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(dir))).count()
}

#[test]
fn nothing_acknowledged_is_lost_and_nothing_billed_goes_unlogged() {
    let (studio, providers) = Studio::unjudged();
    std::fs::write(studio.dir.join("own.png"), pattern(64, 64, 1)).unwrap();
    std::fs::write(studio.dir.join("rows.csv"), "a.title\nOne\nTwo\n").unwrap();
    studio.scenario(&json!({ "aspect": "1:1", "brand": "leaf", "scenes": [{ "id": "a", "duration_s": 0.2, "image": { "prompt": "n0" } }] }));
    let setup =
        ["brand create --id leaf", "budget set --day --usd 9999", "budget set p --usd 9999", "project clone p --id q"];
    setup.into_iter().chain(["batch create --id b --from p --rows rows.csv"]).for_each(|line| drop(studio.ok(line)));
    ffmpeg(&studio.dir, "-f lavfi -i testsrc2=s=64x64:d=0.5 -f lavfi -i sine=d=0.5 own.mp4");
    studio.ok("export p --to zip --out own.zip");
    studio.ok("generate image q --slot x --prompt first --aspect 1:1");
    let wanted: usize = std::env::var("RALPHY_KILLS").map_or(64, |kills| kills.parse().unwrap());
    let (kills, acknowledged) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let write = |writer: u64| {
        // Kills come within the time that a command has lately taken, however loaded the machine is.
        let (mut chance, mut lifetime) =
            (fastrand::Rng::with_seed(seed() * WRITERS + writer), Duration::from_millis(300));
        while kills.load(Ordering::Relaxed) < wanted {
            let project = chance.choice(PROJECTS).unwrap();
            let (line, start) = (verb(&mut chance, project), Instant::now());
            let mut child = hindered(&studio, &mut chance, project, &line).spawn().unwrap();
            if chance.u8(..3) > 0 {
                std::thread::sleep(lifetime.mul_f64(chance.f64()));
                child.kill().unwrap();
            }
            let run = Run::of(child);
            if run.code == -1 {
                kills.fetch_add(1, Ordering::Relaxed);
                studio.ok(&format!("project verify {project}"));
                continue;
            }
            assert!(run.code != 1 && (run.code == 0 || run.stderr.contains("{\"error\"")), "{line}: {}", run.stderr);
            lifetime = (lifetime + start.elapsed().min(Duration::from_secs(3))) / 2;
            let report = serde_json::from_str::<Value>(&run.stdout).unwrap_or_default();
            if run.code == 0 && report["take"].is_number() {
                acknowledged.lock().unwrap().push((project, report["slot"].clone(), report["take"].clone()));
            }
        }
    };
    std::thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        if std::env::var_os("RALPHY_SMALL_DISK").is_some() {
            keep_filling(&studio.dir, || !writers.iter().all(|writer| writer.is_finished()));
        }
    });

    let mut calls = Vec::new();
    studio.run("job wait");
    // Batches that were made on the way, and clones, may hold what a kill left too.
    for project in list(&column(&studio.ok("project list")["projects"], "id")) {
        studio.ok(&format!("project verify {}", project.as_str().unwrap()));
    }
    for project in PROJECTS {
        let problems = column(&studio.ok(&format!("project verify {project}"))["problems"], "code");
        assert!(list(&problems).iter().all(|code| code == "damaged_lines"), "{project}: {problems}");
        let takes = studio.ok(&format!("asset list {project}"))["takes"].clone();
        for (_, slot, number) in acknowledged.lock().unwrap().iter().filter(|(owner, ..)| *owner == project) {
            assert_eq!(list(&takes).iter().filter(|take| take["slot"] == *slot && take["take"] == *number).count(), 1);
        }
        let rows = lines(&studio.at(&format!("../{project}/logs/generations.jsonl")));
        calls.extend(rows.into_iter().filter(|row| row["event"] == "call" && row["cost_usd"] != 0.0));
    }
    for (kind, route) in [("image", "/images"), ("voiceover", "/with-timestamps"), ("video", "/videos")] {
        let (unknown, logged): (Vec<_>, Vec<_>) =
            calls.iter().filter(|row| row["kind"] == kind).partition(|row| row["status"] == "unknown");
        let (billed, logged, unknown) = (providers.posts(route).len(), logged.len(), unknown.len());
        assert!(
            (logged..=logged + unknown).contains(&billed),
            "{kind}: {billed} billed, {logged} logged, {unknown} unknown"
        );
    }
    assert!(calls.iter().any(|row| row["cost_usd"] == IMAGE_USD && row["cost_source"] == "billed"));
    let spent = calls.iter().map(|row| number(&row["cost_usd"])).sum();
    let day = &studio.ok("budget show")["caps"][0];
    near(number(&day["spent_usd"]), spent, 1e-6);
    assert_eq!(day["reserved_usd"], 0.0);
    let is_temporary = |path: &Path| {
        path.extension().is_some_and(|ending| ending == "new")
            || path.iter().any(|part| part == "tmp" || part == ".jobs")
    };
    let files = studio.snapshot().into_iter().map(|(path, _)| path.strip_prefix(&studio.dir).unwrap().to_owned());
    assert_eq!(files.filter(|path| is_temporary(path)).collect::<Vec<_>>(), Vec::<std::path::PathBuf>::new());
    assert_eq!(children_in(&studio.dir), 0);
}
