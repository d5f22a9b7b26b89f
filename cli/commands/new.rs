use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::Report;
use crate::calls::Context;
use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::generate::Survey;
use crate::id::Id;
use crate::make::intake::template::Template;
use crate::make::intake::{self, Opening, Writer};
use crate::money::Usd;
use crate::scenario::Aspect;
use crate::workspace::{Noun, Project, Workspace};

// Fields at the top of a scenario that can be given as options.
#[derive(Args)]
pub struct Settings {
    /// From `brand list`
    #[arg(long, value_name = "ID")]
    brand: Option<Id>,
    /// From `persona list`
    #[arg(long, value_name = "ID")]
    persona: Option<Id>,
    /// From `voice list`
    #[arg(long, value_name = "ID")]
    voice: Option<String>,
    /// The frame's shape
    #[arg(long)]
    aspect: Option<Aspect>,
}

impl Settings {
    pub fn fields(&self) -> Vec<(&'static str, Value)> {
        let Self { brand, persona, voice, aspect } = self;
        let all =
            [("brand", json!(brand)), ("persona", json!(persona)), ("voice", json!(voice)), ("aspect", json!(aspect))];
        all.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

/// In a scenario a brand may be only a name, but as an option it is one from the library.
pub fn require_brand(workspace: &Workspace, fields: &[(&str, Value)]) -> Result<()> {
    let (shelf, named) = (workspace.shelf(Noun::Brand), fields.iter().find(|(name, _)| *name == "brand"));
    let unknown = named.and_then(|(_, id)| id.as_str()).map(Id::slug).filter(|id| !shelf.has(id));
    Error::any(unknown.map(|id| shelf.lacks(&id, &[])))
}

// What goes into a template.
#[derive(Args)]
pub struct Filling {
    /// Set a template variable (repeatable)
    #[arg(long = "set", value_name = "NAME=TEXT", value_parser = assignment)]
    variables: Vec<(String, String)>,
    /// Your photo or clip, for the template's next place or the one named (repeatable)
    #[arg(long = "file", visible_alias = "photo", value_name = "[PLACE=]FILE")]
    files: Vec<String>,
    #[command(flatten)]
    settings: Settings,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected NAME=TEXT")
}

impl Filling {
    pub fn opening<'a>(&self, workspace: &Workspace, brief: &'a str, template: &'a Template) -> Result<Opening<'a>> {
        require_brand(workspace, &self.settings.fields())?;
        let file = |given: &String| match assignment(given).ok().filter(|_| !PathBuf::from(given).exists()) {
            Some((place, file)) => (Some(place), file.into()),
            None => (None, given.into()),
        };
        let (variables, files) = (self.variables.clone(), self.files.iter().map(file).collect());
        Ok(Opening { brief, template, variables, files, settings: self.settings.fields() })
    }
}

#[derive(Args)]
pub struct Writing {
    /// Pay a language model to write the scenes
    #[arg(long)]
    write: bool,
    /// The writer's model
    #[arg(long, requires = "write")]
    model: Option<String>,
    /// The most that the writer may cost, if its price is not known
    #[arg(long, value_name = "USD", requires = "write")]
    max_usd: Option<Usd>,
}

impl Writing {
    pub fn writer(self) -> Option<Writer> {
        self.write.then_some(Writer { model: self.model, ceiling: self.max_usd })
    }
}

#[derive(Args)]
pub struct Arguments {
    /// What the video is for
    #[arg(value_name = "BRIEF")]
    brief: String,
    /// [default: from the brief]
    #[arg(long)]
    id: Option<Id>,
    /// [default: the best match]
    #[arg(long, value_name = "SLUG")]
    template: Option<Id>,
    #[command(flatten)]
    filling: Filling,
    #[command(flatten)]
    writing: Writing,
    /// The most the project may ever spend [default: 25]
    #[arg(long, value_name = "USD")]
    budget: Option<Usd>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        if self.brief.trim().is_empty() {
            return Err(Error::input("usage", "the brief is empty").hint("ralphy new 'A 15 s ad for our bakery'"));
        }
        let template = match &self.template {
            Some(id) => Template::find(&context.workspace, id)?,
            None => Template::ranked(&context.workspace, &self.brief, self.filling.files.len())?.remove(0).1,
        };
        let (context, writer) = (&context.tally(), self.writing.writer());
        writer.iter().try_for_each(|writer| writer.check(context, &self.brief))?;
        let id = self.id.unwrap_or_else(|| intake::free_id(context, &self.brief));
        let project =
            self.filling.opening(&context.workspace, &self.brief, &template)?.create(context, &id, self.budget)?;
        let failure = writer.and_then(|writer| writer.write(context, &project).err());
        Ok(report(context, &project, &template)?.failing(failure))
    }
}

pub fn report(context: &Context, project: &Project, template: &Template) -> Result<Report> {
    let (survey, manifest) = (Survey::of(project, true)?, project.manifest()?);
    let (situation, scenario) = (survey.situation(&manifest), &survey.plan.scenario);
    let lengths = situation.scene_lengths(|slot| situation.fresh(slot));
    let scenes = scenario.scenes.iter().zip(&lengths).map(
        |(scene, length_s)| json!({ "scene": scene.id, "duration_s": rounded(*length_s), "says": scene.speech() }),
    );
    let unset = template.variables().filter(|(name, value)| scenario.variables.get(*name) == Some(value));
    let paid = survey.plan.wants.iter().filter(|want| want.ask().is_some_and(|ask| !ask.is_local()));
    let report = json!({
        "id": project.id, "path": project.dir.to_string_lossy(), "template": template.id,
        "duration_s": rounded(lengths.iter().sum()), "asked_s": project.brief().and_then(|brief| intake::target_seconds(&brief)),
        "cost_usd": context.spent(), "default_variables": unset.map(|(name, _)| name).collect::<Vec<_>>(),
        "paid_slots": paid.map(|want| &want.slot).collect::<Vec<_>>(),
        "next": format!("ralphy make {} --draft", project.id), "scenes": scenes.collect::<Vec<_>>(),
    });
    Report::new(&report)
}
