//! What a row of a report has of the books other than its own: waiting work, quotas, real use and GPUs.

use std::ops::AddAssign;

use crate::model::journal::{Book, Business, Busy};
use crate::query::recharge::ModelHours;
use crate::top::books::Cell;

/// In hours.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extras {
    pub waiting_cores: f64,
    pub quota_cores: f64,
    pub starved: f64,
    pub business: Business,
    pub models: ModelHours,
    pub gpus: GpuHours,
}

/// Of the time for which the capacity of GPUs was kept.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct GpuHours {
    claimed: f64,
    capacity: f64,
}

impl GpuHours {
    /// None unless it was kept for all the time in which `claimed` hours were.
    pub fn capacity(self, claimed: f64) -> Option<f64> {
        (self.capacity > 0.0 && self.claimed >= 0.999 * claimed).then_some(self.capacity)
    }
}

impl AddAssign for GpuHours {
    fn add_assign(&mut self, other: Self) {
        self.claimed += other.claimed;
        self.capacity += other.capacity;
    }
}

impl Extras {
    /// `weight` turns the cell's ticks into hours, and `model` is one hour of its GPUs. Held jobs do not wait for anything
    /// that a pool could give.
    pub fn of(book: Book, cell: &Cell, is_held: bool, model: ModelHours, weight: f64) -> Self {
        let gpus = weight * cell.claimed.gpus as f64;
        match book {
            Book::Waiting if !is_held => Self { waiting_cores: weight * cell.claimed.cpus as f64, ..Self::default() },
            Book::Quotas => Self {
                quota_cores: weight * cell.capacity as f64 / 100.0,
                starved: weight * cell.claimed.slots as f64,
                ..Self::default()
            },
            Book::Busy | Book::GpuUse => Self {
                business: Business::of(book, cell.amounts(), weight),
                models: model.times(gpus),
                ..Self::default()
            },
            Book::Gpus => {
                Self { gpus: GpuHours { claimed: gpus, capacity: weight * cell.capacity as f64 }, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// Whether it makes a row even of someone who has had no hours.
    pub fn has_demand(&self) -> bool {
        self.waiting_cores > 0.0 || self.quota_cores > 0.0
    }

    /// Of cores, GiB and GPUs.
    pub fn busy(&self) -> [Option<Busy>; 3] {
        let [cores, mib, gpus] = self.business.0;
        let gib = Busy { at_work: mib.at_work / 1024.0, measured: mib.measured / 1024.0 };
        [cores, gib, gpus].map(|own| (own.measured > 0.0).then_some(own))
    }
}

impl AddAssign for Extras {
    fn add_assign(&mut self, other: Self) {
        self.waiting_cores += other.waiting_cores;
        self.quota_cores += other.quota_cores;
        self.starved += other.starved;
        self.business += other.business;
        self.models += other.models;
        self.gpus += other.gpus;
    }
}
