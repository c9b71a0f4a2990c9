//! 100,000 idle jobs of 1,000 kinds in a real schedd: `cargo bench --bench waiting`. Needs root on Debian, like the lab tests.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

#[path = "../tests/lab/condor.rs"]
#[allow(dead_code)]
mod condor;
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use condor::Condor;
use load::process::{heap_bytes, settled_cpu_time, timed};
use support::{ALLOW_THIS_HOST, Daemon, Server, eventually};

const KINDS: u64 = 1000;
const MACHINES: usize = 20_000;

fn submit(pool: &Condor, of_each_kind: u64) {
    let kinds: String = (0..KINDS).map(|kind| format!("{},{}\n", 1000 + 37 * kind, 1 + kind % 8)).collect();
    let request = "should_transfer_files = yes\nrequest_disk = 1024\nrequest_memory = $(m)\nrequest_cpus = $(c)";
    pool.submit(&format!("{request}\nqueue {of_each_kind} m,c from (\n{kinds})"));
}

/// The negotiator is stopped afterwards, or its work would count as the leaf's.
fn negotiate(pool: &Condor) {
    let _negotiator = Daemon::start(&mut pool.command(&["condor_negotiator", "-f"]));
    eventually(|| {
        let unsorted =
            ["condor_q", "-allusers", "-limit", "1", "-constraint", "AutoClusterId =?= undefined", "-af", "ProcId"];
        Some(pool.run(&unsorted).success()).filter(|jobs| !jobs.is_empty()).map_or(Ok(()), Err)
    });
}

/// Returns when it has all the jobs, which is long before its second round.
fn leaf_with(top: &Server, pool: &Condor, jobs: u64) -> Server {
    let collector = format!("127.0.0.1:{}", pool.port);
    let flags =
        ["--condor-poll", &collector, "--condor-jobs", "--interval", "30s", "--condor-listen", ":0", ALLOW_THIS_HOST];
    let leaf = top.leaf("a", &flags);
    eventually(|| {
        Some(leaf.metric(r#"supercollector_waiting_jobs{pool="a",cause="no_machine_fits"}"#))
            .filter(|own| *own != Some(jobs as f64))
            .map_or(Ok(()), Err)
    });
    leaf
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let settings = "MAX_JOBS_PER_SUBMISSION = 200000\nSCHEDD_INTERVAL = 60\nMEMORY = 500";
    let (mut pool, top) = (Condor::new("25", &[settings]), Server::top(&[]));
    pool.start(&["condor_collector", "-f", "-p", &pool.port.to_string()]);
    eventually(|| pool.run(&["condor_status"]).code.filter(|&code| code == 0).ok_or("no collector"));
    let daemon = Daemon::start(&mut pool.command(&["condor_schedd", "-f"]));
    let schedd = daemon.id();
    pool.start(&["condor_startd", "-f"]);
    let mut leaf = None;
    for (more, jobs) in [(10, 10 * KINDS), (90, 100 * KINDS)] {
        drop(leaf.take());
        submit(&pool, more);
        // Its helpers count only once it has reaped them.
        let cost = |work: &mut dyn FnMut()| {
            std::thread::sleep(Duration::from_secs(5));
            let before = settled_cpu_time(schedd);
            work();
            std::thread::sleep(Duration::from_secs(1));
            settled_cpu_time(schedd) - before
        };
        let quietly = || pool.command(&["condor_q", "-allusers", "-long"]).stdout(Stdio::null()).status().unwrap();
        let of_tool = cost(&mut || assert!(quietly().success()));
        let before_negotiation = cost(&mut || drop(leaf_with(&top, &pool, jobs)));
        negotiate(&pool);
        let of_leaf = cost(&mut || leaf = Some(leaf_with(&top, &pool, jobs)));
        let memory = heap_bytes(leaf.as_ref().unwrap().process.id()) / 1e6;
        println!("{jobs} jobs: condor_q -long costs the schedd {of_tool:?}, and the leaf's first round {of_leaf:?}");
        println!("  before a negotiation, {before_negotiation:?}; the leaf takes {memory:.1} MB");
    }

    let mut leaf = leaf.unwrap();
    load::sending::update(&leaf.process.logged_after("condor="), 0..MACHINES, 0).await;
    let mut file = std::io::BufWriter::new(std::fs::File::create(pool.path("slots")).unwrap());
    (0..MACHINES)
        .flat_map(|number| load::machine(number, 0))
        .for_each(|ad| writeln!(file, "{}\n", ad.join("\n")).unwrap());
    drop(file);
    top.pool_when("a", |pool| pool["total"]["slots"] == 1 + MACHINES * load::SLOTS_PER_MACHINE);
    let why = || {
        let answer = top.json(&["why"]);
        let is_certain = answer["rows"].as_array().unwrap().iter().all(|row| row["certain"] == true);
        if is_certain { Ok(answer) } else { Err(answer["rows"][0].to_string()) }
    };
    eventually(why);
    let ours = timed(|| assert_eq!(why().unwrap()["rows"].as_array().unwrap().len(), KINDS as usize));
    let five = "ProcId < 50 && ProcId % 10 == 0 && ClusterId == 1";
    let analysis = ["condor_q", "-allusers", "-better-analyze", "-slotads", "slots", "-constraint", five];
    let theirs = timed(|| assert!(pool.run(&analysis).success().contains("1.040")));
    println!(
        "Over 100,000 slots, `why` takes {ours:?} for {KINDS} kinds, and condor_q -better-analyze {theirs:?} for five"
    );
}
