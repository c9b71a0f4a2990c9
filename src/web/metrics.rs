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
use crate::query::{PoolState, PoolStatus, PoolView};
use crate::summary::{Figures, Gaps, Resources, Summary};

type Label<'a> = (&'a str, &'a str);
type Amount = fn(Resources) -> f64;
type Portion = fn(&Figures) -> Resources;

/// Name, what it counts, and how much of that some slots hold.
const RESOURCES: [(&str, &str, Amount); 4] = [
    ("slots", "Slots", |held| held.slots as f64),
    ("cpus", "Cores", |held| held.cpus as f64),
    ("memory_bytes", "Memory", |held| held.memory_mib as f64 * 1_048_576.0),
    ("gpus", "GPUs", |held| held.gpus as f64),
];

const PORTIONS: [(&str, &str, Portion); 5] = [
    ("claimed", "held by claimed static and dynamic slots", |figures| figures.claimed),
    ("free", "unclaimed and able to start a job", |figures| figures.free),
    ("stranded", "left in partitionable slots that have no memory left", |figures| figures.stranded),
    ("unavailable", "of absent and offline machines, and no part of the whole", |figures| figures.unavailable),
    ("backfill_claimed", "claimed as backfill, on hardware that is counted already", |figures| {
        figures.backfill_claimed
    }),
];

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
    for PoolView { status, summary } in site.desk.views() {
        gauges.status(&status);
        summary.inspect(|summary| gauges.summary(&status.name, summary));
    }
    let families: Vec<_> = gauges.families.into_values().chain(site.registry.gather()).collect();
    TextEncoder::new().encode_to_string(&families)
}

#[derive(Default)]
struct Gauges {
    families: BTreeMap<String, MetricFamily>,
    /// Of the summary being written.
    unknown: Gaps,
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
        }
    }

    fn summary(&mut self, pool: &str, summary: &Summary) {
        let pool = ("pool", pool);
        self.unknown = summary.unknown;
        let is_known = |(status, _): &(&str, u64)| !summary.unknown.hides(&format!("jobs_{status}"));
        for (values, figures) in &summary.groups {
            let own = summary.label_names.iter().zip(values).map(|(name, value)| (name.as_str(), value.as_str()));
            self.group([pool].into_iter().chain(own).collect(), figures);
        }
        for (status, count) in summary.jobs.iter().flat_map(|jobs| jobs.by_status()).filter(is_known) {
            self.set("jobs", "Jobs, by status.", &[pool, ("status", status)], count as f64);
        }
        for (group, jobs) in &summary.jobs_by_group {
            for (status, count) in jobs.by_status().into_iter().filter(is_known) {
                let labels = [pool, ("group", group), ("status", status)];
                self.set("group_jobs", "Jobs, by accounting group and status.", &labels, count as f64);
            }
        }
    }

    fn group(&mut self, labels: Vec<Label<'_>>, figures: &Figures) {
        self.set(
            "machines",
            "Machines with a slot that is neither absent nor offline.",
            &labels,
            figures.machines as f64,
        );
        let help = "Machines whose slots are all absent or offline.";
        self.set("unavailable_machines", help, &labels, figures.machines_unavailable as f64);
        for (resource, what, amount) in RESOURCES {
            let help = format!("{what}, by slot state; the sum over state is the whole.");
            for (state, held) in figures.states() {
                self.set(resource, &help, &[&labels[..], &[("state", state.as_str())]].concat(), amount(held));
            }
            for (portion, meaning, held) in PORTIONS {
                // Stranded slots have no memory by definition.
                if (portion, resource) != ("stranded", "memory_bytes") {
                    self.set(
                        &format!("{portion}_{resource}"),
                        &format!("{what} {meaning}."),
                        &labels,
                        amount(held(figures)),
                    );
                }
            }
        }
    }

    fn set(&mut self, name: &str, help: &str, labels: &[Label<'_>], value: f64) {
        if self.unknown.hides(name) {
            return;
        }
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
