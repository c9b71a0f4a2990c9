//! `leaf --metrics-dir`, and the metrics of daemons.

use crate::flocking::ads;
use crate::support::{Scratch, Server, eventually, free_port, slot};

const HELD: &str = r#"[ Name = "HeldJobs"; Value = TotalHeldJobs; TargetType = "Scheduler"; ]"#;
const ALL_HELD: &str = r#"[ Name = "All held"; Value = TotalHeldJobs; Aggregate = "SUM"; TargetType = "Scheduler"; ]"#;

/// Waits until these are all the series that start so.
#[track_caller]
fn expect(server: &Server, start: &str, wanted: &[&str]) {
    eventually(|| {
        let (page, start) = (server.get("/metrics").1, format!("supercollector_{start}"));
        let found: Vec<_> = page.lines().filter_map(|line| line.strip_prefix(&start)).collect();
        (found == wanted).then_some(()).ok_or(found.join("\n"))
    });
}

#[test]
fn a_flocking_schedd_appears_once_at_every_tier() {
    let (top, files) = (Server::top(&[]), Scratch::new());
    let relay = Server::top(&["--upstream", &top.grpc]);
    files.write("held", [HELD, ALL_HELD].concat());
    let _leaves =
        ["chem", "gpu"].map(|pool| relay.leaf(pool, &["--file", &ads(pool), "--metrics-dir", &files.path("")]));
    let _without_definitions = relay.leaf("phys", &["--file", &ads("phys")]);
    let chem = r#"{name="submit-chem.lab.example",pool="chem"} 2"#;
    for server in [&top, &relay] {
        expect(server, "schedd_held_jobs", &[chem, r#"{name="submit-phys.lab.example",pool="phys"} 1"#]);
        expect(server, "custom_held_jobs", &[chem, r#"{name="submit-phys.lab.example",pool="chem"} 1"#]);
        expect(server, "custom_all_held", &[r#"{pool="chem"} 3"#]);
    }
}

#[cfg(unix)]
#[test]
fn hup_reloads_the_definitions_and_a_bad_file_leaves_the_old_ones() {
    let files = Scratch::new();
    let utf16: Vec<_> = format!("\u{feff}// Held\r\n{HELD}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (file, chem) = (files.write("own", utf16), ads("chem"));
    files.write("own.rpmnew", "nonsense");
    let start = ["leaf", "--pool", "a", "--file", &chem, "--metrics-dir", &files.path("")];
    let leaf = Server::start(&start);
    eventually(|| leaf.metric("supercollector_custom_held_jobs").ok_or("none yet"));

    files.write("own", format!("{ALL_HELD}\n[ Name = ; ]"));
    crate::support::run(&start).assert_refused(2, &format!("{file}, line 2: expected a value"));
    leaf.process.signal("HUP");
    leaf.await_log("line 2");
    expect(&leaf, "last_reload_successful", &[" 0"]);
    assert_eq!(leaf.metric("supercollector_custom_"), Some(3.0));

    files.write("own", ALL_HELD);
    leaf.process.signal("HUP");
    expect(&leaf, "custom_", &[r#"all_held{pool="a"} 3"#]);
    expect(&leaf, "last_reload_successful", &[" 1"]);
}

#[test]
fn text_from_ads_forges_no_series() {
    let (top, files, scratch) = (Server::top(&[]), Scratch::new(), Scratch::new());
    files.write("own", r#"[ Name = Note; Value = Note; Desc = Note; TargetType = "ANY" ]"#);
    let ads = scratch.write("ads", r#"[{"MyType": "Thing", "Name": "a\"}", "Note": "x\"} 1\nforged 2"}]"#);
    let _leaf = top.leaf("a", &["--file", &ads, "--metrics-dir", &files.path("")]);
    expect(&top, "custom_", &[r#"x_1_forged_2_info{name="a\"}",pool="a",value="x\"} 1\nforged 2"} 1"#]);
    assert_eq!(top.metric("forged"), None);
}

#[test]
fn names_that_a_leaf_withholds_are_in_no_metric_above_it() {
    let (top, files) = (Server::top(&[]), Scratch::new());
    let of_users = r#"[ Name = "RunningJobs"; TargetType = "Submitter" ] [ Name = "RemoteUser"; TargetType = "Machine" ]
        [ Name = "Cpus"; Aggregate = "sum"; AggregateGroup = RemoteUser; TargetType = "Machine" ]"#;
    files.write("own", [of_users, HELD, ALL_HELD].concat());
    let (chem, directory) = (ads("chem"), files.path(""));
    for (flag, sum) in [("--withhold-users", 6.0), ("--totals-only", 3.0)] {
        let (top, leaf) = (&top, top.leaf("a", &["--file", &chem, "--metrics-dir", &directory, flag]));
        eventually(|| top.metric("supercollector_custom_").filter(|found| *found == sum).ok_or(flag));
        assert_eq!([&leaf, top].map(|server| server.get("/metrics").1.contains("alice")), [true, false]);
    }
}

#[test]
fn the_aggregates_of_shards_are_joined() {
    let (top, files, scratch) = (Server::top(&[]), Scratch::new(), Scratch::new());
    let aggregate =
        |kind| format!(r#"[ Name = "{kind}"; Value = Cpus; Aggregate = "{kind}"; TargetType = "Machine" ]"#);
    files.write("own", ["avg", "max", "min", "sum"].map(aggregate).concat());
    let peers = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let shards = [0, 1].map(|index| {
        let (shard, all, directory) = (format!("{index}/2"), peers.join(","), files.path(""));
        top.leaf(
            "a",
            &["--shard", &shard, "--shard-peers", &all, "--listen", &peers[index], "--metrics-dir", &directory],
        )
    });
    let slots: String = (1..=9).map(|cpus| slot(&format!("m{cpus}"), &format!("Cpus = {cpus}"))).collect();
    shards[0].ask(&["advertise", &scratch.write("ads", slots)]).success();
    for server in [&top, &shards[1]] {
        expect(
            server,
            "custom_",
            &[r#"avg{pool="a"} 5"#, r#"max{pool="a"} 9"#, r#"min{pool="a"} 1"#, r#"sum{pool="a"} 45"#],
        );
    }
}
