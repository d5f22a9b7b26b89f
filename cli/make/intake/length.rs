//! Brings a template's scenario near the length that a brief asks for.

use serde_json::{Value, json};

use crate::error::Result;
use crate::id::Id;
use crate::plan::{Plan, Situation};
use crate::scenario::Scenario;

/// Speech is estimated, so nearer than this would be false precision.
const LEEWAY: f64 = 1.1;
/// Stretched any more, a scene is mostly silence. It needs more words instead.
const MOST_STRETCH: f64 = 1.5;

fn lengths(scenario: &Value) -> Result<Vec<f64>> {
    let (plan, manifest, files) = (Plan::new(Scenario::of(scenario)?)?, Default::default(), Default::default());
    Ok(Situation::new(&plan, &manifest, &files).scene_lengths(|_| None))
}

/// Drops `spare` scenes, in their order, while it is too long, and lets the scenes linger if it is too short.
pub fn fit(scenario: &mut Value, spare: &[Id], asked_s: f64) -> Result<()> {
    for id in spare {
        if lengths(scenario)?.iter().sum::<f64>() > asked_s * LEEWAY {
            scenario["scenes"].as_array_mut().into_iter().for_each(|scenes| scenes.retain(|scene| scene["id"] != **id));
        }
    }
    let lengths = lengths(scenario)?;
    let stretch = (asked_s / lengths.iter().sum::<f64>()).min(MOST_STRETCH);
    let scenes = scenario["scenes"].as_array_mut().into_iter().flatten().zip(lengths);
    // A talking scene lasts as long as its clip.
    for (scene, length_s) in scenes.filter(|(scene, _)| stretch > LEEWAY && scene.get("dialogue").is_none()) {
        let field = if scene.get("duration_s").is_some() { "duration_s" } else { "min_duration_s" };
        scene[field] = json!((length_s * stretch * 10.0).round() / 10.0);
    }
    Ok(())
}
