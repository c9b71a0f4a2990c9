//! The rows of a tally in order, each made when it is read.

use super::Layout;
use super::tally::Tally;
use crate::query::{ReportRow, Rows};

/// By time, then by their keys.
pub fn of(tally: Tally) -> Rows<ReportRow> {
    let mut keys = tally.row_keys();
    // The pool may stand between other keys.
    let [before_pool, of_all] = [tally.keys.pool_at.unwrap_or_default(), usize::MAX].map(|keys| ranks(&tally, keys));
    let rank = |ranks: &[u32], place: u32| ranks.get(place as usize).copied();
    keys.sort_unstable_by_key(|&(step, pool, place)| (step, rank(&before_pool, place), pool, rank(&of_all, place)));

    let Layout { steps, coverage, .. } = &*tally.layout;
    let across_pools = (0..steps.count()).filter(|_| tally.keys.pool_at.is_none());
    let across_pools: Vec<_> = across_pools.map(|step| coverage.of(None, Some(step))).collect();
    Rows::new(keys.len(), move |number| {
        let (key @ (step, pool, place), Layout { steps, coverage, .. }) = (keys[number], &*tally.layout);
        let (step, pool) = (step as usize, pool.map(|pool| pool as usize));
        let mut by: Vec<_> = tally.values_of(place).map(String::from).collect();
        if let Some((at, pool)) = tally.keys.pool_at.zip(pool) {
            by.insert(at, coverage.pools[pool].clone());
        }
        let scope = if pool.is_some() { coverage.of(pool, Some(step)) } else { across_pools[step] };
        ReportRow {
            since: steps.dates[step],
            until: steps.dates[step + 1],
            by,
            delivery: tally.delivery_of(key, scope),
        }
    })
}

/// For each place among the values, its rank by so many of the first keys.
fn ranks(tally: &Tally, keys: usize) -> Vec<u32> {
    let values = |place: u32| tally.values_of(place).take(keys);
    let mut places: Vec<_> = (0..tally.filing.values.len() as u32).collect();
    places.sort_unstable_by(|&a, &b| values(a).cmp(values(b)));
    let mut ranks = vec![0; places.len()];
    for (rank, alike) in (0..).zip(places.chunk_by(|&a, &b| values(a).eq(values(b)))) {
        alike.iter().for_each(|&place| ranks[place as usize] = rank);
    }
    ranks
}
