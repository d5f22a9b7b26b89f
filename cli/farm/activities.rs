//! A run's steps as activities. Only ids and error codes pass through Temporal; the rest is in the workspace.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::calls::Context;
use crate::error::{Error, Exit, Result};
use crate::id::Id;
use crate::make::batch::Run;
use crate::progress::Progress;

const GLANCE: Duration = Duration::from_millis(250);
/// Another worker may have the key, the tool or the disk space that this one lacks. If none has, say so soon.
const TRIES_FOR_WHAT_IS_MISSING: u32 = 4;

fn is_last_try(activity: &ActivityContext) -> bool {
    activity.info().attempt >= TRIES_FOR_WHAT_IS_MISSING
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RunName {
    pub batch: Id,
    pub run: Id,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Of<T> {
    pub name: RunName,
    pub subject: T,
}

pub struct Steps(pub Context);

type Done<T> = Result<T, ActivityError>;

impl Steps {
    /// Takes a step on a thread of its own, and sends heartbeats until it has ended. When asked to stop, it starts
    /// nothing new and lets calls finish, as after Ctrl-C.
    async fn take<S: Send + 'static, T: Send + 'static>(
        &self,
        activity: ActivityContext,
        Of { name, subject }: Of<S>,
        step: fn(&Run, &Context, &S) -> Result<T>,
    ) -> Done<T> {
        let (stop, batch) = (Arc::new(AtomicBool::new(false)), name.batch.clone());
        let context = self.0.with_progress(Progress::new(|_| {}, stop.clone()));
        let mut working = tokio::task::spawn_blocking(move || {
            let found = Run::open(&name.batch, context.workspace.batch_run(&name.batch, name.run));
            let unknown = || Error::input("run_not_found", "the batch was deleted, or is in another workspace");
            let run = found.and_then(|run| run.ok_or_else(unknown)).map_err(|error| (error, false))?;
            run.watching(&context, |context| step(&run, context, &subject)).map_err(|error| (error, run.is_cancelled()))
        });
        let (error, run_is_cancelled) = loop {
            match tokio::time::timeout(GLANCE, &mut working).await {
                Ok(Ok(Ok(value))) => return Ok(value),
                Ok(Ok(Err(failure))) => break failure,
                Ok(Err(panic)) => break (Error::bug(panic), false),
                Err(_) => stop.store(activity.is_cancelled(), Ordering::Relaxed),
            }
            activity.record_heartbeat(()).await?;
        };
        let may_pass = match error.exit {
            _ if run_is_cancelled => false,
            Exit::Interrupted => true,
            Exit::Missing => !is_last_try(&activity),
            _ => error.transient,
        };
        if error.exit != Exit::Interrupted {
            self.0.progress.note(&format!("{batch}: {}: {error}", activity.info().activity_id));
        }
        let failure = ApplicationFailure::builder(error.code).type_name(error.code.into()).non_retryable(!may_pass);
        Err(ActivityError::application(failure.build()))
    }
}

#[activities]
impl Steps {
    #[activity(name = "plan")]
    pub async fn plan(self: Arc<Self>, activity: ActivityContext, run: Of<()>) -> Result<Vec<Id>, ActivityError> {
        let run = Of { name: run.name, subject: is_last_try(&activity) };
        self.take(activity, run, |run, context, last_try| run.plan(context, *last_try)).await
    }

    #[activity(name = "speak")]
    pub async fn speak(self: Arc<Self>, activity: ActivityContext, variant: Of<Id>) -> Result<(), ActivityError> {
        self.take(activity, variant, Run::speak).await
    }

    #[activity(name = "measure")]
    pub async fn measure(self: Arc<Self>, activity: ActivityContext, all: Of<Vec<Id>>) -> Result<(), ActivityError> {
        self.take(activity, all, |run, context, variants| run.measure(context, variants)).await
    }

    #[activity(name = "gather")]
    pub async fn gather(self: Arc<Self>, activity: ActivityContext, variant: Of<Id>) -> Result<bool, ActivityError> {
        self.take(activity, variant, Run::gather).await
    }

    #[activity(name = "render")]
    pub async fn render(self: Arc<Self>, activity: ActivityContext, variant: Of<Id>) -> Result<(), ActivityError> {
        self.take(activity, variant, Run::render).await
    }

    #[activity(name = "end")]
    pub async fn end(self: Arc<Self>, activity: ActivityContext, cancelled: Of<bool>) -> Result<(), ActivityError> {
        self.take(activity, cancelled, |run, _, cancelled| if *cancelled { run.cancel() } else { run.end() }).await
    }
}
