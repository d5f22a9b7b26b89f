//! Lays out a contact sheet: a heading, rows of panels, and a list of findings.

use image::DynamicImage;
use resvg::tiny_skia::{Pixmap, Rect};

use crate::error::{Result, excerpt};
use crate::media::still;
use crate::scenario::Color;
use crate::text::{Block, Fonts, Look, Text, Typeface, canvas};
use crate::workspace::Finding;

/// Vision models shrink anything wider.
const WIDTH: f32 = 1560.0;
const MARGIN: f32 = 24.0;
const GAP: f32 = 14.0;
const FRAME_GAP: f32 = 3.0;
const WAVE_HEIGHT: f32 = 44.0;
const MAX_FINDINGS: usize = 16;

const GROUND: Color = Color::rgb(0x14151a);
const TRACK: Color = Color::rgb(0x23252e);
const WAVE: Color = Color::rgb(0x62c6ff);
pub const INK: Color = Color::rgb(0xf2f3f7);
pub const DIM: Color = Color::rgb(0xa4a9b8);
pub const GOOD: Color = Color::rgb(0x5ef2a4);
pub const ADVICE: Color = Color::rgb(0xffc247);
pub const BAD: Color = Color::rgb(0xff5c66);

#[derive(Default)]
pub struct Panel {
    pub title: String,
    pub color: Option<Color>,
    pub subtitle: String,
    /// With the label under each.
    pub frames: Vec<(DynamicImage, String)>,
    /// Levels in dB, stretched over the panel's width.
    pub wave: Vec<f32>,
    /// Where along the panel, from 0 to 1, and the finding's number.
    pub marks: Vec<(f64, usize)>,
    pub text: String,
    pub least_width: f32,
}

impl Panel {
    fn width(&self) -> f32 {
        let frames: f32 = self.frames.iter().map(|(frame, _)| frame.width() as f32 + FRAME_GAP).sum();
        (frames - FRAME_GAP).max(self.least_width).min(WIDTH - 2.0 * MARGIN)
    }
}

pub fn color_of(finding: &Finding) -> Color {
    if finding.refuses() { BAD } else { ADVICE }
}

/// Drawing is put off until the sheet's height is known.
struct Sheet {
    fonts: Fonts,
    boxes: Vec<(Option<Rect>, f32, Color)>,
    pictures: Vec<(Pixmap, f32, f32)>,
    texts: Vec<(Block, Look, f32, f32)>,
}

impl Sheet {
    /// Gives the height used.
    fn write(
        &mut self,
        text: &str,
        size: f32,
        look: Look,
        (x, y): (f32, f32),
        width: f32,
        lines: usize,
    ) -> Result<f32> {
        if text.is_empty() {
            return Ok(0.0);
        }
        let fitting = excerpt(text, (width / (size * 0.5)) as usize * lines);
        let typeface = if size > 17.0 { Typeface::Bold } else { Typeface::Medium };
        let text = Text {
            max_lines: lines,
            ..Text::line(&Text::breakable(&self.fonts.drawable(&fitting)), typeface, size, width)
        };
        let block = Block::set(&text, &self.fonts)?;
        let height = block.height;
        self.texts.push((block, look, x, y));
        Ok(height + 4.0)
    }

    fn panel(&mut self, panel: &Panel, findings: &[Finding], x: f32, mut y: f32) -> Result<f32> {
        let width = panel.width();
        y += self.write(&panel.title, 18.0, Look::plain(panel.color.unwrap_or(INK)), (x, y), width, 1)?;
        y += self.write(&panel.subtitle, 14.0, Look::plain(DIM), (x, y), width, 1)?;
        let (mut left, top, mut tallest) = (x, y + 2.0, 0.0_f32);
        for (frame, label) in &panel.frames {
            let (across, down) = (frame.width() as f32, frame.height() as f32);
            self.boxes.push((Rect::from_xywh(left, top, across, down), 0.0, Color::rgb(0x5a5e6b)));
            self.pictures.push((still::to_pixmap(frame), left, top));
            tallest = tallest
                .max(down + 6.0 + self.write(label, 13.0, Look::plain(DIM), (left, top + down + 3.0), across, 1)?);
            left += across + FRAME_GAP;
        }
        y += tallest;
        if !panel.wave.is_empty() {
            self.boxes.push((Rect::from_xywh(x, y, width, WAVE_HEIGHT), 5.0, TRACK));
            let bars = (width / 3.0) as usize;
            for bar in 0..bars {
                let first = bar * panel.wave.len() / bars;
                let level = panel.wave[first..((bar + 1) * panel.wave.len() / bars).max(first + 1)]
                    .iter()
                    .copied()
                    .fold(f32::MIN, f32::max);
                let height = (((level + 50.0) / 44.0).clamp(0.0, 1.0).powi(2) * (WAVE_HEIGHT - 4.0)).max(1.0);
                self.boxes.push((
                    Rect::from_xywh(x + bar as f32 * 3.0 + 1.0, y + (WAVE_HEIGHT - height) / 2.0, 2.0, height),
                    0.0,
                    WAVE,
                ));
            }
            y += WAVE_HEIGHT + 6.0;
        }
        for (stacked, (along, number)) in panel.marks.iter().take(6).enumerate() {
            let (color, left) = (color_of(&findings[*number]), x + (*along as f32 * width).min(width - 34.0));
            let look = Look { plate: Some(color), ..Look::plain(GROUND) };
            self.write(
                &(number + 1).to_string(),
                18.0,
                look,
                (left + 11.0, top + 9.0 + stacked as f32 * 34.0),
                60.0,
                1,
            )?;
            self.boxes.push((Rect::from_xywh(x, top - 4.0, width, 3.0), 1.0, color));
        }
        Ok(y + self.write(&panel.text, 15.0, Look::plain(INK), (x, y), width, 7)?)
    }
}

pub fn draw(title: &str, subtitle: &str, panels: &[Panel], findings: &[Finding]) -> Result<DynamicImage> {
    let mut sheet = Sheet { fonts: Fonts::default(), boxes: Vec::new(), pictures: Vec::new(), texts: Vec::new() };
    let (room, mut y) = (WIDTH - 2.0 * MARGIN, MARGIN - 4.0);
    y += sheet.write(title, 26.0, Look::plain(INK), (MARGIN, y), room, 1)?;
    y += sheet.write(subtitle, 16.0, Look::plain(DIM), (MARGIN, y), room, 1)? + GAP;
    let (mut x, mut bottom) = (MARGIN, y);
    for panel in panels {
        if x + panel.width() > WIDTH - MARGIN + 1.0 {
            (x, y) = (MARGIN, bottom + GAP);
        }
        bottom = bottom.max(sheet.panel(panel, findings, x, y)?);
        x += panel.width() + GAP;
    }
    y = bottom + GAP;
    for (number, finding) in findings.iter().take(MAX_FINDINGS).enumerate() {
        let place =
            [finding.scene.as_ref().map(ToString::to_string), finding.time_s.map(|time| format!("{time:.1} s"))];
        let place: String = place.into_iter().flatten().map(|part| format!(" · {part}")).collect();
        let line = format!(
            "{}  {} · {}{place}: {}",
            number + 1,
            if finding.refuses() { "FAIL" } else { "advice" },
            finding.code,
            finding.message
        );
        y += sheet.write(&line, 16.0, Look::plain(color_of(finding)), (MARGIN, y), room, 2)?;
    }
    let mut pixmap = canvas::blank(WIDTH as u32, (y + MARGIN - GAP) as u32);
    pixmap.fill(canvas::skia(GROUND));
    sheet.boxes.into_iter().for_each(|(area, radius, color)| canvas::fill_rounded(&mut pixmap, area, radius, color));
    sheet.pictures.iter().for_each(|(picture, x, y)| canvas::stamp(&mut pixmap, picture, *x, *y));
    sheet.texts.iter().for_each(|(block, look, x, y)| canvas::write(&mut pixmap, block, look, *x, *y));
    Ok(still::from_pixmap(pixmap).into_rgb8().into())
}
