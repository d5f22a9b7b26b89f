//! One explicit request to a model, as `generate` and `voice` make it.

use std::path::Path;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::{FINDING_COLUMNS, Report, seconds};
use crate::calls::{Context, Patience};
use crate::error::{Error, Result};
use crate::generate::{self, Brought, Material, Outcome, Quote, Request, Survey};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::inspect;
use crate::money::Usd;
use crate::plan::{Ask, Supply, Want, is_file_name};
use crate::providers::{Role, Task};
use crate::scenario::Options;
use crate::workspace::{Gate, Job, JobCard, Manifest, Origin, Project, Take};
use crate::{gates, parallel};

#[derive(Args)]
pub struct Permissions {
    /// The most that a call with no known price may cost
    #[arg(long, value_name = "USD")]
    pub max_usd: Option<Usd>,
    /// Draw a real name without a reference picture; the reason is logged
    #[arg(long, value_name = "REASON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub no_ref_consent: Option<String>,
}

#[derive(Args)]
pub struct Purchase {
    /// An id or alias from `models list`
    #[arg(long)]
    model: Option<String>,
    /// Kept with the take in the log
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Print the price; spend and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Exit 7 after this long, leaving the job safe
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f64>,
    #[command(flatten)]
    permissions: Permissions,
}

pub struct Explicit {
    pub ask: Ask,
    /// Slots or files, as typed.
    pub inputs: Vec<(Role, String)>,
    pub variants: u8,
    pub no_wait: bool,
}

#[derive(Serialize)]
struct Generated<'a> {
    #[serde(flatten)]
    best: &'a Outcome,
    #[serde(flatten)]
    extras: serde_json::Map<String, Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    variants: &'a [Outcome],
    /// Jobs of killed processes that were finished on the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    adopted: Vec<Outcome>,
}

impl Explicit {
    pub fn new(task: Task, prompt: &str, options: Options) -> Self {
        Self { ask: Ask { options, ..Ask::new(task, prompt) }, inputs: Vec::new(), variants: 1, no_wait: false }
    }

    pub fn with(mut self, role: Role, names: impl IntoIterator<Item = String>) -> Self {
        self.inputs.extend(names.into_iter().map(|name| (role, name)));
        self
    }

    /// `extras` adds fields about the take to the report.
    pub fn buy(
        mut self,
        context: &Context,
        project: &Project,
        slot: &Id,
        purchase: Purchase,
        extras: impl Fn(&Take) -> Result<Value>,
    ) -> Result<Report> {
        let (context, manifest) = (&context.with_timeout(purchase.timeout).tally(), project.peek()?);
        let dry_run = purchase.dry_run;
        let mut request = self.request(project, &manifest, slot, purchase)?;
        let quote = request.quote(context)?;
        if dry_run {
            return self.price(project, &manifest, slot, &quote);
        }
        let key = request.request_key();
        let is_ours = |card: &JobCard| card.slot == *slot && card.request_key == key;
        // A job that this same command left behind is picked up rather than bought again.
        let mut left = project.jobs()?;
        left.retain(|job| is_ours(&job.card) && job.is_unclaimed());
        left.truncate(self.variants.into());
        let adopted = generate::collect_jobs(context, project, |card| left.iter().all(|job| job.card.id != card.id))?;
        let (context, patience) =
            (&context.tally(), if self.no_wait { Patience::UntilAccepted } else { Patience::Wait });
        let resumed =
            parallel::map(&left, left.len(), |job| generate::await_job(context, project, &job.card, patience));
        let mut outcomes: Vec<Result<Outcome>> = resumed.into_iter().filter_map(Result::transpose).collect();
        if outcomes.len() < self.variants.into() {
            generate::refuse_repeat(project, &project.peek()?, &request)?;
            quote.check(context)?;
            self.import_inputs(context, project, &mut request)?;
            let asked_at = left.first().map(|job| job.card.asked_at).filter(|_| !outcomes.is_empty());
            let jobs = start_all(context, project, &request, outcomes.len()..self.variants.into(), asked_at)?;
            outcomes.extend(parallel::consume(jobs, |job| generate::finish(context, job, patience)));
        }
        report(
            project,
            outcomes,
            adopted.into_iter().flatten().filter(|outcome| !outcome.is_running()).collect(),
            context.spent(),
            extras,
        )
    }

    fn request(&mut self, project: &Project, manifest: &Manifest, slot: &Id, purchase: Purchase) -> Result<Request> {
        let survey = Survey::if_any(project)?;
        let plan = survey.as_ref().map(|survey| &survey.plan);
        let scene = plan.and_then(|plan| plan.scene_of(plan.want(slot)?));
        let mut ask = Ask { model: purchase.model.or(self.ask.model.clone()), ..self.ask.clone() };
        if let Some(scenario) = plan.map(|plan| &plan.scenario) {
            if ask.task == Task::Image && !ask.is_local() && scenario.persona_in(&ask.prompt, scene).is_some() {
                for master in scenario.masters().iter().filter(|master| master.slot != *slot) {
                    self.inputs.push((Role::Reference, master_name(project, master)?));
                }
            }
            ask.inherit(scenario, scene);
        }
        let materials = self
            .inputs
            .iter()
            .map(|(role, name)| material(project, manifest, *role, name))
            .collect::<Result<Vec<_>>>()?;
        ask.inputs = materials.iter().map(|material| (material.role, material.slot.clone())).collect();
        if let Some(wanted) = plan
            .and_then(|plan| plan.want(slot)?.kind)
            .filter(|wanted| *wanted != ask.task.kind() && !(wanted.is_sound() && ask.task.kind().is_sound()))
        {
            return Err(Error::input(
                "wrong_kind",
                format!("the scenario uses `{slot}` for {wanted}, not {}", ask.task),
            )
            .hint("choose another --slot"));
        }
        let lacks_reference = gates::reference::check(
            &ask,
            slot,
            plan.map(|plan| &plan.scenario),
            scene,
            "add --ref FILE (--first-frame for a clip), or",
        );
        let no_ref_consent = purchase.permissions.no_ref_consent;
        gates::enforce(lacks_reference.filter(|_| no_ref_consent.is_none()).as_slice())?;
        let key = survey.as_ref().and_then(|survey| survey.key(manifest, slot));
        Ok(Request {
            key,
            note: purchase.note,
            ceiling: purchase.permissions.max_usd,
            no_ref_consent,
            ..Request::new(slot, ask, materials).in_scene(scene)
        })
    }

    fn price(&self, project: &Project, manifest: &Manifest, slot: &Id, quote: &Quote) -> Result<Report> {
        let (all, options) = (|usd: Usd| usd.times(self.variants.into(), 1), &quote.call().options);
        let reserve_usd = quote.bound().ok().map(all);
        let caps = project.workspace.peek_ledger()?.caps(project, manifest);
        Report::new(&json!({
            "dry_run": true, "slot": slot, "model": quote.model.id, "estimate_usd": quote.estimate().map(all),
            "price": if quote.estimate().is_some() { "known" } else { "unknown" },
            "judge_estimate_usd": all(quote.judge_estimate()), "reserve_usd": reserve_usd,
            "fits_caps": reserve_usd.map(|usd| caps.iter().all(|cap| cap.admit(usd).is_ok())),
            "duration_s": options.duration_s, "aspect": options.aspect, "resolution": options.resolution,
        }))
    }

    /// Copies in the inputs that are files, once it is known that the request will be made.
    fn import_inputs(&self, context: &Context, project: &Project, request: &mut Request) -> Result<()> {
        for ((role, name), material) in
            self.inputs.iter().zip(&mut request.materials).filter(|(_, material)| material.take.is_none())
        {
            let (file, slot) = (Path::new(name), material.slot.clone());
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let brought =
                Brought { file, name: &name, kind: Some(Material::kind(*role)), origin: Origin::File, note: None };
            let number = generate::bring(context, project, &slot, brought)?.take;
            *material =
                Material::of_take(project, *role, &slot, project.manifest()?.take(&project.id, &slot, number)?)?;
        }
        Ok(())
    }
}

/// A persona's master picture, as a `--ref` would name it.
fn master_name(project: &Project, master: &Want) -> Result<String> {
    Ok(match &master.supply {
        Supply::File(name) => project.source_file(name)?.to_string_lossy().into_owned(),
        _ => master.slot.to_string(),
    })
}

fn material(project: &Project, manifest: &Manifest, role: Role, name: &str) -> Result<Material> {
    let file = Path::new(name);
    let slot = name.parse::<Id>().ok().filter(|slot| manifest.slots.contains_key(slot) || !file.is_file());
    if let Some(slot) = slot.filter(|_| !is_file_name(name)) {
        return Material::of_take(project, role, &slot, manifest.take(&project.id, &slot, None)?);
    }
    let info = inspect(file, Some(Material::kind(role))).map_err(|error| error.at(name))?.info;
    let hash = Hash::of_file(file)?;
    let slot = crate::plan::file_slot(name, &hash);
    // A file that was converted on its way in is known by its key.
    match manifest.takes(&slot).iter().find(|take| take.hash == hash || take.keys.contains(&hash)) {
        Some(take) => Material::of_take(project, role, &slot, take),
        None => Ok(Material { hash: Some(hash), ..Material::expected(role, &slot, info.duration_s) }),
    }
}

/// Reserves for every variant before any is sent, so that they fit the caps together or not at all.
fn start_all(
    context: &Context,
    project: &Project,
    request: &Request,
    variants: std::ops::Range<usize>,
    mut asked_at: Option<u64>,
) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for variant in variants {
        // With one seed they would all be the same picture, paid for several times.
        let request = Request { seed_offset: variant as u32, ..request.clone() };
        match generate::start(context, project, &request, asked_at) {
            Ok(job) => {
                asked_at = Some(job.card.asked_at);
                jobs.push(job);
            }
            Err(error) => return jobs.into_iter().try_for_each(generate::discard).and(Err(error)),
        }
    }
    Ok(jobs)
}

fn report(
    project: &Project,
    outcomes: Vec<Result<Outcome>>,
    adopted: Vec<Outcome>,
    spent: Usd,
    extras: impl Fn(&Take) -> Result<Value>,
) -> Result<Report> {
    let (several, mut failures) = (outcomes.len() > 1, Vec::new());
    let mut outcomes: Vec<Outcome> =
        outcomes.into_iter().filter_map(|outcome| outcome.map_err(|error| failures.push(error)).ok()).collect();
    // A later variant may have taken the plain name since.
    let manifest = project.manifest()?;
    outcomes.iter_mut().for_each(|outcome| outcome.refresh(project, &manifest));
    outcomes.sort_by_key(|outcome| outcome.take);
    let Some(best) = outcomes.iter().max_by_key(|outcome| (outcome.current, outcome.gate != Some(Gate::Fail))) else {
        return Err(Error::combine(failures).unwrap_or_else(|| Error::bug("nothing came of the request")));
    };
    failures.extend(best.enforce().err());
    let take = best.take.map(|number| manifest.take(&project.id, &best.slot, Some(number))).transpose()?;
    let mut extras = take.map(extras).transpose()?.and_then(|value| value.as_object().cloned()).unwrap_or_default();
    extras.retain(|_, value| !value.is_null());
    extras.extend(several.then(|| ("total_usd".into(), json!(spent))));
    let report = Report::new(&Generated { best, extras, variants: if several { &outcomes } else { &[] }, adopted })?;
    let columns = &["slot", "take", "current", "gate", "score", "cost_usd", "path"];
    Ok(report.table("variants", columns).table("adopted", columns).table("findings", FINDING_COLUMNS).failing(failures))
}
