//! Figures, groups and merging. Knows nothing of ads or the wire.

mod ad_metrics;
mod figure;
mod figures;
mod gaps;
mod homes;
mod job_counting;
mod job_holders;
mod overlap;
mod queues;
mod shard;
mod sketch;
mod sums;
pub mod table;
mod tags;
mod usage;
mod usage_draft;
mod waiting;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::ad_metrics::{AdMetric, AdMetrics, Aggregate, MAX_METRIC_BYTES, MAX_SERIES, Partial, series_tag};
pub use self::figure::{Figure, JobStatus, Portion, Resource};
pub use self::figures::{Counts, Jobs, Resources, SlotCounts, SlotState};
pub use self::gaps::{Gap, Gaps, PoolGaps, edition};
pub use self::homes::{Homes, HomesFrom, OUTSIDE};
pub use self::job_counting::{PoolJobs, add_up_to, count_once};
pub use self::job_holders::count_by_holder;
pub use self::overlap::{
    Links, MAX_LINKS, MAX_MARKING_POOLS, MAX_OVERLAP_GROUPS, MAX_OVERLAP_ROWS, Marks, Overlap, Relation,
};
pub use self::queues::{
    ByGroup, MAX_QUEUE_ROWS, MAX_QUEUES, Queue, Queues, REPEATED_AWAY_FROM_HOME, ROUND_SECONDS, Residence,
};
pub use self::shard::Shard;
pub use self::sketch::{Area, MAX_AREAS, Role, Roster, Sketch, Trace, checksum};
pub use self::sums::{Outcome, Sums};
use self::table::{fold, summed};
pub use self::tags::Tags;
pub use self::usage::{Load, MAX_USAGE_ROWS, REMOVED, Usage, WITHHELD, facet, holder_name, without_user};
pub use self::usage_draft::{Names, UsageDraft, holder_tags};
pub use self::waiting::{MAX_QUOTAS, Quota, Waiting, WaitingRow};

pub const MAX_GROUPS: usize = 256;
pub const MAX_JOB_GROUPS: usize = 1024;
/// `arch` and `os` included.
pub const MAX_LABELS: usize = 8;
pub const MAX_LABEL_BYTES: usize = 128;

/// Every summary has these labels, in this order, before the operator's own.
pub const BUILT_IN_LABELS: [&str; 2] = ["arch", "os"];
/// The label of all that did not fit.
pub const OTHER: &str = "other";
/// The label of a slot that does not say, and the group of jobs that no Submitter ad accounts for.
pub const UNKNOWN: &str = "unknown";

/// All that leaves a pool unasked. Its size follows the number of groups and users, not of machines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub label_names: Vec<String>,
    /// Keyed by one value for each label name.
    pub groups: BTreeMap<Vec<String>, SlotCounts>,
    /// None if the pool has machines but says nothing of its jobs. A leaf counts them as if its pool were the only one.
    pub jobs: Option<Jobs>,
    /// Adds up to `jobs`.
    pub jobs_by_group: ByGroup,
    /// What it takes to count the jobs again beside other pools.
    pub queues: Arc<Queues>,
    /// The schedds whose waiting jobs are to be read from another pool, in order. A leaf knows of none.
    pub repeats: Arc<[String]>,
    pub usage: Arc<Usage>,
    pub waiting: Arc<Waiting>,
    pub quotas: Arc<[Quota]>,
    /// How many queues the jobs are from. It tells when a restarted leaf has heard from all.
    pub schedulers: u64,
    /// The figures that some of its ads cannot give, and those among them that none can.
    pub short: Gaps,
    pub unknown: Gaps,
    /// None if the leaf, or a relay on the way, is too old to give one.
    pub sketch: Option<Sketch>,
    /// For each other pool, the checksum of the marks that the leaf holds.
    pub marks: BTreeMap<String, u64>,
    /// The parts that those marks apply to.
    pub overlaps: BTreeMap<Links, Overlap>,
}

impl Summary {
    pub fn total(&self) -> SlotCounts {
        self.groups.values().copied().sum()
    }

    /// What a total that includes this pool is short of.
    pub fn lacks(&self) -> PoolGaps {
        match self.jobs {
            Some(_) => PoolGaps { figures: self.short, all_jobs: false },
            None => PoolGaps { figures: self.short - Gaps::OF_JOBS, all_jobs: true },
        }
    }

    /// Whether it would be the same if the leaf had no ads at all.
    pub fn is_blank(&self) -> bool {
        self.groups.is_empty() && self.jobs == Some(Jobs::default()) && self.jobs_by_group.is_empty()
    }

    pub fn set_jobs(&mut self, mut by_group: ByGroup) {
        fold(&mut by_group, MAX_JOB_GROUPS, OTHER.to_owned(), |jobs| jobs.queued());
        self.jobs = Some(by_group.values().copied().sum());
        self.jobs_by_group = by_group;
    }

    /// Only the `first` shard has the ads of jobs. Labels are those of the first that has any.
    pub fn of_shards(shards: &[&Self], first: Option<&Self>) -> Self {
        let label_names = shards.first().map(|shard| shard.label_names.clone()).unwrap_or_default();
        let (mut groups, mut overlaps) = (BTreeMap::<_, SlotCounts>::new(), BTreeMap::<_, Overlap>::new());
        for shard in shards {
            let places: Vec<_> =
                label_names.iter().map(|name| shard.label_names.iter().position(|own| own == name)).collect();
            let add = |sums: &mut BTreeMap<Vec<String>, SlotCounts>, own: &BTreeMap<Vec<String>, SlotCounts>| {
                for (labels, figures) in own {
                    let labels = places.iter().map(|place| place.map_or(UNKNOWN, |place| &labels[place]).to_owned());
                    *sums.entry(labels.collect()).or_default() += *figures;
                }
            };
            add(&mut groups, &shard.groups);
            for (links, own) in &shard.overlaps {
                let sum = overlaps.entry(links.clone()).or_default();
                add(&mut sum.groups, &own.groups);
                own.claims.iter().for_each(|(tags, claimed)| *sum.claims.entry(tags.clone()).or_default() += *claimed);
            }
        }
        // A shard without any ads says that there are no jobs, which holds only if the others have none either.
        let first = first.filter(|first| groups.is_empty() || !first.is_blank());
        let (jobs, jobs_by_group) = first.map(|first| (first.jobs, first.jobs_by_group.clone())).unwrap_or_default();
        let with_slots = || shards.iter().filter(|shard| !shard.groups.is_empty());
        let merged = |part: fn(&Self) -> Gaps, combine: fn(Gaps, Gaps) -> Gaps| {
            let (of_slots, own) =
                (with_slots().map(|shard| part(shard)).reduce(combine), first.map(part).unwrap_or_default());
            (of_slots.unwrap_or(own) - Gaps::OF_JOBS) | (own & Gaps::OF_JOBS)
        };
        let (short, unknown) = (merged(|shard| shard.short, |a, b| a | b), merged(|shard| shard.unknown, |a, b| a & b));
        let sketches: Option<Vec<_>> = shards.iter().map(|shard| shard.sketch.as_ref()).collect();
        let mut marks = shards.first().map(|shard| shard.marks.clone()).unwrap_or_default();
        marks.retain(|pool, _| shards.iter().all(|shard| shard.marks.contains_key(pool)));
        let mut whole = Self {
            sketch: sketches.map(|sketches| Sketch::new(sketches.into_iter().flat_map(|sketch| sketch.0.clone()))),
            marks,
            overlaps: BTreeMap::new(),
            label_names,
            groups,
            jobs,
            jobs_by_group,
            queues: first.map(|first| first.queues.clone()).unwrap_or_default(),
            repeats: Arc::default(),
            usage: usage_of_shards(shards, first),
            waiting: Arc::new(waiting_of_shards(shards)),
            quotas: first.map(|first| first.quotas.clone()).unwrap_or_default(),
            schedulers: first.map_or(0, |first| first.schedulers),
            short,
            unknown,
        }
        .capped();
        whole.set_overlaps(overlaps);
        whole
    }

    /// Keeps the largest groups and folds the rest into `other`, so that totals stay right.
    pub fn capped(mut self) -> Self {
        let other = vec![OTHER.to_owned(); self.label_names.len()];
        fold(&mut self.groups, MAX_GROUPS, other, |figures| figures.whole().cpus);
        self
    }
}

fn usage_of_shards(shards: &[&Summary], first: Option<&Summary>) -> Arc<Usage> {
    let rows = summed(shards.iter().flat_map(|shard| shard.usage_rows()).cloned()).into_iter().collect();
    let of_jobs = first.map(|first| &first.usage);
    let local_schedds = of_jobs.map(|usage| usage.local_schedds.clone()).unwrap_or_default();
    Arc::new(Usage { rows, local_schedds, pending_cpus: of_jobs.and_then(|usage| usage.pending_cpus) })
}

/// Any shard may read a listing of jobs.
fn waiting_of_shards(shards: &[&Summary]) -> Waiting {
    let all = || shards.iter().map(|shard| &shard.waiting);
    Waiting::new(
        all().flat_map(|own| own.schedds.clone()).collect(),
        all().flat_map(|own| own.rows.clone()),
        all().fold(0, |sum, own| own.digest.wrapping_add(sum)),
    )
}

/// FNV-1a of the text in lower case. Shards and pools of all versions must agree on it, so it is spelled out.
pub fn stable_hash(text: &[u8]) -> u64 {
    stable_hash_of_words(&[text])
}

/// The same of several texts with zeros between them.
pub fn stable_hash_of_words(words: &[&[u8]]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01b3);
    let add =
        |hash, (place, word): (usize, &&[u8])| word.iter().fold(if place > 0 { step(hash, &0) } else { hash }, step);
    words.iter().enumerate().fold(0xcbf2_9ce4_8422_2325, add)
}

/// Text from an ad as a label's value: valid UTF-8, bounded, and never empty.
pub fn label_value(text: &[u8]) -> String {
    label_text(text).into_owned()
}

/// The same, and as a rule borrowed.
pub fn label_text(text: &[u8]) -> Cow<'_, str> {
    match String::from_utf8_lossy(text) {
        text if text.is_empty() => UNKNOWN.into(),
        text if text.len() > MAX_LABEL_BYTES => text[..text.floor_char_boundary(MAX_LABEL_BYTES)].to_owned().into(),
        text => text,
    }
}

/// A schedd's name as summaries have it.
pub fn schedd_name(name: &[u8]) -> String {
    label_value(&name.to_ascii_lowercase())
}

/// Whether `name` can be a label in Prometheus without clashing with ours or its own.
pub fn check_label_name(name: &str) -> Result<(), String> {
    const TAKEN: [&str; 8] = ["pool", "state", "status", "group", "job", "instance", "le", "quantile"];
    let well_formed = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '_'))
        && name.len() <= MAX_LABEL_BYTES;
    if !well_formed {
        Err(format!("the label name {name:?} must be lower-case letters, digits and _, starting with a letter"))
    } else if TAKEN.contains(&name) {
        Err(format!("the label name {name:?} is taken; choose another"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_keeps_the_total_and_the_largest_groups() {
        let group = |cpus: u64| {
            let mut figures = SlotCounts { machines: 1, ..SlotCounts::default() };
            figures.by_state[0].cpus = cpus;
            (vec![format!("site{cpus}")], figures)
        };
        let all =
            Summary { label_names: vec!["site".into()], groups: (1..=300).map(group).collect(), ..Summary::default() };
        let capped = all.clone().capped();
        assert_eq!(capped.groups.len(), MAX_GROUPS);
        assert_eq!(capped.total(), all.total());
        assert_eq!(capped.groups[&vec![OTHER.to_owned()]].whole().cpus, (1..=45).sum::<u64>());
    }
}
