//! A clock that does not step with its host's. Times are in milliseconds.

/// A step up to this long is followed at once.
const SMALL_STEP_MS: i64 = 1000;
/// A longer step is believed once it has lasted this long.
pub const PATIENCE_MS: i64 = 10 * 60_000;

/// The host's two clocks, read together.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClockReading {
    /// Since some moment in this process's life. It never steps, but it may stand still while the host sleeps.
    pub steady: i64,
    /// Since 1970. It may step.
    pub wall: i64,
}

/// The time of day, which goes on evenly while the host's clock is stepped and put right again.
#[derive(Clone, Copy, Debug)]
pub struct SteadyClock {
    /// What to add to a steady reading.
    offset: i64,
    dispute: Option<Dispute>,
}

/// Times are steady readings.
#[derive(Clone, Copy, Debug)]
struct Dispute {
    began: i64,
    /// The host's clock has had this offset since then.
    wall_offset: i64,
    unchanged_since: i64,
}

/// A difference between this clock and the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disagreement {
    /// When it began, by this clock.
    pub since: i64,
    /// How far the host's clock is ahead.
    pub by: i64,
}

impl SteadyClock {
    /// It starts at the host's time, unless that is before a time that is known to have passed.
    pub fn new(reading: ClockReading, not_before: i64) -> Self {
        let mut clock = Self { offset: reading.wall.max(not_before) - reading.steady, dispute: None };
        clock.watch(reading);
        clock
    }

    pub fn now(&self, reading: ClockReading) -> i64 {
        reading.steady + self.offset
    }

    pub fn disagreement(&self) -> Option<Disagreement> {
        let Dispute { began, wall_offset, .. } = self.dispute?;
        Some(Disagreement { since: began + self.offset, by: wall_offset - self.offset })
    }

    /// Is called about once a second. Returns the step, if this clock has now made one.
    pub fn watch(&mut self, reading: ClockReading) -> Option<Disagreement> {
        let now = reading.steady;
        let wall_offset = reading.wall - reading.steady;
        if (wall_offset - self.offset).abs() <= SMALL_STEP_MS {
            *self = Self { offset: wall_offset, dispute: None };
            return None;
        }
        let dispute = self.dispute.get_or_insert(Dispute { began: now, wall_offset, unchanged_since: now });
        if (wall_offset - dispute.wall_offset).abs() > SMALL_STEP_MS {
            dispute.unchanged_since = now;
        }
        dispute.wall_offset = wall_offset;
        if now - dispute.unchanged_since >= PATIENCE_MS { self.give_in() } else { None }
    }

    /// Takes the host's time. Returns the step, if that is one.
    pub fn give_in(&mut self) -> Option<Disagreement> {
        let step = self.disagreement()?;
        *self = Self { offset: self.offset + step.by, dispute: None };
        Some(step)
    }

    /// Another clock has shown this one to be `ahead` by so much, and has last agreed with it `agreed_ago`.
    pub fn correct(&mut self, ahead: i64, agreed_ago: i64, reading: ClockReading) {
        let wall_offset = reading.wall - reading.steady;
        self.offset -= ahead;
        self.dispute =
            Some(Dispute { began: reading.steady - agreed_ago, wall_offset, unchanged_since: reading.steady });
        self.watch(reading);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 1_800_000_000_000;

    /// Watches each second, while the host's clock is off by what `error` says. Gives the clock's own error at the end,
    /// and its steps.
    fn run(seconds: i64, error: impl Fn(i64) -> i64) -> (i64, Vec<Disagreement>) {
        let at = |second| ClockReading { steady: 1000 * second, wall: NOON + 1000 * second + error(second) };
        let mut clock = SteadyClock::new(at(0), 0);
        let steps = (1..=seconds).filter_map(|second| clock.watch(at(second))).collect();
        (clock.now(at(seconds)) - NOON - 1000 * seconds, steps)
    }

    #[test]
    fn a_step_is_believed_only_once_it_has_lasted() {
        let for_a_minute = |second| if (10..70).contains(&second) { 120_000 } else { 0 };
        assert_eq!([run(40, for_a_minute), run(2000, for_a_minute)], [(0, vec![]), (0, vec![])]);
        let for_good = |second| if second >= 10 { -5000 } else { 0 };
        assert_eq!(run(2000, for_good), (-5000, vec![Disagreement { since: NOON + 10_000, by: -5000 }]));
    }

    #[test]
    fn a_clock_that_keeps_jumping_is_never_believed() {
        assert_eq!(run(5000, |second| second / 100 * 60_000), (0, vec![]));
    }
}
