//! Dialogue, and words that are said one way and captioned another.

use crate::support::media::*;
use crate::support::*;

fn captions(studio: &Studio, options: &str) -> Vec<(String, f64)> {
    let timeline = studio.ok(&format!("compose p --dry-run {options}"));
    let pages = list(&timeline["layers"]).iter().filter(|layer| layer["from"] == "captions");
    pages.map(|page| (page["shows"].as_str().unwrap().to_owned(), number(&page["start_s"]))).collect()
}

fn text(captions: &[(String, f64)]) -> String {
    captions.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(" ")
}

fn hears(providers: &Providers, line: &str) {
    let words = (0..).zip(line.split(' ')).map(|(at, text)| {
        json!({ "text": text, "start": 0.5 + f64::from(at) * 0.4, "end": 0.8 + f64::from(at) * 0.4, "type": "word", "logprob": 0 })
    });
    providers.next("/speech-to-text", Reply::json(200, json!({ "text": line, "words": words.collect::<Value>() })));
}

#[test]
fn a_name_is_said_one_way_and_captioned_another() {
    let (studio, providers) = Studio::unjudged();
    let scene = |id, line| json!({ "id": id, "color": "red", "vo_text": line });
    studio.scenario(&json!({
        "aspect": "1:1", "voice": "v1", "say": { "Nguyen": "win", "SQL": "ess cue ell" },
        "scenes": [scene("a", "We win, as NGUYEN's (SQL) SQLite does."), scene("b", "Bye.")],
    }));
    studio.ok("make p --scene a --scene b");
    let mut sent: Vec<String> =
        providers.posts("").iter().map(|post| post.json()["text"].as_str().unwrap().into()).collect();
    sent.sort();
    assert_eq!(sent, ["Bye.", "We win, as win's (ess cue ell) SQLite does."]);
    assert_eq!(text(&captions(&studio, "")), "We win, as NGUYEN's (SQL) SQLite does. Bye.");
    studio.ok("scenario set p say.Nguyen 'new yen'");
    assert_eq!(column(&studio.ok("make p --dry-run")["calls"], "slot"), json!(["a-vo"]));
}

#[test]
fn dialogue_is_spoken_by_the_clip_and_captioned_from_its_sound() {
    let (studio, providers) = Studio::unjudged();
    studio.scenario(&json!({
        "aspect": "1:1", "fps": 24, "say": { "Nguyen": "win" },
        "scenes": [{ "id": "a", "dialogue": "Ask for Nguyen today.", "image": { "prompt": "a baker" } }],
    }));
    let draft = Video::open(&studio.ok("make p --draft")["path"]);
    assert!(draft.loudness().0 > -16.0 && text(&captions(&studio, "--draft")) == "Ask for Nguyen today.");

    hears(&providers, "Lovely weather we are having.");
    says(&studio.run("make p").fails(5, "dialogue_not_said"), &["Lovely weather", "--redo a-clip"]);
    let asked = providers.last("/videos");
    says(asked["prompt"].as_str().unwrap(), &["\"Ask for win today.\"", "No music"]);
    assert_eq!(asked["generate_audio"], true);
    hears(&providers, "Ask for Wynn today.");
    studio.ok("scenario set p a.image.prompt 'a smiling baker'");
    let video = Video::open(&studio.ok("make p")["path"]);
    let shown = captions(&studio, "");
    assert_eq!((text(&shown), shown[0].1), ("Ask for Nguyen today.".into(), 0.5));
    assert!(video.sound().level(500.0, 0, 0.5..2.0) > -30.0);
    studio.ok("scenario set p a.duration_s 1.5");
    studio.run("compose p").fails(2, "narration_too_long");
}

#[test]
fn the_users_own_clip_is_transcribed_or_timed_from_its_known_words() {
    let (studio, providers) = Studio::unjudged();
    studio.ffmpeg("-f lavfi -i testsrc=s=160x90:d=4 -f lavfi -i sine=300:d=4 talk.mp4");
    let scene = json!({ "id": "a", "dialogue": true, "video": { "file": "talk.mp4", "start_s": 1, "speed": 2 } });
    studio.scenario(&json!({ "captions": "one-word", "scenes": [scene] }));
    studio.ok("make p --scene a");
    assert_eq!(json!(captions(&studio, "")), json!([["WORD1", 0.067], ["WORD2", 0.567], ["WORD3", 1.067]]));
    studio.ok("scenario set p a.video.start_s null");
    studio.ok("scenario set p a.dialogue 'Known words'");
    studio.ok("make p --scene a");
    assert_eq!((text(&captions(&studio, "")), providers.posts("").len()), ("KNOWN WORDS".into(), 1));
    says(&studio.run("scenario set p a.vo_text Over").fails(2, "bad_field"), &["dialogue", "spoken over"]);
}
