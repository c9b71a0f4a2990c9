//! GLUE 1.3: queues (GlueCE) that share a cluster, its subclusters, and each VO's view of a queue.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Ads, Cluster, Entry, Queue, Standing, number, sum, vo_name};

/// An index server may list one thing under several DNs, so all goes by its own ids.
pub fn clusters(entries: &[Entry], ads: &mut Ads) -> BTreeMap<String, Cluster> {
    let (mut clusters, mut homes) = (BTreeMap::<String, Cluster>::new(), HashMap::new());
    let queues = entries.iter().filter(|entry| entry.get("GlueVOViewLocalID").is_none());
    let mut seen = HashSet::new();
    for (id, entry) in
        queues.filter_map(|entry| Some((entry.get("GlueCEUniqueID")?, entry))).filter(|(id, _)| seen.insert(*id))
    {
        let name = reference(entry, "GlueForeignKey", "GlueClusterUniqueID=")
            .or(entry.get("GlueCEHostingCluster"))
            .unwrap_or(id)
            .to_lowercase();
        let cluster = clusters.entry(name.clone()).or_default();
        let standing = cluster.hear_of_queue(entry.get("GlueCEStateStatus").unwrap_or_default(), ads);
        let total = number(entry, "GlueCEInfoTotalCPUs", ads);
        cluster.cpus = cluster.cpus.max(total);
        if standing.is_none() {
            cluster.queues.push(Queue { name: id.into(), running: Some(0), waiting: Some(0) });
            continue;
        }
        let [running, waiting, free] = ["GlueCEStateRunningJobs", "GlueCEStateWaitingJobs", "GlueCEStateFreeCPUs"]
            .map(|name| number(entry, name, ads));
        // Queues share their cores, and one that is closed or capped shows fewer free than there are.
        // With a placeholder, the provider has not run and its zeros mean nothing.
        if let Some((total, free)) =
            total.zip(free).filter(|_| waiting.is_some() || entry.get("GlueCEStateWaitingJobs").is_none())
            && (cluster.free < Some(free) || (cluster.free == Some(free) && standing == Some(Standing::Unclaimed)))
        {
            (cluster.used, cluster.free) = (Some(total.saturating_sub(free)), Some(free));
        }
        cluster.queues.push(Queue { name: id.into(), running, waiting });
        homes.insert(id.to_lowercase(), name);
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
            *cpus = sum(*cpus, number(entry, "GlueSubClusterLogicalCPUs", ads));
        } else if let Some((id, queue)) = entry.get("GlueVOViewLocalID").zip(parent("GlueCEUniqueID"))
            && let Some(cluster) = homes.get(&queue).and_then(|name| clusters.get_mut(name))
            && seen.insert((id, queue.clone()))
        {
            let [running, waiting] =
                ["GlueCEStateRunningJobs", "GlueCEStateWaitingJobs"].map(|name| number(entry, name, ads));
            let vo = entry.all("GlueCEAccessControlBaseRule").find_map(vo_name).unwrap_or(id);
            *cluster.groups.entry(vo.into()).or_default() += Queue { name: queue, running, waiting }.jobs();
        }
    }
    for (name, cluster) in &mut clusters {
        cluster.cpus = cluster.cpus.max(installed.remove(name).flatten());
    }
    clusters
}

fn reference<'a>(entry: &'a Entry, attribute: &str, start: &str) -> Option<&'a str> {
    entry.all(attribute).find_map(|value| value.strip_prefix(start))
}
