//! A made-up past, for the demo.

use super::samples::{add, pool_id};
use super::sums::SampleSums;
use super::{History, HistoryError};
use crate::model::calendar::MINUTE;
use crate::query::FigureValues;
use crate::top::books::ALL_POOLS;

impl History {
    /// Replaces all samples, for the `length` up to `now`, with what `past` says of each pool and time.
    pub fn invent(
        &mut self,
        now: i64,
        length: i64,
        pools: &[&str],
        past: impl Fn(usize, i64) -> FigureValues,
    ) -> Result<(), HistoryError> {
        let tiers = self.sample_tiers();
        let change = self.database.transaction()?;
        let start = now - length;
        change.execute_batch("DELETE FROM samples; DELETE FROM recent")?;
        let ids: Vec<_> =
            pools.iter().chain(&[ALL_POOLS]).map(|name| pool_id(&change, name, start)).collect::<Result<_, _>>()?;
        for (step, horizon) in tiers.horizons(now) {
            let rows = std::iter::successors(Some(tiers.row(step, start.max(horizon))), |[_, end]| {
                Some(tiers.row(step, *end))
            });
            for [time, end] in rows.take_while(|[time, _]| *time <= now) {
                let mut total = FigureValues::default();
                let minutes = (end.min(now + MINUTE) - time) / MINUTE;
                for (index, &pool) in ids.iter().enumerate() {
                    let measures = if index < pools.len() {
                        past(index, now.min(time + step / 2))
                    } else {
                        total.across_pools(pools.len())
                    };
                    total += measures;
                    add(&change, pool, step, time, &SampleSums::of(measures, true).times(minutes))?;
                }
            }
        }
        Ok(change.commit()?)
    }
}
