//! Looks at each machine for what would explain a puzzling total.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use super::judge::Judge;
use super::machines;
use crate::classad::{Expr, Name, Syntax, Value, attribute_value};
use crate::query::inquiry::{Body, Finding, Item, SortKey, compile_all};
use crate::store::counting::{CapacityChange, Share};
use crate::store::view::Wanted;
use crate::store::{Record, Store};
use crate::summary::{Figures, label_value};

const MAX_SHOWN_VALUES: usize = 16;
const MAX_SHOWN_BYTES: usize = 200;

pub fn scan(store: &Store, sources: &[String], judge: &mut Judge, now: Instant) -> Result<Vec<Item>, String> {
    let rules = compile_all("a rule", sources)?;
    let mut items = Vec::new();
    for slots in machines(&store.view(Wanted::SLOTS).machines) {
        let key = slots[0].machine().unwrap_or_default();
        let machine = label_value(key);
        let mut findings = capacity_changes(slots, now);
        let mut add = |body| items.push(Item { order: vec![SortKey::text(key)], ..Item::unordered(body) });
        for slots in startds(slots).into_values() {
            let figures: Figures = Share::of(&slots).0.into_iter().map(|(_, figures)| figures).sum();
            findings.extend(unslotted(&slots, &figures).into_iter().chain(stranded(&slots[0], &figures)));
            identity(&slots[0])
                .into_iter()
                .for_each(|identity| add(Body::Startd { machine: machine.clone(), identity }));
        }
        for (rule, source) in rules.iter().zip(sources) {
            findings.extend(apply_rule(rule, source, slots, judge)?);
        }
        findings.into_iter().for_each(|finding| add(Body::Finding(Finding { machine: machine.clone(), ..finding })));
    }
    items.sort_by(|a, b| a.order.cmp(&b.order));
    Ok(items)
}

fn finding(kind: &str, detail: String, numbers: &[(&str, u64)]) -> Finding {
    let values = numbers.iter().map(|(name, number)| ((*name).to_owned(), number.to_string().into())).collect();
    Finding { kind: kind.into(), detail, values, ..Finding::default() }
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

/// Hosts in two pools may share a name, but not a name and an address. Of the address, only the
/// port and the shared port's socket stay the same while a daemon runs.
fn identity(slot: &Record) -> Option<String> {
    let place = match value_of(slot, "MyAddress") {
        Value::String(address) => {
            let parts = address.split(|byte| b"<?&>".contains(byte)).enumerate();
            parts
                .filter(|(at, part)| *at == 1 || part.starts_with(b"sock="))
                .map(|(_, part)| label_value(part))
                .collect()
        }
        _ => value_of(slot, "DaemonStartTime").number()?.to_string(),
    };
    Some(format!("{} {place}", label_value(startd_name(slot))))
}

fn unslotted(slots: &[Arc<Record>], figures: &Figures) -> Vec<Finding> {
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
        Some(finding(Finding::NOT_IN_ANY_SLOT, detail, &[(attribute, total), ("InSlots", given), ("InNoSlot", left)]))
    };
    kinds.into_iter().filter_map(gap).collect()
}

fn stranded(slot: &Record, figures: &Figures) -> Option<Finding> {
    let cpus = Some(figures.stranded.cpus).filter(|&cpus| cpus > 0)?;
    let detail = format!("{} has {cpus} cores left, but no memory to go with them", label_value(startd_name(slot)));
    Some(finding(Finding::STRANDED, detail, &[("CpusStranded", cpus)]))
}

fn capacity_changes(slots: &[Arc<Record>], now: Instant) -> Vec<Finding> {
    // All slots of a machine tell of the same change.
    let changes = slots.iter().flat_map(|slot| &slot.capacity_changes);
    let distinct: BTreeMap<_, _> = changes.map(|change| ((change.attribute, change.from, change.to), change)).collect();
    let described = |&CapacityChange { attribute, from, to, when }: &CapacityChange| Finding {
        age: Some(now.saturating_duration_since(when)),
        ..finding(
            Finding::CAPACITY_CHANGED,
            format!("{attribute} went from {from} to {to}"),
            &[("From", from), ("To", to)],
        )
    };
    distinct.into_values().map(described).collect()
}

/// A machine fails if any slot does. The rule is undefined for it only if no slot passes.
fn apply_rule(rule: &Expr, source: &str, slots: &[Arc<Record>], judge: &mut Judge) -> Result<Option<Finding>, String> {
    let (mut verdict, mut passed) = (None, false);
    for slot in slots {
        let value = judge.value(rule, slot)?;
        match (value.truth(), value) {
            (Some(true), _) => passed = true,
            (None, Value::Undefined) => {}
            (Some(false), _) => verdict = Some((Finding::RULE_FAILED, "false", slot)),
            (None, _) => verdict = Some((Finding::RULE_ERROR, "neither true nor false", slot)),
        }
        if verdict.is_some() {
            break;
        }
    }
    let Some((kind, outcome, slot)) = verdict.or((!passed).then(|| (Finding::RULE_UNDEFINED, "undefined", &slots[0])))
    else {
        return Ok(None);
    };
    let mut values: Vec<(String, Bytes)> = Vec::new();
    for name in rule.references() {
        if values.len() < MAX_SHOWN_VALUES && !values.iter().any(|(shown, _)| name.matches(shown)) {
            let text = judge.value(&Expr::Attribute(name.clone()), slot)?.to_expr().to_text(Syntax::Old);
            let text = if text.len() > MAX_SHOWN_BYTES {
                Expr::string("(too long to show)").to_text(Syntax::Old)
            } else {
                text
            };
            values.push((name.to_string(), text.into()));
        }
    }
    let source = &source[..source.floor_char_boundary(MAX_SHOWN_BYTES)];
    let detail = format!("{source} is {outcome} in {}", label_value(slot.key.name()));
    Ok(Some(Finding { values, ..finding(kind, detail, &[]) }))
}
