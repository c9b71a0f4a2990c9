//! The metrics of a pool's state, machines and jobs.

use std::time::{SystemTime, UNIX_EPOCH};

use super::family::{Family, Label, SeriesWriter};
use crate::model::summary::{Figure, JobStatus, Jobs, Portion, Resource, Summary};
use crate::query::{FigureValues, LeafInfo, PoolState, PoolStatus, SourceState};

/// Its name in a metric, its name in help, and the size of its unit.
pub fn resource_terms(resource: Resource) -> (&'static str, &'static str, f64) {
    match resource {
        Resource::Slots => ("slots", "Slots", 1.0),
        Resource::Cpus => ("cpus", "Cores", 1.0),
        Resource::Memory => ("memory_bytes", "Memory", 1_048_576.0),
        Resource::Gpus => ("gpus", "GPUs", 1.0),
    }
}

pub fn families() -> Vec<Family> {
    [of_states(), of_sources(), of_jobs(), of_machines()].into_iter().flatten().collect()
}

fn of_states() -> Vec<Family> {
    let single = |name, help, value: fn(&PoolStatus) -> Option<f64>| {
        Family::gauge(name, help, move |pool, series| series.add([], value(&pool.status)))
    };
    vec![
        single("pool_up", "1 if the pool is live or warming.", |status| Some(status.state.is_up().into())),
        Family::gauge("pool_state", "1 for the state that the pool is in.", |pool, series| {
            for state in PoolState::ALL {
                series.add([("state", state.as_str())], f64::from(pool.status.state == state));
            }
        }),
        single(
            "pool_last_update_timestamp_seconds",
            "When the pool's figures were last known to be right.",
            |status| {
                Some(SystemTime::now().checked_sub(status.age?)?.duration_since(UNIX_EPOCH).ok()?.as_secs_f64().round())
            },
        ),
        single("pool_leaves", "Leaves of the pool that are live or warming, shards included.", |status| {
            status.leaves.first().map(|_| status.leaves.iter().filter(|leaf| leaf.state.is_up()).count() as f64)
        }),
        single("pool_leaves_disagree", "1 if replicas are far apart, as when two pools have one name.", |status| {
            status.leaves.first().map(|_| status.leaves_disagree.into())
        }),
    ]
}

fn of_sources() -> Vec<Family> {
    let single = |name, help, value: fn(&LeafInfo) -> f64| {
        Family::gauge(name, help, move |pool, series| series.add([], pool.status.leaf.as_deref().map(value)))
    };
    vec![
        single(
            "pool_skipped_ads",
            "Ads skipped in the last poll, and pushed ads skipped since the leaf started.",
            |leaf| leaf.skipped() as f64,
        ),
        single("pool_odd_items", "State words and figures in the last poll that were not understood.", |leaf| {
            leaf.sources.iter().map(|source| source.oddities.count as f64).sum()
        }),
        single("pool_refilling", "1 while ads come back after a collector's restart or a break in a feed.", |leaf| {
            leaf.sources.iter().any(|source| source.state == SourceState::Refilling).into()
        }),
        Family::gauge("pool_sources", "The leaf's sources of ads, by state.", |pool, series| {
            for state in [SourceState::Filling, SourceState::Fresh, SourceState::Silent, SourceState::Failing] {
                let count =
                    |leaf: &LeafInfo| leaf.sources.iter().filter(|own| own.state.as_str() == state.as_str()).count();
                series.add([("state", state.as_str())], pool.status.leaf.as_deref().map(|leaf| count(leaf) as f64));
            }
        }),
    ]
}

pub fn of_summary(name: &str, help: &str, fill: impl Fn(&Summary, &mut SeriesWriter<'_>) + Send + 'static) -> Family {
    Family::gauge(name, help, move |pool, series| {
        if let Some(summary) = &pool.summary {
            fill(summary, series);
        }
    })
}

fn count(summary: &Summary, jobs: Option<Jobs>, status: JobStatus) -> Option<f64> {
    FigureValues::new(None, jobs, summary.unknown).get(Figure::Jobs(status)).map(|count| count as f64)
}

fn of_jobs() -> Vec<Family> {
    // These are no further statuses of `jobs`, whose sum must stay the jobs in queues.
    let apart = |name, help, status| {
        of_summary(name, help, move |summary, series| series.add([], count(summary, summary.jobs, status)))
    };
    vec![
        of_summary("jobs", "Jobs, by status.", |summary, series| {
            for status in JobStatus::QUEUED {
                series.add([("status", status.as_str())], count(summary, summary.jobs, status));
            }
        }),
        of_summary("group_jobs", "Jobs, by accounting group and status.", |summary, series| {
            for status in JobStatus::QUEUED {
                for (group, &jobs) in &summary.jobs_by_group {
                    series.add([("group", &**group), ("status", status.as_str())], count(summary, Some(jobs), status));
                }
            }
        }),
        apart(
            "idle_visiting_jobs",
            "Idle jobs of other pools that may flock here; do not sum over pools.",
            JobStatus::IdleVisiting,
        ),
        apart("unmaterialized_jobs", "Jobs that are submitted but not yet in a queue.", JobStatus::Unmaterialized),
    ]
}

/// Each group of machines, with its labels.
fn groups(summary: &Summary) -> impl Iterator<Item = (impl Iterator<Item = Label<'_>> + Clone, FigureValues)> {
    summary.groups.iter().map(|(values, &figures)| {
        let labels = summary.label_names.iter().zip(values).map(|(name, value)| (name.as_str(), value.as_str()));
        (labels, FigureValues::new(Some(figures), None, summary.unknown))
    })
}

fn of_machines() -> Vec<Family> {
    let by_group = |name: &str, help: &str, figure, unit: f64| {
        of_summary(name, help, move |summary, series| {
            for (labels, measures) in groups(summary) {
                series.add(labels, measures.get(figure).map(|amount| amount as f64 * unit));
            }
        })
    };
    let mut families = vec![
        by_group("machines", "Machines with a slot that is neither absent nor offline.", Figure::Machines, 1.0),
        by_group(
            "unavailable_machines",
            "Machines whose slots are all absent or offline.",
            Figure::MachinesUnavailable,
            1.0,
        ),
    ];
    for resource in Resource::ALL {
        let (name, what, unit) = resource_terms(resource);
        let help = format!("{what}, by slot state; the sum over state is the whole.");
        families.push(of_summary(name, &help, move |summary, series| {
            for (labels, measures) in groups(summary) {
                let Some(figures) = measures.get(Figure::Whole(resource)).and(measures.figures) else { continue };
                for (state, held) in figures.states() {
                    series.add(labels.clone().chain([("state", state.as_str())]), held[resource] as f64 * unit);
                }
            }
        }));
        families.extend(Portion::ALL.into_iter().filter_map(|portion| {
            let (name, help) =
                (format!("{}_{name}", portion.as_str()), format!("{what} {}.", portion.meaning(resource)?));
            Some(by_group(&name, &help, Figure::Part(resource, portion), unit))
        }));
    }
    families
}
