//! Breaks speech into pages, and says how each style marks the word being spoken.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::layers::{ACCENT, look};
use super::timeline::Builder;
use super::{Canvas, Content, Layer, Lettering};
use crate::media::words::{self, Word};
use crate::scenario::{Animation, CaptionStyle, Captions, Case, Color, Position};
use crate::text::{Align, Marks, Text, Typeface};

/// A page stays this long after its last word, and bridges a pause of up to twice that.
const LINGER_S: f64 = 0.3;
const POP_S: f64 = 0.12;
const EMPHASIS: Color = Color::rgb(0x5ef2a4);
const PILL: Color = Color::rgb(0x6d3df5);

struct Preset {
    size: f64,
    typeface: Typeface,
    case: Case,
    /// Box, outline and shadow.
    paint: [bool; 3],
    /// How much text a page holds, in lines. Zero is one word.
    lines: f64,
    enter: Animation,
}

fn preset(style: CaptionStyle) -> Preset {
    let pop = Preset {
        size: 84.0,
        typeface: Typeface::Bold,
        case: Case::Original,
        paint: [false, true, true],
        lines: 1.7,
        enter: Animation::Pop,
    };
    let calm = Preset { enter: Animation::None, typeface: Typeface::Bold, ..pop };
    let boxed = [true, false, false];
    match style {
        CaptionStyle::Pop => pop,
        CaptionStyle::OneWord => Preset { size: 120.0, case: Case::Upper, lines: 0.0, ..pop },
        CaptionStyle::Karaoke => Preset { size: 70.0, lines: 1.85, ..calm },
        CaptionStyle::Pill => Preset { size: 74.0, ..calm },
        CaptionStyle::Boxed => Preset { size: 62.0, paint: boxed, ..calm },
        CaptionStyle::Typewriter => Preset { size: 56.0, typeface: Typeface::Medium, paint: boxed, lines: 1.8, ..calm },
        CaptionStyle::Minimal => {
            Preset { size: 54.0, typeface: Typeface::Medium, paint: [false, false, true], lines: 1.8, ..calm }
        }
    }
}

impl Builder<'_> {
    pub(super) fn lay_captions(&mut self) {
        let captions = &self.situation.plan.scenario.captions;
        if captions.off {
            return;
        }
        let font = self.typeface(&captions.font, Typeface::Bold);
        let cuts = self.cuts();
        let font = Some(font).filter(|_| captions.font.is_some());
        let pages = Pager { captions, canvas: self.timeline.canvas, font, cuts: &cuts }.pages(&self.timeline.words);
        for (page, layer) in pages {
            self.timeline.pages.push(page);
            let scene = &self.situation.plan.scenario.scenes[cuts.partition_point(|cut| *cut <= layer.frames.start)];
            self.timeline.layers.extend(Some(layer).filter(|_| !scene.reads_its_card()));
        }
    }
}

pub struct Pager<'a> {
    pub captions: &'a Captions,
    pub canvas: Canvas,
    /// In place of the style's own.
    pub font: Option<Typeface>,
    /// The frame at which each scene ends.
    pub cuts: &'a [i64],
}

impl Pager<'_> {
    /// Each caption, as one timed entry and as the layer that draws it.
    pub fn pages(&self, spoken: &[Word]) -> Vec<(Word, Layer)> {
        let (captions, canvas, mut laid) = (self.captions, self.canvas, Vec::new());
        let preset = preset(captions.style);
        let (case, size) =
            (captions.case.unwrap_or(preset.case), (captions.size.unwrap_or(preset.size) * canvas.unit) as f32);
        let mut look = look(captions.color, [captions.r#box, captions.outline, captions.shadow], preset.paint);
        if captions.style == CaptionStyle::Minimal && captions.shadow.is_none() {
            // The shadow is all that sets these letters off from a bright picture.
            look.shadow = look.shadow.map(|shadow| shadow.alpha(255));
        }
        let template = Text {
            text: String::new(),
            typeface: self.font.clone().unwrap_or(preset.typeface),
            size,
            max_width: canvas.column().width as f32 - 2.0 * look.padding(size).0,
            max_height: canvas.safe.height as f32 / 2.0,
            max_lines: 2,
            align: if captions.style == CaptionStyle::Typewriter { Align::Start } else { Align::Center },
        };
        let letters_a_line = f64::from(template.max_width / size) / if case == Case::Upper { 0.72 } else { 0.6 };
        let pages = words::lines(spoken, ((letters_a_line * preset.lines) as usize).min(44));
        for (index, page) in pages.iter().enumerate() {
            let Some(frames) = self.page_frames(page, pages.get(index + 1).map(|next| &next[0])) else { continue };
            let stops: &[char] = if captions.style == CaptionStyle::OneWord { &[',', '.', ';', ':'] } else { &[] };
            let (text, places) = words::join(page, |word| case.apply(word.trim_end_matches(stops)), "\u{200B}");
            if text.is_empty() {
                continue;
            }
            let states = self.states(page, &text, &places, &frames);
            let entry = Word::new(&words::text_of(page), canvas.seconds(frames.start)..canvas.seconds(frames.end));
            let layer = Layer {
                place: "captions".into(),
                animation_frames: canvas.frames(POP_S).min((frames.end - frames.start) / 3),
                enter: if frames.start == 0 { Animation::None } else { preset.enter },
                frames,
                content: Content::Text(Lettering { text: Text { text, ..template.clone() }, look, states }),
                position: captions.position.unwrap_or(Position::Aligned([0.5, 1.0])),
                exit: Animation::None,
                opacity: 1.0,
            };
            laid.push((entry, layer));
        }
        laid
    }

    fn page_frames(&self, page: &[Word], next: Option<&Word>) -> Option<Range<i64>> {
        let canvas = self.canvas;
        let [start, said] =
            [page[0].start_s(), page[page.len() - 1].end_s()].map(|time| canvas.frame_at(time, self.cuts));
        let next = next.map_or(i64::MAX, |next| canvas.frame_at(next.start_s(), self.cuts));
        let linger = canvas.frames(LINGER_S);
        let end = if next - said <= 2 * linger { next } else { said + linger };
        // Lingering across a cut would put one scene's words on the next, and tie their renders together.
        let cut = *self.cuts.iter().find(|cut| **cut >= said && **cut > start).or(self.cuts.last())?;
        Some(start..end.min(cut)).filter(|frames| !frames.is_empty())
    }

    /// `places` are the bytes of `text` that each word takes.
    fn states(&self, page: &[Word], text: &str, places: &[Range<usize>], frames: &Range<i64>) -> Vec<(i64, Marks)> {
        let (captions, canvas) = (self.captions, self.canvas);
        let stressed: Vec<String> =
            captions.emphasis.iter().flat_map(|phrase| words::split(phrase)).map(words::bare).collect();
        let emphasis = page.iter().zip(places).filter(|(word, _)| stressed.contains(&words::bare(&word.text)));
        let emphasis: Vec<_> =
            emphasis.map(|(_, place)| (place.clone(), captions.emphasis_color.unwrap_or(EMPHASIS))).collect();
        let plain = Marks { tints: emphasis.clone(), ..Marks::default() };
        let tinted = |range| Marks {
            tints: [vec![(range, captions.highlight.unwrap_or(ACCENT))], emphasis.clone()].concat(),
            ..Marks::default()
        };
        let mut states: Vec<(i64, Marks)> = Vec::new();
        let mut add = |seconds: f64, marks: Marks| {
            let frame = (canvas.frame_at(seconds, self.cuts) - frames.start).max(0);
            states.pop_if(|(from, _)| *from >= frame);
            if states.last().is_none_or(|(_, last)| *last != marks) {
                states.push((frame, marks));
            }
        };
        for (word, place) in page.iter().zip(places) {
            match captions.style {
                CaptionStyle::Pop | CaptionStyle::Boxed => add(word.start_s(), tinted(place.clone())),
                CaptionStyle::OneWord | CaptionStyle::Minimal if captions.highlight.is_none() => {
                    add(word.start_s(), plain.clone())
                }
                CaptionStyle::OneWord | CaptionStyle::Minimal => add(word.start_s(), tinted(place.clone())),
                CaptionStyle::Pill => add(
                    word.start_s(),
                    Marks { pill: Some((place.clone(), captions.highlight.unwrap_or(PILL))), ..plain.clone() },
                ),
                CaptionStyle::Karaoke | CaptionStyle::Typewriter => {
                    let ends: Vec<usize> = text[place.clone()]
                        .grapheme_indices(true)
                        .map(|(at, letter)| place.start + at + letter.len())
                        .collect();
                    for (index, end) in ends.iter().enumerate() {
                        // The word is complete a little before it has been said, so that it can be read.
                        let at_s =
                            word.start_s() + 0.8 * (word.end_s() - word.start_s()) * index as f64 / ends.len() as f64;
                        let typed = Marks { hidden_from: Some(*end), ..plain.clone() };
                        add(at_s, if captions.style == CaptionStyle::Karaoke { tinted(0..*end) } else { typed });
                    }
                }
            }
        }
        states
    }
}
