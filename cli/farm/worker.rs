//! Serves a task queue until it is told to stop.

use std::time::Duration;

use futures::future::{Either, select, try_join};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use super::activities::Steps;
use super::workflow::{SILENCE, Share, WholeBatch, render_queue};
use super::{Capacity, connection};
use crate::calls::Context;
use crate::error::{Error, Exit, Result, counted};
use crate::parallel;
use crate::workspace::crew::PULSE;

/// Returns after Ctrl-C or SIGTERM, once calls that are under way have been logged.
pub fn serve(context: &Context, address: &str, task_queue: Option<String>, capacity: Capacity) -> Result<()> {
    let workspace = &context.workspace;
    if workspace.projects()?.is_empty() {
        return Err(Error::input("not_found", format!("there are no projects in {}", workspace.root.display()))
            .hint("mount the shared workspace, and name it with --workspace"));
    }
    crate::media::ffmpeg::require().and(context.config())?;
    workspace.cache_scratch()?;
    let membership = workspace.join()?;
    let pulse = || {
        if let Err(error) = membership.pulse() {
            // Others may have taken over our jobs by now. A sudden end is safe; writing on is not.
            context.progress.note(&format!("the workspace's locks were lost: {error}"));
            crate::process::exit(Exit::Missing.code().into());
        }
    };
    parallel::ticking(PULSE, pulse, || {
        workspace.check_locks()?;
        let task_queue = connection::task_queue(workspace, task_queue)?;
        connection::runtime()?.block_on(poll(context, address, &task_queue, capacity))
    })
}

async fn poll(context: &Context, address: &str, task_queue: &str, capacity: Capacity) -> Result<()> {
    let client = connection::connect(address).await?;
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::bug)?;
    let options = |task_queue: &str, at_once: usize| {
        let slots = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(at_once))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(16))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        WorkerOptions::new(task_queue)
            .register_activities(Steps(context.clone()))
            .tuner(slots.build())
            .max_heartbeat_throttle_interval(SILENCE / 3)
            .sticky_queue_schedule_to_start_timeout(Duration::from_secs(5))
            .graceful_shutdown_period(Duration::ZERO)
            .build()
    };
    let mut buying = options(task_queue, capacity.buying);
    buying.register_workflow::<WholeBatch>().and_then(WorkerOptions::register_workflow::<Share>).map_err(Error::bug)?;
    let start =
        |options| Worker::new(&runtime, client.clone(), options).map_err(|error| connection::trouble(address, &error));
    let (mut buyer, mut renderer) = (start(buying)?, start(options(&render_queue(task_queue), capacity.renders))?);
    let stoppers = [buyer.shutdown_handle(), renderer.shutdown_handle()];
    context.progress.note(&format!("serving {task_queue}, {} at once", counted(capacity.renders, "render")));
    let asked_to_stop = async {
        while context.progress.check().is_ok() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let ended = match select(Box::pin(try_join(buyer.run(), renderer.run())), Box::pin(asked_to_stop)).await {
        Either::Left((ended, _)) => ended,
        Either::Right(((), running)) => {
            stoppers.iter().for_each(|stop| stop());
            running.await
        }
    };
    ended.map(drop).map_err(|error| connection::trouble(address, &error))
}
