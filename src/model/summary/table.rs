//! Tables of sums by keys. A leaf caps them and sends them whole, and every tier adds them up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use smallvec::SmallVec;

/// Rows with one key are added together.
pub fn summed<K: Ord, V: AddAssign + Default>(rows: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut table = BTreeMap::<K, V>::new();
    rows.into_iter().for_each(|(key, value)| *table.entry(key).or_default() += value);
    table
}

/// Rows with one key, which stand side by side, become one.
pub fn join_alike<K: PartialEq, V: AddAssign + Copy>(rows: &mut Vec<(K, V)>) {
    rows.dedup_by(|(key, value), (earlier, sum)| {
        if key == earlier {
            *sum += *value;
        }
        key == earlier
    });
}

/// Keeps the largest rows, and adds the rest to the row `other`.
pub fn fold<K: Ord + Clone, V: AddAssign + Default>(
    table: &mut BTreeMap<K, V>,
    most: usize,
    other: K,
    size: fn(&V) -> u64,
) {
    if table.len() > most {
        coarsen(table, most - 1, |_| other.clone(), size);
    }
}

/// Gives all but the `kept` largest rows a key that says less.
pub fn coarsen<K: Ord, V: AddAssign + Default>(
    table: &mut BTreeMap<K, V>,
    kept: usize,
    coarser: impl Fn(&K) -> K,
    size: fn(&V) -> u64,
) {
    let mut ranked: Vec<_> = std::mem::take(table).into_iter().collect();
    ranked.sort_by_cached_key(|(_, value)| Reverse(size(value)));
    let rest = ranked.split_off(kept.min(ranked.len()));
    *table = ranked.into_iter().collect();
    rest.into_iter().for_each(|(key, value)| *table.entry(coarser(&key)).or_default() += value);
}

/// Takes what is over `most` from the largest amounts, and returns what they then add up to.
pub fn trim<'a>(amounts: impl IntoIterator<Item = &'a mut u64>, most: u64) -> u64 {
    let mut amounts: SmallVec<[_; 8]> = amounts.into_iter().collect();
    let sum = amounts.iter().fold(0_u64, |sum, amount| sum.saturating_add(**amount));
    let mut excess = sum.saturating_sub(most);
    if excess > 0 {
        amounts.sort_by_key(|amount| Reverse(**amount));
        for amount in amounts {
            let taken = excess.min(*amount);
            (*amount, excess) = (*amount - taken, excess - taken);
        }
    }
    sum.min(most)
}
