//! Being told of trouble: by an exit code, and by a command.

#[cfg(unix)]
use serde_json::Value;
use serde_json::json;

#[cfg(unix)]
use crate::support::eventually;
use crate::support::{Scratch, Server, pick, slot};

fn drained(name: &str, reason: &str) -> String {
    let times = "EnteredCurrentState = 1700000000; MyCurrentTime = 1700000060";
    slot(name, &format!("Cpus = 1; State = \"Drained\"; DrainReason = \"{reason}\"; {times}"))
}

#[test]
fn what_is_drained_or_down_is_listed_at_once_folded_for_people_and_can_fail_the_check() {
    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    let ads: String = (1..=12).map(|number| drained(&format!("n{number}"), "kernel")).collect();
    let ads = ads + &slot("gone", "Cpus = 1; Absent = true; LastHeardFrom = 1700000000");
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads)]);
    top.pool_in("a", "live");
    let findings = top.json(&["check"])["findings"].take();
    assert_eq!(findings.as_array().unwrap().len(), 13);
    assert_eq!(
        pick(&findings[0], &["kind", "detail"]),
        json!(["unavailable", "it is absent since 2023-11-14T22:13:20Z"])
    );
    assert_eq!(findings[1]["detail"], "slot1@n1 is drained since 2023-11-14T22:13:20Z: kernel");
    let table = top.ask(&["check", "--strict", "--fail-on", "daemon_gone,refusing"]).success();
    assert!(table.lines().count() == 3 && table.contains("12 machines, among them n1, n2, n3"), "{table}");
    for kinds in ["any", "daemon_gone,Drained", "unavailable"] {
        top.ask(&["check", "--fail-on", kinds]).assert_refused(4, "--fail-on");
    }
    top.ask(&["check", "--fail-on", "draned"]).assert_refused(2, "did you mean drained?");
    top.ask(&["check", "--type", "Scheduler", "--fail-on", "drained"]).assert_refused(2, "--type leaves");
    top.ask(&["check", "--fail-on", "rule_failed"]).assert_refused(2, "there is no --rule");
    top.ask(&["check", "--type", "schedd", "--fail-on", "schedd_saturated,daemon_gone,any"]).success();
    for types in ["any", "Scheduler,Machine"] {
        top.ask(&["check", "--type", types, "--fail-on", "drained"]).assert_refused(4, "--fail-on");
    }
}

#[test]
#[cfg(unix)]
fn a_notice_outlives_a_failing_command_and_a_restart_and_is_not_repeated() {
    let (scratch, address) = (Scratch::new(), format!("127.0.0.1:{}", crate::support::free_port()));
    let command = format!("cat >> '{}'", scratch.path("later/notices"));
    let state = scratch.path("state");
    let start =
        || Server::top(&["--listen", &address, "--state-dir", &state, "--notify", &command, "--notify-after", "4s"]);
    let told = |count: usize| {
        eventually(|| {
            let text = std::fs::read_to_string(scratch.path("later/notices")).unwrap_or_default();
            let notices = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let of_drain: Vec<_> = notices.filter(|notice| notice["kind"] == "drained").collect();
            if of_drain.len() >= count { Ok(of_drain) } else { Err(text) }
        })
    };
    let (top, reason) = (start(), "$(touch x) `y`");
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", drained("n", reason))]);
    top.await_log("the command of --notify has failed");
    assert_eq!(top.metric("supercollector_notices_waiting"), Some(1.0));
    drop(top);
    std::fs::create_dir(scratch.path("later")).unwrap();
    let top = start();
    assert!(told(1)[0]["detail"].as_str().unwrap().ends_with(reason));
    top.pool_in("a", "live");
    scratch.write("ads", slot("n", "Cpus = 1"));
    let all: Vec<_> = told(2).iter().map(|notice| pick(notice, &["state", "pool", "name"])).collect();
    assert_eq!(all, [json!(["firing", "a", "n"]), json!(["resolved", "a", "n"])]);
}

#[test]
#[cfg(unix)]
fn a_command_that_hangs_holds_up_nothing_and_a_damaged_file_is_kept() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("state")).unwrap();
    scratch.write("state/notices.json", "{");
    let (mark, told) = (scratch.path("mark"), scratch.path("told"));
    let command = format!("if mkdir '{mark}'; then sleep 9999; else cat >> '{told}'; fi");
    let flags = ["--expect-pool", "gone", "--notify", &command, "--notify-after", "1s"];
    let top = Server::top(&[&flags[..], &["--state-dir", &scratch.path("state")]].concat());
    eventually(|| std::fs::metadata(&mark));
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", slot("n", "Cpus = 1"))]);
    top.pool_in("a", "live");
    top.await_log("it has not ended within 30 seconds");
    eventually(|| std::fs::read_to_string(&told).ok().filter(|text| text.contains(r#""pool":"gone""#)).ok_or("untold"));
    assert_eq!(std::fs::read_to_string(scratch.path("state/notices.unread.json")).unwrap(), "{");
}
