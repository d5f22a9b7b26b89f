//! Checks a finished video: ours, with what `compose` noted about it, or anyone's.

use std::path::Path;

use super::footage::{Footage, SAMPLES_PER_SECOND, lasting};
use super::{advise, fail, graded};
use crate::compose::{CutRecord, SceneRecord};
use crate::error::{Error, Result, quoted};
use crate::id::Id;
use crate::media::clip::ClipView;
use crate::media::delivery::{self, SILENCE_LUFS};
use crate::media::probe::Probe;
use crate::media::sound::{self, HOP_S, Levels};
use crate::media::{MediaInfo, words};
use crate::parallel;
use crate::workspace::Finding;

/// Each pair is where advice starts and where the gate refuses.
const DEAD_AIR_S: [f64; 2] = [1.5, 2.5];
const BLACK_S: [f64; 2] = [0.45, 0.95];
const CAPTION_WORDS_PER_SECOND: [f64; 2] = [4.5, 7.0];
const FIRST_WORD_S: [f64; 2] = [1.5, f64::MAX];
const FIRST_CUT_S: [f64; 2] = [3.5, f64::MAX];
/// This far below the video's own loudness, a viewer hears nothing.
const DEAD_AIR_LU: f64 = 30.0;

pub struct Cut<'a> {
    pub path: &'a Path,
    pub project: Option<&'a Id>,
    pub record: Option<CutRecord>,
    pub info: MediaInfo,
    probe: Probe,
}

pub struct Assessment {
    pub findings: Vec<Finding>,
    pub footage: Footage,
    pub levels: Option<Levels>,
    pub first_word_s: Option<f64>,
    pub first_cut_s: Option<f64>,
}

impl<'a> Cut<'a> {
    pub fn open(path: &'a Path, project: Option<&'a Id>, record: Option<CutRecord>) -> Result<Self> {
        fs_err::metadata(path)?;
        let probe = Probe::of(path).map_err(|error| error.at(path.display()))?;
        let info = crate::media::describe(&probe).map_err(|error| error.at(path.display()))?;
        if info.video.is_none() {
            return Err(
                Error::input("wrong_kind", format!("{} is not a video", path.display())).hint("ralphy look FILE")
            );
        }
        Ok(Self { path, project, record, info, probe })
    }

    pub fn view(&self, longest: u32) -> ClipView {
        ClipView::whole(self.path, &self.info, longest, SAMPLES_PER_SECOND)
    }

    /// `view`, `times` and `thorough` are as for [`Footage::scan`].
    pub fn assess(&self, view: ClipView, times: &[f64], thorough: bool) -> Result<Assessment> {
        let (levels, footage) =
            parallel::both(|| Levels::of(self.path, &self.probe), || Footage::scan(view, times, thorough));
        let (levels, footage, record) = (levels?, footage?, self.record.as_ref());
        let mut faults = delivery::format_faults(self.path, &self.probe, record.map(CutRecord::expected))?;
        faults.extend(levels.iter().flat_map(delivery::sound_faults));
        let remake =
            self.project.map_or("ralphy asset add PROJECT --slot clip FILE, then compose it".into(), |project| {
                format!("ralphy compose {project}")
            });
        let mut findings: Vec<_> = faults
            .into_iter()
            .map(|fault| fail(fault.code, fault.measured, fault.message).fixed_by(remake.clone()))
            .collect();
        findings.extend(levels.iter().flat_map(dead_air));
        let black = lasting(&footage.black, 0.0);
        findings.extend(black.filter_map(|(start, length)| {
            Some(graded("black", length, BLACK_S, format!("the picture is black for {length:.1} s"))?.at(start))
        }));
        findings.extend(record.iter().flat_map(|record| caption_speed(record)));

        let first_sound = || Some(levels.as_ref()?.spans(0.1).first()?.start);
        let first_word_s = record.map_or_else(first_sound, |record| record.words.first().map(|word| word.start_s()));
        let planned = record.and_then(|record| Some(record.scenes.get(1)?.start_s));
        let first_cut_s = planned.into_iter().chain(footage.cuts.first().copied()).reduce(f64::min);
        let what = if record.is_some() { "word" } else { "sound" };
        findings.extend(first_word_s.and_then(|at| {
            Some(
                graded("late_first_word", at, FIRST_WORD_S, format!("the first {what} comes after {at:.1} s"))?.at(0.0),
            )
        }));
        let held_s = first_cut_s.unwrap_or(self.info.duration_s);
        let held = graded("late_first_cut", held_s, FIRST_CUT_S, format!("the first shot holds for {held_s:.1} s"));
        findings.extend(held.filter(|_| thorough || record.is_some()).map(|finding| finding.at(0.0)));
        Ok(Assessment {
            findings: findings.into_iter().map(|finding| self.locate(finding)).collect(),
            footage,
            levels,
            first_word_s,
            first_cut_s,
        })
    }

    /// Adds the scene that a finding falls in, and a command that deals with it.
    fn locate(&self, finding: Finding) -> Finding {
        let Some(time_s) = finding.time_s else {
            return if finding.fix.is_empty() {
                finding.fixed_by(format!("ralphy look {}", quoted(self.path.to_string_lossy())))
            } else {
                finding
            };
        };
        let scene = self.record.iter().flat_map(|record| &record.scenes).find(|scene| scene.holds(time_s + 0.15));
        let Some((project, scene)) = self.project.zip(scene) else {
            return finding.fixed_by(format!("ralphy look {} --at {time_s}", quoted(self.path.to_string_lossy())));
        };
        let set = |field: &str, value: &str| format!("ralphy scenario set {project} {field} {value}");
        let finding = finding.in_scene(&scene.id);
        match (finding.code.as_str(), scene.takes.first()) {
            ("black", Some((slot, _))) => {
                finding.in_slot(slot).fixed_by(format!("ralphy look {project} --slot {slot}"))
            }
            ("dead_air", _) => finding.fixed_by(set("music", r#"'{"prompt":"soft keys","model":"local/bed"}'"#)),
            // Shortening a scene would cut what is said in it.
            ("late_first_cut", _) if self.record.iter().any(|record| !record.words_in(scene).is_empty()) => {
                finding.fixed_by(set(&format!("{}.motion", scene.id), r#"'{"type":"punch-in","at_s":2}'"#))
            }
            ("late_first_cut", _) => finding.fixed_by(set(&format!("{}.duration_s", scene.id), "3")),
            ("black", None) => finding.fixed_by(set(&format!("{}.color", scene.id), "COLOUR")),
            _ => finding.fixed_by(set(&format!("{}.vo_text", scene.id), "'A SHORT LINE'")),
        }
    }
}

fn dead_air(levels: &Levels) -> Vec<Finding> {
    if levels.lufs < SILENCE_LUFS {
        return vec![advise("no_sound", levels.lufs, "the video is silent".into())];
    }
    let quiet =
        sound::runs(levels.envelope.iter().map(|level| f64::from(*level) < levels.lufs - DEAD_AIR_LU), HOP_S, 0.0);
    let findings = lasting(&quiet, 0.0).filter_map(|(start, length)| {
        Some(graded("dead_air", length, DEAD_AIR_S, format!("nothing is heard for {length:.1} s"))?.at(start))
    });
    findings.collect()
}

/// Over each scene's captions together, since one short page says little.
fn caption_speed(record: &CutRecord) -> Vec<Finding> {
    let of_scene = |scene: &SceneRecord| {
        let pages: Vec<_> = record.pages.iter().filter(|page| scene.holds(page.start_s() + 0.001)).collect();
        let weights = pages
            .iter()
            .flat_map(|page| words::split(&page.text))
            .map(|word| if word.starts_with(words::is_unspaced) { 0.5 } else { 1.0 });
        let (count, shown_s) =
            (weights.sum::<f64>(), pages.iter().map(|page| page.end_s() - page.start_s()).sum::<f64>());
        let rate = (count >= 4.0).then_some(count / shown_s)?;
        Some(
            graded(
                "captions_too_fast",
                rate,
                CAPTION_WORDS_PER_SECOND,
                format!("captions run at {rate:.1} words a second"),
            )?
            .at(pages[0].start_s()),
        )
    };
    record.scenes.iter().filter_map(of_scene).collect()
}

/// The finding for a scene whose picture the judge does not find suited to its words.
pub fn mismatch(
    project: &Id,
    scene: &SceneRecord,
    slot: &Id,
    relevance: f64,
    notes: Option<String>,
) -> Option<Finding> {
    let message = format!("the picture suits the narration {relevance} of 10: {}", notes.unwrap_or_default());
    let finding =
        if relevance < 5.0 { fail("off_topic", relevance, message) } else { advise("off_topic", relevance, message) };
    let fix = format!("ralphy scenario set {project} {}.image.prompt 'A BETTER PROMPT'", scene.id);
    (relevance < 7.0).then(|| finding.in_scene(&scene.id).in_slot(slot).at(scene.start_s).fixed_by(fix))
}
