//! Waiting jobs, their prospects, and shares.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;

use super::{cut, each, maybe, millis};
use crate::model::cause::Cause;
use crate::query::waiting::{
    Candidate, JobText, MAX_UNREAD_NAMES, Prospect, QueueNews, QueueState, Verdicts, WaitingInquiry, WaitingJobs,
};
use crate::query::{Share, check_pool_name};
use crate::rpc::proto::{self, queue_news, waiting_jobs};

/// Two clauses of 512 bytes, and the words around them.
const MAX_DETAIL_BYTES: usize = 2048;
const MAX_ANCESTORS: usize = 32;

impl From<WaitingInquiry> for proto::WaitingInquiry {
    fn from(WaitingInquiry { job, user, group }: WaitingInquiry) -> Self {
        Self { job: job.map(|job| job.to_string()), user, group }
    }
}

impl TryFrom<proto::WaitingInquiry> for WaitingInquiry {
    type Error = String;

    fn try_from(proto::WaitingInquiry { job, user, group }: proto::WaitingInquiry) -> Result<Self, String> {
        Ok(Self { job: job.map(|job| job.parse()).transpose()?, user, group })
    }
}

pub fn job_to_wire(job: JobText) -> proto::JobText {
    proto::JobText { lines: job.to_vec() }
}

/// A copy, or each job would keep its whole message alive.
pub fn job_from_wire(sent: proto::JobText) -> JobText {
    let mut text = Bytes::from(sent.lines.concat());
    sent.lines.iter().map(|line| text.split_to(line.len())).collect()
}

impl From<WaitingJobs> for proto::WaitingJobs {
    fn from(own: WaitingJobs) -> Self {
        let candidate = |Candidate { job, schedd_limit, last_refusal }| waiting_jobs::Candidate {
            job: Some(job_to_wire(job)),
            schedd_limit,
            last_refusal,
        };
        Self {
            kind: own.kind,
            pool: own.pool,
            schedd: own.schedd,
            user: own.user,
            group: own.group,
            example: own.example,
            jobs: own.jobs,
            cpus: own.cpus,
            memory_mib: own.memory_mib,
            gpus: own.gpus,
            oldest_ms: own.oldest.map(millis),
            cause: own.cause.as_str().into(),
            detail: own.detail,
            is_unsure: own.is_unsure,
            candidate: own.candidate.map(candidate),
        }
    }
}

impl From<proto::WaitingJobs> for WaitingJobs {
    fn from(mut sent: proto::WaitingJobs) -> Self {
        let candidate = |waiting_jobs::Candidate { job, schedd_limit, last_refusal }| Candidate {
            job: job_from_wire(job.unwrap_or_default()),
            schedd_limit: schedd_limit.map(cut),
            last_refusal: last_refusal.map(cut),
        };
        let cause = Cause::named(&sent.cause);
        sent.detail.truncate(sent.detail.floor_char_boundary(MAX_DETAIL_BYTES));
        Self {
            kind: sent.kind,
            pool: cut(sent.pool),
            schedd: sent.schedd.map(cut),
            user: cut(sent.user),
            group: cut(sent.group),
            example: sent.example.map(cut),
            jobs: sent.jobs,
            cpus: sent.cpus,
            memory_mib: sent.memory_mib,
            gpus: sent.gpus,
            oldest: sent.oldest_ms.map(Duration::from_millis),
            cause: cause.unwrap_or_default(),
            detail: sent.detail,
            is_unsure: sent.is_unsure || cause.is_none(),
            candidate: sent.candidate.map(candidate),
        }
    }
}

impl From<QueueNews> for proto::QueueNews {
    fn from(QueueNews { schedd, state, text }: QueueNews) -> Self {
        let state = match state {
            QueueState::Unread => queue_news::State::Unread,
            QueueState::HasJob => queue_news::State::HasJob,
            QueueState::HadJob => queue_news::State::HadJob,
        };
        Self { schedd, state: state.into(), text }
    }
}

impl From<proto::QueueNews> for QueueNews {
    fn from(sent: proto::QueueNews) -> Self {
        let state = match sent.state() {
            queue_news::State::Unread => QueueState::Unread,
            queue_news::State::HasJob => QueueState::HasJob,
            queue_news::State::HadJob => QueueState::HadJob,
        };
        Self { schedd: sent.schedd.map(cut), state, text: cut(sent.text) }
    }
}

fn names(sent: Vec<String>) -> BTreeSet<String> {
    sent.into_iter().filter(|name| name.len() <= 64).take(MAX_UNREAD_NAMES).collect()
}

pub fn prospect_to_wire(job: usize, own: Prospect) -> proto::Prospect {
    proto::Prospect {
        job: job as u32,
        fit: Some(own.fit.into()),
        is_lower_bound: own.is_lower_bound,
        reached_quota: own.reached_quota,
        need_of_surplus: own.need_of_surplus,
        held_limits: own.held_limits,
        doubt: own.doubt,
        unread: own.unread.into_iter().collect(),
        since_negotiation_ms: own.since_negotiation.map(millis),
    }
}

impl From<proto::Prospect> for Prospect {
    fn from(sent: proto::Prospect) -> Self {
        Self {
            fit: maybe(sent.fit).unwrap_or_default(),
            is_lower_bound: sent.is_lower_bound,
            reached_quota: sent.reached_quota.map(cut),
            need_of_surplus: sent.need_of_surplus.map(cut),
            held_limits: sent.held_limits.map(cut),
            doubt: sent.doubt.map(cut),
            unread: names(sent.unread),
            since_negotiation: sent.since_negotiation_ms.map(Duration::from_millis),
        }
    }
}

impl From<Verdicts> for proto::Verdicts {
    fn from(Verdicts { pool, schedds, causes, unread }: Verdicts) -> Self {
        let causes = causes.into_iter().map(|(kind, cause)| (kind, cause.as_str().into())).collect();
        Self { pool, schedds, causes, unread: unread.into_iter().collect() }
    }
}

impl TryFrom<proto::Verdicts> for Verdicts {
    type Error = String;

    fn try_from(proto::Verdicts { pool, schedds, causes, unread }: proto::Verdicts) -> Result<Self, String> {
        let causes = causes.into_iter().filter_map(|(kind, cause)| Some((kind, Cause::named(&cause)?)));
        Ok(Self { pool: check_pool_name(&pool)?, schedds, causes: causes.collect(), unread: names(unread) })
    }
}

impl From<Share> for proto::Share {
    fn from(own: Share) -> Self {
        let Share { pool, group, ancestors, user, quota, own_quota, used, requested, surplus, priority } = own;
        Self { pool, group, ancestors, user, quota, own_quota, used, requested, surplus, priority }
    }
}

impl From<proto::Share> for Share {
    fn from(mut sent: proto::Share) -> Self {
        sent.ancestors.truncate(MAX_ANCESTORS);
        let proto::Share { quota, own_quota, used, requested, surplus, priority, .. } = sent;
        let (pool, group, user) = (cut(sent.pool), cut(sent.group), sent.user.map(cut));
        let ancestors = each(sent.ancestors, cut);
        Self { pool, group, ancestors, user, quota, own_quota, used, requested, surplus, priority }
    }
}
