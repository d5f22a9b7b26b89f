use std::path::PathBuf;

use clap::Args;
use image::DynamicImage;
use serde::Serialize;

use super::{FINDING_COLUMNS, Report, Subject, seconds};
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::still;
use crate::research;
use crate::review::{self, look};
use crate::workspace::{Finding, Noun};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Set this slot's takes side by side
    #[arg(long)]
    slot: Option<Id>,
    /// Show the one frame at this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    at: Option<f64>,
}

#[derive(Serialize)]
struct Looked {
    /// The PNG.
    path: PathBuf,
    source: PathBuf,
    width: u32,
    height: u32,
    findings: Vec<Finding>,
}

impl Arguments {
    /// A project or a file of the same name comes first, unless the name is written `ref:ID`.
    fn reference(&self, context: &Context) -> Option<Id> {
        let name = self.subject.named.as_ref()?.to_str()?;
        let shelved = |id: &Id| context.workspace.shelf(Noun::Ref).has(id) && self.subject.open(context).is_err();
        name.strip_prefix("ref:").map_or_else(|| name.parse().ok().filter(shelved), |id| id.parse().ok())
    }

    fn look_at_reference(&self, context: &Context, id: &Id) -> Result<Report> {
        let mut reference = context.workspace.reference(id)?;
        let picture = match self.at {
            Some(at_s) => look::moment(&reference.playable()?.0, at_s)?,
            None => {
                if reference.playable().is_ok() {
                    reference = research::measured(context, id)?;
                }
                research::look(&reference)?
            }
        };
        let path =
            reference.path(&format!("look{}.png", self.at.map(|at_s| format!("-{at_s}s")).unwrap_or_default()))?;
        show(context, &picture, path, reference.dir, Vec::new())
    }

    pub fn run(self, context: &Context) -> Result<Report> {
        if let Some(id) = self.reference(context).filter(|_| self.slot.is_none()) {
            return self.look_at_reference(context, &id);
        }
        let subject = self.subject.open(context)?;
        let project = subject.as_ref().ok();
        let source = match (&subject, &self.slot) {
            (Ok(project), None) => review::latest_cut(project)?,
            (Ok(project), Some(slot)) if self.at.is_some() => {
                project.own_file(&project.manifest()?.take(&project.id, slot, None)?.path)?
            }
            (Ok(project), Some(_)) => project.dir.join("assets"),
            (Err(file), None) => file.clone(),
            (Err(_), Some(_)) => {
                return Err(Error::input("usage", "--slot needs a project, not a file").hint("ralphy look P --slot S"));
            }
        };
        let shown = context.playable(&source).map_err(|error| error.at(source.display()))?;
        let (picture, findings) = match (project.zip(self.slot.as_ref()), self.at) {
            (Some((project, slot)), None) => look::takes(project, slot)?,
            (_, Some(at_s)) => (look::moment(&shown.path, at_s)?, Vec::new()),
            (None, None) => look::file(&shown.path, project)?,
        };
        let parts = [self.slot.map(|slot| format!("-{slot}")), self.at.map(|at_s| format!("-{at_s}s"))];
        let name = parts.into_iter().flatten().collect::<String>();
        let path = match project {
            Some(project) => project.render_path(&format!("look{name}.png")),
            None => context.workspace.look_path(&format!(
                "{}{name}.png",
                crate::plan::file_slot(&source.to_string_lossy(), &Hash::of(&source.to_string_lossy()))
            )),
        };
        show(context, &picture, path, source, findings)
    }
}

fn show(
    context: &Context,
    picture: &DynamicImage,
    path: PathBuf,
    source: PathBuf,
    findings: Vec<Finding>,
) -> Result<Report> {
    context.workspace.replace_view(&path, &still::png(picture)?)?;
    let looked = Looked { path, source, width: picture.width(), height: picture.height(), findings };
    Ok(Report::new(&looked)?.table("findings", FINDING_COLUMNS))
}
