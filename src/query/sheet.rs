//! The rows of a total, as they are added up.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::FigureValues;
use crate::model::summary::{OTHER, Sums};

/// Further ones are taken together.
const MAX_ROWS: usize = 50_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// One value for each key of the question.
    pub by: Vec<String>,
    pub measures: FigureValues,
    /// None if none were asked for, or no ad is in this row.
    pub sums: Option<Sums>,
}

impl Row {
    pub(super) fn add(&mut self, measures: FigureValues, sums: Option<&Sums>) {
        self.measures += measures;
        if let Some(sums) = sums {
            self.sums.get_or_insert_default().add(sums.ads, &sums.outcomes);
        }
    }
}

#[derive(Default)]
pub struct Sheet {
    rows: Vec<Row>,
    /// The hash of each row's values, and its place.
    places: HashTable<(u64, usize)>,
    seed: RandomState,
}

impl Sheet {
    pub fn row(&mut self, by: &[&str]) -> &mut Row {
        let hash = self.seed.hash_one(by);
        if let Some(&(_, place)) = self.places.find(hash, |&(own, place)| own == hash && self.rows[place].by == by) {
            return &mut self.rows[place];
        } else if self.rows.len() >= MAX_ROWS && by.iter().any(|value| *value != OTHER) {
            return self.row(&vec![OTHER; by.len()]);
        } else if self.rows.len() == self.rows.capacity() {
            // Rows are large, so they are copied seldom, and never when they are many.
            let room = if self.rows.len() < MAX_ROWS / 12 { 8 * self.rows.len() + 1 } else { MAX_ROWS + 1 };
            self.rows.reserve_exact(room - self.rows.len());
        }
        self.places.insert_unique(hash, (hash, self.rows.len()), |(own, _)| *own);
        self.rows.push_mut(Row { by: by.iter().copied().map(String::from).collect(), ..Row::default() })
    }

    /// Sizes such as memory read best in order of value.
    pub fn into_sorted(mut self) -> Vec<Row> {
        fn order(row: &Row) -> impl Iterator<Item = (i64, &str)> {
            row.by.iter().map(|value| (value.parse().unwrap_or(i64::MAX), value.as_str()))
        }
        self.rows.sort_unstable_by(|a, b| order(a).cmp(order(b)));
        self.rows
    }
}
