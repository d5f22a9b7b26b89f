use std::borrow::Cow;
use std::collections::HashMap;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::clock;
use crate::error::Result;
use crate::money::Usd;
use crate::workspace::{CostSource, Event, Log, Project, Status};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArg,
    /// Break the total down
    #[arg(long)]
    by: Option<Grouping>,
    /// From this day on, in UTC
    #[arg(long, value_name = "DATE", value_parser = clock::parse_day)]
    since: Option<String>,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Grouping {
    Slot,
    Kind,
    Model,
    Provider,
    Day,
    Project,
}

/// Just the fields of a row that a sum needs, borrowed from its line.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Charge<'a> {
    event: Event,
    status: Option<Status>,
    cost_usd: Option<Usd>,
    cost_source: Option<CostSource>,
    #[serde(borrow)]
    timestamp: Cow<'a, str>,
    #[serde(borrow)]
    slot: Option<Name<'a>>,
    #[serde(borrow)]
    kind: Option<Name<'a>>,
    #[serde(borrow)]
    model: Option<Name<'a>>,
    #[serde(borrow)]
    endpoint: Option<Name<'a>>,
    #[serde(borrow)]
    provider: Option<Name<'a>>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Clone, Copy, Default, Serialize)]
pub struct Sum {
    pub total_usd: Usd,
    calls: u64,
    /// Calls whose cost is not known. They add nothing to the total, which is then too low.
    unpriced_calls: u64,
    /// Calls that are logged at our estimate, as the provider gave no bill with its reply.
    estimated_calls: u64,
    /// Calls that may or may not have been billed.
    unknown_calls: u64,
}

impl Sum {
    fn add(&mut self, charge: &Charge) {
        self.total_usd += charge.cost_usd.unwrap_or_default();
        if charge.event == Event::Call {
            self.calls += 1;
            self.unpriced_calls += u64::from(charge.cost_usd.is_none());
            self.estimated_calls +=
                u64::from(charge.cost_source == Some(CostSource::Estimated) && charge.cost_usd > Some(Usd::ZERO));
            self.unknown_calls += u64::from(charge.status == Some(Status::Unknown));
        }
    }
}

impl Grouping {
    fn name<'a>(self, project: &'a Project, charge: &'a Charge) -> &'a str {
        let name = match self {
            Self::Slot => &charge.slot,
            Self::Kind => &charge.kind,
            Self::Model if charge.model.is_some() => &charge.model,
            Self::Model => &charge.endpoint,
            Self::Provider => &charge.provider,
            Self::Day => return charge.timestamp.get(..10).unwrap_or("(none)"),
            Self::Project => return &project.id,
        };
        name.as_ref().map_or("(none)", |name| &name.0)
    }
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (mut total, mut groups, mut damaged) = (Sum::default(), HashMap::<String, Sum>::new(), 0_u64);
        for project in self.project.or_all(context)? {
            project.log(Log::Generations).scan(0..u64::MAX, |_, line| {
                let Ok(charge) = serde_json::from_slice::<Charge>(line) else {
                    damaged += 1;
                    return Ok(());
                };
                if charge.event.costs() && self.since.as_ref().is_none_or(|since| *charge.timestamp >= **since) {
                    total.add(&charge);
                    if let Some(name) = self.by.map(|by| by.name(&project, &charge)) {
                        match groups.get_mut(name) {
                            Some(sum) => sum.add(&charge),
                            None => groups.entry(name.into()).or_default().add(&charge),
                        }
                    }
                }
                Ok(())
            })?;
        }
        let mut report = json!(total);
        report["damaged_lines"] = damaged.into();
        if let Some(by) = self.by {
            let mut groups: Vec<_> = groups.into_iter().collect();
            // Days in order; anything else dearest first.
            groups.sort_by_key(|(name, sum)| {
                (std::cmp::Reverse(Some(sum.total_usd).filter(|_| !matches!(by, Grouping::Day))), name.clone())
            });
            let column = json!(by).as_str().unwrap_or_default().to_owned();
            let row = |(name, sum): (String, Sum)| json!({ &column: name, "total_usd": sum.total_usd, "calls": sum.calls, "unpriced_calls": sum.unpriced_calls });
            report["groups"] = groups.into_iter().map(row).collect::<Value>();
        }
        Report::new(&report)
    }
}
