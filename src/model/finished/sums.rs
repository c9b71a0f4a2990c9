//! What some finished jobs add up to.

use std::ops::{AddAssign, Index, IndexMut};

use strum::EnumCount;

use super::Waits;

/// Their order is stored and sent, so a new one goes last. Memory is in MiB.
#[derive(Clone, Copy, Debug, EnumCount)]
pub enum Sum {
    Finished,
    WaitSeconds,
    CoreSeconds,
    MemorySeconds,
    CpuMilliseconds,
    UsedMemorySeconds,
    BadputCoreSeconds,
    Failed,
    Removed,
    GpuSeconds,
    /// These three are the parts of the seconds above for which a figure was not measured.
    CoreSecondsWithoutCpu,
    MemorySecondsWithoutUse,
    CoreSecondsWithoutBadput,
    /// Jobs that ran, and do not say for how long or on how many cores.
    WithoutHours,
    WithoutMemory,
    /// Jobs whose amounts are a share of a sum that also had jobs which were known already.
    Estimated,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobSums {
    pub amounts: [u64; Sum::COUNT],
    pub waits: Waits,
}

impl Index<Sum> for JobSums {
    type Output = u64;

    fn index(&self, sum: Sum) -> &u64 {
        &self.amounts[sum as usize]
    }
}

impl IndexMut<Sum> for JobSums {
    fn index_mut(&mut self, sum: Sum) -> &mut u64 {
        &mut self.amounts[sum as usize]
    }
}

impl AddAssign<&Self> for JobSums {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        for (ours, theirs) in self.amounts.iter_mut().zip(other.amounts) {
            *ours = ours.saturating_add(theirs);
        }
        other.waits.bins().iter().for_each(|&(bin, count)| self.waits.add_to_bin(bin, count));
    }
}

impl JobSums {
    /// Of `part` of the `whole` number of its jobs. It is exact for jobs that never ran.
    pub fn share(&self, part: u64, whole: u64) -> Self {
        let scaled =
            |amount| ((u128::from(amount) * u128::from(part) + u128::from(whole / 2)) / u128::from(whole)) as u64;
        let mut share = Self { amounts: self.amounts.map(scaled), waits: self.waits.thinned(part, whole) };
        if self[Sum::CoreSeconds] > 0 || self.waits.count() > 0 {
            share[Sum::Estimated] = part;
        }
        share
    }
}
