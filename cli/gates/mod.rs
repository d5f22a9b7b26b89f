//! Checks that refuse. docs/gates.md gives each threshold and why.

pub mod brand;
pub mod cut;
pub mod footage;
pub mod judge;
mod picture;
pub mod reference;
pub mod scenario;
pub mod take;

use crate::error::{Error, Result};
use crate::id::Id;
use crate::workspace::{Finding, Gate, Severity};

fn fail(code: &str, measured: f64, message: String) -> Finding {
    Finding { code: code.into(), measured: crate::clock::rounded(measured), message, ..Finding::default() }
}

/// A matter of taste, which refuses nothing.
fn advise(code: &str, measured: f64, message: String) -> Finding {
    Finding { severity: Severity::Advice, ..fail(code, measured, message) }
}

/// What stands in the way of buying, and not of a quote or a draft.
pub fn reminder(error: &Error) -> Finding {
    advise(error.code, 0.0, error.message.clone()).fixed_by(error.hint.clone().unwrap_or_default())
}

/// A refusal when `measured` is over `limit`, advice when it is over `comfortable`.
fn graded(code: &str, measured: f64, [comfortable, limit]: [f64; 2], message: String) -> Option<Finding> {
    (measured > comfortable)
        .then(|| if measured > limit { fail(code, measured, message) } else { advise(code, measured, message) })
}

impl Finding {
    fn at(self, time_s: f64) -> Self {
        Self { time_s: Some(crate::clock::rounded(time_s)), ..self }
    }

    fn in_scene(self, scene: &Id) -> Self {
        Self { scene: Some(scene.clone()), ..self }
    }

    fn in_slot(self, slot: &Id) -> Self {
        Self { slot: Some(slot.clone()), ..self }
    }

    fn fixed_by(self, fix: String) -> Self {
        Self { fix, ..self }
    }

    pub fn refuses(&self) -> bool {
        self.severity == Severity::Fail
    }
}

pub fn outcome(findings: &[Finding]) -> Gate {
    if findings.iter().any(Finding::refuses) { Gate::Fail } else { Gate::Pass }
}

/// Fails with all of the findings that refuse.
pub fn enforce(findings: &[Finding]) -> Result<()> {
    Error::any(findings.iter().filter(|finding| finding.refuses()).map(|finding| {
        let place =
            finding.slot.as_ref().or(finding.scene.as_ref()).map(|place| format!("{place}: ")).unwrap_or_default();
        Error::gate("gate_refused", format!("{place}{} ({})", finding.message, finding.code)).hint(&finding.fix)
    }))
}
