//! How much of what is claimed is really at work, as far as the slots say.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;

use super::counting::{FactReader, Shape, claimant_of, name, with_facts};
use super::view::Wanted;
use super::{Record, Store};
use crate::model::journal::{Business, Busy};
use crate::model::summary::table::{coarsen, summed};
use crate::model::summary::{MAX_USAGE_ROWS, OTHER, Resources, Tags, facet};

/// Of cores, memory and GPUs.
fn stated_use(slot: &Record) -> [Option<f64>; 3] {
    let number = |name| FactReader(&slot.ad).value(name).number().filter(|own| own.is_finite());
    // A starter has 0 for memory until it has looked.
    [number(name!("CpusUsage")), number(name!("MemoryUsage")).filter(|mib| *mib > 0.0), gpu_use(slot)]
}

/// In GPUs, as a mean over the job's run.
pub fn gpu_use(slot: &Record) -> Option<f64> {
    FactReader(&slot.ad).value(name!("GPUsAverageUsage")).number().filter(|own| own.is_finite())
}

/// It is claimed, and has no job.
pub fn is_idle(slot: &Record) -> bool {
    FactReader(&slot.ad).text(name!("Activity")).is_some_and(|activity| activity.eq_ignore_ascii_case(b"Idle"))
}

fn business(claimed: Resources, used: [Option<f64>; 3]) -> Business {
    let whole = [claimed.cpus, claimed.memory_mib, claimed.gpus].map(|amount| amount as f64);
    let busy = |at: usize| used[at].map(|own| Busy { at_work: own.clamp(0.0, whole[at]), measured: whole[at] });
    Business([0, 1, 2].map(|at| busy(at).unwrap_or_default()))
}

/// The smallest users lose their names first, as they do in a summary.
pub fn capped<V: std::ops::AddAssign + Default>(mut rows: BTreeMap<Tags, V>, size: fn(&V) -> u64) -> BTreeMap<Tags, V> {
    for names in [&[facet::USER][..], &[facet::USER, facet::GROUP, facet::ACCOUNT, facet::SCHEDD]] {
        if rows.len() > MAX_USAGE_ROWS {
            let nameless = |tags: &Tags| names.iter().fold(tags.clone(), |tags, name| tags.with(name, OTHER));
            coarsen(&mut rows, MAX_USAGE_ROWS * 3 / 4, nameless, size);
        }
    }
    rows
}

impl Store {
    /// By holder, with the links of shared machines. It reads every claimed slot.
    pub fn business(&self) -> BTreeMap<Tags, Business> {
        let machines = self.view(Wanted::SLOTS).machines;
        let (mut working, mut idle) = (HashMap::<_, Business, RandomState>::default(), Vec::new());
        let (markings, mut is_stated) = (self.census.markings(), [false; 3]);
        for slots in &machines {
            for (record, slot) in with_facts(slots) {
                // As in the totals, what is left in a partitionable slot is not claimed, whatever its state.
                let is_claimed = slot.standing.state.holds_a_claim() && !matches!(slot.shape, Shape::Partitionable(_));
                if !is_claimed || slot.standing.unavailable || slot.standing.backfill {
                    continue;
                }
                let holder = || (claimant_of(record, slot).unwrap_or_default(), markings.links_of(record, slots));
                match stated_use(record) {
                    _ if is_idle(record) => idle.push((holder(), slot.own)),
                    [None, None, None] => {}
                    used => {
                        is_stated = [0, 1, 2].map(|at| is_stated[at] || used[at].is_some());
                        *working.entry(holder()).or_default() += business(slot.own, used);
                    }
                }
            }
        }
        if working.is_empty() {
            return BTreeMap::new();
        }
        // Where no job's use is stated, the idle slots alone would make it seem that nothing is at work.
        let nothing = is_stated.map(|is_stated| is_stated.then_some(0.0));
        let all = working.into_iter().chain(idle.into_iter().map(|(holder, own)| (holder, business(own, nothing))));
        let rows = self.with_attribution(|attribution| {
            summed(all.map(|((claimant, links), own)| (links.added_to(&attribution.holder_for(&claimant)), own)))
        });
        capped(rows, |own| own.0[0].measured as u64)
    }
}
