//! `pbsnodes -a` and `qstat -Qf`, alone or one after the other: a name, then indented `key = value` lines.

use std::collections::HashSet;

use super::pbs::{Entry, add_node_entries, add_queue};
use super::{Ads, check_ending};

const QUEUE: &str = "Queue: ";

pub fn convert(text: &str, ads: &mut Ads) -> Result<(), String> {
    check_ending(text)?;
    let (mut entries, mut key, mut last_keys) = (Vec::<Entry>::new(), String::new(), HashSet::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let odd = || format!("line {number} is neither a name nor like key = value");
        if !line.starts_with([' ', '\t']) {
            let name = line.trim_end();
            if name.trim_start_matches(QUEUE).contains(' ') {
                return Err(odd());
            }
            last_keys.insert(std::mem::take(&mut key));
            entries.push(Entry { name: name.into(), ..Entry::default() });
            continue;
        }
        let fields = &mut entries.last_mut().ok_or_else(odd)?.fields;
        match (
            line.trim_start().split_once(" =").filter(|(name, _)| !name.contains([' ', ',', '='])),
            fields.get_mut(&key),
        ) {
            (Some((name, value)), _) => {
                key = name.to_ascii_lowercase();
                fields.insert(key.clone(), value.into());
            }
            // Long values are folded, even within a word.
            (None, Some(value)) => value.push_str(line.trim_start()),
            (None, None) => return Err(odd()),
        }
    }
    let is_closed = text.lines().next_back().is_some_and(|line| line.trim().is_empty());
    if !is_closed && entries.len() > 1 && !last_keys.contains(&key) {
        return Err("cut short: its last entry stops where no other does, and without a blank line".into());
    }
    let (queues, nodes): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.name.starts_with(QUEUE));
    if !nodes.is_empty() {
        add_node_entries(&nodes, ads)?;
    }
    queues.into_iter().try_for_each(|queue| add_queue(&Entry { name: queue.name[QUEUE.len()..].into(), ..queue }, ads))
}
