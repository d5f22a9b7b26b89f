//! What an original workspace holds beside its projects: a registry, brands, personas and references.

use std::collections::BTreeMap;

use serde_json::Value;

use super::document;
use super::fields::{Fields, listed};
use crate::calls::Context;
use crate::error::{Exit, Result};
use crate::exchange::Import;
use crate::exchange::tree::{Left, Tree};
use crate::id::Id;
use crate::make::intake::logo;
use crate::media::inspect;
use crate::research::{Limits, Pulling};
use crate::scenario::{Brand, Kind, Persona, Record, Swatch};
use crate::text::{Fonts, Typeface};
use crate::workspace::{Enclosures, Noun};

const REGISTRY: &str = ".ralph/registry.json";

pub struct Registry(Value);

fn brand(old: &mut Fields, name: String, tree: &mut Tree, files: &mut Enclosures) -> Result<Brand> {
    let [primary, secondary, accent] = ["primary", "secondary", "accent"]
        .map(|name| old.take(&format!("colors.{name}"), |color| color.as_str()?.parse::<Swatch>().ok()));
    // Its path may start at the workspace, at the checkout, or on another machine.
    let logo = old.take("assets.logo logo", |path| {
        let path = format!("/{}", path.as_str()?.replace('\\', "/"));
        let name = path.rsplit_once("/workspace/").map_or(&path[1..], |(_, rest)| rest);
        let file =
            [name.into(), format!(".ralph/brands/{name}")].iter().find_map(|name: &String| tree.files.get(name))?;
        Some((file.clone(), inspect(file, Some(Kind::Image)).ok()?))
    });
    tree.files.retain(|name, file| !name.starts_with(".ralph/") || logo.as_ref().is_none_or(|(logo, _)| logo != file));
    let avoided = old.take("voice.avoid", |words| serde_json::from_value(words.clone()).ok());
    // A font that is not installed would stop every render.
    let installed = |font: &&str| Fonts::default().fingerprint("A", &Typeface::Family((*font).into())).is_ok();
    let mut brand = Brand {
        name,
        url: old.text("url"),
        primary,
        secondary,
        accent,
        font: old.take("font typography.headingFamily", |font| font.as_str().filter(installed).map(String::from)),
        tone: old.text("voice.tone tone"),
        banned_words: avoided.unwrap_or_default(),
        ..Brand::default()
    };
    if let Some((file, found)) = logo {
        brand.logo = Some(files.add(&file, &found.info.format)?);
        found.still.iter().try_for_each(|still| logo::measure(&mut brand, still))?;
    }
    Ok(brand)
}

fn persona(old: &mut Fields, name: String, _: &mut Tree, _: &mut Enclosures) -> Result<Persona> {
    let looks =
        "demographics.gender demographics.ageRange appearance.style appearance.hair appearance.vibe context.wardrobe";
    let description = looks.split(' ').filter_map(|path| old.text(path)).reduce(|a, b| format!("{a}, {b}"));
    let mut share = |path| old.take(path, |value| value.as_f64().filter(|share| (0.0..=1.0).contains(share)));
    let (stability, similarity_boost, style) =
        (share("voice.stability"), share("voice.similarityBoost"), share("voice.style"));
    old.any("voice.provider");
    Ok(Persona {
        name,
        description,
        tone: old.text("tone"),
        // A name such as "Rachel - calm" is no id, and is listed as left behind.
        voice: old
            .take("voice.voiceId voice", |id| id.as_str().filter(|id| id.parse::<Id>().is_ok()).map(String::from)),
        voice_model: old.text("voice.model"),
        language: old.text("language"),
        stability,
        similarity_boost,
        style,
        ..Persona::default()
    })
}

impl Registry {
    pub fn read(tree: &mut Tree) -> Self {
        let registry = Self(document(tree, REGISTRY));
        tree.files.remove(REGISTRY);
        registry
    }

    pub fn project(&self, name: &str) -> &Value {
        &self.0["projects"][name]
    }

    /// The registry's entries of one kind, and over them the files that repeat those.
    fn entries(&self, tree: &mut Tree, many: &str) -> BTreeMap<String, Value> {
        let mut entries: BTreeMap<_, _> = self.0[many].as_object().cloned().unwrap_or_default().into_iter().collect();
        let prefix = format!(".ralph/{many}/");
        let own = tree.files.keys().filter_map(|name| name.strip_prefix(&prefix)?.strip_suffix(".json"));
        for id in own.filter(|id| !id.contains('/')).map(String::from).collect::<Vec<_>>() {
            let name = format!("{prefix}{id}.json");
            entries.extend(Some((id, document(tree, &name))).filter(|(_, entry)| entry.is_object()));
            tree.files.remove(&name);
        }
        entries
    }

    fn carry<T: Record>(
        &self,
        context: &Context,
        tree: &mut Tree,
        noun: Noun,
        convert: fn(&mut Fields, String, &mut Tree, &mut Enclosures) -> Result<T>,
    ) -> Result<Vec<Id>> {
        let mut carried = Vec::new();
        for (key, entry) in self.entries(tree, &noun.many()) {
            let (mut old, mut files, id) = (Fields(entry), Enclosures::default(), Id::slug(&key));
            let (name, what) = (old.text("name").unwrap_or(key.clone()), format!("{} {key}", noun.one()));
            old.any("id slug createdAt updatedAt");
            match context.workspace.shelf(noun).create(&id, &convert(&mut old, name, tree, &mut files)?, &files) {
                Err(error) if error.code == "already_exists" => {
                    tree.leave(what, "this workspace has one of that id, which is kept")
                }
                created => {
                    created.map(|()| carried.push(id))?;
                    listed(old.unused()).into_iter().for_each(|names| tree.leave(format!("fields of {what}"), names));
                }
            }
        }
        Ok(carried)
    }

    pub fn carry_library(&self, context: &Context, tree: &mut Tree, import: &mut Import) -> Result<()> {
        import.brands = self.carry(context, tree, Noun::Brand, brand)?;
        import.personas = self.carry(context, tree, Noun::Persona, persona)?;
        for (id, bookmark) in self.entries(tree, "refs") {
            let url = bookmark["url"].as_str().unwrap_or("URL");
            tree.leave(
                format!("ref {id}"),
                format!("it is only a bookmark: ralphy ref pull {}", crate::error::quoted(url)),
            );
        }
        Ok(())
    }

    /// The registered projects that are not among `folders`.
    pub fn unplaced(&self, folders: &[String]) -> Vec<Left> {
        let registered = self.0["projects"].as_object().into_iter().flatten().filter(|(id, _)| !folders.contains(id));
        registered.map(|(id, _)| Left::new(format!("projects/{id}"), "it is registered, and has no folder")).collect()
    }
}

/// Each downloaded video becomes a reference. It is analysed anew when that is asked for.
pub fn carry_references(context: &Context, tree: &mut Tree, import: &mut Import) -> Result<()> {
    for name in tree.children("references") {
        let (mut own, what) = (tree.detach(&format!("references/{name}")), format!("references/{name}"));
        let source = Fields(document(&mut own, "meta.info.json")).text("webpage_url").unwrap_or(name.clone());
        let Some(file) = ["source.mp4", "source.mp3"].iter().find_map(|name| own.files.get(*name)) else {
            tree.leave(what, "it has no video or sound");
            continue;
        };
        let mut pulling = Pulling::new(context, Limits { bytes: u64::MAX, seconds: f64::MAX }, source)?;
        match pulling.file(file).and_then(|()| pulling.keep(Some(Id::slug(&name)))) {
            Ok(id) => {
                tree.leave(format!("the notes and frames of {what}"), format!("ralphy ref analyze {id}"));
                import.refs.push(id);
            }
            Err(error) if error.exit == Exit::Input => tree.leave(what, error),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
