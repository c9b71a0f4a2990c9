//! The totals of all pools, in which hardware that several have counts once. A sum of the pools' series cannot give them.

use prometheus::{GaugeVec, Opts, Registry};

use super::pools::resource_terms;
use crate::model::summary::{Figure, JobStatus, Portion, Resource};
use crate::query::{PoolView, overall};

pub fn register(registry: &Registry, pools: &[PoolView]) -> prometheus::Result<()> {
    let (total, _) = overall(pools);
    // An unknown figure has no series.
    let add = |name: &str, what: &str, labels: &[&str], series: Vec<(Vec<&str>, Option<f64>)>| {
        let gauge = GaugeVec::new(
            Opts::new(format!("overall_{name}"), format!("{what} in all pools, each counted once.")),
            labels,
        )?;
        for (values, value) in series {
            value.into_iter().for_each(|value| gauge.with_label_values(&values).set(value));
        }
        registry.register(Box::new(gauge))
    };
    let value = |figure, unit: f64| total.get(figure).map(|amount| amount as f64 * unit);
    add("machines", "Machines", &[], vec![(Vec::new(), value(Figure::Machines, 1.0))])?;
    for resource in [Resource::Cpus, Resource::Memory, Resource::Gpus] {
        let (name, what, unit) = resource_terms(resource);
        add(name, what, &[], vec![(Vec::new(), value(Figure::Whole(resource), unit))])?;
        for portion in [Portion::Claimed, Portion::Free] {
            let (name, what) = (format!("{}_{name}", portion.as_str()), format!("{what} {}", portion.as_str()));
            add(&name, &what, &[], vec![(Vec::new(), value(Figure::Part(resource, portion), unit))])?;
        }
    }
    let jobs = JobStatus::QUEUED.map(|status| (vec![status.as_str()], value(Figure::Jobs(status), 1.0)));
    add("jobs", "Jobs", &["status"], jobs.into())
}
