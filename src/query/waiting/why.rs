//! The question `why`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;

use super::judging::{Fetched, MAX_KINDS, Reaches};
use super::{JobName, JobText, Prospect, QueueNews, QueueState, WaitingInquiry, WaitingJobs, verdict};
use crate::base::units::{count, things};
use crate::classad::{Name, split_line};
use crate::model::cause::Cause;
use crate::model::personal::is_personal;
use crate::model::summary::{Residence, facet};
use crate::query::caveats::{in_pools, named};
use crate::query::holders::suggested_holder;
use crate::query::{Desk, PoolStatus, PoolView, QueryError, Question, Reach, is_complete};

/// Of a kind and a pool. Further kinds keep the cause that their leaf has found.
const MAX_JUDGEMENTS: usize = 50_000;
/// The same, for pools that a kind does not reach.
const MAX_JUDGEMENTS_OUT_OF_REACH: usize = 5000;
const MAX_NOTES_OF_QUEUES: usize = 50;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct WhyQuestion {
    /// Only this job, like submit.example.org#3.1, or 3.1 where that is unambiguous
    #[arg(long, value_name = "JOB", conflicts_with_all = ["user", "group"])]
    pub job: Option<JobName>,

    /// Only the jobs of this user
    #[arg(long, value_name = "NAME")]
    pub user: Option<String>,

    /// Only the jobs of this group and its subgroups
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,

    #[command(flatten)]
    pub reach: Reach,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    /// Every pool is live, every queue was read, and every kind was judged in all the pools that it reaches.
    pub complete: bool,
    /// By cause, and the largest first.
    pub rows: Vec<WaitingJobs>,
    pub notes: Vec<String>,
    pub pools: Vec<PoolStatus>,
}

impl Question for WhyQuestion {
    type Answer = Explanation;

    async fn ask(&self, desk: &Desk) -> Result<Explanation, QueryError> {
        let (all, chosen) = (desk.views(), desk.views_of(&self.reach.pools)?);
        let inquiry = WaitingInquiry { job: self.job.clone(), user: self.user.clone(), group: self.group.clone() };
        let Fetched { kinds: mut rows, news, omitted_jobs, mut pools } =
            desk.fetch_kinds(inquiry, &chosen, &self.reach).await?;
        let (unread, sightings): (Vec<_>, Vec<_>) =
            news.into_iter().partition(|(_, own)| own.state == QueueState::Unread);
        let mut notes = self.job.as_ref().map(|job| of_one_job(job, &rows, sightings)).transpose()?.unwrap_or_default();
        for place in judge(desk, &mut rows, &all, &self.reach).await? {
            pools.extend((!self.reach.has(&all[place].status.name)).then(|| all[place].status.clone()));
        }
        rows.sort_by_key(|row| (row.cause, Reverse(row.jobs), row.user.clone()));

        let mut lacks: Vec<_> = unread.iter().map(|(pool, own)| in_pools(&[pool], &own.text)).collect();
        lacks.extend(chosen.iter().flat_map(|pool| self.of_strangers(pool)));
        if lacks.len() > MAX_NOTES_OF_QUEUES {
            let rest = lacks.split_off(MAX_NOTES_OF_QUEUES).len();
            lacks.push(format!("the same holds for {}", things(rest as u64, "more queue")));
        }
        lacks.extend((omitted_jobs > 0).then(|| {
            let (jobs, most) = (things(omitted_jobs, "job"), count(MAX_KINDS as u64));
            format!("{jobs} are over the limit of {most} rows; name a pool, a group or a user")
        }));
        let unsure = rows.iter().filter(|row| row.is_unsure).fold(0, |sum, row| row.jobs.saturating_add(sum));
        lacks.extend((unsure > 0).then(|| format!("the cause is not certain for {}", things(unsure, "job"))));
        let complete = lacks.is_empty() && is_complete(&pools);
        notes.extend(self.of_no_rows(&chosen).filter(|_| rows.is_empty()));
        notes.extend(lacks);
        Ok(Explanation { complete, rows, notes, pools })
    }

    fn deadline(&self) -> Option<Duration> {
        self.reach.deadline
    }
}

impl WhyQuestion {
    /// Of the schedds that flock to `pool` from outside, so that no leaf reads them.
    fn of_strangers(&self, pool: &PoolView) -> Vec<String> {
        let Some(summary) = &pool.summary else { return Vec::new() };
        let strangers = summary.queues.copies.iter().filter(|copy| {
            copy.residence == Residence::Visited
                && (copy.whole.idle > 0 || copy.whole.held > 0)
                && !summary.repeats.contains(&copy.schedd)
                && !summary.waiting.schedds.contains(&copy.schedd)
                && self.job.as_ref().is_none_or(|job| job.schedd.is_some() && job.may_be_in(&copy.schedd))
        });
        let note = |schedd| format!("{schedd} flocks here from a pool that has no leaf, so its jobs are not read");
        strangers.map(|copy| in_pools(&[&pool.status.name], &note(&copy.schedd))).collect()
    }

    /// A name that has no jobs at all may be misspelt.
    fn of_no_rows(&self, pools: &[PoolView]) -> Option<String> {
        let (what, name) = match &self.user {
            Some(user) => (facet::USER, user),
            None => (facet::GROUP, self.group.as_ref()?),
        };
        Some(format!("no waiting job was found of the {what} {name}{}", suggested_holder(pools, what, name)))
    }
}

/// What there is to say besides its row, if it has one.
fn of_one_job(job: &JobName, rows: &[WaitingJobs], news: Vec<(String, QueueNews)>) -> Result<Vec<String>, QueryError> {
    let (present, gone): (Vec<_>, Vec<_>) = news.into_iter().partition(|(_, own)| own.state == QueueState::HasJob);
    let waiting = rows.iter().map(|row| (&row.pool, &row.schedd));
    let places = waiting.chain(present.iter().map(|(pool, own)| (pool, &own.schedd))).map(|place| match place {
        (_, Some(schedd)) => format!("{schedd}#{}", job.id),
        (pool, None) => format!("{} --pool {pool}", job.id),
    });
    let places: Vec<_> = places.unique().take(10).collect();
    let texts = |news: Vec<(String, QueueNews)>| news.into_iter().map(|(_, own)| own.text).unique().take(10).collect();
    match places.len() {
        0 if gone.is_empty() => {
            let is_cluster = job.id.bytes().all(|byte| byte.is_ascii_digit());
            let hint = if is_cluster { format!("; in HTCondor that means {}.0", job.id) } else { String::new() };
            Ok(vec![format!("no queue that was read knows the job {job}{hint}")])
        }
        0 => Ok(texts(gone)),
        1 => Ok(texts(present)),
        _ => Err(QueryError::BadQuestion(format!("several jobs are called {job}; name one of {}", places.join(", ")))),
    }
}

/// For each pool, the places of the rows that it is to judge.
type Docket = BTreeMap<usize, Vec<usize>>;

/// Gives the rows their causes beside all pools, and returns the places of those that had a say.
async fn judge(
    desk: &Desk,
    rows: &mut [WaitingJobs],
    all: &[PoolView],
    reach: &Reach,
) -> Result<Vec<usize>, QueryError> {
    let reached = Reaches::new(all);
    let mut reaches = vec![Vec::new(); rows.len()];
    let (mut docket, mut judgements) = (Docket::new(), 0);
    for (place, row) in rows.iter().enumerate().filter(|(_, row)| row.candidate.is_some()) {
        let Ok(home) = all.binary_search_by(|pool| pool.status.name.cmp(&row.pool)) else { continue };
        let others = row.schedd.iter().flat_map(|schedd| reached.of(schedd, home));
        let pools: Vec<_> = [home].into_iter().chain(others).collect();
        judgements += pools.len();
        if judgements <= MAX_JUDGEMENTS {
            pools.iter().for_each(|&pool| docket.entry(pool).or_default().push(place));
            reaches[place] = pools;
        }
    }
    let prospects = hear(desk, &docket, rows, all, reach, JobText::clone).await?;
    for (place, row) in rows.iter_mut().enumerate().filter(|(place, _)| !reaches[*place].is_empty()) {
        let own = reaches[place].iter().map(|&pool| (all[pool].status.name.as_str(), &prospects[&(place, pool)]));
        if let Some(found) = row.candidate.as_ref().map(|candidate| verdict(candidate, &own.collect::<Vec<_>>())) {
            (row.cause, row.detail, row.is_unsure) = (found.cause, found.detail, found.is_unsure);
        }
    }

    let further = out_of_reach(rows, &reaches, all);
    let prospects = hear(desk, &further, rows, all, reach, without_names).await?;
    let fitting = prospects.iter().filter(|(_, own)| own.fit.when_empty > 0 && own.doubt.is_none());
    for (place, pools) in fitting.map(|(&(place, pool), _)| (place, all[pool].status.name.as_str())).into_group_map() {
        rows[place].detail += &format!("; it would fit in {}, which its schedd does not reach", named(&pools));
    }
    rows.iter_mut().for_each(|row| row.candidate = None);
    Ok(docket.into_keys().collect())
}

/// The pools that might have room for the rows that fit nowhere within their `reaches`.
fn out_of_reach(rows: &[WaitingJobs], reaches: &[Vec<usize>], all: &[PoolView]) -> Docket {
    let hopeless =
        (0..rows.len()).filter(|&place| rows[place].cause == Cause::NoMachineFits && !reaches[place].is_empty());
    let beyond = hopeless.cartesian_product(0..all.len()).filter(|(place, pool)| !reaches[*place].contains(pool));
    let mut docket = Docket::new();
    for (place, pool) in beyond.filter(|(_, pool)| all[*pool].status.state.is_up()).take(MAX_JUDGEMENTS_OUT_OF_REACH) {
        docket.entry(pool).or_default().push(place);
    }
    docket
}

/// By the places of the row and of the pool.
async fn hear(
    desk: &Desk,
    docket: &Docket,
    rows: &[WaitingJobs],
    all: &[PoolView],
    reach: &Reach,
    shown: fn(&JobText) -> JobText,
) -> Result<BTreeMap<(usize, usize), Prospect>, QueryError> {
    let job = |place: &usize| rows[*place].candidate.as_ref().map(|own| shown(&own.job)).unwrap_or_default();
    let asked: Vec<_> = docket.iter().map(|(&pool, places)| (&all[pool], places.iter().map(job).collect())).collect();
    let prospects = desk.prospects(&asked, reach).await?;
    let keys = docket.iter().flat_map(|(&pool, places)| places.iter().map(move |&place| (place, pool)));
    Ok(keys.zip(prospects.into_iter().flatten()).collect())
}

/// A pool that the job's own schedd does not speak to is not told whose it is.
fn without_names(job: &JobText) -> JobText {
    let names_someone = |name: Name| is_personal(&name) && !name.matches("AcctGroup");
    job.iter()
        .filter(|line| split_line(line).is_some_and(|(name, _)| !names_someone(Name::new(name))))
        .cloned()
        .collect()
}
