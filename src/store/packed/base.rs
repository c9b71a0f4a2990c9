//! The text that many ads share, and the search for the best such text for a new ad.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::Mutex;

use crate::classad::{AdText, Flaw, check_value, name_hash};

const SEPARATOR: &[u8] = b" = ";

/// One whole ad, checked and indexed. Others are stored as their differences from it.
#[derive(Debug)]
pub struct Base {
    text: Box<[u8]>,
    lines: Box<[Line]>,
    by_name: HashTable<u16>,
    sketch: Sketch,
}

#[derive(Clone, Copy, Debug)]
struct Line {
    start: u32,
    name_end: u32,
    end: u32,
}

impl Base {
    fn new(ad: &AdText, sketch: Sketch) -> Result<Self, Flaw> {
        let mut text = Vec::with_capacity(ad.size());
        let mut lines: Vec<Line> = Vec::with_capacity(ad.len());
        let mut by_name = HashTable::with_capacity(ad.len());
        for index in 0..ad.len() {
            let (name, value) = ad.attribute(index)?;
            let mended = check_value(value).map_err(|error| ad.bad_value(index, &error))?;
            let start = text.len() as u32;
            [name, SEPARATOR, mended.as_deref().unwrap_or(value)].iter().for_each(|part| text.extend_from_slice(part));
            let line = Line { start, name_end: start + name.len() as u32, end: text.len() as u32 };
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
        Ok(Self { text: text.into(), lines: lines.into(), by_name, sketch })
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    #[inline]
    pub fn line(&self, index: usize) -> Option<&[u8]> {
        self.lines.get(index).map(|line| &self.text[line.start as usize..line.end as usize])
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
    seed: RandomState,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_line_hash: HashMap<u32, Weak<Base>, RandomState>,
    /// Bytes spent on poor fits since the last base was made.
    waste: usize,
}

impl Bases {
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
        let worth_it = state.waste > 8 * price;
        if worth_it {
            state.waste = 0;
        }
        worth_it
    }

    pub fn add(&self, ad: &AdText, sketch: Sketch) -> Result<Arc<Base>, Flaw> {
        let base = Arc::new(Base::new(ad, sketch)?);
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
