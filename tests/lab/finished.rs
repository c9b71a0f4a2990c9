//! The jobs that leave a real schedd, against a recount of its history.

use serde_json::{Value, json};

use crate::condor::Condor;
use crate::support::{Scratch, Server, eventually, free_port, pick};

/// Jobs that succeed, fail and are removed.
fn run_jobs(pool: &Condor) {
    pool.submit("arguments = 1\nqueue 2");
    pool.submit("arguments = wrong\nqueue");
    pool.submit("hold = true\nqueue");
    pool.run(&["condor_rm", "-constraint", "JobStatus == 5"]).success();
    eventually(|| {
        let listing = pool.run(&["condor_q", "-allusers", "-af", "JobStatus"]).success();
        listing.is_empty().then_some(()).ok_or(listing)
    });
}

fn await_recount(top: &Server, pool: &Condor, rounds: u64) {
    let seconds = pool.run(&["condor_history", "-af", "RemoteWallClockTime * (CpusProvisioned ?: 0)"]).success();
    let seconds: f64 = seconds.lines().map(|line| line.parse::<f64>().unwrap()).sum();
    eventually(|| {
        let total: Value = top.json(&["report", "--jobs", "--since", "1h"])["total"].take();
        let has_hours = total["job_core_hours"].as_f64().is_some_and(|hours| (hours * 3600.0 - seconds).abs() < 0.1);
        let counts = pick(&total, &["jobs_finished", "jobs_failed", "jobs_removed"]);
        (has_hours && counts == json!([4 * rounds, rounds, rounds])).then_some(()).ok_or(total)
    });
}

fn each_job_counts_once_through_kills_and_rotation(version: &'static str) {
    let rotation = "MAX_HISTORY_LOG = 8000\nMAX_HISTORY_ROTATIONS = 20\nNEGOTIATOR_INTERVAL = 2";
    let (mut pool, scratch) = (Condor::sized(version, 4, &[rotation]), Scratch::new());
    pool.start(&["condor_master", "-f"]);
    let (address, collector) = (format!("127.0.0.1:{}", free_port()), format!("127.0.0.1:{}", pool.port));
    let start = || {
        let top = Server::top(&["--listen", &address, "--state-dir", &scratch.path("top")]);
        let state = scratch.path("leaf");
        (top.leaf("p", &["--condor-poll", &collector, "--condor-jobs", "--interval", "1s", "--state-dir", &state]), top)
    };
    let (leaf, top) = start();
    run_jobs(&pool);
    await_recount(&top, &pool, 1);
    drop((leaf, top));
    run_jobs(&pool);
    let (leaf, top) = start();
    await_recount(&top, &pool, 2);
    assert!(!leaf.process.log().contains("turned over"), "{}", leaf.process.log());

    let discreet = Server::top(&[]);
    let _leaf = discreet.leaf("p", &["--condor-poll", &collector, "--condor-jobs", "--withhold-users"]);
    eventually(|| {
        let rows = discreet.rows(&["report", "--jobs", "--since", "1h", "--by", "user"], &["jobs_finished"]);
        (rows == json!({"withheld": [8]})).then_some(()).ok_or(rows)
    });

    let listing = scratch.write("history", pool.run(&["condor_history", "-long"]).success());
    assert!(top.ask(&["import", "--pool", "p", "--jobs", &listing]).success().contains("Counted already: 8"));
}

#[test]
fn each_job_of_23_counts_once() {
    each_job_counts_once_through_kills_and_rotation("23");
}

#[test]
fn each_job_of_25_counts_once() {
    each_job_counts_once_through_kills_and_rotation("25");
}
