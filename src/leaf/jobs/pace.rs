//! Decides how soon a schedd is asked again.

use std::time::Duration;

/// In times the length of its last answer, so that the leaf takes at most a twentieth of its time.
const REST_FOR_WORK: u32 = 20;
const SLOWER_WHEN_SATURATED: u32 = 4;
/// In times the interval, which is doubled with each failure.
const LONGEST_BACKOFF: u32 = 4;

/// How a schedd's last round went.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    took: Duration,
    failures: u32,
}

impl Pace {
    pub fn after(self, took: Duration, has_failed: bool) -> Self {
        Self { took, failures: if has_failed { self.failures.saturating_add(1) } else { 0 } }
    }

    /// From the end of that round. `interval` is zero if there is a reason to ask at once.
    pub fn pause(self, interval: Duration, is_saturated: bool) -> Duration {
        let backoff = 2_u32.saturating_pow(self.failures.saturating_sub(1)).min(LONGEST_BACKOFF);
        let pause = interval.saturating_mul(backoff).max(REST_FOR_WORK * self.took);
        pause.saturating_mul(if is_saturated { SLOWER_WHEN_SATURATED } else { 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedd_that_is_slow_saturated_or_failing_is_asked_less_often() {
        let pause = |pace: Pace, is_saturated| pace.pause(Duration::from_secs(60), is_saturated).as_secs();
        let quick = Pace::default().after(Duration::from_millis(50), false);
        let slow = quick.after(Duration::from_secs(10), false);
        assert_eq!([pause(quick, false), pause(quick, true), pause(slow, false)], [60, 240, 200]);
        let failing = std::iter::successors(Some(quick), |pace| Some(pace.after(Duration::ZERO, true)));
        assert_eq!(failing.skip(1).take(4).map(|pace| pause(pace, false)).collect::<Vec<_>>(), [60, 120, 240, 240]);
    }
}
