//! Builds what a scenario lacks, in dependency order and in parallel, then composes.

pub mod batch;
mod build;
mod carry;
pub mod cut;
mod forecast;
pub mod intake;
mod needs;
mod run;
mod status;

use std::collections::{BTreeMap, BTreeSet};

use build::build;
pub use carry::Lender;
pub use forecast::{Forecast, forecast};
pub use run::Made;
pub use status::status;

use crate::calls::Context;
use crate::error::{Error, Result, nearest};
use crate::generate::Survey;
use crate::id::Id;
use crate::money::Usd;
use crate::plan::{Plan, Want};
use crate::scenario::Kind;
use crate::workspace::Project;

#[derive(Clone, Default)]
pub struct Scope {
    /// Stand-ins for whatever would cost money.
    pub draft: bool,
    /// Slots to make again even if they are fresh.
    pub redo: Vec<Id>,
    /// Only these scenes, when any are named.
    pub scenes: Vec<Id>,
    pub stills_only: bool,
    /// Only what does not wait for a measured length: stills and speech.
    pub untimed_only: bool,
    /// The batch checks the caps that its variants share.
    pub in_batch: bool,
    pub on_worker: bool,
    /// By signature: how long a clip or music must be to serve a whole batch.
    pub longest: BTreeMap<crate::hash::Hash, f64>,
    /// Only the user's own files.
    pub files_only: bool,
    pub ceiling: Option<Usd>,
    pub no_ref_consent: Option<String>,
}

/// One project to be made.
pub struct Making<'a> {
    pub context: &'a Context,
    pub project: &'a Project,
    pub survey: &'a Survey,
    pub scope: &'a Scope,
}

impl Scope {
    /// Whether the work ends in a cut.
    pub fn is_whole(&self) -> bool {
        self.scenes.is_empty() && !self.stills_only
    }

    /// The wants to work on, with all that they need, in order.
    fn select<'a>(&self, plan: &'a Plan) -> Result<Vec<&'a Want>> {
        let unknown = |what: &str, name: &Id, known: Vec<&str>| {
            let hint = nearest(name, known.iter().copied())
                .map_or(format!("use one of: {}", known.join(", ")), |meant| format!("did you mean `{meant}`?"));
            Err(Error::input("not_found", format!("the scenario has no {what} `{name}`")).hint(hint))
        };
        if let Some(slot) = self.redo.iter().find(|slot| plan.want(slot).is_none()) {
            return unknown("slot", slot, plan.wants.iter().map(|want| &*want.slot).collect());
        }
        let scenes = &plan.scenario.scenes;
        if let Some(id) = self.scenes.iter().find(|id| scenes.iter().all(|scene| scene.id != **id)) {
            return unknown("scene", id, scenes.iter().map(|scene| &*scene.id).collect());
        }
        let mut chosen = BTreeSet::new();
        for want in plan.wants.iter().rev() {
            let in_scene =
                self.scenes.is_empty() || plan.scene_of(want).is_some_and(|scene| self.scenes.contains(&scene.id));
            let of_kind = (!self.stills_only || want.kind == Some(Kind::Image))
                && (!self.untimed_only || matches!(want.kind, Some(Kind::Image | Kind::Voiceover)))
                && (!self.files_only || want.ask().is_none());
            if (in_scene && of_kind) || self.redo.contains(&want.slot) || chosen.contains(&want.slot) {
                chosen.extend(want.prerequisites().chain([&want.slot]));
            }
        }
        Ok(plan.wants.iter().filter(|want| chosen.contains(&want.slot)).collect())
    }
}
