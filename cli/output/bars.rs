//! Progress on stderr: bars on a terminal, and elsewhere a line for each step that took a while.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::progress::Event;

const WORTH_A_LINE: Duration = Duration::from_secs(3);

pub fn progress_sink() -> impl Fn(Event) + Send + Sync {
    let (terminal, screen) = (std::io::stderr().is_terminal(), MultiProgress::new());
    let running = Mutex::new(HashMap::<String, Vec<ProgressBar>>::new());
    move |event| {
        let Ok(mut running) = running.lock() else { return };
        match event {
            Event::Begin { task, total } => {
                let bar = if terminal { screen.add(bar(task, total)) } else { ProgressBar::hidden() };
                running.entry(task.into()).or_default().push(bar);
            }
            Event::Advance { task } => running.get(task).into_iter().flatten().for_each(|bar| bar.inc(1)),
            Event::Note { text } => {
                screen.suspend(|| _ = writeln!(std::io::stderr(), "{}", text.replace(char::is_control, " ")))
            }
            Event::End { task } => {
                let Some(bar) = running.get_mut(task).and_then(Vec::pop) else { return };
                if !terminal && bar.elapsed() > WORTH_A_LINE {
                    let _ = writeln!(std::io::stderr(), "{task}: {:.0} s", bar.elapsed().as_secs_f64());
                }
                bar.finish_and_clear();
            }
        }
    }
}

fn bar(task: &str, total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() {
        "{msg} {bar:32.cyan/dim} {pos}/{len}, {eta} left"
    } else {
        "{spinner:.cyan} {msg} {elapsed:.dim}"
    };
    let bar =
        ProgressBar::with_draw_target(total, indicatif::ProgressDrawTarget::hidden()).with_message(task.to_owned());
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid").progress_chars("━╸─"));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
