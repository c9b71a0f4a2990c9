//! `condor_status` gets a right answer from a supercollector, or an error. The three pools flock to
//! each other, and `condor_q -global` said that they have 16 running, 7 idle and 3 held jobs.

use crate::condor::{Condor, VERSIONS};
use crate::support::{Outcome, Server, repository};

#[track_caller]
pub fn assert_fails(outcome: Outcome) {
    assert!(outcome.code != Some(0) && !outcome.stdout.contains("lab.example"), "{outcome:?}");
}

#[test]
fn jobs_count_once_and_nothing_is_given_with_a_pool_down() {
    for version in VERSIONS {
        let (tool, mut top) = (Condor::new(version, &[]), Server::top(&["--condor-listen", ":0"]));
        let mut leaves = ["chem", "phys", "gpu"].map(|pool| {
            let file = repository(&format!("tests/data/flocking/{pool}.long")).display().to_string();
            let leaf = top.leaf(pool, &["--file", &file]);
            top.pool_in(pool, "live");
            leaf
        });
        let address = top.process.logged_after("condor=");
        let ask = |line: &str| tool.run(&line.split(' ').chain(["-pool", &address]).collect::<Vec<_>>());

        for line in ["condor_status -submitters", "condor_status -submitters -total", "condor_status -schedd -total"] {
            let table = ask(line).success();
            let total: Vec<_> =
                table.lines().rfind(|line| line.contains("Total")).unwrap().split_whitespace().collect();
            assert_eq!(total[1..], ["16", "7", "3"], "{table}");
        }
        for line in [
            "-submitters -constraint IdleJobs>0",
            "-any -constraint MyType==\"Submitter\"",
            "-any -constraint MyType==\"Submitter\"||Absent",
        ] {
            let idle = ask(&format!("condor_status {line} -af IdleJobs")).success();
            assert_eq!(idle.lines().map(|count| count.parse::<u32>().unwrap()).sum::<u32>(), 7, "{idle}");
        }

        leaves[2].process.terminate();
        for line in ["", " -total", " -submitters", " -schedd", " -any"] {
            assert_fails(ask(&format!("condor_status{line}")));
        }
        let of_others = ask(r#"condor_status -constraint SupercollectorPool!="gpu" -af SupercollectorPool"#).success();
        assert!(of_others.contains("chem") && of_others.contains("phys"), "{of_others}");
    }
}
