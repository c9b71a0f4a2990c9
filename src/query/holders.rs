//! What each user, group, schedd or home has in each pool, from the summaries alone.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::{FigureValues, PoolView};
use crate::base::spelling::suggestion;
use crate::model::summary::{Gaps, Homes, HomesFrom, Jobs, Load, Summary, Tags, UNKNOWN, count_by_holder, facet};

/// The pools that have figures.
pub fn summaries(pools: &[PoolView]) -> impl Iterator<Item = (&str, &Summary)> {
    pools.iter().filter_map(|pool| Some((pool.status.name.as_str(), pool.summary.as_deref()?)))
}

/// The domain may be left out.
pub fn is_user_called(user: &str, name: &str) -> bool {
    user == name || user.split('@').next() == Some(name)
}

/// The end of a sentence about a `name` that has found nothing, if no holder has that as its `facet`.
pub fn suggested_holder(pools: &[PoolView], facet: &str, name: &str) -> String {
    let rows = summaries(pools).flat_map(|(_, summary)| summary.usage_rows().chain(&summary.waiting.rows));
    let known = rows.filter_map(|(tags, _)| tags.get(facet));
    let known: Vec<_> = known.flat_map(|own| [own, own.split('@').next().unwrap_or(own)]).collect();
    if known.contains(&name) { String::new() } else { suggestion(name, known) }
}

/// Gives `add` the rows of the pools that are `wanted`, each with its pool and one value for each facet, and perhaps in
/// several parts. `all` must be all that there are, so that a pool's rows do not depend on which are asked for.
pub fn visit_holders(
    facets: &[&'static str],
    all: &[PoolView],
    is_wanted: impl Fn(&str) -> bool,
    mut add: impl FnMut(&str, &[&str], FigureValues),
) {
    let homes = if facets.contains(&facet::HOME) { Homes::new(summaries(all)) } else { Homes::default() };
    // The jobs by group are counted already.
    let is_by_group = facets == [facet::GROUP];
    let mut sharing = Vec::new();
    for (view, summary) in all.iter().filter_map(|view| Some((view, view.summary.as_deref()?))) {
        let name = view.status.name.as_str();
        let pool = is_wanted(name).then(|| Pool::new(name, summary, facets, &homes));
        if facets.contains(&facet::CAUSE) {
            for (pool, row) in pool.iter().flat_map(|pool| summary.waiting_rows().map(move |row| (pool, row))) {
                let values: SmallVec<[_; 8]> = pool.values_of(&row.tags).collect();
                add(name, &values, FigureValues::waiting(row.jobs, row.cpus));
            }
            continue;
        }
        let waits_for_others = view.shares_queues && !is_by_group;
        if let Some(pool) = &pool {
            let mut rows = pool.rows_without_jobs();
            let mut add_jobs = |tags: &Tags, jobs: Jobs| rows.entry(pool.key_of(tags)).or_default().jobs += jobs;
            if is_by_group {
                for (group, jobs) in &summary.jobs_by_group {
                    add_jobs(&Tags::new([(facet::GROUP, &**group)]), *jobs);
                }
            } else if !waits_for_others {
                count_by_holder(&[summary], |_, tags, jobs| add_jobs(tags, jobs));
            }
            for (key, load) in &rows {
                let values: SmallVec<[_; 8]> = key.iter().map(String::as_str).collect();
                add(name, &values, pool.figures(&values, *load));
            }
        }
        sharing.extend(waits_for_others.then_some((summary, pool)));
    }
    count_by_holder(&sharing.iter().map(|(summary, _)| *summary).collect::<Vec<_>>(), |place, tags, jobs| {
        if let Some(pool) = &sharing[place].1 {
            let values: SmallVec<[_; 8]> = pool.values_of(tags).collect();
            add(pool.name, &values, pool.figures(&values, Load { jobs, ..Load::default() }));
        }
    });
}

struct Pool<'a> {
    name: &'a str,
    summary: &'a Summary,
    facets: &'a [&'static str],
    homes: HomesFrom<'a>,
    unattributed: Gaps,
}

impl<'a> Pool<'a> {
    fn new(name: &'a str, summary: &'a Summary, facets: &'a [&'static str], homes: &'a Homes<'a>) -> Self {
        Self { name, summary, facets, homes: homes.seen_from(name), unattributed: summary.unattributed() }
    }

    fn values_of<'t>(&'t self, tags: &'t Tags) -> impl Iterator<Item = &'t str> {
        self.facets.iter().map(|&name| if name == facet::HOME { self.homes.of(tags) } else { tags.value(name) })
    }

    fn key_of(&self, tags: &Tags) -> Vec<String> {
        self.values_of(tags).map(String::from).collect()
    }

    fn rows_without_jobs(&self) -> HashMap<Vec<String>, Load, RandomState> {
        let mut rows = HashMap::<_, Load, _>::default();
        for (tags, claimed) in self.summary.claims() {
            rows.entry(self.key_of(&tags)).or_default().claimed += claimed;
        }
        for (tags, pending_cpus) in self.summary.pending_rows() {
            *rows.entry(self.key_of(tags)).or_default() += Load { pending_cpus, ..Load::default() };
        }
        rows
    }

    fn figures(&self, values: &[&str], load: Load) -> FigureValues {
        let Summary { jobs, unknown, usage, .. } = self.summary;
        let mut keys = self.facets.iter().zip(values);
        let is_of_rest = keys.all(|(&name, &value)| value == UNKNOWN || (name == facet::HOME && value == self.name));
        let own = FigureValues::new(None, jobs.map(|_| load.jobs), *unknown)
            .claiming(load.claimed, *unknown | if is_of_rest { Gaps::default() } else { self.unattributed });
        FigureValues { pending_cpus: usage.pending_cpus.map(|_| load.pending_cpus), ..own }
    }
}
