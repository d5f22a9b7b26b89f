//! One scene, in any of the four shapes, with the takes that belong to it.

use serde_json::{Value, json};

use super::fields::Fields;
use super::takes::{Holding, Holdings};
use super::{place, rebased};
use crate::error::excerpt;
use crate::exchange::tree::Tree;
use crate::id::Id;
use crate::media::{inspect, words};
use crate::scenario::{Color, Kind, MAX_SECONDS};

/// For a scene that names no picture at all.
const GROUND: &str = "#111114";

pub struct Converter<'a> {
    pub tree: &'a mut Tree,
    pub holdings: &'a Holdings,
    pub prompts: &'a Value,
    /// Some scene no longer lasts as long as it did.
    pub retimed: bool,
}

/// A source in our shape, and how long it is heard for.
type Found = (Value, f64);

fn found(holding: &Holding) -> Option<Found> {
    Some((json!({ "slot": holding.slot }), holding.media()?.sound_end_s))
}

/// Whether `name` has one of a scene's `names` in it, as whole words.
fn mentions(name: &str, names: &[Id]) -> bool {
    let name = format!("-{}-", Id::slug(name));
    names.iter().any(|own| name.contains(&format!("-{own}-")))
}

fn transition(old: &mut Fields) -> Value {
    let effect = old.take("visuals.transition.type transition.type transition", |name| {
        let name = name.as_str()?.to_lowercase().replace("dissolve", "fade").replace("none", "cut");
        ["cut", "whip", "slide", "wipe", "zoom", "dip", "fade"].into_iter().find(|effect| name.contains(effect))
    });
    let duration_s =
        old.number("visuals.transition.durationMs transition.durationMs").map(|ms| (ms / 1000.0).clamp(0.0, 5.0));
    json!(effect.filter(|effect| *effect != "cut").map(|effect| json!({ "type": effect, "duration_s": duration_s })))
}

fn overlays(old: &mut Fields) -> Value {
    let boxes = old.any("text_overlays").as_array().cloned().unwrap_or_default();
    let texts = boxes.into_iter().chain([old.any("visuals.textOverlay")]).filter_map(|overlay| {
        let mut overlay = Fields(if overlay.is_string() { json!({ "text": overlay }) } else { overlay });
        let text = excerpt(&overlay.text("text")?, 499);
        // Our safe zone is not the original's, so a box keeps only its third of the frame.
        let third = overlay.number("y").map(|y| ["top", "center", "bottom"][((y / 640.0) as usize).min(2)]);
        let named = overlay.text("position").and_then(|named| ["top", "bottom", "center"].into_iter().find(|side| named.contains(side)));
        Some(json!({ "text": text, "position": named.or(third), "size": overlay.number("fontSize").map(|size| size.clamp(4.0, 600.0)) }))
    });
    texts.collect()
}

impl Converter<'_> {
    /// The file that a scenario names, if it is there and of that kind.
    pub fn file(&mut self, path: &str, kind: Kind) -> Option<Found> {
        let name = rebased(path);
        let held =
            self.holdings.holding(&name).filter(|holding| holding.media().is_some_and(|media| media.serves_as(kind)));
        let loose = self.tree.files.get(&name).filter(|_| !self.holdings.moved(&name));
        held.and_then(found)
            .or_else(|| Some((json!({ "file": place(&name) }), inspect(loose?, Some(kind)).ok()?.info.sound_end_s)))
    }

    /// As [`Self::file`], noting one that cannot be used.
    pub fn named(&mut self, path: Option<String>, kinds: &[Kind]) -> Option<(Kind, Found)> {
        let path = path?;
        let usable = kinds.iter().find_map(|kind| Some((*kind, self.file(&path, *kind)?)));
        if usable.is_none() {
            self.tree
                .leave(rebased(&path), "the scenario names it, and it is not in the project's folder or does not play");
        }
        usable
    }

    /// The likeliest of the takes that pass: a background first, and a plain name before its variants.
    pub fn choose(&mut self, place: &str, kind: Kind, passes: impl Fn(&Holding) -> bool) -> Option<Found> {
        let fits = |holding: &&Holding| holding.kind == kind && holding.media().is_some() && passes(holding);
        let mut fitting: Vec<&Holding> = self.holdings.all.iter().filter(fits).collect();
        fitting.sort_by_key(|holding| {
            (holding.claim.role.as_deref() != Some("background"), holding.slot.len(), &holding.slot)
        });
        if let [chosen, others @ ..] = &fitting[..]
            && !others.is_empty()
        {
            let others = others.iter().map(|other| &*other.slot).collect::<Vec<_>>().join(", ");
            self.tree.leave(
                format!("the choice of {kind} for {place}"),
                format!("it uses `{}`, and not {others}", chosen.slot),
            );
        }
        found(fitting.first()?)
    }

    fn held(&mut self, names: &[Id], kind: Kind) -> Option<Found> {
        self.choose(&names[0], kind, |holding| {
            let own = [holding.claim.scene.as_deref(), Some(&*holding.slot), Some(holding.stem())];
            own.into_iter().flatten().any(|name| mentions(name, names))
        })
    }

    /// From `prompts.json`, as a list or by slot.
    fn prompt(&self, names: &[Id], signs: &[&str]) -> Option<String> {
        let all = self.prompts.get("prompts").unwrap_or(self.prompts);
        let listed = all
            .as_array()
            .into_iter()
            .flatten()
            .map(|entry| (format!("{} {}", entry["scene"], entry["assetType"]), &entry["input"]));
        let by_slot =
            all.as_object().into_iter().flatten().map(|(slot, entry)| (format!("{slot} {}", entry["kind"]), entry));
        let mut own = listed
            .chain(by_slot)
            .filter(|(name, _)| mentions(name, names) && signs.iter().any(|sign| name.contains(sign)));
        own.find_map(|(_, entry)| entry["prompt"].as_str().or(entry.as_str()).map(String::from))
    }

    /// Its `image`, `video` and `color`.
    fn picture(&mut self, old: &mut Fields, names: &[Id], line: Option<&String>) -> [Value; 3] {
        let color = old.take("visuals.background", |value| {
            value.as_str().map(String::from).filter(|text| Color::try_from(text.clone()).is_ok())
        });
        let named = self.named(old.text("visuals.background"), &[Kind::Image, Kind::Video]);
        let [still, clip] = [Kind::Image, Kind::Video].map(|kind| match &named {
            Some((own, (source, _))) => Some(source.clone()).filter(|_| *own == kind),
            None => self.held(names, kind).map(|(source, _)| source),
        });
        let asked = |prompt: String| json!({ "prompt": prompt });
        let motion = old.text("motion_prompt").or_else(|| self.prompt(names, &["vid", "clip"]));
        let still = still.or_else(|| {
            (clip.is_none() && color.is_none()).then_some(())?;
            let written = old.text("keyframe_prompt_brief").or_else(|| self.prompt(names, &["im", "bg", "keyframe"]));
            let directions = || {
                ["broll", "camera", "gesture", "lighting"]
                    .into_iter()
                    .filter_map(|name| old.text(name))
                    .reduce(|a, b| format!("{a}; {b}"))
            };
            written.or_else(directions).map(asked)
        });
        let clip = clip.or(motion.map(asked));
        let color = color.or_else(|| {
            (still.is_none() && clip.is_none()).then_some(())?;
            let about = line.map(|line| format!(" (“{}”)", excerpt(line, 40))).unwrap_or_default();
            self.tree.leave(
                format!("the picture of {}{about}", names[0]),
                "none was found or described, so the scene is a plain colour",
            );
            Some(GROUND.into())
        });
        [json!(still), json!(clip), json!(color)]
    }

    pub fn scene(&mut self, old: &mut Fields, id: Id) -> Value {
        let names: Vec<Id> =
            [id.clone()].into_iter().chain(old.text("slug").and_then(|slug| slug.parse().ok())).collect();
        let line =
            old.text("vo_text voiceover.text voiceover vo").or_else(|| old.text("voRu")).or_else(|| old.text("voEn"));
        let voice = self.named(old.text("voiceover.file"), &[Kind::Voiceover]).map(|(_, found)| found);
        let (voiceover, heard_s) = voice.or_else(|| self.held(&names, Kind::Voiceover)).unzip();
        let span = old.number("startSec").zip(old.number("endSec")).map(|(start, end)| end - start);
        let mut duration_s = old
            .number("durationSec target_duration_s duration_s")
            .or(span)
            .filter(|seconds| (0.1..=MAX_SECONDS).contains(seconds));
        let spoken_s = heard_s.or(line.as_deref().map(words::estimate_seconds)).unwrap_or(0.0);
        if let Some(planned_s) = duration_s.take_if(|planned_s| spoken_s > *planned_s) {
            self.retimed = true;
            self.tree.leave(
                format!("the length of {id}"),
                format!("its narration needs {spoken_s:.1} s and had {planned_s} s, so the narration now sets it"),
            );
        }
        let [image, video, color] = self.picture(old, &names, line.as_ref());
        old.any("silent");
        json!({
            "id": id, "role": old.text("role type"), "duration_s": duration_s, "vo_text": line, "voiceover": voiceover,
            "image": image, "video": video, "color": color, "transition": transition(old), "overlays": overlays(old),
            "sfx": Vec::from_iter(self.held(&names, Kind::Sfx).map(|(source, _)| source)),
        })
    }
}
