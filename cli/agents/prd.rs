//! A loop's plan, `prd.json`. Agents write it, so nothing in it can run a program or change a cap.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Place;
use crate::config::check_version;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::workspace::{disk, runs};
use crate::{studio, textfile};

pub const FILE: &str = "prd.json";
pub const PROGRESS: &str = "progress.txt";
pub const PLANNER: &str = "planner";
const VERSION: u32 = 1;
const MOST_UNBUNDLED: usize = 5;

/// The fields that the loop acts on. A planner may keep others beside them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    #[serde(default)]
    version: u32,
    pub run: Named,
    pub branch_name: String,
    #[serde(rename = "finalSuccessCriteria")]
    pub criteria: Criteria,
    pub planning: Planning,
    #[serde(rename = "userStories")]
    pub stories: Vec<Story>,
}

#[derive(Deserialize)]
pub struct Named {
    pub id: Id,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Criteria {
    pub passes: bool,
    acceptance_criteria: Vec<String>,
    #[serde(default, rename = "acceptanceCriteriaBundles")]
    bundles: Vec<Bundle>,
    #[serde(default)]
    pub artifacts: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bundle {
    id: String,
    status: Status,
    #[serde(default)]
    story_ids: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    Active,
    Passed,
    Deferred,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Planning {
    pub active_handoff: Option<Handoff>,
}

#[derive(Deserialize)]
pub struct Handoff {
    pub agent: Id,
    pub objective: String,
    #[serde(default)]
    pub artifacts: Vec<String>,
}

#[derive(Deserialize)]
pub struct Story {
    pub id: String,
    pub passes: bool,
}

/// A plan that can run from the brief alone.
pub fn first(place: &Place, run: &Id, brief: &str) -> Value {
    let (criteria, stories): (&[&str], &[&str]) = match place.project {
        Some(_) => (
            &["render/final.mp4 answers the brief", "`ralphy eval` passes", "The spend is within the cap"],
            &[
                "scenario.json answers the brief, and passes `ralphy project score`",
                "A free draft has been made, looked at and corrected",
                "`ralphy make` has written render/final.mp4, and it passes `ralphy eval`",
            ],
        ),
        None => (&["All that the description asks for is done, and has been checked"], &[]),
    };
    let story = |(title, number)| json!({ "id": format!("S{number}"), "title": title, "passes": false });
    json!({
        "version": VERSION,
        "run": { "id": run },
        "branchName": "main",
        "description": brief,
        "finalSuccessCriteria": { "acceptanceCriteria": criteria, "artifacts": [], "passes": false },
        "planning": { "activeHandoff": null },
        "userStories": stories.iter().zip(1..).map(story).collect::<Value>(),
    })
}

pub fn path(place: &Place) -> PathBuf {
    place.dir.join(FILE)
}

pub fn revise(place: &Place, change: impl FnOnce(&mut Value)) -> Result<()> {
    let mut plan: Value = textfile::read_json(&path(place))?;
    change(&mut plan);
    runs::write(&path(place), format!("{plan:#}\n"))
}

/// The user's `roles/NAME.md`, if there is one.
pub fn own_role(place: &Place, name: &str) -> Result<Option<String>> {
    let (dir, wanted) = (place.dir.join("roles"), format!("{name}.md"));
    let file = disk::names(&dir)?.into_iter().find(|file| file.eq_ignore_ascii_case(&wanted));
    file.map(|file| place.read(&format!("roles/{file}"))).transpose()
}

pub fn roles(place: &Place) -> Result<Vec<String>> {
    let files = disk::names(&place.dir.join("roles"))?;
    let own = files.iter().filter_map(|file| file.to_lowercase().strip_suffix(".md")?.parse::<Id>().ok());
    let own = own.map(|id| id.to_string()).filter(|name| name != PLANNER && !studio::ROLES.contains(&name.as_str()));
    Ok(studio::ROLES.map(String::from).into_iter().chain(own).collect())
}

pub fn stays_inside(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl Plan {
    /// Fails with every fault at once.
    pub fn load(place: &Place) -> Result<Self> {
        let plan: Self = textfile::read_json(&path(place))?;
        check_version(plan.version, VERSION)?;
        Error::any(plan.faults(&roles(place)?).into_iter().map(|fault| Error::input("bad_field", fault))).map(|()| plan)
    }

    fn faults(&self, roles: &[String]) -> Vec<String> {
        let (criteria, handoff, mut faults) = (&self.criteria, &self.planning.active_handoff, Vec::new());
        let mut need = |holds: bool, fault: String| faults.extend((!holds).then_some(fault));
        let count = criteria.acceptance_criteria.len();
        need(count > 0, "finalSuccessCriteria.acceptanceCriteria is empty".into());
        need(
            count <= MOST_UNBUNDLED || !criteria.bundles.is_empty(),
            format!("with more than {MOST_UNBUNDLED} criteria, finalSuccessCriteria needs acceptanceCriteriaBundles"),
        );
        let (mut ids, mut passing) = (HashSet::new(), HashSet::new());
        for story in &self.stories {
            need(ids.insert(&story.id), format!("two userStories have the id `{}`", story.id));
            passing.extend(story.passes.then_some(&story.id));
        }
        for Bundle { id, status, story_ids } in &criteria.bundles {
            for story in story_ids {
                need(ids.contains(story), format!("bundle `{id}` names `{story}`, which is not in userStories"));
            }
            let is_earned = !story_ids.is_empty() && story_ids.iter().all(|story| passing.contains(story));
            need(
                *status != Status::Passed || is_earned,
                format!("bundle `{id}` is passed, so it needs stories that all pass"),
            );
            let is_closed = matches!(status, Status::Passed | Status::Deferred);
            need(
                !criteria.passes || is_closed,
                format!("the criteria cannot pass until bundle `{id}` is passed or deferred"),
            );
        }
        if let Some(Handoff { agent, objective, .. }) = handoff {
            let known = roles.join(", ");
            need(roles.contains(&agent.to_string()), format!("activeHandoff.agent `{agent}` is none of: {known}"));
            need(!objective.trim().is_empty(), "activeHandoff.objective is empty".into());
        }
        for name in criteria.artifacts.iter().chain(handoff.iter().flat_map(|handoff| &handoff.artifacts)) {
            need(stays_inside(name), format!("the artifact `{name}` is outside the folder"));
        }
        faults
    }
}
