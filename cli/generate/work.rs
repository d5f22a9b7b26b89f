//! What a job is to do, as written on its card.

use serde::{Deserialize, Serialize};

use crate::calls::Leg;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words::Word;
use crate::providers::Call;
use crate::workspace::{JobCard, Row, Verdict};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Work {
    Generate(Box<Order>),
    /// Commits a file that is already in the job's folder: the user's, or another slot's take.
    Add {
        row: Box<Row>,
        verdict: Verdict,
    },
    /// Has the judge look at a take again.
    Score {
        take: u32,
        order: Box<Order>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    /// One call, or several for long audio. The last one's row carries the take.
    pub parts: Vec<(String, Call)>,
    /// The words of the parts before these, which an earlier job bought.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heard: Vec<Word>,
    pub judge: Option<Call>,
    /// Why there is no judge, for a take that ought to have one.
    pub unjudged: Option<String>,
    pub key: Option<Hash>,
    pub scene: Option<Id>,
    pub stand_in: bool,
    pub note: Option<String>,
    pub no_ref_consent: Option<String>,
}

impl Order {
    pub fn part_legs(&self) -> Vec<Leg<'_>> {
        self.parts.iter().map(|(suffix, call)| Leg { suffix, call }).collect()
    }

    pub fn judge_leg(&self) -> Option<Leg<'_>> {
        self.judge.as_ref().map(|call| Leg { suffix: crate::calls::JUDGE, call })
    }

    pub fn main(&self) -> Result<Leg<'_>> {
        self.part_legs().pop().ok_or_else(|| Error::input("bad_job", "a job has no call"))
    }
}

impl Work {
    pub fn of(card: &JobCard) -> Result<Self> {
        Self::deserialize(&card.work)
            .map_err(|error| Error::input("bad_job", format!("job {} is damaged: {error}", card.id)))
    }

    /// Every call that the job may make.
    pub fn legs(&self) -> Vec<Leg<'_>> {
        match self {
            Self::Generate(order) => order.part_legs().into_iter().chain(order.judge_leg()).collect(),
            Self::Score { order, .. } => order.judge_leg().into_iter().collect(),
            Self::Add { .. } => Vec::new(),
        }
    }
}

/// The name of the finished file in a job's folder.
pub fn take_file() -> Id {
    Id::slug("take")
}
