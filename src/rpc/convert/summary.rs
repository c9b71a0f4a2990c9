//! A pool's summary, with its queues.

use super::figures::names_of;
use super::overlap::{overlap_limits, overlaps_from_wire, overlaps_to_wire};
use crate::model::summary::table::summed;
use crate::model::summary::{
    BUILT_IN_LABELS, Gaps, Jobs, MAX_GROUPS, MAX_JOB_GROUPS, MAX_LABEL_BYTES, MAX_LABELS, MAX_QUEUE_ROWS, MAX_QUEUES,
    MAX_QUOTAS, Queue, Queues, Residence, SlotCounts, Summary, UNKNOWN, Usage, Waiting, add_up_to, check_label_name,
    edition,
};
use crate::rpc::proto::{self, queue};

pub fn checked(label: String) -> Result<String, String> {
    match label.len() {
        1..=MAX_LABEL_BYTES => Ok(label),
        0 => Ok(UNKNOWN.into()),
        _ => Err(format!("a label is over the limit of {MAX_LABEL_BYTES} bytes")),
    }
}

/// In the order of their names.
fn groups_from_wire(sent: impl ExactSizeIterator<Item = (String, proto::Jobs)>) -> Result<Vec<(String, Jobs)>, String> {
    let mut groups = Vec::with_capacity(sent.len());
    for (group, jobs) in sent {
        groups.push((checked(group)?, Jobs::from(jobs)));
    }
    groups.iter().map(|(_, jobs)| *jobs).sum::<Jobs>().check_size()?;
    Ok(if groups.is_sorted_by(|(a, _), (b, _)| a < b) { groups } else { summed(groups).into_iter().collect() })
}

impl From<&Queue> for proto::Queue {
    fn from(copy: &Queue) -> Self {
        let claim = match copy.residence {
            Residence::Home => queue::Claim::Home,
            Residence::Unsure => queue::Claim::Unspecified,
            Residence::Visited => queue::Claim::Visited,
        };
        let entry = |(name, jobs): &(String, Jobs)| queue::GroupsEntry {
            key: name.clone(),
            value: Some(Box::new((*jobs).into())),
        };
        Self {
            schedd: copy.schedd.clone(),
            collector: copy.collector,
            claim: claim.into(),
            written: copy.written,
            whole: Some(copy.whole.into()),
            has_scheduler_ad: copy.has_scheduler_ad,
            flocked: copy.flocked,
            groups: copy.groups.iter().map(entry).collect(),
            routed: (copy.routed != Jobs::default()).then(|| copy.routed.into()),
            idle_is_estimate: copy.idle_is_estimate,
        }
    }
}

impl TryFrom<proto::Queue> for Queue {
    type Error = String;

    fn try_from(sent: proto::Queue) -> Result<Self, String> {
        let residence = match sent.claim() {
            queue::Claim::Home => Residence::Home,
            queue::Claim::Unspecified => Residence::Unsure,
            queue::Claim::Visited => Residence::Visited,
        };
        Ok(Self {
            schedd: if sent.schedd.is_empty() { sent.schedd } else { checked(sent.schedd)? },
            collector: sent.collector,
            residence,
            written: sent.written,
            whole: sent.whole.unwrap_or_default().into(),
            has_scheduler_ad: sent.has_scheduler_ad,
            flocked: sent.flocked,
            groups: groups_from_wire(
                sent.groups.into_iter().map(|entry| (entry.key, *entry.value.unwrap_or_default())),
            )?,
            routed: sent.routed.unwrap_or_default().into(),
            idle_is_estimate: sent.idle_is_estimate,
        })
    }
}

impl TryFrom<proto::Queues> for Queues {
    type Error = String;

    fn try_from(sent: proto::Queues) -> Result<Self, String> {
        let mut copies = Vec::with_capacity(sent.copies.len());
        for copy in sent.copies {
            copies.push(Queue::try_from(copy)?);
        }
        copies.iter().map(|copy| copy.whole).sum::<Jobs>().check_size()?;
        Ok(Self { copies, folded: sent.folded })
    }
}

impl From<&Summary> for proto::Summary {
    fn from(summary: &Summary) -> Self {
        let group = |(labels, figures): (&Vec<_>, &SlotCounts)| proto::summary::Group {
            labels: labels.clone(),
            figures: Some(Box::new((*figures).into())),
        };
        let copies = summary.queues.copies.iter().map(Into::into).collect();
        Self {
            label_names: summary.label_names.clone(),
            groups: summary.groups.iter().map(group).collect(),
            jobs: summary.jobs.map(Into::into),
            jobs_by_group: summary.jobs_by_group.iter().map(|(name, jobs)| (name.clone(), (*jobs).into())).collect(),
            queues: Some(proto::Queues { copies, folded: summary.queues.folded }),
            usage: Some((&*summary.usage).into()),
            waiting: (*summary.waiting != Waiting::default()).then(|| (&*summary.waiting).into()),
            quotas: summary.quotas.iter().map(Into::into).collect(),
            schedulers: summary.schedulers,
            short: names_of(summary.short),
            unknown: names_of(summary.unknown),
            sketch: summary.sketch.as_ref().map(Into::into),
            marks: summary.marks.clone().into_iter().collect(),
            overlaps: overlaps_to_wire(summary),
            edition: edition(),
        }
    }
}

impl TryFrom<proto::Summary> for Summary {
    type Error = String;

    fn try_from(sent: proto::Summary) -> Result<Self, String> {
        check_shape(&sent)?;
        let too_new = Gaps::beyond(edition_of(&sent));
        let mut summary = Self {
            label_names: sent.label_names,
            queues: Queues::try_from(sent.queues.unwrap_or_default())?.into(),
            usage: Usage::try_from(sent.usage.unwrap_or_default())?.into(),
            waiting: Waiting::try_from(sent.waiting.unwrap_or_default())?.into(),
            quotas: sent.quotas.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
            schedulers: sent.schedulers,
            short: Gaps::named(sent.short) | too_new,
            unknown: Gaps::named(sent.unknown) | too_new,
            sketch: sent.sketch.map(Into::into),
            marks: sent
                .marks
                .into_iter()
                .map(|(pool, sum)| Ok((checked(pool)?, sum)))
                .collect::<Result<_, String>>()?,
            ..Self::default()
        };
        for group in sent.groups {
            let labels = group.labels.into_iter().map(checked).collect::<Result<_, _>>()?;
            *summary.groups.entry(labels).or_default() += (*group.figures.unwrap_or_default()).into();
        }
        summary.total().check_size()?;
        summary.overlaps = overlaps_from_wire(sent.overlaps, &summary)?;
        if let Some(jobs) = sent.jobs.map(Jobs::from) {
            jobs.check_size()?;
            summary.set_jobs(add_up_to(
                groups_from_wire(sent.jobs_by_group.into_iter())?.into_iter().collect(),
                jobs,
                UNKNOWN.into(),
            ));
        }
        Ok(summary)
    }
}

pub fn edition_of(sent: &proto::Summary) -> u32 {
    sent.edition.max(sent.queues.is_some().into())
}

fn check_shape(sent: &proto::Summary) -> Result<(), String> {
    let (names, copies) = (&sent.label_names, sent.queues.as_ref().map_or(&[][..], |queues| &queues.copies));
    let limits = [
        ("labels", names.len(), MAX_LABELS),
        ("groups", sent.groups.len(), MAX_GROUPS),
        ("accounting groups", sent.jobs_by_group.len(), MAX_JOB_GROUPS),
        ("queues", copies.len().max(sent.waiting.as_ref().map_or(0, |own| own.schedds.len())), MAX_QUEUES),
        ("quotas", sent.quotas.len(), MAX_QUOTAS),
        ("groups in all queues", copies.iter().map(|copy| copy.groups.len()).sum(), MAX_QUEUE_ROWS),
    ];
    for (what, count, most) in limits.into_iter().chain(overlap_limits(sent)) {
        if count > most {
            return Err(format!("a summary is over the limit of {most} {what}"));
        }
    }
    names.iter().try_for_each(|name| check_label_name(name))?;
    if crate::base::first_repeat(names).is_some() || names.first_chunk().is_none_or(|first| *first != BUILT_IN_LABELS) {
        Err("a summary's labels must be arch, os, then others, each once".into())
    } else if sent.groups.iter().any(|group| group.labels.len() != names.len()) {
        Err("a group must have one value for each label".into())
    } else {
        Ok(())
    }
}
