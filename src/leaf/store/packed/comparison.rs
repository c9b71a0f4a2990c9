//! Works out how an incoming ad differs from a base, by comparing bytes. Nothing is parsed here.

use std::hash::BuildHasher;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::base::{Base, is_same};
use super::bases::Bases;
use super::delta::{self, split_added};
use super::fate::{Fates, RESPELLED, SAME};
use super::lines::lines_in;
use crate::classad::{AdText, Flaw, name_hash};

/// The text of a line's value, once its name is known to be sound, and the value to be there.
pub fn checked_value(ad: &AdText, line: u16) -> Result<&[u8], Flaw> {
    let (_, value) = ad.attribute(line.into())?;
    if value.is_empty() {
        ad.check()?;
    }
    Ok(value)
}

/// An attribute that the base lacks, as one number that sorts by its key and then by its line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Added(u32);

impl Added {
    fn new(name_hash: u64, line: u16, bases: &Bases) -> Self {
        let is_watched = bases.watchlist.place_of(name_hash).is_some();
        Self(u32::from(delta::added_key(name_hash)) << 16 | u32::from(line) << 1 | u32::from(is_watched))
    }

    pub fn key(self) -> u16 {
        (self.0 >> 16) as u16
    }

    pub fn line(self) -> u16 {
        self.0 as u16 >> 1
    }

    pub fn text(self, ad: &AdText) -> &[u8] {
        ad.line(self.line().into())
    }

    fn is_watched(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Its memory is kept between ads.
#[derive(Default)]
pub struct Comparison {
    fates: Fates,
    /// The bits of the base's lines that are not the same.
    pub unequal: Vec<u64>,
    /// In the order of their keys. Their lines have not been checked at all.
    pub added: Vec<Added>,
    /// A hash of the edits to watched attributes.
    pub fingerprint: u64,
}

impl Comparison {
    pub fn compare(&mut self, ad: &AdText, base: &Base, bases: &Bases) -> Result<(), Flaw> {
        base.prefetch();
        dispatch!(Level::new(), simd => self.find_fates(simd, ad, base, bases));
        for key in memchr::memchr_iter(RESPELLED, &self.fates.value_starts) {
            self.added.push(Added::new(name_hash(base.name(key)), self.fates.lines[key], bases));
        }
        self.sort_added(ad)?;
        self.fingerprint = self.hash_watched(ad, base, bases);
        Ok(())
    }

    /// The incoming ad's line for a line of the base that it has changed.
    #[inline(always)]
    pub fn line(&self, key: usize) -> u16 {
        self.fates.lines[key]
    }

    /// Where the new value of that line is in the ad's bytes, perhaps with spaces before it. Empty if there is none.
    #[inline(always)]
    pub fn value(&self, key: usize, ad: &AdText) -> Range<usize> {
        let value_start = self.fates.value_starts[key];
        if value_start >= RESPELLED {
            return 0..0;
        }
        let span = ad.layout().1[usize::from(self.line(key))];
        span.start as usize + usize::from(value_start)..span.end as usize
    }

    #[inline(always)]
    fn find_fates<S: Simd>(&mut self, simd: S, ad: &AdText, base: &Base, bases: &Bases) {
        self.fates.reset(base.len());
        self.added.clear();
        let (mut index, mut expected, mut in_order) = (0, 0, true);
        loop {
            // Ads from one kind of sender come in one order, so the next line is the best guess.
            if in_order {
                let count = base.follow(simd, expected, ad, index, &mut self.fates);
                (index, expected) = (index + count, expected + count);
            }
            if index == ad.len() {
                return self.fates.find_unequal(simd, &mut self.unequal);
            }
            let (text, line) = (ad.line(index), index as u16);
            index += 1;
            let same = (!in_order).then(|| base.find_same(text, bases)).flatten();
            match same.map_or_else(|| find_by_name(text, base), |found| Ok((found, SAME))) {
                Ok((found, value_start)) => {
                    (self.fates.lines[found], self.fates.value_starts[found]) = (line, value_start);
                    // A few lines may be missing; a jump means another order.
                    (in_order, expected) = (found.wrapping_sub(expected) < 4, found + 1);
                }
                Err(hash) => self.added.push(Added::new(hash, line, bases)),
            }
        }
    }

    /// Of two with one name, the later counts.
    fn sort_added(&mut self, ad: &AdText) -> Result<(), Flaw> {
        let (name_of, mut kept) = (|added: Added| split_added(added.text(ad)).0, 0);
        self.added.sort_unstable();
        for position in 0..self.added.len() {
            let added = self.added[position];
            let mut same_key = self.added[position + 1..].iter().take_while(|later| later.key() == added.key());
            if same_key.any(|&later| name_of(later).eq_ignore_ascii_case(name_of(added))) {
                checked_value(ad, added.line())?;
            } else {
                self.added[kept] = added;
                kept += 1;
            }
        }
        self.added.truncate(kept);
        Ok(())
    }

    fn hash_watched(&self, ad: &AdText, base: &Base, bases: &Bases) -> u64 {
        let mut sum = 0_u64;
        let mut add = |key: u16, text: &[u8]| sum = sum.wrapping_add(bases.seed.hash_one((key, text)));
        for (number, (unequal, watched)) in self.unequal.iter().zip(&base.watched).enumerate() {
            lines_in(number, unequal & watched).for_each(|key| add(key as u16, &ad.layout().0[self.value(key, ad)]));
        }
        self.added.iter().filter(|added| added.is_watched()).for_each(|added| add(added.key(), added.text(ad)));
        sum
    }
}

/// The line of the base with that name, and the `value_start` of its fate. If there is none, the hash of the name.
#[inline]
fn find_by_name(text: &[u8], base: &Base) -> Result<(usize, u8), u64> {
    // A name that the base has is well formed, so only a new one needs a closer look.
    let (name, value) = split_added(text);
    let hash = name_hash(name);
    let found = base.find(name, hash).ok_or(hash)?;
    let value_start = text.len() - value.len();
    if !is_same(base.name(found), name) || value.is_empty() || value_start >= RESPELLED.into() {
        return Ok((found, RESPELLED));
    }
    Ok((found, if is_same(base.value(found), value) { SAME } else { value_start as u8 }))
}
