//! The history that a real CondorView server writes.

use serde_json::json;

use crate::condor::Condor;
use crate::support::{Server, eventually, pick};

#[test]
fn the_history_of_a_real_view_server_is_imported() {
    let mut pool = Condor::sized("23", 4, &["KEEP_POOL_HISTORY = true", "POOL_HISTORY_SAMPLING_INTERVAL = 1"]);
    let directory = pool.path("view");
    assert!(std::process::Command::new("install").args(["-d", "-m", "777", &directory]).status().unwrap().success());
    pool.configure(&format!("POOL_HISTORY_DIR = {directory}"));
    pool.start(&["condor_master", "-f"]);
    pool.submit("accounting_group = group_a\nqueue 6");

    let top = Server::top(&[]);
    eventually(|| {
        let outcome = top.ask(&["import", "--pool", "old", "--without-leaf", &directory]);
        let users = top.rows(&["report", "--since", "1h", "--by", "user,group"], &["slot_hours"]);
        users.get("alice@lab.example group_a").map(drop).ok_or(format!("{outcome:?} {users}"))
    });
    eventually(|| {
        top.ask(&["import", "--pool", "old", "--without-leaf", &directory]);
        let samples = top.json(&["history", "--step", "1m"])["samples"].take();
        let last = samples
            .as_array()
            .unwrap()
            .last()
            .map(|last| pick(last, &["slots_claimed", "jobs_running", "jobs_idle", "cpus"]));
        (last == Some(json!([4, 4, 2, null]))).then_some(()).ok_or(format!("{last:?}"))
    });
}
