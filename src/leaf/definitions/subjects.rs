//! The ads that a definition's `TargetType` names.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::classad::{Name, attribute_value};
use crate::leaf::store::{Record, Store};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Any,
    FirstSlots,
    Slots,
    /// In lower case.
    Other(String),
}

impl Target {
    /// No ad is in two of them.
    pub fn list(names: &str) -> Vec<Self> {
        let target = |name: &str| match name {
            "any" => Self::Any,
            "machine_slot1" => Self::FirstSlots,
            "machine" | "slot" => Self::Slots,
            _ => Self::Other(name.to_owned()),
        };
        let mut targets: Vec<_> =
            names.to_lowercase().split([',', ' ']).filter(|name| !name.is_empty()).map(target).collect();
        targets.sort();
        targets.dedup();
        match targets[..] {
            [Self::Any, ..] => targets.truncate(1),
            [Self::FirstSlots, Self::Slots, ..] => drop(targets.remove(1)),
            _ => {}
        }
        targets
    }

    pub fn has_an_ad_for_each_machine(&self) -> bool {
        !matches!(self, Self::Other(name) if name != "daemonmaster" && name != "startd")
    }
}

/// The store's ads at one moment, without the absent ones, which a collector does not show. Each kind is picked only
/// if it is wanted, and sorted so that the same series find room each time.
pub struct Subjects<'a> {
    store: &'a Store,
    others: BTreeMap<Vec<u8>, Vec<Arc<Record>>>,
    slots: OnceCell<Vec<Arc<Record>>>,
    first_slots: OnceCell<Vec<Arc<Record>>>,
}

fn present(mut ads: Vec<Arc<Record>>) -> Vec<Arc<Record>> {
    ads.retain(|ad| !ad.is_absent());
    ads.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    ads
}

impl<'a> Subjects<'a> {
    pub fn new<'t>(store: &'a Store, targets: impl Iterator<Item = &'t Target>) -> Self {
        let targets: std::collections::BTreeSet<_> = targets.collect();
        let is_wanted = |ad: &Record| {
            targets.iter().any(|target| match target {
                Target::Other(name) => name.as_bytes() == ad.key.my_type(),
                other => **other == Target::Any,
            })
        };
        let mut others = BTreeMap::<_, Vec<_>>::new();
        for ad in present(store.other_ads(is_wanted)) {
            others.entry(ad.key.my_type().to_vec()).or_default().push(ad);
        }
        Self { store, others, slots: OnceCell::new(), first_slots: OnceCell::new() }
    }

    pub fn of(&self, target: &Target) -> impl Iterator<Item = &Record> {
        let slots = || &self.slots.get_or_init(|| present(self.store.slot_ads(|_| true)))[..];
        let lists: Vec<&[_]> = match target {
            Target::Any => self.others.values().map(Vec::as_slice).chain([slots()]).collect(),
            Target::Slots => vec![slots()],
            Target::FirstSlots => vec![self.first_slots.get_or_init(|| {
                let number = Name::new("SlotID");
                let is_first = |slot: &Record| attribute_value(&slot.ad, &number).number().is_none_or(|id| id == 1.0);
                present(self.store.slot_ads(|slot| !slot.is_dynamic_slot() && is_first(slot)))
            })],
            Target::Other(name) => self.others.get(name.as_bytes()).map(Vec::as_slice).into_iter().collect(),
        };
        lists.into_iter().flatten().map(|ad| &**ad)
    }
}
