//! What a `make` would do and cost, and whether the scenario deserves it. Nothing is written.

use serde::Serialize;

use super::Making;
use super::needs::Need;
use crate::error::{Error, Result};
use crate::gates;
use crate::generate::Quote;
use crate::hash::Hash;
use crate::id::Id;
use crate::money::Usd;
use crate::plan::{Layout, Situation, Standing, Timeline, Want};
use crate::text::Fonts;
use crate::workspace::{Finding, JobCard, Manifest, Take};

#[derive(Serialize)]
pub struct Planned {
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<Id>,
    pub slot: Id,
    pub action: &'static str,
    pub why: String,
    pub model: Option<String>,
    pub duration_s: Option<f64>,
    /// Judge included. None when the price is not known.
    pub estimate_usd: Option<Usd>,
    #[serde(skip)]
    quote: Option<Quote>,
    #[serde(skip)]
    pub key: Option<Hash>,
    #[serde(skip)]
    signature: Option<Hash>,
}

pub struct Forecast {
    pub steps: Vec<Planned>,
    pub findings: Vec<Finding>,
    /// Why its speech cannot be bought yet.
    unvoiced: Option<Error>,
}

impl Forecast {
    /// Several projects' forecasts as one. A request that they share is bought once, as the longest of them.
    pub fn together(forecasts: Vec<(Id, Self)>) -> Self {
        let named = |(project, forecast): (Id, Self)| {
            forecast.steps.into_iter().map(move |step| Planned { project: Some(project.clone()), ..step })
        };
        let mut steps: Vec<Planned> = forecasts.into_iter().flat_map(named).collect();
        let mut buyers = std::collections::HashMap::<Hash, usize>::new();
        let rank = |step: &Planned| (step.action == "wait", step.duration_s.unwrap_or(0.0));
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| matches!(step.action, "generate" | "wait")) {
            let buyer = step.signature.clone().map(|signature| buyers.entry(signature).or_insert(index));
            buyer.into_iter().filter(|buyer| rank(step) > rank(&steps[**buyer])).for_each(|buyer| *buyer = index);
        }
        for (index, step) in steps.iter_mut().enumerate().filter(|(_, step)| step.action == "generate") {
            if step.signature.as_ref().is_some_and(|signature| buyers[signature] != index) {
                (step.action, step.estimate_usd, step.quote) = ("reuse", Some(Usd::ZERO), None);
            }
        }
        Self { steps, findings: Vec::new(), unvoiced: None }
    }

    pub fn estimate(&self) -> Option<Usd> {
        self.steps.iter().map(|step| step.estimate_usd).sum()
    }

    fn quotes(&self) -> impl Iterator<Item = &Quote> {
        self.steps.iter().filter_map(|step| step.quote.as_ref())
    }

    /// The most that it can cost, without retries.
    pub fn bound(&self) -> Result<Usd> {
        self.quotes().map(Quote::bound).sum()
    }

    pub fn fits_caps(&self, making: &Making) -> Result<()> {
        let (project, bound) = (making.project, self.bound()?);
        if bound == Usd::ZERO {
            return Ok(());
        }
        let caps = project.workspace.peek_ledger()?.caps(project, &project.peek()?);
        caps.iter().take(if making.scope.in_batch { 1 } else { caps.len() }).try_for_each(|cap| cap.admit(bound))
    }

    /// Fails, with every reason at once, unless all of it can be bought.
    pub fn admit(&self, making: &Making) -> Result<()> {
        Error::any(self.unvoiced.clone())?;
        let checks = self.quotes().map(|quote| quote.check(making.context));
        let checks = [gates::enforce(&self.findings), self.fits_caps(making), crate::media::ffmpeg::require()]
            .into_iter()
            .chain(checks);
        Error::any(checks.filter_map(Result::err))
    }
}

pub fn forecast(making: &Making) -> Result<Forecast> {
    let Making { project, survey, scope, .. } = making;
    // The manifest as it will be, as far as that can be known.
    let mut manifest = project.peek()?;
    let running = project.job_cards()?;
    let mut forecast = Forecast { steps: Vec::new(), findings: Vec::new(), unvoiced: None };
    let (mut errors, mut wants) = (Vec::new(), scope.select(&survey.plan)?.into_iter());
    // A situation is worked out again only after a step has changed the manifest.
    loop {
        let situation = survey.situation(&manifest);
        let change = wants.find_map(|want| {
            forecast
                .add(making, &situation, want, &running)
                .map_err(|error| errors.push(error))
                .ok()?
                .map(|take| (want, take))
        });
        let Some((want, take)) = change else { break };
        assume(&mut manifest, want, take);
    }
    Error::any(errors)?;

    let situation = survey.situation(&manifest);
    forecast.findings.extend(gates::scenario::pacing(&project.id, &situation));
    forecast.findings.extend(gates::brand::check(&project.id, &survey.plan));
    forecast.findings.extend(forecast.unvoiced.as_ref().map(gates::reminder));
    // Laid out with estimated speech, to find what cannot be drawn before anything is paid for.
    let scenario = &survey.plan.scenario;
    let layout = Layout { aspect: scenario.aspect, fps: scenario.fps.0, scale: 1.0, provisional: true };
    let timeline = Timeline::new(&situation, &Default::default(), layout).map_err(|error| error.at("scenario.json"))?;
    let font_files = timeline.takes.iter().map(|(hash, (_, take))| (hash.clone(), project.dir.join(&take.path)));
    forecast.findings.extend(gates::scenario::safe_zone(
        &project.id,
        &timeline,
        &Fonts::with_files(font_files.collect()),
    )?);
    Ok(forecast)
}

/// Puts `take` in the slot, or leaves it empty for a take that is still to be made.
fn assume(manifest: &mut Manifest, want: &Want, take: Option<Take>) {
    match take {
        Some(take) => manifest.assume_current(&want.slot, take),
        None => manifest.assume_empty(&want.slot),
    }
}

impl Forecast {
    /// Gives what the slot will hold instead, if that changes what is known.
    fn add(
        &mut self,
        making: &Making,
        situation: &Situation,
        want: &Want,
        running: &[JobCard],
    ) -> Result<Option<Option<Take>>> {
        let in_flight = |key: &Hash| running.iter().any(|card| card.answers(Some(&want.slot), key));
        let outgrown = situation
            .fresh(&want.slot)
            .filter(|take| take.origin == crate::workspace::Origin::Generated && !making.scope.draft);
        let outgrown = outgrown.is_some_and(|take| situation.expected_shortfall(want, take).is_some());
        let why = match situation.standing(&want.slot) {
            _ if making.is_redone(want) => "asked for again".into(),
            Standing::Fresh => "it will probably be too short for the new narration".into(),
            Standing::Missing => "missing".into(),
            Standing::Stale(why) => why.clone(),
        };
        let mut step = Planned {
            slot: want.slot.clone(),
            action: "",
            why,
            model: None,
            duration_s: None,
            estimate_usd: Some(Usd::ZERO),
            quote: None,
            key: None,
            project: None,
            signature: making.scope.in_batch.then(|| situation.signature(want)).flatten(),
        };
        let emptied = situation.manifest.current(&want.slot).map(|_| None);
        let (action, change) = match making.need(situation, want, making.is_redone(want) || outgrown)? {
            Need::Nothing => return Ok(None),
            Need::Import(_) => ("import", emptied),
            Need::Reselect(take) => ("reselect", Some(Some(take))),
            Need::Reuse { stand_in: true, .. } => ("stand-in", None),
            Need::Reuse { take, .. } => ("reuse", Some(Some(take))),
            Need::Generate(request) if request.key.as_ref().is_some_and(in_flight) => ("wait", emptied),
            Need::Generate(request)
                if request.key.is_some() && self.steps.iter().any(|earlier| earlier.key == request.key) =>
            {
                ("reuse", emptied)
            }
            Need::Generate(request) => {
                self.findings.extend(
                    making.lacks_reference(want).filter(|_| !request.stand_in && request.no_ref_consent.is_none()),
                );
                let mut request = request;
                let quoted = making.quote(situation, want, &request).or_else(|error| {
                    if error.code != "no_voice" {
                        return Err(error);
                    }
                    // The price does not depend on the voice, and with no key yet one cannot be chosen.
                    (self.unvoiced, request.ask.options.voice) = (Some(error), Some("any".into()));
                    making.quote(situation, want, &request)
                });
                match quoted {
                    Err(error) => return Err(error),
                    Ok(Ok(quote)) => {
                        (step.model, step.duration_s) = (Some(quote.model.id.clone()), quote.call().options.duration_s);
                        (step.estimate_usd, step.key) =
                            (quote.estimate().map(|usd| usd + quote.judge_estimate()), request.key.clone());
                        step.quote = Some(quote);
                    }
                    Ok(Err(finding)) => self.findings.push(finding),
                }
                if request.stand_in { ("stand-in", None) } else { ("generate", emptied) }
            }
        };
        self.steps.push(Planned { action, ..step });
        Ok(change)
    }
}
