use serde_json::json;

use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::error::Result;
use crate::id::Id;
use crate::workspace::Noun;

pub fn run(context: &Context, named: &ProjectArg) -> Result<Report> {
    let is_batch =
        |id: &&Id| context.workspace.find_project(id).is_none() && context.workspace.shelf(Noun::Batch).has(id);
    if let Some(batch) = named.named.as_ref().filter(is_batch) {
        return super::batch::page(context, batch);
    }
    let project = &named.open(context)?;
    let path = project.dir.join("review.html");
    project.workspace.replace_view(&path, crate::review::page(project)?.as_bytes())?;
    Report::new(&json!({ "project": project.id, "path": path.to_string_lossy() }))
}
