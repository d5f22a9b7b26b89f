//! Takes the pauses out of speech.

use std::ops::Range;

use serde_json::json;

use super::recode::{Recode, steady_rate};
use super::{Bench, Made, Piece, footage};
use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::media::sound::{self, HOP_S};

#[derive(Clone, Copy)]
pub struct Pauses {
    /// Shorter ones stay as they are.
    pub shortest_s: f64,
    /// What stays of a pause on each side of it.
    pub margin_s: f64,
    pub threshold_db: Option<f64>,
}

/// Above the room's noise and well under the speech, at whatever level both were recorded.
fn threshold(envelope: &[f32]) -> f32 {
    let mut levels = envelope.to_vec();
    levels.sort_by(f32::total_cmp);
    let level = |share: f64| levels.get((levels.len() as f64 * share) as usize).copied().unwrap_or(0.0);
    // Digital silence, as at the start of a recording, says nothing of the room.
    let first_live = levels.partition_point(|level| *level < -100.0) as f64 / levels.len().max(1) as f64;
    let (noise, speech) = (level(if first_live < 0.1 { first_live + 0.05 } else { 0.05 }), level(0.99));
    (speech - 35.0).max(noise + 8.0).min(speech - 12.0).max(-70.0)
}

/// The stretches to keep, widened to whole steps of which there are `rate` a second.
fn kept(mut heard: Vec<Range<f64>>, pauses: Pauses, duration_s: f64, rate: f64) -> Vec<Range<f64>> {
    heard.retain(|span| span.start < duration_s);
    heard.sort_by(|a, b| a.start.total_cmp(&b.start));
    let (mut kept, mut heard_until) = (Vec::<Range<f64>>::new(), 0.0_f64);
    for span in heard {
        let start = ((span.start - pauses.margin_s) * rate).floor().max(0.0) / rate;
        let end = (((span.end + pauses.margin_s) * rate).ceil() / rate).min(duration_s);
        let is_short = span.start - heard_until < pauses.shortest_s;
        match kept.last_mut() {
            Some(last) if is_short || start <= last.end => last.end = last.end.max(end),
            _ => kept.push(if is_short { 0.0 } else { start }..end),
        }
        heard_until = heard_until.max(span.end);
    }
    if let Some(last) = kept.last_mut().filter(|_| duration_s - heard_until < pauses.shortest_s) {
        last.end = duration_s;
    }
    kept
}

/// Cuts only where it is quiet and no known word is being said.
pub fn cut(bench: &Bench, pauses: Pauses) -> Result<Made> {
    let (source, decoded) = (bench.source(), bench.decode(&[0])?);
    let envelope = decoded[&0].envelope(None)?;
    let floor = pauses.threshold_db.map_or_else(|| threshold(&envelope), |level| level as f32);
    let mut heard = sound::runs(envelope.iter().map(|level| *level > floor), HOP_S, 0.0);
    if heard.is_empty() {
        let silent =
            Error::input("silent", format!("none of it is louder than {floor:.0} dB, so nothing would be left"));
        return Err(source.blame(silent).hint("lower --threshold-db, or use another take"));
    }
    heard.extend(
        bench.speech(0, false)?.iter().flat_map(|speech| &speech.words).map(|word| word.start_s()..word.end_s()),
    );
    let clip = source.has_picture()?.then(|| source.info()).transpose()?;
    let (duration_s, rate) =
        clip.map_or((decoded[&0].seconds(), 1.0 / HOP_S), |info| (info.plays_s(), steady_rate(info).into()));
    let mut spans = kept(heard, pauses, duration_s, rate);
    // All that is heard lies in the encoder's padding.
    spans.extend(spans.is_empty().then_some(0.0..duration_s));
    let edges = [spans[0].start > 0.0, spans[spans.len() - 1].end < duration_s];
    let cuts = spans.len() - 1 + edges.into_iter().filter(|cut| *cut).count();
    let pieces: Vec<Piece> = spans.into_iter().map(|span| Piece::of(0, span)).collect();
    let made = match clip {
        Some(_) => footage::spliced(bench, Recode::new(bench, pieces)?, &decoded)?,
        None => bench.splice(&decoded, &pieces)?,
    };
    let removed_s = rounded((duration_s - made.info.duration_s).max(0.0));
    Ok(Made { details: json!({ "pauses_cut": cuts, "removed_s": removed_s, "threshold_db": floor.round() }), ..made })
}
