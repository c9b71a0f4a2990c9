//! Counts each job once, though a schedd shows its whole queue to every pool that it flocks to.
//! `docs/counting.md` has the rules.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::queues::GroupKey;
use super::{ByGroup, JobStatus, Jobs, Queue, Residence, table};

/// The jobs that count in one pool. Its lists are in the order of the schedds' names.
#[derive(Debug, Default)]
pub struct PoolJobs {
    pub by_group: ByGroup,
    /// Schedds whose home both this pool and another claim to be, with the number of that other.
    pub contested: Vec<(String, usize)>,
    /// Schedds that another pool speaks for, which has their Scheduler ad too.
    pub visitors: Vec<String>,
    /// The schedds whose waiting jobs are to be read from another pool's Submitter ads.
    pub repeats: Vec<String>,
}

/// A copy, and the number of the pool that holds it.
pub type Held<'a, K = String> = (usize, &'a Queue<K>);

/// Given each pool's copies, the jobs that count in each.
pub fn count_once(pools: &[&[Queue]]) -> Vec<PoolJobs> {
    let mut counts: Vec<_> = pools.iter().map(|_| PoolJobs::default()).collect();
    let mut sums = vec![HashMap::<&str, Jobs, RandomState>::default(); pools.len()];
    let mut rests = vec![ByGroup::new(); pools.len()];
    for namesakes in namesakes(pools) {
        for queue in Copies::of_each_queue(&namesakes, pools) {
            queue.count(&mut |pool, group, jobs| match group {
                Group::Listed(name) => *sums[pool].entry(name).or_default() += jobs,
                Group::Made(name) => *rests[pool].entry(name).or_default() += jobs,
            });
            queue.note_roles(&mut counts);
        }
    }
    for ((count, sums), rest) in counts.iter_mut().zip(sums).zip(rests) {
        count.by_group = table::summed(sums.into_iter().map(|(name, jobs)| (name.to_owned(), jobs)).chain(rest));
    }
    counts
}

/// The copies of each name, in the order of the names. Each copy without a name stands alone.
pub fn namesakes<'a>(pools: &[&'a [Queue]]) -> Vec<Vec<Held<'a>>> {
    let (mut all, mut places) = (Vec::<Vec<Held<'_>>>::new(), HashMap::<&str, usize, RandomState>::default());
    for (pool, copy) in pools.iter().enumerate().flat_map(|(pool, own)| own.iter().map(move |copy| (pool, copy))) {
        let place = if copy.schedd.is_empty() { all.len() } else { *places.entry(&copy.schedd).or_insert(all.len()) };
        all.resize_with(all.len().max(place + 1), Vec::new);
        all[place].push((pool, copy));
    }
    all.sort_by_key(|namesakes| &namesakes[0].1.schedd);
    all
}

/// The key of some jobs: that of a copy's own, or one that has been made for them.
pub enum Group<'a, K> {
    Listed(&'a K),
    Made(K),
}

/// All the copies of one queue.
pub struct Copies<'a, 'p, K> {
    homes: Vec<Held<'a, K>>,
    visited: Vec<Held<'a, K>>,
    /// Another schedd has the same name, as a CE's has that of the pool's own schedd on its host, to which it routes.
    has_namesake: bool,
    pools: &'p [&'p [Queue]],
}

impl<'a, 'p, K: GroupKey> Copies<'a, 'p, K> {
    /// `pools` are those to which the numbers in `namesakes` refer.
    pub fn of_each_queue(namesakes: &[Held<'a, K>], pools: &'p [&'p [Queue]]) -> Vec<Self> {
        let mut namesakes = namesakes.to_vec();
        namesakes.sort_by_key(|(_, copy)| copy.collector);
        // A copy that lacks the collector goes with the others, unless they are of several schedds.
        let mut collectors = namesakes.iter().filter_map(|(_, copy)| copy.collector);
        let has_namesake = collectors.next().zip(collectors.next_back()).is_some_and(|(first, last)| first != last);
        let copies = |queue: &[Held<'a, K>]| {
            let (homes, visited) = queue.iter().partition(|(_, copy)| copy.residence == Residence::Home);
            Self { homes, visited, has_namesake, pools }
        };
        namesakes.chunk_by(|(_, a), (_, b)| !has_namesake || a.collector == b.collector).map(copies).collect()
    }

    /// `add` is given each pool's jobs, a group perhaps in several parts.
    pub fn count(&self, add: &mut impl FnMut(usize, Group<'a, K>, Jobs)) {
        if self.homes.is_empty() { self.count_without_home(add) } else { self.count_with_homes(add) }
    }

    fn count_with_homes(&self, add: &mut impl FnMut(usize, Group<'a, K>, Jobs)) {
        let homes = || self.homes.iter().map(|(_, home)| home);
        // Copies are of different moments, so none may add a job that the home does not have.
        let room = homes().map(|home| if home.has_scheduler_ad { home.flocked } else { u64::MAX }).max();
        let idle = homes().map(|home| home.whole.idle).max().unwrap_or_default();
        let away = self.count_visits(room.unwrap_or_default(), |_| idle, add);
        for &(pool, home) in &self.homes {
            let mut own = Jobs { running: home.whole.running.saturating_sub(away.min(home.flocked)), ..home.whole };
            if self.has_namesake {
                own -= home.routed;
            }
            for (group, jobs) in add_up_to(home.groups.iter().cloned().collect(), own, K::rest(&home.schedd)) {
                add(pool, Group::Made(group), jobs);
            }
        }
    }

    /// The figures are the newest copy's, but always go to the same pool, so that they do not hop between rows.
    fn count_without_home(&self, add: &mut impl FnMut(usize, Group<'a, K>, Jobs)) {
        let likeliest_home = self.visited.iter().min_by_key(|held| self.distance_from_home(held));
        let newest =
            self.visited.iter().max_by_key(|(pool, copy)| (copy.has_scheduler_ad, copy.written, Reverse(*pool)));
        let (Some(&(stand_in, _)), Some((_, newest))) = (likeliest_home, newest) else { return };

        let mut groups = BTreeMap::<&K, Jobs>::new();
        for (group, seen) in self.visited.iter().flat_map(|(_, copy)| &copy.groups) {
            let jobs = groups.entry(group).or_default();
            for status in [JobStatus::Idle, JobStatus::Held, JobStatus::Unmaterialized] {
                jobs[status] = jobs[status].max(seen[status]);
            }
        }
        let whole = if newest.has_scheduler_ad { newest.whole } else { groups.values().copied().sum() };
        let room = if newest.has_scheduler_ad { whole.running } else { u64::MAX };
        let placed = self.count_visits(room, |pool| if pool == stand_in { 0 } else { whole.idle }, add);
        let groups = groups.into_iter().map(|(group, jobs)| (group.clone(), jobs)).collect();
        let own = Jobs { running: whole.running.saturating_sub(placed), ..whole };
        for (group, jobs) in add_up_to(groups, own, K::rest(&newest.schedd)) {
            add(stand_in, Group::Made(group), jobs);
        }
    }

    /// Counts running jobs where they run, up to `room` in all, and returns how many that was. With them go the idle jobs
    /// that may come to each pool, up to `most_idle`.
    fn count_visits(
        &self,
        room: u64,
        most_idle: impl Fn(usize) -> u64,
        add: &mut impl FnMut(usize, Group<'a, K>, Jobs),
    ) -> u64 {
        let mut newest_first = self.visited.clone();
        newest_first.sort_by_cached_key(|(_, copy)| Reverse(copy.written));
        let mut left = room;
        for (pool, copy) in newest_first {
            let visiting = |seen: &Jobs| Jobs { running: seen.running, idle_visiting: seen.idle, ..Jobs::default() };
            let mut counted: SmallVec<[Jobs; 4]> = copy.groups.iter().map(|(_, seen)| visiting(seen)).collect();
            left -= table::trim(counted.iter_mut().map(|jobs| &mut jobs.running), left);
            table::trim(counted.iter_mut().map(|jobs| &mut jobs.idle_visiting), most_idle(pool));
            for ((group, _), jobs) in copy.groups.iter().zip(counted) {
                add(pool, Group::Listed(group), jobs);
            }
        }
        room - left
    }

    /// The copy with the least is the likeliest to be at home.
    fn distance_from_home(&self, (pool, copy): &Held<'_, K>) -> (Residence, usize, usize) {
        (copy.residence, self.pools[*pool].len(), *pool)
    }

    fn note_roles(&self, counts: &mut [PoolJobs]) {
        let Self { homes, visited, .. } = self;
        for &(pool, home) in homes {
            let is_rival =
                |(other, copy): &&Held<'_, K>| *other != pool && copy.collector.and(home.collector).is_some();
            counts[pool].contested.extend(homes.iter().find(is_rival).map(|(other, _)| (home.schedd.clone(), *other)));
        }
        let waiting = |(_, copy): &&Held<'_, K>| copy.groups.iter().map(|(_, own)| own.idle + own.held).sum::<u64>();
        let first = homes.first().or_else(|| visited.iter().max_by_key(waiting)).map(|(pool, _)| *pool);
        let with_ad = homes.iter().chain(visited).filter(|(_, copy)| copy.has_scheduler_ad);
        let speaker = with_ad.min_by_key(|held| self.distance_from_home(held)).map(|(pool, _)| *pool);
        for &(pool, copy) in visited {
            let is_another = |other: Option<usize>| other.is_some_and(|other| other != pool);
            counts[pool].repeats.extend(is_another(first).then(|| copy.schedd.clone()));
            counts[pool].visitors.extend(is_another(speaker).then(|| copy.schedd.clone()));
        }
    }
}

/// Makes the groups add up to `whole`. What they fall short of goes to the group `of_rest`.
pub fn add_up_to<K: Ord>(mut groups: BTreeMap<K, Jobs>, whole: Jobs, of_rest: K) -> BTreeMap<K, Jobs> {
    let mut rest = whole;
    for status in JobStatus::ALL {
        rest[status] -= table::trim(groups.values_mut().map(|jobs| &mut jobs[status]), whole[status]);
    }
    if rest != Jobs::default() {
        *groups.entry(of_rest).or_default() += rest;
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::summary::{MAX_QUEUE_ROWS, MAX_QUEUES, Queues, UNKNOWN};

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
            let (whole, groups) = (groups.values().copied().sum(), groups.into_iter().collect());
            Queue { schedd: number.to_string(), whole, groups, ..Queue::default() }
        };
        let all: Vec<_> = (0..1500).map(queue).collect();
        let Queues { copies, folded } = Queues::capped(all.clone());
        assert_eq!((copies.len(), folded), (MAX_QUEUES, 477));
        assert!(copies.iter().map(|copy| copy.groups.len()).sum::<usize>() <= MAX_QUEUE_ROWS);
        let counted = count_once(&[&copies]).remove(0).by_group;
        assert_eq!(counted.into_values().sum::<Jobs>(), all.iter().map(|queue| queue.whole).sum());
    }
}
