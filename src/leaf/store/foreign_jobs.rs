//! The waiting jobs of another batch system, from the ads that stand for its list of jobs. It gives its own reasons.

use std::sync::Arc;
use std::time::Duration;

use super::counting::{FactReader, Facts, large_amount, name};
use super::{AdKind, Record, Store};
use crate::base::units::things;
use crate::classad::Name;
use crate::model::cause::Cause;
use crate::model::foreign::{BATCH_SYSTEM, is_short_of};
use crate::model::summary::{Gap, facet, label_value};
use crate::query::waiting::{JobName, QueueNews, QueueState, WaitingInquiry, WaitingJobs};

#[derive(Default)]
pub struct ForeignJobs {
    pub rows: Vec<WaitingJobs>,
    pub news: Vec<QueueNews>,
}

fn news(state: QueueState, text: String) -> QueueNews {
    QueueNews { schedd: None, state, text }
}

fn ids_of(holder: &Record) -> String {
    String::from_utf8_lossy(&FactReader(&holder.ad).text(name!("JobIds")).unwrap_or_default()).into_owned()
}

/// `1234` also names the first task of an array, and a job whose id ends in its server's name.
fn is_called(id: &str, name: &str) -> bool {
    id.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.', '[', '+']))
}

/// None unless its jobs wait, and the listing says why.
fn explained_jobs(record: &Record) -> Option<u64> {
    let Facts::Holder(holder) = &*record.facts else { return None };
    Cause::named(holder.tags.get(facet::CAUSE)?)?;
    let deferred = large_amount(FactReader(&record.ad), name!("DeferredJobs"));
    Some(holder.load.jobs.queued().saturating_add(deferred.unwrap_or_default()))
}

/// `wall` is in seconds since 1970.
fn row_of(record: &Record, wall: i64) -> Option<WaitingJobs> {
    let Facts::Holder(holder) = &*record.facts else { return None };
    let (ad, tags) = (FactReader(&record.ad), &holder.tags);
    let cause = Cause::named(tags.get(facet::CAUSE)?)?;
    let system = label_value(&ad.text(&Name::new(BATCH_SYSTEM))?);
    let reason = tags.get(facet::PENDING_REASON).map(|reason| format!("; {system} gives the reason {reason}"));
    let since = ad.value(name!("OldestSubmitTime")).number();
    Some(WaitingJobs {
        user: tags.value(facet::USER).into(),
        group: tags.value(facet::GROUP).into(),
        example: ids_of(record).split(' ').next().filter(|id| !id.is_empty()).map(String::from),
        jobs: explained_jobs(record)?,
        cpus: large_amount(ad, name!("PendingCpus")),
        memory_mib: large_amount(ad, name!("PendingMemory")),
        gpus: large_amount(ad, name!("PendingGPUs")),
        oldest: since.map(|since| Duration::from_secs(wall.saturating_sub(since as i64).max(0) as u64)),
        cause,
        detail: format!("{}{}", cause.meaning(), reason.unwrap_or_default()),
        ..WaitingJobs::default()
    })
}

/// Shares are of accounts, so a group may be named by that too.
fn is_meant(inquiry: &WaitingInquiry, holder: &Record, row: &WaitingJobs) -> bool {
    let account = FactReader(&holder.ad).text(name!("Account")).map(|text| label_value(&text));
    inquiry.is_about(row) || account.is_some_and(|group| inquiry.is_about(&WaitingJobs { group, ..row.clone() }))
}

/// What is to be said if the listed jobs are not all that wait.
fn shortfall(waiting: u64, explained: u64, lacks_jobs: bool) -> Option<QueueNews> {
    let text = if lacks_jobs {
        "the batch system does not tell the leaf of all waiting jobs".into()
    } else if is_short_of(explained, waiting) {
        let jobs = things(waiting - explained, "job");
        format!("no listing says why {jobs} wait; the leaf needs --slurm or --pbs, and the right to see all jobs")
    } else {
        return None;
    };
    Some(news(QueueState::Unread, text))
}

impl ForeignJobs {
    fn look_up(&mut self, job: &JobName, holders: &[Arc<Record>], wall: i64) {
        let id_in = |holder: &Record| ids_of(holder).split(' ').find(|id| is_called(id, &job.id)).map(String::from);
        let has_array = |array: &str| {
            holders.iter().any(|holder| ids_of(holder).split(' ').any(|id| id.starts_with(&format!("{array}_["))))
        };
        let (state, text) = match holders.iter().find_map(|holder| Some((holder, id_in(holder)?))) {
            Some((holder, id)) if let Some(row) = row_of(holder, wall) => return self.rows.push(row.of_one(id, None)),
            Some((holder, id)) if FactReader(&holder.ad).amount(name!("RunningJobs")).is_some() => {
                (QueueState::HasJob, format!("the job {id} is running"))
            }
            Some((_, id)) => (QueueState::HasJob, format!("the job {id} waits, for no stated reason")),
            None if holders.iter().any(|holder| FactReader(&holder.ad).flag(name!("HasMoreJobIds"))) => {
                (QueueState::Unread, "some users have too many jobs to look one up; give --user".into())
            }
            None if let Some((array, _)) = job.id.split_once('_').filter(|(array, _)| has_array(array)) => {
                (QueueState::Unread, format!("the tasks of {array} are not listed one by one; ask for {array}"))
            }
            None if holders.is_empty() || !self.news.is_empty() => return,
            None => {
                let text = format!("the job {job} neither waits nor runs: it has finished, or there never was one");
                (QueueState::HadJob, text)
            }
        };
        self.news.push(news(state, text));
    }
}

impl Store {
    pub fn foreign_jobs(&self, inquiry: &WaitingInquiry, wall: i64) -> ForeignJobs {
        if inquiry.job.as_ref().is_some_and(|job| job.schedd.is_some()) {
            return ForeignJobs::default();
        }
        let (waiting, gaps) = self.census.tally.lock().jobs.foreign_waiting_jobs();
        let holders = self.other_ads(|ad| ad.key.kind() == AdKind::Holder);
        let explained = holders.iter().filter_map(|holder| explained_jobs(holder)).sum();
        let news = shortfall(waiting, explained, gaps.contains(Gap::JobsIdle));
        let mut found = ForeignJobs { rows: Vec::new(), news: news.into_iter().collect() };
        match &inquiry.job {
            Some(job) => found.look_up(job, &holders, wall),
            None => found.rows.extend(
                holders.iter().filter_map(|holder| row_of(holder, wall).filter(|row| is_meant(inquiry, holder, row))),
            ),
        }
        found
    }
}
