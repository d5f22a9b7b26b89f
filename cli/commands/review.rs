use serde_json::json;

use super::Report;
use crate::error::Result;
use crate::workspace::Project;

pub fn run(project: &Project) -> Result<Report> {
    let path = project.dir.join("review.html");
    project.workspace.replace_view(&path, crate::review::page(project)?.as_bytes())?;
    Report::new(&json!({ "project": project.id, "path": path.to_string_lossy() }))
}
