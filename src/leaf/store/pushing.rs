//! Ads that come and go one at a time: updates, merges, invalidations and expiry.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::versions::{Tenure, Tick, Versions};
use super::view::Wanted;
use super::{AdKey, FeedId, MAX_FEEDS, Record, Store, counting};
use crate::classad::{AdText, Expr, Flaw, Limit};

/// How and when a pushed ad came.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub feed: FeedId,
    pub time: Instant,
}

/// What a feed learns from an ad that was taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kept {
    pub is_slot: bool,
    /// The lifetime of an ad that should come again within it.
    pub due_within: Option<Duration>,
}

impl Store {
    /// Takes a pushed ad, to be kept for its lifetime.
    pub fn update(&self, ad: &AdText, arrival: Arrival) -> Result<Kept, Flaw> {
        let record = self.prepare(ad, self.ad_count() < self.config.max_ads, arrival.time)?;
        if !self.keeps(&record) {
            self.invalidate(&record.key);
            return Ok(Kept::default());
        }
        Ok(self.ads.edit(&record.key.clone(), |versions| self.hold(versions, record, arrival)))
    }

    /// Lays `changes` over the ad of their name. None if there is no such ad.
    pub fn merge(&self, changes: &AdText, arrival: Arrival) -> Result<Option<Kept>, Flaw> {
        let key = AdKey::of(changes)?;
        // If the ad changes while we work, we start again from its new version, so that no update is undone.
        while let Some(held) = self.get(&key) {
            let merged = AdText::from_lines(held.ad.lines().chain(changes.lines().map(Vec::from)))?;
            let record = self.prepare(&merged, true, arrival.time)?;
            if !self.keeps(&record) {
                return Ok(self.invalidate(&key).then(Kept::default));
            }
            let hold_if_unchanged = |versions: &mut Versions| {
                let is_unchanged = versions.current().is_some_and(|current| Arc::ptr_eq(current, &held));
                is_unchanged.then(|| self.hold(versions, record, arrival))
            };
            if let Some(kept) = self.ads.edit(&key, hold_if_unchanged) {
                return Ok(Some(kept));
            }
        }
        Ok(None)
    }

    pub(super) fn hold(&self, versions: &mut Versions, record: Arc<Record>, Arrival { feed, time }: Arrival) -> Kept {
        let (arrived, lifetime) = (self.tick(time), counting::lifetime(&record.ad));
        let kept = Kept {
            is_slot: record.machine().is_some(),
            due_within: record.is_periodic().then(|| self.lifetime(lifetime)),
        };
        self.apply(versions.put(Tenure::Pushed { feed, arrived, lifetime }, record));
        if let Some((_, held)) = versions.pushed_tenure() {
            self.log.note(&held.key, versions);
        }
        let (expiry, next_expiry) = (self.expiry(arrived, lifetime), &self.next_expiry[usize::from(feed)]);
        if expiry < next_expiry.load(Relaxed) {
            next_expiry.fetch_min(expiry, Relaxed);
        }
        kept
    }

    /// Whether the pushed version of this ad arrived after `time`.
    pub fn has_later(&self, key: &AdKey, time: Instant) -> bool {
        self.ads.read(key, |versions| versions.pushed().map(|(_, at, _)| at)) > Some(self.tick(time))
    }

    /// How many periodic ads `feed` has not sent again since `time`. It stops counting at `enough`.
    pub fn overdue(&self, feed: FeedId, time: Instant, enough: usize) -> usize {
        let time = self.tick(time);
        let is_overdue = |(from, at, record): (_, _, &Record)| from == feed && at <= time && record.is_periodic();
        self.ads.count(|versions| versions.pushed().is_some_and(is_overdue), enough)
    }

    /// Returns whether there was such an ad.
    pub fn invalidate(&self, key: &AdKey) -> bool {
        self.ads.edit(key, |versions| {
            let was_held = versions.current().is_some();
            self.retain(versions, |_| false);
            was_held
        })
    }

    /// Returns whether there was any such ad.
    pub fn invalidate_where(&self, my_type: &str, condition: &Expr) -> bool {
        let mut found = false;
        let view = self.view(Wanted::ALL);
        for record in view.records().filter(|record| record.key.my_type().eq_ignore_ascii_case(my_type.as_bytes())) {
            match condition.evaluate(&record.ad) {
                Ok(value) if value.truth() == Some(true) => found |= self.invalidate(&record.key),
                Ok(_) | Err(Limit::Depth) => {}
                // It would be as costly for every other ad.
                Err(_) => break,
            }
        }
        found
    }

    /// Drops the ads whose time is up, but for those of the `spared` feeds. Returns whether there may have been any.
    pub fn expire(&self, now: Instant, spared: &[FeedId]) -> bool {
        let now = self.tick(now);
        let mut feeds = (0..).zip(&self.next_expiry);
        if !feeds.any(|(feed, next)| next.load(Relaxed) <= now && !spared.contains(&feed)) {
            return false;
        }
        // A poll that is being put in takes long, and the next look comes soon.
        let Some(_alone) = self.polls.try_lock() else { return false };
        // Updates go on meanwhile, and may bring these times forward.
        self.next_expiry.iter().for_each(|next| next.store(Tick::MAX, Relaxed));
        let mut next_expiry = [Tick::MAX; MAX_FEEDS];
        self.sweep(|tenure| {
            let Tenure::Pushed { feed, arrived, lifetime } = tenure else { return true };
            let (expiry, next) = (self.expiry(arrived, lifetime), &mut next_expiry[usize::from(feed)]);
            let stays = expiry > now || spared.contains(&feed);
            if stays {
                *next = expiry.min(*next);
            }
            stays
        });
        self.next_expiry.iter().zip(next_expiry).for_each(|(next, expiry)| _ = next.fetch_min(expiry, Relaxed));
        true
    }

    fn lifetime(&self, own: Option<NonZeroU32>) -> Duration {
        own.map_or(self.config.ad_lifetime, |seconds| Duration::from_secs(seconds.get().into()))
    }

    fn expiry(&self, arrived: Tick, own_lifetime: Option<NonZeroU32>) -> Tick {
        arrived.saturating_add(self.lifetime(own_lifetime).as_millis().try_into().unwrap_or(Tick::MAX))
    }
}
