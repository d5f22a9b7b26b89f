//! Named things that the whole workspace shares, such as `.ralph/brands/<id>/brand.json` and the files beside it.

use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{FORMAT, Lock, Project, Workspace, disk};
use crate::config::check_version;
use crate::error::{Error, Result, nearest};
use crate::hash::Hash;
use crate::id::Id;
use crate::scenario::{Kit, Record, Scenario};
use crate::{platform, textfile};

/// Where a project keeps its own copy of its brand and persona, so that it stays portable.
const PROJECT_COPY: &str = "library";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noun {
    Brand,
    Persona,
    Template,
    Batch,
    Ref,
}

impl Noun {
    pub fn one(self) -> &'static str {
        match self {
            Self::Brand => "brand",
            Self::Persona => "persona",
            Self::Template => "template",
            Self::Batch => "batch",
            Self::Ref => "ref",
        }
    }

    pub fn many(self) -> String {
        format!("{}{}", self.one(), if self == Self::Batch { "es" } else { "s" })
    }
}

pub struct Shelf<'a> {
    workspace: &'a Workspace,
    noun: Noun,
    dir: PathBuf,
}

/// Files to keep beside a record, each with its name there.
#[derive(Default)]
pub struct Enclosures(pub Vec<(PathBuf, String)>);

impl Enclosures {
    /// Gives the name that `file` will have. It holds the hash, so that a record never sees its files change.
    pub fn add(&mut self, file: &Path, extension: &str) -> Result<String> {
        let stem = Id::slug(&file.file_stem().unwrap_or_default().to_string_lossy());
        let name = format!("{:.40}-{}.{extension}", &*stem, Hash::of_file(file)?.short());
        self.0.push((file.into(), name.clone()));
        Ok(name)
    }
}

impl Workspace {
    pub fn shelf(&self, noun: Noun) -> Shelf<'_> {
        Shelf { workspace: self, noun, dir: self.state_dir().join(noun.many()) }
    }
}

impl Shelf<'_> {
    pub fn folder(&self, id: &Id) -> PathBuf {
        self.dir.join(&**id)
    }

    pub fn record_path(&self, id: &Id) -> PathBuf {
        self.folder(id).join(format!("{}.json", self.noun.one()))
    }

    pub fn file(&self, id: &Id, name: &str) -> Result<PathBuf> {
        inside(&self.folder(id), name)
    }

    /// Gives a project a file of which the entry keeps one copy for all. That copy is read-only, as
    /// writing over it in one project would change it in the others.
    pub fn lend(&self, id: &Id, from: &Path, project: &Project, name: &str) -> Result<()> {
        let kept = self.file(id, &format!("shared/{}", self.workspace.cache().file_hash(from, true)?))?;
        let lock = self.lock()?;
        if !kept.exists() {
            self.workspace.copy_whole(from, &kept)?;
            let mut permissions = fs_err::metadata(&kept)?.permissions();
            permissions.set_readonly(true);
            fs_err::set_permissions(&kept, permissions)?;
        }
        drop(lock);
        self.workspace.publish(&kept, &project.new_file(name)?)
    }

    pub fn has(&self, id: &Id) -> bool {
        self.record_path(id).is_file()
    }

    pub fn ids(&self) -> Result<Vec<Id>> {
        Ok(disk::names(&self.dir)?.iter().filter_map(|name| name.parse().ok()).filter(|id| self.has(id)).collect())
    }

    pub fn lacks(&self, id: &Id, others: &[Id]) -> Error {
        let (noun, known) = (self.noun.one(), self.ids().unwrap_or_default());
        let meant = nearest(id, known.iter().chain(others).map(|id| &**id));
        let guess = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        Error::input("not_found", format!("there is no {noun} `{id}`{guess}")).hint(format!("ralphy {noun} list"))
    }

    pub fn get<T: DeserializeOwned>(&self, id: &Id) -> Result<T> {
        let path = self.record_path(id);
        if !self.has(id) {
            return Err(self.lacks(id, &[]));
        }
        textfile::read(&path).and_then(|text| parse(&text)).map_err(|error| error.at(path.display()))
    }

    /// Makes an entry, which must be new.
    pub fn create<T: Serialize>(&self, id: &Id, record: &T, files: &Enclosures) -> Result<()> {
        let (_lock, noun) = (self.lock()?, self.noun.one());
        if self.has(id) {
            return Err(Error::input("already_exists", format!("{noun} `{id}` exists"))
                .hint(format!("choose another --id, or see `ralphy {noun} list`")));
        }
        self.write(id, record, files)
    }

    pub fn update<T: Serialize + DeserializeOwned>(
        &self,
        id: &Id,
        change: impl FnOnce(&mut T, &mut Enclosures) -> Result<()>,
    ) -> Result<T> {
        let (_lock, mut files) = (self.lock()?, Enclosures::default());
        let mut record = self.get(id)?;
        change(&mut record, &mut files)?;
        self.write(id, &record, &files).map(|()| record)
    }

    pub fn delete(&self, id: &Id) -> Result<()> {
        let _lock = self.lock()?;
        if !self.has(id) {
            return Err(self.lacks(id, &[]));
        }
        self.workspace.discard(&self.folder(id))
    }

    pub(super) fn lock(&self) -> Result<Lock> {
        Lock::take(&self.dir.with_extension("lock"))
    }

    /// The record goes last, so that a kill leaves the entry as it was.
    fn write(&self, id: &Id, record: &impl Serialize, files: &Enclosures) -> Result<()> {
        for (from, name) in &files.0 {
            self.workspace.copy_whole(from, &self.file(id, name)?)?;
        }
        let mut stored = json!({ "version": FORMAT });
        for (name, value) in json!(record).as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            stored[name] = value.clone();
        }
        disk::replace(&self.record_path(id), format!("{stored:#}\n").as_bytes(), true)
    }
}

/// A record as it is stored: its own fields beside a `version`.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut fields: serde_json::Map<String, Value> = textfile::parse_json(text)?;
    let version = fields.shift_remove("version").and_then(|version| version.as_u64()).unwrap_or(1);
    check_version(version.try_into().unwrap_or(u32::MAX), FORMAT)?;
    textfile::from_value(fields.into()).map_err(|error| textfile::locate(error, text, None))
}

/// `dir/name`, for a name that cannot lead out of it.
pub(super) fn inside(dir: &Path, name: &str) -> Result<PathBuf> {
    let stays = |part| match part {
        Component::Normal(part) => platform::is_ordinary_name(&part.to_string_lossy()),
        part => part == Component::CurDir,
    };
    if name.is_empty() || !Path::new(name).components().all(stays) {
        return Err(Error::input("bad_path", format!("`{name}` is not a path inside {}", dir.display()))
            .hint("copy the file there, and give its path from there"));
    }
    Ok(dir.join(name))
}

impl Project {
    /// The scenario's brand and persona: the workspace's, else the project's own copies. With `keep`,
    /// those copies are brought up to date. A brand that is in neither is only a name.
    pub fn kit(&self, scenario: &Scenario, keep: bool) -> Result<Kit> {
        let brand = scenario.brand.as_ref().map(|name| self.record(Noun::Brand, &Id::slug(name), keep));
        let persona = scenario.persona.as_ref().map(|id| {
            self.record(Noun::Persona, id, keep)?.ok_or_else(|| self.workspace.shelf(Noun::Persona).lacks(id, &[]))
        });
        Ok(Kit { brand: brand.transpose()?.flatten(), persona: persona.transpose()? })
    }

    fn record<T: Record>(&self, noun: Noun, id: &Id, keep: bool) -> Result<Option<T>> {
        let shared = self.workspace.shelf(noun);
        let own = Shelf { dir: self.dir.join(PROJECT_COPY).join(noun.many()), ..self.workspace.shelf(noun) };
        let Some(shelf) = [&shared, &own].into_iter().find(|shelf| shelf.has(id)) else { return Ok(None) };
        if !shared.has(id) {
            self.check_link(&own.record_path(id))?;
        }
        let mut record: T = shelf.get(id)?;
        record.check().map_err(|error| error.at(shelf.record_path(id).display()))?;
        let mut files = vec![(shared.record_path(id), own.record_path(id))];
        for name in record.files() {
            files.push((shared.file(id, name)?, own.folder(id).join(&*name)));
            *name = format!("{PROJECT_COPY}/{}/{id}/{name}", noun.many());
        }
        if keep && shared.has(id) {
            for (from, to) in files.iter().rev() {
                if Hash::of_file(to).ok() != Some(Hash::of_file(from)?) {
                    self.workspace.copy_whole(from, &self.place_for(to)?)?;
                }
            }
        }
        Ok(Some(record))
    }

    /// The project's copies of its brands and personas, relative to it.
    pub fn kit_files(&self) -> Result<Vec<String>> {
        let files = disk::files(&self.dir.join(PROJECT_COPY))?;
        Ok(files.iter().filter_map(|file| platform::name_below(&self.dir, file)).collect())
    }

    /// Where a file of this name goes in the project, which it cannot lead out of.
    pub fn new_file(&self, name: &str) -> Result<PathBuf> {
        self.place_for(&inside(&self.dir, name)?)
    }

    /// Copies one of the user's files into `folder`, logs it with `details`, and gives its path in the project.
    pub fn enclose(&self, file: &Path, folder: &str, extension: &str, mut details: Value) -> Result<String> {
        let name = format!("{folder}/{}", Enclosures::default().add(file, extension)?);
        self.workspace.copy_whole(file, &self.new_file(&name)?)?;
        (details["source"], details["dest"]) =
            (json!(file.file_name().unwrap_or_default().to_string_lossy()), json!(name));
        self.note(super::Log::UserAssets, details).map(|()| name)
    }

    /// As [`Self::own_file`], but for a brand's or persona's file the workspace's own comes first.
    pub fn source_file(&self, name: &str) -> Result<PathBuf> {
        let shelved = [Noun::Brand, Noun::Persona].into_iter().find_map(|noun| {
            let rest = name.strip_prefix(&format!("{PROJECT_COPY}/{}/", noun.many()))?;
            inside(&self.workspace.shelf(noun).dir, rest).ok().filter(|path| path.is_file())
        });
        shelved.map_or_else(|| self.own_file(name), Ok)
    }
}
