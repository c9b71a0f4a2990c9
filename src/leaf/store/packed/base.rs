//! The text that many ads share.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use wide::u8x16;

use super::bases::{Bases, Sketch};
use super::layer::{Register, allocated};
use crate::classad::{AdText, Flaw, Framing, check_value, name_hash};

const SEPARATOR: &[u8] = b" = ";
/// Its entries in the table that finds it by likeness.
const INDEX_BYTES: usize = 512;

/// One whole ad, checked and indexed. Others are stored as their differences from it.
#[derive(Debug)]
pub struct Base {
    text: Box<[u8]>,
    lines: Box<[Line]>,
    framing: Framing,
    /// Empty unless the text shows where its lines end, and has them in order.
    ends: LineEnds,
    by_name: HashTable<u16>,
    /// For ads that come in another order.
    by_text: HashTable<u16>,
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
    name_end: u32,
    end: u32,
    watched: bool,
}

/// For each 32 bytes of a text: how many lines end before them, and a bit for each end among them.
#[derive(Debug, Default)]
struct LineEnds(Box<[(u32, u32)]>);

impl LineEnds {
    fn new(lines: &[Line], bytes: usize) -> Self {
        let (mut blocks, mut count) = (vec![(0, 0_u32); bytes / 32 + 1], 0);
        lines.iter().for_each(|line| blocks[line.end as usize / 32].1 |= 1 << (line.end % 32));
        for (before, ends) in &mut blocks {
            (*before, count) = (count, count + ends.count_ones());
        }
        Self(blocks.into())
    }

    #[inline]
    fn count_before(&self, offset: u32) -> usize {
        let count = |&(before, ends): &(u32, u32)| before + (ends & ((1 << (offset % 32)) - 1)).count_ones();
        self.0.get(offset as usize / 32).map_or(0, count) as usize
    }
}

impl Base {
    pub fn new(ad: &AdText, sketch: Sketch, bases: &Bases) -> Result<Self, Flaw> {
        let mut text = Vec::with_capacity(ad.size());
        let (.., framing) = ad.layout();
        let mut lines: Vec<Line> = Vec::with_capacity(ad.len());
        let mut by_name = HashTable::with_capacity(ad.len());
        for index in 0..ad.len() {
            let (name, value) = ad.attribute(index)?;
            let mended = check_value(value).map_err(|error| ad.bad_value(index, &error))?;
            let parts = [name, SEPARATOR, mended.as_deref().unwrap_or(value)];
            if framing == Framing::Counted {
                text.extend((parts.iter().map(|part| part.len() as u64).sum::<u64>() + 1).to_be_bytes());
            }
            let start = text.len() as u32;
            parts.iter().for_each(|part| text.extend_from_slice(part));
            let watched = bases.watches(name_hash(name));
            let line = Line { start, name_end: start + name.len() as u32, end: text.len() as u32, watched };
            text.extend((framing != Framing::Bare).then_some(0));
            let name_of = |known: &u16| {
                let known = lines[usize::from(*known)];
                &text[known.start as usize..known.name_end as usize]
            };
            let same_name = |known: &u16| name_of(known).eq_ignore_ascii_case(name);
            match by_name.entry(name_hash(name), same_name, |known| name_hash(name_of(known))) {
                Entry::Occupied(earlier) => lines[usize::from(*earlier.get())] = line,
                Entry::Vacant(place) => {
                    place.insert(lines.len() as u16);
                    lines.push(line);
                }
            }
        }
        let hash_of = |&index: &u16| {
            let line = lines[usize::from(index)];
            bases.seed.hash_one(&text[line.start as usize..line.end as usize])
        };
        let mut by_text = HashTable::with_capacity(lines.len());
        for index in 0..lines.len() as u16 {
            by_text.insert_unique(hash_of(&index), index, hash_of);
        }
        let is_regular = framing != Framing::Bare && lines.len() == ad.len();
        let base = Self {
            framing,
            ends: if is_regular { LineEnds::new(&lines, text.len()) } else { LineEnds::default() },
            text: text.into(),
            lines: lines.into(),
            by_name,
            by_text,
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
            size_of_val(&*self.ends.0),
            tables,
            tables,
            INDEX_BYTES,
        ]
        .map(allocated)
        .iter()
        .sum()
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Compares the ad from its line `from` with ours from `index`, as one run of bytes. Returns how
    /// many lines are the same and, if the next differs only in its value, where that starts.
    #[inline]
    pub fn shared_run(&self, index: usize, ad: &AdText, from: usize) -> (usize, Option<usize>) {
        let (bytes, spans, framing) = ad.layout();
        let (Some(ours), theirs) = (self.lines.get(index), spans[from]) else { return (0, None) };
        let same_until =
            ours.start + common_prefix(&self.text[ours.start as usize..], &bytes[theirs.start as usize..]) as u32;
        let shift = ours.start.wrapping_sub(theirs.start);
        // Where the bytes themselves show the ends of lines, equal bytes are equal lines, and need no closer look.
        let skipped = self.ends.count_before(same_until).saturating_sub(index);
        let next = self.lines.get(index + skipped).zip(spans.get(from + skipped));
        let is_in_step = (framing == self.framing)
            & (skipped == 0 || ours.end == theirs.end.wrapping_add(shift))
            & next.is_some_and(|(line, span)| line.start == span.start.wrapping_add(shift));
        let mut count = if is_in_step { skipped } else { 0 };
        for (line, span) in self.lines[index + count..].iter().zip(&spans[from + count..]) {
            if line.start != span.start.wrapping_add(shift) || line.start < ours.start {
                break;
            } else if line.end != span.end.wrapping_add(shift) || line.end > same_until {
                let value = line.name_end + SEPARATOR.len() as u32;
                let offset = value - line.start;
                return (count, (value <= same_until && span.start + offset < span.end).then_some(offset as usize));
            }
            count += 1;
        }
        (count, None)
    }

    /// The line that is the same as `text` to the letter.
    #[inline]
    pub fn find_same(&self, text: &[u8], bases: &Bases) -> Option<usize> {
        let found = self.by_text.find(bases.seed.hash_one(text), |&index| {
            let line = self.lines[usize::from(index)];
            is_same(&self.text[line.start as usize..line.end as usize], text)
        });
        found.map(|&index| index.into())
    }

    /// Reads all of it once in order, which memory serves far faster than the jumps that are to come.
    pub fn prefetch(&self) {
        let text = self.text.iter().step_by(64).fold(0, |all, byte| all ^ byte);
        let lines = self.lines.iter().step_by(4).fold(0, |all, line| all ^ line.end);
        let ends = self.ends.0.iter().step_by(8).fold(0, |all, (before, _)| all ^ before);
        std::hint::black_box((text, lines, ends));
    }

    pub fn is_watched(&self, index: usize) -> bool {
        self.lines[index].watched
    }

    pub fn line(&self, index: usize) -> &[u8] {
        let line = self.lines[index];
        &self.text[line.start as usize..line.end as usize]
    }

    #[inline]
    pub fn name(&self, index: usize) -> &[u8] {
        let line = self.lines[index];
        &self.text[line.start as usize..line.name_end as usize]
    }

    #[inline]
    pub fn value(&self, index: usize) -> &[u8] {
        let line = self.lines[index];
        &self.text[line.name_end as usize + SEPARATOR.len()..line.end as usize]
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

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut same = 0;
    for (a, b) in a.as_chunks::<64>().0.iter().zip(b.as_chunks::<64>().0) {
        let equal = |(a, b): (&[u8; 16], &[u8; 16])| u8x16::from_array(*a).simd_eq(u8x16::from_array(*b)).to_bitmask();
        let parts = a.as_chunks().0.iter().zip(b.as_chunks().0);
        let mask = parts.rfold(0, |mask, pair| mask << 16 | u64::from(equal(pair)));
        if mask != u64::MAX {
            return same + mask.trailing_ones() as usize;
        }
        same += 64;
    }
    same + a[same..].iter().zip(&b[same..]).take_while(|(a, b)| a == b).count()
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
