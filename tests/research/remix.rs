//! `ref analyze`, `ref remix` and `eval --against`.

use super::{SUBTITLES, rival};
use crate::support::media::{Picture, Video};
use crate::support::providers::{CHAT_USD, question};
use crate::support::*;

fn pull(studio: &Studio) {
    rival(studio);
    std::fs::write(studio.dir.join("rival.vtt"), SUBTITLES).unwrap();
    studio.ok("ref pull rival.mp4");
}

#[test]
fn without_keys_a_reference_is_measured_and_remixed_with_none_of_its_material() {
    let studio = Studio::new();
    pull(&studio);
    let found = studio.ok("ref analyze rival");
    assert_eq!(column(&found["shots"], "transition"), json!([null, "cut", "dissolve"]));
    assert_eq!(
        (&found["first_shot_s"], &found["cuts_per_minute"], list(&found["skipped"]).len()),
        (&json!(1.0), &json!(30.0), 2)
    );
    near(number(&found["shots"][2]["start_s"]), 2.5, 0.07);
    near(number(&found["lufs"]), Video::open(&found["path"]).loudness().0, 0.2);
    let said = column(&studio.ok("ref analyze rival --captions rival.vtt")["shots"], "said");
    assert_eq!(said, json!(["Nobody tells you this about tea.", "It", "goes stale."]));
    assert_eq!(Picture::open(&studio.ok("look rival --at 3.5")["path"]).0.dimensions(), (90, 160));
    assert_eq!(Picture::open(&studio.ok("look ref:rival")["path"]).0.width(), 1560);

    let remix = studio.ok("ref remix rival --project ours --topic 'A bakery at dawn'");
    assert_eq!((&remix["duration_s"], column(&remix["scenes"], "words")), (&json!(4.0), json!([6, 1, 2])));
    assert!(!String::from_utf8(read(&remix["path"])).unwrap().contains("stale"));
    let draft = Video::open(&studio.ok("make ours --draft")["path"]);
    assert_eq!(draft.frame_count(), 120);
    assert!(draft.sound().level(5100.0, 0, 0.5..3.5) < -50.0);
    let takes = studio.ok("asset list ours")["takes"].take();
    assert!(list(&takes).iter().all(|take| take["from"].as_str().unwrap().starts_with("local/")), "{takes}");
    let compared = studio.ok("eval ours --against rival");
    assert_eq!((&compared["rhythm_match"], &compared["pacing"][1]["ours"]), (&json!(1.0), &json!(3.0)));

    studio.render(&json!({ "scenes": [{ "id": "a", "color": "teal", "duration_s": 3 }] }));
    let slow = studio.ok("eval p --against rival");
    assert_eq!(slow["rhythm_match"], 0.0);
    says(&column(&slow["findings"], "code").to_string(), &["unlike_cuts_per_minute", "unlike_first_shot"]);
    let earlier = std::fs::read(studio.at("scenario.json")).unwrap();
    assert_eq!(read(&studio.ok("ref remix rival --project p")["previous"]), earlier);
}

#[test]
fn with_keys_its_words_shots_and_hook_are_bought_once_and_outside_any_project() {
    let (studio, providers) = Studio::online();
    pull(&studio);
    assert!(number(&studio.ok("ref analyze rival --local")["estimate_usd"]) > 0.0);
    assert!(providers.posts("").is_empty());
    providers.next_answer(
        json!({ "shot_1": "A tin", "shot_2": "A cup", "shot_3": "Steam", "hook": "A secret is promised" }),
    );
    studio.ok("ref pull rival.mp4 --id twin");
    let [one, other] =
        ["rival", "twin"].map(|id| studio.spawn(&format!("ref analyze {id}"))).map(|child| Run::of(child).ok());
    for found in [one, other, studio.ok("ref analyze rival")] {
        assert_eq!(column(&found["shots"], "description"), json!(["A tin", "A cup", "Steam"]));
        assert_eq!(
            (&found["hook"], &found["transcript"]),
            (&json!("A secret is promised"), &json!("word0 word1 word2 word3"))
        );
    }
    assert_eq!([providers.posts("/speech-to-text").len(), providers.posts("/completions").len()], [1, 1]);
    let (asked, pictures) = question(&providers.last("/completions"));
    assert!(asked.contains("word0") && pictures == 1);
    assert_eq!((&studio.ok("cost unfiled")["calls"], &studio.ok("cost p")["calls"]), (&json!(2), &json!(0)));
    studio.ok("ref remix rival --project p");
    says(&std::fs::read_to_string(studio.at("scenario.json")).unwrap(), &["A tin", "Steam"]);
}

#[test]
fn a_written_remix_drops_sentences_that_quote_the_reference_or_overrun() {
    let (studio, providers) = Studio::online();
    pull(&studio);
    studio.ok("ref analyze rival --local --captions rival.vtt");
    studio.run("ref remix rival --project p --write").fails(2, "usage");
    let narration = "Nobody tells you THIS, about bread! Baked at five. And a sentence that goes on for far too long to be said in time.";
    providers.next_answer(
        json!({ "scene-01": "an oven", "scene-02": "a loaf", "scene-03": "a door", "narration": narration }),
    );
    for cost in [CHAT_USD, 0.0] {
        let remix = studio.ok("ref remix rival --project p --write --topic 'A bakery'");
        assert_eq!(
            (&remix["narration"], list(&remix["dropped"]).len(), number(&remix["cost_usd"])),
            (&json!("Baked at five."), 2, cost)
        );
        assert_eq!(column(&remix["scenes"], "prompt"), json!(["an oven", "a loaf", "a door"]));
    }
    assert!(!providers.last("/completions").to_string().contains("Nobody"));
    assert_eq!(studio.ok("make p --draft")["duration_s"], 4.0);
}
