use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::{FINDING_COLUMNS, Report, Subject};
use crate::calls::Context;
use crate::clock::rounded;
use crate::error::{Error, Result};
use crate::gates::cut::Cut;
use crate::id::Id;
use crate::money::Usd;
use crate::research::{self, Comparison};
use crate::workspace::{Finding, Gate};
use crate::{gates, review};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// Also pay the judge to say whether each generated picture suits its narration
    #[arg(long)]
    judge: bool,
    /// Compare its pacing with a reference's
    #[arg(long, value_name = "REF")]
    against: Option<Id>,
}

#[derive(Serialize)]
struct Evaluated {
    path: PathBuf,
    gate: Gate,
    duration_s: f64,
    width: u32,
    height: u32,
    lufs: Option<f64>,
    true_peak_db: Option<f64>,
    first_word_s: Option<f64>,
    first_cut_s: Option<f64>,
    cost_usd: Usd,
    #[serde(flatten)]
    comparison: Option<Comparison>,
    findings: Vec<Finding>,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (subject, context) = (self.subject.open(context)?, &context.tally());
        let project = subject.as_ref().ok();
        let path = subject.clone().map_or_else(Ok, |project| review::latest_cut(&project))?;
        let reference = self.against.map(|id| research::measured(context, &id)).transpose()?;
        let cut = Cut::open(
            &path,
            project.map(|project| &project.id),
            project.and_then(|project| project.cut_record(&path)),
        )?;
        let assessed = cut.assess(cut.view(192), &[], true)?;
        let (mut findings, mut unscored) = (assessed.findings, Vec::new());
        let mut comparison = None;
        if let Some(reference) = &reference {
            let (compared, advice) = research::compare(&cut, reference, &context.progress)?;
            comparison = Some(compared);
            findings.extend(advice);
        }
        if self.judge {
            let (project, record) = project.zip(cut.record.as_ref()).ok_or_else(|| {
                Error::input("usage", "--judge needs a cut that `compose` made, to know each scene's words")
                    .hint("ralphy eval P --judge")
            })?;
            for opinion in review::relevance(context, project, record)? {
                opinion.map_or_else(|error| unscored.push(error), |finding| findings.extend(finding));
            }
        }
        let gate = Some(gates::outcome(&findings))
            .filter(|gate| *gate == Gate::Fail || unscored.is_empty())
            .unwrap_or(Gate::Unscored);
        let (tenths, refusal) = (|value: f64| (value * 10.0).round() / 10.0, gates::enforce(&findings).err());
        let report = Evaluated {
            path: path.clone(),
            gate,
            duration_s: cut.info.duration_s,
            width: cut.info.width,
            height: cut.info.height,
            lufs: assessed.levels.as_ref().map(|levels| tenths(levels.lufs)),
            true_peak_db: assessed.levels.as_ref().map(|levels| tenths(levels.true_peak_db)),
            first_word_s: assessed.first_word_s.map(rounded),
            first_cut_s: assessed.first_cut_s.map(rounded),
            cost_usd: context.spent(),
            comparison,
            findings,
        };
        Ok(Report::new(&report)?.table("findings", FINDING_COLUMNS).failing(refusal.into_iter().chain(unscored)))
    }
}
