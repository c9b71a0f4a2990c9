//! The text that many ads share.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::Simd;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::bases::{Bases, Sketch};
use super::fate::{Fates, SAME};
use super::layer::{Register, allocated};
use super::lines::{WORD_BITS, place};
use super::window::{WINDOW_BYTES, common_start, window};
use crate::classad::{AdText, Flaw, check_value, name_hash};
use crate::leaf::store::prefetch::prefetch;

const SEPARATOR: &[u8] = b" = ";
const NONE: u16 = u16::MAX;
/// Its entries in the table that finds it by likeness.
const INDEX_BYTES: usize = 512;

/// One whole ad, checked and indexed. Others are stored as their differences from it.
#[derive(Debug)]
pub struct Base {
    /// A window from the start of any line lies within it.
    text: Box<[u8]>,
    lines: Box<[Line]>,
    by_name: HashTable<u16>,
    /// For ads that come in another order.
    by_text: HashTable<u16>,
    /// For each name of the watchlist, its line or `NONE`.
    watched_lines: Box<[u16]>,
    /// The same lines, as bits.
    pub(super) watched: Box<[u64]>,
    pub(super) sketch: Sketch,
    pub(super) register: Arc<Register>,
    /// The last generation of the log that has it.
    pub(super) written_in: AtomicU32,
}

impl Drop for Base {
    fn drop(&mut self) {
        self.register.base_bytes.fetch_sub(self.weight(), Relaxed);
    }
}

#[derive(Clone, Copy, Debug)]
struct Line {
    start: u32,
    end: u32,
    name_length: u16,
}

impl Line {
    #[inline]
    fn name(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.name_length)
    }

    #[inline]
    fn whole(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Base {
    pub fn new(ad: &AdText, sketch: Sketch, bases: &Bases) -> Result<Self, Flaw> {
        let mut text = Vec::with_capacity(ad.size() + WINDOW_BYTES);
        let mut lines: Vec<Line> = Vec::with_capacity(ad.len());
        let mut by_name = HashTable::with_capacity(ad.len());
        for index in 0..ad.len() {
            let (name, value) = ad.attribute(index)?;
            let mended = check_value(value).map_err(|error| ad.bad_value(index, &error))?;
            let parts = [name, SEPARATOR, mended.as_deref().unwrap_or(value)];
            let start = text.len() as u32;
            parts.iter().for_each(|part| text.extend_from_slice(part));
            let line = Line { start, end: text.len() as u32, name_length: name.len() as u16 };
            let name_of = |known: &u16| &text[lines[usize::from(*known)].name()];
            let same_name = |known: &u16| name_of(known).eq_ignore_ascii_case(name);
            match by_name.entry(name_hash(name), same_name, |known| name_hash(name_of(known))) {
                Entry::Occupied(earlier) => lines[usize::from(*earlier.get())] = line,
                Entry::Vacant(place) => {
                    place.insert(lines.len() as u16);
                    lines.push(line);
                }
            }
        }
        let hash_of = |&index: &u16| bases.seed.hash_one(&text[lines[usize::from(index)].whole()]);
        let mut by_text = HashTable::with_capacity(lines.len());
        for index in 0..lines.len() as u16 {
            by_text.insert_unique(hash_of(&index), index, hash_of);
        }
        let mut watched_lines = vec![NONE; bases.watchlist.len()];
        let mut watched = vec![0; lines.len().div_ceil(WORD_BITS)];
        for (index, line) in lines.iter().enumerate() {
            if let Some(in_watchlist) = bases.watchlist.place_of(name_hash(&text[line.name()])) {
                let (word, bit) = place(index);
                watched_lines[in_watchlist] = index as u16;
                watched[word] |= bit;
            }
        }
        text.extend([0; WINDOW_BYTES]);
        let base = Self {
            text: text.into(),
            lines: lines.into(),
            by_name,
            by_text,
            watched_lines: watched_lines.into(),
            watched: watched.into(),
            sketch,
            register: bases.register.clone(),
            written_in: AtomicU32::new(0),
        };
        base.register.base_bytes.fetch_add(base.weight(), Relaxed);
        Ok(base)
    }

    fn weight(&self) -> usize {
        let tables = self.by_name.allocation_size();
        [
            size_of::<Self>(),
            self.text.len(),
            size_of_val(&*self.lines),
            tables,
            tables,
            size_of_val(&*self.watched_lines) + size_of_val(&*self.watched),
            INDEX_BYTES,
        ]
        .map(allocated)
        .iter()
        .sum()
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Compares the ad's lines from `from` on with ours from `index` on, for as long as they have the same names. Sets
    /// the `fates` of those, and returns how many they are. It leaves the ad's last few lines, which have no full window.
    #[inline(always)]
    pub fn follow<S: Simd>(&self, simd: S, index: usize, ad: &AdText, from: usize, fates: &mut Fates) -> usize {
        let ((bytes, spans), text) = (ad.layout(), &*self.text);
        let mut count = 0;
        for ((line, span), fate) in self.lines[index..].iter().zip(&spans[from..]).zip(&mut fates.value_starts[index..])
        {
            let (our_start, their_start) = (line.start as usize, span.start as usize);
            let (Some(ours), Some(theirs)) = (window(text, our_start), window(bytes, their_start)) else { break };
            let (our_length, their_length) = ((line.end - line.start) as usize, (span.end - span.start) as usize);
            let (same, value_start) =
                (common_start(simd, ours, theirs), usize::from(line.name_length) + SEPARATOR.len());
            if (same < value_start) | (their_length <= value_start) {
                break;
            }
            // No processor can foresee which values have changed.
            *fate = select_unpredictable((same >= our_length) & (our_length == their_length), SAME, value_start as u8);
            if same == WINDOW_BYTES && text[line.whole()] == bytes[their_start..span.end as usize] {
                *fate = SAME;
            }
            count += 1;
        }
        fates.lines[index..index + count].iter_mut().zip(from as u16..).for_each(|(place, line)| *place = line);
        count
    }

    /// The line that is the same as `text` to the letter.
    #[inline]
    pub fn find_same(&self, text: &[u8], bases: &Bases) -> Option<usize> {
        let found = self.by_text.find(bases.seed.hash_one(text), |&index| is_same(self.line(index.into()), text));
        found.map(|&index| index.into())
    }

    /// Memory serves it far faster in order than in the jumps that are to come.
    pub fn prefetch(&self) {
        prefetch(&self.lines);
        prefetch(&self.text);
    }

    #[inline]
    pub fn watched_line(&self, place: usize) -> Option<usize> {
        Some(self.watched_lines[place]).filter(|&line| line != NONE).map(usize::from)
    }

    #[inline]
    pub fn line(&self, index: usize) -> &[u8] {
        &self.text[self.lines[index].whole()]
    }

    #[inline]
    pub fn name(&self, index: usize) -> &[u8] {
        &self.text[self.lines[index].name()]
    }

    #[inline]
    pub fn value(&self, index: usize) -> &[u8] {
        let line = self.lines[index];
        &self.text[line.name().end + SEPARATOR.len()..line.end as usize]
    }

    #[inline]
    pub fn find(&self, name: &[u8], hash: u64) -> Option<usize> {
        let found = self.by_name.find(hash, |&index| {
            let known = self.name(index.into());
            is_same(known, name) || known.eq_ignore_ascii_case(name)
        });
        found.map(|&index| index.into())
    }
}

/// Most lines are too short to repay a call, and their lengths too varied for a loop to be foreseen.
#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    let block = |text: &[u8], at: usize| text[at..].first_chunk().map_or(0, |block| u128::from_ne_bytes(*block));
    match a.len() {
        length @ 16..=64 if length == b.len() => {
            let starts = [0, 16, 32, 48].map(|start: usize| start.min(length - 16));
            starts.into_iter().fold(0, |differences, at| differences | (block(a, at) ^ block(b, at))) == 0
        }
        length @ 4..16 if length == b.len() => {
            let word = |text: &[u8], at: usize| text[at..].first_chunk().map_or(0, |word| u32::from_ne_bytes(*word));
            let starts = [0, 4, 8, 12].map(|start: usize| start.min(length - 4));
            starts.into_iter().fold(0, |differences, at| differences | (word(a, at) ^ word(b, at))) == 0
        }
        _ => a == b,
    }
}
