//! What Ralphy checks for itself before it believes that work is done.

use super::run::Task;
use super::{Options, Place, Run};
use crate::compose::CutRecord;
use crate::error::{Error, Exit, Result};
use crate::gates::{self, cut::Cut};
use crate::generate::Survey;
use crate::make::cut::{self, Wish};
use crate::make::{self, Making, Scope};
use crate::media::encode::Quality;
use crate::money::Usd;
use crate::workspace::Project;

/// Makes a fault in the work something to try again, with its hint in the words that the agent is shown.
pub fn unproven(code: &'static str, error: Error) -> Error {
    if !matches!(error.exit, Exit::Input | Exit::Gate) {
        return error;
    }
    let next = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
    Error::gate(code, format!("{error}{next}"))
}

pub fn artifacts(place: &Place, names: &[String]) -> Result<()> {
    let is_there = |name: &&String| place.dir.join(name).metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    let missing = names.iter().filter(|name| !is_there(name));
    Error::any(missing.map(|name| Error::gate("artifact_missing", format!("{name} is missing or empty"))))
}

impl Run<'_> {
    /// Runs the user's check on the work of `task`.
    pub(super) fn verify(&self, script: Option<&String>, task: &Task, options: &Options) -> Result<()> {
        let Some(script) = script else { return Ok(()) };
        let check = Task::new(format!("{}-verify", task.label), script.clone(), task.place, &|_| Ok(()));
        let checked = self.shell(Task { variables: task.variables.clone(), ..check }, options);
        checked.map(drop).map_err(|error| unproven("verify_failed", error.at("verify")))
    }

    /// The project has a final cut of its present scenario, which passes `eval`, and no cap is overspent.
    pub(super) fn finished_video(&self, project: &Project) -> Result<()> {
        let (context, path) = (self.context, project.render_path("final.mp4"));
        let assess = || {
            if !path.exists() {
                return Err(
                    Error::gate("no_cut", "there is no render/final.mp4").hint(format!("ralphy make {}", project.id))
                );
            }
            // Free, and nothing to do unless the file is out of date or not ours.
            let survey = Survey::of(project, false)?;
            cut::import_files(context, project, &survey)?;
            let is_master = project.cut_record::<CutRecord>(&path).is_some_and(|record| record.is_master);
            let quality = if is_master { Quality::High } else { Quality::Standard };
            cut::compose(context, project, &survey, &Wish { quality, ..Wish::default() })?;
            let cut = Cut::open(&path, Some(&project.id), project.cut_record(&path))?;
            gates::enforce(&cut.assess(cut.view(192), &[], true)?.findings)
        };
        assess().map_err(|error| unproven("video_unfinished", error))?;
        let own = project.manifest().map(|manifest| ("the project", manifest.spent_usd, manifest.budget()))?;
        let caps = [own, self.cap().map(|cap| ("the run", cap.spent_usd, cap.cap_usd))?];
        Error::any(caps.into_iter().filter(|(_, spent, cap)| spent > cap).map(|(scope, spent, cap)| {
            Error::new(Exit::Cap, "over_cap", format!("{scope} has spent {spent}, which is over its cap of {cap}"))
        }))
    }

    /// Fails if what is left to buy does not fit the caps.
    pub(super) fn affordable(&self, place: &Place) -> Result<()> {
        let Some(project) = &place.project else {
            let cap = self.cap()?;
            let used_up = Error::new(Exit::Cap, "over_cap", format!("the run's cap of {} is used up", cap.cap_usd));
            let is_used_up = cap.spent_usd > Usd::ZERO && cap.left_usd == Usd::ZERO;
            return if is_used_up { Err(used_up.hint("start the run again with --budget AMOUNT")) } else { Ok(()) };
        };
        let (project, scope) = (&self.adopt(project), &Scope::default());
        let fits = Survey::of(project, true).and_then(|survey| {
            let making = Making { context: self.context, project, survey: &survey, scope };
            make::forecast(&making)?.fits_caps(&making)
        });
        fits.err().filter(|error| error.exit == Exit::Cap).map_or(Ok(()), Err)
    }
}
