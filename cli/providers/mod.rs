//! The services that run models, and the catalogue of those models. The only HTTP.

mod account;
pub mod catalogue;
mod chat;
mod compatible;
mod describe;
pub mod elevenlabs;
mod fal;
mod http;
mod limits;
pub mod local;
mod openrouter;
mod price;
pub mod web;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use account::{BUILT_IN, Credentials, check_base_url};
pub use catalogue::{Catalogue, Model};
pub use http::backoff;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::hash::Hash;
use crate::id::Id;
use crate::media::words::Word;
use crate::money::Usd;
use crate::scenario::{Kind, Options};

/// What a model is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Image,
    Video,
    Voiceover,
    Music,
    Sfx,
    Captions,
    Text,
    /// A text model that scores a take.
    Judge,
    /// Adds a voice to the account.
    Voice,
}

impl Task {
    pub fn making(kind: Kind) -> Option<Self> {
        clap::ValueEnum::from_str(&kind.to_string(), false).ok()
    }

    /// The kind of take that it gives.
    pub fn kind(self) -> Kind {
        clap::ValueEnum::from_str(&self.to_string(), false).unwrap_or(Kind::Text)
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Reference,
    FirstFrame,
    LastFrame,
    Audio,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub role: Role,
    /// Its name in the job's folder.
    pub file: Id,
    pub slot: Id,
    pub hash: Option<Hash>,
    /// For audio: the part of the take that is sent, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<std::ops::Range<f64>>,
    /// For audio: the timings that the take already has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<Vec<Word>>,
}

/// One request to a model, checked against its limits and priced.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub provider: Id,
    pub model: String,
    pub task: Task,
    pub prompt: String,
    pub options: Options,
    pub inputs: Vec<Input>,
    /// None when the catalogue has no price.
    pub estimate_usd: Option<Usd>,
    /// The most it can cost: from the catalogue, or else the user's ceiling.
    pub bound_usd: Option<Usd>,
}

impl Call {
    pub fn is_local(&self) -> bool {
        &*self.provider == local::NAME
    }

    fn inputs(&self, role: Role) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(move |input| input.role == role)
    }

    /// For models that take no negative prompt of their own.
    fn full_prompt(&self) -> String {
        match &self.options.negative {
            Some(negative) => format!("{}\n\nDo not show: {negative}", self.prompt),
            None => self.prompt.clone(),
        }
    }

    fn whole_seconds(&self) -> Option<u32> {
        self.options.duration_s.map(|seconds| seconds as u32)
    }
}

/// Where a call's inputs are, and where its result goes.
pub struct Files {
    pub out: PathBuf,
}

impl Files {
    fn path(&self, input: &Input) -> PathBuf {
        self.out.with_file_name(&*input.file)
    }

    fn audio(&self, call: &Call) -> Result<PathBuf> {
        call.inputs(Role::Audio).next().map(|input| self.path(input)).ok_or_else(|| Error::bug("no audio to listen to"))
    }

    fn save(&self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        crate::workspace::disk::fill(&self.out, bytes).map_err(Failure::unknown)
    }
}

/// What came back beside the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub billed_usd: Option<Usd>,
    pub words: Option<Vec<Word>>,
    /// Ids and counts for the log. Never a URL: signed ones are secrets.
    pub details: Map<String, Value>,
}

impl Reply {
    fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.extend(Some((name.to_owned(), value.into())).filter(|(_, value)| !value.is_null()));
        self
    }
}

pub enum Sent {
    Done(Reply),
    /// The provider runs it as a job; this finds it again.
    Accepted(Value),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Charge {
    /// Not billed, and sending it again would end the same way.
    Refused,
    /// Not billed, and worth another try, after this long if the provider said.
    TryAgain(Option<Duration>),
    Unknown,
    /// Answered, but with nothing that can be used.
    Billed(Usd),
    /// A poll failed. The job lives on at the provider.
    Pending,
}

pub struct Failure {
    pub error: Error,
    pub charge: Charge,
}

impl Failure {
    fn unknown(error: Error) -> Self {
        Self { error, charge: Charge::Unknown }
    }

    fn costing(error: Error, billed: Option<Usd>) -> Self {
        Self { error, charge: billed.map_or(Charge::Unknown, Charge::Billed) }
    }
}

/// For errors before a request leaves.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, charge: Charge::Refused }
    }
}

/// A provider is one file that implements this, and one line in [`connect`].
pub trait Provider: Send + Sync {
    /// Fails if the call could not be made, for want of a tool or a voice. Costs nothing.
    fn check(&self, _: &Call) -> Result<()> {
        Ok(())
    }

    /// The path that the call goes to, for the log.
    fn endpoint(&self, call: &Call) -> String;

    /// Sends the request exactly once.
    fn send(&self, call: &Call, files: &Files) -> Result<Sent, Failure>;

    /// Fetches a job's result, if it has finished.
    fn poll(&self, _ticket: &Value, _: &Files) -> Result<Option<Reply>, Failure> {
        Err(Failure::unknown(Error::provider("bad_job", "this provider runs no jobs")))
    }

    /// Looks up the bill of a reply that came without one.
    fn late_bill(&self, _: &Reply) -> Option<Usd> {
        None
    }

    /// Proves the key with a free request, and describes the credit left.
    fn verify(&self) -> Result<String>;

    fn models(&self) -> Result<Vec<Model>> {
        Ok(Vec::new())
    }

    /// How many calls of this kind an account may have in flight, where that is limited.
    fn concurrency(&self, _: Task) -> Option<usize> {
        None
    }
}

pub fn connect(name: &str, config: &Config) -> Result<Box<dyn Provider>> {
    if name == local::NAME {
        return Ok(Box::new(local::Local));
    }
    connect_with(Credentials::find(name, config)?)
}

pub fn connect_with(credentials: Credentials) -> Result<Box<dyn Provider>> {
    Ok(match credentials.provider.as_str() {
        openrouter::NAME => Box::new(openrouter::OpenRouter::new(credentials)?),
        elevenlabs::NAME => Box::new(elevenlabs::ElevenLabs::new(credentials)?),
        fal::NAME => Box::new(fal::Fal::new(credentials)?),
        _ => Box::new(compatible::Compatible::new(credentials)?),
    })
}

fn unsupported(call: &Call) -> Error {
    Error::input("unsupported", format!("{} cannot do {} calls", call.provider, call.task))
        .hint(format!("ralphy models list --kind {}", call.task))
}

/// A JSON object without its nulls, since an absent option must not be sent.
fn compact(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    value
}

fn base64(bytes: &[u8]) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, bytes)
}

/// The bytes in a reply's base64 field, which is `what` to the user.
pub fn unbase64(field: &Value, what: &str) -> Result<Vec<u8>> {
    let text = field.as_str().map(|text| text.rsplit(',').next().unwrap_or(text)).filter(|text| !text.is_empty());
    let bytes = text.and_then(|text| base64::Engine::decode(&base64::engine::general_purpose::STANDARD, text).ok());
    bytes.ok_or_else(|| Error::provider("bad_reply", format!("the reply holds no {what}")))
}

fn data_url(path: &Path) -> Result<String> {
    let bytes = fs_err::read(path)?;
    let mime = infer::get(&bytes).map_or("application/octet-stream", |kind| kind.mime_type());
    Ok(format!("data:{mime};base64,{}", base64(&bytes)))
}

/// Reads `[{<text_field>, start, end}]`, leaving out entries that are not timed words.
fn timed_words(entries: &Value, text_field: &str) -> Option<Vec<Word>> {
    let spoken = entries.as_array()?.iter().filter(|entry| entry["type"].as_str().is_none_or(|kind| kind == "word"));
    let mut clock = 0.0;
    let words = spoken.filter_map(|entry| {
        // A word with no time of its own follows the one before, rather than being lost.
        let start = entry["start"].as_f64().unwrap_or(clock);
        clock = entry["end"].as_f64().unwrap_or(start);
        Some(Word::new(entry[text_field].as_str()?, start..clock))
    });
    Some(words.filter(|word| !word.text.is_empty()).collect())
}

fn save_words(words: &[Word], files: &Files) -> Result<(), Failure> {
    files.save(serde_json::to_vec(words).map_err(Error::from)?)
}
