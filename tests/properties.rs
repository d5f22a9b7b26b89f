//! Seeded walks, each held against a model that is too simple to be wrong.

use std::collections::BTreeSet;

use crate::support::media::*;
use crate::support::*;

#[test]
fn takes_keep_their_numbers_and_bytes_through_any_adds_picks_and_rejections() {
    let (studio, mut chance) = (Studio::new(), fastrand::Rng::with_seed(seed()));
    let (mut takes, mut current) = (Vec::<Vec<u8>>::new(), None);
    for _ in 0..40 {
        let number = chance.usize(1..=takes.len().max(1));
        match if takes.is_empty() { 0 } else { chance.u8(..4) } {
            0 => {
                // The same bytes may come twice.
                takes.push(pattern(16, 16, chance.u64(..4)));
                std::fs::write(studio.dir.join("new.png"), takes.last().unwrap()).unwrap();
                assert_eq!(studio.ok("asset add p --slot a new.png")["take"], takes.len());
                current = Some(takes.len());
            }
            1 => {
                current = studio.ok(&format!("asset pick p --slot a --take {number}"))["take"].as_u64().map(|_| number)
            }
            2 => {
                studio.ok(&format!("asset reject p --slot a --take {number}"));
                current = current.filter(|current| *current != number);
            }
            _ => std::fs::remove_file(studio.at("asset-manifest.json")).unwrap(),
        }
        studio.ok("project verify p");
        for (number, bytes) in (1..).zip(&takes) {
            let name = if current == Some(number) { "assets/a.png".into() } else { format!("assets/a.v{number}.png") };
            assert!(std::fs::read(studio.at(&name)).unwrap() == *bytes, "{name}");
        }
        assert_eq!(studio.names("assets").len(), takes.len());
    }
}

#[test]
fn scenes_tile_the_cut_in_whole_frames_and_layers_stay_in_theirs() {
    let (studio, mut chance) = (Studio::new(), fastrand::Rng::with_seed(seed()));
    for _ in 0..40 {
        let fps = chance.choice([24.0, 25.0, 30.0, 60.0]).unwrap();
        let lengths: Vec<f64> = (0..chance.usize(1..12)).map(|_| 0.1 + chance.f64() * 5.0).collect();
        let scenes = lengths.iter().enumerate().map(|(index, length_s)| {
            let transition = json!({ "type": chance.choice(["cut", "fade", "whip"]), "duration_s": chance.f64() * 5.0 });
            let title = json!({ "text": "T", "start_s": chance.f64() * length_s / 2.0, "duration_s": 0.05 + chance.f64() * 9.0 });
            json!({ "id": format!("s{index}"), "color": "red", "duration_s": length_s, "transition": transition, "title": title })
        });
        studio.scenario(&json!({ "fps": fps, "scenes": scenes.collect::<Value>() }));
        let (timeline, mut start) = (studio.ok("compose p --dry-run"), 0.0);
        for ((scene, title), length_s) in list(&timeline["scenes"]).iter().zip(list(&timeline["layers"])).zip(&lengths)
        {
            let frame = |time: &Value| (number(time) * fps).round();
            let end = start + (length_s * fps).round();
            assert_eq!((frame(&scene["start_s"]), number(&scene["frames"])), (start, end - start));
            assert!(
                start <= frame(&title["start_s"])
                    && frame(&title["start_s"]) < frame(&title["end_s"])
                    && frame(&title["end_s"]) <= end
            );
            start = end;
        }
        assert_eq!(number(&timeline["frames"]), start);
    }
}

#[test]
fn sums_of_money_are_exact_however_they_are_grouped() {
    let (studio, mut chance) = (Studio::new(), fastrand::Rng::with_seed(seed()));
    let dollars = |nanos: i64| format!("{nanos}e-9").parse::<f64>().unwrap();
    let nanos: Vec<i64> =
        (0..5000).map(|_| chance.i64(-1_000_000..10_000_000_000) / 10_i64.pow(chance.u32(..10))).collect();
    let rows = nanos.iter().map(|nanos| {
        let event = if *nanos < 0 { "adjust" } else { "call" };
        format!("{}\n", json!({ "event": event, "slot": format!("s{}", nanos % 7), "cost_usd": dollars(*nanos) }))
    });
    studio.write("logs/generations.jsonl", rows.collect::<String>());
    let (cost, total) = (studio.ok("cost p --by slot"), dollars(nanos.iter().sum()));
    assert_eq!((number(&cost["total_usd"]), number(&studio.ok("project show p")["spent_usd"])), (total, total));
    for group in list(&cost["groups"]) {
        let own = nanos.iter().filter(|nanos| group["slot"] == format!("s{}", *nanos % 7));
        assert_eq!(number(&group["total_usd"]), dollars(own.sum()));
    }
}

#[test]
fn each_request_is_bought_once_over_any_edits_and_undos() {
    let ((studio, providers), mut chance) = (Studio::unjudged(), fastrand::Rng::with_seed(seed()));
    let (mut asked, mut choices, mut before) = (BTreeSet::new(), [0; 4], Vec::new());
    for _ in 0..25 {
        choices[chance.usize(..4)] = chance.u8(..2);
        let [master, first, second, title] = choices;
        let scenes = json!([
            { "id": "a", "title": format!("title {title}"), "image": { "prompt": format!("first {first}"), "refs": ["master"] } },
            { "id": "b", "image": { "prompt": format!("second {second}") } },
        ]);
        studio.scenario(&json!({ "aspect": "1:1", "slots": { "master": { "prompt": format!("master {master}") } }, "scenes": scenes }));
        let requests = vec![format!("master {master}"), format!("first {first} {master}"), format!("second {second}")];
        let fresh: Vec<bool> =
            list(&studio.ok("status p")["slots"]).iter().map(|slot| slot["state"] == "fresh").collect();
        assert_eq!(fresh, requests.iter().map(|request| before.contains(request)).collect::<Vec<_>>());
        studio.ok("make p --until stills");
        asked.extend(requests.clone());
        assert_eq!(providers.posts("").len(), asked.len());
        before = requests;
    }
}
