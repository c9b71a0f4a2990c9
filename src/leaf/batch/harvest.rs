//! Where the reader of one system puts what it has read.

use crate::model::oddities::Oddities;

/// By an estimate that leaves room for the ads that are made of it: about 250,000 nodes.
const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Room(usize);

impl Room {
    pub fn take(&mut self, bytes: usize) -> Result<(), String> {
        self.0 += bytes;
        let full =
            || format!("what counts in it is over the limit of {} MiB; split it between leaves", MAX_BYTES >> 20);
        (self.0 <= MAX_BYTES).then_some(()).ok_or_else(full)
    }
}

/// `lists` are the system's own. The rest is shared by all listings of a source.
pub struct Harvest<'a, Lists> {
    pub lists: &'a mut Lists,
    pub oddities: &'a mut Oddities,
    pub room: &'a mut Room,
    /// It may have been an empty one.
    pub has_node_list: &'a mut bool,
}
