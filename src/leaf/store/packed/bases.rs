//! The search for the best base and layer for a new ad.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use parking_lot::Mutex;

use super::base::Base;
use super::delta::{EDIT_BYTES, split_added};
use super::layer::Register;
use super::watchlist::Watchlist;
use crate::classad::{AdText, Flaw, Name};

/// Bases that ads could do without may take this much, and an eighth of what the ads take.
const SPARE_BASE_BYTES: usize = 2 << 20;
const SKETCH_SIZE: usize = 32;
/// The differences of about a hundred ads.
const REMEMBERED_EDITS: usize = 1 << 15;

const EMPTY_BUCKET: u32 = u32::MAX;
/// So many buckets of names find a base together, since nearly all ads agree in any single one.
const BAND_SIZE: usize = 8;

/// The smallest hash in each of some buckets. Ads agree in as many buckets as they do in lines, or in names.
#[derive(Clone, Copy, Debug)]
pub struct Sketch {
    lines: [u32; SKETCH_SIZE],
    /// Where most values are each machine's own, only these tell one site's ads from another's.
    names: [u32; SKETCH_SIZE],
}

impl Sketch {
    const MAX_HASHES: usize = SKETCH_SIZE + SKETCH_SIZE / BAND_SIZE;

    fn hashes(&self) -> impl Iterator<Item = u32> {
        let bands = self.names.chunks(BAND_SIZE).map(|band| band.iter().fold(EMPTY_BUCKET, |all, hash| all ^ !hash));
        self.lines.into_iter().chain(bands).filter(|&hash| hash != EMPTY_BUCKET)
    }

    fn likeness(&self, other: &Self) -> usize {
        let pairs = self.lines.iter().zip(other.lines).chain(self.names.iter().zip(other.names));
        pairs.filter(|(ours, theirs)| *ours == theirs).count()
    }
}

fn note(buckets: &mut [u32; SKETCH_SIZE], hash: u64) {
    let bucket = &mut buckets[hash as usize % SKETCH_SIZE];
    *bucket = (*bucket).min((hash >> 32) as u32);
}

/// Finds bases by likeness. It keeps none alive: a base goes with the last ad that uses it.
#[derive(Default)]
pub struct Bases {
    pub(super) seed: RandomState,
    pub(super) watchlist: Watchlist,
    state: Mutex<State>,
    pub(super) register: Arc<Register>,
}

#[derive(Default)]
struct State {
    by_line_hash: HashMap<u32, Weak<Base>, RandomState>,
    /// Bytes spent on poor fits since the last base was made.
    waste: usize,
    /// Bits of the hashes of the latest edits of ads that fitted poorly.
    edits: Vec<u16>,
}

impl Bases {
    pub fn watching<'a>(names: impl IntoIterator<Item = &'a Name>) -> Self {
        Self { watchlist: Watchlist::of(names), ..Self::default() }
    }

    /// About how much memory the ads take, those of unfinished polls included.
    pub fn bytes_in_use(&self) -> usize {
        self.register.base_bytes.load(Relaxed) + self.register.ad_bytes.load(Relaxed)
    }

    pub fn shrink(&self) {
        crate::leaf::store::shrink(&self.register.layers);
    }

    /// Ads of different kinds have nothing in common here.
    pub fn sketch(&self, ad: &AdText, kind: u64) -> Sketch {
        let mut sketch = Sketch { lines: [EMPTY_BUCKET; SKETCH_SIZE], names: [EMPTY_BUCKET; SKETCH_SIZE] };
        for line in ad.lines() {
            note(&mut sketch.lines, self.seed.hash_one(line) ^ kind);
            note(&mut sketch.names, self.seed.hash_one(split_added(line).0) ^ kind);
        }
        sketch
    }

    pub fn most_like(&self, sketch: &Sketch) -> Option<Arc<Base>> {
        let state = self.state.lock();
        let mut candidates: Vec<_> = sketch.hashes().filter_map(|hash| state.by_line_hash.get(&hash)).collect();
        candidates.sort_unstable_by_key(|base| base.as_ptr());
        candidates.dedup_by_key(|base| base.as_ptr());
        candidates.into_iter().filter_map(Weak::upgrade).max_by_key(|base| base.sketch.likeness(sketch))
    }

    /// The bytes of those edits that some other ad has needed too. No base would save the others, such as an ad's statistics.
    pub fn recurring<'a>(&self, edits: impl Iterator<Item = (u16, &'a [u8])>) -> usize {
        let seen = &mut self.state.lock().edits;
        seen.resize(REMEMBERED_EDITS, 0);
        let recurring = edits.filter(|edit| {
            let hash = self.seed.hash_one(edit);
            let mark = (hash >> 48) as u16;
            std::mem::replace(&mut seen[hash as usize % REMEMBERED_EDITS], mark) == mark
        });
        recurring.map(|(_, text)| EDIT_BYTES + text.len()).sum()
    }

    /// Whether poor fits have by now wasted the price of a new base twice over. Waste never
    /// ends where machines come and go, so bases have a share of the memory too.
    pub fn worth_another(&self, wasted: usize, price: usize) -> bool {
        if self.register.base_bytes.load(Relaxed) > SPARE_BASE_BYTES + self.register.ad_bytes.load(Relaxed) / 8 {
            return false;
        }
        let mut state = self.state.lock();
        state.waste += wasted;
        let worth_it = state.waste > 2 * price;
        if worth_it {
            state.waste = 0;
        }
        worth_it
    }

    pub fn add(&self, ad: &AdText, sketch: Sketch) -> Result<Arc<Base>, Flaw> {
        let base = Arc::new(Base::new(ad, sketch, self)?);
        let table = &mut self.state.lock().by_line_hash;
        if table.len() + Sketch::MAX_HASHES > table.capacity() {
            table.retain(|_, base| base.strong_count() > 0);
            // Room for as much again keeps these passes rare.
            table.shrink_to(2 * table.len());
            table.reserve(table.len());
        }
        table.extend(sketch.hashes().map(|hash| (hash, Arc::downgrade(&base))));
        Ok(base)
    }
}
