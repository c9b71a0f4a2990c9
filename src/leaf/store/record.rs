//! One stored ad.

use std::sync::Arc;

use super::counting::{self, Facts, Shape};
use super::key::AdKey;
use super::packed::PackedAd;
use super::prefetch::prefetch_one;
use super::profile::Profile;
use crate::classad::Name;

/// Never changed once made, so a reader needs no lock while it holds one.
#[derive(Debug)]
pub struct Record {
    pub key: AdKey,
    pub ad: PackedAd,
    pub(super) facts: Arc<Facts>,
    /// The facts rest on watched attributes alone, so they hold for a version that agrees in those.
    pub(super) facts_are_watched: bool,
    pub(super) profile: Profile,
}

impl Record {
    /// Whether its daemon sends it again and again for as long as it runs, so that its absence means something.
    pub fn is_periodic(&self) -> bool {
        self.facts.is_periodic()
    }

    /// Whether a collector only remembers it.
    pub fn is_absent(&self) -> bool {
        self.facts.slot().is_none_or(|slot| slot.standing.unavailable) && counting::is_absent(&self.ad)
    }

    pub fn is_dynamic_slot(&self) -> bool {
        self.facts.slot().is_some_and(|slot| slot.shape == Shape::Dynamic)
    }

    #[inline]
    pub(super) fn prefetch_parts(&self) {
        prefetch_one(&*self.facts);
        self.ad.prefetch_parts();
    }

    pub(super) fn address(&self) -> Option<&[u8]> {
        self.ad.get(&Name::new("MyAddress"))
    }

    /// The machine of a slot, in lower case.
    pub fn machine(&self) -> Option<&[u8]> {
        self.facts.slot().map(|slot| &*slot.machine)
    }
}
