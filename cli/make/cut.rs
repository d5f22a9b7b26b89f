//! Composes a project's takes into the files that were asked for.

use std::path::PathBuf;

use serde::Serialize;

use super::{Making, Scope, build};
use crate::calls::Context;
use crate::clock::rounded;
use crate::compose::{self, Render, Work};
use crate::error::{Error, Result, nearest};
use crate::generate::Survey;
use crate::id::Id;
use crate::media::encode::Quality;
use crate::plan::{Layout, Standing, Timeline};
use crate::scenario::Aspect;
use crate::workspace::{Gate, Project};

#[derive(Clone, Default)]
pub struct Wish {
    /// Stand-ins and stale takes may be used.
    pub draft: bool,
    pub aspect: Option<Aspect>,
    pub fps: Option<u32>,
    pub quality: Quality,
    pub hardware: bool,
    /// See [`Render::among_workers`].
    pub any_worker: bool,
    pub on_worker: bool,
    pub scene: Option<Id>,
    pub frame_s: Option<f64>,
    pub out: Option<PathBuf>,
}

#[derive(Clone, Serialize)]
pub struct Composed {
    pub path: PathBuf,
    pub aspect: Aspect,
    pub width: u32,
    pub height: u32,
    pub fps: u32,
    pub duration_s: f64,
    #[serde(flatten)]
    pub work: Work,
    /// Slots whose take no judge has seen.
    pub unscored: Vec<Id>,
    /// In a draft: slots that do not show what the scenario asks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stood_in: Vec<Id>,
}

/// Copies in the scenario's files that are new or changed. That is free, so `compose` does it too.
pub fn import_files(context: &Context, project: &Project, survey: &Survey) -> Result<()> {
    let scope = Scope { files_only: true, ..Scope::default() };
    Error::any(build(&Making { context, project, survey, scope: &scope })?.failures)
}

pub fn timeline(project: &Project, survey: &Survey, wish: &Wish) -> Result<(Timeline, Vec<Id>)> {
    let (manifest, scenario) = (project.manifest()?, &survey.plan.scenario);
    let situation = survey.situation(&manifest);
    situation.require_complete(&project.id, wish.draft, wish.scene.as_ref())?;
    let layout = Layout {
        aspect: wish.aspect.unwrap_or(scenario.aspect),
        fps: wish.fps.unwrap_or(scenario.fps.0),
        scale: if wish.quality == Quality::Draft { 0.5 } else { 1.0 },
        provisional: false,
    };
    let timeline = Timeline::new(&situation, &compose::timings(project, &situation)?, layout)
        .map_err(|error| error.at("scenario.json"))?;
    let mut stood_in: Vec<Id> = survey
        .plan
        .used
        .iter()
        .map(|(slot, _)| slot.clone())
        .filter(|slot| wish.draft && *situation.standing(slot) != Standing::Fresh)
        .collect();
    stood_in.dedup();
    Ok((timeline, stood_in))
}

impl Wish {
    /// Only a whole cut at full quality is ever called `final`.
    fn file_name(&self, own_aspect: Aspect) -> String {
        let stem = match (self.frame_s, &self.scene) {
            (Some(seconds), _) => format!("frame-{seconds}s"),
            (_, Some(scene)) => format!("preview-{scene}"),
            _ if self.draft => "draft".into(),
            _ if self.quality == Quality::Draft => "preview".into(),
            _ => "final".into(),
        };
        let shape = self.aspect.filter(|aspect| *aspect != own_aspect).map(aspect_suffix).unwrap_or_default();
        format!("{stem}{shape}.{}", if self.frame_s.is_some() { "png" } else { "mp4" })
    }
}

pub fn aspect_suffix(aspect: Aspect) -> String {
    format!("-{}", aspect.to_string().replace(':', "x"))
}

pub fn compose(context: &Context, project: &Project, survey: &Survey, wish: &Wish) -> Result<Composed> {
    crate::gates::enforce(&crate::gates::brand::check(&project.id, &survey.plan))?;
    let (timeline, stood_in) = timeline(project, survey, wish)?;
    let (canvas, own_aspect) = (timeline.canvas, survey.plan.scenario.aspect);
    let mut range = 0..timeline.frames;
    if let Some(id) = &wish.scene {
        let shot = timeline.shots.iter().find(|shot| shot.id == *id).ok_or_else(|| {
            let meant = nearest(id, timeline.shots.iter().map(|shot| &*shot.id));
            Error::input("not_found", format!("the scenario has no scene `{id}`")).hint(
                meant.map_or(format!("ralphy compose {} --dry-run", project.id), |meant| {
                    format!("did you mean `{meant}`?")
                }),
            )
        })?;
        range = shot.start..shot.start + shot.frames;
    }
    let path = wish.out.clone().unwrap_or_else(|| project.render_path(&wish.file_name(own_aspect)));
    let (duration_s, render) = (
        canvas.seconds(range.end - range.start),
        Render::new(project, &timeline, wish.quality, wish.hardware, &context.progress)?
            .among_workers(wish.any_worker, wish.on_worker),
    );
    let work = match wish.frame_s {
        Some(seconds) if seconds > duration_s => {
            return Err(Error::input("bad_field", format!("--frame {seconds} is past the end, at {duration_s:.2} s"))
                .hint("choose an earlier moment"));
        }
        Some(seconds) => {
            render.frame((range.start + canvas.frames(seconds)).min(range.end - 1), &path).map(|()| Work::default())?
        }
        None => render.cut(range, &path, context.config()?.cache_limit_mb.saturating_mul(1 << 20))?,
    };
    if path == project.render_path("final.mp4") {
        project.confirm_cut();
    }
    let mut unscored: Vec<Id> = timeline
        .takes
        .values()
        .filter(|(_, take)| take.gate == Some(Gate::Unscored))
        .map(|(slot, _)| slot.clone())
        .collect();
    unscored.sort();
    let (aspect, duration_s) = (wish.aspect.unwrap_or(own_aspect), rounded(duration_s));
    Ok(Composed {
        path,
        aspect,
        width: canvas.width,
        height: canvas.height,
        fps: canvas.fps,
        duration_s,
        work,
        unscored,
        stood_in,
    })
}
