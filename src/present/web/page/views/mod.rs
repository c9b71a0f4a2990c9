//! One file for each view.

pub mod changes;
pub mod fit;
pub mod flocking;
pub mod machine;
pub mod overview;
pub mod own_use;
pub mod pool;
pub mod report;
pub mod shares;
pub mod slots;
pub mod troubles;
pub mod usage;
pub mod waiting;
