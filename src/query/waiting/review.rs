//! Tells a leaf what other pools would do with its waiting jobs, so that its sums by cause are right.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use itertools::Itertools;

use super::judging::Reaches;
use super::{MAX_UNREAD_NAMES, WaitingInquiry};
use crate::model::cause::Cause;
use crate::query::{Desk, PoolView, QueryError, Reach};

/// What one pool would do with another's jobs. It takes the place of what was said of that pool before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdicts {
    pub pool: String,
    /// Those that reach it.
    pub schedds: Vec<String>,
    /// By kind. Those that it could not judge are left out.
    pub causes: BTreeMap<u64, Cause>,
    /// The attributes that its policies look for, and that the leaf should read too.
    pub unread: BTreeSet<String>,
}

/// The pools that have a say in one pool's jobs, besides the leaf that reads those.
pub struct Review<'a> {
    pub home: &'a PoolView,
    /// Each with the schedds that reach it.
    judges: Vec<(&'a PoolView, Vec<String>)>,
}

impl<'a> Review<'a> {
    /// Of those among `all` pools that have jobs which another might start sooner.
    pub fn of_each(all: &'a [PoolView]) -> Vec<Self> {
        let has_jobs = |place: &usize| all[*place].summary.as_ref().is_some_and(|own| own.waiting.digest != 0);
        let reaches = Reaches::new(all);
        (0..all.len()).filter(has_jobs).map(|place| Self::of(place, all, &reaches)).collect()
    }

    fn of(place: usize, all: &'a [PoolView], reaches: &Reaches<'_>) -> Self {
        let home = &all[place];
        let read = home.summary.iter().flat_map(|summary| &summary.waiting.schedds);
        let mut by_pool = BTreeMap::<_, Vec<_>>::new();
        for schedd in read.clone() {
            reaches.of(schedd, place).for_each(|pool| by_pool.entry(pool).or_default().push(schedd.clone()));
        }
        // A shard sees only its own machines.
        let is_sharded = home.status.leaves.iter().any(|leaf| leaf.shard > 0);
        let others = by_pool.into_iter().map(|(pool, schedds)| (&all[pool], schedds));
        Self { home, judges: others.chain(is_sharded.then(|| (home, read.cloned().collect()))).collect() }
    }

    pub fn is_needed(&self) -> bool {
        !self.judges.is_empty()
    }

    /// Changes with the kinds of jobs, with the leaves that have them, and with the pools that they reach.
    pub fn digest_of_jobs(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.home.summary.as_ref().map(|summary| summary.waiting.digest).hash(&mut hasher);
        self.home.status.leaves.iter().for_each(|leaf| leaf.instance.hash(&mut hasher));
        for (pool, schedds) in &self.judges {
            (&pool.status.name, pool.status.state.as_str(), schedds).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Changes as jobs start and end in those pools.
    pub fn digest_of_room(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for summary in self.judges.iter().filter_map(|(pool, _)| pool.summary.as_ref()) {
            let total = summary.total();
            (total.machines, total.claimed.cpus, total.free.cpus, total.free.memory_mib).hash(&mut hasher);
            summary.quotas.iter().for_each(|quota| quota.centi_cpus.hash(&mut hasher));
        }
        hasher.finish()
    }

    pub async fn verdicts(&self, desk: &Desk) -> Result<Vec<Verdicts>, QueryError> {
        let reach = Reach::default();
        let fetched = desk.fetch_kinds(WaitingInquiry::default(), std::slice::from_ref(self.home), &reach).await?;
        // Verdicts on no jobs would take the place of good ones.
        if fetched.pools.iter().any(|pool| pool.unanswered.is_some()) {
            return Err(QueryError::Busy);
        }
        let kinds = fetched.kinds;
        let mut all = Vec::new();
        for (pool, schedds) in &self.judges {
            let reaching = kinds.iter().filter(|kind| kind.schedd.as_ref().is_some_and(|own| schedds.contains(own)));
            let (ids, jobs): (Vec<_>, Vec<_>) =
                reaching.filter_map(|kind| Some((kind.kind, kind.candidate.as_ref()?.job.clone()))).unzip();
            let prospects = desk.prospects(&[(pool, jobs)], &reach).await?.concat();
            let unread =
                prospects.iter().flat_map(|own| &own.unread).unique().take(MAX_UNREAD_NAMES).cloned().collect();
            let causes = ids.into_iter().zip(prospects).filter_map(|(id, prospect)| Some((id, prospect.cause()?)));
            all.push(Verdicts {
                pool: pool.status.name.clone(),
                schedds: schedds.clone(),
                causes: causes.collect(),
                unread,
            });
        }
        Ok(all)
    }
}
