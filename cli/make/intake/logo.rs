//! Measures a logo's colours, so that it can be given a ground on which it shows.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::media::Area;
use crate::media::still::Still;
use crate::scenario::{Brand, Color, Swatch};

const SIDE: u32 = 160;
/// Less of the logo than this is an edge or a detail.
const LEAST_SHARE: f64 = 0.08;

fn is_colorful(color: &Swatch) -> bool {
    let channels = &color.0.0[..3];
    channels.iter().max().zip(channels.iter().min()).is_some_and(|(most, least)| most - least > 40)
}

/// A brand that has no colours yet takes the logo's.
pub fn measure(brand: &mut Brand, logo: &Still) -> Result<()> {
    let picture = logo.within(Area::WHOLE, SIDE)?.into_rgba8();
    let (right, bottom) = (picture.width() - 1, picture.height() - 1);
    let corners = [(0, 0), (right, 0), (0, bottom), (right, bottom)].map(|(x, y)| picture.get_pixel(x, y).0);
    let near = |a: &[u8; 4], b: &[u8; 4]| a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) < 24);
    let ground = Some(corners[0]).filter(|first| first[3] == 255 && corners.iter().all(|corner| near(corner, first)));
    let drawn: Vec<[u8; 4]> = picture.pixels().map(|pixel| pixel.0).filter(|pixel| pixel[3] > 200).collect();
    let drawn: Vec<_> = drawn.into_iter().filter(|pixel| ground.is_none_or(|ground| !near(pixel, &ground))).collect();
    let mut families = BTreeMap::<_, Vec<[u8; 4]>>::new();
    drawn
        .iter()
        .for_each(|pixel| families.entry([0, 1, 2].map(|channel| pixel[channel] / 48)).or_default().push(*pixel));
    let mut families: Vec<_> =
        families.into_values().filter(|family| family.len() as f64 >= LEAST_SHARE * drawn.len() as f64).collect();
    families.sort_by_key(|family| std::cmp::Reverse(family.len()));
    let median = |family: &mut Vec<[u8; 4]>| {
        family.sort_unstable();
        Swatch(Color(family[family.len() / 2]).alpha(255))
    };
    (brand.logo_colors, brand.logo_ground) =
        (families.iter_mut().map(median).collect(), ground.map(|ground| Swatch(Color(ground))));
    if [brand.primary, brand.secondary, brand.accent] == [None; 3] {
        let mut colorful = brand.logo_ground.iter().chain(&brand.logo_colors).copied().filter(is_colorful);
        (brand.primary, brand.accent) = (colorful.next(), colorful.next());
    }
    Ok(())
}
