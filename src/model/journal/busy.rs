//! How much of what is claimed is really at work, and how that is written in levels.

use std::ops::AddAssign;

use super::levels::{Book, Level};
use crate::model::summary::Resources;

/// Of one resource. Memory is in MiB.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Busy {
    pub at_work: f64,
    /// All that is claimed by the slots which say how much is at work.
    pub measured: f64,
}

/// For cores, memory and GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Business(pub [Busy; 3]);

impl AddAssign for Business {
    fn add_assign(&mut self, other: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.at_work += theirs.at_work;
            ours.measured += theirs.measured;
        }
    }
}

impl Business {
    /// A level's slots are the measured cores or GPUs, and its cores the hundredths of those that are at work. Its
    /// capacity is the measured memory.
    pub fn levels(self) -> [(Book, Level); 2] {
        let [cores, memory, gpus] = self.0;
        let level = |own: Busy, memory: Busy| {
            let [slots, cpus, memory_mib, capacity] =
                [own.measured, 100.0 * own.at_work, memory.at_work, memory.measured].map(|own| own.round() as u64);
            Level { claimed: Resources { slots, cpus, memory_mib, gpus: 0 }, capacity }
        };
        [(Book::Busy, level(cores, memory)), (Book::GpuUse, level(gpus, Busy::default()))]
    }

    /// The reverse, with each amount times `weight`.
    pub fn of(book: Book, Level { claimed, capacity }: Level, weight: f64) -> Self {
        let busy = |at_work: f64, measured: u64| Busy { at_work: weight * at_work, measured: weight * measured as f64 };
        let (own, none) = (busy(claimed.cpus as f64 / 100.0, claimed.slots), Busy::default());
        match book {
            Book::Busy => Self([own, busy(claimed.memory_mib as f64, capacity), none]),
            Book::GpuUse => Self([none, none, own]),
            _ => Self::default(),
        }
    }
}
