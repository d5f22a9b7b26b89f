//! Agents' tokens, logged apart from media spend. They are billed to the agent's own account, so no cap covers them.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::id::Id;
use crate::money::Usd;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The cached ones included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// The agent's own estimate, where it gives one.
    pub cost_usd: Option<Usd>,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|a, b| a + b);
    }
}

impl Usage {
    /// What a session's running total has grown by. One that has not grown was counted afresh.
    pub(super) fn since(self, before: Self) -> Self {
        let Some(input_tokens) = self.input_tokens.checked_sub(before.input_tokens) else { return self };
        Self {
            input_tokens,
            cached_tokens: self.cached_tokens.saturating_sub(before.cached_tokens),
            output_tokens: self.output_tokens.saturating_sub(before.output_tokens),
            cost_usd: self.cost_usd.map(|total| (total - before.cost_usd.unwrap_or_default()).max(Usd::ZERO)),
        }
    }
}

/// One attempt, in `.ralph/agent-usage.jsonl`.
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub timestamp: String,
    pub run: Id,
    pub project: Option<Id>,
    pub agent: String,
    pub model: Option<String>,
    pub session_id: Option<String>,
    pub usage: Option<Usage>,
}

#[derive(Default, Serialize)]
pub struct Total {
    pub attempts: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Attempts with no figure for their cost, which leave `cost_usd` too low.
    unpriced_attempts: u64,
}

pub fn total(workspace: &Workspace, counts: impl Fn(&Row) -> bool) -> Result<Total> {
    let mut total = Total::default();
    workspace.agent_log().scan(0..u64::MAX, |_, line| {
        if let Some(row) = serde_json::from_slice::<Row>(line).ok().filter(&counts) {
            let usage = row.usage.unwrap_or_default();
            total.attempts += 1;
            total.usage += usage;
            total.unpriced_attempts += u64::from(usage.cost_usd.is_none());
        }
        Ok(())
    })?;
    Ok(total)
}
