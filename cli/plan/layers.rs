//! Titles and overlays, placed in time.

use std::ops::Range;

use serde::Serialize;

use super::timeline::Builder;
use super::{Asset, Canvas};
use crate::error::{Error, Result, nearest};
use crate::media::{Area, even, words};
use crate::scenario::{Animation, Color, Overlay, Paint, Position};
use crate::text::{Align, Look, Marks, Text, Typeface};

pub(super) const ACCENT: Color = Color::rgb(0xffd60a);
const PLATE: Color = Color::rgb(0x111114).alpha(215);
const OUTLINE: Color = Color::rgb(0x0c0c10);
const SHADOW: Color = Color::BLACK.alpha(170);
const ANIMATION_S: f64 = 0.25;

/// The frames of a scene or of the whole cut, and the start of its fields' paths.
pub(super) struct Stretch {
    pub place: String,
    pub frames: Range<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lettering {
    pub text: Text,
    pub look: Look,
    /// Each holds from its frame, counted from the layer's start, until the next.
    pub states: Vec<(i64, Marks)>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Content {
    Text(Lettering),
    Media { asset: Asset, size: (u32, u32), radius: f64, border: Option<Color>, shadow: Option<Color> },
    Progress { size: (u32, u32), color: Color },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Layer {
    /// Its path in the scenario.
    #[serde(skip)]
    pub place: String,
    pub frames: Range<i64>,
    pub content: Content,
    pub position: Position,
    pub enter: Animation,
    pub exit: Animation,
    pub animation_frames: i64,
    pub opacity: f64,
}

impl Layer {
    /// Where the scenario puts content of this size.
    pub fn asked_area(&self, canvas: &Canvas, width: f64, height: f64) -> Area {
        match self.position {
            // The safe zone is lopsided, and what is centred must be centred on the frame.
            Position::Aligned(alignment @ [0.5, _]) => canvas.column().align(width, height, alignment),
            Position::Aligned(alignment) => canvas.safe.align(width, height, alignment),
            Position::Centered([x, y]) => Area {
                x: x * f64::from(canvas.width) - width / 2.0,
                y: y * f64::from(canvas.height) - height / 2.0,
                width,
                height,
            },
        }
    }

    /// As [`Self::asked_area`], with text moved into the safe zone.
    pub fn area(&self, canvas: &Canvas, width: f64, height: f64) -> Area {
        let (asked, safe) = (self.asked_area(canvas, width, height), canvas.safe);
        if !matches!(self.content, Content::Text(_)) {
            return asked;
        }
        Area {
            x: asked.x.min(safe.right() - width).max(safe.x),
            y: asked.y.min(safe.bottom() - height).max(safe.y),
            ..asked
        }
    }

    /// The layer as the given frames see it, counted from their start. Whatever cannot show in
    /// them is left out, so that it is no part of their cache key.
    pub fn within(&self, view: &Range<i64>) -> Option<Self> {
        if self.frames.start >= view.end || self.frames.end <= view.start {
            return None;
        }
        let mut layer = self.clone();
        let timed = match &self.content {
            Content::Text(_) => false,
            Content::Media { asset, .. } => asset.info.video.is_some(),
            Content::Progress { .. } => true,
        };
        if !timed {
            let reach = self.animation_frames + 1;
            layer.frames = self.frames.start.max(view.start - reach)..self.frames.end.min(view.end + reach);
        }
        if let Content::Text(lettering) = &mut layer.content {
            lettering.states.retain(|(from, _)| self.frames.start + from < view.end);
            let passed = lettering.states.iter().rposition(|(from, _)| self.frames.start + from <= view.start);
            lettering.states.drain(..passed.unwrap_or(0));
            lettering
                .states
                .iter_mut()
                .for_each(|(from, _)| *from = (self.frames.start + *from - layer.frames.start).max(0));
        }
        layer.frames = layer.frames.start - view.start..layer.frames.end - view.start;
        Some(layer)
    }
}

/// Sets layers one under another, and aligns them together as the first was alone.
fn stack(layers: &mut [Layer], canvas: &Canvas) {
    let (gap, safe) = (56.0 * canvas.unit, canvas.safe);
    // Text is not shaped here, so each line gets a box by a generous guess and shrinks into it if it must.
    let reserve = |layer: &mut Layer| match &mut layer.content {
        Content::Text(Lettering { text, look, .. }) => {
            let letters_a_line = text.max_width / (0.62 * text.size);
            let lines = text.text.lines().map(|line| (line.chars().count() as f32 / letters_a_line).ceil().max(1.0));
            text.max_height = lines.sum::<f32>().min(2.0) * 1.3 * text.size;
            f64::from(text.max_height + 2.0 * look.padding(text.size).1)
        }
        Content::Media { size, .. } | Content::Progress { size, .. } => size.1.into(),
    };
    let heights: Vec<f64> = layers.iter_mut().map(reserve).collect();
    let Position::Aligned([_, down]) = layers[0].position else { return };
    let mut top = safe.y + down * (safe.height - heights.iter().map(|height| height + gap).sum::<f64>() + gap);
    for (layer, height) in layers.iter_mut().zip(heights) {
        layer.position = Position::Centered([0.5, (top + height / 2.0) / f64::from(canvas.height)]);
        top += height + gap;
    }
}

/// The box, outline and shadow that were asked for, else those of `usual`.
pub(super) fn look(color: Option<Color>, [plate, outline, shadow]: [Option<Paint>; 3], usual: [bool; 3]) -> Look {
    let plate = plate.unwrap_or(Paint::Switch(usual[0])).or(PLATE);
    // A box sets the letters off well enough alone.
    let [outline, shadow] = [(outline, usual[1], OUTLINE), (shadow, usual[2], SHADOW)]
        .map(|(asked, usual, color)| asked.unwrap_or(Paint::Switch(usual && plate.is_none())).or(color));
    Look {
        color: color.unwrap_or(plate.map_or(Color::WHITE, Color::contrasting)),
        outline,
        shadow,
        plate,
        radius: None,
    }
}

impl Builder<'_> {
    pub(super) fn typeface(&mut self, font: &Option<String>, usual: Typeface) -> Typeface {
        let Some(font) = font else { return usual };
        match self.situation.plan.fonts.get(font) {
            Some(slot) => self.use_slot(slot).map_or(usual, |take| Typeface::File(take.hash.clone())),
            None => Typeface::Family(font.clone()),
        }
    }

    /// The frame that is `offset_s` after the stretch's start, or after `phrase` is said in it.
    pub(super) fn moment(&self, stretch: &Stretch, phrase: Option<&str>, offset_s: Option<f64>) -> Result<i64> {
        let (canvas, frames) = (self.timeline.canvas, &stretch.frames);
        let mut frame = frames.start;
        if let Some(phrase) = phrase {
            let cuts = self.cuts();
            let said: Vec<_> = self
                .timeline
                .words
                .iter()
                .filter(|word| frames.contains(&canvas.frame_at(word.start_s(), &cuts)))
                .collect();
            let bare: Vec<String> = said.iter().map(|word| words::bare(&word.text)).collect();
            let wanted: Vec<String> = words::split(phrase).into_iter().map(words::bare).collect();
            let found = bare.windows(wanted.len().max(1)).position(|run| run == wanted);
            // Until a top-level narration or the captions are timed, no one knows which scene a word falls in.
            let plan = self.situation.plan;
            if found.is_none()
                && self.provisional
                && (plan.scenario.voiceover.is_some() || plan.transcripts().next().is_some() || said.is_empty())
            {
                return Ok(frame);
            }
            let found = found.ok_or_else(|| {
                let meant = nearest(phrase, bare.iter().map(String::as_str));
                Error::input("bad_field", format!("`{phrase}` is not said there")).hint(
                    meant.map_or("use a word of the narration".into(), |meant| format!("did you mean `{meant}`?")),
                )
            })?;
            frame = canvas.frame_at(said[found].start_s(), &cuts);
        }
        frame = (frame + canvas.frames(offset_s.unwrap_or(0.0))).max(frames.start);
        if frame >= frames.end && !self.provisional {
            let length_s = canvas.seconds(frames.end - frames.start);
            return Err(Error::input("bad_field", format!("it would start after the end, at {length_s:.2} s"))
                .hint("start it earlier"));
        }
        Ok(frame.min(frames.end - 1))
    }

    pub(super) fn lay_overlays(&mut self) -> Result<()> {
        let scenario = &self.situation.plan.scenario;
        let mut all = Vec::new();
        let stretches: Vec<_> = self
            .scenes()
            .into_iter()
            .map(|(scene, stretch)| (&scene.overlays, scene.title.as_ref(), stretch))
            .collect();
        let whole = [(&scenario.overlays, None, self.whole())];
        for (overlays, title, stretch) in stretches.iter().chain(&whole) {
            let listed =
                overlays.iter().enumerate().map(|(index, overlay)| (overlay, format!("overlays[{index}]"), false));
            all.extend(listed.chain(title.map(|title| (title, "title".into(), true))).map(|entry| (entry, stretch)));
        }
        let mut cards = Vec::new();
        for ((overlay, field, is_title), stretch) in all {
            let place = format!("{}{field}", stretch.place);
            let layer = self.layer(overlay, stretch, is_title).map_err(|error| error.at(&place))?;
            cards.extend(
                layer.iter().filter(|_| overlay.stacked).map(|_| (stretch.frames.start, self.timeline.layers.len())),
            );
            self.timeline.layers.extend(layer.map(|layer| Layer { place, ..layer }));
        }
        for card in cards.chunk_by(|a, b| a.0 == b.0) {
            stack(&mut self.timeline.layers[card[0].1..=card[card.len() - 1].1], &self.timeline.canvas);
        }
        Ok(())
    }

    fn layer(&mut self, overlay: &Overlay, stretch: &Stretch, is_title: bool) -> Result<Option<Layer>> {
        let canvas = self.timeline.canvas;
        let start = self.moment(stretch, overlay.word.as_deref(), overlay.start_s)?;
        let end = overlay
            .duration_s
            .map_or(stretch.frames.end, |seconds| (start + canvas.frames(seconds).max(1)).min(stretch.frames.end));
        let Some(content) = self.content(overlay, is_title)? else { return Ok(None) };
        let (usual_position, usual_entrance) = match &content {
            Content::Text(_) => ([0.5, if is_title { 0.04 } else { 0.5 }], Animation::Pop),
            Content::Media { .. } => ([1.0, 0.0], Animation::Fade),
            Content::Progress { .. } => ([0.5, 0.0], Animation::None),
        };
        // The first frame is the video's cover, and a cut needs no fade to hide it.
        let enter = overlay.enter.unwrap_or(if start == 0 { Animation::None } else { usual_entrance });
        let exit = overlay.exit.unwrap_or(if end == stretch.frames.end { Animation::None } else { Animation::Fade });
        Ok(Some(Layer {
            place: String::new(),
            frames: start..end,
            content,
            position: overlay.position.unwrap_or(Position::Aligned(usual_position)),
            enter,
            exit,
            animation_frames: canvas.frames(ANIMATION_S).min((end - start) / 3),
            opacity: overlay.opacity.unwrap_or(1.0),
        }))
    }

    fn content(&mut self, overlay: &Overlay, is_title: bool) -> Result<Option<Content>> {
        let canvas = self.timeline.canvas;
        let pixels = |length: Option<f64>, usual: f64| length.unwrap_or(usual) * canvas.unit;
        let asked_width = overlay.width.map(|share| share * 1080.0 * canvas.unit);
        if let Some(text) = &overlay.text {
            let mut look = look(overlay.color, [overlay.r#box, overlay.outline, overlay.shadow], [false, true, true]);
            look.radius = overlay.radius.map(|radius| (radius * canvas.unit) as f32);
            let size = pixels(overlay.size, if is_title { 104.0 } else { 72.0 }) as f32;
            let (column, (across, down)) = (canvas.column(), look.padding(size));
            let text = Text {
                text: Text::breakable(&overlay.case.map_or(text.clone(), |case| case.apply(text))),
                typeface: self.typeface(&overlay.font, Typeface::Bold),
                size,
                max_width: (asked_width.unwrap_or(f64::MAX).min(column.width) as f32 - 2.0 * across).max(size / 2.0),
                max_height: column.height as f32 * if is_title { 0.4 } else { 1.0 } - 2.0 * down,
                max_lines: if is_title { 3 } else { 12 },
                align: Align::Center,
            };
            return Ok(Some(Content::Text(Lettering { text, look, states: vec![(0, Marks::default())] })));
        }
        let Some(source) = overlay.image.as_ref().or(overlay.video.as_ref()) else {
            let size = (even(asked_width.unwrap_or(canvas.column().width)), even(pixels(overlay.size, 14.0)));
            return Ok(Some(Content::Progress { size, color: overlay.color.unwrap_or(ACCENT) }));
        };
        Ok(self.asset(source, true)?.map(|asset| {
            // A picture with its own transparency is a logo or a sticker, and needs no frame.
            let inset = !asset.info.alpha;
            let side = pixels(None, if inset { 520.0 } else { 240.0 });
            let width = asked_width.unwrap_or(side * asset.info.ratio().sqrt().min(asset.info.ratio()).min(1.4));
            let width =
                width.min(overlay.height.map_or(f64::MAX, |share| share * 1080.0 * canvas.unit * asset.info.ratio()));
            let size = (even(width), even((width / asset.info.ratio()).min(4.0 * f64::from(canvas.height))));
            let framed = inset && asset.info.video.is_some();
            let border = overlay.outline.unwrap_or(Paint::Switch(framed)).or(Color::WHITE);
            let shadow = overlay.shadow.unwrap_or(Paint::Switch(framed)).or(SHADOW.alpha(120));
            Content::Media {
                asset,
                size,
                radius: pixels(overlay.radius, if framed { 28.0 } else { 0.0 }),
                border,
                shadow,
            }
        }))
    }
}
