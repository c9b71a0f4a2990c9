//! The versions of one ad that different sources hold.

use std::sync::Arc;

use smallvec::SmallVec;

use super::census::Change;
use super::record::Record;

/// Milliseconds on the store's clock.
pub type Tick = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// Pushed, and kept until then.
    Until(Tick),
    /// Kept until a poll of this source no longer brings it.
    Polled { source: u16, poll: u32 },
}

impl Tenure {
    pub fn same_source(self, other: Self) -> bool {
        match (self, other) {
            (Self::Until(_), Self::Until(_)) => true,
            (Self::Polled { source: ours, .. }, Self::Polled { source: theirs, .. }) => ours == theirs,
            _ => false,
        }
    }
}

/// The latest arrival counts. The others wait, so that one source dropping an ad does not hide it
/// while another still has it.
#[derive(Default)]
pub struct Holdings(SmallVec<[(Tenure, Arc<Record>); 1]>);

impl Holdings {
    pub fn current(&self) -> Option<&Arc<Record>> {
        self.0.last().map(|(_, record)| record)
    }

    /// The pushed version, with its expiry.
    pub fn pushed(&self) -> Option<(Tick, &Record)> {
        self.0.iter().find_map(|(tenure, record)| match tenure {
            Tenure::Until(expiry) => Some((*expiry, &**record)),
            Tenure::Polled { .. } => None,
        })
    }

    pub fn put(&mut self, tenure: Tenure, record: Arc<Record>) -> Option<Change> {
        self.edit(|versions| {
            versions.retain(|(held, _)| !held.same_source(tenure));
            versions.push((tenure, record));
        })
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Tenure) -> bool) -> Option<Change> {
        if self.0.iter().all(|(tenure, _)| keep(*tenure)) {
            return None;
        }
        self.edit(|versions| versions.retain(|(tenure, _)| keep(*tenure)))
    }

    fn edit(&mut self, edit: impl FnOnce(&mut SmallVec<[(Tenure, Arc<Record>); 1]>)) -> Option<Change> {
        let old = self.current().cloned();
        edit(&mut self.0);
        let new = self.current().cloned();
        (old.as_ref().map(Arc::as_ptr) != new.as_ref().map(Arc::as_ptr)).then_some(Change { old, new })
    }
}
