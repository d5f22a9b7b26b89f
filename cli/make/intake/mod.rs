//! From a brief to a project with a first scenario.

mod brief;
mod length;
pub mod logo;
pub mod template;
mod writer;

use std::path::PathBuf;

use serde_json::{Value, json};
pub use writer::Writer;

use crate::calls::Context;
use crate::error::{Error, Result, nearest};
use crate::generate::Survey;
use crate::id::Id;
use crate::money::Usd;
use crate::plan::is_filler;
use crate::scenario::{Kind, Scenario, field};
use crate::workspace::Project;
use brief::Brief;
pub use brief::target_seconds;
use template::Template;

pub struct Opening<'a> {
    pub brief: &'a str,
    pub template: &'a Template,
    pub variables: Vec<(String, String)>,
    /// Each for the place that it names, or else for the template's next.
    pub files: Vec<(Option<String>, PathBuf)>,
    /// Fields at the top of the scenario.
    pub settings: Vec<(&'static str, Value)>,
}

fn unknown(what: &str, name: &str, template: &Template, known: Vec<&str>) -> Error {
    let hint = nearest(name, known)
        .map_or(format!("ralphy template show {}", template.id), |meant| format!("did you mean `{meant}`?"));
    Error::input("not_found", format!("the template `{}` has no {what} `{name}`", template.id)).hint(hint)
}

fn variable<'a>(scenario: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    scenario.get_mut("variables")?.get_mut(name)
}

/// An id from the brief's first words that no project has yet.
pub fn free_id(context: &Context, brief: &str) -> Id {
    let subject = Brief::read(brief).subject.unwrap_or(brief.into());
    let words: Vec<&str> = subject.split_whitespace().filter(|word| !is_filler(word)).take(4).collect();
    let stem = Id::slug(&words.join(" "));
    let mut ids = (1..).map(|number| Id::slug(&format!("{:.40}-{number:03}", &*stem)));
    ids.find(|id| context.workspace.find_project(id).is_none()).unwrap_or(stem)
}

impl Opening<'_> {
    /// The project appears whole or not at all.
    pub fn create(&self, context: &Context, id: &Id, budget: Option<Usd>) -> Result<Project> {
        context.workspace.create_project(id, |project| {
            project.begin(Some(self.brief), budget)?;
            self.plan(project)
        })
    }

    /// Gives a project its scenario. One that it had is kept in its history.
    pub fn plan(&self, project: &Project) -> Result<()> {
        self.template.parsed(&project.workspace)?;
        let (brief, mut scenario) = (Brief::read(self.brief), self.template.scenario.clone());
        for (name, value) in brief.settings.iter().chain(&self.settings) {
            field::set(&mut scenario, name, value.clone())?;
        }
        let kit = project.kit(&Scenario::of(&scenario)?, false)?;
        let inferred = [
            ("subject", brief.subject.or(kit.brand.map(|brand| brand.name))),
            ("task", brief.task),
            ("speaker", kit.persona.map(|persona| persona.name)),
        ];
        for (name, value) in inferred {
            variable(&mut scenario, name).zip(value).into_iter().for_each(|(known, value)| *known = value.into());
        }
        for (name, value) in &self.variables {
            let known = || self.template.variables().map(|(name, _)| name.as_str()).collect();
            *variable(&mut scenario, name).ok_or_else(|| unknown("variable", name, self.template, known()))? =
                json!(value);
        }
        self.template.copy_files(project)?;
        self.place_files(project, &mut scenario)?;
        if let Some(asked_s) = target_seconds(self.brief).filter(|_| scenario.get("target_duration_s").is_none()) {
            // A scene that has the user's own file in it is not spare.
            let shows_file = |id: &&Id| {
                field::locate(&mut scenario.clone(), id).is_ok_and(|scene| scene["image"]["file"].is_string())
            };
            let spare: Vec<Id> = self.template.spare.iter().filter(|id| !shows_file(id)).cloned().collect();
            length::fit(&mut scenario, &spare, asked_s)?;
        }
        crate::plan::Plan::new(Scenario::of(&scenario)?)?;
        project.revise_scenario(|earlier| {
            *earlier = scenario;
            Ok(())
        })?;
        Survey::of(project, false)?.write_documents(project)
    }

    fn place_files(&self, project: &Project, scenario: &mut Value) -> Result<()> {
        let (places, named) =
            (&self.template.files, self.files.iter().filter_map(|(name, _)| name.as_ref()).collect::<Vec<_>>());
        let mut free = places.iter().filter(|place| !named.contains(&&place.name));
        for (name, file) in &self.files {
            let place = match name {
                Some(name) => places.iter().find(|place| place.name == *name).ok_or_else(|| {
                    unknown(
                        "place for a file called",
                        name,
                        self.template,
                        places.iter().map(|place| &*place.name).collect(),
                    )
                }),
                None => free.next().ok_or_else(|| {
                    let message =
                        format!("the template `{}` has no place left for {}", self.template.id, file.display());
                    Error::input("too_many_files", message)
                        .hint("leave it out and add it later with `ralphy asset add`, or choose another --template")
                }),
            }?;
            let kind = if place.field.ends_with("video") { Kind::Video } else { Kind::Image };
            let format = crate::media::inspect(file, Some(kind)).map_err(|error| error.at(file.display()))?.info.format;
            let path = project.enclose(file, "files", &format, json!({ "kind": kind, "purpose": place.name }))?;
            field::set(scenario, &place.field, json!({ "file": path }))?;
            place.then.iter().try_for_each(|(path, value)| field::set(scenario, path, value.clone()))?;
        }
        Ok(())
    }
}
