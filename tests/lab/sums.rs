//! Sums and maxima of the captured pools, beside `condor_status -af`.

use std::fs;

use crate::condor::Condor;
use crate::support::{Server, repository};

const EXPRESSIONS: [&str; 4] = ["Cpus", "Memory / 1024.0", "GPUs", "TotalIdleJobs"];

#[test]
fn sums_and_maxima_are_those_of_condor_status() {
    let tool = Condor::new("25", &[]);
    for scenario in fs::read_dir(repository("tests/data/pools")).unwrap() {
        let file = tool.path("ads");
        fs::copy(scenario.unwrap().path().join("ads.long"), &file).unwrap();
        let leaf = Server::start(&["leaf", "--pool", "a", "--file", &file]);
        leaf.pool_in("a", "live");
        for expr in EXPRESSIONS {
            let listing =
                tool.run(&["condor_status", "-any", "-ads", &file, "-constraint", "Absent =!= true", "-af", expr]);
            let listing = listing.success();
            let numbers: Vec<f64> = listing.lines().filter_map(|line| line.parse().ok()).collect();
            let total = leaf.json(&["totals", "--type", "any", "--sum", expr, "--max", expr])["total"].take();
            let theirs = [f64::max, |a, b| a + b].map(|join| numbers.iter().copied().reduce(join));
            assert_eq!(["maxima", "sums"].map(|key| total[key][expr].as_f64()), theirs, "{expr} of {listing}");
            assert_eq!(total["left_out"][expr], listing.lines().count() - numbers.len());
        }
    }
}
