//! What a run has done, and how long each step took.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::terminal;

pub(super) struct Log {
    start: Instant,
    text: Mutex<String>,
}

impl Log {
    pub(super) fn start() -> Self {
        Self { start: Instant::now(), text: Mutex::default() }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub(super) fn text(&self) -> MutexGuard<'_, String> {
        self.text.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note(&self, line: &str) {
        terminal::say(line);
        self.text().extend([line, "\n"]);
    }

    /// Times `work`, which lists what it has done.
    pub(super) fn step<T, E>(
        &self,
        name: &str,
        work: impl FnOnce(&mut Vec<String>) -> Result<T, E>,
    ) -> Result<T, E> {
        let (start, mut done) = (Instant::now(), Vec::new());
        let outcome = work(&mut done);
        done.extend(outcome.is_err().then(|| "failed".into()));
        self.timed(name, start.elapsed(), &done.join(", "));
        outcome
    }

    pub(super) fn timed(&self, name: &str, time: Duration, done: &str) {
        self.note(format!("{name:<12}{:>8.1} ms  {done}", time.as_secs_f64() * 1e3).trim_end());
    }
}
