//! Backups, restoring, and amendments.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, free_port, pick, run, slot};

fn top_in(scratch: &Scratch, flags: &[&str]) -> Server {
    Server::top(&[&["--state-dir", &scratch.path("top")], flags].concat())
}

/// It has been booked by the time that this returns.
fn pool_with(top: &Server, scratch: &Scratch, pool: &str, user: &str) -> Server {
    let claim = format!("State = \"Claimed\"; Cpus = 4; RemoteUser = \"{user}\"; GlobalJobId = \"ap#1.0#2\"");
    let schedd =
        "MyType = \"Scheduler\"\nName = \"ap\"\nTotalRunningJobs = 1\nTotalIdleJobs = 0\nTotalHeldJobs = 0\n\n";
    let leaf = top.leaf(pool, &["--file", &scratch.write(user, slot("m", &claim) + schedd)]);
    eventually(|| users(top).get(user).map(drop).ok_or(user));
    top.sample_when(&format!("pool={pool}"), |_| true);
    leaf
}

fn users(top: &Server) -> Value {
    top.rows(&["report", "--since", "1h", "--by", "user"], &["peak_cpus"])
}

fn stop(top: &Server, leaf: Server, pool: &str) {
    drop(leaf);
    top.pool_in(pool, "stale");
}

#[test]
fn a_backup_is_whole_and_takes_the_place_of_nothing_but_a_backup() {
    let scratch = Scratch::new();
    let top = top_in(&scratch, &[]);
    let leaf = pool_with(&top, &scratch, "a", "ann");
    fs::create_dir(scratch.path("copy")).unwrap();
    for _ in 0..2 {
        assert!(top.ask(&["backup", &scratch.path("copy/history.sqlite")]).success().starts_with("Wrote "));
    }
    assert_eq!(fs::read_dir(scratch.path("copy")).unwrap().count(), 1);
    assert_eq!(users(&Server::top(&["--state-dir", &scratch.path("copy")])), json!({"ann": [4]}));

    top.ask(&["backup", &scratch.path("top/history.sqlite")]).assert_refused(1, "is no backup");
    top.ask(&["backup", &scratch.path("ann")]).assert_refused(1, "is no backup");
    top.ask(&["backup", &scratch.path("copy")]).assert_refused(1, "it is a directory");
    top.ask(&["backup", &scratch.path("nowhere/file")]).assert_refused(1, "cannot write");
    leaf.ask(&["backup", &scratch.path("file")]).assert_refused(1, "not the gRPC address of a supercollector");
    assert!(!fs::exists(scratch.path("file")).unwrap());
}

#[cfg(unix)]
#[test]
fn a_backup_that_is_moved_or_copied_over_the_open_file_is_noticed_and_comes_to_no_harm() {
    for way in ["mv", "cp", "cp of a plain copy", "kill"] {
        let scratch = Scratch::new();
        let (file, backup) = (scratch.path("top/history.sqlite"), scratch.path("backup"));
        let mut top = top_in(&scratch, &[]);
        drop(pool_with(&top, &scratch, "a", "ann"));
        if way == "cp of a plain copy" {
            top.process.terminate();
            fs::copy(&file, &backup).unwrap();
            top = top_in(&scratch, &[]);
        } else {
            rusqlite::Connection::open(&file).unwrap().execute("VACUUM INTO ?", [&backup]).unwrap();
        }
        drop(pool_with(&top, &scratch, "b", "bob"));
        if way == "cp of a plain copy" {
            // This writes the log into the file.
            top.ask(&["backup", &scratch.path("later")]).success();
        }
        if way == "kill" {
            drop(top);
            fs::rename(&backup, &file).unwrap();
            top = top_in(&scratch, &[]);
        } else {
            if way == "mv" {
                fs::rename(&backup, &file).unwrap()
            } else {
                fs::copy(&backup, &file).map(drop).unwrap()
            }
            top.await_log("another file has been");
            top.await_log("history is being written again");
        }
        assert_eq!(users(&top), json!({"ann": [4]}), "{way}");
        if way == "mv" {
            fs::create_dir(scratch.path("old")).unwrap();
            fs::rename(top.process.logged_after("has been kept file="), scratch.path("old/history.sqlite")).unwrap();
            assert_eq!(users(&Server::top(&["--state-dir", &scratch.path("old")])), json!({"ann": [4], "bob": [4]}));
        }
    }
}

#[test]
fn a_pool_is_renamed_or_merged_only_when_that_is_confirmed_and_safe() {
    let scratch = Scratch::new();
    let top = top_in(&scratch, &["--stale-after", "6s"]);
    let leaf = pool_with(&top, &scratch, "chem", "ann");
    top.ask(&["amend", "rename-pool", "chem", "chemistry", "--yes"]).assert_refused(1, "still reports");
    stop(&top, leaf, "chem");
    stop(&top, pool_with(&top, &scratch, "chemistry", "bob"), "chemistry");
    top.ask(&["amend", "rename-pool", "chme", "chemistry"]).assert_refused(1, "did you mean chem?");
    top.ask(&["amend", "rename-pool", "chem", "chem"]).assert_refused(2, "the same");

    let hours = |by| top.rows(&["report", "--since", "1h", "--by", by], &["core_hours"]);
    let (by_pool, by_user) = (hours("pool"), hours("user"));
    let shown = top.ask(&["amend", "rename-pool", "chem", "chemistry"]).success();
    assert!(
        shown.starts_with("With --yes, chem is merged into chemistry, with 0.0") && hours("pool") == by_pool,
        "{shown}"
    );
    for (old, new) in [("chem", "chemistry"), ("chemistry", "science")] {
        top.ask(&["amend", "rename-pool", old, new, "--yes"]).success();
        let (merged, homes) = (hours("pool"), hours("home"));
        assert!(homes.get(new).is_some() && homes.get(old).is_none(), "{homes}");
        let sum: f64 = by_pool.as_object().unwrap().values().map(|row| row[0].as_f64().unwrap()).sum();
        assert!((merged[new][0].as_f64().unwrap() - sum).abs() < 1e-5, "{merged}");
        assert_eq!(hours("user"), by_user);
        assert_eq!(top.sample_when(&format!("pool={new}"), |_| true)["cpus"], 4);
        top.ask(&["history", "--pool", old]).assert_refused(1, "no pool named");
    }
    drop(top);
    let top = top_in(&scratch, &[]);
    assert_eq!(top.json(&["pools"])["pools"], json!([]));
    let listed = top.json(&["changes", "--kind", "amended"])["changes"].take();
    assert_eq!(listed.as_array().unwrap().iter().map(|own| own["pool"].clone()).collect::<Vec<_>>(), ["science"; 2]);
    assert!(listed[0]["detail"].as_str().unwrap().contains(", by "), "{listed}");
}

#[test]
fn hours_are_erased_for_exactly_their_period_and_can_be_imported_anew() {
    let (scratch, view) = (Scratch::new(), Scratch::new());
    let top = top_in(&scratch, &["--expect-pool", "a,b"]);
    let start = jiff::Timestamp::now().as_second() / 86_400 * 86_400 - 10 * 86_400;
    let at = |minutes: i64| jiff::Timestamp::from_second(start + 60 * minutes).unwrap().to_string();
    let row = |hour: i64| format!("{}\tTotal\t:\t3.0\t0.0\t7.0\t0.0\t1.0\n", start + 3600 * hour);
    view.write("viewhist2.2.old", (1..=48).map(row).collect::<String>());
    let import = |pool| top.ask(&["import", "--pool", pool, &view.path("")]).success();
    ["a", "b"].into_iter().for_each(|pool| drop(import(pool)));
    let slot_hours = |step| {
        let report = top.json(&["report", "--since", &at(0), "--until", &at(2880), "--pool", "a", "--step", step]);
        (
            report["total"]["slot_hours"].as_f64().unwrap().round(),
            report["complete"] == true,
            report["notes"].to_string(),
        )
    };
    let erase = |since, until, flags: &[&str]| {
        top.ask(&[&["amend", "erase", "--pool", "a", "--since", &at(since), "--until", &at(until)], flags].concat())
    };

    top.ask(&["amend", "rename-pool", "a", "b", "--yes"]).assert_refused(1, "would count twice");
    erase(1210, 1560, &["--yes"]).assert_refused(2, &format!("erase from {} to {}", at(1200), at(1560)));
    erase(-2880, -1440, &["--yes"]).assert_refused(1, "has no hours from");
    assert!(erase(1200, 1560, &[]).success().starts_with("With --yes, 42.0 slot hours of a are erased"));
    assert_eq!(slot_hours("day").0, 7.0 * 48.0);
    erase(1200, 1560, &["--yes"]).success();
    for step in ["day", "1h"] {
        let (hours, is_complete, notes) = slot_hours(step);
        assert!(
            (hours, is_complete) == (7.0 * 42.0, false) && notes.contains("hours of a were erased"),
            "{hours} {notes}"
        );
    }
    let of_b = top.json(&["report", "--since", &at(0), "--until", &at(2880), "--pool", "b"]);
    assert_eq!(pick(&of_b["total"], &["slot_hours", "coverage"]), json!([7.0 * 48.0, 1.0]));
    assert!(import("a").contains("Of those, 6.0 were new"));
    assert_eq!(slot_hours("day").0, 7.0 * 48.0);
    run(&["amend", "erase", "--pool", "a"]).assert_refused(2, "--since");
}

#[test]
fn erased_hours_do_not_come_back_from_a_replica() {
    let (scratch, address) = (Scratch::new(), format!("127.0.0.1:{}", free_port()));
    let top = top_in(&scratch, &["--stale-after", "2s"]);
    let leaf = pool_with(&top, &scratch, "a", "ann");
    let ads = |user, cpus| {
        scratch.write("late", slot("m", &format!("State = \"Claimed\"; Cpus = {cpus}; RemoteUser = \"{user}\"")))
    };
    // It sees another user for a while, so that its part in the books shows.
    let late = Server::start(&["leaf", "--pool", "a", "--upstream", &address, "--file", &ads("ghost", 5)]);
    let coverage = || top.json(&["report", "--since", "1h"])["total"]["coverage"].as_f64().unwrap();
    for (cpus, next) in [(5, "bob"), (6, "bob")] {
        late.live_with_cpus("a", cpus);
        let before = coverage();
        eventually(|| (coverage() > before + 2.0 / 3600.0).then_some(()).ok_or("too little is booked"));
        ads(next, 6);
    }
    stop(&top, leaf, "a");
    top.ask(&["amend", "erase", "--pool", "a", "--since", "10m", "--yes"]).success();
    assert_eq!(users(&top), json!({}));
    let _relay = Server::top(&["--listen", &address, "--upstream", &top.grpc]);
    assert_eq!(
        eventually(|| Some(users(&top)).filter(|users| *users != json!({})).ok_or("nothing")),
        json!({"bob": [6]})
    );
}

#[test]
fn erasing_a_pool_leaves_the_peaks_of_times_in_which_it_had_no_hours() {
    let (scratch, view) = (Scratch::new(), Scratch::new());
    let top = top_in(&scratch, &["--expect-pool", "old"]);
    let long_ago = jiff::Timestamp::now().as_second() / 86_400 * 86_400 - 10 * 86_400;
    view.write("viewhist2.2.old", format!("{long_ago}\tTotal\t:\t3.0\t0.0\t7.0\t0.0\t1.0\n"));
    top.ask(&["import", "--pool", "old", &view.path("")]).success();
    let leaves = [("a", "ann"), ("b", "bob")].map(|(pool, user)| pool_with(&top, &scratch, pool, user));
    let peak = || top.json(&["report", "--since", "1h"])["total"]["peak_cpus"].take();
    eventually(|| (peak() == 8).then_some(()).ok_or("no peak of both"));
    drop(leaves);
    top.ask(&["amend", "erase", "--pool", "old", "--since", "2020-01", "--yes"]).success();
    assert_eq!(peak(), 8);
}
