//! Commits an edit's result, with the captions that go with it.

use serde::Serialize;
use serde_json::{Value, json};

use super::input::Input;
use super::speech::{self, Speech};
use super::{Bench, Made, Order, Piece};
use crate::error::{Error, Result};
use crate::generate::{self, Outcome};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words::Word;
use crate::media::{MediaInfo, inspect};
use crate::scenario::Kind;
use crate::workspace::{Event, Origin, Row, Take, disk};

/// A local model's take costs nothing, goes to no judge, and is never too short for its scene.
const MAKER: &str = "local/edit";

#[derive(Serialize)]
pub struct Edited {
    #[serde(flatten)]
    outcome: Outcome,
    format: String,
    bytes: u64,
    #[serde(flatten)]
    details: Value,
    /// The slot that holds the result's timed words.
    #[serde(skip_serializing_if = "Option::is_none")]
    captions: Option<Id>,
}

impl Bench<'_> {
    pub(super) fn keep(&self, order: Order, made: Made) -> Result<Edited> {
        let Made { file, info, pieces, suffix, details } = made;
        let stem = &self.source().stem;
        let slot =
            order.slot.unwrap_or_else(|| suffix.map_or(stem.clone(), |suffix| Id::slug(&format!("{stem}-{suffix}"))));
        let kind = self.kind_in(&slot, &info)?;
        let retimed = pieces.iter().any(|piece| piece.span != Piece::WHOLE.span || piece.speed != 1.0);
        let heard =
            |index| pieces.iter().any(|piece| piece.input == index).then(|| self.speech(index, retimed).transpose());
        let spoken =
            (0..self.inputs.len()).map(|index| heard(index).flatten().transpose()).collect::<Result<Vec<_>>>()?;
        let words = spoken.iter().any(Option::is_some).then(|| speech::retime(&spoken, &pieces));

        let inputs: Value = self.inputs.iter().chain(&self.captions).map(Input::logged).collect();
        let input = json!({ "edit": order.verb, "source": self.source().name(), "inputs": inputs, "parameters": order.parameters });
        let mut output = details.clone();
        words.iter().for_each(|words| output["words"] = json!(words));
        let (bytes, format) = (fs_err::metadata(&file)?.len(), info.format.clone());
        let media = MediaInfo { generated: self.holds_generated_material(), ..info };
        let row = Row { input: input.clone(), output, note: order.note, ..row(&slot, kind, media) };
        let replaced = self.source().take.as_ref().filter(|(own, _)| *own == slot);
        let outcome = generate::adopt(self.context, self.project, &slot, &file, self.succeeding(replaced, row)?)?;

        let read_from = spoken[0].as_ref().and_then(|Speech { captions, .. }| captions.as_ref());
        let wanted = kind == Kind::Video
            || self.captions.is_some()
            || spoken.iter().flatten().any(|speech| speech.captions.is_some());
        let captions = words
            .filter(|_| wanted)
            .map(|words| self.keep_captions(&outcome, &words, read_from.filter(|_| replaced.is_some()), input))
            .transpose()?;
        Ok(Edited { outcome, format, bytes, details, captions })
    }

    /// What the slot is for, which the result must suit.
    fn kind_in(&self, slot: &Id, info: &MediaInfo) -> Result<Kind> {
        let planned = self.survey.as_ref().and_then(|survey| survey.plan.want(slot)?.kind);
        let Some(kind) = planned.or(self.manifest.slots.get(slot).map(|held| held.kind)) else {
            return Ok(info.kind());
        };
        let message = format!("`{slot}` is for {kind}, and the result is {}", info.kind());
        info.serves_as(kind)
            .then_some(kind)
            .ok_or_else(|| Error::input("wrong_kind", message).hint("name another slot with --slot"))
    }

    /// An edit in place answers the request that its source did. So `make` keeps it while the
    /// scenario asks the same, and it goes stale when the scenario asks for something else.
    fn succeeding(&self, replaced: Option<&(Id, Take)>, row: Row) -> Result<Row> {
        let Some((slot, take)) = replaced.filter(|(_, take)| take.origin != Origin::Hand) else { return Ok(row) };
        let asked = |manifest| self.survey.as_ref()?.key(manifest, slot);
        // Captions are asked of a take, so their key changes with it.
        let now = self.project.manifest()?;
        let key: Option<Hash> = match asked(&self.manifest) {
            Some(key) if take.answers(&key) => asked(&now),
            _ => take.keys.last().or(take.request_key.as_ref()).cloned(),
        };
        Ok(Row { origin: if key.is_some() { Origin::File } else { Origin::Hand }, key, ..row })
    }

    fn keep_captions(
        &self,
        of: &Outcome,
        words: &[Word],
        replaced: Option<&(Id, Take)>,
        mut input: Value,
    ) -> Result<Id> {
        let slot = replaced.map_or_else(|| speech::captions_slot(&of.slot), |(slot, _)| slot.clone());
        let file = self.scratch.path("captions");
        disk::fill(&file, serde_json::to_vec(words)?)?;
        let info = inspect(&file, Some(Kind::Captions))?.info;
        input["captions_of"] = json!(self.project.manifest()?.take(&self.project.id, &of.slot, of.take)?.hash);
        let row = self.succeeding(replaced, Row { input, ..row(&slot, self.kind_in(&slot, &info)?, info) })?;
        generate::adopt(self.context, self.project, &slot, &file, row).map(|_| slot)
    }
}

fn row(slot: &Id, kind: Kind, media: MediaInfo) -> Row {
    let (model, kind) = (Some(MAKER.into()), Some(kind.to_string()));
    Row { model, kind, media: Some(media), origin: Origin::Hand, ..Row::about(Event::Add, slot, None) }
}
