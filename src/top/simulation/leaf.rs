//! The host of a simulated leaf, and the leaf's real parts on it. Times are in true seconds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::Registry;

use super::disk::MemoryDisk;
use super::pool::ROUND;
use super::world::START_MS;
use crate::federation::{LeafReport, Route};
use crate::leaf::source::SourcesConfig;
use crate::leaf::state::{AdsWriter, HoursWriter, Moment, Saver, Start, resume};
use crate::leaf::store::StoreConfig;
use crate::leaf::{Observer, ObserverConfig};
use crate::model::summary::Shard;
use crate::query::LeafInfo;

/// With this lifetime, breaks of up to two rounds are covered.
const AD_LIFETIME: Duration = Duration::from_secs(5 * ROUND as u64);

pub struct LeafHost {
    pub pool: usize,
    pub disk: MemoryDisk,
    pub run: Option<Run>,
    pub clock_error: i64,
    pub down_until: i64,
    pub frozen_until: i64,
    pub cut_until: i64,
    pub disk_full_until: i64,
    /// All that it was told up to then is on its disk.
    pub saved: i64,
    /// When it last looked at its pool, and when it last came back.
    pub looked: i64,
    pub came_back: i64,
    epoch: Instant,
    /// For how long its steady clock has stood still.
    slept: i64,
}

pub struct Run {
    pub instance: u64,
    pub observer: Arc<Observer>,
    pub route: Option<Route>,
    savers: (Saver<AdsWriter>, Saver<HoursWriter>),
    sequence: u64,
}

impl LeafHost {
    pub fn new(pool: usize, now: i64) -> Self {
        Self {
            pool,
            disk: MemoryDisk::default(),
            run: None,
            clock_error: 0,
            down_until: now,
            frozen_until: now,
            cut_until: now,
            disk_full_until: now,
            saved: now,
            looked: now,
            came_back: now,
            epoch: Instant::now(),
            slept: 0,
        }
    }

    pub fn moment(&self, now: i64) -> Moment {
        let instant = self.epoch + Duration::from_secs((10_000 + now - self.slept) as u64);
        Moment { instant, wall: START_MS + 1000 * (now + self.clock_error) }
    }

    /// It has been up for long enough that another brief break will not join the last.
    pub fn is_settled(&self, now: i64) -> bool {
        self.run.is_some() && now >= self.frozen_until && now > self.came_back + ROUND
    }

    /// As a virtual machine that is paused.
    pub fn suspend(&mut self, now: i64, seconds: i64) {
        if now >= self.frozen_until {
            self.frozen_until = now + seconds;
            self.slept += seconds;
        }
    }

    pub fn start(&mut self, instance: u64, now: i64) {
        let sources = SourcesConfig {
            origins: Vec::new(),
            listens_to_condor: true,
            shard: Shard::WHOLE,
            store: StoreConfig { ad_lifetime: AD_LIFETIME, ..StoreConfig::default() },
            warmup: Some(Duration::from_secs(ROUND as u64 + 4)),
            silent_after: None,
        };
        let config = ObserverConfig { parents: 1, withholds_users: false, batch_window: Duration::from_secs(1) };
        let (start, moment) = (Start { sources, config, instance, settings: String::new() }, self.moment(now));
        let resumed = resume(&self.disk, start, &Registry::new(), &|| moment).unwrap();
        assert_eq!(resumed.faults, [""; 0], "neither a kill nor a full disk is damage");
        let (ads, hours) = resumed.writers.unwrap();
        let savers = (Saver::new(ads.with_small_segments()), Saver::new(hours));
        self.run = Some(Run { instance, observer: resumed.observer, route: None, savers, sequence: 0 });
    }

    pub fn look(&mut self, now: i64) {
        let (instant, Some(run)) = (self.moment(now).instant, &self.run) else { return };
        run.observer.sources.expire(instant);
        run.observer.observe(true, || instant);
        self.looked = now;
    }

    pub fn save(&mut self, now: i64, is_last: bool) {
        self.disk.0.lock().is_full = now < self.disk_full_until;
        let (moment, Some(Run { savers: (ads, hours), .. })) = (self.moment(now), &mut self.run) else { return };
        ads.save(&self.disk, is_last, &|| moment);
        hours.save(&self.disk, is_last, &|| moment);
        if ads.trouble().or(hours.trouble()).is_none() {
            self.saved = self.looked;
        }
    }
}

impl Run {
    pub fn report(&mut self, pool: String) -> LeafReport {
        let (seen, resumption) = (self.observer.latest(), self.observer.resumption);
        self.sequence += 1;
        LeafReport {
            pool,
            shard: Shard::WHOLE,
            instance: self.instance,
            sequence: self.sequence,
            leaf: Arc::new(LeafInfo {
                sources: seen.sources,
                mark: self.observer.mark(),
                resumption,
                ..LeafInfo::default()
            }),
            summary_version: seen.summary_version,
            summary: Some(seen.shared),
            age: Duration::ZERO,
            connected: true,
            via: Vec::new(),
        }
    }
}
