//! What a collector says of itself: enough to know that no ad has changed without a new stamp.

use std::ops::ControlFlow;
use std::time::Instant;

use super::Collector;
use crate::cedar::Fault;
use crate::cedar::client::Query;
use crate::classad::{AdText, plain_integer};

/// A merge changes neither the time nor the count of updates in its ad, so only this shows it.
const MERGES: &str = "DCCommand_MERGE_STARTD_AD";
const TIME: &str = "StatsLastUpdateTime";
const AGE: &str = "StatsLifetime";
/// A forwarded ad has the time at which another collector got it.
const SLACK_SECONDS: i64 = 1;
/// The collector's clock may be slower than ours by this share.
const DRIFT: f64 = 0.001;

#[derive(Clone, Copy)]
pub struct Gauges {
    started: i64,
    merges: i64,
    /// That of its last update, by its own clock.
    time: i64,
    /// The least that its clock can have read at `asked`. Where nothing is updated, that is later than `time`.
    least_time: f64,
    asked: Instant,
}

impl Gauges {
    /// None if the collector does not give them.
    pub async fn read(collector: &impl Collector, last: Option<&Self>, now: Instant) -> Result<Option<Self>, Fault> {
        // Its own ad has no `DaemonStartTime`; those that other collectors send it have.
        let query = Query::of_collectors("DaemonStartTime =?= undefined")
            .with("STATISTICS_TO_PUBLISH", r#""DC:2""#)
            .with("Projection", &format!(r#""{MERGES} {TIME} {AGE}""#));
        let (mut found, mut count) = (None, 0);
        collector
            .ask(&query, |ad| {
                if let Some(gauges) = ad.ok().and_then(|ad| Self::of(ad, now)) {
                    (found, count) = (Some(gauges), count + 1);
                }
                ControlFlow::Continue(())
            })
            .await?;
        Ok(found.filter(|_| count == 1).map(|gauges| last.map_or(gauges, |last| gauges.knowing(last))))
    }

    fn of(ad: &AdText, asked: Instant) -> Option<Self> {
        let [merges, time, age] = [MERGES, TIME, AGE].map(|name| ad.get(name).and_then(plain_integer));
        let time = time?;
        Some(Self { started: time - age?, merges: merges?, time, least_time: time as f64, asked })
    }

    fn knowing(self, last: &Self) -> Self {
        if (self.started, self.time) != (last.started, last.time) {
            return self;
        }
        let passed = self.asked.saturating_duration_since(last.asked).as_secs_f64();
        Self { least_time: last.least_time + passed * (1.0 - DRIFT), ..self }
    }

    /// Without what was concluded from earlier ones.
    pub fn as_read(self) -> Self {
        Self { least_time: self.time as f64, ..self }
    }

    /// Whether every change since then has left its mark in a stamp.
    pub fn go_on_from(&self, last: &Self) -> bool {
        (self.started, self.merges) == (last.started, last.merges) && self.time >= last.time
    }

    /// No later change gets an earlier time.
    pub fn settled_before(&self) -> i64 {
        self.least_time as i64 - SLACK_SECONDS
    }
}
