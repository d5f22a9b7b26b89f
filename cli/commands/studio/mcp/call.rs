//! One tool call: words in, the verb run on a thread of its own, its report out.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::{GLANCE, Server, tools};
use crate::commands::{Cli, Report};
use crate::error::{Error, Exit, Result};
use crate::media::still;
use crate::output;
use crate::progress::{Event, Progress};

/// Also keeps alive the clients that give up on a silent call.
const REPORT_EVERY: Duration = Duration::from_millis(500);
/// The tools whose PNG is made to be looked at.
const SHOWING: [&str; 2] = ["look", "compose"];
/// A larger PNG goes as a JPEG: models' APIs refuse pictures of a few megabytes.
const LARGEST_PNG: usize = 1 << 20;

pub async fn answer(
    server: &Server,
    request: CallToolRequestParams,
    context: RequestContext<RoleServer>,
) -> CallToolResult {
    let (cancelled, tasks) = (CancelOnDrop(Arc::default()), Arc::new(Tasks::default()));
    let watched = tasks.clone();
    let progress = Progress::new(move |event| watched.note(&event), cancelled.0.clone());
    let (workspace, at_work) = (server.workspace.clone(), server.at_work.clone().read_owned().await);
    let mut work = tokio::task::spawn_blocking(move || {
        let _at_work = at_work;
        let outcome = words(&request).and_then(|words| match Cli::read(words) {
            Ok(invocation) => tools::admit(&invocation).and_then(|()| invocation.run(workspace, progress)),
            Err(refusal) => output::help_or_error(&refusal),
        });
        let path = outcome.as_ref().ok().and_then(Report::path);
        let picture = path
            .filter(|path| SHOWING.contains(&&*request.name) && path.extension().is_some_and(|ending| ending == "png"));
        present(outcome, picture)
    });
    let (start, token) = (Instant::now(), context.meta.get_progress_token());
    let mut due = REPORT_EVERY;
    loop {
        if let Ok(finished) = tokio::time::timeout(GLANCE, &mut work).await {
            return finished.unwrap_or_else(|crash| present(Err(Error::bug(crash)), None));
        }
        if context.ct.is_cancelled() {
            return present(Err(Error::new(Exit::Interrupted, "interrupted", "cancelled")), None);
        }
        if let Some(token) = token.clone().filter(|_| start.elapsed() >= due) {
            due = start.elapsed() + REPORT_EVERY;
            // Progress may only rise, and no total is known across tasks, so it is counted in seconds.
            let update = ProgressNotificationParam::new(token, crate::clock::rounded(start.elapsed().as_secs_f64()));
            let _ = context.peer.notify_progress(update.with_message(tasks.describe())).await;
        }
    }
}

/// Once nobody waits for the answer, the verb starts nothing new, as after Ctrl-C.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Models also send numbers, objects, and whole lines as one string.
fn words(request: &CallToolRequestParams) -> Result<Vec<OsString>> {
    let misshapen = || {
        Error::input("usage", "a tool takes only `args`, a list of the words after its verb")
            .hint(format!(r#"call {} with {{"args": ["--help"]}}"#, request.name))
    };
    if request.arguments.iter().flatten().any(|(name, _)| name != "args") || request.name.starts_with('-') {
        return Err(misshapen());
    }
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let args = match request.arguments.as_ref().and_then(|arguments| arguments.get("args")) {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items.iter().map(word).collect(),
        Some(Value::String(line)) => {
            serde_json::from_str(line).ok().or_else(|| shlex::split(line)).ok_or_else(misshapen)?
        }
        Some(_) => return Err(misshapen()),
    };
    if args.iter().any(|word: &String| ["/dev/stdin", "/dev/fd/0"].iter().any(|stdin| word.ends_with(stdin))) {
        return Err(Error::input("bad_path", "stdin carries the protocol, and holds no file").hint("name a real file"));
    }
    Ok(["ralphy".into(), request.name.to_string()].into_iter().chain(args).map(Into::into).collect())
}

/// Text alone: some clients drop the picture when structured content comes with it.
fn present(outcome: Result<Report>, picture: Option<PathBuf>) -> CallToolResult {
    let mut content = Vec::new();
    let failure = outcome.map_or_else(Some, |report| {
        content.push(ContentBlock::text(report.text(false).trim_end()));
        let unreadable = picture.map(|path| image(&path).map(|image| content.push(image))).and_then(Result::err);
        report.into_failure().or(unreadable)
    });
    let Some(error) = failure else { return CallToolResult::success(content) };
    content.push(ContentBlock::text(json!({ "error": error, "exit": error.exit.code() }).to_string()));
    CallToolResult::error(content)
}

fn image(path: &Path) -> Result<ContentBlock> {
    let mut bytes = fs_err::read(path)?;
    if bytes.len() > LARGEST_PNG {
        bytes = still::for_sending(&image::load_from_memory(&bytes).map_err(Error::bug)?.into_rgb8().into())?;
    }
    let kind = infer::get(&bytes).map_or("image/png", |kind| kind.mime_type());
    Ok(ContentBlock::image(base64::engine::general_purpose::STANDARD.encode(bytes), kind))
}

#[derive(Default)]
struct Tasks(Mutex<Vec<Running>>);

struct Running {
    name: String,
    done: u64,
    total: Option<u64>,
}

impl Tasks {
    fn note(&self, event: &Event) {
        let mut running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let position = |task: &str| running.iter().position(|known| known.name == task);
        match *event {
            Event::Begin { task, total } => running.push(Running { name: task.into(), done: 0, total }),
            Event::Advance { task } => position(task).into_iter().for_each(|index| running[index].done += 1),
            Event::Note { .. } => {}
            Event::End { task } => position(task).into_iter().for_each(|index| drop(running.remove(index))),
        }
    }

    fn describe(&self) -> String {
        let running = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let line = |task: &Running| match task.total {
            Some(total) => format!("{} {}/{total}", task.name, task.done),
            None => task.name.clone(),
        };
        if running.is_empty() { "working".into() } else { running.iter().map(line).collect::<Vec<_>>().join(", ") }
    }
}
