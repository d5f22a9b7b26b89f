use crate::support::media::*;
use crate::support::*;

const WAVE: [u8; 3] = [98, 198, 255];
const FAILED: [u8; 3] = [255, 92, 102];

#[test]
fn a_cut_is_shown_by_scene_with_its_sound_and_findings() {
    let studio = Studio::new();
    studio.write("voice.wav", tone(1.0, 440.0));
    let scenes = json!([
        { "id": "a", "color": "#20c040", "vo_text": "Hello \u{10FFF0}", "voiceover": { "file": "voice.wav" } },
        { "id": "b", "color": "blue", "duration_s": 4 },
    ]);
    studio.render(&json!({ "captions": false, "scenes": scenes }));
    let looked = studio.ok("look p");
    let sheet = Picture::open(&looked["path"]);
    assert!(sheet.bounds_of(GREEN)[2] < sheet.bounds_of(BLUE)[0] && sheet.count(BLUE) > 2 * sheet.count(GREEN));
    assert!(sheet.count(WAVE) > 1000 && sheet.count(FAILED) > 500 && looked["findings"][0]["code"] == "dead_air");
    Picture::open(&studio.ok("look p --at 2")["path"]).shows(0.5, 0.5, BLUE);
    studio.run("look p --at 99").fails(2, "bad_field");
}

#[test]
fn any_media_file_can_be_looked_at() {
    let studio = Studio::new();
    studio.write("still.png", flat(3000, 1500, GREEN));
    studio.write("voice.wav", tone(2.0, 440.0));
    studio.ffmpeg(
        "-f lavfi -i \"color=red:s=320x180:r=5:d=200,drawbox=c=blue:t=fill:enable='gte(t,100)'\" -g 10 long.mp4",
    );
    let look = |rest: &str| Picture::open(&studio.ok(&format!("look workspace/projects/p/{rest}"))["path"]);
    assert_eq!(look("still.png").0.dimensions(), (1280, 640));
    assert!(look("voice.wav").count(WAVE) > 5000);
    let long = look("long.mp4");
    near(long.count(RED) as f64 / long.count(BLUE) as f64, 1.0, 0.05);
    look("long.mp4 --at 150").shows(0.5, 0.5, BLUE);
}

#[test]
fn a_slots_takes_stand_side_by_side() {
    let (studio, providers) = Studio::online();
    studio.ok("generate image p --slot a --prompt mug --model local/card");
    providers.next_image(&flat(288, 512, GREEN));
    studio.run("generate image p --slot a --prompt mug").fails(5, "gate_refused");
    let looked = studio.ok("look p --slot a");
    let sheet = Picture::open(&looked["path"]);
    assert!(sheet.count(GREEN) > 100_000 && sheet.count(FAILED) > 500 && looked["findings"][0]["code"] == "blank");
}

#[test]
fn the_review_page_shows_markup_as_text_in_a_browser() {
    let (studio, _providers) = Studio::online();
    let markup = r#"</p><img src=x onerror="document.title='owned'"><h1>BIG</h1> {{ 7 * 7 }}"#;
    studio.scenario(
        &json!({ "aspect": "1:1", "scenes": [{ "id": "a", "duration_s": 0.2, "image": { "prompt": markup } }] }),
    );
    studio.ok("make p");
    studio.ok("make p --redo a-bg");
    let page = studio.ok("review p")["path"].as_str().unwrap().to_owned();
    let browser = [
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ]
    .into_iter()
    .find_map(|name| which::which(name).ok());
    let mut command = std::process::Command::new(browser.expect("scripts/test installs Chromium"));
    command.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync".split(' '));
    // Chromium refuses to run as root with its sandbox.
    command.args((std::os::unix::fs::MetadataExt::uid(&studio.dir.metadata().unwrap()) == 0).then_some("--no-sandbox"));
    let shot = studio.dir.join("shot.png");
    command
        .arg(format!("--user-data-dir={}", studio.dir.join("browser").display()))
        .arg(format!("--screenshot={}", shot.display()));
    let dom = String::from_utf8(
        command.args(["--window-size=1280,900", "--dump-dom", &format!("file://{page}")]).output().unwrap().stdout,
    )
    .unwrap();
    says(
        &dom,
        &[
            "<title>p · review",
            "&lt;h1&gt;BIG&lt;/h1&gt; {{ 7 * 7 }}",
            "render/final.mp4",
            "$0.1022 spent",
            "ralphy asset pick p --slot a-bg --take 1",
            "fidelity 8",
        ],
    );
    assert_eq!((dom.matches("<h1>").count(), dom.matches("<img ").count()), (1, 2));
    let colourful = Picture::open(&json!(shot)).0.pixels().filter(|pixel| pixel[0].abs_diff(pixel[2]) > 30).count();
    assert!(colourful > 30_000, "{colourful}");
}
