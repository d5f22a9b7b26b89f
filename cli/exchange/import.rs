//! Copies in a project or a workspace, from a folder or a zip. The source is only ever read.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::original::{self, Registry};
use super::tree::{Left, Tree};
use crate::calls::Context;
use crate::config::check_version;
use crate::error::{Error, Exit, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::money::Usd;
use crate::textfile;
use crate::workspace::{Event, Log, Project, Row};

/// A folder with none of these is taken for a slip, unless it is empty or lies in `projects/`.
const SIGNS: [&str; 11] = [
    "project.json",
    "BRIEF.md",
    "STORYBOARD.md",
    "POSTMORTEM.md",
    "scenario.json",
    "prompts.json",
    "asset-manifest.json",
    "captions.json",
    "assets/",
    "render/",
    "logs/",
];

#[derive(Serialize)]
pub struct Imported {
    id: Id,
    slots: usize,
    takes: usize,
    calls: usize,
    unpriced_calls: usize,
    total_usd: Usd,
    path: PathBuf,
}

#[derive(Default, Serialize)]
pub struct Import {
    total_usd: Usd,
    pub(super) brands: Vec<Id>,
    pub(super) personas: Vec<Id>,
    pub(super) refs: Vec<Id>,
    projects: Vec<Imported>,
    pub(super) not_carried: Vec<Left>,
    #[serde(skip)]
    pub failures: Vec<Error>,
}

fn is_workspace(dir: &Path) -> bool {
    ["projects", ".ralph"].iter().any(|name| dir.join(name).is_dir()) && !dir.join("scenario.json").exists()
}

/// An archive's one top folder, if it has nothing else.
fn unwrapped(dir: &Path) -> Result<Option<PathBuf>> {
    let mut names = crate::workspace::disk::names(dir)?;
    names.retain(|name| name != "__MACOSX" && name != ".DS_Store");
    let is_part = |name: &String| name == "projects" || SIGNS.contains(&&*format!("{name}/"));
    Ok(names
        .pop()
        .filter(|name| names.is_empty() && !is_part(name))
        .map(|name| dir.join(name))
        .filter(|top| top.is_dir()))
}

impl Import {
    pub fn run(context: &Context, source: &Path, id: Option<Id>) -> Result<Self> {
        let (mut import, scratch) = (Self::default(), context.workspace.scratch()?);
        let mut root = fs_err::canonicalize(source)?;
        if !root.is_dir() {
            let dir = scratch.path("unpacked").join(root.file_stem().unwrap_or_default());
            let refused =
                context.workspace.unpack(&root, &dir, &context.progress).map_err(|error| error.at(source.display()))?;
            import.not_carried.extend(refused.iter().map(|name| Left::new(name, "it is a link, or leads outside")));
            root = unwrapped(&dir)?.unwrap_or(dir);
        }
        let checked_out = Some(root.join("workspace")).filter(|dir| !dir.is_symlink() && is_workspace(dir));
        let root = checked_out.unwrap_or(root);
        if context.workspace.root.canonicalize()?.starts_with(root.canonicalize()?) {
            return Err(Error::input(
                "bad_path",
                format!("the workspace to import into lies within {}", root.display()),
            )
            .hint("name another with --workspace DIR"));
        }
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        if is_workspace(&root) {
            if id.is_some() {
                return Err(Error::input("usage", "--id names one project, and this is a workspace")
                    .hint("import that project's own folder"));
            }
            return import.workspace(context, Tree::of(&root)?).map(|()| import);
        }
        let is_listed = root.parent().is_some_and(|parent| parent.ends_with("projects"));
        if !is_listed && !SIGNS.iter().any(|sign| root.join(sign).exists()) && fs_err::read_dir(&root)?.next().is_some()
        {
            return Err(Error::input(
                "not_a_project",
                format!("{} is neither a project nor a workspace", source.display()),
            )
            .hint("give a project's folder, or the folder that holds projects/"));
        }
        import.project(context, Tree::of(&root)?, &name, id, &Value::Null).map(|()| import)
    }

    fn workspace(&mut self, context: &Context, mut tree: Tree) -> Result<()> {
        let (registry, names) = (Registry::read(&mut tree), tree.children("projects"));
        registry.carry_library(context, &mut tree, self)?;
        for name in &names {
            match self.project(context, tree.detach(&format!("projects/{name}")), name, None, registry.project(name)) {
                Err(error) if error.exit == Exit::Interrupted => return Err(error),
                Err(error) => {
                    self.not_carried.push(Left::new(format!("projects/{name}"), &error));
                    self.failures.push(error);
                }
                Ok(()) => {}
            }
        }
        original::carry_references(context, &mut tree, self)?;
        self.not_carried.extend(tree.left.into_iter().chain(registry.unplaced(&names)));
        let mut rest: Vec<String> = tree.files.keys().map(|name| name.split_inclusive('/').take(2).collect()).collect();
        rest.dedup();
        self.not_carried.extend(
            rest.iter().map(|name| Left::new(name, "only projects, brands, personas and references are imported")),
        );
        Ok(())
    }

    /// `registered` is what its workspace's registry says of it.
    fn project(
        &mut self,
        context: &Context,
        mut tree: Tree,
        name: &str,
        id: Option<Id>,
        registered: &Value,
    ) -> Result<()> {
        let id = id.or(name.parse().ok()).unwrap_or_else(|| {
            // The hash keeps apart names that differ only in letters which an id cannot have.
            let id = Id::slug(&format!("{:.80}-{}", &*Id::slug(name), Hash::of(&name).short()));
            tree.leave("its name", format!("an id has only ASCII letters, digits, - and _, so it is `{id}`"));
            id
        });
        let identity = tree.files.get("project.json").and_then(|path| textfile::read_json::<Value>(path).ok());
        let identity = identity.filter(|identity| identity["version"].is_u64() && identity["created_at"].is_string());
        let _task = context.progress.task(id.to_string(), None);
        let created = context.workspace.create_project(&id, |draft| {
            match identity {
                Some(identity) => own(context, draft, &mut tree, identity)?,
                None => original::project(context, draft, &mut tree, registered)?,
            }
            draft.books()?.append(&Row { note: Some(format!("imported from {name}")), ..Row::new(Event::Import) })
        });
        let project = created.map_err(|error| match error.code {
            "already_exists" => error.hint("import its folder or zip alone, with --id NEW"),
            _ => error.at(name),
        })?;
        self.not_carried.extend(tree.left.into_iter().map(|left| Left::new(format!("{id}: {}", left.what), left.why)));
        let imported = count(&project)?;
        self.total_usd += imported.total_usd;
        self.projects.push(imported);
        Ok(())
    }
}

/// A project in our own format: every file as it is, but for what tied it to its old workspace.
fn own(context: &Context, draft: &Project, tree: &mut Tree, mut identity: Value) -> Result<()> {
    check_version(identity["version"].as_u64().and_then(|version| version.try_into().ok()).unwrap_or(u32::MAX), 1)?;
    for (name, path) in tree.files.iter().filter(|(name, _)| *name != "asset-manifest.json") {
        context.progress.check().and_then(|()| draft.receive(path, name))?;
    }
    identity.as_object_mut().and_then(|fields| fields.shift_remove("batch"));
    draft.write("project.json", &format!("{identity:#}\n"))?;
    let manifest = draft.manifest()?;
    for take in manifest.slots.values().flat_map(|slot| &slot.takes) {
        if Hash::of_file(&draft.dir.join(&take.path)).ok().as_ref() != Some(&take.hash) {
            tree.leave(&take.path, "the take's file is gone or was changed");
        }
    }
    Ok(())
}

fn count(project: &Project) -> Result<Imported> {
    let (manifest, mut calls, mut unpriced_calls) = (project.manifest()?, 0, 0);
    project.log(Log::Generations).scan(0..u64::MAX, |_, line| {
        if let Some(row) = serde_json::from_slice::<Row>(line).ok().filter(|row| row.event == Event::Call) {
            (calls, unpriced_calls) = (calls + 1, unpriced_calls + usize::from(row.cost_usd.is_none()));
        }
        Ok(())
    })?;
    Ok(Imported {
        id: project.id.clone(),
        slots: manifest.slots.len(),
        takes: manifest.slots.values().map(|slot| slot.takes.len()).sum(),
        calls,
        unpriced_calls,
        total_usd: manifest.spent_usd,
        path: project.dir.clone(),
    })
}
