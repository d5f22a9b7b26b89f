//! A project's zip, on its way to another machine.

use std::io::Write;

use zip::write::SimpleFileOptions;

use crate::support::providers::IMAGE_USD;
use crate::support::*;

#[test]
fn the_zip_imports_elsewhere_with_every_take_and_row_and_adds_no_spend() {
    let (here, providers) = Studio::unjudged();
    here.ok("brand create --id leaf --name Leaf --primary '#114422'");
    here.scenario(
        &json!({ "brand": "leaf", "scenes": [{ "id": "a", "image": { "prompt": "tea" }, "duration_s": 0.2 }] }),
    );
    for _ in 0..2 {
        here.ok("generate image p --slot a-bg --prompt tea");
    }
    here.ok("compose p --quality draft");
    here.write(".env", KEY);
    std::os::unix::fs::symlink(here.dir.join("home/config.json"), here.at("config.json")).unwrap();
    let exported = here.ok("export p --to zip");
    assert_eq!(column(&exported["not_carried"], "what"), json!([".env", "config.json"]));

    let (there, zip) = (Studio::new(), shlex::try_quote(exported["path"].as_str().unwrap()).unwrap());
    says(&there.run(&format!("project import {zip}")).fails(2, "already_exists"), &["--id"]);
    there.ok("project delete p");
    let imported = there.ok(&format!("project import {zip}"));
    assert_eq!((number(&imported["total_usd"]), &imported["not_carried"]), (2.0 * IMAGE_USD, &json!([])));
    for name in ["assets/a-bg.png", "assets/a-bg.v1.png", "render/preview.mp4", "library/brands/leaf/brand.json"] {
        assert_eq!(std::fs::read(there.at(name)).unwrap(), std::fs::read(here.at(name)).unwrap());
    }
    assert_eq!(there.rows().split_last().unwrap().1, here.rows());
    assert_eq!(there.ok("cost p"), here.ok("cost p"));
    assert_eq!(column(&there.ok("budget show p")["caps"], "spent_usd"), json!([0.0, 0.0]));
    assert_eq!(there.ok("make p --dry-run")["estimate_usd"], 0.0);

    let mut bytes = read(&exported["path"]);
    let at = bytes.windows(4).position(|window| window == b"IDAT").unwrap();
    bytes[at + 20] ^= 1;
    for damaged in [&bytes[..], &bytes[..at]] {
        std::fs::write(there.dir.join("damaged.zip"), damaged).unwrap();
        there.run("project import damaged.zip --id q").fails(2, "bad_archive");
    }
    assert_eq!(list(&there.ok("project list")["projects"]).len(), 1);

    providers.state().job_time = std::time::Duration::from_secs(600);
    here.ok("generate video p --slot clip --prompt steam --duration 3 --no-wait");
    says(&here.run("export p --to zip").fails(7, "still_running"), &["job wait"]);
}

#[test]
fn no_entry_of_an_archive_leads_outside() {
    let (studio, options) = (Studio::new(), SimpleFileOptions::default());
    let mut zip = zip::ZipWriter::new(std::fs::File::create(studio.dir.join("sent.zip")).unwrap());
    zip.add_symlink("tea/refs", studio.dir.to_str().unwrap(), options).unwrap();
    let (absolute, climbing) = (format!("{}/escaped", studio.dir.display()), "../".repeat(6) + "escaped");
    for name in [
        "tea/BRIEF.md",
        "tea/refs/escaped",
        "tea/.jobs/1/job.jsonl",
        &absolute,
        &climbing,
        &climbing.replace('/', "\\"),
    ] {
        zip.start_file(name, options).unwrap();
        zip.write_all(b"Tea").unwrap();
    }
    zip.finish().unwrap();
    assert_eq!(list(&studio.ok("project import sent.zip")["not_carried"]).len(), 5);
    let escaped: Vec<_> =
        studio.snapshot().into_iter().map(|(path, _)| path).filter(|path| path.ends_with("escaped")).collect();
    assert_eq!(escaped, [studio.dir.join("workspace/projects/tea/refs/escaped")]);
    assert_eq!(
        (&studio.ok("project show tea")["brief"], &studio.ok("job list tea")["jobs"]),
        (&json!("Tea"), &json!([]))
    );
}
