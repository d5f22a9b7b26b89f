//! Timelines, read back with OpenTimelineIO and its adapters; captions; covers.

use std::process::Command;

use url::Url;

use crate::research::tools;
use crate::support::media::{self, BLUE, GOLD, Picture, RED, Video, WHITE};
use crate::support::*;

/// A still with a title, a clip that is shown as it is, and a colour that fades in. 36, 15 and 39 frames.
fn project() -> Studio {
    let studio = Studio::named("a & b's клип #1");
    studio.write("red.png", media::flat(90, 160, RED));
    studio.write("one.wav", media::tone(0.9, 500.0));
    studio.write("two.wav", media::tone(0.5, 900.0));
    studio.write("bed.wav", media::tone(1.0, 220.0));
    studio.ffmpeg("-f lavfi -i color=blue:s=540x960:r=30:d=1 -preset ultrafast blue.mp4");
    studio.scenario(&json!({
        "music": { "file": "bed.wav", "fade_out_s": 0 }, "captions": { "highlight": "#ffd60a" },
        "scenes": [
            { "id": "a", "image": { "file": "red.png" }, "title": "Tea", "vo_text": "Hello there.", "voiceover": { "file": "one.wav" } },
            { "id": "b", "video": { "file": "blue.mp4", "start_s": 0.2 }, "duration_s": 0.5 },
            { "id": "c", "color": "red", "duration_s": 1.3, "transition": "fade", "vo_text": "Fish & <chips>", "voiceover": { "file": "two.wav" } },
        ],
    }));
    studio
}

#[test]
fn each_timeline_has_the_cuts_to_the_frame_on_separate_tracks_with_its_media_beside_it() {
    let studio = project();
    let mut files = Vec::new();
    for (format, adapter) in [("otio", "otio_json"), ("fcpxml", "fcpx_xml"), ("xml", "fcp_xml")] {
        let exported = studio.ok(&format!("export p --to {format} --quality draft --out 'out/my cut.{format}'"));
        let (path, mut reader) = (exported["path"].as_str().unwrap(), Command::new(tools().join("python")));
        reader.arg(repository().join("tests/exchange/read_timeline.py")).args([path, adapter]);
        let tracks = Run::from(reader.output().unwrap()).ok();
        assert_eq!(column(&tracks, "kind"), json!(["Video", "Audio", "Audio"]), "{format}");
        let each = |name| list(&tracks).iter().map(|track| column(&track["clips"], name)).collect::<Value>();
        assert_eq!(each("name"), json!([["a", "b", "c"], ["a-vo", "c-vo"], ["music-bed"]]), "{format}");
        assert_eq!(each("frames"), json!([[[0, 36], [36, 51], [51, 90]], [[0, 28], [51, 67]], [[0, 90]]]), "{format}");
        assert_eq!((each("from"), &each("rate")[0][0]), (json!([[0, 6, 0], [0, 51], [0]]), &json!(30.0)), "{format}");
        let beside = |url: &Value| {
            json!(Url::from_file_path(path).unwrap().join(url.as_str().unwrap()).unwrap().to_file_path().unwrap())
        };
        files.push(list(&each("url")).iter().flat_map(list).map(beside).collect::<Vec<_>>());
        assert!(String::from_utf8(read(&exported["captions"])).unwrap().contains("Hello there."));
    }
    assert!(files.iter().all(|own| *own == files[0]), "{files:?}");
    let [a, b, c, voice, _, music] = [0, 1, 2, 3, 4, 5].map(|index| Video::open(&files[0][index]));
    assert_eq!([&a, &b, &c].map(Video::frame_count), [36, 30, 39]);
    assert_eq!(read(&files[0][1]), std::fs::read(studio.at("blue.mp4")).unwrap());
    let [opening, titled] = [c.frame(0), a.frame(10)];
    assert!(opening.at(0.5, 0.5)[2] > 200 && titled.count(WHITE) > 500 && titled.count(GOLD) == 0);
    c.frame(20).shows(0.5, 0.5, RED);
    let (voice, music) = (voice.sound(), music.sound());
    assert_eq!([voice.0.len(), music.0.len()], [144_000; 2]);
    near(voice.onsets()[1], 1.7, 0.005);
    assert!(voice.level(220.0, 0, 0.1..0.8) < -70.0 && music.level(500.0, 0, 0.1..0.8) < -70.0);
    assert!(music.level(220.0, 0, 0.1..0.8) < music.level(220.0, 0, 2.7..2.85) - 6.0);
}

#[test]
fn captions_and_covers_follow_the_cut_and_overwrite_nothing() {
    let studio = project();
    let text = |format: &str| String::from_utf8(read(&studio.ok(&format!("export p --to {format}"))["path"])).unwrap();
    assert_eq!(
        text("srt"),
        "1\n00:00:00,000 --> 00:00:00,900\nHello there.\n\n2\n00:00:01,700 --> 00:00:02,200\nFish & <chips>\n\n"
    );
    says(&text("vtt"), &["WEBVTT", "00:00:01.700 --> 00:00:02.200\nFish &amp; &lt;chips&gt;"]);
    let cover = |options: &str| Picture::open(&studio.ok(&format!("export p --to cover {options}"))["path"]);
    let first = cover("");
    assert!(first.0.dimensions() == (1080, 1920) && first.count(WHITE) > 2000 && first.count(GOLD) == 0);
    assert_eq!(cover("--clean --quality draft").count(WHITE), 0);
    cover("--at 1.4 --quality draft --out blue.png").shows(0.5, 0.5, BLUE);
    assert_eq!(studio.names("export"), ["p.jpg", "p.srt", "p.v1.jpg", "p.vtt"]);
    studio.run("export p --to cover --at 9").fails(2, "bad_field");
    studio.run("export p --to srt --out cut.mp4").fails(2, "bad_path");
    studio.scenario(&json!({ "scenes": [{ "id": "d", "image": { "prompt": "tea" } }] }));
    studio.run("export p --to otio").fails(2, "takes_not_ready");
    studio.run("export p --to srt --draft").fails(2, "no_words");
}
