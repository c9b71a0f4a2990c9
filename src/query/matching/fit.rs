//! How a job fits some machines.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::units::things;

/// In a row of an answer. Those of the fewest machines go.
pub const MAX_OBSTACLES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Job,
    Machine,
}

impl Side {
    pub fn as_str(self) -> &'static str {
        if self == Self::Job { "job" } else { "machine" }
    }
}

/// A clause that is not met, and whose it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    pub side: Side,
    pub clause: Arc<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Blocked {
    pub machines: u64,
    /// Those of them on which it would not be met even if nothing else ran.
    pub when_empty: u64,
}

/// The most of one resource with which the job would start, if all else stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nearest {
    pub amount: u64,
    pub now: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// How many copies could start at once without preempting, and how many if nothing else ran.
    pub now: u64,
    pub when_empty: u64,
    /// Of the machines that would start none now.
    pub obstacles: BTreeMap<Obstacle, Blocked>,
    /// By the name of the resource. Empty if any copy would start.
    pub nearest: BTreeMap<String, Nearest>,
}

impl Fit {
    /// Like `with 4 cores`, for each resource of which less would do, and how many copies that gives.
    pub fn nearest_in_words(&self) -> impl Iterator<Item = (String, u64)> {
        self.nearest.iter().map(|(resource, &Nearest { amount, now })| {
            let amount = match &*resource.to_lowercase() {
                "cpus" => things(amount, "core"),
                "gpus" => things(amount, "GPU"),
                "memory" if amount % 1024 == 0 => format!("{} GiB", amount / 1024),
                "memory" => format!("{amount} MiB"),
                // Rounded up, it would not fit.
                "disk" if amount >= 10 << 20 => format!("{} GiB of disk", amount >> 20),
                "disk" if amount >= 1 << 10 => format!("{} MiB of disk", amount >> 10),
                "disk" => format!("{amount} KiB of disk"),
                _ => format!("{amount} {resource}"),
            };
            (format!("with {amount}"), now)
        })
    }

    pub fn add(&mut self, other: Self) {
        self.now = self.now.saturating_add(other.now);
        self.when_empty = self.when_empty.saturating_add(other.when_empty);
        for (obstacle, theirs) in other.obstacles {
            let ours = self.obstacles.entry(obstacle).or_default();
            ours.machines = ours.machines.saturating_add(theirs.machines);
            ours.when_empty = ours.when_empty.saturating_add(theirs.when_empty);
        }
        for (resource, theirs) in other.nearest {
            let ours = self.nearest.entry(resource).or_insert(Nearest { now: 0, ..theirs });
            match theirs.amount.cmp(&ours.amount) {
                Ordering::Greater => *ours = theirs,
                Ordering::Equal => ours.now = ours.now.saturating_add(theirs.now),
                Ordering::Less => {}
            }
        }
        if self.now > 0 {
            self.nearest.clear();
        }
        if self.obstacles.len() > 40 * MAX_OBSTACLES {
            self.keep_obstacles(20 * MAX_OBSTACLES);
        }
    }

    /// Whether a nearest request for so much would change it.
    pub(super) fn would_tell(&self, resource: &str, amount: u64) -> bool {
        self.now == 0 && self.nearest.get(resource).is_none_or(|known| amount >= known.amount)
    }

    /// Of so many slots that are all alike.
    pub fn times(mut self, slots: u64) -> Self {
        self.nearest.values_mut().for_each(|nearest| nearest.now = nearest.now.saturating_mul(slots));
        for blocked in self.obstacles.values_mut() {
            *blocked = Blocked { machines: blocked.machines * slots, when_empty: blocked.when_empty * slots };
        }
        Self { now: self.now.saturating_mul(slots), when_empty: self.when_empty.saturating_mul(slots), ..self }
    }

    /// Of a job whose copies each need so many of the slots that were counted.
    pub fn in_sets_of(mut self, nodes: u64) -> Self {
        self.nearest.values_mut().for_each(|nearest| nearest.now /= nodes);
        self.nearest.retain(|_, nearest| nearest.now > 0);
        Self { now: self.now / nodes, when_empty: self.when_empty / nodes, ..self }
    }

    /// Those of the most machines first.
    pub fn ranked_obstacles(&self) -> Vec<(&Obstacle, Blocked)> {
        let mut ranked: Vec<_> = self.obstacles.iter().map(|(obstacle, blocked)| (obstacle, *blocked)).collect();
        ranked.sort_by_key(|(_, blocked)| Reverse(blocked.machines));
        ranked
    }

    pub fn keep_obstacles(&mut self, most: usize) {
        let kept = self.ranked_obstacles().into_iter().take(most);
        self.obstacles = kept.map(|(obstacle, blocked)| (obstacle.clone(), blocked)).collect();
    }
}
