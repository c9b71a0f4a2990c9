//! Merges the answers of several pools as they stream in.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;

use itertools::Itertools;

use super::inquiry::{Answer, Body, Doubt, Inquiry, Item, SortKey};
use super::{Answerer, Failure, PoolState, PoolStatus};

const MAX_NOTES: usize = 8;

/// Holds one batch for each pool, so memory does not grow with the answers.
pub struct Gathering {
    respondents: Vec<Respondent>,
    /// The order of each pool's next item. Between equals, the first pool goes first.
    heads: BinaryHeap<Reverse<(Vec<SortKey>, usize)>>,
    /// The pool whose item was taken last, and which has yet to show its next.
    taken: Option<usize>,
    deadline: Duration,
}

struct Respondent {
    status: PoolStatus,
    answer: Option<Answer>,
    batch: std::vec::IntoIter<Item>,
    head: Option<Body>,
    /// None if it was not asked.
    doubts: Option<Vec<Doubt>>,
}

impl Respondent {
    /// The deadline runs only while we wait for the pool, not while our own reader is slow.
    async fn advance(&mut self, deadline: Duration) -> Option<Vec<SortKey>> {
        loop {
            match self.batch.next() {
                Some(Item { body: Body::Note(note), .. }) => {
                    self.status.notes.extend((self.status.notes.len() < MAX_NOTES).then_some(note))
                }
                Some(Item { body: Body::Doubt(doubt), .. }) => {
                    let doubts = self.doubts.get_or_insert_default();
                    doubts.extend((doubts.len() < MAX_NOTES).then_some(doubt))
                }
                Some(Item { order, body, .. }) => {
                    self.head = Some(body);
                    return Some(order);
                }
                None => {
                    let next = tokio::time::timeout(deadline, self.answer.as_mut()?.next()).await;
                    match next
                        .unwrap_or_else(|_| Some(Err(format!("no reply within the deadline of {deadline:?}").into())))
                    {
                        Some(Ok(batch)) => self.batch = batch.into_iter(),
                        ending => (self.answer, self.status.unanswered) = (None, ending.and_then(Result::err)),
                    }
                }
            }
        }
    }
}

impl Gathering {
    /// Asks all pools that have an inquiry at once, and returns when each has begun to answer or has missed the deadline.
    pub async fn start(
        answerer: &dyn Answerer,
        pools: Vec<(PoolStatus, Option<&Inquiry>)>,
        deadline: Duration,
    ) -> Self {
        let respondent = |(mut status, inquiry): (PoolStatus, Option<&Inquiry>)| {
            let is_missing = status.state == PoolState::Missing;
            let answer = inquiry.filter(|_| !is_missing).map(|inquiry| answerer.ask(&status.name, inquiry));
            if answer.is_some() && status.leaf.as_ref().is_some_and(|leaf| leaf.lacks_ads) {
                status.state = status.state.max(PoolState::Warming);
            }
            status.unanswered = is_missing.then(|| "it is missing".into());
            Respondent {
                status,
                doubts: answer.as_ref().map(|_| Vec::new()),
                answer,
                batch: Vec::new().into_iter(),
                head: None,
            }
        };
        let mut respondents: Vec<_> = pools.into_iter().map(respondent).collect();
        let orders = join_all(respondents.iter_mut().map(|respondent| respondent.advance(deadline))).await;
        let heads = orders.into_iter().zip(0..).filter_map(|(order, index)| Some(Reverse((order?, index)))).collect();
        Self { respondents, heads, taken: None, deadline }
    }

    /// The next item, with the number of its pool.
    pub async fn next(&mut self) -> Option<(usize, Body)> {
        if let Some(index) = self.taken.take()
            && let Some(order) = self.respondents[index].advance(self.deadline).await
        {
            self.heads.push(Reverse((order, index)));
        }
        let Reverse((_, index)) = self.heads.pop()?;
        self.taken = Some(index);
        Some((index, self.respondents[index].head.take()?))
    }

    pub fn is_complete_so_far(&self) -> bool {
        super::is_complete(self.respondents.iter().map(|respondent| &respondent.status))
    }

    pub fn has_met_busy_leaf(&self) -> bool {
        self.respondents.iter().any(|respondent| respondent.status.unanswered == Some(Failure::Busy))
    }

    pub fn pool_name(&self, index: usize) -> &str {
        &self.respondents[index].status.name
    }

    /// Stops any work that is still going on.
    pub fn finish(self) -> Vec<PoolStatus> {
        let answered = self.respondents.iter().filter(|respondent| respondent.status.unanswered.is_none());
        let mut topics = answered
            .filter_map(|respondent| respondent.doubts.as_ref())
            .map(|doubts| doubts.iter().map(|doubt| doubt.topic.clone()).collect::<HashSet<_>>());
        let first = topics.next().unwrap_or_default();
        let shared = topics.fold(first, |shared, own| &shared & &own);
        let status = |Respondent { mut status, doubts, .. }| {
            let doubts = doubts.into_iter().flatten().filter(|doubt: &Doubt| shared.contains(&doubt.topic));
            status.doubts.extend(doubts.unique_by(|doubt| doubt.topic.clone()).map(|doubt| doubt.text));
            status
        };
        self.respondents.into_iter().map(status).collect()
    }
}
