//! Chooses a font for every character. Installed fonts are read only when ours falls short.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use cosmic_text::fontdb::{Database, FaceInfo, Source, Stretch, Style};
use cosmic_text::skrifa::{FontRef, MetadataProvider, raw::TableProvider};
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use crate::error::{Error, Result, nearest};
use crate::hash::Hash;
use crate::{embedded, platform};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Typeface {
    Bold,
    Medium,
    /// An installed family.
    Family(String),
    /// A font file of the user's, by its content.
    File(Hash),
}

#[derive(Clone)]
pub(super) struct Face {
    pub info: FaceInfo,
    /// Tells this version of the font from any other.
    pub identity: Hash,
    /// It stands in for a bold font and is not bold.
    pub too_light: bool,
}

#[derive(Default)]
pub struct Fonts {
    files: HashMap<Hash, PathBuf>,
    installed: OnceLock<Database>,
    chosen: Mutex<HashMap<(Typeface, String, bool), Arc<Face>>>,
}

impl Fonts {
    pub fn with_files(files: HashMap<Hash, PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }

    /// Covers every font that `text` would be drawn with. Fails if a character has none.
    pub fn fingerprint(&self, text: &str, typeface: &Typeface) -> Result<Hash> {
        Ok(Hash::of(&self.runs(text, typeface)?.iter().map(|(_, face)| &face.identity).collect::<Vec<_>>()))
    }

    /// `text` with a question mark for each character that has no font, for labels that must not fail.
    pub fn drawable(&self, text: &str) -> String {
        text.graphemes(true)
            .map(|letter| if self.face_for(letter, &Typeface::Medium, false).is_ok() { letter } else { "?" })
            .collect()
    }

    pub(super) fn runs(&self, text: &str, typeface: &Typeface) -> Result<Vec<(Range<usize>, Arc<Face>)>> {
        let japanese = text.chars().any(|c| matches!(c, '\u{3040}'..='\u{30FF}'));
        let mut runs: Vec<(Range<usize>, Arc<Face>)> = Vec::new();
        for (at, grapheme) in text.grapheme_indices(true) {
            let face = self.face_for(grapheme, typeface, japanese)?;
            match runs.last_mut() {
                Some((run, last)) if last.identity == face.identity => run.end = at + grapheme.len(),
                _ => runs.push((at..at + grapheme.len(), face)),
            }
        }
        Ok(runs)
    }

    fn face_for(&self, grapheme: &str, typeface: &Typeface, japanese: bool) -> Result<Arc<Face>> {
        let key = (typeface.clone(), grapheme.to_owned(), japanese);
        if let Some(face) = self.chosen.lock().map_err(Error::bug)?.get(&key) {
            return Ok(face.clone());
        }
        let face = match grapheme {
            "" => Arc::new(self.named(typeface)?),
            _ => {
                let own = [self.face_for("", typeface, false)?, self.face_for("", &Typeface::Bold, false)?];
                match own.into_iter().find(|face| !is_emoji(grapheme) && covers(&face.info, grapheme)) {
                    Some(face) => face,
                    None => Arc::new(self.fallback(grapheme, japanese)?),
                }
            }
        };
        self.chosen.lock().map_err(Error::bug)?.insert(key, face.clone());
        Ok(face)
    }

    fn installed(&self) -> &Database {
        self.installed.get_or_init(|| {
            let mut database = Database::new();
            database.load_system_fonts();
            database
        })
    }

    fn named(&self, typeface: &Typeface) -> Result<Face> {
        let (bytes, identity): (Arc<dyn AsRef<[u8]> + Send + Sync>, _) = match typeface {
            Typeface::Bold => (Arc::new(embedded::FONT_BOLD), Hash::of(typeface)),
            Typeface::Medium => (Arc::new(embedded::FONT_MEDIUM), Hash::of(typeface)),
            Typeface::File(hash) => {
                let path = self.files.get(hash).ok_or_else(|| Error::bug("a font file was not handed over"))?;
                (Arc::new(fs_err::read(path)?), hash.clone())
            }
            Typeface::Family(name) if name.eq_ignore_ascii_case("montserrat") => return self.named(&Typeface::Bold),
            Typeface::Family(name) => return self.family(name),
        };
        let mut database = Database::new();
        database.load_font_source(Source::Binary(bytes));
        let info = database.faces().next().cloned();
        let info =
            info.ok_or_else(|| Error::input("bad_font", "the font file cannot be read").hint("use a .ttf or .otf"))?;
        Ok(Face { info, identity, too_light: false })
    }

    fn family(&self, name: &str) -> Result<Face> {
        let faces = self.installed().faces();
        let members = faces.filter(|face| face.families.iter().any(|(family, _)| family.eq_ignore_ascii_case(name)));
        let Some(info) = members.min_by_key(|face| boldest_upright(face)) else {
            let known = self.installed().faces().map(family_name);
            let hint = nearest(name, known).map_or("install it, or name a .ttf file in the project".into(), |meant| {
                format!("did you mean `{meant}`? Else install it, or name a .ttf file in the project")
            });
            return Err(Error::missing("font_missing", format!("the font `{name}` is not installed")).hint(hint));
        };
        installed_face(info, false)
    }

    fn fallback(&self, grapheme: &str, japanese: bool) -> Result<Face> {
        let emoji = is_emoji(grapheme);
        let mut faces: Vec<&FaceInfo> = self.installed().faces().collect();
        faces.sort_by_cached_key(|face| {
            let name = family_name(face);
            let regional = name.contains("CJK") && !name.ends_with(if japanese { "JP" } else { "SC" });
            let plain_sans = name.contains("Sans") && !name.contains("Mono");
            (
                name.contains("Color Emoji") != emoji,
                !plain_sans,
                !name.starts_with("Noto"),
                regional,
                boldest_upright(face),
            )
        });
        // This one has a placeholder box for everything.
        faces.retain(|face| !face.post_script_name.contains("LastResort"));
        match faces.into_iter().find(|face| covers(face, grapheme)) {
            Some(info) => installed_face(info, info.weight.0 < 600),
            None => Err(no_font(grapheme)),
        }
    }
}

pub(super) fn family_name(face: &FaceInfo) -> &str {
    face.families.first().map_or("", |(name, _)| name)
}

fn boldest_upright(face: &FaceInfo) -> (bool, bool, u16, String) {
    let weight = face.weight.0.abs_diff(760);
    (face.style != Style::Normal, face.stretch != Stretch::Normal, weight, face.post_script_name.clone())
}

fn installed_face(info: &FaceInfo, too_light: bool) -> Result<Face> {
    let version = match &info.source {
        Source::File(path) | Source::SharedFile(path, _) => Some(Hash::of_installed(path)?),
        Source::Binary(_) => None,
    };
    Ok(Face { info: info.clone(), identity: Hash::of(&(&info.post_script_name, version)), too_light })
}

/// Whether the font has a glyph that we can draw for every visible character.
fn covers(face: &FaceInfo, grapheme: &str) -> bool {
    let invisible = |c: &char| {
        c.is_control()
            || c.is_whitespace()
            || matches!(*c as u32, 0xAD | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x2069 | 0xFE00..=0xFE0F | 0xFEFF | 0xE0000..=0xE0FFF)
    };
    let mut database = Database::new();
    let id = database.push_face_info(face.clone());
    let covered = database.with_face_data(id, |bytes, index| {
        let font = FontRef::from_index(bytes, index).ok()?;
        // The rasteriser draws nothing for version 1 colour glyphs.
        let drawable = font.colr().map_or(true, |table| table.version() == 0);
        Some(drawable && grapheme.chars().filter(|c| !invisible(c)).all(|c| font.charmap().map(c).is_some()))
    });
    covered.flatten().unwrap_or(false)
}

fn is_emoji(grapheme: &str) -> bool {
    grapheme.chars().any(|c| {
        matches!(c as u32, 0xFE0F | 0x1F000..=0x1FAFF | 0x231A..=0x23FA | 0x2614..=0x2615 | 0x26A1..=0x26FD | 0x2705
            | 0x270A..=0x270B | 0x2728 | 0x274C..=0x2757 | 0x2B50)
    })
}

fn no_font(grapheme: &str) -> Error {
    let code = grapheme.chars().next().map_or(0, u32::from);
    let (debian, homebrew) = match code {
        _ if is_emoji(grapheme) => ("fonts-noto-color-emoji", "font-noto-color-emoji"),
        0x1100..=0x11FF | 0x2E80..=0xD7FF | 0xF900..=0xFAFF | 0xFF00..=0xFFEF | 0x20000.. => {
            ("fonts-noto-cjk", "font-noto-sans-cjk")
        }
        _ => ("fonts-noto-core", "font-noto-sans"),
    };
    Error::missing("font_missing", format!("no installed font has `{grapheme}` (U+{code:04X})"))
        .hint(platform::install_command(debian, homebrew).join(" "))
}
