//! Draws a segment's captions, titles and overlays. Text is painted once for each of its states.

use resvg::tiny_skia::{Pixmap, Rect};

use super::feeds::Feeds;
use super::pixels::{Brush, Spot, blend, cut_out, to_share, whole};
use super::segment::Segment;
use super::sources::Need;
use crate::error::Result;
use crate::media::frame::{Frame, LUMA};
use crate::media::{Area, even};
use crate::plan::{Canvas, Content, Layer, Lettering};
use crate::scenario::{Animation, Color, Easing};
use crate::text::{Block, Fonts, canvas};

enum Prepared {
    Text {
        block: Block,
        backdrop: Option<(Option<usize>, Pixmap)>,
        painted: Option<(usize, Frame)>,
    },
    /// What lies under an inset picture, and the shape that the picture is cut to.
    Inset {
        mount: Option<Frame>,
        shape: Frame,
    },
}

pub struct Sprites<'a> {
    segment: &'a Segment,
    prepared: Vec<Option<Prepared>>,
}

impl<'a> Sprites<'a> {
    pub fn new(segment: &'a Segment) -> Self {
        Self { segment, prepared: segment.layers.iter().map(|_| None).collect() }
    }

    pub fn draw(&mut self, index: i64, feeds: &mut Feeds, brush: &mut Brush, out: &mut Frame) -> Result<()> {
        let canvas = &self.segment.canvas;
        for (layer, prepared) in self.segment.layers.iter().zip(&mut self.prepared) {
            if !layer.frames.contains(&index) {
                *prepared = None;
                continue;
            }
            let age = index - layer.frames.start;
            let mut show = |brush: &mut Brush, sprite: &Frame, (width, height): (f64, f64)| {
                let area = layer.area(canvas, width, height);
                let (spot, opacity) =
                    animate(layer, canvas, index, area.align(sprite.width as f64, sprite.height as f64, [0.5, 0.5]));
                brush.draw(sprite, whole(sprite), out, spot, opacity);
            };
            match &layer.content {
                Content::Text(lettering) => {
                    let (sprite, size) = letter(lettering, age, prepared, &feeds.sources.fonts)?;
                    show(brush, sprite, size);
                }
                Content::Progress { size, color } => {
                    let done = (age + 1) as f32 / (layer.frames.end - layer.frames.start) as f32;
                    show(brush, &progress_bar(*size, *color, done), (size.0.into(), size.1.into()));
                }
                Content::Media { asset, size, radius, border, shadow } => {
                    let need = Need { crop: Area::WHOLE, size: (size.0.into(), size.1.into()), zoom: 1.0 };
                    // A still is the same from any start, so it stays open across segments.
                    let start = if asset.info.video.is_some() { self.segment.at.start + layer.frames.start } else { 0 };
                    let source = feeds.frame(asset, &need, start, age, 1.0)?;
                    let sized = brush.resized(source, *size);
                    if *radius == 0.0 && border.is_none() && shadow.is_none() {
                        show(brush, &sized, need.size);
                        continue;
                    }
                    let unprepared = || Prepared::Inset { shape: rounded(*size, *radius as f32), mount: None };
                    let Prepared::Inset { shape, mount } = prepared.get_or_insert_with(unprepared) else { continue };
                    let picture = cut_out(&sized, shape);
                    // Only a clip with transparency changes its silhouette.
                    mount.take_if(|_| asset.info.alpha && asset.info.video.is_some());
                    let mut sprite = mount.get_or_insert_with(|| mount_for(&picture, *border, *shadow, canvas)).clone();
                    let margin = (sprite.width - picture.width) as i64 / 2;
                    blend(&picture, &mut sprite, margin, margin, 255);
                    show(brush, &sprite, need.size);
                }
            }
        }
        Ok(())
    }
}

/// The size of text with its box or outline.
pub fn extent(lettering: &Lettering, block: &Block) -> (f64, f64) {
    let (across, down) = lettering.look.padding(block.size);
    (f64::from(block.width + 2.0 * across), f64::from(block.height + 2.0 * down))
}

fn letter<'a>(
    lettering: &Lettering,
    age: i64,
    prepared: &'a mut Option<Prepared>,
    fonts: &Fonts,
) -> Result<(&'a Frame, (f64, f64))> {
    if prepared.is_none() {
        *prepared = Some(Prepared::Text { block: Block::set(&lettering.text, fonts)?, backdrop: None, painted: None });
    }
    let Some(Prepared::Text { block, backdrop, painted }) = prepared else {
        unreachable!("a layer's content never changes")
    };
    let state = lettering.states.iter().rposition(|(from, _)| *from <= age).unwrap_or(0);
    let (look, marks) = (&lettering.look, &lettering.states[state].1);
    painted.take_if(|(known, _)| *known != state);
    let (_, sprite) = painted.get_or_insert_with(|| {
        backdrop.take_if(|(hidden_from, _)| *hidden_from != marks.hidden_from);
        let (_, backdrop) = backdrop.get_or_insert_with(|| (marks.hidden_from, block.backdrop(look, marks)));
        (state, Frame::from_pixmap(&block.letter(backdrop.clone(), look, marks)))
    });
    Ok((sprite, extent(lettering, block)))
}

fn rounded((width, height): (u32, u32), radius: f32) -> Frame {
    let mut shape = canvas::blank(width, height);
    canvas::fill_rounded(&mut shape, Rect::from_xywh(0.0, 0.0, width as f32, height as f32), radius, Color::WHITE);
    Frame::from_pixmap(&shape)
}

/// The shadow and border that follow a picture's silhouette, with a margin around it.
fn mount_for(picture: &Frame, border: Option<Color>, shadow: Option<Color>, canvas: &Canvas) -> Frame {
    let margin = even(48.0 * canvas.unit) as usize;
    let (width, height) = (picture.width + 2 * margin, picture.height + 2 * margin);
    let (mut mount, mut silhouette) = (canvas::blank(width as u32, height as u32), vec![0; width * height]);
    let alpha = picture.alpha_of(LUMA).into_iter().flat_map(|alpha| alpha.data.chunks_exact(alpha.width));
    for (row, alpha) in silhouette.chunks_exact_mut(width).skip(margin).zip(alpha) {
        row[margin..][..alpha.len()].copy_from_slice(alpha);
    }
    if border.is_some() {
        // Blurring and then steepening grows the silhouette by a few pixels.
        canvas::blur(&mut silhouette, width, margin / 12);
        silhouette.iter_mut().for_each(|coverage| *coverage = coverage.saturating_sub(12).saturating_mul(14));
    }
    if let Some(shadow) = shadow {
        let mut cast = silhouette.clone();
        canvas::blur(&mut cast, width, margin / 3);
        cast.rotate_right(width * (margin / 5));
        canvas::fill_coverage(&mut mount, &cast, shadow);
    }
    border.into_iter().for_each(|border| canvas::fill_coverage(&mut mount, &silhouette, border));
    Frame::from_pixmap(&mount)
}

fn progress_bar((width, height): (u32, u32), color: Color, done: f32) -> Frame {
    let (mut bar, width, height) = (canvas::blank(width, height), width as f32, height as f32);
    canvas::fill_rounded(&mut bar, Rect::from_xywh(0.0, 0.0, width, height), height, Color::BLACK.alpha(90));
    canvas::fill_rounded(&mut bar, Rect::from_xywh(0.0, 0.0, height + (width - height) * done, height), height, color);
    Frame::from_pixmap(&bar)
}

/// Where a sprite is at frame `index`, and how opaque.
fn animate(layer: &Layer, canvas: &Canvas, index: i64, rest: Area) -> (Spot, u8) {
    let presence = |frames: i64| frames as f64 / (layer.animation_frames + 1) as f64;
    let (entered, left) = (presence(index - layer.frames.start + 1), presence(layer.frames.end - index));
    let (animation, presence) = if entered < 1.0 { (layer.enter, entered) } else { (layer.exit, left.min(1.0)) };
    let settled = Easing::EaseOut.apply(presence);
    let (area, opacity) = match animation {
        _ if presence >= 1.0 => (rest, 1.0),
        Animation::None => (rest, 1.0),
        Animation::Fade => (rest, presence),
        Animation::Pop => {
            // Overshoots a little, from no smaller than the resampler can reduce.
            let scale = 0.72 + 0.28 * settled + 0.06 * (presence * std::f64::consts::PI).sin();
            (rest.align(rest.width * scale, rest.height * scale, [0.5, 0.5]), (presence * 4.0).min(1.0))
        }
        Animation::Slide => {
            // From the nearer side for what is off centre, else from below.
            let (distance, side) =
                (140.0 * canvas.unit * (1.0 - settled), (rest.x + rest.width / 2.0) / f64::from(canvas.width) - 0.5);
            let moved = if side.abs() > 0.1 {
                Area { x: rest.x + distance.copysign(side), ..rest }
            } else {
                Area { y: rest.y + distance, ..rest }
            };
            (moved, settled)
        }
    };
    (area.into(), to_share(opacity * layer.opacity))
}
