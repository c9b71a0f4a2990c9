//! Hours over time: through outages and relays, for people and programs, and from a CondorView server.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, free_port, pick, run, slot};

fn used(user: &str, cpus: u64) -> String {
    let busy = slot("a", &format!("State = \"Claimed\"; Cpus = {cpus}; Memory = 2048; RemoteUser = \"{user}\""));
    busy + &slot("b", &format!("State = \"Unclaimed\"; Cpus = {}", 20 - cpus))
}

fn peaks_when(top: &Server, expected: &Value) {
    eventually(|| {
        let peaks = top.rows(&["report", "--since", "1h", "--by", "user"], &["peak_cpus"]);
        (peaks == *expected).then_some(()).ok_or(peaks)
    });
}

#[test]
fn what_was_used_while_a_supercollector_was_down_is_booked_once_and_a_user_can_be_forgotten() {
    let (scratch, address) = (Scratch::new(), format!("127.0.0.1:{}", free_port()));
    let start = || Server::top(&["--listen", &address, "--state-dir", &scratch.path("state")]);
    let (top, relay) = (start(), Server::top(&["--upstream", &address]));
    let _leaves = [(); 2].map(|()| relay.leaf("a", &["--file", &scratch.write("ads", used("ann.private", 4))]));
    peaks_when(&top, &json!({"ann.private": [4]}));
    drop(top);
    for (user, cpus) in [("bob", 12), ("carol", 2)] {
        scratch.write("ads", used(user, cpus));
        eventually(|| relay.rows(&["report", "--since", "1h", "--by", "user"], &[]).get(user).map(drop).ok_or(user));
    }
    let top = start();
    peaks_when(&top, &json!({"ann.private": [4], "bob": [12], "carol": [2]}));

    let report = top.json(&["report", "--since", "1h", "--by", "user"]);
    let number = |row: &Value, name: &str| row[name].as_f64().unwrap();
    let of_rows: f64 = report["rows"].as_array().unwrap().iter().map(|row| number(row, "core_hours")).sum();
    let total = &report["total"];
    assert!((of_rows - number(total, "core_hours")).abs() < 1e-5, "{report}");
    // There were 20 cores and 2 GiB in use at all times, and the period is an hour.
    let hours = [number(total, "capacity_core_hours") / 20.0, number(total, "memory_gib_hours") / 2.0];
    assert!(hours.iter().all(|hours| (hours - number(total, "coverage")).abs() < 1e-5), "{report}");
    assert_eq!(json!([report["complete"], total["peak_cpus"]]), json!([false, 12]));
    top.ask(&["report", "--since", "1h", "--strict"]).assert_refused(3, "incomplete");
    eventually(|| top.metric("supercollector_group_cpu_seconds_total{").filter(|&sum| sum > 0.0).ok_or("no counter"));

    top.ask(&["forget-user", "ann"]).assert_refused(1, "no hours are kept under the name");
    top.ask(&["forget-user", "ann.private"]).success();
    peaks_when(&top, &json!({"removed": [4], "bob": [12], "carol": [2]}));
    for file in std::fs::read_dir(scratch.path("state")).unwrap() {
        assert_eq!(memchr::memmem::find(&std::fs::read(file.unwrap().path()).unwrap(), b"ann.private"), None);
    }
}

#[test]
fn mistakes_in_a_report_are_named() {
    let top = Server::top(&[]);
    for (flags, code, advice) in [
        ("--month 2026-13", 2, "like 2026-11"),
        ("--month 9000-01", 2, "has not begun"),
        ("--time-zone Mars/Olympus", 2, "no time zone"),
        ("--step fortnight", 2, "day, week, month"),
        ("--by usr", 2, "did you mean user?"),
        ("--by user,os", 2, "combine either only with pool"),
        ("--since 1h --until 2h", 2, "since is after until"),
        ("--pool nowhere", 1, "no pool named"),
    ] {
        top.ask(&["report"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>()).assert_refused(code, advice);
    }
    let empty: Value = serde_json::from_str(&top.get("/api/v1/report?month=last&time_zone=Asia/Tokyo").1).unwrap();
    assert_eq!(pick(&empty["total"], &["core_hours", "peak_cpus", "coverage"]), json!([null, null, 0.0]));
}

/// The demo is slow to start, so this shares another test's.
pub fn the_demo_has_a_year_of_users_and_flocking(server: &str) {
    let ask = |question: &str| run(&question.split(' ').chain(["--server", server]).collect::<Vec<_>>()).success();
    let json = |question: &str| serde_json::from_str::<Value>(&ask(&format!("{question} --format json"))).unwrap();
    let hours =
        |rows: &Value| rows.as_array().unwrap().iter().map(|row| row["core_hours"].as_f64().unwrap()).sum::<f64>();
    for keys in ["user", "home,pool", "os", "group --step week"] {
        let report = json(&format!("report --month last --time-zone Australia/Sydney --by {keys}"));
        assert!(
            (hours(&report["rows"]) / report["total"]["core_hours"].as_f64().unwrap() - 1.0).abs() < 1e-9,
            "{keys}"
        );
    }
    assert_eq!(json("report --month last --by home,pool --strict")["rows"].as_array().unwrap().len(), 8);
    assert_eq!(json("history --since 1y --step month --by pool")["samples"].as_array().unwrap().len(), 13 * 5);
    assert!(ask("report --month last --by group").contains("\ngroup_ml "));
    eventually(|| {
        let rows = json("why")["rows"].take();
        let most = rows.as_array().unwrap().iter().map(|row| row["jobs"].as_u64()).max().flatten();
        (most > Some(10)).then_some(()).ok_or(rows)
    });
    assert!(ask("report --by group --format csv").starts_with("group,since,until,core_hours,gpu_hours,"));
}

#[test]
fn a_condor_view_history_is_imported_once() {
    let (top, view) = (Server::top(&["--expect-pool", "old"]), Scratch::new());
    // Two days at the coarsest level, of which the last hour is also kept finely.
    let start = jiff::Timestamp::now().as_second() / 86_400 * 86_400 - 100 * 86_400;
    let rows = |ends: Vec<i64>, lines: &[&str]| -> String {
        ends.iter().flat_map(|end| lines.iter().map(move |line| format!("{}\t{line}\n", start + end))).collect()
    };
    let (coarse, fine) = (|| (1..=48).map(|hour| 3600 * hour).collect(), || (706..=720).map(|row| 240 * row).collect());
    view.write(
        "viewhist2.2.old",
        rows(coarse(), &["Total\t:\t3.0\t0.0\t7.0\t0.0\t1.0", "X86_64/LINUX\t:\t3.0\t0.0\t7.0\t0.0\t1.0"]),
    );
    view.write("viewhist2.0.new", rows(fine(), &["Total\t:\t0.0\t0.0\t10.0\t0.0\t1.0\t0.0\t0.0\t0.0\t0.0"]));
    view.write("viewhist3.2.new", rows(coarse(), &["Total\t:\t7\t20"]));
    view.write("viewhist0.2.new", rows(coarse(), &["group_a.ann@x/AP\t:\t5\t20", "eve.smith@x/ap\t:\t2\t0"]));
    top.ask(&["import", "--pool", "odl", &view.path("")]).assert_refused(1, r#"named "odl", but there is "old""#);
    for (pool, flags, new) in [("old", &[][..], "48.0"), ("old", &[], "0"), ("twin", &["--without-leaf"], "48.0")] {
        let said = top.ask(&[&["import", "--pool", pool, &view.path("")], flags].concat()).success();
        assert!(said.contains(&format!("Of those, {new} were new")), "{said}");
        let by_user = top
            .rows(&["report", "--since", "1y", "--pool", "old", "--by", "user,group"], &["slot_hours", "core_hours"]);
        assert_eq!(
            by_user,
            json!({"ann@x group_a": [240.0, null], "eve.smith@x <none>": [96.0, null], "unknown unknown": [3.0, null]})
        );
        let day = top.json(&["history", "--since", "1y", "--step", "1d"])["samples"][0].take();
        let times = if pool == "twin" { 2 } else { 1 };
        let figures = ["slots", "slots_claimed", "jobs_idle", "machines", "cpus", "jobs_held", "coverage"];
        assert_eq!(pick(&day, &figures), json!([11 * times, 7 * times, 20 * times, null, null, null, 1.0]));
    }
    view.write("viewhist3.1.new", "1\tTotal\t:\t7\n");
    top.ask(&["import", "--pool", "old", &view.path("")]).assert_refused(1, "viewhist3.1.new: line 1 is not");
    top.ask(&["import", "--pool", "old", &Scratch::new().path("")]).assert_refused(1, "is it a POOL_HISTORY_DIR?");
}

#[test]
fn a_peak_across_pools_and_shards_is_of_one_moment() {
    let (top, scratch, peers) =
        (Server::top(&[]), Scratch::new(), [(); 2].map(|()| format!("127.0.0.1:{}", free_port())));
    let busy = |number| slot(&format!("n{number}"), "State = \"Claimed\"; Cpus = 1; RemoteUser = \"ann\"");
    let ads = scratch.write("shards", (0..10).map(busy).collect::<String>());
    let _shards = [0, 1].map(|index| {
        let own = ["--shard", &format!("{index}/2"), "--shard-peers", &peers.join(","), "--listen", &peers[index]];
        top.leaf("big", &[&own[..], &["--file", &ads]].concat())
    });
    top.live_with_cpus("big", 10);
    let _leaves =
        [("a", 9), ("b", 1)].map(|(pool, cpus)| top.leaf(pool, &["--file", &scratch.write(pool, used("ann", cpus))]));
    peaks_when(&top, &json!({"ann": [20]}));
    scratch.write("a", used("ann", 2));
    top.pool_when("a", |pool| pool["total"]["cpus_claimed"] == 2);
    // The clocks of two leaves are matched only as exactly as their replies are quick.
    std::thread::sleep(std::time::Duration::from_secs(3));
    scratch.write("b", used("ann", 11));
    peaks_when(&top, &json!({"ann": [23]}));
    assert_eq!(
        top.rows(&["report", "--since", "1h", "--by", "pool"], &["peak_cpus"]),
        json!({"a": [9], "b": [11], "big": [10]})
    );
}

#[test]
fn the_sites_time_zone_is_that_of_every_answer_and_is_remembered() {
    let state = Scratch::new();
    for flags in [&["--time-zone", "asia/kolkata"][..], &[]] {
        let top = Server::top(&[&["--state-dir", &state.path("")], flags].concat());
        let report = top.json(&["report"]);
        assert!(
            report["time_zone"] == "Asia/Kolkata" && report["since"].as_str().unwrap().ends_with("-01T00:00:00+05:30"),
            "{report}"
        );
        assert!(top.json(&["history"])["since"].as_str().unwrap().ends_with("+05:30"));
        assert_eq!(top.json(&["report", "--time-zone", "UTC"])["time_zone"], "UTC");
        assert!(top.get("/").1.contains("Asia/Kolkata"));
    }
    crate::support::run(&["serve", "--time-zone", "Berlin"]).assert_refused(2, "write one like Europe/Berlin");
}
