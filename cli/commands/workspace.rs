use clap::{Subcommand, ValueEnum};
use serde_json::json;

use super::Report;
use crate::calls::Context;
use crate::error::Result;
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::{Meter, Noun, Project, disk};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Count what the workspace holds, and the disk space it takes
    #[command(after_help = "Example: ralphy workspace stats")]
    Stats,
    /// Remove the render cache, or cuts that later ones replaced; never a take
    #[command(after_help = "Example: ralphy workspace prune earlier-cuts --project cafe --dry-run")]
    Prune {
        what: Spare,
        /// Only this project's cuts
        #[arg(long, value_name = "P")]
        project: Option<Id>,
        /// Count, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Spare {
    Cache,
    EarlierCuts,
}

fn megabytes(bytes: u64) -> f64 {
    (bytes as f64 / 1e5).round() / 10.0
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Report> {
        let workspace = &context.workspace;
        let Self::Prune { what, project, dry_run } = self else { return stats(context) };
        let files = match (what, project) {
            (Spare::Cache, None) => disk::files(&workspace.cache().dir)?,
            (Spare::Cache, Some(_)) => {
                return Err(
                    crate::error::Error::input("usage", "all projects share the cache").hint("leave out --project")
                );
            }
            (Spare::EarlierCuts, Some(id)) => workspace.project(&id)?.earlier_cuts()?,
            (Spare::EarlierCuts, None) => earlier_cuts(&workspace.projects()?)?,
        };
        let size_mb = megabytes(Meter::default().bytes(&files));
        if !dry_run {
            workspace.prune(&files)?;
        }
        Report::new(&json!({ "dry_run": dry_run, "files": files.len(), "size_mb": size_mb }))
    }
}

fn earlier_cuts(projects: &[Project]) -> Result<Vec<std::path::PathBuf>> {
    Ok(projects.iter().map(Project::earlier_cuts).collect::<Result<Vec<_>>>()?.concat())
}

fn stats(context: &Context) -> Result<Report> {
    let (workspace, projects) = (&context.workspace, context.workspace.projects()?);
    let (mut takes, mut spent_usd) = (0, Usd::ZERO);
    for project in workspace.projects_and_unfiled()? {
        let manifest = project.manifest()?;
        takes += manifest.slots.values().map(|slot| slot.takes.len()).sum::<usize>();
        spent_usd += manifest.spent_usd;
    }
    let mut report = json!({ "workspace": workspace.root.to_string_lossy(), "projects": projects.len(), "takes": takes, "spent_usd": spent_usd });
    for noun in [Noun::Brand, Noun::Persona, Noun::Template, Noun::Batch] {
        report[noun.many()] = workspace.shelf(noun).ids()?.len().into();
    }
    let within = |folder| {
        Ok(projects.iter().map(|project| disk::files(&project.dir.join(folder))).collect::<Result<Vec<_>>>()?.concat())
    };
    // Each part counts what no part before it has.
    let parts: [(_, Result<_>); 5] = [
        ("takes", within("assets")),
        ("earlier cuts", earlier_cuts(&projects)),
        ("cuts", within("render")),
        ("cache", disk::files(&workspace.cache().dir)),
        ("the rest", disk::files(&workspace.root)),
    ];
    let (mut meter, mut total, mut sizes) = (Meter::default(), 0, Vec::new());
    for (part, files) in parts {
        let bytes = meter.bytes(&files?);
        total += bytes;
        sizes.push(json!({ "part": part, "size_mb": megabytes(bytes) }));
    }
    (report["size_mb"], report["free_mb"], report["sizes"]) =
        (megabytes(total).into(), (workspace.free_bytes()? / 1_000_000).into(), sizes.into());
    Report::new(&report)
}
