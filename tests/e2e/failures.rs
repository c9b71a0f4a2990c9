//! Processes die, freeze and come back.

use serde_json::{Value, json};

use crate::support::{Server, capture};

#[test]
fn a_dead_leaf_is_stale_then_missing_and_heals_on_restart() {
    let top = Server::top(&["--stale-after", "1s", "--drop-after", "10s"]);
    let start = || top.leaf("chem", &["--file", &capture("pslots-25")]);
    let leaf = start();
    top.live_with_cpus("chem", 60);
    drop(leaf);
    top.pool_when("chem", |pool| pool["state"] == "stale" && pool["total"]["cpus"] == 60);
    top.ask(&["totals", "--strict"]).assert_refused(3, "incomplete");

    assert_eq!(top.pool_in("chem", "missing")["total"]["cpus"], Value::Null);
    let totals = top.json(&["totals"]);
    assert_eq!([&totals["complete"], &totals["total"]["cpus"]], [&json!(false), &Value::Null]);
    assert_eq!([top.metric("supercollector_pool_up{"), top.metric("supercollector_cpus{")], [Some(0.0), None]);

    let _leaf = start();
    top.live_with_cpus("chem", 60);
}

#[test]
fn a_leaf_finds_a_restarted_parent_and_reports_to_both_of_its_parents() {
    let (first, second) = (Server::top(&[]), Server::top(&[]));
    let _leaf = first.leaf("chem", &["--file", &capture("pslots-25"), "--upstream", &second.grpc]);
    first.live_with_cpus("chem", 60);
    let address = first.grpc.clone();
    drop(first);
    second.live_with_cpus("chem", 60);
    Server::top(&["--listen", &address]).live_with_cpus("chem", 60);
}

#[test]
fn a_restarted_push_fed_leaf_keeps_its_figures_while_it_warms() {
    let top = Server::top(&[]);
    let leaf = top.leaf("chem", &[]);
    leaf.ask(&["advertise", &capture("pslots-25")]).success();
    top.live_with_cpus("chem", 60);
    drop(leaf);
    let leaf = top.leaf("chem", &["--warmup", "1h"]);
    assert_eq!(top.pool_in("chem", "warming")["total"]["cpus"], 60);
    leaf.ask(&["advertise", &capture("rich-25")]).success();
    top.live_with_cpus("chem", 101);
}

#[test]
fn expected_and_retired_pools_are_listed_until_forgotten() {
    let top = Server::top(&["--expect-pool", "bio", "--stale-after", "1s"]);
    let leaf = top.leaf("chem", &[]);
    assert_eq!(top.pool_in("bio", "missing")["age_seconds"], Value::Null);
    top.pool_in("chem", "live");
    top.ask(&["pools", "--forget", "nobody"]).assert_refused(1, "no pool named");
    leaf.ask(&["pools", "--forget", "chem"]).assert_refused(1, "not the gRPC address of a supercollector");
    drop(leaf);
    top.pool_in("chem", "stale");
    assert_eq!(top.json(&["pools", "--forget", "chem", "--forget", "bio"])["pools"], json!([]));
    assert_eq!(top.metric("supercollector_pool_up"), None);
}

#[cfg(unix)]
#[test]
fn a_frozen_parent_does_not_hold_up_the_leaf() {
    let top = Server::top(&[]);
    let mut leaf = top.leaf("chem", &["--batch-window", "0s"]);
    top.pool_in("chem", "live");
    top.process.signal("STOP");
    leaf.ask(&["simulate", "--machines", "20", "--rounds", "50", "--interval", "0s"]).success();
    let own = leaf.json(&["totals"])["total"].clone();
    top.process.signal("CONT");
    top.pool_when("chem", |pool| pool["total"] == own && own["machines"] == 20);
    top.process.signal("STOP");
    assert!(leaf.process.terminate().success());
}

#[cfg(unix)]
#[test]
fn term_ends_both_roles_cleanly() {
    let mut top = Server::top(&[]);
    let mut leaf = top.leaf("chem", &["--exec", "sleep 1000"]);
    top.pool_in("chem", "warming");
    for server in [&mut top, &mut leaf] {
        assert_eq!([server.get("/-/healthy").0, server.get("/-/ready").0], [200, 200]);
        assert!(server.process.terminate().success());
        assert!(!server.process.log().contains("did not end in time"));
    }
}
