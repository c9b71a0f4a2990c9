//! Notices that a polled collector has restarted. It has then lost its ads, and would pass for a smaller pool.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::classad::{Name, attribute_value};
use crate::leaf::store::{Poll, Record};

/// A listing further than this from our own clock is a saved one, and no collector is refilling behind it.
const CURRENT_SECONDS: i64 = 60 * 60;
/// The daemons of a host start within this time of each other.
const START_UP_SECONDS: i64 = 60;
/// A start is worked out from two rounded times.
const ROUNDING_SECONDS: i64 = 5;
/// How many ads are looked at for the time of a listing.
const SAMPLE: usize = 1000;

const RESTARTED: &str = "its collector has restarted, and not all machines are back; the others count as they were";
const UNSEEN: &str = "most machines have gone at once, and without a Collector ad that may be a restart; they count as \
                      they were (use condor_status -any)";
const OTHER_IS_YOUNG: &str =
    "the collector that answers now has started lately, and lacks machines; they count as they were";
const YOUNG: &str = "its collector has just started, and may not have all machines yet";

#[derive(Default)]
pub struct RestartWatch {
    /// The source is known to ask a collector, even if it brings no Collector ad.
    asks_collector: bool,
    refill_time: Duration,
    /// The last poll as it was counted, if it came from a collector.
    last: Vec<Arc<Record>>,
    /// When that collector started, by its own clock.
    start: Option<i64>,
    refill: Option<(Instant, &'static str)>,
    /// The leaf has seen nothing from before the collector's start, so it cannot know what is lacking.
    is_cold: bool,
    is_first: bool,
    has_had_slots: bool,
    /// Which of the pool's collectors has answered, and whether the one before was another.
    collector: usize,
    is_other: bool,
}

impl RestartWatch {
    /// Unless it is `wary`, the first poll is believed whatever the collector's age.
    pub fn new(asks_collector: bool, refill_time: Duration, wary: bool) -> Self {
        Self { asks_collector, refill_time, is_cold: wary, is_first: true, ..Self::default() }
    }

    /// Comes before each review.
    pub fn note_collector(&mut self, number: usize) {
        self.is_other = std::mem::replace(&mut self.collector, number) != number;
    }

    /// Adds to `poll` what a restart has lost, and says why if it is not yet whole.
    pub fn review(&mut self, poll: &mut Poll, now: Instant, unix_time: i64) -> Option<&'static str> {
        let collector = sighting(poll.records()).filter(|seen| self.asks_collector || seen.is_current(unix_time));
        let periodic = |records: &[Arc<Record>]| records.iter().filter(|record| record.is_periodic()).count();
        self.refill.take_if(|(until, _)| now >= *until);
        match collector {
            Some(seen) if self.start.is_none_or(|start| start.abs_diff(seen.start) > ROUNDING_SECONDS as u64) => {
                self.refill = self
                    .refill_time
                    .checked_sub(seen.age())
                    .map(|left| (now + left, if self.is_other { OTHER_IS_YOUNG } else { RESTARTED }));
                self.is_cold &= !self.has_had_slots;
            }
            None if (self.is_cold || self.refill.is_none()) && 2 * periodic(poll.records()) < periodic(&self.last) => {
                (self.refill, self.is_cold) = (Some((now + self.refill_time, UNSEEN)), false);
            }
            _ => {}
        }
        // In its first second a collector has no ad at all, not even its own. The next poll will tell.
        if std::mem::take(&mut self.is_first) && self.is_cold && self.asks_collector && poll.records().is_empty() {
            return Some(YOUNG);
        }
        self.start = collector.map(|seen| seen.start);
        self.is_cold &= self.refill.is_some();

        self.has_had_slots |= poll.records().iter().any(|record| record.machine().is_some());
        let doubt = if self.is_cold {
            // In a pool that is new all daemons are as young as the collector, and report at once.
            let is_older = |record: &Arc<Record>| self.start.is_some_and(|start| has_outlived(record, start));
            (!self.has_had_slots || poll.records().iter().any(is_older)).then_some(YOUNG)
        } else {
            self.refill = self.refill.filter(|_| self.carry_over(poll));
            self.refill.map(|(_, cause)| cause)
        };
        let is_watched = self.asks_collector || collector.is_some() || self.refill.is_some();
        self.last = if is_watched { poll.records().to_vec() } else { Vec::new() };
        doubt
    }

    /// Returns whether any machine or queue is lacking. If none is, the other ads that are lacking have really gone.
    fn carry_over(&self, poll: &mut Poll) -> bool {
        let present: HashSet<_> = poll.records().iter().map(|record| &record.key).collect();
        let lacking: Vec<_> = self.last.iter().filter(|record| !present.contains(&record.key)).cloned().collect();
        let is_short = lacking.iter().any(|record| record.is_periodic());
        if is_short {
            poll.carry_over(lacking);
        }
        is_short
    }
}

/// Both in seconds since 1970, by the collector's clock.
#[derive(Clone, Copy)]
struct Sighting {
    start: i64,
    time: i64,
}

impl Sighting {
    fn age(self) -> Duration {
        Duration::from_secs(self.time.saturating_sub(self.start).max(0) as u64)
    }

    fn is_current(self, unix_time: i64) -> bool {
        self.time.abs_diff(unix_time) < CURRENT_SECONDS as u64
    }
}

fn number(record: &Record, attribute: &str) -> Option<i64> {
    attribute_value(&record.ad, &Name::new(attribute)).number().map(|number| number as i64)
}

/// A collector's own ad has no `DaemonStartTime`; those that other collectors send it have.
fn sighting(records: &[Arc<Record>]) -> Option<Sighting> {
    let collectors = records.iter().filter(|record| record.key.my_type() == b"collector");
    let start_of = |record: &Arc<Record>| match number(record, "DaemonStartTime") {
        Some(start) => Some((false, start)),
        None => Some((true, number(record, "MonitorSelfTime")?.saturating_sub(number(record, "MonitorSelfAge")?))),
    };
    let (_, start) = collectors.clone().filter_map(start_of).max()?;
    let heard = collectors.chain(records.iter().take(SAMPLE)).filter_map(|record| number(record, "LastHeardFrom"));
    Some(Sighting { start, time: heard.max()? })
}

/// Whether a daemon that reports now had been reporting before the collector started.
fn has_outlived(record: &Record, start: i64) -> bool {
    let before = start.saturating_sub(START_UP_SECONDS);
    let unseen_updates =
        || Some(number(record, "UpdateSequenceNumber")?.saturating_sub(number(record, "UpdatesTotal")?));
    number(record, "DaemonStartTime").is_some_and(|own| own < before)
        && number(record, "MyCurrentTime") >= Some(before)
        && unseen_updates() > Some(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classad::AdText;
    use crate::leaf::store::{Store, StoreConfig};

    const EPOCH: i64 = 1_000_000;

    /// Each poll is its time, the start of its collector if it has such an ad, and the numbers of its machines.
    /// Gives how many machines count after each, and why they are in doubt.
    fn play(mut watch: RestartWatch, polls: &[(i64, Option<i64>, &[u8])]) -> Vec<(u64, Option<&'static str>)> {
        let start = Instant::now();
        let store = Store::new(StoreConfig::default(), start);
        let outcome = |&(seconds, started, machines): &(i64, Option<i64>, &[u8])| {
            let (now, time) = (start + Duration::from_secs(seconds as u64), EPOCH + seconds);
            let collector = started.map(|started| {
                format!(
                    r#"MyType = "Collector"; Name = "cm"; MonitorSelfTime = {time}; MonitorSelfAge = {}"#,
                    seconds - started
                )
            });
            // Machine 9 has only just started.
            let slots = machines.iter().map(|&number| {
                let started = if number == 9 { time } else { 0 };
                let history = format!("DaemonStartTime = {started}; UpdateSequenceNumber = 50; UpdatesTotal = 1");
                format!(r#"MyType = "Machine"; Name = "m{number}"; MyCurrentTime = {time}; {history}"#)
            });
            let mut poll = store.begin_poll(0, now);
            for text in collector.into_iter().chain(slots) {
                let ad = AdText::from_lines(format!("{text}; LastHeardFrom = {time}").split(';')).unwrap();
                store.stage(&mut poll, &ad).unwrap();
            }
            let doubt = watch.review(&mut poll, now, time);
            store.commit(0, poll);
            (store.summary().total().machines, doubt)
        };
        polls.iter().map(outcome).collect()
    }

    fn watch(asks_collector: bool) -> RestartWatch {
        RestartWatch::new(asks_collector, Duration::from_secs(600), true)
    }

    #[test]
    fn lost_machines_stand_until_they_are_back() {
        let polls: [(_, _, &[u8]); 5] = [
            (0, Some(-9999), &[1, 2]),
            (60, None, &[]),
            (120, Some(60), &[1]),
            (180, Some(60), &[1, 2]),
            (240, Some(60), &[]),
        ];
        assert_eq!(
            play(watch(false), &polls),
            [(2, None), (2, Some(UNSEEN)), (2, Some(RESTARTED)), (2, None), (0, None)]
        );
    }

    #[test]
    fn a_machine_that_does_not_come_back_goes_with_the_time_for_refilling() {
        let polls: [(_, _, &[u8]); 4] =
            [(0, Some(-9999), &[1, 2]), (60, Some(50), &[]), (649, Some(51), &[1]), (650, Some(50), &[1])];
        assert_eq!(play(watch(true), &polls), [(2, None), (2, Some(RESTARTED)), (2, Some(RESTARTED)), (1, None)]);
    }

    #[test]
    fn a_new_leaf_doubts_a_young_collector_unless_the_pool_is_as_young() {
        let old_pool: [(_, _, &[u8]); 3] = [(0, Some(0), &[]), (300, Some(0), &[1]), (600, Some(0), &[1, 2])];
        assert_eq!(play(watch(true), &old_pool), [(0, Some(YOUNG)), (1, Some(YOUNG)), (2, None)]);
        let new_pool: [(_, _, &[u8]); 3] = [(0, Some(0), &[]), (5, Some(0), &[9]), (10, Some(0), &[])];
        assert_eq!(play(watch(true), &new_pool), [(0, Some(YOUNG)), (1, None), (0, None)]);
    }

    #[test]
    fn a_listing_that_is_of_no_collector_is_believed() {
        assert_eq!(play(watch(false), &[(0, None, &[1, 2]), (60, None, &[])]), [(2, None), (0, None)]);
    }
}
