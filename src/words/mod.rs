//! Figures and caveats as people read them, in a terminal or on the page.

pub mod caveats;
pub mod nearest;
pub mod text;
pub mod units;
