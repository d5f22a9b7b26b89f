//! The workspace's reservations and its spend by day, in `.ralph/spend.jsonl`.
//!
//! It stands apart from the projects' logs so that deleting a project refunds nothing and copying
//! one adds nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::journal::{Derived, Memo, Reflects};
use super::{FORMAT, Journal, Lock, Manifest, Project, Workspace};
use crate::clock;
use crate::config::check_version;
use crate::error::{Error, Exit, Result};
use crate::id::Id;
use crate::money::Usd;

const DEFAULT_DAILY_CAP: u32 = 100;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    timestamp: String,
    #[serde(flatten)]
    change: Change,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Change {
    Reserve { call_id: String, reservation: Reservation },
    Settle { call_id: String, usd: Usd },
    Budget { daily_usd: Usd, note: Option<String> },
    Cap { scope: String, usd: Usd },
}

#[derive(Clone, Serialize, Deserialize)]
struct Reservation {
    usd: Usd,
    project: Id,
    job: Id,
    /// The other caps that it counts against, such as `day:2027-01-04`.
    scopes: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Totals {
    log: Reflects,
    daily_usd: Option<Usd>,
    #[serde(default)]
    caps: BTreeMap<String, Usd>,
    spent: BTreeMap<String, Usd>,
    open: BTreeMap<String, Reservation>,
}

impl Derived for Totals {
    type Entry = Entry;

    fn memo() -> &'static Memo<Self> {
        static LAST: Memo<Totals> = Memo::new(Vec::new());
        &LAST
    }

    fn reflects(&mut self) -> &mut Reflects {
        &mut self.log
    }

    fn apply(&mut self, _: u64, entry: Entry) -> Result<()> {
        check_version(entry.version, FORMAT)?;
        match entry.change {
            Change::Reserve { call_id, reservation } => _ = self.open.insert(call_id, reservation),
            Change::Settle { call_id, usd } => {
                for scope in self.open.remove(&call_id).into_iter().flat_map(|reservation| reservation.scopes) {
                    *self.spent.entry(scope).or_default() += usd;
                }
            }
            Change::Budget { daily_usd, .. } => self.daily_usd = Some(daily_usd),
            Change::Cap { scope, usd } => _ = self.caps.insert(scope, usd),
        }
        Ok(())
    }
}

/// Calls that share a cap across projects.
#[derive(Clone, Debug)]
pub enum Group {
    Batch(Id),
    Run(Id),
}

impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Batch(id) => write!(f, "batch:{id}"),
            Self::Run(id) => write!(f, "run:{id}"),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Cap {
    pub scope: String,
    pub cap_usd: Usd,
    pub spent_usd: Usd,
    pub reserved_usd: Usd,
    pub left_usd: Usd,
    /// The command that changes it.
    #[serde(skip)]
    command: String,
}

impl Cap {
    fn new(scope: String, cap_usd: Usd, spent_usd: Usd, reserved_usd: Usd, command: String) -> Self {
        let left_usd = (cap_usd - spent_usd - reserved_usd).max(Usd::ZERO);
        Self { scope, cap_usd, spent_usd, reserved_usd, left_usd, command }
    }

    /// The same, were it set to `cap_usd`.
    pub fn set_to(self, cap_usd: Usd) -> Self {
        Self::new(self.scope, cap_usd, self.spent_usd, self.reserved_usd, self.command)
    }

    pub fn admit(&self, usd: Usd) -> Result<()> {
        if usd <= self.left_usd {
            return Ok(());
        }
        let Self { scope, cap_usd, spent_usd, reserved_usd, left_usd, command } = self;
        let message = format!(
            "this may cost up to {usd}, and {left_usd} is left of the {cap_usd} cap on {scope} \
             ({spent_usd} spent, {reserved_usd} reserved); nothing was sent"
        );
        Err(Error::new(Exit::Cap, "over_cap", message).hint(format!("if the user agrees: {command}")))
    }
}

/// Take a project's books first, if both are needed.
pub struct Ledger {
    totals: Totals,
    journal: Journal,
    saved: PathBuf,
    lock: Option<Lock>,
}

impl Workspace {
    pub fn ledger(&self) -> Result<Ledger> {
        self.read_ledger(Some(Lock::take(&self.state_dir().join("spend.lock"))?))
    }

    /// For reading only; writes nothing.
    pub fn peek_ledger(&self) -> Result<Ledger> {
        self.read_ledger(None)
    }

    fn read_ledger(&self, lock: Option<Lock>) -> Result<Ledger> {
        let (journal, saved) = (Journal(self.state_dir().join("spend.jsonl")), self.state_dir().join("spend.json"));
        let mut totals = Totals::load(&saved, &journal);
        totals.catch_up(&journal)?;
        Ok(Ledger { totals, journal, saved, lock })
    }
}

impl Ledger {
    fn append(&mut self, change: Change) -> Result<()> {
        if self.lock.is_none() {
            return Err(Error::bug("the ledger was opened for reading"));
        }
        self.journal.append(&Entry { version: FORMAT, timestamp: clock::timestamp(), change })?;
        self.totals.catch_up(&self.journal)?;
        self.totals.save(&self.saved)
    }

    fn reserved(&self, counts: impl Fn(&Reservation) -> bool) -> Usd {
        self.totals.open.values().filter(|reservation| counts(reservation)).map(|reservation| reservation.usd).sum()
    }

    fn shared_cap(&self, scope: String, cap: Usd, command: String) -> Cap {
        let spent = self.totals.spent.get(&scope).copied().unwrap_or_default();
        let reserved = self.reserved(|reservation| reservation.scopes.contains(&scope));
        Cap::new(scope, cap, spent, reserved, command)
    }

    pub fn daily_cap(&self) -> Cap {
        let cap = self.totals.daily_usd.unwrap_or(Usd::dollars(DEFAULT_DAILY_CAP));
        self.shared_cap(format!("day:{}", clock::today()), cap, "ralphy budget set --day --usd AMOUNT".into())
    }

    /// The cap on a batch or a run. Until one is set it has the day's.
    pub fn group_cap(&self, group: &Group) -> Cap {
        let cap = self.totals.caps.get(&group.to_string()).copied().unwrap_or_else(|| self.daily_cap().cap_usd);
        let command = match group {
            Group::Batch(id) => format!("ralphy batch run {id} --budget AMOUNT"),
            Group::Run(_) => "start the run again with --budget AMOUNT".into(),
        };
        self.shared_cap(group.to_string(), cap, command)
    }

    pub fn set_group_cap(&mut self, group: &Group, usd: Usd) -> Result<()> {
        self.append(Change::Cap { scope: group.to_string(), usd })
    }

    /// Every cap over a call in `project`, its own first.
    pub fn caps(&self, project: &Project, manifest: &Manifest) -> Vec<Cap> {
        let reserved =
            self.reserved(|reservation| reservation.project == project.id && project.has_job(&reservation.job));
        let (scope, command) =
            (format!("project:{}", project.id), format!("ralphy budget set {} --usd AMOUNT", project.id));
        let spent = manifest.spent_usd - manifest.imported_usd;
        let own = [Cap::new(scope, manifest.budget(), spent, reserved, command), self.daily_cap()];
        let run = project.workspace.run.clone().map(Group::Run);
        let groups = project.batch().map(Group::Batch).into_iter().chain(run);
        own.into_iter().chain(groups.map(|group| self.group_cap(&group))).collect()
    }

    /// Reserves all of a job's `calls`, or none. Those that are already reserved stay so.
    pub fn reserve(&mut self, project: &Project, manifest: &Manifest, job: &Id, calls: &[(String, Usd)]) -> Result<()> {
        let fresh: Vec<_> = calls.iter().filter(|(call_id, _)| !self.totals.open.contains_key(call_id)).collect();
        let caps = self.caps(project, manifest);
        caps.iter().try_for_each(|cap| cap.admit(fresh.iter().map(|(_, usd)| *usd).sum()))?;
        // A project's own spend is its log's sum, and is not kept here.
        let scopes: Vec<String> = caps.into_iter().skip(1).map(|cap| cap.scope).collect();
        fresh.into_iter().try_for_each(|(call_id, usd)| {
            let reservation =
                Reservation { usd: *usd, project: project.id.clone(), job: job.clone(), scopes: scopes.clone() };
            self.append(Change::Reserve { call_id: call_id.clone(), reservation })
        })
    }

    /// Turns a reservation into spend. A second time changes nothing.
    pub fn settle(&mut self, call_id: &str, usd: Usd) -> Result<()> {
        if !self.totals.open.contains_key(call_id) {
            return Ok(());
        }
        self.append(Change::Settle { call_id: call_id.into(), usd })
    }

    pub fn set_daily_cap(&mut self, daily_usd: Usd, note: Option<String>) -> Result<()> {
        self.append(Change::Budget { daily_usd, note })
    }
}
