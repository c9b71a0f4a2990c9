//! Answers inquiries from a view of the store. It holds no lock while it works.

mod check;
mod classes;
mod constraint;
mod doubts;
mod fit;
mod interest;
mod judge;
mod listing;
mod outages;
mod overlaps;
mod prospects;
mod rows;
mod rules;
mod totals;
mod troubles;

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Instant;

use self::judge::Judge;
use self::listing::Matches;
pub use self::prospects::Prospector;
use super::census::Slots;
use super::{Record, Store};
use crate::classad::STACK_BYTES;
use crate::query::inquiry::{Body, Inquiry, Item, LeftOut};
use crate::query::waiting::Prospect;

const MAX_THREADS: usize = 8;
const SLOTS_WORTH_A_THREAD: usize = 5000;

/// An answer. The ads of a listing are put into words only as they are asked for.
pub struct Items {
    ready: Box<dyn Iterator<Item = Result<Item, String>> + Send>,
    listing: Option<Box<Matches>>,
}

impl Items {
    pub fn next(&mut self, store: &Store) -> Result<Option<Item>, String> {
        match (self.ready.next(), &mut self.listing) {
            (None, Some(listing)) => listing.next(store),
            (item, _) => item.transpose(),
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
        let (inquiry, left_out) = match inquiry {
            Inquiry::Without(left_out, inner) => (&**inner, left_out),
            _ => (inquiry, &LeftOut::default()),
        };
        let ready = match inquiry {
            Inquiry::Totals(totals) => totals::scan(self, totals, left_out, &mut judge)?,
            Inquiry::Fit(fit) => fit::scan(self, fit, left_out, &mut judge)?,
            Inquiry::Roster(areas) => overlaps::roster(self, areas),
            Inquiry::Check(check) => {
                return Ok(Items { ready: Box::new(check::scan(self, check, judge, now)?), listing: None });
            }
            Inquiry::Shares { by_user } => {
                self.shares(*by_user).into_iter().map(|share| Item::unordered(Body::Share(share.into()))).collect()
            }
            Inquiry::Prospects(jobs) => {
                let item = |(job, prospect): (_, Prospect)| Ok(Item::unordered(Body::Prospect(job, prospect.into())));
                return Ok(Items { ready: Box::new(Prospector::new(self).prospects(jobs).map(item)), listing: None });
            }
            Inquiry::Waiting(_) => return Err("the store has no jobs".into()),
            Inquiry::Journal(_)
            | Inquiry::Jobs(_)
            | Inquiry::Changes(_)
            | Inquiry::Marks(_)
            | Inquiry::Verdicts(_)
            | Inquiry::Without(..) => {
                return Err("only a parent may ask that".into());
            }
            Inquiry::Ads(ads) => {
                let (notes, listing) = listing::scan(self, ads, left_out, judge)?;
                return Ok(Items { ready: Box::new(notes.into_iter().map(Ok)), listing: Some(Box::new(listing)) });
            }
        };
        Ok(Items { ready: Box::new(judge.note().into_iter().chain(ready).map(Ok)), listing: None })
    }
}

/// Shares the machines of a large pool among the cores.
fn in_parts<'a, T: Send>(
    all: &'a [Slots],
    judge: &mut Judge,
    work: impl Fn(&'a [Slots], &mut Judge) -> Result<T, String> + Sync,
) -> Result<Vec<T>, String> {
    static THREADS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));
    let threads = (all.iter().map(|slots| slots.len()).sum::<usize>() / SLOTS_WORTH_A_THREAD).clamp(1, *THREADS);
    let mut parts = all.chunks(all.len().div_ceil(threads).max(1));
    let (first, work) = (parts.next().unwrap_or_default(), &work);
    thread::scope(|scope| {
        let start = |part| {
            let mut own = judge.fork();
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || (work(part, &mut own), own))
        };
        let others = parts.map(start).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        let mut outcomes = vec![work(first, judge)?];
        for other in others {
            let (outcome, own) = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            judge.join(own);
            outcomes.push(outcome?);
        }
        Ok(outcomes)
    })
}

/// A scan spends most of its time waiting for memory, so the ads of several machines are fetched at once. That is
/// done only for the slots whose ad `is_read`.
fn machines(all: &[Slots], is_read: impl Fn(&Record) -> bool) -> impl Iterator<Item = &[Arc<Record>]> {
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
            black_box(next().fold(false, |all, slot| all ^ slot.is_dynamic_slot()));
            black_box(next().filter(|slot| is_read(slot)).fold(0, |all, slot| all ^ slot.ad.prefetch()));
        }
        &slots[..]
    })
}
