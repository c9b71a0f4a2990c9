//! Constraints select what the real `condor_status` selects.

use std::collections::BTreeSet;
use std::fs;

use crate::condor::Condor;
use crate::support::{Server, capture, repository};

const CONSTRAINTS: [&str; 12] = [
    r#"State == "claimed""#,
    r#"State =?= "claimed" || Activity isnt "Idle""#,
    "Memory >= 4096 && Cpus > 1",
    "GPUs",
    "!PartitionableSlot",
    "DynamicSlot =!= true",
    "Start",
    "MY.SlotWeight / TotalCpus > 0.3",
    r#"regexp("^SLOT1_\d@", Name, "i")"#,
    r#"sum(ChildCpus) > 3 && member("Claimed", ChildState)"#,
    "countMatches(Capability >= 7, AvailableGPUs) > 0 || TotalIdleJobs > 2",
    r#"size(Site ?: "") > 5 || TARGET.Cpus > 0 || Absent"#,
];

#[test]
fn on_every_capture() {
    let (top, tool) = (Server::top(&[]), Condor::new("25", &[]));
    let mut selected = 0;
    for scenario in fs::read_dir(repository("tests/data/pools")).unwrap() {
        let pool = scenario.unwrap().file_name().into_string().unwrap();
        fs::copy(capture(&pool), tool.path("ads")).unwrap();
        let _leaf = top.leaf(&pool, &["--file", &capture(&pool)]);
        top.pool_in(&pool, "live");
        for constraint in CONSTRAINTS {
            let real =
                tool.run(&["condor_status", "-any", "-ads", "ads", "-constraint", constraint, "-af", "Name"]).success();
            let ours =
                top.json(&["status", "--pool", &pool, "--type", "any", "--constraint", constraint, "--attr", "Name"]);
            let ours = ours["ads"].as_array().unwrap().iter().map(|ad| ad["attributes"]["Name"].as_str().unwrap());
            assert_eq!(ours.collect::<BTreeSet<_>>(), real.lines().collect(), "{constraint} in {pool}");
            selected += real.lines().count();
        }
    }
    assert!(selected > 500, "{selected}");
}
