//! What a web page says of its product: from its JSON-LD, its Open Graph tags and its markup, in that order.

use scraper::{ElementRef, Html, Selector};
use serde_json::Value;
use url::Url;

use crate::error::excerpt;

pub struct Page {
    pub is_product: bool,
    pub title: Option<String>,
    pub description: Option<String>,
    pub brand: Option<String>,
    pub price: Option<String>,
    /// The likeliest first.
    pub pictures: Vec<Url>,
    pub logos: Vec<Url>,
}

/// In the encoding that the header or the page names.
pub fn decode(bytes: &[u8], content_type: &str) -> String {
    let head = format!("{content_type} {}", String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_lowercase());
    let named = head.split_once("charset=").and_then(|(_, rest)| {
        let label = rest.trim_start_matches(['"', '\'']).split(['"', '\'', ';', ' ', '>', '/']).next()?;
        encoding_rs::Encoding::for_label(label.as_bytes())
    });
    named.unwrap_or(encoding_rs::UTF_8).decode(bytes).0.into_owned()
}

fn select<'a>(html: &'a Html, selector: &str) -> Vec<ElementRef<'a>> {
    Selector::parse(selector).map(|selector| html.select(&selector).collect()).unwrap_or_default()
}

/// The first object of one of `types`, however deep.
fn typed<'a>(value: &'a Value, types: &[&str]) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| typed(item, types)),
        Value::Object(_) if strings(&value["@type"]).iter().any(|own| types.contains(own)) => Some(value),
        Value::Object(fields) => fields.values().find_map(|field| typed(field, types)),
        _ => None,
    }
}

/// JSON-LD gives a value as a string, an object or a list of either.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        _ => [value, &value["contentUrl"], &value["url"]].into_iter().find_map(Value::as_str).into_iter().collect(),
    }
}

/// The last of a `srcset` is the largest, and lazy loaders keep a placeholder in `src`.
fn picture_link<'a>(image: &ElementRef<'a>) -> Option<&'a str> {
    let largest = image.attr("srcset").and_then(|set| set.rsplit(", ").next()?.split_whitespace().next());
    largest.or(image.attr("data-src")).or(image.attr("src"))
}

fn is_logo(image: &ElementRef) -> bool {
    let mut named = image.ancestors().take(2).filter_map(ElementRef::wrap).chain([*image]);
    named.any(|element| {
        ["class", "id", "alt", "src"]
            .iter()
            .filter_map(|name| element.attr(name))
            .any(|text| text.to_lowercase().contains("logo"))
    })
}

impl Page {
    pub fn read(text: &str, url: &Url) -> Self {
        let html = Html::parse_document(text);
        let attributes = |selector: &str, name: &str| {
            select(&html, selector).iter().filter_map(|element| element.attr(name)).collect::<Vec<_>>()
        };
        let meta = |name: &str| attributes(&format!("meta[property='{name}'], meta[name='{name}' i]"), "content");
        let blocks = select(&html, "script[type='application/ld+json']");
        let data: Value = blocks
            .iter()
            .filter_map(|block| serde_json::from_str::<Value>(&block.text().collect::<String>()).ok())
            .collect();
        let product = typed(&data, &["Product", "ProductGroup"]).unwrap_or(&Value::Null);
        let maker = typed(&data, &["Organization", "OnlineStore", "Store", "LocalBusiness"]).unwrap_or(&Value::Null);
        let first = |texts: &[Vec<&str>], limit: usize| {
            // Shops put markup and entities into these fields.
            let plain = |text: &str| Html::parse_fragment(text).root_element().text().collect::<String>();
            texts.iter().flatten().map(|text| excerpt(&plain(text), limit)).find(|text| !text.is_empty())
        };
        let base = attributes("base[href]", "href").first().and_then(|base| url.join(base).ok()).unwrap_or(url.clone());
        let links = |texts: &[Vec<&str>]| {
            let urls =
                texts.iter().flatten().filter(|link| !link.trim().is_empty()).filter_map(|link| base.join(link).ok());
            urls.filter(|url| url.scheme() != "data").collect::<Vec<_>>()
        };
        let images = select(&html, "img");
        let (logos, shown): (Vec<_>, Vec<_>) = images.into_iter().partition(is_logo);
        let [logos, shown] = [logos, shown].map(|images| images.iter().filter_map(picture_link).collect::<Vec<_>>());
        let heading = select(&html, "title").first().map(|title| title.inner_html()).unwrap_or_default();
        let offer = typed(&product["offers"], &["Offer"]).unwrap_or(&product["offers"]);
        let amount = offer["price"].as_number().map(ToString::to_string).or(offer["price"].as_str().map(String::from));
        let brand = &product["brand"];
        Self {
            is_product: product.is_object() || meta("og:type").iter().any(|kind| kind.contains("product")),
            title: first(&[strings(&product["name"]), meta("og:title"), vec![&heading]], 300),
            description: first(&[strings(&product["description"]), meta("og:description"), meta("description")], 4000),
            brand: first(
                &[strings(brand.get("name").unwrap_or(brand)), meta("og:site_name"), strings(&maker["name"])],
                100,
            ),
            price: amount.map(|amount| {
                excerpt(&format!("{amount} {}", offer["priceCurrency"].as_str().unwrap_or_default()), 40)
            }),
            pictures: links(&[strings(&product["image"]), meta("og:image"), meta("twitter:image"), shown]),
            logos: links(&[
                strings(&brand["logo"]),
                strings(&maker["logo"]),
                meta("og:logo"),
                logos,
                attributes("link[rel~='apple-touch-icon']", "href"),
                attributes("link[rel~='icon']", "href"),
            ]),
        }
    }
}
