//! Where a job could run, across pools.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::gathering::Gathering;
use super::inquiry::{Body, FitInquiry, MAX_MACHINE_ROWS};
use super::{Desk, PoolStatus, PoolView, QueryError, Question, Reach, split_keys};
use crate::model::summary::{Figure, JobStatus, OTHER};
use crate::query::matching::{Fit, Job, JobRequest, MAX_OBSTACLES};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct FitQuestion {
    #[command(flatten)]
    pub request: JobRequest,

    /// In the place of the request.
    #[arg(skip)]
    pub ad: Option<Arc<Job>>,

    /// One row for each pool, or for each machine [default: pool]
    #[arg(long, value_name = "KEY")]
    pub by: Vec<String>,

    #[command(flatten)]
    pub reach: Reach,
}

impl FitQuestion {
    pub fn inquiry(&self) -> Result<FitInquiry, QueryError> {
        let job =
            self.ad.clone().map_or_else(|| self.request.job().map(Arc::new), Ok).map_err(QueryError::BadQuestion)?;
        let is = |key: &String, name| key.eq_ignore_ascii_case(name);
        match self.by.iter().find(|key| !is(key, "pool") && !is(key, "machine")) {
            Some(other) => Err(QueryError::BadQuestion(format!("a fit goes by pool or by machine, not by {other:?}"))),
            None => Ok(FitInquiry { job, by_machine: self.by.iter().any(|key| is(key, "machine")) }),
        }
    }
}

impl Question for FitQuestion {
    type Answer = Fitting;

    async fn ask(&self, desk: &Desk) -> Result<Fitting, QueryError> {
        desk.fit(self.inquiry()?, &self.reach).await
    }

    fn tidied(mut self) -> Self {
        for list in [&mut self.by, &mut self.request.partitions, &mut self.request.features] {
            *list = split_keys(list);
        }
        self
    }

    fn deadline(&self) -> Option<Duration> {
        self.reach.deadline
    }
}

#[derive(Clone, Debug)]
pub struct FitRow {
    pub pool: String,
    pub machine: Option<String>,
    /// None if the pool cannot say.
    pub fit: Option<Fit>,
    /// The idle jobs that may start in the pool, its own and those that may flock to it.
    pub waiting: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Fitting {
    pub by_machine: bool,
    /// None if no pool can say.
    pub total: Option<Fit>,
    /// The best first.
    pub rows: Vec<FitRow>,
    pub pools: Vec<PoolStatus>,
}

fn waiting(pool: &PoolView) -> Option<u64> {
    let visiting = pool.measures().get(Figure::Jobs(JobStatus::IdleVisiting)).unwrap_or_default();
    pool.measures().get(Figure::JOBS_IDLE).map(|idle| idle.saturating_add(visiting))
}

impl Fitting {
    /// `once` counts each slot in one pool. A job that fits only pilots, or that needs the slots which two pools share
    /// together with others, fits all the same. Rows by machine count single `nodes`.
    pub(super) fn set_total(&mut self, once: Option<Fit>, nodes: u64) {
        let per_copy = if self.by_machine { nodes } else { 1 };
        let best = |part: fn(&Fit) -> u64| {
            self.rows.iter().flat_map(|row| &row.fit).map(part).max().unwrap_or_default() / per_copy
        };
        self.total = once.map(|fit| {
            let now = fit.now.max(best(|row| row.now));
            Fit { now, when_empty: fit.when_empty.max(now).max(best(|row| row.when_empty)), ..fit }
        });
    }

    /// Nothing counts of a pool that has not answered to the end.
    pub(super) async fn gather(
        mut gathering: Gathering,
        views: &[PoolView],
        FitInquiry { job, by_machine, .. }: &FitInquiry,
    ) -> Self {
        let by_machine = *by_machine;
        let (mut totals, mut machines, mut count) =
            (vec![Fit::default(); views.len()], vec![Vec::new(); views.len()], 0);
        while let Some((pool, body)) = gathering.next().await {
            match (body, machines[pool].last_mut()) {
                (Body::Fit(None, fit), _) => totals[pool].add(fit),
                (Body::Fit(_, fit), Some((name, rest))) if count >= MAX_MACHINE_ROWS => {
                    Fit::add(rest, fit);
                    *name = OTHER.to_owned();
                }
                (Body::Fit(Some(machine), fit), _) => {
                    machines[pool].push((machine, fit));
                    count += 1;
                }
                _ => {}
            }
        }
        let (mut pools, mut total, mut rows) = (gathering.finish(), None::<Fit>, Vec::new());
        for ((status, view), (fit, machines)) in pools.iter_mut().zip(views).zip(totals.into_iter().zip(machines)) {
            if view.measures().get(Figure::CPUS).is_none() {
                status.unanswered.get_or_insert_with(|| "it has not told of its machines".into());
            }
            status.notes.extend(job.remarks());
            let fit = fit.in_sets_of(job.nodes());
            let (waiting, has_answered) = (waiting(view), status.unanswered.is_none());
            let row = |machine, fit| FitRow { pool: status.name.clone(), machine, fit, waiting };
            if has_answered {
                total.get_or_insert_default().add(Fit { obstacles: Default::default(), ..fit.clone() });
            }
            match has_answered && by_machine {
                true => rows
                    .extend(machines.into_iter().map(|(machine, fit)| (status.state, row(Some(machine), Some(fit))))),
                false => rows.push((status.state, row(None, has_answered.then_some(fit)))),
            }
        }
        // Room in a pool that has stopped reporting is poor advice.
        rows.sort_by_cached_key(|(state, row)| {
            let room = row.fit.as_ref().map(|fit| (state.is_up(), fit.now, fit.when_empty));
            (Reverse(room), row.waiting, row.pool.clone(), row.machine.clone())
        });
        let mut rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
        rows.iter_mut().filter_map(|row| row.fit.as_mut()).for_each(|fit| fit.keep_obstacles(MAX_OBSTACLES));
        Self { by_machine, total, rows, pools }
    }
}
