//! The books under a wall clock that really steps, through libfaketime.

use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::support::{BINARY, Scratch, Server, eventually, free_port, slot};

/// Its wall clock is off by what the file `clock` says.
fn top_at(address: &str, scratch: &Scratch) -> Server {
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(std::fs::exists(&library).unwrap(), "install the package faketime");
    let mut command = Command::new(BINARY);
    command.args(["serve", "--listen", address, "--state-dir", &scratch.path("top")]).env("LD_PRELOAD", library);
    command.env("FAKETIME_TIMESTAMP_FILE", scratch.path("clock"));
    Server::of(command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1"))
}

fn run(user: &str, scratch: &Scratch) -> String {
    scratch.write("ads", slot("m", &format!("State = \"Claimed\"; Cpus = 10; RemoteUser = \"{user}\"")))
}

fn seconds_of(report: &Value, user: &str) -> f64 {
    let row = report["rows"].as_array().unwrap().iter().find(|row| row["by"]["user"] == user);
    row.map_or(0.0, |row| row["core_hours"].as_f64().unwrap() * 360.0)
}

/// One user runs while the clock is wrong, and another after that.
fn step_for_a_while(error: &str, restarts: bool) {
    let (scratch, address) = (Scratch::new(), format!("127.0.0.1:{}", free_port()));
    scratch.write("clock", "+0");
    let mut top = top_at(&address, &scratch);
    let leaf = top.leaf("a", &["--file", &run("before", &scratch)]);
    let report = |top: &Server| top.json(&["report", "--since", "1h", "--by", "user"]);
    let wait_for = |top: &Server, user, seconds| {
        eventually(|| (seconds_of(&report(top), user) >= seconds).then_some(()).ok_or(user))
    };
    wait_for(&top, "before", 1.0);

    // The leaf sees the change between the two times.
    let hand_to = |user: &'static str| {
        let begun = Timestamp::now();
        run(user, &scratch);
        eventually(|| leaf.rows(&["totals", "--by", "user"], &[]).get(user).map(drop).ok_or(user));
        [begun, Timestamp::now()]
    };
    scratch.write("clock", error);
    let start = hand_to("during");
    if restarts {
        top.process.terminate();
        // A break of one to two seconds passes for drift, and is doubted once the clock is right again.
        std::thread::sleep(Duration::from_secs(4));
        top = top_at(&address, &scratch);
    }
    std::thread::sleep(Duration::from_secs(12));
    eventually(|| {
        let meanwhile = report(&top);
        meanwhile["notes"].to_string().contains("a clock has stepped").then_some(()).ok_or(meanwhile)
    });
    scratch.write("clock", "+0");
    let end = hand_to("after");
    wait_for(&top, "after", 6.0);

    let report = report(&top);
    let [least, most] = [end[0].duration_since(start[1]), end[1].duration_since(start[0])].map(|own| own.as_secs_f64());
    assert!((least - 3.0..most + 3.0).contains(&seconds_of(&report, "during")), "{least} to {most}: {report}");
    let covered = report["total"]["coverage"].as_f64().unwrap() * 3600.0;
    assert!(
        (["before", "during", "after"].map(|user| seconds_of(&report, user)).iter().sum::<f64>() - covered).abs() < 1.0
    );
    assert!(!report["notes"].to_string().contains("clock"), "{report}");
}

#[test]
fn a_clock_that_is_ahead_for_a_while_bills_no_one_wrongly() {
    step_for_a_while("+120", false);
}

#[test]
fn a_clock_that_is_a_day_behind_for_a_while_stops_no_hours() {
    step_for_a_while("-86400", false);
}

#[test]
fn nor_does_a_restart_in_that_time() {
    step_for_a_while("-86400", true);
}
