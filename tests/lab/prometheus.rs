//! A real Prometheus reads what we serve.

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;

use crate::support::{Daemon, Scratch, Server, capture, eventually, free_port, http_get, repository};

#[test]
fn promtool_is_silent_and_prometheus_gets_the_totals() {
    let (top, scratch) = (Server::top(&["--expect-pool", "gone"]), Scratch::new());
    let leaves = [("chem", "rich-25"), ("bio", "absent-offline-25")].map(|(pool, scenario)| {
        let leaf = top.leaf(pool, &["--file", &capture(scenario)]);
        top.pool_in(pool, "live");
        leaf
    });
    for server in [&top, &leaves[0]] {
        let page = File::open(scratch.write("page", server.get("/metrics").1)).unwrap();
        let verdict = Command::new("promtool").args(["check", "metrics"]).stdin(page).output().unwrap();
        assert!(verdict.status.success() && verdict.stdout.is_empty() && verdict.stderr.is_empty(), "{verdict:?}");
    }

    let sample = fs::read_to_string(repository("deploy/prometheus.yml")).unwrap();
    let config = scratch.write("prometheus.yml", sample.replace("127.0.0.1:9631", &top.http).replace("15s", "1s"));
    let address = format!("127.0.0.1:{}", free_port());
    let flags =
        ["--config.file", &config, "--web.listen-address", &address, "--storage.tsdb.path", &scratch.path("data")];
    let _prometheus = Daemon::start(Command::new("prometheus").args(flags));
    for (query, expected) in [
        ("sum(supercollector_cpus)", "109"),
        ("sum(supercollector_pool_up)", "2"),
        ("count(supercollector_pool_up)", "3"),
    ] {
        eventually(|| {
            let (_, body) =
                http_get(&address, &format!("/api/v1/query?query={query}")).map_err(|error| error.to_string())?;
            let reply: Value = serde_json::from_str(&body).unwrap_or_default();
            (reply["data"]["result"][0]["value"][1] == expected).then_some(()).ok_or(body)
        });
    }
}
