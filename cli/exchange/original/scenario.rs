//! Makes our scenario of any of the original's four: the scorer's, the typed, the legacy and an agent's own.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::document;
use super::fields::{Fields, listed, tidy};
use super::scene::Converter;
use super::takes::Holdings;
use crate::exchange::tree::Tree;
use crate::id::Id;
use crate::plan::Plan;
use crate::scenario::{Aspect, CaptionStyle, Fps, Kind, MAX_SECONDS, Platform, Scenario};
use crate::workspace::{Noun, Project};

/// The value, if it is one that our field of that type takes.
fn valid<T: DeserializeOwned>(value: &Value) -> Option<Value> {
    serde_json::from_value::<T>(value.clone()).ok().map(|_| value.clone())
}

/// In the typed shape they are a map, put in order and given their lines by `hook`, `body` and `cta`.
fn scenes(old: &mut Fields) -> Vec<Value> {
    let mut map = match old.any("scenes") {
        Value::Object(map) => map,
        other => return other.as_array().cloned().unwrap_or_default(),
    };
    let [hook, body, cta] = ["hook", "body", "cta"].map(|name| old.any(name));
    let beats: Vec<&Value> = [&hook].into_iter().chain(body.as_array().into_iter().flatten()).chain([&cta]).collect();
    map.retain(|_, scene| scene.is_object());
    for (id, scene) in &mut map {
        let beat = beats.iter().find(|beat| beat["scene_id"] == **id).copied().unwrap_or(&Value::Null);
        for (name, value) in [("id", &json!(id)), ("vo_text", &beat["vo"]), ("target_duration_s", &beat["duration_s"])]
        {
            if scene[name].is_null() || scene[name] == "" {
                scene[name] = value.clone();
            }
        }
    }
    let mut scenes = Vec::from_iter(map);
    let is_listed = |id: &String| beats.iter().position(|beat| beat["scene_id"] == **id);
    let all_listed = scenes.iter().all(|(id, _)| is_listed(id).is_some());
    scenes.sort_by_key(|(id, _)| {
        (is_listed(id).filter(|_| all_listed), hook["scene_id"] != **id, cta["scene_id"] == **id, id.len(), id.clone())
    });
    scenes.into_iter().map(|(_, scene)| scene).collect()
}

fn aspect(old: &mut Fields) -> Option<Value> {
    let size = old.number("format.width width").zip(old.number("format.height height"));
    let fits = |aspect: &&Aspect| {
        size.is_some_and(|(width, height)| {
            (width / height * f64::from(aspect.size().1) / f64::from(aspect.size().0) - 1.0).abs() < 0.03
        })
    };
    let measured = <Aspect as clap::ValueEnum>::value_variants().iter().find(fits);
    old.take("format.aspectRatio aspectRatio aspect", valid::<Aspect>).or(measured.map(|aspect| json!(aspect)))
}

/// None if there is no scenario, or none that we could use.
pub fn convert(
    draft: &Project,
    tree: &mut Tree,
    holdings: &Holdings,
    prompts: &Value,
    registered: &Value,
) -> Option<Value> {
    let mut old = Fields(Some(document(tree, "scenario.json")).filter(|old| !old.is_null())?);
    if Scenario::parse(&old.0.to_string()).is_ok() {
        return Some(old.0);
    }
    let (mut converter, mut registered) =
        (Converter { tree, holdings, prompts, retimed: false }, Fields(registered.clone()));
    let (mut ids, mut unused, mut track) = (BTreeSet::new(), BTreeSet::new(), old.text("music.track music.file"));
    let mut new_scenes = Vec::new();
    for (scene, number) in scenes(&mut old).into_iter().zip(1..) {
        let mut scene = Fields(scene);
        let own = scene.take("id", |id| id.as_str()?.parse::<Id>().ok().filter(|id| id.len() <= 60));
        let numbered = (number..).map(|number| Id::slug(&format!("scene-{number:02}")));
        let id = own.into_iter().chain(numbered).find(|id| ids.insert(id.clone()))?;
        // One track plays under the whole cut.
        scene
            .take("music.file", |file| {
                file.as_str().map(String::from).filter(|file| track.as_ref().is_none_or(|first| first == file))
            })
            .into_iter()
            .for_each(|file| track = Some(file));
        new_scenes.push(converter.scene(&mut scene, id));
        unused.extend(scene.unused().iter().map(|name| format!("scenes.{name}")));
    }
    let named = converter.named(track, &[Kind::Music]).map(|(_, found)| found);
    let music = named.or_else(|| converter.choose("the cut", Kind::Music, |_| true)).map(|(source, _)| source);
    let narrated = new_scenes.iter().any(|scene| !scene["voiceover"].is_null());
    let whole = (!narrated).then(|| converter.choose("the cut", Kind::Voiceover, |_| true)).flatten();
    let voiceover = whole.map(|(source, heard_s)| one_narration(source, heard_s, &mut new_scenes, &mut converter));
    let timed = holdings.all.iter().find(|holding| holding.stem() == "captions" && holding.words().is_some());
    if timed.is_some() && converter.retimed {
        converter
            .tree
            .leave("the timing of captions.json", "scenes changed in length, so the captions follow the narration");
    }
    let persona = old.text("persona_slug persona").or(registered.text("persona")).map(|name| Id::slug(&name));
    let (persona, lacking): (Vec<_>, Vec<_>) =
        persona.into_iter().partition(|id| draft.workspace.shelf(Noun::Persona).has(id));
    lacking.iter().for_each(|id| {
        converter
            .tree
            .leave(format!("persona {id}"), "it is not in this workspace; importing the whole old one brings it")
    });
    old.any("id project_id");
    // A target that the scenes overrun would have our gate refuse the project.
    let planned_s: Option<f64> = new_scenes.iter().map(|scene| scene["duration_s"].as_f64()).sum();
    let target_s = old.take("duration target_duration_s totalDurationSec format.durationSec", |target| {
        target
            .as_f64()
            .filter(|target_s| planned_s.is_some_and(|planned_s| (planned_s.max(1.0)..=MAX_SECONDS).contains(target_s)))
    });
    let scenario = tidy(json!({
        "aspect": aspect(&mut old).or_else(|| aspect(&mut registered)),
        "fps": old.take("format.fps fps", valid::<Fps>),
        "platform": old.take("platform", valid::<Platform>).or(registered.take("platform", valid::<Platform>)),
        "language": old.text("narrator.language language").and_then(|code| code.split('-').next().map(str::to_lowercase)),
        "target_duration_s": target_s,
        "brand": old.text("brand_slug brand").or(registered.text("brand")),
        "persona": persona.first(),
        "voice": old.text("narrator.elevenlabs_voice_id"),
        "voiceover": voiceover,
        "music": music,
        "captions": { "style": old.take("captionStyle", valid::<CaptionStyle>), "slot": timed.filter(|_| !converter.retimed).map(|holding| &holding.slot) },
        "scenes": new_scenes,
    }));
    if let Err(error) = Scenario::parse(&scenario.to_string()).and_then(Plan::new) {
        tree.leave("scenario.json", format!("{error}; it is kept in original/"));
        return None;
    }
    unused.extend(old.unused());
    listed(unused).into_iter().for_each(|names| {
        tree.leave("fields of scenario.json", format!("these are only in original/scenario.json: {names}"))
    });
    Some(scenario)
}

/// A recording that belongs to no scene is the narration of all of them.
fn one_narration(mut source: Value, heard_s: f64, scenes: &mut [Value], converter: &mut Converter) -> Value {
    let lines: Vec<String> =
        scenes.iter_mut().filter_map(|scene| scene["vo_text"].take().as_str().map(String::from)).collect();
    source["text"] = lines.join(" ").into();
    let planned: Option<f64> = scenes.iter().map(|scene| scene["duration_s"].as_f64()).sum();
    if let Some(last) = scenes.last_mut().filter(|_| planned.is_some_and(|planned_s| planned_s < heard_s + 0.05)) {
        last["duration_s"] = Value::Null;
        converter.tree.leave("the length of the last scene", "the narration ran past it, and now sets it");
    }
    source
}
