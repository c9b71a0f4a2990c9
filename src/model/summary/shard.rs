//! One of the processes that a pool is split among.

use std::fmt;
use std::str::FromStr;

/// Every shard keeps two connections to each other, from the descriptors held in reserve.
const MAX_SHARDS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Under another number of shards, any two may have the same machines.
    pub fn shares_machines_with(self, other: Self) -> bool {
        self == other || self.count != other.count
    }

    pub fn new(index: u32, count: u32) -> Result<Self, String> {
        let valid = index < count && count <= MAX_SHARDS;
        valid
            .then_some(Self { index, count })
            .ok_or_else(|| format!("write a shard as I/N, with I from 0 and N up to {MAX_SHARDS}"))
    }

    /// The index of the shard that keeps a machine. All shards of all versions must agree on it.
    pub fn owner(self, machine: &[u8]) -> u32 {
        let hash = super::stable_hash(machine).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> 32) as u32 % self.count
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers.unwrap_or_default();
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machines_spread_evenly_whatever_their_case() {
        for count in [2, 3, 16] {
            let (shard, mut sizes) = (Shard::new(0, count).unwrap(), vec![0; count as usize]);
            for name in (0..1000 * count).map(|number| format!("node{number}.example")) {
                assert_eq!(shard.owner(name.as_bytes()), shard.owner(name.to_uppercase().as_bytes()));
                sizes[shard.owner(name.as_bytes()) as usize] += 1;
            }
            assert!(sizes.iter().all(|size| (880..1120).contains(size)), "{sizes:?}");
        }
    }
}
