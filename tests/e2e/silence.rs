//! Feeds that stop, collectors that restart and sources that fail beside good ones.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, pick, slot};

#[test]
fn the_ads_of_a_silent_feed_stand_past_their_lifetime_until_it_is_back() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let leaf = top.leaf("chem", &["--silent-after", "1s", "--ad-lifetime", "2s"]);
    let [a, b] = [("a", "Cpus = 1"), ("b", "Cpus = 2")].map(|(name, rest)| scratch.write(name, slot(name, rest)));
    leaf.ask(&["advertise", &a, &b]).success();
    let pool = top.pool_when("chem", |pool| pool["sources"][0]["age_seconds"].as_f64() > Some(3.0));
    assert_eq!(
        [&pool["state"], &pool["sources"][0]["state"], &pool["total"]["cpus"]],
        [&json!("stale"), &json!("silent"), &json!(3)]
    );
    assert!(pool["notes"].to_string().contains("has gone silent"), "{pool}");
    assert_eq!(top.metric("supercollector_pool_sources{pool=\"chem\",state=\"silent\"}"), Some(1.0));

    // Only one machine is left by the time that the feed is back.
    top.pool_when("chem", |pool| {
        leaf.ask(&["advertise", &a]).success();
        pool["state"] == "live" && pool["total"]["cpus"] == 1
    });
    leaf.ask(&["advertise", "--invalidate", &a]).success();
    let is_long_empty =
        |pool: &Value| pool["total"]["cpus"] == 0 && pool["sources"][0]["age_seconds"].as_f64() > Some(2.0);
    assert_eq!(leaf.pool_when("chem", is_long_empty)["state"], "live");
}

#[test]
fn machines_that_a_restarted_collector_has_lost_stand_until_they_are_back() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let listing = |age: u64, machines: &[&str]| {
        let times = format!("MonitorSelfTime = {now}\nMonitorSelfAge = {age}\nLastHeardFrom = {now}");
        let slots: String = machines.iter().map(|name| slot(name, "Cpus = 4")).collect();
        scratch.write("ads", format!("MyType = \"Collector\"\nName = \"cm\"\n{times}\n\n{slots}"))
    };
    let _leaf = top.leaf("chem", &["--file", &listing(9000, &["a", "b"])]);
    top.live_with_cpus("chem", 8);

    listing(1, &[]);
    let pool = top.pool_in("chem", "warming");
    assert!(pool["total"]["cpus"] == 8 && pool["notes"].to_string().contains("its collector has restarted"), "{pool}");
    assert_eq!(top.metric("supercollector_pool_refilling"), Some(1.0));

    listing(2, &["a", "b", "c"]);
    top.live_with_cpus("chem", 12);
    listing(3, &[]);
    top.live_with_cpus("chem", 0);
}

#[test]
fn a_failing_side_source_leaves_the_machines_counted_and_sampled() {
    let (top, scratch) = (Server::top(&["--drop-after", "1s"]), Scratch::new());
    let jobs = scratch.write("jobs", "MyType = \"Scheduler\"\nName = \"s\"\nTotalIdleJobs = 7\n\n");
    let _leaf = top.leaf("chem", &["--file", &scratch.write("slots", slot("a", "Cpus = 4")), "--file", &jobs]);
    top.live_with_cpus("chem", 4);
    std::fs::remove_file(jobs).unwrap();
    top.pool_when("chem", |pool| pool["sources"][1]["age_seconds"].as_f64() > Some(3.0));
    scratch.write("slots", slot("a", "Cpus = 6"));
    let pool = top.pool_when("chem", |pool| pool["total"]["cpus"] == 6);
    assert_eq!(
        [&pool["state"], &pool["sources"][0]["state"], &pool["sources"][1]["state"]],
        ["stale", "fresh", "failing"]
    );
    assert_eq!(pool["total"]["jobs_idle"], 7);

    let _never_worked = top.leaf("bio", &["--file", &scratch.path("slots"), "--file", &scratch.path("none")]);
    let sample = top.sample_when("pool=bio", |_| true);
    assert_eq!(pick(&sample, &["cpus", "jobs_idle", "complete"]), json!([6, null, false]));
}

#[test]
fn every_form_of_answer_names_a_skipped_ad_and_is_complete_all_the_same() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let ads = slot("broken", "Cpus = = 4") + &std::fs::read_to_string(capture("pslots-25")).unwrap();
    let _leaf = top.leaf("chem", &["--file", &scratch.write("ads", ads)]);
    top.live_with_cpus("chem", 60);
    for command in ["totals", "pools", "status", "check"] {
        let answer = top.json(&[command]);
        assert!(
            answer["complete"] == true && answer["pools"][0]["notes"].to_string().contains("slot1@broken"),
            "{answer}"
        );
        for format in ["table", "csv"] {
            let outcome = top.ask(&[command, "--format", format]);
            assert!(format!("{}{}", outcome.stdout, outcome.stderr).contains("slot1@broken"), "{outcome:?}");
        }
    }
    for command in ["totals", "pools"] {
        assert!(top.csv(&[command])[0]["notes"].contains("slot1@broken"));
    }
    assert!(top.get("/").1.contains("slot1@broken"));
}
