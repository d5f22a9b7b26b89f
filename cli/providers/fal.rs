//! fal's queue: images and video, as jobs.

use serde_json::{Value, json};

use super::http::{Body, Http};
use super::{
    Call, Charge, Credentials, Failure, Files, Provider, Reply, Role, Sent, Task, compact, data_url, unsupported,
};
use crate::clock;
use crate::error::{Error, Result};

pub const NAME: &str = "fal";
/// Outputs are public links, so they should not outlast our need for them.
const LIFECYCLE: (&str, &str) = ("x-fal-object-lifecycle-preference", r#"{"expiration_duration_seconds":604800}"#);

pub struct Fal(Http);

impl Fal {
    pub fn new(credentials: Credentials) -> Result<Self> {
        Http::new(credentials, ("authorization", "Key ")).map(Self)
    }

    fn link(&self, ticket: &Value, name: &str) -> Result<reqwest::Url, Failure> {
        self.0.resolve(&ticket[name]).filter(|url| self.0.trusts(url)).ok_or_else(|| Failure {
            error: Error::provider("bad_job", "the job is on another host than fal's base URL")
                .hint("restore FAL_BASE_URL"),
            charge: Charge::Pending,
        })
    }
}

impl Provider for Fal {
    fn check(&self, call: &Call) -> Result<()> {
        if call.model.ends_with("image-to-video") && call.inputs(Role::FirstFrame).next().is_none() {
            return Err(
                Error::input("over_limit", format!("{} needs a first frame", call.model)).hint("add --first-frame")
            );
        }
        if matches!(call.task, Task::Image | Task::Video) { Ok(()) } else { Err(unsupported(call)) }
    }

    fn endpoint(&self, call: &Call) -> String {
        call.model.trim_start_matches("fal:").into()
    }

    fn send(&self, call: &Call, files: &Files) -> Result<Sent, Failure> {
        let pictures = |role| call.inputs(role).map(|input| data_url(&files.path(input))).collect::<Result<Vec<_>>>();
        let options = &call.options;
        let body = compact(json!({
            "prompt": call.full_prompt(), "seed": options.seed, "duration": call.whole_seconds(),
            "aspect_ratio": options.aspect, "resolution": options.resolution, "generate_audio": options.audio,
            "image_url": pictures(Role::FirstFrame)?.pop(), "end_image_url": pictures(Role::LastFrame)?.pop(),
            "image_urls": Some(pictures(Role::Reference)?).filter(|urls| !urls.is_empty()),
        }));
        let answer = self.0.post_with(self.0.at(&self.endpoint(call)), Body::Json(body), &[], &[LIFECYCLE])?;
        let job = self.0.json(&answer).map_err(Failure::unknown)?;
        if !job["request_id"].is_string() {
            return Err(Failure::unknown(self.0.refusal(&answer)));
        }
        // A link that the key may not follow is replaced by its documented form.
        let (endpoint, id) = (self.endpoint(call), job["request_id"].as_str().unwrap_or_default());
        let [status_url, response_url] =
            [("status_url", Some("status")), ("response_url", None)].map(|(name, last)| {
                self.link(&job, name)
                    .unwrap_or_else(|_| self.0.url(endpoint.split('/').take(2).chain(["requests", id]).chain(last)))
                    .to_string()
            });
        Ok(Sent::Accepted(json!({
            "id": job["request_id"], "status_url": status_url, "response_url": response_url, "accepted_at": clock::micros(),
        })))
    }

    fn poll(&self, ticket: &Value, files: &Files) -> Result<Option<Reply>, Failure> {
        let http = &self.0;
        let answer = http.while_polling(http.try_get(&self.link(ticket, "status_url")?), ticket, None)?;
        let status = http.while_polling(http.json(&answer).map(Ok), ticket, None)?;
        if status["status"] != "COMPLETED" {
            return Ok(None);
        }
        // There is no failed state: a failure is a completed job whose result is an error.
        let failed = !status["error"].is_null();
        let answer = match http.try_get(&self.link(ticket, "response_url")?) {
            Ok(Err(answer)) if failed && answer.status >= 500 => {
                return Err(Failure { error: http.refusal(&answer), charge: Charge::TryAgain(None) });
            }
            Ok(Err(answer)) if failed || answer.status == 422 => return Err(Failure::unknown(http.refusal(&answer))),
            outcome => http.while_polling(outcome, ticket, None)?,
        };
        let result = http.while_polling(http.json(&answer).map(Ok), ticket, None)?;
        let output = http.resolve(&result["video"]["url"]).or_else(|| http.resolve(&result["images"][0]["url"]));
        let output =
            output.ok_or_else(|| Failure::unknown(http.explain(200, if failed { &status } else { &result })))?;
        http.while_polling(http.download(&output, &files.out), ticket, None)?;
        let reply = Reply::default().with("job_id", ticket["id"].clone());
        Ok(Some(reply.with("billable_units", answer.header("x-fal-billable-units"))))
    }

    /// The queue has no request that only checks a key, so this asks after a job that cannot exist.
    fn verify(&self) -> Result<String> {
        match self.0.try_get(&self.0.at("fal-ai/flux/requests/00000000-0000-0000-0000-000000000000/status"))? {
            Err(answer) if answer.status != 404 => Err(self.0.refusal(&answer)),
            _ => Ok("the key was not refused; fal does not show its balance".into()),
        }
    }
}
