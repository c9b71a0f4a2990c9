//! `scontrol show nodes`, on one line or many, and `squeue -o '%i|%T|%C|%P'` with or without `|%r`.

use std::collections::{BTreeMap, HashSet};

use super::ads::{Ads, Draft};
use super::slurm::{Fields, KEYS, add_node_fields};
use super::{check_ending, quoted};
use crate::summary::{Gap, Gaps, Jobs};

const RUNNING: &str = "RUNNING COMPLETING CONFIGURING RESIZING SIGNALING STAGE_OUT";
const IDLE: &str = "PENDING REQUEUED REQUEUE_FED EXPEDITING";
const HELD: &str = "REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT";
/// As in HTCondor's totals, a suspended job is none of the three.
const UNCOUNTED: &str =
    "SUSPENDED STOPPED COMPLETED CANCELLED FAILED TIMEOUT NODE_FAIL PREEMPTED BOOT_FAIL DEADLINE OUT_OF_MEMORY REVOKED";
const FORMAT: &str = "squeue --all --array -o '%i|%T|%C|%P|%r'";

pub fn convert_nodes(text: &str, ads: &mut Ads) -> Result<(), String> {
    check_ending(text)?;
    let (mut nodes, mut last_key, mut last_keys) = (Vec::<Fields>::new(), "", HashSet::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        if line.starts_with("NodeName=") {
            last_keys.insert(last_key);
            nodes.push(Fields::new());
        } else if !line.starts_with([' ', '\t']) {
            return Err(format!("line {number} is not of scontrol show nodes; give squeue an --exec of its own"));
        }
        last_key = line.trim_start().split('=').next().unwrap_or_default();
        // People write these, and they come after all that is read here.
        let line = ["Reason=", "Comment=", "Extra="]
            .iter()
            .fold(line, |line, free| line.split(free).next().unwrap_or_default());
        let pairs = line.split_whitespace().filter_map(|word| word.split_once('='));
        for (key, value) in
            pairs.filter_map(|(key, value)| Some((KEYS.iter().find(|(known, _)| *known == key)?.0, value)))
        {
            nodes.last_mut().into_iter().for_each(|node| _ = node.entry(key).or_insert_with(|| value.into()));
        }
    }
    let is_closed = text.lines().next_back().is_some_and(|line| line.trim().is_empty());
    if !is_closed && nodes.len() > 1 && !last_keys.contains(last_key) && last_key != "Reason" {
        return Err("cut short: its last node stops where no other does, and without a blank line".into());
    }
    add_node_fields(nodes.into_iter().map(Ok), ads)
}

/// Each partition is a group of jobs. One that waits for several counts in the first.
pub fn convert_jobs(text: &str, ads: &mut Ads) -> Result<(), String> {
    check_ending(text)?;
    let (mut groups, mut seen, mut has_reasons) = (BTreeMap::<&str, Jobs>::new(), HashSet::new(), true);
    for (line, number) in text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty()) {
        let cells: Vec<_> = line.splitn(5, '|').map(str::trim).collect();
        let (id, state, partitions, reason) = match cells[..] {
            [id, state, cpus, partitions, ref reason @ ..] if cpus.parse::<u64>().is_ok() || cpus == "CPUS" => {
                (id, state, partitions, reason.first())
            }
            _ => return Err(format!("line {number} is not of {FORMAT}")),
        };
        has_reasons &= reason.is_some();
        if id.contains('[') {
            return Err(format!("line {number} stands for many tasks of an array; use {FORMAT}"));
        } else if id == "JOBID" || !seen.insert(id) {
            continue;
        }
        let is = |words: &str| words.split(' ').any(|word| word.eq_ignore_ascii_case(state));
        let is_held = reason.is_some_and(|reason| {
            reason.starts_with("JobHeld")
                || reason.starts_with("JobHold")
                || reason.ends_with(" held")
                || reason.ends_with("_held")
        });
        let jobs = groups.entry(partitions.split(',').next().unwrap_or_default()).or_default();
        if is(RUNNING) {
            jobs.running += 1;
        } else if is(HELD) || (is(IDLE) && is_held) {
            jobs.held += 1;
        } else if is(IDLE) {
            jobs.idle += 1;
        } else if !is(UNCOUNTED) {
            ads.note(format!("job {} has the unknown state {}, and is left out", quoted(id), quoted(state)));
        }
    }
    let gaps = Gaps::from_iter((!has_reasons).then_some(Gap::JobsHeld));
    ads.add(Draft::new("Slurm").scheduler("squeue", groups.values().copied().sum(), gaps))?;
    groups.into_iter().try_for_each(|(group, jobs)| ads.add(Draft::new("Slurm").group(group, "squeue", jobs)))
}
