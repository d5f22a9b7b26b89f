//! Holds a scenario to its brand: no banned word, and no logo but the real one.

use super::fail;
use super::scenario::set;
use crate::error::quoted;
use crate::id::Id;
use crate::plan::{LOGO_SLOT, Plan, Want, mentions, spaced};
use crate::providers::Task;
use crate::scenario::{Brand, Overlay};
use crate::workspace::Finding;

pub fn check(project: &Id, plan: &Plan) -> Vec<Finding> {
    let Some(brand) = &plan.scenario.kit.brand else { return Vec::new() };
    let fixed = |finding: Finding, field: &str| finding.fixed_by(set(project, &quoted(field), "'OTHER WORDS'"));
    let banned = wording(plan).into_iter().flat_map(|(field, scene, text)| {
        let used = brand.banned_words.iter().filter(move |word| mentions(text, word));
        used.map(move |word| {
            let finding = fail("banned_word", 0.0, format!("{field} says \"{word}\", which {} never does", brand.name));
            Finding { scene: scene.cloned(), ..fixed(finding, &field) }
        })
    });
    let logos = plan.wants.iter().filter(|want| draws_logo(want, brand)).map(|want| {
        let message =
            format!("a model would redraw the logo; use an `end_card`, or an overlay of the slot `{LOGO_SLOT}`");
        fixed(fail("logo_generated", 0.0, message).in_slot(&want.slot), &format!("{}.prompt", want.place))
    });
    banned.chain(logos).collect()
}

/// All that a viewer hears or reads, each with its field and scene.
fn wording<'a>(plan: &'a Plan) -> Vec<(String, Option<&'a Id>, &'a str)> {
    let scenario = &plan.scenario;
    let drawn = |overlays: &'a [Overlay]| {
        let own = overlays.iter().enumerate().filter(|(_, overlay)| !overlay.stacked);
        own.map(|(index, overlay)| (format!("overlays[{index}].text"), overlay.text.as_deref()))
    };
    let narration = ("voiceover.text".into(), scenario.voiceover.as_ref().and_then(|source| source.words()));
    let whole = drawn(&scenario.overlays).chain([narration]).map(|(field, text)| (field, None, text));
    let scenes = scenario.scenes.iter().flat_map(|scene| {
        let card = scene.end_card.as_ref();
        let fields = [
            (scene.speech_field(), scene.speech()),
            ("title.text", scene.title.as_ref().and_then(|title| title.text.as_deref())),
            ("end_card.text", card.and_then(|card| card.text.as_deref())),
            ("end_card.detail", card.and_then(|card| card.detail.as_deref())),
        ];
        let fields = fields.into_iter().map(|(field, text)| (field.to_owned(), text)).chain(drawn(&scene.overlays));
        fields.map(|(field, text)| (format!("{}.{field}", scene.id), Some(&scene.id), text))
    });
    whole.chain(scenes).filter_map(|(field, scene, text)| Some((field, scene, text?))).collect()
}

fn draws_logo(want: &Want, brand: &Brand) -> bool {
    let pictured = |ask: &&crate::plan::Ask| matches!(ask.task, Task::Image | Task::Video) && !ask.is_local();
    let Some(ask) = want.ask().filter(pictured).filter(|_| brand.logo.is_some()) else { return false };
    // "No text, logos or watermarks" asks for the opposite.
    let asks_for_it = |sentence: &str| {
        let sentence = spaced(sentence);
        let mut words = sentence.split(' ').take_while(|word| !["no", "without", "never", "avoid"].contains(word));
        words.any(|word| ["logo", "logos", "logotype", "wordmark"].contains(&word))
    };
    // A photo of the product shows the logo on it as it is.
    let from_nothing = ask.inputs.is_empty() && ask.prompt.split(['.', '\n', ';']).any(asks_for_it);
    from_nothing || want.inputs().any(|slot| **slot == *LOGO_SLOT)
}
