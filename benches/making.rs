use std::time::Duration;

use crate::support::*;
use crate::{median, seconds};

const STILL_S: u64 = 15;
const CLIP_S: u64 = 60;
const LINE_S: u64 = 4;
const MUSIC_S: u64 = 10;
const JUDGE_S: u64 = 2;

pub fn photos(studio: &Studio) -> Vec<String> {
    let names = ["trail", "stream", "ridge", "meadow", "summit"].map(|name| format!("{name}.jpg"));
    for name in &names {
        std::fs::copy(repository().join("examples/hike/photos").join(name), studio.at(name)).unwrap();
    }
    names.into()
}

/// Forgets every render, and keeps the takes.
pub fn forget_renders(studio: &Studio) {
    studio.ok("workspace prune cache");
    for project in std::fs::read_dir(studio.at("..")).unwrap() {
        let _ = std::fs::remove_dir_all(project.unwrap().path().join("render"));
    }
}

/// Six scenes, each a line, a still and a clip, over music.
pub fn chain() {
    let (studio, providers) = Studio::online();
    let times = [("/images", STILL_S), ("/with-timestamps", LINE_S), ("/music", MUSIC_S), ("/completions", JUDGE_S)];
    providers.state().route_times = times.map(|(route, time)| (route, Duration::from_secs(time))).into();
    providers.state().job_time = Duration::from_secs(CLIP_S);
    let scene = |number| {
        let (still, line) = (format!("shot {number}"), format!("This is the line of scene {number}."));
        json!({ "id": format!("s{number}"), "vo_text": line, "image": { "prompt": still }, "video": { "prompt": "drift" } })
    };
    studio.scenario(
        &json!({ "voice": "v1", "music": { "prompt": "keys" }, "scenes": (1..=6).map(scene).collect::<Value>() }),
    );
    let whole = seconds(|| studio.ok("make p"));
    let again = median(21, || seconds(|| studio.ok("make p")));
    forget_renders(&studio);
    let render = seconds(|| studio.ok("compose p"));
    // Lines go two at a time, and are done before the stills are judged.
    let chain = ((3 * LINE_S).max(STILL_S + JUDGE_S) + CLIP_S + JUDGE_S) as f64;
    println!(
        "make {whole:.1} s; chain {chain} s; render {render:.1} s; (make - render) / chain {:.3}",
        (whole - render) / chain
    );
    println!("second make {:.1} ms", again * 1e3);
}

/// Ten hooks of about 2 s before a body of 28 s.
pub fn variants() {
    let (studio, providers) = Studio::unjudged();
    let photos = photos(&studio);
    let scene = |number: usize| {
        let line = format!("Here is what happens in part {number} of this long story.");
        json!({ "id": format!("s{number}"), "duration_s": 3.5, "vo_text": line, "image": { "file": photos[number % 5] }, "transition": "fade" })
    };
    let hook = json!({ "id": "hook", "vo_text": "The first hook of them all.", "image": { "prompt": "hook 0" }, "video": { "prompt": "drift" } });
    let scenes: Value = [hook].into_iter().chain((1..=8).map(scene)).collect();
    studio.scenario(&json!({ "voice": "v1", "music": { "prompt": "keys" }, "scenes": scenes }));
    let rows: String = (1..=10)
        .map(|number| format!("Hook {number} is this one here{}.,hook {number}\n", " ok".repeat(number % 4)))
        .collect();
    std::fs::write(studio.dir.join("rows.csv"), format!("hook.vo_text,hook.image.prompt\n{rows}")).unwrap();
    let create = seconds(|| studio.ok("batch create --id b --from p --rows rows.csv"));
    studio.ok("batch run b");
    let calls = ["/with-timestamps", "/images", "/videos", "/music"].map(|route| providers.posts(route).len());
    println!("create {create:.2} s; lines, stills, clips and music bought: {calls:?}");
    for _ in 0..3 {
        let [one, ten] = ["make b-01", "batch run b"].map(|line| {
            forget_renders(&studio);
            seconds(|| studio.ok(line))
        });
        println!("one {one:.1} s; ten {ten:.1} s; ten / one {:.2}", ten / one);
    }
}
