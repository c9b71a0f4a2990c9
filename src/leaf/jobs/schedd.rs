//! Asks one schedd about its jobs.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use itertools::Itertools;

use super::kind::{HELD, IDLE, Kind, OF_AN_EXAMPLE, Wanted, id_of, number, significant_in, telling_names};
use super::queue::Queue;
use crate::cedar::Fault;
use crate::cedar::client::{self, DaemonAddress, Query};
use crate::cedar::codec::Fields;
use crate::cedar::login::Login;
use crate::classad::{AdText, Mentions, Name};
use crate::query::waiting::MAX_WANTED_NAMES;

/// Idle or held.
pub const IS_WAITING: &str = "(JobStatus == 1 || JobStatus == 5)";
/// How far back a job that has left the queue is looked for.
const SCANNED_JOBS: &str = "20000";

pub struct Schedd<'a> {
    pub name: &'a str,
    pub address: DaemonAddress,
    pub login: &'a Login,
}

/// What is known so far of a queue that is being read.
pub struct Round {
    pub queue: Queue,
    pub names: Vec<Name>,
    pub mentions: Mentions,
    significant: BTreeSet<String>,
}

impl Round {
    fn new(queue: Queue) -> Self {
        Self {
            names: telling_names(&*queue.wanted),
            queue,
            mentions: Mentions::default(),
            significant: BTreeSet::new(),
        }
    }

    /// The same round, without any jobs.
    pub fn anew(&self) -> Self {
        Self::new(Queue::new(self.queue.wanted.clone(), self.queue.read, self.queue.clock))
    }

    pub fn note_significant(&mut self, job: &AdText) {
        let room = MAX_WANTED_NAMES.saturating_sub(self.significant.len());
        self.significant.extend(significant_in(job).into_iter().take(room));
    }
}

/// For one ad of each group of jobs that agree in `names`, with their count and the id of the first.
pub fn groups_of(constraint: &str, names: &str) -> Query {
    Query::of_jobs(constraint, names).with("ProjectionIsGroupBy", "true").with("MaxReturnedJobIds", "1")
}

/// True of just these jobs, which are in order.
pub fn one_of(ids: &[[u32; 2]]) -> String {
    let of_cluster = |own: &[[u32; 2]]| {
        let processes: Vec<_> = own.iter().map(|[_, process]| (*process, "true".to_owned())).collect();
        (own[0][0], search("ProcId", &processes))
    };
    search("ClusterId", &ids.chunk_by(|a, b| a[0] == b[0]).map(of_cluster).collect::<Vec<_>>())
}

/// What goes with the value of the attribute. The schedd judges it for every job, so it halves the cases at each step.
fn search(name: &str, cases: &[(u32, String)]) -> String {
    match cases.split_at(cases.len() / 2) {
        (_, []) => "false".into(),
        ([], [(value, outcome), ..]) => format!("({name} == {value} && {outcome})"),
        (before, after @ [(value, _), ..]) => {
            format!("({name} < {value} ? {} : {})", search(name, before), search(name, after))
        }
    }
}

impl Schedd<'_> {
    /// An ad that cannot be read would leave jobs out unseen, so it fails the query.
    pub(super) async fn ask(&self, query: &Query, mut take: impl FnMut(&AdText) + Send) -> Result<Fields, Fault> {
        let mut has_flaw = false;
        let reply = client::ask(&self.address, self.login, query).await?;
        let last = reply.of_schedd(|ad| ad.map_or_else(|_| has_flaw = true, &mut take)).await?;
        if has_flaw { Err(Fault::TooLarge) } else { Ok(last) }
    }

    /// Its idle and held jobs, which it groups itself. Also returns the attributes that negotiators have asked it about.
    pub async fn queue(&self, wanted: Wanted, now: Instant, wall: i64) -> Result<(Queue, BTreeSet<String>), Fault> {
        let mut round = Round::new(Queue::new(wanted, now, wall));
        let rest = match self.sorting().await? {
            Some(sorting) if self.add_sorted(&sorting, &mut round).await? => sorting.later_jobs(),
            _ => Some(IS_WAITING.to_owned()),
        };
        if let Some(rest) = rest {
            self.add_unsorted(&rest, &mut round).await?;
        }
        Ok((round.queue, round.significant))
    }

    async fn add_unsorted(&self, constraint: &str, round: &mut Round) -> Result<(), Fault> {
        let Round { mut queue, names, mut mentions, .. } = round.anew();
        let add = |ad: &AdText| {
            queue.add(Kind::of(ad, self.name, &names, &mut mentions).times(number(ad, "JobCount").unwrap_or(1)));
        };
        let last = self.ask(&groups_of(constraint, &names.iter().join(",")), add).await?;
        round.queue.clock = last.int("ServerTime").unwrap_or(round.queue.clock);

        let examples: HashMap<_, _> = queue.kinds.values().filter_map(|kind| Some((kind.example?, kind.id))).collect();
        if !examples.is_empty() {
            let query = Query::of_jobs(&one_of(&examples.keys().copied().sorted().collect::<Vec<_>>()), OF_AN_EXAMPLE);
            let learn = |ad: &AdText| {
                if let Some(kind) = id_of(ad).and_then(|id| queue.kinds.get_mut(examples.get(&id)?)) {
                    kind.learn_from(ad);
                    round.note_significant(ad);
                }
            };
            self.ask(&query, learn).await?;
        }
        round.queue.join(queue);
        Ok(())
    }

    /// A queue that has just this job if it waits, and the job's status. None if the schedd does not have it.
    pub async fn job(
        &self,
        id: [u32; 2],
        wanted: Wanted,
        now: Instant,
        wall: i64,
    ) -> Result<Option<(Queue, i64)>, Fault> {
        let names = telling_names(&*wanted);
        let query = Query::of_jobs(&one_of(&[id]), &format!("{},{OF_AN_EXAMPLE}", names.iter().join(",")));
        let (mut queue, mut status) = (Queue::new(wanted, now, wall), None);
        let take = |ad: &AdText| {
            status = number(ad, "JobStatus");
            if matches!(status, Some(IDLE | HELD)) {
                queue.add(Kind::of(ad, self.name, &names, &mut Mentions::default()));
            }
        };
        let last = self.ask(&query.with("LimitResults", "1"), take).await?;
        queue.clock = last.int("ServerTime").unwrap_or(wall);
        Ok(status.map(|status| (queue, status)))
    }

    /// The last status of a job that has left the queue, if its history has that.
    pub async fn last_status(&self, id: [u32; 2]) -> Result<Option<i64>, Fault> {
        let query = Query::of_finished_jobs(&one_of(&[id]), "JobStatus").with("NumJobMatches", "1");
        let mut status = None;
        self.ask(&query.with("ScanLimit", SCANNED_JOBS), |ad| status = number(ad, "JobStatus")).await?;
        Ok(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classad::compile;

    #[test]
    fn the_constraint_on_examples_is_true_of_just_those() {
        let ids = [[1, 0], [1, 2], [1, 3], [2, 1], [4, 0], [4, 3]];
        let constraint = compile(&one_of(&ids)).unwrap();
        let is_true = |&(cluster, process): &(u32, u32)| {
            let job = AdText::from_lines([format!("ClusterId = {cluster}"), format!("ProcId = {process}")]).unwrap();
            constraint.evaluate(&job).unwrap().truth().unwrap()
        };
        assert_eq!((0..6).cartesian_product(0..5).filter(is_true).map(<[_; 2]>::from).collect::<Vec<_>>(), ids);
    }
}
