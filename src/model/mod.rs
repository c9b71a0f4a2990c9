//! What leaves and supercollectors tell each other, as plain data. Knows nothing of the wire.

pub mod calendar;
pub mod cause;
pub mod changes;
pub mod counters;
pub mod finished;
pub mod foreign;
pub mod journal;
pub mod oddities;
pub mod personal;
pub mod summary;
pub mod times;
