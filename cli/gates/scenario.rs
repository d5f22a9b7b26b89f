//! Checks a scenario before anything is bought. Structure refuses; taste is advice.

use super::{advise, fail, graded};
use crate::compose::extent;
use crate::error::Result;
use crate::id::Id;
use crate::media::words;
use crate::plan::{Content, Situation, Timeline, Want};
use crate::scenario::Scene;
use crate::text::{Block, Fonts};
use crate::workspace::Finding;

const HOOK_WORDS: [f64; 2] = [10.0, 16.0];
const WORDS_PER_SECOND: [f64; 2] = [3.2, 4.5];

/// The command that changes one field.
pub(super) fn set(project: &Id, field: &str, value: impl std::fmt::Display) -> String {
    format!("ralphy scenario set {project} {field} {value}")
}

fn shorten(project: &Id, scene: &Scene) -> String {
    set(project, &format!("{}.{}", scene.id, scene.speech_field()), "'A SHORTER LINE'")
}

/// Words as a listener counts them, which in some scripts are not what spaces separate.
fn word_count(text: &str) -> f64 {
    words::split(text)
        .iter()
        .map(|word| if word.starts_with(words::is_unspaced) { 0.6 } else { 1.0 })
        .sum::<f64>()
        .round()
}

/// The hook, the pace of speech, and the length against the target.
pub fn pacing(project: &Id, situation: &Situation) -> Vec<Finding> {
    let scenario = &situation.plan.scenario;
    let lengths = situation.scene_lengths(|slot| situation.fresh(slot));
    let (total_s, first) = (lengths.iter().sum::<f64>(), &scenario.scenes[0]);
    let mut findings = Vec::new();

    let line = first.speech().unwrap_or_default();
    let opening = words::split(line)
        .split_inclusive(|word| words::ends_sentence(word))
        .next()
        .map_or(0.0, |words| word_count(&words.join(" ")));
    // Only a scene that says it is the hook is held to a hook's limit.
    let limits = if first.role.as_deref() == Some("hook") { HOOK_WORDS } else { [HOOK_WORDS[0], f64::MAX] };
    let hook = graded(
        "hook_too_long",
        opening,
        limits,
        format!("the first sentence has {opening} words; a hook lands in 5 to 10"),
    );
    findings.extend(hook.map(|finding| finding.in_scene(&first.id).fixed_by(shorten(project, first))));

    // The longer the video, the longer a shot may hold.
    let target_s = scenario.target_duration_s.unwrap_or(total_s);
    let (longest_shot_s, overrun_s) = if target_s <= 20.0 {
        (4.5, 1.5)
    } else if target_s <= 45.0 {
        (8.0, 3.0)
    } else {
        (12.0, target_s * 0.08)
    };
    for (scene, length_s) in scenario.scenes.iter().zip(&lengths) {
        let field = format!("{}.duration_s", scene.id);
        findings.extend(
            speech_rate(scene, situation)
                .map(|(finding, needed_s)| finding.in_scene(&scene.id).fixed_by(set(project, &field, needed_s))),
        );
        if *length_s > longest_shot_s && scene.split.iter().all(|pane| pane.video.is_none()) {
            let message = format!("one still holds for {length_s:.1} s; split the scene, or viewers leave");
            findings.push(advise("slow_scene", *length_s, message).in_scene(&scene.id).fixed_by(set(
                project,
                &field,
                longest_shot_s,
            )));
        }
    }
    if scenario.target_duration_s.is_some() {
        let estimated =
            situation.plan.wants.iter().any(|want| {
                want.kind == Some(crate::scenario::Kind::Voiceover) && situation.fresh(&want.slot).is_none()
            });
        let message = format!(
            "the cut lasts {}{total_s:.1} s against a target of {target_s} s",
            if estimated { "about " } else { "" }
        );
        let over =
            graded("over_target", total_s, [target_s + overrun_s, (target_s + overrun_s) * 1.2], message.clone());
        findings.extend(over.map(|finding| finding.fixed_by(set(project, "target_duration_s", total_s.ceil()))));
        let (last, last_s) = (&scenario.scenes[lengths.len() - 1], lengths[lengths.len() - 1]);
        let field = format!("{}.{}duration_s", last.id, if last.duration_s.is_some() { "" } else { "min_" });
        let fix = set(project, &field, format!("{:.1}", last_s + target_s - total_s));
        findings.extend((total_s < 0.88 * target_s).then(|| advise("under_target", total_s, message).fixed_by(fix)));
    }
    findings
}

/// Also gives a length that would fit the line. Once the line is recorded, its real length decides.
fn speech_rate(scene: &Scene, situation: &Situation) -> Option<(Finding, f64)> {
    let source = scene.voiceover.as_ref().or(scene.speaking_clip());
    source.filter(|source| source.slot.as_ref().is_none_or(|slot| situation.fresh(slot).is_none()))?;
    let (count, length_s) = (word_count(scene.speech()?), scene.duration_s?);
    let rate = count / length_s;
    let finding = graded(
        "speech_too_fast",
        rate,
        WORDS_PER_SECOND,
        format!("{count} words in {length_s} s is {rate:.1} a second; speech runs at 2.5"),
    )?;
    Some((finding, (count / 2.5 + 0.3).ceil()))
}

/// A finding if the clip, at the longest that it can be bought, would end before its scene's narration.
pub fn clip_length(project: &Id, situation: &Situation, want: &Want, longest_s: f64) -> Option<Finding> {
    let (scene, clip) = situation.clip_source(want)?;
    let narrated = scene.voiceover.as_ref().map(|source| situation.speech_s(source, |slot| situation.fresh(slot)));
    let spoken_s = narrated.or(scene.line().map(words::estimate_seconds))?;
    let played_s = (longest_s - clip.start_s.unwrap_or(0.0)) / clip.speed.unwrap_or(1.0);
    let fix = match clip.duration_s {
        Some(_) => set(project, &format!("{}.video.duration_s", scene.id), "null"),
        None => shorten(project, scene),
    };
    let finding = fail(
        "clip_too_short",
        played_s,
        format!("the clip would play for {played_s:.1} s under {spoken_s:.1} s of narration"),
    );
    (played_s < spoken_s - 0.25).then(|| finding.in_scene(&scene.id).in_slot(&want.slot).fixed_by(fix))
}

/// Text that the scenario puts under a platform's buttons. Fails if some text has no font.
pub fn safe_zone(project: &Id, timeline: &Timeline, fonts: &Fonts) -> Result<Vec<Finding>> {
    let (canvas, mut findings) = (&timeline.canvas, Vec::<Finding>::new());
    for layer in &timeline.layers {
        let Content::Text(lettering) = &layer.content else { continue };
        fonts.fingerprint(&lettering.text.text, &lettering.text.typeface).map_err(|error| error.at(&layer.place))?;
        let fix = set(project, &crate::error::quoted(format!("{}.position", layer.place)), "null");
        if matches!(layer.position, crate::scenario::Position::Aligned(_))
            || findings.iter().any(|finding| finding.fix == fix)
        {
            continue;
        }
        let (width, height) = extent(lettering, &Block::set(&lettering.text, fonts)?);
        let (asked, safe) = (layer.asked_area(canvas, width, height), layer.area(canvas, width, height));
        let outside = (asked.x - safe.x).abs().max((asked.y - safe.y).abs());
        if outside > 2.0 {
            let finding = fail(
                "outside_safe_zone",
                outside,
                format!("{} reaches {outside:.0} px out of the safe zone", layer.place),
            );
            let scene =
                timeline.shots.iter().rfind(|shot| shot.start <= layer.frames.start).map(|shot| shot.id.clone());
            findings.push(Finding { scene, ..finding.at(canvas.seconds(layer.frames.start)).fixed_by(fix) });
        }
    }
    Ok(findings)
}
