//! `local/card`: the prompt's first line as a headline on a soft gradient, the rest below it.

use image::DynamicImage;
use resvg::tiny_skia::{Pixmap, Rect};

use super::{Call, chance};
use crate::error::{Error, Result};
use crate::media::{even, still};
use crate::scenario::{Color, Fill};
use crate::text::{Align, Block, Fonts, Look, Text, Typeface, canvas};

const MAX_CHARACTERS: usize = 600;

/// Top, bottom and accent. The grounds are dark enough for white captions.
const PALETTES: [[u32; 3]; 6] = [
    [0x1b1464, 0x8e2d8f, 0xffc857],
    [0x06283d, 0x0f7b8a, 0x9ef0d0],
    [0x2b0f2e, 0xc2413b, 0xffd9a0],
    [0x0b2b26, 0x2f7a55, 0xe4f58c],
    [0x0d1b4c, 0x2f5fd0, 0x8fe3ff],
    [0x22142e, 0x5b3cc4, 0xff9ecb],
];

pub fn check(call: &Call) -> Result<()> {
    if call.prompt.chars().count() > MAX_CHARACTERS {
        return Err(Error::input("over_limit", format!("a card holds {MAX_CHARACTERS} characters at most"))
            .hint("shorten the prompt"));
    }
    Fonts::default().fingerprint(&call.prompt, &Typeface::Bold).map(drop)
}

pub fn draw(call: &Call) -> Result<DynamicImage> {
    let ratio = call.options.ratio().unwrap_or(9.0 / 16.0);
    // A little larger than the frame, so that it stays sharp under a slow zoom.
    let short = 1152.0;
    let (width, height) = (even(short * ratio.max(1.0)), even(short / ratio.min(1.0)));
    let (across, down, short) = (width as f32, height as f32, short as f32);
    let mut chance = chance(call);
    let [top, bottom, accent] = PALETTES[chance.usize(..PALETTES.len())].map(Color::rgb);
    let mut card = still::to_pixmap(&canvas::gradient(&Fill(vec![top, bottom]), width, height).into());

    let corner = if chance.bool() { (0.96, 0.1) } else { (0.98, 0.92) };
    for (radius, opacity) in [(0.62, 9), (0.44, 11), (0.27, 15)] {
        disc(&mut card, across * corner.0, down * corner.1, short * radius, accent.alpha(opacity));
    }
    disc(&mut card, across * 0.04, down * (1.02 - corner.1), short * 0.34, Color::WHITE.alpha(8));

    // The words keep to the middle band, between a title above and captions below.
    let (headline, subtitle) = call.prompt.trim().split_once('\n').unwrap_or((call.prompt.trim(), ""));
    let (fonts, left, band) = (Fonts::default(), across * 0.13, down * 0.3);
    let set = |words: &str, typeface, size: f32, max_height| {
        let text = Text::breakable(words.trim());
        let max_width = across - 2.0 * left;
        Block::set(&Text { text, typeface, size, max_width, max_height, max_lines: 8, align: Align::Start }, &fonts)
    };
    let subtitle = Some(subtitle).filter(|text| !text.trim().is_empty());
    let subtitle = subtitle.map(|text| set(text, Typeface::Medium, short * 0.04, band * 0.3)).transpose()?;
    let gap = short * 0.035;
    let below = subtitle.as_ref().map_or(0.0, |block| gap + block.height);
    let headline =
        set(headline, Typeface::Bold, short * if headline.chars().count() > 40 { 0.062 } else { 0.115 }, band - below)?;
    let y = down * 0.47 - (headline.height + below) / 2.0;
    canvas::fill_rounded(&mut card, Rect::from_xywh(left, y - gap * 1.2, short * 0.11, short * 0.013), short, accent);
    canvas::write(&mut card, &headline, &Look::plain(Color::WHITE), left, y);
    if let Some(subtitle) = &subtitle {
        canvas::write(&mut card, subtitle, &Look::plain(accent), left, y + headline.height + gap);
    }
    Ok(still::from_pixmap(card).into_rgb8().into())
}

fn disc(card: &mut Pixmap, x: f32, y: f32, radius: f32, color: Color) {
    canvas::fill_rounded(card, Rect::from_xywh(x - radius, y - radius, 2.0 * radius, 2.0 * radius), radius, color);
}
