//! `squeue -o '%i|%T|%C|%P'`, with or without `|%r`, its header, and the lines that `-M` adds. Columns after those are read
//! only if a header names them.

use std::io::Read;

use super::{Job, Lists, gres, is_hold, tasks_in};
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::lines::{Lines, has_state, strip_word};

const FORMAT: &str = "squeue --all --array -o '%i|%T|%C|%P|%r'";
/// The title of `%r`, and a part of that of `%R`.
const REASON: &str = "REASON";
const CLUSTER: &str = "CLUSTER: ";

/// In any format, so that a wrong one gets its own message.
pub fn starts_jobs(line: &str) -> bool {
    let is_id = |id: &str| id.starts_with(|first: char| first.is_ascii_digit()) && !id.contains([' ', '=']);
    let is_header = strip_word(line, "JOBID").is_some() && !line.contains('=');
    is_header || line.starts_with(CLUSTER) || line.split_once('|').is_some_and(|(id, _)| is_id(id.trim_end()))
}

pub fn read_jobs(lines: &mut Lines<'_, impl Read>, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
    let (mut cluster, mut titles) = (String::new(), Vec::<String>::new());
    while let Some(line) = lines.next()? {
        let text = line.text.trim();
        let is_id = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
        let is_cut = is_id(text) && line.check_ending().is_err();
        let is_of_other_format = !cluster.is_empty() && text.split_once(' ').is_some_and(|(id, _)| is_id(id));
        if !(starts_jobs(text) || has_state(text) || is_cut || is_of_other_format) {
            if lines.ends_listing(&line)? {
                break;
            }
            continue;
        }
        line.check_ending()?;
        let list = harvest.lists.jobs.get_or_insert_default();
        if let Some(name) = text.strip_prefix(CLUSTER) {
            cluster = name.trim().into();
            list.name_cluster(&cluster);
            continue;
        }
        let cells: Vec<_> = text.split('|').map(str::trim).collect();
        match cells[..] {
            [_, _, cpus, _, ref rest @ ..] if cpus.eq_ignore_ascii_case("CPUS") => {
                titles = rest.iter().map(|title| title.to_ascii_uppercase()).collect();
                if !titles.iter().any(|title| title.contains(REASON)) {
                    list.lacks_reasons();
                }
            }
            [id, states, cpus, partitions, ref rest @ ..] if starts_jobs(text) && gres::count(cpus).is_some() => {
                let tasks = id.split_once('[').map_or(Some(1), |(_, list)| tasks_in(list.strip_suffix(']')?));
                let many = || format!("line {} stands for many tasks of an array; use {FORMAT}", line.number);
                let cell = |is_wanted: &dyn Fn(&str) -> bool| rest.get(titles.iter().position(|own| is_wanted(own))?);
                let reason = if titles.is_empty() { rest.first() } else { cell(&|title| title.contains(REASON)) };
                let [user, account, tres, submitted] = ["USER", "ACCOUNT", "TRES_ALLOC", "SUBMIT_TIME"]
                    .map(|wanted| cell(&|title| title == wanted).copied().unwrap_or_default());
                // `%R` has a waiting job's reason in brackets, and a running job's nodes.
                let nodes =
                    cell(&|title| title.starts_with("NODELIST")).copied().filter(|nodes| !nodes.starts_with('('));
                let nodes = nodes.unwrap_or_default();
                let (tasks, is_held) = (Some(tasks.ok_or_else(many)?), reason.copied().map(is_hold));
                let (reason, cpus) = (reason.copied().unwrap_or_default(), gres::count(cpus));
                Job {
                    id,
                    cluster: &cluster,
                    states,
                    partitions,
                    user,
                    account,
                    reason,
                    tres,
                    nodes,
                    cpus,
                    is_held,
                    tasks,
                    submitted: submitted.parse().ok(),
                }
                .add_to(harvest)?;
            }
            _ => return Err(format!("line {} is not of {FORMAT}", line.number)),
        }
    }
    Ok(())
}
