//! Makes a backdrop of one colour transparent.

use image::RgbaImage;
use serde_json::{Value, json};

use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::parallel;
use crate::scenario::Color;

/// A pixel with less of the backdrop in it than this is all subject.
const SOLID: f32 = 0.1;
/// A colour with less chroma than this is a grey, which has no hue to go by.
const GREY: f32 = 20.0;

#[derive(Clone, Copy)]
pub struct Keying {
    /// Unless given, the colour of the picture's border.
    pub color: Option<Color>,
    /// How far from the backdrop, from 0 to 1, a pixel may be and still vanish.
    pub tolerance: f32,
}

/// BT.709's blue and red differences.
fn chroma([red, green, blue]: [f32; 3]) -> [f32; 2] {
    let luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    [(blue - luma) / 1.8556, (red - luma) / 1.5748]
}

struct Backdrop {
    color: [f32; 3],
    /// Its chroma over that's length squared; none for a grey.
    hue: Option<[f32; 2]>,
    clear_from: f32,
}

impl Backdrop {
    fn new(color: [u8; 3], tolerance: f32) -> Self {
        let color = color.map(f32::from);
        let [blue, red] = chroma(color);
        let power = blue * blue + red * red;
        let hue = (power > GREY * GREY).then_some([blue / power, red / power]);
        Self { color, hue, clear_from: (1.0 - tolerance).max(SOLID + 0.01) }
    }

    /// How much of a pixel is backdrop. Going by hue, a shadow on the backdrop is still backdrop.
    fn share(&self, pixel: [f32; 3]) -> f32 {
        let Some([hue_blue, hue_red]) = self.hue else {
            return 1.0 - (0..3).map(|channel| (pixel[channel] - self.color[channel]).abs()).fold(0.0, f32::max) / 40.0;
        };
        let [blue, red] = chroma(pixel);
        blue * hue_blue + red * hue_red - (blue * hue_red - red * hue_blue).abs()
    }

    /// Gives whether the pixel vanished.
    fn lift(&self, pixel: &mut [u8; 4]) -> bool {
        let seen = [pixel[0], pixel[1], pixel[2]].map(f32::from);
        let share = self.share(seen);
        if share >= self.clear_from {
            *pixel = [0; 4];
            return true;
        }
        if share > 0.0 && self.hue.is_some() {
            // Taking the backdrop's share back out leaves no coloured fringe.
            (0..3).for_each(|channel| {
                pixel[channel] = ((seen[channel] - share * self.color[channel]) / (1.0 - share) + 0.5) as u8
            });
        }
        if share > SOLID {
            pixel[3] = (f32::from(pixel[3]) * (self.clear_from - share) / (self.clear_from - SOLID)) as u8;
        }
        false
    }
}

/// The median of the border, if most of the border is like it.
fn border_color(picture: &RgbaImage, tolerance: f32) -> Option<[u8; 3]> {
    let (width, height) = picture.dimensions();
    let places =
        (0..width).flat_map(|x| [(x, 0), (x, height - 1)]).chain((0..height).flat_map(|y| [(0, y), (width - 1, y)]));
    let mut border: Vec<[u8; 4]> = places.map(|place| picture[place].0).filter(|pixel| pixel[3] > 0).collect();
    let middle = (!border.is_empty()).then_some(border.len() / 2)?;
    let color = [0, 1, 2].map(|channel| border.select_nth_unstable_by_key(middle, |pixel| pixel[channel]).1[channel]);
    let backdrop = Backdrop::new(color, tolerance);
    (border.iter_mut().map(|pixel| usize::from(backdrop.lift(pixel))).sum::<usize>() > middle).then_some(color)
}

/// Gives the colour and the share of the picture that went.
pub fn remove(picture: &mut RgbaImage, Keying { color, tolerance }: Keying) -> Result<Value> {
    let refuse = |why: String| Error::input("no_backdrop", why).hint("give --color, or change --tolerance");
    let given = color.map(|Color([red, green, blue, _])| [red, green, blue]);
    let color = given
        .or_else(|| border_color(picture, tolerance))
        .ok_or_else(|| refuse("its border is not of one colour".into()))?;
    let (backdrop, name) =
        (Backdrop::new(color, tolerance), format!("#{:02x}{:02x}{:02x}", color[0], color[1], color[2]));
    let pixels: &mut [[u8; 4]] = picture.as_chunks_mut().0;
    let count = pixels.len();
    let bands = pixels.chunks_mut(count.div_ceil(parallel::cores())).collect();
    let lifted = parallel::consume(bands, |band: &mut [[u8; 4]]| {
        band.iter_mut().map(|pixel| usize::from(backdrop.lift(pixel))).sum::<usize>()
    });
    match lifted.into_iter().sum::<usize>() {
        0 => Err(refuse(format!("nothing in it is {name}"))),
        gone if gone == count => Err(refuse(format!("all of it is {name}, so nothing would be left"))),
        gone => Ok(json!({ "color": name, "removed_share": rounded(gone as f64 / count as f64) })),
    }
}
