//! The order of a run's steps. A change here must leave the histories of running workflows valid, or give the
//! workflows new names.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ChildWorkflowOptions, WorkflowCancellationToken, WorkflowContext,
    WorkflowResult,
};

use super::activities::{Of, RunName, Steps};
use crate::id::Id;

/// How long a worker may be silent before its steps go to others.
pub const SILENCE: Duration = Duration::from_secs(15);
/// A workflow may have 2,000 activities pending and 51,200 events, so variants go to child workflows.
const VARIANTS_A_SHARE: usize = 200;

/// Renders have a queue of their own, so that waiting on a provider never holds a core's place.
pub fn render_queue(task_queue: &str) -> String {
    format!("{task_queue}-render")
}

fn options(id: String) -> ActivityOptions {
    let retries = RetryPolicy::builder().maximum_interval(Duration::from_secs(60)).maximum_attempts(12).build();
    ActivityOptions::with_start_to_close_timeout(Duration::from_secs(24 * 3600))
        .activity_id(id)
        .heartbeat_timeout(SILENCE)
        .retry_policy(retries)
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .build()
}

#[workflow]
#[derive(Default)]
pub struct WholeBatch;

#[workflow_methods]
impl WholeBatch {
    #[run(name = "ralphy-batch")]
    pub async fn run(workflow: &mut WorkflowContext<Self>, name: RunName) -> WorkflowResult<()> {
        let outcome = make(workflow, &name).await;
        let (mut regardless, subject) = (options("end".into()), workflow.cancellation_token().is_cancelled());
        regardless.cancellation_token = Some(WorkflowCancellationToken::new());
        workflow.execute_activity(Steps::end, Of { name, subject }, regardless).await?;
        outcome
    }
}

async fn make(workflow: &WorkflowContext<WholeBatch>, name: &RunName) -> WorkflowResult<()> {
    let variants =
        workflow.execute_activity(Steps::plan, Of { name: name.clone(), subject: () }, options("plan".into())).await?;
    share_out(workflow, name, Stage::Speak, &variants).await?;
    let all = Of { name: name.clone(), subject: variants.clone() };
    workflow.execute_activity(Steps::measure, all, options("measure".into())).await?;
    share_out(workflow, name, Stage::Finish, &variants).await
}

async fn share_out(
    workflow: &WorkflowContext<WholeBatch>,
    name: &RunName,
    stage: Stage,
    variants: &[Id],
) -> WorkflowResult<()> {
    let shares = variants.chunks(VARIANTS_A_SHARE).zip(1..).map(async |(share, number)| -> WorkflowResult<()> {
        let id = ChildWorkflowOptions::workflow_id(format!("{}/{stage:?}-{number}", workflow.workflow_id()));
        let input = Of { name: name.clone(), subject: (stage, share.to_vec()) };
        Ok(workflow.start_child_workflow(Share::run, input, id).await?.result().await?)
    });
    join_all(shares).await.into_iter().collect()
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Stage {
    Speak,
    Finish,
}

#[workflow]
#[derive(Default)]
pub struct Share;

#[workflow_methods]
impl Share {
    /// A variant that fails stops no other. Its outcome is in the workspace.
    #[run(name = "ralphy-share")]
    pub async fn run(workflow: &mut WorkflowContext<Self>, share: Of<(Stage, Vec<Id>)>) -> WorkflowResult<()> {
        let (workflow, (stage, variants)) = (&*workflow, share.subject);
        let each = variants.into_iter().map(async |id| {
            let (variant, of) =
                (Of { name: share.name.clone(), subject: id.clone() }, |step| options(format!("{step} {id}")));
            if let Stage::Speak = stage {
                let _ = workflow.execute_activity(Steps::speak, variant, of("speak")).await;
            } else if let Ok(true) = workflow.execute_activity(Steps::gather, variant.clone(), of("gather")).await {
                let mut elsewhere = of("render");
                elsewhere.task_queue = Some(render_queue(workflow.task_queue()));
                let _ = workflow.execute_activity(Steps::render, variant, elsewhere).await;
            }
        });
        join_all(each).await;
        Ok(())
    }
}
