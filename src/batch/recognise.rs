//! Tells from the start of a text which system printed it.

use super::{Ads, glue, json, pbs_text, slurm_text, torque_xml};

type Convert = fn(&str, &mut Ads) -> Result<(), String>;

/// What Slurm's and PBS's JSON may start with. No ad of HTCondor's does.
const FIRST_KEYS: [&str; 10] =
    ["nodes", "meta", "errors", "warnings", "last_update", "jobs", "timestamp", "pbs_version", "pbs_server", "Queue"];

/// None for HTCondor's own forms, and for what is of no known kind.
pub fn converter(head: &str) -> Option<Convert> {
    let head = head.trim_start();
    let mut lines = head.lines().filter(|line| !line.trim().is_empty());
    let (first, second) = (lines.next()?.trim_end(), lines.next().unwrap_or_default());
    let starts =
        |text: &str, start: &str| text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start));
    let is_preamble = |line: &str| line.trim().is_empty() || line.starts_with(['#', ' ']) || starts(line, "version:");
    let first_key = head.strip_prefix('{').and_then(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
    let is_word =
        |text: &str| !text.is_empty() && !text.contains([' ', '\t', '=', '<', '{']) && !text.starts_with(['[', '#']);
    Some(if first_key.is_some_and(|key| FIRST_KEYS.contains(&key)) {
        json::convert
    } else if head.starts_with('<') && head.split('<').take(3).any(|tag| tag.starts_with("Data")) {
        torque_xml::convert
    } else if head.starts_with("NodeName=") && !head.starts_with("NodeName=\"") {
        slurm_text::convert_nodes
    } else if head.lines().find(|line| !is_preamble(line)).is_some_and(|line| starts(line, "dn:")) {
        glue::convert
    } else if (first.starts_with("JOBID") && !first.contains('='))
        || first.split_once('|').is_some_and(|(id, _)| is_word(id))
    {
        slurm_text::convert_jobs
    } else if first.starts_with("Queue: ")
        || (is_word(first) && second.starts_with([' ', '\t']) && second.contains(" = "))
    {
        pbs_text::convert
    } else {
        return None;
    })
}
