//! How long jobs have waited, as the bins of a DDSketch that have any. Most sums are of a few jobs, and so stay small.

use std::sync::LazyLock;

use sketches_ddsketch::Config;
use smallvec::SmallVec;

/// A longer wait is in the last bin.
const LONGEST_SECONDS: u64 = 1 << 30;

const MANY_BINS: usize = 24;
/// They reach to a wait of four days.
const USUAL_BINS: u16 = 640;

/// Each bin's value is within a hundredth of all that fall in it.
static SCALE: LazyLock<Config> = LazyLock::new(|| Config::new(0.01, 2048, 1.0));

/// The numbers of the bins are stored. The first is for no wait at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waits(SmallVec<[(u16, u32); 2]>);

fn bin_of(seconds: u64) -> u16 {
    if seconds == 0 { 0 } else { 1 + SCALE.key(seconds.min(LONGEST_SECONDS) as f64) as u16 }
}

impl Waits {
    pub fn add(&mut self, seconds: u64) {
        self.add_to_bin(bin_of(seconds), 1);
    }

    #[inline]
    pub fn add_to_bin(&mut self, bin: u16, count: u32) {
        let is_at_its_number = self.0.get(usize::from(bin)).is_some_and(|(own, _)| *own == bin);
        match if is_at_its_number { Ok(bin.into()) } else { self.0.binary_search_by_key(&bin, |(own, _)| *own) } {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add(count),
            Err(at) => self.0.insert(at, (bin, count)),
        }
    }

    /// For a sum that is read and not stored. Once it is large, all the usual bins get a place, and need no search.
    #[inline]
    pub fn make_room(&mut self) {
        if (MANY_BINS..USUAL_BINS.into()).contains(&self.0.len()) {
            let filled = std::mem::replace(&mut self.0, (0..USUAL_BINS).map(|bin| (bin, 0)).collect());
            filled.into_iter().for_each(|(bin, count)| self.add_to_bin(bin, count));
        }
    }

    pub fn is_bin(number: u64) -> bool {
        static LAST: LazyLock<u16> = LazyLock::new(|| bin_of(LONGEST_SECONDS));
        number <= u64::from(*LAST)
    }

    /// In order, each with its count.
    pub fn bins(&self) -> &[(u16, u32)] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|(_, count)| u64::from(*count)).sum()
    }

    /// The shortest wait that so many percent of the jobs have not exceeded.
    pub fn percentile(&self, percent: u64) -> Option<f64> {
        let (rank, mut seen) = ((self.count() * percent).div_ceil(100), 0);
        let (bin, _) = self.0.iter().find(|(_, count)| {
            seen += u64::from(*count);
            seen >= rank
        })?;
        Some(bin.checked_sub(1).map_or(0.0, |key| SCALE.value(key.into()).round()))
    }

    /// `part` of every `whole`, taken evenly.
    pub fn thinned(&self, part: u64, whole: u64) -> Self {
        let (mut thinned, mut seen) = (Self::default(), 0);
        for &(bin, count) in &self.0 {
            let before = seen * part / whole;
            seen += u64::from(count);
            thinned.0.extend(Some((bin, (seen * part / whole - before) as u32)).filter(|(_, kept)| *kept > 0));
        }
        thinned
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_two_hundredths_of_the_true_ones() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (count, mut waits) = (random.usize(1..300), Waits::default());
            let mut all: Vec<_> = (0..count).map(|_| (random.f64() * 16.0).exp() as u64 - 1).collect();
            for &seconds in &all {
                waits.add(seconds);
                if seed % 2 == 0 {
                    waits.make_room();
                }
            }
            all.sort_unstable();
            for percent in [50, 95] {
                let truth = all[(count * percent).div_ceil(100) - 1] as f64;
                assert!((waits.percentile(percent as u64).unwrap() - truth).abs() <= 0.02 * truth, "seed {seed}");
            }
        }
        assert_eq!(Waits::default().percentile(50), None);
    }

    /// Files have these numbers, whatever a later version of the crate does.
    #[test]
    fn the_bins_stay_where_they_are() {
        assert_eq!([0, 1, 2, 60, 86_400, u64::MAX].map(bin_of), [0, 1, 35, 205, 569, 1040]);
    }
}
