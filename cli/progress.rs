//! Progress reports and cancellation, carried through long work without printing anything.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Exit, Result};

pub enum Event<'a> {
    /// `total` is the number of steps, when that is known.
    Begin {
        task: &'a str,
        total: Option<u64>,
    },
    Advance {
        task: &'a str,
    },
    End {
        task: &'a str,
    },
    Note {
        text: &'a str,
    },
}

#[derive(Clone)]
pub struct Progress {
    sink: Arc<dyn Fn(Event) + Send + Sync>,
    /// Any of these stops the work.
    cancelled: Vec<Arc<AtomicBool>>,
    deadline: Option<Instant>,
}

impl Progress {
    pub fn new(sink: impl Fn(Event) + Send + Sync + 'static, cancelled: Arc<AtomicBool>) -> Self {
        Self { sink: Arc::new(sink), cancelled: vec![cancelled], deadline: None }
    }

    pub fn or_stopped_by(&self, flag: Arc<AtomicBool>) -> Self {
        Self { cancelled: self.cancelled.iter().cloned().chain([flag]).collect(), ..self.clone() }
    }

    /// The same reporter, which also stops after `seconds`.
    pub fn with_timeout(&self, seconds: Option<f64>) -> Self {
        let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds));
        Self { deadline: deadline.or(self.deadline), ..self.clone() }
    }

    pub fn task(&self, name: impl Into<String>, total: Option<u64>) -> Task<'_> {
        let name = name.into();
        (self.sink)(Event::Begin { task: &name, total });
        Task { progress: self, name }
    }

    /// A line that the user should see now.
    pub fn note(&self, text: &str) {
        (self.sink)(Event::Note { text });
    }

    /// Fails once nothing new may be started.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.iter().any(|flag| flag.load(Ordering::Relaxed)) {
            Err(Error::new(Exit::Interrupted, "interrupted", "interrupted").hint("run the same command to carry on"))
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Error::new(Exit::Running, "still_running", "the time limit was reached"))
        } else {
            Ok(())
        }
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        loop {
            self.check()?;
            match end.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(25))),
                None => return Ok(()),
            }
        }
    }

    /// Repeats `attempt` until it yields a value. Unlike a blocking lock, this can be cancelled.
    pub fn wait_for<T>(&self, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        loop {
            if let Some(value) = attempt()? {
                return Ok(value);
            }
            self.sleep(Duration::from_millis(15))?;
        }
    }
}

pub struct Task<'a> {
    progress: &'a Progress,
    name: String,
}

impl Task<'_> {
    pub fn advance(&self) {
        (self.progress.sink)(Event::Advance { task: &self.name });
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        (self.progress.sink)(Event::End { task: &self.name });
    }
}
