//! Questions that go down to the leaves.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, eventually, slot};

/// A supercollector, and a live leaf for each pool and scenario.
fn federation<const N: usize>(pools: [(&str, &str); N]) -> (Server, [Server; N]) {
    let top = Server::top(&[]);
    let leaves = pools.map(|(pool, scenario)| top.leaf(pool, &["--file", &capture(scenario)]));
    for (pool, _) in pools {
        top.pool_in(pool, "live");
    }
    (top, leaves)
}

fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[cfg(unix)]
#[test]
fn the_examples_in_the_docs_print_what_they_show() {
    use std::process::Command;

    use crate::support::examples::{Example, check_page};
    use crate::support::{BINARY, Outcome};

    let (top, _leaves) = federation([("chem", "pslots-25"), ("physics", "rich-25")]);
    check_page("docs/queries.md", |example| {
        let (Example::Script(command) | Example::Shown { command, .. }) = example;
        let script = format!("exec 2>&1; supercollector() {{ '{BINARY}' \"$@\"; }}; {command}");
        Outcome::of(Command::new("sh").args(["-c", &script]).env("SUPERCOLLECTOR_SERVER", &top.grpc)).stdout
    });
}

#[test]
fn status_merges_pools_in_order_and_the_route_agrees() {
    let (top, _leaves) = federation([("a", "pslots-25"), ("b", "static-23")]);
    let sorted = top.json(&["status", "--attr", "Cpus", "--sort", "-Cpus"]);
    let cpus: Vec<u64> = serde_json::from_value(column(&sorted["ads"], "/attributes/Cpus")).unwrap();
    assert!(cpus.len() == 11 + 9 && cpus.iter().rev().is_sorted() && sorted["complete"] == true, "{cpus:?}");
    let routed: Value = serde_json::from_str(&top.get("/api/v1/status?attr=Cpus&sort=-Cpus&limit=5").1).unwrap();
    assert_eq!(routed["ads"].as_array().unwrap()[..], sorted["ads"].as_array().unwrap()[..5]);

    let whole = top.json(&["status", "--type", "schedd", "--pool", "b"]);
    assert_eq!(
        [column(&whole["ads"], "/pool"), column(&whole["ads"], "/attributes/TotalIdleJobs")],
        [json!(["b"]), json!([3])]
    );
    assert_eq!(top.json(&["status", "--constraint", "false"])["ads"], json!([]));
    assert_eq!(top.get("/api/v1/status?constraint=1%2B").0, 400);
}

#[test]
fn a_long_listing_reads_back_as_the_same_pool() {
    let ((top, _leaves), scratch) = (federation([("a", "rich-25")]), Scratch::new());
    let _copy =
        top.leaf("copy", &["--file", &scratch.write("ads", top.ask(&["status", "--type", "any", "--long"]).success())]);
    top.pool_in("copy", "live");
    let ads = |pool| column(&top.json(&["status", "--type", "any", "--pool", pool])["ads"], "/attributes");
    assert_eq!(ads("copy"), ads("a"));
}

#[test]
fn a_constrained_total_counts_what_matching_slots_hold() {
    let (top, _leaves) = federation([("a", "backfill-25"), ("b", "absent-offline-25")]);
    let standing = top.json(&["totals"])["total"].clone();
    let all = top.json(&["totals", "--constraint", "true", "--by", "SlotType"]);
    for name in ["machines", "machines_unavailable", "slots", "cpus", "cpus_claimed", "cpus_free", "cpus_unavailable"] {
        assert_eq!(all["total"][name], standing[name], "{name}");
    }
    assert_eq!(column(&all["rows"], "/by/SlotType"), json!(["Dynamic", "Partitionable", "Static"]));
    assert_eq!([&column(&all["rows"], "/machines"), &all["total"]["jobs_idle"]], [&json!([4, 5, 1]), &Value::Null]);
    let by_host = top.json(&[
        "totals",
        "--pool",
        "a",
        "--constraint",
        "State == \"claimed\"",
        "--by",
        "substr(Machine, 0, 2),pool",
    ]);
    assert_eq!(column(&by_host["rows"], "/cpus"), json!([6, 4]));
}

#[test]
fn a_leaf_labels_filters_and_withholds_as_told() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let file = capture("pslots-25");
    let _labelled = top.leaf("a", &["--file", &file, "--group-by", "size=TotalSlotCpus >= 16 ? \"big\" : \"small\""]);
    let private = top.leaf("b", &["--file", &scratch.namesake_of("pslots-25"), "--totals-only"]);
    let choosy = top.leaf("c", &["--keep", "Cpus > 1"]);
    for (ads, cpus) in
        [(slot("x", "Cpus = 2") + &slot("y", "Cpus = 4") + &slot("z", "Memory = 1"), 6), (slot("y", "Cpus = 1"), 2)]
    {
        choosy.ask(&["advertise", &scratch.write("ads", ads)]).success();
        assert_eq!(top.live_with_cpus("c", cpus)["total"]["memory_mib"], 0);
    }
    top.pool_in("a", "live");
    top.pool_in("b", "live");
    assert_eq!(column(&top.json(&["totals", "--by", "size"])["rows"], "/cpus"), json!([48, 12, 62]));
    let scanned = top.json(&["totals", "--by", "size", "--pool", "a", "--constraint", "true"]);
    assert_eq!(column(&scanned["rows"], "/cpus"), json!([48, 12]));
    assert_eq!(top.metric("supercollector_cpus{pool=\"a\",arch=\"X86_64\",os=\"LINUX\",size=\"big\""), Some(48.0));

    for question in [&["status"][..], &["check"], &["totals", "--by", "Name"]] {
        let answer = top.json(&[question, &["--pool", "b"]].concat());
        assert!(answer["complete"] == false && answer["pools"][0]["error"] == "it shares only its totals", "{answer}");
        assert!(
            !answer.to_string().contains("lab.example") && private.json(question).to_string().contains("lab.example")
        );
    }
}

#[test]
fn pools_rank_by_room_for_a_group() {
    let (top, scratch) = (Server::top(&["--expect-pool", "absent"]), Scratch::new());
    let _leaves = [("crowded", 7, "cms", 164), ("quiet", 5, "cms", 0), ("others", 6, "atlas", 900)].map(
        |(pool, free, group, idle)| {
            let waiting = format!("MyType = \"Submitter\"\nName = \"{group}.user@x\"\nIdleJobs = {idle}\n\n");
            let leaf = top.leaf(
                pool,
                &[
                    "--file",
                    &scratch.write(pool, slot("x", &format!("State = \"Unclaimed\"; Cpus = {free}")) + &waiting),
                ],
            );
            top.pool_in(pool, "live");
            leaf
        },
    );
    let order = |flags: &[&str]| column(&top.json(&[&["pools"], flags].concat())["pools"], "/name");
    assert_eq!(order(&["--rank", "--group", "CMS"]), json!(["others", "quiet", "crowded", "absent"]));
    assert_eq!(order(&["--rank"]), json!(["quiet", "crowded", "others", "absent"]));
    assert_eq!(order(&["--rank", "cpusfree"]), json!(["crowded", "others", "quiet", "absent"]));
    assert_eq!(order(&["--rank=-JobsIdle", "--group", "atlas"])[2], "others");
    top.ask(&["pools", "--rank", "FreeCpus"]).assert_refused(2, "no attribute FreeCpus");
}

#[test]
fn check_finds_what_the_captures_were_built_with() {
    let (top, _leaves) = federation([
        ("gpus", "gpus-25"),
        ("mixed", "mixed-layouts-23"),
        ("backfill", "backfill-25"),
        ("static", "static-23"),
        ("glideins", "glideins-23"),
    ]);
    let findings = &top.json(&["check", "--type", "Machine"])["findings"];
    assert_eq!(
        [column(findings, "/pool"), column(findings, "/values/InNoSlot")],
        [json!(["mixed", "mixed"]), json!([6, 12288])]
    );
}

#[test]
fn check_applies_rules_and_sees_changes_and_double_counting() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let (a, b) = (top.leaf("a", &[]), top.leaf("b", &[]));
    let send = |leaf: &Server, ads: String| leaf.ask(&["advertise", &scratch.write("ads", ads)]).success();
    let node = |name, address, memory: u64, per_core: &str, cpus: &str| {
        slot(
            name,
            &format!(
                "MyAddress = \"<{address}>\"; Memory = {memory}; TotalMemory = {memory}; MemoryPerCore = {per_core}; Cpus = {cpus}; TotalCpus = {cpus}"
            ),
        )
    };
    send(
        &a,
        node("good", "1:1", 192_510, "7130", "27.0")
            + &node("odd", "2:1", 195_384, "6978", "28.0")
            + &node("silent", "3:1", 1, "undefined", "1"),
    );
    send(&a, node("odd", "2:1", 172_032, "6978", "28.0").repeat(2));
    send(&b, node("good", "1:1?noUDP", 192_510, "7130", "27.0") + &node("odd", "9:1", 2, "1", "2"));
    top.live_with_cpus("a", 56);
    top.live_with_cpus("b", 29);

    let report = top.json(&["check", "--rule", "TotalMemory == MemoryPerCore * TotalCpus"]);
    let findings = &report["findings"];
    assert_eq!(column(findings, "/kind"), json!(["counted_twice", "capacity_changed", "rule_failed"]));
    assert_eq!(
        [column(findings, "/machine"), column(&report["undefined"], "/machine")],
        [json!(["good", "odd", "odd"]), json!(["silent"])]
    );
    assert_eq!(findings[1]["values"], json!({"From": 195_384, "To": 172_032}));
    assert!(findings[1]["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert_eq!(findings[2]["values"], json!({"TotalMemory": 172_032, "MemoryPerCore": 6978, "TotalCpus": 28.0}));
}

#[test]
fn a_runaway_expression_is_named_and_leaves_the_leaf_working() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let ads: String = (0..30).map(|number| slot(&format!("n{number}"), "Cpus = 1; Loop = Loop + 1")).collect();
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads)]);
    top.pool_in("a", "live");
    let looped = top.ask(&["status", "--attr", "Loop", "--limit", "40"]);
    assert!(
        looped.stdout.contains("error") && looped.stderr.contains("30 times, since an attribute refers to itself"),
        "{looped:?}"
    );
    let explosive =
        top.json(&["status", "--deadline", "2m", "--constraint", r#"regexp("((a{100}){100}){100}", Name)"#]);
    assert!(explosive["pools"][0]["error"].as_str().unwrap().starts_with("gave up, since a regular expression"));
    assert_eq!(top.json(&["totals", "--constraint", "true", "--strict"])["total"]["cpus"], 30);
}

#[cfg(unix)]
#[test]
fn a_frozen_leaf_is_named_and_the_others_answer() {
    let (top, leaves) = federation([("a", "static-23"), ("b", "static-23"), ("c", "static-23")]);
    leaves[1].process.signal("STOP");
    let totals = top.json(&["totals", "--constraint", "true", "--deadline", "3s"]);
    assert_eq!(
        [&totals["total"]["cpus"], &totals["complete"], &column(&totals["pools"], "/answered")],
        [&json!(36), &json!(false), &json!([true, false, true])]
    );
    let listing = top.ask(&["status", "--strict", "--deadline", "3s"]);
    assert!(listing.stderr.contains("b did not answer: no reply within the deadline of 3s"), "{listing:?}");
    assert_eq!((listing.code, listing.stdout.lines().count()), (Some(3), 1 + 18));
    leaves[1].process.signal("CONT");
    eventually(|| Some(top.ask(&["status", "--strict"])).filter(|outcome| outcome.code != Some(0)).map_or(Ok(()), Err));
}

#[test]
fn a_question_that_is_dropped_gives_back_its_turn_at_the_leaf() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    // Hours of work, were it done to the end: each ad takes a great many steps, short of the limit.
    let work: String = (1..=15).map(|level| format!("; N{level} = N{0} + N{0}", level - 1)).collect();
    let ads: String = (0..3000).map(|number| slot(&format!("n{number}"), &format!("Cpus = 1; N0 = 1{work}"))).collect();
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads), "--interval", "1h"]);
    top.pool_in("a", "live");
    for _ in 0..40 {
        assert!(top.get("/api/v1/totals?constraint=N15&deadline=20ms").1.contains("\"complete\":false"));
    }
    eventually(|| {
        Some(top.json(&["totals", "--constraint", "N0"]))
            .filter(|totals| totals["total"]["cpus"] != 3000)
            .map_or(Ok(()), Err)
    });
}
