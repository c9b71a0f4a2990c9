//! What has become of one line of a base in an incoming ad.

/// It is two plain numbers, so that it can be set without a branch.
#[derive(Clone, Copy)]
pub struct Fate {
    /// The incoming ad's line of that name.
    pub line: u16,
    /// Where the value starts in that line, or one of the constants below.
    pub value_start: u16,
}

pub const SAME: u16 = 0;
pub const MISSING: u16 = u16::MAX;
/// The line is kept whole, as if the base lacked it.
pub const RESPELLED: u16 = u16::MAX - 1;
