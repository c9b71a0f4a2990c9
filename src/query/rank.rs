//! Pools in order of an expression over their figures. It is advice; nothing is scheduled.

use super::{Desk, PoolEntry, PoolView, QueryError, Question};
use crate::base::spelling::suggestion;
use crate::classad::{Expr, Name, Syntax, compile};
use crate::model::summary::{Figure, Jobs, Summary, UNKNOWN, facet, holder_name};

/// The cores that would be left if each waiting job took one.
const DEFAULT_RANK: &str = "CpusFree - (JobsIdle ?: 0) - (JobsIdleVisiting ?: 0)";

#[derive(clap::Args, Clone, Debug, Default)]
pub struct PoolsQuestion {
    /// Best first, by an expression over each pool's figures; alone, by free cores less waiting jobs
    #[arg(long, value_name = "EXPR", num_args = 0..=1, default_missing_value = "")]
    pub rank: Option<String>,

    /// Rank for this accounting group: only its jobs count
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,
}

impl Question for PoolsQuestion {
    type Answer = Vec<PoolEntry>;

    async fn ask(&self, desk: &Desk) -> Result<Vec<PoolEntry>, QueryError> {
        tokio::task::block_in_place(|| self.answer(desk.views()))
    }
}

impl PoolsQuestion {
    pub fn is_ranked(&self) -> bool {
        self.rank.is_some() || self.group.is_some()
    }

    fn answer(&self, pools: Vec<PoolView>) -> Result<Vec<PoolEntry>, QueryError> {
        if !self.is_ranked() {
            return Ok(pools.into_iter().map(PoolEntry::from).collect());
        }
        let rank = compile_rank(self.rank.as_deref().filter(|source| !source.is_empty()).unwrap_or(DEFAULT_RANK));
        let rank = rank.map_err(|error| QueryError::BadQuestion(format!("in the rank: {error}")))?;
        let group = self.group.as_deref().map(holder_name);
        let doubt = group.and_then(|group| doubt_of(group, &pools));
        let ranked = |mut pool: PoolView| {
            pool.status.notes.extend(doubt.clone());
            let summary = pool.summary.clone();
            let mut entry = PoolEntry::from(pool);
            if let Some((group, summary)) = group.zip(summary) {
                entry.measures.jobs = jobs_of(group, &summary);
                entry.measures.pending_cpus = entry.measures.jobs.and(pending_cpus_of(group, &summary));
            }
            let value = entry.measures.figures.and_then(|_| rank.evaluate(&attributes(&entry)).ok()?.number());
            PoolEntry { rank: value.filter(|value| value.is_finite()), ..entry }
        };
        let mut entries: Vec<_> = pools.into_iter().map(ranked).collect();
        // Room in a pool that has stopped reporting is poor advice.
        let merit = |entry: &PoolEntry| (entry.status.state.is_up(), entry.rank);
        entries.sort_by(|a, b| merit(b).partial_cmp(&merit(a)).unwrap_or(std::cmp::Ordering::Equal));
        Ok(entries)
    }
}

/// A pool has a fixed set of attributes, so a strange name is a typing mistake.
fn compile_rank(source: &str) -> Result<Expr, String> {
    let rank = compile(source)?;
    let known = |name: &&Name| attribute_names().any(|known| name.matches(known));
    match rank.references().into_iter().find(|name| !known(name)) {
        Some(name) => {
            Err(format!("a pool has no attribute {name}; it has {}", attribute_names().collect::<Vec<_>>().join(", ")))
        }
        None => Ok(rank),
    }
}

/// A group without jobs ranks pools by their free cores alone, and so does a misspelt one.
fn doubt_of(group: &str, pools: &[PoolView]) -> Option<String> {
    let groups = || pools.iter().flat_map(|pool| &pool.summary).flat_map(|summary| summary.jobs_by_group.keys());
    let is_known = groups().any(|name| name.eq_ignore_ascii_case(group));
    (!is_known).then(|| format!("no job is in the group {group}{}", suggestion(group, groups())))
}

/// Unknown if the pool has jobs but does not say whose.
fn jobs_of(group: &str, summary: &Summary) -> Option<Jobs> {
    summary.jobs.filter(|all| summary.jobs_by_group.keys().any(|name| name != UNKNOWN) || all.queued() == 0)?;
    Some(summary.jobs_by_group.iter().filter(|(name, _)| name.eq_ignore_ascii_case(group)).map(|(_, jobs)| *jobs).sum())
}

fn pending_cpus_of(group: &str, summary: &Summary) -> Option<u64> {
    let rows = summary.pending_rows().filter(|(tags, _)| tags.value(facet::GROUP).eq_ignore_ascii_case(group));
    summary.usage.pending_cpus.map(|_| rows.map(|(_, cpus)| cpus).fold(0, u64::saturating_add))
}

/// `cpus_free` is `CpusFree`. Memory is in MiB without saying so, as in HTCondor.
fn attribute_name(figure: Figure) -> String {
    figure
        .name()
        .trim_end_matches("_mib")
        .split('_')
        .flat_map(|word| [word[..1].to_uppercase(), word[1..].to_owned()])
        .collect()
}

fn attribute_names() -> impl Iterator<Item = String> {
    ["Name", "State"].map(String::from).into_iter().chain(Figure::all().map(attribute_name))
}

fn attributes(entry: &PoolEntry) -> Vec<(Name, Vec<u8>)> {
    let texts = [entry.status.name.as_str(), entry.status.state.as_str()]
        .map(|text| Some(Expr::string(text).to_text(Syntax::Old)));
    let numbers = Figure::all().map(|figure| entry.measures.get(figure).map(|number| number.to_string().into_bytes()));
    let values = texts.into_iter().chain(numbers);
    attribute_names().zip(values).filter_map(|(name, value)| Some((Name::new(name), value?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::summary::{Load, Tags, Usage};
    use crate::query::PoolStatus;

    #[test]
    fn only_the_cores_that_the_group_wants_count() {
        let rows = [("a", 3), ("b", 40)].map(|(group, pending_cpus)| {
            (Tags::new([(facet::GROUP, group)]), Load { pending_cpus, ..Load::default() })
        });
        let usage = Usage { rows: rows.into(), pending_cpus: Some(43), ..Usage::default() };
        let summary = Summary { jobs: Some(Jobs::default()), usage: usage.into(), ..Summary::default() };
        let pool = PoolView::new(PoolStatus::missing("p"), Some(summary.into()));
        let question = PoolsQuestion { rank: Some("CpusPending".into()), group: Some("A".into()) };
        assert_eq!(question.answer(vec![pool]).unwrap()[0].rank, Some(3.0));
    }
}
