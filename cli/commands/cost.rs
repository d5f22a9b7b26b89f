use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ProjectArg, Report};
use crate::calls::Context;
use crate::error::Result;
use crate::money::Usd;
use crate::textfile::spreadsheet;
use crate::workspace::{CostSource, Event, Log, Project, Status};
use crate::{clock, parallel};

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
    /// Print the groups for a spreadsheet; by project unless --by is given
    #[arg(long)]
    csv: bool,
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
    Batch,
    Brand,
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
    fn of(charge: &Charge) -> Self {
        let count = |holds: bool| u64::from(charge.event == Event::Call && holds);
        Self {
            total_usd: charge.cost_usd.unwrap_or_default(),
            calls: count(true),
            unpriced_calls: count(charge.cost_usd.is_none()),
            estimated_calls: count(
                charge.cost_source == Some(CostSource::Estimated) && charge.cost_usd > Some(Usd::ZERO),
            ),
            unknown_calls: count(charge.status == Some(Status::Unknown)),
        }
    }
}

impl std::ops::AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.total_usd += other.total_usd;
        self.calls += other.calls;
        self.unpriced_calls += other.unpriced_calls;
        self.estimated_calls += other.estimated_calls;
        self.unknown_calls += other.unknown_calls;
    }
}

impl Grouping {
    fn of_project(self, project: &Project) -> Option<String> {
        match self {
            Self::Project => Some(project.id.to_string()),
            Self::Batch => project.batch().map(|id| id.to_string()),
            Self::Brand => project.brand(),
            _ => None,
        }
    }

    fn of_charge<'a>(self, charge: &'a Charge) -> Option<&'a str> {
        let name = match self {
            Self::Slot => &charge.slot,
            Self::Kind => &charge.kind,
            Self::Model if charge.model.is_some() => &charge.model,
            Self::Model => &charge.endpoint,
            Self::Provider => &charge.provider,
            Self::Day => return charge.timestamp.get(..10),
            Self::Project | Self::Batch | Self::Brand => return None,
        };
        name.as_ref().map(|name| &*name.0)
    }
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let by = self.by.or(self.csv.then_some(Grouping::Project));
        let projects = self.project.or_all(context)?;
        let pieces: Vec<_> = projects
            .iter()
            .flat_map(|project| project.log(Log::Generations).pieces().map(move |range| (project, range)))
            .collect();
        let mut all = Tally::default();
        for tally in
            parallel::map(&pieces, parallel::cores(), |(project, range)| self.tally(project, range.clone(), by))
        {
            all.absorb(tally?);
        }
        let mut report = json!(all.total);
        report["damaged_lines"] = all.damaged.into();
        let only = self.project.if_given(context)?.map(|project| project.id);
        let agents = crate::agents::usage::total(&context.workspace, |row| {
            (only.is_none() || row.project == only) && self.since.as_ref().is_none_or(|since| row.timestamp >= *since)
        })?;
        if agents.attempts > 0 {
            report["agents"] = json!(agents);
        }
        let Some(by) = by else { return Report::new(&report) };
        let mut groups: Vec<_> = all.groups.into_iter().collect();
        // Days in order; anything else dearest first.
        groups.sort_by_key(|(name, sum)| {
            (std::cmp::Reverse(Some(sum.total_usd).filter(|_| !matches!(by, Grouping::Day))), name.clone())
        });
        let column = json!(by).as_str().unwrap_or_default().to_owned();
        let row = |(name, sum): (String, Sum)| json!({ &column: name, "total_usd": sum.total_usd, "calls": sum.calls, "unpriced_calls": sum.unpriced_calls });
        let rows: Vec<Value> = groups.into_iter().map(row).collect();
        if self.csv {
            return Ok(Report::document(spreadsheet::write(
                &[&column, "total_usd", "calls", "unpriced_calls"],
                &rows,
            )?));
        }
        report["groups"] = rows.into();
        Report::new(&report)
    }

    fn tally(&self, project: &Project, range: Range<u64>, by: Option<Grouping>) -> Result<Tally> {
        let (mut tally, of_project) = (Tally::default(), by.and_then(|by| by.of_project(project)));
        project.log(Log::Generations).scan_piece(range, |line| {
            // Checking the whole line as text at once is quicker than checking each string in it.
            let Some(charge) = str::from_utf8(line).ok().and_then(|line| serde_json::from_str::<Charge>(line).ok())
            else {
                tally.damaged += 1;
                return;
            };
            if charge.event.costs() && self.since.as_ref().is_none_or(|since| *charge.timestamp >= **since) {
                let sum = Sum::of(&charge);
                tally.total += sum;
                if let Some(by) = by {
                    tally.add(of_project.as_deref().or(by.of_charge(&charge)).unwrap_or("(none)"), sum);
                }
            }
        })?;
        Ok(tally)
    }
}

#[derive(Default)]
struct Tally {
    total: Sum,
    groups: BTreeMap<String, Sum>,
    damaged: u64,
}

impl Tally {
    fn add(&mut self, name: &str, sum: Sum) {
        match self.groups.get_mut(name) {
            Some(known) => *known += sum,
            None => _ = self.groups.insert(name.into(), sum),
        }
    }

    fn absorb(&mut self, other: Self) {
        self.total += other.total;
        self.damaged += other.damaged;
        other.groups.iter().for_each(|(name, sum)| self.add(name, *sum));
    }
}
