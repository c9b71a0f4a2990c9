//! Tables, CSV and the metrics page.

use std::fs;

use crate::support::{Scratch, Server, capture, eventually, repository};

#[test]
fn tables_read_well() {
    let top = Server::top(&["--expect-pool", "bio"]);
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    top.pool_in("chem", "live");
    let notes = "
Stranded: 6 cores with no memory left to start a job.
Warning: bio is missing, and not counted: it is expected, but has not reported.
";
    let overview = "              TOTAL    IN USE  SHARE      FREE
Pools             1
Machines          4
Slots            11         7    64%         2
Cores            60        12    20%        42
Memory    116.0 GiB  18.0 GiB    16%  86.0 GiB

Cores: 48 unclaimed, 12 claimed
Jobs: 7 running, 5 idle, 2 held
";
    let by_pool = "\
POOL           MACHINES  SLOTS  CORES  CORES USED  CORES %  CORES FREE     MEMORY  MEMORY %  RUNNING  IDLE  HELD
chem                  4     11     60          12      20%          42  116.0 GiB       16%        7     5     2
bio (missing)         -      -      -           -        -           -          -         -        -     -     -
TOTAL                 4     11     60          12      20%          42  116.0 GiB       16%        7     5     2
";
    assert_eq!(top.ask(&["totals"]).success(), format!("{overview}{notes}"));
    assert_eq!(top.ask(&["totals", "--by", "pool"]).success(), format!("{by_pool}{notes}"));
}

#[test]
fn text_from_ads_stays_text() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let ads = r#"[{"MyType": "Machine", "Name": "a", "Cpus": 3, "Arch": "=1+1,\"x\"", "OpSys": "\u001b[2J\n\\"}]"#;
    let _leaf = top.leaf("@chem", &["--file", &scratch.write("ads", ads)]);
    top.pool_in("@chem", "live");
    let table = top.ask(&["totals", "--by", "os"]).success();
    assert!(table.contains(r"\u{1b}[2J\n\") && table.contains("does not give: jobs"), "{table}");

    let csv = top.ask(&["totals", "--by", "pool,arch", "--format", "csv"]).success();
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let row: std::collections::HashMap<String, String> = reader.deserialize().next().unwrap().unwrap();
    assert_eq!(["pool", "arch", "cpus", "jobs_idle"].map(|name| &*row[name]), ["'@chem", "'=1+1,\"x\"", "3", ""]);
    assert!(top.ask(&["pools", "--format", "csv"]).success().contains("\n'@chem,live,"));

    let series = "supercollector_machines{pool=\"@chem\",arch=\"=1+1,\\\"x\\\"\",os=\"\\\\u{1b}[2J\\n\\\\\"}";
    assert_eq!(top.metric(series), Some(1.0));
}

/// Set UPDATE_GOLDEN to accept a change.
#[test]
fn the_metrics_page_is_as_agreed() {
    let top = Server::top(&[]);
    let _leaf = top.leaf("chem", &["--file", &capture("rich-25")]);
    top.pool_in("chem", "live");
    eventually(|| top.metric("supercollector_schedd_idle_jobs").ok_or("no metrics of the schedd"));
    let varying =
        ["process_", "supercollector_build_info{", "supercollector_connections", "supercollector_pool_last_update"];
    let page = top.get("/metrics").1;
    // Counters of hours appear with the first booking, some seconds after the start.
    let steady = page
        .split_inclusive('\n')
        .filter(|line| !line.contains("_seconds_total"))
        .filter(|line| !line.contains(" process_") && !varying.iter().any(|start| line.starts_with(start)));
    let (steady, golden) = (steady.collect::<String>(), repository("tests/data/metrics.txt"));
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&golden, &steady).unwrap();
    }
    assert_eq!(steady, fs::read_to_string(golden).unwrap());
}

#[test]
fn every_route_has_the_csv_of_its_command() {
    let top = Server::top(&[]);
    let _leaf = top.leaf("chem", &["--file", &crate::support::capture("rich-25")]);
    top.live_with_cpus("chem", 101);
    for name in ["totals", "pools", "status", "check", "fit", "why", "shares", "changes", "history", "report"] {
        let (status, served) = top.get(&format!("/api/v1/{name}?format=csv"));
        let printed = top.ask(&[name, "--format", "csv"]).success();
        assert_eq!(status, 200, "{name}: {served}");
        assert!(printed.contains(','), "{name}: {printed}");
        // Ages and hours go on between the two.
        let compared = if ["totals", "status", "fit"].contains(&name) { usize::MAX } else { 1 };
        assert!(served.lines().take(compared).eq(printed.lines().take(compared)), "{served}\n{printed}");
    }
}

#[test]
fn csv_and_history_do_not_pass_for_complete_when_they_are_not() {
    let top = Server::top(&[]);
    let leaf = top.leaf("chem", &["--file", &crate::support::capture("rich-25"), "--totals-only"]);
    top.sample_when("", |_| true);
    let ask = |server: &Server, route: &str| {
        let mut response = ureq::get(format!("http://{}/api/v1/{route}?format=csv", server.http)).call().ok()?;
        response.body_mut().read_to_string().ok().map(|_| response.headers()["supercollector-complete"] == "true")
    };
    assert_eq!([ask(&leaf, "check"), ask(&top, "check")], [Some(true), Some(false)]);
    assert_eq!([ask(&leaf, "status"), ask(&top, "status")], [Some(true), Some(false)]);
    assert_eq!(top.ask(&["history", "--since", "1h", "--strict"]).code, Some(3));
}
