//! Paints text that has been set: plate, shadow, outline, then the letters.

use std::ops::Range;

use resvg::tiny_skia::{FillRule, LineJoin, Mask, PathBuilder, Pixmap, PixmapPaint, Rect, Stroke, Transform};
use serde::Serialize;

use super::block::{Block, Glyph, Ink};
use super::canvas::{self, blur, solid};
use crate::media::{even, still};
use crate::scenario::Color;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Look {
    pub color: Color,
    pub outline: Option<Color>,
    pub shadow: Option<Color>,
    /// A box behind the text.
    pub plate: Option<Color>,
    pub radius: Option<f32>,
}

impl Look {
    pub fn plain(color: Color) -> Self {
        Self { color, outline: None, shadow: None, plate: None, radius: None }
    }

    /// How far the plate, or else the outline, reaches past text of `size`, across and down.
    pub fn padding(&self, size: f32) -> (f32, f32) {
        if self.plate.is_some() { (size * 0.42, size * 0.2) } else { (size * 0.16, 0.0) }
    }
}

/// What changes from one moment of a caption to the next. Ranges are bytes of the text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Marks {
    /// The last one that covers a letter gives its colour.
    pub tints: Vec<(Range<usize>, Color)>,
    pub pill: Option<(Range<usize>, Color)>,
    /// Letters from here on are not yet shown.
    pub hidden_from: Option<usize>,
}

impl Marks {
    fn shows(&self, glyph: &Glyph) -> bool {
        self.hidden_from.is_none_or(|hidden| glyph.source.start < hidden)
    }
}

impl Block {
    /// The room around the text in a painting, for its shadow and plate.
    pub fn margin(&self) -> f32 {
        (self.size * 0.5).ceil()
    }

    fn shift(&self) -> Transform {
        Transform::from_translate(self.margin(), self.margin())
    }

    pub fn paint(&self, look: &Look, marks: &Marks) -> Pixmap {
        self.letter(self.backdrop(look, marks), look, marks)
    }

    /// All that lies under the letters. Of `marks`, only `hidden_from` changes it.
    pub fn backdrop(&self, look: &Look, marks: &Marks) -> Pixmap {
        let side = |length: f32| even(f64::from(length + 2.0 * self.margin() + 1.0));
        let mut pixmap = canvas::blank(side(self.width), side(self.height));
        if let Some(plate) = look.plate {
            let (across, down) = look.padding(self.size);
            let area = Rect::from_xywh(-across, -down, self.width + 2.0 * across, self.height + 2.0 * down);
            let area = area.and_then(|area| area.transform(self.shift()));
            canvas::fill_rounded(&mut pixmap, area, look.radius.unwrap_or(self.size * 0.3), plate);
        }
        if look.outline.is_none() && look.shadow.is_none() {
            return pixmap;
        }
        let mut letters = PathBuilder::new();
        for glyph in self.glyphs.iter().filter(|glyph| marks.shows(glyph)) {
            if let Ink::Outline(path, _) = &glyph.ink {
                letters.push_path(path);
            }
        }
        let (Some(letters), Some(mut shape)) = (letters.finish(), Mask::new(pixmap.width(), pixmap.height())) else {
            return pixmap;
        };
        // With no outline, the shadow alone must set the letters off, so it is cast by thicker ones.
        let edge = letters.stroke(&rounded_stroke(self.size * if look.outline.is_some() { 0.17 } else { 0.1 }), 1.0);
        for path in edge.iter().chain([&letters]) {
            shape.fill_path(path, FillRule::Winding, true, self.shift());
        }
        let width = pixmap.width() as usize;
        if let Some(shadow) = look.shadow {
            let mut soft = shape.data().to_vec();
            blur(&mut soft, width, (self.size * 0.09).ceil() as usize);
            soft.rotate_right(width * (self.size * 0.05).round() as usize);
            canvas::fill_coverage(&mut pixmap, &soft, shadow);
        }
        if let Some(outline) = look.outline {
            canvas::fill_coverage(&mut pixmap, shape.data(), outline);
        }
        pixmap
    }

    pub fn letter(&self, mut pixmap: Pixmap, look: &Look, marks: &Marks) -> Pixmap {
        if let Some((word, color)) = &marks.pill {
            let cells: Vec<Rect> =
                self.glyphs.iter().filter(|glyph| word.contains(&glyph.source.start)).map(|glyph| glyph.cell).collect();
            for line in cells.chunk_by(|a, b| a.top() == b.top()) {
                let (left, right) =
                    line.iter().fold((f32::MAX, f32::MIN), |(l, r), cell| (l.min(cell.left()), r.max(cell.right())));
                let (across, inset) = (self.size * 0.14, self.size * 0.01);
                let area =
                    Rect::from_ltrb(left - across, line[0].top() + inset, right + across, line[0].bottom() - inset);
                canvas::fill_rounded(
                    &mut pixmap,
                    area.and_then(|area| area.transform(self.shift())),
                    self.size * 0.22,
                    *color,
                );
            }
        }
        for glyph in self.glyphs.iter().filter(|glyph| marks.shows(glyph)) {
            match &glyph.ink {
                Ink::Outline(path, thickening) => {
                    let tint = marks.tints.iter().rfind(|(range, _)| range.contains(&glyph.source.start));
                    let paint = solid(tint.map_or(look.color, |(_, color)| *color));
                    pixmap.fill_path(path, &paint, FillRule::Winding, self.shift(), None);
                    if *thickening > 0.0 {
                        pixmap.stroke_path(path, &paint, &rounded_stroke(*thickening), self.shift(), None);
                    }
                }
                Ink::Picture(picture, x, y) => {
                    let (x, y) = ((x + self.margin()).round() as i32, (y + self.margin()).round() as i32);
                    let picture = still::to_pixmap(picture);
                    pixmap.draw_pixmap(x, y, picture.as_ref(), &PixmapPaint::default(), Transform::identity(), None);
                }
                Ink::None => {}
            }
        }
        pixmap
    }
}

fn rounded_stroke(width: f32) -> Stroke {
    Stroke { width, line_join: LineJoin::Round, ..Stroke::default() }
}
