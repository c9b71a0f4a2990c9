//! Supercollectors under supercollectors, and pools with two leaves.

use serde_json::json;

#[cfg(unix)]
use crate::support::faults::{FAULTS, Federation};
use crate::support::{Scratch, Server, capture, eventually, free_port};

#[test]
fn a_pool_that_arrives_by_two_routes_counts_once_and_answers_questions() {
    let top = Server::top(&["--stale-after", "2s"]);
    // The relays' own pace is far too slow for the top.
    let relay = |parent: &Server| Server::top(&["--upstream", &parent.grpc, "--stale-after", "1h"]);
    let (east, west) = (relay(&top), relay(&top));
    let lowest = relay(&west);
    let leaf = east.leaf("chem", &["--file", &capture("pslots-25"), "--upstream", &lowest.grpc]);
    west.live_with_cpus("chem", 60);
    let listing = leaf.json(&["status"])["ads"].clone();
    for _relay_to_drop in [Some(east), None] {
        eventually(|| {
            let (totals, ads) = (top.json(&["totals"]), top.json(&["status"])["ads"].clone());
            (totals["complete"] == true && totals["total"]["cpus"] == 60 && ads == listing).then_some(()).ok_or(totals)
        });
    }
    drop(leaf);
    top.pool_when("chem", |pool| pool["state"] == "stale" && pool["error"] == "its leaf has disconnected");
    assert_eq!(west.pool_in("chem", "live")["total"]["cpus"], 60);
}

#[test]
fn a_late_parent_learns_the_true_age_and_what_the_relay_expects() {
    let address = format!("127.0.0.1:{}", free_port());
    let relay = Server::top(&["--upstream", &address, "--expect-pool", "bio", "--stale-after", "2s"]);
    let leaf = relay.leaf("chem", &["--file", &capture("pslots-25")]);
    relay.live_with_cpus("chem", 60);
    drop(leaf);
    relay.pool_in("chem", "stale");
    let top = Server::top(&["--listen", &address]);
    let pool = top.pool_when("chem", |_| true);
    assert!(pool["age_seconds"].as_f64() >= Some(2.0) && pool["total"]["cpus"] == 60, "{pool}");
    top.pool_in("bio", "missing");
}

#[test]
fn a_loop_is_refused_and_counts_nothing_twice() {
    let address = format!("127.0.0.1:{}", free_port());
    let first = Server::top(&["--upstream", &address]);
    let second = Server::top(&["--listen", &address, "--upstream", &first.grpc]);
    let _leaves =
        [first.leaf("a", &["--file", &capture("pslots-25")]), second.leaf("b", &["--file", &capture("rich-25")])];
    for server in [&first, &second] {
        server.live_with_cpus("a", 60);
        server.live_with_cpus("b", 101);
        assert_eq!(server.json(&["totals", "--constraint", "true"])["total"]["cpus"], 161);
        server.await_log("--upstream makes a loop");
        eventually(|| (server.refusals("loop") > 0.0).then_some(()).ok_or("it has refused nothing itself"));
    }
}

#[test]
fn two_supercollectors_choose_the_same_replica_and_fail_over() {
    let (address, scratch) = (format!("127.0.0.1:{}", free_port()), Scratch::new());
    let first = Server::top(&[]);
    let replica = |cpus: u64| {
        let file = scratch.write(&cpus.to_string(), format!("MyType = \"Machine\"\nName = \"a\"\nCpus = {cpus}\n\n"));
        let leaf = first.leaf("chem", &["--file", &file, "--upstream", &address]);
        first.pool_when("chem", |pool| pool["leaves"].as_array().unwrap().iter().any(|leaf| leaf["cpus"] == cpus));
        leaf
    };
    let (older, _younger) = (replica(100), replica(95));
    let second = Server::top(&["--listen", &address]);
    for top in [&first, &second] {
        let pool = top.pool_when("chem", |pool| pool["leaves"][1]["state"] == "live" && pool["total"]["cpus"] == 100);
        assert_eq!([&pool["leaves_disagree"], &pool["notes"]], [&json!(false), &json!([])]);
        assert_eq!(top.json(&["totals", "--constraint", "true"])["total"]["cpus"], 100);
    }
    let table = first.ask(&["pools"]).success();
    assert!(table.contains("\n  counted ") && table.contains("\n  not counted "), "{table}");

    drop(older);
    let _impostor = replica(8);
    for top in [&first, &second] {
        assert_eq!(top.pool_when("chem", |pool| pool["leaves_disagree"] == true)["total"]["cpus"], 95);
        assert!(top.ask(&["totals"]).success().contains("the leaves disagree (8 and 95 cores)"));
    }
}

#[cfg(unix)]
#[test]
fn three_tiers_heal_from_each_kind_of_fault() {
    let mut federation = Federation::start(1);
    FAULTS.repeat(2).into_iter().for_each(|fault| _ = federation.round(fault));
}
