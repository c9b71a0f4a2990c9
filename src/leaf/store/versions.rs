//! The versions of one ad that different sources hold.

use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::census::Replacement;
use super::record::Record;

/// Milliseconds on the leaf's own clock, which starts with its first run. A change that waited at another shard may be from
/// before that.
pub type Tick = i64;

/// The number of a feed of pushed ads, below [`MAX_FEEDS`].
pub type FeedId = u8;
pub const MAX_FEEDS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// Kept for its own lifetime in seconds, or else the store's. The latest push replaces that of any feed.
    Pushed { feed: FeedId, arrived: Tick, lifetime: Option<NonZeroU32> },
    /// Kept until a poll of this source no longer brings it.
    Polled { source: u16, poll: u32 },
}

impl Tenure {
    pub fn same_source(self, other: Self) -> bool {
        match (self, other) {
            (Self::Pushed { .. }, Self::Pushed { .. }) => true,
            (Self::Polled { source: ours, .. }, Self::Polled { source: theirs, .. }) => ours == theirs,
            _ => false,
        }
    }
}

/// The latest arrival counts, but an absent ad never hides a live one. The others wait, so that one source dropping
/// an ad does not hide it while another still has it.
#[derive(Default)]
pub struct Versions(Held);

type Version = (Tenure, Arc<Record>);

/// Nearly every ad has one version, and this takes no more room than that does.
enum Held {
    One(Version),
    Others(Box<[Version]>),
}

impl Default for Held {
    fn default() -> Self {
        Self::Others(Box::default())
    }
}

impl Deref for Held {
    type Target = [Version];

    fn deref(&self) -> &[Version] {
        match self {
            Self::One(version) => std::slice::from_ref(version),
            Self::Others(versions) => versions,
        }
    }
}

impl Versions {
    pub fn current(&self) -> Option<&Arc<Record>> {
        self.0.last().map(|(_, record)| record)
    }

    /// The pushed version, with its feed and its arrival.
    pub fn pushed(&self) -> Option<(FeedId, Tick, &Record)> {
        self.0.iter().find_map(|(tenure, record)| match *tenure {
            Tenure::Pushed { feed, arrived, .. } => Some((feed, arrived, &**record)),
            Tenure::Polled { .. } => None,
        })
    }

    pub fn pushed_tenure(&self) -> Option<(Tenure, &Record)> {
        self.0
            .iter()
            .find(|(tenure, _)| matches!(tenure, Tenure::Pushed { .. }))
            .map(|(tenure, record)| (*tenure, &**record))
    }

    pub fn put(&mut self, tenure: Tenure, record: Arc<Record>) -> Option<Replacement> {
        let is_live = |held: &Record| !held.is_absent();
        let yields = !self.0.is_empty() && record.is_absent();
        // A collector of 10.0 or older keeps an absent ad at a daemon's old address, beside the live one at its new.
        let is_twin = |(held, live): &(Tenure, Arc<Record>)| match tenure {
            Tenure::Polled { .. } => *held == tenure && is_live(live),
            Tenure::Pushed { .. } => held.same_source(tenure) && is_live(live) && live.address() != record.address(),
        };
        if yields && self.0.iter().any(is_twin) {
            return None;
        }
        if let Held::One((held, only)) = &mut self.0
            && held.same_source(tenure)
        {
            *held = tenure;
            let old = std::mem::replace(only, record);
            return (!Arc::ptr_eq(&old, only)).then(|| Replacement { old: Some(old), new: Some(only.clone()) });
        }
        self.edit(|versions| {
            versions.retain(|(held, _)| !held.same_source(tenure));
            let first_live = versions.iter().position(|(_, held)| yields && is_live(held));
            versions.insert(first_live.unwrap_or(versions.len()), (tenure, record));
        })
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Tenure) -> bool) -> Option<Replacement> {
        if self.0.iter().all(|(tenure, _)| keep(*tenure)) {
            return None;
        }
        self.edit(|versions| versions.retain(|(tenure, _)| keep(*tenure)))
    }

    fn edit(&mut self, edit: impl FnOnce(&mut SmallVec<[Version; 1]>)) -> Option<Replacement> {
        let old = self.current().cloned();
        let mut versions = match std::mem::take(&mut self.0) {
            Held::One(version) => smallvec![version],
            Held::Others(versions) => versions.into_iter().collect(),
        };
        edit(&mut versions);
        self.0 = match versions.into_inner() {
            Ok([version]) => Held::One(version),
            Err(versions) => Held::Others(versions.into_boxed_slice()),
        };
        let new = self.current().cloned();
        (old.as_ref().map(Arc::as_ptr) != new.as_ref().map(Arc::as_ptr)).then_some(Replacement { old, new })
    }
}
