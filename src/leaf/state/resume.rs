//! Starts a leaf from what its last run has left, as far as that can be trusted.

use std::sync::Arc;
use std::time::Duration;

use prometheus::Registry;

use super::ads::{self, AdsWriter, SavedAds};
use super::directory::digest;
use super::format::{MAX_TIME, Stamp};
use super::hours::{self, HoursWriter, SavedHours};
use super::segments::ReadError;
use super::{Disk, Moment};
use crate::leaf::journal_writer::JournalWriter;
use crate::leaf::source::{Sources, SourcesConfig};
use crate::leaf::store::Store;
use crate::leaf::{Observer, ObserverConfig};
use crate::model::journal::{Journal, LONGEST_PAUSE_MS, Resumption, withhold_users};

/// A wall clock that is further behind its last reading says nothing of how long the break was.
const CLOCK_SLACK_MS: i64 = 5000;

pub struct Start {
    pub sources: SourcesConfig,
    pub config: ObserverConfig,
    pub instance: u64,
    /// Those that decide which ads the leaf has. Ads that were kept under others are not taken up.
    pub settings: String,
}

pub struct Resumed {
    pub observer: Arc<Observer>,
    /// None if the state is from a newer version.
    pub writers: Option<(AdsWriter, HoursWriter)>,
    /// There may be a sound state that could not be read.
    pub is_unread: bool,
    /// What was wrong with the state.
    pub faults: Vec<String>,
    /// How long no leaf ran, if one did before; and how many ads were taken up.
    pub away: Option<Duration>,
    pub ads: usize,
}

pub fn resume(
    disk: &dyn Disk,
    start: Start,
    registry: &Registry,
    clock: &dyn Fn() -> Moment,
) -> prometheus::Result<Resumed> {
    let Start { sources, config, instance, settings } = start;
    let mut store = Store::new(sources.store.clone(), clock().instant);
    let (settings, mut faults) = (digest(&settings), Vec::new());
    let (hours, ads) = (hours::load(disk, &mut faults), ads::load(disk, &store, &mut faults));
    let is_unread = hours.is_err() || faults.iter().any(|fault| matches!(fault, ReadError::Failed(..)));
    // If the directory cannot even be listed, the first save says so.
    let (mut hours, mut ads) = (hours.ok().flatten(), ads.ok().flatten());
    let is_newer = faults.iter().any(|fault| matches!(fault, ReadError::Newer(_)));
    if is_newer {
        (hours, ads) = (None, None);
    }

    let now = clock();
    let stamps = [hours.as_ref().map(|hours| hours.last.stamp), ads.as_ref().map(|ads| ads.mark.stamp)];
    let last = stamps.into_iter().flatten().max_by_key(|stamp| stamp.time);
    let away_ms = last.map(|last| now.wall.saturating_sub(last.wall)).filter(|&away| away >= -CLOCK_SLACK_MS);
    let away_ms = away_ms.map(|away| (away.max(0) as u64).min(MAX_TIME));
    let horizon = hours.as_ref().map_or(0, |hours| hours.last.horizon());
    let time = last.map_or(0, |last| (last.time + away_ms.unwrap_or_default()).max(horizon) + 1);
    store.set_clock(time as i64, now.instant);
    let mut sources = Sources::around(store, sources, registry, now.instant)?;

    let is_trusted = |stamp: Stamp| stamp.settings == settings && away_ms.is_some();
    let had_feeds = ads.as_ref().is_none_or(|ads| !ads.mark.feeds.is_empty());
    let follows =
        ads.filter(|ads| is_trusted(ads.mark.stamp)).and_then(|ads| take_up_ads(ads, &mut sources, time, now));
    let ad_count = sources.intake.store.ad_count();
    // Without its ads, a leaf has to warm up, and that is no short break.
    let lacks_ads = sources.is_pushed() && had_feeds && follows.is_none();

    let resumed = hours.map(|SavedHours { last, mut frames, readers, mut watch }| {
        let stopped = last.horizon.unwrap_or(last.stamp.time);
        let delay = (is_trusted(last.stamp) && !lacks_ads).then_some(last.delay);
        let resumption = Resumption {
            origin: last.origin,
            previous: last.instance,
            stopped,
            resumed: time,
            last_change: last.last_change,
        };
        let knows_pool = last.is_whole && last.stamp.settings == settings;
        if !knows_pool {
            (watch.machines, watch.daemons, watch.watching_since) = Default::default();
        }
        let is_brief = delay.is_some_and(|delay| time <= last.stamp.time + delay.max(LONGEST_PAUSE_MS));
        sources.intake.store.restore_watch(watch, is_brief);
        if config.withholds_users && !last.withholds_users {
            withhold_users(&mut frames);
        }
        let journal =
            last.horizon.map(|horizon| Journal::resume(config.parents.max(1), frames, readers, horizon, time));
        (resumption, journal.map(|journal| JournalWriter::resume(journal, delay, time)))
    });

    let sources = Arc::new(sources);
    let observer = Arc::new(Observer::new(sources.clone(), config, resumed, clock().instant));
    let writers =
        || (AdsWriter::new(sources, settings, follows), HoursWriter::new(observer.clone(), instance, settings));
    Ok(Resumed {
        writers: (!is_newer).then(writers),
        observer,
        is_unread,
        faults: faults.iter().map(ToString::to_string).collect(),
        away: away_ms.map(Duration::from_millis),
        ads: ad_count,
    })
}

/// Returns the time of their mark, unless they are too old to be of use.
fn take_up_ads(SavedAds { replay, mark }: SavedAds, sources: &mut Sources, time: u64, now: Moment) -> Option<u64> {
    let store = &sources.intake.store;
    let feeds = mark.feeds.iter().map(|feed| feed.read(store)).collect::<Option<Vec<_>>>()?;
    let (away, since) = (Duration::from_millis(time - mark.stamp.time), store.instant(mark.since.min(time) as i64));
    sources.restore_feeds(feeds, away, mark.is_warm, since, now.instant).then_some(())?;
    sources.intake.store.restore(replay, now.instant);
    Some(mark.stamp.time)
}
