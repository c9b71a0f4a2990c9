//! The metrics of who uses a pool.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::family::Family;
use super::pools::{of_summary, resource_terms};
use crate::model::cause::Cause;
use crate::model::counters::{Counters, TICK_MS};
use crate::model::summary::table::summed;
use crate::model::summary::{Gap, Resource, UNKNOWN, WaitingRow, facet};

const RESOURCES: [(Resource, &str); 3] =
    [(Resource::Cpus, "cpu"), (Resource::Memory, "memory_byte"), (Resource::Gpus, "gpu")];

pub fn families(counters: Arc<Counters>, with_users: bool) -> Vec<Family> {
    let mut families = vec![pending(), quotas()];
    families.extend(waiting());
    for name in [facet::GROUP].into_iter().chain(with_users.then_some(facet::USER)) {
        families.extend(RESOURCES.map(|(resource, _)| claimed(name, resource)));
        families.extend(RESOURCES.map(|resource| used(name, resource, counters.clone())));
    }
    families
}

fn claimed(name: &'static str, resource: Resource) -> Family {
    let (plural, what, unit) = resource_terms(resource);
    of_summary(&format!("{name}_claimed_{plural}"), &format!("{what} in use, by {name}."), move |summary, series| {
        if summary.unknown.hides_use(resource) {
            return;
        }
        let is_unattributed = summary.unattributed().contains(Gap::of_use(resource));
        let claims: Vec<_> = summary.claims().collect();
        // A group that only waits has none, which is not the same as having no series.
        let waiting = summary.jobs_by_group.keys().filter(|_| name == facet::GROUP).map(|group| (&**group, 0));
        for (value, amount) in
            summed(claims.iter().map(|(tags, claimed)| (tags.value(name), claimed[resource])).chain(waiting))
        {
            series.add([(name, value)], (amount > 0 || !is_unattributed).then_some(amount as f64 * unit));
        }
    })
}

fn used(name: &'static str, (resource, singular): (Resource, &str), counters: Arc<Counters>) -> Family {
    let (_, what, unit) = resource_terms(resource);
    let help = format!("{what} in use times seconds, by {name}, as booked since this process started.");
    Family::counter(&format!("{name}_{singular}_seconds_total"), &help, move |pool, series| {
        let Some(own) = counters.get(&pool.status.name) else { return };
        for (value, amounts) in if name == facet::GROUP { &own.groups } else { &own.users } {
            let is_known = amounts[resource] > 0 || !own.unknown.contains(Gap::of_use(resource));
            series
                .add([(name, &**value)], is_known.then_some(amounts[resource] as f64 * unit * TICK_MS as f64 / 1000.0));
        }
    })
}

fn pending() -> Family {
    of_summary("pending_cpus", "Cores that waiting jobs ask for, by their reason to wait.", |summary, series| {
        for (reason, cpus) in
            summed(summary.pending_rows().map(|(tags, cpus)| (tags.value(facet::PENDING_REASON), cpus)))
        {
            series.add([("reason", reason)], cpus as f64);
        }
    })
}

fn waiting() -> [Family; 2] {
    let by_cause = |name, help, amount: fn(&WaitingRow) -> Option<u64>| {
        of_summary(name, help, move |summary, series| {
            let is_read = !summary.waiting.schedds.is_empty();
            let known = Cause::ALL.into_iter().filter(|_| is_read).map(|cause| (Some(cause), Some(0)));
            let mut sums: BTreeMap<_, Option<u64>> = known.collect();
            for row in summary.waiting_rows() {
                let sum = sums.entry(Cause::named(row.tags.value(facet::CAUSE))).or_insert(Some(0));
                *sum = sum.zip(amount(&row)).map(|(sum, own)| sum.saturating_add(own));
            }
            for (cause, sum) in sums {
                series.add([("cause", cause.map_or(UNKNOWN, Cause::as_str))], sum.map(|sum| sum as f64));
            }
        })
    };
    [
        by_cause("waiting_jobs", "Idle and held jobs, by why they wait.", |row| Some(row.jobs.queued())),
        by_cause("waiting_cpus", "Cores that idle and held jobs ask for, by why they wait.", |row| row.cpus),
    ]
}

fn quotas() -> Family {
    of_summary("group_quota_cpus", "The quota of a group or an account, without its subgroups.", |summary, series| {
        for quota in summary.quotas.iter() {
            series.add([("group", quota.holder.value(facet::ACCOUNT))], quota.centi_cpus as f64 / 100.0);
        }
    })
}
