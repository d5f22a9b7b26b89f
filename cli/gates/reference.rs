//! A real person, product or character cannot be drawn truthfully from its name alone.

use super::fail;
use crate::embedded;
use crate::id::Id;
use crate::plan::{Ask, holds, spaced};
use crate::providers::Task;
use crate::scenario::{Scenario, Scene};
use crate::workspace::Finding;

/// The first real name in `text`, and what kind of thing it is.
fn named<'a>(text: &str, brand: Option<&'a str>) -> Option<(&'a str, &'a str)> {
    // A phone that is said to have taken the picture is a look, not a subject.
    let looks = ["shot on", "filmed on", "taken on", "shot with", "taken with", "filmed with"];
    let looks = looks
        .into_iter()
        .flat_map(|verb| [format!("{verb} iphone"), format!("{verb} an iphone"), format!("{verb} a gopro")]);
    let looks = looks.chain(["photo", "selfie", "footage", "video", "camera"].map(|noun| format!("iphone {noun}")));
    let text = looks.fold(spaced(text), |text, look| text.replace(&look, ""));
    let mut kind = "";
    let listed = embedded::REAL_NAMES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let heading = line.strip_prefix('[').map(|rest| rest.trim_end_matches(']'));
        kind = heading.unwrap_or(kind);
        heading.is_none().then_some((line, kind))
    });
    brand.map(|brand| (brand, "brand")).into_iter().chain(listed).find(|(name, _)| holds(&text, name))
}

/// A finding if the request names something real and carries no picture of it.
pub fn check(
    ask: &Ask,
    slot: &Id,
    scenario: Option<&Scenario>,
    scene: Option<&Scene>,
    command: &str,
) -> Option<Finding> {
    if !matches!(ask.task, Task::Image | Task::Video) || !ask.inputs.is_empty() || ask.is_local() {
        return None;
    }
    let narration = scene.and_then(|scene| scene.speech());
    let brand = scenario
        .and_then(|scenario| scenario.kit.brand.as_ref().map(|brand| &*brand.name).or(scenario.brand.as_deref()));
    let (name, kind) =
        [Some(ask.prompt.as_str()), narration].into_iter().flatten().find_map(|text| named(text, brand))?;
    let how = if ask.task == Task::Video { "a first frame" } else { "a reference picture (`refs`, or --ref)" };
    let finding = fail("reference_required", 0.0, format!("it names the {kind} {name}, which needs {how}"));
    Some(
        Finding { scene: scene.map(|scene| scene.id.clone()), ..finding }
            .in_slot(slot)
            .fixed_by(format!("{command} --no-ref-consent REASON")),
    )
}
