//! `brand` and `persona`: the same five verbs over different fields.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::Report;
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::make::intake::logo;
use crate::media::{self, Inspection};
use crate::scenario::{Brand, Kind, Persona, Record, Swatch, is_font_file};
use crate::text::{Fonts, Typeface};
use crate::workspace::{Enclosures, Noun};

pub trait Fields: Args {
    type Record: Record;
    const NOUN: Noun;
    const COLUMNS: &[&str];
    const EXAMPLE: &str;

    fn apply(self, id: &Id, record: &mut Self::Record, files: &mut Enclosures) -> Result<()>;
}

fn example<F: Fields>(rest: &str) -> String {
    format!(
        "Example: ralphy {} {}",
        F::NOUN.one(),
        rest.replace("ID", F::EXAMPLE.split(' ').next().unwrap_or_default())
    )
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb<F: Fields> {
    /// Add one to the library
    #[command(after_help = example::<F>(&format!("create --id {}", F::EXAMPLE)))]
    Create {
        /// What scenarios call it
        #[arg(long)]
        id: Id,
        #[command(flatten)]
        fields: F,
    },
    /// List them
    #[command(after_help = example::<F>("list"))]
    List,
    /// Show one
    #[command(after_help = example::<F>("show ID"))]
    Show { id: Id },
    /// Change the fields that are given; empty text removes one
    #[command(after_help = example::<F>("update ID --tone 'dry, calm'"))]
    Update {
        id: Id,
        #[command(flatten)]
        fields: F,
    },
    /// Delete one; projects keep their own copies
    #[command(after_help = example::<F>("delete ID"))]
    Delete { id: Id },
}

impl<F: Fields> Verb<F> {
    pub fn run(self, context: &Context) -> Result<Report> {
        let shelf = context.workspace.shelf(F::NOUN);
        let shown = |id: &Id| {
            let (mut record, mut shown) = (shelf.get::<F::Record>(id)?, json!({ "id": id }));
            record.files().into_iter().for_each(|name| *name = shelf.folder(id).join(&*name).to_string_lossy().into());
            shown
                .as_object_mut()
                .zip(json!(record).as_object_mut())
                .into_iter()
                .for_each(|(shown, fields)| shown.append(fields));
            Ok::<_, Error>(shown)
        };
        let id = match self {
            Self::Create { id, fields } => {
                let (mut record, mut files) = Default::default();
                fields.apply(&id, &mut record, &mut files).and_then(|()| record.check())?;
                shelf.create(&id, &record, &files).map(|()| id)?
            }
            Self::Update { id, fields } => {
                shelf.update(&id, |record, files| fields.apply(&id, record, files).and_then(|()| record.check()))?;
                id
            }
            Self::Show { id } => id,
            Self::List => {
                let all = shelf.ids()?.iter().map(shown).collect::<Result<Value>>()?;
                let report = Report::new(&json!({ F::NOUN.many(): all }))?;
                return Ok(report.table("brands", F::COLUMNS).table("personas", F::COLUMNS));
            }
            Self::Delete { id } => return delete(context, F::NOUN, &id),
        };
        Report::new(&shown(&id)?)
    }
}

pub fn delete(context: &Context, noun: Noun, id: &Id) -> Result<Report> {
    context.workspace.shelf(noun).delete(id)?;
    Report::new(&json!({ "id": id, "deleted": true }))
}

pub fn words(list: Vec<String>) -> Vec<String> {
    list.iter().map(|word| word.trim().to_owned()).filter(|word| !word.is_empty()).collect()
}

fn change(field: &mut Option<String>, given: Option<String>) {
    given.into_iter().for_each(|text| *field = Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
}

fn rename(name: &mut String, given: Option<String>, id: &Id) {
    let usual = if name.is_empty() { id[..1].to_uppercase() + &id[1..].replace(['-', '_'], " ") } else { name.clone() };
    *name = given.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).unwrap_or(usual);
}

fn enclose(file: &Path, kind: Kind, files: &mut Enclosures) -> Result<(String, Inspection)> {
    let found = media::inspect(file, Some(kind)).map_err(|error| error.at(file.display()))?;
    Ok((files.add(file, &found.info.format)?, found))
}

#[derive(Args)]
pub struct BrandFields {
    /// As it is written and said
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// For the end card; also gives the colours, if there are none
    #[arg(long, value_name = "FILE")]
    logo: Option<String>,
    /// Of titles and the end card
    #[arg(long, value_name = "COLOR")]
    primary: Option<Swatch>,
    /// Where the logo would not show on the primary
    #[arg(long, value_name = "COLOR")]
    secondary: Option<Swatch>,
    /// Of the word being spoken
    #[arg(long, value_name = "COLOR")]
    accent: Option<Swatch>,
    /// An installed family, or a .ttf or .otf
    #[arg(long)]
    font: Option<String>,
    /// Shown on the end card
    #[arg(long)]
    url: Option<String>,
    /// How it speaks
    #[arg(long, value_name = "TEXT")]
    tone: Option<String>,
    /// Words and phrases that the gate refuses
    #[arg(long, value_name = "LIST", value_delimiter = ',', visible_alias = "banned")]
    banned_words: Option<Vec<String>>,
}

impl Fields for BrandFields {
    type Record = Brand;
    const NOUN: Noun = Noun::Brand;
    const COLUMNS: &[&str] = &["id", "name", "primary", "accent", "tone", "banned_words"];
    const EXAMPLE: &str = "leaf --name 'Leaf Tea' --logo logo.svg --url leaf.example";

    fn apply(self, id: &Id, brand: &mut Brand, files: &mut Enclosures) -> Result<()> {
        rename(&mut brand.name, self.name, id);
        (brand.primary, brand.secondary) = (self.primary.or(brand.primary), self.secondary.or(brand.secondary));
        brand.accent = self.accent.or(brand.accent);
        change(&mut brand.url, self.url);
        change(&mut brand.tone, self.tone);
        brand.banned_words = self.banned_words.map_or(std::mem::take(&mut brand.banned_words), words);
        let font = match self.font {
            Some(file) if is_font_file(&file) || Path::new(&file).is_file() => {
                Some(enclose(file.as_ref(), Kind::Font, files)?.0)
            }
            Some(family) if !family.is_empty() => {
                Fonts::default().fingerprint("A", &Typeface::Family(family.clone())).map(|_| Some(family))?
            }
            none => none,
        };
        change(&mut brand.font, font);
        match self.logo.as_deref() {
            Some("") => (brand.logo, brand.logo_colors, brand.logo_ground) = Default::default(),
            Some(file) => {
                let (name, found) = enclose(file.as_ref(), Kind::Image, files)?;
                (brand.logo, brand.logo_colors, brand.logo_ground) = (Some(name), Vec::new(), None);
                found.still.iter().try_for_each(|still| logo::measure(brand, still))?;
            }
            None => {}
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct PersonaFields {
    /// A picture whose prompt has this name shows them
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// How they look
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// A photo of them (repeatable, up to 4); replaces the earlier ones
    #[arg(long = "master", value_name = "FILE")]
    masters: Vec<PathBuf>,
    /// How they speak
    #[arg(long, value_name = "TEXT")]
    tone: Option<String>,
    /// From `voice list`
    #[arg(long, value_name = "ID")]
    voice: Option<String>,
    /// The model that speaks
    #[arg(long, value_name = "MODEL")]
    voice_model: Option<String>,
    #[command(flatten)]
    delivery: super::generate::Delivery,
}

impl Fields for PersonaFields {
    type Record = Persona;
    const NOUN: Noun = Noun::Persona;
    const COLUMNS: &[&str] = &["id", "name", "voice", "tone", "description"];
    const EXAMPLE: &str = "host --master face.jpg --voice local/voice --description 'a baker in a blue apron'";

    fn apply(self, id: &Id, persona: &mut Persona, files: &mut Enclosures) -> Result<()> {
        rename(&mut persona.name, self.name, id);
        let mut given = self.delivery.options(None);
        change(&mut persona.description, self.description);
        change(&mut persona.tone, self.tone);
        change(&mut persona.voice, self.voice);
        change(&mut persona.voice_model, self.voice_model);
        change(&mut persona.language, given.language.take());
        let merged = persona.voicing(given);
        (persona.stability, persona.similarity_boost, persona.style) =
            (merged.stability, merged.similarity_boost, merged.style);
        (persona.speed, persona.speaker_boost) = (merged.speed, merged.speaker_boost);
        if !self.masters.is_empty() {
            persona.masters =
                self.masters.iter().map(|file| Ok(enclose(file, Kind::Image, files)?.0)).collect::<Result<_>>()?;
        }
        Ok(())
    }
}
