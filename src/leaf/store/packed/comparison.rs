//! Works out how an incoming ad differs from a base, by comparing bytes. Nothing is parsed here.

use std::hash::BuildHasher;

use super::base::{Base, is_same};
use super::bases::Bases;
use super::delta::{self, ADDED, EDIT_BYTES, split_added};
use super::fate::{Fate, MISSING, RESPELLED, SAME};
use crate::classad::{AdText, Flaw, Span, name_hash};

/// A longer value is the ad's own, such as a list of its jobs, and no base would have it.
const MAX_SHARED_VALUE_BYTES: usize = 2048;

pub fn is_own(value: &[u8]) -> bool {
    (value.len() > MAX_SHARED_VALUE_BYTES) | (value.first() == Some(&b'{'))
}

/// The text of a line's value, once its name is known to be sound, and the value to be there.
pub fn checked_value(ad: &AdText, line: u16) -> Result<&[u8], Flaw> {
    let (_, value) = ad.attribute(line.into())?;
    if value.is_empty() {
        ad.check()?;
    }
    Ok(value)
}

/// One edit of a delta, whose text is still in the incoming ad.
#[derive(Clone, Copy)]
pub struct Edit {
    pub key: u16,
    pub line: u16,
    start: u32,
    end: u32,
}

impl Edit {
    fn new(key: u16, ad: &AdText, line: u16, skipped: usize) -> Self {
        let span = ad.layout().1[usize::from(line)];
        Self { key, line, start: span.start + skipped as u32, end: span.end }
    }

    #[inline]
    pub fn text(self, ad: &AdText) -> &[u8] {
        &ad.layout().0[self.start as usize..self.end as usize]
    }

    /// The bytes from its start on, and how many of them are its own.
    #[inline]
    pub fn window(self, ad: &AdText) -> Option<(&[u8; 16], usize)> {
        Some((ad.layout().0[self.start as usize..].first_chunk()?, (self.end - self.start) as usize))
    }

    pub fn is_added(self) -> bool {
        self.key >= ADDED
    }
}

/// An attribute that the base lacks, as one number that sorts by its key and then by its line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Added(u32);

impl Added {
    fn new(name_hash: u64, line: u16, bases: &Bases) -> Self {
        let is_watched = bases.watchlist.place_of(name_hash).is_some();
        Self(u32::from(delta::added_key(name_hash)) << 16 | u32::from(line) << 1 | u32::from(is_watched))
    }

    fn key(self) -> u16 {
        (self.0 >> 16) as u16
    }

    fn line(self) -> u16 {
        self.0 as u16 >> 1
    }

    fn is_watched(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Its memory is kept between ads.
#[derive(Default)]
pub struct Comparison {
    fates: Vec<Fate>,
    /// The lines of the base that are not the same.
    unequal: Vec<u16>,
    added: Vec<Added>,
    /// In the order of their keys. The lines of added attributes have not been checked at all.
    pub edits: Vec<Edit>,
    /// A hash of the edits to watched attributes.
    pub fingerprint: u64,
}

/// How poorly a base fits an ad.
#[derive(Clone, Copy, Default)]
pub struct Misfit {
    /// That a better base could save.
    pub bytes: usize,
    pub lines: usize,
}

impl Comparison {
    pub fn compare(&mut self, ad: &AdText, base: &Base, bases: &Bases) -> Result<Misfit, Flaw> {
        base.prefetch();
        self.find_fates(ad, base, bases);
        self.edits.clear();
        let inherited = self.list_inherited(ad, base, bases);
        let added = self.list_added(ad, bases)?;
        Ok(Misfit { bytes: inherited.bytes + added.bytes, lines: inherited.lines + added.lines })
    }

    fn find_fates(&mut self, ad: &AdText, base: &Base, bases: &Bases) {
        self.fates.clear();
        self.fates.resize(base.len(), Fate { line: 0, value_start: MISSING });
        self.added.clear();
        let (mut index, mut expected, mut in_order) = (0, 0, true);
        loop {
            // Ads from one kind of sender come in one order, so the next line is the best guess.
            if in_order {
                let count = base.follow(expected, ad, index, &mut self.fates[expected..]);
                (index, expected) = (index + count, expected + count);
            }
            if index == ad.len() {
                return;
            }
            let (text, line) = (ad.line(index), index as u16);
            index += 1;
            let same = (!in_order).then(|| base.find_same(text, bases)).flatten();
            match same.map_or_else(|| find_by_name(text, base), |found| Ok((found, SAME))) {
                Ok((found, value_start)) => {
                    self.fates[found] = Fate { line, value_start };
                    // A few lines may be missing; a jump means another order.
                    (in_order, expected) = (found.wrapping_sub(expected) < 4, found + 1);
                }
                Err(hash) => self.added.push(Added::new(hash, line, bases)),
            }
        }
    }

    fn list_inherited(&mut self, ad: &AdText, base: &Base, bases: &Bases) -> Misfit {
        self.unequal.resize(base.len() + 1, 0);
        let (unequal, mut count, mut misfit) = (&mut self.unequal[..], 0, Misfit::default());
        for (key, fate) in (0..).zip(&self.fates) {
            unequal[count] = key;
            count += usize::from(fate.value_start != SAME);
        }
        let ((bytes, spans), fates, added) = (ad.layout(), &self.fates[..], &mut self.added);
        let mut fingerprint = 0_u64;
        self.edits.extend(unequal[..count].iter().map(|&key| {
            let Fate { line, value_start } = fates[usize::from(key)];
            let (mut edit, mut text) = (Edit { key, line: 0, start: 0, end: 0 }, &[][..]);
            if value_start < RESPELLED {
                let Span { start, end, .. } = spans[usize::from(line)];
                text = bytes[start as usize + usize::from(value_start)..end as usize].trim_ascii_start();
                edit = Edit { key, line, start: end - text.len() as u32, end };
                misfit.add(text);
            } else if value_start == RESPELLED {
                added.push(Added::new(name_hash(base.name(key.into())), line, bases));
            } else {
                misfit.bytes += EDIT_BYTES;
            }
            if base.is_watched(key.into()) {
                fingerprint = fingerprint.wrapping_add(bases.seed.hash_one((key, text)));
            }
            edit
        }));
        self.fingerprint = fingerprint;
        misfit
    }

    fn list_added(&mut self, ad: &AdText, bases: &Bases) -> Result<Misfit, Flaw> {
        let (name_of, mut misfit) = (|added: Added| split_added(ad.line(added.line().into())).0, Misfit::default());
        self.added.sort_unstable();
        for (position, &added) in self.added.iter().enumerate() {
            let mut same_key = self.added[position + 1..].iter().take_while(|later| later.key() == added.key());
            if same_key.any(|&later| name_of(later).eq_ignore_ascii_case(name_of(added))) {
                checked_value(ad, added.line())?;
                continue;
            }
            let edit = Edit::new(added.key(), ad, added.line(), 0);
            if added.is_watched() {
                self.fingerprint = self.fingerprint.wrapping_add(bases.seed.hash_one((edit.key, edit.text(ad))));
            }
            misfit.add(edit.text(ad));
            self.edits.push(edit);
        }
        Ok(misfit)
    }
}

impl Misfit {
    #[inline]
    fn add(&mut self, text: &[u8]) {
        self.bytes += EDIT_BYTES + if is_own(text) { 0 } else { text.len() };
        self.lines += 1;
    }
}

/// The line of the base with that name, and the `value_start` of its fate. If there is none, the hash of the name.
#[inline]
fn find_by_name(text: &[u8], base: &Base) -> Result<(usize, u16), u64> {
    // A name that the base has is well formed, so only a new one needs a closer look.
    let (name, value) = split_added(text);
    let hash = name_hash(name);
    let found = base.find(name, hash).ok_or(hash)?;
    let value_start = text.len() - value.len();
    if !is_same(base.name(found), name) || value.is_empty() || value_start >= RESPELLED.into() {
        return Ok((found, RESPELLED));
    }
    Ok((found, if is_same(base.value(found), value) { SAME } else { value_start as u16 }))
}
