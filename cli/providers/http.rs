//! One provider's connection: where its key may go, what may be resent, and what a failure means.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, Response, Url, multipart};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Charge, Credentials, Failure};
use crate::clock;
use crate::error::{Error, Exit, Result, excerpt};
use crate::workspace::disk;

const MAX_REPLY_BYTES: u64 = 256 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;
const SNIFFED_BYTES: usize = 8192;
pub(super) const MAX_REDIRECTS: usize = 5;
const GET_TRIES: u32 = 4;
/// A synchronous model can think for minutes before its first byte.
const CALL_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const GET_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("one thread can be started")
});

/// How long to wait before try number `tries + 1`.
pub fn backoff(tries: u32, asked: Option<Duration>) -> Duration {
    asked.unwrap_or(Duration::from_millis(250 << tries.saturating_sub(1).min(7)).mul_f64(1.0 + fastrand::f64() / 2.0))
}

pub enum Body {
    Json(Value),
    Form(multipart::Form),
}

pub struct Answer {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn retry_after(&self) -> Option<Duration> {
        let value = self.header(RETRY_AFTER.as_str())?;
        Duration::try_from_secs_f64(value.trim().parse().ok().or_else(|| clock::seconds_until(value))?).ok()
    }

    fn is_text(&self) -> bool {
        self.header(CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("text/") || kind.contains("json"))
    }
}

pub struct Http {
    pub account: Credentials,
    client: Client,
    /// The header that carries the key, and what goes before the key in it.
    auth: (&'static str, &'static str),
}

impl Http {
    #[expect(clippy::disallowed_methods)]
    pub fn new(account: Credentials, auth: (&'static str, &'static str)) -> Result<Self> {
        let mut builder = Client::builder()
            .user_agent(concat!("ralphy/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(CALL_TIMEOUT)
            // We follow redirects ourselves, to decide about the key at each hop.
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            // A kept connection can be dead, and then a paid request's fate is unknown.
            .pool_max_idle_per_host(0);
        if account.is_loopback() {
            builder = builder.no_proxy();
        }
        let client = builder
            .build()
            .map_err(|error| Error::missing("no_tls", format!("cannot set up HTTPS: {}", causes(error))))?;
        Ok(Self { account, client, auth })
    }

    /// Each of `segments` is escaped, so that an id cannot change the path.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.account.base.clone();
        url.path_segments_mut().expect("base URLs are http").pop_if_empty().extend(segments);
        url
    }

    pub fn at(&self, path: &str) -> Url {
        self.url(path.split('/'))
    }

    /// A URL from a reply, which may be relative.
    pub fn resolve(&self, link: &Value) -> Option<Url> {
        self.account.base.join(link.as_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    /// Whether the key may go to `url`: the configured origin or, for the provider itself, its regional hosts.
    pub fn trusts(&self, url: &Url) -> bool {
        let base = &self.account.base;
        let below = |host: &str| base.host_str().is_some_and(|own| host.ends_with(&format!(".{own}")));
        let regional = self.account.official && url.scheme() == "https" && url.port().is_none();
        url.origin() == base.origin() || (regional && url.host_str().is_some_and(below))
    }

    fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        let request = self.client.request(method, url.clone());
        let key = self.account.key.as_ref().filter(|_| self.trusts(url));
        match key.and_then(|key| HeaderValue::from_str(&format!("{}{}", self.auth.1, key.expose_secret())).ok()) {
            Some(mut value) => {
                value.set_sensitive(true);
                request.header(self.auth.0, value)
            }
            None => request,
        }
    }

    /// Sends a request that may be billed, once. `unbilled` lists the 5xx statuses that the
    /// provider promises not to bill.
    pub fn post(&self, url: Url, body: Body, unbilled: &[u16]) -> Result<Answer, Failure> {
        self.post_with(url, body, unbilled, &[])
    }

    pub fn post_with(
        &self,
        url: Url,
        body: Body,
        unbilled: &[u16],
        headers: &[(&str, &str)],
    ) -> Result<Answer, Failure> {
        let request = headers
            .iter()
            .fold(self.request(Method::POST, &url), |request, (name, value)| request.header(*name, *value));
        let request = match body {
            Body::Json(json) => request.json(&json),
            Body::Form(form) => request.multipart(form),
        };
        let response = RUNTIME.block_on(async { request.timeout(CALL_TIMEOUT).send().await }).map_err(|error| {
            let charge = if error.is_connect() { Charge::TryAgain(None) } else { Charge::Unknown };
            Failure { error: self.unreachable(error), charge }
        })?;
        let answer = self.read(response).map_err(Failure::unknown)?;
        let charge = match answer.status {
            200..300 => return Ok(answer),
            429 => Charge::TryAgain(answer.retry_after()),
            402 if String::from_utf8_lossy(&answer.body).contains("in_flight_budget_exhausted") => {
                Charge::TryAgain(answer.retry_after())
            }
            status if unbilled.contains(&status) => Charge::TryAgain(answer.retry_after()),
            408 | 500.. => Charge::Unknown,
            _ => Charge::Refused,
        };
        Err(Failure { error: self.refusal(&answer), charge })
    }

    /// Any answer but a redirect. A GET is safe to repeat, so what is worth another try gets some.
    fn fetch<T>(
        &self,
        url: &Url,
        timeout: Duration,
        take: impl Fn(Response) -> Result<Result<T, Answer>>,
    ) -> Result<Result<T, Answer>> {
        let once = || {
            let mut url = url.clone();
            for _ in 0..=MAX_REDIRECTS {
                let request = self.request(Method::GET, &url).timeout(timeout);
                let response =
                    RUNTIME.block_on(async { request.send().await }).map_err(|error| self.unreachable(error))?;
                let next = response.headers().get(LOCATION).and_then(|link| url.join(link.to_str().ok()?).ok());
                match next.filter(|_| response.status().is_redirection()) {
                    Some(next) => url = next,
                    None => return take(response),
                }
            }
            Err(Error::provider("bad_reply", format!("{} redirects in a circle", self.account.provider)))
        };
        for tries in 1.. {
            let outcome = once();
            let asked = match &outcome {
                Ok(Err(answer)) if matches!(answer.status, 200 | 408 | 409 | 429 | 500..) => answer.retry_after(),
                Err(error) if error.code == "unreachable" => None,
                _ => return outcome,
            };
            if tries == GET_TRIES || asked > Some(GET_TIMEOUT) {
                return outcome;
            }
            std::thread::sleep(backoff(tries, asked));
        }
        unreachable!("the last try returns")
    }

    /// The inner error is an answer that is not a success.
    pub fn try_get(&self, url: &Url) -> Result<Result<Answer, Answer>> {
        self.fetch(url, GET_TIMEOUT, |response| {
            self.read(response).map(|answer| if (200..300).contains(&answer.status) { Ok(answer) } else { Err(answer) })
        })
    }

    pub fn get_json(&self, url: &Url) -> Result<Value> {
        self.json(&self.try_get(url)?.map_err(|answer| self.refusal(&answer))?)
    }

    /// Streams media to `out`. The inner error is an answer that is not media.
    pub fn download(&self, url: &Url, out: &Path) -> Result<Result<(), Answer>> {
        self.fetch(url, CALL_TIMEOUT, |response| {
            if !response.status().is_success() || head(&response).is_text() {
                return self.read(response).map(Err);
            }
            let mut answer = head(&response);
            self.drain(response, &mut disk::create(out)?, MAX_DOWNLOAD_BYTES)?;
            fs_err::File::open(out)?.take(SNIFFED_BYTES as u64).read_to_end(&mut answer.body)?;
            if !self.holds_key(&answer.body) {
                return Ok(Ok(()));
            }
            disk::fill(out, "").map(|()| Err(answer))
        })
    }

    fn read(&self, response: Response) -> Result<Answer> {
        let mut answer = head(&response);
        match self.drain(response, &mut answer.body, MAX_REPLY_BYTES) {
            // A refusal's status says enough, even if its body is cut.
            Err(error) if answer.status < 300 => Err(error),
            _ => Ok(answer),
        }
    }

    fn drain(&self, response: Response, sink: &mut impl Write, limit: u64) -> Result<()> {
        let message = format!("{} sent more than the limit of {} MiB", self.account.provider, limit >> 20);
        let whole = drain(response, sink, limit, |error| self.unreachable(error))?;
        whole.then_some(()).ok_or_else(|| Error::provider("too_large", message))
    }

    pub fn json(&self, answer: &Answer) -> Result<Value> {
        // Some servers echo the request's headers. Nothing that we keep may hold the key.
        serde_json::from_str(&self.scrub(&String::from_utf8_lossy(&answer.body)))
            .map_err(|_| self.not_as_promised(answer))
    }

    /// The body of a reply that should be a media file.
    pub fn media<'a>(&self, answer: &'a Answer) -> Result<&'a [u8], Failure> {
        if answer.is_text() || self.holds_key(&answer.body) {
            Err(Failure::unknown(self.not_as_promised(answer)))
        } else {
            Ok(&answer.body)
        }
    }

    fn not_as_promised(&self, answer: &Answer) -> Error {
        let said = excerpt(&self.scrub(&String::from_utf8_lossy(&answer.body)), 200);
        Error::provider("bad_reply", format!("{} sent something else than it promises: {said}", self.account.provider))
            .hint("it may be an outage; try again later")
    }

    /// Whether what is labelled as media is an error that echoes the key.
    fn holds_key(&self, body: &[u8]) -> bool {
        let start = String::from_utf8_lossy(&body[..body.len().min(SNIFFED_BYTES)]);
        self.scrub(&start) != start
    }

    fn scrub(&self, text: &str) -> String {
        // A local server's placeholder key, such as `x`, is no secret and would match everywhere.
        let key = self.account.key.as_ref().map(ExposeSecret::expose_secret).filter(|key| key.len() >= 8);
        key.map_or_else(|| text.into(), |key| text.replace(key, "[key]"))
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        Error::provider("unreachable", format!("the connection to {} failed: {}", self.account.provider, causes(error)))
            .hint("check the network and the provider's status, then try again")
    }

    pub fn refusal(&self, answer: &Answer) -> Error {
        match self.json(answer) {
            Ok(json) => self.explain(answer.status, &json),
            Err(error) if answer.status < 300 => error,
            Err(_) => self.explain(answer.status, &self.scrub(&String::from_utf8_lossy(&answer.body)).into()),
        }
    }

    /// Names the cause of an error in any provider's shape, and the next step.
    pub fn explain(&self, status: u16, body: &Value) -> Error {
        let provider = &self.account.provider;
        let inner = [&body["error"], &body["detail"], body].into_iter().find(|part| !part.is_null()).unwrap_or(body);
        let text = [&inner["message"], &inner[0]["msg"], inner].into_iter().find_map(Value::as_str);
        let said = text.map_or_else(|| inner.to_string(), String::from);
        let unlinked: Vec<&str> = said
            .split(' ')
            .map(|word| if word.contains("://") && word.contains('?') { "[link]" } else { word })
            .collect();
        let status = if status < 300 { inner["code"].as_u64().map_or(status, |code| code as u16) } else { status };
        let all = body.to_string().to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| all.contains(sign));
        let (exit, code, hint) = match status {
            _ if status == 402 || says(&["quota_exceeded", "insufficient_credits", "exhausted balance"]) => (
                Exit::Provider,
                "no_credit",
                format!("add credit to the {provider} account; `ralphy doctor` shows what is left"),
            ),
            401 => (Exit::Missing, "key_rejected", format!("ralphy setup --provider {provider}")),
            _ if says(&[
                "moderation",
                "content_policy",
                "content policy",
                "content_filter",
                "bad_prompt",
                "flagged",
                "sensitive",
            ]) =>
            {
                let suggestion = inner["data"]["prompt_suggestion"].as_str().or(inner["prompt_suggestion"].as_str());
                let hint = suggestion.map(|suggestion| format!("try this prompt: {}", excerpt(suggestion, 600)));
                (Exit::Provider, "moderation", hint.unwrap_or("reword the prompt, or use another maker's model".into()))
            }
            _ if says(&["voice_not_found"]) => (Exit::Provider, "voice_not_found", "ralphy voice list".into()),
            403 => {
                (Exit::Provider, "not_allowed", "this account may not use that model; see `ralphy models list`".into())
            }
            404 => (Exit::Provider, "not_found", "ralphy models refresh".into()),
            429 => (
                Exit::Provider,
                "rate_limit",
                format!("wait, or lower it: ralphy config set providers.{provider}.concurrency 1"),
            ),
            408 | 500.. => (Exit::Provider, "outage", "try again later, or use another model".into()),
            _ => (Exit::Provider, "rejected", "change the request; `ralphy models show MODEL` has the limits".into()),
        };
        Error::new(exit, code, format!("{provider} answered {status}: {}", excerpt(&unlinked.join(" "), 400)))
            .hint(hint)
    }

    /// What a failed poll or download means for a job that is already paid for.
    pub fn while_polling<T>(
        &self,
        outcome: Result<Result<T, Answer>>,
        ticket: &Value,
        billed: Option<crate::money::Usd>,
    ) -> Result<T, Failure> {
        const DAY_MICROS: u64 = 86_400_000_000;
        let old = ticket["accepted_at"].as_u64().is_none_or(|at| clock::micros().saturating_sub(at) > DAY_MICROS);
        match outcome {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(answer)) if answer.status == 410 || (old && matches!(answer.status, 400 | 403 | 404 | 422)) => {
                Err(Failure::costing(self.refusal(&answer), billed))
            }
            Err(error) if error.code == "too_large" => Err(Failure::costing(error, billed)),
            Ok(Err(answer)) => Err(Failure { error: self.refusal(&answer), charge: Charge::Pending }),
            Err(error) => Err(Failure { error, charge: Charge::Pending }),
        }
    }
}

/// Copies a body, and tells whether it ended within `limit` bytes.
pub(super) fn drain(
    mut response: Response,
    sink: &mut impl Write,
    limit: u64,
    broken: impl Fn(reqwest::Error) -> Error,
) -> Result<bool> {
    let (mut received, promised) = (0, response.content_length().unwrap_or(0));
    while received.max(promised) <= limit {
        let Some(chunk) = RUNTIME.block_on(response.chunk()).map_err(&broken)? else { return Ok(true) };
        received += chunk.len() as u64;
        sink.write_all(&chunk)?;
    }
    Ok(false)
}

fn head(response: &Response) -> Answer {
    Answer { status: response.status().as_u16(), headers: response.headers().clone(), body: Vec::new() }
}

/// Without the URL, which may be signed.
pub(super) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

pub fn file_part(path: &Path) -> Result<multipart::Part> {
    multipart::Part::bytes(fs_err::read(path)?).file_name("audio.flac").mime_str("audio/flac").map_err(Error::bug)
}
