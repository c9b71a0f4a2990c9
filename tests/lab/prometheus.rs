//! A real Prometheus reads what we serve.

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;

use crate::support::certificates::Certificates;
use crate::support::{Daemon, Scratch, Server, capture, eventually, free_port, http_get, repository, run};

struct Prometheus {
    address: String,
    _process: Daemon,
}

impl Prometheus {
    /// With the sample configuration, as `edit` leaves it.
    fn start(directory: &Scratch, targets: &[&str], edit: impl Fn(String) -> String) -> Self {
        fs::copy(repository("deploy/prometheus/alerts.yml"), directory.path("alerts.yml")).unwrap();
        let sample = fs::read_to_string(repository("deploy/prometheus/prometheus.yml")).unwrap();
        let config = edit(sample.replace("127.0.0.1:9631", &targets.join("\", \"")).replace("15s", "1s"));
        let (config, address) = (directory.write("prometheus.yml", config), format!("127.0.0.1:{}", free_port()));
        let flags = [
            "--config.file",
            &config,
            "--web.listen-address",
            &address,
            "--storage.tsdb.path",
            &directory.path("data"),
        ];
        Self { _process: Daemon::start(Command::new("prometheus").args(flags)), address }
    }

    /// Waits until the query's first value is `wanted`, or with None, until it has one.
    #[track_caller]
    fn gives(&self, query: &str, wanted: Option<&str>) {
        let query: String = form_urlencoded::byte_serialize(query.as_bytes()).collect();
        eventually(|| {
            let (_, body) =
                http_get(&self.address, &format!("/api/v1/query?query={query}")).map_err(|error| error.to_string())?;
            let reply: Value = serde_json::from_str(&body).unwrap_or_default();
            let value = reply["data"]["result"][0]["value"][1].as_str();
            (value.is_some() && wanted.is_none_or(|_| value == wanted)).then_some(()).ok_or(format!("{query}: {body}"))
        });
    }
}

/// Each panel's title with each of its queries, for all pools.
fn dashboard_queries() -> Vec<(String, String)> {
    let dashboard: Value =
        serde_json::from_slice(&fs::read(repository("deploy/grafana/supercollector.json")).unwrap()).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let queries = panels
        .flat_map(|panel| panel["targets"].as_array().unwrap().iter().map(|target| (&panel["title"], &target["expr"])));
    queries
        .map(|(title, query)| {
            (title.as_str().unwrap().into(), query.as_str().unwrap().replace("$pool", ".+").replace("$__range", "1h"))
        })
        .collect()
}

#[test]
fn promtool_is_silent_and_panels_count_once_when_every_process_is_scraped() {
    let (tops, scratch) = ([(); 2].map(|()| Server::top(&["--expect-pool", "gone"])), Scratch::new());
    let leaves = [("chem", "rich-25"), ("bio", "absent-offline-25")]
        .map(|(pool, scenario)| tops[0].leaf(pool, &["--file", &capture(scenario), "--upstream", &tops[1].grpc]));
    tops[0].pool_in("chem", "live");
    for server in [&tops[0], &leaves[0]] {
        let page = File::open(scratch.write("page", server.get("/metrics").1)).unwrap();
        let verdict = Command::new("promtool").args(["check", "metrics"]).stdin(page).output().unwrap();
        assert!(verdict.status.success() && verdict.stdout.is_empty() && verdict.stderr.is_empty(), "{verdict:?}");
    }
    let targets: Vec<_> = tops.iter().chain(&leaves).map(|server| server.http.as_str()).collect();
    let prometheus = Prometheus::start(&scratch, &targets, |config| config);
    prometheus.gives("sum(supercollector_cpus)", Some("327"));
    for (panel, wanted) in [("Cores", "109"), ("Pools not up", "1")] {
        prometheus.gives(&dashboard_queries().into_iter().find(|(title, _)| title == panel).unwrap().1, Some(wanted));
    }
}

/// The demo is slow to start, so this shares another test's.
pub fn every_dashboard_query_has_data_from(demo: &mut Daemon) {
    let (scratch, target) = (Scratch::new(), demo.logged_after("Page     http://").replace('/', ""));
    let prometheus = Prometheus::start(&scratch, &[&target], |config| config);
    dashboard_queries().iter().for_each(|(_, query)| prometheus.gives(query, None));
}

#[test]
fn prometheus_scrapes_under_tls_with_the_token() {
    let authority = Certificates::new();
    let token = authority.0.path("http.token");
    run(&["token", "--http", "--output", &token]).success();
    let top = Server::top(&["--http-cert", &authority.issue(&["server", "top"]), "--http-token", &token]);
    let uncomment = |config: String| {
        ["scheme", "tls_config", "authorization"]
            .into_iter()
            .fold(config, |config, key| config.replace(&format!("# {key}"), key))
    };
    Prometheus::start(&authority.0, &[&top.http], uncomment).gives("supercollector_history_up", Some("1"));
}
