//! GLUE 2: a computing service with its manager, execution environments and shares.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;

use super::{Cluster, Entry, Oddities, PublishedQueue, number, quoted, sum, vo_name};

/// A few nodes are always down, so the two counts of cores may differ by one part in this many.
const TOLERATED_PART: u64 = 20;

pub fn clusters(entries: &[Entry], now: Timestamp, oddities: &mut Oddities) -> BTreeMap<String, Cluster> {
    let (mut services, mut seen) = (BTreeMap::<&str, Vec<&Entry>>::new(), HashSet::new());
    for (service, entry) in entries.iter().filter_map(|entry| Some((entry.under("GLUE2ServiceID")?, entry))) {
        // An index server may list one service under several DNs.
        if seen.insert((service, entry.dn.split("glue2serviceid=").next())) {
            services.entry(service).or_default().push(entry);
        }
    }
    let computes = |entry: &&Entry| {
        ["GLUE2ComputingServiceTotalJobs", "GLUE2ComputingShareServingState", "GLUE2ComputingManagerTotalLogicalCPUs"]
            .iter()
            .any(|name| entry.get(name).is_some())
    };
    services.retain(|_, entries| entries.iter().any(computes));
    services.into_iter().map(|(name, entries)| (name.to_owned(), cluster(name, &entries, now, oddities))).collect()
}

fn has_expired(entry: &Entry, now: Timestamp) -> bool {
    let created = entry.get("GLUE2EntityCreationTime").and_then(|time| time.parse::<Timestamp>().ok());
    let validity = entry.get("GLUE2EntityValidity").and_then(|seconds| seconds.parse::<i64>().ok());
    created.zip(validity).is_some_and(|(created, validity)| now.as_second() - created.as_second() > validity)
}

fn cluster(name: &str, entries: &[&Entry], now: Timestamp, oddities: &mut Oddities) -> Cluster {
    let mut total = |attribute| entries.iter().map(|entry| number(entry, attribute, oddities)).fold(None, sum);
    let of_manager = total("GLUE2ComputingManagerTotalLogicalCPUs");
    let used =
        sum(total("GLUE2ComputingManagerSlotsUsedByLocalJobs"), total("GLUE2ComputingManagerSlotsUsedByGridJobs"));
    let used = used.or_else(|| total("GLUE2ComputingShareUsedSlots"));
    let [running, waiting] = ["GLUE2ComputingServiceRunningJobs", "GLUE2ComputingServiceWaitingJobs"].map(total);
    let of_environment = |entry: &&Entry| {
        let each = number(entry, "GLUE2ExecutionEnvironmentLogicalCPUs", oddities)?;
        Some(each.saturating_mul(number(entry, "GLUE2ExecutionEnvironmentTotalInstances", oddities)?))
    };
    let of_environments = entries.iter().map(of_environment).fold(None, sum);
    if let Some((manager, environments)) = of_manager.zip(of_environments)
        && manager.abs_diff(environments) > manager / TOLERATED_PART
    {
        oddities.note(format!(
            "the manager of {} has {manager} cores, but its environments add up to {environments}; the manager's count",
            quoted(name)
        ));
    }
    let mut cluster = Cluster { cpus: of_manager.or(of_environments), used, ..Cluster::default() };
    let empty = |name: &str| PublishedQueue { name: name.into(), running: Some(0), waiting: Some(0) };
    if entries.iter().any(|entry| entry.dn.starts_with("glue2serviceid=") && has_expired(entry, now)) {
        oddities.note(format!("the service {} is past its validity, and counts as closed and empty", quoted(name)));
        return Cluster { queues: vec![empty(name)], ..cluster };
    }

    let mut vos = HashMap::<_, BTreeSet<_>>::new();
    for entry in entries {
        vos.entry(entry.under("GLUE2ShareID")).or_default().extend(entry.all("GLUE2PolicyRule").filter_map(vo_name));
    }
    for (entry, state) in
        entries.iter().filter_map(|entry| Some((entry, entry.get("GLUE2ComputingShareServingState")?)))
    {
        let id = entry.under("GLUE2ShareID");
        let own = format!("{} of {name}", id.unwrap_or_default());
        let queue = match cluster.hear_of_queue(if has_expired(entry, now) { "expired" } else { state }, oddities) {
            None => empty(&own),
            Some(_) => {
                let [running, waiting] = ["GLUE2ComputingShareRunningJobs", "GLUE2ComputingShareWaitingJobs"]
                    .map(|name| number(entry, name, oddities));
                PublishedQueue { name: own, running, waiting }
            }
        };
        let only_vo = vos.get(&id).filter(|vos| vos.len() == 1).and_then(|vos| vos.first().copied());
        let group = only_vo.or(entry.get("GLUE2ComputingShareMappingQueue")).or(id).unwrap_or_default();
        *cluster.groups.entry(group.into()).or_default() += queue.jobs();
        cluster.queues.push(queue);
    }
    // A share for a whole queue often stands beside those of its VOs, so the service's own count is better.
    if running.is_some() || cluster.queues.is_empty() {
        cluster.queues = vec![PublishedQueue { name: name.into(), running, waiting }];
    }
    cluster
}
