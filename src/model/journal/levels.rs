//! What is in use at one moment.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use itertools::{EitherOrBoth, Itertools};

use super::demand::{quota_levels, waiting_levels};
use crate::model::summary::{Gap, Gaps, Resource, Resources, Summary, Tags};

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Book {
    /// These two each have all of a pool's use: by the labels of machines, and by who has it.
    Machines = 0,
    Holders = 1,
    /// By holder and cause. Its slots are jobs, and its cores what those ask for. The subject without tags has a capacity
    /// of 1 while they are known.
    Waiting = 2,
    /// By group. Its capacity is the quota in hundredths of a core, and it has a slot while the group is starved.
    Quotas = 3,
    /// By holder, with the levels of [`Busy`](super::Busy).
    Busy = 4,
    /// The same for GPUs. The subjects that have a model have their claimed GPUs instead.
    GpuUse = 5,
    /// By the labels of machines: the GPUs that are claimed, and as its capacity all whose use is known.
    Gpus = 6,
    /// By holder. It is in no journal, and its cells are sums of jobs.
    Finished = 7,
}

impl Book {
    pub const ALL: [Self; 8] = [
        Self::Machines,
        Self::Holders,
        Self::Waiting,
        Self::Quotas,
        Self::Busy,
        Self::GpuUse,
        Self::Gpus,
        Self::Finished,
    ];

    pub fn numbered(number: usize) -> Option<Self> {
        Self::ALL.get(number).copied()
    }

    /// Whether its subjects have users, schedds and homes.
    pub fn is_by_holder(self) -> bool {
        matches!(self, Self::Holders | Self::Waiting | Self::Busy | Self::GpuUse | Self::Finished)
    }
}

pub type Subject = (Book, Tags);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    pub claimed: Resources,
    /// The cores whose use is known. A holder has none.
    pub capacity: u64,
}

impl AddAssign for Level {
    fn add_assign(&mut self, other: Self) {
        self.claimed += other.claimed;
        self.capacity = self.capacity.saturating_add(other.capacity);
    }
}

/// A subject that has nothing is left out.
pub type Levels = BTreeMap<Subject, Level>;

/// How much some levels say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quality {
    /// False while the leaf is filling: the use is real, but there may be more.
    pub is_whole: bool,
    /// The resources whose use is unknown, and those whose holders are, each as [`Gap::of_use`].
    pub unknown: Gaps,
    pub unattributed: Gaps,
    /// The time between two looks at the pool. 0 if its changes are seen as they come.
    pub sampled_ms: u32,
    /// The leaf was away, for no longer than its sources may take anyway. The levels are those from before.
    pub is_bridged: bool,
    /// Some machines have not been heard from since the leaf was away, and may have changed in that time.
    pub is_unconfirmed: bool,
}

impl Quality {
    pub fn of(summary: &Summary, is_whole: bool) -> Self {
        let is_unknown = |&resource: &Resource| summary.unknown.hides_use(resource);
        let unknown = Resource::ALL.into_iter().filter(is_unknown).map(Gap::of_use).collect();
        Self { is_whole, unknown, unattributed: summary.unattributed() - unknown, ..Self::default() }
    }

    /// Whether a replica may have seen this time better.
    pub fn is_second_best(self) -> bool {
        !self.is_whole || self.is_bridged || self.is_unconfirmed
    }
}

pub fn levels_of(summary: &Summary) -> Levels {
    level_rows_of(summary).into_iter().collect()
}

/// In no order. What other pools have too is kept apart, under tags that name them.
pub fn level_rows_of(summary: &Summary) -> Vec<(Subject, Level)> {
    let mut levels = match summary.overlaps.is_empty() {
        true => plain_levels(summary),
        false => plain_levels(&summary.without(summary.overlaps.values())),
    };
    for (links, overlap) in &summary.overlaps {
        let own = plain_levels(&summary.only(overlap)).into_iter();
        levels.extend(own.map(|((book, tags), level)| ((book, links.added_to(&tags)), level)));
    }
    levels.extend(waiting_levels(summary).into_iter().chain(quota_levels(summary)));
    levels
}

fn plain_levels(summary: &Summary) -> Vec<(Subject, Level)> {
    let knows_gpus = !summary.unknown.hides_use(Resource::Gpus);
    let of_machines = summary.groups.iter().flat_map(|(labels, figures)| {
        let tags = Tags::new(summary.label_names.iter().zip(labels).map(|(name, value)| (&**name, &**value)));
        let capacity = figures.whole().cpus.saturating_sub(figures.unmeasured.cpus);
        let gpus = Level {
            claimed: Resources { gpus: figures.claimed.gpus, ..Resources::default() },
            capacity: figures.whole().gpus.saturating_sub(figures.unmeasured.gpus),
        };
        let of_gpus = knows_gpus.then(|| ((Book::Gpus, tags.clone()), gpus));
        [((Book::Machines, tags), Level { claimed: figures.claimed, capacity })].into_iter().chain(of_gpus)
    });
    let of_holders = summary.claims().map(|(tags, claimed)| ((Book::Holders, tags), Level { claimed, capacity: 0 }));
    let is_unknown = |resource: &Resource| summary.unknown.hides_use(*resource);
    let unknown: Vec<_> = Resource::ALL.into_iter().filter(is_unknown).collect();
    let known = of_machines.chain(of_holders).map(|(subject, mut level)| {
        unknown.iter().for_each(|&resource| level.claimed[resource] = 0);
        (subject, level)
    });
    known.filter(|(_, level)| *level != Level::default()).collect()
}

pub fn apply(levels: &mut Levels, changes: &[(Subject, Level)]) {
    for (subject, level) in changes {
        match *level == Level::default() {
            true => levels.remove(subject),
            false => levels.insert(subject.clone(), *level),
        };
    }
}

/// What makes `after` of `before`, which is in the order of its subjects too.
pub fn changes(before: impl Iterator<Item = (Subject, Level)>, after: &Levels) -> Levels {
    let pairs = before.merge_join_by(after, |(earlier, _), (later, _)| earlier.cmp(later));
    let change = |pair: EitherOrBoth<(Subject, Level), (&Subject, &Level)>| match pair {
        EitherOrBoth::Both((_, earlier), (_, later)) if earlier == *later => None,
        EitherOrBoth::Both(_, (subject, level)) | EitherOrBoth::Right((subject, level)) => {
            Some((subject.clone(), *level))
        }
        EitherOrBoth::Left((subject, _)) => Some((subject, Level::default())),
    };
    pairs.filter_map(change).collect()
}
