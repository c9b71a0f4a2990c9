//! Reads all of a collector's ads again and again, but fetches whole only those that may have changed.
//!
//! The collector works out a query's projection for each ad. So one query, of one moment, brings the new ads whole, and
//! of the others only a stamp. Each stamp must be that of an ad of the last listing.

mod gauges;
mod stamps;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::time::Instant;

use self::gauges::Gauges;
use self::stamps::{Brevity, Stamps};
use super::load::{Attempt, Loaded};
use crate::cedar::Fault;
use crate::cedar::client::Query;
use crate::classad::{AdText, Flaw};

pub trait Collector {
    /// Hands over each ad of the answer, until `take` has had enough.
    fn ask(
        &self,
        query: &Query,
        take: impl FnMut(Result<&AdText, Flaw>) -> ControlFlow<()> + Send,
    ) -> impl Future<Output = Result<(), Fault>> + Send;
}

/// What is known of one collector's ads.
pub struct LastListing {
    /// As they were just before it.
    gauges: Gauges,
    stamps: Stamps,
}

struct Listing {
    loaded: Loaded,
    stamps: Stamps,
    /// Among the stamps that were of no known ad, the earliest time.
    unknown_since: Option<i64>,
}

/// Gives just what a query for all ads would, and leaves in `last` what the next listing needs.
pub async fn list(
    collector: &impl Collector,
    last: &mut Option<LastListing>,
    attempt: &Attempt,
    now: Instant,
) -> Result<Loaded, Fault> {
    let gauges = Gauges::read(collector, last.as_ref().map(|last| &last.gauges), now).await?;
    let usable = last.as_ref().filter(|last| gauges.is_some_and(|gauges| gauges.go_on_from(&last.gauges)));
    let known = usable.map(|last| &last.stamps);
    let mut listing = fetch(collector, known.zip(usable.map(|last| last.gauges.settled_before())), attempt).await?;
    // An ad may bring its own time, as a forwarded one does, and a clock may be put back.
    let was_misled = listing.unknown_since.is_some();
    if was_misled {
        listing = fetch(collector, known.zip(listing.unknown_since), attempt).await?;
    }
    if listing.unknown_since.is_some() {
        listing = fetch(collector, None, attempt).await?;
    }
    let gauges = gauges.filter(|_| !listing.loaded.is_full());
    let gauges = gauges.map(|gauges| if was_misled { gauges.as_read() } else { gauges });
    *last = gauges.map(|gauges| LastListing { gauges, stamps: listing.stamps });
    Ok(listing.loaded)
}

/// `known` comes with the time from which on ads are fetched whole.
async fn fetch(collector: &impl Collector, known: Option<(&Stamps, i64)>, attempt: &Attempt) -> Result<Listing, Fault> {
    let brevity = known.and_then(|(known, since)| Brevity::new(known, since));
    let query = brevity.as_ref().map_or_else(Query::of_all, Brevity::query);
    let stamps = Stamps::after(known.map(|(known, _)| known));
    let mut listing = Listing { loaded: attempt.begin("ad"), stamps, unknown_since: None };
    collector
        .ask(&query, |ad| {
            listing.take(ad, brevity.as_ref(), attempt);
            if listing.loaded.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
        .await?;
    Ok(listing)
}

impl Listing {
    fn take(&mut self, ad: Result<&AdText, Flaw>, brevity: Option<&Brevity<'_>>, Attempt { intake, .. }: &Attempt) {
        let Ok(ad) = ad else { return drop(self.loaded.take(intake, ad)) };
        let Some((brevity, heard)) = brevity.and_then(|brevity| Some((brevity, brevity.time_if_stamp(ad)?))) else {
            let fate = self.loaded.take(intake, Ok(ad));
            return self.stamps.note(ad, intake.store.judges_for_good(ad).then_some(fate));
        };
        match brevity.known.fate_of(ad) {
            Some(fate) => {
                self.loaded.take_again(intake, fate);
                self.stamps.note(ad, Some(fate.clone()));
            }
            None => self.unknown_since = Some(self.unknown_since.map_or(heard, |earliest| earliest.min(heard))),
        }
    }
}
