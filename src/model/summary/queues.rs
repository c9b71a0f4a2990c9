//! Counts each job once, though a schedd shows its whole queue to every pool that it flocks to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::table::{self, fold};
use super::{JobStatus, Jobs, OTHER, Tags, UNKNOWN, facet};

/// A schedd sends all its ads in one round, which takes less than this.
pub const ROUND_SECONDS: i64 = 4;
/// What a Submitter ad says alike to every pool that its schedd flocks to.
pub const REPEATED_AWAY_FROM_HOME: [&str; 9] = [
    "IdleJobs",
    "HeldJobs",
    "WeightedIdleJobs",
    "FlockedJobs",
    "JobsUnmaterialized",
    "LocalJobsIdle",
    "LocalJobsRunning",
    "SchedulerJobsIdle",
    "SchedulerJobsRunning",
];

pub const MAX_QUEUES: usize = 1024;
/// The groups of all of a pool's queues together.
pub const MAX_QUEUE_ROWS: usize = 4096;

/// Jobs by accounting group.
pub type ByGroup = BTreeMap<String, Jobs>;

/// What a queue's jobs are split by: the name of a group, or all that is known of a holder.
pub trait GroupKey: Ord + Clone {
    /// For the jobs of a schedd that nothing accounts for.
    fn rest(schedd: &str) -> Self;
}

impl GroupKey for String {
    fn rest(_: &str) -> Self {
        UNKNOWN.into()
    }
}

impl GroupKey for Tags {
    fn rest(schedd: &str) -> Self {
        Self::new((!schedd.is_empty()).then_some((facet::SCHEDD, schedd)))
    }
}

/// What a pool's ads say that it is to a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Residence {
    #[default]
    Home,
    Unsure,
    Visited,
}

/// One pool's copy of a schedd's queue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Queue<K = String> {
    /// In lower case. Empty for the queues that can be in no other pool, which are taken together.
    pub schedd: String,
    /// A hash of the schedd's `CollectorHost`.
    pub collector: Option<u64>,
    pub residence: Residence,
    /// When the schedd wrote this copy, by its own clock. Left at 0 at home, where it decides nothing.
    pub written: u64,
    /// All of the queue or, without a Scheduler ad, what is seen of it here.
    pub whole: Jobs,
    pub has_scheduler_ad: bool,
    /// The most of its running jobs that can be in other pools.
    pub flocked: u64,
    /// From Submitter ads. Running jobs are those in this pool; away from home, idle ones are those that may come.
    pub groups: BTreeMap<K, Jobs>,
    /// Those of `whole` that a job router has copied into another queue.
    pub routed: Jobs,
    /// Parallel jobs wait in it, and its ad counts their nodes.
    pub idle_is_estimate: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Queues {
    pub copies: Vec<Queue>,
    /// How many were over the limit, and lost their names.
    pub folded: u64,
}

impl Queues {
    /// Keeps the names of the largest queues, and the largest groups of each.
    pub fn capped(mut copies: Vec<Queue>) -> Self {
        let mut folded = 0;
        if copies.len() > MAX_QUEUES {
            copies.sort_by_key(|copy| Reverse(copy.whole.queued()));
            let rest = copies.split_off(MAX_QUEUES - 1);
            let groups = count_once(&[&rest]).remove(0).by_group;
            let whole = groups.values().copied().sum();
            copies.push(Queue { whole, groups, has_scheduler_ad: true, ..Queue::default() });
            folded = rest.len() as u64;
        }
        // Small queues leave their share of the rows to large ones.
        copies.sort_by_key(|copy| copy.groups.len());
        let (count, mut rows_left) = (copies.len(), MAX_QUEUE_ROWS);
        for (place, copy) in copies.iter_mut().enumerate() {
            fold(&mut copy.groups, rows_left / (count - place), OTHER.to_owned(), |jobs| jobs.queued());
            rows_left -= copy.groups.len();
        }
        Self { copies, folded }
    }
}

/// The jobs that count in one pool.
#[derive(Debug)]
pub struct PoolJobs<K> {
    pub by_group: BTreeMap<K, Jobs>,
    /// Schedds whose home both this pool and another claim to be, with the number of that other.
    pub contested: Vec<(String, usize)>,
    /// Schedds that another pool speaks for, which has their Scheduler ad too.
    pub visitors: Vec<String>,
    /// The schedds whose waiting jobs are to be read from another pool's Submitter ads.
    pub repeats: Vec<String>,
}

impl<K: GroupKey> PoolJobs<K> {
    fn add(&mut self, groups: BTreeMap<K, Jobs>) {
        for (group, jobs) in groups {
            *self.by_group.entry(group).or_default() += jobs;
        }
    }
}

/// A copy, and the number of the pool that holds it.
type Held<'a, K> = (usize, &'a Queue<K>);

/// Given each pool's copies, the jobs that count in each. `docs/counting.md` has the rules.
pub fn count_once<K: GroupKey>(pools: &[&[Queue<K>]]) -> Vec<PoolJobs<K>> {
    let mut counts: Vec<_> = pools
        .iter()
        .map(|_| PoolJobs {
            by_group: BTreeMap::new(),
            contested: Vec::new(),
            visitors: Vec::new(),
            repeats: Vec::new(),
        })
        .collect();
    let mut copies: Vec<Held<K>> =
        pools.iter().enumerate().flat_map(|(pool, copies)| copies.iter().map(move |copy| (pool, copy))).collect();
    copies.sort_by_key(|(_, copy)| (&copy.schedd, copy.collector));
    for namesakes in copies.chunk_by(|(_, a), (_, b)| a.schedd == b.schedd && !a.schedd.is_empty()) {
        // A copy that lacks the collector goes with the others, unless they are of several schedds.
        let collectors = || namesakes.iter().filter_map(|(_, copy)| copy.collector);
        let is_one_schedd = collectors().min() == collectors().max();
        for queue in namesakes.chunk_by(|(_, a), (_, b)| is_one_schedd || a.collector == b.collector) {
            let (homes, visited): (Vec<Held<K>>, Vec<Held<K>>) =
                queue.iter().partition(|(_, copy)| copy.residence == Residence::Home);
            if homes.is_empty() {
                count_without_home(&visited, pools, &mut counts);
            } else {
                // A CE's schedd has the name of the pool's own schedd on its host, to which it routes.
                count_with_homes(&homes, &visited, !is_one_schedd, &mut counts);
            }
            let waiting = |(_, copy): &&Held<K>| copy.groups.values().map(|jobs| jobs.idle + jobs.held).sum::<u64>();
            let first = homes.first().or_else(|| visited.iter().max_by_key(waiting));
            for (pool, copy) in visited.iter().filter(|(pool, _)| first.is_some_and(|(first, _)| first != pool)) {
                counts[*pool].repeats.push(copy.schedd.clone());
            }
            let with_ad = queue.iter().filter(|(_, copy)| copy.has_scheduler_ad);
            let speaker = with_ad.min_by_key(|held| distance_from_home(held, pools)).map(|(pool, _)| *pool);
            for (pool, copy) in visited.iter().filter(|(pool, _)| speaker.is_some_and(|speaker| speaker != *pool)) {
                counts[*pool].visitors.push(copy.schedd.clone());
            }
        }
    }
    counts
}

/// The copy with the least is the likeliest to be at home.
fn distance_from_home<K>((pool, copy): &Held<K>, pools: &[&[Queue<K>]]) -> (Residence, usize, usize) {
    (copy.residence, pools[*pool].len(), *pool)
}

fn count_with_homes<K: GroupKey>(
    homes: &[Held<K>],
    visited: &[Held<K>],
    has_namesake: bool,
    counts: &mut [PoolJobs<K>],
) {
    // Copies are of different moments, so none may add a job that the home does not have.
    let room = homes.iter().map(|(_, home)| if home.has_scheduler_ad { home.flocked } else { u64::MAX }).max();
    let away = count_running(visited, room.unwrap_or_default(), counts);
    let idle = homes.iter().map(|(_, home)| home.whole.idle).max().unwrap_or_default();
    visited.iter().for_each(|&(pool, copy)| counts[pool].add(waiting(copy, idle)));
    for &(pool, home) in homes {
        let mut own = Jobs { running: home.whole.running.saturating_sub(away.min(home.flocked)), ..home.whole };
        if has_namesake {
            own -= home.routed;
        }
        counts[pool].add(add_up_to(home.groups.clone(), own, K::rest(&home.schedd)));
        let is_rival = |(other, copy): &&Held<K>| *other != pool && copy.collector.and(home.collector).is_some();
        counts[pool].contested.extend(homes.iter().find(is_rival).map(|(other, _)| (home.schedd.clone(), *other)));
    }
}

/// The figures are the newest copy's, but always go to the same pool, so that they do not hop between rows.
fn count_without_home<K: GroupKey>(visited: &[Held<K>], pools: &[&[Queue<K>]], counts: &mut [PoolJobs<K>]) {
    let likeliest_home = visited.iter().min_by_key(|held| distance_from_home(held, pools));
    let newest = visited.iter().max_by_key(|(pool, copy)| (copy.has_scheduler_ad, copy.written, Reverse(*pool)));
    let (Some(&(stand_in, _)), Some((_, newest))) = (likeliest_home, newest) else { return };

    let mut groups = BTreeMap::<K, Jobs>::new();
    for (group, seen) in visited.iter().flat_map(|(_, copy)| &copy.groups) {
        let jobs = groups.entry(group.clone()).or_default();
        for status in [JobStatus::Idle, JobStatus::Held, JobStatus::Unmaterialized] {
            jobs[status] = jobs[status].max(seen[status]);
        }
    }
    let whole = if newest.has_scheduler_ad { newest.whole } else { groups.values().copied().sum() };
    let placed = count_running(visited, if newest.has_scheduler_ad { whole.running } else { u64::MAX }, counts);
    counts[stand_in].add(add_up_to(
        groups,
        Jobs { running: whole.running.saturating_sub(placed), ..whole },
        K::rest(&newest.schedd),
    ));
    for &(pool, copy) in visited.iter().filter(|(pool, _)| *pool != stand_in) {
        counts[pool].add(waiting(copy, whole.idle));
    }
}

/// Counts running jobs where they run, up to `room` in all, and returns how many that was.
fn count_running<K: GroupKey>(visited: &[Held<K>], room: u64, counts: &mut [PoolJobs<K>]) -> u64 {
    let mut newest_first = visited.to_vec();
    newest_first.sort_by_key(|(_, copy)| Reverse(copy.written));
    let mut left = room;
    for (pool, copy) in newest_first {
        let mut groups = only(&copy.groups, |jobs| Jobs { running: jobs.running, ..Jobs::default() });
        left -= trim(&mut groups, JobStatus::Running, left);
        counts[pool].add(groups);
    }
    room - left
}

/// The idle jobs that may come to a visited pool, of the `idle` that the queue has.
fn waiting<K: GroupKey>(copy: &Queue<K>, idle: u64) -> BTreeMap<K, Jobs> {
    let mut groups = only(&copy.groups, |jobs| Jobs { idle_visiting: jobs.idle, ..Jobs::default() });
    trim(&mut groups, JobStatus::IdleVisiting, idle);
    groups
}

fn only<K: GroupKey>(groups: &BTreeMap<K, Jobs>, part: fn(&Jobs) -> Jobs) -> BTreeMap<K, Jobs> {
    groups.iter().map(|(group, jobs)| (group.clone(), part(jobs))).collect()
}

/// Makes the groups add up to `whole`. What they fall short of goes to the group `of_rest`.
pub fn add_up_to<K: Ord>(mut groups: BTreeMap<K, Jobs>, whole: Jobs, of_rest: K) -> BTreeMap<K, Jobs> {
    let mut rest = whole;
    for status in JobStatus::ALL {
        rest[status] -= trim(&mut groups, status, whole[status]);
    }
    if rest != Jobs::default() {
        *groups.entry(of_rest).or_default() += rest;
    }
    groups
}

fn trim<K>(groups: &mut BTreeMap<K, Jobs>, status: JobStatus, most: u64) -> u64 {
    table::trim(groups.values_mut().map(|jobs| &mut jobs[status]), most)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jobs(running: u64, idle: u64) -> Jobs {
        Jobs { running, idle, ..Jobs::default() }
    }

    /// Of a queue with 8 running jobs, 5 of them away, and 4 idle ones.
    fn copy(residence: Residence, running_here: u64) -> Queue {
        Queue {
            schedd: "ap".into(),
            collector: Some(1),
            residence,
            written: 0,
            whole: jobs(8, 4),
            has_scheduler_ad: true,
            flocked: 5,
            groups: [("g".into(), jobs(running_here, 4))].into(),
            ..Queue::default()
        }
    }

    /// Running, idle and visiting jobs, with a pool for each copy.
    fn rows<const N: usize>(copies: [Queue; N]) -> Vec<[u64; 3]> {
        let counts = count_once(&copies.each_ref().map(std::slice::from_ref));
        let totals = counts.iter().map(|count| count.by_group.values().copied().sum::<Jobs>());
        totals.map(|jobs| [jobs.running, jobs.idle, jobs.idle_visiting]).collect()
    }

    #[test]
    fn jobs_that_run_outside_the_federation_count_at_home() {
        assert_eq!(rows([copy(Residence::Home, 3), copy(Residence::Visited, 2)]), [[6, 4, 0], [2, 0, 4]]);
        let alone = count_once(&[&[copy(Residence::Home, 3)]]).remove(0).by_group;
        assert_eq!(alone, [("g".into(), jobs(3, 4)), (UNKNOWN.into(), jobs(5, 0))].into());
    }

    #[test]
    fn no_pool_can_take_the_jobs_that_run_at_home() {
        let emptied = Queue { whole: Jobs::default(), flocked: 0, written: 99, ..copy(Residence::Visited, 1000) };
        assert_eq!(rows([copy(Residence::Home, 3), emptied.clone()]), [[3, 4, 0], [5, 0, 4]]);
        let rivals = [copy(Residence::Home, 3), Queue { residence: Residence::Home, ..emptied }];
        assert_eq!(count_once(&[&rivals[..1], &rivals[1..]])[0].contested, [("ap".into(), 1)]);
        assert_eq!(rows(rivals), [[8, 4, 0], [0, 0, 0]]);
    }

    #[test]
    fn without_its_home_a_queue_counts_once_from_its_newest_copy() {
        let newer = Queue { whole: jobs(9, 1), written: 7, ..copy(Residence::Visited, 2) };
        assert_eq!(rows([copy(Residence::Visited, 3), newer]), [[7, 1, 0], [2, 0, 1]]);
        assert_eq!(rows([copy(Residence::Visited, 3)]), [[8, 4, 0]]);
    }

    #[test]
    fn a_name_alone_joins_copies_only_where_it_is_of_one_schedd() {
        let by_udp = Queue { collector: None, has_scheduler_ad: false, ..copy(Residence::Visited, 2) };
        assert_eq!(rows([copy(Residence::Home, 3), by_udp.clone()]), [[6, 4, 0], [2, 0, 4]]);
        let namesake = Queue { collector: Some(2), ..copy(Residence::Unsure, 8) };
        assert_eq!(rows([copy(Residence::Home, 3), namesake, by_udp]), [[8, 4, 0], [8, 4, 0], [2, 4, 0]]);
        let nameless = Queue { schedd: String::new(), ..copy(Residence::Unsure, 8) };
        assert_eq!(rows([nameless.clone(), nameless]), [[8, 4, 0]; 2]);
    }

    #[test]
    fn queues_and_groups_over_the_limits_keep_their_jobs() {
        let queue = |number: usize| {
            let groups: ByGroup = (0..number % 20).map(|group| (group.to_string(), jobs(1, 2))).collect();
            Queue { schedd: number.to_string(), whole: groups.values().copied().sum(), groups, ..Queue::default() }
        };
        let all: Vec<_> = (0..1500).map(queue).collect();
        let Queues { copies, folded } = Queues::capped(all.clone());
        assert_eq!((copies.len(), folded), (MAX_QUEUES, 477));
        assert!(copies.iter().map(|copy| copy.groups.len()).sum::<usize>() <= MAX_QUEUE_ROWS);
        let counted = count_once(&[&copies]).remove(0).by_group;
        assert_eq!(counted.into_values().sum::<Jobs>(), all.iter().map(|queue| queue.whole).sum());
    }
}
