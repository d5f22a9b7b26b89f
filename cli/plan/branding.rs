//! Spells a brand and an end card out as ordinary captions, titles and overlays.

use crate::id::Id;
use crate::scenario::{
    Animation, Brand, CaptionStyle, Color, EndCard, Fill, Kind, Overlay, Paint, Position, Scenario, Scene, Source,
};

pub const LOGO_SLOT: &str = "brand-logo";
const PAPER: Color = Color::rgb(0xfaf8f3);
const INK: Color = Color::rgb(0x14141a);
const PLAIN_CARD: Color = Color::rgb(0x2a1e66);
/// WCAG's least contrast for large text and graphics.
const LEGIBLE: f64 = 3.0;

impl Brand {
    /// Its colours, with the one for highlights first.
    fn palette(&self) -> impl Iterator<Item = Color> {
        [self.accent, self.primary, self.secondary].into_iter().flatten().map(|swatch| swatch.0)
    }

    fn main_color(&self) -> Option<Color> {
        self.primary.map(|swatch| swatch.0).or(self.palette().next())
    }

    /// Captions have a dark outline, so a dark colour is lightened until it shows.
    fn highlight(&self) -> Option<Color> {
        let shows = |color: &Color| color.contrast(INK) >= 2.8 * LEGIBLE && color.contrast(Color::WHITE) >= 1.2;
        self.palette().find(shows).or_else(|| self.palette().flat_map(Color::brighter).find(shows))
    }

    /// The first of the brand's colours on which all of its logo can be seen.
    fn card_ground(&self) -> Color {
        let worst =
            |ground: &Color| self.logo_colors.iter().map(|drawn| drawn.0.contrast(*ground)).fold(21.0, f64::min);
        let own = [self.primary, self.secondary].into_iter().flatten().map(|swatch| swatch.0);
        let plain = if worst(&PAPER) >= worst(&INK) && self.logo.is_some() { PAPER } else { INK };
        let given = self.logo_ground.map(|swatch| swatch.0);
        given.or(own.into_iter().find(|ground| worst(ground) >= 0.75 * LEGIBLE)).unwrap_or(plain)
    }

    fn dress(&self, overlay: &mut Overlay) {
        if overlay.progress {
            overlay.color = overlay.color.or(self.highlight());
        }
        if overlay.text.is_some() {
            overlay.font = overlay.font.take().or(self.font.clone());
            if let (Some(Paint::Switch(true)), Some(color)) = (overlay.r#box, self.main_color()) {
                overlay.r#box = Some(Paint::Color(color));
            }
        }
    }
}

/// Whatever the scenario says itself stands.
pub fn apply(scenario: &mut Scenario) {
    let brand = scenario.kit.brand.clone();
    scenario.scenes.iter_mut().for_each(|scene| lay_end_card(scene, brand.as_ref()));
    let Some(brand) = brand else { return };
    if let Some(logo) = &brand.logo {
        let source = Source { file: Some(logo.clone()), kind: Some(Kind::Image), ..Source::default() };
        scenario.slots.entry(Id::slug(LOGO_SLOT)).or_insert(source);
    }
    let captions = &mut scenario.captions;
    captions.font = captions.font.take().or(brand.font.clone());
    captions.highlight = captions.highlight.or(match captions.style {
        CaptionStyle::Pill => brand.palette().find(|color| color.contrast(Color::WHITE) >= LEGIBLE),
        CaptionStyle::Minimal => None,
        _ => brand.highlight(),
    });
    for scene in &mut scenario.scenes {
        let unstyled = |title: &&mut Overlay| title.color.is_none() && title.r#box.is_none() && title.outline.is_none();
        if let Some(title) = scene.title.as_mut().filter(unstyled).filter(|_| brand.main_color().is_some()) {
            (title.r#box, title.size) = (Some(Paint::Switch(true)), title.size.or(Some(84.0)));
        }
        scene.title.iter_mut().chain(&mut scene.overlays).for_each(|overlay| brand.dress(overlay));
    }
    scenario.overlays.iter_mut().for_each(|overlay| brand.dress(overlay));
}

fn lay_end_card(scene: &mut Scene, brand: Option<&Brand>) {
    let Some(EndCard { text, detail }) = scene.end_card.clone() else { return };
    let over_picture = !scene.panes().is_empty();
    let ground = scene.color.as_ref().map(|fill| fill.0[0]).or(brand.map(Brand::card_ground)).unwrap_or(PLAIN_CARD);
    if !over_picture {
        // A logo with a ground of its own would show as a box on a gradient.
        let flat = brand.is_some_and(|brand| brand.logo_ground.is_some());
        let shade = if ground.contrasting() == Color::WHITE { 0.4 } else { 0.06 };
        scene.color.get_or_insert(Fill(vec![ground, ground.toward(Color::BLACK, if flat { 0.0 } else { shade })]));
    }
    let on_ground =
        |least: f64| brand.into_iter().flat_map(Brand::palette).find(|color| color.contrast(ground) >= least);
    let logo = brand.and_then(|brand| brand.logo.as_ref()).map(|_| Overlay {
        image: Some(Source { slot: Some(Id::slug(LOGO_SLOT)), ..Source::default() }),
        width: Some(0.62),
        height: Some(0.26),
        ..Overlay::default()
    });
    let line = |text: Option<String>, size: f64| {
        let flat = Some(Paint::Switch(false)).filter(|_| !over_picture);
        let (color, size) = (flat.map(|_| ground.contrasting()), Some(size));
        text.filter(|text| !text.trim().is_empty()).map(|text| Overlay {
            text: Some(text),
            size,
            color,
            outline: flat,
            shadow: flat,
            ..Overlay::default()
        })
    };
    let mark = logo.or(line(brand.map(|brand| brand.name.clone()), 104.0));
    let headline = line(text, if mark.is_some() { 80.0 } else { 104.0 });
    let button = Some(Paint::Color(on_ground(0.75 * LEGIBLE).unwrap_or(ground.contrasting())));
    let detail = line(detail.or(brand.and_then(|brand| brand.url.clone())), 54.0).map(|line| Overlay {
        r#box: button,
        color: None,
        radius: Some(60.0),
        ..line
    });
    // Captions of other words need the foot of the safe zone.
    let lift = if scene.speech().is_some() && !scene.reads_its_card() { 0.3 } else { 0.58 };
    let mut stack: Vec<Overlay> = [mark, headline, detail].into_iter().flatten().collect();
    for (index, overlay) in stack.iter_mut().enumerate() {
        (overlay.start_s, overlay.enter) = (Some(0.12 * index as f64), Some(Animation::Pop));
        (overlay.position, overlay.stacked) = (Some(Position::Aligned([0.5, lift])), true);
    }
    scene.overlays.extend(stack);
}
