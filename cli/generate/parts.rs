//! Long audio is transcribed in parts. Each is logged with its words, so a later part's failure loses none of them.

use std::path::PathBuf;

use serde_json::json;

use super::work::{Order, take_file};
use crate::calls::Leg;
use crate::error::Result;
use crate::media::words::Word;
use crate::providers::Call;
use crate::textfile;
use crate::workspace::{Job, Row, disk};

fn span_s(call: &Call) -> [f64; 2] {
    call.inputs.iter().find_map(|input| input.span.as_ref()).map_or([0.0; 2], |span| [span.start, span.end])
}

/// Timed from the start of the whole.
fn words(job: &Job, leg: Leg) -> Result<Vec<Word>> {
    let words: Vec<Word> = textfile::read_json(&leg.file(job))?;
    Ok(words.iter().map(|word| word.delayed(span_s(leg.call)[0])).collect())
}

pub(super) fn with_words(job: &Job, leg: Leg, mut row: Row) -> Result<Row> {
    (row.output["span_s"], row.output["words"]) = (json!(span_s(leg.call)), json!(words(job, leg)?));
    Ok(row)
}

/// Leaves out the parts that were bought for an earlier try at this request, which gave no take.
pub(super) fn skip_bought(job: &Job, order: &mut Order) -> Result<()> {
    let (Some(key), 2..) = (&job.card.request_key, order.parts.len()) else { return Ok(()) };
    let offsets = job.project.manifest()?.parts.remove(key).unwrap_or_default();
    let bought = offsets.into_iter().map(|offset| job.project.row_at(offset)).collect::<Result<Vec<_>>>()?;
    while let [(_, call), _, ..] = &order.parts[..] {
        let is_same =
            |row: &&Row| row.model.as_ref() == Some(&call.model) && row.output["span_s"] == json!(span_s(call));
        let Some(words) = bought.iter().find(is_same).and_then(Row::words) else { break };
        order.heard.extend(words);
        order.parts.remove(0);
    }
    Ok(())
}

/// The file of the whole transcript, unless one call's reply is just that.
pub(super) fn join(job: &Job, order: &Order) -> Result<Option<PathBuf>> {
    if span_s(order.main()?.call)[0] == 0.0 {
        return Ok(None);
    }
    let (mut all, file) = (order.heard.clone(), job.file(&take_file()));
    for leg in order.part_legs() {
        all.extend(words(job, leg)?);
    }
    disk::fill(&file, serde_json::to_vec(&all)?).map(|()| Some(file))
}
