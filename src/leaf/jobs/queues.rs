//! All the queues that a leaf has read, and what it has been told of their prospects in other pools.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::kind::Wanted;
use super::queue::Queue;
use crate::query::waiting::{MAX_WANTED_NAMES, Verdicts};

const MAX_JUDGING_POOLS: usize = 1024;
/// A supercollector repeats those that still hold.
const LIFE_OF_VERDICTS: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Schedd,
    /// With the number of its poller.
    Listing(u16),
}

#[derive(Clone, Default)]
pub struct Reading {
    /// The last that worked.
    pub queue: Option<Arc<Queue>>,
    /// Why there is none since.
    pub fault: Option<String>,
}

#[derive(Default)]
pub struct JobQueues {
    /// By schedd.
    readings: Mutex<BTreeMap<(String, Source), Reading>>,
    /// The listings that lack jobs which another listing of the same schedd has.
    disputed: Mutex<Vec<(String, Source)>>,
    /// By the pool that has judged.
    verdicts: Mutex<BTreeMap<String, (Instant, Arc<Verdicts>)>>,
    /// It only grows. Queues are read again when it does.
    pub wanted: watch::Sender<Wanted>,
    pub changed: Notify,
}

fn disputed_in(readings: &BTreeMap<(String, Source), Reading>) -> Vec<(String, Source)> {
    let listings = readings.iter().filter(|((_, source), _)| *source != Source::Schedd);
    let listings: Vec<_> = listings.filter_map(|(key, reading)| Some((key, reading.queue.as_ref()?))).collect();
    let mut disputed = Vec::new();
    for of_schedd in listings.chunk_by(|(a, _), (b, _)| a.0 == b.0).filter(|all| all.len() > 1) {
        let is_short = |queue: &Queue| of_schedd.iter().any(|(_, other)| queue.lacks_jobs_of(other));
        disputed.extend(of_schedd.iter().filter(|(_, queue)| is_short(queue)).map(|&(key, _)| key.clone()));
    }
    disputed
}

impl JobQueues {
    pub fn wanted(&self) -> Wanted {
        self.wanted.borrow().clone()
    }

    pub fn want<'a>(&self, names: impl IntoIterator<Item = &'a String>) {
        self.wanted.send_if_modified(|wanted| {
            let before = wanted.len();
            for name in names {
                if wanted.len() < MAX_WANTED_NAMES && !wanted.iter().any(|own| own.eq_ignore_ascii_case(name)) {
                    Arc::make_mut(wanted).insert(name.clone());
                }
            }
            wanted.len() > before
        });
    }

    pub fn put(&self, schedd: &str, outcome: Result<Queue, String>) {
        let mut readings = self.readings.lock();
        let reading = readings.entry((schedd.to_owned(), Source::Schedd)).or_default();
        match outcome {
            Ok(queue) => *reading = Reading { queue: Some(queue.into()), fault: None },
            Err(fault) => reading.fault = Some(fault),
        }
        self.changed.notify_one();
    }

    pub fn remove(&self, schedd: &str) {
        self.readings.lock().remove(&(schedd.to_owned(), Source::Schedd));
        self.changed.notify_one();
    }

    /// Replaces all that one poller has brought.
    pub fn put_listing(&self, poller: u16, queues: BTreeMap<String, Queue>) {
        let (source, mut readings) = (Source::Listing(poller), self.readings.lock());
        readings.retain(|(_, own), _| *own != source);
        let reading = |queue: Queue| Reading { queue: Some(queue.into()), fault: None };
        readings.extend(queues.into_iter().map(|(schedd, queue)| ((schedd, source), reading(queue))));
        *self.disputed.lock() = disputed_in(&readings);
        // Without any queue, it has still brought the slots that others are judged by.
        self.changed.notify_one();
    }

    pub fn fail_listing(&self, poller: u16, fault: &str) {
        for (_, reading) in self.readings.lock().iter_mut().filter(|((_, own), _)| *own == Source::Listing(poller)) {
            reading.fault = Some(fault.to_owned());
            self.changed.notify_one();
        }
    }

    pub fn has_listing(&self, poller: u16) -> bool {
        self.readings.lock().keys().any(|(_, own)| *own == Source::Listing(poller))
    }

    /// One for each schedd: the first that works, or else the first.
    pub fn readings(&self) -> BTreeMap<String, (Source, Reading)> {
        let mut best = BTreeMap::<_, (Source, Reading)>::new();
        for ((schedd, source), reading) in &*self.readings.lock() {
            if best.get(schedd).is_none_or(|(_, known)| known.fault.is_some() && reading.fault.is_none()) {
                best.insert(schedd.clone(), (*source, reading.clone()));
            }
        }
        for (schedd, source) in &*self.disputed.lock() {
            if let Some((_, reading)) = best.get_mut(schedd).filter(|(own, _)| own == source) {
                reading.fault.get_or_insert("two sources list different jobs of it; join them in one".into());
            }
        }
        best
    }

    pub fn hear(&self, verdicts: &Verdicts, now: Instant) {
        self.want(&verdicts.unread);
        let mut all = self.verdicts.lock();
        let before = all.remove(&verdicts.pool);
        if !verdicts.schedds.is_empty() && all.len() < MAX_JUDGING_POOLS {
            all.insert(verdicts.pool.clone(), (now, Arc::new(verdicts.clone())));
        }
        if before.is_none_or(|(_, before)| *before != *verdicts) {
            self.changed.notify_one();
        }
    }

    pub fn verdicts(&self, now: Instant) -> Vec<Arc<Verdicts>> {
        let mut all = self.verdicts.lock();
        all.retain(|_, (heard, _)| now.saturating_duration_since(*heard) < LIFE_OF_VERDICTS);
        all.values().map(|(_, own)| own.clone()).collect()
    }
}
