//! What `fit` foretells, beside what real negotiators then start and what `condor_q -better-analyze` says.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::Value;

use crate::condor::Condor;
use crate::support::{Server, eventually};

const GPUS: &str = r#"#!/bin/sh
echo 'DetectedGPUs="GPU-a1, GPU-a2, GPU-b1"'
echo 'GPU_a1=[ id="GPU-a1"; Capability=8.0; ]'
echo 'GPU_a2=[ id="GPU-a2"; Capability=8.0; ]'
echo 'GPU_b1=[ id="GPU-b1"; Capability=7.0; ]'
"#;

/// The flags of `fit`, the lines of a submit file that mean the same, and how many copies start.
const JOBS: [(&[&str], &str, u64); 12] = [
    (&["--memory", "1GiB"], "", 8),
    (&["--cpus", "3", "--memory", "1GiB"], "request_cpus = 3", 2),
    (&["--memory", "3GiB"], "request_memory = 3G", 2),
    // Each takes 2,816 MiB, so the third no longer fits.
    (&["--memory", "2700"], "request_memory = 2700", 2),
    (&["--gpus", "1", "--cpus", "2", "--memory", "1GiB"], "request_gpus = 1\nrequest_cpus = 2", 0),
    (&["--gpus", "1", "--memory", "1GiB", "--set", "AcctGroup=\"ml\""], "request_gpus = 1\naccounting_group = ml", 3),
    (
        &["--require-gpus", "Capability >= 8", "--memory", "1GiB", "--set", "AcctGroup=\"ml\""],
        "request_gpus = 1\nrequire_gpus = Capability >= 8\naccounting_group = ml",
        2,
    ),
    (&["--set", "RequestLicenses=2", "--memory", "1GiB"], "request_Licenses = 2", 2),
    (&["--require", "PartitionableSlot =!= true", "--memory", "1GiB"], "requirements = PartitionableSlot =!= true", 2),
    (&["--require", "TARGET.Cpus > 3", "--memory", "1GiB"], "requirements = TARGET.Cpus > 3", 3),
    // The partitionable slot matches, but the slot that is cut from it refuses.
    (&["--set", "IsFussy=true", "--memory", "1GiB"], "+IsFussy = true", 2),
    (
        &["--require-gpus", "Capability <= 7.5", "--memory", "1GiB", "--set", "AcctGroup=\"ml\""],
        "request_gpus = 1\ngpus_maximum_capability = 7.5\naccounting_group = ml",
        1,
    ),
];

/// A central manager with a partitionable slot, a machine with static slots, and one whose GPUs are for one group.
fn pool(version: &'static str) -> [Condor; 3] {
    let shared = ["FILESYSTEM_DOMAIN = lab.example", "TRUST_UID_DOMAIN = true", "NEGOTIATOR_INTERVAL = 2"];
    let manager = Condor::sized(
        version,
        6,
        &[&shared[..], &["MACHINE_RESOURCE_Licenses = 5", "START = TARGET.IsFussy =!= true || Cpus > 1"]].concat(),
    );
    let collector = format!("COLLECTOR_HOST = 127.0.0.1:{}", manager.port);
    let worker = |cpus, own: &[&str]| {
        Condor::sized(version, cpus, &[&shared[..], &[&collector, "DAEMON_LIST = MASTER STARTD"], own].concat())
    };
    let of_static = [
        "MEMORY = 4096",
        "NUM_SLOTS = 2",
        "NUM_SLOTS_TYPE_1 = 2",
        "SLOT_TYPE_1 = 50%",
        "SLOT_TYPE_1_PARTITIONABLE = false",
    ];
    let of_gpus = [
        r#"START = TARGET.RequestGPUs > 0 && TARGET.AcctGroup =?= "ml""#,
        "MACHINE_RESOURCE_INVENTORY_GPUs = $(LOCAL_DIR)/gpus",
    ];
    let mut hosts = [manager, worker(2, &of_static), worker(8, &of_gpus)];
    std::fs::write(hosts[2].path("gpus"), GPUS).unwrap();
    std::fs::set_permissions(hosts[2].path("gpus"), PermissionsExt::from_mode(0o755)).unwrap();
    hosts.iter_mut().for_each(|host| host.start(&["condor_master", "-f"]));
    hosts
}

fn copies(leaf: &Server, flags: &[&str], figure: &str) -> BTreeMap<String, u64> {
    let answer = leaf.json(&[&["fit", "--by", "machine"], flags].concat());
    assert_eq!(answer["complete"], true, "{answer}");
    let row = |row: &Value| (row["by"]["machine"].as_str().unwrap().to_owned(), row[figure].as_u64().unwrap());
    answer["rows"].as_array().unwrap().iter().map(row).filter(|(_, copies)| *copies > 0).collect()
}

fn running(manager: &Condor) -> BTreeMap<String, u64> {
    let (hosts, mut copies) =
        (manager.run(&["condor_q", "-allusers", "-run", "-af", "RemoteHost"]).success(), BTreeMap::new());
    hosts
        .lines()
        .filter_map(|slot| slot.split_once('@'))
        .for_each(|(_, host)| *copies.entry(host.into()).or_default() += 1);
    copies
}

fn foretells_what_starts(version: &'static str) {
    let [manager, _static, _gpus] = &pool(version);
    let leaf = Server::start(&["leaf", "--pool", "a", "--condor-poll", &format!("127.0.0.1:{}", manager.port)]);
    for (flags, lines, expected) in JOBS {
        leaf.pool_when("a", |pool| pool["total"]["cpus_free"] == 16 && pool["total"]["slots"] == 4);
        let foretold = copies(&leaf, flags, "now");
        assert_eq!(foretold.values().sum::<u64>(), expected, "{flags:?}: {foretold:?}");
        let jobs = format!("{lines}\nqueue {}", expected + 2);
        manager.describe(&jobs);
        manager.run(&["condor_submit", "-dry-run", "dry", "job"]).success();
        assert_eq!(copies(&leaf, &["--job-ad", &manager.path("dry")], "now"), foretold, "{lines}");
        manager.submit(&jobs);
        let await_foretold = || {
            eventually(|| {
                Some(running(manager)).filter(|found| *found != foretold).map_or(Ok(()), |found| Err((lines, found)))
            })
        };
        await_foretold();

        // Two more cycles start nothing. A job too many would run for an hour.
        std::thread::sleep(Duration::from_secs(5));
        await_foretold();
        let idle = manager.run(&["condor_q", "-allusers", "-idle", "-long"]).success();
        std::fs::write(manager.path("idle"), idle).unwrap();
        let of_idle = ["--job-ad", &manager.path("idle")];
        eventually(|| Some(copies(&leaf, &of_idle, "now")).filter(|left| !left.is_empty()).map_or(Ok(()), Err));
        assert_eq!(copies(&leaf, &of_idle, "when_empty"), foretold, "{lines}");
        manager.run(&["condor_rm", "-all"]).success();
    }
    names_the_clauses_that_no_slot_meets(manager, &leaf);
}

fn names_the_clauses_that_no_slot_meets(manager: &Condor, leaf: &Server) {
    manager.submit("request_memory = 64G\nrequirements = Site == \"mars\" && Cpus > 0\nqueue 1");
    let analysis = manager.run(&["condor_q", "-allusers", "-idle", "-better-analyze"]).success();
    let unmet = analysis.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [step, "0", ref clause @ ..] if step.starts_with('[') && !clause[0].starts_with('[') => Some(clause.join(" ")),
        _ => None,
    });
    let mut unmet: Vec<_> = unmet.collect();
    std::fs::write(manager.path("idle"), manager.run(&["condor_q", "-allusers", "-idle", "-long"]).success()).unwrap();
    let obstacles = leaf.json(&["fit", "--job-ad", &manager.path("idle")])["rows"][0]["obstacles"].take();
    let everywhere =
        obstacles.as_array().unwrap().iter().filter(|own| own["side"] == "job" && own["machines_when_empty"] == 3);
    let mut ours: Vec<_> = everywhere.map(|own| own["clause"].as_str().unwrap()).collect();
    unmet.sort();
    ours.sort_unstable();
    assert_eq!(ours, unmet, "{analysis}");
    assert_eq!(ours.len(), 2);
}

#[test]
fn version_23_starts_what_was_foretold() {
    foretells_what_starts("23");
}

#[test]
fn version_25_starts_what_was_foretold() {
    foretells_what_starts("25");
}
