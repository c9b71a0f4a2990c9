//! Lists a pool's traces, and takes what counts in other pools out of a view.

use std::collections::HashSet;
use std::sync::Arc;

use super::judge::Judge;
use crate::classad::Expr;
use crate::leaf::store::census::Slots;
use crate::leaf::store::counting::with_facts;
use crate::leaf::store::view::{View, Wanted};
use crate::leaf::store::{AdKind, Record, Store};
use crate::model::summary::{Area, Relation, Roster, schedd_name};
use crate::query::inquiry::{Body, Item, LeftOut, POOL_ATTRIBUTE};

const KEYS_IN_AN_ITEM: usize = 4096;

pub fn roster(store: &Store, areas: &[Area]) -> Vec<Item> {
    let (wanted, mut roster): (HashSet<_>, _) = (areas.iter().collect(), Roster::new());
    for slots in store.view(Wanted::SLOTS).machines {
        for trace in with_facts(&slots).flat_map(|(_, slot)| &slot.traces) {
            if let Some(area) = [trace.area, trace.area.widened()].into_iter().find(|area| wanted.contains(area)) {
                roster.entry(area).or_default().push(trace.key);
            }
        }
    }
    let items = roster
        .iter()
        .flat_map(|(area, keys)| keys.chunks(KEYS_IN_AN_ITEM).map(|keys| Body::Traces(*area, keys.to_vec())));
    items.map(Item::unordered).collect()
}

/// Takes the slots that have this relation to any of `pools` out of `view`, and returns them.
pub fn extract(store: &Store, view: &mut View, relation: Relation, pools: &[String]) -> Vec<Slots> {
    extract_if(store, view, relation, pools, |_, _| true)
}

/// `counts_in` is given a slot, and the place of a pool among `pools`.
fn extract_if(
    store: &Store,
    view: &mut View,
    relation: Relation,
    pools: &[String],
    mut counts_in: impl FnMut(&Record, usize) -> bool,
) -> Vec<Slots> {
    if pools.is_empty() {
        return Vec::new();
    }
    let (markings, mut extracted) = (store.census.markings(), Vec::new());
    for slots in &mut view.machines {
        let is_elsewhere = |record: &Arc<Record>| {
            markings
                .links_of(record, slots)
                .pools(relation)
                .any(|other| pools.iter().position(|pool| pool == other).is_some_and(|place| counts_in(record, place)))
        };
        let (theirs, ours): (Vec<_>, Vec<_>) = slots.iter().cloned().partition(is_elsewhere);
        if !theirs.is_empty() {
            extracted.push(theirs.into());
            *slots = ours.into();
        }
    }
    view.machines.retain(|slots| !slots.is_empty());
    view.is_narrowed |= !extracted.is_empty();
    extracted
}

pub fn leave_out(store: &Store, view: &mut View, left_out: &LeftOut, constraint: Option<&Expr>, judge: &Judge) {
    // A constraint that names pools may match a slot here, and not its twin.
    let by_pool = constraint.filter(|expr| expr.references().iter().any(|name| name.matches(POOL_ATTRIBUTE)));
    let mut judges: Vec<_> = left_out.twins.iter().map(|pool| judge.in_pool(pool)).collect();
    extract_if(store, view, Relation::Twin, &left_out.twins, |record, pool| {
        by_pool.is_none_or(|expr| judges[pool].value(expr, record).is_ok_and(|value| value.truth() == Some(true)))
    });
    extract(store, view, Relation::Pilot, &left_out.hosts);
    let is_elsewhere = |record: &mut Arc<Record>| match record.key.kind() {
        AdKind::Scheduler => left_out.schedds.contains(&schedd_name(record.key.name())),
        AdKind::Submitter => left_out.schedds.contains(&schedd_name(record.key.scope())),
        _ => false,
    };
    view.is_narrowed |= view.others.extract_if(.., is_elsewhere).count() > 0;
}
