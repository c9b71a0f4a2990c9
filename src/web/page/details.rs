//! What the page says of a single pool: its groups, jobs, leaves and findings.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::link::Link;
use super::{Site, reach, table, trouble};
use crate::query::inquiry::CheckInquiry;
use crate::query::{Measures, PoolStatus, PoolView};
use crate::summary::{Figure, JobStatus, Summary};
use crate::words::units::{age, count, memory, or_unknown, things};

const FINDINGS_SHOWN: usize = 100;

pub fn sections(pool: &PoolView) -> Markup {
    html! { @if let Some(summary) = &pool.summary { (groups(summary)) (jobs(summary)) } (leaves(&pool.status)) }
}

fn groups(summary: &Summary) -> Markup {
    let mut groups: Vec<_> = summary.groups.iter().collect();
    groups.sort_by_key(|(_, figures)| Reverse(figures.whole().cpus));
    let numbers = ["Machines", "Slots", "Cores", "In use", "Free", "GPUs", "Memory"];
    let header: Vec<_> = summary.label_names.iter().map(String::as_str).chain(numbers).collect();
    let rows = groups.iter().map(|(labels, figures)| {
        let measures = Measures::new(Some(**figures), None, summary.unknown);
        let counts =
            [Figure::Machines, Figure::SLOTS, Figure::CPUS, Figure::CPUS_CLAIMED, Figure::CPUS_FREE, Figure::GPUS]
                .map(|figure| or_unknown(measures.get(figure), count));
        labels.iter().cloned().chain(counts).chain([or_unknown(measures.get(Figure::MEMORY), memory)]).collect()
    });
    html! { @if !groups.is_empty() { section #groups { h2 { "Groups" } (table(&header, summary.label_names.len(), rows)) } } }
}

fn jobs(summary: &Summary) -> Markup {
    let mut groups: Vec<_> = summary.jobs_by_group.iter().collect();
    groups.sort_by_key(|(_, jobs)| Reverse(jobs.running));
    let rows = groups.iter().map(|&(name, jobs)| {
        let measures = Measures::new(None, Some(*jobs), summary.unknown);
        [name.clone()]
            .into_iter()
            .chain(JobStatus::QUEUED.map(|status| or_unknown(measures.get(Figure::Jobs(status)), count)))
            .collect()
    });
    html! { @if !groups.is_empty() {
        section #jobs { h2 { "Jobs" } (table(&["Accounting group", "Running", "Idle", "Held"], 1, rows)) }
    } }
}

fn leaves(status: &PoolStatus) -> Markup {
    let rows = status.leaves.iter().map(|leaf| {
        let (state, counted) = (leaf.state.as_str().into(), if leaf.counted { "yes" } else { "no" }.into());
        vec![
            leaf.host.clone(),
            leaf.version.clone(),
            state,
            counted,
            leaf.shard.to_string(),
            age(leaf.age),
            count(leaf.cpus),
        ]
    });
    html! { @if let Some(leaf) = &status.leaf {
        section #leaves {
            h2 { "Leaves" }
            @if !status.leaves.is_empty() { (table(&["Host", "Version", "State", "Counted", "Shard", "Age", "Cores"], 4, rows)) }
            @for source in &leaf.sources { p.quiet { "From " (source.name) ": " (things(source.ads, "ad")) ", " (source.state.as_str()) "." } }
        }
    } }
}

pub async fn findings(site: &Site, link: &Link, pool: &PoolView) -> Markup {
    let report = site.desk.check(CheckInquiry::default(), &reach(link)).await;
    html! {
        section #findings {
            h2 { "Findings" }
            @match report {
                Err(error) => (trouble(&error)),
                Ok(report) => {
                    @let unanswered = report.pools.iter().find_map(|pool| pool.unanswered.as_ref());
                    @let hidden = report.findings.len().saturating_sub(FINDINGS_SHOWN) as u64 + report.omitted;
                    @let rows = report.findings.iter().take(FINDINGS_SHOWN).map(|finding| {
                        vec![finding.machine.clone(), finding.kind.replace('_', " "), finding.detail.clone()]
                    });
                    @if let Some(cause) = unanswered { p.alert { "⚠ " (pool.status.name) " did not answer: " (cause) "." } }
                    @if !report.findings.is_empty() { (table(&["Machine", "Finding", "Detail"], 3, rows)) }
                    @else if unanswered.is_none() { p.quiet { "None: every machine's figures agree with each other." } }
                    @if hidden > 0 { p.quiet { (count(hidden)) " more are in " code { "supercollector check" } "." } }
                }
            }
        }
    }
}
