//! What a restart of a leaf or of a supercollector must not change, and what a leaf does when its state is in trouble.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, free_port, pick, slot};

fn claimed(machine: &str, user: &str, cpus: u64) -> String {
    slot(machine, &format!("State = \"Claimed\"; Cpus = {cpus}; RemoteUser = \"{user}\""))
}

fn top_at(address: &str, scratch: &Scratch) -> Server {
    Server::top(&["--listen", address, "--state-dir", &scratch.path("top")])
}

fn leaf_of(address: &str, scratch: &Scratch, flags: &[&str]) -> Server {
    Server::start(
        &[&["leaf", "--pool", "a", "--upstream", address, "--state-dir", &scratch.path("leaf")], flags].concat(),
    )
}

fn any_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

fn send(leaf: &Server, scratch: &Scratch, ads: &str) {
    leaf.ask(&["advertise", &scratch.write("sent", ads)]).success();
}

fn logs(scratch: &Scratch, prefix: &str) -> Vec<PathBuf> {
    let leaves = fs::read_dir(scratch.path("leaf/leaves")).unwrap();
    let files = leaves.flat_map(|leaf| fs::read_dir(leaf.unwrap().path()).unwrap()).map(|file| file.unwrap().path());
    files.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(prefix)).collect()
}

/// Kills it once its state has this text.
fn kill_after_saving(leaf: Server, scratch: &Scratch, log: &str, text: &str) {
    let has_text =
        |path: &PathBuf| memchr::memmem::find(&fs::read(path).unwrap_or_default(), text.as_bytes()).is_some();
    if fs::exists(scratch.path("leaf/leaves")).unwrap() {
        let found = eventually(|| logs(scratch, log).into_iter().find(has_text).ok_or(text));
        // What goes with that text follows within a second. The writes of other leaves say nothing about it.
        let own_logs = || logs(scratch, "").into_iter().filter(|path| path.parent() == found.parent());
        let size = || own_logs().map(|path| path.metadata().map_or(0, |own| own.len())).sum::<u64>();
        for _ in 0..4 {
            let before = size();
            eventually(|| (size() != before).then_some(()).ok_or("nothing more is saved"));
        }
    }
    drop(leaf);
}

#[track_caller]
fn peaks_when(top: &Server, by: &str, expected: &Value) {
    eventually(|| {
        Some(top.rows(&["report", "--since", "1h", "--by", by], &["peak_cpus"]))
            .filter(|peaks| peaks != expected)
            .map_or(Ok(()), Err)
    });
}

fn changes(top: &Server) -> Vec<String> {
    let changes = top.json(&["changes", "--kind", "machine_new,machine_gone"])["changes"].take();
    let mut changes: Vec<_> =
        changes.as_array().unwrap().iter().map(|own| pick(own, &["name", "kind"]).to_string()).collect();
    changes.sort();
    changes
}

#[test]
fn the_hours_of_thousands_of_users_end_when_their_jobs_do() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let leaf = top.leaf("a", &[]);
    for cpus in [1, 2, 0] {
        let state = if cpus == 0 { "Unclaimed" } else { "Claimed" };
        let ad =
            |user| slot(&format!("m{user}"), &format!("State = \"{state}\"; Cpus = {cpus}; RemoteUser = \"u{user}\""));
        send(&leaf, &scratch, &(0..4000).map(ad).collect::<String>());
        top.pool_when("a", |pool| pool["total"]["slots"] == 4000 && pool["total"]["cpus_claimed"] == 4000 * cpus);
    }
    let total = || top.json(&["report", "--since", "1h"])["total"].take();
    let later = |before: &Value| {
        eventually(|| {
            Some(total())
                .filter(|now| now["coverage"].as_f64() > before["coverage"].as_f64())
                .ok_or("no more is booked")
        })
    };
    let first = later(&later(&total()));
    assert_eq!(pick(&later(&first), &["core_hours", "peak_cpus"]), json!([first["core_hours"], 8000]));
}

#[test]
fn a_leaf_that_is_killed_while_its_supercollector_is_down_loses_neither_hours_nor_changes() {
    let (scratch, address) = (Scratch::new(), any_address());
    let flags = ["--file", &scratch.write("ads", claimed("stays", "ann", 4) + &claimed("leaves", "ann", 1))];
    let (top, leaf) = (top_at(&address, &scratch), leaf_of(&address, &scratch, &flags));
    peaks_when(&top, "user", &json!({"ann": [5]}));
    drop(top);
    scratch.write("ads", claimed("stays", "zebedee", 12) + &claimed("leaves", "ann", 1) + &claimed("early", "ann", 1));
    leaf.live_with_cpus("a", 14);
    kill_after_saving(leaf, &scratch, "hours", "zebedee");
    scratch.write("ads", claimed("stays", "ann", 4) + &claimed("early", "ann", 1) + &claimed("late", "ann", 1));
    let (_leaf, top) = (leaf_of(&address, &scratch, &flags), top_at(&address, &scratch));
    peaks_when(&top, "user", &json!({"ann": [6], "zebedee": [12]}));
    let expected = [r#"["early","machine_new"]"#, r#"["late","machine_new"]"#, r#"["leaves","machine_gone"]"#];
    eventually(|| Some(changes(&top)).filter(|found| *found != expected).map_or(Ok(()), Err));
    let report = top.json(&["report", "--since", "1h"]);
    assert!(report["pools"][0]["sampled_every_seconds"].as_f64() >= Some(0.2), "{report}");
    assert!(report["notes"].to_string().contains("use was sampled every"), "{report}");
}

#[test]
fn a_leaf_with_pushed_ads_goes_on_where_it_was_and_its_break_is_covered() {
    let (scratch, address) = (Scratch::new(), any_address());
    let (top, leaf) = (top_at(&address, &scratch), leaf_of(&address, &scratch, &[]));
    send(
        &leaf,
        &scratch,
        &(claimed("m1", "ann", 4) + &claimed("m2", "bob", 2).replace("Cpus", "ClaimId = \"hush\"\nCpus")),
    );
    peaks_when(&top, "user", &json!({"ann": [4], "bob": [2]}));
    let (booked_since, ads) =
        (Timestamp::now(), leaf.json(&["status", "--attr", "Name,RemoteUser,Cpus"])["ads"].take());
    kill_after_saving(leaf, &scratch, "ads", "bob");
    std::thread::sleep(Duration::from_secs(6));

    let leaf = leaf_of(&address, &scratch, &["--warmup", "1h"]);
    assert_eq!(
        pick(&leaf.json(&["status", "--attr", "Name,RemoteUser,Cpus"]), &["complete", "ads"]),
        json!([true, ads])
    );
    top.pool_when("a", |pool| pool["leaves"].as_array().unwrap().len() == 1 && pool["state"] == "live");
    eventually(|| {
        let (elapsed, report) = (Timestamp::now().duration_since(booked_since), top.json(&["report", "--since", "1h"]));
        let is_covered = 3600.0 * report["total"]["coverage"].as_f64().unwrap() >= elapsed.as_secs_f64() - 1.0;
        (is_covered && report["notes"].to_string().contains("briefly away")).then_some(()).ok_or(report)
    });
    assert!(!top.json(&["changes"])["changes"].to_string().contains("machine_"));
    for path in logs(&scratch, "") {
        assert_eq!(memchr::memmem::find(&fs::read(&path).unwrap_or_default(), b"hush"), None);
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::PermissionsExt::mode(&path.parent().unwrap().metadata().unwrap().permissions()) & 0o77,
            0
        );
    }
}

#[test]
fn a_dynamic_slot_whose_end_was_missed_goes_when_its_parent_is_heard() {
    let (scratch, address) = (Scratch::new(), any_address());
    let parent = |children: &[&str]| {
        let list = |item: &dyn Fn(&&str) -> String| children.iter().map(item).collect::<Vec<_>>().join(", ");
        let (names, states) = (list(&|name| format!("\"{name}@m\"")), list(&|_| "\"Claimed\"".into()));
        let lists =
            format!("ChildName = {{{names}}}; ChildState = {{{states}}}; ChildCpus = {{{}}}", list(&|_| "1".into()));
        slot("m", &format!("SlotType = \"Partitionable\"; TotalSlotCpus = 4; Cpus = {}; {lists}", 4 - children.len()))
    };
    let child = |name: &str| slot("m", "SlotType = \"Dynamic\"; State = \"Claimed\"; Cpus = 1").replace("slot1", name);
    let leaf = leaf_of(&address, &scratch, &[]);
    send(&leaf, &scratch, &(parent(&["slot1_1", "slot1_2"]) + &child("slot1_1") + &child("slot1_2")));
    kill_after_saving(leaf, &scratch, "ads", "machine\0slot1_2");
    let leaf = leaf_of(&address, &scratch, &[]);
    let names = || leaf.ask(&["status", "--attr", "Name", "--format", "csv"]).success();
    assert!(names().contains("slot1_1@m"));
    send(&leaf, &scratch, &parent(&["slot1_2"]));
    assert!(
        eventually(|| Some(names()).filter(|names| !names.contains("slot1_1@m")).ok_or("it stays"))
            .contains("slot1_2@m")
    );
}

#[test]
fn what_two_filling_replicas_saw_is_booked_but_not_called_covered() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let leaves = [(); 2].map(|()| top.leaf("a", &["--warmup", "1h"]));
    top.pool_when("a", |pool| pool["leaves"].as_array().unwrap().len() == 2);
    leaves.iter().for_each(|leaf| send(leaf, &scratch, &claimed("m", "ann", 4)));
    peaks_when(&top, "user", &json!({"ann": [4]}));
    assert_eq!(top.json(&["report", "--since", "1h"])["total"]["coverage"], 0.0);
}

#[test]
fn a_report_just_after_a_restart_leaves_a_peak_whole() {
    let (scratch, [address, relay_address]) = (Scratch::new(), [(); 2].map(|()| any_address()));
    let start_relay = || Server::top(&["--listen", &relay_address, "--upstream", &address]);
    let (top, relay) = (top_at(&address, &scratch), start_relay());
    let leaves = [(&top, "a"), (&relay, "b")]
        .map(|(parent, pool)| (pool, parent.leaf(pool, &["--file", &scratch.write(pool, claimed("m", "ann", 1))])));
    peaks_when(&top, "user", &json!({"ann": [2]}));
    drop((top, relay));
    for cpus in [10, 1] {
        leaves.iter().for_each(|(pool, _)| drop(scratch.write(pool, claimed("m", "ann", cpus))));
        leaves.iter().for_each(|(pool, leaf)| drop(leaf.live_with_cpus(pool, cpus)));
        // A journal takes a level with its next look.
        std::thread::sleep(Duration::from_secs(1));
    }
    let top = top_at(&address, &scratch);
    peaks_when(&top, "pool", &json!({"a": [10], "b": [1]}));
    let _relay = start_relay();
    peaks_when(&top, "pool", &json!({"a": [10], "b": [10]}));
    eventually(|| {
        let total = top.json(&["report", "--since", "1h"])["total"].take();
        (total["peak_cpus"] == 20).then_some(()).ok_or(total)
    });
}

#[test]
fn a_minute_in_which_a_pool_has_died_is_not_complete() {
    let (top, scratch) = (Server::top(&["--stale-after", "2s"]), Scratch::new());
    let leaf = top.leaf("a", &["--file", &scratch.write("ads", claimed("m", "ann", 1))]);
    top.sample_when("pool=a", |_| true);
    drop(leaf);
    top.pool_in("a", "stale");
    for pools in ["pool=a", ""] {
        top.sample_when(pools, |sample| sample["complete"] == false);
    }
}

#[test]
fn after_its_restart_a_supercollector_does_not_know_the_users_and_says_so() {
    let (scratch, address) = (Scratch::new(), any_address());
    let top = top_at(&address, &scratch);
    let leaf = top.leaf("a", &["--file", &scratch.write("ads", claimed("m", "ann", 4))]);
    top.sample_when("pool=a", |_| true);
    drop((top, leaf));
    let top = top_at(&address, &scratch);
    assert_eq!(top.rows(&["totals", "--by", "user"], &["cpus_claimed"]), json!({"unknown": [4]}));
    assert!(top.ask(&["totals", "--by", "user"]).success().contains("the users are unknown until"));
}

#[test]
fn a_question_to_a_leaf_that_still_lacks_ads_is_not_complete_even_through_a_relay() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let (relay, other) = (Server::top(&["--upstream", &top.grpc]), slot("m", "State = \"Owner\"; Cpus = 4"));
    let leaf = relay.leaf("a", &[]);
    send(&leaf, &scratch, &claimed("m", "ann", 4));
    top.live_with_cpus("a", 4);
    drop(leaf);
    let leaf = relay.leaf("a", &["--warmup", "1h"]);
    send(&leaf, &scratch, &other);
    top.pool_when("a", |pool| pool["state"] == "live" && pool["total"]["cpus_claimed"] == 0);
    for server in [&top, &relay] {
        server.ask(&["totals", "--strict"]).success();
        server.ask(&["totals", "--strict", "--constraint", "Cpus > 0"]).assert_refused(3, "incomplete");
    }
}

#[test]
fn leaves_that_share_a_state_directory_each_find_their_own_state_again() {
    let (scratch, addresses) = (Scratch::new(), [(); 2].map(|()| any_address()));
    let start = |number: usize| leaf_of(&addresses[number], &scratch, &[]);
    let leaves = [0, 1].map(start);
    let other_pool = Server::start(&["leaf", "--pool", "A", "--state-dir", &scratch.path("leaf")]);
    for (leaf, (user, cpus)) in
        leaves.into_iter().chain([other_pool]).zip([("first", 1), ("second", 2), ("third", 3)]).collect::<Vec<_>>()
    {
        send(&leaf, &scratch, &claimed("m", user, cpus));
        kill_after_saving(leaf, &scratch, "ads", user);
    }
    let leaves = [1, 0].map(start);
    assert_eq!(leaves.each_ref().map(|leaf| leaf.json(&["totals"])["total"]["cpus"].take()), [2, 1]);
}

#[test]
fn a_leaf_with_other_sources_and_other_parents_leaves_a_state_alone() {
    let (scratch, address) = (Scratch::new(), any_address());
    let leaf = leaf_of(&address, &scratch, &[]);
    send(&leaf, &scratch, &claimed("m", "ann", 4));
    kill_after_saving(leaf, &scratch, "ads", "ann");
    let trial = leaf_of(&any_address(), &scratch, &["--file", &scratch.write("ads", claimed("m", "zebedee", 1))]);
    kill_after_saving(trial, &scratch, "hours", "zebedee");
    let (top, _leaf) = (top_at(&address, &scratch), leaf_of(&address, &scratch, &[]));
    top.live_with_cpus("a", 4);
    peaks_when(&top, "user", &json!({"ann": [4]}));
}

#[test]
fn a_replica_that_has_missed_nothing_is_believed_before_one_that_has_restarted() {
    let (scratch, address) = (Scratch::new(), any_address());
    let (top, first) = (top_at(&address, &scratch), leaf_of(&address, &scratch, &[]));
    send(&first, &scratch, &claimed("m", "ann", 4));
    kill_after_saving(first, &scratch, "ads", "ann");
    let first = leaf_of(&address, &scratch, &[]);
    let notes = || top.json(&["report", "--since", "1h"])["notes"].to_string();
    eventually(|| Some(notes()).filter(|notes| notes.contains("some machines were not heard from")).ok_or("no note"));
    let second = top.leaf("a", &[]);
    send(&second, &scratch, &claimed("m", "bob", 4));
    peaks_when(&top, "user", &json!({"ann": [4], "bob": [4]}));
    assert_eq!(first.rows(&["totals", "--by", "user"], &["cpus_claimed"]), json!({"ann": [4]}));
}

#[test]
fn ads_keep_their_age_and_those_that_were_kept_under_other_settings_are_not_taken_up() {
    let (scratch, address) = (Scratch::new(), any_address());
    let leaf = leaf_of(&address, &scratch, &[]);
    send(&leaf, &scratch, &claimed("m", "ann", 4));
    let sent = Timestamp::now();
    kill_after_saving(leaf, &scratch, "ads", "ann");
    let (restarted, leaf) = (Timestamp::now(), leaf_of(&address, &scratch, &[]));
    let source = leaf.live_with_cpus("a", 4)["sources"][0].take();
    assert!(
        source["age_seconds"].as_f64().unwrap() >= restarted.duration_since(sent).as_secs_f64().floor(),
        "{source}"
    );
    drop(leaf);
    let leaf = leaf_of(&address, &scratch, &["--keep", "Cpus > 0", "--warmup", "1h"]);
    assert_eq!(pick(&leaf.pool_in("a", "warming")["total"], &["cpus"]), json!([null]));
}

#[test]
fn a_state_that_is_damaged_newer_or_out_of_reach_is_reported_and_live_totals_go_on() {
    type Spoil = fn(&mut Vec<u8>);
    let spoils: [(Spoil, &str, f64); 2] =
        [(|bytes| bytes[40] ^= 1, "is damaged", 1.0), (|bytes| bytes[8] = 9, "from a newer version", 0.0)];
    for (spoil, cause, up) in spoils {
        let (scratch, top) = (Scratch::new(), Server::top(&[]));
        let flags = ["--file", &scratch.write("ads", claimed("m", "zebedee", 4))];
        kill_after_saving(leaf_of(&any_address(), &scratch, &flags), &scratch, "hours", "zebedee");
        let path = logs(&scratch, "hours").remove(0);
        let mut bytes = fs::read(&path).unwrap();
        spoil(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        let leaf = leaf_of(&top.grpc, &scratch, &flags);
        top.live_with_cpus("a", 4);
        leaf.await_log(cause);
        assert!(top.ask(&["totals"]).success().contains(cause));
        assert_eq!(leaf.metric("supercollector_state_up"), Some(up));
        assert!(up == 1.0 || fs::read(&path).unwrap() == bytes);
    }

    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    scratch.write("leaf", "a file is in the way");
    let leaf = leaf_of(&top.grpc, &scratch, &["--file", &scratch.write("ads", claimed("m", "ann", 4))]);
    leaf.await_log("cannot keep the leaf's state; live totals go on");
    peaks_when(&top, "user", &json!({"ann": [4]}));
    top.pool_when("a", |pool| pool["state"] == "live" && pool.to_string().contains("a restart would lose hours"));
    assert_eq!(leaf.metric("supercollector_state_up"), Some(0.0));
    fs::remove_file(scratch.path("leaf")).unwrap();
    leaf.await_log("the leaf's state is being written again");
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_no_ad_and_a_stop_saves_the_last_one() {
    let (scratch, address) = (Scratch::new(), any_address());
    let limited = [
        "-c",
        "ulimit -f 64; exec \"$0\" leaf --pool a --state-dir \"$1\"",
        crate::support::BINARY,
        &scratch.path("full"),
    ];
    let leaf = Server::of(std::process::Command::new("sh").args(limited));
    send(&leaf, &scratch, &(0..2000).map(|number| claimed(&format!("m{number}"), "ann", 1)).collect::<String>());
    leaf.await_log("cannot keep the leaf's state; live totals go on");
    leaf.live_with_cpus("a", 2000);

    let mut leaf = leaf_of(&address, &scratch, &[]);
    send(&leaf, &scratch, &claimed("m", "ann", 4));
    assert!(leaf.process.terminate().success());
    assert_eq!(leaf_of(&address, &scratch, &[]).json(&["totals"])["total"]["cpus"], 4);
}

/// Only another process shows whether the state depends on anything that a process draws at random.
#[cfg(unix)]
#[test]
fn the_ads_of_real_pools_count_the_same_after_a_restart() {
    use crate::support::capture;

    for scenario in ["rich-25", "pslots-25", "odd-text-23"] {
        let (scratch, address) = (Scratch::new(), any_address());
        let answers = |leaf: &Server| {
            let totals =
                ["arch", "user", "Machine"].map(|by| pick(&leaf.json(&["totals", "--by", by]), &["total", "rows"]));
            (totals, leaf.ask(&["status", "--type", "any", "--long"]).success())
        };
        let mut leaf = leaf_of(&address, &scratch, &[]);
        leaf.ask(&["advertise", &capture(scenario)]).success();
        leaf.process.terminate();
        let polled = Server::start(&["leaf", "--pool", "a", "--file", &capture(scenario)]);
        polled.pool_in("a", "live");
        assert_eq!(answers(&leaf_of(&address, &scratch, &["--warmup", "1h"])), answers(&polled), "{scenario}");
    }
}
