use clap::Args;
use serde_json::{Value, json};

use super::shown;
use crate::calls::Context;
use crate::commands::Report;
use crate::error::Result;
use crate::generate::{self, Brought, Outcome};
use crate::hash::Hash;
use crate::id::Id;
use crate::scenario::Kind;
use crate::workspace::refs::Shelved;
use crate::workspace::{Log, Origin, Project};

#[derive(Args)]
pub struct Arguments {
    #[arg(value_name = "REF")]
    id: Id,
    /// The project's id
    #[arg(long, alias = "to", value_name = "P")]
    project: Id,
}

/// Keeps what is known of the reference in the project, and none of its files.
pub fn note(project: &Project, reference: &Shelved) -> Result<std::path::PathBuf> {
    let path = shown::note_path(&reference.id);
    if !project.dir.join(&path).exists() {
        project
            .note(Log::UserAssets, json!({ "kind": "ref", "ref": reference.id, "source": reference.record.source }))?;
    }
    let facts = shown::joined([json!({ "version": 1 }), shown::facts(reference, |_| Value::Null)]);
    project.write(&path, &format!("{facts:#}\n"))
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (project, reference) = (context.workspace.project(&self.project)?, context.workspace.reference(&self.id)?);
        let (record, manifest) = (&reference.record, project.manifest()?);
        let still = record.file.iter().filter(|_| reference.playable().is_err());
        let takes = record.pictures.iter().chain(&record.logo).chain(still).map(|name| {
            let stem = name.split('.').next().unwrap_or_default().replace("source", "");
            let (slot, file) = (Id::slug(&format!("{:.80}-{stem}", &*self.id)), reference.path(name)?);
            let hash = Hash::of_file(&file)?;
            if let Some(take) = manifest.takes(&slot).iter().find(|take| take.hash == hash) {
                return Outcome::of_take(&project, &slot, Some(take.take));
            }
            let note = Some(format!("from ref {}", self.id));
            generate::bring(
                context,
                &project,
                &slot,
                Brought { file: &file, name, kind: Some(Kind::Image), origin: Origin::Hand, note },
            )
        });
        let (takes, path) = (takes.collect::<Result<Vec<_>>>()?, note(&project, &reference)?);
        let report = json!({ "ref": self.id, "project": project.id, "path": path.to_string_lossy(), "takes": takes });
        Ok(Report::new(&report)?.table("takes", &["slot", "take", "width", "height", "path"]))
    }
}
