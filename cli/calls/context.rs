//! What every verb works with.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::money::Usd;
use crate::progress::Progress;
use crate::providers::{self, Catalogue, Model, Provider, Task};
use crate::workspace::{Playable, Row, Workspace};

#[derive(Clone)]
pub struct Context {
    pub workspace: Workspace,
    pub progress: Progress,
    loaded: Arc<Loaded>,
    spent: Arc<Mutex<Usd>>,
}

/// Read when first needed, so that a verb pays only for what it uses.
#[derive(Default)]
struct Loaded {
    config: OnceLock<Result<Config>>,
    catalogue: OnceLock<Catalogue>,
    providers: Mutex<HashMap<String, Arc<dyn Provider>>>,
}

impl Context {
    pub fn new(workspace: Workspace, progress: Progress) -> Self {
        let lender = workspace.clone();
        crate::media::lend_folders(Arc::new(move || Ok(Box::new(lender.scratch()?))));
        Self { workspace, progress, loaded: Arc::default(), spent: Arc::default() }
    }

    pub fn playable(&self, file: &Path) -> Result<Playable> {
        self.workspace.playable(file, &|| self.progress.check())
    }

    pub fn with_timeout(&self, seconds: Option<f64>) -> Self {
        self.with_progress(self.progress.with_timeout(seconds))
    }

    pub fn with_progress(&self, progress: Progress) -> Self {
        Self { progress, ..self.clone() }
    }

    /// The same context, counting what it logs from zero.
    pub fn tally(&self) -> Self {
        Self { spent: Arc::default(), ..self.clone() }
    }

    pub fn spent(&self) -> Usd {
        *self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn count(&self, row: &Row) {
        *self.spent.lock().unwrap_or_else(PoisonError::into_inner) += row.cost_usd.unwrap_or_default();
    }

    pub fn config(&self) -> Result<&Config> {
        self.loaded.config.get_or_init(Config::load).as_ref().map_err(Clone::clone)
    }

    pub fn catalogue(&self) -> &Catalogue {
        self.loaded.catalogue.get_or_init(Catalogue::load)
    }

    /// The named model, or the default for `task`.
    pub fn model(&self, name: Option<&str>, task: Task) -> Result<Model> {
        self.catalogue().resolve(name, task, self.config()?)
    }

    /// Fails if the provider has no key.
    pub fn provider(&self, name: &str) -> Result<Arc<dyn Provider>> {
        let mut connected = self.loaded.providers.lock().map_err(Error::bug)?;
        if !connected.contains_key(name) {
            connected.insert(name.into(), providers::connect(name, self.config()?)?.into());
        }
        Ok(connected[name].clone())
    }
}
