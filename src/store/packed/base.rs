//! The text that many ads share, and the search for the best such text for a new ad.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::Mutex;

use crate::classad::{AdText, Flaw, Framing, Name, check_value, name_hash};

const SEPARATOR: &[u8] = b" = ";
/// Long values that differ between machines, but neither between a machine's slots nor over time.
const MACHINE_WIDE: [&[u8]; 6] =
    [b"AddressV1", b"HardwareAddress", b"Machine", b"MyAddress", b"StartdIpAddr", b"UtsnameNodename"];

/// One whole ad, checked and indexed. Others are stored as their differences from it.
#[derive(Debug)]
pub struct Base {
    text: Box<[u8]>,
    lines: Box<[Line]>,
    by_name: HashTable<u16>,
    /// For ads that come in another order.
    by_text: HashTable<u16>,
    sketch: Sketch,
    /// The bytes that all bases and ads of the store take.
    pub(super) meter: Arc<AtomicUsize>,
}

impl Drop for Base {
    fn drop(&mut self) {
        self.meter.fetch_sub(self.weight(), Relaxed);
    }
}

#[derive(Clone, Copy, Debug)]
struct Line {
    start: u32,
    name_end: u32,
    end: u32,
    watched: bool,
    machine_wide: bool,
}

impl Base {
    fn new(ad: &AdText, sketch: Sketch, bases: &Bases) -> Result<Self, Flaw> {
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
            let (watched, machine_wide) = (bases.watches(name_hash(name)), MACHINE_WIDE.contains(&name));
            let line =
                Line { start, name_end: start + name.len() as u32, end: text.len() as u32, watched, machine_wide };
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
        let base =
            Self { text: text.into(), lines: lines.into(), by_name, by_text, sketch, meter: bases.meter.clone() };
        base.meter.fetch_add(base.weight(), Relaxed);
        Ok(base)
    }

    fn weight(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&*self.lines) + 2 * self.by_name.allocation_size()
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Compares the ad from its line `from` with ours from `index`, as one run of bytes. Returns how
    /// many lines are the same and, if the next differs only in its value, where that starts.
    #[inline]
    pub fn shared_run(&self, index: usize, ad: &AdText, from: usize) -> (usize, Option<usize>) {
        let (bytes, spans, _) = ad.layout();
        let (Some(ours), theirs) = (self.lines.get(index), spans[from]) else { return (0, None) };
        let same_until =
            ours.start + common_prefix(&self.text[ours.start as usize..], &bytes[theirs.start as usize..]) as u32;
        let shift = ours.start.wrapping_sub(theirs.start);
        let mut count = 0;
        for (line, span) in self.lines[index..].iter().zip(&spans[from..]) {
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
        std::hint::black_box((text, lines));
    }

    pub fn is_watched(&self, index: usize) -> bool {
        self.lines[index].watched
    }

    pub fn is_machine_wide(&self, index: usize) -> bool {
        self.lines[index].machine_wide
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
            known == name || known.eq_ignore_ascii_case(name)
        });
        found.map(|&index| index.into())
    }
}

#[inline]
fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut same = 0;
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        let difference = u128::from_le_bytes(*a) ^ u128::from_le_bytes(*b);
        if difference != 0 {
            return same + difference.trailing_zeros() as usize / 8;
        }
        same += 16;
    }
    same + a[same..].iter().zip(&b[same..]).take_while(|(a, b)| a == b).count()
}

/// Most lines are too short to repay a call, and their lengths too varied for a loop to be foreseen.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    let block = |text: &[u8], at: usize| text[at..].first_chunk().map_or(0, |block| u128::from_ne_bytes(*block));
    match a.len() {
        length @ 16..=64 if length == b.len() => {
            let starts = [0, 16, 32, 48].map(|start: usize| start.min(length - 16));
            starts.into_iter().fold(0, |differences, at| differences | (block(a, at) ^ block(b, at))) == 0
        }
        _ => a == b,
    }
}

const SKETCH_SIZE: usize = 32;

/// The smallest line hash in each of some buckets. Ads agree in as many buckets as they do in lines.
#[derive(Clone, Copy, Debug)]
pub struct Sketch([u32; SKETCH_SIZE]);

impl Sketch {
    const EMPTY_BUCKET: u32 = u32::MAX;

    fn hashes(&self) -> impl Iterator<Item = u32> {
        self.0.into_iter().filter(|&hash| hash != Self::EMPTY_BUCKET)
    }

    fn likeness(&self, other: &Self) -> usize {
        self.0.iter().zip(other.0).filter(|(ours, theirs)| *ours == theirs).count()
    }
}

/// Finds bases by likeness. It keeps none alive: a base goes with the last ad that uses it.
#[derive(Default)]
pub struct Bases {
    pub(super) seed: RandomState,
    /// Hashes of the names whose values an ad's fingerprint covers.
    watched: HashSet<u64, RandomState>,
    state: Mutex<State>,
    meter: Arc<AtomicUsize>,
}

#[derive(Default)]
struct State {
    by_line_hash: HashMap<u32, Weak<Base>, RandomState>,
    /// Bytes spent on poor fits since the last base was made.
    waste: usize,
}

impl Bases {
    pub fn watching<'a>(names: impl IntoIterator<Item = &'a Name>) -> Self {
        Self { watched: names.into_iter().map(Name::hash).collect(), ..Self::default() }
    }

    /// About how much memory the ads take, those of unfinished polls included.
    pub fn bytes_in_use(&self) -> usize {
        self.meter.load(Relaxed)
    }

    pub fn watches(&self, name_hash: u64) -> bool {
        self.watched.contains(&name_hash)
    }

    pub fn sketch(&self, ad: &AdText) -> Sketch {
        let mut buckets = [Sketch::EMPTY_BUCKET; SKETCH_SIZE];
        for line in ad.lines() {
            let hash = self.seed.hash_one(line);
            let bucket = &mut buckets[hash as usize % SKETCH_SIZE];
            *bucket = (*bucket).min((hash >> 32) as u32);
        }
        Sketch(buckets)
    }

    pub fn most_like(&self, sketch: &Sketch) -> Option<Arc<Base>> {
        let state = self.state.lock();
        let mut candidates: Vec<_> = sketch.hashes().filter_map(|hash| state.by_line_hash.get(&hash)).collect();
        candidates.sort_unstable_by_key(|base| base.as_ptr());
        candidates.dedup_by_key(|base| base.as_ptr());
        candidates.into_iter().filter_map(Weak::upgrade).max_by_key(|base| base.sketch.likeness(sketch))
    }

    /// Whether poor fits have by now wasted the price of a new base several times over. That bounds
    /// what bases can cost a pool in which they do not help.
    pub fn worth_another(&self, wasted: usize, price: usize) -> bool {
        let mut state = self.state.lock();
        state.waste += wasted;
        let worth_it = state.waste > 4 * price;
        if worth_it {
            state.waste = 0;
        }
        worth_it
    }

    pub fn add(&self, ad: &AdText, sketch: Sketch) -> Result<Arc<Base>, Flaw> {
        let base = Arc::new(Base::new(ad, sketch, self)?);
        let table = &mut self.state.lock().by_line_hash;
        if table.len() + SKETCH_SIZE > table.capacity() {
            table.retain(|_, base| base.strong_count() > 0);
            // Room for as much again keeps these passes rare.
            table.shrink_to(2 * table.len());
            table.reserve(table.len());
        }
        table.extend(sketch.hashes().map(|hash| (hash, Arc::downgrade(&base))));
        Ok(base)
    }
}
