//! Set-ups that sites really run, with real daemons, against the figures of HTCondor's own tools.

use serde_json::{Value, json};

use crate::condor::{Condor, VERSIONS};
use crate::support::{Server, eventually, free_port, pick};

const JOBS: [&str; 3] = ["jobs_running", "jobs_idle", "jobs_held"];

fn started(version: &'static str, cpus: u64, settings: &[&str]) -> Condor {
    let mut pool = Condor::sized(version, cpus, &[settings, &["NEGOTIATOR_UPDATE_INTERVAL = 2"]].concat());
    pool.start(&["condor_master", "-f"]);
    pool
}

pub fn polled(top: &Server, name: &str, pool: &Condor) -> Server {
    top.leaf(name, &["--condor-poll", &format!("127.0.0.1:{}", pool.port), "--interval", "1s"])
}

/// Waits until `condor_q` shows so many running, idle and held jobs among those that meet the constraint.
#[track_caller]
fn await_queue(pool: &Condor, constraint: &str, wanted: [usize; 3]) {
    eventually(|| {
        let listing = pool.run(&["condor_q", "-allusers", "-constraint", constraint, "-af", "JobStatus"]);
        let found = ["2", "1", "5"].map(|status| listing.stdout.lines().filter(|own| *own == status).count());
        (found == wanted).then_some(()).ok_or(listing)
    });
}

#[track_caller]
pub fn await_total(top: &Server, figures: &[&str], wanted: Value) -> Value {
    eventually(|| {
        let answer = top.json(&["totals"]);
        (answer["complete"] == true && pick(&answer["total"], figures) == wanted)
            .then(|| answer.clone())
            .ok_or(answer.to_string())
    })
}

#[test]
fn a_routed_job_counts_once() {
    for version in VERSIONS {
        let router = "DAEMON_LIST = $(DAEMON_LIST) JOB_ROUTER\nJOB_ROUTER_POLLING_PERIOD = 2\nJOB_ROUTER_ROUTE_NAMES = here\n\
                      JOB_ROUTER_ROUTE_here @=end\nUNIVERSE vanilla\nREQUIREMENTS WantRoute =?= true\nSET WantRoute false\n\
                      SET Requirements true\n@end";
        let (pool, top) = (started(version, 2, &[router]), Server::top(&[]));
        let _leaf = polled(&top, "ce", &pool);
        pool.submit("+WantRoute = true\nrequirements = false\nshould_transfer_files = yes\nqueue 3");
        await_queue(&pool, "RoutedBy =!= undefined", [2, 1, 0]);
        await_queue(&pool, "true", [4, 2, 0]);
        await_total(&top, &["jobs_running", "jobs_idle", "cpus_claimed"], json!([2, 1, 2]));
    }
}

#[test]
fn a_parallel_job_counts_once_and_fits_only_with_all_its_nodes() {
    for version in VERSIONS {
        let dedicated = "DedicatedScheduler = \"DedicatedScheduler@$(FULL_HOSTNAME)\"\nSTARTD_ATTRS = DedicatedScheduler\n\
                         RANK = Scheduler =?= $(DedicatedScheduler)\nDEDICATED_SCHEDULER_DELAY_FACTOR = 1";
        let (pool, top) = (started(version, 7, &[dedicated]), Server::top(&[]));
        let _leaf = polled(&top, "mpi", &pool);
        pool.submit("universe = parallel\nmachine_count = 3\nshould_transfer_files = yes\nqueue");
        await_queue(&pool, "true", [1, 0, 0]);
        await_total(&top, &["jobs_running", "jobs_idle", "cpus_claimed"], json!([1, 0, 3]));
        assert_eq!(top.rows(&["totals", "--by", "user"], &["cpus_claimed"])["alice@lab.example"], json!([3]));

        std::fs::write(pool.path("job.ad"), pool.run(&["condor_q", "-allusers", "-long"]).success()).unwrap();
        eventually(|| {
            let fit = top.json(&["fit", "--job-ad", &pool.path("job.ad")]);
            (pick(&fit["total"], &["now", "when_empty"]) == json!([1, 2])).then_some(()).ok_or(fit)
        });
    }
}

#[test]
fn flocking_to_both_collectors_of_a_pool_and_to_ones_own_moves_no_job() {
    let second = free_port();
    let mut away = Condor::sized("25", 3, &[]);
    away.configure(&format!(
        "COLLECTOR_HOST = $(COLLECTOR_HOST), 127.0.0.1:{second}\nDAEMON_LIST = MASTER NEGOTIATOR STARTD"
    ));
    for port in [away.port, second] {
        away.start(&[
            "env",
            &format!("_CONDOR_COLLECTOR_LOG={}", away.path(&format!("log/{port}"))),
            "condor_collector",
            "-f",
            "-p",
            &port.to_string(),
        ]);
    }
    away.start(&["condor_master", "-f"]);
    let flock =
        format!("FLOCK_TO = $(COLLECTOR_HOST), 127.0.0.1:{}, 127.0.0.1:{second}\nMIN_FLOCK_LEVEL = 3", away.port);
    let home = started("23", 2, &[&flock]);
    home.submit("should_transfer_files = yes\nqueue 6");
    await_queue(&home, "true", [5, 1, 0]);
    for port in [away.port, second] {
        let top = Server::top(&[]);
        let _leaves = [polled(&top, "home", &home), top.leaf("away", &["--condor-poll", &format!("127.0.0.1:{port}")])];
        eventually(|| {
            let found = json!([
                top.rows(&["totals", "--by", "pool"], &JOBS),
                top.rows(&["totals", "--by", "home"], &["cpus_claimed"])
            ]);
            (found == json!([{"away": [3, 0, 0], "home": [2, 1, 0]}, {"home": [5]}]))
                .then_some(())
                .ok_or(found.to_string())
        });
    }
}

#[test]
fn a_pool_under_two_names_counts_once_and_a_schedd_that_goes_is_named() {
    for version in VERSIONS {
        let (pool, mut top) =
            (started(version, 4, &["ACCOUNTING_DOMAIN = bills.example"]), Server::top(&["--condor-listen", ":0"]));
        let _leaves = ["a", "b"].map(|name| polled(&top, name, &pool));
        pool.submit("request_cpus = 3\nqueue 2");
        await_queue(&pool, "true", [1, 1, 0]);
        await_total(&top, &["cpus", "cpus_claimed", "jobs_running", "jobs_idle"], json!([4, 3, 1, 1]));
        for name in ["a", "b"] {
            top.pool_when(name, |pool| {
                pick(&pool["total"], &["cpus", "cpus_claimed", "jobs_idle"]) == json!([4, 3, 1])
            });
        }
        eventually(|| {
            let users = top.rows(&["totals", "--by", "user"], &["cpus_claimed", "jobs_running", "jobs_idle"]);
            (users == json!({"alice@lab.example": [3, 1, 1]})).then_some(()).ok_or(users)
        });
        let ours = top.process.logged_after("condor=");
        for flags in
            [&["-af", "Name", "Cpus"][..], &["-submitters", "-af", "Name", "IdleJobs"], &["-schedd", "-af", "Name"]]
        {
            let listing = |address: &[&str]| pool.run(&[&["condor_status"], address, flags].concat()).success();
            eventually(|| {
                let (found, real) = (listing(&["-pool", &ours]), listing(&[]));
                (found == real).then_some(()).ok_or((flags, found, real))
            });
        }

        pool.run(&["condor_off", "-fast", "-schedd"]).success();
        top.pool_when("a", |pool| {
            pool["notes"].to_string().contains("has gone, so its jobs are left out or out of date")
        });
        for question in ["check", "changes"] {
            eventually(|| {
                Some(top.ask(&[question]).stdout).filter(|answer| !answer.contains("daemon gone")).map_or(Ok(()), Err)
            });
        }
    }
}
