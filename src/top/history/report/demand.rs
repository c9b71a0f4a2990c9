//! What a row of a report has of waiting work and of quotas.

use crate::model::journal::Book;
use crate::top::books::Cell;

/// In hours.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Demand {
    pub waiting_cores: f64,
    pub quota_cores: f64,
    pub starved: f64,
}

impl Demand {
    /// `weight` turns the cell's ticks into hours. Held jobs do not wait for anything that a pool could give.
    pub fn of(book: Book, cell: &Cell, is_held: bool, weight: f64) -> Self {
        match book {
            Book::Waiting if !is_held => Self { waiting_cores: weight * cell.claimed.cpus as f64, ..Self::default() },
            Book::Quotas => Self {
                quota_cores: weight * cell.capacity as f64 / 100.0,
                starved: weight * cell.claimed.slots as f64,
                ..Self::default()
            },
            _ => Self::default(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.waiting_cores += other.waiting_cores;
        self.quota_cores += other.quota_cores;
        self.starved += other.starved;
    }
}
