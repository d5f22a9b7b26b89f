//! Prices a call from the catalogue. This one figure serves the estimate, the cap and the log.

use super::{Call, Model, Role, Task};
use crate::money::Usd;
use crate::scenario::ratio;

/// What a picture costs a model to look at: usually, and at most.
const PICTURE_TOKENS: (u64, u64) = (1120, 3000);

/// The likely cost, and the most that it can be.
type Quote = (Usd, Usd);

impl Model {
    /// Fills in the call's estimate and bound. A unit that we do not understand leaves them unknown.
    pub fn quote(&self, call: &mut Call) {
        let quote = match call.task {
            _ if self.price.is_empty() => None,
            Task::Video => self.clip_quote(call),
            _ => self.plain_quote(call),
        };
        (call.estimate_usd, call.bound_usd) = quote.unzip();
    }

    pub fn has_known_price(&self) -> bool {
        let known = |name: &String| match self.kind {
            Task::Video => Sku::parse(name).is_some(),
            _ => name.starts_with("image_") || PLAIN_UNITS.contains(&name.as_str()),
        };
        // What an image model charges for its inputs says nothing of the picture.
        let main = |name: &String| !matches!(name.as_str(), "input_token" | "reference");
        self.price.keys().all(known) && self.price.keys().any(main)
    }

    fn rate(&self, unit: &str) -> Option<Usd> {
        Usd::from_json(self.price.get(unit)?)
    }

    fn plain_quote(&self, call: &Call) -> Option<Quote> {
        self.has_known_price().then_some(())?;
        let options = &call.options;
        let heard = call.inputs.iter().filter_map(|input| input.span.as_ref()).map(|span| span.end - span.start).sum();
        let seconds = options.duration_s.unwrap_or(heard);
        let pictures = call.inputs(Role::Reference).count() as u64;
        let sent = [Some(call.full_prompt()), options.system.clone(), options.schema.as_ref().map(ToString::to_string)];
        let bytes = sent.iter().flatten().map(String::len).sum::<usize>() as u64;
        let resolution = options.resolution.as_deref().unwrap_or("1k").to_lowercase();
        let tier = format!("image_{resolution}");
        let tiers = self.price.keys().filter(|unit| unit.starts_with("image"));
        // Where the price's variants are not resolutions, the dearest is the bound.
        let picture =
            self.price.get_key_value(&tier).map(|(unit, _)| unit).or(tiers.max_by_key(|unit| self.rate(unit)));
        let (mut estimate, mut bound) = (Usd::ZERO, Usd::ZERO);
        for unit in self.price.keys().filter(|unit| !unit.starts_with("image") || Some(*unit) == picture) {
            let rate = self.rate(unit)?;
            let exactly = |usd| (usd, usd);
            let (likely, most) = match unit.as_str() {
                "reference" => exactly(rate.times(pictures, 1)),
                "character" => exactly(rate.times(call.prompt.chars().count() as u64, 1)),
                // A started second may be billed whole.
                "minute" => (rate.for_seconds(seconds, 60), rate.for_seconds(seconds.ceil(), 60)),
                "hour" => (rate.for_seconds(seconds, 3600), rate.for_seconds(seconds.ceil(), 3600)),
                "megapixel" => {
                    let megapixels =
                        resolution.strip_suffix('k').and_then(|k| k.parse::<u64>().ok()).unwrap_or(1).pow(2);
                    (rate.times(megapixels, 1), rate.times(megapixels + megapixels.div_ceil(4), 1))
                }
                // A token is never shorter than a byte.
                "input_token" => (
                    rate.times(
                        if call.task == Task::Image { 0 } else { bytes.div_ceil(4) } + pictures * PICTURE_TOKENS.0,
                        1,
                    ),
                    rate.times(bytes + 50 + pictures * PICTURE_TOKENS.1, 1),
                ),
                "output_token" => {
                    let most = u64::from(options.max_tokens?);
                    (rate.times(most.min(500), 1), rate.times(most, 1))
                }
                _ => exactly(rate),
            };
            (estimate, bound) = (estimate + likely, bound + most);
        }
        Some((estimate, bound))
    }

    fn clip_quote(&self, call: &Call) -> Option<Quote> {
        if self.price.len() == 1 && self.price.contains_key("call") {
            return self.rate("call").map(|usd| (usd, usd));
        }
        let priced = |name: &String| {
            let cents = name.contains("cents");
            Some((Sku::parse(name)?, self.rate(name)?.times(1, if cents { 100 } else { 1 })))
        };
        let skus: Vec<(Sku, Usd)> = self.price.keys().map(priced).collect::<Option<_>>()?;
        let extra = |unit: Unit| skus.iter().find(|(sku, _)| sku.unit == unit).map_or(Usd::ZERO, |(_, rate)| *rate);
        let frames = call.inputs.len() as u64;
        let resolution = call.options.resolution.as_ref()?.to_lowercase();
        let facts = [
            resolution.as_str(),
            if call.options.audio == Some(true) { "with_audio" } else { "without_audio" },
            if frames > 0 { "image_to_video" } else { "text_to_video" },
        ];
        let applies = |sku: &Sku| {
            matches!(sku.unit, Unit::Second | Unit::Token) && sku.conditions.iter().all(|need| facts.contains(need))
        };
        let fitting: Vec<&(Sku, Usd)> = skus.iter().filter(|(sku, _)| applies(sku)).collect();
        // The most specific price holds. Of two that are specific in different ways, one that just
        // repeats the base price says nothing, and otherwise the dearer is the safe one.
        let base = fitting.iter().find(|(sku, _)| sku.conditions.is_empty()).map(|(_, rate)| *rate);
        let specific = fitting.iter().filter(|(sku, _)| !fitting.iter().any(|(other, _)| other.narrows(sku)));
        let (sku, rate) = specific.max_by_key(|(_, rate)| (Some(*rate) != base, *rate))?;
        let seconds = u64::from(call.whole_seconds()?);
        let (likely, most) = match sku.unit {
            Unit::Token => {
                let pixels = self.frame_pixels(&resolution, call.options.ratio()?)?;
                // Clips come a frame longer than asked, and at a size rounded to the codec's blocks.
                (rate.times(pixels * 24 * seconds, 1024), rate.times(pixels * 24 * seconds * 105, 1024 * 100))
            }
            _ => (rate.times(seconds, 1), rate.times(seconds, 1)),
        };
        let total = |usd: Usd| (usd + extra(Unit::Frame).times(frames, 1)).max(extra(Unit::Minimum));
        // Whether a first frame counts as a reference is not stated.
        Some((total(likely), total(most) + extra(Unit::Reference).times(frames, 1)))
    }

    /// The area of the size that the model makes at this resolution and shape.
    fn frame_pixels(&self, resolution: &str, wanted: f64) -> Option<u64> {
        let sizes = self
            .limits
            .sizes
            .iter()
            .flatten()
            .filter(|size| ratio(&size.replace('x', ":")).is_some_and(|own| (own / wanted - 1.0).abs() < 0.03));
        let mut areas: Vec<u64> =
            sizes.filter_map(|size| size.split('x').map(|side| side.parse::<u64>().ok()).product()).collect();
        areas.sort_unstable();
        let short_side = |name: &str| {
            if name.eq_ignore_ascii_case("4k") { Some(2160) } else { name.strip_suffix('p')?.parse::<u64>().ok() }
        };
        let own = short_side(resolution)?;
        let offered: Vec<u64> = self.limits.resolutions.iter().flatten().filter_map(|name| short_side(name)).collect();
        if areas.len() == offered.len() {
            return areas.get(offered.iter().filter(|side| **side < own).count()).copied();
        }
        Some(own * u64::from(crate::media::even(own as f64 * wanted.max(1.0 / wanted))))
    }
}

const PLAIN_UNITS: &[&str] =
    &["call", "image", "reference", "megapixel", "character", "minute", "hour", "input_token", "output_token"];

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Second,
    Token,
    Frame,
    Reference,
    Minimum,
}

/// A key of OpenRouter's `pricing_skus`: a unit, and when it applies.
struct Sku {
    unit: Unit,
    conditions: Vec<&'static str>,
}

impl Sku {
    fn parse(name: &str) -> Option<Self> {
        const CONDITIONS: &[&str] = &[
            "text_to_video",
            "image_to_video",
            "with_video_input",
            "video_continuation",
            "without_audio",
            "with_audio",
            "480p",
            "720p",
            "768p",
            "1024p",
            "1080p",
            "1k",
            "2k",
            "4k",
        ];
        let mut rest = format!("_{}_", name.to_lowercase());
        let mut conditions = Vec::new();
        for condition in CONDITIONS {
            let without = rest.replace(&format!("_{condition}_"), "_");
            if std::mem::replace(&mut rest, without) != rest {
                conditions.push(*condition);
            }
        }
        let unit = match rest.trim_matches('_') {
            "duration_seconds" | "cents_per_second" | "cents_per_second_output" | "cents_per_video_output_second" => {
                Unit::Second
            }
            "video_tokens" => Unit::Token,
            "cents_per_image_input" => Unit::Frame,
            "reference_images" => Unit::Reference,
            "minimum_cents_per_generation" => Unit::Minimum,
            _ => return None,
        };
        Some(Self { unit, conditions })
    }

    fn narrows(&self, other: &Self) -> bool {
        self.conditions.len() > other.conditions.len()
            && other.conditions.iter().all(|need| self.conditions.contains(need))
    }
}
