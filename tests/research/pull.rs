//! `ref pull`, with real yt-dlp against loopback sites.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{SUBTITLES, rival, tools};
use crate::support::media::{self, BLUE, GOLD, Picture, RED};
use crate::support::server::Server;
use crate::support::*;

fn with_downloader() -> Studio {
    let mut studio = Studio::new();
    studio.set("PATH", &format!("{}:{}", tools().display(), std::env::var("PATH").unwrap()));
    studio
}

fn html(body: &str) -> Reply {
    Reply::bytes("text/html", format!("<!DOCTYPE html><html>{body}</html>"))
}

fn video_site(video: Vec<u8>) -> Server {
    Server::start(move |request| match &*request.path {
        "/watch" => html(
            r#"<meta property="og:title" content="Stale tea?"><meta property="og:description" content="Why it happens">
            <video src="/v.mp4"><track kind="subtitles" srclang="en" src="/en.vtt"></video>"#,
        ),
        "/two" => html(r#"<title>Both</title><video src="/v.mp4"></video><video src="/w.mp4"></video>"#),
        "/v.mp4" | "/w.mp4" => Reply::bytes("video/mp4", video.clone()),
        "/huge.mp4" => Reply::bytes("video/mp4", vec![0; 3_000_000]),
        "/en.vtt" => Reply::bytes("text/vtt", SUBTITLES),
        "/members.mp4" if request.headers.get("cookie").is_some_and(|cookie| cookie.contains("pass=open")) => {
            Reply::bytes("video/mp4", video.clone())
        }
        "/members.mp4" => Reply::json(401, json!({})),
        "/abroad" => Reply::json(451, json!({})),
        _ => Reply::json(404, json!({})),
    })
}

#[test]
fn a_page_with_a_video_gives_the_video_its_title_and_its_subtitles() {
    let studio = with_downloader();
    let video = rival(&studio);
    let site = video_site(video.clone());
    let pulled = studio.ok(&format!("ref pull {}/watch", site.url.replace("://", "://me:secret@")));
    assert!(read(&pulled["path"]) == video);
    assert_eq!((&pulled["kind"], &pulled["duration_s"]), (&json!("video"), &json!(4.0)));
    says(pulled["title"].as_str().unwrap(), &["Stale tea?"]);
    assert_eq!(
        (&pulled["description"], &pulled["source"]),
        (&json!("Why it happens"), &json!(format!("{}/watch", site.url)))
    );
    assert_eq!(pulled["transcript"], "Nobody tells you this about tea. It goes stale.");

    let id = pulled["id"].as_str().unwrap();
    assert_eq!(column(&studio.ok("ref list")["refs"], "id"), json!([id]));
    studio.run(&format!("ref pull rival.mp4 --id {id}")).fails(2, "already_exists");
    studio.ok(&format!("ref delete {id}"));
    studio.run(&format!("ref show {id}")).fails(2, "not_found");
    studio.run("ref delete ../projects").fails(2, "usage");
}

#[test]
fn a_download_that_fails_names_its_cause_and_leaves_nothing() {
    let studio = with_downloader();
    let site = video_site(rival(&studio));
    let pull = |rest: &str| studio.run(&format!("ref pull {}/{rest}", site.url));
    says(&pull("members.mp4").fails(3, "login_required"), &["--cookies"]);
    pull("abroad").fails(3, "region_blocked");
    pull("gone").fails(2, "not_found");
    says(&pull("two").fails(2, "several_videos"), &["--item"]);
    says(&pull("huge.mp4 --max-mb 1").fails(2, "too_large"), &["--max-mb"]);
    pull("v.mp4 --timeout 0").fails(3, "timed_out");
    studio.run("ref pull rival.mp4 --max-minutes 0").fails(2, "too_long");
    studio.run("ref pull file:///etc/hostname").fails(2, "not_found");
    assert_eq!(studio.ok("ref list")["refs"], json!([]));

    let jar = "\u{FEFF}# Netscape HTTP Cookie File\r\n127.0.0.1\tFALSE\t/\tFALSE\t0\tpass\topen\r\n";
    std::fs::write(studio.dir.join("cookies.txt"), jar).unwrap();
    assert_eq!(pull("members.mp4 --cookies cookies.txt").ok()["duration_s"], 4.0);
    assert_eq!(std::fs::read_to_string(studio.dir.join("cookies.txt")).unwrap(), jar);
}

#[test]
fn a_downloader_that_is_outdated_or_absent_is_named() {
    let (mut studio, site) = (Studio::new(), video_site(Vec::new()));
    let (line, dir) = (format!("ref pull {}/watch", site.url), studio.dir.join("bin"));
    studio.set("PATH", dir.to_str().unwrap());
    says(&studio.run(&line).fails(4, "tool_missing"), &["pipx install yt-dlp", "--as page"]);
    // What yt-dlp says once a site has changed under it.
    studio.shim("true", "echo 'ERROR: [Site] 1: Unable to extract data; please report this issue' >&2; exit 1");
    std::fs::rename(studio.dir.join("shims/true"), studio.dir.join("shims/yt-dlp")).unwrap();
    says(&studio.run(&line).fails(4, "tool_outdated"), &["pipx upgrade yt-dlp"]);
}

#[test]
fn a_product_page_gives_its_words_pictures_and_logo_and_reaches_no_other_local_service() {
    let (studio, asked) = (Studio::new(), Arc::new(AtomicUsize::new(0)));
    let counter = asked.clone();
    let neighbour = Server::start(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Reply::bytes("image/png", media::flat(300, 300, GOLD))
    });
    let inside = format!("{}/private.png", neighbour.url);
    let product = json!({ "@graph": [{
        "@type": "Product", "name": "Чай &amp; tin", "description": "<p>Smoked <b>black</b> tea</p>", "brand": { "name": "Leaf" },
        "image": ["/red.png", { "url": "blue.png" }, inside, "/bounce"], "offers": [{ "@type": "Offer", "price": 12.5, "priceCurrency": "EUR" }],
    }]});
    let page = format!(
        r#"<meta charset="windows-1251"><title>Shop</title><script type="application/ld+json">{product}</script>
        <a class="site-logo"><img src="/mark.png"></a><img src="/red.png?again"><img src="/pixel.png"><img src="/lost.png">"#
    );
    let site = Server::start(move |request| match &*request.path {
        "/tea" => Reply::bytes("text/html", encoding_rs::WINDOWS_1251.encode(&page).0),
        "/red.png" => Reply::bytes("image/png", media::flat(300, 400, RED)),
        "/blue.png" => Reply::bytes("image/png", media::flat(400, 300, BLUE)),
        "/mark.png" => Reply::bytes("image/png", media::flat(120, 40, GOLD)),
        "/pixel.png" => Reply::bytes("image/png", media::flat(1, 1, RED)),
        "/bounce" => Reply::json(302, json!({})).header("location", &inside),
        _ => Reply::json(404, json!({})),
    });
    let pulled = studio.ok(&format!("ref pull {}/tea --id shop", site.url));
    let words = ["title", "description", "author", "price"].map(|name| pulled[name].as_str().unwrap());
    assert_eq!(words, ["Чай & tin", "Smoked black tea", "Leaf", "12.5 EUR"]);
    let colors: Vec<_> = list(&pulled["pictures"])
        .iter()
        .chain([&pulled["logo"]])
        .map(|path| Picture::open(path).at(0.5, 0.5))
        .collect();
    assert_eq!(colors, [RED, BLUE, GOLD]);
    assert_eq!((asked.load(Ordering::Relaxed), list(&pulled["skipped"]).len()), (0, 3));
    assert!(Picture::open(&studio.ok("look shop")["path"]).count(BLUE) > 10_000);
    studio.run("ref analyze shop").fails(2, "wrong_kind");

    for _ in 0..2 {
        let takes = studio.ok("ref attach shop --project p")["takes"].take();
        assert_eq!(column(&takes, "slot"), json!(["shop-picture-1", "shop-picture-2", "shop-logo"]));
        assert_eq!(column(&takes, "take"), json!([1, 1, 1]));
    }
    assert_eq!(studio.ok("ref show shop")["projects"], json!(["p"]));
    studio.ok("ref delete shop");
    studio.assert_consistent();
}
