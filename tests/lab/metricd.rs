//! HTCondor's stock metric definitions, beside the real `condor_metricd`.

use std::fs::{self, File};
use std::process::Command;

use crate::condor::Condor;
use crate::support::{Scratch, Server, eventually};

/// It is a time less `time()`, so it differs by when each has looked.
const OF_THE_CLOCK: &str = "expectedmachinegracefuldrainingcompletion";

/// The names, in lower case and without `_`, and the values of the series that start with `prefix`.
fn series(page: &str, prefix: &str) -> Vec<(String, f64)> {
    let parse = |line: &str| {
        let name = line.strip_prefix(prefix)?.split('{').next()?.to_lowercase().replace('_', "");
        Some((name, line.rsplit(' ').next()?.parse().ok()?))
    };
    page.lines().filter_map(parse).collect()
}

#[test]
fn every_value_that_metricd_publishes_has_a_series_that_agrees() {
    // With the usual intervals the pool comes to rest, and both see the same ads.
    let mut pool = Condor::new("25", &["NUM_CPUS = 4", "MEMORY = 8192"]);
    let (definitions, published) = (pool.stock_definitions(), pool.path("log/metrics.prom"));
    pool.configure(&format!(
        "METRICD_METRICS_CONFIG_DIR = {definitions}\nMETRICD_INTERVAL = 2\nMETRICD_VERBOSITY = 99\n\
         PROMETHEUS_METRICS_FILE = {published}\nPROMETHEUS_HTTP_PORT = -1\nPROMETHEUS_METRICS_INCLUDE_TIMESTAMP = false"
    ));
    pool.start(&["condor_master", "-f"]);
    pool.submit("queue 2");
    pool.submit("hold = true\nqueue 3");
    pool.start(&["/usr/libexec/condor/condor_metricd", "-f"]);
    let (top, address) = (Server::top(&[]), format!("127.0.0.1:{}", pool.port));
    let _leaf = top.leaf("a", &["--condor-poll", &address, "--metrics-dir", &definitions, "--metrics-verbosity", "99"]);
    let page = eventually(|| {
        let page = top.get("/metrics").1;
        let ours = series(&page, "supercollector_custom_");
        let mut theirs = series(&fs::read_to_string(&published).unwrap_or_default(), "htcondor_");
        let is_filled = theirs.len() > 100 && theirs.contains(&("totalheldjobsjobs".into(), 3.0));
        // It adds a unit to some names, and prints six digits.
        theirs.retain(|(name, value)| {
            let is_near = |own: f64| (own - value).abs() <= 1e-5 * value.abs() || name.starts_with(OF_THE_CLOCK);
            !ours.iter().any(|(own, value)| {
                name.starts_with(own.trim_end_matches("total").trim_end_matches("info")) && is_near(*value)
            })
        });
        (is_filled && theirs.is_empty()).then_some(page).ok_or(theirs)
    });
    let scratch = Scratch::new();
    let page = File::open(scratch.write("page", page)).unwrap();
    let verdict = Command::new("promtool").args(["check", "metrics"]).stdin(page).output().unwrap();
    assert!(verdict.status.success(), "{verdict:?}");
}
