//! Files and commands, working and failing.

use std::fs;

use crate::support::{Scratch, Server, capture};

fn stale_because(top: &Server, cause: &str) {
    let pool = top.pool_when("chem", |pool| pool["error"].as_str().is_some_and(|error| error.contains(cause)));
    assert_eq!((pool["state"].as_str(), pool["total"]["cpus"].as_u64()), (Some("stale"), Some(60)));
    assert!(top.ask(&["pools"]).success().contains(cause));
}

#[test]
fn a_bad_file_keeps_the_last_good_ads_and_says_why() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let good = fs::read(capture("pslots-25")).unwrap();
    let file = scratch.write("ads", &good);
    let _leaf = top.leaf("chem", &["--file", &file]);
    top.live_with_cpus("chem", 60);
    for (content, cause) in
        [(&good[..3000], "cut short"), (b"", "empty"), (b"Error: no collector\n", "no ad could be read; line 1")]
    {
        scratch.write("ads", content);
        stale_because(&top, cause);
    }
    fs::remove_file(&file).unwrap();
    stale_because(&top, "os error 2");
    scratch.write("ads", fs::read(capture("static-23")).unwrap());
    top.live_with_cpus("chem", 18);
}

#[test]
fn a_source_that_has_never_worked_is_not_an_empty_pool() {
    let top = Server::top(&[]);
    let _leaf = top.leaf("chem", &["--file", "no-such-file"]);
    let pool = top.pool_in("chem", "stale");
    assert!(pool["total"]["cpus"].is_null() && pool["age_seconds"].is_null());
    assert_eq!(top.metric("supercollector_jobs"), None);
}

#[test]
fn a_malformed_ad_is_skipped_counted_and_placed() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let broken = "MyType = \"Machine\"\nName = \"broken\"\nCpus = = 4\n\n";
    let file = scratch.write("ads", format!("{broken}{}", fs::read_to_string(capture("pslots-25")).unwrap()));
    let leaf = top.leaf("chem", &["--file", &file, "--interval", "1h"]);
    assert_eq!(top.live_with_cpus("chem", 60)["sources"][0]["skipped"], 1);
    assert!(
        top.ask(&["pools"]).success().contains(&format!("skipped 1 ad from file {file}: line 3: in the value of Cpus"))
    );
    leaf.await_log("line 3");
    assert_eq!(leaf.metric("supercollector_ads_rejected_total{reason=\"malformed\"}"), Some(1.0));
}

#[test]
fn a_group_that_is_gone_leaves_no_series() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let file = scratch.write("ads", fs::read_to_string(capture("rich-25")).unwrap().replace("LINUX", "PLAN9"));
    let _leaf = top.leaf("chem", &["--file", &file]);
    top.live_with_cpus("chem", 101);
    let mentions = || {
        // Counters keep the hours that a group has had.
        let page = top.get("/metrics").1;
        let gauges: String = page.lines().filter(|line| !line.contains("_seconds_total{")).collect();
        ["PLAN9", "group_chem"].map(|label| gauges.contains(label))
    };
    assert_eq!(mentions(), [true, true]);
    scratch.write("ads", fs::read(capture("pslots-25")).unwrap());
    top.live_with_cpus("chem", 60);
    assert_eq!(mentions(), [false, false]);
}

#[test]
fn sources_add_up_and_an_ad_in_both_counts_once() {
    let top = Server::top(&[]);
    let (a, b) = (capture("pslots-25"), capture("glideins-23"));
    let _leaf = top.leaf("chem", &["--file", &a, "--file", &b, "--file", &a]);
    assert_eq!(top.pool_in("chem", "live")["total"]["cpus"], 60 + 21);
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_or_hangs_keeps_the_last_good_ads() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let script = scratch.write("script", format!("cat '{}'", capture("pslots-25")));
    let leaf = top.leaf("chem", &["--exec", &format!("sh '{script}' --token hunter2"), "--poll-timeout", "2s"]);
    top.live_with_cpus("chem", 60);

    scratch.write("script", format!("cat '{}'; echo lost the collector >&2; exit 7", capture("static-23")));
    stale_because(&top, "exit status: 7): lost the collector");

    scratch.write("script", "cat no-such-file | cat");
    stale_because(&top, "printed no ads");

    let pipe = scratch.path("pipe");
    scratch.write("script", format!("mkfifo '{pipe}.new' && mv '{pipe}.new' '{pipe}'; sleep 1000 > '{pipe}' & wait"));
    // The pipe ends only when the grandchild that holds it has been killed.
    assert_eq!(crate::support::eventually(|| fs::read(&pipe)), b"");
    stale_because(&top, "timed out after 2s");

    scratch.write("script", "true");
    top.live_with_cpus("chem", 0);
    assert!(!(leaf.process.log() + &top.get("/api/v1/pools").1).contains("hunter2"));
}

#[cfg(unix)]
#[test]
fn a_scrape_never_triggers_a_poll() {
    let scratch = Scratch::new();
    let leaf = |name: &str, interval| {
        let command = format!("echo >> '{}'; cat '{}'", scratch.path(name), capture("pslots-25"));
        Server::start(&["leaf", "--pool", "chem", "--exec", &command, "--interval", interval])
    };
    let runs = |name| fs::read(scratch.path(name)).unwrap_or_default().len();
    let (scraped, _control) = (leaf("scraped", "1h"), leaf("control", "100ms"));
    scraped.live_with_cpus("chem", 60);
    assert_eq!([(); 3].map(|()| scraped.metric("supercollector_cpus{")), [Some(60.0); 3]);
    // A poll that a scrape had set off would have shown by the time that the other leaf has made several more.
    let enough = runs("control") + 5;
    crate::support::eventually(|| (runs("control") >= enough).then_some(()).ok_or("the control does not poll"));
    assert_eq!(runs("scraped"), 1);
}
