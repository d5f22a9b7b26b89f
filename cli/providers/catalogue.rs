//! The models that we know, with their prices and limits: built in, and overlaid by `models refresh`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BUILT_IN, Credentials, Role, Task, elevenlabs, openrouter};
use crate::config::{self, Config};
use crate::embedded;
use crate::error::{Error, Result, nearest};
use crate::media::is_default;
use crate::money::Usd;

pub const CACHE_FILE: &str = "catalogue.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catalogue {
    version: u32,
    pub as_of: String,
    #[serde(default)]
    defaults: BTreeMap<Task, String>,
    pub models: Vec<Model>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub id: String,
    pub provider: String,
    pub kind: Task,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Dollars by unit, or cents where the unit says so. Empty when unknown.
    pub price: BTreeMap<String, Value>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "is_default")]
    pub voices: Vec<String>,
    pub note: Option<String>,
}

/// A limit that is absent is not known, and is left to the provider.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    #[serde(skip_serializing_if = "is_default")]
    pub durations: Option<Vec<u32>>,
    /// Shortest and longest.
    #[serde(skip_serializing_if = "is_default")]
    pub seconds: Option<(f64, f64)>,
    #[serde(skip_serializing_if = "is_default")]
    pub resolutions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub aspects: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub sizes: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub frames: Option<Vec<Role>>,
    #[serde(skip_serializing_if = "is_default")]
    pub audio: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub seed: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub references: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub characters: Option<usize>,
}

impl Model {
    pub fn unpriced(provider: &str, id: &str, kind: Task) -> Self {
        let (price, limits) = Default::default();
        Self {
            id: id.into(),
            provider: provider.into(),
            kind,
            aliases: Vec::new(),
            price,
            limits,
            voices: Vec::new(),
            note: None,
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        [&self.id].into_iter().chain(&self.aliases).map(String::as_str)
    }

    /// Takes on what the provider says now, keeping what it does not say.
    fn update(&mut self, live: Self) {
        if live.has_known_price() || (live.kind == Task::Video && !live.price.is_empty()) {
            self.price = live.price;
        }
        self.voices = live.voices;
        if let (Ok(Value::Object(mut limits)), Ok(Value::Object(stated))) =
            (serde_json::to_value(&self.limits), serde_json::to_value(live.limits))
        {
            limits.extend(stated);
            self.limits = serde_json::from_value(limits.into()).unwrap_or_default();
        }
    }
}

impl Catalogue {
    pub fn built_in() -> Self {
        serde_json::from_str(embedded::CATALOGUE).expect("the built-in catalogue is valid")
    }

    pub fn fetched(models: Vec<Model>) -> Self {
        Self { version: VERSION, as_of: crate::clock::today(), defaults: BTreeMap::new(), models }
    }

    /// What the last refresh saved. A damaged cache is as good as none.
    pub fn cached() -> Option<Self> {
        let cached: Self = serde_json::from_slice(&std::fs::read(config::home().ok()?.join(CACHE_FILE)).ok()?).ok()?;
        (cached.version == VERSION).then_some(cached)
    }

    pub fn load() -> Self {
        let mut catalogue = Self::built_in();
        // After an upgrade, the built-in prices may be the newer ones.
        let Some(cached) = Self::cached() else { return catalogue };
        let newer = cached.as_of >= catalogue.as_of;
        for live in cached.models {
            match catalogue.models.iter_mut().find(|known| known.id == live.id && known.provider == live.provider) {
                Some(known) if newer => known.update(live),
                Some(_) => {}
                None => catalogue.models.push(live),
            }
        }
        catalogue.as_of = catalogue.as_of.max(cached.as_of);
        catalogue
    }

    pub fn default_for<'a>(&'a self, task: Task, config: &'a Config) -> &'a str {
        config.models.get(&task.to_string()).or(self.defaults.get(&task)).map_or("", String::as_str)
    }

    pub fn known(&self, name: &str) -> Result<&Model> {
        self.models.iter().find(|model| model.is_called(name)).ok_or_else(|| {
            let meant = nearest(name, self.models.iter().flat_map(Model::names));
            let guess = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            Error::input("unknown_model", format!("no model is called `{name}`{guess}")).hint("ralphy models list")
        })
    }

    /// A model by id, alias or `provider:id`. One that is not listed has no price.
    pub fn resolve(&self, name: Option<&str>, task: Task, config: &Config) -> Result<Model> {
        let name = name.unwrap_or(self.default_for(task, config));
        let is_built_in = |provider: &str| BUILT_IN.iter().any(|(name, ..)| *name == provider);
        let kind = if task == Task::Judge { Task::Text } else { task };
        let model = match name.split_once(':') {
            Some((provider, id)) if is_built_in(provider) => {
                let listed = self.known(id).ok().filter(|model| model.provider == provider).cloned();
                listed.unwrap_or_else(|| Model::unpriced(provider, id, kind))
            }
            Some((provider, _)) if !provider.contains('/') => {
                let own_machine = Credentials::find(provider, config)?.is_loopback().then_some(Usd::ZERO);
                let flat = config.providers.get(provider).and_then(|account| account.usd_per_call).or(own_machine);
                let price = flat.map(|usd| ("call".to_owned(), serde_json::json!(usd))).into_iter().collect();
                Model { price, ..Model::unpriced(provider, name, kind) }
            }
            _ => match self.known(name) {
                Ok(model) => model.clone(),
                Err(_) if name.contains('/') && !name.starts_with("local/") => {
                    Model::unpriced(openrouter::NAME, name, kind)
                }
                Err(_) if ["eleven_", "music_", "scribe_"].iter().any(|prefix| name.starts_with(prefix)) => {
                    Model::unpriced(elevenlabs::NAME, name, kind)
                }
                Err(error) => return Err(error),
            },
        };
        if model.kind != kind {
            return Err(Error::input("wrong_model", format!("{} makes {}, not {kind}", model.id, model.kind))
                .hint(format!("ralphy models list --kind {kind}")));
        }
        Ok(model)
    }
}
