//! Leaves that read live pools through `condor_status`.

use serde_json::{Value, json};

use crate::condor::{Condor, VERSIONS};
use crate::support::{Server, eventually};

const FIGURES: [&str; 8] =
    ["machines", "slots", "cpus", "cpus_claimed", "memory_claimed_mib", "jobs_running", "jobs_idle", "jobs_held"];

#[track_caller]
fn await_totals(top: &Server, expected: [u64; 8]) {
    eventually(|| {
        let totals = top.json(&["totals"]);
        let found: Value = FIGURES.iter().map(|name| totals["total"][name].clone()).collect();
        (totals["complete"] == true && found == json!(expected)).then_some(()).ok_or(found.to_string())
    });
}

#[test]
fn two_live_pools_follow_their_jobs() {
    let top = Server::top(&["--expect-pool", "23,25"]);
    let mut pools = [Condor::sized(VERSIONS[0], 4, &[]), Condor::sized(VERSIONS[1], 6, &[])];
    pools.iter_mut().for_each(|pool| pool.start(&["condor_master", "-f"]));
    let _leaves = [(0, "-long"), (1, "-json")].map(|(at, form)| {
        let command = format!("{} condor_status -any {form}", pools[at].shell_prefix());
        top.leaf(VERSIONS[at], &["--exec", &command, "--interval", "1s"])
    });
    await_totals(&top, [2, 2, 10, 0, 0, 0, 0, 0]);

    pools[0].submit("request_cpus = 2\nqueue 3");
    pools[1].submit("queue 1");
    pools[1].submit("hold = true\nqueue 2");
    await_totals(&top, [2, 5, 10, 5, 3072, 3, 1, 2]);

    pools[0].run(&["condor_rm", "-all"]).success();
    await_totals(&top, [2, 3, 10, 1, 1024, 1, 0, 2]);

    pools[1].stop();
    top.pool_when("25", |pool| pool["state"] == "stale" && pool["error"].to_string().contains("it failed"));
}
