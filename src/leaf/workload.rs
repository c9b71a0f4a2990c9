//! The levels of a leaf's journal that its summary does not have: what is really at work, and the models of GPUs.

use std::collections::BTreeMap;

use super::store::Store;
use crate::model::journal::{Book, Business, Busy, Level, Levels, PackedBooks, Subject};
use crate::model::summary::table::summed;
use crate::model::summary::{Resources, Summary, Tags, without_user};

/// Use drifts in every update. A smaller change, as a share of what is measured, is not worth a place in the journal.
const NOTABLE_CHANGE: f64 = 0.02;

#[derive(Default)]
pub struct Workload {
    withholds_users: bool,
    /// Thousands of small rows would each keep a page of memory alive.
    business: PackedBooks,
    /// The claims that the models are of.
    gpu_claims: Vec<(Tags, u64)>,
    gpu_models: BTreeMap<Tags, u64>,
    /// It grows with each change.
    pub version: u64,
}

fn is_near(book: Book, ours: Level, theirs: Level) -> bool {
    let [ours, theirs] = [ours, theirs].map(|level| Business::of(book, level, 1.0));
    let is_near =
        |(a, b): (Busy, Busy)| a.measured == b.measured && (a.at_work - b.at_work).abs() <= NOTABLE_CHANGE * a.measured;
    ours.0.into_iter().zip(theirs.0).all(is_near)
}

impl Workload {
    pub fn new(withholds_users: bool) -> Self {
        Self { withholds_users, ..Self::default() }
    }

    fn as_shared<V: std::ops::AddAssign + Default>(&self, rows: BTreeMap<Tags, V>) -> BTreeMap<Tags, V> {
        if self.withholds_users { summed(rows.into_iter().map(|(tags, own)| (without_user(&tags), own))) } else { rows }
    }

    pub fn take_business(&mut self, found: BTreeMap<Tags, Business>) {
        let rows = |(tags, own): (Tags, Business)| own.levels().map(|(book, level)| ((book, tags.clone()), level));
        let mut found: Levels =
            self.as_shared(found).into_iter().flat_map(rows).filter(|(_, level)| *level != Level::default()).collect();
        for (subject, last) in self.business[Book::Busy].unpack().chain(self.business[Book::GpuUse].unpack()) {
            if let Some(level) = found.get_mut(&subject).filter(|level| is_near(subject.0, last, **level)) {
                *level = last;
            }
        }
        let found = PackedBooks::new(&found);
        self.version += u64::from(found != self.business);
        self.business = found;
    }

    /// Looks at the machines only if GPUs have changed hands, or if `is_due`.
    pub fn follow_gpus(&mut self, summary: &Summary, store: &Store, is_due: bool) {
        let with_gpus = summary.usage_rows().filter(|(_, load)| load.claimed.gpus > 0);
        // Copies, or they would keep the summary's text alive.
        let claims: Vec<_> =
            with_gpus.map(|(tags, load)| (Tags::from_stored(tags.as_str()), load.claimed.gpus)).collect();
        if claims != self.gpu_claims || (is_due && !claims.is_empty()) {
            let models = self.as_shared(if claims.is_empty() { BTreeMap::new() } else { store.gpu_models() });
            self.version += u64::from(models != self.gpu_models);
            (self.gpu_claims, self.gpu_models) = (claims, models);
        }
    }

    /// `levels` are those of a summary.
    pub fn added_to(&self, mut levels: Vec<(Subject, Level)>) -> PackedBooks {
        let of_models = self.gpu_models.iter().filter(|(_, gpus)| **gpus > 0).map(|(tags, &gpus)| {
            ((Book::GpuUse, tags.clone()), Level { claimed: Resources { gpus, ..Resources::default() }, capacity: 0 })
        });
        levels.extend(of_models.chain(self.business[Book::GpuUse].unpack()));
        let mut books = PackedBooks::of_rows(levels);
        books[Book::Busy] = self.business[Book::Busy].clone();
        books
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn use_that_only_drifts_leaves_the_journal_at_rest_until_it_has_gone_far() {
        let mut workload = Workload::new(false);
        let mut written = |at_work: f64| {
            let cores = Business([Busy { at_work, measured: 100.0 }, Busy::default(), Busy::default()]);
            workload.take_business([(Tags::default(), cores)].into());
            let levels = &workload.added_to(Vec::new())[Book::Busy];
            (workload.version, levels.unpack().map(|(_, level)| level.claimed.cpus).sum::<u64>())
        };
        assert_eq!([50.0, 51.5, 49.0, 52.5].map(&mut written), [(1, 5000), (1, 5000), (1, 5000), (2, 5250)]);
    }
}
