//! Figures, groups and merging. Knows nothing of ads or the wire.

mod figures;
mod gaps;
mod shard;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

pub use figures::{Counts, Figures, Jobs, Resources, SlotState};

pub use gaps::{GAP_NAMES, Gaps};
pub use shard::Shard;

pub const MAX_GROUPS: usize = 256;
pub const MAX_JOB_GROUPS: usize = 1024;
/// `arch` and `os` included.
pub const MAX_LABELS: usize = 8;
pub const MAX_LABEL_BYTES: usize = 128;

/// Every summary has these labels, in this order, before the operator's own.
pub const BUILT_IN_LABELS: [&str; 2] = ["arch", "os"];
/// The label of all that did not fit.
pub const OTHER: &str = "other";
/// The label of a slot that does not say.
pub const UNKNOWN: &str = "unknown";

/// All that leaves a pool unasked. Its size follows the number of groups, not of machines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub label_names: Vec<String>,
    /// Keyed by one value for each label name.
    pub groups: BTreeMap<Vec<String>, Figures>,
    /// None if the pool has machines but says nothing of its jobs.
    pub jobs: Option<Jobs>,
    pub jobs_by_group: BTreeMap<String, Jobs>,
    /// How many queues the jobs are from. It tells when a restarted leaf has heard from all.
    pub schedulers: u64,
    /// The figures that some of its ads cannot give, and those among them that none can.
    pub short: Gaps,
    pub unknown: Gaps,
}

impl Summary {
    pub fn total(&self) -> Figures {
        self.groups.values().copied().sum()
    }

    /// What a total that includes this pool is short of.
    pub fn lacks(&self) -> Vec<String> {
        self.short.names().chain(self.jobs.is_none().then_some("jobs")).map(String::from).collect()
    }

    /// Only the `first` shard has the ads of jobs. Labels are those of the first that has any.
    pub fn of_shards(shards: &[&Self], first: Option<&Self>) -> Self {
        let label_names = shards.first().map(|shard| shard.label_names.clone()).unwrap_or_default();
        let mut groups = BTreeMap::<_, Figures>::new();
        for shard in shards {
            let places: Vec<_> =
                label_names.iter().map(|name| shard.label_names.iter().position(|own| own == name)).collect();
            for (labels, figures) in &shard.groups {
                let labels = places.iter().map(|place| place.map_or(UNKNOWN, |place| &labels[place]).to_owned());
                *groups.entry(labels.collect()).or_default() += *figures;
            }
        }
        // A shard without any ads says that there are no jobs, which holds only if the others have none either.
        let says_nothing = |first: &&Self| {
            first.groups.is_empty() && first.jobs == Some(Jobs::default()) && first.jobs_by_group.is_empty()
        };
        let first = first.filter(|first| groups.is_empty() || !says_nothing(first));
        let (jobs, jobs_by_group) = first.map(|first| (first.jobs, first.jobs_by_group.clone())).unwrap_or_default();
        let with_slots = || shards.iter().filter(|shard| !shard.groups.is_empty());
        let merged = |part: fn(&Self) -> Gaps, combine: fn(Gaps, Gaps) -> Gaps| {
            let (of_slots, own) =
                (with_slots().map(|shard| part(shard)).reduce(combine), first.map(part).unwrap_or_default());
            of_slots.unwrap_or(own) & Gaps::OF_SLOTS | own & Gaps::OF_JOBS
        };
        let (short, unknown) = (merged(|shard| shard.short, |a, b| a | b), merged(|shard| shard.unknown, |a, b| a & b));
        Self {
            label_names,
            groups,
            jobs,
            jobs_by_group,
            schedulers: first.map_or(0, |first| first.schedulers),
            short,
            unknown,
        }
        .capped()
    }

    /// Keeps the largest groups and folds the rest into `other`, so that totals stay right.
    pub fn capped(mut self) -> Self {
        let other = vec![OTHER.to_owned(); self.label_names.len()];
        fold(&mut self.groups, MAX_GROUPS, other, |figures| figures.whole().cpus);
        fold(&mut self.jobs_by_group, MAX_JOB_GROUPS, OTHER.to_owned(), |jobs| jobs.running.saturating_add(jobs.idle));
        self
    }
}

fn fold<K: Ord, V: AddAssign + Default>(groups: &mut BTreeMap<K, V>, most: usize, other: K, size: fn(&V) -> u64) {
    if groups.len() <= most {
        return;
    }
    let mut ranked: Vec<_> = std::mem::take(groups).into_iter().collect();
    ranked.sort_by_cached_key(|(_, counts)| Reverse(size(counts)));
    let rest = ranked.split_off(most - 1);
    groups.extend(ranked);
    let folded = groups.entry(other).or_default();
    rest.into_iter().for_each(|(_, counts)| *folded += counts);
}

/// Text from an ad as a label's value: valid UTF-8, bounded, and never empty.
pub fn label_value(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let text = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    if text.is_empty() { UNKNOWN } else { text }.to_owned()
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
            let mut figures = Figures { machines: 1, ..Figures::default() };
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
