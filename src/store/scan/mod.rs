//! Answers inquiries from a view of the store. It holds no lock while it works.

mod check;
mod doubts;
mod judge;
mod listing;
mod totals;

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use self::judge::Judge;
use self::listing::Listing;
use super::census::Slots;
use super::{Record, Store};
use crate::query::inquiry::{Inquiry, Item};

/// An answer. The ads of a listing are put into words only as they are asked for.
pub struct Items {
    ready: std::vec::IntoIter<Item>,
    listing: Option<Box<Listing>>,
}

impl Items {
    pub fn next(&mut self, store: &Store) -> Result<Option<Item>, String> {
        match (self.ready.next(), &mut self.listing) {
            (None, Some(listing)) => listing.next(store),
            (item, _) => Ok(item),
        }
    }

    /// Lets go of the ads that are still to come, so that a slow reader keeps no old versions in memory.
    pub fn loosen(&mut self) {
        if let Some(listing) = &mut self.listing {
            listing.loosen();
        }
    }
}

impl Store {
    /// Blocks while it filters. Setting `cancelled` stops it at the next ad.
    pub fn scan(
        &self,
        pool: &str,
        inquiry: &Inquiry,
        cancelled: Arc<AtomicBool>,
        now: Instant,
    ) -> Result<Items, String> {
        let mut judge = Judge::new(pool, cancelled);
        let mut ready = match inquiry {
            Inquiry::Totals { constraint, by } => totals::scan(self, constraint.as_ref(), by, &mut judge)?,
            Inquiry::Check { rules } => check::scan(self, rules, &mut judge, now)?,
            Inquiry::Ads(ads) => {
                let (notes, listing) = listing::scan(self, ads, judge)?;
                return Ok(Items { ready: notes.into_iter(), listing: Some(Box::new(listing)) });
            }
        };
        ready.splice(..0, judge.note());
        Ok(Items { ready: ready.into_iter(), listing: None })
    }
}

/// A scan spends most of its time waiting for memory, so the ads of several machines are fetched at once.
fn machines(all: &[Slots]) -> impl Iterator<Item = &[Arc<Record>]> {
    const AHEAD: usize = 128;
    let mut fetched = 0;
    all.iter().enumerate().map(move |(at, slots)| {
        if at == fetched {
            let (mut records, from) = (0, fetched);
            while records < AHEAD && fetched < all.len() {
                records += all[fetched].len();
                fetched += 1;
            }
            let next = || all[from..fetched].iter().flat_map(|slots| slots.iter());
            black_box(next().fold(false, |all, slot| all ^ slot.facts_are_watched));
            black_box(next().fold(0, |all, slot| all ^ slot.ad.prefetch()));
        }
        &slots[..]
    })
}
