//! A video's rhythm in figures, and how ours compares with a reference's.

use serde::Serialize;

use super::analyze;
use crate::clock::rounded;
use crate::error::Result;
use crate::gates::cut::Cut;
use crate::id::Id;
use crate::media::words::Word;
use crate::progress::Progress;
use crate::workspace::refs::Shelved;
use crate::workspace::{Finding, Severity};

/// Two cuts this close fall on the same beat.
const SAME_BEAT_S: f64 = 0.25;
/// Beyond this factor either way, a difference is worth a word.
const NOTABLE: f64 = 1.5;

#[derive(Serialize)]
pub struct Pacing {
    pub duration_s: f64,
    pub shot_count: usize,
    pub cuts_per_minute: f64,
    pub median_shot_s: f64,
    pub first_shot_s: f64,
    pub words_per_second: Option<f64>,
    #[serde(skip)]
    cuts: Vec<f64>,
}

impl Pacing {
    fn new(cuts: Vec<f64>, duration_s: f64, words: Option<&[Word]>) -> Self {
        let edges = [&[0.0], &cuts[..], &[duration_s]].concat();
        let mut lengths: Vec<f64> = edges.windows(2).map(|pair| pair[1] - pair[0]).collect();
        lengths.sort_by(f64::total_cmp);
        Self {
            duration_s,
            shot_count: lengths.len(),
            cuts_per_minute: rounded(cuts.len() as f64 * 60.0 / duration_s),
            median_shot_s: rounded((lengths[cuts.len() / 2] + lengths[lengths.len() / 2]) / 2.0),
            first_shot_s: rounded(edges[1]),
            words_per_second: words.map(|words| rounded(words.len() as f64 / duration_s)),
            cuts,
        }
    }

    /// Of a reference that has been measured.
    pub fn of(reference: &Shelved) -> Result<Self> {
        let (record, (_, media)) = (&reference.record, reference.playable()?);
        let analysis =
            record.analysis.as_ref().filter(|_| media.video.is_some()).ok_or_else(|| reference.wrong_kind())?;
        let cuts = analysis.shots.iter().skip(1).map(|shot| shot.start_s).collect();
        Ok(Self::new(cuts, media.duration_s, record.transcript.as_ref().map(|transcript| &*transcript.words)))
    }

    /// What is seen, and besides that each change of scene: a draft's cards can look too alike to tell apart.
    fn of_cut(cut: &Cut, progress: &Progress) -> Result<Self> {
        let seen = analyze::shots(cut.path, &cut.info, None, progress)?;
        let is_seen =
            |start_s: &f64| seen.iter().any(|shot| (shot.start_s - start_s).abs() <= shot.transition_s + 0.09);
        let planned = cut.record.iter().flat_map(|record| &record.scenes).map(|scene| scene.start_s);
        let unseen = planned.filter(|start_s| !is_seen(start_s));
        let mut cuts: Vec<f64> = seen.iter().skip(1).map(|shot| shot.start_s).chain(unseen).collect();
        cuts.sort_by(f64::total_cmp);
        Ok(Self::new(cuts, cut.info.duration_s, cut.record.as_ref().map(|record| &*record.words)))
    }

    fn measures(&self) -> [(&'static str, &'static str, Option<f64>); 6] {
        [
            ("duration_s", "length in seconds", Some(self.duration_s)),
            ("shot_count", "", Some(self.shot_count as f64)),
            ("cuts_per_minute", "number of cuts a minute", Some(self.cuts_per_minute)),
            ("median_shot_s", "", Some(self.median_shot_s)),
            ("first_shot_s", "first shot in seconds", Some(self.first_shot_s)),
            ("words_per_second", "number of words a second", self.words_per_second),
        ]
    }
}

#[derive(Serialize)]
pub struct Comparison {
    reference: Id,
    /// The share of both videos' cuts that the other has on the same beat.
    rhythm_match: f64,
    pacing: Vec<Measure>,
}

#[derive(Serialize)]
struct Measure {
    measure: &'static str,
    ours: Option<f64>,
    theirs: Option<f64>,
}

/// Pacing is taste, so the findings are advice.
pub fn compare(cut: &Cut, reference: &Shelved, progress: &Progress) -> Result<(Comparison, Vec<Finding>)> {
    let (theirs, ours) = (Pacing::of(reference)?, Pacing::of_cut(cut, progress)?);
    let shared = |own: &[f64], other: &[f64]| {
        own.iter().filter(|at| other.iter().any(|beat| (beat - *at).abs() <= SAME_BEAT_S)).count()
    };
    let (matched, all) =
        (shared(&ours.cuts, &theirs.cuts) + shared(&theirs.cuts, &ours.cuts), ours.cuts.len() + theirs.cuts.len());
    let (mut pacing, mut findings) = (Vec::new(), Vec::new());
    for ((measure, name, ours), (.., theirs)) in ours.measures().into_iter().zip(theirs.measures()) {
        pacing.push(Measure { measure, ours, theirs });
        let Some((ours, theirs)) =
            ours.zip(theirs).filter(|(a, b)| !name.is_empty() && a.max(*b) > NOTABLE * a.min(*b))
        else {
            continue;
        };
        findings.push(Finding {
            code: format!("unlike_{}", measure.trim_end_matches("_s")),
            severity: Severity::Advice,
            measured: ours,
            message: format!("the {name} is {ours:.1}, against the reference's {theirs:.1}"),
            fix: format!("ralphy ref show {}", reference.id),
            ..Finding::default()
        });
    }
    let rhythm_match = if all == 0 { 1.0 } else { rounded(matched as f64 / all as f64) };
    Ok((Comparison { reference: reference.id.clone(), rhythm_match, pacing }, findings))
}
