//! Turns media files and their `.vN` predecessors into slots and takes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{document, rebased};
use crate::error::{Exit, Result};
use crate::exchange::tree::Tree;
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words::Word;
use crate::media::{MediaInfo, inspect, subtitles};
use crate::progress::Progress;
use crate::scenario::Kind;
use crate::workspace::transfer::Transcriber;
use crate::workspace::{Event, Gate, Origin, Project, Row, Scratch, Verdict, disk};
use crate::{parallel, textfile};

const FOLDERS: [&str; 7] = ["images", "videos", "voiceover", "music", "sfx", "captions", "uploaded"];

/// What a manifest, or a list of prompts, says of a file.
#[derive(Clone, Default)]
pub struct Claim {
    slot: Option<String>,
    kind: Option<String>,
    model: Option<String>,
    pub scene: Option<String>,
    pub role: Option<String>,
}

struct Version {
    name: String,
    /// None for the plain name, which is the current take.
    number: Option<u32>,
    /// The source's file, or one that was rewritten from it.
    file: PathBuf,
    rewritten: bool,
    media: MediaInfo,
    hash: Hash,
}

pub struct Holding {
    pub slot: Id,
    pub kind: Kind,
    pub claim: Claim,
    /// Oldest first.
    versions: Vec<Version>,
}

pub struct Holdings {
    pub all: Vec<Holding>,
    /// Each file's holding and its place among the versions.
    places: BTreeMap<String, (usize, usize)>,
}

/// The folder, the stem and the version of `folder/stem.vN.ext`.
fn parts(name: &str) -> (&str, &str, Option<u32>) {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let numbered =
        stem.rsplit_once(".v").and_then(|(stem, number)| Some((stem, Some(number.parse::<u16>().ok()?.into()))));
    let (stem, number) = numbered.unwrap_or((stem, None));
    (folder, stem, number)
}

fn claims(tree: &mut Tree, prompts: &Value) -> BTreeMap<String, Claim> {
    let (manifest, mut claims) = (document(tree, "asset-manifest.json"), BTreeMap::<String, Claim>::new());
    let slots =
        manifest["slots"].as_object().into_iter().flatten().map(|(slot, entry)| (Some(&**slot), &entry["path"], entry));
    let assets =
        manifest["assets"].as_array().into_iter().flatten().map(|entry| (entry["id"].as_str(), &entry["file"], entry));
    let prompted =
        prompts["prompts"].as_array().into_iter().flatten().map(|entry| (None, &entry["output"]["file"], entry));
    for (slot, path, entry) in slots.chain(assets).chain(prompted) {
        let Some(name) = path.as_str().map(rebased).filter(|name| tree.files.contains_key(name)) else {
            let path = path.as_str().map(rebased).unwrap_or("its file".into());
            slot.into_iter()
                .for_each(|slot| tree.leave(format!("slot {slot}"), format!("{path} is not in the project's folder")));
            continue;
        };
        let text = |names: &[&str]| names.iter().find_map(|name| entry[name].as_str()).map(String::from);
        let known = claims.remove(&name).unwrap_or_default();
        let claim = Claim {
            slot: known.slot.or(slot.map(String::from)),
            kind: known.kind.or(text(&["kind", "type", "assetType"])),
            model: known.model.or(text(&["model", "generatedBy"])),
            scene: known.scene.or(text(&["scene"])),
            role: known.role.or(text(&["role"])),
        };
        claims.insert(name, claim);
    }
    claims
}

/// A transcript in seconds, by word or by segment, in our own shape.
fn transcript(path: &Path) -> Option<Vec<Word>> {
    let whole: Value = textfile::read_json(path).ok()?;
    let entries = ["words", "segments"].iter().find_map(|name| whole.get(name)?.as_array())?;
    let spoken = entries.iter().filter(|entry| entry["type"].as_str().is_none_or(|kind| kind == "word"));
    let timed = |entry: &Value| {
        Some(Word::new(
            entry["text"].as_str().or(entry["word"].as_str())?,
            entry["start"].as_f64()?..entry["end"].as_f64()?,
        ))
    };
    Some(spoken.filter_map(timed).collect())
}

fn version(name: &str, path: &Path, scratch: &Scratch) -> Result<Version> {
    let words = name.ends_with(".json").then(|| transcript(path)).flatten();
    let file = if words.is_some() { scratch.path(Hash::of(&name)) } else { path.into() };
    words.iter().try_for_each(|words| disk::fill(&file, serde_json::to_vec(words)?))?;
    let (media, hash) = (inspect(&file, None)?.info, Hash::of_file(&file)?);
    Ok(Version { name: name.into(), number: parts(name).2, file, rewritten: words.is_some(), media, hash })
}

/// What a sound is for, by any word that was used of it.
fn sound_kind(claim: &Claim, name: &str) -> Kind {
    let hints = [claim.kind.as_deref(), claim.role.as_deref(), claim.slot.as_deref(), Some(name)].into_iter().flatten();
    let kinds =
        hints.flat_map(|hint| hint.split(|c: char| !c.is_alphabetic())).map(|word| match &*word.to_lowercase() {
            "vo" | "voice" | "voiceover" | "narration" => Kind::Voiceover,
            "music" | "bed" | "bgm" => Kind::Music,
            "sfx" => Kind::Sfx,
            _ => Kind::Audio,
        });
    kinds.into_iter().find(|kind| *kind != Kind::Audio).unwrap_or(Kind::Audio)
}

pub fn gather(tree: &mut Tree, prompts: &Value, scratch: &Scratch, progress: &Progress) -> Result<Holdings> {
    let claims = claims(tree, prompts);
    let claimed: BTreeSet<_> = claims.keys().map(|name| parts(name)).map(|(folder, stem, _)| (folder, stem)).collect();
    let is_take = |name: &str| {
        let (folder, stem, _) = parts(name);
        let managed = folder == "assets" || folder.strip_prefix("assets/").is_some_and(|kind| FOLDERS.contains(&kind));
        managed || name == "captions.json" || claimed.contains(&(folder, stem))
    };
    let files: Vec<_> = tree.files.clone().into_iter().filter(|(name, _)| is_take(name)).collect();
    let read = parallel::map(&files, parallel::cores(), |(name, path)| {
        progress.check().and_then(|()| version(name, path, scratch))
    });
    let mut groups = BTreeMap::<_, Vec<Version>>::new();
    for ((name, _), version) in files.iter().zip(read) {
        match version {
            Ok(version) => {
                groups.entry((parts(name).0, parts(name).1, version.media.kind())).or_default().push(version)
            }
            Err(error) if error.exit != Exit::Input => return Err(error),
            Err(_) if [".md", ".txt", "manifest.json"].iter().any(|ending| name.ends_with(ending)) => {}
            Err(error) => tree.leave(name, format!("kept as a file, and not as a take: {error}")),
        }
    }
    let holdings = groups.into_iter().map(|((_, stem, kind), mut versions)| {
        versions.sort_by_key(|version| (version.number.unwrap_or(u32::MAX), claims.contains_key(&version.name)));
        let claim = versions.iter().rev().find_map(|version| claims.get(&version.name)).cloned().unwrap_or_default();
        let kind = if kind == Kind::Audio { sound_kind(&claim, &versions[0].name) } else { kind };
        let name = claim.slot.as_deref().unwrap_or(stem);
        Holding { slot: name.parse().unwrap_or_else(|_| Id::slug(name)), kind, claim, versions }
    });
    let (mut all, mut taken): (Vec<Holding>, _) = (holdings.collect(), BTreeSet::new());
    // A manifest's names go first, and then a picture or a sound before its captions.
    all.sort_by_key(|holding| (holding.claim.slot.is_none(), holding.kind == Kind::Captions));
    for holding in &mut all {
        let base = format!("{:.80}-{}", &*holding.slot, holding.kind);
        let mut others = [Id::slug(&base)].into_iter().chain((2..).map(|number| Id::slug(&format!("{base}-{number}"))));
        while !taken.insert(holding.slot.clone()) {
            holding.slot = others.next().unwrap_or(holding.slot.clone());
        }
    }
    let places = all.iter().enumerate().flat_map(|(holding, Holding { versions, .. })| {
        versions.iter().enumerate().map(move |(place, version)| (version.name.clone(), (holding, place)))
    });
    Ok(Holdings { places: places.collect(), all })
}

impl Holding {
    fn current(&self) -> Option<&Version> {
        self.versions.last().filter(|version| version.number.is_none())
    }

    pub fn media(&self) -> Option<&MediaInfo> {
        self.current().map(|version| &version.media)
    }

    pub fn words(&self) -> Option<Vec<Word>> {
        subtitles::parse(&textfile::read(&self.current()?.file).ok()?).ok().filter(|words| !words.is_empty())
    }

    pub fn stem(&self) -> &str {
        parts(&self.versions[0].name).1
    }
}

impl Holdings {
    pub fn holding(&self, name: &str) -> Option<&Holding> {
        self.places.get(name).map(|(holding, _)| &self.all[*holding])
    }

    /// Whether the file's very bytes are now a take.
    pub fn moved(&self, name: &str) -> bool {
        self.places.get(name).is_some_and(|(holding, place)| !self.all[*holding].versions[*place].rewritten)
    }

    /// The word timings that were made of a narration.
    fn timings(&self, voice: &Holding) -> Option<Vec<Word>> {
        let of_it = |other: &&Holding| {
            other.kind == Kind::Captions && other.stem().trim_start_matches("captions-") == voice.stem()
        };
        self.all.iter().filter(|_| voice.kind == Kind::Voiceover).find(of_it)?.words()
    }

    /// Copies every version in under its old number. Their cost is in the rows of their calls.
    pub fn commit(&self, draft: &Project, log: &mut Transcriber, progress: &Progress) -> Result<()> {
        for holding in &self.all {
            let (slot, mut take) = (&holding.slot, 0);
            for version in &holding.versions {
                take = version.number.unwrap_or(0).max(take + 1);
                let path = format!("assets/{slot}.v{take}.{}", version.media.format);
                progress.check().and_then(|()| draft.receive(&version.file, &path))?;
                let is_current = holding.current().is_some_and(|current| current.name == version.name);
                let mut output = json!({ "path": path });
                self.timings(holding)
                    .filter(|_| is_current)
                    .into_iter()
                    .for_each(|words| output["words"] = json!(words));
                // No judge ever saw what it generated.
                let (origin, gate) = match version.name.starts_with("assets/uploaded/") {
                    true => (Origin::Hand, Gate::Pass),
                    false => (Origin::Generated, Gate::Unscored),
                };
                let model = holding.claim.model.clone().filter(|_| is_current);
                log.add(&Row {
                    kind: Some(holding.kind.to_string()),
                    model: model.or((origin == Origin::Generated).then(|| "imported".into())),
                    input: json!({ "source": version.name }),
                    hash: Some(version.hash.clone()),
                    media: Some(version.media.clone()),
                    output,
                    origin,
                    ..Row::about(Event::Add, slot, Some(take))
                })?;
                log.add(&Row {
                    verdict: Some(Verdict { gate, ..Verdict::default() }),
                    ..Row::about(Event::Verdict, slot, Some(take))
                })?;
                if is_current {
                    log.add(&Row { asked_at: 1, ..Row::about(Event::Select, slot, Some(take)) })?;
                }
            }
        }
        Ok(())
    }
}
