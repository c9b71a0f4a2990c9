//! The parts of a pool whose hardware other pools have too.

use std::collections::BTreeMap;

use super::usage_draft::coarser_rows;
use super::{Counts, Load, OTHER, Resources, SlotCounts, Summary, Tags, Usage};

/// How many other pools a slot is known to be in.
pub const MAX_LINKS: usize = 4;
/// In all the overlaps of a summary together.
pub const MAX_OVERLAP_GROUPS: usize = 1024;
pub const MAX_OVERLAP_ROWS: usize = 16_384;
/// For how many other pools a leaf keeps marks.
pub const MAX_MARKING_POOLS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    /// The other pool has the same slots. Its name comes first, so they count there.
    Twin,
    /// These are pilots on the other pool's machines.
    Pilot,
}

impl Relation {
    /// The names of its tags, which are stored. No label has a space.
    fn tag_names(self) -> [&'static str; MAX_LINKS] {
        match self {
            Self::Twin => ["twin 1", "twin 2", "twin 3", "twin 4"],
            Self::Pilot => ["host 1", "host 2", "host 3", "host 4"],
        }
    }

    pub fn of_tag(name: &str) -> Option<Self> {
        [Self::Twin, Self::Pilot].into_iter().find(|relation| relation.tag_names().contains(&name))
    }
}

/// The other pools that some slots are in, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Links(Vec<(Relation, String)>);

impl FromIterator<(Relation, String)> for Links {
    fn from_iter<I: IntoIterator<Item = (Relation, String)>>(links: I) -> Self {
        let mut links: Vec<_> = links.into_iter().take(MAX_LINKS).collect();
        links.sort();
        links.dedup();
        Self(links)
    }
}

impl Links {
    pub fn in_tags(tags: &Tags) -> Self {
        tags.iter().filter_map(|(name, pool)| Some((Relation::of_tag(name)?, pool.to_owned()))).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Relation, &str)> {
        self.0.iter().map(|(relation, pool)| (*relation, pool.as_str()))
    }

    pub fn pools(&self, relation: Relation) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(own, _)| *own == relation).map(|(_, pool)| pool)
    }

    pub fn added_to(&self, tags: &Tags) -> Tags {
        if self.is_empty() {
            return tags.clone();
        }
        let named = |relation: Relation| relation.tag_names().into_iter().zip(self.pools(relation));
        Tags::new(tags.iter().chain(named(Relation::Twin)).chain(named(Relation::Pilot)))
    }
}

/// Slots that have the same links. Their groups and holders are among those of the whole pool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overlap {
    pub groups: BTreeMap<Vec<String>, SlotCounts>,
    /// What these fall short of has an unknown holder.
    pub claims: BTreeMap<Tags, Resources>,
}

impl Overlap {
    pub fn total(&self) -> SlotCounts {
        self.groups.values().copied().sum()
    }
}

/// Keys by which a supercollector has found slots of one pool in another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// The other pool.
    pub pool: String,
    pub keys: Vec<u64>,
    /// They are added to those before, and do not take their place.
    pub is_continuation: bool,
}

impl Summary {
    /// The rest of its machines and claims. Jobs stay as they are.
    pub fn without<'a>(&self, overlaps: impl IntoIterator<Item = &'a Overlap>) -> Self {
        let (mut groups, mut usage) = (self.groups.clone(), Usage::clone(&self.usage));
        for overlap in overlaps {
            for (labels, figures) in &overlap.groups {
                groups.entry(labels.clone()).and_modify(|own| *own -= *figures);
            }
            for (tags, load) in usage.rows.iter_mut().filter(|_| !overlap.claims.is_empty()) {
                load.claimed -= overlap.claims.get(tags).copied().unwrap_or_default();
            }
        }
        groups.retain(|_, figures| *figures != SlotCounts::default());
        Self { groups, usage: usage.into(), overlaps: BTreeMap::new(), ..self.clone() }
    }

    /// As if the pool had nothing else.
    pub fn only(&self, overlap: &Overlap) -> Self {
        let row = |(tags, &claimed): (&Tags, _)| (tags.clone(), Load { claimed, ..Load::default() });
        Self {
            label_names: self.label_names.clone(),
            groups: overlap.groups.clone(),
            usage: Usage { rows: overlap.claims.iter().map(row).collect(), ..Usage::default() }.into(),
            short: self.short,
            unknown: self.unknown,
            ..Self::default()
        }
    }

    /// The pools that have every one of its slots.
    pub fn whole_twins(&self) -> Links {
        let whole = self.total();
        let has_all = |other: &&str| {
            let shared = self.overlaps.iter().filter(|(links, _)| links.pools(Relation::Twin).any(|own| own == *other));
            shared.map(|(_, overlap)| overlap.total()).sum::<SlotCounts>() == whole
        };
        let candidates = self.overlaps.keys().take(1).flat_map(|links| links.pools(Relation::Twin));
        candidates.filter(has_all).map(|pool| (Relation::Twin, pool.to_owned())).collect()
    }

    /// Gives `overlaps` the groups and holders that the summary has, which may have been folded. What is over the limits
    /// is left out with its marks, so that no one takes it for settled.
    pub fn set_overlaps(&mut self, overlaps: BTreeMap<Links, Overlap>) {
        if overlaps.is_empty() {
            return;
        }
        let other = vec![OTHER.to_owned(); self.label_names.len()];
        let mut left: BTreeMap<_, _> = self.usage_rows().map(|(tags, load)| (tags.clone(), load.claimed)).collect();
        let (mut group_count, mut row_count) = (0, 0);
        for (links, Overlap { groups, claims }) in overlaps {
            let mut own = Overlap::default();
            for (labels, figures) in groups {
                let labels = if self.groups.contains_key(&labels) { labels } else { other.clone() };
                *own.groups.entry(labels).or_default() += figures;
            }
            for (tags, claimed) in claims {
                let row = coarser_rows(&tags).into_iter().find(|row| left.contains_key(row));
                let Some((room, row)) = row.and_then(|row| Some((left.get_mut(&row)?, row))) else { continue };
                let taken = claimed.zip(*room, u64::min);
                *room -= taken;
                *own.claims.entry(row).or_default() += taken;
            }
            (group_count, row_count) = (group_count + own.groups.len(), row_count + own.claims.len());
            if group_count <= MAX_OVERLAP_GROUPS && row_count <= MAX_OVERLAP_ROWS {
                self.overlaps.insert(links, own);
            } else {
                links.iter().for_each(|(_, pool)| _ = self.marks.remove(pool));
            }
        }
    }
}
