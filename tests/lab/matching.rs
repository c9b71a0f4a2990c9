//! Whether a job and a slot match, beside `condor_q -analyze`, on random pairs of ads.

use std::collections::BTreeMap;

use fastrand::Rng;
use supercollector::classad::AdText;
use supercollector::model::summary::SlotState;
use supercollector::query::matching::{Fit, Job, Matcher, Slot};

use crate::condor::{Condor, VERSIONS};

const PAIRS: usize = 1500;
const JOB: &str = "MyType = \"Job\"\nProcId = 0\nJobStatus = 1\nUser = \"a@b\"\nOwner = \"a\"";
const SLOT: &str = "MyType = \"Machine\"";
/// An attribute refers only to later ones, of either ad, so that none refers to itself.
const NAMES: [&str; 5] = ["A", "B", "C", "D", "E"];

fn expression(rng: &mut Rng, names: &[&str], depth: u8) -> String {
    let part = |rng: &mut Rng| expression(rng, names, depth - 1);
    match rng.u8(if depth == 0 { 0..4 } else { 2..12 }) {
        1..4 if let Some(name) = rng.choice(names) => {
            format!("{}{name}", rng.choice(["", "", "MY.", "TARGET."]).unwrap())
        }
        0..4 => {
            rng.choice(["0", "1", "2", "2.5", "true", "true", "false", "undefined", "\"a\"", "\"A\""]).unwrap().into()
        }
        4..9 => {
            let operator =
                rng.choice(["&&", "&&", "||", "||", "==", "!=", "=?=", "=!=", "=!=", ">=", "<", "+"]).unwrap();
            format!("({} {operator} {})", part(rng), part(rng))
        }
        9 => format!("{}({})", rng.choice(["!", "isUndefined", "isInteger", "!isError"]).unwrap(), part(rng)),
        10 => format!("ifThenElse({},{},{})", part(rng), part(rng), part(rng)),
        _ => format!("(({}) ?: ({}))", part(rng), part(rng)),
    }
}

fn ad(rng: &mut Rng, own: &str, pair: usize) -> String {
    let mut text = format!("{own}\nPair = {pair}\nName = \"{pair}\"\nClusterId = {}\n", pair + 1);
    for (at, name) in NAMES.iter().enumerate() {
        if rng.u8(..3) > 0 {
            let depth = rng.u8(..2);
            text += &format!("{name} = {}\n", expression(rng, &NAMES[at + 1..], depth));
        }
    }
    let policy = expression(rng, &NAMES, 2);
    text + &format!("Requirements = TARGET.Pair == {pair} && {policy}\n")
}

#[test]
fn random_pairs_match_as_they_do_in_both_versions() {
    let mut rng = Rng::with_seed(1);
    let pairs: Vec<_> = (0..PAIRS).map(|pair| [JOB, SLOT].map(|own| ad(&mut rng, own, pair))).collect();
    let matches = |[job, slot]: &[String; 2]| {
        let (job, ad) = (Job::from_lines(job.lines()).unwrap(), &AdText::from_lines(slot.lines()).unwrap());
        let slot = Slot {
            ad,
            state: SlotState::Unclaimed,
            is_partitionable: false,
            is_backfill: false,
            is_unavailable: false,
        };
        Matcher::new(&job).machine([slot].into_iter(), &Fit::default()).unwrap().now == 1
    };
    let ours: Vec<_> = pairs.iter().map(matches).collect();
    assert!(ours.iter().filter(|&&matches| matches).count() > PAIRS / 10);
    for version in VERSIONS {
        let tool = Condor::new(version, &[]);
        for (side, name) in ["jobs", "slots"].into_iter().enumerate() {
            std::fs::write(tool.path(name), pairs.iter().map(|pair| format!("{}\n", pair[side])).collect::<String>())
                .unwrap();
        }
        let table = tool.run(&["condor_q", "-jobads", "jobs", "-slotads", "slots", "-analyze:summary"]).success();
        // The sixth word of a job's line is the number of slots that are available to it.
        let words = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let real: BTreeMap<usize, _> = words
            .filter_map(|words| Some((words.first()?.strip_suffix(".0")?.parse().ok()?, *words.get(5)? == "1")))
            .collect();
        let differing = (0..PAIRS).filter(|&pair| ours[pair] != real[&(pair + 1)]);
        let differing: Vec<_> =
            differing.map(|pair| format!("we say {}:\n{}", ours[pair], pairs[pair].join("--\n"))).collect();
        assert!(differing.is_empty(), "{version}: {} differ:\n{}", differing.len(), differing.join("\n"));
    }
}
