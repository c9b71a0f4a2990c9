//! Fetches kinds of jobs from their leaves, and has other leaves judge them.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::{JobText, Prospect, QueueNews, WaitingInquiry, WaitingJobs};
use crate::model::summary::Queue;
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{Desk, PoolStatus, PoolView, QueryError, Reach};

/// The largest come first, and the rest are only counted.
pub const MAX_KINDS: usize = 10_000;
/// Of the ads of all kinds in one answer. Further kinds keep the cause that their leaf has found.
const MAX_JOB_BYTES: usize = 16 << 20;
/// Of those that go to one leaf at a time.
const BATCH_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct Fetched {
    pub kinds: Vec<WaitingJobs>,
    /// Each with its pool.
    pub news: Vec<(String, QueueNews)>,
    pub omitted_jobs: u64,
    pub pools: Vec<PoolStatus>,
}

pub fn size_of_job(job: &JobText) -> usize {
    job.iter().map(|line| line.len() + 3).sum()
}

/// By schedd, the places of the pools that have its ads and so may run its jobs, each with that copy.
pub struct Reaches<'a>(HashMap<&'a str, Vec<(usize, &'a Queue)>>);

impl<'a> Reaches<'a> {
    pub fn new(all: &'a [PoolView]) -> Self {
        let copies = all.iter().enumerate().flat_map(|(at, pool)| pool.queues().iter().map(move |copy| (at, copy)));
        Self(copies.map(|(place, copy)| (copy.schedd.as_str(), (place, copy))).into_group_map())
    }

    /// The others than its `home`. A namesake that has another collector is another schedd.
    pub fn of(&self, schedd: &str, home: usize) -> impl Iterator<Item = usize> {
        let copies = self.0.get(schedd).map_or(&[][..], Vec::as_slice);
        let own = copies.iter().find(|(place, _)| *place == home).and_then(|(_, copy)| copy.collector);
        let is_same = move |copy: &Queue| own.zip(copy.collector).is_none_or(|(ours, theirs)| ours == theirs);
        copies.iter().filter(move |(place, copy)| *place != home && is_same(copy)).map(|(place, _)| *place)
    }
}

impl Desk {
    /// A queue that several leaves read is taken from one.
    pub(super) async fn fetch_kinds(
        &self,
        inquiry: WaitingInquiry,
        pools: &[PoolView],
        reach: &Reach,
    ) -> Result<Fetched, QueryError> {
        let inquiry = Inquiry::Waiting(inquiry);
        let asked = pools.iter().map(|pool| (pool.status.clone(), Some(&inquiry))).collect();
        let (_turn, mut gathering) = self.gather(asked, reach).await?;
        let (mut fetched, mut seen, mut bytes) = (Fetched::default(), HashSet::new(), 0);
        while let Some((place, body)) = gathering.next().await {
            let is_visitor = |schedd: &Option<String>| schedd.as_ref().is_some_and(|own| pools[place].has_visitor(own));
            let pool = || pools[place].status.name.clone();
            match body {
                Body::Queue(news) if !is_visitor(&news.schedd) && fetched.news.len() < MAX_KINDS => {
                    fetched.news.push((pool(), news));
                }
                Body::Waiting(kind) if is_visitor(&kind.schedd) => {}
                Body::Waiting(kind) if fetched.kinds.len() == MAX_KINDS => {
                    fetched.omitted_jobs = fetched.omitted_jobs.saturating_add(kind.jobs);
                }
                Body::Waiting(mut kind) if kind.schedd.is_none() || seen.insert(kind.kind) => {
                    bytes += kind.candidate.as_ref().map_or(0, |own| size_of_job(&own.job));
                    kind.candidate.take_if(|_| bytes > MAX_JOB_BYTES);
                    fetched.kinds.push(WaitingJobs { pool: pool(), ..*kind });
                }
                _ => {}
            }
        }
        fetched.pools = gathering.finish();
        Ok(fetched)
    }

    /// For each pool, one prospect for each of its jobs.
    pub(super) async fn prospects(
        &self,
        asked: &[(&PoolView, Vec<JobText>)],
        reach: &Reach,
    ) -> Result<Vec<Vec<Prospect>>, QueryError> {
        let mut all = vec![Vec::new(); asked.len()];
        loop {
            let rest =
                asked.iter().zip(&all).enumerate().map(|(place, ((_, jobs), done))| (place, &jobs[done.len()..]));
            let batches: Vec<_> =
                rest.filter(|(_, jobs)| !jobs.is_empty()).map(|(at, jobs)| (at, batch(jobs))).collect();
            if batches.is_empty() {
                return Ok(all);
            }
            let inquiries: Vec<_> = batches.iter().map(|(_, jobs)| Inquiry::Prospects(jobs.to_vec())).collect();
            let statuses = batches.iter().map(|(place, _)| asked[*place].0.status.clone());
            let round = statuses.zip(inquiries.iter().map(Some)).collect();
            let (_turn, mut gathering) = self.gather(round, reach).await?;
            let mut found: Vec<_> = batches.iter().map(|(_, jobs)| vec![None::<Prospect>; jobs.len()]).collect();
            while let Some((pool, body)) = gathering.next().await {
                if let Body::Prospect(job, prospect) = body
                    && let Some(sum) = found[pool].get_mut(job)
                {
                    sum.get_or_insert_default().add(*prospect);
                }
            }
            for (((place, _), found), status) in batches.into_iter().zip(found).zip(gathering.finish()) {
                match status.unanswered {
                    // It is not asked again.
                    Some(failure) => all[place].resize(asked[place].1.len(), Prospect::doubtful(failure.to_string())),
                    None => all[place].extend(found.into_iter().map(|own| own.unwrap_or(Prospect::doubtful(PASSED)))),
                }
            }
        }
    }
}

const PASSED: &str = "its leaf has passed it over";

fn batch(jobs: &[JobText]) -> &[JobText] {
    let sums = jobs.iter().scan(0, |sum, job| Some(std::mem::replace(sum, *sum + size_of_job(job))));
    &jobs[..sums.take_while(|&before| before < BATCH_BYTES).count()]
}
