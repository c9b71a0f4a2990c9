//! Answers inquiries from a snapshot of the store. It holds no lock while it works.

mod check;
mod doubts;
mod listing;
mod totals;

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use self::doubts::Outcomes;
use super::{Record, Store};
use crate::classad::{Attributes, Expr, Limit, Name, Syntax, Value};
use crate::query::inquiry::{Body, Inquiry, Item, POOL_ATTRIBUTE};

/// After this many ads have run into a costly limit, the fault is taken to be the question's.
const MAX_COSTLY_FAILURES: usize = 20;

/// Made as they are asked for.
pub type Items = Box<dyn Iterator<Item = Result<Item, String>> + Send>;

impl Store {
    /// Blocks while it filters. Setting `cancelled` stops it at the next ad.
    pub fn scan(
        &self,
        pool: &str,
        inquiry: &Inquiry,
        cancelled: Arc<AtomicBool>,
        now: Instant,
    ) -> Result<Items, String> {
        let mut judge = Judge {
            pool: (Name::new(POOL_ATTRIBUTE), Expr::string(pool).to_text(Syntax::Old)),
            cancelled,
            limited: 0,
            costly: 0,
            first_limit: None,
            outcomes: Outcomes::default(),
        };
        let items = match inquiry {
            Inquiry::Totals { constraint, by } => totals::scan(self, constraint.as_ref(), by, &mut judge)?,
            Inquiry::Check { rules } => check::scan(self, rules, &mut judge, now)?,
            Inquiry::Ads(ads) => return listing::scan(self, ads, judge),
        };
        Ok(Box::new(judge.note().into_iter().chain(items).map(Ok)))
    }
}

/// An ad with one more attribute, which names its pool.
struct InPool<'a> {
    record: &'a Record,
    pool: &'a (Name, Vec<u8>),
}

impl Attributes for InPool<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        if *name == self.pool.0 { Some(&self.pool.1) } else { self.record.ad.get(name) }
    }

    fn count(&self) -> usize {
        self.record.ad.count()
    }
}

/// Evaluates expressions in ads, and decides when to give up.
struct Judge {
    pool: (Name, Vec<u8>),
    cancelled: Arc<AtomicBool>,
    limited: usize,
    costly: usize,
    first_limit: Option<Limit>,
    outcomes: Outcomes,
}

impl Judge {
    fn value(&mut self, expr: &Expr, record: &Record) -> Result<Value, String> {
        if self.cancelled.load(Relaxed) {
            return Err("the question was withdrawn".into());
        }
        expr.evaluate(&InPool { record, pool: &self.pool }).or_else(|limit| {
            self.limited += 1;
            self.costly += usize::from(limit != Limit::Depth);
            self.first_limit.get_or_insert(limit);
            if self.costly < MAX_COSTLY_FAILURES { Ok(Value::Error) } else { Err(format!("gave up, since {limit}")) }
        })
    }

    /// Whether all of `constraints` are true.
    fn accepts(&mut self, constraints: &[Expr], record: &Record) -> Result<bool, String> {
        for expr in constraints {
            let value = self.value(expr, record)?;
            self.outcomes.add(&value);
            if value.truth() != Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn doubt(&self) -> Option<Item> {
        self.outcomes.doubt().filter(|_| self.first_limit.is_none())
    }

    /// What the asker should know of the evaluations since the last note.
    fn note(&mut self) -> Option<Item> {
        let (limit, times) = (self.first_limit.take()?, std::mem::take(&mut self.limited));
        Some(Item::unordered(Body::Note(format!("evaluation gave error {times} times, since {limit}"))))
    }
}

/// `slots` is a snapshot of the census, in which each machine's slots stand together.
fn machines(slots: &[Arc<Record>]) -> impl Iterator<Item = &[Arc<Record>]> {
    const AHEAD: usize = 64;
    let (mut taken, mut fetched) = (0, 0);
    slots.chunk_by(|a, b| a.machine() == b.machine()).inspect(move |machine| {
        taken += machine.len();
        // A scan spends most of its time waiting for memory, and these waits overlap.
        if taken + AHEAD / 2 > fetched {
            let next = slots.iter().skip(fetched).take(AHEAD);
            black_box(
                next.fold(0, |all, slot| {
                    all ^ slot.ad.prefetch() ^ slot.machine().and_then(<[u8]>::first).unwrap_or(&0)
                }),
            );
            fetched += AHEAD;
        }
    })
}
