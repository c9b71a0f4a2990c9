//! Keeps a fault that repeats from flooding the log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LOG_AT_MOST_EVERY: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub fn allows(&self) -> bool {
        let mut last = self.0.lock();
        let due = last.is_none_or(|last| last.elapsed() >= LOG_AT_MOST_EVERY);
        if due {
            *last = Some(Instant::now());
        }
        due
    }
}
