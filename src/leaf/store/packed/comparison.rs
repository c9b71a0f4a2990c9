//! Works out how an incoming ad differs from a base, by comparing bytes. Nothing is parsed here.

use std::hash::BuildHasher;

use super::base::Base;
use super::bases::Bases;
use super::delta::{self, ADDED, EDIT_BYTES};
use crate::classad::{AdText, Flaw, name_hash};

/// A longer value is the ad's own, such as a list of its jobs, and no base would have it.
const MAX_SHARED_VALUE_BYTES: usize = 2048;

pub fn is_own(value: &[u8]) -> bool {
    value.len() > MAX_SHARED_VALUE_BYTES || value.first() == Some(&b'{')
}

/// What became of a line of the base that is not the same. Numbers are those of the incoming ad's lines.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Missing,
    Changed { line: u16, value_start: u32 },
    Respelled { line: u16 },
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

    pub fn is_added(self) -> bool {
        self.key >= ADDED
    }
}

/// Its memory is kept between ads.
#[derive(Default)]
pub struct Comparison {
    fates: Vec<Fate>,
    /// A bit for each line of the base that is not the same.
    unequal: Vec<u64>,
    /// Key and line number of attributes that the base lacks, and whether they are watched.
    added: Vec<(u16, u16, bool)>,
    /// In the order of their keys.
    pub edits: Vec<Edit>,
}

/// How poorly a base fits an ad.
#[derive(Clone, Copy, Default)]
pub struct Misfit {
    /// That a better base could save.
    pub bytes: usize,
    pub lines: usize,
}

impl Misfit {
    #[inline]
    fn add(&mut self, text: &[u8]) {
        self.bytes += EDIT_BYTES + if is_own(text) { 0 } else { text.len() };
        self.lines += 1;
    }
}

impl Comparison {
    pub fn compare(&mut self, ad: &AdText, base: &Base, bases: &Bases) -> Misfit {
        base.prefetch();
        self.fates.clear();
        self.fates.resize(base.len(), Fate::Missing);
        self.added.clear();
        self.unequal.clear();
        self.unequal.resize(base.len().div_ceil(64), u64::MAX);
        let (mut index, mut expected, mut matched, mut misfit, mut in_order) = (0, 0, 0, Misfit::default(), true);
        while index < ad.len() {
            // Ads from one kind of sender come in one order, so the next line is the best guess.
            let (same, value_start) = if in_order { base.shared_run(expected, ad, index) } else { (0, None) };
            if same > 0 {
                self.note_same(expected, expected + same);
                (index, expected, matched) = (index + same, expected + same, matched + same);
                if value_start.is_none() {
                    continue;
                }
            }
            let (line, number) = (ad.line(index), index as u16);
            index += 1;
            let (found, fate) = if let Some(start) = value_start {
                misfit.add(&line[start..]);
                (expected, Some(Fate::Changed { line: number, value_start: start as u32 }))
            } else if !in_order && let Some(found) = base.find_same(line, bases) {
                (found, None)
            } else {
                // A name that the base has is well formed, so only a new one needs a closer look.
                let (name, rest) = line.split_at(memchr::memchr(b'=', line).unwrap_or_default());
                let (name, value) = (name.trim_ascii_end(), rest.get(1..).unwrap_or_default().trim_ascii_start());
                let hash = name_hash(name);
                let Some(found) = base.find(name, hash) else {
                    self.added.push((delta::added_key(hash), number, bases.watches(hash)));
                    misfit.add(line);
                    continue;
                };
                if base.name(found) != name {
                    misfit.add(line);
                    (found, Some(Fate::Respelled { line: number }))
                } else if base.value(found) != value {
                    misfit.add(value);
                    (found, Some(Fate::Changed { line: number, value_start: (line.len() - value.len()) as u32 }))
                } else {
                    (found, None)
                }
            };
            // A few lines may be missing; a jump means another order.
            in_order = found.wrapping_sub(expected) < 4;
            match fate {
                None => self.note_same(found, found + 1),
                Some(fate) => {
                    self.fates[found] = fate;
                    self.unequal[found / 64] |= 1 << (found % 64);
                }
            }
            matched += 1;
            expected = found + 1;
        }
        Misfit { bytes: misfit.bytes + EDIT_BYTES * base.len().saturating_sub(matched), ..misfit }
    }

    #[inline]
    fn note_same(&mut self, mut from: usize, until: usize) {
        while from < until {
            let count = (64 - from % 64).min(until - from);
            self.unequal[from / 64] &= !(u64::MAX >> (64 - count) << (from % 64));
            from += count;
        }
    }

    /// Lists what [`Self::compare`] found, and returns a hash of the edits to watched attributes.
    pub fn list_edits(&mut self, ad: &AdText, base: &Base, bases: &Bases) -> Result<u64, Flaw> {
        let mut fingerprint = 0_u64;
        let mut vouch =
            |key: u16, text: &[u8]| fingerprint = fingerprint.wrapping_add(bases.seed.hash_one((key, text)));
        self.edits.clear();
        let keys = self
            .unequal
            .iter()
            .zip((0..).step_by(64))
            .flat_map(|(&bits, first)| places_of(bits).map(move |place| first + place));
        for key in keys.take_while(|&key| usize::from(key) < base.len()) {
            let lacking = Edit { key, line: 0, start: 0, end: 0 };
            let edit = match self.fates[usize::from(key)] {
                Fate::Missing => lacking,
                Fate::Changed { line, value_start } => {
                    let text = ad.line(line.into());
                    let value = text[value_start as usize..].trim_ascii_start();
                    if value.is_empty() {
                        ad.check()?;
                    }
                    Edit::new(key, ad, line, text.len() - value.len())
                }
                Fate::Respelled { line } => {
                    self.added.push((
                        delta::added_key(name_hash(base.name(key.into()))),
                        line,
                        base.is_watched(key.into()),
                    ));
                    lacking
                }
            };
            if base.is_watched(key.into()) {
                vouch(key, edit.text(ad));
            }
            self.edits.push(edit);
        }
        self.added.sort_unstable();
        for (position, &(key, line, is_watched)) in self.added.iter().enumerate() {
            let (name, value) = ad.attribute(line.into())?;
            if value.is_empty() {
                ad.check()?;
            }
            let mut same_key = self.added[position + 1..].iter().take_while(|(later, ..)| *later == key);
            let is_overridden = same_key.any(|&(_, later, _)| {
                ad.attribute(later.into()).is_ok_and(|(other, _)| other.eq_ignore_ascii_case(name))
            });
            if !is_overridden {
                self.edits.push(Edit::new(key, ad, line, 0));
                if is_watched {
                    vouch(key, ad.line(line.into()));
                }
            }
        }
        Ok(fingerprint)
    }
}

/// Of the bits that are set.
fn places_of(mut bits: u64) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as u16);
        bits &= bits.wrapping_sub(1);
        place
    })
}
