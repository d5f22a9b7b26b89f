//! Reads what planning needs from a project: its scenario, and the files that this names.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::plan::{Plan, Situation, Supply};
use crate::workspace::{Manifest, Project};

pub struct Survey {
    pub plan: Plan,
    files: BTreeMap<String, Hash>,
}

impl Survey {
    /// Fails with every file that is missing. With `read_only`, nothing at all is written.
    pub fn of(project: &Project, read_only: bool) -> Result<Self> {
        let (survey, missing) = Self::read(project, read_only)?;
        Error::any(missing).map(|()| survey)
    }

    /// For verbs that work with or without a scenario. A broken one is still an error: a take
    /// made now would not carry its slot's key, and be bought again later.
    pub fn if_any(project: &Project) -> Result<Option<Self>> {
        project.scenario_path().exists().then(|| Self::read(project, true).map(|(survey, _)| survey)).transpose()
    }

    fn read(project: &Project, read_only: bool) -> Result<(Self, Vec<Error>)> {
        let mut scenario = project.scenario()?;
        scenario.kit = project.kit(&scenario, !read_only)?;
        let plan = Plan::new(scenario).map_err(|error| error.at(project.scenario_path().display()))?;
        let (cache, mut files, mut missing) = (project.workspace.cache(), BTreeMap::new(), Vec::new());
        for want in &plan.wants {
            let Supply::File(name) = &want.supply else { continue };
            match project.source_file(name).and_then(|path| cache.file_hash(&path, !read_only)) {
                Ok(hash) => _ = files.insert(name.clone(), hash),
                Err(error) => missing.push(error.at(format!("scenario.json: {}", want.place))),
            }
        }
        Ok((Self { plan, files }, missing))
    }

    pub fn situation<'a>(&'a self, manifest: &'a Manifest) -> Situation<'a> {
        Situation::new(&self.plan, manifest, &self.files)
    }

    /// Brings the storyboard and the list of prompts up to date.
    pub fn write_documents(&self, project: &Project) -> Result<()> {
        let manifest = project.manifest()?;
        let situation = self.situation(&manifest);
        project.keep_text("STORYBOARD.md", &situation.storyboard())?;
        project.keep_json("prompts.json", "slots", &situation.prompts())
    }

    /// What the scenario asks of a slot now.
    pub fn key(&self, manifest: &Manifest, slot: &Id) -> Option<Hash> {
        self.situation(manifest).key(self.plan.want(slot)?)
    }
}
