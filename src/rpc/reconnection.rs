//! Trying again for ever, without all trying at once.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Jitter may double each pause.
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A stream that lasted this long was a success, and the pauses start over.
pub const SETTLED_AFTER: Duration = Duration::from_secs(2);

pub struct Reconnection {
    pauses: ExponentialBackoff,
    last_cause: String,
}

impl Default for Reconnection {
    fn default() -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE);
        Self { pauses: pauses.with_jitter().without_max_times().build(), last_cause: String::new() }
    }
}

impl Reconnection {
    /// Notes a failure of a stream that had been open since `connected`, and says if it is worth logging.
    pub fn is_news(&mut self, connected: Option<Instant>, cause: &str) -> bool {
        if connected.is_some_and(|since| since.elapsed() >= SETTLED_AFTER) {
            *self = Self::default();
        }
        std::mem::replace(&mut self.last_cause, cause.to_owned()) != cause
    }

    pub async fn pause(&mut self) {
        tokio::time::sleep(self.pauses.next().unwrap_or(LONGEST_PAUSE)).await;
    }
}
