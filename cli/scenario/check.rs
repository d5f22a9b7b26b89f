//! What the types cannot say: ranges, required choices, and which keys belong where.

use std::collections::BTreeSet;

use serde_json::Value;

use super::*;
use crate::config::check_version;

const VERSION: u32 = 1;
const MAX_OVERLAYS: usize = 200;
const MAX_DRAWN_CHARACTERS: usize = 500;

fn refuse<T>(message: impl Into<String>, fix: impl Into<String>) -> Result<T> {
    Err(Error::input("bad_field", message).hint(fix))
}

/// Puts the path of the enclosing field before the field that an error names.
fn under(path: impl std::fmt::Display, result: Result<()>) -> Result<()> {
    result.map_err(|mut error| {
        let names_field = error.message.split(' ').next().is_some_and(|word| word.ends_with(':'));
        error.message = format!("{path}{}{}", if names_field { "." } else { ": " }, error.message);
        error
    })
}

fn at_most(name: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return refuse(format!("{name}: {count} entries are more than the limit of {limit}"), "remove some");
    }
    Ok(())
}

fn each<T>(name: &str, items: &[T], limit: usize, check: impl Fn(&T) -> Result<()>) -> Result<()> {
    at_most(name, items.len(), limit)?;
    items.iter().enumerate().try_for_each(|(index, item)| under(format!("{name}[{index}]"), check(item)))
}

/// Finds a text that is too long, anywhere in `value`, which lies at `path`.
pub fn lengths(value: &Value, path: &str) -> Result<()> {
    match value {
        Value::String(text) if text.chars().nth(LONGEST_TEXT).is_some() => {
            let message = format!("{}: a text may have 100,000 characters at most", path.trim_start_matches('.'));
            Err(Error::input("too_large", message).hint("shorten it"))
        }
        Value::Array(items) => {
            (0..).zip(items).try_for_each(|(index, item)| lengths(item, &format!("{path}[{index}]")))
        }
        Value::Object(fields) => {
            fields.iter().try_for_each(|(name, item)| lengths(item, &format!("{path}.{name:.100}")))
        }
        _ => Ok(()),
    }
}

pub fn scenario(scenario: &Scenario) -> Result<()> {
    check_version(scenario.version.unwrap_or(VERSION), VERSION)?;
    within("target_duration_s", scenario.target_duration_s, 1.0, MAX_SECONDS)?;
    if scenario.scenes.is_empty() {
        return refuse("scenes: there are none", r#"add one, such as {"id": "scene-01", "image": {"prompt": "…"}}"#);
    }
    each("scenes", &scenario.scenes, MAX_SCENES, scene)?;
    let mut ids = BTreeSet::new();
    for (index, scene) in scenario.scenes.iter().enumerate() {
        if !ids.insert(&scene.id) {
            return refuse(format!("scenes[{index}].id: `{}` is used twice", scene.id), "give each scene its own id");
        }
        if scenario.voiceover.is_some() && (scene.narration().is_some() || scene.dialogue.is_some()) {
            return refuse(
                format!("scenes[{index}]: its words would be spoken over the top-level `voiceover`"),
                "keep either the top-level voiceover or the scenes' own",
            );
        }
    }
    if scenario.say.len() > MAX_OVERLAYS
        || scenario
            .say
            .iter()
            .any(|(written, said)| written.trim() != written || written.is_empty() || said.trim().is_empty())
    {
        return refuse(
            format!("say: it takes up to {MAX_OVERLAYS} pairs of words, none blank or padded"),
            r#"write it like {"Nguyen": "win"}"#,
        );
    }
    scenario.say.values().try_for_each(|said| under("say", drawable(said)))?;
    at_most("slots", scenario.slots.len(), MAX_SCENES)?;
    for (name, entry) in &scenario.slots {
        under(format!("slots.{name}"), source(entry, entry.kind.unwrap_or(Kind::Image), &["kind"]))?;
    }
    optional("voiceover", &scenario.voiceover, Kind::Voiceover, &["gain_db"])?;
    optional("music", &scenario.music, Kind::Music, &["gain_db", "start_s", "fade_in_s", "fade_out_s"])?;
    optional("captions", &scenario.captions.source(), Kind::Captions, &[])?;
    within("captions.size", scenario.captions.size, 20.0, 300.0)?;
    each("overlays", &scenario.overlays, MAX_OVERLAYS, overlay)
}

fn scene(scene: &Scene) -> Result<()> {
    within("duration_s", scene.duration_s, 0.1, MAX_SECONDS)?;
    within("min_duration_s", scene.min_duration_s, 0.1, MAX_SECONDS)?;
    let has_picture = scene.image.is_some() || scene.video.is_some();
    if !has_picture && scene.split.is_empty() && scene.color.is_none() && scene.end_card.is_none() {
        return refuse("it has no picture", "give it an `image`, a `video`, a `split`, a `color` or an `end_card`");
    }
    if !scene.split.is_empty() && (has_picture || scene.split.len() < 2) {
        return refuse("split: it takes 2 to 4 panes, in place of `image` and `video`", "put each picture in a pane");
    }
    if has_picture {
        pane(&scene.panes()[0])?;
    } else if scene.fit.is_some() || scene.focus.is_some() || scene.motion.is_some() {
        return refuse(
            "`fit`, `focus` and `motion` need an `image` or `video` beside them",
            "move them to the picture",
        );
    }
    each("split", &scene.split, 4, pane)?;
    if scene.vo_text.is_some() && scene.voiceover.as_ref().is_some_and(|source| source.words().is_some()) {
        return refuse("vo_text: `voiceover` has words too", "keep one of them");
    }
    under("dialogue", dialogue(scene))?;
    for text in scene.end_card.iter().flat_map(|card| [&card.text, &card.detail]).flatten() {
        under("end_card", drawable(text))?;
    }
    optional("voiceover", &scene.narration(), Kind::Voiceover, &["gain_db"])?;
    within("transition.duration_s", scene.transition.and_then(|transition| transition.duration_s), 0.0, 5.0)?;
    if let Some(title) = &scene.title {
        under("title", overlay(title))?;
    }
    each("overlays", &scene.overlays, MAX_OVERLAYS, overlay)?;
    each("sfx", &scene.sfx, MAX_OVERLAYS, |sfx| source(sfx, Kind::Sfx, &["at_s", "word", "gain_db"]))
}

fn dialogue(scene: &Scene) -> Result<()> {
    let Some(dialogue) = &scene.dialogue else { return Ok(()) };
    let generated = scene.video.as_ref().is_none_or(Source::is_generated);
    match &dialogue.text {
        _ if scene.narration().is_some() => refuse("the scene's narration would be spoken over it", "keep one of them"),
        _ if scene.image.is_none() && scene.video.is_none() => {
            refuse("there is no one to say it", "give the scene an `image` or a `video` of the speaker")
        }
        Some(line) if line.trim().is_empty() => refuse("it is empty", "write the line, or remove `dialogue`"),
        None if generated => refuse("a generated clip must be told its line", "write the words in place of true"),
        _ => Ok(()),
    }
}

fn drawable(text: &str) -> Result<()> {
    if text.chars().count() > MAX_DRAWN_CHARACTERS {
        return refuse(format!("text: it takes {MAX_DRAWN_CHARACTERS} characters at most"), "shorten it");
    }
    Ok(())
}

const CLIP_KEYS: &[&str] = &["start_s", "speed", "gain_db"];

fn pane(pane: &Pane) -> Result<()> {
    if pane.image.is_none() && pane.video.is_none() {
        return refuse("it has no picture", "give it an `image` or a `video`");
    }
    optional("image", &pane.image, Kind::Image, &[])?;
    optional("video", &pane.video, Kind::Video, CLIP_KEYS)?;
    pane.focus.into_iter().flatten().try_for_each(|share| within("focus", Some(share), 0.0, 1.0))?;
    let Some(motion) = pane.motion else { return Ok(()) };
    if !matches!((motion.named, motion.from, motion.to), (Some(_), None, None) | (None, Some(_), Some(_))) {
        return refuse("motion: it takes a `type`, or both `from` and `to`", r#"write "motion": "zoom-in", say"#);
    }
    for [zoom, x, y] in motion.from.into_iter().chain(motion.to) {
        within("motion.zoom", Some(zoom), 1.0, 8.0)?;
        within("motion.x", Some(x), 0.0, 1.0)?;
        within("motion.y", Some(y), 0.0, 1.0)?;
    }
    within("motion.amount", motion.amount, 0.0, 10.0)?;
    within("motion.at_s", motion.at_s, 0.0, MAX_SECONDS)
}

fn overlay(overlay: &Overlay) -> Result<()> {
    let contents = [overlay.text.is_some(), overlay.image.is_some(), overlay.video.is_some(), overlay.progress];
    if contents.into_iter().filter(|given| *given).count() != 1 {
        return refuse("it needs exactly one of `text`, `image`, `video` and `progress`", "use one overlay for each");
    }
    if overlay.text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return refuse("text: it is empty", "write some, or remove the overlay");
    }
    drawable(overlay.text.as_deref().unwrap_or_default())?;
    optional("image", &overlay.image, Kind::Image, &[])?;
    optional("video", &overlay.video, Kind::Video, CLIP_KEYS)?;
    within("start_s", overlay.start_s, if overlay.word.is_some() { -MAX_SECONDS } else { 0.0 }, MAX_SECONDS)?;
    within("duration_s", overlay.duration_s, 0.05, MAX_SECONDS)?;
    within("width", overlay.width, 0.02, 2.0)?;
    within("height", overlay.height, 0.02, 2.0)?;
    within("opacity", overlay.opacity, 0.0, 1.0)?;
    within("radius", overlay.radius, 0.0, 1080.0)?;
    within("size", overlay.size, 4.0, 600.0)
}

fn optional(name: &str, given: &Option<Source>, kind: Kind, playback_keys: &[&str]) -> Result<()> {
    given.as_ref().map_or(Ok(()), |given| under(name, source(given, kind, playback_keys)))
}

fn source(source: &Source, kind: Kind, playback_keys: &[&str]) -> Result<()> {
    let spoken = kind == Kind::Voiceover;
    let origins = [source.file.is_some(), source.slot.is_some(), source.prompt.is_some()];
    let implied = kind == Kind::Captions || (spoken && source.text.is_some());
    match origins.into_iter().filter(|given| *given).count() {
        0 if implied => {}
        1 if source.prompt.is_none() || source.text.is_none() => {}
        _ => return refuse("it needs exactly one of `prompt`, `file` and `slot`", "keep one of them"),
    }
    if source.words().is_some_and(|words| words.trim().is_empty()) {
        return refuse("prompt: it is empty", "say what to generate");
    }
    let mut allowed = [&["prompt", "file", "slot"][..], playback_keys, if spoken { &["text"] } else { &[] }].concat();
    if source.is_generated() {
        let inputs: &[&str] = match kind {
            Kind::Image | Kind::Text => &["refs"],
            Kind::Video => &["first_frame", "last_frame"],
            _ => &[],
        };
        allowed.extend([&["model"][..], inputs, kind.options()].concat());
    }
    let given = serde_json::to_value(source)?;
    if let Some(key) = given.as_object().and_then(|keys| keys.keys().find(|key| !allowed.contains(&key.as_str()))) {
        return refuse(
            format!("{key}: it has no effect here"),
            format!("remove it; this takes {}", allowed.join(", ")),
        );
    }
    at_most("refs", source.refs.as_ref().map_or(0, Vec::len), MAX_OVERLAYS)?;
    source.options(kind).check()?;
    within("speed", source.speed, 0.25, 4.0)?;
    within("start_s", source.start_s, 0.0, 24.0 * MAX_SECONDS)?;
    within("at_s", source.at_s, if source.word.is_some() { -MAX_SECONDS } else { 0.0 }, MAX_SECONDS)?;
    within("gain_db", source.gain_db, -100.0, 24.0)?;
    within("fade_in_s", source.fade_in_s, 0.0, 60.0)?;
    within("fade_out_s", source.fade_out_s, 0.0, 60.0)
}
