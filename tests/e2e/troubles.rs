//! What `check` finds wrong with machines and daemons.

use serde_json::{Value, json};

use crate::flocking::join;
use crate::support::{Scratch, Server, eventually, pick, slot};

fn found(top: &Server, flags: &[&str]) -> Value {
    let findings = top.json(&[&["check"], flags].concat())["findings"].take();
    findings.as_array().unwrap().iter().map(|finding| pick(finding, &["machine", "kind", "detail"])).collect()
}

fn daemon(my_type: &str, name: &str, rest: &str) -> String {
    format!("MyType = \"{my_type}\"\nName = \"{name}\"\n{}\n\n", rest.replace("; ", "\n"))
}

#[test]
fn machines_and_daemons_in_trouble_are_named_by_the_pools_own_clock() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let machine = |name, state, since: u32, rest| {
        slot(
            name,
            &format!("Cpus = 1; MyCurrentTime = 900000; State = \"{state}\"; EnteredCurrentState = {since}; {rest}"),
        )
    };
    let others = [
        machine("a", "Owner", 600_000, "Start = false"),
        machine("b", "Owner", 890_000, "Start = false"),
        machine("c", "Drained", 800_000, "DrainReason = \"disk\""),
        machine("d", "Unclaimed", 0, "Requirements = Start && TARGET.Cpus > 0; Start = Want && Disk > 5; Disk = 2"),
        daemon("Scheduler", "s1", "RecentDaemonCoreDutyCycle = 0.98; TotalRunningJobs = 5; MaxJobsRunning = 5"),
        daemon("Scheduler", "s2", "RecentDaemonCoreDutyCycle = 0.5; TotalRunningJobs = 4; MaxJobsRunning = 5"),
    ];
    let write = |negotiator: &str| scratch.write("ads", others.concat() + negotiator);
    let file = write(&daemon("Negotiator", "n", "DaemonStartTime = 0; LastNegotiationCycleEnd0 = 898200"));
    let _leaf = top.leaf("p", &["--file", &file]);
    top.pool_in("p", "live");
    let expected = json!([
        ["a", "long_in_owner", "slot1@a has been in Owner for 3 days"],
        ["c", "drained", "slot1@c is drained since 1970-01-10T06:13:20Z: disk"],
        ["c", "long_drained", "slot1@c has been drained for 28h: disk"],
        ["d", "refusing", "slot1@d takes no job, since Disk > 5 cannot be true"],
        ["n", "negotiator_stopped", "it has ended no cycle for 30m"],
        [
            "s1",
            "schedd_saturated",
            "it is busy 98% of the time, and it runs as many jobs as MAX_JOBS_RUNNING allows (5)"
        ],
    ]);
    assert_eq!(found(&top, &[]), expected);
    let working = daemon("Negotiator", "n", "DaemonStartTime = 0; LastNegotiationCycleEnd0 = 899900");
    for (negotiator, expected) in
        [(&*working, json!([])), ("", json!([["n", "negotiator_stopped", "its ad has gone"]]))]
    {
        write(negotiator);
        eventually(|| {
            Some(found(&top, &["--type", "negotiator"])).filter(|found| *found != expected).map_or(Ok(()), Err)
        });
    }
}

#[test]
fn a_rule_about_schedds_needs_their_type_and_finds_each_once() {
    let top = Server::top(&[]);
    let _leaves = join(&top, &["chem", "phys", "gpu"]);
    let rule = ["--rule", "TotalHeldJobs < 2"];
    assert_eq!(
        found(&top, &[&rule[..], &["--type", "Scheduler"]].concat()),
        json!([["submit-chem.lab.example", "rule_failed", "TotalHeldJobs < 2 is false in submit-chem.lab.example"]])
    );
    let of_slots = top.ask(&[&["check"], &rule[..]].concat()).success();
    assert!(of_slots.contains("no slot has TotalHeldJobs, but Scheduler ads have; add --type Scheduler"), "{of_slots}");
    assert!(top.ask(&["check", "--type", "Schedular"]).success().contains("did you mean Scheduler?"));
}

#[test]
fn a_policy_that_names_users_stays_with_a_leaf_that_withholds_them() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let ad = slot("a", r#"Cpus = 1; State = "Unclaimed"; Start = Boss == "frank"; Boss = "erin""#);
    let leaf = top.leaf("p", &["--file", &scratch.write("ads", ad), "--withhold-users"]);
    top.pool_in("p", "live");
    for (server, has_names) in [(&leaf, true), (&top, false)] {
        let answer = server.get("/api/v1/check").1;
        assert_eq!(["refusing", "erin", "frank"].map(|word| answer.contains(word)), [true, has_names, has_names]);
    }
}
