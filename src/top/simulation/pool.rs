//! What a simulated pool really does, and by how much a leaf may be wrong about it. Times are in true seconds.

use super::world::STEP;
use crate::classad::AdText;

/// Each machine sends its ad this often, and at once when it changes.
pub const ROUND: i64 = 30;

/// Each user has one machine.
pub struct Pool {
    pub cpus: Vec<u64>,
    changes: Vec<Vec<Change>>,
}

struct Change {
    time: i64,
    from: u64,
    to: u64,
    /// Until then, a leaf may not know of it.
    known_by: i64,
}

impl Pool {
    pub fn new(users: usize, now: i64) -> Self {
        let first = |_| vec![Change { time: now, from: 0, to: 1, known_by: now + STEP }];
        Self { cpus: vec![1; users], changes: (0..users).map(first).collect() }
    }

    pub fn set(&mut self, user: usize, cpus: u64, now: i64) {
        let from = std::mem::replace(&mut self.cpus[user], cpus);
        self.changes[user].push(Change { time: now, from, to: cpus, known_by: now + 2 * STEP });
    }

    pub fn ad(&self, user: usize) -> AdText {
        let claim = match self.cpus[user] {
            0 => r#"State = "Unclaimed"; Cpus = 1"#.into(),
            cpus => format!(r#"State = "Claimed"; Cpus = {cpus}; RemoteUser = "u{user}""#),
        };
        AdText::from_lines(format!(r#"MyType = "Machine"; Name = "m{user}"; {claim}"#).split(';')).unwrap()
    }

    pub fn is_sent(user: usize, now: i64) -> bool {
        (now + STEP * user as i64).rem_euclid(ROUND) == 0
    }

    /// A leaf that is back `now` has missed what it was told after `since`, until that is sent again.
    pub fn note_missed(&mut self, since: i64, now: i64) {
        for (user, changes) in self.changes.iter_mut().enumerate() {
            let resent = (now + 1..).find(|&time| Self::is_sent(user, time)).unwrap();
            for change in changes.iter_mut().filter(|change| change.known_by >= since) {
                change.known_by = change.known_by.max(resent + 2 * STEP);
            }
        }
    }

    /// A user's true core seconds, and the sampling error: each change may count late, until it was known.
    pub fn used(&self, user: usize, [start, end]: [i64; 2]) -> [f64; 2] {
        let within = |from: i64, until: i64| (until.min(end) - from.max(start)).max(0) as f64;
        let (mut used, mut error) = (0.0, 0.0);
        for change in &self.changes[user] {
            used += (change.to as f64 - change.from as f64) * within(change.time, end);
            error += change.to.abs_diff(change.from) as f64 * within(change.time, change.known_by);
        }
        [used, error]
    }
}
