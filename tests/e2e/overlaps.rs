//! Hardware that several pools have counts once across them, and each pool's own row stays as it is.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, eventually, pick, slot};

const SIZE: [&str; 3] = ["machines", "cpus", "cpus_claimed"];

fn startd(host: &str, address: &str, rest: &str) -> String {
    slot(host, &format!("MyAddress = \"<{address}>\"; Memory = 4096; Requirements = true; {rest}"))
}

fn claimed(user: &str, cpus: u64) -> String {
    format!("State = \"Claimed\"; RemoteUser = \"{user}\"; Cpus = {cpus}")
}

fn fit(top: &Server, cpus: &str) -> Value {
    let (scratch, job) = (Scratch::new(), format!("RequestCpus = {cpus}\nRequirements = TARGET.Cpus >= RequestCpus\n"));
    top.json(&["fit", "--job-ad", &scratch.write("job", job)])
}

/// The first answer after all of these pools are live, which must be complete.
#[track_caller]
fn size_of(top: &Server, pools: &[&str], flags: &[&str]) -> Value {
    pools.iter().for_each(|pool| drop(top.pool_in(pool, "live")));
    let answer = top.json(&[&["totals"], flags].concat());
    assert_eq!(answer["complete"], true, "{answer}");
    pick(&answer["total"], &SIZE)
}

/// Some figures of each row of a report, once that has several seconds.
fn booked(top: &Server, flags: &[&str], figures: &[&str]) -> Value {
    eventually(|| {
        let answer = top.json(&[&["report", "--since", "1h"], flags].concat());
        let seconds = 3600.0 * answer["total"]["capacity_core_hours"].as_f64().unwrap_or_default();
        (seconds > 600.0).then(|| answer.clone()).ok_or(answer)
    })["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| {
            (row["by"].as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned(), pick(row, figures))
        })
        .collect()
}

#[test]
fn a_pool_under_two_names_counts_once_in_every_answer() {
    let top = Server::top(&[]);
    let relay = Server::top(&["--upstream", &top.grpc]);
    let file = capture("rich-25");
    let _leaves = [top.leaf("a", &["--file", &file]), relay.leaf("b", &["--file", &file])];
    size_of(&top, &["a", "b"], &[]);
    let questions: [&[&str]; 7] = [
        &["totals"],
        &["totals", "--by", "os"],
        &["totals", "--by", "user"],
        &["totals", "--by", "group"],
        &["totals", "--by", "State", "--constraint", "Cpus > 1"],
        &["totals", "--sum", "Memory"],
        &["totals", "--type", "schedd", "--sum", "TotalRunningJobs"],
    ];
    // That figure is unknown in any sum of pools.
    let figures =
        |answer: &Value| answer.to_string().replace("\"jobs_idle_visiting\":0", "\"jobs_idle_visiting\":null");
    for question in questions {
        let (both, alone) = (top.json(question), top.json(&[question, &["--pool", "b"]].concat()));
        assert_eq!(both["complete"], true, "{both}");
        assert_eq!(figures(&both["total"]), figures(&alone["total"]), "{question:?}");
        assert_eq!(figures(&both["rows"]), figures(&alone["rows"]), "{question:?}");
    }
    let own = size_of(&top, &[], &["--pool", "a"]);
    assert_eq!(top.rows(&["totals", "--by", "pool"], &SIZE), json!({"a": own, "b": own}));
    assert_eq!(size_of(&top, &[], &["--by", "pool"]), own);
    assert_eq!(
        size_of(&top, &[], &["--constraint", "SupercollectorPool == \"b\""]),
        size_of(&top, &[], &["--pool", "b", "--constraint", "true"])
    );
    let everything = size_of(&top, &[], &["--constraint", "true"]);
    assert_eq!(size_of(&top, &[], &["--constraint", "SupercollectorPool == \"b\" || Cpus > 1000"]), everything);
    assert_eq!(top.rows(&["totals", "--by", "SupercollectorPool"], &SIZE), json!({"a": everything, "b": everything}));
    assert_eq!(top.metric("supercollector_overall_cpus"), own[1].as_f64());
    top.sample_when("", |sample| pick(sample, &SIZE) == own);

    let hours = |row: &Value| row[0].as_f64().unwrap();
    let by_pool = booked(&top, &["--by", "pool"], &["core_hours"]);
    let report = top.json(&["report", "--since", "1h", "--by", "user"]);
    let later = booked(&top, &["--by", "pool"], &["core_hours"]);
    let total = report["total"]["core_hours"].as_f64().unwrap();
    assert!(
        hours(&by_pool["b"]) > 0.0 && total >= hours(&by_pool["a"]) && total < 1.4 * hours(&later["a"]),
        "{report} {later}"
    );
    let of_users: f64 = report["rows"].as_array().unwrap().iter().map(|row| row["core_hours"].as_f64().unwrap()).sum();
    assert!((of_users - total).abs() < 1e-4, "{report}");
    assert_eq!(report["total"]["peak_cpus"], own[2]);
}

#[test]
fn only_the_startds_that_two_pools_share_count_once_and_a_restart_changes_nothing() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let shared = startd("node001", "10.0.0.1:9618?sock=startd_1_aa", &claimed("ann", 8));
    let namesakes = ["10.0.0.2:9618?sock=startd_2_aa", "10.0.0.2:9618?sock=startd_2_bb"]
        .map(|address| startd("node002", address, "State = \"Unclaimed\"; Cpus = 4"));
    let [a, b] = [0, 1]
        .map(|at| scratch.write(&at.to_string(), [&*shared, &namesakes[at], &slot("node003", "Cpus = 1")].concat()));
    let _first = top.leaf("a", &["--file", &a]);
    let second = top.leaf("b", &["--file", &b, "--withhold-users"]);
    assert_eq!(size_of(&top, &["a", "b"], &[]), json!([5, 18, 8]));
    assert_eq!(top.rows(&["totals", "--by", "user"], &["cpus_claimed"]), json!({"ann": [8]}));

    drop(second);
    let _second = top.leaf("b", &["--file", &b, "--totals-only"]);
    let _third = top.leaf("c", &["--file", &scratch.write("c", &shared)]);
    assert_eq!(size_of(&top, &["b", "c"], &[]), json!([5, 18, 8]));
    assert_eq!(size_of(&top, &[], &["--pool", "b", "--pool", "c"]), json!([3, 13, 8]));

    // The startd leaves the pool in which it counted.
    scratch.write("0", &namesakes[0]);
    top.live_with_cpus("a", 4);
    assert_eq!(size_of(&top, &[], &[]), json!([4, 17, 8]));
}

#[test]
fn a_pilot_counts_as_its_host_while_that_is_busy_and_its_hours_are_apart() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let host = |name: &str, rest: &str| startd(name, "192.0.2.1:9618?sock=startd_1_aa", rest);
    let pilot = |name: &str| {
        let rest = format!("IS_GLIDEIN = true; {}", claimed("bob", 24));
        startd(name, "192.0.2.1:40001", &rest).replace("slot1@", "slot1@glidein_7@")
    };
    let busy = claimed("pilots", 32);
    let site = scratch.write("site", host("n1.site.example", &busy) + &host("node001", &busy));
    let overlay = scratch.write("overlay", pilot("n1.site.example") + &pilot("node001"));
    let _leaves = [top.leaf("site", &["--file", &site]), top.leaf("overlay", &["--file", &overlay])];
    assert_eq!(size_of(&top, &["site", "overlay"], &[]), json!([3, 88, 88]));
    assert_eq!(size_of(&top, &[], &["--constraint", "Cpus > 0"]), json!([3, 88, 88]));
    assert_eq!(top.rows(&["totals", "--by", "pool"], &["cpus"]), json!({"site": [64], "overlay": [48]}));
    assert_eq!(top.rows(&["totals", "--by", "user"], &["cpus_claimed"]), json!({"pilots": [64], "bob": [48]}));
    assert_eq!(fit(&top, "8")["total"]["when_empty"], 3);

    let rows = booked(&top, &["--by", "user"], &["core_hours", "pilot_core_hours"]);
    let [own, in_pilots] = [0, 1].map(|at| rows["bob"][at].as_f64().unwrap());
    assert!(in_pilots > 0.0 && in_pilots <= own && rows["pilots"][1] == 0.0, "{rows}");

    scratch.write("site", host("n1.site.example", "State = \"Unclaimed\"; Cpus = 33"));
    top.live_with_cpus("site", 33);
    assert_eq!(size_of(&top, &[], &[]), json!([3, 81, 48]));
}

#[test]
fn room_that_two_pools_show_is_there_once() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let file = scratch.write("ads", startd("n1", "10.0.0.1:9618?sock=startd_1_aa", "State = \"Unclaimed\"; Cpus = 4"));
    let _leaves = ["a", "b"].map(|pool| top.leaf(pool, &["--file", &file]));
    size_of(&top, &["a", "b"], &[]);
    let answer = fit(&top, "4");
    let rooms = [&answer["total"], &answer["rows"][0], &answer["rows"][1]].map(|row| pick(row, &["now", "when_empty"]));
    assert_eq!((&answer["complete"], json!(rooms)), (&json!(true), json!([[1, 1], [1, 1], [1, 1]])));
}

#[test]
fn slurms_nodes_are_known_by_their_start_times_and_its_jobs_count_once() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let node = |name: &str, state: &str, time: &str| {
        format!(
            "NodeName={name} CPUAlloc=0 CPUTot=8 RealMemory=900 State={state} Partitions=p BootTime={time} SlurmdStartTime={time}\n"
        )
    };
    let cluster =
        |time| node("n1", "IDLE", time) + &node("n2", "DOWN", "None") + &node("n3.cloud.example", "IDLE", time);
    let (queue, time) = ("\nJOBID|STATE|CPUS|PARTITION|REASON\n1|PENDING|4|p|Priority\n", "2026-12-01T08:00:00");
    let listings = [
        ("a", cluster(time)),
        ("b", cluster(time) + &node("n4", "IDLE", time)),
        ("other", cluster("2026-12-01T08:00:01")),
    ];
    let _leaves = listings.map(|(pool, nodes)| top.leaf(pool, &["--file", &scratch.write(pool, nodes + queue)]));
    assert_eq!(size_of(&top, &["a", "b", "other"], &[]), json!([5, 40, 0]));
    assert_eq!(
        pick(&top.json(&["totals"])["total"], &["cpus_unavailable", "jobs_idle", "cpus_pending"]),
        json!([16, 2, 8])
    );
}

#[cfg(unix)]
#[test]
fn until_an_overlap_is_settled_no_total_across_pools_is_complete() {
    let (top, file) = (Server::top(&[]), capture("pslots-25"));
    let frozen = top.leaf("a", &["--file", &file]);
    top.pool_in("a", "live");
    frozen.process.signal("STOP");
    let _other = top.leaf("b", &["--file", &file]);
    top.pool_in("b", "live");
    let answer = top.json(&["totals"]);
    assert!(answer["complete"] == false && answer.to_string().contains("may count twice"), "{answer}");
    let own = size_of(&top, &[], &["--pool", "b"]);
    frozen.process.signal("CONT");
    eventually(|| Some(top.json(&["totals"])).filter(|answer| answer["complete"] == true).ok_or("not settled"));
    assert_eq!(size_of(&top, &[], &[]), own);
}
