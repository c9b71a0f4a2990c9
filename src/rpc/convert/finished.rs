//! Finished jobs.

use strum::EnumCount;

use super::summary::checked;
use super::tags::{WordList, Words};
use super::{cut, each};
use crate::model::finished::{Batch, Group, JobSums, JobsPage, JobsRequest, MAX_COLLECTORS, Sum, Waits};
use crate::model::summary::MAX_QUEUES;
use crate::rpc::proto::{self, job_batch};

/// In the year 2500. No sum of such times can overflow.
const LATEST: i64 = 1 << 34;

impl From<&Batch> for proto::JobBatch {
    fn from(batch: &Batch) -> Self {
        let mut list = WordList::default();
        let groups = batch.groups.iter().map(|Group { end, tags, ids, sums }| job_batch::Group {
            end: *end,
            tags: list.places(tags),
            ids: ids.as_flattened().to_vec(),
            amounts: sums.amounts[..sums.amounts.iter().rposition(|&own| own > 0).map_or(0, |last| last + 1)].to_vec(),
            waits: sums.waits.bins().iter().flat_map(|&(bin, count)| [bin.into(), count]).collect(),
        });
        let (groups, read) = (groups.collect(), batch.read.as_flattened().to_vec());
        Self { source: batch.source.clone(), groups, words: list.words, read, began: batch.began }
    }
}

fn group_from_wire(sent: job_batch::Group, words: &Words) -> Result<Group, String> {
    let (mut sums, ids) = (JobSums::default(), sent.ids.as_chunks().0.to_vec());
    sums.amounts.iter_mut().zip(sent.amounts.into_iter().take(Sum::COUNT)).for_each(|(own, amount)| *own = amount);
    for &[bin, count] in sent.waits.as_chunks().0 {
        Waits::is_bin(bin.into()).then_some(()).ok_or("a wait is in no known bin")?;
        sums.waits.add_to_bin(bin as u16, count);
    }
    if ids.is_empty() || sums[Sum::Finished].max(sums.waits.count()) > ids.len() as u64 {
        return Err("a sum of jobs lacks their numbers".into());
    }
    Ok(Group { end: sent.end.clamp(0, LATEST), tags: words.tags(&sent.tags)?, ids, sums })
}

impl TryFrom<proto::JobBatch> for Batch {
    type Error = String;

    fn try_from(sent: proto::JobBatch) -> Result<Self, String> {
        let (words, time) = (Words::new(sent.words)?, |time: i64| time.clamp(0, LATEST));
        Ok(Self {
            source: if sent.source.is_empty() { sent.source } else { checked(sent.source)? },
            groups: sent.groups.into_iter().map(|group| group_from_wire(group, &words)).collect::<Result<_, _>>()?,
            read: sent.read.as_chunks().0.iter().map(|times: &[i64; 2]| times.map(time)).collect(),
            began: sent.began.map(time),
        })
    }
}

impl From<JobsRequest> for proto::JobsInquiry {
    fn from(JobsRequest { reader, after, least_age }: JobsRequest) -> Self {
        Self { reader, after, least_age_seconds: least_age }
    }
}

impl From<proto::JobsInquiry> for JobsRequest {
    fn from(proto::JobsInquiry { reader, after, least_age_seconds }: proto::JobsInquiry) -> Self {
        Self { reader, after, least_age: least_age_seconds }
    }
}

impl From<JobsPage> for proto::JobsPage {
    fn from(JobsPage { batches, last, sources, collectors }: JobsPage) -> Self {
        Self { batches: batches.iter().map(Into::into).collect(), last, sources, collectors }
    }
}

impl TryFrom<proto::JobsPage> for JobsPage {
    type Error = String;

    fn try_from(
        proto::JobsPage { batches, last, mut sources, mut collectors }: proto::JobsPage,
    ) -> Result<Self, String> {
        sources.truncate(MAX_QUEUES);
        collectors.truncate(MAX_COLLECTORS);
        let batches = batches.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?;
        Ok(Self { batches, last, sources: each(sources, cut), collectors: each(collectors, cut) })
    }
}
