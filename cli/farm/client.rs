//! Starts a batch's workflow, or attaches to the one that is running, and waits for it.

use std::time::Duration;

use futures::future::select;
use temporalio_client::errors::WorkflowGetResultError;
use temporalio_client::{Client, WorkflowIdConflictPolicy, WorkflowStartOptions};

use super::activities::RunName;
use super::connection;
use super::workflow::WholeBatch;
use crate::calls::Context;
use crate::error::{Error, Result};
use crate::id::Id;
use crate::make::batch::{Order, Run};

const GLANCE: Duration = Duration::from_millis(100);
const GLANCES_A_COUNT: u32 = 10;
/// How long the report of a cancelled run waits for the workers to stop.
const WINDING_DOWN: Duration = Duration::from_secs(10);

/// `prepare` is called once the server has answered, and before any work starts. Gives the run once it is over,
/// and the error for any variant that it left with no outcome.
pub fn run(
    context: &Context,
    address: &str,
    batch: &Id,
    order: Order,
    prepare: impl FnOnce() -> Result<()>,
) -> Result<(Run, Error)> {
    connection::runtime()?.block_on(async {
        let client = connection::connect(address).await?;
        let (run, is_new) = join_or_begin(context, batch, order, prepare)?;
        if let Err(error) = start(&client, address, &run).await {
            // The server may have it all the same, and no one would be waiting for it.
            return if is_new { run.cancel() } else { Ok(()) }.and(Err(error));
        }
        let (did, queue) =
            (if is_new { "started" } else { "attached to" }, run.order.task_queue.clone().unwrap_or_default());
        context.progress.note(&format!("{did} {} on {queue}", workflow_id(&run)));
        let ends = select(Box::pin(result(context, &client, address, &run)), Box::pin(watch(context, &client, &run)));
        ends.await.factor_first().0?;
        let unfinished = Error::provider("temporal", "no worker finished it")
            .hint(format!("see the workers' logs and the workflow {}, then run this again", workflow_id(&run)));
        Ok((run, unfinished))
    })
}

fn workflow_id(run: &Run) -> String {
    format!("ralphy/{}/{}", run.batch, run.id())
}

fn join_or_begin(
    context: &Context,
    batch: &Id,
    order: Order,
    prepare: impl FnOnce() -> Result<()>,
) -> Result<(Run, bool)> {
    let workspace = &context.workspace;
    let order = Order { task_queue: Some(connection::task_queue(workspace, order.task_queue.clone())?), ..order };
    let _starting = workspace.starting_batch_run(batch)?;
    match Run::all(workspace, batch)?.into_iter().find(|run| run.order.task_queue.is_some() && run.is_running()) {
        Some(run) if run.order != order => {
            Err(Error::input("already_running", format!("`{batch}` is running with other options"))
                .hint(format!("give the same options to attach, or `ralphy batch cancel {batch}`")))
        }
        Some(run) => prepare().map(|()| (run, false)),
        None => prepare().and_then(|()| Run::begin(workspace, batch, order)).map(|(run, _)| (run, true)),
    }
}

async fn start(client: &Client, address: &str, run: &Run) -> Result<()> {
    let options = WorkflowStartOptions::new(run.order.task_queue.clone().unwrap_or_default(), workflow_id(run))
        .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting);
    let name = RunName { batch: run.batch.clone(), run: run.id().clone() };
    let started = client.start_workflow(WholeBatch::run, name, options.build()).await;
    started.map(drop).map_err(|error| connection::trouble(address, &error))
}

/// Waits for the workflow to close, through any restart of the server.
async fn result(context: &Context, client: &Client, address: &str, run: &Run) -> Result<()> {
    let (handle, mut told) = (client.get_workflow_handle::<WholeBatch>(workflow_id(run)), false);
    loop {
        let error = match handle.get_result(Default::default()).await {
            Err(WorkflowGetResultError::Rpc(status)) => Some(connection::trouble(address, &status)),
            // The server has lost its state. Ours is in the workspace.
            Err(WorkflowGetResultError::NotFound(_)) => start(client, address, run).await.err(),
            _ if run.is_cancelled() => return Ok(()),
            Err(WorkflowGetResultError::Terminated { .. }) => return run.cancel(),
            _ => return run.end(),
        };
        if let Some(error) = error.filter(|_| !std::mem::replace(&mut told, true)) {
            context.progress.note(&format!("{error}; still waiting"));
        }
        tokio::time::sleep(GLANCE * GLANCES_A_COUNT).await;
    }
}

/// Shows progress, and ends the wait when the workspace or the user says so.
async fn watch(context: &Context, client: &Client, run: &Run) -> Result<()> {
    let (mut task, mut counted, mut had_workers) = (None, 0, true);
    for glance in 0_u32.. {
        if let Err(error) = context.progress.check() {
            let message = format!("{error}; the workers carry on with `{}`, and may still spend", run.batch);
            let hint = format!("the same command attaches again; `ralphy batch cancel {}` stops them", run.batch);
            return Err(Error { message, ..error }.hint(hint));
        }
        if run.has_ended() {
            break;
        }
        if run.is_cancelled() {
            let winding_down = async {
                // The workers stop without this. It spares them the steps that are still queued.
                let _ = client.get_workflow_handle::<WholeBatch>(workflow_id(run)).cancel(Default::default()).await;
                std::future::pending::<()>().await;
            };
            let _ = tokio::time::timeout(WINDING_DOWN, winding_down).await;
            break;
        }
        if glance % GLANCES_A_COUNT == 0 {
            let has_workers = context.workspace.workers()? > 0;
            if !has_workers && had_workers {
                context.progress.note("no worker is serving this workspace; waiting for `ralphy worker`");
            }
            had_workers = has_workers;
            let summary = run.summary(&context.workspace)?;
            let done = summary.made + summary.failed;
            if let Some(left) = summary.left {
                let task = task.get_or_insert_with(|| context.progress.task("variants", Some((done + left) as u64)));
                (std::mem::replace(&mut counted, done)..done).for_each(|_| task.advance());
            }
        }
        tokio::time::sleep(GLANCE).await;
    }
    Ok(())
}
