//! Decides how soon a leaf counts its pool again.

use std::time::{Duration, Instant};

/// With a short `--batch-window`, counting thousands of users must still leave time for the ads.
const REST_FOR_WORK: u32 = 20;
const LONGEST_REST_FOR_WORK: Duration = Duration::from_millis(500);
/// Each summary counts and sends all holders again, so with thousands that would cost more than the ads do.
const REST_FOR_A_HOLDER: Duration = Duration::from_millis(1);
/// So much of that rest may be owed, which lets a burst in a calm pool be followed closely.
const CREDIT: Duration = Duration::from_secs(10);

pub struct Cadence {
    batch_window: Duration,
    /// No count is made before this.
    pub due: Instant,
    /// When the rest for the counts so far will have been had.
    paid: Instant,
}

impl Cadence {
    pub fn new(batch_window: Duration, now: Instant) -> Self {
        Self { batch_window, due: now, paid: now }
    }

    /// A count that began at `start` and took `work` has brought news of so many holders.
    pub fn note_count(&mut self, start: Instant, work: Duration, holders: usize) {
        self.paid = self.paid.max(start) + REST_FOR_A_HOLDER * holders as u32;
        let for_holders = self.paid.saturating_duration_since(start + CREDIT);
        self.due = start + self.batch_window.max(for_holders).max(LONGEST_REST_FOR_WORK.min(REST_FOR_WORK * work));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_closely_and_lasting_churn_at_a_pace_that_suits_its_size() {
        let mut cadence = Cadence::new(Duration::from_secs(1), Instant::now());
        let mut pause = |_| {
            let start = cadence.due;
            cadence.note_count(start, Duration::from_millis(10), 4000);
            (cadence.due - start).as_secs()
        };
        assert_eq!((0..6).map(&mut pause).collect::<Vec<_>>(), [1, 1, 1, 3, 4, 4]);
    }
}
