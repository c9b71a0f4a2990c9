//! For which times all of each pool's finished jobs are known.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::sources::{Source, Sources};
use crate::base::units::{age, percent};
use crate::model::summary::{Homes, Residence, Summary};
use crate::model::times::Times;
use crate::query::caveats::in_pools;
use crate::query::{PoolCoverage, PoolView, summaries};

/// A report up to now ends where the readings do, unless they lag more than this.
const LONGEST_LAG: i64 = 15 * 60;
const MAX_NOTES: usize = 10;

struct Pool {
    /// When any source was read, and none that was due was not.
    whole: Times,
    /// For each source, when it was due and not read.
    unread: Vec<(String, Times)>,
    is_up: bool,
}

impl Pool {
    fn of(sources: &BTreeMap<String, Source>, is_up: bool) -> Self {
        let any: Times = sources.values().flat_map(|source| source.read.parts()).copied().collect();
        // A listing that names no source stands for the whole pool.
        let of_all = sources.get("").map(|source| source.read.clone()).unwrap_or_default();
        let unread = |(name, source): (&String, &Source)| {
            let since = match (source.began, source.read.parts().first()) {
                // It may have had jobs at any time before.
                (None, _) => 0,
                (Some(began), None) => began,
                (Some(began), Some(&[first, _])) => began.min(first),
            };
            let due = Times::from_iter([[since, source.due_until]]);
            (name.clone(), due.without(&source.read).without(&of_all))
        };
        let unread: Vec<_> = sources.iter().filter(|(name, _)| !name.is_empty()).map(unread).collect();
        let whole = any.without(&unread.iter().flat_map(|(_, times)| times.parts()).copied().collect());
        Self { whole, unread, is_up }
    }
}

pub struct Coverage {
    /// Those that have queues of their own, and whose jobs the report is about.
    pools: BTreeMap<String, Pool>,
    /// For each pool, the others whose jobs flock to it.
    guests: BTreeMap<String, BTreeSet<String>>,
}

fn has_own_queue(summary: &Summary) -> bool {
    let is_own = |residence| residence != Residence::Visited;
    !summary.usage.local_schedds.is_empty() || summary.queues.copies.iter().any(|copy| is_own(copy.residence))
}

impl Coverage {
    /// `firsts` says when each pool's hours begin, and `guests` has those that the period's jobs show.
    pub fn new(
        sources: &Sources,
        views: &[PoolView],
        firsts: &HashMap<String, i64>,
        mut guests: BTreeMap<String, BTreeSet<String>>,
        asked: &[String],
        [since, until]: [i64; 2],
    ) -> Self {
        let homes = Homes::new(summaries(views));
        for (pool, summary) in summaries(views) {
            let visitors = summary.queues.copies.iter().filter(|copy| copy.residence == Residence::Visited);
            let known = visitors.filter_map(|copy| homes.of_schedd(&copy.schedd)).map(String::from);
            guests.entry(pool.into()).or_default().extend(known);
        }
        let views: BTreeMap<_, _> = views.iter().map(|view| (&view.status.name, view)).collect();
        let is_meant = |name: &String| {
            let flocks_to = |host: &String| guests.get(host).is_some_and(|homes| homes.contains(name));
            asked.is_empty() || asked.contains(name) || asked.iter().any(flocks_to)
        };
        let is_due = |name: &&String| {
            let spans = || sources.get(*name).into_iter().flatten().flat_map(|(_, own)| own.read.parts());
            let first = spans().map(|[start, _]| *start).chain(firsts.get(*name).copied()).min();
            let has_joined = first.is_none_or(|first| first < until) || asked.contains(name);
            match views.get(name) {
                Some(view) => {
                    has_joined && (sources.contains_key(*name) || view.summary.as_deref().is_none_or(has_own_queue))
                }
                None => asked.contains(name) || spans().any(|&[start, end]| start < until && end > since),
            }
        };
        let names: BTreeSet<_> =
            sources.keys().chain(views.keys().copied()).filter(|name| is_meant(name)).filter(is_due).collect();
        let pool = |name: &String| {
            let is_up = views.get(name).is_some_and(|view| view.status.state.is_up());
            (name.clone(), Pool::of(sources.get(name).unwrap_or(&BTreeMap::new()), is_up))
        };
        Self { pools: names.into_iter().map(pool).collect(), guests }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.pools.keys()
    }

    /// How far all the pools that are being read have been.
    pub fn frontier(&self, now: i64) -> i64 {
        let ends = self.pools.values().filter(|pool| pool.is_up).filter_map(|pool| Some(pool.whole.parts().last()?[1]));
        ends.filter(|end| *end >= now - LONGEST_LAG).fold(now, i64::min)
    }

    fn own_share(&self, pool: &str, times @ [since, until]: [i64; 2]) -> Option<f64> {
        Some(self.pools.get(pool)?.whole.length_within(times) as f64 / (until - since).max(1) as f64)
    }

    pub fn of_home(&self, home: &str, times: [i64; 2]) -> f64 {
        self.own_share(home, times).unwrap_or_default()
    }

    /// The least of its own, and those of the pools that flock to it.
    pub fn of_pool(&self, pool: &str, times: [i64; 2]) -> f64 {
        let homes = self.guests.get(pool).into_iter().flatten().map(String::as_str).chain([pool]);
        homes.filter_map(|home| self.own_share(home, times)).reduce(f64::min).unwrap_or_default()
    }

    /// As a mean over the pools.
    pub fn of_all(&self, times: [i64; 2]) -> f64 {
        self.names().fold(0.0, |sum, pool| sum + self.of_home(pool, times)) / self.pools.len().max(1) as f64
    }

    pub fn by_pool(&self, times: [i64; 2]) -> Vec<PoolCoverage> {
        let entry = |name: &String| PoolCoverage {
            name: name.clone(),
            coverage: self.of_home(name, times),
            sampled_every: None,
        };
        self.names().map(entry).collect()
    }

    pub fn notes(&self, times @ [since, until]: [i64; 2]) -> Vec<String> {
        let (unknown, known): (Vec<_>, Vec<_>) =
            self.pools.iter().partition(|(_, pool)| pool.unread.is_empty() && pool.whole.parts().is_empty());
        let of_short = |(name, pool): &(&String, &Pool)| {
            let lacking = Some(until - since - pool.whole.length_within(times)).filter(|seconds| *seconds > 0)?;
            let unread = pool.unread.iter().filter(|(_, own)| own.length_within(times) > 0);
            let unread: Vec<_> = unread.map(|(source, _)| source.as_str()).collect();
            let (share, lacking) = (percent(self.of_home(name, times)), age(Duration::from_secs(lacking as u64)));
            let whose = match &unread[..] {
                [] => String::new(),
                [only] => format!(" from {only}"),
                [first, others @ ..] => format!(" from {first} and {} more", others.len()),
            };
            Some(format!(
                "{name} has all its finished jobs for {share} of the period; for {lacking}, some may be lacking{whose}"
            ))
        };
        let mut notes: Vec<_> = known.iter().filter_map(of_short).collect();
        if notes.len() > MAX_NOTES {
            let more = notes.split_off(MAX_NOTES).len();
            notes.push(format!("{more} more pools lack jobs for some of the period"));
        }
        let advice = "no finished job has been read; that takes --condor-jobs, Slurm's accounts or `import --jobs`, and \
                      the leaf's log has any fault";
        let unknown: Vec<_> = unknown.into_iter().map(|(name, _)| name.as_str()).collect();
        notes.extend((!unknown.is_empty()).then(|| in_pools(&unknown, advice)));
        notes.extend(self.pools.is_empty().then(|| "there is no data of finished jobs in that period".into()));
        notes
    }
}
