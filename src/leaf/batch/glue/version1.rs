//! GLUE 1.3: queues (GlueCE) that share a cluster, its subclusters, and each VO's view of a queue.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Cluster, Entry, Oddities, PublishedQueue, number, sum, vo_name};

/// An index server may list one thing under several DNs, so all goes by its own ids.
pub fn clusters(entries: &[Entry], oddities: &mut Oddities) -> BTreeMap<String, Cluster> {
    let (mut clusters, mut homes) = (BTreeMap::<String, Cluster>::new(), HashMap::new());
    let queues = entries.iter().filter(|entry| entry.get("GlueVOViewLocalID").is_none());
    let (mut seen, mut queue_names) = (HashSet::new(), HashSet::new());
    for (id, entry) in
        queues.filter_map(|entry| Some((entry.get("GlueCEUniqueID")?, entry))).filter(|(id, _)| seen.insert(*id))
    {
        let name = reference(entry, "GlueForeignKey", "GlueClusterUniqueID=")
            .or(entry.get("GlueCEHostingCluster"))
            .unwrap_or(id)
            .to_lowercase();
        let cluster = clusters.entry(name.clone()).or_default();
        let availability = cluster.hear_of_queue(entry.get("GlueCEStateStatus").unwrap_or_default(), oddities);
        let [total, free, running, waiting] = figures(entry, oddities);
        cluster.cpus = cluster.cpus.max(total);
        if availability.is_none() {
            cluster.queues.push(PublishedQueue { name: id.into(), running: Some(0), waiting: Some(0) });
            continue;
        }
        // Queues share their cores. The widest sees most of them, and a capped one shows fewer free than there are.
        let view = total.zip(free);
        if view > cluster.used.zip(cluster.free).map(|(used, free)| (used + free, free)) {
            (cluster.used, cluster.free) = view.map(|(total, free)| (total - free.min(total), free.min(total))).unzip();
        }
        // Several gateways may lead to one queue.
        if queue_names.insert((name.clone(), entry.get("GlueCEName").unwrap_or(id))) {
            cluster.queues.push(PublishedQueue { name: id.into(), running, waiting });
            homes.insert(id.to_lowercase(), name);
        }
    }

    let (mut installed, mut seen) = (HashMap::new(), HashSet::new());
    for entry in entries {
        let parent = |key: &str| {
            reference(entry, "GlueChunkKey", &format!("{key}=")).or(entry.under(key)).map(str::to_lowercase)
        };
        if let Some((id, name)) = entry.get("GlueSubClusterUniqueID").zip(parent("GlueClusterUniqueID"))
            && seen.insert((id, name.clone()))
        {
            let cpus = installed.entry(name).or_default();
            *cpus = sum(*cpus, number(entry, "GlueSubClusterLogicalCPUs", oddities));
        } else if let Some((id, queue)) = entry.get("GlueVOViewLocalID").zip(parent("GlueCEUniqueID"))
            && let Some(cluster) = homes.get(&queue).and_then(|name| clusters.get_mut(name))
            && seen.insert((id, queue.clone()))
        {
            let [running, waiting] =
                ["GlueCEStateRunningJobs", "GlueCEStateWaitingJobs"].map(|name| number(entry, name, oddities));
            let vo = entry.all("GlueCEAccessControlBaseRule").find_map(vo_name).unwrap_or(id);
            *cluster.groups.entry(vo.into()).or_default() += PublishedQueue { name: queue, running, waiting }.jobs();
        }
    }
    for (name, cluster) in &mut clusters {
        cluster.cpus = cluster.cpus.max(installed.remove(name).flatten());
    }
    clusters
}

/// Total and free cores, and running and waiting jobs. Beside a placeholder, the provider has not run and zeros mean nothing.
fn figures(queue: &Entry, oddities: &mut Oddities) -> [Option<u64>; 4] {
    const WAITING: &str = "GlueCEStateWaitingJobs";
    let [total, free, running, waiting] =
        ["GlueCEInfoTotalCPUs", "GlueCEStateFreeCPUs", "GlueCEStateRunningJobs", WAITING]
            .map(|name| number(queue, name, oddities));
    let has_run = waiting.is_some() || queue.get(WAITING).is_none();
    let [total, running] = [total, running].map(|figure| figure.filter(|&figure| has_run || figure > 0));
    [total, free.filter(|_| has_run), running, waiting]
}

fn reference<'a>(entry: &'a Entry, attribute: &str, start: &str) -> Option<&'a str> {
    entry.all(attribute).find_map(|value| value.strip_prefix(start))
}
