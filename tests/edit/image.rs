use image::{RgbImage, RgbaImage};

use crate::support::media::*;
use crate::support::*;

fn rgba(report: &Value) -> RgbaImage {
    image::load_from_memory(&read(&report["path"])).unwrap().into_rgba8()
}

/// 180x320 when upright, red above blue.
fn sideways_photo() -> Vec<u8> {
    let jpeg = made(&[], "-f lavfi -i color=blue:s=320x180,drawbox=w=160:c=red:t=fill -frames:v 1 -q:v 2", "out.jpg");
    [&jpeg[..2], b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0", &jpeg[2..]]
        .concat()
}

#[test]
fn crop_copies_the_very_pixels_of_the_upright_picture() {
    let studio = Studio::new();
    let source = RgbImage::from_fn(181, 97, |x, y| [(x * 91) as u8, (y * 57) as u8, (x * y) as u8].into());
    studio.put("noise.png", png(&source));
    let part = Picture::open(&studio.ok("image crop p noise.png --box 13,7,101,55")["path"]);
    assert!(part.0 == image::imageops::crop_imm(&source, 13, 7, 101, 55).to_image());
    says(&studio.run("image crop p noise.png --box 100,0,100,10").fails(2, "bad_field"), &["181x97"]);

    studio.put("phone.jpg", sideways_photo());
    let report = studio.ok("image crop p phone.jpg --aspect 3:2 --focus 0.5,1");
    assert_eq!([&report["format"], &report["width"], &report["height"]], [&json!("jpg"), &json!(180), &json!(120)]);
    Picture::open(&report["path"]).shows(0.5, 0.05, BLUE);
    assert!(!read(&report["path"]).windows(4).any(|name| name == b"Exif"));
}

#[test]
fn fit_gives_the_exact_size() {
    let studio = Studio::new();
    studio.put("phone.jpg", sideways_photo());
    let fitted =
        |options: &str| Picture::open(&studio.ok(&format!("image fit p phone.jpg --size 301x151 {options}"))["path"]);
    let (covered, padded, blurred) =
        (fitted("--focus 0.5,0"), fitted("--fit contain --color white"), fitted("--fit blur"));
    assert!([&covered, &padded, &blurred].iter().all(|picture| picture.0.dimensions() == (301, 151)));
    covered.shows(0.9, 0.9, RED);
    [(0.1, 0.5, WHITE), (0.5, 0.1, RED), (0.5, 0.9, BLUE)]
        .into_iter()
        .for_each(|(x, y, color)| padded.shows(x, y, color));
    assert!((150..230).contains(&blurred.at(0.05, 0.02)[0]));
    studio.run("image fit p phone.jpg --size 90000x90000").fails(2, "too_large");
}

#[test]
fn convert_keeps_colour_and_transparency_from_any_still() {
    let studio = Studio::new();
    studio.put("cmyk.png", include_bytes!("../fixtures/cmyk-red.jpg"));
    image::ImageBuffer::from_pixel(9, 9, image::Luma([32_896_u16])).save(studio.dir.join("grey.png")).unwrap();
    studio.put("dot.png", flat(1, 1, GREEN));
    for (file, format, color) in [("cmyk.png", "webp", RED), ("grey.png", "jpg", [128; 3]), ("dot.png", "jpg", GREEN)] {
        let report = studio.ok(&format!("image convert p {file} --format {format}"));
        assert_eq!(image::guess_format(&read(&report["path"])).unwrap().extensions_str()[0], format);
        Picture::open(&report["path"]).shows(0.5, 0.5, color);
        for verb in ["crop p F --aspect 9:16", "fit p F --size 8x8 --fit blur"] {
            Picture::open(&studio.ok(&format!("image {}", verb.replace('F', file)))["path"]).shows(0.5, 0.5, color);
        }
    }
    studio.put("logo.svg", r#"<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10"><circle cx="10" cy="5" r="4" fill="red"/></svg>"#);
    let logo = rgba(&studio.ok("image convert p logo.svg --format png --max-side 200"));
    assert_eq!((logo.dimensions(), logo[(2, 2)][3], logo[(100, 50)].0), ((200, 100), 0, [255, 0, 0, 255]));
    Picture::open(&studio.ok("image convert p logo --format jpg")["path"]).shows(0.02, 0.02, WHITE);
    studio.record("-f lavfi -i testsrc=s=32x32:r=10:d=1 anim.gif");
    says(&studio.run("image convert p anim.gif --format png").fails(2, "wrong_kind"), &["video frame"]);
}

#[test]
fn chromakey_removes_a_shaded_backdrop_and_leaves_no_fringe() {
    let studio = Studio::new();
    let scene = RgbImage::from_fn(100, 100, |x, y| {
        match (x, y) {
            (30..70, 30..50) => GOLD,
            (30..70, 50..70) => [224, 172, 140],
            // Half of a white hair.
            (29, 30..70) => [170, 229, 191],
            (_, 70..80) => [0, 110, 40],
            _ => [0, 177, 64],
        }
        .into()
    });
    studio.put("screen.png", png(&scene));
    let report = studio.ok("image chromakey p screen.png");
    let keyed = rgba(&report);
    assert_eq!((&report["color"], keyed[(5, 5)][3], keyed[(50, 75)][3]), (&json!("#00b140"), 0, 0));
    assert_eq!((keyed[(50, 40)].0, keyed[(50, 60)].0), ([255, 214, 10, 255], [224, 172, 140, 255]));
    let [red, green, blue, alpha] = keyed[(29, 40)].0;
    assert!(close([red, green, blue], WHITE, 12) && (50..200).contains(&alpha), "{:?}", keyed[(29, 40)]);
    studio.run("image chromakey p screen.png --color magenta").fails(2, "no_backdrop");

    studio
        .put("white.png", png(&RgbImage::from_fn(9, 9, |x, y| if (x, y) == (4, 4) { [200; 3] } else { WHITE }.into())));
    let keyed = rgba(&studio.ok("image chromakey p white.png"));
    assert_eq!((keyed[(0, 0)][3], keyed[(4, 4)].0), (0, [200, 200, 200, 255]));
}

/// Leaves only `programs` to be found.
fn with_only(studio: &mut Studio, programs: &[&str]) {
    let dir = studio.dir.join("bin");
    std::fs::create_dir(&dir).unwrap();
    programs.iter().for_each(|name| std::os::unix::fs::symlink(which::which(name).unwrap(), dir.join(name)).unwrap());
    studio.set("PATH", dir.to_str().unwrap());
}

#[test]
fn heic_and_avif_photos_are_ordinary_files() {
    let mut studio = Studio::named("-it's a folder");
    // As a phone stores it: in tiles, sideways, in Display P3, with the turn also in its EXIF.
    let heic = include_bytes!("tiled-turned-p3.heic");
    studio.put("IMG_1.JPG", heic);
    studio.write("photo.heic", heic);
    studio.put("green.png", flat(180, 320, GREEN));
    studio.record(
        "-i green.png -vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -still-picture 1 green.avif",
    );
    assert_eq!(studio.ok("probe IMG_1.JPG")["format"], "heic");
    let scenario =
        json!({ "scenes": [{ "id": "a", "duration_s": 0.2, "motion": "none", "image": { "file": "photo.heic" } }] });
    let opened = ["asset add p --slot a IMG_1.JPG", "image convert p IMG_1.JPG --format jpg"]
        .map(|line| Picture::open(&studio.ok(line)["path"]));
    for upright in opened.iter().chain([&studio.render(&scenario).frame(0)]) {
        upright.shows(0.5, 0.2, GREEN);
        upright.shows(0.5, 0.8, BLUE);
    }
    assert_eq!(opened[0].0.dimensions(), (128, 256));
    Picture::open(&studio.ok("asset add p --slot b green.avif")["path"]).shows(0.5, 0.5, GREEN);

    with_only(&mut studio, &["ffmpeg", "ffprobe"]);
    assert_eq!(studio.ok("compose p --quality draft")["scenes_rendered"], 0);
    Picture::open(&studio.ok("asset add p --slot b green.avif")["path"]).shows(0.5, 0.5, GREEN);
    says(&studio.run("asset add p --slot a IMG_1.JPG").fails(4, "tool_missing"), &["HEIC", "libheif"]);
    studio.assert_consistent();
}

#[test]
fn a_kill_while_libheif_works_leaves_nothing_behind() {
    let mut studio = Studio::new();
    studio.put("photo.heic", include_bytes!("tiled-turned-p3.heic"));
    let system = studio.dir.join("system-tmp");
    std::fs::create_dir(&system).unwrap();
    studio.set("TMPDIR", system.to_str().unwrap());
    let decoder = if which::which("heif-dec").is_ok() { "heif-dec" } else { "heif-convert" };
    studio.shim(decoder, "[ -e \"$HOME/killed\" ] || { touch \"$HOME/killed\" photo.png; kill -9 $PPID; exit; }");
    assert_eq!(studio.run("probe photo.heic").code, -1);
    studio.ok("asset add p --slot a photo.heic");
    for dir in [system, studio.dir.join("workspace/.ralph/tmp")] {
        assert_eq!(std::fs::read_dir(dir).unwrap().count(), 0);
    }
}

#[test]
fn a_converted_reference_is_copied_in_once() {
    let (studio, _providers) = Studio::unjudged();
    studio.put("photo.heic", include_bytes!("tiled-turned-p3.heic"));
    for slot in ["a", "b"] {
        studio.ok(&format!("generate image p --slot {slot} --prompt mug --ref photo.heic"));
    }
    assert_eq!(studio.rows().iter().filter(|row| row["event"] == "add").count(), 1);
}
