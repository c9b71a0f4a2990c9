//! `/metrics`. Pools' series are made from one snapshot for each scrape, so that what is gone
//! leaves nothing behind.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use prometheus::core::Collector;
use prometheus::proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType};
use prometheus::{IntCounter, IntGauge, Opts, Registry, TEXT_FORMAT, TextEncoder};

use super::Site;
use crate::query::{Measures, PoolState, PoolStatus, PoolView, SourceState, SourceStatus};
use crate::summary::{Figure, JobStatus, Portion, Resource, Summary};

type Label<'a> = (&'a str, &'a str);

/// Its name in a metric, its name in help, and the size of its unit.
fn resource_terms(resource: Resource) -> (&'static str, &'static str, f64) {
    match resource {
        Resource::Slots => ("slots", "Slots", 1.0),
        Resource::Cpus => ("cpus", "Cores", 1.0),
        Resource::Memory => ("memory_bytes", "Memory", 1_048_576.0),
        Resource::Gpus => ("gpus", "GPUs", 1.0),
    }
}

/// None where the figure is nothing by definition.
fn meaning(portion: Portion, resource: Resource) -> Option<&'static str> {
    Some(match (portion, resource) {
        (Portion::Stranded, Resource::Memory) | (Portion::Unmeasured, Resource::Slots) => return None,
        (Portion::Claimed, _) => "held by claimed static and dynamic slots",
        (Portion::Free, _) => "unclaimed and able to start a job",
        (Portion::Stranded, _) => "left in partitionable slots that have no memory left",
        (Portion::Unavailable, _) => "of absent and offline machines, and no part of the whole",
        (Portion::BackfillClaimed, _) => "claimed as backfill, on hardware that is counted already",
        (Portion::Refusing, _) => "unclaimed, in slots that would take no job at all",
        (Portion::Unmeasured, _) => "of the whole whose use is unknown",
    })
}

/// The metrics that every process has.
pub fn process_registry(role: &str) -> prometheus::Result<Registry> {
    let registry = Registry::new();
    let build = Opts::new("supercollector_build_info", "Always 1; the labels say which build this is.")
        .const_label("version", crate::VERSION)
        .const_label("revision", env!("REVISION"))
        .const_label("rustversion", env!("RUST_VERSION"));
    let role = Opts::new("supercollector_info", "Always 1; the label tells a leaf from a supercollector.")
        .const_label("role", role);
    for constant in [build, role] {
        let constant = IntGauge::with_opts(constant)?;
        constant.set(1);
        registry.register(Box::new(constant))?;
    }
    crate::os::register_process_metrics(&registry)?;
    Ok(registry)
}

pub async fn scrape(State(site): State<Site>) -> Response {
    match tokio::task::block_in_place(|| page(&site)) {
        Ok(page) => ([(header::CONTENT_TYPE, TEXT_FORMAT)], page).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn page(site: &Site) -> prometheus::Result<String> {
    let mut gauges = Gauges::default();
    gauges.set("connections", "Open inbound connections.", &[], site.budget.in_use() as f64);
    gauges.set("connections_limit", "The most inbound connections at one time.", &[], site.budget.limit() as f64);
    for (name, help, count) in [
        ("connection_evictions_total", "Quiet connections closed to make room.", &site.budget.evictions),
        ("connection_waits_total", "Times that a newcomer had to wait for room.", &site.budget.waits),
    ] {
        let counter = IntCounter::new(format!("supercollector_{name}"), help)?;
        counter.inc_by(count.load(Ordering::Relaxed));
        gauges.families.extend(counter.collect().into_iter().map(|family| (name.to_owned(), family)));
    }
    for (certificate, expiry) in site.credentials.in_force().expiries() {
        let labels = [("certificate", certificate)];
        gauges.set(
            "certificate_expiry_timestamp_seconds",
            "When a certificate in force expires.",
            &labels,
            expiry as f64,
        );
    }
    let reloaded = !site.credentials.last_reload_failed();
    gauges.set("last_reload_successful", "0 if the last HUP found a bad file.", &[], reloaded.into());
    for PoolView { status, summary, .. } in site.desk.views() {
        gauges.status(&status);
        summary.inspect(|summary| gauges.summary(&status.name, summary));
    }
    let families: Vec<_> = gauges.families.into_values().chain(site.registry.gather()).collect();
    TextEncoder::new().encode_to_string(&families)
}

#[derive(Default)]
struct Gauges {
    families: BTreeMap<String, MetricFamily>,
}

impl Gauges {
    fn status(&mut self, status: &PoolStatus) {
        let pool = ("pool", status.name.as_str());
        self.set("pool_up", "1 if the pool is live or warming.", &[pool], status.state.is_up().into());
        for state in PoolState::ALL {
            let labels = [pool, ("state", state.as_str())];
            self.set("pool_state", "1 for the state that the pool is in.", &labels, (status.state == state).into());
        }
        let updated = status.age.and_then(|age| SystemTime::now().checked_sub(age)?.duration_since(UNIX_EPOCH).ok());
        if let Some(updated) = updated {
            let help = "When the pool's figures were last known to be right.";
            self.set("pool_last_update_timestamp_seconds", help, &[pool], updated.as_secs_f64().round());
        }
        if !status.leaves.is_empty() {
            let up = status.leaves.iter().filter(|leaf| leaf.state.is_up()).count();
            self.set(
                "pool_leaves",
                "Leaves of the pool that are live or warming, shards included.",
                &[pool],
                up as f64,
            );
            let help = "1 if replicas are far apart, as when two pools have one name.";
            self.set("pool_leaves_disagree", help, &[pool], status.leaves_disagree.into());
        }
        if let Some(leaf) = &status.leaf {
            let help = "Ads skipped in the last poll, and pushed ads skipped since the leaf started.";
            self.set("pool_skipped_ads", help, &[pool], leaf.skipped() as f64);
            let odd = leaf.sources.iter().map(|source| source.oddities.count as f64).sum();
            self.set(
                "pool_odd_items",
                "State words and figures in the last poll that were not understood.",
                &[pool],
                odd,
            );
            self.sources(pool, &leaf.sources);
        }
    }

    fn sources(&mut self, pool: Label<'_>, sources: &[SourceStatus]) {
        for state in [SourceState::Filling, SourceState::Fresh, SourceState::Silent, SourceState::Failing] {
            let count = sources.iter().filter(|source| source.state.as_str() == state.as_str()).count();
            self.set(
                "pool_sources",
                "The leaf's sources of ads, by state.",
                &[pool, ("state", state.as_str())],
                count as f64,
            );
        }
        let is_refilling = sources.iter().any(|source| source.state == SourceState::Refilling);
        let help = "1 while ads come back after a collector's restart or a break in a feed.";
        self.set("pool_refilling", help, &[pool], is_refilling.into());
    }

    fn summary(&mut self, pool: &str, summary: &Summary) {
        let pool = ("pool", pool);
        for (values, &figures) in &summary.groups {
            let own = summary.label_names.iter().zip(values).map(|(name, value)| (name.as_str(), value.as_str()));
            self.group(
                &Vec::from_iter([pool].into_iter().chain(own)),
                &Measures::new(Some(figures), None, summary.unknown),
            );
        }
        let count = |jobs, status| Measures::new(None, jobs, summary.unknown).get(Figure::Jobs(status));
        for status in JobStatus::QUEUED {
            let label = ("status", status.as_str());
            self.set_if_known("jobs", "Jobs, by status.", &[pool, label], count(summary.jobs, status));
            for (group, &jobs) in &summary.jobs_by_group {
                let help = "Jobs, by accounting group and status.";
                self.set_if_known("group_jobs", help, &[pool, ("group", group), label], count(Some(jobs), status));
            }
        }
        // These are no further statuses of `jobs`, whose sum must stay the jobs in queues.
        for (name, help, status) in [
            (
                "idle_visiting_jobs",
                "Idle jobs of other pools that may flock here; do not sum over pools.",
                JobStatus::IdleVisiting,
            ),
            ("unmaterialized_jobs", "Jobs that are submitted but not yet in a queue.", JobStatus::Unmaterialized),
        ] {
            self.set_if_known(name, help, &[pool], count(summary.jobs, status));
        }
    }

    fn group(&mut self, labels: &[Label<'_>], measures: &Measures) {
        let help = "Machines with a slot that is neither absent nor offline.";
        self.set_if_known("machines", help, labels, measures.get(Figure::Machines));
        let help = "Machines whose slots are all absent or offline.";
        self.set_if_known("unavailable_machines", help, labels, measures.get(Figure::MachinesUnavailable));
        for resource in Resource::ALL {
            let Some(figures) = measures.get(Figure::Whole(resource)).and(measures.figures) else { continue };
            let (name, what, unit) = resource_terms(resource);
            let help = format!("{what}, by slot state; the sum over state is the whole.");
            for (state, held) in figures.states() {
                self.set(name, &help, &[labels, &[("state", state.as_str())]].concat(), held[resource] as f64 * unit);
            }
            for portion in Portion::ALL {
                if let Some((meaning, amount)) =
                    meaning(portion, resource).zip(measures.get(Figure::Part(resource, portion)))
                {
                    self.set(
                        &format!("{}_{name}", portion.as_str()),
                        &format!("{what} {meaning}."),
                        labels,
                        amount as f64 * unit,
                    );
                }
            }
        }
    }

    fn set_if_known(&mut self, name: &str, help: &str, labels: &[Label<'_>], count: Option<u64>) {
        if let Some(count) = count {
            self.set(name, help, labels, count as f64);
        }
    }

    fn set(&mut self, name: &str, help: &str, labels: &[Label<'_>], value: f64) {
        let family = self.families.entry(name.to_owned()).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(format!("supercollector_{name}"));
            family.set_help(help.to_owned());
            family.set_field_type(MetricType::GAUGE);
            family
        });
        let pair = |&(name, value): &Label<'_>| {
            let mut pair = LabelPair::default();
            pair.set_name(name.to_owned());
            pair.set_value(value.to_owned());
            pair
        };
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        let mut metric = Metric::from_label(labels.iter().map(pair).collect());
        metric.set_gauge(gauge);
        family.mut_metric().push(metric);
    }
}
