//! Reads all of a collector's ads again and again, but fetches whole only those that may have changed.
//!
//! One query brings the stamp of every ad, and a second the ads whose stamps are new. So each ad is as a full query would
//! have brought it at the time of the one or of the other.

mod gauges;
mod roll;
mod stamps;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::time::Instant;

use self::gauges::Gauges;
use self::roll::Roll;
use self::stamps::Stamps;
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

/// Leaves in `last` what the next listing needs.
pub async fn list(
    collector: &impl Collector,
    last: &mut Option<LastListing>,
    attempt: &Attempt,
    now: Instant,
) -> Result<Loaded, Fault> {
    let mut gauges = Gauges::read(collector, last.as_ref().map(|last| &last.gauges), now).await?;
    let mut listing = None;
    if let Some((first, last)) = gauges.zip(last.as_ref()).filter(|(first, last)| first.go_on_from(&last.gauges))
        && let Some(roll) = Roll::call(collector, &last.stamps, last.gauges.settled_before()).await?
    {
        let was_misled = roll.since < last.gauges.settled_before();
        let fetched = fetch(collector, Some(roll), Stamps::after(&last.stamps), attempt).await?;
        // A collector that has restarted between the two queries has answered the second with too few.
        let is_same = Gauges::read(collector, None, now).await?.is_some_and(|second| second.go_on_from(&first));
        (listing, gauges) = (is_same.then_some(fetched), Some(if was_misled { first.as_read() } else { first }));
    }
    let (loaded, stamps) = match listing {
        Some(listing) => listing,
        None => fetch(collector, None, Stamps::default(), attempt).await?,
    };
    *last = gauges.filter(|_| !loaded.is_full()).map(|gauges| LastListing { gauges, stamps });
    Ok(loaded)
}

/// Without a roll, all ads come whole.
async fn fetch(
    collector: &impl Collector,
    mut roll: Option<Roll<'_>>,
    mut stamps: Stamps,
    attempt: &Attempt,
) -> Result<(Loaded, Stamps), Fault> {
    let (intake, mut loaded) = (&attempt.intake, attempt.begin("ad"));
    let query = roll.as_ref().map_or_else(Query::of_all, Roll::query);
    collector
        .ask(&query, |ad| {
            let text = ad.as_ref().ok().copied();
            let fate = loaded.take(intake, ad);
            let stamp = text.and_then(|ad| stamps.note(ad, intake.store.judges_for_good(ad).then_some(fate)));
            if let (Some(roll), Some(ad), Some(stamp)) = (&mut roll, text, stamp) {
                roll.note_whole(ad, stamp);
            }
            if loaded.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
        .await?;
    for (stamp, fate) in roll.iter().flat_map(Roll::unchanged) {
        if !loaded.is_full() {
            loaded.take_again(intake, fate);
            stamps.note_again(stamp, fate.clone());
        }
    }
    Ok((loaded, stamps))
}
