//! A pool's claims, by machine. A busy machine changes many times between two summaries, so it is only marked then.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prost::encoding::{decode_varint, encode_varint};

use super::counting::Claimant;
use crate::model::summary::table::join_alike;
use crate::model::summary::{Resource, Resources};

/// About what an entry of a map takes besides its texts.
const ENTRY_BYTES: usize = 64;
/// A table with room for so many seldom has to grow.
const USUAL_CLAIMANTS: usize = 7000;

/// Nearly each claim may have a claimant of its own, but they are made of few words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Packed {
    /// The places of its user, schedd, client, stated group and accounting group. The first word is empty, and stands for none.
    words: [u32; 5],
    /// Its accounting group is that word and then its user.
    ends_in_user: bool,
}

/// What each claimant has on one machine. Nearly all the numbers are small, so they are varints.
struct Holdings(Box<[u8]>);

impl Holdings {
    /// Of each claimant.
    const NUMBERS: usize = 10;

    fn new(claims: &[(Packed, Resources)]) -> Self {
        let mut bytes = Vec::with_capacity(2 * Self::NUMBERS * claims.len());
        for (Packed { words, ends_in_user }, claimed) in claims {
            words.iter().for_each(|&place| encode_varint(place.into(), &mut bytes));
            encode_varint((*ends_in_user).into(), &mut bytes);
            Resource::ALL.into_iter().for_each(|resource| encode_varint(claimed[resource], &mut bytes));
        }
        Self(bytes[..].into())
    }

    fn iter(&self) -> impl Iterator<Item = (Packed, Resources)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            rest.first()?;
            let mut number = || decode_varint(&mut rest).unwrap_or_default();
            let claimant = Packed { words: std::array::from_fn(|_| number() as u32), ends_in_user: number() != 0 };
            let mut claimed = Resources::default();
            Resource::ALL.into_iter().for_each(|resource| claimed[resource] = number());
            Some((claimant, claimed))
        })
    }
}

struct Words(IndexSet<Box<str>, RandomState>);

impl Default for Words {
    fn default() -> Self {
        Self([Box::default()].into_iter().collect())
    }
}

impl Words {
    fn place(&mut self, word: &str) -> u32 {
        if word.is_empty() {
            return 0;
        }
        self.0.get_index_of(word).unwrap_or_else(|| self.0.insert_full(word.into()).0) as u32
    }

    fn pack(&mut self, Claimant { user, accounting_group, group, schedd, client }: &Claimant<'_>) -> Packed {
        let start = accounting_group.strip_suffix(&**user);
        let words = [user, schedd, client, group, start.unwrap_or(accounting_group)].map(|word| self.place(word));
        Packed { words, ends_in_user: start.is_some() }
    }

    fn parts_of_group(&self, Packed { words: [user, .., group], ends_in_user }: Packed) -> [&str; 2] {
        [&self.0[group as usize], if ends_in_user { &self.0[user as usize] } else { "" }]
    }

    /// Takes its accounting group off the start of `groups`.
    fn unpack<'a>(&'a self, packed: Packed, groups: &mut &'a str) -> Claimant<'a> {
        let [user, schedd, client, stated, _] = packed.words.map(|place| self.0[place as usize].as_ref().into());
        let group;
        (group, *groups) = groups.split_at(self.parts_of_group(packed).map(str::len).iter().sum());
        Claimant { user, accounting_group: group.into(), group: stated, schedd, client }
    }
}

#[derive(Default)]
pub struct Claims {
    by_machine: HashMap<Arc<[u8]>, Holdings, RandomState>,
    words: Words,
    /// How many words there were when all were last in use.
    used_words: usize,
}

impl Claims {
    pub fn set(&mut self, machine: Arc<[u8]>, claims: Vec<(Claimant<'_>, Resources)>) {
        let mut claims: Vec<_> =
            claims.iter().map(|(claimant, claimed)| (self.words.pack(claimant), *claimed)).collect();
        claims.sort_unstable_by_key(|(claimant, _)| *claimant);
        join_alike(&mut claims);
        if claims.is_empty() {
            self.by_machine.remove(&machine);
        } else {
            self.by_machine.insert(machine, Holdings::new(&claims));
        }
    }

    /// The accounting groups are spelt out in `groups`, since thousands of small texts would leave gaps in memory.
    pub fn by_claimant<'a>(&'a self, groups: &'a mut String) -> Vec<(Claimant<'a>, Resources)> {
        let bytes: usize = self.by_machine.values().map(|holdings| holdings.0.len()).sum();
        let most = (bytes / Holdings::NUMBERS).min(USUAL_CLAIMANTS);
        let mut sums = HashMap::<Packed, Resources, _>::with_capacity_and_hasher(most, RandomState::default());
        for (claimant, claimed) in self.by_machine.values().flat_map(Holdings::iter) {
            *sums.entry(claimant).or_default() += claimed;
        }
        *groups = sums.keys().flat_map(|&claimant| self.words.parts_of_group(claimant)).collect();
        let mut rest = groups.as_str();
        sums.iter().map(|(&claimant, &claimed)| (self.words.unpack(claimant, &mut rest), claimed)).collect()
    }

    pub fn bytes(&self) -> usize {
        let of_machines = self.by_machine.values().map(|holdings| holdings.0.len());
        of_machines.chain(self.words.0.iter().map(|word| word.len())).map(|bytes| ENTRY_BYTES + bytes).sum()
    }

    /// Gives back the memory of the machines and the words that have gone.
    pub fn shrink(&mut self) {
        self.by_machine.shrink_to(2 * self.by_machine.len());
        if self.words.0.len() > 2 * self.used_words + 1024 {
            let old = std::mem::take(&mut self.words);
            for holdings in self.by_machine.values_mut() {
                let mut claims: Vec<_> = holdings.iter().collect();
                for (claimant, _) in &mut claims {
                    claimant.words = claimant.words.map(|place| self.words.place(&old.0[place as usize]));
                }
                *holdings = Holdings::new(&claims);
            }
            self.used_words = self.words.0.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claimants_come_back_as_they_were_after_their_words_have_moved() {
        let (mut claims, claimed) =
            (Claims::default(), Resources { slots: 1, cpus: 200, memory_mib: 1 << 40, gpus: 0 });
        for number in 0..3000 {
            let user = format!("user{number}");
            let groups = [format!("group.{user}"), user.clone(), "alone".into()];
            let named = Claimant { user: user.as_str().into(), ..Claimant::default() };
            let mut own = groups.map(|group| Claimant { accounting_group: group.into(), ..named.clone() }).to_vec();
            own.push(Claimant { client: "host".into(), ..named });
            own.push(Claimant { accounting_group: "x".into(), ..Claimant::default() });
            claims.set(b"machine"[..].into(), own.iter().map(|claimant| (claimant.clone(), claimed)).collect());
            claims.shrink();
            let mut groups = String::new();
            let (mut found, amounts): (Vec<_>, Vec<_>) = claims.by_claimant(&mut groups).into_iter().unzip();
            found.sort();
            own.sort();
            assert_eq!((found, amounts), (own, vec![claimed; 5]));
        }
        assert!(claims.words.0.len() < 1100);
    }
}
