//! Puts a question to a model so that, whoever asks and however often, it is paid for once.

use super::{Request, await_job, finish, start};
use crate::calls::{Context, Patience};
use crate::error::{Error, Result};
use crate::textfile;
use crate::workspace::{Project, Take};

/// The answer's take and text: from the log, from a job that a killed process left, or else bought now.
pub fn answer(context: &Context, project: &Project, request: &Request) -> Result<(Take, String)> {
    let key = request.request_key().ok_or_else(|| Error::bug("a question lacks an input"))?;
    let _claim = context.progress.wait_for(|| context.workspace.try_claim(&key))?;
    for card in project.job_cards()?.iter().filter(|card| card.answers(None, &key)) {
        await_job(context, project, card, Patience::Wait)?;
    }
    let known = || {
        project.peek().map(|manifest| manifest.takes(&request.slot).iter().rfind(|take| take.answers(&key)).cloned())
    };
    if known()?.is_none() {
        request.quote(context)?.check(context)?;
        finish(context, start(context, project, request, None)?, Patience::Wait)?;
    }
    let (take, scratch) = (known()?.ok_or_else(|| Error::bug("an answer was not kept"))?, context.workspace.scratch()?);
    project.pin(&request.slot, &take, &scratch.path("answer"))?;
    Ok((take, textfile::read(&scratch.path("answer"))?))
}
