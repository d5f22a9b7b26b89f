//! Scenarios with variables: those that ship, and the workspace's own, which shadow them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::generate::Survey;
use crate::id::Id;
use crate::plan::{Plan, Supply, mentions, stems};
use crate::scenario::{Scenario, field};
use crate::textfile;
use crate::workspace::{Enclosures, Noun, Project, Workspace, library};

macro_rules! shipped {
    ($($id:literal),*) => { [$(($id, include_str!(concat!("../../../templates/", $id, ".json")))),*] };
}

static SHIPPED: [(&str, &str); 10] = shipped!(
    "before-after",
    "explainer",
    "listicle",
    "photo-dump",
    "podcast-clip",
    "pov",
    "product-ad",
    "storytime",
    "testimonial",
    "tutorial"
);
/// For a brief that resembles none.
const USUAL: &str = "product-ad";

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    #[serde(skip, default = "unnamed")]
    pub id: Id,
    /// Where its files are, for one of the workspace's own.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    #[serde(default)]
    pub description: String,
    /// Words and phrases of the briefs that it suits.
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub files: Vec<Place>,
    /// Scenes to leave out, in this order, for a brief that asks for a shorter video.
    #[serde(default)]
    pub spare: Vec<Id>,
    pub scenario: Value,
}

fn unnamed() -> Id {
    Id::slug("")
}

/// Where a user's own picture or clip can go.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub name: String,
    pub field: String,
    /// Other fields that change when it is given.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub then: Map<String, Value>,
}

fn shipped_ids() -> Vec<Id> {
    SHIPPED.iter().map(|(id, _)| Id::slug(id)).collect()
}

impl Template {
    pub fn find(workspace: &Workspace, id: &Id) -> Result<Self> {
        let shelf = workspace.shelf(Noun::Template);
        if shelf.has(id) {
            return Ok(Self { id: id.clone(), folder: Some(shelf.folder(id)), ..shelf.get(id)? });
        }
        let text = SHIPPED.iter().find(|(known, _)| **known == **id).map(|(_, text)| *text);
        Ok(Self { id: id.clone(), ..library::parse(text.ok_or_else(|| shelf.lacks(id, &shipped_ids()))?)? })
    }

    pub fn all(workspace: &Workspace) -> Result<Vec<Self>> {
        let ids: BTreeSet<Id> = workspace.shelf(Noun::Template).ids()?.into_iter().chain(shipped_ids()).collect();
        ids.iter().map(|id| Self::find(workspace, id)).collect()
    }

    /// Best first, each with its score. The first has room for `file_count` files, if any has.
    pub fn ranked(workspace: &Workspace, brief: &str, file_count: usize) -> Result<Vec<(usize, Self)>> {
        let mut ranked: Vec<_> =
            Self::all(workspace)?.into_iter().map(|template| (template.suits(brief), template)).collect();
        ranked.sort_by_key(|(score, template)| {
            std::cmp::Reverse((template.files.len() >= file_count, *score, *template.id == *USUAL))
        });
        Ok(ranked)
    }

    /// Its name counts most, then each word of a tag, then the words of its description.
    fn suits(&self, brief: &str) -> usize {
        let words = stems(brief);
        let found =
            |phrase: &str| mentions(brief, phrase) || (!phrase.contains(' ') && !stems(phrase).is_disjoint(&words));
        let tags = self.tags.iter().filter(|tag| found(tag)).map(|tag| 4 * tag.split(' ').count());
        8 * usize::from(mentions(brief, &self.id))
            + tags.sum::<usize>()
            + stems(&self.description).intersection(&words).count().min(3)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.scenario["variables"].as_object().into_iter().flatten()
    }

    /// A fault in one of the workspace's own is told by its file and line.
    pub(super) fn parsed(&self, workspace: &Workspace) -> Result<Scenario> {
        let path = workspace.shelf(Noun::Template).record_path(&self.id);
        Scenario::of(&self.scenario).map_err(|error| match textfile::read(&path) {
            Ok(text) => textfile::locate(error, &text, Some("scenario")).at(path.display()),
            Err(_) => error,
        })
    }

    pub(super) fn copy_files(&self, project: &Project) -> Result<()> {
        let (shelf, plan) = (project.workspace.shelf(Noun::Template), Plan::new(self.parsed(&project.workspace)?)?);
        let mut names = plan.files().filter(|_| self.folder.is_some());
        names
            .try_for_each(|name| project.workspace.publish_copy(&shelf.file(&self.id, name)?, &project.new_file(name)?))
    }

    /// A project's scenario, with its files and the takes that were added to it by hand.
    pub fn of_project(project: &Project, files: &mut Enclosures) -> Result<Self> {
        let (survey, manifest) = (Survey::of(project, true)?, project.manifest()?);
        let (mut scenario, mut places): (Value, _) = (textfile::read_json(&project.scenario_path())?, Vec::new());
        for want in &Plan::new(project.scenario()?)?.wants {
            let brought = manifest
                .current(&want.slot)
                .filter(|_| survey.plan.want(&want.slot).is_some_and(|want| matches!(want.supply, Supply::Existing)));
            match (&want.supply, brought) {
                (Supply::File(name), _) => files.0.push((project.own_file(name)?, name.clone())),
                (_, Some(take)) => {
                    let name = files.add(&project.own_file(&take.path)?, &take.media.format)?;
                    field::set(&mut scenario, &format!("slots.{}", want.slot), json!({ "file": name }))?;
                }
                _ => continue,
            }
            if scenario["slots"][&*want.slot].is_object()
                && manifest.current(&want.slot).is_none_or(|take| take.media.kind() == crate::scenario::Kind::Image)
            {
                places.push(Place {
                    name: want.slot.to_string(),
                    field: format!("slots.{}", want.slot),
                    then: Map::new(),
                });
            }
        }
        let description = crate::error::excerpt(&project.brief().unwrap_or_default(), 160);
        Ok(Self {
            id: unnamed(),
            folder: None,
            description,
            tags: Vec::new(),
            files: places,
            spare: Vec::new(),
            scenario,
        })
    }
}
