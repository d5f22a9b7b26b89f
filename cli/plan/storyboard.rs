//! The plan as people read it: a storyboard, and each prompt as it is sent.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::{Situation, Supply, Want};
use crate::error::excerpt;
use crate::scenario::Kind;

fn quote(text: &str) -> String {
    format!("“{}”", excerpt(text, 2000))
}

fn source(want: &Want) -> String {
    match &want.supply {
        Supply::File(name) => format!("the file {name}"),
        Supply::Existing => "what the slot holds".into(),
        Supply::Generate(ask) => {
            let inputs: Vec<String> = want.inputs().map(|slot| format!("`{slot}`")).collect();
            let from = if inputs.is_empty() { String::new() } else { format!(" (from {})", inputs.join(", ")) };
            format!("{}{from}", excerpt(ask.prompt.split("\n\n").next().unwrap_or_default(), 2000))
        }
    }
}

impl Situation<'_> {
    pub fn storyboard(&self) -> String {
        let (plan, scenario) = (self.plan, &self.plan.scenario);
        let lengths = self.scene_lengths(|slot| self.fresh(slot));
        let mut text =
            format!("# Storyboard\n\nAbout {:.1} s at {}.\n\n", lengths.iter().sum::<f64>(), scenario.aspect);
        let item = |text: &mut String, label: &str, value: Option<String>| {
            value.into_iter().for_each(|value| _ = writeln!(text, "- **{label}:** {value}"));
        };
        let takes = |text: &mut String, scene: Option<usize>| {
            let unspoken = |want: &&Want| !matches!(want.kind, Some(Kind::Voiceover | Kind::Captions));
            for want in plan.wants.iter().filter(|want| want.scene == scene).filter(unspoken) {
                item(text, &want.slot, Some(source(want)));
            }
        };
        let brand = scenario.kit.brand.as_ref();
        item(&mut text, "Brand", brand.map(|brand| brand.name.clone()).or(scenario.brand.clone()));
        item(&mut text, "Tone", brand.and_then(|brand| brand.tone.clone()));
        item(&mut text, "Persona", scenario.kit.persona.as_ref().map(|persona| persona.name.clone()));
        item(&mut text, "Style", scenario.style.clone());
        item(&mut text, "Narration", scenario.voiceover.as_ref().and_then(|source| source.words()).map(quote));
        takes(&mut text, None);
        let mut start_s = 0.0;
        for (index, (scene, length_s)) in scenario.scenes.iter().zip(lengths).enumerate() {
            let role = scene.role.as_ref().filter(|role| ***role != *scene.id).map(|role| format!(" ({role})"));
            let (id, role) = (&scene.id, role.unwrap_or_default());
            let _ = write!(text, "\n## {}. {id}{role}, {start_s:.1} to {:.1} s\n\n", index + 1, start_s + length_s);
            start_s += length_s;
            item(
                &mut text,
                if scene.dialogue.is_some() { "On camera" } else { "Narration" },
                scene.speech().map(quote),
            );
            let shown: Vec<String> = scene
                .title
                .iter()
                .chain(&scene.overlays)
                .filter_map(|overlay| overlay.text.as_deref())
                .map(quote)
                .collect();
            item(
                &mut text,
                if scene.end_card.is_some() { "End card" } else { "On screen" },
                Some(shown.join(", ")).filter(|shown| !shown.is_empty()),
            );
            takes(&mut text, Some(index));
        }
        text
    }

    /// By slot.
    pub fn prompts(&self) -> Value {
        let requests = self.plan.wants.iter().filter_map(|want| {
            let ask = want.ask()?;
            let mut request = json!({ "kind": ask.task, "prompt": ask.prompt, "model": ask.model });
            request["inputs"] = want.inputs().map(|slot| json!(slot)).collect();
            let fields = request.as_object_mut()?;
            fields.extend(json!(ask.options).as_object()?.clone());
            fields.retain(|_, value| !value.is_null() && *value != json!([]));
            Some((want.slot.to_string(), request))
        });
        requests.collect::<Map<_, _>>().into()
    }
}
