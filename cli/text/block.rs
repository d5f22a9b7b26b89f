//! Sets text into balanced lines that fit a box.

use std::ops::Range;

use cosmic_text::fontdb::Database;
use cosmic_text::{Attrs, Buffer, Command, Family, FontSystem, Metrics, Shaping, SwashCache, SwashContent, Wrap};
use image::{DynamicImage, RgbaImage};
use resvg::tiny_skia::{Path, PathBuilder, Rect, Transform};
use serde::Serialize;

use super::fonts::{Fonts, Typeface, family_name};
use crate::error::Result;
use crate::media::words;

pub(super) const LINE_SPACING: f32 = 1.2;
/// Text shrinks to this share of its size before it takes more lines or a word is broken.
const SMALLEST: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Align {
    Start,
    Center,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Text {
    pub text: String,
    pub typeface: Typeface,
    pub size: f32,
    pub max_width: f32,
    pub max_height: f32,
    pub max_lines: usize,
    pub align: Align,
}

impl Text {
    /// One line at the given size, smaller if it must be.
    pub fn line(text: &str, typeface: Typeface, size: f32, max_width: f32) -> Self {
        Self { text: text.into(), typeface, size, max_width, max_height: f32::MAX, max_lines: 1, align: Align::Start }
    }

    /// Marks where a line may break in scripts without spaces.
    pub fn breakable(text: &str) -> String {
        let chunk = |chunk: &str| words::split(chunk).join("\u{200B}");
        let line = |line: &str| line.split_whitespace().map(chunk).collect::<Vec<_>>().join(" ");
        text.lines().map(line).collect::<Vec<_>>().join("\n")
    }
}

pub(super) enum Ink {
    /// With how much to thicken it.
    Outline(Path, f32),
    Picture(DynamicImage, f32, f32),
    None,
}

pub(super) struct Glyph {
    /// The bytes of the text that it shows.
    pub source: Range<usize>,
    /// From its advance and its line.
    pub cell: Rect,
    pub ink: Ink,
}

/// Text that has been set, with its top left corner at the origin.
pub struct Block {
    pub width: f32,
    pub height: f32,
    /// After any shrinking.
    pub size: f32,
    pub(super) glyphs: Vec<Glyph>,
}

impl Block {
    pub fn set(text: &Text, fonts: &Fonts) -> Result<Self> {
        let runs = fonts.runs(&text.text, &text.typeface)?;
        if runs.is_empty() {
            return Ok(Self { width: 0.0, height: 0.0, size: text.size, glyphs: Vec::new() });
        }
        // The shaper gets just the chosen fonts, so what else is installed cannot change the result.
        let mut database = Database::new();
        let mut loaded: Vec<(&crate::hash::Hash, _, bool)> = Vec::new();
        for (_, face) in &runs {
            if !loaded.iter().any(|(identity, ..)| *identity == &face.identity) {
                loaded.push((&face.identity, database.push_face_info(face.info.clone()), face.too_light));
            }
        }
        let mut system = FontSystem::new_with_locale_and_db("en-US".into(), database);
        let spans = runs.iter().map(|(run, face)| {
            let attrs = Attrs::new().family(Family::Name(family_name(&face.info))).weight(face.info.weight);
            (&text.text[run.clone()], attrs.style(face.info.style).stretch(face.info.stretch))
        });
        let mut buffer = Buffer::new_empty(Metrics::relative(text.size, LINE_SPACING));
        let align = (text.align == Align::Center).then_some(cosmic_text::Align::Center);
        buffer.set_rich_text(spans, &Attrs::new(), Shaping::Advanced, align);
        let size = fit(&mut buffer, &mut system, text);

        let mut line_starts = vec![0];
        line_starts.extend(text.text.match_indices('\n').map(|(at, _)| at + 1));
        let inked = |run: &cosmic_text::LayoutRun, glyph: &cosmic_text::LayoutGlyph| {
            run.text[glyph.start..glyph.end].chars().any(|c| !c.is_whitespace() && !c.is_control())
        };
        let edges = buffer.layout_runs().flat_map(|run| {
            run.glyphs
                .iter()
                .filter(|glyph| inked(&run, glyph))
                .map(|glyph| (glyph.x, glyph.x + glyph.w))
                .collect::<Vec<_>>()
        });
        let (left, right) = edges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let mut block = Self { width: right - left, height: 0.0, size, glyphs: Vec::new() };
        let mut rasteriser = SwashCache::new();
        for run in buffer.layout_runs() {
            let (top, line_start) = (block.height, line_starts.get(run.line_i).copied().unwrap_or(0));
            block.height += size * LINE_SPACING;
            // One baseline for all fonts, which centres capitals in the line.
            let baseline = top + size * (LINE_SPACING + 0.7) / 2.0;
            for glyph in run.glyphs.iter().filter(|glyph| inked(&run, glyph)) {
                let Some(cell) = Rect::from_xywh(glyph.x - left, top, glyph.w, size * LINE_SPACING) else { continue };
                let (x, y) = (cell.x() + glyph.x_offset * size, baseline - glyph.y_offset * size);
                let mut key = glyph.physical((0.0, 0.0), 1.0).cache_key;
                key.flags |= cosmic_text::CacheKeyFlags::DISABLE_HINTING;
                let too_light = loaded.iter().any(|(_, id, too_light)| *id == glyph.font_id && *too_light);
                let outline = rasteriser.get_outline_commands(&mut system, key).and_then(to_path);
                let ink = match outline.and_then(|path| path.transform(Transform::from_row(1.0, 0.0, 0.0, -1.0, x, y)))
                {
                    Some(path) => Ink::Outline(path, if too_light { size / 32.0 } else { 0.0 }),
                    None => color_glyph(rasteriser.get_image(&mut system, key).as_ref(), x, y).unwrap_or(Ink::None),
                };
                block.glyphs.push(Glyph { source: line_start + glyph.start..line_start + glyph.end, cell, ink });
            }
        }
        Ok(block)
    }
}

/// Lays the buffer out at the largest size that fits, in lines of about equal length.
fn fit(buffer: &mut Buffer, system: &mut FontSystem, text: &Text) -> f32 {
    let mut measure = |size: f32, width: f32, wrap: Wrap| {
        buffer.set_metrics(Metrics::relative(size, LINE_SPACING));
        buffer.set_size(Some(width), None);
        buffer.set_wrap(wrap);
        buffer.shape_until_scroll(system, false);
        buffer.layout_runs().fold((0, 0.0_f32), |(lines, widest), run| (lines + 1, widest.max(run.line_w)))
    };
    let mut size = text.size;
    let (lines, wrap) = loop {
        let desperate = size < text.size * SMALLEST && text.max_lines > 1;
        let wrap = if desperate { Wrap::WordOrGlyph } else { Wrap::Word };
        let (lines, widest) = measure(size, text.max_width, wrap);
        let few_enough = desperate || lines <= text.max_lines.max(text.text.lines().count());
        let fits = widest <= text.max_width && lines as f32 * size * LINE_SPACING <= text.max_height;
        if (few_enough && fits) || size < 4.0 {
            break (lines, wrap);
        }
        size *= 0.95;
    };
    if lines > 1 {
        let (mut narrow, mut wide) = (text.max_width / 3.0, text.max_width);
        while wide - narrow > size / 4.0 {
            let middle = (narrow + wide) / 2.0;
            let (count, widest) = measure(size, middle, wrap);
            *(if count == lines && widest <= middle { &mut wide } else { &mut narrow }) = middle;
        }
        measure(size, wide, wrap);
    }
    size
}

fn to_path(commands: &[Command]) -> Option<Path> {
    let mut path = PathBuilder::new();
    for command in commands {
        match *command {
            Command::MoveTo(to) => path.move_to(to.x, to.y),
            Command::LineTo(to) => path.line_to(to.x, to.y),
            Command::QuadTo(control, to) => path.quad_to(control.x, control.y, to.x, to.y),
            Command::CurveTo(first, second, to) => path.cubic_to(first.x, first.y, second.x, second.y, to.x, to.y),
            Command::Close => path.close(),
        }
    }
    path.finish()
}

fn color_glyph(image: Option<&cosmic_text::SwashImage>, x: f32, baseline: f32) -> Option<Ink> {
    let image = image.filter(|image| image.content == SwashContent::Color && !image.data.is_empty())?;
    let place = image.placement;
    let picture = RgbaImage::from_raw(place.width, place.height, image.data.clone())?;
    Some(Ink::Picture(picture.into(), x + place.left as f32, baseline - place.top as f32))
}
