use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::new::{self, Filling};
use super::{Report, library};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::make::intake::template::Template;
use crate::workspace::{Enclosures, Noun};

#[derive(Args)]
pub struct Details {
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Words of the briefs that it suits
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    tags: Option<Vec<String>>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the templates
    #[command(after_help = "Example: ralphy template list")]
    List,
    /// Show a template's variables, places for files, and scenario
    #[command(after_help = "Example: ralphy template show product-ad")]
    Show { slug: Id },
    /// Rank the templates for a brief, offline
    #[command(after_help = "Example: ralphy template suggest 'how to fold a shirt'")]
    Suggest { brief: String },
    /// Give a project, new or not, a template's scenario
    #[command(after_help = "Example: ralphy template use listicle --project tips --set subject=sleep")]
    Use {
        slug: Id,
        /// The project
        #[arg(long, value_name = "P")]
        project: Id,
        #[command(flatten)]
        filling: Filling,
    },
    /// Save a project's scenario and files as a template
    #[command(after_help = "Example: ralphy template create --id winner --from-project cafe")]
    Create {
        /// Its slug; it shadows a shipped one of that name
        #[arg(long)]
        id: Id,
        /// The project
        #[arg(long, value_name = "P")]
        from_project: Id,
        #[command(flatten)]
        details: Details,
    },
    /// Change a template of your own
    #[command(after_help = "Example: ralphy template update winner --tags bakery,cafe")]
    Update {
        slug: Id,
        /// Take this project's scenario
        #[arg(long, value_name = "P")]
        from_project: Option<Id>,
        #[command(flatten)]
        details: Details,
    },
    /// Delete a template of your own
    #[command(after_help = "Example: ralphy template delete winner")]
    Delete { slug: Id },
}

impl Details {
    fn apply(self, template: &mut Template) {
        template.description = self.description.unwrap_or(std::mem::take(&mut template.description));
        template.tags = self.tags.map_or(std::mem::take(&mut template.tags), library::words);
    }
}

fn listed(template: &Template) -> Value {
    let places: Vec<&str> = template.files.iter().map(|place| &*place.name).collect();
    let source = if template.folder.is_some() { "local" } else { "shipped" };
    json!({ "id": template.id, "source": source, "description": template.description, "files": places })
}

fn show(context: &Context, id: &Id) -> Result<Report> {
    let template = Template::find(&context.workspace, id)?;
    let variables = template.variables().map(|(name, value)| json!({ "name": name, "default": value }));
    let mut report = listed(&template);
    (report["tags"], report["variables"], report["scenario"]) =
        (json!(template.tags), variables.collect(), template.scenario.clone());
    Ok(Report::new(&report)?.table("scenes", &["id", "vo_text", "dialogue", "title", "end_card"]))
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (workspace, shelf) = (&context.workspace, context.workspace.shelf(Noun::Template));
        let own = |id: &Id| match Template::find(workspace, id)?.folder {
            Some(_) => Ok(()),
            None => Err(Error::input("shipped", format!("`{id}` ships with Ralphy, and cannot be changed"))
                .hint(format!("shadow it: ralphy template create --id {id} --from-project P"))),
        };
        match self {
            Self::List => {
                Report::new(&json!({ "templates": Template::all(workspace)?.iter().map(listed).collect::<Value>() }))
            }
            Self::Show { slug } => show(context, &slug),
            Self::Suggest { brief } => {
                let best = Template::ranked(workspace, &brief, 0)?.into_iter().take(3).map(|(score, template)| {
                    let mut row = listed(&template);
                    row["score"] = score.into();
                    row
                });
                Report::new(&json!({ "templates": best.collect::<Value>() }))
            }
            Self::Use { slug, project: id, filling } => {
                let (template, found) = (Template::find(workspace, &slug)?, workspace.find_project(&id));
                let brief = found.as_ref().map_or(Ok(None), |project| project.checked_brief())?.unwrap_or_default();
                let opening = filling.opening(workspace, &brief, &template)?;
                let project = found.map_or_else(
                    || opening.create(context, &id, None),
                    |project| opening.plan(&project).map(|()| project),
                )?;
                new::report(context, &project, &template)
            }
            Self::Create { id, from_project, details } => {
                let mut files = Enclosures::default();
                let mut template = Template::of_project(&workspace.project(&from_project)?, &mut files)?;
                details.apply(&mut template);
                shelf.create(&id, &template, &files).and_then(|()| show(context, &id))
            }
            Self::Update { slug, from_project, details } => {
                own(&slug)?;
                shelf.update(&slug, |template: &mut Template, files| {
                    if let Some(project) = from_project {
                        let saved = Template::of_project(&workspace.project(&project)?, files)?;
                        (template.scenario, template.files, template.spare) =
                            (saved.scenario, saved.files, saved.spare);
                    }
                    details.apply(template);
                    Ok(())
                })?;
                show(context, &slug)
            }
            Self::Delete { slug } => own(&slug).and_then(|()| library::delete(context, Noun::Template, &slug)),
        }
    }
}
