//! What earlier projects taught: the postmortems that are closest to a brief.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::excerpt;
use crate::id::Id;
use crate::plan::stems;
use crate::textfile;
use crate::workspace::Project;

const FILE: &str = "postmortem/02-lessons.md";
const SHOWN: usize = 2;
/// These two bound what a postmortem adds to the start of work.
const LESSONS_EACH: usize = 4;
const LESSON_LENGTH: usize = 200;

#[derive(Serialize)]
pub struct Postmortem {
    project: Id,
    path: PathBuf,
    lessons: Vec<String>,
}

/// Of equally close `projects`, the earlier in the list wins.
pub fn closest(projects: &[Project], brief: &str) -> Vec<Postmortem> {
    let read = |project: &Project| {
        let text = textfile::read(&project.own_file(FILE).ok()?).ok().filter(|text| !text.trim().is_empty())?;
        let about = stems(&format!("{} {} {text}", project.id, project.brief().unwrap_or_default()));
        Some((Postmortem { project: project.id.clone(), path: project.dir.join(FILE), lessons: lessons(&text) }, about))
    };
    let (postmortems, about): (Vec<_>, Vec<_>) = projects.iter().filter_map(read).unzip();
    let mut scored: Vec<(f64, Postmortem)> = postmortems.into_iter().map(|postmortem| (0.0, postmortem)).collect();
    for word in stems(brief) {
        // A word that every postmortem has tells them apart by nothing.
        let having: Vec<usize> = (0..about.len()).filter(|index| about[*index].contains(&word)).collect();
        having.iter().for_each(|index| scored[*index].0 += (about.len() as f64 / having.len() as f64).ln());
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(SHOWN).map(|(_, postmortem)| postmortem).collect()
}

/// The first list items; of plain prose, the first paragraphs.
fn lessons(text: &str) -> Vec<String> {
    let mut blocks: Vec<(bool, String)> = Vec::new();
    let mut open = false;
    for line in text.lines().map(str::trim) {
        let item = ["- ", "* ", ". "]
            .iter()
            .find_map(|mark| line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(mark));
        let prose = !line.is_empty() && !line.starts_with(['#', '|', '<', '`']);
        match (item, blocks.last_mut()) {
            (None, Some((_, block))) if prose && open => *block += &format!(" {line}"),
            _ if prose => blocks.push((item.is_some(), item.unwrap_or(line).into())),
            _ => {}
        }
        open = prose;
    }
    let listed = blocks.iter().any(|(item, _)| *item);
    let chosen = blocks.iter().filter(|(item, _)| *item == listed);
    chosen.take(LESSONS_EACH).map(|(_, block)| excerpt(block, LESSON_LENGTH)).collect()
}
