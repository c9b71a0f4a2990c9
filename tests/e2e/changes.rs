//! `changes`.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, free_port, pick, slot};

fn listed(top: &Server, flags: &[&str]) -> Vec<Value> {
    let changes = top.json(&[&["changes"], flags].concat())["changes"].take();
    changes.as_array().unwrap().iter().map(|change| pick(change, &["pool", "kind", "name", "detail"])).collect()
}

/// Waits for the newest changes to be these, in any order, and for there to be `count` in all.
#[track_caller]
fn expect(top: &Server, count: usize, newest: &[[&str; 4]]) {
    eventually(|| {
        let all = listed(top, &[]);
        let is_there = |wanted| all.iter().take(newest.len()).any(|change| *change == json!(wanted));
        (all.len() == count && newest.iter().all(is_there)).then_some(()).ok_or(json!(all).to_string())
    });
}

fn schedd(start: u32) -> String {
    format!("MyType = \"Scheduler\"\nName = \"s\"\nCollectorHost = \"cm\"\nDaemonStartTime = {start}\n\n")
}

fn submitter(tag: &str) -> String {
    format!("MyType = \"Submitter\"\nName = \"u\"\nScheddName = \"s\"\nSubmitterTag = \"{tag}\"\n\n")
}

#[test]
fn each_change_is_named_once_through_replicas_relays_and_restarts() {
    let (scratch, address) = (Scratch::new(), format!("127.0.0.1:{}", free_port()));
    let start_top = || Server::top(&["--listen", &address, "--state-dir", &scratch.path("state")]);
    let (top, relay) = (start_top(), Server::top(&["--upstream", &address]));
    let write = |machines: &[(&str, &str)]| {
        scratch.write("ads", machines.iter().map(|(name, rest)| slot(name, rest)).collect::<String>())
    };
    let file = write(&[("a", "Cpus = 1"), ("b", "Cpus = 2"), ("c", "Cpus = 4")]);
    let start_leaf = || relay.leaf("p", &["--file", &file, "--upstream", &address]);
    let [first, second] = [start_leaf(), start_leaf()];
    for leaf in [&first, &second] {
        leaf.live_with_cpus("p", 7);
    }

    let drained = ("b", "Cpus = 2; State = \"Drained\"; DrainReason = \"disk\"");
    write(&[drained, ("c", "Cpus = 8"), ("d", "Cpus = 1; Memory = 64")]);
    let changes = [
        ["p", "machine_gone", "a", "1 core"],
        ["p", "machine_drained", "b", "disk"],
        ["p", "capacity_changed", "c", "from 4 cores to 8 cores"],
        ["p", "machine_new", "d", "1 core, 64 MiB"],
    ];
    expect(&top, 4, &changes);

    expect(&relay, 4, &changes);
    top.pool_when("p", |pool| pool["leaves"].as_array().unwrap().iter().all(|leaf| leaf["cpus"] == 11));
    drop((top, first));
    write(&[("a", "Cpus = 1"), drained, ("c", "Cpus = 8; Absent = true"), ("d", "Cpus = 1; Memory = 64")]);
    let changes = [["p", "machine_back", "a", "it was gone"], ["p", "machine_unavailable", "c", "it is absent"]];
    expect(&relay, 6, &changes);
    let (top, _third) = (start_top(), start_leaf());
    expect(&top, 6, &changes);
    top.pool_when("p", |pool| pool["leaves"].as_array().unwrap().iter().filter(|leaf| leaf["cpus"] == 4).count() == 2);
    drop(second);
    write(&[("a", "Cpus = 1"), drained, ("c", "Cpus = 8; Absent = true")]);
    expect(&top, 7, &[["p", "machine_gone", "d", "1 core, 64 MiB"]]);

    assert_eq!(listed(&top, &["--kind", "machine_gone", "--name", "A"]), [json!(["p", "machine_gone", "a", "1 core"])]);
    assert_eq!(pick(&top.json(&["changes", "--limit", "2"]), &["omitted", "complete"]), json!([5, false]));
    assert!(top.get("/api/v1/changes?since=12h").1.contains("the leaf has started within this period"));
    eventually(|| {
        (top.ask(&["changes", "--since", "0s", "--strict"]).code == Some(0)).then_some(()).ok_or("incomplete")
    });
    top.ask(&["changes", "--kind", "machine_gon"]).assert_refused(2, "did you mean machine_gone?");
}

#[test]
fn a_flocking_schedd_restarts_once_and_in_its_home() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let write = |pool, start| scratch.write(pool, schedd(start) + &submitter(if pool == "home" { "" } else { pool }));
    let _leaves =
        ["away", "home"].map(|pool| (top.leaf(pool, &["--file", &write(pool, 0)]), top.pool_in(pool, "live")));
    for pool in ["away", "home"] {
        write(pool, 60);
        expect(&top, 1, &[[pool, "daemon_restarted", "s", "the schedd started at 1970-01-01T00:01:00Z"]]);
    }
}

#[test]
fn a_pool_that_turns_stale_and_comes_back_is_named_and_a_reticent_one_is_noted() {
    let (top, scratch) = (Server::top(&["--stale-after", "3s"]), Scratch::new());
    let file = scratch.write("ads", slot("a", "Cpus = 1"));
    let leaf = top.leaf("p", &["--file", &file]);
    top.pool_in("p", "live");
    drop(leaf);
    expect(&top, 1, &[["p", "pool_state", "p", "stale: its leaf has disconnected"]]);
    let _leaf = top.leaf("p", &["--file", &file, "--totals-only"]);
    expect(&top, 2, &[["p", "pool_state", "p", "live again, after being stale"]]);
    assert!(top.ask(&["changes"]).success().contains("shares only its totals"));
}

#[test]
fn slurm_gives_its_reasons_and_pilots_are_counted() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let node = |name, state| {
        format!(
            "NodeName={name} CPUAlloc=0 CPUTot=4 RealMemory=9 AllocMem=0 State={state} Partitions=p\n   Reason=fan {name}\n\n"
        )
    };
    let pilots = |first: u32| -> String {
        let ad = |number| format!("MyType = \"Machine\"\nName = \"slot1@glidein_1@h{number}\"\nCpus = 1\n\n");
        (first..first + 1000).map(ad).collect()
    };
    let files = [scratch.write("nodes", node("a", "IDLE") + &node("b", "IDLE")), scratch.write("pilots", pilots(0))];
    let _leaf = top.leaf("p", &["--file", &files[0], "--file", &files[1]]);
    top.live_with_cpus("p", 1008);
    scratch.write("nodes", node("a", "IDLE+DRAIN") + &node("b", "DOWN"));
    expect(&top, 2, &[["p", "machine_drained", "a", "fan a"], ["p", "machine_unavailable", "b", "fan b"]]);
    scratch.write("pilots", pilots(900));
    expect(&top, 4, &[]);
    let counts = top.csv(&["changes", "--name", "(pilots)"]);
    assert_eq!(counts.iter().map(|row| &row["count"]).collect::<Vec<_>>(), ["900", "900"]);
}
