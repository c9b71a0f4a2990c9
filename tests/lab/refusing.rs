//! Real startds that would take no job are not free.

use serde_json::json;

use crate::condor::{Condor, VERSIONS};
use crate::support::{Server, pick};

#[test]
fn a_startd_is_free_only_while_some_job_could_start() {
    for version in VERSIONS {
        let mut pool = Condor::sized(
            version,
            4,
            &[
                "Healthy = true",
                "Retire = 4000000000",
                "STARTD_ATTRS = Healthy Retire",
                r#"START = Healthy && time() < Retire && TARGET.AcctGroup =?= "ml""#,
            ],
        );
        pool.start(&["condor_master", "-f"]);
        let leaf = Server::start(&["leaf", "--pool", "a", "--condor-poll", &format!("127.0.0.1:{}", pool.port)]);
        let await_cores = |claimed: u64, free: u64, refusing: u64| {
            let figures = ["cpus_claimed", "cpus_free", "cpus_refusing"];
            leaf.pool_when("a", |pool| pick(&pool["total"], &figures) == json!([claimed, free, refusing]));
        };
        await_cores(0, 4, 0);
        for (refusing, mended) in [("Healthy = false", "Healthy = true"), ("Retire = 1000", "Retire = 4000000000")] {
            for (line, free) in [(refusing, 0), (mended, 4)] {
                pool.configure(line);
                pool.run(&["condor_reconfig", "-startd"]).success();
                await_cores(0, free, 4 - free);
            }
        }
        // The job keeps the startd from ending.
        pool.submit("accounting_group = ml\nqueue 1");
        await_cores(1, 3, 0);
        pool.run(&["condor_off", "-peaceful", "-startd"]).success();
        await_cores(1, 0, 3);
    }
}
