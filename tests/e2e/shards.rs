//! One pool split among three leaves.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, free_port, slot};

struct Layout([String; 3]);

impl Layout {
    fn new() -> Self {
        Self([(); 3].map(|()| format!("127.0.0.1:{}", free_port())))
    }

    fn start(&self, top: &Server, index: usize, flags: &[&str]) -> Server {
        let own = ["--shard", &format!("{index}/3"), "--shard-peers", &self.0.join(","), "--listen", &self.0[index]];
        top.leaf("big", &[&own, flags].concat())
    }
}

/// Three files of ads, each with two thirds of a pool, and that pool's totals.
fn overlapping(scratch: &Scratch) -> ([String; 3], Value) {
    let text = fs::read_to_string(capture("rich-25")).unwrap();
    let part = |left_out| {
        text.split_inclusive("\n\n")
            .enumerate()
            .filter(|(at, _)| at % 3 != left_out)
            .map(|(_, ad)| ad)
            .collect::<String>()
    };
    let whole = Server::start(&["leaf", "--pool", "big", "--file", &capture("rich-25")]).pool_in("big", "live");
    ([0, 1, 2].map(|index| scratch.write(&index.to_string(), part(index))), whole["total"].clone())
}

#[test]
fn pushed_ads_count_once_wherever_they_arrive_and_any_shard_answers() {
    let (top, scratch, layout) = (Server::top(&["--stale-after", "2s"]), Scratch::new(), Layout::new());
    let (files, truth) = overlapping(&scratch);
    let mut shards: Vec<_> = (0..2).map(|index| layout.start(&top, index, &[])).collect();
    // What belongs to the third waits for it.
    shards.iter().zip(&files).for_each(|(shard, file)| drop(shard.ask(&["advertise", file]).success()));
    top.pool_in("big", "stale");
    shards.push(layout.start(&top, 2, &[]));
    for server in shards.iter().chain([&top]) {
        server.pool_when("big", |pool| pool["state"] == "live" && pool["total"] == truth);
        let ads = server.json(&["status", "--attr", "Memory", "--sort", "Memory"])["ads"].clone();
        let sizes: Vec<_> = ads.as_array().unwrap().iter().map(|ad| ad["attributes"]["Memory"].as_u64()).collect();
        assert!(sizes.len() == 18 && sizes.is_sorted(), "{sizes:?}");
        let listed = server.csv(&["status"]);
        assert!(listed.iter().map(|ad| &ad["Name"]).is_sorted(), "{listed:?}");
    }
    assert!(shards[0].metric("supercollector_ads_received_total{source=\"peers\"}") > Some(0.0));
    assert_eq!(top.json(&["totals", "--constraint", "true"])["total"]["machines"], truth["machines"]);

    shards[2].ask(&["advertise", "--invalidate", &capture("rich-25")]).success();
    top.live_with_cpus("big", 0);
    shards.remove(1);
    let names_the_shard = |error: &str| error.contains("shard 1: its leaf has disconnected");
    top.pool_when("big", |pool| pool["state"] == "stale" && pool["error"].as_str().is_some_and(names_the_shard));
    assert_eq!(top.json(&["status"])["pools"][0]["answered"], false);
}

#[test]
fn polled_ads_count_once_and_a_restarted_shard_gets_its_share_again() {
    let (top, scratch, layout) = (Server::top(&[]), Scratch::new(), Layout::new());
    let (files, truth) = overlapping(&scratch);
    let start = |index: usize| layout.start(&top, index, &["--file", &files[index], "--interval", "1h"]);
    let mut shards: Vec<_> = (0..3).map(start).collect();
    assert_eq!(top.pool_in("big", "live")["total"], truth);
    shards.remove(0);
    assert_eq!(start(0).pool_in("big", "live")["total"], truth);
}

#[test]
fn a_shard_with_another_count_is_refused() {
    let (top, layout) = (Server::top(&[]), Layout::new());
    let _first = layout.start(&top, 0, &[]);
    top.pool_in("big", "stale");
    let odd = top.leaf("big", &["--shard", "1/2", "--shard-peers", &layout.0[..2].join(","), "--listen", &layout.0[1]]);
    for advice in ["has 3 shards here, not 2", "it is shard 0/3 of pool big"] {
        odd.await_log(advice);
    }
}

#[test]
fn a_shard_that_cannot_reach_a_running_peer_makes_the_pool_stale() {
    let (top, layout) = (Server::top(&[]), Layout::new());
    let mut shards: Vec<_> = (0..3).map(|index| layout.start(&top, index, &[])).collect();
    top.pool_in("big", "live");
    drop(shards.remove(0));
    let mistaken = Layout([layout.0[0].clone(), format!("127.0.0.1:{}", free_port()), layout.0[2].clone()]);
    let _mistaken = mistaken.start(&top, 0, &[]);
    let names_the_peer = |error: &str| error.starts_with("shard 0: peer 1: cannot hand it ads") && !error.contains(';');
    top.pool_when("big", |pool| pool["state"] == "stale" && pool["error"].as_str().is_some_and(names_the_peer));
}

#[test]
fn the_ads_of_a_source_that_a_shard_no_longer_polls_leave_its_peers() {
    let (top, layout) = (Server::top(&[]), Layout::new());
    let first = layout.start(&top, 0, &["--file", &capture("rich-25")]);
    let _others = [1, 2].map(|index| layout.start(&top, index, &[]));
    top.live_with_cpus("big", 101);
    drop(first);
    let _first = layout.start(&top, 0, &[]);
    top.live_with_cpus("big", 0);
}

#[test]
fn changes_that_wait_at_two_shards_take_effect_in_the_order_of_their_arrival() {
    let (top, scratch, layout) = (Server::top(&[]), Scratch::new(), Layout::new());
    let shards = [0, 1].map(|index| layout.start(&top, index, &[]));
    let machines = |name: &str| {
        let ad = |number| format!("MyType = \"Machine\"\nName = \"{name}{number}\"\nCpus = 1\n\n");
        scratch.write(name, (0..30).map(ad).collect::<String>())
    };
    let [a, b, c, d] = ["a", "b", "c", "d"].map(machines);
    // Whichever shard hands over first, two of the four sets come in the wrong order.
    for (shard, gone, back) in [(0, &a, &c), (1, &b, &d)] {
        shards[shard].ask(&["advertise", gone]).success();
        shards[shard].ask(&["advertise", "--invalidate", back]).success();
    }
    // Times pass between shards only as exactly as the network is quick.
    std::thread::sleep(std::time::Duration::from_secs(2));
    for (shard, gone, back) in [(1, &a, &c), (0, &b, &d)] {
        shards[shard].ask(&["advertise", "--invalidate", gone]).success();
        shards[shard].ask(&["advertise", back]).success();
    }
    let _last = layout.start(&top, 2, &[]);
    top.live_with_cpus("big", 60);
    assert_eq!(top.json(&["status", "--constraint", "Name < \"c\""])["ads"], json!([]));
}

#[test]
fn a_shard_without_room_takes_no_part_of_a_poll_and_says_so() {
    let (top, scratch, layout) = (Server::top(&[]), Scratch::new(), Layout::new());
    let listing = |machines: usize| {
        let ad =
            |number: usize| slot(&format!("m{number}"), &format!("Cpus = 1; Pad{number} = \"{}\"", "p".repeat(20_000)));
        scratch.write("ads", (0..machines).map(ad).collect::<String>())
    };
    let flags: [&[&str]; 3] = [&["--file", &listing(12)], &["--max-ad-memory", "1MiB"], &[]];
    let _shards = [0, 1, 2].map(|index| layout.start(&top, index, flags[index]));
    let share = |pool: &Value| pool["leaves"][1]["cpus"].clone();
    let before = share(&top.live_with_cpus("big", 12));
    listing(600);
    let pool = top.pool_when("big", |pool| pool["error"].to_string().contains("--max-ad-memory"));
    assert_eq!([pool["state"].clone(), share(&pool)], [json!("stale"), before]);
}
