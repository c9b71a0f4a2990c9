//! Real processes in trouble: `cargo bench --bench faults`, or with `-- heal`, `freeze` or `overload` for one part.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Duration;

use support::faults::{FAULTS, Federation};
use support::overload::{LEAF_FLAGS, TOP_FLAGS, overload_leaf, overload_supercollector};
use support::{BINARY, Daemon, Server, capture};

const ROUNDS: usize = 100;
const FROZEN_MINUTES: u32 = 4;
/// On data and stacks, whether they are touched or not.
const MEMORY_CAP_MIB: u64 = 1024;

/// `VmRSS` is the resident size, and `VmHWM` its peak.
fn megabytes(server: &Server, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    status.split(field).nth(1).unwrap().split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024 / 1_000_000
}

fn heal() {
    let (mut federation, mut times) = (Federation::start(2), FAULTS.map(|_| Vec::new()));
    for kind in (0..FAULTS.len()).cycle().take(ROUNDS) {
        times[kind].push(federation.round(FAULTS[kind]));
    }
    for (fault, mut times) in FAULTS.into_iter().zip(times) {
        times.sort();
        println!(
            "{fault}: exact again in {:.1?} (median), {:.1?} at worst",
            times[times.len() / 2],
            times[times.len() - 1]
        );
    }
}

fn freeze() {
    let top = Server::top(&[]);
    let leaf = top.leaf("busy", &["--batch-window", "0s", "--group-by", "machine=Machine"]);
    let play = ["simulate", "--machines", "2000", "--interval", "100ms", "--server", &leaf.grpc];
    let _load = Daemon::start(Command::new(BINARY).args(play));
    top.pool_when("busy", |pool| pool["total"]["machines"] == 2000);
    top.process.signal("STOP");
    for half_minutes in 1..=2 * FROZEN_MINUTES {
        std::thread::sleep(Duration::from_secs(30));
        let taken = leaf.metric("supercollector_ads_received_total").unwrap();
        println!("parent frozen for {} s: {taken} ads taken, {} MB", 30 * half_minutes, megabytes(&leaf, "VmRSS"));
    }
    top.process.signal("CONT");
    top.pool_in("busy", "live");
}

async fn overload() {
    let capped = |words: &[&[&str]]| {
        let script = format!("ulimit -d {}; exec \"$0\" \"$@\"", MEMORY_CAP_MIB << 10);
        Server::of(Command::new("sh").args(["-c", &script, BINARY]).args(words.concat()))
    };
    let top = capped(&[&["serve"], &TOP_FLAGS]);
    let leaf = capped(&[&["leaf", "--pool", "flooded", "--upstream", &top.grpc], &LEAF_FLAGS]);
    let _bystander = top.leaf("chem", &["--file", &capture("pslots-25")]);
    ["chem", "flooded"].into_iter().for_each(|pool| _ = top.pool_in(pool, "live"));
    for round in 0..ROUNDS {
        tokio::join!(overload_supercollector(&top, round), overload_leaf(&leaf, round));
        let totals = top.json(&["totals", "--pool", "chem", "--strict"]);
        assert_eq!(totals["total"]["cpus"], 60);
    }
    let [top, leaf] = [&top, &leaf].map(|server| megabytes(server, "VmHWM"));
    println!(
        "{ROUNDS} rounds past every limit, capped at {MEMORY_CAP_MIB} MiB: peaks of {top} MB (top) and {leaf} MB (leaf)"
    );
}

#[tokio::main]
async fn main() {
    let wanted = |part| std::env::args().skip(1).find(|word| !word.starts_with('-')).is_none_or(|word| word == part);
    wanted("heal").then(heal);
    wanted("freeze").then(freeze);
    if wanted("overload") {
        overload().await;
    }
}
