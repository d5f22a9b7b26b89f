//! A media file is only media: it names nothing else, and past a limit it is refused on its header.

use std::net::TcpListener;

use base64::Engine;

use crate::support::media::*;
use crate::support::*;

const READERS: [&str; 5] =
    ["probe F", "asset add p --slot a F", "video trim p F --end 1", "video mute p F", "audio concat p F F"];

#[test]
fn playlists_and_lists_open_neither_files_nor_addresses() {
    let (studio, server) = (Studio::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/part.ts", server.local_addr().unwrap());
    studio.record("-f lavfi -i color=s=64x64:d=1 -f lavfi -i sine=d=1 other.ts");
    let playlist = |entry: &str| format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{entry}\n#EXT-X-ENDLIST\n");
    let lists = [
        ("a.m3u8", playlist("other.ts")),
        ("b.m3u8", playlist(&url)),
        ("c.mp4", "ffconcat version 1.0\nfile other.ts\n".into()),
    ];
    for (name, text) in lists {
        // The control character keeps it from being turned away as text, so that ffmpeg sees it.
        studio.put(name, text + "#\u{1}\n");
        READERS.iter().for_each(|line| _ = studio.run(&line.replace('F', name)).fails(2, "bad_media"));
    }
    // Unguarded, ffmpeg does follow them.
    studio.record("-i a.m3u8 -i c.mp4 -f null -");
    for name in [url.as_str(), "concat:other.ts|other.ts"] {
        READERS.iter().for_each(|line| _ = studio.run(&line.replace('F', name)).fails(2, "not_found"));
    }
    assert!(server.accept().is_err() && studio.rows().is_empty());
}

fn drawing(hrefs: &[String]) -> String {
    let images: String = hrefs.iter().map(|href| format!(r#"<image href="{href}" width="9" height="9"/>"#)).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9" fill="blue"/>{images}</svg>"#
    )
}

fn data_url(kind: &str, bytes: impl AsRef<[u8]>) -> String {
    format!("data:image/{kind};base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

#[test]
fn a_drawing_shows_what_it_embeds_and_nothing_that_it_names() {
    let studio = Studio::new();
    studio.put("red.png", flat(9, 9, RED));
    let path = studio.dir.join("red.png").display().to_string();
    let named = ["red.png".into(), format!("file://{path}"), path];
    let nested = [data_url("svg+xml", drawing(&named))];
    for (hrefs, color) in [(&named[..], BLUE), (&nested, BLUE), (&[data_url("png", flat(9, 9, RED))], RED)] {
        studio.put("logo.svg", drawing(hrefs));
        Picture::open(&studio.ok("image convert p logo.svg --format png")["path"]).shows(0.5, 0.5, color);
    }
    let entity = r#"<!DOCTYPE svg [<!ENTITY x SYSTEM "red.png">]>"#;
    studio.put("entity.svg", format!("{entity}{}", drawing(&[]).replace("<rect", "<text>&x;</text><rect")));
    studio.run("probe entity.svg").fails(2, "bad_media");
}

/// `file` with `bytes` written at `offset` from each `marker`.
fn patched(mut file: Vec<u8>, marker: &[u8], offset: usize, bytes: &[u8]) -> Vec<u8> {
    let places: Vec<usize> = (0..file.len()).filter(|at| file[*at..].starts_with(marker)).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| file[at + offset..][..bytes.len()].copy_from_slice(bytes));
    file
}

#[test]
fn what_is_past_a_limit_is_refused_in_little_memory() {
    let studio = Studio::new();
    let small = |name: &str| made(&flat(16, 16, RED), "-i in", name);
    let jpeg = patched(small("out.jpg"), b"\xff\xc0", 5, &[0x3f, 0xff, 0x3f, 0xff]);
    studio.put("wide.gif", patched(small("out.gif"), b"GIF89a", 6, &[0xff; 4]));
    studio.put(
        "wide.heic",
        patched(include_bytes!("tiled-turned-p3.heic").into(), b"ispe", 8, &[0, 0, 0xff, 0xff, 0, 0, 0xff, 0xff]),
    );
    studio.put("wide.svg", drawing(&[]).replacen(r#"width="9" height="9""#, r#"width="90000" height="90000""#, 1));
    studio.put("holds-wide.svg", drawing(&[data_url("jpeg", &jpeg)]));
    studio.put("wide.jpg", jpeg);
    studio.record("-f lavfi -i color=black:s=12000x12000,format=monob -frames:v 1 wide.png");
    for name in ["wide.jpg", "wide.png", "wide.gif", "wide.heic", "wide.svg", "holds-wide.svg"] {
        says(
            &studio.capped(&format!("image convert p {name} --format png")).fails(2, "too_large"),
            &["128 megapixels"],
        );
    }

    studio.record("-f lavfi -i color=s=8200x16:d=0.1 long-side.mp4");
    studio.record("-i wide.png -c copy wide.mov");
    studio.record("-f lavfi -i color=s=16x16:r=0.01:d=25200 -f lavfi -i sine=d=1 slow.mkv");
    std::fs::File::create(studio.dir.join("huge.mp4")).unwrap().set_len(17 << 30).unwrap();
    for (name, limit) in
        [("long-side.mp4", "8192"), ("wide.mov", "8192"), ("slow.mkv", "6 hours"), ("huge.mp4", "16 GiB")]
    {
        READERS
            .iter()
            .for_each(|line| says(&studio.capped(&line.replace('F', name)).fails(2, "too_large"), &[name, limit]));
    }
    assert!(studio.rows().is_empty());
}

#[test]
fn a_broken_file_is_refused_by_name_by_each_kind_of_edit() {
    let studio = Studio::new();
    let clip =
        made(&[], "-f lavfi -i testsrc2=s=90x160:d=4 -f lavfi -i sine=d=4 -g 10 -movflags +faststart", "out.mp4");
    let matroska = made(&clip, "-i in -c copy", "out.mkv");
    studio.put("half.mp4", &clip[..clip.len() / 2]);
    studio.put("half.mkv", &matroska[..matroska.len() / 2]);
    studio.put("error.mp3", r#"{"detail":"quota exceeded"}"#);
    for (name, cause) in [("half.mp4", "cut short"), ("half.mkv", "cut short"), ("error.mp3", "quota exceeded")] {
        READERS
            .iter()
            .for_each(|line| says(&studio.run(&line.replace('F', name)).fails(2, "bad_media"), &[name, cause]));
    }
    assert!(studio.rows().is_empty());
}
