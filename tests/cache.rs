use crate::support::media::*;
use crate::support::*;

fn furnish(studio: &Studio) -> Value {
    (0..2).for_each(|seed| studio.write(&format!("{seed}.png"), pattern(300, 400, seed)));
    studio.write("voice.wav", tone(0.3, 700.0));
    studio.write("music.wav", tone(0.9, 220.0));
    // B-frames, a keyframe every half second and another frame rate: all that makes seeking hard.
    studio.ffmpeg("-f lavfi -i testsrc2=s=240x240:r=23.976:d=3 -f lavfi -i sine=500:d=3 -g 12 -threads 1 -pix_fmt yuv420p clip.mp4");
    json!({
        "aspect": "1:1",
        "music": { "file": "music.wav" },
        "overlays": [{ "text": "Always", "position": "top-left" }, { "video": { "file": "clip.mp4" }, "start_s": 0.2 }],
        "scenes": [
            { "id": "a", "duration_s": 0.6, "image": { "file": "0.png" }, "vo_text": "One two", "voiceover": { "file": "voice.wav" } },
            { "id": "b", "duration_s": 0.7, "video": { "file": "clip.mp4" }, "transition": "fade" },
            { "id": "c", "duration_s": 0.6, "image": { "file": "1.png" }, "transition": "fade", "title": "Last" },
        ],
    })
}

fn edit(scenario: &mut Value, chance: &mut fastrand::Rng) {
    let mut pick = |options: Value| list(&options)[chance.usize(..list(&options).len())].clone();
    let (kind, index) =
        (number(&pick(json!([0, 1, 2, 3, 4, 5, 6, 7, 8]))) as u8, number(&pick(json!([0, 1, 2]))) as usize);
    let scene = &mut scenario["scenes"][index];
    match kind {
        0 => scene["duration_s"] = pick(json!([0.35, 0.5, 0.83])),
        1 => {
            scene["transition"] = json!({ "type": pick(json!(["cut", "fade", "dip", "slide", "wipe", "zoom", "whip"])), "duration_s": pick(json!([0.05, 0.2, 0.9])) })
        }
        2 => scene["motion"] = pick(json!(["none", "pan-left", "punch-in", "shake"])),
        3 => {
            scene["title"] =
                json!({ "text": pick(json!(["New", "Other"])), "start_s": pick(json!([0, 0.1])), "exit": "slide" })
        }
        4 if scene["video"].is_object() => {
            scene["video"] = json!({ "file": "clip.mp4", "start_s": pick(json!([0.4, 1.37, 2.7])), "speed": pick(json!([0.5, 1, 1.7])) })
        }
        4 => scene["image"]["file"] = pick(json!(["0.png", "1.png"])),
        5 => scene["fit"] = pick(json!(["cover", "contain", "blur"])),
        6 => scenario["music"]["gain_db"] = pick(json!([-9, -3])),
        7 => scenario["captions"] = pick(json!(["karaoke", "boxed", false])),
        _ => scenario["scenes"].as_array_mut().unwrap().rotate_left(1),
    }
}

#[test]
fn after_any_edits_an_incremental_render_decodes_as_a_cold_one_does() {
    let (warm, cold, mut chance) = (Studio::new(), Studio::new(), fastrand::Rng::with_seed(seed()));
    let mut scenario = furnish(&warm);
    furnish(&cold);
    warm.render(&scenario);
    let mut spared = 0.0;
    for round in 0..14 {
        edit(&mut scenario, &mut chance);
        warm.scenario(&scenario);
        let report = warm.ok("compose p --quality draft");
        spared += number(&report["duration_s"]) * 30.0 - number(&report["frames_rendered"]);
        let _ = ["render", "../../.ralph/asset-cache"].map(|dir| std::fs::remove_dir_all(cold.at(dir)));
        let (incremental, whole) = (Video::open(&report["path"]).decoded(), cold.render(&scenario).decoded());
        let differing: Vec<_> = incremental.lines().zip(whole.lines()).filter(|(a, b)| a != b).collect();
        assert!(incremental == whole, "round {round}: {scenario}: {differing:#?}");
    }
    assert!(spared > 100.0);
}

#[test]
fn an_edit_redraws_only_what_it_touches_and_the_same_bytes_as_a_cold_render() {
    let studio = Studio::new();
    let mut scenario = furnish(&studio);
    scenario["overlays"].as_array_mut().unwrap().pop();
    let compose = |scenario: &Value| {
        studio.scenario(scenario);
        let report = studio.ok("compose p");
        ["scenes_rendered", "scenes_reused", "frames_rendered"].map(|name| number(&report[name]) as u32)
    };
    assert_eq!(compose(&scenario), [3, 0, 57]);
    scenario["music"]["gain_db"] = json!(-4);
    assert_eq!(compose(&scenario), [0, 3, 0]);
    scenario["scenes"][0]["vo_text"] = json!("One too");
    assert_eq!(compose(&scenario), [1, 2, 18]);
    scenario["scenes"][2]["motion"] = json!("pan-up");
    assert_eq!(compose(&scenario), [1, 2, 18]);
    // A longer first scene moves the others, and redraws only the fade out of it.
    scenario["scenes"][0]["duration_s"] = json!(0.7);
    assert_eq!(compose(&scenario), [2, 1, 30]);
    studio.write("1.png", pattern(300, 400, 5));
    assert_eq!(compose(&scenario), [1, 2, 18]);
    let incremental = std::fs::read(studio.at("render/final.mp4")).unwrap();
    ["render", "../../.ralph/asset-cache"].into_iter().for_each(|dir| std::fs::remove_dir_all(studio.at(dir)).unwrap());
    assert_eq!(compose(&scenario), [3, 0, 60]);
    assert!(std::fs::read(studio.at("render/final.mp4")).unwrap() == incremental);
}

#[test]
fn damaged_entries_are_redrawn_and_renders_at_once_agree_under_a_tiny_limit() {
    let studio = Studio::new();
    let (scenario, cache) = (furnish(&studio), "../../.ralph/asset-cache");
    let right = studio.render(&scenario).decoded();
    for (index, name) in studio.names(cache).iter().filter(|name| !name.ends_with(".sum")).enumerate() {
        let mut bytes = std::fs::read(studio.at(cache).join(name)).unwrap();
        let middle = bytes.len() / 2;
        if index % 2 == 0 {
            bytes[middle] ^= 0x55
        } else {
            bytes.truncate(middle)
        }
        studio.write(&format!("{cache}/{name}"), bytes);
    }
    studio.write("render/preview.mp4", "not a video");
    assert!(studio.render(&scenario).decoded() == right);
    studio.ok("config set cache_limit_mb 0");
    let children: Vec<_> =
        (0..4).map(|n| studio.spawn(&format!("compose p --quality draft --out {}.mp4", n % 2))).collect();
    assert!(children.into_iter().all(|child| Video::open(&Run::of(child).ok()["path"]).decoded() == right));
    assert!(studio.names(cache).is_empty());
}

#[test]
fn another_font_file_or_another_ffmpeg_is_another_key() {
    let mut studio = Studio::new();
    let font = |name: &str| std::fs::read(repository().join(format!("assets/fonts/Montserrat-{name}.ttf"))).unwrap();
    let scenario = json!({ "scenes": [{ "id": "a", "duration_s": 0.2, "color": "blue", "title": { "text": "Weight", "font": "own.ttf" } }] });
    let ink = ["ExtraBold", "SemiBold"].map(|weight| {
        studio.write("own.ttf", font(weight));
        studio.render(&scenario).frame(0).count(WHITE)
    });
    assert!(ink[0] > ink[1] * 5 / 4, "{ink:?}");
    studio.shim("ffmpeg", "");
    assert_eq!(studio.ok("compose p --quality draft")["scenes_rendered"], 1);
}
