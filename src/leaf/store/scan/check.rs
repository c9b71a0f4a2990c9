//! Looks at each machine and daemon for trouble, and for what would explain a puzzling total.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;

use super::judge::Judge;
use super::{doubts, in_parts, machines, outages, rules, troubles};
use crate::classad::{Expr, Name, Value, attribute_value};
use crate::leaf::store::census::Slots;
use crate::leaf::store::counting::{CapacityChange, FactReader, Share, address_of, with_facts};
use crate::leaf::store::{AdKind, Record, Store};
use crate::model::summary::{SlotCounts, label_value};
use crate::query::inquiry::{Body, CheckInquiry, Finding, Item, SortKey, compile_all};

/// Every machine of a large pool may have findings, so only those of so many are held at a time.
const MACHINES_AT_ONCE: usize = 8192;

fn item(name: &[u8], body: Body) -> Item {
    Item { order: vec![SortKey::text(name)], ..Item::unordered(body) }
}

struct Checker {
    /// Each with its text.
    rules: Vec<(Expr, String)>,
    /// The time in the pool.
    clock: Option<i64>,
    now: Instant,
}

impl Checker {
    fn apply_rules(&self, ads: &[Arc<Record>], judge: &mut Judge) -> Result<Vec<Finding>, String> {
        self.rules.iter().filter_map(|(rule, source)| rules::apply(rule, source, ads, judge).transpose()).collect()
    }

    fn of_machines(&self, part: &[Slots], judge: &mut Judge) -> Result<Vec<Item>, String> {
        let mut items = Vec::new();
        for slots in machines(part, |slot| !self.rules.is_empty() || !slot.is_dynamic_slot()) {
            judge.go_on()?;
            let key = slots[0].machine().unwrap_or_default();
            let (machine, mut findings) = (label_value(key), capacity_changes(slots, self.now));
            findings.extend(outages::unavailable(slots));
            for slots in startds(slots).into_values() {
                findings.extend(outages::drained(&slots));
                let figures = Share::of(&slots).total();
                findings.extend(unslotted(&slots, &figures).into_iter().chain(stranded(&slots[0], &figures)));
                findings.extend(troubles::of_startd(&slots, self.clock, judge)?);
                let startd = |identity| item(key, Body::Startd { machine: machine.clone(), identity });
                items.extend(identity(&slots[0]).map(startd));
            }
            findings.extend(self.apply_rules(slots, judge)?);
            let named = |finding| item(key, Body::Finding(Finding { machine: machine.clone(), ..finding }));
            items.extend(findings.into_iter().map(named));
        }
        Ok(items)
    }

    /// In the order of the machines' names, and worked out as they are asked for.
    fn of_all_machines(self, mut all: Vec<Slots>, mut judge: Judge) -> impl Iterator<Item = Result<Item, String>> {
        all.sort_by_cached_key(|slots| Box::<[u8]>::from(slots[0].machine().unwrap_or_default()));
        let mut left = all.into_iter();
        let next_parts = move || {
            let some: Vec<_> = left.by_ref().take(MACHINES_AT_ONCE).collect();
            if some.is_empty() {
                return judge.note().map(|note| Ok(vec![vec![note]]));
            }
            Some(in_parts(&some, &mut judge, |part, judge| self.of_machines(part, judge)))
        };
        std::iter::from_fn(next_parts).flatten_ok().flatten_ok()
    }
}

pub fn scan(
    store: &Store,
    inquiry: &CheckInquiry,
    mut judge: Judge,
    now: Instant,
) -> Result<impl Iterator<Item = Result<Item, String>> + use<>, String> {
    let (compiled, types) = (compile_all("a rule", &inquiry.rules)?, inquiry.types.as_deref().unwrap_or_default());
    let mut view = store.view_of_types(types, None);
    let mut items = doubts::of_types(types, &view, store);
    let others = std::mem::take(&mut view.others);
    if inquiry.types.is_none() {
        items.extend(doubts::of_wrong_type(&compiled, &view, store));
    }
    let rules = compiled.into_iter().zip(inquiry.rules.iter().cloned()).collect();
    let checker = Checker { rules, clock: troubles::clock_of(store), now };
    for ad in others.iter().filter(|ad| !ad.is_absent()) {
        let mut findings = Vec::from_iter(troubles::of_daemon(ad, checker.clock));
        if inquiry.types.is_some() {
            findings.extend(checker.apply_rules(std::slice::from_ref(ad), &mut judge)?);
        }
        let (name, is_of_schedd) = (ad.key.name(), ad.key.kind() == AdKind::Scheduler);
        let named = |own| item(name, Body::Finding(Finding { machine: label_value(name), is_of_schedd, ..own }));
        items.extend(findings.into_iter().map(named));
    }
    for finding in troubles::of_lost_daemons(store, types, &others, now) {
        items.push(item(finding.machine.clone().as_bytes(), Body::Finding(finding)));
    }
    items.sort_by(|a, b| a.order.cmp(&b.order));
    let comes_first = |ours: &Result<Item, String>, theirs: &Result<Item, String>| match (ours, theirs) {
        (Ok(ours), Ok(theirs)) => !theirs.order.is_empty() && ours.order <= theirs.order,
        _ => true,
    };
    Ok(checker.of_all_machines(view.machines, judge).merge_by(items.into_iter().map(Ok), comes_first))
}

/// `slot1@glidein_7@host` belongs to `glidein_7@host`.
fn startd_name(slot: &Record) -> &[u8] {
    let name = slot.key.name();
    memchr::memchr(b'@', name).map_or(name, |sign| &name[sign + 1..])
}

/// The available slots of each startd.
fn startds(slots: &[Arc<Record>]) -> BTreeMap<&[u8], Vec<Arc<Record>>> {
    let mut startds = BTreeMap::<_, Vec<_>>::new();
    let available = slots.iter().filter(|record| record.facts.slot().is_some_and(|slot| !slot.standing.unavailable));
    available.for_each(|slot| startds.entry(startd_name(slot)).or_default().push(slot.clone()));
    startds
}

fn value_of(slot: &Record, attribute: &str) -> Value {
    attribute_value(&slot.ad, &Name::new(attribute))
}

/// Hosts in two pools may share a name, but not a name and an address.
fn identity(slot: &Record) -> Option<String> {
    let place = match address_of(FactReader(&slot.ad)) {
        Some(address) => String::from_utf8_lossy(&address).into_owned(),
        None => value_of(slot, "DaemonStartTime").number()?.to_string(),
    };
    Some(format!("{} {place}", label_value(startd_name(slot))))
}

fn unslotted(slots: &[Arc<Record>], figures: &SlotCounts) -> Vec<Finding> {
    let given = figures.whole();
    // An even split of memory leaves up to a MiB for each slot.
    let kinds = [
        ("TotalCpus", given.cpus, 0, "cores"),
        ("TotalMemory", given.memory_mib, given.slots, "MiB of memory"),
        ("TotalGPUs", given.gpus, 0, "GPUs"),
    ];
    let gap = |(attribute, given, slack, unit): (&str, u64, u64, &str)| {
        let total = value_of(&slots[0], attribute).number()?.round() as u64;
        let left = total.checked_sub(given).filter(|&left| left > slack)?;
        let detail = format!("{left} of the {total} {unit} of {} are in no slot", label_value(startd_name(&slots[0])));
        Some(Finding::new(
            Finding::NOT_IN_ANY_SLOT,
            detail,
            &[(attribute, total), ("InSlots", given), ("InNoSlot", left)],
        ))
    };
    kinds.into_iter().filter_map(gap).collect()
}

fn stranded(slot: &Record, figures: &SlotCounts) -> Option<Finding> {
    let cpus = Some(figures.stranded.cpus).filter(|&cpus| cpus > 0)?;
    let detail = format!("{} has {cpus} cores left, but no memory to go with them", label_value(startd_name(slot)));
    Some(Finding::new(Finding::STRANDED, detail, &[("CpusStranded", cpus)]))
}

fn capacity_changes(slots: &[Arc<Record>], now: Instant) -> Vec<Finding> {
    // All slots of a machine tell of the same change.
    let changes = with_facts(slots).flat_map(|(_, slot)| &slot.capacity_changes);
    let distinct: BTreeMap<_, _> = changes.map(|change| ((change.attribute, change.from, change.to), change)).collect();
    let described = |&CapacityChange { attribute, from, to, when }: &CapacityChange| Finding {
        age: Some(now.saturating_duration_since(when)),
        ..Finding::new(
            Finding::CAPACITY_CHANGED,
            format!("{attribute} went from {from} to {to}"),
            &[("From", from), ("To", to)],
        )
    };
    distinct.into_values().map(described).collect()
}
