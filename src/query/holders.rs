//! What each user, group, schedd or home has in each pool, from the summaries alone.

use std::collections::{BTreeMap, HashMap};

use super::{FigureValues, PoolView};
use crate::model::summary::{Gaps, Homes, Jobs, Load, Summary, Tags, UNKNOWN, facet, jobs_by_holder};

/// The pools that have figures.
pub fn summaries(pools: &[PoolView]) -> impl Iterator<Item = (&str, &Summary)> {
    pools.iter().filter_map(|pool| Some((pool.status.name.as_str(), pool.summary.as_deref()?)))
}

pub struct Holders<'a> {
    facets: Vec<&'static str>,
    homes: Homes<'a>,
    /// By pool. Empty if the jobs by group will do, which are counted already.
    jobs: HashMap<&'a str, BTreeMap<Tags, Jobs>>,
}

impl<'a> Holders<'a> {
    /// `pools` must be all that there are, so that a pool's rows do not depend on which are asked for.
    pub fn new(facets: Vec<&'static str>, pools: &'a [PoolView]) -> Self {
        let (names, all): (Vec<_>, Vec<_>) = summaries(pools).unzip();
        let jobs = if facets == [facet::GROUP] { Vec::new() } else { jobs_by_holder(&all) };
        Self { facets, homes: Homes::new(summaries(pools)), jobs: names.into_iter().zip(jobs).collect() }
    }

    /// Each with one value for each facet.
    pub fn rows(&self, pool: &str, summary: &Summary) -> Vec<(Vec<String>, FigureValues)> {
        let homes = self.homes.seen_from(pool);
        let mut rows = HashMap::<Vec<String>, Load>::new();
        let mut add = |tags: &Tags, load| {
            let value = |&name: &&str| if name == facet::HOME { homes.of(tags) } else { tags.value(name) }.to_owned();
            *rows.entry(self.facets.iter().map(value).collect()).or_default() += load;
        };
        summary.claims().for_each(|(tags, claimed)| add(&tags, Load { claimed, ..Load::default() }));
        for (tags, load) in summary.usage_rows().filter(|(_, load)| load.pending_cpus > 0) {
            add(tags, Load { pending_cpus: load.pending_cpus, ..Load::default() });
        }
        let of_jobs = |&jobs| Load { jobs, ..Load::default() };
        match self.jobs.get(pool) {
            Some(by_holder) => by_holder.iter().for_each(|(tags, jobs)| add(tags, of_jobs(jobs))),
            None => {
                for (group, jobs) in &summary.jobs_by_group {
                    add(&Tags::new([(facet::GROUP, &**group)]), of_jobs(jobs));
                }
            }
        }
        let (whole, unattributed) = (FigureValues::of(summary), summary.unattributed());
        let row = |(values, load): (Vec<String>, Load)| {
            let mut keys = self.facets.iter().zip(&values);
            let is_of_rest = keys.all(|(&name, value)| value == UNKNOWN || (name == facet::HOME && value == pool));
            let own = FigureValues::new(None, whole.jobs.map(|_| load.jobs), summary.unknown)
                .claiming(load.claimed, summary.unknown | if is_of_rest { Gaps::default() } else { unattributed });
            (values, FigureValues { pending_cpus: whole.pending_cpus.map(|_| load.pending_cpus), ..own })
        };
        rows.into_iter().map(row).collect()
    }
}
