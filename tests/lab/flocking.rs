//! Two live pools of different versions that flock to each other, beside `condor_q -global`.

use serde_json::{Value, json};

use crate::condor::{Condor, VERSIONS, deploy_file};
use crate::submitters::assert_fails;
use crate::support::{ALLOW_THIS_HOST, Outcome, Scratch, Server, eventually, pick};

const JOBS: [&str; 3] = ["jobs_running", "jobs_idle", "jobs_held"];

/// Running, idle and held.
fn queued(tool: &Condor, address: &str) -> Value {
    let statuses = tool.run(&["condor_q", "-global", "-allusers", "-pool", address, "-af", "JobStatus"]).success();
    ["2", "1", "5"].iter().map(|status| statuses.lines().filter(|line| line == status).count()).collect()
}

#[test]
fn polled_and_forwarded_pools_give_the_jobs_of_condor_q() {
    let scratch = Scratch::new();
    let mut polled = Server::top(&["--condor-listen", ":0"]);
    let (forwarded, mut leaves) = (Server::top(&[]), Vec::new());
    let relay = Server::top(&["--upstream", &forwarded.grpc]);
    let mut pools = VERSIONS.map(|version| Condor::sized(version, 4, &[]));
    let addresses = pools.each_ref().map(|pool| format!("127.0.0.1:{}", pool.port));
    for (at, pool) in pools.iter_mut().enumerate() {
        let name = VERSIONS[at];
        let mut leaf =
            relay.leaf(name, &["--condor-listen", ":0", ALLOW_THIS_HOST, "--state-dir", &scratch.path(name)]);
        pool.configure(&deploy_file("forward", &leaf.process.logged_after("condor=")));
        pool.configure(&format!(
            "FLOCK_TO = {}\nMIN_FLOCK_LEVEL = 1\nSite = \"{name}\"\nSTARTD_ATTRS = Site\nFILESYSTEM_DOMAIN = lab.example\n\
             GROUP_NAMES = a, b\nGROUP_ACCEPT_SURPLUS = true\nGROUP_QUOTA_DYNAMIC_a = 0.5\nGROUP_QUOTA_DYNAMIC_b = 0.5",
            addresses[1 - at]
        ));
        pool.configure(&format!("NEGOTIATOR_NAME = of{name}@lab\nNEGOTIATOR_UPDATE_INTERVAL = 2"));
        pool.start(&["condor_master", "-f"]);
        leaves.extend([leaf, polled.leaf(name, &["--condor-poll", &addresses[at], "--interval", "1s"])]);
    }
    let submit = |home: usize, group: &str, site: &str, count: u8| {
        pools[home].submit(&format!("accounting_group = {group}\nrequirements = Site == \"{site}\"\nqueue {count}"));
    };
    submit(0, "a", "23", 1);
    submit(0, "a", "25", 2);
    submit(0, "b", "nowhere", 4);
    submit(1, "b", "23", 3);
    pools[1].submit("accounting_group = a\nhold = true\nqueue 5");

    let expected = json!([[6, 4, 5], {"23": [4, 4, 0], "25": [2, 0, 5]}, {"a": [3, 0, 5], "b": [3, 4, 0]}]);
    for top in [&polled, &forwarded] {
        let by = |key: &str| top.rows(&["totals", "--by", key], &JOBS);
        eventually(|| {
            let found = json!([pick(&top.json(&["totals"])["total"], &JOBS), by("pool"), by("group")]);
            (found == expected).then_some(()).ok_or(found.to_string())
        });
        eventually(|| Some(top.metric("supercollector_jobs{")).filter(|sum| *sum != Some(15.0)).map_or(Ok(()), Err));
        eventually(|| {
            let found = top.rows(&["totals", "--by", "home,pool,user"], &["cpus_claimed", "jobs_running"]);
            let of = |row: &str| found[format!("{row} alice@lab.example")].clone();
            (["23 23", "23 25", "25 23"].map(of) == [1, 2, 3].map(|count| json!([count, count])))
                .then_some(())
                .ok_or(found.to_string())
        });
    }
    for address in [&addresses[0], &polled.process.logged_after("condor=")] {
        eventually(|| Some(queued(&pools[1], address)).filter(|found| *found != expected[0]).map_or(Ok(()), Err));
    }
    forwarded.sample_when("", |sample| pick(sample, &JOBS) == expected[0]);

    let top = polled.process.logged_after("condor=");
    for tool in &pools {
        eventually(|| {
            let totals = tool.run(&["condor_status", "-pool", &top, "-submitters"]);
            let is_right = totals.stdout.split_whitespace().rev().take(4).eq(["5", "4", "6", "Total"]);
            (totals.code == Some(0) && is_right).then_some(()).ok_or(totals)
        });
        for (name, address) in VERSIONS.iter().zip(&addresses) {
            let name = format!("of{name}@lab");
            eventually(|| {
                // Version 25 would ask the negotiator itself, whose own ads lack the name that it then looks for.
                let [real, ours] =
                    [address, &top].map(|pool| submitters(tool, &["-collector", "-pool", pool, "-name", &name]));
                (real.stdout.contains("alice") && ours.stdout == real.stdout).then_some(()).ok_or([real, ours])
            });
        }
        for flag in ["-allusers", "-quotas", "-negotiator", "-modular"] {
            assert_fails(tool.run(&["condor_userprio", "-pool", &top, flag]));
        }
    }
    leaves.pop();
    for tool in &pools {
        assert_fails(submitters(tool, &["-collector", "-pool", &top, "-name", "of23@lab"]));
    }
}

/// What `condor_userprio` says that does not change with time, sorted.
fn submitters(tool: &Condor, flags: &[&str]) -> Outcome {
    let mut outcome = tool.run(&[&["condor_userprio", "-allusers"], flags, &["-af", "Name", "ResourcesUsed"]].concat());
    let mut lines: Vec<_> = outcome.stdout.lines().collect();
    lines.sort();
    outcome.stdout = lines.join("\n");
    outcome
}
