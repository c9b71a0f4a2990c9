//! `advertise`, `simulate` and `demo`.

use std::io::Write;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{BINARY, Daemon, Scratch, Server, capture, eventually, http_get, slot};

#[test]
fn advertised_ads_count_until_they_are_invalidated() {
    let top = Server::top(&[]);
    let leaf = top.leaf("chem", &[]);
    let file = capture("pslots-25");
    let sent = leaf.json(&["advertise", &file]);
    assert_eq!(leaf.json(&["totals"])["total"]["cpus"], 60);
    assert_eq!(top.live_with_cpus("chem", 60)["total"]["jobs_idle"], 5);
    assert_eq!(leaf.json(&["advertise", "--invalidate", &file])["invalidated"], sent["updated"]);
    assert_eq!(top.live_with_cpus("chem", 0)["total"]["jobs_idle"], 0);
    top.ask(&["advertise", &file]).assert_refused(1, "not the gRPC address of a leaf");
}

#[test]
fn pushed_ads_expire_on_the_leafs_own_clock() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let leaf = top.leaf("chem", &["--ad-lifetime", "100ms"]);
    let ads = "MyType = \"Machine\"\nName = \"brief\"\nCpus = 1\nLastHeardFrom = 9999999999\n\n\
               MyType = \"Machine\"\nName = \"lasting\"\nCpus = 2\nLastHeardFrom = 1\nClassAdLifetime = 3600\n\n\
               Name = \"typeless\"\n\n";
    let outcome = leaf.ask(&["advertise", &scratch.write("ads", ads)]);
    assert!(outcome.stderr.contains("ads:12: skipped an ad: the ad has no MyType"), "{outcome:?}");
    assert_eq!(outcome.success(), "Ads: 2 updated, 1 skipped.\n");
    top.live_with_cpus("chem", 2);
}

#[test]
fn a_full_leaf_says_so() {
    let leaf = Server::start(&["leaf", "--pool", "chem", "--max-ads", "3"]);
    leaf.ask(&["advertise", &capture("pslots-25")]).assert_refused(1, "limit of 3 ads (--max-ads)");
}

#[test]
fn a_small_file_that_unpacks_past_a_limit_is_given_up_there() {
    let scratch = Scratch::new();
    // The reader would fail on the last bytes, if it went on that far.
    let packed = |head: &str, part: String, times: usize| {
        let pack = |text: &str| {
            let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
            packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).unwrap()
        };
        scratch.write("ads.gz", [pack(head), pack(&part).repeat(times), b"not gzip".into()].concat())
    };
    let machines: String = (0..1000).map(|number| slot(&number.to_string(), "Cpus = 1")).collect();
    for (head, part, times, cause) in [
        ("", machines, 100, "so the rest was not sent"),
        ("", slot("a", "Cpus = 1").repeat(1000), 100, "limit of 10 ads"),
        ("MyType = \"", "a".repeat(1 << 20), 70, "64 MiB without an ad"),
    ] {
        let leaf = Server::start(&["leaf", "--pool", "a", "--max-ads", "10"]);
        leaf.ask(&["advertise", &packed(head, part, times)]).assert_refused(1, cause);
    }
}

#[test]
fn a_simulated_pool_has_the_size_asked_for() {
    let leaf = Server::start(&["leaf", "--pool", "made-up"]);
    leaf.ask(&["simulate", "--machines", "40", "--slots", "170", "--rounds", "3", "--interval", "0s"]).success();
    let total = leaf.json(&["totals"])["total"].clone();
    assert_eq!(
        [&total["machines"], &total["slots"], &total["jobs_running"]],
        [&json!(40), &json!(170), &total["slots_claimed"]]
    );
}

fn start_demo(files: &[&str]) -> (Daemon, impl Fn(&str) -> Value + use<>) {
    let mut demo = Daemon::start(Command::new(BINARY).args(["demo", "--listen", ":0", "--http", ":0"]).args(files));
    let http = demo.logged_after("Metrics  http://").replace("/metrics", "");
    (demo, move |by| serde_json::from_str(&http_get(&http, &format!("/api/v1/totals?by={by}")).unwrap().1).unwrap())
}

#[test]
fn the_demo_runs_five_changing_pools() {
    let (mut demo, totals) = start_demo(&[]);
    assert!(demo.log().starts_with("Five simulated pools."));
    let first = totals("pool");
    assert_eq!(
        [&first["complete"], &first["total"]["machines"], &first["total"]["slots"]],
        [&json!(true), &json!(1900), &json!(10_000)]
    );
    let sizes = first["rows"].as_array().unwrap().iter().map(|row| (row["machines"].as_u64(), row["slots"].as_u64()));
    assert_eq!((sizes.len(), sizes.max()), (5, Some((Some(630), Some(3300)))));
    let windows = &totals("os")["rows"][1];
    assert!(windows["by"]["os"] == "WINDOWS" && windows["machines"].as_u64() > Some(1900 / 2));
    eventually(|| {
        (totals("")["total"]["cpus_claimed"] != first["total"]["cpus_claimed"]).then_some(()).ok_or("no change")
    });
    crate::report::the_demo_has_a_year_of_users_and_flocking(&demo.logged_after("gRPC     "));
}

#[test]
fn the_demo_makes_a_pool_of_each_file() {
    let (_demo, totals) = start_demo(&[&capture("pslots-25"), &capture("static-23")]);
    let row = &totals("pool")["rows"][1];
    assert_eq!([&row["by"]["pool"], &row["cpus"]], [&json!("static-23"), &json!(18)]);
}

#[test]
fn grpc_senders_take_turns_under_a_small_cap() {
    let leaf = Server::start(&["leaf", "--pool", "a", "--max-connections", "4"]);
    let play = |seed: u8| {
        leaf.ask(&["simulate", "--machines", "2", "--rounds", "2", "--interval", "4s", "--seed", &seed.to_string()])
            .success()
    };
    std::thread::scope(|scope| (0..6).for_each(|seed| drop(scope.spawn(move || play(seed)))));
    assert_eq!(leaf.json(&["totals"])["total"]["machines"], 12);
    assert!(leaf.metric("supercollector_connection_evictions_total") > Some(0.0));
}

#[test]
fn senders_that_are_never_quiet_make_room_for_a_question() {
    let leaf = Server::start(&["leaf", "--pool", "a", "--max-connections", "4"]);
    let play = ["simulate", "--machines", "1", "--interval", "100ms", "--server", &leaf.grpc, "--seed"];
    let _senders = ["1", "2", "3"].map(|seed| Daemon::start(Command::new(BINARY).args(play).arg(seed)));
    leaf.pool_when("a", |pool| pool["total"]["machines"] == 3);
    assert_eq!(leaf.json(&["totals", "--timeout", "2m"])["total"]["machines"], 3);
}
